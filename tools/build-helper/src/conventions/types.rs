//! The generator's copies of the enums that the run-time tables hold.
//!
//! Each has the variants of its namesake in `rvjit::abi`, and is written out with `{:?}`.

use crate::Diagnostic;
use crate::tablegen::Record;

/// A type that rules can tell apart. Classifiers compare these by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ValueType {
    I1,
    I8,
    I16,
    I32,
    I64,
    I128,
    Ptr,
    F32,
    F64,
    F128,
    Aggregate,
}

impl ValueType {
    /// By number, each with its record's name.
    pub(super) const ALL: [(ValueType, &str); 11] = [
        (Self::I1, "i1"),
        (Self::I8, "i8"),
        (Self::I16, "i16"),
        (Self::I32, "i32"),
        (Self::I64, "i64"),
        (Self::I128, "i128"),
        (Self::Ptr, "iPTR"),
        (Self::F32, "f32"),
        (Self::F64, "f64"),
        (Self::F128, "f128"),
        (Self::Aggregate, "aggregate"),
    ];

    /// The type that `record` names. `XLenVT` is the integer as wide as a pointer.
    pub(super) fn read(record: Record, user: Record, pointer_size: u8) -> Result<Self, Diagnostic> {
        if record.name() == "XLenVT" {
            return Ok(Self::Ptr.stored(pointer_size));
        }
        let found = Self::ALL.iter().find(|(_, name)| *name == record.name());
        found.map(|(ty, _)| *ty).ok_or_else(|| {
            user.error(format!("no argument or result can have type `{record}`"))
                .help(format!("use one of {}", Self::ALL.map(|(_, name)| name).join(", ")))
        })
    }

    /// This type, with a pointer replaced by the integer of its size.
    pub(super) fn stored(self, pointer_size: u8) -> Self {
        match (self, pointer_size) {
            (Self::Ptr, 8) => Self::I64,
            (Self::Ptr, _) => Self::I32,
            _ => self,
        }
    }

    /// The size in bytes, which an aggregate does not have.
    pub(super) fn size(self, pointer_size: u8) -> Option<u8> {
        match self {
            Self::I1 | Self::I8 => Some(1),
            Self::I16 => Some(2),
            Self::I32 | Self::F32 => Some(4),
            Self::I64 | Self::F64 => Some(8),
            Self::I128 | Self::F128 => Some(16),
            Self::Ptr => Some(pointer_size),
            Self::Aggregate => None,
        }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::F128)
    }

    pub(super) fn is_integer(self) -> bool {
        (self as u8) < Self::Ptr as u8
    }
}

/// How a piece sits in its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Fit {
    Whole,
    BitCast,
    AnyExtended,
    SignExtended,
    ZeroExtended,
    AnyExtendedUpper,
    SignExtendedUpper,
    ZeroExtendedUpper,
    FloatExtended,
    Indirect,
}

/// How a value is cut into pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Cut {
    Ignored,
    Whole,
    Sized,
    Halves,
    OneField,
    TwoFields,
    HiddenPointer,
}

/// What a step says besides its places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// How the value is cut.
    pub cut: Cut,
    /// The stack bytes used, padding included.
    pub stack_bytes: u8,
    /// How each piece sits, and the type of its location.
    pub pieces: [(Fit, ValueType); 2],
}
