//! The code on an edge between two scopes, which takes the variables from one's homes to the
//! other's. It reads and changes no demand.

use super::Allocator;
use crate::Reg;
use crate::abi::{FLOAT_SCRATCH, SCRATCH};
use crate::compiler::analysis::{Homes, LabelPlan, Loop};
use crate::compiler::emit::Direction;
use crate::compiler::record::Ref;
use crate::compiler::roles::is_float;
use crate::compiler::sets::{RegSet, VarSet};

/// The variables that a transition stores, then moves, then loads.
struct Changes {
    stored: VarSet,
    moved: VarSet,
    loaded: VarSet,
}

impl Changes {
    fn between(from: &Homes, to: &Homes, live: VarSet) -> Changes {
        let live = if core::ptr::eq(from, to) { VarSet::EMPTY } else { live };
        let (before, after) = (from.in_registers.get() & live, to.in_registers.get() & live);
        let moved = (before & after).numbers().filter(|&number| from.of(number) != to.of(number));
        Changes {
            stored: to.in_slots(live) - from.in_slots(live),
            moved: moved.fold(VarSet::EMPTY, |set, it| set | VarSet::numbered(it as u32)),
            loaded: after - before,
        }
    }
}

impl<'a> Allocator<'a> {
    /// The loop that an edge from here to `label` gets into, if values are made before that.
    fn entered_by(&self, label: &LabelPlan) -> Option<&'a Loop> {
        let within = self.job.plan.loops.get(label.within.number() as usize)?;
        let is_inside = self.scope.inner.is_some_and(|inner| core::ptr::eq(inner, within));
        (!is_inside && within.hoisted[0].get() != Ref::NONE).then_some(within)
    }

    /// The homes at `label`, unless the way there from `from` plainly needs no code.
    fn other_homes(&self, from: &Homes, label: &LabelPlan) -> Option<&'a Homes> {
        let to = self
            .job
            .plan
            .homes
            .get(label.homes.number() as usize)
            .filter(|_| self.job.config.optimizes())?;
        (!core::ptr::eq(from, to) || self.entered_by(label).is_some()).then_some(to)
    }

    pub(super) fn needs_transition(&self, from: &Homes, label: &LabelPlan) -> bool {
        let Some(to) = self.other_homes(from, label) else { return false };
        let Changes { stored, moved, loaded } = Changes::between(from, to, label.live.get());
        !(stored | moved | loaded).is_empty() || self.entered_by(label).is_some()
    }

    pub(super) fn write_transition(&mut self, from: &Homes, label: &LabelPlan) {
        self.other_homes(from, label).inspect(|to| self.write_changes(from, to, label));
    }

    fn write_changes(&mut self, from: &Homes, to: &Homes, label: &LabelPlan) {
        let Changes { stored, moved, loaded } = Changes::between(from, to, label.live.get());
        if let Some(entered) = self.entered_by(label) {
            self.write_hoisted(entered, to, label.live.get());
        }
        self.access_homes(Direction::Load, to, loaded);
        self.write_moves(from, to, moved);
        self.access_homes(Direction::Store, from, stored);
    }

    fn access_homes(&mut self, direction: Direction, homes: &Homes, variables: VarSet) {
        for (number, reg) in homes.of_each(variables) {
            self.frame.written |= RegSet::of(reg);
            self.frame.access_slot(
                &mut self.out,
                direction,
                reg,
                self.job.plan.variable(self.records, number),
            );
        }
    }

    /// Moves all of `pending` as if at once. A cycle goes through a scratch register.
    fn write_moves(&mut self, from: &Homes, to: &Homes, mut pending: VarSet) {
        let ends = |number| Some((number, from.of(number)?, to.of(number)?));
        let mut parked = None::<(Reg, Reg, crate::Type)>;
        loop {
            let moves = pending.numbers().filter_map(ends);
            let overwritten =
                moves.clone().fold(RegSet::EMPTY, |set, (.., to)| set | RegSet::of(to));
            // A move can be the last if no other overwrites its source.
            let last = moves.min_by_key(|&(_, source, _)| overwritten.contains(source));
            let is_cycle = last.is_some_and(|(_, source, _)| overwritten.contains(source));
            if let Some((scratch, source, ty)) = parked.take_if(|_| is_cycle || last.is_none()) {
                self.out.copy(scratch, source, ty);
            }
            let Some((number, mut source, destination)) = last else { return };
            let ty = self.variable(number).record.ty();
            if is_cycle {
                let scratch = if is_float(ty) { FLOAT_SCRATCH } else { SCRATCH };
                parked = Some((scratch, core::mem::replace(&mut source, scratch), ty));
            }
            self.frame.written |= RegSet::of(destination);
            self.out.copy(destination, source, ty);
            pending -= VarSet::numbered(number as u32);
        }
    }
}
