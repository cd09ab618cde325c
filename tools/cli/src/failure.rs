//! How a command fails, and the exit status for each way.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use rvjit_build::{Diagnostic, Diagnostics};

use crate::output::errors_in_colour;

const REFUSED: u8 = 1;
const USAGE: u8 = 2;
const TRAPPED: u8 = 3;

/// Why a command stopped.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    /// Ready to print; empty if there is nothing to say.
    text: String,
}

impl Failure {
    /// The input is wrong, or a file cannot be read or written.
    pub fn refused(message: impl Display) -> Failure {
        Failure::new(REFUSED, message)
    }

    /// The command line is wrong.
    pub fn usage(message: impl Display) -> Failure {
        Failure::new(USAGE, message)
    }

    /// The program that was run trapped.
    pub fn trapped(message: impl Display) -> Failure {
        Failure::new(TRAPPED, message)
    }

    /// The program that was run chose this status, which is not zero. One that is too large for
    /// the system must not pass for success.
    pub fn exited(status: u32) -> Failure {
        Failure { status: status.try_into().unwrap_or(u8::MAX), text: String::new() }
    }

    /// The input is wrong, and `text` already draws each error.
    pub fn rendered(text: String) -> Failure {
        Failure { status: REFUSED, text }
    }

    pub(crate) fn is_refusal(&self) -> bool {
        self.status == REFUSED && !self.text.is_empty()
    }

    pub(crate) fn with_note(self, note: impl Display) -> Failure {
        Failure { text: format!("{}\nnote: {note}", self.text.trim_end()), ..self }
    }

    fn new(status: u8, message: impl Display) -> Failure {
        let label = if errors_in_colour() { "\x1b[1;91merror\x1b[0m" } else { "error" };
        Failure { status, text: format!("{label}: {message}") }
    }

    /// Prints the message and gives the exit status.
    pub fn report(self) -> ExitCode {
        if !self.text.is_empty() {
            // With standard error closed, the status is all that we can give.
            let _ = writeln!(io::stderr(), "{}", self.text.trim_end());
        }
        ExitCode::from(self.status)
    }
}

/// For writes to standard output. A reader that has seen enough, such as `head`, is no error.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure { status: 0, text: String::new() },
            _ => Failure::refused(format_args!("cannot write the output: {error}")),
        }
    }
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Failure {
        Failure::rendered(diagnostics.render(errors_in_colour()))
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Diagnostics::from(diagnostic).into()
    }
}
