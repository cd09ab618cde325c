//! Loads and stores.

use super::legalize::Node;
use super::room::LOOSE;
use super::{Builder, Value};
use crate::Type;
use crate::compiler::record::{Flags, Op, Ref};
use crate::compiler::tables::{offset_fits, split_offset};
use crate::compiler::{Error, Operation};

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

/// A load or a store, but for its address.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    access: Access,
    pub ty: Type,
    /// What a store stores.
    pub stored: Option<Ref>,
}

impl Transfer {
    pub fn bytes(&self) -> u32 {
        match self.access {
            Access::U8 | Access::S8 => 1,
            Access::U16 | Access::S16 => 2,
            Access::U32 | Access::S32 => 4,
            Access::Whole => self.ty.size(false),
        }
    }

    fn op(&self) -> Op {
        let is_wide = self.ty == Type::I64;
        match (self.access, self.stored) {
            (Access::U8 | Access::S8, Some(_)) => Op::STORE8,
            (Access::U16 | Access::S16, Some(_)) => Op::STORE16,
            (Access::U32 | Access::S32, Some(_)) if is_wide => Op::STORE32,
            (_, Some(_)) => Op::STORE,
            (Access::U8, None) => Op::LOAD_U8,
            (Access::S8, None) => Op::LOAD_S8,
            (Access::U16, None) => Op::LOAD_U16,
            (Access::S16, None) => Op::LOAD_S16,
            (Access::U32, None) if is_wide => Op::LOAD_U32,
            (Access::S32, None) if is_wide => Op::LOAD_S32,
            (_, None) => Op::LOAD,
        }
    }
}

