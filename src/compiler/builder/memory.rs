//! Loads, stores, stack slots and atomics.

use super::handles::{Kind, is_small_constant};
use super::{Builder, Slot, Value};
use crate::Type;
use crate::compiler::bounds::{UNKNOWN_BITS, bit_length};
use crate::compiler::record::{Op, Record, Ref};
use crate::compiler::tables::{OPERATIONS, Predicate, offset_fits, split_offset};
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

/// A load or a store of one [`Access`].
#[repr(align(4))]
struct Transfer {
    op: u8,
    /// The most bytes that it moves.
    bytes: u8,
    result_bits: u8,
    is_store: bool,
}

impl Transfer {
    #[allow(clippy::indexing_slicing, reason = "it runs at compile time")]
    const fn new(op: Op, bytes: u8, is_store: bool) -> Transfer {
        let info = OPERATIONS[op.number()].info();
        // Accesses of an `i32` skip the legalisation table, so the spec must make them all legal.
        // The rows of four bytes are only for an `i64`.
        assert!(op.0 < 256 && (bytes == 4 || info.legal.0 == Predicate::ALWAYS.0));
        let result_bits = if info.result_bits == 0 { UNKNOWN_BITS } else { info.result_bits };
        Transfer { op: op.0 as u8, bytes, result_bits, is_store }
    }

