//! The values that a numeric operand may have.

use core::fmt;

use super::{RegisterList, Target};

/// The values that a numeric operand may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Bounds {
    pub(crate) least: i32,
    pub(crate) greatest: i32,
    pub(crate) low_zeros: u8,
    pub(crate) non_zero: bool,
    /// If not 0, a negative value is written as an unsigned number of this many bits.
    pub(crate) written_width: u8,
}

impl Bounds {
    /// Whether the operand may be written as `value`.
    #[inline(always)]
    pub const fn contains(self, value: i32) -> bool {
        let unused = u32::BITS.wrapping_sub(self.written_width as u32);
        let signed = value.wrapping_shl(unused).wrapping_shr(unused);
        self.written(signed) == value
            && signed.wrapping_sub(self.least) as u32
                <= self.greatest.wrapping_sub(self.least) as u32
            && value & self.step().wrapping_sub(1) == 0
            && !(self.non_zero && value == 0)
    }

    /// The least value.
    pub const fn min(self) -> i32 {
        if self.least < 0 && self.written_width == 0 || self.least > 0 {
            self.least
        } else if self.non_zero {
            self.step()
        } else {
            0
        }
    }

    /// The greatest value.
    pub const fn max(self) -> i32 {
        if self.least < 0 && self.written_width != 0 {
            self.written(self.step().wrapping_neg())
        } else {
            self.greatest
        }
    }

    /// The power of two that every value is a multiple of.
    #[inline(always)]
    pub const fn step(self) -> i32 {
        1i32.wrapping_shl(self.low_zeros as u32)
    }

    /// How `value` is written.
    #[inline(always)]
    pub(super) const fn written(self, value: i32) -> i32 {
        let unused = u32::BITS.wrapping_sub(self.written_width as u32);
        (value as u32).wrapping_shl(unused).wrapping_shr(unused) as i32
    }

    /// The room for the register list with the encoding `list`, in whole steps.
    fn pushed_bytes(self, list: i32, target: &Target) -> i32 {
        let bytes = RegisterList::count(list).wrapping_mul(target.xlen() / u8::BITS) as i32;
        bytes.wrapping_add(self.step().wrapping_sub(1)) & self.step().wrapping_neg()
    }

    /// The part of the stack adjustment `frame` that an instruction encodes.
    pub(crate) fn beyond_pushed(
        self,
        frame: i32,
        list: i32,
        negated: bool,
        target: &Target,
    ) -> i32 {
        let size = if negated { frame.wrapping_neg() } else { frame };
        size.wrapping_sub(self.pushed_bytes(list, target))
    }

    /// The inverse of `beyond_pushed`.
    pub(super) fn with_pushed(self, extra: i32, list: i32, negated: bool, target: &Target) -> i32 {
        let size = extra.wrapping_add(self.pushed_bytes(list, target));
        if negated { size.wrapping_neg() } else { size }
    }
}

/// Such as "a multiple of 4 from 0 to 124".
impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step() {
            1 => f.write_str("a number")?,
            step => write!(f, "a multiple of {step}")?,
        }
        write!(f, " from {} to {}", self.min(), self.greatest)?;
        if self.least < 0 && self.written_width != 0 {
            write!(f, " or from {:#x} to {:#x}", self.written(self.least), self.max())?;
        } else if self.least < 0 && self.non_zero {
            f.write_str(" other than 0")?;
        }
        Ok(())
    }
}
