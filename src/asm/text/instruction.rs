//! Instructions and aliases from the spec: their operands are read as each candidate with the
//! mnemonic wants them, and the first candidate that fits is emitted.

use heapless::Vec;

use super::Parser;
use super::cursor::{Lowercase, has_capital};
use super::error::{Problem, Refusal, Span};
use super::expression::Value;
use super::float::Format;
use crate::asm::assembler::is_integer_register;
use crate::asm::buffer::Label;
use crate::asm::{Error, word};
use crate::isa::{Csr, Instruction, Operand, OperandKind, Punctuation, RegisterList};
use crate::{Address, Feature, Reg};

const MAX_OPERANDS: usize = 8;

/// An operand as it was written.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub(super) value: Value,
    pub(super) span: Span,
    pub(super) is_destination: bool,
}

impl Argument {
    fn number(value: i32, span: Span) -> Argument {
        Argument { value: Value::Number(value.into()), span, is_destination: false }
    }
}

/// A destination that the buffer can reach from anywhere.
#[derive(Clone, Copy)]
pub(super) enum Relaxable {
    Label(Label),
    Address(Address),
}

struct Arguments {
    list: Vec<Argument, MAX_OPERANDS>,
    /// For a load or store of a symbol: the register that `auipc` builds its address in.
    address_register: Option<Reg>,
}

impl Parser<'_, '_> {
    pub(super) fn instruction(&mut self, mnemonic: &str, name: Span) -> Result<(), Refusal> {
        let operands = self.cursor;
        let mut best = (0, name.refuse(Problem::UnknownInstruction));
        for candidate in Instruction::by_mnemonic(mnemonic) {
            self.cursor = operands;
            // The candidate that got furthest is the one that was meant.
            let mut arguments = Arguments { list: Vec::new(), address_register: None };
            let (progress, refusal) = match self.read_arguments(candidate, &mut arguments) {
                Err(refusal) => (refusal.span.start.saturating_add(1), refusal),
                Ok(()) => match self.emit_instruction(candidate, &arguments, name) {
                    Ok(()) => return Ok(()),
                    Err(refusal) if candidate.is_available(self.target()) => (u32::MAX, refusal),
                    Err(refusal) => (u32::MAX - 1, refusal),
                },
            };
            if progress > best.0 {
                best = (progress, refusal);
            }
        }
        Err(best.1)
    }

    pub(super) fn register(&mut self) -> Result<(Reg, Span), Refusal> {
        let before = self.cursor;
        let name = self.cursor.word().unwrap_or_default();
        let text = self.cursor.text(name);
        let mut register = Reg::by_name(Lowercase::new(text).as_str());
        if let Some(named) = register.filter(|_| has_capital(text)) {
            register = register.filter(|_| !self.is_defined(text));
            self.capitalised_registers |= u64::from(register.is_some()) << (named.index() & 63);
        }
        Ok((register.ok_or_else(|| before.refuse(Problem::Expected("a register")))?, name))
    }

    pub(super) fn integer_register(&mut self) -> Result<(Reg, Span), Refusal> {
        let (register, span) = self.register()?;
        if !is_integer_register(register, self.target()) {
            return Err(span.refuse(Error::Register(register)));
        }
        Ok((register, span))
    }

    /// An integer register that is about to hold an address.
    pub(super) fn address_register(&mut self) -> Result<Reg, Refusal> {
        match self.integer_register()? {
            (word::ZERO, span) => Err(span.refuse(Problem::TemporaryInUse)),
            (register, _) => Ok(register),
        }
    }

    pub(super) fn at_register(&mut self) -> bool {
        let before = self.cursor;
        let found = self.register().is_ok();
        self.cursor = before;
        found
    }

