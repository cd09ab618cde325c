//! Finds the rule that covers an operation, and writes the instructions of a rule.

use super::record::{Op, Records, Ref, flag};
use super::tables::{Predicates, Rule, Step, StepOperand, Test, immediate_field, leaf_matches};
use crate::Type;

/// The most slots that a pattern fills; the generator refuses larger ones.
const SLOTS: usize = 8;

pub(super) struct Selection {
    pub number: u32,
    pub rule: &'static Rule,
    pub captures: [Ref; 3],
}

/// The first rule that matches. The generator puts those that cover more first.
#[inline(never)]
pub(super) fn select(
    records: Records<'_>,
    predicates: &Predicates,
    op: Op,
    ty: Type,
    [a, b, c]: [Ref; 3],
) -> Option<Selection> {
    let mut slots = [a, b, c, c, c, c, c, c];
    let mut number = u32::from(op.info().first_rule);
    for rule in op.rules() {
        if rule.ty == ty && predicates.hold(rule.predicate) && matches(records, rule, &mut slots) {
            let [a, b, c] = rule.captures;
            let captures = [*slot(&mut slots, a), *slot(&mut slots, b), *slot(&mut slots, c)];
            return Some(Selection { number, rule, captures });
        }
        number = number.wrapping_add(1);
    }
    None
}

#[inline(always)]
fn slot(slots: &mut [Ref; SLOTS], number: u8) -> &mut Ref {
    #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
    &mut slots[usize::from(number) % SLOTS]
}

#[inline(always)]
fn matches(records: Records<'_>, rule: &Rule, slots: &mut [Ref; SLOTS]) -> bool {
    let mut filled = 3u8;
    for check in rule.checks() {
        let value = *slot(slots, check.slot);
        let passes = match check.test {
            Test::Constant(leaf) => {
                records.constant(value).is_some_and(|value| leaf_matches(leaf, value))
            }
            Test::SameAs(other) => *slot(slots, other) == value,
            Test::Inner(ty, op) => {
                let inner = records.at(value);
                *slot(slots, filled) = inner.a.get();
                *slot(slots, filled.wrapping_add(1)) = inner.b.get();
                filled = filled.wrapping_add(2);
                // A value that is computed anyway is better used than computed again.
                inner.op() == Op(i32::from(op))
                    && inner.ty() == ty
                    && inner.end.get() < value
                    && !inner.has(flag::ASSIGNED)
            }
        };
        if !passes {
            return false;
        }
    }
    true
}

/// The instruction of `step`, given each capture's register number or constant, then the result's.
#[inline(always)]
pub(super) fn encode(step: &Step, operands: &[i32; 4]) -> u32 {
    let mut word = step.word;
    for &StepOperand { source, field } in &step.operands {
        let Some(&value) = operands.get(usize::from(source)) else { break };
        word |=
            if field < 32 { (value as u32 & 31) << field } else { immediate_field(field, value) };
    }
    word
}
