//! A reader for the TableGen language, as LLVM 22 defines it.
//!
//! `preprocess` turns files into one list of tokens. `parse` walks it once, checking types and
//! building terms, which `eval` simplifies as soon as their operands are known. A term that
//! mentions a template argument, a loop variable or a field waits in its class, multiclass or loop
//! until `eval` substitutes a value. Generators see only the finished [`Records`].
//!
//! Anonymous records are numbered as they are made, so the order of evaluation shows in the output.
//! It is the order of `llvm-tblgen`.

mod eval;
mod failure;
#[cfg(feature = "json")]
mod json;
mod lexer;
pub mod limits;
mod operator;
mod parse;
mod preprocess;
mod print;
mod reader;
mod records;
mod store;
mod term;
mod types;
mod value;

pub use reader::{Reader, Reading};
pub use records::{Record, Records};
pub use value::{Bit, Dag, DagArg, Value};
