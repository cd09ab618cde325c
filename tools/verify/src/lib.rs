//! Evidence that the compiler's code is right; `docs/guarantees.md` says what is promised.
//!
//! A [`Case`] comes from a file, from [`generate`] or from [`operation_cases`]. [`check`] compiles it
//! for a [`Profile`], runs it on the emulator and compares what it did with the interpreter, and
//! [`shrink`] makes one that fails small.

mod allocation;
mod builtins;
mod campaign;
mod case;
mod check;
mod coverage;
mod edges;
mod generate;
mod interpret;
mod observation;
mod operations;
mod profile;
mod rig;
mod shrink;

pub use campaign::{Finding, Tally, profile_of, run_seed};
pub use case::{Call, Case, directives};
pub use check::{Problem, Verdict, check, check_covering};
pub use coverage::Coverage;
pub use generate::generate;
pub use interpret::Undefined;
pub use observation::{FirmwareCall, Observation, Outcome};
pub use operations::{Constants, operation_cases, shape_case};
pub use profile::{FLOAT_ISAS, ISAS, Profile};
pub use rig::Rig;
pub use shrink::shrink;
