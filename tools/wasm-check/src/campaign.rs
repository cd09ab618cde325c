//! The loop over seeds that the comparisons with `wasmi` share.

use crate::profile::Profile;
use std::path::PathBuf;

const MOST_MISMATCHES: u64 = 20;

/// The calls on which both sides agreed.
#[derive(Default)]
pub struct Calls {
    pub returned: u64,
    pub trapped: u64,
}

pub struct Mismatch {
    pub module: &'static [u8],
    pub profile: Profile,
    pub difference: String,
}

/// Tries seeds until `count` modules were compared, and says whether all agreed. `compare` gives
/// `Ok(false)` for a module that does not count.
pub fn run(
    name: &str,
    count: u64,
    first_seed: u64,
    mut compare: impl FnMut(u64, &mut Calls) -> Result<bool, Mismatch>,
) -> bool {
    let (mut compared, mut calls, mut failed) = (0, Calls::default(), 0);
    let mut seed = first_seed;
    while compared < count && failed < MOST_MISMATCHES {
        let _named_in_a_panic = Seed(seed);
        match compare(seed, &mut calls) {
            Ok(counts) => compared += u64::from(counts),
            Err(Mismatch { module, profile, difference }) => {
                let path = keep(&format!("{name}-{seed}"), module);
                println!("seed {seed} on {profile}: {difference} ({})", path.display());
                compared += 1;
                failed += 1;
            }
        }
        seed += 1;
    }
    println!(
        "{compared} modules from seeds {first_seed}..{seed}: {} calls returned, {} trapped, \
         {failed} mismatches",
        calls.returned, calls.trapped
    );
    failed == 0
}

struct Seed(u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("seed {} panicked", self.0);
        }
    }
}

/// Saves a module that failed, for `rvjit run`.
pub fn keep(name: &str, bytes: &[u8]) -> PathBuf {
    let path = std::env::temp_dir().join(format!("rvjit-{name}.wasm"));
    std::fs::write(&path, bytes).expect("the temporary directory is writable");
    path
}
