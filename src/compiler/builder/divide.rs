//! Division by a constant, as multiplication by its reciprocal.
//!
//! For a divisor `d` and a shift `s`, let `m` be `2^(32+s) / d` rounded up, and `e` be
//! `m * d - 2^(32+s)`. Then `x * m >> (32+s)` is `x / d` for every `x` with `x * e < 2^(32+s)`.

use super::Builder;
use super::legalize::Node;
use crate::compiler::bounds::{bit_length, is_known};
use crate::compiler::record::Op;

/// The low 32 bits of `m`, and `e`. Long division, since a 64-bit divide would cost flash.
fn reciprocal(divisor: u32, shift: u32) -> (u32, u32) {
    let (mut quotient, mut remainder) = (0u32, 1u32);
    for _ in 0..shift.wrapping_add(32) {
        // The divisor is below 2^31, so doubling what is less than it cannot overflow.
        (quotient, remainder) = (quotient << 1, remainder << 1);
        if let Some(less) = remainder.checked_sub(divisor) {
            (quotient, remainder) = (quotient | 1, less);
        }
    }
    (quotient.wrapping_add(1), divisor.wrapping_sub(remainder))
}

impl Builder<'_> {
    /// Rewrites a 32-bit division by a constant from 3 up that is not a power of two.
    #[inline(never)]
    pub(super) fn divide_by_reciprocal(&mut self, node: &mut Node) {
        let divisor = self.function.records.constant(node.b).unwrap_or(3) as u32;
        let is_small = is_known(self.function.records.maximum(node.a));
        let is_signed = node.op == Op::DIV_S && !is_small;
        // The largest shift whose multiplier fits, as a signed number if need be.
        let mut shift =
            u32::from(bit_length(divisor)).wrapping_sub(1).wrapping_sub(is_signed.into());
        let (mut multiplier, error) = reciprocal(divisor, shift);
        let spare_bits = u32::from(is_signed || is_small);
        node.op = if is_signed { Op::DIV_S_SHORT } else { Op::DIV_U_SHORT };
        if error >= 1u32.wrapping_shl(shift.wrapping_add(spare_bits)) {
            shift = shift.wrapping_add(1);
            multiplier = reciprocal(divisor, shift).0;
            node.op = if is_signed { Op::DIV_S_LONG } else { Op::DIV_U_LONG };
        }
        node.b = self.int(multiplier as i32);
        node.c = self.int(shift as i32);
    }
}
