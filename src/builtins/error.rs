//! Why a call of a builtin was refused.

use core::fmt;

use super::Builtin;
use crate::Type;

/// Why a call of a builtin was refused. `index` counts arguments from 0, and messages from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are described with their variants")]
pub enum BuiltinError {
    /// No builtin or intrinsic of this build has the name.
    UnknownName,
    /// The target lacks the builtin's [features](Builtin::features). With `is_portable`,
    /// [`Config::portable_builtins`](crate::Config::portable_builtins) would allow the call.
    MissingFeature { builtin: Builtin, is_portable: bool },
    /// It takes `expected` arguments, but was `given` another number.
    ArgumentCount { builtin: Builtin, expected: usize, given: usize },
    /// An argument should have the type `expected`, and has the type `given`.
    ArgumentType { builtin: Builtin, index: usize, expected: Type, given: Type },
    /// An argument must be known while compiling, and is not.
    NotConstant { builtin: Builtin, index: usize },
    /// A constant argument must be from `min` to `max`, but is `value`.
    OutOfRange { builtin: Builtin, index: usize, value: i64, min: i32, max: i32 },
}

impl fmt::Display for BuiltinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |index: usize| index.saturating_add(1);
        match *self {
            BuiltinError::UnknownName => f.write_str("unknown builtin; check its spelling, and that the Cargo features include its family"),
            BuiltinError::MissingFeature { builtin, is_portable } => {
                match builtin.features() {
                    "" => write!(f, "`{builtin}` has no instruction of these types on this target")?,
                    features => write!(f, "`{builtin}` needs the target features `{features}`")?,
                }
                f.write_str(if is_portable { "; add them, or turn on portable builtins" } else { "; choose a target that has them" })
            }
            BuiltinError::ArgumentCount { builtin, expected, given } => {
                let plural = if expected == 1 { "" } else { "s" };
                write!(f, "`{builtin}` takes {expected} argument{plural}, but was given {given}")
            }
            BuiltinError::ArgumentType { builtin, index, expected, given } => write!(f, "argument {} of `{builtin}` must have type {expected}, not {given}; convert it first", place(index)),
            BuiltinError::NotConstant { builtin, index } => write!(f, "argument {} of `{builtin}` must be a constant", place(index)),
            BuiltinError::OutOfRange { builtin, index, value, min, max } => write!(f, "argument {} of `{builtin}` must be in the range {min} to {max}, but is {value}", place(index)),
        }
    }
}

impl core::error::Error for BuiltinError {}
