//! Removes the guards that others make needless, and takes some out of loops.
//!
//! It goes forward through the records. A guard covers each later access that it dominates and whose
//! address is the same value, give or take a small constant. It then tests the furthest reach of them all, and names the label up
//! to which the careful path must go if that fails. Alignment goes by remainders, so it also holds
//! for a pointer that steps through an array.

mod dominance;
mod remainders;
mod sweeps;
mod trips;

use core::cell::Cell;

use super::analysis::{Loop, NO_LOOP, Plan};
use super::function::{Confinement, Function};
use super::record::{Field, Flags, Kind, Op, Record, Records, Ref, VariableNumber};
use super::sets::VarSet;
use super::workspace::{Arena, Overlay};
use crate::careful::MARGIN;
use dominance::Dominance;
use remainders::{WORD_MASK, Wildness};
use trips::Counter;

/// How many guards can go before one loop.
pub(super) const MOST_HOISTED: u32 = 4;
/// How many passed tests of each kind are remembered, by what they tested. A power of two.
const REMEMBERED: usize = 32;
/// How far below its own address a guard may test. Data seldom lies so low that this is negative,
/// which would be slow.
const MOST_BELOW: u32 = 128;
/// How many sums an address is followed through.
const LONGEST_SUM: usize = 3;
/// A loop with more levels than this within it is taken to change its variables in any way.
const GREATEST_HEIGHT: u32 = 1;

/// A value, and the position from which a variable has had it, or one with its remainder.
#[repr(C)]
struct Knowledge {
    same: Field,
    same_since: Field,
    congruent: Field,
    congruent_since: Field,
    mask: Field,
}

/// A guard, the value that it tested, and its position.
#[repr(C)]
struct Passed {
    value: Field,
    guard: Field,
    position: Field,
}

/// An address as a value plus a constant.
#[derive(Clone, Copy)]
struct Sum {
    root: Ref,
    addend: i32,
}

impl Sum {
    /// Those that may share a guard have the same, unless they lie on both sides of a step.
    fn hash(self) -> usize {
        (self.root.index() as usize)
            .wrapping_add((self.addend.wrapping_add(MARGIN as i32 / 2) >> MARGIN.ilog2()) as usize)
    }
}

#[repr(C)]
struct Tables {
    variables: [Knowledge; VarSet::TRACKED as usize],
    bounded: [Passed; REMEMBERED],
    /// What each of those added to its value.
    addends: [Cell<u32>; REMEMBERED],
    aligned: [Passed; REMEMBERED],
    /// The low bits that each of those shows to be zero. Its guard may test more, of another value.
    masks: [Cell<u8>; REMEMBERED],
}

// SAFETY: integer `Cell`s, and padding that is never read.
unsafe impl Overlay for Tables {}

struct Pass<'p, 'a> {
    records: Records<'a>,
    plan: &'p Plan<'a>,
    sandbox: &'p Confinement,
    tables: &'a Tables,
    dominance: Dominance<'a>,
    position: Ref,
    /// The number of the label that the walk comes to next.
    next_label: u32,
    /// The innermost loop, and if no other is within it, how it changes its variables.
    inner: Option<&'a Loop>,
    wildness: Wildness,
    counter: Option<Counter>,
    /// Up to here the code may be passed over by a trip of that loop.
    conditional_until: Ref,
    is_cold: bool,
    has_stack_arguments: bool,
    /// The careful path then lets sums wrap, in all but the first access after any other guard.
    has_wrapping_guards: bool,
    is_segment: bool,
    /// The next of the spare records after the function's own.
    spare: Ref,
}

