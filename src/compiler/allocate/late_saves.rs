//! Saves registers after a function's early returns, which then neither save nor restore them.
//!
//! The saves go at a place that all paths pass, other than those that return before it. The code
//! before that place gets no register that must be saved. It has the frame, so it can still spill,
//! and the saved registers take slots like any others.

use super::Allocator;
use super::code::{JUMP, Mark};
use super::roles::suffice;
use super::slots::Direction;
use crate::abi::STACK_POINTER;
use crate::asm::word;
use crate::compiler::record::{Record, Ref};
use crate::compiler::sets::{RegSet, TRACKED_VARIABLES, register};

/// How many records may come before the saves.
const MOST_RECORDS: u32 = 96;
/// How large the frame may be by then.
const MOST_SLOT_BYTES: u32 = 384;

// A slot that is further than an offset reaches would need the return address as a scratch register.
const _: () = {
    let largest =
        (MOST_SLOT_BYTES + 8 * (MOST_RECORDS + TRACKED_VARIABLES + u64::BITS) + 16) as i32;
    assert!(word::low_part(largest) == largest);
};

pub(super) struct LateSaves {
    /// They can only go before this position, which no loop that has been passed is around.
    pub before: Ref,
    /// The first return, or the first edge to one.
    pub first_exit: Ref,
    /// The registers, once the walk has passed their saves.
    registers: RegSet,
    first_slot: u32,
}

impl LateSaves {
    #[inline(always)]
    pub(super) fn new(first_return: Ref) -> LateSaves {
        let before = Ref::new(MOST_RECORDS);
        LateSaves { before, first_exit: first_return, registers: RegSet::EMPTY, first_slot: 1 }
    }

    #[inline(always)]
    pub(super) fn are_passed(&self) -> bool {
        !self.registers.is_empty()
    }
}

impl Allocator<'_> {
    /// Puts the saves after the present label or branch, if they can go there and that pays.
    #[inline(always)]
    pub(super) fn consider_saving(&mut self) {
        if self.position < self.late.before && self.position >= self.late.first_exit {
            self.save_if_possible();
        }
    }

    #[inline(never)]
    fn save_if_possible(&mut self) {
        let (function, rest) = (self.function, self.allocatable - self.saved);
        let is_passed_by_all = self.last_call == Ref::NONE && self.inner.first_edge > self.position;
        let has_plain_frame = !function.catches_traps
            && !function.convention.is_interrupt()
            && !self.uses_zcmp()
            && self.slots.end() <= MOST_SLOT_BYTES
            && function.read_variables <= TRACKED_VARIABLES;
        if !is_passed_by_all
            || !has_plain_frame
            || (self.inner.written & self.saved).is_empty()
            || !(self.saved & RegSet::from_mask(self.config.reserved)).is_empty()
            || !suffice(rest, self.config)
        {
            return;
        }
        // The parameters may as well stay where they came until here.
        for parameter in self.receives_after(Ref::STACK_POINTER) {
            let own = register(self.records.at(parameter).b.number());
            let holder = self.stand_in(parameter);
            if holder.record.register().is_some() && (self.free & rest).contains(own) {
                self.force(holder.at, own);
            }
        }
        for reg in self.occupied() & self.saved {
            self.displace(reg, rest);
        }
        (self.allocatable, self.free) = (rest, self.free & rest);
        let registers = self.inner.written & core::mem::replace(&mut self.saved, RegSet::EMPTY);
        (self.late.before, self.late.registers) = (Ref::NONE, registers);
        self.late.first_slot = self.slots.set_aside(registers.size());
        self.transfer_late_saves(Direction::Store);
    }

    #[inline(never)]
    pub(super) fn transfer_late_saves(&mut self, direction: Direction) {
        let mut slot = self.late.first_slot;
        for reg in self.late.registers {
            let offset = self.slots.offset(slot) as i32;
            self.access(direction, reg, STACK_POINTER, offset, self.save_type(reg).0);
            slot = slot.wrapping_add(1);
        }
    }

    /// Whether going to `mark` from here is an early return.
    #[inline(always)]
    pub(super) fn returns_early(&self, mark: Mark) -> bool {
        self.late.are_passed() && mark == self.code.end()
    }

    /// The branch or jump `word` to the part of the epilogue that follows the restores.
    #[inline(never)]
    pub(super) fn return_early(&mut self, record: &Record, word: u32) {
        if word != JUMP {
            trace!(EndSkip);
        }
        trace!(Epilogue(crate::trace::Exit::EarlyReturn));
        if word != JUMP {
            trace!(Skip(word::invert_branch(word)));
        }
        record.a.set(Ref::NONE);
        self.go_later(record, word, true);
    }
}
