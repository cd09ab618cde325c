//! The rows of the tables that are generated from `spec/select/`, and the tables themselves.

use super::record::Op;
use crate::{Target, Type};

/// One of the spec's operations.
pub(super) struct Operation {
    /// Its rows of `ACTIONS` end where those of the next operation start.
    pub first_action: u16,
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
    pub const FOLDED: u8 = 1 << 5;
}

/// A row of the legalisation table. The first that applies decides.
pub(super) struct Action {
    pub predicate: Predicate,
    pub ty: Type,
    /// What the last operand must be.
    pub leaf: Leaf,
    pub kind: ActionKind,
}

#[derive(Clone, Copy)]
pub(super) enum ActionKind {
    /// A pattern selects it.
    Legal,
    /// Its result is its operand.
    Unchanged,
    /// Run `PROGRAMS` from this little-endian index. Promotions are expansions too.
    Expand([u8; 2]),
    /// Pass the operands to one of `ROUTINE_CALLS`.
    #[allow(dead_code, reason = "which occur depends on the Cargo features")]
    Call(u8),
    Custom(Custom),
}

/// The cases that the builder has code for.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "which occur depends on the Cargo features")]
pub(super) enum Custom {
    Pair,
    LowHalf,
    HighHalf,
    Select,
    Reciprocal,
    /// Legal, by a rule that has register pairs.
    InPairs,
}

/// A word of an expansion, which is a program for a stack of values.
pub(super) mod word {
    /// Words from here up are small constants, encoded as references to them are.
    pub const SMALL: u32 = 0xf000;
    pub const KIND_SHIFT: u32 = 13;
    pub const TYPE_SHIFT: u32 = 11;
    pub const ARGUMENT: u32 = (1 << TYPE_SHIFT) - 1;
    /// Pushes a copy of an operand, or of a value above them.
    pub const LOCAL: u32 = 0;
    /// With one of these bits, `LOCAL` pushes only that half of the value.
    pub const LOW_HALF: u32 = 1 << TYPE_SHIFT;
    pub const HIGH_HALF: u32 = 2 << TYPE_SHIFT;
    /// Pushes one of `CONSTANTS`.
    pub const CONSTANT: u32 = 1;
    /// Replaces operands by the result of an operation.
    pub const APPLY: u32 = 2;
    /// Replaces arguments by the result of one of `ROUTINE_CALLS`.
    pub const CALL: u32 = 3;
    /// The top of the stack is the result.
    pub const END: u16 = 4 << KIND_SHIFT;

    pub const fn local(number: u16) -> u16 {
        (LOCAL << KIND_SHIFT) as u16 | number
    }

    pub const fn low_half(number: u16) -> u16 {
        local(number) | LOW_HALF as u16
    }

    pub const fn high_half(number: u16) -> u16 {
        local(number) | HIGH_HALF as u16
    }

    pub const fn small(value: i32) -> u16 {
        (crate::compiler::record::Ref::ZERO.index() as i32 + value) as u16
    }

    pub const fn constant(number: u16) -> u16 {
        (CONSTANT << KIND_SHIFT) as u16 | number
    }

    pub const fn apply(op: u16, ty: crate::Type) -> u16 {
        (APPLY << KIND_SHIFT | (ty as u32) << TYPE_SHIFT) as u16 | op
    }

    #[allow(dead_code, reason = "which words occur depends on the Cargo features")]
    pub const fn call(number: u16) -> u16 {
        (CALL << KIND_SHIFT) as u16 | number
    }
}

pub(super) struct RoutineCall {
    pub routine: crate::Routine,
    pub arity: u8,
    pub argument: Type,
    pub result: Type,
}

/// A selection pattern. Matching fills *slots*: the three operands of the root come first,
/// then two for each inner operation in the order of the checks.
pub(super) struct Rule {
    /// The references that the second operand can be, as the first and how many more. For most
    /// rules this is the only check, and it is the quickest.
    pub second: (u16, u16),
    pub predicate: Predicate,
    pub ty: Type,
    pub result: Option<Type>,
    pub first_step: u16,
    pub step_count: u8,
    /// Its row of `SHAPES`, if it has other checks or other operands than its root's.
    pub shape: u8,
    /// One bit for each capture that goes in a register; from `FIRST_PAIR` up, in a pair of them.
    pub registers: u8,
    /// The capture that the result overwrites, or 3.
    pub tied: u8,
    pub properties: u8,
    /// Which of `REGISTER_MASKS` its integer registers must be in.
    pub mask: u8,
}

