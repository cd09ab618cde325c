//! Turns a value into what its locations hold, and back.
//!
//! A scalar of up to 64 bits is a builder value. Anything else is a pointer to its bytes. On the
//! way, a piece is *bits*: an integer whose low bytes are the piece and whose others mean nothing.

use super::bytes::Bytes;
use super::destination_of;
use crate::abi::{CType, Convention, Fit, Location, Piece, ValueType};
use crate::compiler::builder::call_pieces::Transfer;
use crate::compiler::builder::{Builder, Condition, Value};
use crate::compiler::record::Ref;
use crate::compiler::{Binary, Error, Unary};
use crate::{Reg, Type};

/// A [`Piece`], made small since the builder keeps those of its result.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Seat {
    register: Option<Reg>,
    stack_offset: u16,
    offset: u16,
    value_type: ValueType,
    location_type: ValueType,
    fit: Fit,
}

impl Seat {
    const UNUSED: Seat = Seat {
        register: None,
        stack_offset: 0,
        offset: 0,
        value_type: ValueType::Aggregate,
        location_type: ValueType::Aggregate,
        fit: Fit::Whole,
    };

    fn new(piece: &Piece) -> Seat {
        let (register, stack_offset) = match piece.location {
            Location::Reg(reg) => (Some(reg), 0),
            Location::Stack(offset) => (None, offset as u16),
        };
        let Piece { value_type, location_type, fit, .. } = *piece;
        Seat { register, stack_offset, offset: piece.offset as u16, value_type, location_type, fit }
    }

    pub(super) fn location(&self) -> Location {
        self.register.map_or(Location::Stack(self.stack_offset.into()), Location::Reg)
    }

    /// Whether the location is a stretch of stack that holds the value just as memory would.
    fn is_memory(&self) -> bool {
        self.register.is_none()
            && self.location_type == self.value_type
            && self.value_type.is_bytes()
    }

    fn is_upper(&self) -> bool {
        matches!(self.fit, Fit::AnyExtendedUpper | Fit::SignExtendedUpper | Fit::ZeroExtendedUpper)
    }
}

/// A value of a signature, and where its pieces go.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::compiler::builder) struct Seating {
    size: u32,
    seats: [Seat; 2],
    count: u8,
    align_log2: u8,
    ty: ValueType,
    is_signed: bool,
}

impl Seating {
    pub(super) fn new(ty: &CType, pieces: &[Piece], pointer_size: u32) -> Seating {
        Seating {
            size: ty.size(pointer_size),
            seats: [0, 1].map(|index| pieces.get(index).map_or(Seat::UNUSED, Seat::new)),
            count: pieces.len() as u8,
            align_log2: ty.alignment(pointer_size).trailing_zeros() as u8,
            ty: ty.value_type(),
            is_signed: ty.is_signed(),
        }
    }

    pub(super) fn seats(&self) -> &[Seat] {
        self.seats.get(..self.count.into()).unwrap_or_default()
    }

    /// Where the value's address goes, if that is what is passed.
    pub(super) fn indirect(&self) -> Option<Seat> {
        self.seats().first().copied().filter(|seat| seat.fit == Fit::Indirect)
    }

    pub(super) fn is_scalar(&self) -> bool {
        !self.ty.is_bytes()
    }

    /// Whether the builder's own handling of scalars can return this in `convention`.
    pub(super) fn is_plain(&self, convention: Convention) -> bool {
        let is_integer = matches!(self.ty, ValueType::I32 | ValueType::I64);
        let is_other = matches!(self.ty, ValueType::Ptr | ValueType::F32 | ValueType::F64);
        convention.is_plain() && (is_other || (is_integer && self.is_signed))
    }

    fn at(&self, pointer: Value) -> Bytes {
        Bytes { pointer, offset: 0, align: 1u32.wrapping_shl(self.align_log2.into()) }
    }
}

