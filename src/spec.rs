//! What rvjit's tools on a host take from the spec. It is no part of the stable API.

use crate::Target;

/// How the emulator runs an instruction that a user's spec adds and states the semantics of.
pub struct Behaviour {
    /// It is for the words that have `pattern` under this.
    pub mask: u32,
    /// Its bits that are not operands.
    pub pattern: u32,
    /// Whether a target has it.
    pub is_on: fn(&Target) -> bool,
    /// From the word and a way to read integer registers, the number of the register that it writes
    /// and the value. Gives nothing where the semantics say nothing.
    #[allow(clippy::type_complexity)]
    pub run: fn(u32, &dyn Fn(u32) -> u64) -> Option<(u32, u64)>,
}

pub use generated::*;

#[allow(dead_code, missing_docs, unused_imports, unused_parens, unused_variables, clippy::all)]
mod generated {
    use super::Behaviour;

    include!(concat!(env!("OUT_DIR"), "/behaviours.rs"));
    // `FILES`: the path under `spec/` and the text of each file, for `rvjit prove`.
    #[cfg(feature = "trace")]
    include!(concat!(env!("OUT_DIR"), "/spec_files.rs"));
}
