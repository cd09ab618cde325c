//! What the builder hands to the passes.

use super::record::{Records, Ref};
use super::sets::RegSet;
use crate::abi::Convention;

/// How many different sets of surviving registers the calls of one function can have.
pub(super) const CALL_KINDS: usize = 3;

pub(super) struct Function<'a> {
    pub records: Records<'a>,
    /// The position after the last record.
    pub end: Ref,
    pub convention: Convention,
    /// The start of the list of all variables.
    pub last_variable: Ref,
    pub labels: u32,
    /// The most labels that were at any time branched to but not yet bound.
    pub most_open_labels: u32,
    pub promoted_values: u32,
    pub positions: u32,
    /// The most `SEND` records in a row.
    pub most_sends: u32,
    /// The size of the stack slots, which start at the stack pointer.
    pub slot_bytes: u32,
    /// The most stack arguments that a call has.
    pub outgoing_bytes: u32,
    /// The registers that survive each kind of call.
    pub survivors: [RegSet; CALL_KINDS],
    pub has_loops: bool,
    pub has_calls: bool,
    pub has_switches: bool,
    pub has_stack_params: bool,
    pub calls_generated: bool,
    pub traps: bool,
    pub catches_traps: bool,
    pub checks_stack: bool,
}

/// Where a move puts a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Destination(pub u32);

pub(super) enum Site {
    Register(crate::Reg),
    Slot(Slot),
    /// An offset among the stack arguments of a call.
    Argument(u32),
}

/// A place in the frame that holds one value of any type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Slot(pub u32);

impl Destination {
    const FIRST_SLOT: u32 = 64;
    const FIRST_ARGUMENT: u32 = 0x8000;
    pub(super) const MOST_SLOTS: u32 = 32_000;

    pub(super) fn register(reg: crate::Reg) -> Destination {
        Destination(reg.index() as u32)
    }

    pub(super) fn slot(slot: Slot) -> Destination {
        Destination(slot.0.wrapping_add(Self::FIRST_SLOT))
    }

    pub(super) fn argument(offset: u32) -> Destination {
        Destination(offset | Self::FIRST_ARGUMENT)
    }

    #[inline(always)]
    pub(super) fn site(self) -> Site {
        match self.0 {
            index @ ..Self::FIRST_SLOT => Site::Register(super::sets::register(index)),
            slot @ ..Self::FIRST_ARGUMENT => Site::Slot(Slot(slot.wrapping_sub(Self::FIRST_SLOT))),
            offset => Site::Argument(offset & !Self::FIRST_ARGUMENT),
        }
    }
}
