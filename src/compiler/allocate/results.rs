//! Values that arrive in fixed registers: the results of a call, and the parameters.

use super::Allocator;
use crate::abi::FLOAT_SCRATCH;
use crate::compiler::record::{Flags, Record, Ref, Seat};
use crate::compiler::roles::{NO_REGISTER, is_float};
use crate::compiler::sets::{RegSet, VarSet};
use crate::compiler::tables::{ZERO_REGISTER, primitive};
use crate::{Reg, Type};

/// What the `Receive`s that have just been passed leave for the record before them.
#[derive(Clone, Copy)]
pub(super) struct Results {
    /// The registers that they arrive in.
    pub arriving: RegSet,
    /// Those of them whose results were demanded just there. They are not free yet.
    met: RegSet,
    /// The registers in which the other results are demanded, and `NO_REGISTER` for slots.
    unmet: RegSet,
}

impl Results {
    pub const NONE: Results =
        Results { arriving: RegSet::EMPTY, met: RegSet::EMPTY, unmet: RegSet::EMPTY };

    pub fn are_demanded(&self) -> bool {
        !self.registers().is_empty()
    }

    /// The registers in which they are demanded.
    pub fn registers(&self) -> RegSet {
        self.met | self.unmet
    }
}

impl<'a> Allocator<'a> {
    /// Passes a `Receive`.
    pub(super) fn note_result(&mut self, record: &'a Record) {
        let (reg, holder) = (record.receiving().register(), self.own_stand_in(record));
        let is_wanted_in_slot = self.is_wanted_in_slot(holder);
        let results = &mut self.calls.results;
        results.arriving |= RegSet::of(reg);
        match holder.register() {
            Some(there) if there == reg && !is_wanted_in_slot => {
                holder.tenant().set_seat(Seat::left(reg));
                self.demand.leave_home(reg, holder);
                results.met |= RegSet::of(reg);
            }
            Some(there) => results.unmet |= RegSet::of(there),
            None if is_wanted_in_slot => results.unmet |= RegSet::of(NO_REGISTER),
            None => {}
        }
    }

    /// Meets the demand for the present record's results, and moves all other demand to `survivors`.
    pub(super) fn receive(&mut self, survivors: RegSet) {
        let Results { arriving, met, unmet } =
            core::mem::replace(&mut self.calls.results, Results::NONE);
        let survivors = survivors - arriving;
        for reg in self.demand.occupied() - survivors - met - unmet {
            let record = self.holder(reg).record;
            // A variable that was in the wrong register before the call would only move twice.
            match self.home_of(record) {
                Some(home) if !survivors.contains(home) && self.position > Ref::FIRST => {
                    self.displace(reg, survivors - self.frame.costly)
                }
                _ => self.displace(reg, survivors),
            }
        }
        if !unmet.is_empty() {
            self.move_results(arriving);
        }
        self.demand.free |= met & self.demand.allocatable;
        self.note_results();
    }

    fn move_results(&mut self, arriving: RegSet) {
        for at in self.records.receives_after(self.position) {
            let (reg, holder) =
                (self.records.at(at).receiving().register(), self.stand_in(self.named(at)));
            let is_wanted_in_slot = self.is_wanted_in_slot(holder.record);
            if holder.record.register().is_none() && !is_wanted_in_slot {
                continue;
            } else if holder.record.register() != Some(reg) {
                if self.demand.occupied().contains(reg) {
                    self.displace(reg, !arriving);
                }
                self.force(holder, reg);
            }
            if is_wanted_in_slot {
                self.meet_slot(holder.record, reg);
            }
            self.release(reg, holder.record);
        }
    }

    /// Meets what is still demanded at the top of the function: constants, parameters, and the
    /// variables that can be read before they are assigned.
    pub(super) fn enter_function(&mut self) {
        self.end_doom();
        self.position = Ref::STACK_POINTER;
        self.make_constants();
        // Those in the way of a parameter wait until it has moved.
        let results = self.calls.results;
        self.zero_variables((self.demand.occupied() & results.arriving) - results.registers());
        self.receive(RegSet::ALL);
        self.zero_variables(RegSet::ALL);
        trace!(Step(crate::trace::Step::ENTRY));
    }

    /// Zeroes the variables in `registers`. If those are all, it also zeroes the ones in slots, and
    /// runs while the parameters are in their registers, so it takes no others.
    fn zero_variables(&mut self, registers: RegSet) {
        let is_needed = self.job.function.counts.read_variables != 0 && !registers.is_empty();
        for (_, record) in self.job.function.variables().take_while(|_| is_needed) {
            let (ty, is_wanted_in_slot) = (record.ty(), self.is_wanted_in_slot(record));
            let reg = match record.register() {
                Some(reg) => reg,
                None if !is_wanted_in_slot => continue,
                // Its definition comes before all its uses.
                None if record.has(Flags::HIDDEN) && record.bit() == VarSet::UNTRACKED => continue,
                None => source_of_zero(ty),
            };
            if registers.contains(reg) {
                self.zero(record, reg, is_wanted_in_slot);
            }
        }
    }

    /// Puts zero in `reg` for `variable`, and from there in its slot if it `is_wanted_in_slot`.
    pub(super) fn zero(&mut self, variable: &Record, reg: Reg, is_wanted_in_slot: bool) {
        if is_wanted_in_slot {
            self.meet_slot(variable, reg);
        }
        self.release(reg, variable);
        if is_float(variable.ty()) && variable.ty() == Type::F64 {
            self.out.emit(primitive::zero_f64(reg));
        } else {
            self.out.load_constant(reg, 0);
        }
    }
}

/// A register that zero can be stored from, and that no value has.
pub(super) fn source_of_zero(ty: Type) -> Reg {
    if is_float(ty) { FLOAT_SCRATCH } else { ZERO_REGISTER }
}