/// How an access gets at its bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    /// As the target does it best. The address is aligned, or need not be.
    Plain,
    /// The same, at most four bytes at a time. A store writes the highest first.
    Words,
    /// As `Words` if the base turns out to be aligned, and otherwise as `Bytes`.
    Loose,
    Bytes,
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
        self.begin(Operation::Load);
        let transfer = self.loading(ty, access);
        let at = self.access(transfer, &place);
        self.issue(transfer.ty, at)
    }

    /// Stores `value`, or its low bytes.
    pub fn store(&mut self, access: Access, place: Place, value: Value) {
        self.begin(Operation::Store);
        let transfer = self.storing(access, value);
        self.access(transfer, &place);
    }

    /// Loads an `i32` as a step of another method.
    pub(super) fn load_word(&mut self, place: Place) -> Value {
        let at =
            self.access(Transfer { access: Access::Whole, ty: Type::I32, stored: None }, &place);
        self.value(Type::I32, at)
    }

    pub(super) fn loading(&mut self, ty: Type, access: Access) -> Transfer {
        self.checked_transfer(Transfer { access, ty: ty.resolve(self.is_rv64()), stored: None })
    }

    pub(super) fn storing(&mut self, access: Access, value: Value) -> Transfer {
        let stored = Some(self.operand(value, value.ty()));
        self.checked_transfer(Transfer { access, ty: value.ty(), stored })
    }

    fn checked_transfer(&mut self, mut transfer: Transfer) -> Transfer {
        if transfer.ty.is_float()
            && core::mem::replace(&mut transfer.access, Access::Whole) != Access::Whole
        {
            self.refuse(Error::TypeMismatch);
        }
        transfer
    }

    /// The low bits of an address that must be zero for `transfer` to be plain.
    pub(super) fn alignment_mask(&self, transfer: &Transfer) -> u32 {
        let widest = self.config.word_bytes().max(self.config.float_bytes());
        if self.config.misaligned_access { 0 } else { transfer.bytes().min(widest).wrapping_sub(1) }
    }

    pub(super) fn access(&mut self, transfer: Transfer, place: &Place) -> Ref {
        let (mut base, mut offset) = self.base_and_offset(place);
        let mask = if place.is_aligned { 0 } else { self.alignment_mask(&transfer) };
        if mask == 0 || (self.function.records.possible_low_bits(base) | offset as u32) & mask == 0
        {
            if let Some(value) =
                self.just_stored(&transfer, base, offset).filter(|_| !place.is_volatile)
            {
                return value;
            }
            let base = self.outside_sandbox(base);
            if transfer.access == Access::Whole
                && !place.is_volatile
                && let Some(value) =
                    self.pair_access(transfer.ty, transfer.stored, (base, offset), place.is_aligned)
            {
                return value;
            }
            return self.transfer_at(transfer, base, offset, Manner::Plain, place.is_volatile);
        }
        self.function.traits.is_exotic = true;
        self.count_for_emitter(LOOSE.wrapping_mul(transfer.bytes() / 4));
        // Two bytes are as quick one by one as with a test, which looks at the base alone.
        let manner = if transfer.bytes() == 2 { Manner::Bytes } else { Manner::Loose };
        if manner == Manner::Loose && offset % 4 != 0 {
            base = self.displaced(base, core::mem::take(&mut offset));
        }
        self.transfer_at(transfer, base, offset, manner, false)
    }

    /// The word that `transfer` would load, if the last thing to have an effect put it there.
    fn just_stored(&self, transfer: &Transfer, base: Ref, offset: i32) -> Option<Ref> {
        let is_word = transfer.op() == Op::LOAD && transfer.ty == Type::I32;
        let is_near = self.checks.last_effect >= self.flow.reuse_from;
        let last = self
            .made(self.checks.last_effect)
            .filter(|it| it.is(Op::STORE) && it.ty() == Type::I32);
        let store = last
            .filter(|_| is_word && is_near && self.config.optimizes() && !self.is_rv64())?
            .operation();
        (store.first() == base && self.known(store.second()) == Some(offset)).then(|| store.third())
    }

    /// `offset` [fits](fits_access). A load that `must_happen` stays even if it is unused.
    pub(super) fn transfer_at(
        &mut self,
        transfer: Transfer,
        base: Ref,
        offset: i32,
        manner: Manner,
        must_happen: bool,
    ) -> Ref {
        self.access_flags =
            Flags::EFFECT.when(must_happen) | Flags::LOOSE.when(manner == Manner::Loose);
        let at = if manner == Manner::Plain || transfer.ty == Type::I32 {
            self.piece_at(transfer, base, offset, manner)
        } else {
            self.words_at(transfer, base, offset, manner)
        };
        self.access_flags = Flags::NONE;
        at
    }

    fn piece_at(&mut self, transfer: Transfer, base: Ref, offset: i32, manner: Manner) -> Ref {
        let op = if manner == Manner::Bytes { transfer.op().unaligned() } else { transfer.op() };
        let (b, c) = (Ref::tiny(offset as u32), transfer.stored.unwrap_or(Ref::ZERO));
        self.apply(&mut Node { op, ty: transfer.ty, a: base, b, c })
    }

    /// Makes an access of any other type from those of an `i32`.
    fn words_at(&mut self, transfer: Transfer, base: Ref, offset: i32, manner: Manner) -> Ref {
        let Transfer { access, ty, stored } = transfer;
        let bits = if ty == Type::F32 { Type::I32 } else { Type::I64 };
        let stored =
            stored.map(|it| if ty.is_float() { self.unary_of(Op::TO_BITS, ty, it) } else { it });
        let word = |this: &mut Self, stored: Option<Ref>, offset| {
            let stored = stored.map(|it| this.unary_of(Op::TO_I32, bits, it));
            this.piece_at(Transfer { access, ty: Type::I32, stored }, base, offset, manner)
        };
        // The low half is most often used first.
        let loaded = stored.is_none().then(|| word(self, None, offset));
        let high = (transfer.bytes() == 8).then(|| {
            let stored = stored.map(|it| self.apply2(Op::SHR_U, bits, it, Ref::tiny(32)));
            word(self, stored, offset.wrapping_add(4))
        });
        let low = loaded.unwrap_or_else(|| word(self, stored, offset));
        let value = match high {
            _ if stored.is_some() => return low,
            None if bits == Type::I32 => low,
            None => self.unary_of(
                if access == Access::U32 { Op::ZEXT_I64 } else { Op::SEXT_I64 },
                Type::I32,
                low,
            ),
            Some(high) if !self.is_rv64() => self.pair(low, high),
            Some(high) => {
                let (low, high) = (
                    self.unary_of(Op::ZEXT_I64, Type::I32, low),
                    self.unary_of(Op::SEXT_I64, Type::I32, high),
                );
                let high = self.apply2(Op::SHL, bits, high, Ref::tiny(32));
                self.apply2(Op::OR, bits, low, high)
            }
        };
        if ty.is_float() { self.unary_of(Op::FROM_BITS, bits, value) } else { value }
    }

    fn unary_of(&mut self, op: Op, ty: Type, value: Ref) -> Ref {
        self.apply2(op, ty, value, Ref::ZERO)
    }

    /// A base that other accesses are likely to share, and an offset that [fits](fits_access).
    fn base_and_offset(&mut self, place: &Place) -> (Ref, i32) {
        let ty = self.pointer_type();
        let (mut base, mut index, mut offset) =
            (self.operand(place.pointer, ty), Ref::ZERO, place.offset);
        // The constant base of an index stays whole, so that its accesses share a register.
        if place.index.is_none() || self.known(base).is_none() {
            (base, offset) = self.move_addend(base, offset);
        }
        if let Some(value) = place.index {
            index = self.operand(value, Type::I32);
            if self.is_rv64() {
                index = self.unary_of(Op::ZEXT_I64, Type::I32, index);
            }
            (index, offset) = self.move_addend(index, offset);
        }
        if !fits_access(offset) {
            let (mut high, mut low) = split_offset(offset);
            if !fits_access(low) || (self.is_rv64() && high.checked_add(low) != Some(offset)) {
                (high, low) = (offset, 0);
            }
            (base, offset) = (self.displaced(base, high), low);
        }
        if index != Ref::ZERO {
            base = self.apply2(Op::ADD, ty, index, base);
        }
        (base, offset)
    }

    /// The pointer `base` plus `addend`.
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
    fn move_addend(&self, term: Ref, offset: i32) -> (Ref, i32) {
        let split = match self.known(term) {
            Some(constant) => Some((Ref::ZERO, constant)),
            None => self.sum_with_constant(self.at(term), self.pointer_type()),
        };
        let Some((rest, addend)) = split else { return (term, offset) };
        // On RV32 a sum that wraps is still the right address.
        let (sum, wrapped) = offset.overflowing_add(addend);
        if wrapped && self.is_rv64() { (term, offset) } else { (rest, sum) }
    }
}

/// Whether each instruction of an access can have `offset`, which is then a small constant.
pub(super) fn fits_access(offset: i32) -> bool {
    offset_fits(offset) && Ref::small(offset).is_some()
}
