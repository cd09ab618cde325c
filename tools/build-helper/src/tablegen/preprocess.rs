//! Follows `include` and `#ifdef` to turn files into one list of tokens.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::failure::{Failure, Result, check_limit, fail};
use super::lexer::{Keyword, Lexer, Token};
use super::limits;
use super::store::Store;
use crate::source::{SourceFile, Span};
use crate::{Diagnostic, Diagnostics};

pub(super) struct Preprocessor<'a> {
    pub tokens: Vec<(Token, Span)>,
    /// Every file that was read.
    pub paths: Vec<PathBuf>,
    store: &'a mut Store,
    diagnostics: &'a mut Diagnostics,
    include_directories: &'a [PathBuf],
    provided: &'a HashMap<PathBuf, &'static str>,
    macros: HashSet<String>,
    /// The files being read, with the number of macros at the start of each. A file may include
    /// itself behind a guard, but with no new macro it would do so for ever.
    open: Vec<(PathBuf, usize)>,
    includes: usize,
    source_bytes: usize,
}

/// An `#ifdef` or `#ifndef` whose `#endif` is still to come.
struct Region {
    span: Span,
    /// Whether the text around the region is read.
    reachable: bool,
    taken: bool,
    in_else: bool,
}

fn is_live(regions: &[Region]) -> bool {
    regions.last().is_none_or(|region| region.reachable && region.taken)
}

