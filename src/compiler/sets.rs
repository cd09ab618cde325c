//! Bit sets of variables and of registers.

use core::cell::Cell;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use super::workspace::Overlay;
use crate::Reg;

/// How many variables get a number, and with it a chance of a register.
pub(super) const TRACKED_VARIABLES: u32 = 64;

/// The number of a tracked variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Var(pub u32);

/// Two words, since a 32-bit core shifts a `u64` slowly.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct VarSet(pub u32, pub u32);

impl VarSet {
    pub(super) const EMPTY: VarSet = VarSet(0, 0);

    /// The variables numbered below `count`.
    pub(super) fn first(count: u32) -> VarSet {
        let ones = |count: u32| 1u32.checked_shl(count).unwrap_or(0).wrapping_sub(1);
        VarSet(ones(count), ones(count.saturating_sub(32)))
    }

    #[inline(always)]
    pub(super) fn of(var: Var) -> VarSet {
        let bit = 1u32.wrapping_shl(var.0);
        if var.0 < 32 {
            VarSet(bit, 0)
        } else {
            core::hint::cold_path();
            VarSet(0, bit)
        }
    }

    #[inline(always)]
    pub(super) fn contains(self, var: Var) -> bool {
        (if var.0 < 32 { self.0 } else { self.1 }).wrapping_shr(var.0) & 1 != 0
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, var: Var) {
        *self |= VarSet::of(var);
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, var: Var) {
        *self -= VarSet::of(var);
    }

    #[inline(always)]
    pub(super) fn is_empty(self) -> bool {
        self.0 | self.1 == 0
    }

    pub(super) fn size(self) -> u32 {
        count_bits(self.0).wrapping_add(if self.1 == 0 { 0 } else { count_bits(self.1) })
    }
}

impl Iterator for VarSet {
    type Item = Var;

    #[inline(always)]
    fn next(&mut self) -> Option<Var> {
        if self.0 == 0 {
            return if self.1 == 0 { None } else { Some(Var(take_lowest(&mut self.1) | 32)) };
        }
        Some(Var(take_lowest(&mut self.0)))
    }
}

#[inline(never)]
fn count_bits(bits: u32) -> u32 {
    bits.count_ones()
}

/// Clears the lowest bit of `bits`, which are not zero, and returns its number.
#[inline(always)]
fn take_lowest(bits: &mut u32) -> u32 {
    let lowest = bits.trailing_zeros();
    *bits &= bits.wrapping_sub(1);
    lowest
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

impl RegSet {
    pub(super) const EMPTY: RegSet = RegSet(0);

    /// From one bit for each register, by index.
    pub(super) const fn from_mask(mask: u64) -> RegSet {
        RegSet(mask as RegBits)
    }

    #[inline(always)]
    pub(super) fn of(reg: Reg) -> RegSet {
        RegSet((1 as RegBits).wrapping_shl(reg.index() as u32))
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

    #[inline(never)]
    pub(super) fn lowest(self) -> Option<Reg> {
        { self }.next()
    }

    #[inline(never)]
    pub(super) fn size(self) -> i32 {
        { self.0 }.count_ones() as i32
    }
}

impl Iterator for RegSet {
    type Item = Reg;

    #[inline(always)]
    fn next(&mut self) -> Option<Reg> {
        let bits = self.0;
        self.0 = bits & bits.wrapping_sub(1);
        (bits != 0).then(|| register(bits.trailing_zeros()))
    }
}

/// The register with an index that the compiler itself stored.
#[inline(always)]
pub(super) fn register(index: u32) -> Reg {
    Reg::from_index_wrapping(index as u8)
}

macro_rules! set_operators {
    ($set:ident, $($word:tt),+) => {
        set_operators!(@ $set, BitOr bitor BitOrAssign bitor_assign, |a, b| $set($(a.$word | b.$word),+));
        set_operators!(@ $set, BitAnd bitand BitAndAssign bitand_assign, |a, b| $set($(a.$word & b.$word),+));
        set_operators!(@ $set, Sub sub SubAssign sub_assign, |a, b| $set($(a.$word & !b.$word),+));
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

set_operators!(VarSet, 0, 1);
set_operators!(RegSet, 0);

// SAFETY: a `Cell` of two `u32`.
unsafe impl Overlay for Cell<VarSet> {}
