//! What an innermost loop does not change is made once, before it: constants, and the addresses in
//! a sandbox that its variables give. Each gets a register that the loop has not written, and that
//! nothing else may have until the walk has passed the loop's head.

use super::Allocator;
use crate::Reg;
use crate::abi::SCRATCH;
use crate::compiler::analysis::{Homes, Loop};
use crate::compiler::emit::Direction;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref};
use crate::compiler::roles::{COMPACT, class_of, suffice};
use crate::compiler::sets::{RegSet, VarSet, register};
use crate::compiler::tables::primitive;

/// How many registers are left for brief values.
const BRIEF_REGISTERS: u32 = 4;

fn hoisted_by(inner: &Loop) -> impl DoubleEndedIterator<Item = (Ref, Reg)> {
    let all = inner.hoisted.iter().zip(&inner.hoisted_to);
    all.map(|(at, reg)| (at.get(), register(reg.get().into()))).filter(|&(at, _)| at != Ref::NONE)
}

impl<'a> Allocator<'a> {
    /// Doomed code gets nothing from it, since its calls may overwrite what was hoisted.
    fn hoisting_loop(&self) -> Option<&'a Loop> {
        let inner = self.scope.inner.filter(|_| self.job.config.optimizes())?;
        (inner.is_innermost() && !self.traps.is_doomed()).then_some(inner)
    }

    pub(super) fn start_hoisting(&mut self, inner: &Loop) {
        if inner.is_innermost() {
            self.frame.written_after_loop = core::mem::take(&mut self.frame.written);
        }
    }

    pub(super) fn stop_hoisting(&mut self, inner: &Loop) {
        self.frame.written |= core::mem::take(&mut self.frame.written_after_loop);
        for (_, reg) in hoisted_by(inner) {
            self.demand.allocatable |= RegSet::of(reg);
            self.demand.free |= RegSet::of(reg);
        }
    }

    /// The register in which the loop has `constant`, if it has or can be given one.
    pub(super) fn hoisted(&mut self, constant: Ref) -> Option<Reg> {
        let inner = self.hoisting_loop()?;
        let found = hoisted_by(inner).find(|&(at, _)| at == constant);
        found.map(|(_, reg)| reg).or_else(|| self.hoist(inner, constant))
    }

    /// The same for the sum of the sandbox's base and a variable that the loop does not assign.
    pub(super) fn hoisted_address(&mut self, value: Ref) -> Option<Reg> {
        let inner = self.hoisting_loop()?;
        let variable = self.based_variable(self.records.at(value))?;
        if (inner.assigned.get() | VarSet::UNTRACKED).meets(variable.bit()) {
            return None;
        }
        let is_same = |at| {
            self.based_variable(self.records.at(at)).is_some_and(|it| core::ptr::eq(it, variable))
        };
        let found = hoisted_by(inner).find(|&(at, _)| is_same(at));
        found.map(|(_, reg)| reg).or_else(|| self.hoist(inner, value))
    }

    /// The variable that `sum` adds to the sandbox's base, if that is what it does.
    pub(super) fn based_variable(&self, sum: &Record) -> Option<&'a Record> {
        let base = self.job.function.sandbox.as_ref()?.base;
        let get =
            (sum.is(Op::ADD) && sum.operation().second() == base).then(|| sum.operation().first());
        let get = self
            .records
            .get(get?)
            .filter(|it| it.kind() == Kind::Get && !it.has(Flags::PROMOTED))?;
        Some(self.records.at(get.binding().variable()))
    }

    fn hoist(&mut self, inner: &Loop, value: Ref) -> Option<Reg> {
        let mut entries = inner.hoisted.iter().zip(&inner.hoisted_to);
        let (entry, entry_register) = entries.find(|(at, _)| at.get() == Ref::NONE)?;
        let brief = (self.demand.allocatable & class_of(self.records.at(value).ty())) - self.kept();
        let mut open = (brief & self.demand.free) - self.frame.written;
        if inner.calls.number() != 0 {
            let traits = &self.job.function.traits;
            open &= if traits.calls_in_other_conventions {
                RegSet::EMPTY
            } else {
                self.job.roles.call_safe
            };
        }
        if value.is_small() && !((brief & self.demand.free) - self.frame.costly).is_empty() {
            // Making it is quicker than a save and a restore, in a loop that is soon over.
            open -= self.frame.costly;
        }
        let reg = open.narrowed(!self.frame.costly).narrowed(!COMPACT).highest()?;
        let rest = self.demand.allocatable - RegSet::of(reg);
        if brief.size() <= BRIEF_REGISTERS || !suffice(rest, self.job.config) {
            return None;
        }
        entry.set(value);
        entry_register.set(reg.index());
        self.demand.allocatable = rest;
        self.demand.free &= rest;
        self.frame.costly &= rest;
        Some(reg)
    }

    /// Makes what `inner` needs, on the way to a label of its where `live` are at `homes`.
    pub(super) fn write_hoisted(&mut self, inner: &Loop, homes: &Homes, live: VarSet) {
        for (at, reg) in hoisted_by(inner) {
            self.frame.written |= RegSet::of(reg);
            let Some(variable) = self.based_variable(self.records.at(at)) else {
                self.load_constant(reg, at);
                continue;
            };
            if live.meets(variable.bit()) {
                let base =
                    self.records.at(self.records.at(at).operation().second()).fixed().register();
                let home = homes.of(variable.tracking().number().0 as usize);
                self.out.emit(primitive::add_register(reg, home.unwrap_or(SCRATCH), base));
                if home.is_none() {
                    self.frame.access_slot(&mut self.out, Direction::Load, SCRATCH, variable);
                }
            }
        }
    }
}
