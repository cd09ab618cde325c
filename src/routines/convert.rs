//! Conversions between floats and integers, and between the two float widths.
//!
//! The 32-bit integer forms are direct. The rarer 64-bit ones share code by going through `f64`
//! wherever that is exact.

use super::float::{double, single};
use super::integer::{high, join, magnitude, normalize};

/// The leading 32 bits of a significand as an integer. `power` is the unbiased exponent.
const fn truncate(significand: u32, power: i32) -> u32 {
    if power < 0 { 0 } else { significand.wrapping_shr(!power as u32) }
}

const fn to_s32(negative: bool, is_nan: bool, significand: u32, power: i32) -> u32 {
    match (power >= 31, negative) {
        (true, _) if is_nan => 0,
        (true, _) => i32::MAX as u32 + negative as u32,
        (false, true) => truncate(significand, power).wrapping_neg(),
        (false, false) => truncate(significand, power),
    }
}

const fn to_u32(negative_or_nan: bool, significand: u32, power: i32) -> u32 {
    match power {
        _ if negative_or_nan => 0,
        32.. => u32::MAX,
        _ => truncate(significand, power),
    }
}

pub(super) extern "C" fn f32_to_s32(a: u32) -> u32 {
    let power = single::exponent(a) - single::BIAS;
    to_s32(a >= single::SIGN, single::is_nan(a), single::significand(a), power)
}

pub(super) extern "C" fn f32_to_u32(a: u32) -> u32 {
    to_u32(a > single::INFINITY, single::significand(a), single::exponent(a) - single::BIAS)
}

pub(super) extern "C" fn f64_to_s32(a: u64) -> u32 {
    let power = double::exponent(a) - double::BIAS;
    to_s32(a >= double::SIGN, double::is_nan(a), high(double::significand(a)), power)
}

pub(super) extern "C" fn f64_to_u32(a: u64) -> u32 {
    to_u32(a > double::INFINITY, high(double::significand(a)), double::exponent(a) - double::BIAS)
}

#[inline(never)]
pub(super) extern "C" fn f64_to_u64(a: u64) -> u64 {
    match double::exponent(a) - double::BIAS {
        power if power < 0 || a > double::INFINITY => 0,
        64.. => u64::MAX,
        power => double::significand(a).wrapping_shr(!power as u32),
    }
}

#[inline(never)]
pub(super) extern "C" fn f64_to_s64(a: u64) -> u64 {
    let size = f64_to_u64(a & !double::SIGN);
    match (size >= 1 << 63, a >= double::SIGN) {
        (true, true) => i64::MIN as u64,
        (true, false) => i64::MAX as u64,
        (false, true) => size.wrapping_neg(),
        (false, false) => size,
    }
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
    single::round(sign, single::BIAS + 30 - shift as i32, single::shift_sticky(digits, 1))
}

pub(super) extern "C" fn s32_to_f32(a: u32) -> u32 {
    word_to_f32((a as i32).unsigned_abs(), a & single::SIGN)
}

pub(super) extern "C" fn u32_to_f32(a: u32) -> u32 {
    word_to_f32(a, 0)
}

/// Packs an `f64` that needs no rounding. `sign` is in the top bit, as is the leading digit.
const fn exact_f64(sign: u32, power: i32, digits: u32) -> u64 {
    let exponent = ((power + double::BIAS) as u64) << double::FRACTION_BITS;
    join(sign, 0) | exponent | join(digits << 1, 0) >> (64 - double::FRACTION_BITS)
}

#[inline(never)]
fn word_to_f64(size: u32, sign: u32) -> u64 {
    if size == 0 {
        return 0;
    }
    let (digits, shift) = normalize(size);
    exact_f64(sign, 31 - shift as i32, digits)
}

pub(super) extern "C" fn s32_to_f64(a: u32) -> u64 {
    word_to_f64((a as i32).unsigned_abs(), a & single::SIGN)
}

pub(super) extern "C" fn u32_to_f64(a: u32) -> u64 {
    word_to_f64(a, 0)
}

#[inline(never)]
fn long_to_f64(size: u64, sign: u32) -> u64 {
    if high(size) == 0 {
        return word_to_f64(size as u32, sign);
    }
    let shift = normalize(high(size)).1 & 31;
    let digits = double::shift_sticky(size << shift, 1);
    double::round(join(sign, 0), double::BIAS + 62 - shift as i32, digits)
}

pub(super) extern "C" fn s64_to_f64(a: u64) -> u64 {
    long_to_f64(magnitude(a), high(a) & single::SIGN)
}

pub(super) extern "C" fn u64_to_f64(a: u64) -> u64 {
    long_to_f64(a, 0)
}

#[inline(never)]
fn long_to_f32(mut size: u64, sign: u32) -> u32 {
    // Rounding twice could turn a near tie into a tie. Bits that an `f64` might lose are far below
    // an `f32`'s last place, so one sticky bit can stand for them.
    const LOST: u64 = (1 << (63 - double::FRACTION_BITS)) - 1;
    if size >> (double::FRACTION_BITS + 1) != 0 {
        size = (size | ((size & LOST) + LOST)) & !LOST;
    }
    f64_to_f32(long_to_f64(size, sign))
}

pub(super) extern "C" fn s64_to_f32(a: u64) -> u32 {
    long_to_f32(magnitude(a), high(a) & single::SIGN)
}

pub(super) extern "C" fn u64_to_f32(a: u64) -> u32 {
    long_to_f32(a, 0)
}

#[inline(never)]
pub(super) extern "C" fn f32_to_f64(a: u32) -> u64 {
    let sign = a & single::SIGN;
    if !single::is_special(a) {
        let (exponent, digits) = single::unpack(a);
        exact_f64(sign, exponent - single::BIAS, digits)
    } else if single::is_nan(a) {
        double::NAN
    } else if single::is_zero(a) {
        join(sign, 0)
    } else {
        join(sign, 0) | double::INFINITY
    }
}

#[inline(never)]
pub(super) extern "C" fn f64_to_f32(a: u64) -> u32 {
    if double::is_nan(a) {
        return single::NAN;
    }
    // Zeros, subnormals and infinities are so far out of range that rounding deals with them.
    let digits = double::shift_sticky(double::significand(a), 33) as u32;
    let exponent = double::exponent(a) - double::BIAS + single::BIAS - 1;
    single::round(high(a) & single::SIGN, exponent, digits)
}
