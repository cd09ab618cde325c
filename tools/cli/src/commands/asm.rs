//! `rvjit asm`: assembles text to raw bytes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use rvjit::asm::{Error, TextAssembler, TextError};
use rvjit::{Address, CodeMemory, Target};

use crate::input::{Input, file_arg};
use crate::options::{march, march_arg};
use crate::{Failure, Output};

const HEX_BYTES_PER_LINE: usize = 16;

/// A longer line is not quoted in an error.
const MAX_QUOTED_CHARACTERS: usize = 200;

pub fn command() -> Command {
    Command::new("asm")
        .about("Assemble GNU syntax to raw bytes, compressing when the target has C")
        .arg(file_arg())
        .arg(march_arg())
        .arg(
            Arg::new("output")
                .short('o')
                .long("output")
                .value_name("OUT.bin")
                .value_parser(value_parser!(PathBuf))
                .help("Write the bytes here, or to standard output for -; without it, print hex"),
        )
        .arg(
            Arg::new("address")
                .long("address")
                .value_name("ADDRESS")
                .default_value("0")
                .value_parser(start_address)
                .help("Where the first byte will run"),
        )
        .arg(
            Arg::new("symbol")
                .long("symbol")
                .value_name("NAME=ADDRESS")
                .action(ArgAction::Append)
                .value_parser(symbol)
                .help("Give the address of something outside the file"),
        )
        .arg(
            Arg::new("include")
                .short('I')
                .long("include")
                .value_name("DIRECTORY")
                .action(ArgAction::Append)
                .value_parser(value_parser!(PathBuf))
                .help("Look here for `.include` files, after the working directory"),
        )
        .arg(
            Arg::new("each-line")
                .long("each-line")
                .action(ArgAction::SetTrue)
                .conflicts_with("output")
                .help("Assemble every line alone, and print a line of hex or an error for each"),
        )
}

pub fn run(matches: &ArgMatches, output: &mut Output) -> Result<(), Failure> {
    let target = Target::parse(march(matches)).map_err(Failure::usage)?;
    let start = matches.get_one::<u64>("address").copied().unwrap_or_default();
    if !target.is_rv64() && start > u32::MAX.into() {
        return Err(Failure::usage(format!("--address {start:#x} is beyond RV32's 32 bits")));
    }
    let symbols: Vec<&(String, u64)> = matches.get_many("symbol").into_iter().flatten().collect();
    let lookup = |name: &str| {
        symbols.iter().rfind(|(known, _)| known == name).map(|(_, address)| Address::new(*address))
    };
    let mut workbench = Workbench {
        assembler: TextAssembler::new(target).externals(&lookup),
        files: Files::new(matches),
        start: Address::new(start),
        code: vec![0; 1 << 16],
        scratch: vec![0; 1 << 14],
    };
    let input = Input::read(matches)?;
    let source = input.text();
    if matches.get_flag("each-line") {
        return each_line(&mut workbench, &source, output);
    }
    let bytes =
        workbench.assemble(&source).map_err(|error| report(&input.name, &source, &error))?;
    match matches.get_one::<PathBuf>("output") {
        Some(path) if path.as_os_str() == "-" => output.write_all(&bytes)?,
        Some(path) => fs::write(path, &bytes).map_err(|cause| {
            Failure::refused(format!("cannot write {}: {cause}", path.display()))
        })?,
        None => {
            for line in bytes.chunks(HEX_BYTES_PER_LINE) {
                writeln!(output, "{}", hex(line))?;
            }
        }
    }
    Ok(())
}

/// The files that `.include` names, each read once.
struct Files {
    directories: Vec<PathBuf>,
    texts: RefCell<HashMap<String, Option<&'static str>>>,
}

impl Files {
    fn new(matches: &ArgMatches) -> Files {
        let given = matches.get_many::<PathBuf>("include").into_iter().flatten();
        let beside = matches.get_one::<PathBuf>("file").and_then(|file| file.parent());
        let directories =
            [Path::new(".")].into_iter().chain(given.map(PathBuf::as_path)).chain(beside);
        Files { directories: directories.map(Path::to_owned).collect(), texts: RefCell::default() }
    }

    fn text(&self, name: &str) -> Option<&'static str> {
        *self.texts.borrow_mut().entry(name.to_owned()).or_insert_with(|| {
            let mut paths = self.directories.iter().map(|directory| directory.join(name));
            let input = Input::from_path(&paths.find(|path| path.is_file())?).ok()?;
            // It is needed until the command ends.
            Some(input.text().leak())
        })
    }
}

/// The library's assembler, with memory that grows until the text fits.
struct Workbench<'a> {
    assembler: TextAssembler<'a>,
    files: Files,
    start: Address,
    code: Vec<u8>,
    scratch: Vec<u32>,
}

impl Workbench<'_> {
    fn assemble(&mut self, source: &str) -> Result<Vec<u8>, TextError> {
        loop {
            let wanted = self.code.len();
            let mut memory = CodeMemory::staging(&mut self.code, self.start);
            let ends_the_address_space = memory.capacity() < wanted;
            let (files, scratch) = (|name: &str| self.files.text(name), &mut self.scratch);
            let error =
                match self.assembler.assemble_with_files(source, &files, &mut memory, scratch) {
                    Ok(program) => return Ok(program.bytes().to_vec()),
                    Err(error) => error,
                };
            // The library's own limits end this.
            match error.assembler_error() {
                Some(Error::CodeMemoryFull) if !ends_the_address_space => {
                    self.code = vec![0; wanted * 8];
                }
                Some(Error::ScratchFull) => self.scratch = vec![0; self.scratch.len() * 8],
                _ => return Err(error),
            }
        }
    }
}

fn each_line(workbench: &mut Workbench, source: &str, output: &mut Output) -> Result<(), Failure> {
    let mut refused = 0;
    for line in source.lines() {
        match workbench.assemble(line) {
            Ok(bytes) => writeln!(output, "{}", hex(&bytes))?,
            Err(error) => {
                refused += 1;
                writeln!(output, "error: {}", error.message())?;
            }
        }
    }
    match refused {
        0 => Ok(()),
        _ => Err(Failure::refused(format!("{refused} of the lines did not assemble"))),
    }
}

/// The message, then the line with the mistake underlined.
fn report(name: &str, source: &str, error: &TextError) -> Failure {
    let line = source.lines().nth(error.line() as usize - 1).unwrap_or_default();
    let mut text = format!("{name}:{error}");
    if !line.is_empty() && line.chars().count() <= MAX_QUOTED_CHARACTERS {
        let indent = " ".repeat(error.column() as usize - 1);
        let width = source[error.span()].lines().next().map_or(1, |wrong| wrong.chars().count());
        let line = line.replace(char::is_control, " ");
        text += &format!("\n    {line}\n    {indent}{}", "^".repeat(width.max(1)));
    }
    Failure::refused(text)
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

fn address(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let parsed = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    parsed.map_err(|_| "expected a decimal or 0x hex number of at most 64 bits".to_owned())
}

fn start_address(text: &str) -> Result<u64, String> {
    match address(text)? {
        start if start.is_multiple_of(4) => Ok(start),
        _ => Err("code must start at a multiple of 4".to_owned()),
    }
}

fn symbol(text: &str) -> Result<(String, u64), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=ADDRESS")?;
    Ok((name.to_owned(), address(value)?))
}
