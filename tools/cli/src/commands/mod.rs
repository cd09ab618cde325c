//! The subcommands, one to a file.

mod abi;
mod asm;
mod builtin;
mod compile;
mod disasm;
mod prove;
mod run;
mod spec;
mod target;

use clap::{ArgMatches, Command};

use crate::{Failure, Output};

type Describe = fn() -> Command;
type Run = fn(&ArgMatches, &mut Output) -> Result<(), Failure>;

/// In the order that `--help` lists them.
#[rustfmt::skip]
pub const COMMANDS: &[(Describe, Run)] = &[
    (spec::command, spec::run),
    (prove::command, prove::run),
    (target::command, target::run),
    (asm::command, asm::run),
    (disasm::command, disasm::run),
    (abi::command, abi::run),
    (builtin::command, builtin::run),
    (compile::command, compile::run),
    (run::command, run::run),
];
