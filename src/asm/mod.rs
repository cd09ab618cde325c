//! The assembler: typed methods on [`Assembler`], or GNU syntax through [`TextAssembler`].
//!
//! Both compress what they can, give each branch the shortest form that reaches, and refuse
//! an operand that does not fit. They keep their labels in scratch words that the caller
//! lends: one for each label, and up to three for each branch, jump, call or alignment.

mod assembler;
mod buffer;
mod constant;
mod error;
mod text;
pub(crate) mod word;

pub use assembler::{Assembled, Assembler, Destination};
pub use buffer::Label;
pub(crate) use constant::wide::shortest as wide_constant;
pub use error::Error;
pub use text::{Program, TextAssembler, TextError};
