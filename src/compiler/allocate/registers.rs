//! What the registers hold, and the steps by which the demand on them changes.

use super::Allocator;
use super::choice::COMPACT;
use super::roles::{class_of, class_with, is_float};
use crate::abi::SCRATCH;
use crate::compiler::record::{Field, Op, Record, Ref, VariableRecord, flag};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{SHAPES, ZERO_REGISTER, addend_fits, load_immediate, primitive};
use crate::{Feature, Reg, Type};

/// In a tag: the rest of it is the register that has it now, and not only the last that did.
pub(super) const IN_REGISTER: u8 = 0x80;

/// Stands for no register. It is never free.
pub(super) const NO_REGISTER: Reg = ZERO_REGISTER;

/// A variable, a constant, or a value for which no variable stands.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub at: Ref,
    pub record: &'a Record,
}

impl Record {
    #[inline(always)]
    pub(super) fn last_register(&self) -> Reg {
        register(self.tag.get().into())
    }

    #[inline(always)]
    pub(super) fn register(&self) -> Option<Reg> {
        (self.tag.get().cast_signed() < 0).then(|| self.last_register())
    }

    /// From here back, its variable no longer stands for it.
    #[inline(always)]
    fn detach(&self) {
        self.unmark(flag::ALIAS);
        self.end.set(Ref::NONE);
    }
}

