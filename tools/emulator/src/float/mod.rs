//! Executes floating-point instructions.
//!
//! Invariant (boxed floats): a float register always has 64 bits here, and a narrower value has
//! ones above it, even on a core without D. With Zfinx a narrower value is sign-extended instead,
//! and what is above an operand is ignored.

mod ieee;

use crate::bits::{field, low, sign_extend, word};
use crate::instruction::Instruction;
use crate::isa::ext;
use crate::{Cause, Machine};
pub(crate) use ieee::Format;
use ieee::{Rounding, Unit};
use std::cmp::Ordering;

#[derive(Clone, Copy)]
pub(crate) struct FloatOp {
    pub kind: Kind,
    pub format: Format,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    Fused {
        negate_product: bool,
        negate_addend: bool,
    },
    CopySign,
    CopyNegatedSign,
    XorSign,
    Min,
    Max,
    Equal,
    Less,
    LessOrEqual,
    /// From this format to the instruction's.
    Convert(Format),
    ToInteger {
        signed: bool,
        long: bool,
    },
    FromInteger {
        signed: bool,
        long: bool,
    },
    ToBits,
    FromBits,
    Classify,
    // The rest are Zfa's.
    Constant,
    MinOrNan,
    MaxOrNan,
    QuietLess,
    QuietLessOrEqual,
    Round {
        signals_inexact: bool,
    },
    ToWrappedWord,
    ToUpperHalf,
    FromHalves,
}

/// What is in the register that a field names.
#[derive(Clone, Copy)]
pub(crate) enum Holds {
    Nothing,
    Integer,
    Float(Format),
}

impl FloatOp {
    /// The result, then the three sources.
    pub(crate) fn operands(self) -> [Holds; 4] {
        use Holds::{Integer, Nothing};
        use Kind::*;
        let float = Holds::Float(self.format);
        match self.kind {
            Fused { .. } => [float; 4],
            Add | Sub | Mul | Div | CopySign | CopyNegatedSign | XorSign | Min | Max | MinOrNan
            | MaxOrNan => [float, float, float, Nothing],
            Equal | Less | LessOrEqual | QuietLess | QuietLessOrEqual => {
                [Integer, float, float, Nothing]
            }
            Sqrt | Round { .. } => [float, float, Nothing, Nothing],
            Convert(from) => [float, Holds::Float(from), Nothing, Nothing],
            ToInteger { .. } | ToBits | Classify | ToWrappedWord | ToUpperHalf => {
                [Integer, float, Nothing, Nothing]
            }
            FromInteger { .. } | FromBits => [float, Integer, Nothing, Nothing],
            FromHalves => [float, Integer, Integer, Nothing],
            Constant => [float, Nothing, Nothing, Nothing],
        }
    }
}

fn unbox(register: u64, format: Format) -> u64 {
    if register | format.mask() == u64::MAX { register & format.mask() } else { format.nan() }
}

impl Machine {
    fn float_in(&self, register: u8, holds: Holds) -> u64 {
        match holds {
            Holds::Float(format) if self.isa.has(ext::F) => unbox(self.registers[register], format),
            Holds::Float(format) if format.bits() > self.isa.xlen() => self.pair(register),
            Holds::Float(format) => self.registers[register] & format.mask(),
            Holds::Integer | Holds::Nothing => 0,
        }
    }

    pub(crate) fn float(&mut self, op: FloatOp, instruction: Instruction) -> Result<(), Cause> {
        let (format, encoding) = (op.format, instruction.imm as u32);
        // The other instructions that don't round use this field as a selector below five.
        let mode = match field(encoding, 14, 12) {
            _ if matches!(op.kind, Kind::QuietLess) => 0,
            7 => self.csrs.rounding_mode,
            mode => mode as u8,
        };
        let rounding = Rounding::from_mode(mode).ok_or(Cause::IllegalInstruction(encoding))?;
        let mut unit = Unit { format, rounding, flags: 0 };
        let first = self.registers[instruction.rs1];
        let [to, from, second, third] = op.operands();
        let (a, b) = (self.float_in(instruction.rs1, from), self.float_in(instruction.rs2, second));
        let sign = format.sign();
        let result = match op.kind {
            Kind::Add => unit.add(a, b),
            Kind::Sub => unit.add(a, b ^ sign),
            Kind::Mul => unit.mul(a, b),
            Kind::Div => unit.div(a, b),
            Kind::Sqrt => unit.sqrt(a),
            Kind::Fused { negate_product, negate_addend } => {
                let file = if self.isa.has(ext::F) { 32 } else { 0 };
                let c = self.float_in(file + field(encoding, 31, 27) as u8, third);
                let negated = |value, negate| if negate { value ^ sign } else { value };
                unit.fused(negated(a, negate_product), b, negated(c, negate_addend))
            }
            Kind::CopySign => a & !sign | b & sign,
            Kind::CopyNegatedSign => a & !sign | !b & sign,
            Kind::XorSign => a ^ b & sign,
            Kind::Min => unit.pick(a, b, Ordering::Less),
            Kind::Max => unit.pick(a, b, Ordering::Greater),
            Kind::Equal => unit.compare(a, b, false).is_some_and(Ordering::is_eq).into(),
            Kind::Less => unit.compare(a, b, true).is_some_and(Ordering::is_lt).into(),
            Kind::LessOrEqual => unit.compare(a, b, true).is_some_and(Ordering::is_le).into(),
            Kind::Convert(from) => unit.convert(a, from),
            Kind::ToInteger { signed, long } => {
                let bits = if long { 64 } else { 32 };
                let least = if signed { -1 << (bits - 1) } else { 0 };
                sign_extend(unit.round_to_integer(a, least, least + (1 << bits) - 1) as u64, bits)
            }
            Kind::FromInteger { signed, long } => unit.convert_integer(match (signed, long) {
                (true, true) => (first as i64).into(),
                (true, false) => (word(first as u32) as i64).into(),
                (false, true) => first.into(),
                (false, false) => low(first).into(),
            }),
            Kind::ToBits => sign_extend(first, format.bits()),
            Kind::FromBits => first,
            Kind::Classify => 1 << format.class(a),
            Kind::Constant => format.constant(field(encoding, 19, 15)),
            Kind::MinOrNan => unit.pick_or_nan(a, b, Ordering::Less),
            Kind::MaxOrNan => unit.pick_or_nan(a, b, Ordering::Greater),
            Kind::QuietLess => unit.compare(a, b, false).is_some_and(Ordering::is_lt).into(),
            Kind::QuietLessOrEqual => unit.compare(a, b, false).is_some_and(Ordering::is_le).into(),
            Kind::Round { signals_inexact } => unit.round_to_integral(a, signals_inexact),
            Kind::ToWrappedWord => word(unit.wrap_to_word(a)),
            Kind::ToUpperHalf => word((a >> 32) as u32),
            Kind::FromHalves => self.registers[instruction.rs2] << 32 | low(first),
        };
        self.csrs.float_flags |= unit.flags;
        match to {
            Holds::Float(_) if self.isa.has(ext::F) => {
                self.registers[instruction.rd] = result | !format.mask();
            }
            Holds::Float(_) if format.bits() > self.isa.xlen() => {
                self.set_pair(instruction.rd, result);
            }
            Holds::Float(_) => self.registers[instruction.rd] = sign_extend(result, format.bits()),
            Holds::Integer | Holds::Nothing => self.registers[instruction.rd] = result,
        }
        Ok(())
    }
}