pub(super) const NO_SHAPE: u8 = 255;

impl Rule {
    /// The bit of `registers` for the first capture. The other two follow, and then the result.
    pub(super) const FIRST_PAIR: u8 = 1 << 4;
    pub(super) const RESULT_PAIR: u8 = 1 << 7;

    #[inline(always)]
    pub(super) fn is_last(&self) -> bool {
        self.properties & rule_property::LAST != 0
    }

    #[inline(always)]
    pub(super) fn has_pairs(&self) -> bool {
        HAS_PAIR_RULES && self.registers >= Rule::FIRST_PAIR
    }
}

pub(super) struct Shape {
    pub checks: &'static [Check],
    /// The slots that become the record's operands.
    pub captures: [u8; 3],
}

pub(super) mod rule_property {
    /// The result is written before the last operand is read.
    pub const EARLY_CLOBBER: u8 = 1 << 0;
    /// It has branches, whose offsets assume four bytes for each instruction.
    pub const UNCOMPRESSED: u8 = 1 << 1;
    /// One instruction with its fields at `PLAIN_SHIFTS`, from a register and a register or small
    /// constant to any integer register. Most that are selected are.
    pub const PLAIN: u8 = 1 << 2;
    /// No more rules of its operation follow.
    pub const LAST: u8 = 1 << 3;
}

pub(super) struct Check {
    pub slot: u8,
    pub test: Test,
}

#[derive(Clone, Copy)]
#[allow(dead_code, reason = "which tests occur depends on the spec and the Cargo features")]
pub(super) enum Test {
    Constant(Leaf),
    SameAs(u8),
    Inner(Type, u8),
}

/// One instruction of a rule.
pub(super) struct Step {
    /// The instruction, with zeros in the fields that the operands fill.
    pub word: u32,
    /// For each capture and then the result: how far twice its value is shifted into place.
    /// 31 shifts it out altogether.
    pub shifts: [u8; 4],
    /// The fields that a shift cannot fill.
    pub operands: [StepOperand; 2],
}

#[derive(Clone, Copy)]
pub(super) struct StepOperand {
    /// A capture's number, or `RESULT`. Anything higher ends the operands.
    pub source: u8,
    /// The position of a register's field, or from 32 up an argument of `immediate_field`.
    pub field: u8,
}

impl StepOperand {
    pub(super) const RESULT: u8 = 3;
    pub(super) const NONE: StepOperand = StepOperand { source: 4, field: 0 };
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
    const NEVER: Predicate = Predicate(1);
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
        let (mut operations, mut bit): (&[Operation], u32) = (&OPERATIONS, 1);
        while let [info, rest @ ..] = operations
            && bit <= 1 << Op::LAST_FOLDED.number()
        {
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

impl Op {
    #[inline(always)]
    pub(super) fn info(self) -> &'static Operation {
        let [.., end] = &OPERATIONS;
        OPERATIONS.get(self.number()).unwrap_or(end)
    }

    #[inline(always)]
    pub(super) fn actions(self) -> &'static [Action] {
        match OPERATIONS.get(self.number()..) {
            Some([this, next, ..]) => {
                ACTIONS.get(this.first_action.into()..next.first_action.into()).unwrap_or(&[])
            }
            _ => &[],
        }
    }

    /// The number of its first rule, which is past `RULES` if it has none.
    #[inline(always)]
    pub(super) fn first_rule(self) -> usize {
        FIRST_RULES.get(self.number()).map_or(usize::MAX, |&first| first.into())
    }

    /// Whether it is one of the spec's, and its record does not need `c`.
    #[inline(always)]
    pub(super) fn leaves_c_free(self) -> bool {
        let info = OPERATIONS.get(self.number());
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

impl Rule {
    #[inline(always)]
    pub(super) fn steps(&self) -> &'static [Step] {
        let first = usize::from(self.first_step);
        // SAFETY: every rule is in `RULES`, whose ranges are checked below.
        unsafe { STEPS.get_unchecked(first..first + usize::from(self.step_count)) }
    }
}

const _: () = {
    let mut rules: &[Rule] = &RULES;
    while let [rule, rest @ ..] = rules {
        assert!(rule.first_step as usize + rule.step_count as usize <= STEPS.len());
        rules = rest;
    }
};

pub use generated::*;

#[allow(unused_parens, unused_imports, unused_variables, clippy::all)]
mod generated {
    use super::*;
    use crate::{Feature, Reg};

    include!(concat!(env!("OUT_DIR"), "/select.rs"));
}
