//! Bit sets of variables and of registers.

use core::cell::Cell;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use super::workspace::Overlay;
use crate::Reg;

/// How many variables get a number, and with it a chance of a register. A set of them is one word,
/// and there are fewer registers than that.
pub(super) const TRACKED_VARIABLES: u32 = u32::BITS;

/// The number of a tracked variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Var(pub u32);

/// One `T` for each tracked variable.
#[repr(transparent)]
pub(super) struct ByVar<T>(pub [T; TRACKED_VARIABLES as usize]);

impl<T> ByVar<T> {
    #[inline(always)]
    pub(super) fn of(&self, var: Var) -> &T {
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &self.0[(var.0 % TRACKED_VARIABLES) as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct VarSet(pub u32);

impl VarSet {
    pub(super) const EMPTY: VarSet = VarSet(0);

    /// The variables numbered below `count`.
    pub(super) fn first(count: u32) -> VarSet {
        VarSet(1u32.checked_shl(count).unwrap_or(0).wrapping_sub(1))
    }

    #[inline(always)]
    pub(super) fn of(var: Var) -> VarSet {
        VarSet(1u32.wrapping_shl(var.0))
    }

    #[inline(always)]
    pub(super) fn contains(self, var: Var) -> bool {
        self.0.wrapping_shr(var.0) & 1 != 0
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
        self.0 == 0
    }

    #[inline(never)]
    pub(super) fn size(self) -> u32 {
        self.0.count_ones()
    }
}

impl Iterator for VarSet {
    type Item = Var;

    #[inline(always)]
    fn next(&mut self) -> Option<Var> {
        let bits = self.0;
        self.0 = bits & bits.wrapping_sub(1);
        (bits != 0).then(|| Var(bits.trailing_zeros()))
    }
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
