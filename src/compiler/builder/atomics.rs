//! Atomic accesses and fences.

use super::{Builder, Value};
use crate::Type;
use crate::compiler::Operation;
use crate::compiler::record::{Op, Ref};

/// What [`Builder::atomic`] stores, from the old value and its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of `Binary`")]
#[rustfmt::skip]
pub enum Atomic {
    /// The operand.
    Swap,
    Add, And, Or, Xor, MinS, MinU, MaxS, MaxU,
}

impl Builder<'_> {
    /// Orders all earlier memory and device accesses before all later ones.
    pub fn fence(&mut self) {
        self.function.traits.is_exotic = true;
        self.apply2(Op::MEMORY_FENCE, Type::I32, Ref::ZERO, Ref::ZERO);
    }

    /// Updates the aligned integer at `pointer` in one sequentially consistent step, and gives what
    /// it held. It needs the A extension or Zaamo, and for an `i64` also RV64.
    pub fn atomic(&mut self, op: Atomic, pointer: Value, operand: Value) -> Value {
        let op = match op {
            Atomic::Swap => Op::ATOMIC_SWAP,
            Atomic::Add => Op::ATOMIC_ADD,
            Atomic::And => Op::ATOMIC_AND,
            Atomic::Or => Op::ATOMIC_OR,
            Atomic::Xor => Op::ATOMIC_XOR,
            Atomic::MinS => Op::ATOMIC_MIN_S,
            Atomic::MinU => Op::ATOMIC_MIN_U,
            Atomic::MaxS => Op::ATOMIC_MAX_S,
            Atomic::MaxU => Op::ATOMIC_MAX_U,
        };
        self.atomic_access(op, pointer, operand, self.value(operand.ty(), Ref::ZERO))
    }

    /// Like [`atomic`](Self::atomic): stores `new` only if the word equals `expected`. It needs
    /// A or Zalrsc.
    pub fn compare_exchange(&mut self, pointer: Value, expected: Value, new: Value) -> Value {
        self.atomic_access(Op::COMPARE_EXCHANGE, pointer, expected, new)
    }

    fn atomic_access(&mut self, op: Op, pointer: Value, b: Value, c: Value) -> Value {
        self.begin(Operation::Atomic);
        self.function.traits.is_exotic = true;
        let a = self.operand(pointer, self.pointer_type());
        let ty = if b.ty() == Type::I64 { Type::I64 } else { Type::I32 };
        let (b, c) = (self.operand(b, ty), self.operand(c, ty));
        let at = self.apply3(op, ty, a, b, c);
        self.value(ty, at)
    }
}
