//! The patterns and the rows of the legalisation table, for tests that want to reach each one.

use std::vec::Vec;

use super::record::{Op, Ref};
use super::tables::rules::Check;
use super::tables::{
    ACTIONS, Code, FIRST_INTRINSIC, LISTED_ACTIONS, Leaf, OPERATION_NAMES, OTHER_SHIFTS,
    ROW_SOURCES, RULES, Rule, Step, Test, leaf_matches,
};
use crate::Type;

/// A pattern, or a row of the legalisation table.
#[derive(Clone, Debug)]
pub struct Row {
    /// What the spec says, in words.
    pub source: &'static str,
    /// What it matches.
    pub shape: Shape,
    /// Only a call of a builtin leads to it.
    pub is_for_builtins: bool,
}

/// An expression with holes.
#[derive(Clone, Debug)]
pub enum Shape {
    /// Anything. Equal numbers stand for the same thing.
    Any(usize),
    /// One of these constants, or another like them.
    Constant(Vec<i32>),
    /// An operation, by its name in the spec, on a type.
    Operation(&'static str, Type, Vec<Shape>),
}

/// Every pattern, then every row of the legalisation table that does more than leave it to one.
pub fn rows() -> Vec<Row> {
    let mut patterns = Vec::new();
    for op in (0..OPERATION_NAMES.len() as u32).map(Op::numbered) {
        let rules = RULES.get(op.first_rule()..).unwrap_or_default();
        for rule in rules.split_inclusive(Rule::is_last).next().unwrap_or_default() {
            let checks = rule.shape().map_or(&[][..], |shape| shape.checks);
            let (first, more) = (Ref::new(rule.second.0.into()), i32::from(rule.second.1));
            let range = first.is_small().then(|| first.small_value()..=first.small_value() + more);
            patterns.push(shape(op, rule.ty(), checks, range.map(Iterator::collect)));
        }
    }
    let others = LISTED_ACTIONS.iter().map(|&(op, ty, leaf, _)| {
        shape(op, ty, &[], (leaf != Leaf::ANYTHING).then(|| members(leaf)))
    });
    patterns
        .into_iter()
        .chain(others)
        .zip(ROW_SOURCES)
        .map(|(shape, source)| {
            let intrinsics = OPERATION_NAMES.get(FIRST_INTRINSIC.number()..).unwrap_or_default();
            let is_for_builtins =
                matches!(shape, Shape::Operation(name, ..) if intrinsics.contains(&name));
            Row { source, shape, is_for_builtins }
        })
        .collect()
}

/// The row of an operation that has just one, which the builder applies without looking it up.
pub(super) fn only_row_of(op: Op) -> usize {
    let mut rows = (RULES.len()..).zip(&LISTED_ACTIONS).filter(|(_, row)| row.0 == op);
    if let (Some((number, _)), None) = (rows.next(), rows.next()) { number } else { usize::MAX }
}

/// The position among [`rows`] of the row for `ty` that has this `body`, or one past them all.
pub(super) fn row_of(body: &[Code], ty: Type) -> usize {
    let bytes = body.as_ptr_range().end.addr() - ACTIONS.as_ptr().addr();
    let end = bytes / size_of::<Code>();
    let position = LISTED_ACTIONS.iter().position(|row| (row.1, row.3) == (ty, end));
    position.map_or(ROW_SOURCES.len(), |position| RULES.len() + position)
}

/// The fields of `step` that take a value as it is: the number of the capture, or 3 for the
/// result, and the field's lowest bit.
pub(super) fn shifted_fields(step: &Step) -> impl Iterator<Item = (u8, u8)> {
    let shifted = (0..).zip(step.shifts().map(|shift| (shift % 32 + 1) as u8));
    let others = OTHER_SHIFTS.get(step.other_fields() as usize).copied().unwrap_or_default();
    shifted.filter(|&(_, bit)| bit < 32).chain(others.iter().copied())
}

/// `second` is what the root's second operand can be, if it is a constant.
fn shape(root: Op, ty: Type, checks: &[Check], second: Option<Vec<i32>>) -> Shape {
    let inner = checks.iter().filter(|check| matches!(check.test, Test::Inner(..))).count();
    let mut slots: Vec<_> = (0..3 + 2 * inner).map(Shape::Any).collect();
    let apply = |op: Op, ty, operands: Vec<Shape>| {
        let name = OPERATION_NAMES.get(op.number()).copied().unwrap_or_default();
        Shape::Operation(name, ty, operands.into_iter().take(op.info().arity.into()).collect())
    };
    // An inner operation's operands are in the last slots, and are checked after it.
    for check in checks.iter().rev() {
        let shape = match check.test {
            Test::Constant(leaf) => Shape::Constant(members(leaf)),
            Test::SameAs(other) => Shape::Any(other.into()),
            Test::Inner(ty, op) => {
                apply(Op::numbered(op.into()), ty, slots.split_off(slots.len() - 2))
            }
        };
        slots.get_mut(usize::from(check.slot)).into_iter().for_each(|slot| *slot = shape.clone());
    }
    if let (Some(slot), Some(members)) = (slots.get_mut(1), second) {
        *slot = Shape::Constant(members);
    }
    apply(root, ty, slots)
}

/// Those of the numbers near powers of two, and their negations, that `leaf` takes.
fn members(leaf: Leaf) -> Vec<i32> {
    let near = (0..32).flat_map(|bit| (-4..=4).map(move |step| (1i32 << bit).wrapping_add(step)));
    let mut members: Vec<_> =
        near.chain(0..=64).flat_map(|number| [number, number.wrapping_neg()]).collect();
    members.retain(|&number| leaf_matches(leaf, number));
    members.sort_unstable();
    members.dedup();
    members
}