    /// An expression. Before `(register)` it may be left out, and is then zero.
    pub(super) fn immediate(&mut self) -> Result<Argument, Refusal> {
        let mut before = self.cursor;
        let is_base = self.cursor.eat(b'(') && self.at_register();
        self.cursor = before;
        if is_base {
            return Ok(Argument::number(0, Span::new(before.offset(), 0)));
        }
        if self.at_register() {
            return Err(before.refuse(Problem::Expected("a number or a symbol")));
        }
        let (value, span) = self.expression()?;
        Ok(Argument { value, span, is_destination: false })
    }

    /// Where a branch goes. A plain number is a distance, as the disassembler prints it.
    pub(super) fn destination(&mut self) -> Result<Argument, Refusal> {
        let (value, span) = match self.expression()? {
            (Value::Relative(label, distance), span) if Some(label) == self.statement.location => {
                (Value::Number(distance), span)
            }
            // Other assemblers have left it to the linker by then, for which it is an address.
            (Value::Number(address), span) if self.statement.looks_ahead => {
                (Value::Address(address), span)
            }
            other => other,
        };
        Ok(Argument { value, span, is_destination: true })
    }

    /// The number to encode for `argument`, unless that has to wait for the layout.
    /// `range` is for the message about a number too wide for the encoder to see.
    pub(super) fn resolve(
        &mut self,
        argument: Argument,
        range: (i32, i32),
    ) -> Result<Option<i32>, Refusal> {
        let value = match argument.value {
            Value::Address(_) if argument.is_destination => self.distance_to(argument.value),
            value => value,
        };
        let Some(value) = self.now_or_later(value, argument.span)? else { return Ok(None) };
        // On RV32, 0xffffffff is another way to write -1.
        let max = if self.target().is_rv64() { i32::MAX.into() } else { u32::MAX.into() };
        let (min, max_allowed) = range;
        if !(i32::MIN.into()..=max).contains(&value) {
            let problem = Problem::OutOfRange { value, min: min.into(), max: max_allowed.into() };
            return Err(argument.span.refuse(problem));
        }
        Ok(Some(value as i32))
    }

    /// The destination in `argument`, if the buffer can take care of it.
    pub(super) fn relaxable(&self, argument: Argument) -> Option<Relaxable> {
        match argument.value {
            _ if !argument.is_destination || self.statement.deferred => None,
            Value::Relative(label, 0) => Some(Relaxable::Label(label)),
            Value::Address(address) => Some(Relaxable::Address(Address::new(address as u64))),
            _ => None,
        }
    }

    /// Emits `word`, whose offset is zero, to reach `destination`, if the buffer has a way to.
    pub(super) fn emit_relaxed(&mut self, word: u32, destination: Relaxable) -> bool {
        let link = word::is_jump(word).then(|| word::link_of(word));
        match (destination, link) {
            (Relaxable::Label(label), Some(link)) => self.buffer.jump_and_link(link, label),
            (Relaxable::Label(label), None) if word::is_branch(word) => {
                self.buffer.branch(word, label);
            }
            (Relaxable::Address(address), Some(word::LINK)) => self.buffer.call(address),
            (Relaxable::Address(address), Some(word::ZERO)) => self.buffer.jump_to(address),
            _ => return false,
        }
        true
    }

    /// Returning them instead would take twice the stack.
    fn read_arguments(
        &mut self,
        candidate: Instruction,
        arguments: &mut Arguments,
    ) -> Result<(), Refusal> {
        for operand in candidate.operands() {
            let is_first = arguments.list.is_empty();
            let argument = match (operand.punctuation(), operand.default()) {
                (_, Some(value)) if self.cursor.at_statement_end() => {
                    Argument::number(value, Span::new(self.cursor.offset(), 0))
                }
                (Punctuation::Base, _) => self.base(candidate, arguments)?,
                (punctuation, _) => {
                    if !is_first {
                        self.cursor.expect(b',')?;
                    }
                    if punctuation == Punctuation::Indirect {
                        self.zero_offset()?;
                        self.bracketed_register()?
                    } else {
                        self.argument(operand)?
                    }
                }
            };
            let pushed = arguments.list.push(argument);
            pushed.map_err(|_| argument.span.refuse(Problem::Unsupported))?;
        }
        self.cursor.expect_statement_end()
    }

