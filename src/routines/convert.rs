//! Conversions between floats and integers, and between the two float widths.
//!
//! The signed and unsigned forms share their code. The rarer conversions from `f32` to 64 bits go
//! through `f64`, which is exact.

use super::float::{NEGATIVE, double, single};
use super::integer::{high, join, normalize};

/// Defines a truncating, saturating conversion to a signed or unsigned integer. `$digits` gives as
/// many leading bits of a significand as the integer has.
macro_rules! to_integer {
    ($name:ident: $format:ident($bits:ty) -> $integer:ty, $digits:expr) => {
        #[inline(never)]
        fn $name(a: $bits, is_signed: bool) -> $integer {
            let power = $format::exponent(a) - $format::BIAS;
            let is_negative = $format::sign(a) != 0;
            if (power as u32) < <$integer>::BITS - u32::from(is_signed) {
                let size = $digits($format::significand(a)).wrapping_shr(!power as u32);
                match is_negative {
                    false => size,
                    true if is_signed => size.wrapping_neg(),
                    true => 0,
                }
            } else if power < 0 || $format::is_nan(a) {
                0
            } else {
                // The minimum is one past the maximum, whether signed or not.
                (<$integer>::MAX >> u32::from(is_signed)).wrapping_add(is_negative.into())
            }
        }
    };
}

to_integer!(f32_to_word: single(u32) -> u32, single::upper);
to_integer!(f64_to_word: double(u64) -> u32, double::upper);
to_integer!(f64_to_long: double(u64) -> u64, u64::from);

pub(super) extern "C" fn f32_to_s32(a: u32) -> u32 {
    f32_to_word(a, true)
}

pub(super) extern "C" fn f32_to_u32(a: u32) -> u32 {
    f32_to_word(a, false)
}

pub(super) extern "C" fn f64_to_s32(a: u64) -> u32 {
    f64_to_word(a, true)
}

pub(super) extern "C" fn f64_to_u32(a: u64) -> u32 {
    f64_to_word(a, false)
}

#[inline(never)]
pub(super) extern "C" fn f64_to_s64(a: u64) -> u64 {
    f64_to_long(a, true)
}

#[inline(never)]
pub(super) extern "C" fn f64_to_u64(a: u64) -> u64 {
    f64_to_long(a, false)
}

pub(super) extern "C" fn f32_to_s64(a: u32) -> u64 {
    f64_to_s64(f32_to_f64(a))
}

pub(super) extern "C" fn f32_to_u64(a: u32) -> u64 {
    f64_to_u64(f32_to_f64(a))
}

#[inline(never)]
fn word_to_f32(size: u32, sign: u32) -> u32 {
    if size == 0 {
        return 0;
    }
    let (digits, shift) = normalize(size);
    single::round(sign, single::BIAS + 30 - shift as i32, digits >> 1 | digits & 1)
}

pub(super) extern "C" fn s32_to_f32(a: u32) -> u32 {
    word_to_f32((a as i32).unsigned_abs(), a & NEGATIVE)
}

pub(super) extern "C" fn u32_to_f32(a: u32) -> u32 {
    word_to_f32(a, 0)
}

/// Packs an `f64` that needs no rounding. The leading one of `digits` is in the top bit.
const fn exact_f64(sign: u32, exponent: i32, digits: u32) -> u64 {
    let exponent = (exponent as u64) << double::FRACTION_BITS;
    join(sign, 0) | exponent | join(digits << 1, 0) >> (64 - double::FRACTION_BITS)
}

#[inline(never)]
fn word_to_f64(size: u32, sign: u32) -> u64 {
    if size == 0 {
        return 0;
    }
    let (digits, shift) = normalize(size);
    exact_f64(sign, double::BIAS + 31 - shift as i32, digits)
}

pub(super) extern "C" fn s32_to_f64(a: u32) -> u64 {
    word_to_f64((a as i32).unsigned_abs(), a & NEGATIVE)
}

pub(super) extern "C" fn u32_to_f64(a: u32) -> u64 {
    word_to_f64(a, 0)
}

/// Defines a conversion from 64 bits, of which `sign` is the sign, or zero if they are unsigned.
macro_rules! from_long {
    ($name:ident -> $format:ident($bits:ty), $from_word:ident) => {
        #[inline(never)]
        fn $name(a: u64, sign: u32) -> $bits {
            let mut size = if sign == 0 { a } else { a.wrapping_neg() };
            if high(size) == 0 {
                return $from_word(size as u32, sign);
            }
            let mut exponent = $format::BIAS + <$bits>::BITS as i32 - 3;
            while size >= $format::SIGN.into() {
                size = size >> 1 | size & 1;
                exponent += 1;
            }
            $format::round(sign, exponent, size as $bits)
        }
    };
}

from_long!(long_to_f32 -> single(u32), word_to_f32);
from_long!(long_to_f64 -> double(u64), word_to_f64);

pub(super) extern "C" fn s64_to_f32(a: u64) -> u32 {
    long_to_f32(a, high(a) & NEGATIVE)
}

pub(super) extern "C" fn u64_to_f32(a: u64) -> u32 {
    long_to_f32(a, 0)
}

pub(super) extern "C" fn s64_to_f64(a: u64) -> u64 {
    long_to_f64(a, high(a) & NEGATIVE)
}

pub(super) extern "C" fn u64_to_f64(a: u64) -> u64 {
    long_to_f64(a, 0)
}

#[inline(never)]
pub(super) extern "C" fn f32_to_f64(a: u32) -> u64 {
    if single::is_nan(a) {
        return double::NAN;
    }
    if single::rank(a) == 0 {
        return join(a, 0);
    }
    let (exponent, normal) = single::normalized(a);
    let exponent = match exponent {
        single::MAX_EXPONENT => double::MAX_EXPONENT,
        _ => exponent - single::BIAS + double::BIAS,
    };
    exact_f64(single::sign(a), exponent, single::significand(normal))
}

#[inline(never)]
pub(super) extern "C" fn f64_to_f32(a: u64) -> u32 {
    if double::is_nan(a) {
        return single::NAN;
    }
    // Zeros, subnormals and infinities are so far out of range that rounding deals with them.
    let digits = double::significand(a) >> 1;
    let exponent = double::exponent(a) - double::BIAS + single::BIAS - 1;
    single::round(double::sign(a), exponent, high(digits) | u32::from(digits as u32 != 0))
}
