//! Reads the TableGen spec and generates the constant tables of `rvjit`.

mod cargo_features;
mod diagnostics;
pub mod rust;
mod source;
pub mod tablegen;
pub mod text;

pub use cargo_features::CargoFeatures;
pub use diagnostics::{Diagnostic, Diagnostics};
pub use source::Location;

/// The whole of `build.rs`.
pub fn run() {}
