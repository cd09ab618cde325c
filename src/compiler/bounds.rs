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
        record.tag.set(self.result_bits(record));
        at
    }

    #[inline(always)]
    fn result_bits(self, record: &Record) -> u8 {
        let width: u32 =
            if cfg!(feature = "rv64") && record.ty() == crate::Type::I64 { 64 } else { 32 };
        let (op, a, b) = (record.op(), record.a.get(), record.b.get());
        let left = self.maximum(a);
        let bound = match op {
            Op::AND => left.min(self.maximum(b)),
            Op::SHR_U if left > LARGEST_KNOWN => {
                let shift = self.constant(b).unwrap_or(0) as u32;
                return width.wrapping_sub(shift).min(32) as u8;
            }
            _ if left > LARGEST_KNOWN => return UNKNOWN_BITS,
            Op::OR | Op::XOR => left | self.maximum(b),
            Op::ADD => left.saturating_add(self.maximum(b)),
            Op::MUL => left.saturating_mul(self.maximum(b)),
            Op::SHR_U => left.wrapping_shr(self.constant(b).unwrap_or(0).min(31) as u32),
            Op::SHL => left.saturating_mul(1u32.checked_shl(self.maximum(b)).unwrap_or(u32::MAX)),
            _ => return UNKNOWN_BITS,
        };
        if bound > LARGEST_KNOWN { UNKNOWN_BITS } else { bit_length(bound) }
    }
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
    (u32::BITS - value.leading_zeros()) as u8
}
