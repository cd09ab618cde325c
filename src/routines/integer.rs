//! Integer multiplication and division, with RISC-V's results for a zero divisor and overflow.
//!
//! Without M, Rust's own 32-bit operators become the compiler's shift-and-add routines, which
//! such firmware already holds.

pub(super) extern "C" fn mul_32(a: u32, b: u32) -> u32 {
    a.wrapping_mul(b)
}

pub(super) extern "C" fn mul_high_u32(a: u32, b: u32) -> u32 {
    high(widening_mul(a, b))
}

pub(super) extern "C" fn div_u32(a: u32, b: u32) -> u32 {
    a.checked_div(b).unwrap_or(u32::MAX)
}

pub(super) extern "C" fn rem_u32(a: u32, b: u32) -> u32 {
    a.checked_rem(b).unwrap_or(a)
}

pub(super) extern "C" fn div_s32(a: u32, b: u32) -> u32 {
    let overflowed = if b == 0 { u32::MAX } else { a };
    (a as i32).checked_div(b as i32).map_or(overflowed, |quotient| quotient as u32)
}

pub(super) extern "C" fn rem_s32(a: u32, b: u32) -> u32 {
    a.wrapping_sub(div_s32(a, b).wrapping_mul(b))
}

pub(super) const fn high(value: u64) -> u32 {
    (value >> 32) as u32
}

pub(super) const fn join(high: u32, low: u32) -> u64 {
    (high as u64) << 32 | low as u64
}

pub(super) const fn widening_mul(a: u32, b: u32) -> u64 {
    a as u64 * b as u64
}

pub(super) extern "C" fn mul_64(a: u64, b: u64) -> u64 {
    a.wrapping_mul(b)
}

/// The upper and lower halves of a product. `u128` would call a general 128-bit multiply.
#[inline(always)]
pub(super) fn widening_mul_64(a: u64, b: u64) -> (u64, u64) {
    let lowest = widening_mul(a as u32, b as u32);
    let first = widening_mul(high(a), b as u32) + (lowest >> 32);
    let second = widening_mul(a as u32, high(b)) + (first & 0xffff_ffff);
    let upper = widening_mul(high(a), high(b)) + (first >> 32) + (second >> 32);
    (upper, join(second as u32, lowest as u32))
}

pub(super) extern "C" fn mul_high_u64(a: u64, b: u64) -> u64 {
    widening_mul_64(a, b).0
}

/// Shifts a non-zero `value` left until its top bit is set, and says how far. Without Zbb this
/// is shorter and quicker than `leading_zeros`.
#[inline(never)]
pub(super) fn normalize(mut value: u32) -> (u32, u32) {
    let mut shift = 0;
    let mut step = |bits: u32| {
        if value >> (32 - bits) == 0 {
            value <<= bits;
            shift += bits;
        }
    };
    step(16);
    step(8);
    step(4);
    step(2);
    step(1);
    (value, shift)
}

/// Divides `upper:lower` by a `divisor` that has its top bit set and exceeds `upper`.
///
/// This is long division with 16-bit digits. A digit guessed from the divisor's upper half is at
/// most two too large.
#[inline(never)]
pub(super) fn div_normalized(upper: u32, lower: u32, divisor: u32) -> u32 {
    let (top, bottom) = (divisor >> 16 | 0x8000, divisor & 0xffff);
    let digit = |rest: u32, next: u32| {
        let mut digit = div_u32(rest, top);
        let (mut rest, mut negative) =
            (rem_u32(rest, top) << 16 | next).overflowing_sub(digit * bottom);
        while negative {
            digit -= 1;
            rest = rest.wrapping_add(divisor);
            negative = rest >= divisor;
        }
        (digit, rest)
    };
    let (first, rest) = digit(upper, lower >> 16);
    first << 16 | digit(rest, lower & 0xffff).0
}

#[inline(never)]
pub(super) extern "C" fn div_u64(a: u64, b: u64) -> u64 {
    let divisor = b as u32;
    if high(b) != 0 {
        div_by_long(a, b)
    } else if divisor == 0 {
        u64::MAX
    } else if high(a) == 0 {
        div_u32(a as u32, divisor).into()
    } else if divisor >> 16 == 0 {
        let middle = rem_u32(high(a), divisor) << 16 | a as u32 >> 16;
        let last = rem_u32(middle, divisor) << 16 | a as u32 & 0xffff;
        join(div_u32(high(a), divisor), div_u32(middle, divisor) << 16 | div_u32(last, divisor))
    } else {
        div_by_word(a, divisor)
    }
}

/// The upper half of `upper:lower` shifted left by less than 32.
const fn funnel(upper: u32, lower: u32, shift: u32) -> u32 {
    upper.wrapping_shl(shift) | (lower >> 1).wrapping_shr(!shift)
}

// The two long cases are apart so that the short ones need no stack frame.
#[inline(never)]
fn div_by_word(a: u64, divisor: u32) -> u64 {
    let (scaled, shift) = normalize(divisor);
    let upper = funnel(rem_u32(high(a), divisor), a as u32, shift);
    join(div_u32(high(a), divisor), div_normalized(upper, (a as u32).wrapping_shl(shift), scaled))
}

#[inline(never)]
fn div_by_long(a: u64, b: u64) -> u64 {
    if a < b {
        return 0;
    }
    // Dividing by the leading 32 bits gives the quotient or one more. Halving `a` makes it fit.
    let shift = normalize(high(b)).1;
    let scaled = div_normalized(high(a >> 1), (a >> 1) as u32, funnel(high(b), b as u32, shift));
    let guess = scaled.wrapping_shr(!shift) - 1;
    (guess + u32::from(a - u64::from(guess) * b >= b)).into()
}

#[inline(never)]
pub(super) extern "C" fn div_s64(a: u64, b: u64) -> u64 {
    let magnitude = |value: u64| (value as i64).unsigned_abs();
    if (a ^ b) as i64 >= 0 || b == 0 {
        div_u64(magnitude(a), magnitude(b))
    } else {
        div_u64(magnitude(a), magnitude(b)).wrapping_neg()
    }
}

#[inline(never)]
fn remainder(a: u64, b: u64, divide: extern "C" fn(u64, u64) -> u64) -> u64 {
    a.wrapping_sub(divide(a, b).wrapping_mul(b))
}

pub(super) extern "C" fn rem_u64(a: u64, b: u64) -> u64 {
    remainder(a, b, div_u64)
}

pub(super) extern "C" fn rem_s64(a: u64, b: u64) -> u64 {
    remainder(a, b, div_s64)
}
