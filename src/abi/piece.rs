//! The answer to "where does this value go?".

use crate::Type;
use crate::isa::Reg;

/// One register or stack slot, and the part of a value that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Piece {
    /// Where the piece is.
    pub location: Location,
    /// The type of the piece: the whole value's, a field's, or that of a half.
    pub value_type: ValueType,
    /// The type that the location holds.
    pub location_type: ValueType,
    /// How the one becomes the other.
    pub fit: Fit,
    /// The first byte of the value that belongs to this piece.
    pub offset: u32,
    /// How many bytes of the value belong to this piece.
    pub size: u32,
}

/// A register or a place on the stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Location {
    /// In a register.
    Reg(Reg),
    /// This many bytes above the stack pointer, as it is on entry to the callee.
    Stack(u32),
}

/// How a piece sits in its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Fit {
    /// As it is.
    Whole,
    /// Its bits, read as another type. Bits that it does not fill are undefined.
    BitCast,
    /// In the low bits, with undefined bits above.
    AnyExtended,
    /// In the low bits, with copies of its sign above.
    SignExtended,
    /// In the low bits, with zeros above.
    ZeroExtended,
    /// A value that is neither signed nor unsigned, in the upper bits.
    AnyExtendedUpper,
    /// A signed integer in the upper bits.
    SignExtendedUpper,
    /// An unsigned integer in the upper bits.
    ZeroExtendedUpper,
    /// Converted to a wider float.
    FloatExtended,
    /// The location holds the address of a copy, which the callee may change.
    Indirect,
}

/// The types that a convention's rules can tell apart.
///
/// The generator's `ValueType` has the same variants in the same order, since
/// classifiers compare them by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum ValueType {
    /// C's `bool`, one byte in memory.
    I1,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// A 128-bit integer.
    I128,
    /// A pointer.
    Ptr,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// A 128-bit float.
    F128,
    /// A struct, union or array.
    Aggregate,
}

impl ValueType {
    /// The lower-case name, such as `i16`.
    pub const fn name(self) -> &'static str {
        match self {
            ValueType::I1 => "bool",
            ValueType::I8 => "i8",
            ValueType::I16 => "i16",
            ValueType::I32 => "i32",
            ValueType::I64 => "i64",
            ValueType::I128 => "i128",
            ValueType::Ptr => "ptr",
            ValueType::F32 => "f32",
            ValueType::F64 => "f64",
            ValueType::F128 => "f128",
            ValueType::Aggregate => "aggregate",
        }
    }

    /// The size in bytes, given that of a pointer. An aggregate has none of its own, and gives 0.
    pub const fn size(self, pointer_size: u32) -> u32 {
        match self {
            ValueType::I1 | ValueType::I8 => 1,
            ValueType::I16 => 2,
            ValueType::I32 | ValueType::F32 => 4,
            ValueType::I64 | ValueType::F64 => 8,
            ValueType::I128 | ValueType::F128 => 16,
            ValueType::Ptr => pointer_size,
            ValueType::Aggregate => 0,
        }
    }

    /// Whether the builder handles a value of this type through a pointer to its bytes.
    pub(crate) const fn is_bytes(self) -> bool {
        matches!(self, ValueType::I128 | ValueType::F128 | ValueType::Aggregate)
    }

    /// The type of the builder's value for this: a pointer for what is wider than 64 bits.
    pub(crate) const fn as_type(self) -> Type {
        match self {
            ValueType::I1 | ValueType::I8 | ValueType::I16 | ValueType::I32 => Type::I32,
            ValueType::I64 => Type::I64,
            ValueType::F32 => Type::F32,
            ValueType::F64 => Type::F64,
            ValueType::Ptr | ValueType::I128 | ValueType::F128 | ValueType::Aggregate => Type::Ptr,
        }
    }

    pub(crate) const fn of(ty: Type) -> ValueType {
        match ty {
            Type::I32 => ValueType::I32,
            Type::I64 => ValueType::I64,
            Type::F32 => ValueType::F32,
            Type::F64 => ValueType::F64,
            Type::Ptr => ValueType::Ptr,
        }
    }
}

impl From<Type> for ValueType {
    fn from(ty: Type) -> Self {
        ValueType::of(ty)
    }
}

impl core::fmt::Display for ValueType {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}
