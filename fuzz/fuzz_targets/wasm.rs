//! A module is accepted exactly if `wasmparser` accepts it, and then stays in its sandbox.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rvjit_fuzz::choose;
use rvjit_wasm_check::{PROFILES, judge};

fuzz_target!(|module: &[u8]| {
    let profile = *choose(module, &PROFILES);
    if let Err(mistake) = judge(module, profile) {
        panic!("on {profile}: {mistake}");
    }
});
