//! Float arithmetic in integers, written once for both widths.
//!
//! Invariant (sticky bit): on its way to `round`, a significand has its lowest bit set if any
//! bit below that was lost. That is all rounding needs to tell a tie from just above one.
//!
//! Each operation tests once for zeros, infinities and NaNs, and ends in a jump to `round`, so the
//! usual path needs no stack frame.

use super::integer::{div_normalized, div_u32, high, join, rem_u32, widening_mul, widening_mul_64};

macro_rules! arithmetic {
    ($bits:ty, $signed:ty, fraction: $fraction:literal) => {
        const WIDTH: u32 = <$bits>::BITS;
        pub const FRACTION_BITS: u32 = $fraction;
        const EXPONENT_BITS: u32 = WIDTH - 1 - FRACTION_BITS;
        /// The bits below the fraction in a significand that `round` is given.
        const GUARD_BITS: u32 = EXPONENT_BITS - 1;
        const MAX_EXPONENT: i32 = (1 << EXPONENT_BITS) - 1;
        pub const BIAS: i32 = MAX_EXPONENT >> 1;
        pub const SIGN: $bits = 1 << (WIDTH - 1);
        const ONE: $bits = (BIAS as $bits) << FRACTION_BITS;
        pub const INFINITY: $bits = (MAX_EXPONENT as $bits) << FRACTION_BITS;
        pub const NAN: $bits = INFINITY | 1 << (FRACTION_BITS - 1);
        /// Where `round` wants the leading one.
        const LEADING: $bits = SIGN >> 1;

        /// The biased exponent.
        pub const fn exponent(a: $bits) -> i32 {
            ((a << 1) >> (FRACTION_BITS + 1)) as i32
        }

        /// The significand of a normal number, with its leading one in the top bit.
        pub const fn significand(a: $bits) -> $bits {
            a << EXPONENT_BITS | SIGN
        }

        pub const fn is_nan(a: $bits) -> bool {
            a << 1 > INFINITY << 1
        }

        pub const fn is_zero(a: $bits) -> bool {
            a << 1 == 0
        }

        /// Whether `a` is zero, infinite or NaN.
        pub const fn is_special(a: $bits) -> bool {
            (a << 1).wrapping_sub(1) >= (INFINITY << 1) - 1
        }

        /// The exponent and significand of a finite, non-zero number, subnormal or not.
        #[inline(always)]
        pub const fn unpack(a: $bits) -> (i32, $bits) {
            let (mut exponent, mut significand) = (exponent(a), a << EXPONENT_BITS);
            if exponent == 0 {
                core::hint::cold_path();
                significand <<= 1;
                while significand as $signed > 0 {
                    significand <<= 1;
                    exponent -= 1;
                }
            }
            (exponent, significand | SIGN)
        }

        /// Shifts right by less than the width, keeping the sticky bit.
        pub const fn shift_sticky(value: $bits, shift: u32) -> $bits {
            let kept = value.wrapping_shr(shift);
            kept | (kept.wrapping_shl(shift) != value) as $bits
        }

        /// Builds the nearest float. The significand's leading one is one below the top bit, and
        /// adds one to the exponent when packed, so `exponent` is one less than the biased one.
        #[inline(never)]
        pub fn round(sign: $bits, mut exponent: i32, mut significand: $bits) -> $bits {
            if exponent as u32 >= MAX_EXPONENT as u32 - 1 {
                core::hint::cold_path();
                if exponent > 0 {
                    return sign | INFINITY;
                }
                significand = shift_sticky(significand, exponent.unsigned_abs().min(WIDTH - 1));
                exponent = 0;
            }
            let bias = (1 << (GUARD_BITS - 1)) - 1 + (significand >> GUARD_BITS & 1);
            sign | (((exponent as $bits) << FRACTION_BITS) + ((significand + bias) >> GUARD_BITS))
        }

        #[inline(never)]
        pub extern "C" fn add(a: $bits, b: $bits) -> $bits {
            let (large, small) = if a << 1 < b << 1 { (b, a) } else { (a, b) };
            let opposite = ((a ^ b) as $signed) < 0;
            if exponent(large) == MAX_EXPONENT {
                core::hint::cold_path();
                return if is_nan(large) || a ^ b == SIGN { NAN } else { large };
            }
            let (mut scale, mut addend) = (exponent(large), significand(small));
            let mut gap = (scale - exponent(small)) as u32;
            if exponent(small) == 0 {
                core::hint::cold_path();
                if scale == 0 {
                    // Subnormal numbers add exactly, as integers.
                    return match opposite {
                        false => large + (small & !SIGN),
                        true if a ^ b == SIGN => 0,
                        true => large - (small & !SIGN),
                    };
                }
                addend = small << (EXPONENT_BITS + 1) >> 1;
                gap -= 1;
            }
            if gap > FRACTION_BITS + 2 {
                return large;
            }
            let addend = shift_sticky(addend >> 2, gap);
            let mut sum = significand(large) >> 2;
            if opposite {
                sum -= addend;
                if sum == 0 {
                    return 0;
                }
            } else {
                sum += addend;
            }
            while sum < LEADING {
                sum <<= 1;
                scale -= 1;
            }
            round(large & SIGN, scale, sum)
        }

        pub extern "C" fn sub(a: $bits, b: $bits) -> $bits {
            add(a, b ^ SIGN)
        }

        /// The product when an operand is zero, infinite or NaN.
        #[inline(never)]
        fn special_product(a: $bits, b: $bits) -> $bits {
            let largest = (a << 1).max(b << 1);
            if largest < INFINITY << 1 {
                (a ^ b) & SIGN
            } else if largest > INFINITY << 1 || is_zero(a) || is_zero(b) {
                NAN
            } else {
                (a ^ b) & SIGN | INFINITY
            }
        }

        pub extern "C" fn mul(a: $bits, b: $bits) -> $bits {
            if is_special(a) || is_special(b) {
                return special_product(a, b);
            }
            let ((a_scale, a_digits), (b_scale, b_digits)) = (unpack(a), unpack(b));
            let mut scale = a_scale + b_scale - BIAS;
            let mut product = sticky_product(a_digits, b_digits >> 1);
            if product < LEADING {
                product <<= 1;
                scale -= 1;
            }
            round((a ^ b) & SIGN, scale, product)
        }

        pub extern "C" fn div(a: $bits, b: $bits) -> $bits {
            if is_special(a) || is_special(b) {
                // Zero and infinity are each other's reciprocals.
                let swaps = is_zero(b) || is_zero(b ^ INFINITY);
                return special_product(a, if swaps { b ^ INFINITY } else { b });
            }
            let ((a_scale, a_digits), (b_scale, b_digits)) = (unpack(a), unpack(b));
            let mut scale = a_scale - b_scale + BIAS - 1;
            let (mut dividend, divisor) = (a_digits >> EXPONENT_BITS, b_digits >> EXPONENT_BITS);
            if dividend < divisor {
                dividend <<= 1;
                scale -= 1;
            }
            round((a ^ b) & SIGN, scale, sticky_quotient(dividend, divisor))
        }

        pub extern "C" fn sqrt(a: $bits) -> $bits {
            if a.wrapping_sub(1) >= INFINITY - 1 {
                return if is_zero(a) || a == INFINITY { a } else { NAN };
            }
            let (scale, digits) = unpack(a);
            let mut rest = digits >> (EXPONENT_BITS - 1);
            if (scale - BIAS) & 1 != 0 {
                rest <<= 1;
            }
            // One bit of the root in each round: the fraction's, and one more for rounding.
            let (mut twice_root, mut bit) = (0, 2 << FRACTION_BITS);
            while bit != 0 {
                if rest >= twice_root + bit {
                    rest -= twice_root + bit;
                    twice_root += bit << 1;
                }
                rest <<= 1;
                bit >>= 1;
            }
            let root = twice_root << (GUARD_BITS - 2) | <$bits>::from(rest != 0);
            round(0, ((scale + BIAS) >> 1) - 1, root)
        }

        pub extern "C" fn eq(a: $bits, b: $bits) -> u32 {
            (if a == b { !is_nan(a) } else { is_zero(a | b) }).into()
        }

        /// Orders numbers by their bits, with -0 below +0.
        const fn precedes(a: $bits, b: $bits) -> bool {
            if (a | b) as $signed < 0 { a > b } else { a < b }
        }

        pub extern "C" fn lt(a: $bits, b: $bits) -> u32 {
            (precedes(a, b) && !is_nan(a) && !is_nan(b) && !is_zero(a | b)).into()
        }

        pub extern "C" fn le(a: $bits, b: $bits) -> u32 {
            (if precedes(b, a) { is_zero(a | b) } else { !is_nan(a) && !is_nan(b) }).into()
        }

        #[inline(never)]
        fn pick(a: $bits, b: $bits, lesser: bool) -> $bits {
            match precedes(a, b) == lesser {
                _ if is_nan(a) || is_nan(b) => NAN,
                true => a,
                false => b,
            }
        }

        pub extern "C" fn min(a: $bits, b: $bits) -> $bits {
            pick(a, b, true)
        }

        pub extern "C" fn max(a: $bits, b: $bits) -> $bits {
            pick(a, b, false)
        }

        #[inline(never)]
        fn to_whole(a: $bits, direction: Direction) -> $bits {
            let whole_bits = exponent(a) - BIAS;
            if whole_bits >= FRACTION_BITS as i32 {
                return if is_nan(a) { NAN } else { a };
            }
            if whole_bits < 0 {
                let stays_zero = match direction {
                    Direction::Inward => true,
                    Direction::Outward => is_zero(a),
                    Direction::Nearest => a << 1 <= (ONE - (1 << FRACTION_BITS)) << 1,
                };
                return if stays_zero { a & SIGN } else { a & SIGN | ONE };
            }
            let fraction = (<$bits>::MAX >> (EXPONENT_BITS + 1)).wrapping_shr(whole_bits as u32);
            let nudge = match direction {
                Direction::Inward => 0,
                Direction::Outward => fraction,
                Direction::Nearest => (fraction >> 1) + <$bits>::from(a & (fraction + 1) != 0),
            };
            (a + nudge) & !fraction
        }

        pub extern "C" fn ceil(a: $bits) -> $bits {
            to_whole(a, if a & SIGN == 0 { Direction::Outward } else { Direction::Inward })
        }

        pub extern "C" fn floor(a: $bits) -> $bits {
            to_whole(a, if a & SIGN == 0 { Direction::Inward } else { Direction::Outward })
        }

        pub extern "C" fn trunc(a: $bits) -> $bits {
            to_whole(a, Direction::Inward)
        }

        pub extern "C" fn nearest(a: $bits) -> $bits {
            to_whole(a, Direction::Nearest)
        }
    };
}

