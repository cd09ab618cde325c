//! What the instructions that only compute give. `Allocation.Careful` in the spec lists them.

/// The result of an instruction of the major opcode `OP`, or of `OP-IMM` if `is_immediate`. Gives
/// `None` for one that the careful path does not know.
pub(super) fn compute(word: u32, is_immediate: bool, a: u32, b: u32) -> Option<u32> {
    let (minor, group) = (word >> 12 & 7, word >> 25);
    // Only shifts and their like have a second opcode in place of the immediate's high bits.
    let group = if is_immediate && minor & 3 != 1 { 0 } else { group };
    let (signed_a, signed_b, bit) = (a as i32, b as i32, 1u32.wrapping_shl(b));
    let high_product = (u64::from(a).wrapping_mul(b.into()) >> 32) as u32;
    let if_negative = |value: i32, other: u32| (value >> 31) as u32 & other;
    Some(match (group, minor) {
        (0x00, 0) => a.wrapping_add(b),
        (0x00, 1) => a.wrapping_shl(b),
        (0x00, 2) => (signed_a < signed_b).into(),
        (0x00, 3) => (a < b).into(),
        (0x00, 4) => a ^ b,
        (0x00, 5) => a.wrapping_shr(b),
        (0x00, 6) => a | b,
        (0x00, 7) => a & b,
        (0x20, 0) => a.wrapping_sub(b),
        (0x20, 5) => signed_a.wrapping_shr(b) as u32,
        (0x01, 0) => a.wrapping_mul(b),
        (0x01, 1) => high_product
            .wrapping_sub(if_negative(signed_a, b))
            .wrapping_sub(if_negative(signed_b, a)),
        (0x01, 3) => high_product,
        (0x01, 4) => {
            signed_a.checked_div(signed_b).map_or(if b == 0 { u32::MAX } else { a }, |it| it as u32)
        }
        (0x01, 5) => a.checked_div(b).unwrap_or(u32::MAX),
        (0x01, 6) => {
            signed_a.checked_rem(signed_b).map_or(if b == 0 { a } else { 0 }, |it| it as u32)
        }
        (0x01, 7) => a.checked_rem(b).unwrap_or(a),
        (0x10, 2 | 4 | 6) => (a << (minor / 2)).wrapping_add(b),
        (0x20, 4) => !(a ^ b),
        (0x20, 6) => a | !b,
        (0x20, 7) => a & !b,
        (0x05, 4) => signed_a.min(signed_b) as u32,
        (0x05, 5) => a.min(b),
        (0x05, 6) => signed_a.max(signed_b) as u32,
        (0x05, 7) => a.max(b),
        (0x04, 4) => a & 0xffff | b << 16,
        (0x30, 1) if is_immediate => match b & 31 {
            0 => a.leading_zeros(),
            1 => a.trailing_zeros(),
            2 => a.count_ones(),
            4 => a as i8 as u32,
            _ => a as i16 as u32,
        },
        (0x30, 1) => a.rotate_left(b),
        (0x30, 5) => a.rotate_right(b),
        (0x34, 5) => a.swap_bytes(),
        (0x14, 1) => a | bit,
        (0x24, 1) => a & !bit,
        (0x34, 1) => a ^ bit,
        (0x24, 5) => (a & bit != 0).into(),
        (0x07, 5 | 7) => {
            if (b == 0) == (minor == 5) {
                0
            } else {
                a
            }
        }
        _ => return None,
    })
}
