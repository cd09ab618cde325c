//! The code that raises traps, and the landing that catches them.
//!
//! A trap puts its code in the second scratch register and calls the landing that the trap
//! record names. The landing takes the entry's stack pointer from the record, and returns from
//! the entry, which saved every register.

use super::Allocator;
use super::code::JUMP;
use super::slots::Direction;
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::compiler::record::{Op, Record, Ref};
use crate::compiler::tables::{addend_fits, primitive};
use crate::compiler::trap::TrapWord;
use crate::{Reg, TrapCode, Type};

/// What a branch is expected to reach, with room for the epilogue and for other traps' code.
const NEAR: u32 = word::BRANCH_REACH as u32 - 256;

impl<'a> Allocator<'a> {
    #[inline(never)]
    pub(super) fn access_trap_word(&mut self, direction: Direction, reg: Reg, word: TrapWord) {
        let offset = word.offset(self.config.word_bytes());
        self.access(direction, reg, self.config.abi.trap_frame(), offset, Type::I32);
    }

    #[inline(never)]
    pub(super) fn raise(&mut self, code: u32) {
        self.code.emit(primitive::call_register(SCRATCH));
        self.access_trap_word(Direction::Load, SCRATCH, TrapWord::Landing);
        self.load_number(SECOND_SCRATCH, TrapCode::new(code as u8).word());
    }

    /// A `TRAP_IF` or a `CHECK_RANGE`.
    #[inline(never)]
    pub(super) fn trap_if(&mut self, record: &'a Record) {
        let (test, code, mut sum) = if record.op() == Op::TRAP_IF {
            (self.test(record), record.c.number(), None)
        } else {
            let (test, sum) = self.range_test(record);
            (test, record.tag.get().into(), sum)
        };
        let (here, (relay_code, relay)) = (self.code.here(), self.trap_relay);
        let is_near = self.code.end().0.wrapping_sub(here.0) < NEAR;
        if self.config.tracks_positions {
            // Each trap needs an address of its own.
            self.trap_in_line(test, code);
        } else if relay_code == code && relay.0.wrapping_sub(here.0) < NEAR {
            trace!(Trap(test));
            self.code.go(test, relay);
        } else {
            trace!(Trap(test));
            record.a.set_number(code);
            self.go_later(record, test, is_near);
            if !is_near {
                self.trap_relay = (code, super::code::Mark(here.0.wrapping_sub(4)));
            }
        }
        if let Some(sum) = sum.take() {
            self.code.emit(sum);
        }
    }

    /// The branch of a `CHECK_RANGE`, and any addition that comes before it.
    #[inline(always)]
    fn range_test(&mut self, record: &Record) -> (u32, Option<u32>) {
        let index = self.operand(record.a.get());
        let (limit, addend) = (self.operand(record.b.get()), record.c.get());
        if addend == Ref::ZERO {
            return (primitive::branch_if_at_least(index, limit), None);
        }
        let is_rv64 = self.config.target.is_rv64();
        let sum = match self.records.constant(addend).filter(|&addend| addend_fits(addend)) {
            Some(addend) if is_rv64 => primitive::add_immediate_word(SCRATCH, index, addend),
            Some(addend) => primitive::add_immediate(SCRATCH, index, addend),
            None if is_rv64 => primitive::add_word(SCRATCH, index, self.operand(addend)),
            None => primitive::add_register(SCRATCH, index, self.operand(addend)),
        };
        (primitive::branch_if_at_least(SCRATCH, limit), Some(sum))
    }

    /// Traps if the instruction `test` branches.
    #[inline(never)]
    pub(super) fn trap_in_line(&mut self, test: u32, code: u32) {
        let end = self.code.here();
        trace!(EndSkip);
        self.raise(code);
        self.skip(word::invert_branch(test), end);
    }

    /// Writes the landing, and before it a jump over it that leaves its address in `reg`.
    pub(super) fn write_landing(&mut self, reg: Reg) {
        let end = self.code.here();
        trace!(EndAside);
        self.has_returns = true;
        self.code.go(JUMP, self.code.end());
        self.access_trap_word(Direction::Store, RETURN_ADDRESS, TrapWord::Address);
        self.access_trap_word(Direction::Store, SECOND_SCRATCH, TrapWord::Code);
        self.access_trap_word(Direction::Load, STACK_POINTER, TrapWord::StackPointer);
        self.code.go(word::jal(reg, 0), end);
        trace!(Aside(word::auipc(reg, 0)));
    }
}
