//! The `.ir` text form of builder calls, described in `docs/ir.md`.
//!
//! [`parse`] turns text into a [`Module`], its `Display` turns it back, and [`compile_function`] replays one
//! of its functions on a [`rvjit::Builder`]. The parser resolves names and gives literals their
//! types. Whether a function is well formed is left to the builder, so that there is one judge.
//! [`listing`] prints the code that comes out.
//!
//! The text form is stable, but any release may change this API.

mod ast;
mod cuts;
mod error;
mod lex;
pub mod listing;
mod literal;
mod lower;
mod parse;
mod print;

pub use ast::*;
pub use cuts::Cuts;
pub use error::{Diagnostic, render};
pub use literal::parse_literal;
pub use lower::{Links, LowerError, Positions, compile_function};
pub use parse::parse;

/// The version of the text form, which a file states on its first line.
pub const VERSION: u32 = 1;
