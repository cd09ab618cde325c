//! Errors in assembly text, and where they are.

use core::fmt;
use core::ops::Range;

use super::directive::{MAX_OPTION_DEPTH, MAX_REPEAT_DEPTH, MAX_REPEATED_BYTES};
use super::expression::MAX_DEPTH;
use super::section::MAX_WALKS;
use crate::asm::Error;

/// Bytes of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) len: u32,
}

impl Span {
    pub(super) fn new(start: usize, len: usize) -> Span {
        Span { start: start as u32, len: len as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.start.saturating_add(self.len) as usize
    }

    pub(super) fn text(self, source: &str) -> &str {
        source.get(self.range()).unwrap_or_default()
    }

    pub(super) fn refuse(self, problem: impl Into<Problem>) -> Refusal {
        Refusal { problem: problem.into(), span: self }
    }

    pub(super) fn in_range(self, value: i64, min: i64, max: i64) -> Result<i64, Refusal> {
        if (min..=max).contains(&value) {
            Ok(value)
        } else {
            Err(self.refuse(Problem::OutOfRange { value, min, max }))
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(super) enum Problem {
    Assembler(Error),
    Expected(&'static str),
    ExpectedCharacter(u8),
    ExpectedKeyword(&'static str),
    OutOfRange { value: i64, min: i64, max: i64 },
    NotMultiple(u32),
    UnknownInstruction,
    UnknownDirective,
    UnknownCsr,
    Unsupported,
    Undefined,
    Redefined,
    Circular,
    NotConstant,
    BadNumber,
    BadEscape,
    UnclosedComment,
    DivisionByZero,
    Overflow,
    NoPcRelativeHigh,
    TemporaryInUse,
    WrongLength,
    NeedsCompression,
    Unmatched,
    TooDeep,
    TooRepetitive,
    TooManySections,
    TakenForRegister,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        Problem::Assembler(error)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Refusal {
    pub(super) problem: Problem,
    pub(super) span: Span,
}

/// The most bytes of the source that a message quotes.
const EXCERPT_BYTES: usize = 24;

/// The first mistake in assembly text. It displays as `LINE:COLUMN: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextError {
    refusal: Refusal,
    line: u32,
    column: u32,
    excerpt: [u8; EXCERPT_BYTES],
}

impl TextError {
    pub(super) fn new(refusal: Refusal, source: &str) -> TextError {
        let before = source.get(..refusal.span.start as usize).unwrap_or_default();
        let (mut line, mut column, mut previous) = (1u32, 1u32, '\0');
        for character in before.chars() {
            match character {
                '\n' if previous == '\r' => {}
                '\n' | '\r' => (line, column) = (line.saturating_add(1), 1),
                '\u{feff}' => {}
                _ => column = column.saturating_add(1),
            }
            previous = character;
        }
        let mut excerpt = [0; EXCERPT_BYTES];
        for (to, from) in excerpt.iter_mut().zip(refusal.span.text(source).bytes()) {
            *to = from;
        }
        TextError { refusal, line, column, excerpt }
    }

    /// The line of the mistake, counting from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// Its column in characters, counting from 1.
    pub fn column(&self) -> u32 {
        self.column
    }

    /// The bytes of the source that are wrong. The range is empty where something is missing.
    pub fn span(&self) -> Range<usize> {
        self.refusal.span.range()
    }

    /// The cause, if the typed assembler has it too. After [`Error::CodeMemoryFull`] or
    /// [`Error::ScratchFull`], try again with more.
    pub fn assembler_error(&self) -> Option<Error> {
        match self.refusal.problem {
            Problem::Assembler(error) => Some(error),
            _ => None,
        }
    }

    /// What is wrong, without the line and column.
    pub fn message(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.describe(f))
    }

    fn excerpt(&self) -> &str {
        let bytes = self.excerpt.get(..self.span().len()).unwrap_or(&self.excerpt);
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }

    fn quote(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.span().is_empty() {
            return f.write_str("the end of the statement");
        }
        f.write_str("`")?;
        for character in self.excerpt().chars() {
            if character.is_control() {
                write!(f, "{}", character.escape_default())?;
            } else {
                write!(f, "{character}")?;
            }
        }
        f.write_str(if self.span().len() > EXCERPT_BYTES { "...`" } else { "`" })
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = fmt::from_fn(|f| self.quote(f));
        let after_text = match self.refusal.problem {
            Problem::Assembler(error) => return write!(f, "{error}"),
            Problem::Expected(what) => return write!(f, "expected {what}, found {text}"),
            Problem::ExpectedCharacter(byte) => {
                return write!(f, "expected `{}`, found {text}", char::from(byte));
            }
            Problem::ExpectedKeyword(operand) => {
                return write!(f, "{text} is not a value that operand `{operand}` can have");
            }
            Problem::OutOfRange { value, min, max } => {
                return write!(f, "{text} must be from {min} to {max}, but is {value}");
            }
            Problem::NotMultiple(step) => return write!(f, "{text} must be a multiple of {step}"),
            Problem::TooDeep => {
                return write!(
                    f,
                    "nested too deeply: the limits are {MAX_DEPTH} open operators, \
                     {MAX_REPEAT_DEPTH} of `.rept` and {MAX_OPTION_DEPTH} of `.option push`"
                );
            }
            Problem::TooRepetitive => {
                let limit = MAX_REPEATED_BYTES >> 20;
                return write!(f, "`.rept` may repeat at most {limit} MiB of text in all");
            }
            Problem::TooManySections => {
                return write!(
                    f,
                    "at most {MAX_WALKS} sections may be written in pieces that interleave"
                );
            }
            Problem::TakenForRegister => {
                "was used as a register before it was defined; define it first"
            }
            Problem::UnclosedComment => return f.write_str("this comment has no closing `*/`"),
            Problem::UnknownInstruction => {
                "is not an instruction, or its extension's Cargo feature is off"
            }
            Problem::UnknownDirective => "is not a directive that this assembler has",
            Problem::UnknownCsr => "is not the name of a CSR on this target; give its number",
            Problem::Unsupported => "is not supported",
            Problem::Undefined => "is not defined",
            Problem::Redefined => "is already defined",
            Problem::Circular => "depends on itself, or on too long a chain of later symbols",
            Problem::NotConstant => "must be a constant that is known at this point",
            Problem::BadNumber => {
                "is not a number of at most 64 bits (a leading 0 means octal, 0x hex, 0b binary)"
            }
            Problem::BadEscape => "is not an escape for one byte",
            Problem::DivisionByZero => "divides by zero",
            Problem::Overflow => "does not fit in 64 bits",
            Problem::NoPcRelativeHigh => "must name the label of an instruction with `%pcrel_hi`",
            Problem::TemporaryInUse => {
                "cannot hold the address: it is `zero` or the value to store; name another register"
            }
            Problem::WrongLength => "has low bits that give an instruction of another length",
            Problem::NeedsCompression => {
                "is a 16-bit instruction, which needs the extension `c` or `zca`"
            }
            Problem::Unmatched => "has no partner",
        };
        write!(f, "{text} {after_text}")
    }
}

impl fmt::Display for TextError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message())
    }
}

impl core::error::Error for TextError {}

#[cfg(feature = "defmt")]
impl defmt::Format for TextError {
    fn format(&self, f: defmt::Formatter<'_>) {
        let problem = self.refusal.problem;
        defmt::write!(f, "{}:{}: {} at `{=str}`", self.line, self.column, problem, self.excerpt());
    }
}
