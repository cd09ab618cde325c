//! C types, reduced to what a calling convention can ask about them.
//!
//! A [`CType`] does not keep its members. Building an aggregate folds each one
//! into a summary of fixed size, so types nest to any depth with no heap and no
//! recursion, and a `const` type costs no code at all.

use super::ValueType;
use crate::Type;

/// Any C type, laid out for both 32-bit and 64-bit pointers.
///
/// ```
/// use rvjit::abi::CType;
///
/// // struct { uint8_t tag; float samples[3]; }
/// const READING: CType = CType::structure(&[CType::U8, CType::F32.array(3)]);
/// assert_eq!((READING.size(4), READING.alignment(4)), (16, 4));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct CType {
    shapes: [Shape; 2],
    kind: ValueType,
    pub(super) sign: Sign,
    flags: u8,
}

/// Classifiers compare these by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(super) enum Sign {
    None,
    Signed,
    Unsigned,
}

/// A mark on an argument, for conventions whose rules ask about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Flag {
    /// Prefer a register (`CCIfInReg`).
    InRegister,
    /// The static chain of a nested function (`CCIfNest`).
    Nest,
    /// An aggregate to be copied onto the stack (`CCIfByVal`).
    ByValue,
    /// The address at which to store the result (`CCIfSRet`).
    StructReturn,
}

/// The layout of a type for one pointer size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(super) struct Shape {
    /// Saturates, so that a type too large to pass stays too large.
    pub size: u32,
    /// Which of the first 32 bytes belong to a scalar.
    pub data: u32,
    /// The first two scalars inside. Meaningful only while `scalars` is at most 2.
    field_offsets: [u16; 2],
    field_types: [ValueType; 2],
    /// How many scalars are inside, or `NOT_FLAT` for more than two or for a union of any.
    scalars: u8,
    pub align_log2: u8,
}

const NOT_FLAT: u8 = 3;

impl Shape {
    const EMPTY: Shape = Shape {
        size: 0,
        data: 0,
        field_offsets: [0; 2],
        field_types: [ValueType::Aggregate; 2],
        scalars: 0,
        align_log2: 0,
    };

    const fn scalar(ty: ValueType, pointer_size: u32) -> Shape {
        let size = ty.size(pointer_size);
        Shape {
            size,
            data: !u32::MAX.unbounded_shl(size),
            field_types: [ty, ValueType::Aggregate],
            scalars: 1,
            align_log2: size.trailing_zeros() as u8,
            ..Shape::EMPTY
        }
    }

    /// The types and offsets of the one or two scalars of a flat type; `Aggregate` stands for none.
    pub fn fields(&self) -> [(ValueType, u32); 2] {
        let flat = if self.scalars == NOT_FLAT { &Shape::EMPTY } else { self };
        let ([a, b], [at_a, at_b]) = (flat.field_types, flat.field_offsets);
        [(a, at_a.into()), (b, at_b.into())]
    }

    const fn add_scalar(&mut self, ty: ValueType, offset: u32) {
        match self.scalars {
            0 if offset <= u16::MAX as u32 => {
                (self.field_types[0], self.field_offsets[0], self.scalars) = (ty, offset as u16, 1);
            }
            1 if offset <= u16::MAX as u32 => {
                (self.field_types[1], self.field_offsets[1], self.scalars) = (ty, offset as u16, 2);
            }
            _ => self.scalars = NOT_FLAT,
        }
    }

    const fn add(&mut self, member: &Shape, arrangement: Arrangement) {
        let align_log2 = match arrangement {
            Arrangement::Packed => 0,
            _ => member.align_log2,
        };
        let offset = match arrangement {
            Arrangement::Union => 0,
            _ => round_up(self.size, align_log2),
        };
        let end = offset.saturating_add(member.size);
        if end > self.size {
            self.size = end;
        }
        if align_log2 > self.align_log2 {
            self.align_log2 = align_log2;
        }
        self.data |= member.data.unbounded_shl(offset);

        let ([a, b], [at_a, at_b]) = (member.field_types, member.field_offsets);
        match (member.scalars, arrangement) {
            (0, _) => {}
            (NOT_FLAT, _) | (_, Arrangement::Union) => self.scalars = NOT_FLAT,
            (scalars, _) => {
                self.add_scalar(a, offset.saturating_add(at_a as u32));
                if scalars == 2 {
                    self.add_scalar(b, offset.saturating_add(at_b as u32));
                }
            }
        }
    }

