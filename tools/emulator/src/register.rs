//! Register numbers and names.

use std::fmt;

/// An integer or floating-point register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Register(pub(crate) u8);

impl Register {
    /// The return address, `x1`.
    pub const RA: Self = Self(1);
    /// The stack pointer, `x2`.
    pub const SP: Self = Self(2);
    /// The first argument and result, `x10`.
    pub const A0: Self = Self(10);
    /// The second argument and result, `x11`.
    pub const A1: Self = Self(11);

    /// The integer register whose number is the low five bits of `number`, so that
    /// `Register::x(word >> 7)` is an instruction's `rd`.
    pub const fn x(number: u32) -> Self {
        Self(number as u8 & 31)
    }

    /// The floating-point register whose number is the low five bits of `number`.
    pub const fn f(number: u32) -> Self {
        Self(32 | number as u8 & 31)
    }

    /// This register's bit in a set of registers: bits 0 to 31 are `x`, 32 to 63 are `f`.
    pub const fn bit(self) -> u64 {
        1 << self.0
    }

    pub(crate) fn is_float(self) -> bool {
        self.0 >= 32
    }

    pub(crate) fn each_in(mut set: u64) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let register = (set != 0).then(|| Self(set.trailing_zeros() as u8));
            set &= set.wrapping_sub(1);
            register
        })
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, first) = match self.0 {
            0..=4 => return f.write_str(["zero", "ra", "sp", "gp", "tp"][usize::from(self.0)]),
            5..=7 => ("t", 5),
            8..=9 => ("s", 8),
            10..=17 => ("a", 10),
            18..=27 => ("s", 16),
            28..=31 => ("t", 25),
            32..=39 => ("ft", 32),
            40..=41 => ("fs", 40),
            42..=49 => ("fa", 42),
            50..=59 => ("fs", 48),
            _ => ("ft", 52),
        };
        write!(f, "{prefix}{}", self.0 - first)
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
