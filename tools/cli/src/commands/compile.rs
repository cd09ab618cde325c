//! `rvjit compile`: the listing of a program, or an ELF file.

use crate::input::Input;
use crate::report::{self, Code};
use crate::session::{self, Session};
use crate::{Failure, Output, formats};
use clap::{Arg, ArgMatches, Command, value_parser};
use std::io::Write;
use std::path::PathBuf;

pub fn command() -> Command {
    session::with_options(Command::new("compile").about("Compile a program and print its listing"))
        .arg(
            Arg::new("output")
                .short('o')
                .long("output")
                .value_name("FILE")
                .value_parser(value_parser!(PathBuf))
                .help("Write an ELF file for objdump and GDB instead"),
        )
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let (bed, mut buffers) = session::board(matches, false)?;
    let mut session = Session::new(matches, bed, &mut buffers);
    formats::load(&Input::read(matches)?, &mut session)?;
    let code =
        Code { jit: &session.jit, functions: &session.functions, firmware: &session.firmware };
    match matches.get_one::<PathBuf>("output") {
        None => Ok(output.write_all(report::listing(&code).as_bytes())?),
        Some(path) if path == "-" => Ok(output.write_all(&report::elf(&code))?),
        Some(path) => std::fs::write(path, report::elf(&code))
            .map_err(|cause| Failure::refused(format!("cannot write {}: {cause}", path.display()))),
    }
}
