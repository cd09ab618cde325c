//! Division by a constant, as multiplication by its reciprocal.
//!
//! For a divisor `d` and a shift `s`, let `m` be `2^(32+s) / d` rounded up, and `e` be
//! `m * d - 2^(32+s)`. Then `x * m >> (32+s)` is `x / d` for every `x` with `x * e < 2^(32+s)`.

use super::Builder;
use super::legalize::Node;
use crate::Type;
use crate::compiler::bounds::is_known;
use crate::compiler::record::{Op, Ref, Word};

impl Builder<'_> {
    /// Rewrites a 32-bit division by a constant from 3 up that is not a power of two.
    pub(super) fn divide_by_reciprocal(&mut self, node: &mut Node) {
        // A constant is its own maximum.
        let divisor = self.function.records.maximum(node.b);
        let is_small = is_known(self.function.records.maximum(node.a));
        let is_signed = node.op == Op::DIV_S && !is_small;
        let spare_bits = u32::from(is_signed || is_small);
        // Long division, since a 64-bit divide would cost flash. It stops at the largest shift whose
        // multiplier fits, as a signed number if need be, or one later if `e` is too large there.
        let (mut quotient, mut remainder, mut shift) = (0u32, 1u32, 32u32.wrapping_neg());
        let mut is_long = false;
        loop {
            // The divisor is below 2^31, so doubling what is less than it cannot overflow.
            (quotient, remainder, shift) = (quotient << 1, remainder << 1, shift.wrapping_add(1));
            if let Some(less) = remainder.checked_sub(divisor) {
                (quotient, remainder) = (quotient | 1, less);
            }
            if is_long {
                break;
            } else if (quotient << u32::from(is_signed)).cast_signed() < 0 {
                let error = divisor.wrapping_sub(remainder);
                if error.wrapping_shr(shift.wrapping_add(spare_bits)) == 0 {
                    break;
                }
                is_long = true;
            }
        }
        invariant!(
            {
                let whole =
                    i128::from(is_long && !is_signed) << 32 | i128::from(quotient.wrapping_add(1));
                let excess = whole * i128::from(divisor) - (1 << (32 + shift));
                let is_negative = quotient.wrapping_add(1).cast_signed() < 0;
                (1..1 << (shift + spare_bits)).contains(&excess)
                    && (u32::from(is_long)..32).contains(&shift)
                    && (!is_signed || is_negative == is_long)
            },
            "the lemmas in spec/semantics/division.td do not cover the divisor {divisor}"
        );
        node.op = match (is_signed, is_long) {
            (false, false) => Op::DIV_U_SHORT,
            (false, true) => Op::DIV_U_LONG,
            (true, false) => Op::DIV_S_SHORT,
            (true, true) => Op::DIV_S_LONG,
        };
        node.b = self.word(Type::I32, quotient.wrapping_add(1) as i32 as Word);
        node.c = Ref::tiny(shift);
    }
}
