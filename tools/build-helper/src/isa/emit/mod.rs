//! Writes the model as Rust, one file for each module of `rvjit::isa` that includes one.

/// Appends a formatted line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

mod compress;
mod features;
mod forms;
mod methods;
mod operands;
mod registers;
mod words;

use super::Isa;
use crate::{Diagnostics, GeneratedFile};

const DERIVE_FORMAT: &str = "#[cfg_attr(feature = \"defmt\", derive(defmt::Format))]";

/// The generated parts of `rvjit::isa`, and the assembler's typed methods.
pub fn generate(isa: &Isa, errors: &mut Diagnostics) -> Vec<GeneratedFile> {
    let forms = forms::collect(isa);
    let files = [
        ("features.rs", Ok(features::features(isa))),
        ("targets.rs", Ok(features::targets(isa))),
        ("registers.rs", registers::registers(isa, errors)),
        ("csrs.rs", registers::csrs(isa, errors)),
        ("keywords.rs", operands::keywords(isa, errors)),
        ("instructions.rs", forms::table(isa, &forms)),
        ("words.rs", words::words(isa, errors)),
        ("compress.rs", Ok(compress::compress(isa))),
        ("assembler_methods.rs", methods::methods(isa, &forms, errors)),
    ];
    let file = |(name, text)| errors.check(text).map(|text| GeneratedFile::new(name, text));
    files.into_iter().filter_map(file).collect()
}

/// A `static` perfect-hash map from names to the Rust expressions in `entries`.
fn name_table(name: &str, ty: &str, entries: impl IntoIterator<Item = (String, String)>) -> String {
    // Duplicates have been reported already, and would make the builder panic.
    let entries: std::collections::BTreeMap<_, _> = entries.into_iter().collect();
    let mut map = phf_codegen::Map::new();
    for (key, value) in &entries {
        map.entry(key.as_str(), value.as_str());
    }
    format!("static {name}: phf::Map<&str, {ty}> = {};\n", map.build())
}

/// Gives each distinct value a small number, in the order of first use.
struct Pool<T>(Vec<T>);

impl<T: PartialEq> Pool<T> {
    fn new() -> Pool<T> {
        Pool(Vec::new())
    }

    fn index(&mut self, value: T) -> usize {
        self.0.iter().position(|known| *known == value).unwrap_or_else(|| {
            self.0.push(value);
            self.0.len() - 1
        })
    }
}

fn comma_separated(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
