//! Damaged modules: `rvjit-wasm` must accept the same ones as `wasmparser`, and keep those in
//! their sandbox.

use crate::profile::{self, Profile};
use crate::smith;
use crate::supported::is_supported;
use fastrand::Rng;
use rvjit_wasm::emulated::Stop;
use rvjit_wasm::{Error, Module, Options, Problem};

const PROFILE: Profile = Profile::strict("rv32imac");
const MUTANTS_PER_SEED: u64 = 50;
/// Opcodes and types that are likely to leave a module nearly valid.
const LIKELY_BYTES: &[u8] =
    &[0, 1, 2, 3, 4, 5, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f, 0x1a, 0x1b, 0x40, 0x7e, 0x7f, 0x80];

/// Tries at least `count` modules, and says whether all were judged rightly.
pub fn run(count: u64, first_seed: u64) -> bool {
    let (mut tried, mut accepted, mut failed) = (0, 0, 0);
    for seed in (first_seed..).take(count.div_ceil(MUTANTS_PER_SEED) as usize) {
        let mut rng = Rng::with_seed(seed);
        let original = smith::generate(&mut rng, 60);
        for mutant in 0..MUTANTS_PER_SEED {
            let mut bytes = original.clone();
            for _ in 0..rng.usize(1..=2) {
                let at = rng.usize(8..bytes.len());
                let likely = LIKELY_BYTES[rng.usize(..LIKELY_BYTES.len())];
                bytes[at] = [likely, rng.u8(..), bytes[at] ^ 1][rng.usize(..3)];
            }
            tried += 1;
            match judge(&bytes) {
                Ok(ran) => accepted += u64::from(ran),
                Err(why) => {
                    let path = smith::keep(&format!("mutant-{seed}-{mutant}"), &bytes);
                    println!("seed {seed}: {why} ({})", path.display());
                    failed += 1;
                }
            }
        }
    }
    println!("{tried} damaged modules: {accepted} still valid, {failed} mismatches");
    failed == 0
}

/// Whether the module was accepted and run.
fn judge(bytes: &[u8]) -> Result<bool, String> {
    let guest = Module::parse(bytes).and_then(|module| {
        profile::load(PROFILE.testbed(), &module, 4 << 16, Options::new().fuel(1000))
    });
    let mut guest = match guest {
        Ok(_) if !is_supported(bytes) => return Err("accepted, but wasmparser refuses it".into()),
        Ok(guest) => guest,
        Err(error @ Error::Compile { .. }) => return Err(error.to_string()),
        Err(error) if is_supported(bytes) && !can_befall_a_valid_module(error) => {
            return Err(format!("wasmparser accepts it, but: {error}"));
        }
        Err(_) => return Ok(false),
    };
    for (name, function) in guest.instance().clone().functions() {
        if let Err(Stop::Fault(fault)) = guest.call(name, &vec![1; function.ty().params().len()]) {
            return Err(format!("{name:?}: {fault}"));
        }
    }
    Ok(true)
}

fn can_befall_a_valid_module(error: Error) -> bool {
    match error {
        Error::Refused { problem, .. } => matches!(
            problem,
            Problem::UnknownImport
                | Problem::DataOutOfBounds
                | Problem::ElementsOutOfBounds
                | Problem::TooManyEntries
        ),
        other => matches!(other, Error::MemoryTooSmall { .. } | Error::MemoryTooLarge),
    }
}