/// Gives `None` if the arena is too small.
pub(super) fn place<'a>(
    function: &Function<'a>,
    plan: &Plan<'a>,
    arena: &mut Arena<'a>,
) -> Option<()> {
    let tables: &Tables = arena.temporaries(1)?.first()?;
    tables.bounded.iter().chain(&tables.aligned).for_each(|passed| passed.value.set(Ref::NONE));
    tables.variables.iter().take(plan.variables.len()).for_each(Knowledge::forget);
    let mut pass = Pass {
        records: function.records,
        plan,
        sandbox: function.sandbox.as_ref()?,
        tables,
        dominance: Dominance::new(
            arena.temporaries((function.counts.labels as usize).wrapping_add(2))?,
        ),
        position: Ref::STACK_POINTER,
        next_label: 0,
        inner: None,
        wildness: Wildness::ANY,
        counter: None,
        conditional_until: Ref::NONE,
        is_cold: false,
        has_stack_arguments: function.outgoing_bytes != 0,
        has_wrapping_guards: function.traits.has_wrapping_guards,
        is_segment: function.segments().is_some(),
        spare: function.first_spare(),
    };
    function.body().iter().for_each(|record| pass.record(record));
    arena.drop_temporaries();
    Some(())
}

impl Knowledge {
    fn forget(&self) {
        self.same_since.set(Ref::NONE);
        self.congruent_since.set(Ref::NONE);
    }
}

fn entry<T>(table: &[T; REMEMBERED], hash: usize) -> &T {
    #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
    &table[hash % REMEMBERED]
}

