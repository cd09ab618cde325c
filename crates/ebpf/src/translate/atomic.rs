//! Atomic operations.
//!
//! What the core has no instruction for is a load and a store. That is one step only in memory that
//! nothing else changes, so in a shared region it traps.

use rvjit::{Access, Atomic, Binary, Condition, Feature, Place, Type, Value};

use super::Translator;
use super::memory::{access, advance};
use crate::facts::Base;
use crate::instruction::{Location, Operand, Register, Update};
use crate::{TrapKind, state};

impl Translator<'_, '_> {
    /// Returns the old contents.
    pub fn atomic(&mut self, update: Update, at: Location, with: Register) -> Value {
        let (wide, target) = (at.size == 8, self.unit.target);
        let pointer = self.atomic_pointer(at, true);
        let operand = self.value(wide, Operand::Register(with));
        let has_instruction = target.has(match update {
            Update::Modify { .. } => Feature::Zaamo,
            Update::CompareExchange => Feature::Zalrsc,
        });
        if has_instruction && !wide {
            return self.by_instruction(update, pointer, operand);
        } else if !has_instruction || !target.is_rv64() {
            return self.in_parts(update, at, pointer, operand);
        }
        self.by_alignment(pointer, operand, |this, is_aligned, pointer, operand| match is_aligned {
            true => this.by_instruction(update, pointer, operand),
            false => this.in_parts(update, at, pointer, operand),
        })
    }

    /// A release store of the register `stored`, or without one an acquire load, whose value it gives.
    pub fn ordered(&mut self, at: Location, stored: Option<Register>) -> Option<Value> {
        let (wide, pointer) = (at.size == 8, self.atomic_pointer(at, stored.is_some()));
        let operand = self.value(wide, stored.map_or(Operand::Immediate(0), Operand::Register));
        let access = access(at.size, false);
        let transfer = |this: &mut Self, is_aligned: bool, pointer, operand: Value| {
            let mut place = Place::new(pointer);
            if is_aligned {
                place = place.aligned();
            } else {
                this.trap_if_shared(at);
            }
            if stored.is_none() {
                return this.b.load(operand.ty(), access, place);
            }
            this.b.store(access, place, operand);
            operand
        };
        self.b.fence();
        let value = match wide && self.unit.target.is_rv64() {
            true => self.by_alignment(pointer, operand, transfer),
            false => transfer(self, !wide, pointer, operand),
        };
        self.b.fence();
        stored.is_none().then_some(value)
    }

    /// RV64's instructions need eight bytes' alignment, and programs need only four. This builds an
    /// `access` for either case, which is told whether `pointer` has all eight.
    fn by_alignment(
        &mut self,
        pointer: Value,
        operand: Value,
        access: impl Fn(&mut Self, bool, Value, Value) -> Value,
    ) -> Value {
        let new = || [(); 2].map(|()| self.b.variable(Type::I64));
        let [address, value] = *self.carriers.get_or_insert_with(new);
        self.b.set(address, pointer);
        self.b.set(value, operand);
        let (parts, done, skew) = (self.b.label(), self.b.label(), self.low_bits(pointer, 7));
        self.b.branch_if(skew, parts);
        let whole = access(self, true, pointer, operand);
        self.b.set(value, whole);
        self.b.jump(done);
        self.b.bind(parts);
        let (pointer, operand) = (self.b.get(address), self.b.get(value));
        let joined = access(self, false, pointer, operand);
        self.b.set(value, joined);
        self.b.bind(done);
        self.b.get(value)
    }

    fn low_bits(&mut self, pointer: Value, mask: i32) -> Value {
        let (address, mask) = (self.resize(false, pointer), self.b.i32(mask));
        self.b.and(address, mask)
    }

    fn atomic_pointer(&mut self, at: Location, write: bool) -> Value {
        let resolved = self.resolve(at, write);
        let pointer = resolved.pointer(self.b);
        if !resolved.aligned {
            let misaligned = self.low_bits(pointer, i32::from(at.size.min(4)) - 1);
            self.b.trap_if(misaligned, TrapKind::MisalignedAtomic.code());
        }
        pointer
    }

    fn by_instruction(&mut self, update: Update, pointer: Value, operand: Value) -> Value {
        match update {
            Update::Modify { operation, .. } => self.b.atomic(operation, pointer, operand),
            Update::CompareExchange => {
                let expected =
                    self.value(operand.ty() == Type::I64, Operand::Register(Register::R0));
                self.b.compare_exchange(pointer, expected, operand)
            }
        }
    }

    fn in_parts(&mut self, update: Update, at: Location, pointer: Value, operand: Value) -> Value {
        if let Update::Modify { operation, fetch: false } = update
            && self.unit.target.has(Feature::Zaamo)
        {
            self.modify_halves(operation, pointer, operand);
            return operand;
        }
        self.trap_if_shared(at);
        self.update_plainly(update, pointer, operand)
    }

    fn trap_if_shared(&mut self, at: Location) {
        // Only the extra regions can be, and a pointer into those has no base.
        if self.facts.shape(at.base).base == Base::Zero {
            let address = self.offset(true, at.base, at.offset.into());
            let (region, shared) =
                (self.upper_half(address), self.read_state(state::SETTINGS, true));
            let shared = self.b.binary(Binary::ShrU, shared, region);
            let is_shared = self.low_bits(shared, 1);
            self.b.trap_if(is_shared, TrapKind::NotAtomic.code());
        }
    }

    /// Two 32-bit atomic operations. Each adder passes on its own carry, so no update is lost.
    fn modify_halves(&mut self, operation: Atomic, pointer: Value, operand: Value) {
        let (lower, mut upper) = (self.resize(false, operand), self.upper_half(operand));
        let old_lower = self.b.atomic(operation, pointer, lower);
        if operation == Atomic::Add {
            let carry = self.b.binary(Binary::AddOverflowsU, old_lower, lower);
            upper = self.b.add(upper, carry);
        }
        let four = self.b.i32(4);
        let upper_pointer = advance(self.b, pointer, four);
        self.b.atomic(operation, upper_pointer, upper);
    }

    /// A load and a store between fences, which only this program sees as one step.
    fn update_plainly(&mut self, update: Update, pointer: Value, operand: Value) -> Value {
        let wide = operand.ty() == Type::I64;
        let place = if wide { Place::new(pointer) } else { Place::new(pointer).aligned() };
        self.b.fence();
        let old = self.b.load(operand.ty(), Access::Whole, place);
        let new = match update {
            Update::Modify { operation: Atomic::Add, .. } => self.b.add(old, operand),
            Update::Modify { operation: Atomic::And, .. } => self.b.and(old, operand),
            Update::Modify { operation: Atomic::Or, .. } => self.b.or(old, operand),
            Update::Modify { operation: Atomic::Xor, .. } => self.b.xor(old, operand),
            Update::Modify { .. } => operand,
            Update::CompareExchange => {
                let expected = self.value(wide, Operand::Register(Register::R0));
                let equal = self.b.compare(Condition::Eq, old, expected);
                self.b.select(equal, operand, old)
            }
        };
        self.b.store(Access::Whole, place, new);
        self.b.fence();
        old
    }
}
