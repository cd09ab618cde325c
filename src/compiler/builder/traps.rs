//! Traps, and the removal of range checks that others imply.

use super::control::{Exit, When};
use super::{
    Access, Builder, CHECK_BUCKETS, Condition, FIRST_CHECK_BUCKET, IntoValue, Place, Value,
};
use crate::Type;
use crate::compiler::record::{Field, Flags, Kind, Op, Record, Ref, Whereabouts};
use crate::compiler::trap::TrapWord;
use crate::compiler::{Error, Operation, TrapCode};

/// What the builder remembers of range checks and guards.
#[derive(Default)]
pub(super) struct Checks {
    /// Range checks before this cannot be made stricter: something observable lies between.
    pub last_effect: Ref,
    last_code: u8,
}

impl Builder<'_> {
    /// It has the latest check of any value that shares the low bits of this one.
    fn check_bucket(&self, value: Ref) -> Option<&Field> {
        self.buckets.get(FIRST_CHECK_BUCKET + value.index() as usize % CHECK_BUCKETS)
    }

    pub(super) fn remember_check(&mut self, value: Ref, check: Ref) {
        self.check_bucket(value).inspect(|bucket| bucket.set(check));
    }

    /// Where a check of `value` may be.
    pub(super) fn latest_check(&self, value: Ref) -> Ref {
        self.check_bucket(value).map_or(Ref::NONE, Field::get)
    }

    /// Abandons all generated code up to the innermost entry from firmware, which reports `code`.
    pub fn trap(&mut self, code: TrapCode) {
        self.exit_always(Exit::Trap(code));
    }

    /// Traps if the integer `condition` is not zero.
    pub fn trap_if(&mut self, condition: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        self.exit_when(condition, Exit::Trap(code), When::NotZero);
    }

    /// Traps if the integer `condition` is zero.
    pub fn trap_unless(&mut self, condition: Value, code: TrapCode) {
        self.doing = Operation::Trap;
        self.exit_when(condition, Exit::Trap(code), When::Zero);
    }

    /// Traps if `condition` holds between `a` and `b`.
    ///
    /// A bounds check is [`Condition::GtU`] or [`Condition::GeU`] of an index and a limit. With a
    /// constant limit, it costs nothing where the index is known to be small, and checks of one
    /// index plus different constants become one.
    #[inline(always)]
    pub fn trap_compare<B: IntoValue>(
        &mut self,
        condition: Condition,
        a: Value,
        b: B,
        code: TrapCode,
    ) {
        self.link_soft_float_if(condition.is_for_floats());
        let b = b.into_value(self, a.ty());
        self.trap_on_values(condition, a, b, code);
    }

    fn trap_on_values(&mut self, condition: Condition, a: Value, b: Value, code: TrapCode) {
        self.begin(Operation::Trap);
        self.exit_compare(condition, a, b, Exit::Trap(code));
    }

    /// Traps unless the unsigned `i32` `index` is below `limit`. It does what
    /// [`trap_compare`](Self::trap_compare) does with a constant limit.
    pub fn trap_unless_below(&mut self, index: Value, limit: u32, code: TrapCode) {
        let limit = self.i32(limit as i32);
        self.trap_compare(Condition::GeU, index, limit, code);
    }

    /// Makes this function an entry from firmware. A trap in it or in generated code under it
    /// fills in the [`TrapRecord`](crate::TrapRecord) at the pointer `record`, and returns from
    /// this function with the caller's registers intact and its results undefined.
    ///
    /// It must come before any label, branch, call or trap, in a function that is not
    /// [`in_sandbox`](crate::Signature::in_sandbox).
    pub fn catch_traps(&mut self, record: Value) {
        self.doing = Operation::CatchTraps;
        let function = &self.function;
        let has_left =
            self.flow.region != Ref::FIRST || self.flow.open_labels != 0 || !self.flow.is_reachable;
        if has_left
            || function.last_call != Ref::NONE
            || function.traits.traps
            || function.traits.catches_traps
            // A trap would return with whatever the sandbox's registers then hold.
            || self.own.is_in_sandbox
        {
            return self.refuse(Error::Misplaced);
        }
        self.function.traits.catches_traps = true;
        let ty = self.pointer_type();
        let record = self.operand(record, ty);
        self.write_register(self.config.abi.trap_frame(), record);
        let landing = self.late_address(Whereabouts::Landing);
        let word_bytes = self.config.word_bytes();
        let offset = |word: TrapWord| Ref::tiny(word.offset(word_bytes) as u32);
        self.apply3(Op::STORE, ty, record, offset(TrapWord::Landing), landing);
        self.apply3(Op::STORE, ty, record, offset(TrapWord::StackPointer), Ref::STACK_POINTER);
    }

    /// Makes this function trap with [`TrapCode::STACK_OVERFLOW`] if its frame would pass the
    /// entry's stack limit. A function that calls nothing and has no slots seldom pays anything.
    ///
    /// The stack pointer can be up to 256 bytes past the limit, and firmware that is
    /// called is not checked, so leave room for both, and for interrupts. A [`Sandbox`](crate::Sandbox) may
    /// call firmware of its own, which takes under 512 bytes.
    pub fn check_stack(&mut self) {
        self.function.traits.checks_stack = true;
    }

    /// The stack limit of the entry that this function runs under, as a pointer. A front end whose
    /// guests can be entered again from firmware passes it on to the inner entry.
    pub fn stack_limit(&mut self) -> Value {
        self.function.traits.traps = true;
        let ty = self.pointer_type();
        let record = self.read_register(self.config.abi.trap_frame(), ty);
        let offset = TrapWord::StackLimit.offset(self.config.word_bytes());
        self.load(ty, Access::Whole, Place::new(self.value(ty, record)).offset(offset).aligned())
    }

    /// Takes `amount` from the `i32` at `counter`, and traps with [`TrapCode::OUT_OF_FUEL`] if that
    /// would leave less than zero. Call it at the top of each loop and function.
    pub fn consume_fuel(&mut self, counter: Place, amount: u32) {
        self.begin(Operation::Load);
        let counter = counter.aligned();
        let fuel = self.load_word(counter);
        let (too_little, amount) = match i32::try_from(amount) {
            Ok(amount) => (Condition::LtS, amount),
            Err(_) => (Condition::LeS, i32::MAX),
        };
        let amount = self.int(amount);
        let amount = self.value(Type::I32, amount);
        self.exit_compare(too_little, fuel, amount, Exit::Trap(TrapCode::OUT_OF_FUEL));
        let left = self.compute(Op::SUB, fuel, amount);
        let transfer = self.storing(Access::Whole, left);
        self.access(transfer, &counter);
    }

    /// Traps with `code` unless the unsigned `index` is below the positive `limit`.
    pub(super) fn check_range(&mut self, index: Ref, limit: i32, code: TrapCode) {
        if self.function.records.exact_maximum(index) < limit as u32 {
            return;
        }
        let (root, addend) =
            self.sum_with_constant(self.at(index), Type::I32).unwrap_or((index, 0));
        let earlier = self.latest_check(root);
        if earlier >= self.flow.region
            && let Some(check) = self.made(earlier).filter(|it| it.kind() == Kind::CheckRange)
            && check.range().index() == root
        {
            let known = |at| self.known(at).unwrap_or(0);
            let (old_limit, old_addend) =
                (known(check.range().limit()), known(check.range().addend()));
            // Once the lesser index is below a limit under 2^31, adding the gap cannot wrap.
            let gap = addend.wrapping_sub(old_addend);
            let (addend, limit) = if gap < 0 {
                (addend, limit.min(old_limit.wrapping_add(gap)))
            } else if limit.wrapping_sub(gap) < old_limit {
                (old_addend, limit.wrapping_sub(gap))
            } else {
                return;
            };
            if earlier > self.checks.last_effect && check.raising().code() == code && limit > 0 {
                return self.set_range(check, limit, addend);
            }
        }
        let at = self.append(Kind::CheckRange, Flags::NONE, |check| {
            check.range().set_index(root);
            check.raising().set_code(code);
        });
        self.remember_check(root, at);
        self.count_trap(false);
        // Which of two traps comes first can be seen, unless they are the same.
        if core::mem::replace(&mut self.checks.last_code, code.get()) != code.get() {
            self.checks.last_effect = at.previous();
        }
        self.function.traits.traps = true;
        if at != Ref::NONE {
            self.set_range(self.at(at), limit, addend);
        }
    }

    fn set_range(&mut self, check: &Record, limit: i32, addend: i32) {
        check.range().set_limit(self.int(limit)).set_addend(self.int(addend));
    }
}
