//! Upper bounds on values, known while building. They remove extensions, high halves and
//! range checks.
//!
//! A bound is below 2^31 or it is unknown, so it holds for either integer type and either sign.

use super::record::{Op, Record, Records, Ref};

/// The tag of a value with no known bound. Otherwise the tag is how many bits it can have.
pub(super) const UNKNOWN_BITS: u8 = 32;
const LARGEST_KNOWN: u32 = i32::MAX as u32;

impl Records<'_> {
    /// The largest that `value` can be, as an unsigned number; above `i32::MAX` if unknown.
    #[inline(never)]
    pub(super) fn maximum(self, value: Ref) -> u32 {
        let Some(record) = self.get(value) else { return value.small_value() as u32 };
        if record.is_constant() { record.payload() } else { all_ones(record) }
    }

    /// Like `maximum`, but sees through the sum that makes an address from an index.
    #[inline(never)]
    fn exact_maximum(self, value: Ref) -> u32 {
        let record = self.at(value);
        if record.op() == Op::ADD && record.tag.get() < UNKNOWN_BITS {
            return self.maximum(record.a.get()).saturating_add(self.maximum(record.b.get()));
        }
        self.maximum(value)
    }

    /// Whether `value` is known to be below `limit`, which is below 2^31.
    #[inline(always)]
    pub(super) fn is_below(self, value: Ref, limit: u32) -> bool {
        let is_unbounded = self.varying(value).is_some_and(|it| it.tag.get() >= UNKNOWN_BITS);
        !is_unbounded && self.exact_maximum(value) < limit
    }

    /// Works out the bound of the new `record` from those of its operands, and gives `at` back.
    #[inline(never)]
    pub(super) fn bound(self, record: &Record, at: Ref) -> Ref {
        let (op, b) = (record.op(), record.b.get());
        let left = self.bits(record.a.get());
        let is_known = left < UNKNOWN_BITS.into();
        let bits = match (op, b.small_value() as u32) {
            (Op::SHR_U, shift @ ..64) if is_known => left.saturating_sub(shift),
            (Op::SHR_U, shift @ ..64) => width(record).saturating_sub(shift),
            (Op::SHR_U, _) => left,
            (Op::SHL, shift @ ..32) => left.wrapping_add(shift),
            (Op::AND | Op::OR | Op::XOR | Op::ADD | Op::MUL, _) => match (op, self.bits(b)) {
                (Op::AND, right) => left.min(right),
                (Op::MUL, right) => left.wrapping_add(right),
                (_, right) => left.max(right).wrapping_add((op == Op::ADD).into()),
            },
            _ => UNKNOWN_BITS.into(),
        };
        record.tag.set(bits.min(UNKNOWN_BITS.into()) as u8);
        at
    }

    #[inline(always)]
    fn bits(self, value: Ref) -> u32 {
        match self.varying(value) {
            Some(record) => record.tag.get().into(),
            None => self.constant_bits(value),
        }
    }

    #[inline(never)]
    fn constant_bits(self, constant: Ref) -> u32 {
        bit_length(self.constant(constant).unwrap_or(-1) as u32).into()
    }
}

fn width(record: &Record) -> u32 {
    if cfg!(feature = "rv64") && record.ty() == crate::Type::I64 { 64 } else { 32 }
}

pub(super) fn is_known(maximum: u32) -> bool {
    maximum <= LARGEST_KNOWN
}

#[inline(always)]
fn all_ones(record: &Record) -> u32 {
    1u32.checked_shl(u32::from(record.tag.get())).unwrap_or(0).wrapping_sub(1)
}

#[inline(never)]
pub(super) fn bit_length(value: u32) -> u8 {
    // Shorter than `leading_zeros` without Zbb, and quicker for the small numbers that are usual.
    let (mut length, mut rest) = (0u8, value);
    while rest >= 16 {
        (length, rest) = (length.wrapping_add(4), rest >> 4);
    }
    while rest != 0 {
        (length, rest) = (length.wrapping_add(1), rest >> 1);
    }
    length
}