impl<'a> Allocator<'a> {
    /// What the occupied `reg` holds.
    #[inline(always)]
    pub(super) fn holder(&self, reg: Reg) -> &'a Field {
        self.contents.holders.of(reg)
    }

    #[inline(always)]
    pub(super) fn named(&self, at: Ref) -> Holder<'a> {
        Holder { at, record: self.records.at(at) }
    }

    #[inline(always)]
    pub(super) fn occupied(&self) -> RegSet {
        self.allocatable - self.free
    }

    /// What stands here for `value`.
    #[inline(never)]
    pub(super) fn stand_in(&self, value: Ref) -> Holder<'a> {
        self.stand_in_line(self.named(value))
    }

    #[inline(always)]
    fn stand_in_line(&self, value: Holder<'a>) -> Holder<'a> {
        let Holder { record, .. } = value;
        if !record.has(flag::ALIAS | flag::PROMOTED) {
            return value;
        }
        let is_promoted = record.has(flag::PROMOTED);
        let variable = self.named(if is_promoted { &record.end } else { &record.c }.get());
        if is_promoted
            || (variable.record.has(flag::READ) && self.position <= record.end.get().previous())
        {
            return variable;
        }
        record.detach();
        value
    }

    /// Demands `at` in the free `reg`, and gives that back.
    #[inline(never)]
    pub(super) fn occupy(&mut self, reg: Reg, at: Ref) -> Reg {
        self.occupy_in_line(reg, at)
    }

    #[inline(always)]
    pub(super) fn occupy_in_line(&mut self, reg: Reg, at: Ref) -> Reg {
        match self.records.get(at) {
            Some(record) => {
                if record.is_constant() {
                    self.constants |= RegSet::of(reg);
                }
                self.give(reg, Holder { at, record })
            }
            None => {
                self.constants |= RegSet::of(reg);
                self.contents.small_constant_tag(at).set(reg.index());
                self.take_for(reg, at)
            }
        }
    }

    #[inline(always)]
    pub(super) fn give(&mut self, reg: Reg, holder: Holder<'_>) -> Reg {
        holder.record.tag.set(reg.index() | IN_REGISTER);
        if !SHAPES.is_empty() {
            holder.record.mark(flag::ASSIGNED);
        }
        self.take_for(reg, holder.at)
    }

    #[inline(always)]
    fn take_for(&mut self, reg: Reg, at: Ref) -> Reg {
        self.free -= RegSet::of(reg);
        self.holder(reg).set(at);
        reg
    }

    /// Drops the demand on `reg`, which the code that is written next meets.
    #[inline(always)]
    pub(super) fn vacate(&mut self, reg: Reg) {
        self.free |= RegSet::of(reg) & self.allocatable;
        self.inner.written |= RegSet::of(reg);
    }

    /// `vacate`, for the register of `record`.
    #[inline(always)]
    pub(super) fn release(&mut self, record: &Record, reg: Reg) {
        record.tag.set(reg.index());
        self.vacate(reg);
    }

    /// Has `value` in a register. One that has none yet gets `hint` if that suits.
    ///
    /// This runs for nearly every operand, so it calls nothing that comes back to it.
    #[inline(never)]
    pub(super) fn read(&mut self, value: Ref, hint: Reg) -> Reg {
        let Some(record) = self.records.get(value) else { return self.read_small_constant(value) };
        let holder = self.stand_in_line(Holder { at: value, record });
        if let Some(reg) = holder.record.register() {
            return reg;
        }
        let open = self.free & class_of(holder.record.value_type());
        let reg = if holder.record.op().is_from_spec() && self.last_call < value {
            // A value in the register of a loop's variable is in the way of that variable's uses.
            if open.contains(hint)
                && (value.next() == self.position || !self.inner.kept.contains(hint))
            {
                hint
            } else {
                let handy = (open & COMPACT) - self.inner.kept - self.costly;
                let Some(reg) = handy.lowest_in_line() else {
                    return self.place(holder, value, hint);
                };
                reg
            }
        } else if holder.record.is_constant() {
            return self.place_constant(value, holder.record.last_register());
        } else {
            let own = register(holder.record.b.number());
            let is_received = holder.record.op() == Op::RECEIVE && self.last_call < value;
            if !is_received || !(open - self.inner.kept).contains(own) {
                return self.place(holder, value, hint);
            }
            own
        };
        self.give(reg, holder)
    }

    #[inline(never)]
    fn read_small_constant(&mut self, constant: Ref) -> Reg {
        if constant == Ref::ZERO {
            return ZERO_REGISTER;
        }
        let last = register(self.contents.small_constant_tag(constant).get().into());
        if self.constants.contains(last) && self.holder(last).get() == constant {
            return last;
        }
        self.place_constant(constant, last)
    }

    /// `read`, for an operand that must keep its register while others get theirs.
    #[inline(always)]
    pub(super) fn read_and_lock(&mut self, value: Ref, hint: Reg) -> Reg {
        let reg = self.read(value, hint);
        self.locked |= RegSet::of(reg);
        reg
    }

    #[inline(never)]
    pub(super) fn operand(&mut self, value: Ref) -> Reg {
        self.read_and_lock(value, NO_REGISTER)
    }

    /// Meets the demand for the present record's value, or for a variable, with the instruction that
    /// is written next. Gives the register for that to write, or `NO_REGISTER` if there is no demand.
    #[inline(never)]
    pub(super) fn define(&mut self, record: &'a Record) -> Reg {
        let record = self.stand_in_line(Holder { at: self.position, record }).record;
        if record.op() == Op::VARIABLE {
            let bit = VariableRecord(record).bit();
            self.inner.assigned |= bit;
            if self.at_home.meets(bit) {
                return self.define_and_store(record);
            }
        } else if record.end.get() != Ref::NONE {
            return self.define_and_store(record);
        }
        let Some(reg) = record.register() else { return NO_REGISTER };
        self.release(record, reg);
        reg
    }

    #[inline(never)]
    fn define_and_store(&mut self, record: &'a Record) -> Reg {
        let reg = record.register().unwrap_or_else(|| self.take_brief(record.value_type()));
        self.meet_slot(record, reg);
        self.release(record, reg);
        reg
    }

    /// Passes the assignment of `value` to `variable`.
    #[inline(never)]
    pub(super) fn assign(&mut self, variable: Ref, value: Ref) {
        let record = self.records.at(value);
        if record.has(flag::ALIAS) && record.c.get() == variable {
            record.detach();
        }
        let variable = self.records.at(variable);
        if variable.has(flag::READ) {
            self.copy(variable, value, record.has(flag::ALIAS));
        }
    }

    /// Meets the demand for the variable or the value `to` with `value`. If that `is_variable`, it
    /// may have a register that suits it better than that of `to`.
    #[inline(never)]
    pub(super) fn copy(&mut self, to: &'a Record, value: Ref, is_variable: bool) {
        if to.register().is_none() && self.is_wanted_in_slot(to) {
            let from = self.read(value, NO_REGISTER);
            self.note_assigned(to);
            return self.meet_slot(to, from);
        }
        match self.define(to) {
            NO_REGISTER => {}
            reg if is_variable => self.read_into(reg, value),
            reg => self.feed(reg, value),
        }
    }

    #[inline(never)]
    fn read_into(&mut self, reg: Reg, value: Ref) {
        let from = self.read(value, reg);
        self.copy_register(reg, from, self.records.at(value).value_type());
    }

    /// Puts `value` in `reg`, which is free, for code that is written already. It takes no other
    /// register, unless `reg` is not the allocator's to give.
    #[inline(never)]
    pub(super) fn feed(&mut self, reg: Reg, value: Ref) {
        self.inner.written |= RegSet::of(reg);
        let Some(record) = self.records.varying(value) else {
            return self.load_constant(reg, value);
        };
        let holder = self.stand_in_line(Holder { at: value, record });
        if holder.record.register().is_some() || !self.allocatable.contains(reg) {
            return self.read_into(reg, value);
        }
        self.give(reg, holder);
    }

    /// Meets the demand on the occupied `reg` from a slot, or by making its constant.
    #[inline(never)]
    pub(super) fn evict(&mut self, reg: Reg) {
        let Holder { at, record } = self.named(self.holder(reg).get());
        self.release(record, reg);
        if record.is_constant() {
            self.constants -= RegSet::of(reg);
            return self.load_constant(reg, at);
        }
        self.reload(record, reg);
    }

    /// Moves the demand on the occupied `reg` to one of `refuges`, or else evicts it.
    #[inline(never)]
    pub(super) fn displace(&mut self, reg: Reg, refuges: RegSet) {
        let open = self.free & refuges & class_with(reg);
        if open.is_empty() || self.constants.contains(reg) {
            return self.evict(reg);
        }
        let refuge = self.best_of(open, RegSet::ALL);
        self.force(self.holder(reg).get(), refuge);
    }

    /// Demands `at` in the free `reg`, and in no other.
    #[inline(never)]
    pub(super) fn force(&mut self, at: Ref, reg: Reg) {
        let record = self.records.at(at);
        if let Some(old) = record.register() {
            self.vacate(old);
            self.constants -= RegSet::of(old);
            self.copy_register(old, reg, record.value_type());
        }
        self.occupy(reg, at);
    }

    #[inline(never)]
    pub(super) fn copy_register(&mut self, to: Reg, from: Reg, ty: Type) {
        if to != from {
            self.code.emit(match ty {
                Type::F32 if is_float(ty) => primitive::copy_f32(to, from),
                Type::F64 if is_float(ty) => primitive::copy_f64(to, from),
                _ => primitive::copy(to, from),
            });
        }
    }

    #[inline(never)]
    pub(super) fn load_constant(&mut self, reg: Reg, constant: Ref) {
        let value = self.records.constant(constant).unwrap_or(0);
        if !Feature::F.is_built() || !reg.is_float() {
            self.load_number(reg, value);
        } else if value == 0 {
            self.code.emit(primitive::f32_from_bits(reg, ZERO_REGISTER));
        } else {
            self.code.emit(primitive::f32_from_bits(reg, SCRATCH));
            self.load_number(SCRATCH, value);
        }
    }

    /// Writes the instructions that the spec has for `value`.
    #[inline(never)]
    pub(super) fn load_number(&mut self, reg: Reg, value: i32) {
        load_immediate(&self.config.target, reg, value, |word| self.code.emit(word));
    }

    /// Loads a number as wide as a register.
    pub(super) fn load_wide_number(&mut self, reg: Reg, value: i64) {
        if !self.config.target.is_rv64() || i32::try_from(value).is_ok() {
            return self.load_number(reg, value as i32);
        }
        for &word in crate::asm::wide_constant(reg, value, &self.config.target).words().iter().rev()
        {
            self.code.emit(word);
        }
    }

    /// `to = from + addend`, at the width of a register. It may overwrite `temporary`.
    #[inline(never)]
    pub(super) fn add_constant(&mut self, to: Reg, from: Reg, addend: i32, temporary: Reg) {
        if !addend_fits(addend) {
            self.code.emit(primitive::add_register(to, from, temporary));
            self.load_number(temporary, addend);
        } else if addend != 0 || to != from {
            self.code.emit(primitive::add_immediate(to, from, addend));
        }
    }
}