impl<'a> Preprocessor<'a> {
    pub fn new(
        store: &'a mut Store,
        diagnostics: &'a mut Diagnostics,
        include_directories: &'a [PathBuf],
        macros: &[String],
        provided: &'a HashMap<PathBuf, &'static str>,
    ) -> Preprocessor<'a> {
        Preprocessor {
            tokens: Vec::new(),
            paths: Vec::new(),
            store,
            diagnostics,
            include_directories,
            provided,
            macros: macros.iter().cloned().collect(),
            open: Vec::new(),
            includes: 0,
            source_bytes: 0,
        }
    }

    pub fn add_file(&mut self, path: &Path, included_from: Option<Span>) -> Result<()> {
        if let Some(text) = self.provided.get(path) {
            return self.add_text(path, text.as_bytes(), included_from);
        }
        if !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
        let mut bytes = Vec::new();
        let most = limits::SOURCE_BYTES as u64 + 1;
        let read =
            std::fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
        match read {
            Ok(_) => self.add_text(path, &bytes, included_from),
            Err(cause) => {
                Err(file_error(&included_from, format!("cannot read {}: {cause}", path.display()))
                    .into())
            }
        }
    }

    pub fn add_text(
        &mut self,
        path: &Path,
        bytes: &[u8],
        included_from: Option<Span>,
    ) -> Result<()> {
        self.source_bytes += bytes.len();
        if self.source_bytes > limits::SOURCE_BYTES {
            let (path, limit) = (path.display(), limits::SOURCE_BYTES);
            let message = format!("too many bytes of source with {path}: the limit is {limit}");
            return Err(Failure::Fatal(file_error(&included_from, message)));
        }
        let text = crate::text::decode(bytes).into();
        let identity = (path.canonicalize().unwrap_or_else(|_| path.to_owned()), self.macros.len());
        if self.open.contains(&identity) {
            let error = file_error(&included_from, format!("{} includes itself", path.display()));
            return Err(error.help("remove the cycle, or guard the file with `#ifndef`").into());
        }
        self.open.push(identity);
        let result =
            self.scan(&Arc::new(SourceFile { path: path.to_owned(), text, included_from }));
        self.open.pop();
        result
    }

    fn scan(&mut self, file: &Arc<SourceFile>) -> Result<()> {
        let mut lexer = Lexer::new(file);
        let mut regions = Vec::new();
        let mut errors = 0;
        while !lexer.at_end() {
            match self.step(&mut lexer, &mut regions) {
                Err(Failure::Error(error)) => {
                    self.diagnostics.push(error);
                    errors += 1;
                    if errors > limits::ERRORS {
                        return Err(Failure::Consequence);
                    }
                }
                other => other?,
            }
        }
        match regions.pop() {
            Some(region) => fail(&region.span, "this has no `#endif` in its file"),
            None => Ok(()),
        }
    }

    fn step(&mut self, lexer: &mut Lexer<'_>, regions: &mut Vec<Region>) -> Result<()> {
        lexer.skip_blanks()?;
        let start = lexer.position();
        if let Some(word) = lexer.directive() {
            self.directive(word, lexer.span_from(start), lexer, regions)?;
        } else if lexer.at_end() || !is_live(regions) {
            lexer.skip_line();
        } else {
            match lexer.token(self.store)? {
                Token::Keyword(Keyword::Include) => self.include(lexer, start)?,
                token => self.tokens.push((token, lexer.span_from(start))),
            }
        }
        Ok(())
    }

    fn directive(
        &mut self,
        word: &str,
        span: Span,
        lexer: &mut Lexer<'_>,
        regions: &mut Vec<Region>,
    ) -> Result<()> {
        let reachable = is_live(regions);
        match (word, regions.last_mut()) {
            ("#define", _) if reachable => drop(self.macros.insert(lexer.macro_name()?.to_owned())),
            ("#define", _) => lexer.skip_line(),
            ("#ifdef" | "#ifndef", _) => {
                let taken = self.macros.contains(lexer.macro_name()?) == (word == "#ifdef");
                regions.push(Region { span, reachable, taken, in_else: false });
            }
            (_, None) => {
                return fail(&span, format!("`{word}` has no `#ifdef` or `#ifndef` in its file"));
            }
            ("#else", Some(region)) if region.in_else => {
                let error = Diagnostic::error(&span, "a second `#else`");
                return Err(error.note_at(&region.span, "for this test").into());
            }
            ("#else", Some(region)) => (region.taken, region.in_else) = (!region.taken, true),
            _ => drop(regions.pop()),
        }
        Ok(lexer.end_of_directive()?)
    }

    fn include(&mut self, lexer: &mut Lexer<'_>, start: usize) -> Result<()> {
        let keyword = lexer.span_from(start);
        lexer.skip_blanks()?;
        let token = if lexer.at_end() { Token::End } else { lexer.token(self.store)? };
        let Token::String(name) = token else {
            return fail(&keyword, "expected a file name in quotes after `include`");
        };
        let span = lexer.span_from(start);
        self.includes += 1;
        check_limit(self.includes, limits::INCLUDES, "includes", &span)?;
        check_limit(self.open.len(), limits::INCLUDE_DEPTH, "nested includes", &span)?;
        let path = self.find(self.store.text(name), &span)?;
        self.add_file(&path, Some(span))
    }

    /// Looks beside the including file, then in the include directories.
    fn find(&self, name: &str, span: &Span) -> Result<PathBuf> {
        let beside = span.file.path.parent().unwrap_or(Path::new(""));
        let directories =
            [beside].into_iter().chain(self.include_directories.iter().map(PathBuf::as_path));
        let candidates: Vec<PathBuf> = directories.map(|directory| directory.join(name)).collect();
        if let Some(found) =
            candidates.iter().find(|&path| self.provided.contains_key(path) || path.is_file())
        {
            return Ok(found.clone());
        }
        let mut error = Diagnostic::error(span, format!("cannot find `{name}`"));
        let mut neighbours = Vec::new();
        for candidate in &candidates {
            error = error.note(format!("looked for {}", candidate.display()));
            let entries =
                Path::new(".").join(candidate).parent().and_then(|parent| parent.read_dir().ok());
            for entry in entries.into_iter().flatten().flatten() {
                neighbours
                    .push(Path::new(name).with_file_name(entry.file_name()).display().to_string());
            }
        }
        Err(error.did_you_mean(name, neighbours).into())
    }
}

fn file_error(included_from: &Option<Span>, message: String) -> Diagnostic {
    match included_from {
        Some(span) => Diagnostic::error(span, message),
        None => Diagnostic::unlocated(message),
    }
}
