//! Loads, stores, stack slots and atomics.

use super::handles::Kind;
use super::legalize::Node;
use super::{Builder, Slot, Value};
use crate::Type;
use crate::compiler::record::{Op, Record, Ref};
use crate::compiler::tables::{offset_fits, split_offset};
use crate::compiler::{Error, Limit, Operation};

const MOST_SLOT_BYTES: u32 = 1 << 24;

/// How many bytes a load or store moves, and how a load extends them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Access {
    /// A byte, zero-extended.
    U8,
    /// A byte, sign-extended.
    S8,
    /// Two bytes, zero-extended.
    U16,
    /// Two bytes, sign-extended.
    S16,
    /// Four bytes, zero-extended.
    U32,
    /// Four bytes, sign-extended.
    S32,
    /// The whole value. It is the only access for floats.
    Whole,
}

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

/// Where a load or store goes: a pointer, plus an index, plus an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub struct Place {
    pointer: Value,
    index: Option<Value>,
    offset: i32,
    is_aligned: bool,
    is_volatile: bool,
}

impl Place {
    /// The place that `pointer` points to.
    #[inline]
    pub const fn new(pointer: Value) -> Place {
        Place { pointer, index: None, offset: 0, is_aligned: false, is_volatile: false }
    }

    /// Adds `index` bytes, an unsigned `i32`. For a guest's memory, give the base as a constant
    /// pointer and the guest's address as the index: constants then fold into one another.
    #[inline]
    pub const fn index(mut self, index: Value) -> Place {
        self.index = Some(index);
        self
    }

    /// Adds `offset` bytes.
    #[inline]
    pub const fn offset(mut self, offset: i32) -> Place {
        self.offset = self.offset.wrapping_add(offset);
        self
    }

    /// Promises that the address is a multiple of the size of the access. Without this, the
    /// access works at any address, which is slower on cores that trap on misaligned ones.
    #[inline]
    pub const fn aligned(mut self) -> Place {
        self.is_aligned = true;
        self
    }

    /// Makes the access happen exactly once, as written, even if its result is unused. This is for
    /// device registers, so it also promises alignment.
    #[inline]
    pub const fn volatile(mut self) -> Place {
        self.is_volatile = true;
        self.aligned()
    }
}

