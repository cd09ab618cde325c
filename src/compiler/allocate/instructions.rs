//! Writes the instructions of the records that make values.

use super::Allocator;
use super::contents::NEIGHBOURS;
use super::registers::{class_of, is_float};
use super::slots::Slots;
use crate::abi::SCRATCH;
use crate::asm::Buffer;
use crate::compiler::function::Slot;
use crate::compiler::record::{Op, Record, Ref};
use crate::compiler::select::{encode, encode_plain};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{
    HAS_TIED_RULES, REGISTER_MASKS, RULES, Rule, ZERO_REGISTER, addend_fits, load_immediate,
    primitive, rule_property, split_offset,
};
use crate::{Feature, Reg, Type};

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn operation(&mut self, op: Op, record: &'a Record) {
        let Some(rule) = RULES.get(op.number()) else { return };
        self.locked = RegSet::EMPTY;
        if rule.properties & rule_property::PLAIN == 0 {
            return self.any_operation(record, rule);
        }
        let a = self.consume_in_line(record.a.get()).number() as i32;
        let b = if rule.registers & 2 == 0 {
            record.b.get().small_value()
        } else {
            self.consume_in_line(record.b.get()).number() as i32
        };
        let reading = core::mem::replace(&mut self.locked, RegSet::EMPTY);
        let result = self.choose_integer_result(record, reading);
        self.define(record, result);
        trace!(Pattern);
        self.code.emit(encode_plain(rule, [a, b, 0, result.number() as i32]));
    }

    #[inline(never)]
    fn any_operation(&mut self, record: &'a Record, rule: &Rule) {
        if rule.has_pairs() {
            return self.operation_in_pairs(record, rule);
        }
        let allowed =
            REGISTER_MASKS.get(usize::from(rule.mask())).map(|&mask| RegSet::from_mask(mask));
        let a = self.field(rule.registers & 1, record.a.get(), allowed);
        let b = self.field(rule.registers & 2, record.b.get(), allowed);
        // Otherwise `c` is zero, or a variable.
        let has_third = rule.registers & 4 != 0 || rule.shape().is_some();
        let c = if has_third { self.field(rule.registers & 4, record.c.get(), allowed) } else { 0 };
        if allowed.is_some() {
            let operands = [&record.a, &record.b, &record.c].into_iter().zip([1, 2, 4]);
            operands
                .filter(|(_, bit)| rule.registers & bit != 0)
                .for_each(|(operand, _)| self.release_if_done(operand.get()));
        }
        let mut result = 0;
        if let Some(ty) = rule.result() {
            let class = allowed.map_or(class_of(ty), |allowed| allowed & class_of(ty));
            self.reading = self.locked;
            if rule.properties & rule_property::EARLY_CLOBBER == 0 && rule.tied() > 2 {
                self.locked = RegSet::EMPTY;
            }
            let reg = match [a, b, c].get(usize::from(rule.tied())).filter(|_| HAS_TIED_RULES) {
                Some(&tied) => self.tied_result(
                    record,
                    class,
                    register(tied as u32 | u32::from(is_float(ty)) << 5),
                ),
                None => self.choose_result(record, class, self.reading),
            };
            self.define(record, reg);
            result = reg.number() as i32;
        } else {
            // There is no value to free.
            record.end.set(Ref::NONE);
        }
        trace!(Pattern);
        for step in rule.steps() {
            let word = encode(step, [a, b, c, result]);
            if rule.properties & rule_property::UNCOMPRESSED == 0 {
                self.code.emit(word);
            } else {
                self.code.emit_uncompressed(word);
            }
        }
    }

    /// An operand's register number, or its value if it is an immediate.
    #[inline(always)]
    fn field(&mut self, in_register: u8, operand: Ref, allowed: Option<RegSet>) -> i32 {
        match (in_register, allowed) {
            (0, _) => self.records.constant(operand).unwrap_or(0),
            (_, None) => self.consume(operand).number() as i32,
            (_, Some(allowed)) => self.use_register_among(operand, allowed).number() as i32,
        }
    }

    /// A register that holds what `tied` does, and that the instruction may overwrite.
    fn tied_result(&mut self, record: &Record, class: RegSet, tied: Reg) -> Reg {
        if (self.free() & class).contains(tied) {
            return tied;
        }
        let reg = self.choose_result(record, class, RegSet::EMPTY);
        self.touch(reg);
        self.copy_register(reg, tied, record.ty());
        reg
    }

    /// From here on `record` says where its value is, and no longer what its operands were.
    #[inline(always)]
    pub(super) fn define(&mut self, record: &Record, reg: Reg) {
        Slots::clear(record);
        record.tag.set(reg.index());
        self.holder(reg).set(self.position);
        self.occupied |= RegSet::of(reg);
        self.touch(reg);
    }

    /// The branch instruction of a record that tests a condition, with its operands locked.
    #[inline(never)]
    pub(super) fn test(&mut self, record: &Record) -> u32 {
        let Some(rule) = RULES.get(record.end.number() as usize) else { return 0 };
        let a =
            if rule.registers & 1 == 0 { 0 } else { self.use_register(record.a.get()).number() };
        let b =
            if rule.registers & 2 == 0 { 0 } else { self.use_register(record.b.get()).number() };
        rule.steps().first().map_or(0, |step| encode(step, [a as i32, b as i32, 0, 0]))
    }

    #[inline(never)]
    pub(super) fn structural_value(&mut self, record: &'a Record) {
        let (op, ty, c) = (record.op(), record.ty(), record.c.get());
        let variable = self.records.variable(c);
        let (wide, is_own_address) =
            (self.records.halves_constant(record), record.b.get() == Ref::ONE);
        self.reading = RegSet::EMPTY;
        let reg = self.choose_result(record, class_of(ty), RegSet::EMPTY);
        self.define(record, reg);
        trace!(Pattern);
        match op {
            Op::GET => self.load_slot(reg, Slot(variable.slot().number()), ty),
            Op::READ_REGISTER => self.copy_register(reg, register(c.index()), ty),
            Op::WIDE_CONSTANT if self.config.target.is_rv64() => {
                self.code.load_constant(reg, wide.unwrap_or(0) as i64)
            }
            _ => {
                let label = if is_own_address { super::START } else { self.landing() };
                self.code.load_label_address(reg, label);
            }
        }
    }

    /// The `GET` of a tracked variable takes over the places of the value that it had at the label.
    #[inline(always)]
    pub(super) fn get(&mut self, get: &'a Record) {
        let Some(var) = self.records.variable(get.c.get()).tracked() else {
            return self.structural_value(get);
        };
        let entry = self.state(var);
        get.a.set(entry.a.get());
        get.b.set(entry.b.get());
        get.tag.set(entry.tag.get());
        if let Some(reg) = self.register_of(entry) {
            self.holder(reg).set(self.position);
        }
        self.contents.current.of(var).set(self.position);
    }

    /// A select is a branch over a move.
    #[inline(never)]
    pub(super) fn select(&mut self, record: &Record) {
        let condition = self.records.at(self.position.previous());
        let mut skip_when = self.test(condition);
        let (mut kept, mut moved) = (record.a.get(), record.b.get());
        let dying_register = |value: Ref| {
            let value = self.records.at(value);
            self.register_of(value).filter(|&reg| {
                !value.is_constant()
                    && value.end.get() <= self.position
                    && self.allocatable.contains(reg)
            })
        };
        let (if_true, if_false) = (dying_register(kept), dying_register(moved));
        let preferred = match crate::compiler::analysis::Hint::of(record) {
            crate::compiler::analysis::Hint::Variable(var) => self.preferred(var),
            _ => None,
        };
        let mut reused = if_true;
        if if_false.is_some() && (if_true.is_none() || if_false == preferred) {
            (kept, moved, reused) = (moved, kept, if_false);
            skip_when = Buffer::invert_branch(skip_when);
        }
        let reg = reused.unwrap_or_else(|| {
            self.reading = self.locked;
            let reg = self.choose_result(record, class_of(record.ty()), RegSet::EMPTY);
            self.touch(reg);
            self.copy_to_register(reg, kept);
            reg
        });
        let skip = self.code.skip_if(skip_when);
        self.copy_to_register(reg, moved);
        self.code.end_skip(skip);
        self.release_operands(condition);
        self.release_operands(record);
        self.define(record, reg);
    }

    /// Copies `value` from wherever it is to `reg`, and changes no record of where things are.
    #[inline(never)]
    pub(super) fn copy_to_register(&mut self, reg: Reg, value: Ref) {
        let record = self.records.at(value);
        if record.is_constant() {
            match self.find_constant(value).filter(|_| !value.is_small()) {
                Some(from) => self.copy_register(reg, from, record.ty()),
                None => self.load_constant(reg, value),
            }
        } else if let Some(from) = self.register_of(record) {
            self.copy_register(reg, from, record.ty());
        } else {
            self.load_slot(reg, self.slots.slot_of(record).unwrap_or(Slot(0)), record.ty());
        }
    }

    #[inline(never)]
    pub(super) fn copy_register(&mut self, to: Reg, from: Reg, ty: Type) {
        if to != from {
            match ty {
                Type::F32 if is_float(ty) => self.code.emit(primitive::copy_f32(to, from)),
                Type::F64 if is_float(ty) => self.code.emit(primitive::copy_f64(to, from)),
                _ => self.code.emit_specialised(primitive::copy(to, from)),
            }
        }
    }

    /// Writes the instructions that the spec has for `constant`.
    #[inline(never)]
    pub(super) fn load_constant(&mut self, reg: Reg, constant: Ref) {
        let value = self.records.constant(constant).unwrap_or(0);
        if Feature::F.is_built() && reg.is_float() {
            let mut bits = ZERO_REGISTER;
            if value != 0 {
                bits = SCRATCH;
                self.code.load_i32(bits, value);
            }
            return self.code.emit(primitive::f32_from_bits(reg, bits));
        }
        load_immediate(&self.config.target, reg, value, |word| self.code.emit(word));
    }

    /// Puts `constant` in the free `reg`, where it stays until the register is wanted.
    #[inline(never)]
    pub(super) fn cache_constant(&mut self, reg: Reg, constant: Ref) {
        self.touch(reg);
        match self
            .records
            .get(constant)
            .filter(|record| !is_float(record.ty()))
            .and_then(|large| self.step_from_neighbour(reg, large.payload() as i32))
        {
            Some(word) => self.code.emit(word),
            None => self.load_constant(reg, constant),
        }
        self.holder(reg).set(constant);
        self.note_constant(reg, constant);
        self.occupied |= RegSet::of(reg);
        self.constants |= RegSet::of(reg);
        self.constants_changed();
    }

    /// An addition that makes `value` from the last constant of about its size, if that is still
    /// there. It is shorter than most large constants.
    #[inline(always)]
    fn step_from_neighbour(&self, reg: Reg, value: i32) -> Option<u32> {
        let (round, rest) = split_offset(value);
        let note = self.contents.neighbours.get((round as u32 >> 12) as usize % NEIGHBOURS)?;
        let from = register(note.replace(reg.index()).into());
        let other = self
            .records
            .constant(self.holder(from).get())
            .filter(|_| rest != 0 && self.constants.contains(from))?;
        let gap = value.checked_sub(other)?;
        addend_fits(gap).then(|| primitive::add_immediate(reg, from, gap))
    }

    /// `to = from + addend`, at the width of a register. It may overwrite `temporary`.
    #[inline(never)]
    pub(super) fn add_constant(&mut self, to: Reg, from: Reg, addend: i32, temporary: Reg) {
        if !addend_fits(addend) {
            self.code.load_i32(temporary, addend);
            self.code.emit(primitive::add_register(to, from, temporary));
        } else if addend != 0 || to != from {
            self.code.emit(primitive::add_immediate(to, from, addend));
        }
    }

    #[inline(always)]
    pub(super) fn check_range(&mut self, record: &Record) {
        let (root, addend) = (record.a.get(), record.c.get());
        let mut index = self.use_register(root);
        let limit = self.use_register(record.b.get());
        if addend != Ref::ZERO {
            let is_rv64 = self.config.target.is_rv64();
            let sum = match self.records.constant(addend).filter(|&addend| addend_fits(addend)) {
                Some(addend) if is_rv64 => primitive::add_immediate_word(SCRATCH, index, addend),
                Some(addend) => primitive::add_immediate(SCRATCH, index, addend),
                None if is_rv64 => primitive::add_word(SCRATCH, index, self.use_register(addend)),
                None => primitive::add_register(SCRATCH, index, self.use_register(addend)),
            };
            self.code.emit(sum);
            index = SCRATCH;
        }
        self.trap_if(primitive::branch_if_at_least(index, limit), record.tag.get());
        self.release_if_done(root);
    }
}
