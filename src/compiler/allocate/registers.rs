//! The steps by which uses and definitions change the demand.

use super::Allocator;
use crate::Reg;
use crate::compiler::emit::Direction;
use crate::compiler::record::{Flags, Kind, Record, Ref};
use crate::compiler::roles::{NO_REGISTER, class_with};
use crate::compiler::sets::{RegSet, VarSet};
use crate::compiler::tables::ZERO_REGISTER;

/// How many records before a branch are searched for another use of a constant.
const CONSTANT_LOOKBEHIND: usize = 12;

/// A variable, a constant, or a value for which no variable stands.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub at: Ref,
    pub record: &'a Record,
}

impl Record {
    /// The register in which it is demanded.
    pub(super) fn register(&self) -> Option<Reg> {
        self.tenant().seat().register()
    }

    /// From here back, its variable no longer stands for it.
    fn detach(&self) {
        self.unmark(Flags::ALIAS);
        self.tenant().set_slot(0);
    }
}

impl<'a> Allocator<'a> {
    pub(super) fn named(&self, at: Ref) -> Holder<'a> {
        Holder { at, record: self.records.at(at) }
    }

    pub(super) fn holder(&self, reg: Reg) -> Holder<'a> {
        self.named(self.demand.holder(reg))
    }

    /// What stands here for `value`.
    #[inline(always)]
    pub(super) fn stand_in(&self, value: Holder<'a>) -> Holder<'a> {
        let record = value.record;
        if !record.has(Flags::ALIAS | Flags::PROMOTED) {
            return value;
        } else if record.has(Flags::PROMOTED) {
            return self.named(record.binding().hidden());
        }
        let variable = self.named(record.binding().variable());
        if variable.record.has(Flags::READ) && self.position <= record.binding().until().previous()
        {
            return variable;
        }
        record.detach();
        value
    }

    /// Demands `holder` in the free `reg`, and gives that back.
    pub(super) fn occupy(&mut self, reg: Reg, holder: Holder<'_>) -> Reg {
        holder.record.mark(Flags::NEEDED.when(holder.record.kind() == Kind::Operation));
        self.demand.occupy(reg, holder.at, holder.record)
    }

    /// Drops the demand for `record` in `reg`, which the code that is written next meets.
    pub(super) fn release(&mut self, reg: Reg, record: &Record) {
        self.demand.release(reg, record);
        self.frame.written |= RegSet::of(reg);
    }

    /// Has `value` in a register. One that has none yet gets `hint` if that suits.
    pub(super) fn read(&mut self, value: Ref, hint: Reg) -> Reg {
        let Some(record) = self.records.varying(value) else { return self.read_constant(value) };
        let holder = self.stand_in(Holder { at: value, record });
        holder.record.register().unwrap_or_else(|| self.place(holder, value, hint))
    }

    #[inline(never)]
    fn read_constant(&mut self, constant: Ref) -> Reg {
        let demanded = match self.records.get(constant) {
            _ if constant == Ref::ZERO => return ZERO_REGISTER,
            Some(record) => record.register(),
            None => self.demand.small_constant(constant),
        };
        demanded.or_else(|| self.hoisted(constant)).unwrap_or_else(|| self.place_constant(constant))
    }

    /// `read`, for an operand that must keep its register while others get theirs.
    pub(super) fn operand(&mut self, value: Ref, hint: Reg) -> Reg {
        let reg = self.read(value, hint);
        self.demand.locked |= RegSet::of(reg);
        reg
    }

    #[inline(always)]
    pub(super) fn is_wanted_in_slot(&self, record: &Record) -> bool {
        match record.kind() {
            Kind::Variable => {
                self.demand.in_slots.meets(record.bit())
                    && record.overwritten().before() != self.demand.boundary
            }
            _ => record.tenant().slot() != 0,
        }
    }

    /// Meets the demand for `record` in its slot with a store of `reg`.
    pub(super) fn meet_slot(&mut self, record: &Record, reg: Reg) {
        self.frame.access_slot(&mut self.out, Direction::Store, reg, record);
        if record.kind() == Kind::Variable {
            self.demand.in_slots -= record.bit() - VarSet::UNTRACKED;
            if record.bit() == VarSet::UNTRACKED {
                record.overwritten().set_before(self.demand.boundary);
            }
        } else {
            self.frame.slots.give_back(record.tenant().slot().wrapping_sub(1));
            record.tenant().set_slot(0);
        }
    }

    /// Meets the demand for the present record's value with the instruction that is written next.
    /// Gives the register for that to write, or `NO_REGISTER` if there is no demand.
    pub(super) fn define(&mut self, record: &'a Record) -> Reg {
        let holder = self.own_stand_in(record);
        self.meet(holder)
    }

    /// Passes any assignment that the present record carries, and gives what then stands for it.
    #[inline(always)]
    pub(super) fn own_stand_in(&mut self, record: &'a Record) -> &'a Record {
        let own = Holder { at: self.position, record };
        if record.has(Flags::ASSIGNS) {
            let variable = record.binding().variable();
            // There is nothing to do while its variable still stands for it.
            if self.stand_in(own).at != variable {
                self.assign(variable, self.position);
            }
        }
        self.stand_in(own).record
    }

    /// The same as `define`, for a variable or for a value that none stands for.
    fn meet(&mut self, record: &'a Record) -> Reg {
        let mut reg = record.register();
        if self.is_wanted_in_slot(record) {
            let reg = *reg.get_or_insert_with(|| self.take_brief(record.value_type()));
            self.meet_slot(record, reg);
        }
        let Some(reg) = reg else { return NO_REGISTER };
        self.release(reg, record);
        reg
    }

    pub(super) fn get(&mut self, record: &'a Record) {
        let variable = self.named(record.binding().variable());
        if !record.has(Flags::ALIAS) {
            let own = self.stand_in(Holder { at: self.position, record });
            self.copy(own.record, variable.at, true);
        }
        // This is its first use in the region, and a load any earlier might not be needed.
        if let Some(reg) = variable.record.register()
            && self.scope.homes.is_some()
            && self.home_of(variable.record).is_none()
        {
            self.evict(reg);
        }
    }

    /// Passes the assignment of `value` to `variable`.
    pub(super) fn assign(&mut self, variable: Ref, value: Ref) {
        let record = self.records.at(value);
        if record.has(Flags::ALIAS) && record.binding().variable() == variable {
            record.detach();
        }
        let variable = self.records.at(variable);
        if variable.has(Flags::READ) {
            self.copy(variable, value, record.has(Flags::ALIAS));
        }
    }

    /// Meets the demand for the variable or the value `to` with `value`. If that `is_variable`, it
    /// may have a register that suits it better than that of `to`.
    fn copy(&mut self, to: &'a Record, value: Ref, is_variable: bool) {
        if to.register().is_none() && self.is_wanted_in_slot(to) {
            let from = self.read(value, NO_REGISTER);
            return self.meet_slot(to, from);
        }
        match self.meet(to) {
            NO_REGISTER => {}
            reg if is_variable && !self.load_homeless(reg, value) => self.read_into(reg, value),
            _ if is_variable => {}
            reg => self.feed(reg, value),
        }
    }

    /// Loads `value` straight into the free `reg`, if it is that of a variable that would otherwise be
    /// loaded only to be copied there. Gives whether it has.
    fn load_homeless(&mut self, reg: Reg, value: Ref) -> bool {
        let source = self.named(value);
        let variable = self.stand_in(source).record;
        let is_in_slot = source.record.kind() == Kind::Get
            && variable.kind() == Kind::Variable
            && variable.register().is_none()
            && self.scope.homes.is_some()
            && self.home_of(variable).is_none();
        if is_in_slot {
            self.want_in_slot(variable);
            self.frame.access_slot(&mut self.out, Direction::Load, reg, variable);
        }
        is_in_slot
    }

    fn read_into(&mut self, reg: Reg, value: Ref) {
        let from = self.read(value, reg);
        self.out.copy(reg, from, self.records.at(value).value_type());
    }

    /// Puts `value` in `reg`, which is free, for code that is written already. It takes no other
    /// register, unless `reg` is not the allocator's to give.
    pub(super) fn feed(&mut self, reg: Reg, value: Ref) {
        self.frame.written |= RegSet::of(reg);
        let Some(record) = self.records.varying(value) else {
            return self.load_constant(reg, value);
        };
        let holder = self.stand_in(Holder { at: value, record });
        if holder.record.register().is_some() || !self.demand.allocatable.contains(reg) {
            return self.read_into(reg, value);
        }
        self.occupy(reg, holder);
    }

    /// Meets the demand on the occupied `reg` from a slot, or by making its constant.
    pub(super) fn evict(&mut self, reg: Reg) {
        let Holder { at, record } = self.holder(reg);
        self.release(reg, record);
        if record.is_constant() {
            return self.load_constant(reg, at);
        }
        self.want_in_slot(record);
        self.frame.access_slot(&mut self.out, Direction::Load, reg, record);
    }

    /// A value is wanted in its slot as soon as it has one.
    pub(super) fn want_in_slot(&mut self, record: &Record) {
        if record.kind() == Kind::Variable {
            self.demand.in_slots |= record.bit();
            record.overwritten().set_before(Ref::NONE);
        }
    }

    /// Makes all the constants that are demanded.
    pub(super) fn make_constants(&mut self) {
        self.demand.constants.for_each(|reg| self.evict(reg));
    }

    /// The same for those that the code just before the present branch does not make anyway.
    pub(super) fn make_constants_after_branch(&mut self) {
        for reg in self.demand.constants {
            let constant = self.demand.holder(reg);
            if constant.is_small() || !self.job.config.optimizes() || !self.is_just_used(constant) {
                self.evict(reg);
            }
        }
    }

    fn is_just_used(&self, value: Ref) -> bool {
        let before = self.records.before(self.position).iter().rev().take(CONSTANT_LOOKBEHIND);
        before
            .take_while(|it| !matches!(it.kind(), Kind::Bind | Kind::Call))
            .filter(|it| it.kind() == Kind::Operation)
            .any(|it| it.operation().first() == value || it.operation().second() == value)
    }

    /// Moves the demand on the occupied `reg` to one of `refuges`, or else evicts it.
    pub(super) fn displace(&mut self, reg: Reg, refuges: RegSet) {
        let (open, holder) = (self.demand.free & refuges & class_with(reg), self.holder(reg));
        if open.is_empty() || self.demand.constants.contains(reg) {
            return self.evict(reg);
        }
        let home = self.home_of(holder.record).filter(|&home| open.contains(home));
        let refuge = home.unwrap_or_else(|| self.best_of(open, RegSet::ALL));
        self.force(holder, refuge);
    }

    /// Demands `holder` in the free `reg`, and in no other.
    pub(super) fn force(&mut self, holder: Holder<'_>, reg: Reg) {
        if let Some(old) = holder.record.register() {
            self.release(old, holder.record);
            self.out.copy(old, reg, holder.record.value_type());
        }
        self.occupy(reg, holder);
    }

    pub(super) fn load_constant(&mut self, reg: Reg, constant: Ref) {
        self.out.load_constant(reg, self.records.constant(constant).unwrap_or(0));
    }
}
