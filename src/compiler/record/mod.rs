//! The record list: one function, in the order in which it was built, in memory that the caller lent.
//!
//! A *region* runs from one bound label to the next. It is entered at the top only, and may be left
//! at any number of branches.
//!
//! Invariant (local operands): an operand is a constant, a fixed register, or an earlier record of
//! the same region. Everything else crosses labels in a variable.
//!
//! Records are made of `Cell`s so that a pass can hold several at once.

mod kind;
mod layout;
mod reference;
mod storage;

use core::cell::Cell;

pub(super) use kind::{Kind, Op, Whereabouts, type_from_bits};
pub(super) use layout::*;
pub(super) use reference::{Field, Ref};
pub(super) use storage::{Flags, MOST_DETAIL, Record, UNKNOWN_BITS};

use super::workspace::overlay;

/// A constant as wide as the widest registers that this build can target. 32-bit values are
/// sign-extended, as they are in the registers of RV64.
#[cfg(feature = "rv64")]
pub(super) type Word = i64;
#[cfg(not(feature = "rv64"))]
pub(super) type Word = i32;

/// All records. There is always at least [`Ref::NONE`], and none reaches [`Ref::SMALL`].
#[derive(Clone, Copy)]
pub(super) struct Records<'a>(&'a [Record]);

impl<'a> Records<'a> {
    /// The records in `words`, or `spare` alone if there is no room for one.
    pub fn new(words: &'a [Cell<u32>], spare: &'a [Cell<u32>; Record::WORDS]) -> Records<'a> {
        let words = if words.len() < Record::WORDS { spare } else { words };
        Records(overlay(words)).first(Ref::SMALL as usize)
    }

    /// At most `count` of the records, and at least one.
    pub fn first(self, count: usize) -> Records<'a> {
        Records(self.0.get(..count.max(1)).unwrap_or(self.0))
    }

    /// The record that `at` names, unless it is a small constant.
    pub fn get(self, at: Ref) -> Option<&'a Record> {
        self.0.get(at.index() as usize)
    }

    /// The record that `at` names. Small constants give [`Ref::NONE`], which is a constant too.
    pub fn at(self, at: Ref) -> &'a Record {
        self.get(at).unwrap_or_else(|| {
            core::hint::cold_path();
            invariant!(at.is_small(), "{at:?} is past the last record");
            // SAFETY: `new` and `first` leave at least one record.
            unsafe { self.0.get_unchecked(0) }
        })
    }

    /// The record of `value`, unless it is a constant.
    pub fn varying(self, value: Ref) -> Option<&'a Record> {
        self.get(value).filter(|record| !record.is_constant())
    }

    /// The records from `start` up to but not including `end`.
    pub fn range(self, start: Ref, end: Ref) -> &'a [Record] {
        self.0.get(start.index() as usize..end.index() as usize).unwrap_or(&[])
    }

    /// All the records before `end`.
    pub fn before(self, end: Ref) -> &'a [Record] {
        self.0.get(..end.index() as usize).unwrap_or(self.0)
    }

    /// The value of `at`, if it is a constant that fits 32 bits.
    pub fn constant(self, at: Ref) -> Option<i32> {
        match self.get(at) {
            None => Some(at.small_value()),
            Some(record) => record.is_constant().then(|| record.constant().bits() as i32),
        }
    }

    /// The value of `at`, if it is a constant of any size.
    pub fn word(self, at: Ref) -> Option<Word> {
        if cfg!(feature = "rv64") && self.at(at).kind() == Kind::WideConstant {
            return self.wide_constant(self.at(at).pair()).map(|bits| bits as Word);
        }
        self.constant(at).map(|bits| bits as Word)
    }

    /// `value` as something plus a constant, if it is that.
    pub fn sum_and_constant(self, value: Ref) -> Option<(Ref, i32)> {
        let sum = self.get(value).filter(|it| it.is(Op::ADD))?.operation();
        Some((sum.first(), self.constant(sum.second())?))
    }

    /// The low and the high half of a 64-bit value on RV32, which is a pair or a constant.
    pub fn halves(self, value: Ref) -> [Ref; 2] {
        match self.constant(value) {
            Some(low) => [value, Ref::small(low >> 31).unwrap_or(Ref::ZERO)],
            None => [self.at(value).pair().low(), self.at(value).pair().high()],
        }
    }

    /// The 64 bits of a pair of constants.
    pub fn wide_constant(self, pair: Pair<'_>) -> Option<u64> {
        let (low, high) = (self.constant(pair.low())?, self.constant(pair.high())?);
        Some(u64::from(low as u32) | u64::from(high as u32) << 32)
    }

    /// The `Bind` of the label that an edge leads to.
    pub fn destination(self, edge: &Record) -> Ref {
        self.at(edge.edge().label()).label().position()
    }

    /// The run of `Receive`s that follows `at`.
    pub fn receives_after(self, mut at: Ref) -> impl Iterator<Item = Ref> + use<'a> {
        core::iter::from_fn(move || {
            at = at.next();
            (self.get(at)?.kind() == Kind::Receive).then_some(at)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_records(check: impl FnOnce(Records<'_>)) {
        let words = [const { Cell::new(0) }; 3 * Record::WORDS];
        let records = Records::new(&words, words.first_chunk().unwrap());
        records.at(Ref::NONE).reset(Kind::Constant, Flags::NONE);
        records.at(Ref::FIRST).reset(Kind::Label, Flags::NONE);
        check(records);
    }

    #[test]
    fn small_constants_need_no_record() {
        with_records(|records| {
            for value in [-2048, -1, 0, 2047] {
                assert_eq!(records.constant(Ref::small(value).unwrap()), Some(value));
            }
            assert_eq!(Ref::small(2048), None);
            assert_eq!(records.constant(Ref::FIRST), None);
        });
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic = "past the last record"]
    fn a_bad_reference_fails() {
        with_records(|records| _ = records.at(Ref::FIRST.next()));
    }

    #[test]
    #[cfg(debug_assertions)]
    #[should_panic = "is no Call"]
    fn a_view_of_the_wrong_kind_fails() {
        with_records(|records| _ = records.at(Ref::FIRST).call());
    }
}
