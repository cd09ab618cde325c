//! The rows of the tables that are generated from `spec/select/`, and the tables themselves.

pub(super) mod actions;
pub(super) mod rules;

pub(super) use rules::{Rule, Shape, Step, Test, rule_property};

use super::record::{Op, type_from_bits};
use crate::{Routine, Target, Type};

/// Where the other tables describe one of the spec's operations.
pub(super) struct Entry {
    /// Its part of `ACTIONS` ends where that of the next operation starts.
    first_action: u16,
    /// This is past `RULES` if it has none.
    first_rule: RuleIndex,
    info: InfoIndex,
}

/// What one of the spec's operations is like. Those that are alike share a row.
pub(super) struct Operation {
    /// Where its first row for `i32` with any operands says `Legal`.
    pub legal: Predicate,
    pub arity: u8,
    pub properties: u8,
    /// How many bits its result can have: 32 if any, and 0 if that depends on the operands.
    pub result_bits: u8,
    /// One bit for each `Type` that it works on.
    pub types: u8,
    /// The result's type for each of those, in two bits each.
    pub results: u8,
}

pub(super) mod property {
    pub const COMMUTATIVE: u8 = 1 << 0;
    pub const READS_MEMORY: u8 = 1 << 1;
    pub const HAS_EFFECT: u8 = 1 << 2;
    /// A record of it needs its `c`, before or after selection.
    pub const THREE_OPERANDS: u8 = 1 << 3;
    /// A constant second operand may well turn it into something else.
    pub const MINDS_CONSTANTS: u8 = 1 << 4;
}

pub(super) struct RoutineCall {
    pub routine: Routine,
    /// The result's type, the arguments' and their number, in two bits each from the lowest.
    signature: u8,
}

impl RoutineCall {
    const fn new(routine: Routine, arity: u8, argument: Type, result: Type) -> RoutineCall {
        RoutineCall { routine, signature: arity << 4 | (argument as u8) << 2 | result as u8 }
    }

    #[inline(always)]
    pub(super) fn arity(&self) -> u8 {
        self.signature >> 4
    }

    #[inline(always)]
    pub(super) fn argument(&self) -> Type {
        type_from_bits(u32::from(self.signature) >> 2)
    }

    #[inline(always)]
    pub(super) fn result(&self) -> Type {
        type_from_bits(self.signature.into())
    }
}

/// A condition on a constant. The first is no condition at all, not even being a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Leaf(pub u8);

impl Leaf {
    pub(super) const ANYTHING: Leaf = Leaf(0);
}

/// A condition on the target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Predicate(pub u8);

impl Predicate {
    pub(super) const ALWAYS: Predicate = Predicate(0);
}

/// What holds for a target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Predicates {
    /// A byte each, since that is the quickest to test.
    holds: [bool; PREDICATE_COUNT],
    pub plain: PlainOperations,
}

/// The operations on two `i32` that are legal, only compute, and give a truth value or a result
/// with no bound of its own. One bit each, by number.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlainOperations {
    all: u32,
    /// Those that stay so when the second operand is a constant.
    with_constant: u32,
}

impl PlainOperations {
    #[inline(always)]
    pub(super) fn has(self, op: Op) -> bool {
        op <= Op::LAST_FOLDED && self.all.wrapping_shr(op.number() as u32) & 1 != 0
    }

    #[inline(always)]
    pub(super) fn has_with_any_operands(self, op: Op) -> bool {
        op <= Op::LAST_FOLDED && self.takes_constant(op)
    }

    /// Only for one that it [has](Self::has).
    #[inline(always)]
    pub(super) fn takes_constant(self, op: Op) -> bool {
        self.with_constant.wrapping_shr(op.number() as u32) & 1 != 0
    }
}

const _: () = assert!(Op::LAST_FOLDED.number() < u32::BITS as usize);

