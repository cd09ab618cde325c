//! What decides the low bits of an address. A *mask* is one less than a power of two.

use crate::compiler::analysis::Loop;
use crate::compiler::record::{Flags, Kind, Op, Records, Ref};
use crate::compiler::sets::VarSet;

pub(super) const WORD_MASK: u32 = 3;
const HALF_MASK: u32 = 1;
/// How many sums and variables a search goes through.
const LONGEST_CHAIN: usize = 12;

/// Whether `value` is zero under `mask`, as its own operation or that of its origin shows.
fn is_multiple(records: Records<'_>, mut value: Ref, mask: u32, has_origins: bool) -> bool {
    if has_origins && records.at(value).kind() == Kind::Get {
        value = records.at(value).origins().same();
    }
    records.possible_low_bits(value) & mask == 0
}

/// One step from a sum to the term that decides its bits under `mask`, if only one does.
fn other_term(records: Records<'_>, value: Ref, mask: u32, has_origins: bool) -> Option<Ref> {
    let sum = records.get(value).filter(|it| it.is(Op::ADD) || it.is(Op::SUB))?;
    let (first, second) = (sum.operation().first(), sum.operation().second());
    if is_multiple(records, second, mask, has_origins) {
        return Some(first);
    }
    (sum.is(Op::ADD) && is_multiple(records, first, mask, has_origins)).then_some(second)
}

fn strip(records: Records<'_>, value: Ref, mask: u32, has_origins: bool) -> Ref {
    let terms = core::iter::successors(Some(value), |&it| other_term(records, it, mask, has_origins));
    terms.take(LONGEST_CHAIN).last().unwrap_or(value)
}

/// The value of the same region that is left of `value` without its multiples.
pub(super) fn deciding_term(records: Records<'_>, value: Ref, mask: u32) -> Ref {
    strip(records, value, mask, true)
}

/// The earliest value that is the same as `value` under `mask`, or `None` if that is zero.
pub(super) fn root(records: Records<'_>, mut value: Ref, mask: u32) -> Option<Ref> {
    for _ in 0..LONGEST_CHAIN {
        let record = records.at(value);
        let earlier = match record.kind() {
            Kind::Get if mask & !record.origins().mask() == 0 => record.origins().congruent(),
            Kind::Get => record.origins().same(),
            _ => other_term(records, value, mask, true).unwrap_or(value),
        };
        if core::mem::replace(&mut value, earlier) == earlier {
            break;
        }
    }
    (records.possible_low_bits(value) & mask != 0).then_some(value)
}

/// The low bits of `variable` that assigning `value` to it leaves as they were at the top of the
/// region.
pub(super) fn kept_by_step(records: Records<'_>, variable: Ref, value: Ref) -> u32 {
    let keeps = |&mask: &u32| {
        let term = records.at(strip(records, value, mask, false));
        term.kind() == Kind::Get && term.binding().variable() == variable
    };
    [WORD_MASK, HALF_MASK].into_iter().find(keeps).unwrap_or(0)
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
        let mut assign = |variable: Ref, value: Ref| {
            let bit = records.at(variable).tracking().number().bit();
            match if bit.is_empty() { WORD_MASK } else { kept_by_step(records, variable, value) } {
                WORD_MASK => {}
                HALF_MASK => wild.of_words |= bit,
                _ => (wild.of_words, wild.of_halves) = (wild.of_words | bit, wild.of_halves | bit),
            }
        };
        let (head, end) = (inner.head.get(), inner.end.get());
        for (position, record) in (head.index()..).map(Ref::new).zip(records.range(head, end)) {
            if record.kind() == Kind::Set {
                assign(record.assignment().variable(), record.taker().value());
            }
            if record.has(Flags::ASSIGNS) {
                assign(record.binding().variable(), position);
            }
            if record.has(Flags::PROMOTED) {
                assign(record.binding().hidden(), position);
            }
        }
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