/// Which way to round, relative to zero.
#[derive(Clone, Copy)]
enum Direction {
    Inward,
    Outward,
    Nearest,
}

pub(super) mod single {
    use super::*;

    arithmetic!(u32, i32, fraction: 23);

    fn sticky_product(a: u32, b: u32) -> u32 {
        let product = widening_mul(a, b);
        high(product) | u32::from(product as u32 != 0)
    }

    /// A quotient between one and two, ready for `round`. A 24-bit divisor leaves the hardware
    /// divider room for eight bits at a time.
    fn sticky_quotient(mut rest: u32, divisor: u32) -> u32 {
        let mut next = |bits: u32| {
            let scaled = rest << bits;
            rest = rem_u32(scaled, divisor);
            div_u32(scaled, divisor)
        };
        next(7) << 23 | next(8) << 15 | next(8) << 7 | next(7) | u32::from(rest != 0)
    }
}

pub(super) mod double {
    use super::*;

    arithmetic!(u64, i64, fraction: 52);

    fn sticky_product(a: u64, b: u64) -> u64 {
        let (upper, lower) = widening_mul_64(a, b);
        upper | u64::from(lower != 0)
    }

    /// A quotient between one and two, ready for `round`: long division in two 31-bit digits,
    /// each guessed from the divisor's leading 32 bits and at most one too large.
    fn sticky_quotient(dividend: u64, divisor: u64) -> u64 {
        let (mut quotient, mut rest) = (1, dividend - divisor);
        while quotient < LEADING {
            let scaled = rest << (EXPONENT_BITS - 1);
            let top = high(divisor << EXPONENT_BITS);
            let mut digit = div_normalized(high(scaled), scaled as u32, top);
            rest = (rest << 31).wrapping_sub(divisor.wrapping_mul(join(0, digit)));
            if (rest as i64) < 0 {
                rest = rest.wrapping_add(divisor);
                digit -= 1;
            }
            quotient = quotient << 31 | join(0, digit);
        }
        quotient | u64::from(rest != 0)
    }
}
