//! Mistakes in a spec, and how they are shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Location, Span};

/// Errors beyond this many are counted but not shown.
const MAX_SHOWN: usize = 50;
/// Runaway recursion has a long chain of expansions; its two ends tell the story.
const MAX_EXPANSIONS_SHOWN: usize = 6;

/// One error, with its place and any notes.
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Diagnostic(Box<Parts>);

#[derive(Clone, PartialEq)]
struct Parts {
    message: String,
    location: Option<Location>,
    related: Vec<(Location, String)>,
    notes: Vec<String>,
    helps: Vec<String>,
}

impl Diagnostic {
    /// An error at `location`, which may be a [`Record`](crate::tablegen::Record).
    pub fn error(location: impl Into<Location>, message: impl Into<String>) -> Diagnostic {
        let mut error = Diagnostic::unlocated(message);
        error.0.location = Some(location.into());
        error
    }

    /// An error that belongs to no line of the spec.
    pub fn unlocated(message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Parts {
            message: message.into(),
            location: None,
            related: Vec::new(),
            notes: Vec::new(),
            helps: Vec::new(),
        }))
    }

    /// Adds a line of explanation.
    pub fn note(mut self, text: impl Into<String>) -> Diagnostic {
        self.0.notes.push(text.into());
        self
    }

    /// Shows a second place, such as the other party to a conflict.
    pub fn note_at(mut self, location: impl Into<Location>, text: impl Into<String>) -> Diagnostic {
        self.0.related.push((location.into(), text.into()));
        self
    }

    /// Says what to change.
    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.0.helps.push(text.into());
        self
    }

    /// Suggests the candidate nearest to `name`, if one is near.
    pub fn did_you_mean<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Diagnostic {
        match nearest(name, candidates) {
            Some(found) => self.help(format!("did you mean `{found}`?")),
            None => self,
        }
    }

    /// Extends the chain of expansions with `outer`, the record in which the error came up.
    pub(crate) fn expanded_from(&mut self, outer: &Location) {
        let Some(location) = &mut self.0.location else { return };
        for span in [&outer.span].into_iter().chain(&outer.expansions) {
            if !location.span.shares_line_with(span) && !location.expansions.contains(span) {
                location.expansions.push(span.clone());
            }
        }
    }

    /// The headline.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where the mistake is.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// The error as rustc would draw it.
    pub fn render(&self, colour: bool) -> String {
        let Parts { message, location, related, notes, helps } = &*self.0;
        let mut main = Group::with_title(Level::ERROR.primary_title(message));
        let mut more = Vec::new();
        if let Some(location) = location {
            main = main.element(excerpt(&location.span));
            let count = location.expansions.len();
            for (index, span) in location.expansions.iter().enumerate() {
                if index < MAX_EXPANSIONS_SHOWN - 1 || index + 1 == count {
                    more.push(side_note("expanded from here", span));
                }
            }
            let outermost = location.expansions.last().unwrap_or(&location.span);
            let mut include = &outermost.file.included_from;
            while let Some(span) = include {
                main = main.element(Level::NOTE.message(format!("included from {span}")));
                include = &span.file.included_from;
            }
        }
        main = main.elements(notes.iter().map(|text| Level::NOTE.message(text)));
        main = main.elements(helps.iter().map(|text| Level::HELP.message(text)));
        for (location, text) in related {
            let expansions = location.expansions.iter().take(MAX_EXPANSIONS_SHOWN);
            let chain = expansions.map(|span| Level::NOTE.message(format!("expanded from {span}")));
            more.push(side_note(text, &location.span).elements(chain));
        }
        more.insert(0, main);
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&more)
    }
}

fn side_note<'a>(text: &'a str, span: &'a Span) -> Group<'a> {
    Group::with_title(Level::NOTE.primary_title(text)).element(excerpt(span))
}

fn excerpt(span: &Span) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    Snippet::source(&*span.file.text)
        .path(span.file.path.to_string_lossy())
        .annotation(AnnotationKind::Primary.span(span.range()))
}

/// The candidate within a few edits of `name`. Ties go to the first in alphabetical order, so that
/// the answer does not depend on the order of a hash table.
fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<String> {
    const LONGEST_COMPARED: usize = 100;
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let allowed = (name.len() / 3).max(1);
    let wanted = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|other| other.as_ref().len().abs_diff(name.len()) <= allowed)
        .filter(|other| other.as_ref() != name)
        .map(|other| (strsim::osa_distance(&wanted, &other.as_ref().to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed && distance < name.len())
        .map(|(distance, other)| (distance, other.as_ref().to_owned()))
        .min()
        .map(|(_, other)| other)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}

/// All the errors of one run.
#[derive(Clone, Default)]
pub struct Diagnostics {
    shown: Vec<Diagnostic>,
    hidden: usize,
}

impl Diagnostics {
    /// No errors yet.
    pub fn new() -> Diagnostics {
        Diagnostics::default()
    }

    /// Records an error, unless the very same one is already there.
    pub fn push(&mut self, error: Diagnostic) {
        if self.shown.contains(&error) {
            return;
        }
        if self.shown.len() < MAX_SHOWN {
            self.shown.push(error);
        } else {
            self.hidden += 1;
        }
    }

    /// Returns the value, or records the error so that the caller can go on to the next record.
    pub fn check<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|error| self.push(error)).ok()
    }

    /// Whether there was no error.
    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// How many errors there were.
    pub fn len(&self) -> usize {
        self.shown.len() + self.hidden
    }

    /// The errors that are shown, in the order found.
    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.shown.iter()
    }

    /// The errors as rustc would draw them.
    pub fn render(&self, colour: bool) -> String {
        let mut parts: Vec<String> = self.iter().map(|error| error.render(colour)).collect();
        if self.hidden > 0 {
            parts.push(format!("{} more errors are not shown", self.hidden));
        }
        parts.join("\n\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(error: Diagnostic) -> Diagnostics {
        Diagnostics { shown: vec![error], hidden: 0 }
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
