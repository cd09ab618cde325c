//! Which register to take next, and which to give up.
//!
//! A value gets the first of these that is free. If a call comes while it lives, only those that
//! survive calls count, unless there is none.
//!
//! 1. Its variable's home, the register in which it arrives, or that of the result that it is for.
//! 2. A [`favourite`] of those that need no saving, are no variable's home, and have short forms.
//! 3. The same with each of those wishes given up if it must be, the last first (`best_of`).
//!
//! `analysis::homes` chooses for the variables at labels. It goes down from the highest register, so
//! that homes and values keep out of each other's way. `hoisting` and `side_exits` only take
//! registers that nothing else wants.

use super::Allocator;
use super::registers::Holder;
use crate::abi::SCRATCH;
use crate::compiler::Error;
use crate::compiler::record::{Flags, Kind, Record, Ref};
use crate::compiler::roles::{COMPACT, class_of};
use crate::compiler::sets::RegSet;
use crate::{Reg, Type};

/// How many records back eviction looks for the next uses. It bounds the cost of each eviction.
const LOOKBEHIND: usize = 32;

/// The one to take of registers that are equally good.
fn favourite(registers: RegSet) -> Option<Reg> {
    registers.lowest()
}

impl<'a> Allocator<'a> {
    /// The register that `record` has at the labels around here, if it is a variable with one.
    pub(super) fn home_of(&self, record: &Record) -> Option<Reg> {
        let homes = self.scope.homes.filter(|_| record.kind() == Kind::Variable)?;
        homes.of(record.tracking().number().0 as usize)
    }

    /// The registers that variables have at the labels around here. Other values avoid them.
    pub(super) fn kept(&self) -> RegSet {
        self.scope.homes.map_or(RegSet::EMPTY, |homes| homes.kept.get())
    }

    /// Gives a register to `holder`, which stands for `value` and has none.
    #[inline(never)]
    pub(super) fn place(&mut self, holder: Holder<'a>, value: Ref, hint: Reg) -> Reg {
        match self.still_in_place(holder) {
            Some(reg) => reg,
            None => match self.obvious_register(holder, value, hint) {
                Ok(reg) => self.occupy(reg, holder),
                Err(open) => {
                    let reg = self.take(class_of(holder.record.value_type()), open, COMPACT);
                    self.occupy(reg, holder)
                }
            },
        }
    }

    /// A free register that plainly suits `holder`, or else those to choose from.
    fn obvious_register(
        &self,
        holder: Holder<'a>,
        value: Ref,
        mut hint: Reg,
    ) -> Result<Reg, RegSet> {
        let (class, kept) = (class_of(holder.record.value_type()), self.kept());
        let (mut open, made) = (self.demand.free & class, self.records.at(value));

        if let Some(home) = self.home_of(holder.record).filter(|&home| open.contains(home)) {
            return Ok(home);
        }
        if self.calls.previous > value {
            open = open.narrowed(self.job.roles.call_safe);
        }
        if value.next() == self.position && made.is_load() && self.job.config.optimizes() {
            // The next instruction can then run while the load is under way.
            open = open.narrowed(!self.out.next_written() - self.frame.costly);
        }
        if made.kind() == Kind::Receive && open.contains(made.receiving().register()) {
            hint = made.receiving().register();
        } else if kept.contains(hint) && value.next() != self.position {
            // It would be in the way of that variable's uses.
            hint = SCRATCH;
        }
        let handy = (open & COMPACT) - kept - self.frame.costly;
        if open.contains(hint) { Ok(hint) } else { favourite(handy).ok_or(open) }
    }

    /// The register that `value` is a copy of, if nothing since can have changed that.
    #[inline(always)]
    pub(super) fn still_in_place(&self, value: Holder<'_>) -> Option<Reg> {
        (value.record.kind() == Kind::ReadRegister).then(|| self.unchanged_since(value))?
    }

    fn unchanged_since(&self, copy: Holder<'_>) -> Option<Reg> {
        let (reg, since) =
            (copy.record.fixed().register(), self.records.range(copy.at, self.position));
        let changes = |it: &Record| {
            it.kind() == Kind::Call
                || (it.kind() == Kind::WriteRegister && it.fixed().register() == reg)
        };
        (since.len() <= LOOKBEHIND && !since.iter().any(changes)).then_some(reg)
    }

    pub(super) fn place_constant(&mut self, constant: Ref) -> Reg {
        let holder = self.named(constant);
        let class = class_of(holder.record.ty());
        let reg = self.take(class, self.demand.free & class, COMPACT);
        self.occupy(reg, holder)
    }

    /// A free register for a result that goes nowhere else, or only to a slot.
    pub(super) fn take_brief(&mut self, ty: Type) -> Reg {
        let reg = self.take(class_of(ty), self.demand.free & class_of(ty), COMPACT);
        self.frame.written |= RegSet::of(reg);
        reg
    }

    /// One of the free registers `open`, or one of `class` that is evicted for the purpose.
    pub(super) fn take(&mut self, class: RegSet, open: RegSet, liked: RegSet) -> Reg {
        if (open - self.frame.costly).is_empty() {
            let held = (self.demand.occupied() & class) - self.demand.locked;
            let spare = held & self.demand.constants;
            if !spare.is_empty() {
                return self.evict_lowest(spare);
            } else if open.is_empty() {
                return self.evict_furthest_used(held);
            }
        }
        self.best_of(open, liked)
    }

    /// The best of the free registers `open`, of which there is at least one.
    pub(super) fn best_of(&mut self, open: RegSet, liked: RegSet) -> Reg {
        let (kept, costly) = (self.kept(), self.frame.costly);
        let best = open.narrowed(kept | !costly).narrowed(!kept).narrowed(liked);
        let reg = favourite(best).unwrap_or(SCRATCH);
        self.frame.costly -= RegSet::of(reg);
        reg
    }

    fn evict_lowest(&mut self, candidates: RegSet) -> Reg {
        let Some(victim) = candidates.lowest() else {
            // `Roles` guarantees that something is open, except in a user's narrow class.
            self.out.fail(Error::TooFewRegisters);
            return SCRATCH;
        };
        self.evict(victim);
        victim
    }

    /// Evicts the one of the occupied `candidates` whose previous use is furthest.
    fn evict_furthest_used(&mut self, mut candidates: RegSet) -> Reg {
        let records = self.records.range(Ref::FIRST, self.position.next());
        let operations = records.iter().rev().take(LOOKBEHIND);
        for record in operations.filter(|record| record.kind() == Kind::Operation) {
            let operands = [record.operation().first(), record.operation().second()];
            for mut named in [self.records.at(operands[0]), self.records.at(operands[1]), record] {
                if named.has(Flags::ALIAS) {
                    named = self.records.at(named.binding().variable());
                }
                if named.kind() != Kind::Halves
                    && let Some(reg) = named.register()
                {
                    let rest = candidates - RegSet::of(reg);
                    if rest.is_empty() {
                        return self.evict_lowest(candidates);
                    }
                    candidates = rest;
                }
            }
        }
        self.evict_lowest(candidates.narrowed(self.demand.constants).narrowed(!self.kept()))
    }
}