    fn zero_offset(&mut self) -> Result<(), Refusal> {
        match self.immediate()? {
            Argument { value: Value::Number(0), .. } => Ok(()),
            offset => Err(offset.span.refuse(Problem::Expected("`(register)` with no offset"))),
        }
    }

    fn bracketed_register(&mut self) -> Result<Argument, Refusal> {
        self.cursor.expect(b'(')?;
        let (register, span) = self.register()?;
        self.cursor.expect(b')')?;
        Ok(Argument::number(register.index().into(), span))
    }

    /// Reads `(base)`, or the rest of `lw rd, symbol` or `sw rs, symbol, temporary`.
    fn base(&mut self, access: Instruction, so_far: &mut Arguments) -> Result<Argument, Refusal> {
        let (is_load, is_store) = (access.flags().may_load(), access.flags().may_store());
        let is_symbol = |value| self.walk.patching || !matches!(value, Value::Number(_));
        let [data, offset] = *so_far.list.as_slice() else { return self.bracketed_register() };
        if !is_symbol(offset.value)
            || self.cursor.peek() == Some(b'(')
            || access.size() != 4
            || is_load == is_store
        {
            return self.bracketed_register();
        }
        let data_register = Reg::from_index_wrapping(data.value.number().unwrap_or(0) as u8);
        let (register, span) = if is_load && !data_register.is_float() {
            (data_register, data.span)
        } else {
            self.cursor.expect(b',')?;
            self.integer_register()?
        };
        if register == word::ZERO || (is_store && register == data_register) {
            return Err(span.refuse(Problem::TemporaryInUse));
        }
        so_far.address_register = Some(register);
        Ok(Argument::number(register.index().into(), span))
    }

    fn argument(&mut self, operand: Operand) -> Result<Argument, Refusal> {
        let start = self.cursor.offset();
        let mut before = self.cursor;
        let name = before.word().map_or("", |name| before.text(name));
        let lowercase = Lowercase::new(name);
        let value = match operand.kind() {
            OperandKind::Register(_) => self.register()?.0.index().into(),
            OperandKind::PcRelative => return self.destination(),
            OperandKind::RegisterList => self.register_list()?,
            OperandKind::Keyword => {
                let refusal = self.cursor.refuse(Problem::ExpectedKeyword(operand.name()));
                let named = operand.keyword(lowercase.as_str()).inspect(|_| self.cursor = before);
                named.or_else(|| self.float_keyword(operand)).ok_or(refusal)?
            }
            OperandKind::Csr if name.starts_with(|first: char| first.is_ascii_alphabetic()) => {
                match Csr::by_name(lowercase.as_str(), self.target())
                    .filter(|_| !(has_capital(name) && self.has_value(name)))
                {
                    Some(csr) => {
                        self.cursor = before;
                        csr.number().into()
                    }
                    None if self.has_value(name) => return self.immediate(),
                    // The ISA strings of chips that have a CLIC do not say so.
                    None => {
                        let with_clic = self.target().with(Feature::Ssclic).ok();
                        let csr = with_clic.and_then(|it| Csr::by_name(lowercase.as_str(), &it));
                        let csr = csr.ok_or(self.cursor.refuse(Problem::UnknownCsr))?;
                        self.cursor = before;
                        csr.number().into()
                    }
                }
            }
            _ => return self.immediate(),
        };
        Ok(Argument::number(value, self.cursor.span_from(start)))
    }

    /// A keyword that is a number, such as a constant of `fli`, may be spelled in any way.
    fn float_keyword(&mut self, operand: Operand) -> Option<i32> {
        let read = |text: &[u8]| Format::DOUBLE.read(text);
        let bits = self.cursor.read(read)?;
        let is_same =
            |name: &str| name.contains('.') && read(name.as_bytes()) == Some((bits, name.len()));
        operand.keywords().find(|&(name, _)| is_same(name)).map(|(_, value)| value)
    }

