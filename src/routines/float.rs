//! Float arithmetic in integers, written once for both widths where that is no larger.
//!
//! Invariant (sticky bit): on its way to `round`, a significand has its lowest bit set if any
//! bit below that was lost. That is all rounding needs to tell a tie from just above one.
//!
//! Each operation tests once for zeros, infinities and NaNs, and ends in a jump to `round`, so the
//! usual path needs no stack frame. Those tests, and signs, take one word whatever the width.

use core::hint::cold_path;

use super::convert::{f32_to_f64, f64_to_f32};
use super::integer::{div_normalized, div_u32, high, join, rem_u32, widening_mul, widening_mul_64};

/// A sign is this bit of a word, for both widths.
pub(super) const NEGATIVE: u32 = 1 << 31;

macro_rules! arithmetic {
    ($bits:ty, fraction: $fraction:literal) => {
        const WIDTH: u32 = <$bits>::BITS;
        pub const FRACTION_BITS: u32 = $fraction;
        const EXPONENT_BITS: u32 = WIDTH - 1 - FRACTION_BITS;
        /// The bits below the fraction when `round` has brought the leading one to `LEADING`.
        const GUARD_BITS: u32 = EXPONENT_BITS - 1;
        pub const MAX_EXPONENT: i32 = (1 << EXPONENT_BITS) - 1;
        pub const BIAS: i32 = MAX_EXPONENT >> 1;
        pub const SIGN: $bits = 1 << (WIDTH - 1);
        const LEADING: $bits = SIGN >> 1;
        const INFINITY: $bits = (MAX_EXPONENT as $bits) << FRACTION_BITS;
        pub const NAN: $bits = INFINITY | 1 << (FRACTION_BITS - 1);

        /// The leading 32 bits.
        pub const fn upper(a: $bits) -> u32 {
            (a >> (WIDTH - 32)) as u32
        }

        const fn from_upper(upper: u32) -> $bits {
            (upper as $bits) << (WIDTH - 32)
        }

        pub const fn sign(a: $bits) -> u32 {
            upper(a) & NEGATIVE
        }

        /// The biased exponent.
        pub const fn exponent(a: $bits) -> i32 {
            (upper(a) << 1 >> (32 - EXPONENT_BITS)) as i32
        }

        /// The significand of a normal number, with its leading one in the top bit.
        pub const fn significand(a: $bits) -> $bits {
            a << EXPONENT_BITS | SIGN
        }

        /// The magnitude in one word. It compares exactly with that of zero, infinity or any
        /// other float that is all in its `upper` bits.
        pub const fn rank(a: $bits) -> u32 {
            upper(a) << 1 | (a & !from_upper(u32::MAX) != 0) as u32
        }

        pub const fn is_nan(a: $bits) -> bool {
            rank(a) > rank(INFINITY)
        }

        /// The exponent of a non-zero number, subnormal or not, and a normal number with the same
        /// significand.
        #[inline(always)]
        pub const fn normalized(mut a: $bits) -> (i32, $bits) {
            let mut shift = 0;
            while exponent(a) == 0 {
                a <<= 1;
                shift += 1;
            }
            (exponent(a) - shift, a)
        }

        /// Builds the nearest float, from a significand that is neither zero nor has its top bit
        /// set. A one at `LEADING` adds one to the exponent when packed, so `exponent` is one less
        /// than the biased exponent of that bit.
        #[inline(never)]
        pub fn round(sign: u32, mut exponent: i32, mut significand: $bits) -> $bits {
            while upper(significand) < upper(LEADING) {
                significand <<= 1;
                exponent -= 1;
            }
            if exponent as u32 >= MAX_EXPONENT as u32 - 1 {
                cold_path();
                if exponent > 0 {
                    return from_upper(sign) | INFINITY;
                }
                if exponent < -(WIDTH as i32) {
                    return from_upper(sign);
                }
                while exponent != 0 {
                    significand = significand >> 1 | significand & 1;
                    exponent += 1;
                }
            }
            let bias = (1 << (GUARD_BITS - 1)) - 1 + (significand >> GUARD_BITS & 1);
            let head = sign | (exponent as u32) << (31 - EXPONENT_BITS);
            from_upper(head) + ((significand + bias) >> GUARD_BITS)
        }

        /// One less than the exponent of a finite number, and its significand with room for a carry
        /// above it. Subnormal numbers have the scale of the least normal ones.
        #[inline(always)]
        const fn addend(a: $bits) -> (u32, $bits) {
            let scale = (exponent(a) as u32).saturating_sub(1);
            (scale, (a - from_upper(scale << (31 - EXPONENT_BITS))) << (EXPONENT_BITS - 2))
        }

        #[inline(never)]
        pub extern "C" fn add(a: $bits, b: $bits) -> $bits {
            let (large, small) = if a << 1 < b << 1 { (b, a) } else { (a, b) };
            if exponent(large) == MAX_EXPONENT {
                cold_path();
                // Unless `large` is a NaN, neither is, and the upper bits tell the rest.
                let cancels = upper(large ^ small) == NEGATIVE;
                return if is_nan(large) || cancels { NAN } else { large };
            }
            let ((scale, base), (small_scale, change)) = (addend(large), addend(small));
            if scale - small_scale > FRACTION_BITS + 2 {
                return large;
            }
            let change = shift_sticky(change, scale - small_scale);
            let sum = if sign(large) == sign(small) { base + change } else { base - change };
            if sum == 0 {
                return from_upper(sign(large) & sign(small));
            }
            round(sign(large), scale as i32 + 1, sum)
        }

        pub extern "C" fn sub(a: $bits, b: $bits) -> $bits {
            add(a, b ^ SIGN)
        }

        /// Multiplies or divides. The two share their handling of unusual operands.
        #[inline(never)]
        fn scale(mut a: $bits, mut b: $bits, divides: bool) -> $bits {
            const INFINITE: u32 = rank(INFINITY);
            let is_normal = |exponent| (1..MAX_EXPONENT).contains(&exponent);
            let (sign, mut a_exponent, mut b_exponent) = (sign(a ^ b), exponent(a), exponent(b));
            if !is_normal(a_exponent) || !is_normal(b_exponent) {
                cold_path();
                let (first, second) = (rank(a), rank(b));
                // Zero and infinity are each other's reciprocals.
                let swaps = divides && (second == 0 || second == INFINITE);
                let second = if swaps { second ^ INFINITE } else { second };
                let has_zero = first == 0 || second == 0;
                match first.max(second) {
                    INFINITE if !has_zero => return from_upper(sign) | INFINITY,
                    INFINITE.. => return NAN,
                    _ if has_zero => return from_upper(sign),
                    _ => ((a_exponent, a), (b_exponent, b)) = (normalized(a), normalized(b)),
                }
            }
            if divides {
                let digits = |a| significand(a) >> EXPONENT_BITS;
                round_quotient(sign, a_exponent - b_exponent + BIAS - 1, digits(a), digits(b))
            } else {
                let product = sticky_product(significand(a), significand(b) >> 1);
                round(sign, a_exponent + b_exponent - BIAS, product)
            }
        }

        pub extern "C" fn mul(a: $bits, b: $bits) -> $bits {
            scale(a, b, false)
        }

        pub extern "C" fn div(a: $bits, b: $bits) -> $bits {
            scale(a, b, true)
        }

        const fn is_ordered(a: $bits, b: $bits) -> bool {
            !is_nan(a) && !is_nan(b)
        }

        /// Orders numbers by their bits, with -0 below +0. Equal ones may go either way.
        const fn precedes(a: $bits, b: $bits) -> bool {
            (a < b) == (sign(a | b) == 0)
        }

        #[inline(never)]
        fn pick(a: $bits, b: $bits, lesser: bool) -> $bits {
            if !is_ordered(a, b) {
                cold_path();
                return NAN;
            }
            if precedes(a, b) == lesser { a } else { b }
        }

        pub extern "C" fn min(a: $bits, b: $bits) -> $bits {
            pick(a, b, true)
        }

        pub extern "C" fn max(a: $bits, b: $bits) -> $bits {
            pick(a, b, false)
        }
    };
}