    const fn repeated(&self, count: u32) -> Shape {
        let mut array = Shape::EMPTY;
        // After 32 elements, neither `data` nor the fields can change.
        let mut left = if count < 32 { count } else { 32 };
        while let Some(rest) = left.checked_sub(1) {
            array.add(self, Arrangement::Packed);
            left = rest;
        }
        Shape { size: self.size.saturating_mul(count), align_log2: self.align_log2, ..array }
    }

    const fn padded(mut self, align_log2: u8) -> Shape {
        if align_log2 > self.align_log2 {
            self.align_log2 = align_log2;
        }
        self.size = round_up(self.size, self.align_log2);
        self
    }
}

const fn round_up(size: u32, align_log2: u8) -> u32 {
    let mask = u32::MAX.unbounded_shl(align_log2 as u32);
    size.saturating_add(!mask) & mask
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
enum Arrangement {
    Struct,
    Packed,
    Union,
}

/// An aggregate being built one member at a time, for members that are not in a slice.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Members {
    shapes: [Shape; 2],
    arrangement: Arrangement,
}

impl Members {
    /// A struct with no members yet.
    pub const STRUCT: Members = Members::new(Arrangement::Struct);
    /// A packed struct with no members yet.
    pub const PACKED: Members = Members::new(Arrangement::Packed);
    /// A union with no members yet.
    pub const UNION: Members = Members::new(Arrangement::Union);

    const fn new(arrangement: Arrangement) -> Members {
        Members { shapes: [Shape::EMPTY; 2], arrangement }
    }

    /// Adds the next member.
    pub const fn push(&mut self, member: &CType) {
        self.shapes[0].add(&member.shapes[0], self.arrangement);
        self.shapes[1].add(&member.shapes[1], self.arrangement);
    }

    /// The type with the members so far.
    pub const fn finish(&self) -> CType {
        CType::aggregate([self.shapes[0].padded(0), self.shapes[1].padded(0)])
    }

    const fn with_all(mut self, mut members: &[CType]) -> CType {
        while let [member, rest @ ..] = members {
            self.push(member);
            members = rest;
        }
        self.finish()
    }
}

impl CType {
    /// `bool`.
    pub const BOOL: CType = CType::scalar(ValueType::I1, Sign::Unsigned);
    /// `int8_t`.
    pub const I8: CType = CType::scalar(ValueType::I8, Sign::Signed);
    /// `uint8_t`, and on RISC-V `char`.
    pub const U8: CType = CType::scalar(ValueType::I8, Sign::Unsigned);
    /// `int16_t`.
    pub const I16: CType = CType::scalar(ValueType::I16, Sign::Signed);
    /// `uint16_t`.
    pub const U16: CType = CType::scalar(ValueType::I16, Sign::Unsigned);
    /// `int32_t`.
    pub const I32: CType = CType::scalar(ValueType::I32, Sign::Signed);
    /// `uint32_t`.
    pub const U32: CType = CType::scalar(ValueType::I32, Sign::Unsigned);
    /// `int64_t`.
    pub const I64: CType = CType::scalar(ValueType::I64, Sign::Signed);
    /// `uint64_t`.
    pub const U64: CType = CType::scalar(ValueType::I64, Sign::Unsigned);
    /// `__int128`.
    pub const I128: CType = CType::scalar(ValueType::I128, Sign::Signed);
    /// `unsigned __int128`.
    pub const U128: CType = CType::scalar(ValueType::I128, Sign::Unsigned);
    /// Any pointer.
    pub const PTR: CType = CType::scalar(ValueType::Ptr, Sign::None);
    /// `float`.
    pub const F32: CType = CType::scalar(ValueType::F32, Sign::None);
    /// `double`.
    pub const F64: CType = CType::scalar(ValueType::F64, Sign::None);
    /// `long double`.
    pub const F128: CType = CType::scalar(ValueType::F128, Sign::None);
    /// `intptr_t`, `size_t` and `long`: an integer as wide as a pointer.
    pub const WORD: CType = CType {
        // As a field it is an integer, which a pointer is not. As an argument they are the same.
        shapes: [Shape::scalar(ValueType::I32, 4), Shape::scalar(ValueType::I64, 8)],
        ..CType::PTR
    };

