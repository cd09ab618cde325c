//! Moves any number of bytes between memory and integers, touching no byte beyond them.

use crate::Type;
use crate::compiler::builder::{Access, Builder, Condition, Place, Value};
use crate::compiler::{Binary, Unary};

/// A copy of more units than this is a loop.
const MOST_UNROLLED: u32 = 12;

/// A place in memory: `offset` bytes after `pointer`, which is a multiple of `align`.
#[derive(Clone, Copy)]
pub(super) struct Bytes {
    pub pointer: Value,
    pub offset: u32,
    pub align: u32,
}

impl Bytes {
    pub(super) fn after(self, bytes: u32) -> Bytes {
        Bytes { offset: self.offset.wrapping_add(bytes), ..self }
    }

    /// For an access of `size` bytes. It is misaligned only on a core that allows that.
    fn place(self, size: u32) -> Place {
        let place = Place::new(self.pointer).offset(self.offset as i32);
        if (self.offset | self.align) & size.wrapping_sub(1) == 0 { place.aligned() } else { place }
    }
}

fn access(size: u32, ty: Type) -> Access {
    match size {
        1 => Access::U8,
        2 => Access::U16,
        4 if ty == Type::I64 => Access::U32,
        _ => Access::Whole,
    }
}

impl Builder<'_> {
    /// The widest single access of at most `size` bytes that is allowed at `at`.
    fn unit(&self, at: Bytes, size: u32) -> u32 {
        let aligned = if self.config.misaligned_access { 0 } else { at.offset | at.align };
        let allowed = 1u32.wrapping_shl((aligned | 8).trailing_zeros());
        allowed.min(1u32.wrapping_shl(size.checked_ilog2().unwrap_or(0)))
    }

    /// The integer type for `size` bytes: at least a word, so that no conversion is left to do.
    fn carrier(&self, size: u32) -> Type {
        if size > 4 { Type::I64 } else { self.pointer_type() }
    }

    /// The bits of `value`, cut or widened to the carrier of `size` bytes.
    pub(super) fn bits_of(&mut self, mut value: Value, size: u32) -> Value {
        if value.ty().is_float() {
            value = self.unary(Unary::ToBits, value);
        }
        let to_i32 = self.carrier(size) == Type::I32;
        self.unary(if to_i32 { Unary::ToI32 } else { Unary::SextI64 }, value)
    }

    /// The float of type `ty` that has the low bits of `value`.
    pub(super) fn float_of(&mut self, value: Value, ty: Type) -> Value {
        if value.ty() == ty {
            return value;
        }
        let mut bits = self.bits_of(value, ty.size(false));
        if ty == Type::F32 {
            bits = self.unary(Unary::ToI32, bits);
        }
        self.unary(Unary::FromBits, bits)
    }

    pub(super) fn shift(&mut self, op: Binary, bits: Value, bytes: u32) -> Value {
        let amount = self.constant(bits.ty(), bytes.wrapping_mul(8).into());
        self.binary(op, bits, amount)
    }

    /// Fills the rest of `bits` from its low `size` bytes.
    pub(super) fn extend(&mut self, bits: Value, size: u32, signed: bool) -> Value {
        let op = match (size, signed) {
            _ if size >= bits.ty().size(false) => return bits,
            (1, true) => Unary::Sext8,
            (1, false) => Unary::Zext8,
            (2, true) => Unary::Sext16,
            (2, false) => Unary::Zext16,
            (_, true) => Unary::Sext32,
            (_, false) => Unary::Zext32,
        };
        self.unary(op, bits)
    }

    pub(super) fn address_of_bytes(&mut self, at: Bytes) -> Value {
        let offset = self.constant(Type::Ptr, at.offset.into());
        self.add(at.pointer, offset)
    }

    /// The `size` bytes at `from`, of which there are at most eight.
    pub(super) fn load_bytes(&mut self, from: Bytes, size: u32) -> Value {
        let ty = self.carrier(size);
        let (mut bits, mut done) = (self.constant(ty, 0), 0);
        while done < size {
            let at = from.after(done);
            let unit = self.unit(at, size.wrapping_sub(done));
            let part = self.load(ty, access(unit, ty), at.place(unit));
            let part = self.shift(Binary::Shl, part, done);
            bits = self.or(bits, part);
            done = done.wrapping_add(unit);
        }
        bits
    }

    pub(super) fn store_bytes(&mut self, to: Bytes, bits: Value, size: u32) {
        let mut done = 0;
        while done < size {
            let at = to.after(done);
            let unit = self.unit(at, size.wrapping_sub(done));
            let part = self.shift(Binary::ShrU, bits, done);
            self.store(access(unit, part.ty()), at.place(unit), part);
            done = done.wrapping_add(unit);
        }
    }

    pub(super) fn load_float(&mut self, from: Bytes, ty: Type) -> Value {
        let size = ty.size(false);
        if self.unit(from, size) == size {
            return self.load(ty, Access::Whole, from.place(size));
        }
        let bits = self.load_bytes(from, size);
        self.float_of(bits, ty)
    }

    /// Stores the low `size` bytes of a float or of bits.
    pub(super) fn store_piece(&mut self, to: Bytes, piece: Value, size: u32) {
        if self.unit(to, size) == piece.ty().size(false) && piece.ty().size(false) == size {
            return self.store(Access::Whole, to.place(size), piece);
        }
        let bits = self.bits_of(piece, size);
        self.store_bytes(to, bits, size);
    }

    /// Copies `size` bytes between places of equal alignment that don't overlap.
    pub(super) fn copy_bytes(&mut self, mut to: Bytes, mut from: Bytes, mut size: u32) {
        // A label would make dead code reachable.
        if !self.flow.is_reachable {
            return;
        }
        let unit = self.unit(to, self.config.word_bytes());
        if size > unit.wrapping_mul(MOST_UNROLLED) {
            let looped = size & unit.wrapping_neg();
            self.copy_in_loop(to, from, looped, unit);
            (to, from, size) = (to.after(looped), from.after(looped), size.wrapping_sub(looped));
        }
        while size > 0 {
            let step = size.min(unit);
            let bits = self.load_bytes(from, step);
            self.store_bytes(to, bits, step);
            (to, from, size) = (to.after(step), from.after(step), size.wrapping_sub(step));
        }
    }

    fn copy_in_loop(&mut self, to: Bytes, from: Bytes, size: u32, unit: u32) {
        let end = self.address_of_bytes(from.after(size));
        let cursors = [to, from].map(|bytes| {
            let (cursor, start) = (self.variable(Type::Ptr), self.address_of_bytes(bytes));
            self.set(cursor, start);
            cursor
        });
        let top = self.label();
        self.bind(top);
        let [to, from] = cursors.map(|it| Bytes { pointer: self.get(it), offset: 0, align: unit });
        let bits = self.load_bytes(from, unit);
        self.store_bytes(to, bits, unit);
        let [next_to, next_from] = [to, from].map(|bytes| self.address_of_bytes(bytes.after(unit)));
        self.set(cursors[0], next_to);
        self.set(cursors[1], next_from);
        self.branch_compare(Condition::Ne, next_from, end, top);
    }
}
