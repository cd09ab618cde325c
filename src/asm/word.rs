//! The instruction words that the assembler itself builds, and facts about their fields.
//!
//! The facts are worked out at compile time from the generated encoders, so they cannot
//! disagree with the spec.

pub(crate) use crate::isa::word::*;
use crate::{Feature, Reg, Target};

pub(crate) const ZERO: Reg = Reg::ZERO;
pub(crate) const LINK: Reg = Reg::RA;

/// Holds the destination of a far jump, as in the standard expansion of `tail`. With Zicfilp, only
/// a jump through `t2` needs no landing pad.
#[inline(always)]
pub(crate) const fn scratch(target: &Target) -> Reg {
    if target.has(Feature::Zicfilp) { Reg::T2 } else { Reg::T1 }
}

pub(crate) const NOP: u32 = addi(ZERO, ZERO, 0);

/// The `R` for which a signed field holds `-R..R`: the highest bit that the encoder keeps.
macro_rules! reach {
    ($encode:ident($($register:expr),*)) => {{
        let mut reach = 1 << 30;
        while $encode($($register,)* reach) == $encode($($register,)* 0) {
            reach >>= 1;
        }
        reach
    }};
}

pub(crate) const BRANCH_REACH: i32 = reach!(beq(ZERO, ZERO));
pub(crate) const JUMP_REACH: i32 = reach!(jal(ZERO));
pub(crate) const COMPRESSED_BRANCH_REACH: i32 = reach!(c_beqz(Reg::A0));
pub(crate) const COMPRESSED_JUMP_REACH: i32 = reach!(c_j());
pub(crate) const COMPRESSED_CONSTANT_REACH: i32 = reach!(c_li(Reg::A0));
pub(crate) const LOW_PART_REACH: i32 = reach!(addi(ZERO, ZERO));
pub(crate) const LOW_PART_BITS: u32 = LOW_PART_REACH.trailing_zeros() + 1;

const INVERSE_BRANCH: u32 = beq(ZERO, ZERO, 0) ^ bne(ZERO, ZERO, 0);
const _: () = assert!(blt(ZERO, ZERO, 0) ^ bge(ZERO, ZERO, 0) == INVERSE_BRANCH);
const _: () = assert!(bltu(ZERO, ZERO, 0) ^ bgeu(ZERO, ZERO, 0) == INVERSE_BRANCH);

const LINK_FIELD: u32 = jal(Reg::X31, 0) ^ jal(ZERO, 0);
/// All of `jal` that is not an operand.
const MAJOR_OPCODE: u32 = !(jal(Reg::X31, -1) ^ jal(ZERO, 0));

#[inline(always)]
pub(crate) const fn reaches(distance: i32, reach: i32) -> bool {
    (distance.wrapping_add(reach) as u32) < (reach as u32) << 1
}

/// The part of `value` that an `addi` supplies after `lui` or `auipc`.
#[inline(always)]
pub(crate) const fn low_part(value: i32) -> i32 {
    value << (32 - LOW_PART_BITS) >> (32 - LOW_PART_BITS)
}

/// The immediate of that `lui` or `auipc`, which makes up for the sign of the low part.
#[inline(always)]
pub(crate) const fn high_part(value: i32) -> i32 {
    (value.wrapping_add(LOW_PART_REACH) as u32 >> LOW_PART_BITS) as i32
}

pub(crate) const fn invert_branch(branch: u32) -> u32 {
    branch ^ INVERSE_BRANCH
}

/// `branch`, whose offset is zero, with this one.
#[inline(always)]
pub(crate) const fn with_branch_offset(branch: u32, offset: i32) -> u32 {
    branch | (beq(ZERO, ZERO, offset) ^ beq(ZERO, ZERO, 0))
}

/// `branch` with its opcode set anew, which lets the optimiser drop the code for other opcodes.
#[inline(always)]
pub(super) const fn as_branch(branch: u32) -> u32 {
    branch & !MAJOR_OPCODE | beq(ZERO, ZERO, 0)
}

pub(crate) const fn is_branch(word: u32) -> bool {
    word & MAJOR_OPCODE == beq(ZERO, ZERO, 0) & MAJOR_OPCODE
}

pub(crate) const fn is_jump(word: u32) -> bool {
    word & MAJOR_OPCODE == jal(ZERO, 0)
}

/// The register that a `jal` links.
pub(crate) const fn link_of(jump: u32) -> Reg {
    Reg::from_index_wrapping(((jump & LINK_FIELD) >> LINK_FIELD.trailing_zeros()) as u8)
}

#[inline(always)]
pub(crate) const fn has_single_bit(target: &Target) -> bool {
    target.has(Feature::Zbs)
}

#[inline(always)]
pub(crate) const fn has_shift_add(target: &Target) -> bool {
    target.has(Feature::Zba)
}

#[inline(always)]
pub(crate) const fn has_pack(target: &Target) -> bool {
    target.has(Feature::Zbkb)
}

#[inline(always)]
pub(crate) const fn has_rotate(target: &Target) -> bool {
    target.has(Feature::Zbb) || target.has(Feature::Zbkb)
}
