//! Mistakes in a file, and how they are shown.

use super::Span;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// One mistake and its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The text at fault.
    pub span: Span,
    /// What is wrong with it.
    pub message: String,
    label: Option<String>,
    help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), label: None, help: None }
    }

    /// Adds words beside the underline.
    pub(crate) fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the one of `known` that is nearest to `name`, if any is near.
    pub(crate) fn suggesting<'a>(self, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        const LONGEST_COMPARED: usize = 100;
        let allowed = name.len().div_ceil(3);
        let nearest = known
            .filter(|other| {
                name.len() <= LONGEST_COMPARED && other.len().abs_diff(name.len()) <= allowed
            })
            .map(|other| (strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase()), other))
            .min();
        match nearest {
            Some((distance, other)) if distance <= allowed => {
                self.with_help(format!("did you mean `{other}`?"))
            }
            _ => self,
        }
    }
}

/// Draws `errors` in `source`, the text of the file `path`, as rustc would.
pub fn render(errors: &[Diagnostic], path: &str, source: &str, colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let draw = |error: &Diagnostic| {
        let underline =
            AnnotationKind::Primary.span(error.span.clone()).label(error.label.as_deref());
        let group = Group::with_title(Level::ERROR.primary_title(&error.message))
            .element(Snippet::source(source).path(path).annotation(underline))
            .elements(error.help.iter().map(|help| Level::HELP.message(help)));
        renderer.render(&[group])
    };
    errors.iter().map(draw).collect::<Vec<_>>().join("\n\n")
}