impl Builder<'_> {
    /// Loads a value of type `ty`.
    pub fn load(&mut self, ty: Type, access: Access, place: Place) -> Value {
        self.doing = Operation::Load;
        let ty = ty.resolve(self.is_rv64());
        let op = match access {
            Access::U8 => Op::LOAD_U8,
            Access::S8 => Op::LOAD_S8,
            Access::U16 => Op::LOAD_U16,
            Access::S16 => Op::LOAD_S16,
            Access::U32 if ty != Type::I32 => Op::LOAD_U32,
            Access::S32 if ty != Type::I32 => Op::LOAD_S32,
            _ => Op::LOAD,
        };
        let at = self.access(op, ty, access, &place, Ref::ZERO);
        self.value(ty, at)
    }

    /// Stores `value`, or its low bytes.
    pub fn store(&mut self, access: Access, place: Place, value: Value) {
        self.doing = Operation::Store;
        let op = match access {
            Access::U8 | Access::S8 => Op::STORE8,
            Access::U16 | Access::S16 => Op::STORE16,
            Access::U32 | Access::S32 if value.ty() != Type::I32 => Op::STORE32,
            _ => Op::STORE,
        };
        let stored = self.operand(value, value.ty());
        self.access(op, value.ty(), access, &place, stored);
    }

    /// Sets aside `size` bytes of the frame, at a multiple of `align`. They start undefined.
    pub fn slot(&mut self, size: u32, align: u32) -> Slot {
        self.doing = Operation::Slot;
        if !align.is_power_of_two() {
            self.refuse(Error::Unsupported);
        }
        // What the stack's own alignment cannot give is made up by rounding the address.
        let static_align = align.min(self.function.convention.stack_alignment());
        let start = self.function.slot_bytes.wrapping_add(static_align.wrapping_sub(1))
            & static_align.wrapping_neg();
        let end =
            start.saturating_add(size.max(1)).saturating_add(align.wrapping_sub(static_align));
        if end > MOST_SLOT_BYTES {
            self.fail(Error::Limit(Limit::FrameSize));
        } else {
            self.function.slot_bytes = end;
        }
        let [low, high, _] = Record::split_payload(start);
        let at = self.append(Op::STACK, 0, low, high, Ref::new(align.trailing_zeros()));
        Slot(self.handle(Kind::Slot, Type::I32, at))
    }

    /// A pointer to `slot`, which is good until the function returns.
    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.doing = Operation::Slot;
        let at = self.described(Kind::Slot, slot.0, Op::STACK);
        let (ty, slot) = (self.pointer_type(), self.at(at));
        let align = 1u32.wrapping_shl(slot.c.number());
        let padding = align.saturating_sub(self.function.convention.stack_alignment());
        let offset = self.int(slot.payload().wrapping_add(padding) as i32);
        let mut address = self.stack_address(offset);
        if padding != 0 {
            let mask = self.int(align.wrapping_neg() as i32);
            address = self.apply2(Op::AND, ty, address, mask);
        }
        self.value(ty, address)
    }

    pub(super) fn stack_address(&mut self, offset: Ref) -> Ref {
        self.apply2(Op::ADD, self.pointer_type(), Ref::STACK_POINTER, offset)
    }

    /// Orders all earlier memory and device accesses before all later ones.
    pub fn fence(&mut self) {
        self.apply2(Op::MEMORY_FENCE, Type::I32, Ref::ZERO, Ref::ZERO);
    }

    /// Updates the aligned `i32` at `pointer` in one sequentially consistent step, and gives what
    /// it held. It needs the A extension.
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
        self.atomic_access(op, pointer, operand, self.value(Type::I32, Ref::ZERO))
    }

    /// Like [`atomic`](Self::atomic): stores `new` only if the word equals `expected`.
    pub fn compare_exchange(&mut self, pointer: Value, expected: Value, new: Value) -> Value {
        self.atomic_access(Op::COMPARE_EXCHANGE, pointer, expected, new)
    }

    fn atomic_access(&mut self, op: Op, pointer: Value, b: Value, c: Value) -> Value {
        self.doing = Operation::Atomic;
        let a = self.operand(pointer, self.pointer_type());
        let (b, c) = (self.operand(b, Type::I32), self.operand(c, Type::I32));
        let at = self.apply(&mut Node { op, ty: Type::I32, a, b, c });
        self.value(Type::I32, at)
    }

    #[inline(never)]
    fn access(&mut self, op: Op, ty: Type, access: Access, place: &Place, c: Ref) -> Ref {
        let (a, offset) = self.base_and_offset(place);
        let is_allowed = self.config.misaligned_access || place.is_aligned;
        if let Some(b) = Ref::small(offset)
            && ty == Type::I32
            && is_allowed
            && !place.is_volatile
            && self.config.predicates.hold(op.info().legal)
        {
            return self.append_access(op, ty, a, b, c);
        }
        self.any_access(&mut Node { op, ty, a, b: Ref::ZERO, c }, offset, access, place)
    }

    #[inline(never)]
    fn any_access(
        &mut self,
        node: &mut Node,
        mut offset: i32,
        access: Access,
        place: &Place,
    ) -> Ref {
        if node.ty.is_float() && access != Access::Whole {
            self.refuse(Error::TypeMismatch);
        }
        if !self.config.misaligned_access && !place.is_aligned {
            let size = match access {
                Access::U8 | Access::S8 => 1,
                Access::U16 | Access::S16 => 2,
                Access::U32 | Access::S32 => 4,
                Access::Whole => node.ty.size(false),
            };
            let needed = size.min(self.config.word_bytes().max(self.config.float_bytes()));
            if (self.possible_low_bits(node.a) | offset as u32) & needed.wrapping_sub(1) != 0 {
                node.op = node.op.unaligned();
                // The test at run time looks at the base alone.
                if size > 2 && offset as u32 & size.wrapping_sub(1) != 0 {
                    let addend = self.int(core::mem::take(&mut offset));
                    node.a = self.apply2(Op::ADD, self.pointer_type(), node.a, addend);
                }
            }
        }
        node.b = self.int(offset);
        self.is_volatile = place.is_volatile;
        let at = self.apply(node);
        self.is_volatile = false;
        at
    }

    /// A base that other accesses are likely to share, and an offset that fits an instruction.
    #[inline(always)]
    fn base_and_offset(&mut self, place: &Place) -> (Ref, i32) {
        let (records, ty) = (self.function.records, self.pointer_type());
        let mut base = self.operand(place.pointer, ty);
        let (mut index, mut offset) = (Ref::ZERO, place.offset);
        if let Some(value) = place.index {
            index = self.operand(value, Type::I32);
            if self.is_rv64() {
                index = self.apply2(Op::ZEXT_I64, Type::I32, index, Ref::ZERO);
            }
            (index, offset) = self.move_addend(index, offset);
        }
        // The constant base of an index stays whole, so that its accesses share a register.
        if place.index.is_none() || records.varying(base).is_some() {
            (base, offset) = self.move_addend(base, offset);
        }
        if !offset_fits(offset) {
            let (mut high, mut low) = split_offset(offset);
            if !offset_fits(low) || (self.is_rv64() && high.checked_add(low) != Some(offset)) {
                (high, low) = (offset, 0);
            }
            offset = low;
            base = match records.constant(base) {
                Some(constant) if !self.is_rv64() => self.int(constant.wrapping_add(high)),
                _ => {
                    let high = self.int(high);
                    self.apply2(Op::ADD, ty, base, high)
                }
            };
        }
        if index != Ref::ZERO {
            base = if !self.is_rv64() && base != Ref::ZERO && self.plain.has(Op::ADD) {
                self.share_plain(Op::ADD, index, base)
            } else {
                self.apply2(Op::ADD, ty, index, base)
            };
        }
        (base, offset)
    }

    /// Moves the constant part of `term` to `offset`.
    #[inline(never)]
    fn move_addend(&self, term: Ref, offset: i32) -> (Ref, i32) {
        let split = match self.function.records.constant(term) {
            Some(constant) => Some((Ref::ZERO, constant)),
            None => self.sum_with_constant(term, self.pointer_type()),
        };
        let Some((rest, addend)) = split else { return (term, offset) };
        // On RV32 a sum that wraps is still the right address.
        let (sum, wrapped) = offset.overflowing_add(addend);
        if wrapped && self.is_rv64() { (term, offset) } else { (rest, sum) }
    }

    /// The bits that may be set among the lowest three of `address`.
    fn possible_low_bits(&self, address: Ref) -> u32 {
        let record = self.at(address);
        // A carry only moves upwards, and a mask of low bits asks about no bit above a set one.
        if record.op() == Op::ADD {
            self.low_bits_of_term(record.a.get()) | self.low_bits_of_term(record.b.get())
        } else {
            self.low_bits_of_term(address)
        }
    }

    #[inline(never)]
    fn low_bits_of_term(&self, term: Ref) -> u32 {
        let (records, record) = (self.function.records, self.at(term));
        match (record.op(), records.word(term), records.constant(record.b.get())) {
            (_, Some(constant), _) => constant as u32,
            _ if term == Ref::STACK_POINTER => {
                self.function.convention.stack_alignment().wrapping_neg()
            }
            (Op::SHL, _, Some(shift)) => u32::MAX.wrapping_shl(shift.min(3) as u32),
            (Op::AND, _, Some(mask)) => mask as u32,
            (Op::MUL, _, Some(factor)) => (factor | factor.wrapping_neg()) as u32,
            _ => u32::MAX,
        }
    }
}
