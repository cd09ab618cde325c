//! `.macro`: defining one, and expanding it.

use heapless::Vec;

use super::Parser;
use super::arguments::{Binding, argument, substitute};
use super::cursor::Cursor;
use super::error::{Problem, Refusal, Span};
use super::names::{Kind, MEANING, Record, WALK};
use crate::asm::Error;

pub(super) const MAX_PARAMETERS: usize = 32;

// The words of a definition, which runs from after the macro's name to before its `.endm`.
/// The included file that it is in, or zero for the source.
const FILE: u32 = 0;
const START: u32 = 1;
const LEN: u32 = 2;
/// One that is in an expansion would not outlast it, so it follows these words. This is the room.
const COPIED_BYTES: u32 = 3;
const WORDS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Qualifier {
    Optional,
    Required,
    /// Takes the rest of the statement.
    Variable,
}

#[derive(Default)]
struct Parameters<'t> {
    /// Each with its default, until an argument replaces that.
    bindings: Vec<Binding<'t>, MAX_PARAMETERS>,
    qualifiers: Vec<Qualifier, MAX_PARAMETERS>,
}

impl<'t> Parameters<'t> {
    fn read(&mut self, cursor: &mut Cursor<'t>) -> Result<(), Refusal> {
        cursor.eat(b',');
        while !cursor.at_statement_end() {
            if self.qualifiers.last() == Some(&Qualifier::Variable) {
                return Err(cursor.refuse(Problem::Expected("no parameter after a `:vararg`")));
            }
            let span = cursor.name("the name of a parameter")?;
            let name = cursor.text(span);
            if self.position(name).is_some() {
                return Err(span.refuse(Problem::Redefined));
            }
            let qualifier = match cursor.eat(b':') {
                false => Qualifier::Optional,
                true if cursor.eat_text("req") => Qualifier::Required,
                true if cursor.eat_text("vararg") => Qualifier::Variable,
                true => return Err(cursor.refuse(Problem::Expected("`req` or `vararg`"))),
            };
            let value = if cursor.eat(b'=') { argument(cursor) } else { "" };
            cursor.eat(b',');
            if self.bindings.push(Binding { name, value }).is_err() {
                return Err(span.refuse(Problem::TooManyParameters));
            }
            _ = self.qualifiers.push(qualifier);
        }
        Ok(())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.bindings.iter().position(|binding| binding.name == name)
    }

    /// Reads the arguments of a use of the macro called `name`.
    fn bind(&mut self, mut cursor: Cursor<'t>, name: Span) -> Result<(), Refusal> {
        let (mut next, mut given) = (0usize, 0u32);
        while cursor.has_token() {
            let mut after = cursor;
            let index = match after.word() {
                Some(key) if after.eat(b'=') && after.peek() != Some(b'=') => {
                    cursor = after;
                    self.position(cursor.text(key)).ok_or(key.refuse(Problem::UnknownParameter))?
                }
                _ => next,
            };
            next = index.wrapping_add(1);
            let (Some(binding), Some(&qualifier)) =
                (self.bindings.get_mut(index), self.qualifiers.get(index))
            else {
                return Err(cursor.refuse(Problem::Expected("no more arguments for this macro")));
            };
            let value = if qualifier == Qualifier::Variable {
                let rest = cursor.pass_until(None);
                cursor.text(rest)
            } else {
                argument(&mut cursor)
            };
            cursor.eat(b',');
            if !value.is_empty() {
                binding.value = value;
                given |= 1u32.wrapping_shl(index as u32);
            }
        }
        let is_missing = |(index, qualifier): (usize, &Qualifier)| {
            *qualifier == Qualifier::Required && given.wrapping_shr(index as u32) & 1 == 0
        };
        match self.qualifiers.iter().enumerate().position(is_missing) {
            Some(index) => Err(name.refuse(Problem::MissingArgument(index as u8))),
            None => Ok(()),
        }
    }
}

