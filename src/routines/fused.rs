//! Fused multiply-add in integers. The product is kept whole, at twice the width.

use super::float::{double, single};

macro_rules! mul_add {
    ($name:ident: $format:ident($bits:ty), $wide:ty) => {
        pub(super) extern "C" fn $name(a: $bits, b: $bits, c: $bits) -> $bits {
            use $format::*;
            const WIDTH: u32 = <$bits>::BITS;
            /// Where a term has its units. The product is below four, and the sum below eight.
            const UNIT: u32 = 2 * WIDTH - 4;

            let is_finite = |it| exponent(it) != MAX_EXPONENT;
            if rank(a) == 0 || rank(b) == 0 || !is_finite(a) || !is_finite(b) {
                // Such a product needs no rounding.
                return add(mul(a, b), c);
            } else if rank(c) == 0 {
                return mul(a, b);
            } else if !is_finite(c) {
                return if is_nan(c) { NAN } else { c };
            }
            let unpack = |it| {
                let (exponent, normal) = normalized(it);
                (exponent, <$wide>::from(significand(normal) >> (WIDTH - 1 - FRACTION_BITS)))
            };
            let ((a_scale, a_digits), (b_scale, b_digits)) = (unpack(a), unpack(b));
            let (c_scale, c_digits) = unpack(c);
            let digits = (a_digits * b_digits) << (UNIT - 2 * FRACTION_BITS);
            let product = (a_scale + b_scale - BIAS, sign(a ^ b), digits);
            let addend = (c_scale, sign(c), c_digits << (UNIT - FRACTION_BITS));
            let ((mut scale, mut sign, base), (small_scale, small_sign, change)) =
                if product.0 < addend.0 { (addend, product) } else { (product, addend) };

            // Both terms end in zeros, so bits are lost only where little can cancel.
            let shift = ((scale - small_scale) as u32).min(2 * WIDTH - 1);
            let change = change >> shift | <$wide>::from(change >> shift << shift != change);
            let mut sum = if sign == small_sign { base + change } else { base.abs_diff(change) };
            if sum == 0 {
                return 0;
            } else if change > base {
                sign = small_sign;
            }
            while sum >> (UNIT + 2) == 0 {
                sum <<= 1;
                scale -= 1;
            }
            round(sign, scale + 1, (sum >> WIDTH) as $bits | <$bits>::from(sum as $bits != 0))
        }
    };
}

mul_add!(mul_add_f32: single(u32), u64);
mul_add!(mul_add_f64: double(u64), u128);
