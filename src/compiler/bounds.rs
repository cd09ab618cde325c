//! What is known about the bits of values before the walk. It removes extensions, high halves and
//! tests. The rules are in `spec/select/facts.td`.
//!
//! A bound is below 2^31 or it is unknown, so it holds for either integer type and either sign.

use super::record::{Kind, Op, Record, Records, Ref, UNKNOWN_BITS};
use super::tables::{known_bits, known_bound, known_zeros, known_zeros_by_constant};
use crate::Type;

const LARGEST_KNOWN: u32 = i32::MAX as u32;

impl Records<'_> {
    /// The largest that `value` can be, as an unsigned number; above `i32::MAX` if unknown.
    pub fn maximum(self, value: Ref) -> u32 {
        self.constant(value).map_or_else(|| self.at(value).maximum(), |constant| constant as u32)
    }

    /// Like `maximum`, but sees through one operation, such as the sum that makes an address.
    pub fn exact_maximum(self, value: Ref) -> u32 {
        let Some(record) = self.varying(value) else { return self.maximum(value) };
        if record.extent().bits() >= UNKNOWN_BITS {
            return u32::MAX;
        } else if record.kind() == Kind::Operation {
            let it = record.operation();
            let bounds = || [self.maximum(it.first()), self.maximum(it.second())];
            if let Some(bound) = known_bound(it.op(), width(record.ty()), it.second(), bounds) {
                return bound;
            }
        }
        record.maximum()
    }

    /// How many bits the result of `op` can have.
    pub fn result_bits(self, op: Op, ty: Type, a: Ref, b: Ref) -> u8 {
        let bits = known_bits(op, width(ty), b, self.bits(a), || self.bits(b));
        bits.min(UNKNOWN_BITS.into()) as u8
    }

    fn bits(self, value: Ref) -> u32 {
        match self.constant(value) {
            Some(constant) => bit_length(constant as u32).into(),
            None => self.at(value).extent().bits().into(),
        }
    }

    /// A number that ends in no more zeros than `value` does, if it ends in up to three.
    pub fn possible_low_bits(self, value: Ref) -> u32 {
        let record = self.at(value);
        if record.kind() == Kind::Operation {
            let it = record.operation();
            let terms = || [self.low_bits_of_term(it.first()), self.low_bits_of_term(it.second())];
            if let Some(bits) = known_zeros(it.op(), width(record.ty()), terms) {
                return bits;
            }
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
        let it = record.operation();
        self.constant(it.second())
            .and_then(|second| known_zeros_by_constant(it.op(), width(record.ty()), second))
            .unwrap_or(u32::MAX)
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
