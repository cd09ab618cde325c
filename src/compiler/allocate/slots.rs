//! Slots in the frame, for values that lose their registers.
//!
//! A slot is made the first time that its *owner* needs one. Each tracked variable is an owner,
//! and its slot, its *home*, is where a map expects it if not in a register. Further owners lend
//! their slots to other values. A value keeps its slot in `a` and the owner in `b`.

use super::registers::is_float;
use super::{Allocator, NO_REGISTER};
use crate::abi::{RETURN_ADDRESS, STACK_POINTER};
use crate::compiler::Config;
use crate::compiler::analysis::Variables;
use crate::compiler::function::{Function, Slot};
use crate::compiler::record::{Field, Record, Ref, VariableRecord};
use crate::compiler::sets::{RegSet, Var, VarSet};
use crate::compiler::tables::{ZERO_REGISTER, offset_fits, primitive, split_offset};
use crate::{Reg, Type};

const LENDERS: u32 = u32::BITS;
/// Stands for no slot and for no owner.
const NOTHING: u32 = 0xffff;

pub(super) struct Slots<'a> {
    /// The slot of each owner: variables first.
    owned: &'a [Field],
    variables: u32,
    busy_homes: VarSet,
    busy_lenders: u32,
    /// The lenders that have a slot yet.
    known_lenders: u32,
    count: u32,
    /// The offset of the first from the stack pointer, and the size of each.
    start: u32,
    size: u32,
}

impl<'a> Slots<'a> {
    pub(super) fn owners(variables: u32) -> usize {
        variables.wrapping_add(LENDERS) as usize
    }

    pub(super) fn new(
        owned: &'a [Field],
        variables: &Variables<'_>,
        function: &Function<'_>,
        config: &Config,
    ) -> Self {
        owned.iter().take(variables.count as usize).for_each(|slot| slot.set_number(NOTHING));
        let size = config.word_bytes().max(config.float_bytes());
        Slots {
            owned,
            variables: variables.count,
            busy_homes: VarSet::EMPTY,
            busy_lenders: 0,
            known_lenders: 0,
            count: variables.in_memory,
            start: function.slot_bytes.wrapping_add(size.wrapping_sub(1)) & size.wrapping_neg(),
            size,
        }
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    /// The offset of `slot` from the stack pointer.
    pub(super) fn offset(&self, slot: Slot) -> u32 {
        self.start.wrapping_add(slot.0.wrapping_mul(self.size))
    }

    fn fresh(&mut self) -> u32 {
        self.count = self.count.wrapping_add(1);
        self.count.wrapping_sub(1)
    }

    #[inline(always)]
    pub(super) fn home(&mut self, var: Var) -> Slot {
        let Some(slot) = self.owned.get(var.0 as usize) else { return Slot(0) };
        if slot.number() == NOTHING {
            slot.set_number(self.fresh());
        }
        Slot(slot.number())
    }

    pub(super) fn is_home_busy(&self, var: Var) -> bool {
        self.busy_homes.contains(var)
    }

    /// A slot that no live value is in, and its owner. When all lenders are busy, it is a new one
    /// that is never reused.
    #[inline(never)]
    pub(super) fn spare(&mut self) -> (Slot, u32) {
        let lender = self.busy_lenders.trailing_ones();
        let owner = self.variables.wrapping_add(lender);
        let Some(slot) = self.owned.get(owner as usize) else {
            return (Slot(self.fresh()), NOTHING);
        };
        if lender == self.known_lenders {
            self.known_lenders = lender.wrapping_add(1);
            slot.set_number(self.fresh());
        }
        (Slot(slot.number()), owner)
    }

    #[inline(always)]
    pub(super) fn clear(value: &Record) {
        value.a.set_number(NOTHING);
        value.b.set_number(NOTHING);
    }

    #[inline(always)]
    pub(super) fn slot_of(&self, value: &Record) -> Option<Slot> {
        Some(Slot(value.a.number())).filter(|slot| slot.0 != NOTHING)
    }

    /// The variable in whose home `value` is.
    #[inline(always)]
    pub(super) fn home_owner(&self, value: &Record) -> Option<Var> {
        Some(Var(value.b.number())).filter(|var| var.0 < self.variables)
    }

    /// Whether `value`, which may be a constant, is in the home of `var`.
    #[inline(always)]
    pub(super) fn is_at_home(&self, value: &Record, var: Var) -> bool {
        value.b.number() == var.0 && !value.is_constant()
    }

    #[inline(never)]
    pub(super) fn put_at_home(&mut self, value: &Record, var: Var) -> Slot {
        let slot = self.home(var);
        self.busy_homes.insert(var);
        value.a.set_number(slot.0);
        value.b.set_number(var.0);
        slot
    }

    /// Gives `value` a slot: the home of `var` if that is free.
    pub(super) fn put(&mut self, value: &Record, var: Option<Var>) -> Slot {
        if let Some(var) = var.filter(|&var| !self.is_home_busy(var)) {
            return self.put_at_home(value, var);
        }
        let (slot, owner) = self.spare();
        if owner != NOTHING {
            self.busy_lenders |= 1u32.wrapping_shl(owner.wrapping_sub(self.variables));
        }
        value.a.set_number(slot.0);
        value.b.set_number(owner);
        slot
    }

    #[inline(always)]
    pub(super) fn release(&mut self, value: &Record) {
        if !value.b.is_negative() {
            self.release_owned(value);
        }
    }

    #[inline(never)]
    fn release_owned(&mut self, value: &Record) {
        let owner = value.b.number();
        match owner.checked_sub(self.variables) {
            None => self.busy_homes.remove(Var(owner)),
            Some(lender) => self.busy_lenders &= !1u32.wrapping_shl(lender),
        }
        Slots::clear(value);
    }

    pub(super) fn release_all(&mut self) {
        (self.busy_homes, self.busy_lenders) = (VarSet::EMPTY, 0);
    }
}

impl<'a> Allocator<'a> {
    /// Empties the occupied `reg`, after making sure that its value can be had again.
    #[inline(never)]
    pub(super) fn evict(&mut self, reg: Reg) {
        if !self.constants.contains(reg) {
            self.spill(reg);
        }
        self.vacate(reg);
    }

