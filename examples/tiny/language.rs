//! Tiny: a language of 32-bit integers, compiled straight from its text. It needs no heap.
//!
//! ```text
//! sum = 0; while x > 0 { sum = sum + x * x; x = x - 1 }; print(sum)
//! ```
//!
//! A program is a function of `x`. Everything is an expression, and a block gives its last one.

use rvjit::{
    Address, Binary, Builder, Builtin, BuiltinError, Callee, Compiled, Condition, Jit, Signature,
    TrapCode, Type, Value, Variable,
};

pub const SIGNATURE: Signature = Signature::new(&[Type::I32], &[Type::I32]);
pub const DIVISION_BY_ZERO: TrapCode = TrapCode::new(1);

const MAX_VARIABLES: usize = 16;
const MAX_ARGUMENTS: usize = 4;
/// The parser recurses, so this bounds its stack.
const MAX_DEPTH: u8 = 16;

/// A function of the firmware that takes `params` integers and returns one.
pub struct Function {
    pub name: &'static str,
    pub params: usize,
    pub address: Address,
}

#[derive(Debug, PartialEq)]
pub enum Error {
    /// What should have come at this byte of the text.
    Expected(&'static str, usize),
    /// What is wrong with the call of a builtin at this byte.
    Builtin(BuiltinError, usize),
    Compile(rvjit::Error),
}

pub fn compile(jit: &mut Jit, text: &str, firmware: &[Function]) -> Result<Compiled, Error> {
    let b = jit.function(&SIGNATURE);
    let variables = [None; MAX_VARIABLES];
    let rest = text.trim_start_matches('\u{feff}');
    let mut parser = Parser { b, rest, text_len: text.len(), firmware, variables, depth: 0 };
    let argument = parser.b.param(0);
    parser.assign("x", argument)?;
    let result = parser.block()?;
    parser.require(parser.rest.is_empty(), "an operator or `;`")?;
    parser.b.ret(&[result]);
    parser.b.finish().map_err(Error::Compile)
}

#[derive(Clone, Copy)]
enum Operator {
    Compute(Binary),
    Compare(Condition),
}
use Operator::{Compare, Compute};

/// Each operator with its precedence. One that starts with another comes before it.
const OPERATORS: [(&str, u8, Operator); 16] = [
    ("<<", 5, Compute(Binary::Shl)),
    (">>", 5, Compute(Binary::ShrS)),
    ("==", 1, Compare(Condition::Eq)),
    ("!=", 1, Compare(Condition::Ne)),
    ("<=", 1, Compare(Condition::LeS)),
    (">=", 1, Compare(Condition::GeS)),
    ("<", 1, Compare(Condition::LtS)),
    (">", 1, Compare(Condition::GtS)),
    ("|", 2, Compute(Binary::Or)),
    ("^", 3, Compute(Binary::Xor)),
    ("&", 4, Compute(Binary::And)),
    ("+", 6, Compute(Binary::Add)),
    ("-", 6, Compute(Binary::Sub)),
    ("*", 7, Compute(Binary::Mul)),
    ("/", 7, Compute(Binary::DivS)),
    ("%", 7, Compute(Binary::RemS)),
];

struct Parser<'a> {
    b: Builder<'a>,
    rest: &'a str,
    text_len: usize,
    firmware: &'a [Function],
    variables: [Option<(&'a str, Variable)>; MAX_VARIABLES],
    depth: u8,
}

impl<'a> Parser<'a> {
    fn block(&mut self) -> Result<Value, Error> {
        loop {
            let value = self.expression(0)?;
            if !self.eat(";") || self.rest.is_empty() || self.rest.starts_with('}') {
                return Ok(value);
            }
        }
    }

    fn braces(&mut self) -> Result<Value, Error> {
        self.expect("{")?;
        let value = self.block()?;
        self.expect("}").and(Ok(value))
    }

    /// Compiles operands joined by operators that bind tighter than `floor`.
    fn expression(&mut self, floor: u8) -> Result<Value, Error> {
        self.require(self.depth < MAX_DEPTH, "less nesting")?;
        self.depth += 1;
        let mut left = self.operand()?;
        while let Some((symbol, precedence, operator)) = self.next_operator(floor) {
            let position = self.position();
            self.eat(symbol);
            let right = self.expression(precedence)?;
            if let Compute(Binary::DivS | Binary::RemS) = operator {
                self.b.position(position as u32);
                self.b.trap_unless(right, DIVISION_BY_ZERO);
            }
            left = match operator {
                Compute(op) => self.b.binary(op, left, right),
                Compare(condition) => self.b.compare(condition, left, right),
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value, Error> {
        if self.eat("(") {
            let value = self.expression(0)?;
            return self.expect(")").and(Ok(value));
        }
        if self.eat("-") {
            let (zero, value) = (self.b.i32(0), self.expression(u8::MAX)?);
            return Ok(self.b.sub(zero, value));
        }
        let start = self.position();
        match self.word() {
            "" => Err(Error::Expected("an expression", start)),
            "while" => self.while_loop(),
            "if" => self.if_else(),
            word if word.starts_with(|c: char| c.is_ascii_digit()) => {
                let hex = word.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16));
                let number = hex.unwrap_or_else(|| word.parse());
                Ok(self.b.i32(number.or(Err(Error::Expected("a 32-bit number", start)))? as i32))
            }
            name if self.eat("(") => self.call(name, start),
            name if !self.rest.starts_with("==") && self.eat("=") => {
                let value = self.expression(0)?;
                self.assign(name, value).and(Ok(value))
            }
            name => {
                let known = self.variables.iter().flatten().find(|(known, _)| *known == name);
                Ok(self.b.get(known.ok_or(Error::Expected("a variable that was set", start))?.1))
            }
        }
    }

    fn while_loop(&mut self) -> Result<Value, Error> {
        let (again, done) = (self.b.label(), self.b.label());
        self.b.bind(again);
        let condition = self.expression(0)?;
        self.b.branch_unless(condition, done);
        self.braces()?;
        self.b.jump(again);
        self.b.bind(done);
        Ok(self.b.i32(0))
    }

    fn if_else(&mut self) -> Result<Value, Error> {
        let (result, otherwise, done) =
            (self.b.variable(Type::I32), self.b.label(), self.b.label());
        let condition = self.expression(0)?;
        self.b.branch_unless(condition, otherwise);
        let value = self.braces()?;
        self.b.set(result, value);
        self.b.jump(done);
        self.b.bind(otherwise);
        let value = if self.eat("else") { self.braces()? } else { self.b.i32(0) };
        self.b.set(result, value);
        self.b.bind(done);
        Ok(self.b.get(result))
    }

    fn call(&mut self, name: &str, start: usize) -> Result<Value, Error> {
        let (mut arguments, mut count) = ([self.b.i32(0); MAX_ARGUMENTS], 0);
        while !self.eat(")") {
            self.require(count < MAX_ARGUMENTS, ")")?;
            if count > 0 {
                self.expect(",")?;
            }
            arguments[count] = self.expression(0)?;
            count += 1;
        }
        if let Some(builtin) = Builtin::by_name(name) {
            let result = self.b.builtin(builtin, &arguments[..count]);
            return Ok(result
                .map_err(|error| Error::Builtin(error, start))?
                .unwrap_or(arguments[0]));
        }
        let function = self.firmware.iter().find(|function| function.name == name);
        let function = function.ok_or(Error::Expected("a function or builtin", start))?;
        if function.params != count {
            return Err(Error::Expected("a call with the function's number of arguments", start));
        }
        let signature = Signature::new(&[Type::I32; MAX_ARGUMENTS][..count], &[Type::I32]);
        let results =
            self.b.call(Callee::Firmware(function.address), &signature, &arguments[..count]);
        Ok(results.first().copied().unwrap_or(arguments[0]))
    }

    fn assign(&mut self, name: &'a str, value: Value) -> Result<(), Error> {
        let full = Error::Expected("at most 16 variables", self.position());
        let slot =
            self.variables.iter_mut().find(|slot| slot.is_none_or(|(known, _)| known == name));
        let (_, variable) =
            slot.ok_or(full)?.get_or_insert_with(|| (name, self.b.variable(Type::I32)));
        self.b.set(*variable, value);
        Ok(())
    }

    fn next_operator(&self, floor: u8) -> Option<(&'static str, u8, Operator)> {
        let found = OPERATORS.iter().find(|(symbol, ..)| self.rest.starts_with(symbol));
        found.copied().filter(|&(_, precedence, _)| precedence > floor)
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest.trim_ascii_start();
        word
    }

    /// Skips `token` and the spaces around it, if it comes next.
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_ascii_start()).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Result<(), Error> {
        let found = self.eat(token);
        self.require(found, token)
    }

    fn require(&self, holds: bool, expected: &'static str) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(Error::Expected(expected, self.position())) }
    }

    fn position(&self) -> usize {
        self.text_len - self.rest.len()
    }
}
