//! Random modules with a byte or two damaged.

use crate::judge::judge;
use crate::profile::{self, Profile};
use crate::{campaign, smith};
use fastrand::Rng;
use rvjit_wasm::{Module, Options};

const PROFILE: Profile = Profile::strict("rv32imac");
const MUTANTS_PER_SEED: u64 = 50;
/// Opcodes and types that are likely to leave a module nearly valid.
const LIKELY_BYTES: &[u8] =
    &[0, 1, 2, 3, 4, 5, 0x0b, 0x0c, 0x0d, 0x0e, 0x0f, 0x1a, 0x1b, 0x40, 0x7e, 0x7f, 0x80];

/// Validating alone must refuse what compiling does, for the same reason and at the same byte.
fn compare_verdicts(bytes: &[u8]) -> Result<(), String> {
    let Ok(module) = Module::parse(bytes.to_vec().leak()) else { return Ok(()) };
    let [eager, lazy] = [PROFILE, PROFILE.lazy()]
        .map(|it| profile::load_for(it, it.testbed(), &module, 4 << 16, Options::new()).err());
    if eager == lazy {
        Ok(())
    } else {
        Err(format!("compiling gives {eager:?}, validating {lazy:?}"))
    }
}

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
            let compared = if mutant % 4 == 0 { compare_verdicts(&bytes) } else { Ok(()) };
            match compared.and_then(|()| judge(&bytes, PROFILE)) {
                Ok(ran) => accepted += u64::from(ran),
                Err(why) => {
                    let path = campaign::keep(&format!("mutant-{seed}-{mutant}"), &bytes);
                    println!("seed {seed}: {why} ({})", path.display());
                    failed += 1;
                }
            }
        }
    }
    println!("{tried} damaged modules: {accepted} still valid, {failed} mismatches");
    failed == 0
}