    const fn scalar(kind: ValueType, sign: Sign) -> CType {
        CType { shapes: [Shape::scalar(kind, 4), Shape::scalar(kind, 8)], kind, sign, flags: 0 }
    }

    const fn aggregate(shapes: [Shape; 2]) -> CType {
        CType { shapes, kind: ValueType::Aggregate, sign: Sign::None, flags: 0 }
    }

    /// A struct.
    pub const fn structure(members: &[CType]) -> CType {
        Members::STRUCT.with_all(members)
    }

    /// A struct with `__attribute__((packed))`: it and its direct members have alignment 1.
    pub const fn packed(members: &[CType]) -> CType {
        Members::PACKED.with_all(members)
    }

    /// A union.
    pub const fn union(members: &[CType]) -> CType {
        Members::UNION.with_all(members)
    }

    /// An array of `count` of this type. As an argument, it is a struct that holds the array.
    #[must_use]
    pub const fn array(&self, count: u32) -> CType {
        CType::aggregate([self.shapes[0].repeated(count), self.shapes[1].repeated(count)])
    }

    /// A struct that holds this type and has `__attribute__((aligned(bytes)))`.
    ///
    /// `bytes` is rounded up to a power of two.
    #[must_use]
    pub const fn aligned(&self, bytes: u16) -> CType {
        let log2 = (u16::BITS.wrapping_sub(bytes.saturating_sub(1).leading_zeros())) as u8;
        CType::aggregate([self.shapes[0].padded(log2), self.shapes[1].padded(log2)])
    }

    /// This type, as an argument marked with `flag`.
    #[must_use]
    pub const fn with_flag(mut self, flag: Flag) -> CType {
        self.flags |= 1 << flag as u8;
        self
    }

    /// Whether it is marked with `flag`.
    pub const fn has_flag(&self, flag: Flag) -> bool {
        self.flags & (1 << flag as u8) != 0
    }

    /// What kind of type it is.
    pub const fn value_type(&self) -> ValueType {
        self.kind
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(&self) -> bool {
        matches!(self.sign, Sign::Signed)
    }

    /// `sizeof`, where a pointer has `pointer_size` bytes (4 or 8).
    pub const fn size(&self, pointer_size: u32) -> u32 {
        self.shape(pointer_size).size
    }

    /// `alignof`, where a pointer has `pointer_size` bytes (4 or 8).
    pub const fn alignment(&self, pointer_size: u32) -> u32 {
        1u32.wrapping_shl(self.shape(pointer_size).align_log2 as u32)
    }

    pub(super) const fn shape(&self, pointer_size: u32) -> &Shape {
        if pointer_size == 8 { &self.shapes[1] } else { &self.shapes[0] }
    }

    /// Gives `put` all that a convention can ask about the type. The first byte is its kind.
    pub(super) fn describe(&self, pointer_size: u32, put: &mut dyn FnMut(u8)) {
        put(self.kind as u8);
        put(self.sign as u8 | self.flags << 2);
        if self.kind == ValueType::Aggregate {
            let shape = self.shape(pointer_size);
            let [(first, first_at), (second, second_at)] = shape.fields();
            let kinds = [first as u8, second as u8, shape.scalars, shape.align_log2];
            let offsets = first_at << 16 | second_at;
            let words = [shape.size, shape.data, offsets].map(u32::to_le_bytes);
            kinds.iter().chain(words.as_flattened()).for_each(|&byte| put(byte));
        }
    }

    /// The C type that a `Signature` means by `ty`.
    pub(crate) const fn of(ty: Type) -> &'static CType {
        match ty {
            Type::I32 => &CType::I32,
            Type::I64 => &CType::I64,
            Type::F32 => &CType::F32,
            Type::F64 => &CType::F64,
            Type::Ptr => &CType::PTR,
        }
    }
}

impl From<Type> for CType {
    fn from(ty: Type) -> CType {
        *CType::of(ty)
    }
}
