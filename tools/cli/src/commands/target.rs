//! `rvjit target`: what an ISA string means.

use std::io::Write;

use clap::{ArgMatches, Command};
use rvjit::{Feature, Target};

use crate::options::{march, march_arg};
use crate::{Failure, Output};

pub fn command() -> Command {
    Command::new("target")
        .about("Print an ISA string's usual spelling, then every extension that it includes")
        .arg(march_arg())
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let target = Target::parse(march(matches)).map_err(Failure::usage)?;
    writeln!(output, "{target}")?;
    for feature in target.features().filter(|&feature| feature != Feature::Rv64) {
        writeln!(output, "  {feature}")?;
    }
    // The usual spelling has all that the features do not account for.
    let spelling = target.to_string();
    for name in spelling.split('_').skip(1).filter(|name| Feature::by_name(name).is_none()) {
        writeln!(output, "  {name} (unused)")?;
    }
    Ok(())
}
