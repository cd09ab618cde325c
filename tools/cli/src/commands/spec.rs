//! `rvjit spec`: reads TableGen and prints its records.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rvjit_build::tablegen::Reader;

use crate::input::{Input, file_arg};
use crate::{Failure, Output};

pub fn command() -> Command {
    Command::new("spec")
        .about("Read a TableGen file and print its records")
        .arg(file_arg())
        .arg(
            Arg::new("include")
                .short('I')
                .value_name("DIR")
                .action(ArgAction::Append)
                .value_parser(value_parser!(PathBuf))
                .help("Look here for included files that are not beside the file that names them"),
        )
        .arg(
            Arg::new("define")
                .short('D')
                .value_name("MACRO")
                .action(ArgAction::Append)
                .help("Define a macro for #ifdef"),
        )
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .help("Print JSON, as llvm-tblgen --dump-json does"),
        )
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let input = Input::read(matches)?;
    let root = Path::new(&input.name).parent().unwrap_or(Path::new("")).to_owned();
    let mut reader = Reader::new().text(input.name, input.bytes);
    for directory in matches.get_many::<PathBuf>("include").into_iter().flatten() {
        reader = reader.include_directory(directory);
    }
    for name in matches.get_many::<String>("define").into_iter().flatten() {
        reader = reader.define(name);
    }
    // llvm-tblgen looks in the working directory too. A file in a subdirectory may name others from
    // the root, as those of rvjit's spec do.
    let reading = reader.include_directory(".").include_directory(root).read();
    for dump in &reading.dumps {
        writeln!(io::stderr(), "{dump}")?;
    }
    let records = reading.records?;
    if matches.get_flag("json") {
        records.write_json(output)?;
    } else {
        records.write_text(output)?;
    }
    Ok(())
}
