//! serde_json: parses telemetry into a tree, and prints it again.

#![no_std]
#![no_main]

extern crate alloc;

use alloc::string::String;
use core::fmt::Write;
use rvjit_bench_rust::{Random, digest};
use serde_json::Value;

fn document(random: &mut Random) -> String {
    let mut text = String::from("[\n");
    for id in 0..24 {
        let (name, state) = (random.word(), random.word());
        let (time, level) = (random.number(), random.number() as i16);
        write!(
            text,
            r#"  {{"id": {id}, "name": "{name}\t\u00b0C", "time": {time}, "on": true,
                 "{state}": [{level}, 0, null, {{"unit": "millivolts"}}]}},"#
        )
        .unwrap();
    }
    text + "21.5]"
}

#[unsafe(no_mangle)]
extern "C" fn run() -> u32 {
    let mut random = Random::default();
    (0..5).fold(0, |sum, _| {
        let tree: Value = serde_json::from_str(&document(&mut random)).unwrap();
        digest(sum, &serde_json::to_vec(&tree).unwrap())
    })
}