pub(super) mod single {
    use super::*;

    arithmetic!(u32, fraction: 23);

    /// Shifts right by less than the width, keeping the sticky bit.
    pub const fn shift_sticky(value: u32, shift: u32) -> u32 {
        let kept = value.wrapping_shr(shift);
        kept | (kept.wrapping_shl(shift) != value) as u32
    }

    fn sticky_product(a: u32, b: u32) -> u32 {
        let product = widening_mul(a, b);
        high(product) | u32::from(product as u32 != 0)
    }

    /// A 24-bit divisor leaves the hardware divider room for eight bits at a time.
    fn round_quotient(sign: u32, exponent: i32, mut rest: u32, divisor: u32) -> u32 {
        let mut next = |bits: u32| {
            let scaled = rest << bits;
            rest = rem_u32(scaled, divisor);
            div_u32(scaled, divisor)
        };
        let quotient = next(7) << 23 | next(8) << 15 | next(8) << 7 | next(7);
        round(sign, exponent, quotient | u32::from(rest != 0))
    }

    pub extern "C" fn eq(a: u32, b: u32) -> u32 {
        (if a == b { !is_nan(a) } else { rank(a | b) == 0 }).into()
    }

    pub extern "C" fn lt(a: u32, b: u32) -> u32 {
        (a != b && precedes(a, b) && is_ordered(a, b) && rank(a | b) != 0).into()
    }

