//! Zbpbo: the bit manipulation that later drafts borrow, which has the base ISA's opcodes.

use super::lanes::{Inputs, Lane, S32, U8, U32, join};
use crate::bits::field;

const OP_IMMEDIATE: u32 = 0x13;
const OP: u32 = 0x33;
const OP_WORD: u32 = 0x3b;

pub(super) fn has_rs2(word: u32) -> bool {
    field(word, 6, 0) != OP_IMMEDIATE
}

/// The third source, or `x0` if there is none.
pub(super) fn rs3(word: u32) -> u32 {
    field(word, 26, 26) * field(word, 31, 27)
}

pub(super) fn compute(word: u32, x: &Inputs) -> Option<u64> {
    let (is_rv64, whole, half) = (x.xlen == 64, Lane::signed(x.xlen), Lane::unsigned(x.xlen / 2));
    let (funct7, immediate) = (field(word, 31, 25), field(word, 31, 20));
    let pack = |i| join(half.bits, 2, |upper| if upper == 1 { x.b(half, i) } else { x.a(half, i) });
    let funnel = |amount: u32| {
        let both = (x.old(U32, 0) << 32 | x.a(U32, 0)) as u64;
        S32.wrap(both.rotate_right(amount & 63).into()) as u64
    };
    Some(match (field(word, 6, 0), field(word, 14, 12), funct7) {
        // min, max, pack, packu
        (OP, 4, 0x05) => x.a(whole, 0).min(x.b(whole, 0)) as u64,
        (OP, 6, 0x05) => x.a(whole, 0).max(x.b(whole, 0)) as u64,
        (OP, 4, 0x04) => pack(0),
        (OP, 4, 0x24) => pack(1),
        // cmix, fsr, fsrw, fsri
        (OP, 1, _) if funct7 & 3 == 3 => x.rs1 & x.rs2 | x.third & !x.rs2,
        (OP, 5, _) if funct7 & 3 == 2 && !is_rv64 => funnel(x.rs2 as u32),
        (OP_WORD, 5, _) if funct7 & 3 == 2 && is_rv64 => funnel(x.rs2 as u32),
        (OP_IMMEDIATE, 5, _) if funct7 & 2 != 0 && !is_rv64 => funnel(immediate),
        // clz, rev, rev8.h
        (OP_IMMEDIATE, 1, _) if immediate == 0x600 && !is_rv64 => {
            (x.rs1 as u32).leading_zeros().into()
        }
        (OP_IMMEDIATE, 5, _) if immediate == 0x680 + x.xlen - 1 => {
            x.rs1.reverse_bits() >> (64 - x.xlen)
        }
        (OP_IMMEDIATE, 5, _) if immediate == 0x688 => x.each(8, |i| x.a(U8, i ^ 1)),
        _ => return None,
    })
}
