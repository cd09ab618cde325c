//! In a loop with a known number of trips, an address sweeps a known stretch of memory. That needs
//! no guard if it starts at a constant, and otherwise one before the loop.

use super::trips::variable_of;
use super::{MOST_BELOW, Pass};
use crate::careful::{MARGIN, WRAPPING_UNIT};
use crate::compiler::analysis::Loop;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref};

/// The values that something takes in the loop: what a variable was before it, plus `low` to `high`.
#[derive(Clone, Copy)]
struct Sweep {
    /// A `Get` of that variable, or `NONE` for zero.
    from: Ref,
    low: i32,
    high: i32,
}

impl Sweep {
    fn constant(value: i32) -> Sweep {
        Sweep { from: Ref::NONE, low: value, high: value }
    }

    fn plus(self, other: Sweep) -> Option<Sweep> {
        (self.from.min(other.from) == Ref::NONE).then_some(Sweep {
            from: self.from.max(other.from),
            low: self.low.checked_add(other.low)?,
            high: self.high.checked_add(other.high)?,
        })
    }
}

impl<'a> Pass<'_, 'a> {
    /// The innermost loop that the position is in, unless its code is cold.
    fn hot_loop(&self) -> Option<&'a Loop> {
        self.inner.filter(|it| it.is_innermost() && !self.is_cold)
    }

    /// Whether `value` reads a variable that `inner` does not assign.
    fn is_steady(&self, inner: &Loop, value: Ref) -> bool {
        variable_of(self.records.at(value))
            .is_some_and(|variable| !inner.assigned.get().meets(self.records.at(variable).bit()))
    }

    fn sweep_of_term(&self, inner: &Loop, term: Ref) -> Option<Sweep> {
        if self.is_steady(inner, term) {
            return Some(Sweep { from: term, low: 0, high: 0 });
        }
        let (counter, sum) = (self.counter?, self.sum_of(self.origin(term)));
        let variable =
            variable_of(self.records.at(sum.root)).filter(|_| inner.contains(sum.root))?;
        let travel = counter.travel(self.records, inner, sum.root, variable)?;
        let (from, start) =
            if variable == counter.variable { (Ref::NONE, counter.start) } else { (sum.root, 0) };
        Sweep { from, low: travel.min(0), high: travel.max(0) }
            .plus(Sweep::constant(sum.addend.wrapping_add(start)))
    }

    /// An address that is no stepping variable may be the sum of two terms and a constant.
    fn sweep_of(&self, inner: &Loop, address: Ref) -> Option<Sweep> {
        let sum = self.sum_of(address);
        match self.records.get(sum.root).filter(|it| it.is(Op::ADD) && inner.contains(sum.root)) {
            Some(terms) => self
                .sweep_of_term(inner, terms.operation().first())?
                .plus(self.sweep_of_term(inner, terms.operation().second())?)?
                .plus(Sweep::constant(sum.addend)),
            // Other accesses can share the guard that such an address gets anyway.
            None if self.is_steady(inner, address) => None,
            None => self.sweep_of_term(inner, address),
        }
    }

    /// Sees to the bounds of the guard `record` for all trips, if it can.
    pub(super) fn cover_sweep(&mut self, record: &Record) -> Option<()> {
        // Code after the loop may lead to a cold region within it.
        let inner = self.hot_loop().filter(|_| self.counter.is_some())?;
        let (guard, sweep) = (record.guard(), self.sweep_of(inner, record.guard().address())?);
        // The careful path may come from another segment, and then lets no sum wrap.
        let addend = if self.is_segment { 0 } else { guard.addend() };
        let start = sweep.low.checked_add_unsigned(addend)?;
        let end = sweep.high.checked_add_unsigned(self.number(guard.reach()))?;
        if sweep.from == Ref::NONE {
            return (start >= 0 && end as u32 <= self.sandbox.least_bytes).then_some(());
        }
        let wraps = self.has_wrapping_guards;
        // With a later start, the variable may be negative though the sweep is among the guest's data.
        let suits = (-(MOST_BELOW as i32)..=WRAPPING_UNIT as i32).contains(&start)
            && end < (MARGIN - MOST_BELOW) as i32
            && (record.has(Flags::MAY_WRAP) || !wraps);
        let (at, position) = self.hoist(self.records.at(sweep.from), |_, _| suits)?;
        let tester = self.records.at(at);
        self.stretch(tester, start, end.max(1)).then_some(())?;
        tester.mark(Flags::WRAPS.when(wraps));
        self.rely_on(tester, position);
        Some(())
    }

    /// No guard needs the sum `address` any more, and `spare` is what is left of its own. If the loop does
    /// not change one of its terms, adds the sandbox's base to that, so that the walk can do so before the loop.
    pub(super) fn add_base_to_steady_term(&self, spare: &Record, address: Ref) -> Option<()> {
        let inner = self.hot_loop()?;
        let sum = self.records.get(address).filter(|it| it.is(Op::ADD))?;
        let pointer =
            self.records.get(self.position.next()).filter(|it| it.is(Op::ADD))?.operation();
        ((pointer.first(), pointer.second()) == (address, self.sandbox.base)).then_some(())?;
        let (first, second) = (sum.operation().first(), sum.operation().second());
        if let Some(constant) = self.records.constant(second) {
            spare.reset(Kind::Constant, Flags::NONE);
            spare.constant().set_bits(self.sandbox.address.wrapping_add_signed(constant));
            pointer.set_first(first).set_second(self.position);
            return Some(());
        }
        let mut orders = [(first, second), (second, first)].into_iter();
        let (steady, other) = orders.find(|&(it, _)| self.is_steady(inner, it))?;
        spare.reset(Kind::Operation, Flags::NEEDED);
        let based = spare.operation().set_op(Op::ADD);
        based.set_first(steady).set_second(self.sandbox.base).set_third(Ref::ZERO);
        pointer.set_first(self.position).set_second(other);
        Some(())
    }
}
