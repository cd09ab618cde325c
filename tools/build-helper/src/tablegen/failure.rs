//! Why a statement was abandoned.

use crate::Diagnostic;
use crate::source::{Location, Span};

pub(super) type Result<T> = std::result::Result<T, Failure>;

pub(super) enum Failure {
    /// Reading goes on with the next statement.
    Error(Diagnostic),
    /// Reading ends.
    Fatal(Diagnostic),
    /// A consequence of an error that is already reported.
    Consequence,
}

impl Failure {
    /// Notes that the failure came up while building the record at `location`.
    pub fn within(mut self, location: &Location) -> Failure {
        if let Failure::Error(error) | Failure::Fatal(error) = &mut self {
            error.expanded_from(location);
        }
        self
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Failure {
        Failure::Error(error)
    }
}

pub(super) fn fail<T>(span: &Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::error(span, message).into())
}

/// Ends the run if `amount` is over `limit`. `what` is a plural, such as "elements in a list".
pub(super) fn check_limit(amount: usize, limit: usize, what: &str, span: &Span) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    Err(Failure::Fatal(Diagnostic::error(span, format!("too many {what}: the limit is {limit}"))))
}