impl<'a: 'e, 'e> Parser<'a, 'e> {
    #[inline(never)]
    pub(super) fn define_macro(&mut self, directive: Span) -> Result<(), Refusal> {
        let name = self.cursor.name("the name of a macro")?;
        if self.find_macro(name).is_some() {
            return Err(name.refuse(Problem::Redefined));
        }
        let start = self.cursor.offset();
        Parameters::default().read(&mut self.cursor)?;
        let body = self.cursor.block(directive, &[".macro"], ".endm")?;
        let span = Span::new(start, body.range().end.wrapping_sub(start));

        let file = self.open_name(Kind::File);
        let is_lasting = file.is_some() || self.texts.is_in_source();
        let copied = if is_lasting { "" } else { self.cursor.text(span) };
        let (record, buffer) = (self.intern(name, Kind::Macro), &mut self.buffer);
        let fits = |old: &Record| match old.get(buffer, COPIED_BYTES) as usize {
            0 => is_lasting,
            room => !is_lasting && room >= copied.len(),
        };
        let definition = record.link(buffer, MEANING).filter(fits).or_else(|| {
            let new =
                Record(buffer.allocate(copied.len().div_ceil(4).wrapping_add(WORDS as usize))?);
            new.set(buffer, COPIED_BYTES, copied.len() as u32);
            Some(new)
        });
        let definition = definition.ok_or(name.refuse(Error::ScratchFull))?;
        definition.set(buffer, FILE, file.map_or(0, |file| file.0));
        definition.set(buffer, START, span.start.wrapping_sub(self.cursor.whole().start));
        definition.set(buffer, LEN, span.len);
        buffer.set_bytes(definition.0.wrapping_add(WORDS), copied.as_bytes());
        record.set(buffer, MEANING, definition.0);
        record.set(buffer, WALK, self.walk.number);
        Ok(())
    }

    pub(super) fn purge_macro(&mut self) -> Result<(), Refusal> {
        let name = self.cursor.name("the name of a macro")?;
        let record = self.find_macro(name).ok_or(name.refuse(Problem::Undefined))?;
        record.set(&mut self.buffer, WALK, 0);
        Ok(())
    }

    /// `.exitm`. In an `.irp` it leaves just that, as in other assemblers.
    pub(super) fn exit_macro(&mut self, directive: Span) -> Result<(), Refusal> {
        self.cursor.expect_statement_end()?;
        if self.mode.repeats.len() > self.outer_repeats() {
            // They would leave just the `.rept`.
            return Err(directive.refuse(Problem::Expected("`.endr` first")));
        } else if self.open_name(Kind::File).is_some() || self.leave_text().is_none() {
            return Err(directive.refuse(Problem::Unmatched));
        }
        Ok(())
    }

    pub(super) fn find_macro(&self, name: Span) -> Option<Record> {
        let record = self.names.find(&self.buffer, self.cursor.text(name), Kind::Macro);
        record.filter(|record| record.get(&self.buffer, WALK) == self.walk.number)
    }

    #[inline(never)]
    pub(super) fn expand_macro(&mut self, record: Record, name: Span) -> Result<(), Refusal> {
        let (arguments, count) = (self.cursor, self.mode.expanded_macros);
        self.cursor.pass_until(None);
        self.mode.expanded_macros = count.wrapping_add(1);
        let definition = Record(record.get(&self.buffer, MEANING));
        self.texts.charge(definition.get(&self.buffer, LEN) as usize, 0, name)?;
        self.enter_expansion(name, Some(record), &|parser, write| {
            let text = parser.definition(definition).ok_or(name.refuse(Problem::NoSuchFile))?;
            let (mut cursor, mut parameters) = (Cursor::new(text, 0), Parameters::default());
            parameters.read(&mut cursor).map_err(|why| name.refuse(why.problem))?;
            parameters.bind(arguments, name)?;
            substitute(
                text.get(cursor.offset()..).unwrap_or(""),
                &parameters.bindings,
                count,
                write,
            );
            Ok(())
        })
    }

    fn definition(&self, definition: Record) -> Option<&str> {
        let field = |field| definition.get(&self.buffer, field);
        if field(COPIED_BYTES) != 0 {
            let copy = self.buffer.bytes(definition.0.wrapping_add(WORDS), field(LEN));
            return str::from_utf8(copy).ok();
        }
        let text = match definition.link(&self.buffer, FILE) {
            Some(file) => self.file_text(file)?,
            None => self.names.source(),
        };
        text.get(Span { start: field(START), len: field(LEN) }.range())
    }
}
