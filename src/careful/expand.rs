//! The full form of each compressed instruction that generated code can have.

use crate::Reg;
use crate::asm::word::{self, LINK, ZERO};

/// Gathers an immediate. Each of `places` is where the next bit of `half` goes, from bit 12 down
/// to bit 2, or `NO` if it is no part of it.
fn gather(half: u32, places: [u8; 11]) -> i32 {
    let bits = (2..=12).rev().zip(places).filter(|&(_, place)| place != NO);
    bits.fold(0, |value, (bit, place)| value | (half >> bit & 1).wrapping_shl(place.into())) as i32
}

/// The same for an immediate whose first bit is its sign.
fn gather_signed(half: u32, places: [u8; 11]) -> i32 {
    let unused = 31u32.wrapping_sub(places[0].into());
    gather(half, places).wrapping_shl(unused).wrapping_shr(unused)
}

const NO: u8 = u8::MAX;

pub(super) fn expand(half: u32) -> Option<u32> {
    let register = |number: u32| Reg::from_index_wrapping((number & 31) as u8);
    let (whole, other, sp) = (register(half >> 7), register(half >> 2), Reg::SP);
    let (first, second) = (register(half >> 7 & 7 | 8), register(half >> 2 & 7 | 8));
    let small = gather_signed(half, [5, NO, NO, NO, NO, NO, 4, 3, 2, 1, 0]);
    let words = || gather(half, [5, 4, 3, NO, NO, NO, 2, 6, NO, NO, NO]);
    let jump = || gather_signed(half, [11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5]);
    let branch = || gather_signed(half, [8, 4, 3, NO, NO, NO, 7, 6, 2, 1, 5]);
    // These three are made by their fields, since a build need not have their extensions.
    let with = |template: u32, right: u32| {
        template | (u32::from(first.index()) * (1 << 7 | 1 << 15)) | right << 20
    };
    Some(match (half & 3, half >> 13 & 7) {
        (0, 0) => word::addi(second, sp, gather(half, [5, 4, 9, 8, 7, 6, 2, 3, NO, NO, NO])),
        (0, 2) => word::lw(second, words(), first),
        (0, 6) => word::sw(second, words(), first),
        (0, 4) => {
            let (odd, two) = ((half >> 6 & 1) as i32, (half >> 4 & 2) as i32);
            match half >> 10 & 7 {
                0 => word::lbu(second, two | odd, first),
                1 if odd == 0 => word::lhu(second, two, first),
                1 => word::lh(second, two, first),
                2 => word::sb(second, two | odd, first),
                _ => word::sh(second, two, first),
            }
        }
        (1, 0) => word::addi(whole, whole, small),
        (1, 1) => word::jal(LINK, jump()),
        (1, 2) => word::addi(whole, ZERO, small),
        (1, 3) if whole == sp => {
            word::addi(sp, sp, gather_signed(half, [9, NO, NO, NO, NO, NO, 4, 6, 8, 7, 5]))
        }
        (1, 3) => word::lui(whole, small & 0xf_ffff),
        (1, 4) => match (half >> 10 & 3, half >> 12 & 1, half >> 5 & 3, half >> 2 & 7) {
            (0, ..) => word::srli(first, first, small & 31),
            (1, ..) => word::srai(first, first, small & 31),
            (2, ..) => word::andi(first, first, small),
            (_, 0, 0, _) => word::sub(first, first, second),
            (_, 0, 1, _) => word::xor(first, first, second),
            (_, 0, 2, _) => word::or(first, first, second),
            (_, 0, _, _) => word::and(first, first, second),
            (_, _, 2, _) => with(MULTIPLY, second.index().into()),
            (_, _, _, 0) => word::andi(first, first, 0xff),
            (_, _, _, 1) => with(SIGN_EXTEND, 4),
            (_, _, _, 2) => with(PACK, 0),
            (_, _, _, 3) => with(SIGN_EXTEND, 5),
            _ => word::xori(first, first, -1),
        },
        (1, 5) => word::jal(ZERO, jump()),
        (1, 6) => word::beq(first, ZERO, branch()),
        (1, 7) => word::bne(first, ZERO, branch()),
        (2, 0) => word::slli(whole, whole, small & 31),
        (2, 2) => word::lw(whole, gather(half, [5, NO, NO, NO, NO, NO, 4, 3, 2, 7, 6]), sp),
        (2, 6) => word::sw(other, gather(half, [5, 4, 3, 2, 7, 6, NO, NO, NO, NO, NO]), sp),
        (2, 4) => match (half >> 12 & 1 != 0, other == ZERO) {
            (links, true) => word::jalr(if links { LINK } else { ZERO }, 0, whole),
            (adds, false) => word::add(whole, if adds { whole } else { ZERO }, other),
        },
        _ => return None,
    })
}

const MULTIPLY: u32 = 0x0200_0033;
const SIGN_EXTEND: u32 = 0x6000_1013;
const PACK: u32 = 0x0800_4033;