/// They follow from the target, and their numbering from the Cargo features, which must not change
/// the fingerprint of stored code.
impl core::hash::Hash for Predicates {
    fn hash<H: core::hash::Hasher>(&self, _: &mut H) {}
}

impl Predicates {
    pub(super) const fn of(target: &Target) -> Predicates {
        let plain = PlainOperations { all: 0, with_constant: 0 };
        let mut this = Predicates { holds: evaluate_predicates(target), plain };
        let (mut operations, mut bit): (&[Entry], u32) = (&OPERATIONS, 1);
        while let [entry, rest @ ..] = operations
            && bit <= 1 << Op::LAST_FOLDED.number()
        {
            let info = entry.info();
            let is_unbounded = bit < 1 << COMPARISONS || info.result_bits % 32 == 0;
            if info.arity == 2 && is_unbounded && this.hold(info.legal) {
                this.plain.all |= bit;
                if info.properties & property::MINDS_CONSTANTS == 0 {
                    this.plain.with_constant |= bit;
                }
            }
            (operations, bit) = (rest, bit << 1);
        }
        this
    }

    #[inline(always)]
    pub(super) const fn hold(&self, predicate: Predicate) -> bool {
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        self.holds[predicate.0 as usize % PREDICATE_COUNT]
    }
}

impl Entry {
    #[inline(always)]
    pub(super) const fn info(&self) -> &'static Operation {
        // SAFETY: every entry is in `OPERATIONS`, whose indices are checked below.
        unsafe { &*OPERATION_INFOS.as_ptr().add(self.info as usize) }
    }
}

const _: () = {
    let mut entries: &[Entry] = &OPERATIONS;
    while let [entry, rest @ ..] = entries {
        assert!((entry.info as usize) < OPERATION_INFOS.len());
        let end = if let [next, ..] = rest { next.first_action as usize } else { ACTIONS.len() };
        assert!(entry.first_action as usize <= end);
        entries = rest;
    }
};

impl Op {
    #[inline(always)]
    pub(super) fn info(self) -> &'static Operation {
        let [.., end] = &OPERATIONS;
        OPERATIONS.get(self.number()).unwrap_or(end).info()
    }

    #[inline(always)]
    fn actions(self) -> &'static [Code] {
        let Some([this, next, ..]) = OPERATIONS.get(self.number()..) else { return &[] };
        // SAFETY: these ranges are checked above.
        unsafe { ACTIONS.get_unchecked(this.first_action.into()..next.first_action.into()) }
    }

    /// The number of its first rule, which is past `RULES` if it has none.
    #[inline(always)]
    pub(super) fn first_rule(self) -> usize {
        OPERATIONS.get(self.number()).map_or(usize::MAX, |entry| entry.first_rule.into())
    }

    /// Whether it is one of the spec's, and its record does not need `c`.
    #[inline(always)]
    pub(super) fn leaves_c_free(self) -> bool {
        let info = OPERATIONS.get(self.number()).map(Entry::info);
        info.is_some_and(|info| info.properties & property::THREE_OPERANDS == 0)
    }

    /// Whether this is one of the six integer comparisons, which are numbered first.
    #[inline(always)]
    pub(super) fn is_comparison(self) -> bool {
        self.number() < COMPARISONS as usize
    }

    /// The comparison that holds when this one does not. They are numbered in such pairs.
    pub(super) fn inverse(self) -> Op {
        Op(self.0 ^ 1)
    }

    /// The root of the patterns that branch on this comparison.
    pub(super) fn branch(self) -> Op {
        Op(self.0.wrapping_add(COMPARISONS))
    }
}

const COMPARISONS: u32 = 6;

pub use generated::*;

#[allow(unused_parens, unused_imports, unused_variables, clippy::all)]
mod generated {
    use super::actions::{ActionKind, code};
    use super::rules::{Check, WholeRule, small};
    use super::*;
    use crate::{Feature, Reg};

    include!(concat!(env!("OUT_DIR"), "/select.rs"));
}
