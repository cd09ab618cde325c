//! Calling conventions: where the arguments and results of a signature go.
//!
//! A [`Convention`] is a list of rules in `spec/conventions/`, which the build
//! turns into two minimal automata, one for arguments and one for results.
//! A state stands for the registers used so far, the stack's alignment phase
//! and whether the function is variadic. Placing a value is one table step.
//!
//! [`Placer`] places the compiler's own five types. [`CSignature`] places any
//! C type; its classifier and the table columns that only it needs are linked
//! only into firmware that calls it.

mod c_signature;
mod c_type;
mod convention;
mod error;
mod locations;
mod parse;
mod piece;
mod placer;
mod rust_types;
mod table;
#[cfg(test)]
mod tests;

pub use c_signature::{CLayout, CSignature, Chooser, Pieces, Question};
pub use c_type::{CType, Flag, Members};
pub use convention::Convention;
pub use error::{PlaceError, Position};
pub use generated::Abi;
pub(crate) use generated::{ANY_HIDES_LONE_RESULT, ANY_USES_FLOAT_REGISTERS};
#[allow(unused_imports)]
pub(crate) use generated::{FLOAT_SCRATCH, RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
pub use locations::Locations;
pub use parse::{SignatureError, SignatureErrorKind};
pub use piece::{Fit, Location, Piece, ValueType};
pub(crate) use placer::Places;
pub use placer::{Placement, Placer};
pub use rust_types::{CFunction, CValue};

/// `enum Abi`, the register roles, and a `Convention` constant with its tables for each convention.
mod generated {
    include!(concat!(env!("OUT_DIR"), "/conventions.rs"));
}
