//! The kinds of program that `compile` and `run` read, one to a file.

mod bpf;
mod ir;
mod wasi;
mod wasm;

use crate::Failure;
use crate::input::Input;
use crate::session::Session;

/// Compiles the input into the session's `Jit` and names its functions. Then, if the session has
/// an invocation, runs that and returns the bits of the results.
type Load = fn(&Input, &mut Session) -> Result<Vec<u64>, Failure>;

/// By the name that `--format` takes, which is also the file extension.
#[rustfmt::skip]
const FORMATS: &[(&str, Load)] = &[
    ("bpf", bpf::load),
    ("ir", ir::load),
    ("o", bpf::load),
    ("wasm", wasm::load),
];

/// Hands `input` to the loader for its format.
pub fn load(input: &Input, session: &mut Session) -> Result<Vec<u64>, Failure> {
    let Some((_, load)) = FORMATS.iter().find(|(name, _)| Some(*name) == input.format.as_deref())
    else {
        if input.format.as_deref() == Some("wat") {
            // No `--format` would help.
            let name = &input.name;
            return Err(Failure::usage(format!(
                "{name} is WebAssembly text; convert it with wat2wasm first"
            )));
        }
        let names: Vec<_> = FORMATS.iter().map(|(name, _)| *name).collect();
        let problem = match &input.format {
            Some(format) => format!("`{}` is not a kind of program", format.escape_debug()),
            None => format!("cannot tell what kind of program {} is", input.name),
        };
        return Err(Failure::usage(format!(
            "{problem}; give --format with one of: {}",
            names.join(", ")
        )));
    };
    load(input, session)
}