impl<'a> Pass<'_, 'a> {
    fn record(&mut self, record: &'a Record) {
        self.position = self.position.next();
        match record.kind() {
            Kind::Get => self.get(record),
            Kind::Set => self.assign(record.assignment().variable(), record.taker().value()),
            Kind::Guard => self.guard(record),
            Kind::Bind => self.bind(record),
            Kind::Branch | Kind::Jump | Kind::Case => self.edge(record),
            // The careful path ends where the stack pointer goes down.
            Kind::Call if record.call().stack_bytes() != 0 || self.is_cold => self.forget_all(),
            _ => {}
        }
        if record.has(Flags::ASSIGNS) {
            self.assign(record.binding().variable(), self.position);
        }
        if record.has(Flags::PROMOTED) {
            self.assign(record.binding().hidden(), self.position);
        }
    }

    fn forget_all(&mut self) {
        self.dominance.pass_over(Ref::NONE, self.position.next());
        self.conditional_until = Ref::NEVER;
    }

    fn knowledge(&self, variable: Ref) -> Option<&'a Knowledge> {
        self.tables.variables.get(self.records.at(variable).tracking().number().0 as usize)
    }

    /// The earliest value that `value` is known to equal.
    fn origin(&self, value: Ref) -> Ref {
        let record = self.records.at(value);
        if record.kind() == Kind::Get { record.origins().same() } else { value }
    }

    fn get(&mut self, record: &Record) {
        let own = self.position;
        let origins = record.origins().set_same(own).set_congruent(own).set_mask(WORD_MASK);
        let Some(known) = self.knowledge(record.binding().variable()) else { return };
        if !self.dominance.holds(known.same_since.get()) {
            known.same.set(own);
            known.same_since.set(own);
        }
        if !self.dominance.holds(known.congruent_since.get()) {
            known.congruent.set(known.same.get());
            known.congruent_since.set(own);
            known.mask.set_number(WORD_MASK);
        }
        origins
            .set_same(known.same.get())
            .set_congruent(known.congruent.get())
            .set_mask(known.mask.number());
    }

    fn assign(&mut self, variable: Ref, value: Ref) {
        let Some(known) = self.knowledge(variable) else { return };
        known.same.set(self.origin(value));
        known.same_since.set(self.position);
        // After a step it has its old remainder, whether or not the step was taken.
        let step = remainders::step(self.records, variable, value);
        let (mask, since) = (step.kept & known.mask.number(), known.congruent_since.get());
        if mask != 0 && since <= step.from && self.dominance.holds(since) {
            return known.mask.set_number(mask);
        }
        known.congruent.set(value);
        known.congruent_since.set(self.position);
        known.mask.set_number(WORD_MASK);
    }

    fn edge(&mut self, record: &Record) {
        let bind = self.records.destination(record);
        if self.position == self.plan.prologue_after {
            self.forget_all();
        }
        let Some(inner) = self.inner else { return };
        if inner.contains(bind) {
            let until = if bind < self.position { Ref::NEVER } else { bind };
            self.conditional_until = self.conditional_until.max(until);
        }
        while let Some(inner) = self.inner.filter(|inner| inner.end.get() == self.position) {
            self.inner = self.plan.loops.get(inner.parent.number() as usize);
        }
    }

    fn bind(&mut self, record: &Record) {
        let number = record.bind().number();
        let mut first_edge = self.records.at(record.bind().label()).label().first_edge();
        self.is_cold = record.has(Flags::COLD);
        self.next_label = number.wrapping_add(1);
        if first_edge == Ref::NONE {
            first_edge = if record.has(Flags::FALLS_IN) { self.position } else { Ref::NONE };
        }
        if first_edge == Ref::NONE {
            // Nothing leads here, so the variables that follow need not be live before the loop.
            self.conditional_until = Ref::NEVER;
        }
        let within = self.plan.labels.get(number as usize).map_or(NO_LOOP, |it| it.within.number());
        let headed =
            self.plan.loops.get(within as usize).filter(|it| it.head.get() == self.position);
        if record.has(Flags::COLD | Flags::REJOINED) || self.position == self.plan.prologue_after {
            first_edge = Ref::NONE;
        }
        self.dominance.pass_over(
            headed.map_or(first_edge, |it| first_edge.min(it.first_edge.get())),
            self.position,
        );
        if let Some(inner) = headed {
            self.enter_loop(inner);
        }
    }

    fn enter_loop(&mut self, inner: &'a Loop) {
        let body = self.records.range(inner.head.get(), inner.end.get());
        let ends_careful_path =
            |it: &Record| it.kind() == Kind::Call && it.call().stack_bytes() != 0;
        let is_low = inner.height.number() <= GREATEST_HEIGHT;
        self.wildness = if is_low { Wildness::of(self.records, inner) } else { Wildness::ANY };
        self.counter = Counter::of(self.records, inner, |variable| {
            let known = self.knowledge(variable)?;
            self.dominance.holds(known.same_since.get()).then_some(())?;
            self.records.constant(known.same.get())
        });
        (self.inner, self.conditional_until) = (Some(inner), Ref::NONE);
        inner.first_guard.set(self.spare);
        if self.has_stack_arguments && (!is_low || body.iter().any(ends_careful_path)) {
            self.forget_all();
        }
        for number in inner.assigned.get().numbers() {
            let Some(known) = self.tables.variables.get(number) else { continue };
            known.same_since.set(Ref::NONE);
            let mask =
                known.mask.number() & self.wildness.kept_mask(VarSet::numbered(number as u32));
            known.mask.set_number(mask);
            if mask == 0 {
                known.forget();
            }
        }
    }

    /// The guard that has tested `value` on every way here.
    fn passed(&self, passed: &Passed, value: Ref) -> Option<(&'a Record, Ref)> {
        (passed.value.get() == value && self.dominance.holds(passed.position.get()))
            .then(|| (self.records.at(passed.guard.get()), passed.position.get()))
    }

    /// Notes that an access here relies on `guard`, which is at `position`.
    fn rely_on(&self, guard: &Record, position: Ref) {
        // The access may run again, in any loop that the guard is not in.
        let (mut until, mut inner) = (self.next_label, self.inner);
        while let Some(around) = inner.filter(|around| around.head.get() >= position) {
            until = around.next_label.number();
            inner = self.plan.loops.get(around.parent.number() as usize);
        }
        guard.guard().set_until(guard.guard().until().max(until));
    }

    fn remember(&self, passed: &Passed, value: Ref, guard: Ref, position: Ref) {
        passed.value.set(value);
        passed.guard.set(guard);
        passed.position.set(position);
        self.rely_on(self.records.at(guard), position);
    }

    fn number(&self, constant: Ref) -> u32 {
        self.records.constant(constant).unwrap_or(0) as u32
    }

    fn guard(&mut self, record: &'a Record) {
        let (guard, address) = (record.guard(), record.guard().address());
        let is_swept = guard.reach() != Ref::ZERO && self.cover_sweep(record).is_some();
        if is_swept {
            guard.set_reach(Ref::ZERO).set_limit(Ref::NONE);
        }
        if self.sandbox.relay.is_some() {
            record.widened().set_below(0);
            self.test_table_in_place_of_element(record);
        }
        if guard.reach() != Ref::ZERO && self.covers_reach(record) {
            guard.set_reach(Ref::ZERO).set_limit(Ref::NONE);
        }
        // Without the careful path, each access tests its own alignment.
        if guard.mask() != 0 && (self.sandbox.relay.is_none() || self.covers_alignment(record)) {
            guard.set_mask(0);
        }
        if guard.reach() == Ref::ZERO && guard.mask() == 0 {
            let is_sum_untested = is_swept || guard.address() != address;
            record.set_kind(Kind::Nothing);
            is_sum_untested.then(|| self.add_base_to_steady_term(record, address));
        }
    }

    /// If the address is a pointer plus a small index, lets the guard test the pointer for all indices.
    /// That can serve the other accesses to the same table, and leave a loop.
    fn test_table_in_place_of_element(&self, record: &Record) {
        let guard = record.guard();
        let Some(sum) = self.records.get(guard.address()).filter(|it| it.is(Op::ADD)) else {
            return;
        };
        let (first, second) = (sum.operation().first(), sum.operation().second());
        // The pointer may be negative though the sum is not, as the address of one that `WRAPS` may.
        let may_be_open = !self.has_wrapping_guards || record.has(Flags::MAY_WRAP);
        if !may_be_open || guard.reach() == Ref::ZERO || self.records.varying(second).is_none() {
            return;
        }
        for (table, index) in [(first, second), (second, first)] {
            let most = self.records.exact_maximum(self.origin(index));
            let reach = most.saturating_add(self.number(guard.reach()));
            if reach < MARGIN - MOST_BELOW
                && remainders::is_multiple(self.records, index, guard.mask())
            {
                guard.set_address(table).set_reach(Ref::tiny(reach));
                return record.mark(Flags::WRAPS.when(self.has_wrapping_guards));
            }
        }
    }

    /// Whether another guard sees to the bounds. If not, later ones may rely on this one.
    fn covers_reach(&mut self, record: &'a Record) -> bool {
        let guard = record.guard();
        let (origin, reach) = (self.origin(guard.address()), self.number(guard.reach()));
        if self.records.exact_maximum(origin).saturating_add(reach) <= self.sandbox.least_bytes {
            return true;
        }
        let sum = self.sum_of(origin);
        let (passed, addend) =
            (entry(&self.tables.bounded, sum.hash()), entry(&self.tables.addends, sum.hash()));
        if let Some((earlier, position)) = self.passed(passed, sum.root)
            && self.widen(earlier, record, sum.addend.wrapping_sub(addend.get() as i32))
        {
            self.rely_on(earlier, position);
            return true;
        }
        let address = self.records.at(guard.address());
        let is_steady = |inner: &Loop, bit| !inner.assigned.get().meets(bit);
        let (wraps, may_wrap) = (self.has_wrapping_guards, record.has(Flags::MAY_WRAP));
        let hoisted = self.hoist(address, |inner, bit| {
            reach < MARGIN - MOST_BELOW && (may_wrap || !wraps) && is_steady(inner, bit)
        });
        let (at, position) = hoisted.unwrap_or((self.position, self.position));
        let tester = self.records.at(at);
        tester.mark(Flags::WRAPS.when(wraps && hoisted.is_some()));
        if self.number(tester.guard().reach()) < reach {
            tester.guard().set_reach(guard.reach());
        }
        self.remember(passed, sum.root, at, position);
        addend.set(sum.addend as u32);
        hoisted.is_some()
    }

    fn sum_of(&self, origin: Ref) -> Sum {
        let mut sum = Sum { root: origin, addend: 0 };
        for _ in 0..LONGEST_SUM {
            let Some((rest, addend)) = self.records.sum_and_constant(sum.root) else { break };
            sum = Sum { root: self.origin(rest), addend: sum.addend.wrapping_add(addend) };
        }
        sum
    }

    /// Makes the guard `earlier` cover `later`, whose address is `distance` higher, if it can.
    fn widen(&self, earlier: &Record, later: &Record, distance: i32) -> bool {
        let is_careful = self.sandbox.relay.is_some();
        // The careful path lets the sums of later accesses wrap, which is right if their addresses
        // are not negative. One that wraps itself leaves that open, and so does a higher address.
        let is_open = earlier.has(Flags::WRAPS) || (distance < 0 && self.has_wrapping_guards);
        if is_open && !(is_careful && later.has(Flags::MAY_WRAP)) {
            return false;
        }
        let (known, reach) =
            (self.number(earlier.guard().reach()), self.number(later.guard().reach()));
        if distance == 0 && reach <= known {
            return true;
        } else if !is_careful || earlier.guard().limit() != later.guard().limit() {
            return false;
        } else if known > MARGIN || reach > MARGIN {
            let is_alike = distance == 0 && known > MARGIN;
            return is_alike.then(|| earlier.guard().set_reach(later.guard().reach())).is_some();
        }
        self.stretch(earlier, distance, distance.saturating_add(reach as i32))
    }

    /// Makes a near guard cover the bytes from `start` to `end` past its address too, if one test can.
    fn stretch(&self, tester: &Record, start: i32, end: i32) -> bool {
        let below = (tester.widened().below() as i32).max(start.saturating_neg());
        let above = (self.number(tester.guard().reach()) as i32).max(end);
        let fits = below <= MOST_BELOW as i32 && above < (MARGIN as i32).wrapping_sub(below);
        if fits {
            tester.widened().set_below(below as u32);
            tester.guard().set_reach(Ref::tiny(above as u32));
        }
        fits
    }

    /// The same for the alignment.
    fn covers_alignment(&mut self, record: &'a Record) -> bool {
        let mask = record.guard().mask();
        let term = remainders::deciding_term(self.records, record.guard().address(), mask);
        let Some(root) = remainders::root(self.records, term, mask) else { return true };
        let hash = root.index() as usize;
        let (passed, known) = (entry(&self.tables.aligned, hash), entry(&self.tables.masks, hash));
        if let Some((earlier, position)) = self.passed(passed, root)
            && mask & !u32::from(known.get()) == 0
        {
            self.rely_on(earlier, position);
            return true;
        }
        let wildness = self.wildness;
        let hoisted =
            self.hoist(self.records.at(term), |_, bit| mask & !wildness.kept_mask(bit) == 0);
        let (at, position) = hoisted.unwrap_or((self.position, self.position));
        let tester = self.records.at(at).guard();
        tester.set_mask(tester.mask() | mask);
        self.remember(passed, root, at, position);
        known.set(mask as u8);
        hoisted.is_some()
    }

    /// If `value` reads a variable that `suits`, on every trip of an innermost loop, gives a guard of
    /// that variable before the loop, and the position of that.
    fn hoist(
        &mut self,
        value: &Record,
        suits: impl Fn(&Loop, VarSet) -> bool,
    ) -> Option<(Ref, Ref)> {
        let inner = self.inner.filter(|it| it.is_innermost() && it.has_one_way_in())?;
        let variable = trips::variable_of(value)?;
        let number = self.records.at(variable).tracking().number();
        let is_sure_to_run = self.position > self.conditional_until && !self.is_cold;
        if !is_sure_to_run
            || self.sandbox.relay.is_none()
            || number == VariableNumber::UNTRACKED
            || !suits(inner, number.bit())
        {
            return None;
        }
        let count = inner.guard_count.number();
        let mut hoisted = (0..count).map(|index| inner.first_guard.get().after(index));
        if let Some(at) = hoisted.find(|&at| self.records.at(at).guard().address() == variable) {
            return Some((at, inner.head.get()));
        }
        let new = self.records.get(self.spare).filter(|_| count < MOST_HOISTED)?;
        new.reset(Kind::Guard, Flags::NONE);
        new.guard().set_address(variable).set_reach(Ref::ZERO).set_mask(0);
        inner.guard_count.set_number(count.wrapping_add(1));
        self.spare = self.spare.next();
        Some((self.spare.previous(), inner.head.get()))
    }
}
