//! What is known about the bits of values before the walk. It removes extensions, high halves and
//! tests.
//!
//! A bound is below 2^31 or it is unknown, so it holds for either integer type and either sign.

use super::record::{Kind, Op, Record, Records, Ref, UNKNOWN_BITS};
use crate::Type;

const LARGEST_KNOWN: u32 = i32::MAX as u32;

impl Records<'_> {
    /// The largest that `value` can be, as an unsigned number; above `i32::MAX` if unknown.
    pub fn maximum(self, value: Ref) -> u32 {
        self.constant(value).map_or_else(|| self.at(value).maximum(), |constant| constant as u32)
    }

    /// Like `maximum`, but sees through the sum that makes an address from an index.
    pub fn exact_maximum(self, value: Ref) -> u32 {
        let record = self.at(value);
        if !record.is(Op::ADD) || record.extent().bits() >= UNKNOWN_BITS {
            return self.maximum(value);
        }
        // The terms of a bounded sum are bounded too, so adding their bounds cannot wrap.
        self.maximum(record.operation().first())
            .wrapping_add(self.maximum(record.operation().second()))
    }

    /// How many bits the result of `op` can have.
    pub fn result_bits(self, op: Op, ty: Type, a: Ref, b: Ref) -> u8 {
        let (unknown, shift) = (u32::from(UNKNOWN_BITS), b.small_value() as u32);
        let left = self.bits(a);
        let bits = match op {
            Op::SHR_U if shift < width(ty) => {
                (if left < unknown { left } else { width(ty) }).saturating_sub(shift)
            }
            Op::AND => left.min(self.bits(b)),
            _ if left == unknown => unknown,
            Op::SHR_U => left,
            Op::SHL if shift < unknown => left.wrapping_add(shift),
            Op::MUL => left.wrapping_add(self.bits(b)),
            Op::ADD | Op::OR | Op::XOR => {
                left.max(self.bits(b)).wrapping_add((op == Op::ADD).into())
            }
            _ => unknown,
        };
        bits.min(unknown) as u8
    }

    fn bits(self, value: Ref) -> u32 {
        match self.constant(value) {
            Some(constant) => bit_length(constant as u32).into(),
            None => self.at(value).extent().bits().into(),
        }
    }

    /// The bits that may be set among the lowest three of `value`.
    pub fn possible_low_bits(self, value: Ref) -> u32 {
        let record = self.at(value);
        // A carry only moves upwards, and a mask of low bits asks about no bit above a set one.
        if record.is(Op::ADD) || record.is(Op::OR) || record.is(Op::SUB) {
            let operation = record.operation();
            return self.low_bits_of_term(operation.first())
                | self.low_bits_of_term(operation.second());
        }
        self.low_bits_of_term(value)
    }

    fn low_bits_of_term(self, term: Ref) -> u32 {
        let record = self.at(term);
        if let Some(constant) = self.word(term) {
            return constant as u32;
        } else if record.kind() == Kind::Register {
            return record.fixed().alignment().wrapping_neg();
        } else if record.kind() != Kind::Operation {
            return u32::MAX;
        }
        match (record.operation().op(), self.constant(record.operation().second())) {
            (Op::SHL, Some(shift)) => u32::MAX.wrapping_shl(shift.min(3) as u32),
            (Op::AND, Some(mask)) => mask as u32,
            (Op::MUL, Some(factor)) => (factor | factor.wrapping_neg()) as u32,
            _ => u32::MAX,
        }
    }
}

impl Record {
    /// The largest that a value which is no constant can be; all ones if unknown.
    pub fn maximum(&self) -> u32 {
        !u32::MAX.unbounded_shl(self.extent().bits().into())
    }
}

/// The bits in an integer of type `ty` that fits a register.
pub(super) fn width(ty: Type) -> u32 {
    if cfg!(feature = "rv64") && ty == Type::I64 { 64 } else { 32 }
}

pub(super) fn is_known(maximum: u32) -> bool {
    maximum <= LARGEST_KNOWN
}

/// Shorter than `leading_zeros` without Zbb, and quicker for the small numbers that are usual.
pub(super) fn bit_length(value: u32) -> u8 {
    const OF_DIGIT: [u8; 16] = [0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4];
    let (mut length, mut rest) = (0u8, value);
    loop {
        if let Some(&last) = OF_DIGIT.get(rest as usize) {
            return length.wrapping_add(last);
        }
        (length, rest) = (length.wrapping_add(4), rest >> 4);
    }
}
