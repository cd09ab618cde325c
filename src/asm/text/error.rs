//! Errors in assembly text, and where they are.

use core::fmt;
use core::ops::Range;

use super::macros::MAX_PARAMETERS;
use super::section::MAX_WALKS;
use super::texts::MAX_REPEATED_BYTES;
use crate::TargetError;
use crate::asm::Error;

/// Bytes of a text, by the offsets that its cursor gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) len: u32,
}

impl Span {
    pub(super) fn new(start: usize, len: usize) -> Span {
        Span { start: start as u32, len: len as u32 }
    }

    /// Whether `offset` is in it or at its end.
    pub(super) fn reaches(self, offset: u32) -> bool {
        offset.wrapping_sub(self.start) <= self.len
    }

    pub(super) fn range(self) -> Range<usize> {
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
    OutOfRange {
        value: i64,
        min: i64,
        max: i64,
    },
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
    TooDeep {
        what: &'static str,
        limit: u32,
    },
    Target(TargetError),
    FloatOverflow,
    NoSuchFile,
    TooManyParameters,
    UnknownParameter,
    /// The index of the parameter.
    MissingArgument(u8),
    Stopped,
    Unsettled,
    TooRepetitive,
    TooManySections,
    TakenForRegister,
}

impl Problem {
    pub(super) const fn too_deep(what: &'static str, limit: u32) -> Problem {
        Problem::TooDeep { what, limit }
    }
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

/// The start of a text, for a message. It displays in backticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Excerpt<const BYTES: usize> {
    bytes: [u8; BYTES],
    /// The length of the whole text, or 255 if that is less.
    len: u8,
}

impl<const BYTES: usize> Excerpt<BYTES> {
    fn new(text: &[u8]) -> Self {
        let bytes = core::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        Excerpt { bytes, len: text.len().try_into().unwrap_or(u8::MAX) }
    }

    fn as_str(&self) -> &str {
        let bytes = self.bytes.get(..self.len.into()).unwrap_or(&self.bytes);
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
    }
}

impl<const BYTES: usize> fmt::Display for Excerpt<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        quote(f, self.as_str(), usize::from(self.len) > BYTES)
    }
}

fn quote(f: &mut fmt::Formatter<'_>, text: &str, is_cut: bool) -> fmt::Result {
    f.write_str("`")?;
    for character in text.chars() {
        if character.is_control() {
            write!(f, "{}", character.escape_default())?;
        } else {
            write!(f, "{character}")?;
        }
    }
    f.write_str(if is_cut { "...`" } else { "`" })
}

/// A line of a macro or of an included file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    name: Excerpt<16>,
    /// In bytes, which keeps an error small. Lines count from 1.
    line: [u8; 4],
}

impl Origin {
    pub(super) const NONE: Origin =
        Origin { name: Excerpt { bytes: [0; 16], len: 0 }, line: [0; 4] };

    /// Of a path, it keeps the last part.
    pub(super) fn new(name: &[u8], line: u32) -> Origin {
        let name = name.rsplit(|&byte| byte == b'/').next().unwrap_or(name);
        Origin { name: Excerpt::new(name), line: line.to_le_bytes() }
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>, kind: &str) -> fmt::Result {
        match u32::from_le_bytes(self.line) {
            0 => Ok(()),
            line => write!(f, " (in line {line} of the {kind} {})", self.name),
        }
    }
}

/// The line and the column of what follows `before`.
pub(super) fn place_of(before: &str) -> (u32, u32) {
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
    (line, column)
}

/// The first mistake in assembly text. It displays as `LINE:COLUMN: MESSAGE`.
///
/// For a mistake in a macro or an included file, the place is that of the statement in the source
/// which led there, and the message names the line within.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextError {
    refusal: Refusal,
    line: u32,
    column: u32,
    excerpt: Excerpt<24>,
    in_macro: Origin,
    in_file: Origin,
}

impl TextError {
    pub(super) fn new(
        refusal: Refusal,
        wrong: &str,
        (line, column): (u32, u32),
        in_macro: Origin,
        in_file: Origin,
    ) -> TextError {
        let excerpt = Excerpt::new(wrong.as_bytes());
        TextError { refusal, line, column, excerpt, in_macro, in_file }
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
        fmt::from_fn(|f| {
            self.describe(f)?;
            self.in_macro.describe(f, "macro")?;
            self.in_file.describe(f, "file")
        })
    }

    fn describe(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = fmt::from_fn(|f| match self.excerpt.len {
            0 => f.write_str("the end of the statement"),
            _ => write!(f, "{}", self.excerpt),
        });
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
            Problem::TooDeep { what, limit } => {
                return write!(f, "nested too deeply: the limit for {what} is {limit} levels");
            }
            Problem::TooRepetitive => {
                let limit = MAX_REPEATED_BYTES >> 20;
                return write!(
                    f,
                    "repeats, macros and included files may add at most {limit} MiB of text in all"
                );
            }
            Problem::Target(error) => return write!(f, "{error}"),
            Problem::TooManyParameters => {
                return write!(f, "a macro may have at most {MAX_PARAMETERS} parameters");
            }
            Problem::MissingArgument(index) => {
                return write!(f, "the macro {text} requires argument {}", index.wrapping_add(1));
            }
            Problem::Stopped => return write!(f, "the text reports an error: {}", self.excerpt),
            Problem::Unsettled => {
                return f.write_str("the sizes of LEB128 numbers keep changing each other");
            }
            Problem::FloatOverflow => "is too large for this type of float",
            Problem::NoSuchFile => "is not a file that can be included",
            Problem::UnknownParameter => "is not a parameter of this macro",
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
        let excerpt = self.excerpt.as_str();
        defmt::write!(f, "{}:{}: {} at `{=str}`", self.line, self.column, problem, excerpt);
    }
}
