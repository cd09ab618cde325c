//! Labels, and the ends of loops: where the demand must agree with the variables' homes.

use super::Allocator;
use super::registers::Holder;
use crate::compiler::analysis::{Homes, LabelPlan, Loop};
use crate::compiler::emit::Target;
use crate::compiler::record::{Flags, Kind, Record, Ref};
use crate::compiler::roles::NO_REGISTER;
use crate::compiler::sets::{RegSet, VarSet};

impl<'a> Allocator<'a> {
    pub(super) fn plan_at(&self, bind: &Record) -> Option<&'a LabelPlan> {
        self.job.plan.labels.get(bind.bind().number() as usize)
    }

    pub(super) fn homes_at(&self, bind: &Record) -> Option<&'a Homes> {
        self.job.plan.homes.get(self.plan_at(bind)?.homes.number() as usize)
    }

    pub(super) fn variable(&self, number: usize) -> Holder<'a> {
        self.named(self.job.plan.variables.get(number).map_or(Ref::NONE, |at| at.get()))
    }

    #[inline(never)]
    pub(super) fn bind(&mut self, record: &'a Record) {
        self.end_doom();
        self.consider_prologue();
        let Some((label, homes)) = self.plan_at(record).zip(self.homes_at(record)) else { return };
        let named = self.records.at(record.bind().label());
        let is_gone_to = record.has(Flags::RETURNED_TO) || named.label().first_edge() != Ref::NONE;
        let is_way_in = self.job.function.segments().is_some() && named.is_way_in();
        if is_gone_to {
            self.conform(homes);
        }
        // The rest of a switch that was cut leads here with no code of this segment.
        if is_way_in || named.label().last_case() != Ref::NONE {
            self.stop_careful_path();
        }
        let is_often_entered = is_way_in || (is_gone_to && self.scope.inner.is_some());
        self.out.bind(Target::label(record.bind().number()), is_often_entered);
        let left = self
            .scope
            .inner
            .filter(|inner| self.job.config.optimizes() && inner.head.get() == self.position);
        if let Some(left) = left {
            self.stop_hoisting(left);
            self.scope.inner = self.job.plan.loops.get(left.parent.number() as usize);
            let number = self.scope.inner.map_or(0, |outer| outer.homes.number());
            self.scope.homes = self.job.plan.homes.get(number as usize);
        }
        if !record.has(Flags::FALLS_IN) {
            self.demand.forget(self.records);
            return self.skip_to_region();
        } else if self.scope.is_cold && self.job.config.optimizes() {
            let before = self.records.before(self.position);
            let bind = before.iter().rfind(|record| record.kind() == Kind::Bind);
            self.scope.homes = bind.and_then(|bind| self.homes_at(bind));
        }
        if let Some((left, via)) = left.zip(self.scope.homes) {
            self.demand.forget(self.records);
            self.write_transition(via, label);
            self.settle(via, label.live.get());
            self.guards_before(left);
        }
    }

    /// Meets the demand with variables that are at `homes`.
    fn conform(&mut self, homes: &'a Homes) {
        self.look_to(homes);
        self.demand.boundary = self.position;
        let mut wanted =
            self.demand.in_slots & (homes.in_registers.get() - homes.also_in_slots.get());
        let stored = wanted;
        for reg in self.demand.occupied() - self.demand.homes {
            let record = self.holder(reg).record;
            invariant!(
                matches!(record.kind(), Kind::Variable | Kind::Constant),
                "a value crosses a label"
            );
            if !homes.in_registers.get().meets(record.bit()) {
                self.evict(reg);
            } else {
                wanted |= record.bit();
            }
        }
        self.seat(homes, wanted);
        self.store_from_homes(homes, stored);
    }

    pub(super) fn store_from_homes(&mut self, homes: &Homes, variables: VarSet) {
        for (number, home) in homes.of_each(variables) {
            self.meet_slot(self.variable(number).record, home);
        }
    }

    /// Demands each of `variables` at its home, in a register or in its slot. Gives the registers
    /// of all that are so.
    pub(super) fn settle(&mut self, homes: &'a Homes, variables: VarSet) -> RegSet {
        self.look_to(homes);
        self.demand.boundary = self.position;
        self.demand.in_slots |= homes.in_slots(variables);
        self.seat(homes, variables & homes.in_registers.get())
    }

    /// The same for variables that have registers, with moves for whatever is in the way.
    fn seat(&mut self, homes: &Homes, variables: VarSet) -> RegSet {
        let (mut registers, mut blocked) = (RegSet::EMPTY, VarSet::EMPTY);
        for (number, home) in homes.of_each(variables - self.demand.at_home) {
            registers |= RegSet::of(home);
            let at = self.job.plan.variables.get(number).map_or(Ref::NONE, |at| at.get());
            if self.demand.free.contains(home) {
                self.force(self.named(at), home);
            } else if self.demand.holder(home) != at {
                blocked |= VarSet::numbered(number as u32);
            }
        }
        if !blocked.is_empty() {
            self.unblock(homes, blocked, registers | self.demand.homes);
        }
        self.demand.at_home |= variables;
        self.demand.homes |= registers;
        self.demand.homes
    }

    /// A move out of a register frees it for another, and only a cycle needs a detour.
    fn unblock(&mut self, homes: &Homes, mut blocked: VarSet, wanted: RegSet) {
        while let Some((number, home)) =
            homes.of_each(blocked).min_by_key(|&(_, home)| !self.demand.free.contains(home))
        {
            if !self.demand.free.contains(home) {
                self.displace(home, !wanted);
            }
            self.force(self.variable(number), home);
            blocked -= VarSet::numbered(number as u32);
        }
    }

    fn look_to(&mut self, homes: &'a Homes) {
        if !self.scope.known_homes.replace(homes).is_some_and(|known| core::ptr::eq(known, homes)) {
            self.demand.forget_homes();
        }
    }

    /// Enters the loops that end at the present edge.
    pub(super) fn enter_loops(&mut self) {
        if !self.job.config.optimizes() {
            return;
        }
        let mut entered = None;
        while let [next, rest @ ..] = self.scope.loops_ahead
            && next.end.get() >= self.position
        {
            self.scope.loops_ahead = rest;
            if next.end.get() == self.position
                && entered.is_none_or(|it: &Loop| it.head.get() < next.head.get())
            {
                entered = Some(next);
            }
        }
        let Some(inner) = entered else { return };
        (self.scope.inner, self.scope.homes) =
            (entered, self.job.plan.homes.get(inner.homes.number() as usize));
        // What the loop has no use for is loaded once, after it.
        for reg in self.demand.occupied() {
            let record = self.holder(reg).record;
            let is_idle =
                record.kind() == Kind::Variable && !inner.assigned.get().meets(record.bit());
            if record.is_constant() || (is_idle && self.home_of(record).is_none()) {
                self.evict(reg);
            }
        }
        self.start_hoisting(inner);
    }

    /// Leaves room for the prologue after the present record, if that is its place.
    pub(super) fn consider_prologue(&mut self) {
        if !self.job.config.optimizes() || self.position != self.job.plan.prologue_after {
            return;
        }
        self.scope.homes = self.job.plan.homes.get(self.job.plan.first_homes as usize);
        let unsaved = !self.job.roles.saved;
        self.make_constants();
        for number in (self.demand.in_slots - VarSet::UNTRACKED).numbers() {
            let variable = self.variable(number);
            let reg = self.read(variable.at, NO_REGISTER);
            self.meet_slot(variable.record, reg);
        }
        for reg in self.demand.occupied() - unsaved {
            self.displace(reg, unsaved);
        }
        let written = core::mem::take(&mut self.frame.written);
        self.frame.late_prologue = Some((self.out.gap(), written));
        (self.frame.is_touched, self.frame.costly) = (false, self.job.roles.saved);
        trace!(Gap);
    }
}