    pub extern "C" fn le(a: u32, b: u32) -> u32 {
        (if a != b && precedes(b, a) { rank(a | b) == 0 } else { is_ordered(a, b) }).into()
    }

    /// Does a rare operation in `f64`. A whole number that comes from an `f32` is one exactly, and
    /// a square root can be rounded twice, as 53 bits are at least twice 24, and two more.
    #[inline(never)]
    fn as_double(a: u32, operation: extern "C" fn(u64) -> u64) -> u32 {
        f64_to_f32(operation(f32_to_f64(a)))
    }

    pub extern "C" fn sqrt(a: u32) -> u32 {
        as_double(a, double::sqrt)
    }

    pub extern "C" fn ceil(a: u32) -> u32 {
        as_double(a, double::ceil)
    }

    pub extern "C" fn floor(a: u32) -> u32 {
        as_double(a, double::floor)
    }

    pub extern "C" fn trunc(a: u32) -> u32 {
        as_double(a, double::trunc)
    }

    pub extern "C" fn nearest(a: u32) -> u32 {
        as_double(a, double::nearest)
    }
}

pub(super) mod double {
    use super::*;

    arithmetic!(u64, fraction: 52);

    const ONE: u64 = (BIAS as u64) << FRACTION_BITS;
    const HALF: u64 = ONE - (1 << FRACTION_BITS);

    /// Shifts right by less than the width, keeping the sticky bit.
    #[inline(always)]
    fn shift_sticky(value: u64, shift: u32) -> u64 {
        let (mut upper, mut lower) = (high(value), value as u32);
        if shift >= 32 {
            (upper, lower) = (0, upper | u32::from(lower != 0));
        }
        let crossing = (upper << 1).wrapping_shl(!shift);
        join(upper.wrapping_shr(shift), crossing | single::shift_sticky(lower, shift))
    }

    fn sticky_product(a: u64, b: u64) -> u64 {
        let (upper, lower) = widening_mul_64(a, b);
        upper | u64::from(lower != 0)
    }

    /// Long division in two steps of 30 bits, each guessed from the divisor's leading 32 bits and at
    /// most one too large. It is apart so that multiplication needs no stack frame.
    #[inline(never)]
    fn round_quotient(sign: u32, exponent: i32, mut rest: u64, divisor: u64) -> u64 {
        let mut quotient = 0;
        // The quotient is between a half and two, so it outgrows a word in the second step.
        while high(quotient) == 0 {
            let scaled = rest << (EXPONENT_BITS - 2);
            let top = high(divisor << EXPONENT_BITS);
            let mut digit = div_normalized(high(scaled), scaled as u32, top);
            rest = (rest << 30).wrapping_sub(divisor.wrapping_mul(join(0, digit)));
            if (rest as i64) < 0 {
                rest = rest.wrapping_add(divisor);
                digit -= 1;
            }
            quotient = quotient << 30 | join(0, digit);
        }
        // That is two bits short of `LEADING`.
        round(sign, exponent + 2, quotient | u64::from(rest != 0))
    }

