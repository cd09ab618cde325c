//! Ties functions together in one code memory: who is where, and how a call reaches a function
//! that is not there yet.
//!
//! A compile adds one piece to the code memory:
//!
//! ```text
//! | stubs and switch tables | positions, their count | the function's code |
//! ```
//!
//! Invariant (calls go backwards): code calls itself, earlier code, or an earlier stub. So only
//! stubs ever point forwards, and releasing code needs to repair nothing else.

mod error;
mod positions;
mod stub;
mod table;

pub use error::LinkError;
pub(crate) use positions::{Positions, position_at};
pub(crate) use stub::{clear_stub, point_stub, stub_bytes};
pub use table::FunctionId;
pub(crate) use table::{Flags, Offset, Row, Shape, Table, Totals};
