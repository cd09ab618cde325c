//! Registers as rows of numbers. Lanes are worked on in 128 bits, where nothing overflows.

use std::cell::Cell;

/// A way to read a register. Lane zero is the lowest.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub bits: u32,
    pub signed: bool,
}

pub(super) const S8: Lane = Lane::signed(8);
pub(super) const U8: Lane = Lane::unsigned(8);
pub(super) const S16: Lane = Lane::signed(16);
pub(super) const U16: Lane = Lane::unsigned(16);
pub(super) const S32: Lane = Lane::signed(32);
pub(super) const U32: Lane = Lane::unsigned(32);
pub(super) const S64: Lane = Lane::signed(64);
pub(super) const U64: Lane = Lane::unsigned(64);

impl Lane {
    pub const fn signed(bits: u32) -> Lane {
        Lane { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Lane {
        Lane { bits, signed: false }
    }

    /// The number that the low bits of `value` stand for.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits;
        let top = value << spare;
        if self.signed { top >> spare } else { (top as u128 >> spare) as i128 }
    }

    fn of(self, register: u64, index: u32) -> i128 {
        self.wrap((register >> (self.bits * index)).into())
    }
}

/// `count` lanes of `bits` bits, each of them `f` of its index.
pub(super) fn join(bits: u32, count: u32, f: impl Fn(u32) -> i128) -> u64 {
    let lane = |index| (Lane::unsigned(bits).wrap(f(index)) as u64) << (bits * index);
    (0..count).fold(0, |all, index| all | lane(index))
}

/// `value >> amount`, to the nearest with halves going up if it `rounds`.
pub(super) fn shift_right(value: i128, amount: u32, rounds: bool) -> i128 {
    (value + (i128::from(rounds) << amount >> 1)) >> amount
}

/// What an instruction reads, and whether it has saturated.
pub(super) struct Inputs {
    pub rs1: u64,
    /// The second source, or the number in its field.
    pub rs2: u64,
    /// The destination's old value, or `rs3`.
    pub third: u64,
    pub xlen: u32,
    saturated: Cell<bool>,
}

impl Inputs {
    pub fn new([rs1, rs2, third]: [u64; 3], xlen: u32) -> Self {
        Inputs { rs1, rs2, third, xlen, saturated: Cell::new(false) }
    }

    pub fn a(&self, lane: Lane, index: u32) -> i128 {
        lane.of(self.rs1, index)
    }

    pub fn b(&self, lane: Lane, index: u32) -> i128 {
        lane.of(self.rs2, index)
    }

    pub fn old(&self, lane: Lane, index: u32) -> i128 {
        lane.of(self.third, index)
    }

    /// A whole register of lanes.
    pub fn each(&self, bits: u32, f: impl Fn(u32) -> i128) -> u64 {
        join(bits, self.xlen / bits, f)
    }

    /// The sum of `f` over a register's lanes.
    pub fn total(&self, bits: u32, f: impl Fn(u32) -> i128) -> i128 {
        (0..self.xlen / bits).map(f).sum()
    }

    pub fn saturate(&self, lane: Lane, value: i128) -> i128 {
        let limit = 1 << (lane.bits - u32::from(lane.signed));
        let clamped = value.clamp(if lane.signed { -limit } else { 0 }, limit - 1);
        self.saturated.set(self.saturated.get() || clamped != value);
        clamped
    }

    pub fn has_saturated(&self) -> bool {
        self.saturated.get()
    }
}
