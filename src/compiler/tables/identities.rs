//! What the spec's identities become. Neither kind needs a search, so "none applies" is quick.
//!
//! One that asks only for equal operands or for a constant -1, 0 or 1, and gives an operand, 0 or 1,
//! is two bits in its operation's entry of `SHORTCUTS`. The others are the cases of generated
//! look-ups by operation, which work on a [`Draft`].

use super::{Op, Predicates, SHORTCUTS, Type};
use crate::compiler::bounds::{is_known, width};
use crate::compiler::record::{Flags, Kind, Record, Records, Ref, Word};

#[cfg(feature = "rv64")]
pub(super) type Unsigned = u64;
#[cfg(not(feature = "rv64"))]
pub(super) type Unsigned = u32;

/// Which two bits of an entry of `SHORTCUTS` to ask.
#[derive(Clone, Copy)]
pub(in crate::compiler) struct Shortcut(u32);

impl Shortcut {
    pub const SAME: Shortcut = Shortcut(0);
    const SECOND_IS_MINUS_ONE: u32 = 1;
    const FIRST_IS_MINUS_ONE: u32 = 4;
    /// What the bits say, unless they are zero. `ZERO` is followed by the constant 1.
    pub(super) const OPERAND: u16 = 1;
    pub(super) const ZERO: u16 = 2;

    pub const fn second_is(constant: Word) -> Option<Shortcut> {
        Shortcut::near_zero(Shortcut::SECOND_IS_MINUS_ONE, constant)
    }

    pub const fn first_is(constant: Word) -> Option<Shortcut> {
        Shortcut::near_zero(Shortcut::FIRST_IS_MINUS_ONE, constant)
    }

    #[allow(clippy::unnecessary_cast, reason = "`Word` varies")]
    const fn near_zero(minus_one: u32, constant: Word) -> Option<Shortcut> {
        let above = constant.wrapping_add(1) as Unsigned;
        if above < 3 { Some(Shortcut(minus_one + above as u32)) } else { None }
    }

    /// The part of an entry that gives `answer` here.
    pub(super) const fn gives(self, answer: u16) -> u16 {
        answer << (2 * self.0)
    }

    /// The value of `op`, whose operand that is no constant is `operand`.
    #[inline(always)]
    pub fn of(self, op: Op, operand: Ref) -> Option<Ref> {
        match u32::from(*SHORTCUTS.get(op.number())?).wrapping_shr(self.0.wrapping_mul(2)) & 3 {
            0 => None,
            // The stack pointer must not become a value of its own.
            1 => (operand != Ref::STACK_POINTER).then_some(operand),
            number => Some(Ref::tiny(number.wrapping_sub(Shortcut::ZERO.into()))),
        }
    }
}

/// How the identities end, if they end early.
#[allow(dead_code, reason = "which of these occur depends on the spec")]
pub(in crate::compiler) enum Found {
    Value(Ref),
    Number(Word),
    /// The draft is final.
    Rewritten,
}

/// An operation while identities work on it.
#[allow(dead_code, reason = "what is read depends on the spec and the Cargo features")]
pub(in crate::compiler) struct Draft<'a> {
    pub op: &'a mut Op,
    pub ty: &'a mut Type,
    pub first: &'a mut Ref,
    pub second: &'a mut Ref,
    pub(super) third: &'a mut Ref,
    /// The operand that the look-up is for.
    pub constant: Word,
    /// Whether `constant` is to replace `second`. It takes a record only once it is final.
    pub is_constant_new: bool,
    pub records: Records<'a>,
    pub(super) predicates: &'a Predicates,
    /// The record of `first` and its `maximum`, from `look_at_first` on.
    pub(super) inner: &'a Record,
    maximum: u32,
}

#[allow(dead_code, reason = "what is asked depends on the spec")]
impl<'a> Draft<'a> {
    #[inline(always)]
    pub fn new(
        records: Records<'a>,
        predicates: &'a Predicates,
        op: &'a mut Op,
        ty: &'a mut Type,
        [first, second, third]: [&'a mut Ref; 3],
    ) -> Draft<'a> {
        let (inner, maximum) = (records.at(*first), u32::MAX);
        Draft {
            op,
            ty,
            first,
            second,
            third,
            constant: 0,
            is_constant_new: false,
            records,
            predicates,
            inner,
            maximum,
        }
    }

    #[inline(always)]
    pub fn look_at_first(&mut self) {
        self.inner = self.records.at(*self.first);
        // Only test builds mind that a constant has no extent: its record says "unknown" too.
        let has_extent = !cfg!(debug_assertions) || !self.inner.is_constant();
        self.maximum = if has_extent { self.inner.maximum() } else { u32::MAX };
    }

    /// The number of the first operand's operation; above them all if it has none.
    #[inline(always)]
    pub(super) fn inner_number(&self) -> usize {
        let inner = self.inner;
        if inner.kind() == Kind::Operation { inner.operation().op().number() } else { usize::MAX }
    }

    /// The most that the first operand can be, if that is known.
    #[inline(always)]
    pub(super) fn bound(&self) -> Option<Word> {
        is_known(self.maximum).then_some(self.maximum as Word)
    }

    /// Later identities count on an `i32` being sign-extended.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast, reason = "`Word` varies")]
    pub(super) fn set_constant(&mut self, value: Word) {
        self.constant = if width(*self.ty) == 32 { value as i32 as Word } else { value };
        self.is_constant_new = true;
    }

    pub(super) fn width(&self) -> Word {
        width(*self.ty) as Word
    }

    /// Whether nothing is lost by reaching past the first operand. The stack pointer is always live.
    #[inline(always)]
    pub(super) fn inner_dies(&self) -> bool {
        !self.inner.has(Flags::NEEDED) || self.inner.operation().first() == Ref::STACK_POINTER
    }
}