    /// The row of `table` for `access` to a `ty`.
    #[inline(always)]
    fn of(table: &'static [Transfer; 7], access: Access, ty: Type) -> &'static Transfer {
        let [.., whole] = table;
        let is_whole = ty == Type::I32 && matches!(access, Access::U32 | Access::S32);
        if is_whole { whole } else { table.get(access as usize).unwrap_or(whole) }
    }
}

/// These two are in the order of [`Access`].
static LOADS: [Transfer; 7] = [
    Transfer::new(Op::LOAD_U8, 1, false),
    Transfer::new(Op::LOAD_S8, 1, false),
    Transfer::new(Op::LOAD_U16, 2, false),
    Transfer::new(Op::LOAD_S16, 2, false),
    Transfer::new(Op::LOAD_U32, 4, false),
    Transfer::new(Op::LOAD_S32, 4, false),
    Transfer::new(Op::LOAD, 8, false),
];
static STORES: [Transfer; 7] = [
    Transfer::new(Op::STORE8, 1, true),
    Transfer::new(Op::STORE8, 1, true),
    Transfer::new(Op::STORE16, 2, true),
    Transfer::new(Op::STORE16, 2, true),
    Transfer::new(Op::STORE32, 4, true),
    Transfer::new(Op::STORE32, 4, true),
    Transfer::new(Op::STORE, 8, true),
];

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
        self.load_from(ty.resolve(self.is_rv64()), access, &place)
    }

    #[inline(always)]
    pub(super) fn load_from(&mut self, ty: Type, access: Access, place: &Place) -> Value {
        self.doing = Operation::Load;
        self.access(Transfer::of(&LOADS, access, ty), place, self.value(ty, Ref::ZERO))
    }

    /// Stores `value`, or its low bytes.
    pub fn store(&mut self, access: Access, place: Place, value: Value) {
        self.store_to(access, &place, value);
    }

    #[inline(always)]
    pub(super) fn store_to(&mut self, access: Access, place: &Place, value: Value) {
        self.doing = Operation::Store;
        self.access(Transfer::of(&STORES, access, value.ty()), place, value);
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
        let end = start.wrapping_add(size.max(1)).wrapping_add(align.wrapping_sub(static_align));
        // The sum can only have wrapped if one of these is far too large.
        if end > MOST_SLOT_BYTES || (size | align) >= 2 * MOST_SLOT_BYTES {
            self.fail(Error::Limit(Limit::FrameSize));
        } else {
            self.function.slot_bytes = end;
        }
        let [low, high, _] = Record::split_payload(start);
        let align_shift = Ref::new(bit_length(align >> 1).into());
        let at = self.append(Op::STACK, 0, low, high, align_shift);
        Slot(self.handle(Kind::Slot, Type::I32, at))
    }

    /// A pointer to `slot`, which is good until the function returns.
    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.doing = Operation::Slot;
        let (ty, (_, slot)) = (self.pointer_type(), self.described(Kind::Slot, slot.0, Op::STACK));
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
        self.doing = Operation::Atomic;
        let a = self.operand(pointer, self.pointer_type());
        let ty = if b.ty() == Type::I64 { Type::I64 } else { Type::I32 };
        let (b, c) = (self.operand(b, ty), self.operand(c, ty));
        let at = self.apply3(op, ty, a, b, c);
        self.value(ty, at)
    }

    /// `value` is what a store stores, or for a load the zero of its type.
    #[inline(never)]
    fn access(&mut self, transfer: &Transfer, place: &Place, value: Value) -> Value {
        let (a, offset) = self.base_and_offset(place);
        self.access_at(transfer, place, value, a, offset)
    }

    #[inline(never)]
    fn access_at(
        &mut self,
        transfer: &Transfer,
        place: &Place,
        value: Value,
        a: Ref,
        offset: i32,
    ) -> Value {
        let c = self.unwrap_handle(Kind::Value, Type::I32, value.0);
        if (is_small_constant(c) || (self.region..self.function.end).contains(&c))
            && self.needs_no_alignment_test(place)
            && !place.is_volatile
        {
            let (op, b) = (Op(transfer.op.into()), Ref::ZERO.after(offset as u32));
            let flags = self.effect_flag(transfer.is_store);
            return self.append_tagged(op, a, b, flags, transfer.result_bits.into(), c);
        }
        self.any_access(transfer, place, value, a, offset)
    }

    #[inline(always)]
    fn needs_no_alignment_test(&self, place: &Place) -> bool {
        self.config.misaligned_access || place.is_aligned
    }

    #[inline(never)]
    fn any_access(
        &mut self,
        transfer: &Transfer,
        place: &Place,
        value: Value,
        mut a: Ref,
        mut offset: i32,
    ) -> Value {
        let ty = value.ty();
        let c = self.operand(value, ty);
        let mut op = Op(transfer.op.into());
        if ty.is_float() && transfer.bytes < 8 {
            self.refuse(Error::TypeMismatch);
        }
        let size = ty.size(false).min(transfer.bytes.into());
        let needed = size.min(self.config.word_bytes().max(self.config.float_bytes()));
        if !self.needs_no_alignment_test(place)
            && (self.possible_low_bits(a) | offset as u32) & needed.wrapping_sub(1) != 0
        {
            op = op.unaligned();
            // The test at run time looks at the base alone.
            if size > 2 && offset as u32 & size.wrapping_sub(1) != 0 {
                a = self.displaced(a, core::mem::take(&mut offset));
            }
        }
        self.is_volatile = place.is_volatile;
        let at = self.apply3(op, ty, a, Ref::ZERO.after(offset as u32), c);
        self.is_volatile = false;
        self.value(ty, at)
    }

    /// A base that other accesses are likely to share, and an offset that fits an instruction and
    /// is a small constant.
    #[inline(always)]
    fn base_and_offset(&mut self, place: &Place) -> (Ref, i32) {
        let ty = self.pointer_type();
        let mut base = self.unwrap_handle(Kind::Value, ty, place.pointer.0);
        let (mut index, mut offset) = (Ref::ZERO, place.offset);
        // The constant base of an index stays whole, so that its accesses share a register.
        if place.index.is_none() || !self.made(base).is_some_and(|base| base.is_constant()) {
            base = self.operand(place.pointer, ty);
            if place.index.is_none() || !base.is_small() {
                (base, offset) = self.move_addend(base, offset);
            }
        }
        if let Some(value) = place.index {
            index = self.quick_operand(value, Type::I32);
            if self.is_rv64() {
                index = self.apply2(Op::ZEXT_I64, Type::I32, index, Ref::ZERO);
            }
            (index, offset) = self.move_addend(index, offset);
        }
        let fits = |offset| offset_fits(offset) && Ref::small(offset).is_some();
        if !fits(offset) {
            let (mut high, mut low) = split_offset(offset);
            if !fits(low) || (self.is_rv64() && high.checked_add(low) != Some(offset)) {
                (high, low) = (offset, 0);
            }
            (base, offset) = (self.displaced(base, high), low);
        }
        if index != Ref::ZERO {
            base = if self.is_rv64() || base == Ref::ZERO || !self.plain.has(Op::ADD) {
                self.apply2(Op::ADD, ty, index, base)
            } else {
                // Nothing asks for the bound of an address.
                let bits = UNKNOWN_BITS.into();
                self.share_bounded(Op::ADD, index, base, ty, bits, Ref::ZERO).reference()
            };
        }
        (base, offset)
    }

    /// The pointer `base` plus `addend`.
    #[inline(never)]
    fn displaced(&mut self, base: Ref, addend: i32) -> Ref {
        match self.known(base) {
            Some(constant) if !self.is_rv64() => self.int(constant.wrapping_add(addend)),
            _ => {
                let addend = self.int(addend);
                self.apply2(Op::ADD, self.pointer_type(), base, addend)
            }
        }
    }

    /// Moves the constant part of `term` to `offset`.
    #[inline(never)]
    fn move_addend(&self, term: Ref, offset: i32) -> (Ref, i32) {
        let split = match self.made(term) {
            None => Some((Ref::ZERO, term.small_value())),
            Some(record) if record.is_constant() => Some((Ref::ZERO, record.payload() as i32)),
            Some(record) => self.sum_with_constant(record, self.pointer_type()),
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
        if let Some(constant) = self.function.records.word(term) {
            return constant as u32;
        } else if term == Ref::STACK_POINTER {
            return self.function.convention.stack_alignment().wrapping_neg();
        }
        let record = self.at(term);
        match (record.op(), self.known(record.b.get())) {
            (Op::SHL, Some(shift)) => u32::MAX.wrapping_shl(shift.min(3) as u32),
            (Op::AND, Some(mask)) => mask as u32,
            (Op::MUL, Some(factor)) => (factor | factor.wrapping_neg()) as u32,
            _ => u32::MAX,
        }
    }
}
