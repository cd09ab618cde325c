//! Checks `rvjit-wasm` on the strict emulator against programs and answers from outside.

mod profile;
mod smith;
mod suite;
mod supported;

use std::process::ExitCode;

const USAGE: &str = "\
usage: rvjit-wasm-check suite [FILTER]        the official tests whose path contains FILTER
       rvjit-wasm-check smith COUNT [SEED]    COUNT random modules from SEED on, against wasmi";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let passed = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["suite"] => Some(suite::run("")),
        ["suite", filter] => Some(suite::run(filter)),
        ["smith", count] => count.parse().ok().map(|count| smith::run(count, 0)),
        ["smith", count, seed] => {
            count.parse().ok().zip(seed.parse().ok()).map(|(count, seed)| smith::run(count, seed))
        }
        _ => None,
    };
    match passed {
        Some(true) => ExitCode::SUCCESS,
        Some(false) => ExitCode::FAILURE,
        None => {
            eprintln!("{USAGE}");
            ExitCode::from(2)
        }
    }
}
