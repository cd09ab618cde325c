//! What the builder hands to the passes.

use super::record::{Records, Ref};
use super::sets::RegSet;
use crate::abi::{Convention, Places};

/// How many different sets of surviving registers the calls of one function can have.
pub(super) const CALL_KINDS: usize = 3;

#[repr(C)]
pub(super) struct Function<'a> {
    pub records: Records<'a>,
    /// The position after the last record.
    pub end: Ref,
    pub convention: Convention,
    /// The start of the list of all variables.
    pub last_variable: Ref,
    /// How many of them are `READ`.
    pub read_variables: u32,
    pub loops: u32,
    /// The start of the list of all calls.
    pub last_call: Ref,
    pub positions: u32,
    /// The position of the first `RETURN`, or `NEVER`.
    pub first_return: Ref,
    /// The size of the stack slots, which start at the stack pointer.
    pub slot_bytes: u32,
    /// The most stack arguments that a call has.
    pub outgoing_bytes: u32,
    /// The registers that survive each kind of call.
    pub survivors: [RegSet; CALL_KINDS],
    pub has_stack_params: bool,
    pub calls_generated: bool,
    pub traps: bool,
    pub catches_traps: bool,
    pub checks_stack: bool,
    /// Something that it calls may overwrite the float registers that the ABI saves.
    pub loses_saved_floats: bool,
    /// Something that it calls may touch a float register.
    pub calls_float_users: bool,
}

/// Where a `SEND` puts its value: one of a convention's [`Places`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Destination(pub u32);

#[derive(Clone, Copy)]
pub(super) enum Site {
    Register(crate::Reg),
    /// An offset among the stack arguments of a call.
    Argument(u32),
}

impl Destination {
    const FIRST_ARGUMENT: u32 = Places::STACK;

    pub(super) fn register(reg: crate::Reg) -> Destination {
        Destination(reg.index() as u32)
    }

    pub(super) fn argument(offset: u32) -> Destination {
        Destination(offset.wrapping_add(Self::FIRST_ARGUMENT))
    }

    /// Its register, if it is one.
    #[inline(always)]
    pub(super) fn registers(self) -> RegSet {
        RegSet::numbered(self.0)
    }

    #[inline(always)]
    pub(super) fn is_register(self) -> bool {
        self.0 < Self::FIRST_ARGUMENT
    }

    #[inline(always)]
    pub(super) fn site(self) -> Site {
        match self.0.checked_sub(Self::FIRST_ARGUMENT) {
            None => Site::Register(super::sets::register(self.0)),
            Some(offset) => Site::Argument(offset),
        }
    }
}
