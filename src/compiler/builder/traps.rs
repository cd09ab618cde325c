//! Traps, and the removal of range checks that others imply.

use super::control::Decision;
use super::legalize::Node;
use super::{Access, Builder, Condition, Place, Value};
use crate::Type;
use crate::compiler::record::{Op, Ref, flag};
use crate::compiler::trap::TrapWord;
use crate::compiler::{Error, Operation, TrapCode};

/// How many range checks are remembered, by the value that they check. A power of two.
pub(super) const RECENT_CHECKS: usize = 16;

impl Builder<'_> {
    /// Abandons all generated code up to the innermost entry from firmware, which reports `code`.
    pub fn trap(&mut self, code: TrapCode) {
        self.trap_when(Decision::Always, code);
    }

    /// Traps if the integer `condition` is not zero.
    pub fn trap_if(&mut self, condition: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        let decision = self.decide(condition, Op::NE);
        self.trap_when(decision, code);
    }

    /// Traps if the integer `condition` is zero.
    pub fn trap_unless(&mut self, condition: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        let decision = self.decide(condition, Op::EQ);
        self.trap_when(decision, code);
    }

    /// Traps if `condition` holds between `a` and `b`.
    ///
    /// A bounds check is [`Condition::GtU`] or [`Condition::GeU`] of an index and a limit. With a
    /// constant limit, it costs nothing where the index is known to be small, and checks of one
    /// index plus different constants become one.
    pub fn trap_compare(&mut self, condition: Condition, a: Value, b: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        let decision = self.decide_comparison(condition, a, b);
        self.trap_when(decision, code);
    }

    /// Traps unless the unsigned `i32` `index` is below `limit`. It compiles to what
    /// [`trap_compare`](Self::trap_compare) gives for a constant limit, in less time.
    pub fn trap_unless_below(&mut self, index: Value, limit: u32, code: TrapCode) {
        if let Some(index) = self.local(index, Type::I32)
            && limit.cast_signed() > 0
        {
            return self.check_range(index, limit, code);
        }
        self.trap_at_limit(index, limit, code);
    }

    #[inline(never)]
    fn trap_at_limit(&mut self, index: Value, limit: u32, code: TrapCode) {
        let limit = self.i32(limit.cast_signed());
        self.trap_compare(Condition::GeU, index, limit, code);
    }

    /// Makes this function an entry from firmware. A trap in it or in generated code under it
    /// fills in the [`TrapRecord`](crate::TrapRecord) at the pointer `record`, and returns from
    /// this function with the caller's registers intact and its results undefined.
    ///
    /// It must come before any label, branch, call or trap.
    pub fn catch_traps(&mut self, record: Value) {
        self.doing = Operation::CatchTraps;
        let function = &self.function;
        let has_left = self.region != Ref::FIRST || self.open_labels != 0 || !self.reachable;
        if has_left || function.last_call != Ref::NONE || function.traps || function.catches_traps {
            return self.refuse(Error::Misplaced);
        }
        self.function.catches_traps = true;
        let ty = self.pointer_type();
        let record = self.operand(record, ty);
        let reg = Ref::new(self.config.abi.trap_frame().index().into());
        self.append_effect(Op::WRITE_REGISTER, 0, record, Ref::ZERO, reg);
        let landing = self.append(Op::CODE_ADDRESS, ty as u8, Ref::ZERO, Ref::ZERO, Ref::NONE);
        for (word, c) in
            [(TrapWord::Landing, landing), (TrapWord::StackPointer, Ref::STACK_POINTER)]
        {
            let b = self.int(word.offset(self.config.word_bytes()));
            self.apply(&mut Node { op: Op::STORE, ty, a: record, b, c });
        }
    }

    /// Makes this function trap with [`TrapCode::STACK_OVERFLOW`] if its frame would pass the
    /// entry's stack limit. A function that needs no frame pays nothing.
    ///
    /// The stack pointer can be up to 256 bytes past the limit for a moment, and firmware that is
    /// called is not checked, so leave room for both, and for interrupts.
    pub fn check_stack(&mut self) {
        self.function.checks_stack = true;
    }

    /// Takes `amount` from the `i32` at `counter`, and traps with [`TrapCode::OUT_OF_FUEL`] if that
    /// would leave less than zero. Call it at the top of each loop and function.
    pub fn consume_fuel(&mut self, counter: Place, amount: u32) {
        let counter = counter.aligned();
        let fuel = self.load(Type::I32, Access::Whole, counter);
        let too_little = if amount > i32::MAX as u32 { Condition::LeS } else { Condition::LtS };
        let amount = self.i32(amount.min(i32::MAX as u32) as i32);
        self.trap_compare(too_little, fuel, amount, TrapCode::OUT_OF_FUEL);
        let left = self.sub(fuel, amount);
        self.store(Access::Whole, counter, left);
    }

    #[inline(never)]
    fn trap_when(&mut self, decision: Decision, code: TrapCode) {
        let c = Ref::new(code.get().into());
        let at = match decision {
            Decision::Never => return,
            Decision::Always => self.append_terminator(Op::TRAP, Ref::ZERO, Ref::ZERO, c),
            Decision::If(test) => match self.function.records.constant(test.b) {
                Some(limit @ 1..) if test.op == Op::GE_U && test.ty == Type::I32 => {
                    return self.check_range(test.a, limit as u32, code);
                }
                _ => self.append_test(Op::TRAP_IF, &test, c),
            },
        };
        self.function.traps |= at != Ref::NONE;
    }

    /// Traps unless `index` is below `limit`, which is below 2^31.
    #[inline(never)]
    fn check_range(&mut self, index: Ref, limit: u32, code: TrapCode) {
        let records = self.function.records;
        if !self.reachable || records.is_below(index, limit) {
            return;
        }
        let (root, addend) = self.sum_with_constant(index, Type::I32).unwrap_or((index, 0));
        let slot = root.index() as usize % RECENT_CHECKS;
        let Some(earlier) = self.recent_checks.get(slot).map(|check| check.get()) else {
            return;
        };
        let check = records.at(earlier);
        if earlier >= self.region && check.a.get() == root {
            let known = |field: Ref| records.constant(field).unwrap_or(0);
            let (old_limit, old_addend) = (known(check.b.get()) as u32, known(check.c.get()));
            // Once the lesser index is below a limit under 2^31, adding the gap cannot wrap.
            let gap = addend.wrapping_sub(old_addend);
            let (addend, limit) = if gap >= 0 {
                (old_addend, old_limit.min(limit.saturating_sub(gap as u32)))
            } else {
                (addend, limit.min(old_limit.saturating_sub(gap.unsigned_abs())))
            };
            if (addend, limit) == (old_addend, old_limit) {
                return;
            }
            if earlier > self.last_effect && check.tag.get() == code.get() && limit != 0 {
                check.b.set(self.int(limit as i32));
                check.c.set(self.int(addend));
                return;
            }
        }
        let (limit, addend) = (self.int(limit as i32), self.int(addend));
        // Which of two traps comes first can be seen, unless they are the same.
        if self.last_check_code != code.get() {
            (self.last_check_code, self.last_effect) = (code.get(), self.function.end.previous());
        }
        let at = self.append(Op::CHECK_RANGE, flag::EFFECT, root, limit, addend);
        records.at(at).tag.set(code.get());
        if let Some(check) = self.recent_checks.get(slot) {
            check.set(at);
        }
        self.function.traps = true;
    }
}
