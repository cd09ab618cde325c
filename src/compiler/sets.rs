//! Bit sets of variables and of registers.

use core::cell::Cell;
use core::num::NonZero;
use core::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Sub, SubAssign};

use super::workspace::Overlay;
use crate::Reg;

/// Two words, since shifts of a `u64` are slow on RV32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct VarSet(u32, u32);

impl VarSet {
    /// How many variables get a bit of their own, and with it a chance to cross labels in a register.
    pub const TRACKED: u32 = 2 * u32::BITS - 1;
    pub const EMPTY: VarSet = VarSet(0, 0);
    pub const ALL: VarSet = VarSet(u32::MAX, u32::MAX);
    /// The one bit that all the other variables share.
    pub const UNTRACKED: VarSet = VarSet(0, 1 << (u32::BITS - 1));

    /// The variable with this number, or none if that is past the last bit.
    pub fn numbered(number: u32) -> VarSet {
        let bit = 1u32.wrapping_shl(number);
        match number / u32::BITS {
            0 => VarSet(bit, 0),
            1 => VarSet(0, bit),
            _ => VarSet::EMPTY,
        }
    }

    pub fn is_empty(self) -> bool {
        self.0 | self.1 == 0
    }

    pub fn meets(self, other: VarSet) -> bool {
        !(self & other).is_empty()
    }

    pub fn numbers(self) -> Numbers {
        Numbers { word: self.0, next_word: self.1, first: 0 }
    }
}

/// The numbers of the variables of a [`VarSet`], from the lowest.
#[derive(Clone)]
pub(crate) struct Numbers {
    word: u32,
    next_word: u32,
    /// The number of the lowest bit of `word`.
    first: u32,
}

impl Iterator for Numbers {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        loop {
            if let Some(word) = NonZero::new(self.word) {
                self.word &= self.word.wrapping_sub(1);
                return Some((self.first | lowest_bit(word)) as usize);
            }
            let word = NonZero::new(self.next_word)?.get();
            *self = Numbers { word, next_word: 0, first: u32::BITS };
        }
    }
}

pub(super) fn lowest_bit(bits: NonZero<u32>) -> u32 {
    bits.trailing_zeros()
}

fn count_bits(bits: u32) -> u32 {
    bits.count_ones()
}

#[cfg(feature = "f")]
type RegBits = u64;
#[cfg(not(feature = "f"))]
type RegBits = u32;

/// How many registers this build can name.
pub(super) const REGISTERS: usize = RegBits::BITS as usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, packed(4))]
pub(crate) struct RegSet(RegBits);

#[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "`RegBits` varies")]
impl RegSet {
    pub const EMPTY: RegSet = RegSet(0);
    pub const ALL: RegSet = RegSet(RegBits::MAX);

    /// From one bit for each register, by index.
    pub const fn from_mask(mask: u64) -> RegSet {
        RegSet(mask as RegBits)
    }

    pub fn of(reg: Reg) -> RegSet {
        RegSet((1 as RegBits).wrapping_shl(reg.index() as u32))
    }

    /// The register with this index, if there is one.
    pub fn numbered(index: u32) -> RegSet {
        RegSet(RegBits::from(index < RegBits::BITS).wrapping_shl(index))
    }

    pub fn contains(self, reg: Reg) -> bool {
        self.0.wrapping_shr(reg.index() as u32) & 1 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The members that are in `preferred`, or all of them if none is.
    pub fn narrowed(self, preferred: RegSet) -> RegSet {
        if (self & preferred).is_empty() { self } else { self & preferred }
    }

    pub fn lowest(self) -> Option<Reg> {
        let low = NonZero::new(self.0 as u32).map(lowest_bit);
        let high = || NonZero::new((u64::from(self.0) >> 32) as u32).map(lowest_bit);
        low.or_else(|| Some(high()? | 32)).map(register)
    }

    pub fn highest(self) -> Option<Reg> {
        NonZero::new(self.0).map(|bits| register(bits.ilog2()))
    }

    pub fn without_lowest(self) -> RegSet {
        RegSet(self.0 & self.0.wrapping_sub(1))
    }

    pub fn size(self) -> u32 {
        let high = (u64::from(self.0) >> 32) as u32;
        count_bits(self.0 as u32).wrapping_add(if REGISTERS > 32 { count_bits(high) } else { 0 })
    }
}

impl Iterator for RegSet {
    type Item = Reg;

    fn next(&mut self) -> Option<Reg> {
        let lowest = self.lowest()?;
        *self = self.without_lowest();
        Some(lowest)
    }
}

impl core::ops::Not for RegSet {
    type Output = RegSet;

    fn not(self) -> RegSet {
        RegSet(!self.0)
    }
}

/// The register with an index that the compiler itself stored.
pub(super) fn register(index: u32) -> Reg {
    Reg::from_index_wrapping((index % REGISTERS as u32) as u8)
}

macro_rules! set_operators {
    ($set:ident: $($word:tt)*) => {
        set_operators!($set, BitOr bitor BitOrAssign bitor_assign, |a, b| $set($(a.$word | b.$word),*));
        set_operators!($set, BitAnd bitand BitAndAssign bitand_assign, |a, b| $set($(a.$word & b.$word),*));
        set_operators!($set, Sub sub SubAssign sub_assign, |a, b| $set($(a.$word & !b.$word),*));
    };
    ($set:ident, $op:ident $method:ident $assign:ident $assign_method:ident, |$a:ident, $b:ident| $result:expr) => {
        impl $op for $set {
            type Output = $set;

            fn $method(self, other: $set) -> $set {
                let ($a, $b) = (self, other);
                $result
            }
        }

        impl $assign for $set {
            fn $assign_method(&mut self, other: $set) {
                *self = self.$method(other);
            }
        }
    };
}

set_operators!(VarSet: 0 1);
set_operators!(RegSet: 0);

// SAFETY: a `Cell` of two `u32`.
unsafe impl Overlay for Cell<VarSet> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_come_back_in_order_from_both_words() {
        let numbers = [0, 31, 32, 62];
        let set = numbers.iter().fold(VarSet::EMPTY, |set, &it| set | VarSet::numbered(it as u32));
        assert!(set.numbers().eq(numbers));
        assert_eq!(VarSet::numbered(VarSet::TRACKED), VarSet::UNTRACKED);
        assert!(VarSet::numbered(VarSet::TRACKED + 1).is_empty());
    }
}
