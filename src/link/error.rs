//! Why functions could not be tied together, found or called.

use core::fmt;

use super::FunctionId;
use crate::Address;

/// A mistake in how functions are declared, defined, called or stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum LinkError {
    /// The id comes from another `Jit`, or was released.
    Unknown(FunctionId),
    /// The function is called, or about to be, but has no code.
    Undefined(FunctionId),
    /// The function has code, and was not declared replaceable.
    AlreadyDefined(FunctionId),
    /// The function's definition and a call of it, or two calls, have different signatures.
    SignatureMismatch(FunctionId),
    /// There are [`FunctionId::LIMIT`] functions already, or the `Jit` has given out 2^32 ids.
    TooManyFunctions,
    /// Code to be stored uses a firmware address that its fingerprint doesn't cover.
    UnlistedFirmware(Address),
    /// The code is not for this core to run: its memory is staging memory, or its target or ABI
    /// is another one.
    NotExecutable,
    /// The function may trap, so a plain function pointer cannot call it, nor a function that
    /// such a pointer reaches be replaced by it.
    MayTrap(FunctionId),
    /// The mark belongs to another `Jit` or code memory, or is from before code was freed.
    ForeignMark,
    /// The code cannot be stored or go on elsewhere while this function's stub may have to change.
    OpenStub(FunctionId),
    /// The new code memory is over 2 GiB from the first.
    MemoryTooFar,
    /// Stored code needs a storable `Jit`, and one empty, word-aligned code memory.
    NotStorable,
    /// The code passes the capacity of an [`ImageWriter`](crate::ImageWriter).
    ImageFull,
    /// Other code calls the function, and not through a stub that could be led elsewhere.
    StillCalled(FunctionId),
    /// The unit is not this `Jit`'s, or is unloaded already.
    ForeignUnit,
    /// The function is not of the unit, but its code or its stub lies among the unit's.
    InsideUnit(FunctionId),
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(id) => write!(f, "{id} is not declared in this Jit, or was released"),
            Self::Undefined(id) => write!(f, "{id} has no code yet; define it first"),
            Self::AlreadyDefined(id) => {
                write!(f, "{id} is already defined; to replace it, use `declare_replaceable`")
            }
            Self::SignatureMismatch(id) => {
                write!(f, "{id} is used with two signatures; make its calls match its definition")
            }
            Self::TooManyFunctions => {
                write!(f, "a Jit holds at most {} functions; release some", FunctionId::LIMIT)
            }
            Self::UnlistedFirmware(address) => {
                write!(f, "stored code uses {address}; add it to the list of firmware addresses")
            }
            Self::NotExecutable => f.write_str(
                "this core cannot call the code; compile into executable memory, \
                 for this core's target and ABI",
            ),
            Self::MayTrap(id) => write!(
                f,
                "{id} may trap, so no plain function pointer may reach it; use `Jit::call` or an entry"
            ),
            Self::ForeignMark => f.write_str(
                "the mark is not from this Jit's present code memory, or code was freed since",
            ),
            Self::StillCalled(id) => write!(
                f,
                "other code calls {id}; declare it replaceable, or unload it and its callers as a unit"
            ),
            Self::ForeignUnit => f.write_str("the unit is not in this Jit's present code memory"),
            Self::InsideUnit(id) => write!(
                f,
                "{id} is not of the unit, but was defined or first called in it; free it first"
            ),
            Self::OpenStub(id) => write!(
                f,
                "{id} is replaceable, or called but undefined, so its code memory must stay \
                 writable; define or release it first"
            ),
            Self::MemoryTooFar => {
                f.write_str("the new code memory must be within 2 GiB of the first")
            }
            Self::ImageFull => f.write_str("the image is larger than the room given for it"),
            Self::NotStorable => f.write_str(
                "to store code, give `Jit::storable` one empty, word-aligned code memory",
            ),
        }
    }
}

impl core::error::Error for LinkError {}
