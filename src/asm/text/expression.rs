//! Expressions, with the operators and precedence of the GNU assembler, in 64 bits.

use heapless::Vec;

use super::Parser;
use super::cursor::digit;
use super::error::{Problem, Refusal, Span};
use crate::asm::buffer::Label;
use crate::asm::word;

/// The most operators and brackets that may be open at once.
const MAX_DEPTH: usize = 24;

/// What is known of an expression. Once the code is laid out, it is one of the first two.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Number(i64),
    /// A number that is a place, so that a jump to it is not by that distance.
    Address(i64),
    /// So many bytes after a label.
    Relative(Label, i64),
    Unknown,
}

impl Value {
    pub(super) fn number(self) -> Option<i64> {
        match self {
            Value::Number(value) | Value::Address(value) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Open,
    Negate,
    Complement,
    Not,
    High,
    Low,
    PcRelativeHigh,
    PcRelativeLow,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    And,
    Xor,
    Add,
    Subtract,
    OrNot,
    Equal,
    Unequal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Both,
    Either,
}

const PREFIXES: [(&str, Operator); 4] = [
    ("(", Operator::Open),
    ("-", Operator::Negate),
    ("~", Operator::Complement),
    ("!", Operator::Not),
];

const FUNCTIONS: [(&str, Operator); 4] = [
    ("hi", Operator::High),
    ("lo", Operator::Low),
    ("pcrel_hi", Operator::PcRelativeHigh),
    ("pcrel_lo", Operator::PcRelativeLow),
];

/// One that starts with another comes before it.
const INFIXES: [(&str, Operator); 20] = [
    ("&&", Operator::Both),
    ("||", Operator::Either),
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("%", Operator::Remainder),
    ("<<", Operator::ShiftLeft),
    (">>", Operator::ShiftRight),
    ("|", Operator::Or),
    ("&", Operator::And),
    ("^", Operator::Xor),
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("<>", Operator::Unequal),
    ("<=", Operator::LessOrEqual),
    (">=", Operator::GreaterOrEqual),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("!", Operator::OrNot),
];

impl Operator {
    const COMPARISON: u8 = 3;
    const PREFIX: u8 = 7;

    fn precedence(self) -> u8 {
        use Operator::*;
        match self {
            Open => 0,
            Either => 1,
            Both => 2,
            Equal | Unequal | Less | LessOrEqual | Greater | GreaterOrEqual => Self::COMPARISON,
            Add | Subtract => 4,
            Or | And | Xor | OrNot => 5,
            Multiply | Divide | Remainder | ShiftLeft | ShiftRight => 6,
            _ => Self::PREFIX,
        }
    }
}

/// Operators that wait for their right operand, each with its left one if it has one.
type Pending = Vec<(Operator, Value), MAX_DEPTH>;

impl Parser<'_, '_> {
    pub(super) fn expression(&mut self) -> Result<(Value, Span), Refusal> {
        let start = self.cursor.offset();
        let mut pending = Pending::new();
        loop {
            let mut value = self.term(&mut pending)?;
            loop {
                let infix = self.operator(&INFIXES);
                let precedence = infix.map_or(1, Operator::precedence);
                while let Some(&(operator, left)) = pending.last()
                    && operator.precedence() >= precedence
                {
                    pending.pop();
                    let result = self.apply(operator, left, value);
                    value = result.map_err(|why| self.cursor.span_from(start).refuse(why))?;
                }
                if let Some(infix) = infix {
                    self.wait(&mut pending, infix, value)?;
                    break;
                }
                if pending.pop().is_none() {
                    return Ok((value, self.cursor.span_from(start)));
                }
                self.cursor.expect(b')')?;
            }
        }
    }

    /// An expression that must have its value now, from `min` to `max`.
    pub(super) fn constant(&mut self, min: i64, max: i64) -> Result<i64, Refusal> {
        let (value, span) = self.expression()?;
        match value {
            Value::Number(value) => span.in_range(value, min, max),
            _ => Err(span.refuse(Problem::NotConstant)),
        }
    }

    fn operator(&mut self, table: &[(&str, Operator)]) -> Option<Operator> {
        self.cursor.offset();
        if self.cursor.at_comment() {
            return None;
        }
        table.iter().find(|(text, _)| self.cursor.eat_text(text)).map(|&(_, operator)| operator)
    }

    fn wait(&self, pending: &mut Pending, operator: Operator, left: Value) -> Result<(), Refusal> {
        let too_deep = Problem::too_deep("open operators", MAX_DEPTH as u32);
        pending.push((operator, left)).map_err(|_| self.cursor.refuse(too_deep))
    }

    /// Reads any prefixes and opening brackets, then a number or a symbol.
    fn term(&mut self, pending: &mut Pending) -> Result<Value, Refusal> {
        loop {
            if let Some(prefix) = self.operator(&PREFIXES) {
                self.wait(pending, prefix, Value::Unknown)?;
            } else if self.cursor.eat(b'%') {
                let before = self.cursor;
                let name = self.cursor.word().map_or("", |name| self.cursor.text(name));
                let found = FUNCTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
                let expected = Problem::Expected("`hi`, `lo`, `pcrel_hi` or `pcrel_lo` after `%`");
                let &(_, function) = found.ok_or_else(|| before.refuse(expected))?;
                self.cursor.expect(b'(')?;
                self.wait(pending, function, Value::Unknown)?;
                self.wait(pending, Operator::Open, Value::Unknown)?;
            } else if !self.cursor.eat(b'+') {
                break;
            }
        }
        if self.cursor.peek() == Some(b'\'') {
            return Ok(Value::Number(self.cursor.character()?.into()));
        }
        let Some(span) = self.cursor.word() else {
            return Err(self.cursor.refuse(Problem::Expected("a number or a symbol")));
        };
        match self.cursor.text(span).as_bytes() {
            b"." => self.location_counter(span),
            [digits @ .., direction @ (b'b' | b'f')] if is_decimal(digits) => {
                self.numeric_label_value(span, *direction == b'f')
            }
            digits @ [b'0'..=b'9', ..] => {
                number(digits).map(Value::Number).ok_or(span.refuse(Problem::BadNumber))
            }
            _ => self.symbol_value(span),
        }
    }

    fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Result<Value, Problem> {
        if operator.precedence() == Operator::PREFIX {
            return self.apply_prefix(operator, right);
        }
        let subtracts = operator == Operator::Subtract;
        let compares = operator.precedence() == Operator::COMPARISON;
        let (a, b) = match (left, right) {
            (Value::Relative(to, a), Value::Relative(from, b)) if subtracts || compares => {
                let Some(gap) = self.buffer.fixed_distance(from, to) else {
                    return Ok(Value::Unknown);
                };
                (a.wrapping_add(gap.into()), b)
            }
            (Value::Relative(label, a), Value::Number(b)) if subtracts => {
                return Ok(Value::Relative(label, a.wrapping_sub(b)));
            }
            (Value::Relative(label, a), Value::Number(b))
            | (Value::Number(b), Value::Relative(label, a))
                if operator == Operator::Add =>
            {
                return Ok(Value::Relative(label, a.wrapping_add(b)));
            }
            _ => match (left.number(), right.number()) {
                (Some(a), Some(b)) => (a, b),
                _ => return Ok(Value::Unknown),
            },
        };
        let result = arithmetic(operator, a, b)?;
        let is_place = matches!(left, Value::Address(_)) != matches!(right, Value::Address(_));
        let is_truth = operator.precedence() <= Operator::COMPARISON;
        Ok(if is_place && !is_truth { Value::Address(result) } else { Value::Number(result) })
    }

    fn apply_prefix(&mut self, operator: Operator, operand: Value) -> Result<Value, Problem> {
        let value = match operator {
            Operator::PcRelativeHigh => self.pc_relative_high(operand)?,
            Operator::PcRelativeLow => self.pc_relative_low(operand)?,
            _ => operand.number(),
        };
        let Some(value) = value else { return Ok(Value::Unknown) };
        Ok(Value::Number(match operator {
            Operator::Negate => value.wrapping_neg(),
            Operator::Complement => !value,
            Operator::Not => (value == 0).into(),
            Operator::High => {
                let (min, max) = (i32::MIN.into(), u32::MAX.into());
                if !(min..=max).contains(&value) {
                    return Err(Problem::OutOfRange { value, min, max });
                }
                // On RV64 `lui` extends the sign, which would give another address.
                if self.target().is_rv64() && matches!(operand, Value::Address(_)) {
                    self.high_part_in_reach(value)?.into()
                } else {
                    word::high_part(value as i32).into()
                }
            }
            Operator::PcRelativeHigh => self.high_part_in_reach(value)?.into(),
            _ => word::low_part(value as i32).into(),
        }))
    }

    /// The immediate for `lui` or `auipc`. On RV32 the sum wraps, so everything is in reach.
    pub(super) fn high_part_in_reach(&self, value: i64) -> Result<i32, Problem> {
        let slack = i64::from(word::LOW_PART_REACH);
        let (min, max) = (i64::from(i32::MIN) - slack, i64::from(i32::MAX) - slack);
        if self.target().is_rv64() && !(min..=max).contains(&value) {
            return Err(Problem::OutOfRange { value, min, max });
        }
        Ok(word::high_part(value as i32))
    }
}

/// A result must fit in 64 bits, read as signed or as unsigned.
fn arithmetic(operator: Operator, a: i64, b: i64) -> Result<i64, Problem> {
    let unsigned = |result: Option<u64>| result.filter(|_| b >= 0).map(|result| result as i64);
    let amount = u32::try_from(b).ok();
    // A comparison that holds is all ones.
    let truth = |holds: bool| Some(i64::from(holds).wrapping_neg());
    let result = match operator {
        Operator::Add => Some(a.wrapping_add(b)),
        Operator::Subtract => Some(a.wrapping_sub(b)),
        Operator::Multiply => a.checked_mul(b).or(unsigned((a as u64).checked_mul(b as u64))),
        Operator::Divide | Operator::Remainder if b == 0 => return Err(Problem::DivisionByZero),
        Operator::Divide => a.checked_div(b),
        Operator::Remainder => a.checked_rem(b),
        Operator::ShiftLeft => amount.and_then(|amount| {
            let shifted = a.checked_shl(amount)?;
            let lossless = shifted.wrapping_shr(amount) == a
                || (shifted as u64).wrapping_shr(amount) == a as u64;
            lossless.then_some(shifted)
        }),
        Operator::ShiftRight => unsigned(amount.and_then(|amount| (a as u64).checked_shr(amount))),
        Operator::Or => Some(a | b),
        Operator::And => Some(a & b),
        Operator::OrNot => Some(a | !b),
        Operator::Equal => truth(a == b),
        Operator::Unequal => truth(a != b),
        Operator::Less => truth(a < b),
        Operator::LessOrEqual => truth(a <= b),
        Operator::Greater => truth(a > b),
        Operator::GreaterOrEqual => truth(a >= b),
        Operator::Both => Some((a != 0 && b != 0).into()),
        Operator::Either => Some((a != 0 || b != 0).into()),
        _ => Some(a ^ b),
    };
    result.ok_or(Problem::Overflow)
}

pub(super) fn is_decimal(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// Numbers from 2^63 up stand for the negative ones with the same bits.
fn number(text: &[u8]) -> Option<i64> {
    // C's suffixes come with constants from its headers, and change nothing.
    let suffix = text.iter().rev().take_while(|byte| b"uUlL".contains(byte)).count();
    let (text, suffix) = text.split_at_checked(text.len().wrapping_sub(suffix))?;
    let mut suffixes = ["", "u", "l", "ul", "lu", "ll", "ull", "llu"].into_iter();
    suffixes.find(|known| known.as_bytes().eq_ignore_ascii_case(suffix))?;
    let (radix, digits) = match text {
        [b'0', b'x' | b'X', digits @ ..] if !digits.is_empty() => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] if !digits.is_empty() => (2, digits),
        [b'0', digits @ ..] => (8, digits),
        digits => (10, digits),
    };
    let value = digits.iter().try_fold(0u64, |value, &byte| {
        value.checked_mul(radix.into())?.checked_add(digit(byte, radix)?.into())
    });
    value.map(|value| value as i64)
}
