//! The subcommands, one to a file.

mod abi;
mod spec;

use clap::{ArgMatches, Command};

use crate::{Failure, Output};

type Describe = fn() -> Command;
type Run = fn(&ArgMatches, &mut Output) -> Result<(), Failure>;

/// In the order that `--help` lists them.
#[rustfmt::skip]
pub const COMMANDS: &[(Describe, Run)] = &[
    (spec::command, spec::run),
    (abi::command, abi::run),
];
