//! `rvjit run`: compiles a program and runs it on the emulator.

use crate::input::Input;
use crate::report::{self, Code};
use crate::session::{self, Invocation, Session};
use crate::{Failure, Output, formats, workspace};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use std::io::Write;
use std::path::PathBuf;

pub fn command() -> Command {
    let command =
        Command::new("run").about("Compile a program, run it on the emulator and print its result");
    session::with_options(command).args([
        Arg::new("arguments")
            .value_name("ARG")
            .num_args(0..)
            .allow_negative_numbers(true)
            .help("The arguments: decimal, or bits as 0x hex; any text for a WASI program"),
        Arg::new("memory")
            .long("memory")
            .value_name("FILE")
            .value_parser(value_parser!(PathBuf))
            .help("The contents of an eBPF program's memory"),
        Arg::new("limit")
            .long("limit")
            .value_name("COUNT")
            .value_parser(value_parser!(u64))
            .default_value("10000000000")
            .help("Stop after this many instructions"),
        Arg::new("cycles")
            .long("cycles")
            .action(ArgAction::SetTrue)
            .help("After the result, print the instructions and cycles that the run took"),
        Arg::new("profile")
            .long("profile")
            .action(ArgAction::SetTrue)
            .help("After the result, print the listing with counts and cycles, and a summary"),
    ])
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let measures = matches.get_flag("profile") || matches.get_flag("cycles");
    let (mut bed, mut buffers) = session::board(matches, !measures)?;
    bed.machine.set_instruction_limit(matches.get_one("limit").copied().unwrap_or(u64::MAX));
    let mut session = Session::new(matches, bed, &mut buffers);
    session.invocation = Some(Invocation {
        name: session.program.clone().unwrap_or_else(|| "run".into()),
        words: matches.get_many("arguments").unwrap_or_default().cloned().collect(),
        memory: matches
            .get_one::<PathBuf>("memory")
            .map(|path| Input::from_path(path))
            .transpose()?,
    });
    let input = Input::read(matches)?;
    let results = formats::load(&input, &mut session);
    for bits in results.iter().flatten() {
        writeln!(output, "{bits:#x}")?;
    }
    // A run that trapped, or never ended, has figures worth seeing too.
    let machine = &session.bed.machine;
    if matches.get_flag("cycles") && machine.cycles() > 0 {
        writeln!(output, "instructions {}\ncycles {}", machine.instructions(), machine.cycles())?;
    }
    if matches.get_flag("profile") && machine.cycles() > 0 {
        let code =
            Code { jit: &session.jit, functions: &session.functions, firmware: &session.firmware };
        output.write_all(
            report::profile(&code, &machine.profile().into_iter().collect()).as_bytes(),
        )?;
    }
    results.map(drop).map_err(|failure| workspace::advise(failure, matches, !measures, &input))
}
