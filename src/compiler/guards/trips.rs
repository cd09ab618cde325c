//! Loops that make a known number of trips, and how far their variables move in those.

use crate::compiler::analysis::Loop;
use crate::compiler::record::{Flags, Kind, Op, Record, Records, Ref};

/// A longer loop is not looked at, since each question reads all of it.
const MOST_RECORDS: u32 = 256;

/// Calls `visit` with the position, the variable and the value of each assignment in `inner`.
pub(super) fn each_assignment(
    records: Records<'_>,
    inner: &Loop,
    mut visit: impl FnMut(Ref, Ref, Ref),
) {
    let (head, end) = (inner.head.get(), inner.end.get());
    for (position, record) in (head.index()..).map(Ref::new).zip(records.range(head, end)) {
        if record.kind() == Kind::Set {
            visit(position, record.assignment().variable(), record.taker().value());
        }
        if record.has(Flags::ASSIGNS) {
            visit(position, record.binding().variable(), position);
        }
        if record.has(Flags::PROMOTED) {
            visit(position, record.binding().hidden(), position);
        }
    }
}

/// The one assignment that a loop makes to a variable, if that adds a constant to it.
#[derive(Clone, Copy)]
struct Stride {
    position: Ref,
    /// The `Get` that it adds to.
    from: Ref,
    step: i32,
}

impl Stride {
    fn of(records: Records<'_>, inner: &Loop, variable: Ref) -> Option<Stride> {
        let (mut count, mut position, mut value) = (0u32, Ref::NONE, Ref::NONE);
        each_assignment(records, inner, |at, assigned, to| {
            if assigned == variable {
                (count, position, value) = (count.wrapping_add(1), at, to);
            }
        });
        let (from, step) = records.sum_and_constant(value).filter(|_| count == 1)?;
        (variable_of(records.at(from))? == variable).then_some(Stride { position, from, step })
    }
}

/// The variable that `value` reads, if it is a `Get`.
pub(super) fn variable_of(value: &Record) -> Option<Ref> {
    (value.kind() == Kind::Get).then(|| value.binding().variable())
}

/// The variable that ends a loop when it has stepped from one constant to another.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub variable: Ref,
    pub start: i32,
    /// How often the loop goes back to its head, at most.
    repeats: i32,
}

impl Counter {
    /// `start_of` gives the constant that a variable has before `inner`, if it has one.
    pub fn of(
        records: Records<'_>,
        inner: &Loop,
        start_of: impl FnOnce(Ref) -> Option<i32>,
    ) -> Option<Counter> {
        let (head, end) = (inner.head.get(), inner.end.get());
        let is_plain =
            inner.is_innermost() && inner.has_one_way_in() && end <= head.after(MOST_RECORDS);
        let latch = Some(records.at(end)).filter(|it| is_plain && it.kind() == Kind::Branch)?;
        let test = Some(latch.test()).filter(|it| it.comparison() == Op::NE)?;
        let (get, addend) = records.sum_and_constant(test.left()).unwrap_or((test.left(), 0));
        let variable = variable_of(records.at(get))?;
        let (last, start) = (records.constant(test.right())?, start_of(variable)?);
        // The step is in the region of the test, so every trip that goes back takes it.
        let step = Stride::of(records, inner, variable).filter(|it| it.from == get)?.step;
        let distance = last.wrapping_sub(addend).wrapping_sub(start);
        let repeats = distance.checked_div(step).filter(|&it| it >= 0)?;
        let mut positions = (head.index()..).map(Ref::new).zip(records.range(head, end));
        let goes_back_early = positions
            .any(|(at, it)| it.kind().is_edge() && (head..at).contains(&records.destination(it)));
        (repeats.wrapping_mul(step) == distance && !goes_back_early).then_some(Counter {
            variable,
            start,
            repeats,
        })
    }

    /// The furthest that the `Get` at `get` in `inner` can be from what its `variable` was before the loop.
    pub fn travel(
        self,
        records: Records<'_>,
        inner: &Loop,
        get: Ref,
        variable: Ref,
    ) -> Option<i32> {
        let stride = Stride::of(records, inner, variable)?;
        // A `Get` gives what its variable had at the top of the region.
        let may_be_later = stride.position < get;
        self.repeats.checked_add(may_be_later.into())?.checked_mul(stride.step)
    }
}