    fn register_list(&mut self) -> Result<i32, Refusal> {
        let start = self.cursor.offset();
        self.cursor.expect(b'{')?;
        let mut mask = 0u64;
        loop {
            let (first, _) = self.register()?;
            let last = if self.cursor.eat(b'-') { self.register()?.0 } else { first };
            // `s0-s2` means the registers of that family, which are not consecutive.
            let family = |register: Reg| register.name().bytes().next();
            for index in first.index()..last.index() {
                let is_member = family(Reg::from_index_wrapping(index)) == family(first);
                mask |= u64::from(is_member).wrapping_shl(index.into());
            }
            mask |=
                1u64.wrapping_shl(last.index().into()) | 1u64.wrapping_shl(first.index().into());
            if !self.cursor.eat(b',') {
                break;
            }
        }
        self.cursor.expect(b'}')?;
        let expected = Problem::Expected("a register list such as `{ra, s0-s2}`");
        let list = RegisterList::from_mask(mask).map(|list| list as i32);
        list.ok_or(self.cursor.span_from(start).refuse(expected))
    }

    fn emit_instruction(
        &mut self,
        instruction: Instruction,
        arguments: &Arguments,
        name: Span,
    ) -> Result<(), Refusal> {
        let list = arguments.list.as_slice();
        if let Some(&last) = list.last()
            && let Some(destination) = self.relaxable(last)
            && instruction.size() == 4
        {
            let placeholder = Argument::number(0, last.span);
            let word = self.encode(instruction, list, Some(placeholder), name)?;
            if !self.statement.deferred && self.emit_relaxed(word, destination) {
                return Ok(());
            }
        }
        if let (Some(register), &[data, symbol, base]) = (arguments.address_register, list) {
            // A candidate that is refused must leave no `auipc` in front of the next one's.
            self.encode(instruction, &[data, Argument::number(0, symbol.span), base], None, name)?;
            let low = self.emit_pc_relative_high(register, symbol.value, symbol.span)?;
            let list = [data, Argument::number(low, symbol.span), base];
            let word = self.encode(instruction, &list, None, name)?;
            self.buffer.emit_uncompressed(word);
            return Ok(());
        }
        let word = self.encode(instruction, list, None, name)?;
        if instruction.size() == 2 || self.statement.deferred {
            self.fill(1, instruction.size(), word.into());
        } else {
            self.buffer.emit(word);
        }
        Ok(())
    }

    /// The word for `arguments`, with `last` in place of the last one if given.
    fn encode(
        &mut self,
        instruction: Instruction,
        arguments: &[Argument],
        last: Option<Argument>,
        name: Span,
    ) -> Result<u32, Refusal> {
        let mut values = [0; MAX_OPERANDS];
        let mut waiting = 0u32;
        for ((index, &argument), slot) in arguments.iter().enumerate().zip(&mut values) {
            let argument =
                last.filter(|_| index.wrapping_add(1) == arguments.len()).unwrap_or(argument);
            let bounds = instruction.operands().nth(index).and_then(|it| it.range(self.target()));
            let range = bounds.map_or((0, 0), |bounds| (bounds.min(), bounds.max()));
            let value = self.resolve(argument, range)?;
            waiting |= u32::from(value.is_none()).wrapping_shl(index as u32);
            *slot = value.unwrap_or(0);
        }
        let values = values.get(..arguments.len()).unwrap_or_default();
        instruction.encode(values, self.target()).or_else(|error| match error.operand() {
            // A patch walk checks it again with its real value.
            Some(index) if waiting.wrapping_shr(index as u32) & 1 != 0 => Ok(0),
            index => {
                let span = index.and_then(|index| arguments.get(index)).map_or(name, |at| at.span);
                Err(span.refuse(Error::Instruction(error)))
            }
        })
    }
}
