//! The file that a command reads.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, value_parser};

use crate::Failure;

/// Far above any microcontroller's flash; it stops an endless stream from filling memory.
const MAX_BYTES: u64 = 256 << 20;

/// The positional `FILE`.
pub fn file_arg() -> Arg {
    Arg::new("file")
        .value_name("FILE")
        .required(true)
        .value_parser(value_parser!(PathBuf))
        .help("The file to read, or - for standard input")
}

/// `--format KIND`.
pub fn format_arg() -> Arg {
    Arg::new("format")
        .long("format")
        .value_name("KIND")
        .help("The kind of program, when the file's extension does not tell: ir, wasm, bpf or o")
}

/// The contents of a file or of standard input.
pub struct Input {
    /// The path, or `<stdin>`, for messages.
    pub name: String,
    pub bytes: Vec<u8>,
    /// `--format`, or else the file's extension, in lower case.
    pub format: Option<String>,
}

impl Input {
    /// Reads what [`file_arg`] names; standard input if it is absent.
    pub fn read(matches: &ArgMatches) -> Result<Input, Failure> {
        let path = matches.try_get_one::<PathBuf>("file").ok().flatten();
        let mut input = Input::from_path(path.map_or(Path::new("-"), PathBuf::as_path))?;
        if let Ok(Some(format)) = matches.try_get_one::<String>("format") {
            input.format = Some(format.to_ascii_lowercase());
        }
        Ok(input)
    }

    /// Reads `path`, where `-` is standard input.
    pub fn from_path(path: &Path) -> Result<Input, Failure> {
        let mut bytes = Vec::new();
        let mut read = |source: &mut dyn Read| source.take(MAX_BYTES + 1).read_to_end(&mut bytes);
        let (name, length) = if path == "-" {
            ("<stdin>".to_owned(), read(&mut io::stdin()))
        } else {
            (path.display().to_string(), File::open(path).and_then(|mut file| read(&mut file)))
        };
        let length =
            length.map_err(|cause| Failure::refused(format!("cannot read {name}: {cause}")))?;
        if length as u64 > MAX_BYTES {
            return Err(Failure::refused(format!("{name} is over the limit of {MAX_BYTES} bytes")));
        }
        let format = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        Ok(Input { name, bytes, format })
    }

    /// The contents as text, whatever their byte-order mark and line endings.
    pub fn text(&self) -> String {
        rvjit_build::text::decode(&self.bytes)
    }
}
