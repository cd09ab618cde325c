//! Executes floating-point instructions.
//!
//! Invariant (boxed floats): a float register always has 64 bits here, and a narrower value has
//! ones above it, even on a core without D.

mod ieee;

use crate::bits::{field, low, sign_extend, word};
use crate::instruction::Instruction;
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
}

fn unbox(register: u64, format: Format) -> u64 {
    if register | format.mask() == u64::MAX { register & format.mask() } else { format.nan() }
}

impl Machine {
    pub(crate) fn float(&mut self, op: FloatOp, instruction: Instruction) -> Result<(), Cause> {
        let (format, encoding) = (op.format, instruction.imm as u32);
        // Instructions that don't round use this field as a selector, always below five.
        let mode = match field(encoding, 14, 12) {
            7 => self.csrs.rounding_mode,
            mode => mode as u8,
        };
        let rounding = Rounding::from_mode(mode).ok_or(Cause::IllegalInstruction(encoding))?;
        let mut unit = Unit { format, rounding, flags: 0 };
        let first = self.registers[instruction.rs1];
        let (a, b) = (unbox(first, format), unbox(self.registers[instruction.rs2], format));
        let sign = format.sign();
        let result = match op.kind {
            Kind::Add => unit.add(a, b),
            Kind::Sub => unit.add(a, b ^ sign),
            Kind::Mul => unit.mul(a, b),
            Kind::Div => unit.div(a, b),
            Kind::Sqrt => unit.sqrt(a),
            Kind::Fused { negate_product, negate_addend } => {
                let c = unbox(self.registers[32 + field(encoding, 31, 27) as u8], format);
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
            Kind::Convert(from) => unit.convert(unbox(first, from), from),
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
        };
        self.csrs.float_flags |= unit.flags;
        let to_float = (32..64).contains(&instruction.rd);
        self.registers[instruction.rd] = if to_float { result | !format.mask() } else { result };
        Ok(())
    }
}
