//! Finds the rule that covers an operation, and writes the instructions of a rule.

use super::record::{Flags, Op, Records, Ref};
use super::tables::{Predicates, RULES, Rule, Shape, Step, Test, leaf_matches, other_fields};
use crate::Type;

/// The most slots that a pattern fills; the generator refuses larger ones.
const SLOTS: usize = 8;

/// A rule, and the operands that its instructions take.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub rule: &'static Rule,
    pub captures: [Ref; 3],
}

/// The first rule of `op` that matches `operands`. The generator puts those that cover more first.
pub(super) fn select(
    records: Records<'_>,
    predicates: &Predicates,
    op: Op,
    ty: Type,
    operands: [Ref; 3],
) -> Option<Match> {
    let mut rules = RULES.get(op.first_rule()..)?.iter();
    loop {
        let rule = rules.next()?;
        if operands[1].index().wrapping_sub(rule.second.0.into()) <= rule.second.1.into()
            && rule.suits(predicates, ty)
            && let Some(captures) =
                rule.shape().map_or(Some(operands), |it| capture(records, it, operands))
        {
            trace!(Used(RULES.len() - rules.len() - 1));
            return Some(Match { rule, captures });
        } else if rule.is_last() {
            return None;
        }
    }
}

fn slot(slots: &mut [Ref; SLOTS], number: u8) -> &mut Ref {
    #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
    &mut slots[usize::from(number) % SLOTS]
}

fn capture(records: Records<'_>, shape: &Shape, [a, b, c]: [Ref; 3]) -> Option<[Ref; 3]> {
    let slots = &mut [a, b, c, c, c, c, c, c];
    let mut filled = 3u8;
    for check in shape.checks {
        let value = *slot(slots, check.slot);
        let passes = match check.test {
            Test::Constant(leaf) => leaf_matches(leaf, records.constant(value)?),
            Test::SameAs(other) => *slot(slots, other) == value,
            Test::Inner(ty, op) => {
                let inner = records.get(value).filter(|it| it.is(Op::numbered(op.into())))?;
                *slot(slots, filled) = inner.operation().first();
                *slot(slots, filled.wrapping_add(1)) = inner.operation().second();
                filled = filled.wrapping_add(2);
                // A value that is computed anyway is better used than computed again.
                inner.ty() == ty && !inner.has(Flags::NEEDED)
            }
        };
        passes.then_some(())?;
    }
    Some(shape.captures.map(|number| *slot(slots, number)))
}

/// The instruction of `step`, given each capture's register number or constant, then the result's.
pub(super) fn encode(step: &Step, [a, b, c, result]: [i32; 4]) -> u32 {
    let [to_a, to_b, to_c, to_result] = step.shifts();
    let place = |value: i32, shift: u32| ((value as u32) << 1).wrapping_shl(shift);
    let word =
        step.word | place(a, to_a) | place(b, to_b) | place(c, to_c) | place(result, to_result);
    match step.other_fields() {
        0 => word,
        case => word | other_fields(case, a, b, c, result),
    }
}
