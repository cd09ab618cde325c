//! What the registers hold, and the steps by which the demand on them changes.

use core::cell::Cell;

use super::Allocator;
use super::roles::is_float;
use crate::abi::SCRATCH;
use crate::compiler::record::{Field, Record, Ref, flag};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{ZERO_REGISTER, addend_fits, load_immediate, primitive};
use crate::{Feature, Reg, Type};

/// Small constants have no records, so those with the same low bits share a tag.
#[derive(Default)]
#[repr(align(4))]
pub(super) struct SmallConstantTags([Cell<u8>; 16]);

/// A hint that is never taken.
pub(super) const NO_HINT: Reg = ZERO_REGISTER;

/// A variable, or a value for which no variable stands.
#[derive(Clone, Copy)]
pub(super) struct Holder<'a> {
    pub at: Ref,
    pub record: &'a Record,
}

impl Holder<'_> {
    #[inline(always)]
    pub(super) fn last_register(self) -> Reg {
        register(self.record.tag.get().into())
    }
}

/// From here back, the variable of `value` no longer stands for it.
#[inline(always)]
pub(super) fn detach(value: &Record) {
    value.unmark(flag::ALIAS);
    value.end.set(Ref::NONE);
}

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn holder(&self, reg: Reg) -> &Field {
        self.holders.of(reg)
    }

    #[inline(always)]
    pub(super) fn named(&self, at: Ref) -> Holder<'a> {
        Holder { at, record: self.records.at(at) }
    }

    /// What stands here for the value `at`, whose record is `record`.
    #[inline(always)]
    pub(super) fn stand_in(&self, at: Ref, record: &'a Record) -> Holder<'a> {
        if record.has(flag::ALIAS | flag::PROMOTED) {
            self.variable_for(at, record)
        } else {
            Holder { at, record }
        }
    }

    #[inline(never)]
    fn variable_for(&self, at: Ref, record: &'a Record) -> Holder<'a> {
        if record.has(flag::PROMOTED) {
            return self.named(record.end.get());
        }
        let variable = self.named(record.c.get());
        if variable.record.has(flag::READ) && self.position <= record.end.get().previous() {
            return variable;
        }
        detach(record);
        Holder { at, record }
    }

    /// What stands for the value of the present record.
    #[inline(always)]
    pub(super) fn own(&self, record: &'a Record) -> Holder<'a> {
        self.stand_in(self.position, record)
    }

    #[inline(always)]
    pub(super) fn register_of(&self, holder: Holder<'_>) -> Option<Reg> {
        Some(holder.last_register()).filter(|&reg| self.holder(reg).get() == holder.at)
    }

    #[inline(always)]
    pub(super) fn free(&self) -> RegSet {
        self.allocatable - self.occupied
    }

    #[inline(always)]
    pub(super) fn tag_of(&self, at: Ref) -> &Cell<u8> {
        let small = &self.small_constant_tags.0;
        match self.records.get(at) {
            Some(record) => &record.tag,
            #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
            None => &small[at.index() as usize % small.len()],
        }
    }

    /// Demands `at` in the free `reg`.
    #[inline(never)]
    pub(super) fn occupy(&mut self, reg: Reg, at: Ref) {
        self.occupied |= RegSet::of(reg);
        self.holder(reg).set(at);
        self.tag_of(at).set(reg.index());
    }

    /// Drops the demand on `reg`, which the code that is written next meets.
    #[inline(always)]
    pub(super) fn vacate(&mut self, reg: Reg) {
        self.holder(reg).set(Ref::NONE);
        self.occupied -= RegSet::of(reg);
        self.inner.written |= RegSet::of(reg);
    }

    /// Has `value` in a register, which is locked. One that has none yet gets `hint` if it can.
    #[inline(never)]
    pub(super) fn read(&mut self, value: Ref, hint: Reg) -> Reg {
        let Some(record) = self.records.varying(value) else { return self.read_constant(value) };
        let holder = self.stand_in(value, record);
        let Some(reg) = self.register_of(holder) else { return self.place(holder, value, hint) };
        self.locked |= RegSet::of(reg);
        reg
    }

    /// Meets the demand for `holder` with the instruction that is written next, and gives the
    /// register for that to write. There is none if nothing demands it.
    #[inline(never)]
    pub(super) fn define(&mut self, holder: Holder<'a>) -> Option<Reg> {
        let mut reg = self.register_of(holder);
        if self.is_wanted_in_slot(holder) {
            let from = reg.unwrap_or_else(|| self.take_brief(holder.record.value_type()));
            self.meet_slot(holder, from);
            reg = Some(from);
        }
        self.note_assigned(holder);
        self.vacate(reg?);
        reg
    }

    /// Passes the assignment of `value` to `variable`.
    #[inline(never)]
    pub(super) fn assign(&mut self, variable: Ref, value: Ref) {
        let record = self.records.at(value);
        if record.has(flag::ALIAS) && record.c.get() == variable {
            detach(record);
        }
        let variable = self.named(variable);
        if variable.record.has(flag::READ) {
            self.copy(variable, value);
        }
    }

    /// Meets the demand for `to` with `value`.
    #[inline(never)]
    pub(super) fn copy(&mut self, to: Holder<'a>, value: Ref) {
        if self.register_of(to).is_none() && self.is_wanted_in_slot(to) {
            let from = self.read(value, NO_HINT);
            self.note_assigned(to);
            self.meet_slot(to, from);
        } else if let Some(reg) = self.define(to) {
            if self.records.varying(value).is_none() {
                return self.load_constant(reg, value);
            }
            let from = self.read(value, reg);
            self.copy_register(reg, from, to.record.value_type());
        }
        self.locked = RegSet::EMPTY;
    }

    /// Puts `value` in `reg`, which is free, for code that is written already. It takes no other
    /// register, unless `reg` is not the allocator's to give.
    #[inline(never)]
    pub(super) fn feed(&mut self, reg: Reg, value: Ref) {
        let Some(record) = self.records.varying(value) else {
            self.inner.written |= RegSet::of(reg);
            return self.load_constant(reg, value);
        };
        let holder = self.stand_in(value, record);
        if self.register_of(holder).is_none() && self.allocatable.contains(reg) {
            holder.record.mark(flag::ASSIGNED);
            return self.occupy(reg, holder.at);
        }
        let from = self.read(value, NO_HINT);
        self.inner.written |= RegSet::of(reg);
        self.copy_register(reg, from, record.value_type());
    }

    /// Meets the demand on the occupied `reg` from a slot, or by making its constant.
    #[inline(never)]
    pub(super) fn evict(&mut self, reg: Reg) {
        let at = self.holder(reg).get();
        self.vacate(reg);
        if self.constants.contains(reg) {
            self.constants -= RegSet::of(reg);
            self.load_constant(reg, at);
        } else {
            self.reload(self.named(at), reg);
        }
    }

    /// Moves the demand on the occupied `reg` to one of `refuges`, or else evicts it.
    #[inline(never)]
    pub(super) fn displace(&mut self, reg: Reg, refuges: RegSet) {
        let open = (self.free() & refuges & super::roles::class_with(reg)) - self.locked;
        if open.is_empty() || self.constants.contains(reg) {
            return self.evict(reg);
        }
        let refuge = self.best_of(open, RegSet::ALL);
        self.force(self.named(self.holder(reg).get()), refuge);
    }

    /// Demands `holder` in the free `reg`, and in no other.
    #[inline(never)]
    pub(super) fn force(&mut self, holder: Holder<'a>, reg: Reg) {
        if let Some(old) = self.register_of(holder) {
            self.vacate(old);
            self.copy_register(old, reg, holder.record.value_type());
        }
        self.occupy(reg, holder.at);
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
