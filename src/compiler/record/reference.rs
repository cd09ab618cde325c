//! References to records.

use core::cell::Cell;

use crate::compiler::workspace::Overlay;

/// Names a record by its index, or is a small constant itself. Also serves as a position in the
/// function.
///
/// An offset in words would compile about 2% faster, but reach a third as many records, which is
/// fewer than clang puts in some functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ref(u32);

impl Ref {
    /// The record that stands in for every small constant, and for records that did not fit.
    pub const NONE: Ref = Ref(0);
    pub const STACK_POINTER: Ref = Ref(1);
    /// As the position of an edge: one in another segment.
    pub const ELSEWHERE: Ref = Ref(1);
    /// The first record of the function itself.
    pub const FIRST: Ref = Ref(2);
    /// References from here up are the constants -2048 to 2047, which thus cost no record.
    pub const SMALL: u32 = 0xf000;
    pub const ZERO: Ref = Ref(0xf800);
    /// A position after every record.
    pub const NEVER: Ref = Ref(0xffff);

    pub const fn new(index: u32) -> Ref {
        Ref(index)
    }

    pub const fn small(value: i32) -> Option<Ref> {
        let biased = value.wrapping_add(0x800) as u32;
        if biased < 0x1000 { Some(Ref(biased + Ref::SMALL)) } else { None }
    }

    /// The constant `value`, which the caller knows to be small.
    pub const fn tiny(value: u32) -> Ref {
        Ref::ZERO.after(value)
    }

    pub const fn is_small(self) -> bool {
        self.0 >> 12 == Ref::SMALL >> 12
    }

    pub const fn small_value(self) -> i32 {
        self.0.wrapping_sub(Ref::ZERO.0) as i32
    }

    pub const fn index(self) -> u32 {
        self.0
    }

    /// The position `count` records further on.
    pub const fn after(self, count: u32) -> Ref {
        Ref(self.0.wrapping_add(count))
    }

    /// The words that the records before it take.
    pub const fn words_before(self) -> usize {
        (self.0 as usize).wrapping_mul(super::Record::WORDS)
    }

    pub const fn next(self) -> Ref {
        self.after(1)
    }

    pub const fn previous(self) -> Ref {
        Ref(self.0.wrapping_sub(1))
    }
}

/// Sixteen bits of the workspace, which hold a reference or a number.
#[repr(transparent)]
pub(crate) struct Field(Cell<u16>);

// SAFETY: one `Cell<u16>`.
unsafe impl Overlay for Field {}

impl Field {
    pub fn get(&self) -> Ref {
        Ref(self.number())
    }

    pub fn set(&self, value: Ref) {
        self.set_number(value.0);
    }

    pub fn number(&self) -> u32 {
        u32::from(self.0.get())
    }

    pub fn set_number(&self, value: u32) {
        self.0.set(value as u16);
    }
}
