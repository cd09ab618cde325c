//! What decides the low bits of an address. A *mask* is one less than a power of two.

use super::trips::{each_assignment, variable_of};
use crate::compiler::analysis::Loop;
use crate::compiler::record::{Kind, Op, Record, Records, Ref};
use crate::compiler::sets::VarSet;

pub(super) const WORD_MASK: u32 = 3;
const HALF_MASK: u32 = 1;
/// How many sums and variables a search goes through.
const LONGEST_CHAIN: usize = 12;

/// Whether `value` is zero under `mask`, as its own operation or that of its origin shows.
pub(super) fn is_multiple(records: Records<'_>, mut value: Ref, mask: u32) -> bool {
    if value.is_small() {
        return value.small_value() as u32 & mask == 0;
    } else if records.at(value).kind() == Kind::Get {
        let origins = records.at(value).origins();
        value = if mask & !origins.mask() == 0 { origins.congruent() } else { origins.same() };
    }
    records.possible_low_bits(value) & mask == 0
}

fn is_sum(record: &Record) -> bool {
    record.is(Op::ADD) || record.is(Op::SUB)
}

/// One step from a sum to the term that decides its bits under `mask`, if only one does.
fn other_term(records: Records<'_>, sum: &Record, mask: u32) -> Option<Ref> {
    let (first, second) = (sum.operation().first(), sum.operation().second());
    if is_multiple(records, second, mask) {
        return Some(first);
    }
    (sum.is(Op::ADD) && is_multiple(records, first, mask)).then_some(second)
}

/// The value of the same region that is left of `value` without its multiples.
pub(super) fn deciding_term(records: Records<'_>, value: Ref, mask: u32) -> Ref {
    let next = |&term: &Ref| other_term(records, records.get(term).filter(|it| is_sum(it))?, mask);
    core::iter::successors(Some(value), next).take(LONGEST_CHAIN).last().unwrap_or(value)
}

/// The earliest value that is the same as `value` under `mask`, or `None` if that is zero.
pub(super) fn root(records: Records<'_>, mut value: Ref, mask: u32) -> Option<Ref> {
    for _ in 0..LONGEST_CHAIN {
        let record = records.at(value);
        let earlier = match record.kind() {
            Kind::Get if mask & !record.origins().mask() == 0 => record.origins().congruent(),
            Kind::Get => record.origins().same(),
            _ if is_sum(record) => other_term(records, record, mask).unwrap_or(value),
            _ => value,
        };
        if core::mem::replace(&mut value, earlier) == earlier {
            break;
        }
    }
    (records.possible_low_bits(value) & mask != 0).then_some(value)
}

/// A value that is a variable's own plus something.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// The `Get` of the variable, at the top of the region. It may have been assigned since.
    pub from: Ref,
    /// The low bits that are the same in both.
    pub kept: u32,
}

impl Step {
    const NONE: Step = Step { from: Ref::NONE, kept: 0 };
}

/// How `value` differs from what `variable` was at the top of the region.
#[inline(always)]
pub(super) fn step(records: Records<'_>, variable: Ref, value: Ref) -> Step {
    let record = records.at(value);
    if is_sum(record) { step_of_sum(records, variable, record) } else { Step::NONE }
}

fn step_of_sum<'a>(records: Records<'a>, variable: Ref, mut sum: &'a Record) -> Step {
    let is_own = |it: &Record| variable_of(it) == Some(variable);
    let mut changed = 0;
    for _ in 0..LONGEST_CHAIN {
        let (mut rest, mut step) = (sum.operation().first(), sum.operation().second());
        if sum.is(Op::ADD) && is_own(records.at(step)) {
            (rest, step) = (step, rest);
        }
        sum = records.at(rest);
        if !is_own(sum) && !is_sum(sum) {
            break;
        }
        changed |= records.possible_low_bits(step);
        if is_own(sum) {
            let kept = [WORD_MASK, HALF_MASK].into_iter().find(|mask| changed & mask == 0);
            return Step { from: rest, kept: kept.unwrap_or(0) };
        }
    }
    Step::NONE
}

/// The variables whose low bits a loop may change.
#[derive(Clone, Copy)]
pub(super) struct Wildness {
    of_words: VarSet,
    of_halves: VarSet,
}

impl Wildness {
    pub const ANY: Wildness = Wildness { of_words: VarSet::ALL, of_halves: VarSet::ALL };

    pub fn of(records: Records<'_>, inner: &Loop) -> Wildness {
        let mut wild = Wildness { of_words: VarSet::EMPTY, of_halves: VarSet::EMPTY };
        each_assignment(records, inner, |_, variable, value| {
            let bit = records.at(variable).tracking().number().bit();
            match if bit.is_empty() { WORD_MASK } else { step(records, variable, value).kept } {
                WORD_MASK => {}
                HALF_MASK => wild.of_words |= bit,
                _ => (wild.of_words, wild.of_halves) = (wild.of_words | bit, wild.of_halves | bit),
            }
        });
        wild
    }

    /// The low bits of a variable that stay as they are.
    pub fn kept_mask(&self, variable: VarSet) -> u32 {
        match (self.of_words.meets(variable), self.of_halves.meets(variable)) {
            (false, _) => WORD_MASK,
            (true, false) => HALF_MASK,
            (true, true) => 0,
        }
    }
}
