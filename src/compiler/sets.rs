//! Bit sets of variables and of registers.

use core::cell::Cell;
use core::num::NonZero;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use super::workspace::Overlay;
use crate::Reg;

/// How many variables get a bit of their own, and with it a chance to go round a loop in a
/// register. There are fewer registers than that.
pub(super) const TRACKED_VARIABLES: u32 = u32::BITS - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct VarSet(pub u32);

impl VarSet {
    pub(super) const EMPTY: VarSet = VarSet(0);
    /// The one bit that all the other variables share.
    pub(super) const UNTRACKED: VarSet = VarSet(1 << TRACKED_VARIABLES);

    /// The variables numbered below `count`, which is at most `TRACKED_VARIABLES`.
    pub(super) fn first(count: usize) -> VarSet {
        VarSet(1u32.wrapping_shl(count as u32).wrapping_sub(1))
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn meets(self, other: VarSet) -> bool {
        !(self & other).is_empty()
    }
}

impl core::ops::Not for VarSet {
    type Output = VarSet;

    #[inline(always)]
    fn not(self) -> VarSet {
        VarSet(!self.0)
    }
}

/// Gives the numbers of the variables.
impl Iterator for VarSet {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bits = self.0;
        self.0 = bits & bits.wrapping_sub(1);
        NonZero::new(bits).map(|bits| lowest_bit(bits) as usize)
    }
}

/// Without Zbb this is eight instructions and a table, which are worth sharing.
#[inline(never)]
pub(super) fn lowest_bit(bits: NonZero<u32>) -> u32 {
    bits.trailing_zeros()
}

#[inline(never)]
pub(super) fn count_bits(bits: u32) -> u32 {
    bits.count_ones()
}

#[cfg(feature = "f")]
type RegBits = u64;
#[cfg(not(feature = "f"))]
type RegBits = u32;

/// How many registers this build can name.
pub(super) const REGISTERS: usize = RegBits::BITS as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C, packed(4))]
pub(super) struct RegSet(RegBits);

#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "`RegBits` varies")]
impl RegSet {
    pub(super) const EMPTY: RegSet = RegSet(0);
    pub(super) const ALL: RegSet = RegSet(RegBits::MAX);

    /// From one bit for each register, by index.
    pub(super) const fn from_mask(mask: u64) -> RegSet {
        RegSet(mask as RegBits)
    }

    #[inline(always)]
    pub(super) fn of(reg: Reg) -> RegSet {
        RegSet((1 as RegBits).wrapping_shl(reg.index() as u32))
    }

    /// The register with this index, if there is one.
    #[inline(always)]
    pub(super) fn numbered(index: u32) -> RegSet {
        RegSet(RegBits::from(index < RegBits::BITS).wrapping_shl(index))
    }

    #[inline(always)]
    pub(super) fn contains(self, reg: Reg) -> bool {
        self.0.wrapping_shr(reg.index() as u32) & 1 != 0
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members that are in `preferred`, or all of them if none is.
    #[inline(always)]
    pub(super) fn narrowed(self, preferred: RegSet) -> RegSet {
        if (self & preferred).is_empty() { self } else { self & preferred }
    }

    #[inline(always)]
    pub(super) fn lowest(self) -> Option<Reg> {
        let low = NonZero::new(self.0 as u32).map(lowest_bit);
        let high = || NonZero::new((u64::from(self.0) >> 32) as u32).map(lowest_bit);
        low.or_else(|| Some(high()? | 32)).map(register)
    }

    /// `lowest`, for a function that must call no other to stay quick.
    #[inline(always)]
    pub(super) fn lowest_in_line(self) -> Option<Reg> {
        NonZero::new(self.0).map(|bits| register(bits.trailing_zeros()))
    }

    #[inline(always)]
    pub(super) fn without_lowest(self) -> RegSet {
        RegSet(self.0 & self.0.wrapping_sub(1))
    }

    #[inline(always)]
    pub(super) fn size(self) -> u32 {
        let high = (u64::from(self.0) >> 32) as u32;
        count_bits(self.0 as u32).wrapping_add(if REGISTERS > 32 { count_bits(high) } else { 0 })
    }
}

impl Iterator for RegSet {
    type Item = Reg;

    #[inline(always)]
    fn next(&mut self) -> Option<Reg> {
        let lowest = self.lowest()?;
        *self = self.without_lowest();
        Some(lowest)
    }
}

impl core::ops::Not for RegSet {
    type Output = RegSet;

    #[inline(always)]
    fn not(self) -> RegSet {
        RegSet(!self.0)
    }
}

/// The register with an index that the compiler itself stored.
#[inline(always)]
pub(super) fn register(index: u32) -> Reg {
    Reg::from_index_wrapping((index % REGISTERS as u32) as u8)
}

macro_rules! set_operators {
    ($set:ident) => {
        set_operators!(@ $set, BitOr bitor BitOrAssign bitor_assign, |a, b| $set(a.0 | b.0));
        set_operators!(@ $set, BitAnd bitand BitAndAssign bitand_assign, |a, b| $set(a.0 & b.0));
        set_operators!(@ $set, Sub sub SubAssign sub_assign, |a, b| $set(a.0 & !b.0));
    };
    (@ $set:ident, $op:ident $method:ident $assign:ident $assign_method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $op for $set {
            type Output = $set;
            #[inline(always)]
            fn $method(self, other: $set) -> $set {
                let ($a, $b) = (self, other);
                $result
            }
        }
        impl $assign for $set {
            #[inline(always)]
            fn $assign_method(&mut self, other: $set) {
                *self = self.$method(other);
            }
        }
    };
}

set_operators!(VarSet);
set_operators!(RegSet);

// SAFETY: a `Cell` of a `u32`.
unsafe impl Overlay for Cell<VarSet> {}
