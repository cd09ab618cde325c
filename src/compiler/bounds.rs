//! Upper bounds on values, known while building. They remove extensions, high halves and
//! range checks.
//!
//! A bound is below 2^31 or it is unknown, so it holds for either integer type and either sign.

use super::record::{Op, Record, Records, Ref};
use crate::Type;

/// The tag of a value with no known bound. Otherwise the tag is how many bits it can have.
pub(super) const UNKNOWN_BITS: u8 = 32;
const LARGEST_KNOWN: u32 = i32::MAX as u32;

impl Records<'_> {
    /// The largest that `value` can be, as an unsigned number; above `i32::MAX` if unknown.
    #[inline(never)]
    pub(super) fn maximum(self, value: Ref) -> u32 {
        let Some(record) = self.get(value) else { return value.small_value() as u32 };
        if record.is_constant() { record.payload() } else { record.maximum() }
    }

    /// Like `maximum`, but sees through the sum that makes an address from an index.
    #[inline(always)]
    pub(super) fn exact_maximum(self, value: Ref, record: &Record) -> u32 {
        // The terms of a bounded sum are bounded too, so adding their bounds cannot wrap.
        let is_sum = record.op() == Op::ADD && record.is_bounded();
        let (a, b) = if is_sum { (record.a.get(), record.b.get()) } else { (value, Ref::ZERO) };
        self.maximum(a).wrapping_add(self.maximum(b))
    }

    /// How many bits the result of `op` can have, if its first operand has `left`.
    #[inline(always)]
    pub(super) fn result_bits(self, op: Op, ty: Type, left: u32, b: Ref) -> u32 {
        let (unknown, shift) = (u32::from(UNKNOWN_BITS), b.small_value() as u32);
        let bits = match op {
            Op::SHR_U if shift < width(ty) => {
                (if left < unknown { left } else { width(ty) }).saturating_sub(shift)
            }
            Op::SHR_U => left,
            Op::SHL if shift < unknown => left.wrapping_add(shift),
            Op::ADD | Op::MUL | Op::AND | Op::OR | Op::XOR => match (op, self.bits(b)) {
                (Op::AND, right) => left.min(right),
                (Op::MUL, right) => left.wrapping_add(right),
                (_, right) => left.max(right).wrapping_add((op == Op::ADD).into()),
            },
            _ => unknown,
        };
        bits.min(unknown)
    }

    #[inline(always)]
    fn bits(self, value: Ref) -> u32 {
        let constant = match self.get(value) {
            Some(record) if !record.is_constant() => return record.tag.get().into(),
            Some(record) => record.payload(),
            None => value.small_value() as u32,
        };
        bit_length(constant).into()
    }
}

/// These are for values that are not constants.
impl Record {
    #[inline(always)]
    pub(super) fn is_bounded(&self) -> bool {
        self.tag.get() < UNKNOWN_BITS
    }

    /// The largest that it can be; all ones if unknown.
    #[inline(always)]
    pub(super) fn maximum(&self) -> u32 {
        !u32::MAX.unbounded_shl(self.tag.get().into())
    }
}

/// The bits in an integer of type `ty` that fits a register.
#[inline(always)]
pub(super) fn width(ty: Type) -> u32 {
    if cfg!(feature = "rv64") && ty == Type::I64 { 64 } else { 32 }
}

pub(super) fn is_known(maximum: u32) -> bool {
    maximum <= LARGEST_KNOWN
}

/// Shorter than `leading_zeros` without Zbb, and quicker for the small numbers that are usual.
#[inline(always)]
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
