//! Loading a constant into a register, with no other register and no memory.

pub(crate) mod wide;

use super::buffer::Buffer;
use super::word::{self, ZERO};
use crate::{Reg, Target};

impl Buffer<'_> {
    /// Sets `rd` to `value`; on RV32, to its low 32 bits.
    #[inline]
    pub(crate) fn load_constant(&mut self, rd: Reg, value: i64) {
        if self.target().is_rv64() && i64::from(value as i32) != value {
            self.load_wide_constant(rd, value);
        } else {
            self.load_i32(rd, value as i32);
        }
    }

    /// Sets `rd` to `value`, sign-extended.
    #[inline(never)]
    pub(crate) fn load_i32(&mut self, rd: Reg, value: i32) {
        steps(rd, value, *self.target(), |step| {
            self.emit(match step {
                Step::AddTo(rs, low) => word::addi(rd, rs, low),
                Step::Upper(high) => word::lui(rd, high),
                Step::Shift(amount) => word::slli(rd, rd, amount),
                Step::Optional(word) => word,
            });
        });
    }

    #[inline(never)]
    fn load_wide_constant(&mut self, rd: Reg, value: i64) {
        for &word in wide::shortest(rd, value, self.target()).words() {
            self.emit(word);
        }
    }
}

/// One instruction on the way to a constant.
pub(super) enum Step {
    AddTo(Reg, i32),
    Upper(i32),
    Shift(i32),
    /// The word of an instruction that not every target has.
    Optional(u32),
}

/// Gives `emit` the one or two instructions that set `rd` to `value`, sign-extended.
#[inline(always)]
pub(super) fn steps(rd: Reg, value: i32, target: Target, mut emit: impl FnMut(Step)) {
    let low = word::low_part(value);
    if low == value {
        return emit(Step::AddTo(ZERO, low));
    }
    if value == word::LOW_PART_REACH && word::has_single_bit(&target) {
        let bit = word::LOW_PART_REACH.trailing_zeros() as i32;
        return emit(Step::Optional(word::bseti(rd, ZERO, bit)));
    }
    // A small number shifted left is as many instructions as the general form, and both
    // compress. Shifted by less than this, it would have fitted in the low part.
    const LEAST_SHIFT: u32 = (word::LOW_PART_REACH / word::COMPRESSED_CONSTANT_REACH).ilog2() + 1;
    if low != 0 && value.trailing_zeros() >= LEAST_SHIFT {
        let (mut odd, mut shift) = (value >> LEAST_SHIFT, LEAST_SHIFT as i32);
        while odd & 1 == 0 {
            (odd, shift) = (odd >> 1, shift.wrapping_add(1));
        }
        if word::reaches(odd, word::COMPRESSED_CONSTANT_REACH) {
            emit(Step::AddTo(ZERO, odd));
            return emit(Step::Shift(shift));
        }
    }
    emit(Step::Upper(word::high_part(value)));
    if low != 0 && target.is_rv64() {
        emit(Step::Optional(wide::add_low_part(rd, value)));
    } else if low != 0 {
        emit(Step::AddTo(rd, low));
    }
}
