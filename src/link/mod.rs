//! Ties functions together in one code memory: who is where, and how a call reaches a function
//! that is not there yet.
//!
//! A compile adds one piece to the code memory:
//!
//! ```text
//! | stubs, signatures and switch tables | positions, their count | the function's code | trailer |
//! ```
//!
//! Other code may use the stubs, and whatever comes before the last of them. The rest is the
//! function's own, and is freed with it. Only a function that is replaceable, or that has tables of
//! its own, has a trailer.
//!
//! Invariant (calls go backwards): code calls itself, earlier code, or an earlier stub. So only
//! stubs ever point forwards, and releasing code needs to repair nothing else.

#[cfg(all(feature = "trace", not(target_os = "none")))]
mod census;
mod error;
mod holes;
mod id;
mod loader;
mod positions;
mod row;
mod shape;
mod stub;
mod table;
mod totals;

#[cfg(all(feature = "trace", not(target_os = "none")))]
pub use census::Census;
pub use error::LinkError;
pub(crate) use holes::Holes;
pub use id::FunctionId;
pub(crate) use id::Owner;
pub use loader::Hook;
pub(crate) use loader::{HeadData, Loader, Words, call_of_head, lazy_word};
pub(crate) use positions::{Mapping, Positions, position_at};
pub(crate) use row::{Body, Flags, Offset, Row};
pub(crate) use shape::{Shape, Spelling, agrees, spelled_bytes, spelling_in, write_spelling};
pub(crate) use stub::{Stub, undefined_function};
pub(crate) use table::{Index, Parts, Table};
pub(crate) use totals::Totals;
