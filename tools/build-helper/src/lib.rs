//! Reads the TableGen spec and generates the constant tables of `rvjit`.
//!
//! Only rvjit's build script and command use this, so any release may change its API.

mod build_script;
mod builtins;
mod cargo_features;
pub mod conventions;
mod diagnostics;
mod insn;
pub mod isa;
#[cfg(feature = "prove")]
pub mod prove;
pub mod rust;
mod select;
mod semantics;
mod source;
pub mod tablegen;
pub mod text;

pub use build_script::run;
pub use cargo_features::CargoFeatures;
pub use diagnostics::{Diagnostic, Diagnostics};
pub use source::Location;
use tablegen::Records;

/// Rust source for the library to include from `OUT_DIR`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneratedFile {
    /// The file's name, such as `registers.rs`.
    pub name: String,
    /// Its contents.
    pub text: String,
}

impl GeneratedFile {
    /// A file called `name` that holds `text`.
    pub fn new(name: impl Into<String>, text: String) -> GeneratedFile {
        GeneratedFile { name: name.into(), text }
    }
}

/// Checks the spec and runs every generator. The files are of use only if no error was reported.
pub fn generate(
    records: &Records,
    features: &CargoFeatures,
    diagnostics: &mut Diagnostics,
) -> Vec<GeneratedFile> {
    let isa = isa::Isa::read(records, features, diagnostics);
    if !diagnostics.is_empty() {
        // The other generators would only report the records that had to be left out.
        return Vec::new();
    }
    let mut files = Vec::new();
    files.extend(isa::generate(&isa, diagnostics));
    files.push(conventions::generate(records, &isa, diagnostics));
    files.push(insn::generate(records, diagnostics));
    if let Some((tables, ways)) = select::generate(records, &isa, diagnostics) {
        files.extend(tables);
        files.push(builtins::generate(records, &isa, &ways, diagnostics));
    }
    files
}