    /// Stores the value in `reg`, unless it is in a slot already.
    #[inline(never)]
    pub(super) fn spill(&mut self, reg: Reg) {
        let value = self.holder(reg).get();
        let record = self.records.at(value);
        if self.slots.slot_of(record).is_none() {
            let slot = self.find_slot(value);
            self.store_slot(reg, slot, record.ty());
        }
    }

    /// Gives `value` a slot, if possible the home of a variable that has it or soon will.
    #[inline(never)]
    pub(super) fn find_slot(&mut self, value: Ref) -> Slot {
        self.ensure_frame();
        let currents = self.contents.current.0.get(..self.variables.count as usize).unwrap_or(&[]);
        let var = currents.iter().position(|now| now.get() == value).map(|at| Var(at as u32));
        self.slots.put(self.records.at(value), var)
    }

    /// Loads `value` from its slot into the free `reg`.
    #[inline(never)]
    pub(super) fn reload(&mut self, reg: Reg, value: Ref) {
        self.occupy(reg, value);
        let record = self.records.at(value);
        self.load_slot(reg, self.slots.slot_of(record).unwrap_or(Slot(0)), record.ty());
    }

    #[inline(never)]
    pub(super) fn load_slot(&mut self, reg: Reg, slot: Slot, ty: Type) {
        let (base, offset) =
            self.frame_address(self.slots.offset(slot).wrapping_add(self.stack_bias));
        self.load(reg, base, offset, ty);
    }

    #[inline(never)]
    pub(super) fn store_slot(&mut self, reg: Reg, slot: Slot, ty: Type) {
        let (base, offset) =
            self.frame_address(self.slots.offset(slot).wrapping_add(self.stack_bias));
        self.store(reg, base, offset, ty);
    }

    #[inline(always)]
    fn frame_address(&mut self, offset: u32) -> (Reg, i32) {
        if offset_fits(offset as i32) {
            return (STACK_POINTER, offset as i32);
        }
        let (high, low) = split_offset(offset as i32);
        self.will_save(RegSet::of(RETURN_ADDRESS));
        self.add_constant(RETURN_ADDRESS, STACK_POINTER, high, RETURN_ADDRESS);
        (RETURN_ADDRESS, low)
    }

    /// Loads a whole integer register, or a float of type `ty`.
    #[inline(never)]
    pub(super) fn load(&mut self, reg: Reg, base: Reg, offset: i32, ty: Type) {
        self.code.emit(match ty {
            Type::F32 if is_float(ty) => primitive::load_f32(reg, base, offset),
            Type::F64 if is_float(ty) => primitive::load_f64(reg, base, offset),
            _ if self.config.target.is_rv64() => primitive::load_i64(reg, base, offset),
            _ => primitive::load_i32(reg, base, offset),
        });
    }

    #[inline(never)]
    pub(super) fn store(&mut self, reg: Reg, base: Reg, offset: i32, ty: Type) {
        self.code.emit(match ty {
            Type::F32 if is_float(ty) => primitive::store_f32(reg, base, offset),
            Type::F64 if is_float(ty) => primitive::store_f64(reg, base, offset),
            _ if self.config.target.is_rv64() => primitive::store_i64(reg, base, offset),
            _ => primitive::store_i32(reg, base, offset),
        });
    }

    /// Assigns to a variable that lives in its slot.
    #[inline(never)]
    pub(super) fn store_variable(&mut self, variable: VariableRecord<'_>, value: Ref) {
        self.write_slot(Slot(variable.slot().number()), value);
        // A value that carries its own assignments is freed after the last of them.
        if value != self.position {
            self.release_if_done(value);
        }
    }

    /// Starts the variables that can be read before they are assigned.
    pub(super) fn zero_variables(&mut self, live: VarSet) {
        for var in live {
            let (entry, state) = (self.entry_value(var), self.state(var));
            self.contents.current.of(var).set(Ref::ZERO);
            if is_float(state.ty()) {
                let reg = self.take(super::registers::FLOATS, super::choice::Purpose::Lasting);
                self.reset_entry_value(var);
                self.occupy(reg, entry);
                let is_double = state.ty() == Type::F64;
                self.code.emit(if is_double {
                    primitive::zero_f64(reg)
                } else {
                    primitive::f32_from_bits(reg, ZERO_REGISTER)
                });
            }
        }
    }

    pub(super) fn zero_variables_in_memory(&mut self) {
        let (start, end) =
            (self.slots.offset(Slot(0)), self.slots.offset(Slot(self.variables.in_memory)));
        let mut at = start;
        while at < end {
            let (base, offset) = self.frame_address(at);
            at = at.wrapping_add(self.config.word_bytes());
            self.store(ZERO_REGISTER, base, offset, Type::I32);
        }
    }

    /// Makes the record of `var` its current value, which is nowhere yet.
    #[inline(always)]
    pub(super) fn reset_entry_value(&self, var: Var) -> &'a Record {
        let state = self.state(var);
        Slots::clear(state);
        state.tag.set(NO_REGISTER);
        self.contents.current.of(var).set(self.entry_value(var));
        state
    }
}
