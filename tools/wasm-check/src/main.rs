//! Runs one of the checks.

use rvjit_wasm_check::{mutate, smith, structured, suite};
use std::process::ExitCode;

const USAGE: &str = "\
usage: rvjit-wasm-check suite [FILTER]           the official tests whose path contains FILTER
       rvjit-wasm-check smith COUNT SEED         random modules, against wasmi
       rvjit-wasm-check structured COUNT SEED    random loops, calls and accesses, against wasmi
       rvjit-wasm-check mutate COUNT SEED        damaged modules, against wasmparser";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let campaign = |run: fn(u64, u64) -> bool, count: &str, seed: &str| {
        Some(run(count.parse().ok()?, seed.parse().ok()?))
    };
    let passed = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["suite"] => Some(suite::run("")),
        ["suite", filter] => Some(suite::run(filter)),
        ["smith", count, seed] => campaign(smith::run, count, seed),
        ["structured", count, seed] => campaign(structured::run, count, seed),
        ["mutate", count, seed] => campaign(mutate::run, count, seed),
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
