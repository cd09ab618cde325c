//! A reader for the TableGen language.

mod records;
mod store;
mod value;

pub use records::{Record, Records};
pub use value::{Bit, Dag, DagArg, Value};
