//! The rows of the tables that are generated from `spec/select/`, and the tables themselves.

pub(super) mod actions;
pub(super) mod identities;
pub(super) mod rules;

pub(super) use rules::{Rule, Shape, Step, Test, rule_property};

use super::record::{Kind, Op, Record, type_from_bits};
use crate::{Feature, Routine, Target, Type};

/// Whether a record can have any type but `i32`.
const HAS_SEVERAL_TYPES: bool = cfg!(feature = "rv64") || Feature::F.is_built() || HAS_PAIR_RULES;

/// Whether any target of this build computes floats in hardware.
pub(super) const HAS_FLOAT_UNITS: bool = Feature::F.is_built() || Feature::Zfinx.is_built();

/// The number in `list` of the float that starts with `leading_bits`, and has zeros after them.
pub(super) fn listed_float(list: &[u16], leading_bits: u32) -> Option<u32> {
    (0..u32::MAX)
        .zip(list)
        .find(|&(_, &upper)| u32::from(upper) << 16 == leading_bits)
        .map(|it| it.0)
}

/// Where the other tables describe one of the spec's operations.
pub(super) struct Entry {
    /// Its part of `ACTIONS` ends where that of the next operation starts.
    first_action: u16,
    /// This is past `RULES` if it has none.
    first_rule: RuleIndex,
    info: InfoIndex,
}

/// What one of the spec's operations is like. Those that are alike share a row.
#[derive(Clone, Copy)]
#[repr(align(8))]
pub(super) struct Operation {
    /// Where its first row for `i32` with any operands says `Legal`.
    pub legal: Predicate,
    #[allow(dead_code, reason = "only a trace reads it")]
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
    pub const THREE_OPERANDS: u8 = 1 << 3;
    /// A constant second operand may well turn it into something else.
    pub const MINDS_CONSTANTS: u8 = 1 << 4;
    /// The builder has identities for it.
    pub const FOLDED: u8 = 1 << 5;
    /// It works on integers, but in the float unit.
    pub const USES_FLOAT_STATUS: u8 = 1 << 6;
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

    pub(super) fn arity(&self) -> u8 {
        self.signature >> 4
    }

    pub(super) fn argument(&self) -> Type {
        type_from_bits(u32::from(self.signature) >> 2)
    }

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

/// What holds for a target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Predicates {
    /// A byte each, since that is the quickest to test.
    holds: [bool; PREDICATE_COUNT],
}

/// They follow from the target, and their numbering from the Cargo features, which must not change
/// the fingerprint of stored code.
impl core::hash::Hash for Predicates {
    fn hash<H: core::hash::Hasher>(&self, _: &mut H) {}
}

impl Predicates {
    pub(super) const fn of(target: &Target) -> Predicates {
        Predicates { holds: evaluate_predicates(target) }
    }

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
    pub(super) fn info(self) -> &'static Operation {
        let [.., end] = &OPERATIONS;
        OPERATIONS.get(self.number()).unwrap_or(end).info()
    }

    fn actions(self) -> &'static [Code] {
        let Some([this, next, ..]) = OPERATIONS.get(self.number()..) else { return &[] };
        // SAFETY: these ranges are checked above.
        unsafe { ACTIONS.get_unchecked(this.first_action.into()..next.first_action.into()) }
    }

    /// The number of its first rule, which is past `RULES` if it has none.
    pub(super) fn first_rule(self) -> usize {
        OPERATIONS.get(self.number()).map_or(usize::MAX, |entry| entry.first_rule.into())
    }

    pub(super) fn has(self, any_property: u8) -> bool {
        self.info().properties & any_property != 0
    }

    /// The type of its result when it works on `ty`.
    pub(super) fn result_type(self, ty: Type) -> Type {
        type_from_bits(u32::from(self.info().results) >> (2 * ty as u32))
    }
}

impl Record {
    /// The type of what it gives.
    pub(super) fn value_type(&self) -> Type {
        match self.kind() {
            _ if !HAS_SEVERAL_TYPES => Type::I32,
            Kind::Operation => self.operation().op().result_type(self.ty()),
            _ => self.ty(),
        }
    }
}

pub use generated::*;

#[allow(unused_parens, unused_imports, unused_variables, unused_braces, clippy::all)]
mod generated {
    use super::actions::{ActionKind, code};
    use super::identities::{Draft, Found, Shortcut, Unsigned};
    use super::rules::{Check, WholeRule, small};
    use super::*;
    use crate::compiler::record::{Ref, Word};
    use crate::{Feature, Reg};

    include!(concat!(env!("OUT_DIR"), "/select.rs"));
}
