//! The types of the compiler's values.

/// The type of a value in a generated function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(u8)]
pub enum Type {
    /// A 32-bit integer. Operations decide whether it is signed.
    I32,
    /// A 64-bit integer. Operations decide whether it is signed.
    I64,
    /// An IEEE 754 single-precision float.
    F32,
    /// An IEEE 754 double-precision float.
    F64,
    /// An address: the same as `I32` on RV32 and as `I64` on RV64.
    Ptr,
}

impl Type {
    /// Every type, in declaration order.
    pub const ALL: [Type; 5] = [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr];

    /// The lower-case name, such as `i32` or `ptr`.
    pub const fn name(self) -> &'static str {
        match self {
            Type::I32 => "i32",
            Type::I64 => "i64",
            Type::F32 => "f32",
            Type::F64 => "f64",
            Type::Ptr => "ptr",
        }
    }

    /// Whether this is `F32` or `F64`.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// This type with `Ptr` replaced by the integer type that it stands for.
    #[inline]
    pub const fn resolve(self, rv64: bool) -> Type {
        if rv64 && matches!(self, Type::Ptr) {
            return Type::I64;
        }
        // The mask turns `Ptr` into `I32`, in one instruction.
        match self as u8 & 3 {
            0 => Type::I32,
            1 => Type::I64,
            2 => Type::F32,
            _ => Type::F64,
        }
    }

    /// The size of a value in bytes.
    #[inline]
    pub const fn size(self, rv64: bool) -> u32 {
        match self.resolve(rv64) {
            Type::I64 | Type::F64 => 8,
            _ => 4,
        }
    }
}

impl core::fmt::Display for Type {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}
