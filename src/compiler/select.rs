//! Finds the rule that covers an operation, and writes the instructions of a rule.

use super::record::{Op, Record, Records, Ref, flag};
use super::tables::{
    HAS_PAIR_RULES, PLAIN_SHIFTS, Predicate, Predicates, RULES, Rule, Shape, Step, Test,
    leaf_matches, other_fields,
};

/// The most slots that a pattern fills; the generator refuses larger ones.
const SLOTS: usize = 8;

/// Whether anything but an `i32` can be in a register.
pub(super) const HAS_SEVERAL_TYPES: bool =
    cfg!(any(feature = "f", feature = "rv64")) || HAS_PAIR_RULES;

/// The first rule of `op` that matches the operands of `record`. The generator puts those that
/// cover more first. The record's operands become the rule's captures.
#[inline(always)]
pub(super) fn select(
    records: Records<'_>,
    predicates: &Predicates,
    op: Op,
    record: &Record,
) -> Option<&'static Rule> {
    let (ty, second) = (record.ty(), record.b.number());
    let mut number = op.first_rule();
    while let Some(rule) = RULES.get(number) {
        if second.wrapping_sub(rule.second.0.into()) <= rule.second.1.into()
            && (rule.predicate() == Predicate::ALWAYS || predicates.hold(rule.predicate()))
            && (!HAS_SEVERAL_TYPES || rule.ty() == ty)
            && rule.shape().is_none_or(|shape| capture(records, shape, record))
        {
            trace!(Used(number));
            return Some(rule);
        } else if rule.is_last() {
            break;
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

#[inline(never)]
fn capture(records: Records<'_>, shape: &Shape, record: &Record) -> bool {
    let (a, b, c) = (record.a.get(), record.b.get(), record.c.get());
    let slots = &mut [a, b, c, c, c, c, c, c];
    let mut filled = 3u8;
    for check in shape.checks {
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
                inner.op() == Op::numbered(op.into())
                    && inner.ty() == ty
                    && !inner.has(flag::ASSIGNED)
            }
        };
        if !passes {
            return false;
        }
    }
    // Where `c` is not an operand, its capture is itself.
    let [a, b, c] = shape.captures;
    record.a.set(*slot(slots, a));
    record.b.set(*slot(slots, b));
    record.c.set(*slot(slots, c));
    true
}

/// The instruction of `step`, given each capture's register number or constant, then the result's.
#[inline(always)]
pub(super) fn encode(step: &Step, operands: [i32; 4]) -> u32 {
    let ([a, b, c, result], word) = (operands, step.word | shifted(operands, step.shifts()));
    match step.other_fields() {
        0 => word,
        case => word | other_fields(case, a, b, c, result),
    }
}

/// `encode` for a `PLAIN` rule.
#[inline(always)]
pub(super) fn encode_plain(rule: &Rule, operands: [i32; 4]) -> u32 {
    rule.steps().first().map_or(0, |step| step.word) | shifted(operands, PLAIN_SHIFTS)
}

#[inline(always)]
fn shifted([a, b, c, result]: [i32; 4], [to_a, to_b, to_c, to_result]: [u32; 4]) -> u32 {
    let place = |value: i32, shift: u32| ((value as u32) << 1).wrapping_shl(shift);
    place(a, to_a) | place(b, to_b) | place(c, to_c) | place(result, to_result)
}
