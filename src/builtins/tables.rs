//! The rows of the tables that are generated from `spec/builtins/`, and the tables themselves.
//!
//! An id points to its own row, and the text is in tables apart, so firmware links only the rows
//! of the ids that it names.

use core::ops::RangeInclusive;

use super::{Builtin, Intrinsic};
use crate::Type;
use crate::isa::FeatureMasks;

pub(super) struct Entry {
    /// Builtins are numbered first, then intrinsics.
    pub number: u16,
    pub is_const: bool,
    /// A target has it natively if any of these hold.
    pub needs: &'static [FeatureMasks],
    /// For RV32 and then, if that is built, for RV64.
    pub forms: [Form; WIDTHS],
}

/// What a call is at one register width.
pub(crate) struct Form {
    pub prototype: &'static Prototype,
    /// The number of the compiler's operation, and the type that it works on.
    pub op: u16,
    pub ty: Type,
    pub is_portable: bool,
}

pub(super) struct Text {
    pub spellings: &'static [&'static str],
    pub prototype: &'static str,
    pub features: &'static str,
}

/// What makes an operand of an argument, or the builtin's result of the operation's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[allow(dead_code, reason = "which occur depends on the spec and the Cargo features")]
pub(crate) enum Conversion {
    None,
    Sext8,
    Zext8,
    Sext16,
    Zext16,
    SextI64,
    ZextI64,
    ToI32,
}

/// The parameters and the result of a [`Builtin`] on one target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Prototype {
    params: &'static [Param],
    pub(crate) result: Option<Param>,
}

impl Prototype {
    /// The parameters, in order.
    pub const fn params(&self) -> &'static [Param] {
        self.params
    }

    /// The type of the result, if there is one.
    pub fn result(&self) -> Option<Type> {
        self.result.map(|result| result.ty)
    }
}

/// A parameter of a [`Builtin`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Param {
    ty: Type,
    pub(crate) conversion: Conversion,
    range: Option<(i32, i32)>,
}

impl Param {
    /// The type of the argument. A `long` or a pointer is the target's integer, and a `char` or a
    /// `short` is the low bits of an `i32`.
    pub const fn ty(&self) -> Type {
        self.ty
    }

    /// The values that it can have, if it must be a constant.
    pub fn range(&self) -> Option<RangeInclusive<i32>> {
        self.range.map(|(min, max)| min..=max)
    }
}

include!(concat!(env!("OUT_DIR"), "/builtins.rs"));
