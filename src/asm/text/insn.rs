//! `.insn`: an instruction that the spec lacks, given as its fields or as a number.

use super::Parser;
use super::cursor::Lowercase;
use super::error::{Problem, Refusal, Span};
use super::expression::Value;
use super::instruction::Argument;
use crate::asm::Error;
use crate::{Feature, Reg};

/// One way to write a format's operands.
struct Format {
    name: &'static str,
    size: usize,
    fields: &'static [Field],
}

struct Field {
    kind: FieldKind,
    /// Whether it is written in brackets after the field before it.
    is_base: bool,
    /// Where each bit of the value goes, from the lowest up, or `NOT_ENCODED` if it must be 0.
    bits: &'static [u8],
}

const NOT_ENCODED: u8 = u8::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldKind {
    Opcode,
    /// A register of either file whose number is at least this, and fits above it.
    Register(u8),
    Unsigned,
    Signed,
    Destination,
}

include!(concat!(env!("OUT_DIR"), "/insn_formats.rs"));

impl Parser<'_, '_> {
    pub(super) fn insn(&mut self) -> Result<(), Refusal> {
        let start = self.cursor.offset();
        let mut operands = self.cursor;
        let name = Lowercase::new(operands.word().map_or("", |name| operands.text(name)));
        let mut refusal = None::<Refusal>;
        for format in FORMATS.iter().filter(|format| format.name == name.as_str()) {
            self.cursor = operands;
            match self.insn_fields(format) {
                Ok(word) => return self.emit_insn(word, format.size, start),
                Err(new) if refusal.is_some_and(|old| old.span.start >= new.span.start) => {}
                Err(new) => refusal = Some(new),
            }
        }
        refusal.map_or_else(|| self.insn_number(start), Err)
    }

    /// `.insn VALUE` or `.insn LENGTH, VALUE`.
    fn insn_number(&mut self, start: usize) -> Result<(), Refusal> {
        let first = self.constant(0, u32::MAX.into())? as u32;
        if !self.cursor.eat(b',') {
            return self.emit_insn(first, instruction_size(first), start);
        }
        let word = self.constant(0, u32::MAX.into())? as u32;
        self.emit_insn(word, first as usize, start)
    }

    fn emit_insn(&mut self, word: u32, size: usize, start: usize) -> Result<(), Refusal> {
        let span = self.cursor.span_from(start);
        if size == 0 || size != instruction_size(word) || (size == 2 && word > u16::MAX.into()) {
            return Err(span.refuse(Problem::WrongLength));
        }
        if size == 2 && !self.target().has(Feature::Zca) {
            return Err(span.refuse(Problem::NeedsCompression));
        }
        self.fill(1, size, word.into());
        Ok(())
    }

    fn insn_fields(&mut self, format: &Format) -> Result<u32, Refusal> {
        let mut word = 0;
        for (index, field) in format.fields.iter().enumerate() {
            if index != 0 {
                self.cursor.expect(if field.is_base { b'(' } else { b',' })?;
            }
            let argument = self.insn_argument(field)?;
            if field.is_base {
                self.cursor.expect(b')')?;
            }
            word |=
                field.insert(self.resolve(argument, field.range())?.unwrap_or(0), argument.span)?;
        }
        self.cursor.expect_statement_end()?;
        Ok(word)
    }

    fn insn_argument(&mut self, field: &Field) -> Result<Argument, Refusal> {
        let mut after = self.cursor;
        let span = after.word().unwrap_or_default();
        let named = |value: u32| Argument {
            value: Value::Number(value.into()),
            span,
            is_destination: false,
        };
        match field.kind {
            FieldKind::Destination => self.destination(),
            FieldKind::Register(first) => {
                let (register, _) = self.register()?;
                self.insn_register(register, first, field, span).map(named)
            }
            FieldKind::Opcode => {
                let name = after.text(span);
                match OPCODES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
                    Some(&(_, opcode)) => {
                        self.cursor = after;
                        Ok(named(opcode.into()))
                    }
                    // The length is checked before any patch walk.
                    None => self.constant(0, u8::MAX.into()).map(|opcode| named(opcode as u32)),
                }
            }
            FieldKind::Unsigned | FieldKind::Signed => self.immediate(),
        }
    }

    fn insn_register(
        &self,
        register: Reg,
        first: u8,
        field: &Field,
        span: Span,
    ) -> Result<u32, Refusal> {
        if !self.target().has_register(register) {
            return Err(span.refuse(Error::Register(register)));
        }
        let number = register.number().checked_sub(first.into());
        let number = number.filter(|number| number.wrapping_shr(field.bits.len() as u32) == 0);
        number.ok_or(span.refuse(Problem::Expected("a register that 16-bit instructions can name")))
    }
}

impl Field {
    fn range(&self) -> (i32, i32) {
        let count = 1i32.wrapping_shl(self.bits.len() as u32);
        let is_signed = matches!(self.kind, FieldKind::Signed | FieldKind::Destination);
        let min = if is_signed { count.wrapping_neg() >> 1 } else { 0 };
        (min, min.wrapping_add(count).wrapping_sub(1))
    }

    fn insert(&self, value: i32, span: Span) -> Result<u32, Refusal> {
        let (min, max) = self.range();
        span.in_range(value.into(), min.into(), max.into())?;
        let zeros = self.bits.iter().take_while(|&&bit| bit == NOT_ENCODED).count() as u32;
        if value.trailing_zeros() < zeros {
            return Err(span.refuse(Problem::NotMultiple(1u32.wrapping_shl(zeros))));
        }
        let bits = self.bits.iter().enumerate();
        Ok(bits.fold(0, |word, (from, &to)| {
            word | ((value as u32).wrapping_shr(from as u32) & 1).wrapping_shl(to.into())
        }))
    }
}

/// The length that an instruction's low bits announce; 0 if it is over 32 bits.
fn instruction_size(word: u32) -> usize {
    if word & WORD_MARK != WORD_MARK {
        2
    } else if word & LONG_MARK != LONG_MARK {
        4
    } else {
        0
    }
}
