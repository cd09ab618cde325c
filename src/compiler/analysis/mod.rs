//! The passes that look at the whole function before any code is written.

mod backward;
mod liveness;
mod loop_notes;
mod variables;

pub(super) use backward::{Plan, select_and_plan};
pub(super) use liveness::find_loop_liveness;
pub(super) use loop_notes::{LoopNotes, Notes};
pub(super) use variables::{Variables, choose_variables};

use super::record::Record;
use super::sets::{TRACKED_VARIABLES, Var, register};
use crate::Reg;

/// Where a value would best be computed. It is kept in the value's tag, above the numbers that
/// the builder put there.
#[derive(Clone, Copy)]
pub(super) enum Hint {
    None,
    Register(Reg),
    Variable(Var),
}

impl Hint {
    const REGISTER: u8 = 0x40;
    const VARIABLE: u8 = 0x80;

    #[inline(always)]
    pub(super) fn of(value: &Record) -> Hint {
        match value.tag.get() {
            ..Hint::REGISTER => Hint::None,
            tag @ ..Hint::VARIABLE => Hint::Register(register(u32::from(tag & 63))),
            tag => Hint::Variable(Var(u32::from(tag) % TRACKED_VARIABLES)),
        }
    }

    #[inline(always)]
    fn give(self, value: &Record) {
        match self {
            Hint::None => {}
            Hint::Register(reg) => value.tag.set(Hint::REGISTER | reg.index()),
            Hint::Variable(var) => value.tag.set(Hint::VARIABLE | var.0 as u8),
        }
    }
}
