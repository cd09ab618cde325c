//! The way in: from files to records.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Records;
use super::eval::Evaluator;
use super::failure::Failure;
use super::preprocess::Preprocessor;
use super::store::Store;
use crate::{Diagnostic, Diagnostics};

/// Enough for the deepest evaluation that the limits allow, in an unoptimised build. Pages that are
/// never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;

/// Reads TableGen files, one after another, as if one file included them all.
///
/// ```
/// use rvjit_build::tablegen::Reader;
///
/// let text = "class Square<int n> { int Area = !mul(n, n); } def Tile : Square<3>;";
/// let records = Reader::new().text("shapes.td", text).read().records?;
/// assert_eq!(records.require("Tile")?.int("Area")?, 9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// A path, and its contents if they are not to be read from it.
    inputs: Vec<(PathBuf, Option<Vec<u8>>)>,
    include_directories: Vec<PathBuf>,
    macros: Vec<String>,
    /// Files that are not on disk.
    provided: HashMap<PathBuf, &'static str>,
}

/// What came of reading.
#[non_exhaustive]
pub struct Reading {
    /// The records, or every error found.
    pub records: Result<Records, Diagnostics>,
    /// The files that were read, includes too.
    pub files: Vec<PathBuf>,
    /// The messages of `dump` statements, each after its place.
    pub dumps: Vec<String>,
}

impl Reader {
    /// A reader with no input.
    pub fn new() -> Reader {
        Reader::default()
    }

    /// Adds a file.
    #[must_use]
    pub fn file(mut self, path: impl AsRef<Path>) -> Reader {
        self.inputs.push((path.as_ref().to_owned(), None));
        self
    }

    /// Adds text, to be treated as the contents of `path`.
    #[must_use]
    pub fn text(mut self, path: impl AsRef<Path>, text: impl Into<Vec<u8>>) -> Reader {
        self.inputs.push((path.as_ref().to_owned(), Some(text.into())));
        self
    }

    /// Makes it seem that there is a file `path` with `text` in it.
    #[must_use]
    pub fn provide(mut self, path: impl AsRef<Path>, text: &'static str) -> Reader {
        self.provided.insert(path.as_ref().to_owned(), text);
        self
    }

    /// Adds a directory to search when an included file is not beside the file that names it.
    #[must_use]
    pub fn include_directory(mut self, path: impl AsRef<Path>) -> Reader {
        self.include_directories.push(path.as_ref().to_owned());
        self
    }

    /// Defines a macro for `#ifdef`.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>) -> Reader {
        self.macros.push(name.into());
        self
    }

    /// Reads it all.
    pub fn read(&self) -> Reading {
        let thread = std::thread::Builder::new().name("tablegen".into()).stack_size(STACK_BYTES);
        std::thread::scope(|scope| {
            match thread.spawn_scoped(scope, || self.read_on_this_thread()) {
                Ok(reader) => {
                    reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                }
                Err(cause) => {
                    let error =
                        Diagnostic::unlocated(format!("cannot start the reader's thread: {cause}"));
                    Reading { records: Err(error.into()), files: Vec::new(), dumps: Vec::new() }
                }
            }
        })
    }

    fn read_on_this_thread(&self) -> Reading {
        let mut store = Store::default();
        let mut diagnostics = Diagnostics::new();
        let mut preprocessor = Preprocessor::new(
            &mut store,
            &mut diagnostics,
            &self.include_directories,
            &self.macros,
            &self.provided,
        );
        let scanned = self.inputs.iter().try_for_each(|(path, text)| match text {
            Some(text) => preprocessor.add_text(path, text, None),
            None => preprocessor.add_file(path, None),
        });
        let Preprocessor { tokens, paths: files, .. } = preprocessor;
        if let Err(Failure::Error(error) | Failure::Fatal(error)) = scanned {
            diagnostics.push(error);
        }
        // With tokens or whole files missing, the parser's errors would mislead.
        if !diagnostics.is_empty() {
            return Reading { records: Err(diagnostics), files, dumps: Vec::new() };
        }

        let mut evaluator = Evaluator::new(store);
        let parsed = super::parse::parse(tokens, &mut evaluator);
        let Evaluator { mut store, mut diagnostics, dumps, .. } = evaluator;
        store.unhide();
        if let Err(Failure::Error(error) | Failure::Fatal(error)) = parsed {
            diagnostics.push(error);
        }
        let records = if diagnostics.is_empty() { Ok(Records { store }) } else { Err(diagnostics) };
        Reading { records, files, dumps }
    }
}
