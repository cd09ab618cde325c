//! Integer operations too long to write in the decoder's tables.

/// Bits `high` down to `low` of `word`.
pub(crate) const fn field(word: u32, high: u32, low: u32) -> u32 {
    (word >> low) & (u32::MAX >> (31 - (high - low)))
}

pub(crate) const fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}

/// A 32-bit result as a register holds it.
pub(crate) const fn word(value: u32) -> u64 {
    value as i32 as u64
}

/// The low half of a register, zero-extended.
pub(crate) const fn low(value: u64) -> u64 {
    value as u32 as u64
}

pub(crate) fn div(a: u64, b: u64) -> u64 {
    if b == 0 { u64::MAX } else { (a as i64).wrapping_div(b as i64) as u64 }
}

pub(crate) fn rem(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { (a as i64).wrapping_rem(b as i64) as u64 }
}

pub(crate) fn divu(a: u64, b: u64) -> u64 {
    a.checked_div(b).unwrap_or(u64::MAX)
}

pub(crate) fn remu(a: u64, b: u64) -> u64 {
    a.checked_rem(b).unwrap_or(a)
}

pub(crate) fn carryless_product(a: u64, b: u64) -> u128 {
    (0..64).filter(|i| b >> i & 1 != 0).fold(0, |sum, i| sum ^ u128::from(a) << i)
}

pub(crate) fn map_bytes(a: u64, f: impl Fn(u8) -> u8) -> u64 {
    u64::from_le_bytes(a.to_le_bytes().map(f))
}

/// `xperm4` and `xperm8`: each lane of `indices` picks a lane of `table`, or zero.
pub(crate) fn permute(table: u64, indices: u64, lane_bits: u32, xlen: u32) -> u64 {
    let lane = |value: u64, at: u32| value >> at & ((1 << lane_bits) - 1);
    (0..xlen).step_by(lane_bits as usize).fold(0, |result, at| {
        let from = lane(indices, at) as u32 * lane_bits;
        if from < xlen { result | lane(table, from) << at } else { result }
    })
}

pub(crate) fn zip(a: u64, _: u64) -> u64 {
    (0..16).fold(0, |r, i| r | (a >> i & 1) << (2 * i) | (a >> (i + 16) & 1) << (2 * i + 1))
}

pub(crate) fn unzip(a: u64, _: u64) -> u64 {
    (0..16).fold(0, |r, i| r | (a >> (2 * i) & 1) << i | (a >> (2 * i + 1) & 1) << (i + 16))
}
