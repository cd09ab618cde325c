//! Values that arrive in fixed registers: the results of a call, and the parameters.

use super::Allocator;
use super::registers::{Holder, NO_REGISTER};
use super::roles::is_float;
use crate::abi::FLOAT_SCRATCH;
use crate::compiler::Error;
use crate::compiler::analysis::all_variables;
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::sets::{RegSet, VarSet, register};
use crate::compiler::tables::{ZERO_REGISTER, primitive};
use crate::{Reg, Type};

/// What the `RECEIVE`s that have just been passed leave for the record before them.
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
    pub(super) const NONE: Results =
        Results { arriving: RegSet::EMPTY, met: RegSet::EMPTY, unmet: RegSet::EMPTY };

    #[inline(always)]
    pub(super) fn are_demanded(&self) -> bool {
        !(self.met | self.unmet).is_empty()
    }
}

impl<'a> Allocator<'a> {
    /// The `RECEIVE`s that follow the present record.
    #[inline(always)]
    fn receives(&self) -> impl Iterator<Item = Ref> + use<'a> {
        self.receives_after(self.position)
    }

    #[inline(always)]
    pub(super) fn receives_after(&self, mut at: Ref) -> impl Iterator<Item = Ref> + use<'a> {
        let records = self.records;
        core::iter::from_fn(move || {
            at = at.next();
            (records.get(at)?.op() == Op::RECEIVE).then_some(at)
        })
    }

    /// Passes a `RECEIVE`.
    #[inline(always)]
    pub(super) fn note_result(&mut self, mut record: &'a Record) {
        let reg = register(record.b.number());
        self.results.arriving |= RegSet::of(reg);
        let mut is_wanted_in_slot = record.end.get() != Ref::NONE;
        if record.has(flag::ASSIGNS | flag::ALIAS | flag::PROMOTED) {
            self.pass_own_assignment(record);
            record = self.stand_in(self.position).record;
            self.note_assigned(record);
            is_wanted_in_slot = self.is_wanted_in_slot(record);
        }
        match record.register() {
            Some(there) if there == reg && !is_wanted_in_slot => {
                record.tag.set(reg.index());
                self.results.met |= RegSet::of(reg);
            }
            Some(there) => self.results.unmet |= RegSet::of(there),
            None if is_wanted_in_slot => self.results.unmet |= RegSet::of(NO_REGISTER),
            None => {}
        }
    }

    /// Meets the demand for the present record's results, and moves all other demand to `survivors`.
    #[inline(always)]
    pub(super) fn receive(&mut self, survivors: RegSet) {
        let Results { arriving, met, unmet } = core::mem::replace(&mut self.results, Results::NONE);
        let survivors = survivors - arriving;
        let doomed = self.occupied() - survivors - met - unmet;
        if !(doomed | unmet).is_empty() {
            self.move_results(doomed, survivors, arriving);
        }
        self.free |= met & self.allocatable;
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        super::intent::note_results(self.records, self.receives());
    }

    /// `receive`, for the halves of a wide result whose registers have only now been chosen.
    pub(super) fn receive_pair(&mut self, pair: RegSet) {
        self.results.arriving = pair;
        self.receive(RegSet::ALL);
    }

    #[inline(never)]
    fn move_results(&mut self, doomed: RegSet, survivors: RegSet, arriving: RegSet) {
        for reg in doomed {
            self.displace(reg, survivors);
        }
        for result in self.receives() {
            let reg = register(self.records.at(result).b.number());
            let Holder { at, record } = self.stand_in(result);
            let is_wanted_in_slot = self.is_wanted_in_slot(record);
            if record.register().is_none() && !is_wanted_in_slot {
                continue;
            } else if record.register() != Some(reg) {
                if self.occupied().contains(reg) {
                    self.displace(reg, !arriving);
                }
                self.force(at, reg);
            }
            if is_wanted_in_slot {
                self.meet_slot(record, reg);
            }
            self.release(record, reg);
        }
    }

    /// Steers the variables that the parameters start in to the registers that those come in.
    #[inline(never)]
    pub(super) fn hint_parameters(&mut self) {
        for parameter in self.receives_after(Ref::STACK_POINTER) {
            let record = self.records.at(parameter);
            if record.has(flag::ALIAS | flag::PROMOTED) {
                let variable = if record.has(flag::PROMOTED) { &record.end } else { &record.c };
                self.records.at(variable.get()).tag.set(record.b.number() as u8);
            }
        }
    }

    /// Meets what is still demanded at the top of the function: constants, parameters, and the
    /// variables that can be read before they are assigned.
    #[inline(always)]
    pub(super) fn enter_function(&mut self) {
        self.position = Ref::STACK_POINTER;
        if !self.constants.is_empty() {
            self.make_constants(RegSet::ALL);
        }
        let has_variables = self.function.read_variables != 0;
        if has_variables {
            // Those in the way of a parameter wait until it has moved.
            let Results { arriving, met, unmet } = self.results;
            self.zero_variables((self.occupied() & arriving) - met - unmet);
        }
        self.receive(RegSet::ALL);
        if has_variables {
            self.zero_variables(RegSet::ALL);
        }
        trace!(Step(crate::trace::Step::ENTRY));
    }

    /// Zeroes the variables in `registers`. If those are all, it also zeroes the ones in slots, and
    /// runs while the parameters are in their registers, so it takes no others.
    #[inline(never)]
    fn zero_variables(&mut self, registers: RegSet) {
        for (_, variable) in all_variables(self.function).take_while(|_| !registers.is_empty()) {
            let (record, ty) = (variable.0, variable.0.ty());
            let is_wanted_in_slot = self.at_home.meets(variable.bit());
            let reg = match record.register() {
                Some(reg) => reg,
                None if !is_wanted_in_slot => continue,
                None if is_float(ty) => FLOAT_SCRATCH,
                None => ZERO_REGISTER,
            };
            if !registers.contains(reg) {
                continue;
            }
            if record.has(flag::HIDDEN)
                && self.variables.is_exact
                && variable.bit() != VarSet::UNTRACKED
            {
                self.fail(Error::UndefinedValue);
            }
            if is_wanted_in_slot {
                self.meet_slot(record, reg);
            }
            self.release(record, reg);
            self.zero(reg, ty);
        }
    }

    #[inline(always)]
    fn zero(&mut self, reg: Reg, ty: Type) {
        if is_float(ty) && ty == Type::F64 {
            self.code.emit(primitive::zero_f64(reg));
        } else if reg != ZERO_REGISTER {
            self.load_constant(reg, Ref::ZERO);
        }
    }
}
