//! The rows that selection patterns become, and their instructions.

use super::{
    HAS_PAIR_RULES, HAS_RULE_PREDICATES, HAS_SEVERAL_TYPES, HAS_TIED_RULES, Leaf, Predicate,
    Predicates, REGISTER_MASKS, SHAPES, STEPS, StepIndex, Type,
};
use crate::compiler::record::{Ref, type_from_bits};

/// A selection pattern. Matching fills *slots*: the three operands of the root come first,
/// then two for each inner operation in the order of the checks.
///
/// Each array is empty in a build whose rules all agree on that field.
pub(in crate::compiler) struct Rule {
    /// The references that the second operand can be, as the first and how many more. For most
    /// rules this is the only check, and it is the quickest.
    pub second: (u16, u16),
    /// One bit for each capture that goes in a register; from `FIRST_PAIR` up, in a pair of them.
    pub registers: u8,
    pub properties: u8,
    first_step: StepIndex,
    step_count: u8,
    predicate: [Predicate; HAS_RULE_PREDICATES as usize],
    ty: [Type; HAS_SEVERAL_TYPES as usize],
    shape: [u8; !SHAPES.is_empty() as usize],
    tied: [u8; HAS_TIED_RULES as usize],
    mask: [u8; !REGISTER_MASKS.is_empty() as usize],
}

/// A [`Rule`] as the generator writes it. The accessors of that say what the fields mean.
pub(super) struct WholeRule {
    pub second: (u16, u16),
    pub registers: u8,
    pub properties: u8,
    pub result: Option<Type>,
    pub first_step: StepIndex,
    pub step_count: u8,
    pub predicate: Predicate,
    pub ty: Type,
    pub shape: u8,
    pub tied: u8,
    pub mask: u8,
}

impl WholeRule {
    pub(super) const fn packed(self) -> Rule {
        assert!(self.first_step as usize + self.step_count as usize <= STEPS.len());
        let result = match self.result {
            Some(ty) => rule_property::HAS_RESULT | (ty as u8) << rule_property::RESULT_SHIFT,
            None => 0,
        };
        Rule {
            second: self.second,
            registers: self.registers,
            properties: self.properties | result,
            first_step: self.first_step,
            step_count: self.step_count,
            predicate: [self.predicate; _],
            ty: [self.ty; _],
            shape: [self.shape; _],
            tied: [self.tied; _],
            mask: [self.mask; _],
        }
    }
}

/// The reference to a small constant, for `Rule::second`.
pub(super) const fn small(value: i32) -> u16 {
    (Ref::ZERO.index() as i32 + value) as u16
}

impl Rule {
    /// The bit of `registers` for the first capture. The other two follow, and then the result.
    pub const FIRST_PAIR: u8 = 1 << 4;
    pub const RESULT_PAIR: u8 = 1 << 7;

    pub fn is_last(&self) -> bool {
        self.properties & rule_property::LAST != 0
    }

    pub fn has_pairs(&self) -> bool {
        HAS_PAIR_RULES && self.registers >= Rule::FIRST_PAIR
    }

    pub fn has_third(&self) -> bool {
        self.properties & rule_property::HAS_THIRD != 0
    }

    /// Whether it is for `ty`, on a target on which its operation is legal.
    pub fn suits(&self, predicates: &Predicates, ty: Type) -> bool {
        self.predicate.iter().all(|&it| predicates.hold(it)) && self.ty.iter().all(|&it| it == ty)
    }

    #[cfg(all(feature = "trace", not(target_os = "none")))]
    pub fn ty(&self) -> Type {
        self.ty.first().copied().unwrap_or(Type::I32)
    }

    pub fn result(&self) -> Option<Type> {
        let bits = u32::from(self.properties) >> rule_property::RESULT_SHIFT;
        let ty = if HAS_SEVERAL_TYPES { type_from_bits(bits) } else { Type::I32 };
        (self.properties & rule_property::HAS_RESULT != 0).then_some(ty)
    }

    /// It has one if it has other checks or other operands than its root's.
    pub fn shape(&self) -> Option<&'static Shape> {
        SHAPES.get(usize::from(*self.shape.first()?))
    }

    /// The capture that the result overwrites, or 3.
    pub fn tied(&self) -> u8 {
        self.tied.first().copied().unwrap_or(3)
    }

    /// Which of `REGISTER_MASKS` its integer registers must be in. It is past them if none.
    pub fn mask(&self) -> u8 {
        self.mask.first().copied().unwrap_or(u8::MAX)
    }

    pub fn steps(&self) -> &'static [Step] {
        let first = usize::from(self.first_step);
        // SAFETY: only `packed` makes a rule, and it checks this range.
        unsafe { STEPS.get_unchecked(first..first + usize::from(self.step_count)) }
    }
}

pub(in crate::compiler) mod rule_property {
    /// The result is written before the last operand is read.
    pub const EARLY_CLOBBER: u8 = 1 << 0;
    /// It has branches, whose offsets assume four bytes for each instruction.
    pub const UNCOMPRESSED: u8 = 1 << 1;
    /// It uses its third capture.
    pub(in crate::compiler::tables) const HAS_THIRD: u8 = 1 << 2;
    /// No more rules of its operation follow.
    pub const LAST: u8 = 1 << 3;
    pub(super) const HAS_RESULT: u8 = 1 << 4;
    /// Where the result's type is.
    pub(super) const RESULT_SHIFT: u32 = 6;
}

pub(in crate::compiler) struct Shape {
    pub checks: &'static [Check],
    /// The slots that become the record's operands.
    pub captures: [u8; 3],
}

pub(in crate::compiler) struct Check {
    pub slot: u8,
    pub test: Test,
}

#[derive(Clone, Copy)]
#[allow(dead_code, reason = "which tests occur depends on the spec and the Cargo features")]
pub(in crate::compiler) enum Test {
    Constant(Leaf),
    SameAs(u8),
    Inner(Type, u8),
}

/// One instruction of a rule.
pub(in crate::compiler) struct Step {
    /// The instruction, with zeros in the fields that the operands fill.
    pub word: u32,
    /// The four shifts in five bits each, and above them the other fields.
    layout: u32,
}

impl Step {
    pub(super) const fn new(word: u32, [a, b, c, result]: [u32; 4], other_fields: u32) -> Step {
        Step { word, layout: a | b << 5 | c << 10 | result << 15 | other_fields << 20 }
    }

    /// For each capture and then the result: how far twice its value is shifted into place,
    /// modulo 32. 31 shifts it out altogether.
    pub fn shifts(&self) -> [u32; 4] {
        [self.layout, self.layout >> 5, self.layout >> 10, self.layout >> 15]
    }

    /// The case of `other_fields` for the fields that a shift cannot fill, or zero.
    pub fn other_fields(&self) -> u32 {
        self.layout >> 20
    }
}
