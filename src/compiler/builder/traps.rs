//! Traps, and the removal of range checks that others imply.

use super::control::{Exit, When};
use super::handles::{Kind, is_small_constant};
use super::{Access, Builder, Condition, Place, Value};
use crate::Type;
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::trap::TrapWord;
use crate::compiler::{Error, Operation, TrapCode};

/// How many range checks are remembered, by the value that they check. A power of two.
pub(super) const RECENT_CHECKS: usize = 16;

impl Builder<'_> {
    /// Abandons all generated code up to the innermost entry from firmware, which reports `code`.
    pub fn trap(&mut self, code: TrapCode) {
        self.exit_always(Exit::trap(code));
    }

    /// Traps if the integer `condition` is not zero.
    pub fn trap_if(&mut self, condition: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        self.exit_if(condition, Exit::trap(code), When::NotZero);
    }

    /// Traps if the integer `condition` is zero.
    pub fn trap_unless(&mut self, condition: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        self.exit_if(condition, Exit::trap(code), When::Zero);
    }

    /// Traps if `condition` holds between `a` and `b`.
    ///
    /// A bounds check is [`Condition::GtU`] or [`Condition::GeU`] of an index and a limit. With a
    /// constant limit, it costs nothing where the index is known to be small, and checks of one
    /// index plus different constants become one.
    pub fn trap_compare(&mut self, condition: Condition, a: Value, b: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        self.exit_compare(condition, a, b, Exit::trap(code));
    }

    /// Traps unless the unsigned `i32` `index` is below `limit`. It does what
    /// [`trap_compare`](Self::trap_compare) does with a constant limit, and compiles in less time.
    pub fn trap_unless_below(&mut self, index: Value, limit: u32, code: TrapCode) {
        let (at, limit) = (self.unwrap_handle(Kind::Value, Type::I32, index.0), limit as i32);
        if limit > 0 && at >= self.region {
            match self.made(at) {
                Some(record) if !record.is_bounded() && !record.is_constant() => {
                    return self.add_check(at, limit, code.get().into(), record);
                }
                None if !is_small_constant(at) => {}
                _ => return self.check_range(at, limit, code.get().into()),
            }
        }
        self.trap_at_limit(index, limit, code);
    }

    #[inline(never)]
    fn trap_at_limit(&mut self, index: Value, limit: i32, code: TrapCode) {
        let limit = self.int(limit);
        self.trap_compare(Condition::GeU, index, self.value(Type::I32, limit), code);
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
        let word_bytes = self.config.word_bytes();
        let offset = |word: TrapWord| Ref::ZERO.after(word.offset(word_bytes) as u32);
        self.apply3(Op::STORE, ty, record, offset(TrapWord::Landing), landing);
        self.apply3(Op::STORE, ty, record, offset(TrapWord::StackPointer), Ref::STACK_POINTER);
    }

    /// Makes this function trap with [`TrapCode::STACK_OVERFLOW`] if its frame would pass the
    /// entry's stack limit. A function that needs no frame pays nothing.
    ///
    /// The stack pointer can be up to 256 bytes past the limit for a moment, and firmware that is
    /// called is not checked, so leave room for both, and for interrupts.
    pub fn check_stack(&mut self) {
        self.function.checks_stack = true;
    }

    /// The stack limit of the entry that this function runs under, as a pointer. A front end whose
    /// guests can be entered again from firmware passes it on to the inner entry.
    pub fn stack_limit(&mut self) -> Value {
        self.function.traps = true;
        let (ty, reg) = (self.pointer_type(), self.config.abi.trap_frame().index());
        let record =
            self.append(Op::READ_REGISTER, ty as u8, Ref::ZERO, Ref::ZERO, Ref::new(reg.into()));
        let offset = TrapWord::StackLimit.offset(self.config.word_bytes());
        self.load(ty, Access::Whole, Place::new(self.value(ty, record)).offset(offset).aligned())
    }

    /// Takes `amount` from the `i32` at `counter`, and traps with [`TrapCode::OUT_OF_FUEL`] if that
    /// would leave less than zero. Call it at the top of each loop and function.
    pub fn consume_fuel(&mut self, counter: Place, amount: u32) {
        let counter = counter.aligned();
        let fuel = self.load_from(Type::I32, Access::Whole, &counter);
        let (too_little, amount) = match i32::try_from(amount) {
            Ok(amount) => (Condition::LtS, amount),
            Err(_) => (Condition::LeS, i32::MAX),
        };
        let amount = self.int(amount);
        let amount = self.value(Type::I32, amount);
        self.trap_compare(too_little, fuel, amount, TrapCode::OUT_OF_FUEL);
        let left = self.sub(fuel, amount);
        self.store_to(Access::Whole, &counter, left);
    }

    /// Traps with `code` unless the unsigned `index` is below the positive `limit`.
    #[inline(never)]
    pub(super) fn check_range(&mut self, index: Ref, limit: i32, code: u32) {
        let record = self.at(index);
        if self.function.records.exact_maximum(index, record) >= limit as u32 {
            self.add_check(index, limit, code, record);
        }
    }

    /// The same where the bound of `index`, whose record is `record`, does not settle it.
    #[inline(never)]
    fn add_check(&mut self, index: Ref, limit: i32, code: u32, record: &Record) {
        if !self.reachable {
            return;
        }
        let (root, addend) = self.sum_with_constant(record, Type::I32).unwrap_or((index, 0));
        let Some(recent) = self.recent_checks.get(root.index() as usize % RECENT_CHECKS) else {
            return;
        };
        let earlier = recent.get();
        if earlier >= self.region
            && let Some(check) = self.made(earlier)
            && check.a.get() == root
            && check.op() == Op::CHECK_RANGE
        {
            let known = |at| self.made(at).map_or(at.small_value(), |it| it.payload() as i32);
            let (old_limit, old_addend) = (known(check.b.get()), known(check.c.get()));
            // Once the lesser index is below a limit under 2^31, adding the gap cannot wrap.
            let gap = addend.wrapping_sub(old_addend);
            let (addend, limit) = if gap < 0 {
                (addend, limit.min(old_limit.wrapping_add(gap)))
            } else if limit.wrapping_sub(gap) < old_limit {
                (old_addend, limit.wrapping_sub(gap))
            } else {
                return;
            };
            if earlier > self.last_effect && u32::from(check.tag.get()) == code && limit > 0 {
                return self.set_range(check, limit, addend);
            }
        }
        let at = self.function.end;
        recent.set(at);
        // Which of two traps comes first can be seen, unless they are the same.
        if u32::from(self.last_check_code) != code {
            (self.last_check_code, self.last_effect) = (code as u8, at.previous());
        }
        self.function.traps = true;
        let Some(check) = self.next_record() else {
            self.no_room();
            return;
        };
        check.init(Op::CHECK_RANGE, flag::EFFECT, [root, Ref::ZERO, Ref::ZERO]);
        check.tag.set(code as u8);
        self.set_range(check, limit, addend);
    }

    #[inline(never)]
    fn set_range(&mut self, check: &Record, limit: i32, addend: i32) {
        check.b.set(self.i32(limit).reference());
        check.c.set(self.i32(addend).reference());
    }
}