    /// The outcomes that a comparison can accept, as bits of a set.
    const LESS: u32 = 1;
    const EQUAL: u32 = 2;

    /// 1 if the outcome of comparing `a` with `b` is among those `accepted`, and otherwise 0.
    #[inline(never)]
    fn compare(a: u64, b: u64, accepted: u32) -> u32 {
        if !is_ordered(a, b) {
            0
        } else if a == b || rank(a) | rank(b) == 0 {
            accepted / EQUAL
        } else {
            accepted & u32::from(precedes(a, b))
        }
    }

    pub extern "C" fn eq(a: u64, b: u64) -> u32 {
        compare(a, b, EQUAL)
    }

    pub extern "C" fn lt(a: u64, b: u64) -> u32 {
        compare(a, b, LESS)
    }

    pub extern "C" fn le(a: u64, b: u64) -> u32 {
        compare(a, b, LESS | EQUAL)
    }

    pub extern "C" fn sqrt(a: u64) -> u64 {
        if rank(a) == 0 {
            return a;
        }
        if sign(a) != 0 || rank(a) >= rank(INFINITY) {
            return if a == INFINITY { a } else { NAN };
        }
        let (exponent, normal) = normalized(a);
        let digits = significand(normal) >> (EXPONENT_BITS - 1);
        let is_odd = (exponent - BIAS) as u64 & 1;
        let mut rest = digits + (digits & is_odd.wrapping_neg());
        // One bit of the root in each round: the fraction's, and one more for rounding.
        let (mut twice_root, mut bit) = (0, 2 << FRACTION_BITS);
        while bit != 0 {
            let trial = twice_root | bit;
            if sign(rest.wrapping_sub(trial)) == 0 {
                rest -= trial;
                twice_root = trial + bit;
            }
            rest <<= 1;
            bit >>= 1;
        }
        let exponent = ((exponent + BIAS) >> 1) - 1 + (GUARD_BITS as i32 - 2);
        round(0, exponent, twice_root | u64::from(rest != 0))
    }

    /// Which way to round, relative to zero. Each is the greatest `rank` that it rounds to zero.
    #[derive(Clone, Copy)]
    #[repr(u32)]
    enum Direction {
        Inward = u32::MAX,
        Outward = 0,
        Nearest = rank(HALF),
    }

    #[inline(never)]
    fn to_whole(a: u64, direction: Direction) -> u64 {
        let whole_bits = exponent(a) - BIAS;
        if whole_bits >= FRACTION_BITS as i32 {
            return if is_nan(a) { NAN } else { a };
        }
        if whole_bits < 0 {
            return a & SIGN | if rank(a) > direction as u32 { ONE } else { 0 };
        }
        let places = FRACTION_BITS - whole_bits as u32;
        let bit = 1u32.wrapping_shl(places);
        let unit = if places < 32 { join(0, bit) } else { join(bit, 0) };
        let fraction = unit - 1;
        let nudge = match direction {
            Direction::Inward => 0,
            Direction::Outward => fraction,
            Direction::Nearest => (fraction + u64::from(a & unit != 0)) >> 1,
        };
        (a + nudge) & !fraction
    }

    pub extern "C" fn ceil(a: u64) -> u64 {
        to_whole(a, if sign(a) == 0 { Direction::Outward } else { Direction::Inward })
    }

    pub extern "C" fn floor(a: u64) -> u64 {
        to_whole(a, if sign(a) == 0 { Direction::Inward } else { Direction::Outward })
    }

    pub extern "C" fn trunc(a: u64) -> u64 {
        to_whole(a, Direction::Inward)
    }

    pub extern "C" fn nearest(a: u64) -> u64 {
        to_whole(a, Direction::Nearest)
    }
}
