//! Why a signature cannot be placed.

use super::ValueType;
use core::fmt;

/// Which value of a signature is meant. Indices count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Position {
    /// The argument with this index.
    Argument(u16),
    /// The result with this index.
    Result(u16),
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Position::Argument(index) => write!(f, "argument {index}"),
            Position::Result(index) => write!(f, "result {index}"),
        }
    }
}

/// A value for which a convention has no place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum PlaceError {
    /// No rule of the convention assigns this value.
    NoRule {
        /// Which value it is.
        position: Position,
        /// Its type.
        ty: ValueType,
    },
    /// This value, or the stack arguments up to it, take 2 GiB or more.
    TooLarge {
        /// Which value it is.
        position: Position,
    },
}

impl fmt::Display for PlaceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PlaceError::NoRule { position, ty } => write!(
                f,
                "no rule of the convention places {position}, of type {ty}; \
                 change the signature or use another convention"
            ),
            PlaceError::TooLarge { position } => {
                write!(f, "{position} needs 2 GiB or more; pass a pointer to it instead")
            }
        }
    }
}

impl core::error::Error for PlaceError {}
