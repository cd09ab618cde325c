//! Loading a constant into a register, with no other register and no memory.

mod wide;

use super::buffer::Buffer;
use super::word::{self, ZERO};
use crate::Reg;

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
        let low = word::low_part(value);
        let last = if low == value {
            word::addi(rd, ZERO, low)
        } else if low == 0 {
            word::lui(rd, word::high_part(value))
        } else if value == word::LOW_PART_REACH && word::has_single_bit(self.target()) {
            word::bseti(rd, ZERO, word::LOW_PART_REACH.trailing_zeros() as i32)
        } else {
            let (mut odd, mut shift) = (value, 0i32);
            while odd & 1 == 0 {
                (odd, shift) = (odd >> 1, shift.wrapping_add(1));
            }
            // As many instructions as the general form, but both compress.
            let (first, last) = if word::reaches(odd, word::COMPRESSED_CONSTANT_REACH) {
                (word::addi(rd, ZERO, odd), word::slli(rd, rd, shift))
            } else {
                (word::lui(rd, word::high_part(value)), add_low_part(self, rd, value))
            };
            self.emit(first);
            last
        };
        self.emit(last);
    }

    #[inline(never)]
    fn load_wide_constant(&mut self, rd: Reg, value: i64) {
        for &word in wide::shortest(rd, value, self.target()).words() {
            self.emit(word);
        }
    }
}

#[inline(always)]
fn add_low_part(buffer: &Buffer<'_>, rd: Reg, value: i32) -> u32 {
    if buffer.target().is_rv64() {
        wide::add_low_part(rd, value)
    } else {
        word::addi(rd, rd, word::low_part(value))
    }
}
