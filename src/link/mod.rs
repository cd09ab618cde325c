//! Ties functions together in one code memory: who is where, and how a call reaches a function
//! that is not there yet.
//!
//! A compile adds one piece to the code memory:
//!
//! ```text
//! | stubs, signatures and switch tables | positions, their count | the function's code |
//! ```
//!
//! Invariant (calls go backwards): code calls itself, earlier code, or an earlier stub. So only
//! stubs ever point forwards, and releasing code needs to repair nothing else.

mod error;
mod id;
mod positions;
mod row;
mod shape;
mod stub;
mod table;
mod totals;

pub use error::LinkError;
pub use id::FunctionId;
pub(crate) use id::Owner;
pub(crate) use positions::{Positions, position_at};
pub(crate) use row::{Body, Flags, Offset, Row};
pub(crate) use shape::{Shape, Spelling, agrees, spelled_bytes, spelling_in, write_spelling};
pub(crate) use stub::{Stub, undefined_function};
pub(crate) use table::{Index, Parts, Table};
pub(crate) use totals::Totals;
