//! Which register to take next, and which to give up.

use super::Allocator;
use super::registers::{Holder, NO_REGISTER};
use super::roles::class_of;
use crate::abi::SCRATCH;
use crate::compiler::Error;
use crate::compiler::record::{Op, Ref, VariableRecord, flag};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::COMPACT_REGISTERS;
use crate::{Reg, Type};

/// The registers that most compressed instructions can name. Values that are soon gone get them.
pub(super) const COMPACT: RegSet = RegSet::from_mask(COMPACT_REGISTERS);
/// How many records back eviction looks for the next uses. It bounds the cost of each eviction.
const LOOKBEHIND: usize = 32;

impl<'a> Allocator<'a> {
    /// Gives a register to `holder`, which stands for `value` and has none.
    #[inline(never)]
    pub(super) fn place(&mut self, holder: Holder<'a>, mut value: Ref, hint: Reg) -> Reg {
        let (class, op) = (class_of(holder.record.value_type()), holder.record.op());
        let (mut own, mut liked, mut goes_round) = (NO_REGISTER, COMPACT, false);
        if op == Op::VARIABLE {
            (own, liked) = (holder.record.last_register(), !COMPACT);
            goes_round = self.inner.variables.meets(VariableRecord(holder.record).bit());
            // It may well have been assigned before any call of the loop.
            if self.inner.head != Ref::NONE && self.records.at(value).op() == Op::GET {
                value = self.inner.head;
            }
        } else if op == Op::RECEIVE {
            own = register(holder.record.b.number());
        }
        if !goes_round && self.inner.kept.contains(own) {
            own = NO_REGISTER;
        }
        let mut open = self.free & class;
        if self.last_call > value {
            open = open.narrowed(self.call_safe);
        }
        let reg = match own {
            own if open.contains(own) => own,
            _ if (open - self.inner.kept).contains(hint) => hint,
            _ => match ((open & liked) - self.inner.kept - self.costly).lowest_in_line() {
                Some(reg) => reg,
                None => return self.place_dearly(holder.at, class, open, liked),
            },
        };
        self.give(reg, holder)
    }

    /// `place` for a constant. In a loop it gets a register that the loop has not written, if there
    /// is one, and is then made before the loop. `last` may be the one that it had.
    #[inline(never)]
    pub(super) fn place_constant(&mut self, constant: Ref, last: Reg) -> Reg {
        let class = class_of(self.records.at(constant).ty());
        let open = self.free & class;
        let unwritten = open - self.inner.written;
        if (unwritten & self.inner.hoisted).contains(last) && self.holder(last).get() == constant {
            return self.occupy(last, constant);
        }
        let lasting = unwritten - self.inner.kept;
        let is_hoisted = self.inner.head != Ref::NONE && !lasting.is_empty();
        let choice = if is_hoisted { lasting } else { open - self.inner.kept - self.costly };
        let Some(reg) = choice.narrowed(!self.costly).narrowed(!COMPACT).lowest_in_line() else {
            return self.place_dearly(constant, class, open, !COMPACT);
        };
        if is_hoisted {
            self.inner.hoisted |= RegSet::of(reg);
            self.inner.kept |= RegSet::of(reg);
            self.costly -= RegSet::of(reg);
        }
        self.occupy(reg, constant)
    }

    #[inline(never)]
    fn place_dearly(&mut self, at: Ref, class: RegSet, open: RegSet, liked: RegSet) -> Reg {
        let reg = self.take(class, open, liked);
        self.occupy(reg, at)
    }

    /// A free register for a result that goes nowhere else, or only to a slot.
    pub(super) fn take_brief(&mut self, ty: Type) -> Reg {
        self.take(class_of(ty), self.free & class_of(ty), COMPACT)
    }

    /// One of the free registers `open`, or one of `class` that is evicted for the purpose.
    #[inline(never)]
    pub(super) fn take(&mut self, class: RegSet, open: RegSet, liked: RegSet) -> Reg {
        if (open - self.inner.kept - self.costly).is_empty() {
            let held = (self.occupied() & class) - self.locked;
            let spare = (held & self.constants) - self.inner.kept;
            if !spare.is_empty() {
                return self.evict_lowest(spare);
            } else if open.is_empty() {
                return self.evict_furthest_used(held);
            }
        }
        self.best_of(open, liked)
    }

    /// The best of the free registers `open`, of which there is at least one.
    #[inline(never)]
    pub(super) fn best_of(&mut self, open: RegSet, liked: RegSet) -> Reg {
        let best = open.narrowed(!self.inner.kept).narrowed(!self.costly).narrowed(liked);
        let reg = best.lowest_in_line().unwrap_or(SCRATCH);
        self.costly -= RegSet::of(reg);
        reg
    }

    #[inline(never)]
    pub(super) fn evict_lowest(&mut self, candidates: RegSet) -> Reg {
        let Some(victim) = candidates.lowest() else {
            // `allocatable` guarantees that something is open, except in a user's narrow class.
            self.fail(Error::TooFewRegisters);
            return SCRATCH;
        };
        self.evict(victim);
        victim
    }

    /// Evicts the one of the occupied `candidates` that is best given up.
    #[inline(never)]
    fn evict_furthest_used(&mut self, mut candidates: RegSet) -> Reg {
        let records = self.records.range(Ref::FIRST, self.position.next());
        for record in records.iter().rev().take(LOOKBEHIND) {
            // A field that is no operand can only match by chance, which merely spoils the choice.
            for mut named in
                [record, self.records.at(record.a.get()), self.records.at(record.b.get())]
            {
                if named.has(flag::ALIAS) {
                    named = self.records.at(named.c.get());
                }
                if let Some(reg) = named.register() {
                    let rest = candidates - RegSet::of(reg);
                    if rest.is_empty() {
                        return self.evict_lowest(candidates);
                    }
                    candidates = rest;
                }
            }
        }
        self.evict_lowest(candidates.narrowed(self.constants).narrowed(!self.inner.kept))
    }
}
