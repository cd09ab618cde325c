//! `rvjit compile`: the listing of a program, a summary of its sizes, or an ELF file.

use crate::input::Input;
use crate::report::{self, Code};
use crate::session::{self, Memory, Session};
use crate::{Failure, Output, formats, workspace};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rvjit::Census;
use rvjit::trace::{Stage, capture_with_dump};
use std::io::Write;
use std::path::PathBuf;

const STAGES: [(&str, Stage); 3] =
    [("records", Stage::Records), ("liveness", Stage::Liveness), ("demand", Stage::Demand)];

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
        .arg(
            Arg::new("dump")
                .long("dump")
                .value_name("STAGE")
                .value_parser(STAGES.map(|(name, _)| name))
                .conflicts_with("output")
                .help("Print what the compiler has at this stage instead"),
        )
        .arg(
            Arg::new("summary")
                .long("summary")
                .action(ArgAction::SetTrue)
                .conflicts_with_all(["output", "dump"])
                .help("Print the memory that the program needs instead"),
        )
}

/// Stubs are longer in a code memory of over 1 MiB, so a program that fits one is measured there.
fn summarize(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let input = Input::read(matches)?;
    let given = Memory::of(matches);
    let within = |code_bytes| {
        let memory = Memory { code: given.code.min(code_bytes), ..given };
        let (bed, mut buffers) = session::board_with(matches, false, memory)?;
        let mut session = Session::new(matches, bed, &mut buffers);
        let (loaded, census) = Census::of(|| formats::load(&input, &mut session));
        loaded.map(|_| report::summary(&census, &session))
    };
    let summary = within(1 << 20).or_else(|_| within(usize::MAX));
    let summary = summary.map_err(|failure| workspace::advise(failure, matches, false, &input))?;
    Ok(output.write_all(summary.as_bytes())?)
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    if matches.get_flag("summary") {
        return summarize(matches, output);
    }
    let (bed, mut buffers) = session::board(matches, false)?;
    let mut session = Session::new(matches, bed, &mut buffers);
    let input = Input::read(matches)?;
    let wanted = matches.get_one::<String>("dump");
    if let Some((_, stage)) =
        STAGES.into_iter().find(|(name, _)| wanted.is_some_and(|it| it == name))
    {
        let (loaded, events) = capture_with_dump(stage, || formats::load(&input, &mut session));
        loaded?;
        return Ok(output.write_all(report::dump(&events, &session.jit).as_bytes())?);
    }
    formats::load(&input, &mut session)
        .map_err(|failure| workspace::advise(failure, matches, false, &input))?;
    let code =
        Code { jit: &session.jit, functions: &session.functions, firmware: &session.firmware };
    match matches.get_one::<PathBuf>("output") {
        None => Ok(output.write_all(report::listing(&code).as_bytes())?),
        Some(path) if path == "-" => Ok(output.write_all(&report::elf(&code))?),
        Some(path) => std::fs::write(path, report::elf(&code))
            .map_err(|cause| Failure::refused(format!("cannot write {}: {cause}", path.display()))),
    }
}
