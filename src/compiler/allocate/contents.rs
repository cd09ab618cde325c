//! The allocator's tables: what is in each register, and what each variable stands for.

use core::cell::Cell;

use super::maps::Holders;
use crate::compiler::record::Field;
use crate::compiler::sets::ByVar;
use crate::compiler::workspace::Overlay;

/// How many small constants can be told apart by their low bits.
pub(super) const SMALL_CONSTANTS: usize = 32;
pub(super) const NEIGHBOURS: usize = 32;

/// It starts as all zeros.
#[repr(C)]
pub(super) struct Contents {
    pub holders: Holders,
    /// The value that each variable has now.
    pub current: ByVar<Field>,
    /// One more than the index of the register that each variable had at the last label where it
    /// had one, or zero.
    pub preferred: ByVar<Cell<u8>>,
    /// For each size of large constant, the register that last got one.
    pub neighbours: [Cell<u8>; NEIGHBOURS],
    /// The same for the low bits of small constants.
    pub small_constants: [Cell<u8>; SMALL_CONSTANTS],
}

// SAFETY: arrays of integer `Cell`s, each a whole number of words, so there is no padding.
unsafe impl Overlay for Contents {}
