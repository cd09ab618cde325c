//! Spec files in memory, and places in them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// One inclusion of a file. Including a file twice makes two of these.
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub included_from: Option<Span>,
}

/// A range of bytes in a file.
#[derive(Clone)]
pub(crate) struct Span {
    pub file: Arc<SourceFile>,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`, if they are in one file.
    pub fn to(&self, last: &Span) -> Span {
        let end = if Arc::ptr_eq(&self.file, &last.file) { last.end } else { self.end };
        Span { file: self.file.clone(), start: self.start, end: end.max(self.end) }
    }

    pub fn shares_line_with(&self, other: &Span) -> bool {
        let between = self.start.min(other.start) as usize..self.start.max(other.start) as usize;
        Arc::ptr_eq(&self.file, &other.file) && !self.file.text[between].contains('\n')
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    fn text_before(&self) -> &str {
        &self.file.text[..self.start as usize]
    }

    pub fn line(&self) -> usize {
        self.text_before().bytes().filter(|&byte| byte == b'\n').count() + 1
    }

    pub fn column(&self) -> usize {
        self.text_before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Span) -> bool {
        Arc::ptr_eq(&self.file, &other.file) && self.range() == other.range()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file.path.display(), self.line(), self.column())
    }
}

/// A place in the spec, with the `defm`s and includes that led there.
///
/// It displays as `file:line:column`.
#[derive(Clone, PartialEq)]
pub struct Location {
    pub(crate) span: Span,
    /// The `defm`s and class instances that were being expanded, innermost first.
    pub(crate) expansions: Vec<Span>,
}

impl Location {
    /// The file's path, as it was found.
    pub fn path(&self) -> &Path {
        &self.span.file.path
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.span.line()
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.span.column()
    }
}

impl From<&Span> for Location {
    fn from(span: &Span) -> Location {
        Location { span: span.clone(), expansions: Vec::new() }
    }
}

impl From<&Location> for Location {
    fn from(location: &Location) -> Location {
        location.clone()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.span.fmt(f)
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
