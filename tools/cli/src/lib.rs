//! The `rvjit` command, as a library so that tests and tools can share its parts.
//!
//! The command line is stable, but any release may change this API.

mod commands;
mod failure;
mod formats;
mod input;
mod options;
mod output;
pub mod report;
mod session;
mod workspace;

use std::io::Write;
use std::process::ExitCode;

use clap::Command;
pub use rvjit_ir as ir;

use commands::COMMANDS;
use failure::Failure;
use output::Output;

/// Runs the command that the process's arguments ask for.
pub fn main() -> ExitCode {
    let matches = command_line().get_matches();
    let mut output = Output::new();
    let chosen = COMMANDS.iter().find_map(|(describe, run)| {
        matches.subcommand_matches(describe().get_name()).map(|matches| (run, matches))
    });
    let result = match chosen {
        Some((run, matches)) => run(matches, &mut output),
        None => Err(Failure::usage("name a command; `rvjit --help` lists them")),
    };
    // Results that came before a failure are printed before it.
    let flushed = output.flush().map_err(Failure::from);
    result.and(flushed).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn command_line() -> Command {
    Command::new("rvjit")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Assemble, compile and run code for RISC-V microcontrollers")
        .after_help(
            "Exit status: 0 success, 1 refused input, 2 wrong usage, 3 the program trapped.",
        )
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(COMMANDS.iter().map(|(describe, _)| describe()))
}
