//! Which register to take next, and which to give up.

use super::Allocator;
use super::registers::INTEGERS;
use crate::Reg;
use crate::abi::SCRATCH;
use crate::compiler::analysis::Hint;
use crate::compiler::record::{Op, Record, flag};
use crate::compiler::sets::{REGISTERS, RegSet, Var, register};
use crate::compiler::tables::COMPACT_REGISTERS;

/// The registers that most compressed instructions can name.
const COMPACT: RegSet = RegSet::from_mask(COMPACT_REGISTERS);
/// How many records ahead eviction looks for the next uses. It bounds the cost of each eviction.
const LOOKAHEAD: u32 = 48;

/// What a register is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// A value that is soon gone. These get the registers that compress.
    Brief,
    /// A variable or a constant.
    Lasting,
    AcrossCall,
}

impl Allocator<'_> {
    #[inline(always)]
    pub(super) fn preferred(&self, var: Var) -> Option<Reg> {
        self.contents.preferred.of(var).get().checked_sub(1).map(|index| register(index.into()))
    }

    #[inline(always)]
    pub(super) fn prefer(&self, var: Var, reg: Reg) {
        self.contents.preferred.of(var).set(reg.index().wrapping_add(1));
    }

    /// `choose_result` for an instruction that reads `reading` and has locked nothing. It has short
    /// cuts to the same choices.
    #[inline(always)]
    pub(super) fn choose_integer_result(&mut self, record: &Record, reading: RegSet) -> Reg {
        let open = self.free() & INTEGERS;
        let is_brief = match Hint::of(record) {
            Hint::None => true,
            Hint::Variable(var) => match self.preferred(var) {
                Some(reg) if open.contains(reg) => {
                    if self.loop_variables.contains(var) {
                        return reg;
                    }
                    false
                }
                _ => !record.has(flag::ASSIGNED),
            },
            Hint::Register(_) => false,
        };
        if is_brief && !record.has(flag::CROSSES_CALL) {
            let open = open - self.loop_registers;
            let mut best = open & reading;
            if best.is_empty() {
                best = (open & COMPACT) - self.guarded - self.call_safe;
            }
            if let Some(reg) = best.next() {
                return reg;
            }
        }
        self.reading = reading;
        self.choose_result(record, INTEGERS, reading)
    }

    /// An empty register of `class` for the value of `record`, which may be `reusable`.
    #[inline(never)]
    pub(super) fn choose_result(
        &mut self,
        record: &Record,
        class: RegSet,
        mut reusable: RegSet,
    ) -> Reg {
        let open = (self.free() & class) - self.locked;
        let (mut purpose, mut suitable) = (Purpose::Brief, self.cheap());
        if record.has(flag::CROSSES_CALL) && self.is_framed {
            (purpose, suitable) = (Purpose::AcrossCall, self.call_safe);
            reusable &= suitable;
        }
        match Hint::of(record) {
            Hint::None => {}
            Hint::Variable(var) => {
                let (preferred, is_assigned) = (self.preferred(var), record.has(flag::ASSIGNED));
                if let Some(reg) = preferred {
                    let is_in_loop = self.loop_variables.contains(var);
                    if open.contains(reg) {
                        if is_in_loop || suitable.contains(reg) {
                            return reg;
                        }
                    } else if is_assigned && is_in_loop && self.make_way(record, reg, class) {
                        return reg;
                    }
                }
                if is_assigned && purpose == Purpose::Brief {
                    purpose = Purpose::Lasting;
                }
            }
            Hint::Register(reg) => {
                if purpose == Purpose::Brief && (open & suitable).contains(reg) {
                    return reg;
                }
            }
        }
        ((reusable & open) - self.loop_registers)
            .next()
            .unwrap_or_else(|| self.take(class, purpose))
    }

    /// Moves a loop variable's old value out of `reg` if it outlives the new one's need for it.
    /// Otherwise the move would have to come on the edge back, and cost a jump too.
    #[inline(never)]
    fn make_way(&mut self, new: &Record, reg: Reg, class: RegSet) -> bool {
        let old = self.holder(reg).get();
        let outlives = (self.occupied - self.constants - self.locked).contains(reg)
            && class.contains(reg)
            && self.records.at(old).end.get() >= new.end.get();
        if !outlives {
            return false;
        }
        let crosses_call =
            self.call_safe.contains(reg) && self.records.at(old).has(flag::CROSSES_CALL);
        let spare = if crosses_call { self.call_safe } else { self.cheap() };
        // An operand's register may look free already, but is still to be read.
        let Some(other) =
            ((self.free() & class & spare) - self.loop_registers - self.reading).lowest()
        else {
            return false;
        };
        self.relocate(reg, other);
        true
    }

    /// Moves the value in `from` to the free register `to`.
    #[inline(never)]
    pub(super) fn relocate(&mut self, from: Reg, to: Reg) {
        let value = self.holder(from).get();
        self.vacate(from);
        self.occupy(to, value);
        self.copy_register(to, from, self.records.at(value).ty());
    }

    /// The best of `free`, if there is any.
    #[inline(never)]
    pub(super) fn best_of(&self, free: RegSet, purpose: Purpose) -> Option<Reg> {
        let mut choice = free;
        if purpose == Purpose::AcrossCall {
            choice = choice.narrowed(self.call_safe);
        }
        let is_cheap = !(choice - self.guarded).is_empty();
        choice = choice.narrowed(choice - self.guarded);
        choice = choice.narrowed(choice - self.loop_registers);
        if purpose != Purpose::AcrossCall {
            choice = choice.narrowed(choice - self.call_safe);
        }
        let spares_compact = purpose == Purpose::Lasting && is_cheap;
        choice.narrowed(if spares_compact { choice - COMPACT } else { COMPACT }).next()
    }

    /// An empty register of `class` that is not locked. It evicts a value if it must.
    #[inline(never)]
    pub(super) fn take(&mut self, class: RegSet, purpose: Purpose) -> Reg {
        let open = (self.allocatable & class) - self.locked;
        // Most often one is free that `best_of` could not better.
        let ideal = open - self.occupied - self.guarded - self.loop_registers - self.call_safe;
        match purpose {
            Purpose::Brief if let Some(reg) = (ideal & COMPACT).next() => reg,
            Purpose::Lasting if let Some(reg) = (ideal - COMPACT).next() => reg,
            _ => self.take_among(open, purpose),
        }
    }

    #[inline(never)]
    fn take_among(&mut self, open: RegSet, purpose: Purpose) -> Reg {
        let (free, droppable) = (open - self.occupied, (open & self.constants) - self.hoisted);
        let wants_safe = purpose == Purpose::AcrossCall && !(free & self.call_safe).is_empty();
        let keeps_constants =
            wants_safe || droppable.is_empty() || !(free & self.cheap()).is_empty();
        if let Some(reg) = self.best_of(if keeps_constants { free } else { droppable }, purpose) {
            if !keeps_constants {
                self.vacate(reg);
            }
            return reg;
        }
        // `allocatable` guarantees that something is open, except in a user's narrow class.
        let Some(victim) = self.furthest_used(open).lowest() else {
            self.lacks_registers = true;
            return SCRATCH;
        };
        self.evict(victim);
        victim
    }

    /// Those of the occupied `candidates` that are best given up.
    #[inline(never)]
    fn furthest_used(&self, mut candidates: RegSet) -> RegSet {
        let end = self.position.after(LOOKAHEAD).min(self.function.end);
        let mut at = self.position;
        for record in self.records.range(at, end) {
            let (op, mut operands) =
                (record.op(), [record.a.get(), record.b.get(), record.c.get()]);
            let is_dead = op.is_from_spec() && record.end.get() < at;
            at = at.next();
            match op {
                Op::BIND => break,
                Op::GET => match self.records.variable(record.c.get()).tracked() {
                    Some(var) => operands = [self.current(var); 3],
                    None => continue,
                },
                Op::SET => continue,
                _ if is_dead || !op.has_operands() => continue,
                _ => {}
            }
            // A field that is no operand can only match by chance, which merely spoils the choice.
            for operand in operands {
                let reg =
                    register(u32::from(self.records.at(operand).tag.get()) % REGISTERS as u32);
                if self.holder(reg).get() == operand {
                    let rest = candidates - RegSet::of(reg);
                    if rest.is_empty() {
                        return candidates;
                    }
                    candidates = rest;
                }
            }
        }
        let mut clean = self.constants;
        for reg in candidates - self.constants {
            if self.slots.slot_of(self.records.at(self.holder(reg).get())).is_some() {
                clean |= RegSet::of(reg);
            }
        }
        candidates.narrowed(clean).narrowed(self.constants)
    }
}
