//! `rvjit disasm`: prints raw bytes as assembly.

use std::io::Write;

use clap::{Arg, ArgAction, ArgMatches, Command};
use rvjit::Target;
use rvjit::isa::{Disassembly, decode};

use crate::input::{Input, file_arg};
use crate::options::{march, march_arg};
use crate::{Failure, Output};

pub fn command() -> Command {
    Command::new("disasm")
        .about("Print raw bytes as assembly that `rvjit asm` turns back into the same bytes")
        .arg(file_arg())
        .arg(march_arg())
        .arg(
            Arg::new("each-line")
                .long("each-line")
                .action(ArgAction::SetTrue)
                .help("Read one instruction a line, as hex bytes, and print it or `invalid`"),
        )
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let target = Target::parse(march(matches)).map_err(Failure::usage)?;
    let input = Input::read(matches)?;
    if !matches.get_flag("each-line") {
        return Ok(write!(output, "{}", Disassembly::new(&input.bytes, &target))?);
    }
    for (line, number) in input.text().lines().zip(1..) {
        let bytes = hex_bytes(line).ok_or_else(|| {
            Failure::refused(format!("{}:{number}: expected hex bytes, as in `82 80`", input.name))
        })?;
        match decode(&bytes, &target).filter(|decoded| decoded.size() == bytes.len()) {
            Some(decoded) => writeln!(output, "{decoded}")?,
            None if bytes.is_empty() => writeln!(output)?,
            None => writeln!(output, "invalid")?,
        }
    }
    Ok(())
}

fn hex_bytes(line: &str) -> Option<Vec<u8>> {
    let words = line.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    words.map(|word| u8::from_str_radix(word.trim_start_matches("0x"), 16).ok()).collect()
}