impl Builder<'_> {
    /// The type of what the register of `seat` holds.
    pub(super) fn register_type(&mut self, reg: Reg, seat: &Seat) -> Type {
        let ty = if reg.is_float() { seat.location_type.as_type() } else { self.pointer_type() };
        self.check_register(reg, ty);
        ty
    }

    /// How many bytes of the value are in `seat`, and how many its location has.
    fn widths(&mut self, seat: &Seat, whole: &Seating) -> (u32, u32) {
        let (word, rest) =
            (self.config.word_bytes(), whole.size.saturating_sub(seat.offset.into()));
        let size = match seat.value_type {
            ValueType::Aggregate => rest,
            ty => ty.size(word).min(rest),
        };
        let room = seat.location_type.size(word).max(size);
        if room > 8 {
            self.fail(Error::ConventionMismatch);
        }
        (size.min(8), room.min(8))
    }

    /// A new slot for `value`, with room to store its last piece whole.
    pub(super) fn room_for(&mut self, value: &Seating) -> Value {
        let doing = self.doing;
        let align = 1u32.wrapping_shl(value.align_log2.into()).max(self.config.word_bytes());
        let slot = self.slot(value.size.saturating_add(7) & !7, align);
        let address = self.slot_address(slot);
        self.doing = doing;
        address
    }

    /// `value`, once it is known to have the type that stands for `whole`.
    fn checked(&mut self, value: Value, whole: &Seating) -> Value {
        let ty = whole.ty.as_type().resolve(self.is_rv64());
        let at = self.operand(value, ty);
        let (value, doing) = (self.value(ty, at), self.doing);
        if whole.ty != ValueType::I1 {
            return value;
        }
        let truth = self.compare(Condition::Ne, value, self.value(ty, Ref::ZERO));
        self.doing = doing;
        truth
    }

    /// Stores all of `value` at `pointer`.
    pub(super) fn write_whole(&mut self, pointer: Value, value: Value, whole: &Seating) {
        let (value, doing) = (self.checked(value, whole), self.doing);
        if whole.ty.is_bytes() {
            self.copy_bytes(whole.at(pointer), whole.at(value), whole.size);
        } else {
            let bits = self.bits_of(value, 8);
            self.store_bytes(whole.at(pointer), bits, whole.size);
        }
        self.doing = doing;
    }

    /// The value that is at `pointer`.
    pub(super) fn read_whole(&mut self, pointer: Value, whole: &Seating) -> Value {
        if whole.ty.is_bytes() {
            return pointer;
        }
        let bits = self.load_bytes(whole.at(pointer), whole.size);
        self.scalar_from_bits(bits, whole, false)
    }

    /// Pushes the pieces of `value` for `send_pushed`. For an indirect one, `value` is its address.
    pub(super) fn scatter(&mut self, value: Value, whole: &Seating, kind: Transfer) {
        if let Some(seat) = whole.indirect() {
            return self.push_word(seat.location(), value, kind);
        }
        let (value, doing) = (self.checked(value, whole), self.doing);
        let word = self.config.word_bytes();
        for seat in whole.seats() {
            let base = u32::from(seat.stack_offset);
            if seat.is_memory() {
                for offset in (0..whole.size).step_by(word as usize) {
                    let size = whole.size.wrapping_sub(offset).min(word);
                    let bits = self.load_bytes(whole.at(value).after(offset), size);
                    self.push_word(Location::Stack(base.wrapping_add(offset)), bits, kind);
                }
                continue;
            }
            let held = self.held_in(seat, value, whole);
            self.doing = doing;
            match seat.register {
                Some(reg) if reg.is_float() => {
                    let ty = self.register_type(reg, seat);
                    let float = self.float_of(held, ty);
                    let at = self.operand(float, ty);
                    self.push_piece(seat.location(), at, kind);
                }
                _ => {
                    let room = self.widths(seat, whole).1;
                    let bits = self.bits_of(held, room);
                    self.push_word(seat.location(), bits, kind);
                    if room > word {
                        let high = self.shift(Binary::ShrU, bits, word);
                        self.push_word(Location::Stack(base.wrapping_add(word)), high, kind);
                    }
                }
            }
        }
        self.doing = doing;
    }

    fn push_word(&mut self, location: Location, bits: Value, kind: Transfer) {
        let (word, ty) = (self.bits_of(bits, self.config.word_bytes()), self.pointer_type());
        match location {
            Location::Reg(reg) => self.check_register(reg, ty),
            Location::Stack(offset) => self.check_stack_place(offset),
        }
        let at = self.operand(word, ty);
        self.push_piece(location, at, kind);
    }

    /// Stack arguments are written and read a word at a time.
    fn check_stack_place(&mut self, offset: u32) {
        if offset & self.config.word_bytes().wrapping_sub(1) != 0 {
            self.fail(Error::ConventionMismatch);
        }
    }

    /// What the location of `seat` is to hold, as a float or as bits.
    fn held_in(&mut self, seat: &Seat, value: Value, whole: &Seating) -> Value {
        let (size, room) = self.widths(seat, whole);
        let is_float = matches!(seat.value_type, ValueType::F32 | ValueType::F64);
        let piece = if whole.ty.is_bytes() {
            let bytes = whole.at(value).after(seat.offset.into());
            if is_float {
                self.load_float(bytes, seat.value_type.as_type())
            } else {
                self.load_bytes(bytes, size)
            }
        } else if seat.offset == 0 {
            value
        } else {
            let bits = self.bits_of(value, 8);
            self.shift(Binary::ShrU, bits, seat.offset.into())
        };
        match seat.fit {
            Fit::FloatExtended => self.unary(Unary::FToF64, piece),
            Fit::SignExtended | Fit::ZeroExtended => {
                let bits = self.bits_of(piece, room);
                self.extend(bits, size, seat.fit == Fit::SignExtended)
            }
            _ if seat.is_upper() => {
                let bits = self.bits_of(piece, room);
                self.shift(Binary::Shl, bits, room.wrapping_sub(size))
            }
            _ => piece,
        }
    }

    /// What is in the location of `seat`: the next of the claimed registers, or a stack parameter.
    pub(super) fn read_seat(&mut self, seat: &Seat, claimed: &mut Ref) -> Value {
        let ty = match seat.register {
            Some(reg) => self.register_type(reg, seat),
            None if seat.location_type.size(0) == 8 => Type::I64,
            None => self.pointer_type(),
        };
        self.check_stack_place(seat.stack_offset.into());
        if seat.register.is_some() {
            let at = self.piece(destination_of(seat.location()), ty, claimed);
            return self.value(ty, at);
        }
        let bytes = self.stack_parameter(seat);
        self.load_bytes(bytes, ty.size(false))
    }

    fn stack_parameter(&self, seat: &Seat) -> Bytes {
        let pointer = self.own.stack_address.unwrap_or(self.awaited(Type::Ptr));
        Bytes { pointer, offset: seat.stack_offset.into(), align: self.config.word_bytes() }
    }

    /// Puts together the value whose registers were claimed.
    pub(super) fn assemble(&mut self, whole: &Seating, claimed: &mut Ref) -> Value {
        if let Some(seat) = whole.indirect() {
            let pointer = self.read_seat(&seat, claimed);
            return self.read_whole(pointer, whole);
        }
        if let [seat] = whole.seats()
            && seat.is_memory()
        {
            // It stays where it is, so a tail call may not put its own arguments there.
            self.own.stack_bytes = 0;
            self.check_stack_place(seat.stack_offset.into());
            return self.address_of_bytes(self.stack_parameter(seat));
        }
        if whole.ty.is_bytes() {
            let pointer = self.room_for(whole);
            let align = whole.at(pointer).align.max(self.config.word_bytes());
            for seat in whole.seats() {
                let piece = self.piece_in(seat, whole, claimed);
                let bytes = Bytes { pointer, offset: seat.offset.into(), align };
                // A field has its own size. Any other piece may as well fill the rest of its word.
                let size = seat.value_type.size(self.config.word_bytes());
                let size = if size == 0 { piece.ty().size(false) } else { size };
                self.store_piece(bytes, piece, size);
            }
            return pointer;
        }
        match whole.seats() {
            [seat] => {
                let piece = self.piece_in(seat, whole, claimed);
                let wanted = if whole.is_signed { Fit::SignExtended } else { Fit::ZeroExtended };
                let is_full = seat.location_type.size(0) >= self.config.word_bytes();
                self.scalar_from_bits(piece, whole, seat.fit == wanted && is_full)
            }
            [low, high] => {
                let [low_bits, high_bits] = [low, high].map(|seat| {
                    let piece = self.piece_in(seat, whole, claimed);
                    self.bits_of(piece, 8)
                });
                let low_bits = self.extend(low_bits, high.offset.into(), false);
                let high_bits = self.shift(Binary::Shl, high_bits, high.offset.into());
                let bits = self.or(low_bits, high_bits);
                self.scalar_from_bits(bits, whole, false)
            }
            _ => self.constant(whole.ty.as_type(), 0),
        }
    }

    /// The piece that is in `seat`, as a float or as bits.
    fn piece_in(&mut self, seat: &Seat, whole: &Seating, claimed: &mut Ref) -> Value {
        let (size, room) = self.widths(seat, whole);
        let held = self.read_seat(seat, claimed);
        if seat.fit == Fit::FloatExtended {
            let wide = self.float_of(held, Type::F64);
            self.unary(Unary::FToF32, wide)
        } else if seat.is_upper() {
            let bits = self.bits_of(held, room);
            self.shift(Binary::ShrU, bits, room.wrapping_sub(size))
        } else {
            held
        }
    }

    fn scalar_from_bits(&mut self, piece: Value, whole: &Seating, is_extended: bool) -> Value {
        let ty = whole.ty.as_type().resolve(self.is_rv64());
        if ty.is_float() {
            return self.float_of(piece, ty);
        }
        let mut bits = self.bits_of(piece, whole.size);
        if ty == Type::I32 {
            bits = self.unary(Unary::ToI32, bits);
        }
        if is_extended { bits } else { self.extend(bits, whole.size, whole.is_signed) }
    }
}
