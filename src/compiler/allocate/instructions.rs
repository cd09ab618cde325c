//! Writes the instructions of the records that make values.

use super::Allocator;
use super::code::JUMP;
use super::registers::NO_REGISTER;
use crate::Reg;
use crate::asm::word;
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::select::{encode, encode_plain, select};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{Rule, rule_property};
use crate::compiler::{Error, Operation};

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn operation(&mut self, op: Op, record: &'a Record) {
        let mut result = NO_REGISTER;
        if record.has(flag::ASSIGNS | flag::ALIAS | flag::PROMOTED) || record.end.get() != Ref::NONE
        {
            self.pass_own_assignment(record);
            result = self.define(record);
        } else if let Some(reg) = record.register() {
            self.vacate(reg);
            result = reg;
        }
        if result == NO_REGISTER && !record.has(flag::EFFECT) && !self.has_demanded_pair() {
            return;
        }
        let Some(rule) = self.select_rule(op, record) else { return };
        if rule.properties & rule_property::PLAIN == 0 || result == NO_REGISTER {
            return self.any_operation(record, rule, result);
        }
        let (a, b) = (record.a.get(), record.b.get());
        let (a, b) = if rule.registers & 2 == 0 {
            (self.read(a, result).number() as i32, b.small_value())
        } else {
            // The earlier operand is the likelier to have a register of its own in mind.
            let earlier = self.read(a.min(b), result);
            self.locked = RegSet::of(earlier);
            let later = self.read(a.max(b), result);
            let (a, b) = if a < b { (earlier, later) } else { (later, earlier) };
            (a.number() as i32, b.number() as i32)
        };
        self.code.emit(encode_plain(rule, [a, b, 0, result.number() as i32]));
        trace!(Pattern);
    }

    /// Passes the assignment that the present record carries. There is nothing to do while its
    /// variable still stands for it.
    #[inline(always)]
    pub(super) fn pass_own_assignment(&mut self, record: &Record) {
        if record.has(flag::ASSIGNS) && !record.has(flag::ALIAS) {
            self.assign(record.c.get(), self.position);
        }
    }

    #[inline(never)]
    fn any_operation(&mut self, record: &'a Record, rule: &Rule, mut result: Reg) {
        if rule.is_constrained() {
            return self.constrained_operation(record, rule, result);
        }
        if let (NO_REGISTER, Some(ty)) = (result, rule.result()) {
            result = self.take_brief(ty);
            self.vacate(result);
        }
        let mut reserved = RegSet::EMPTY;
        if rule.properties & rule_property::EARLY_CLOBBER != 0 {
            reserved = self.reserve(RegSet::of(result));
        }
        let a = self.field(rule.registers & 1, record.a.get(), result);
        let b = self.field(rule.registers & 2, record.b.get(), result);
        let c = self.field(rule.registers & 4, record.c.get(), result);
        self.free |= reserved;
        self.write_rule(rule, [a, b, c, result.number() as i32]);
    }

    /// Keeps operands out of those of `registers` that are free, and gives those to be freed again.
    #[inline(always)]
    pub(super) fn reserve(&mut self, registers: RegSet) -> RegSet {
        let reserved = registers & self.free;
        self.locked |= registers;
        self.free -= registers;
        reserved
    }

    /// Finds the rule of `op` for `record`, whose operands become the rule's.
    #[inline(always)]
    fn select_rule(&mut self, op: Op, record: &Record) -> Option<&'static Rule> {
        let Some(rule) = select(self.records, &self.config.predicates, op, record) else {
            // The generator proves that every legal operation has a rule.
            self.fail(Error::Unsupported(Operation::Select));
            return None;
        };
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        super::intent::note_rule(self.records, rule, record);
        Some(rule)
    }

    #[inline(never)]
    pub(super) fn write_rule(&mut self, rule: &Rule, fields: [i32; 4]) {
        for step in rule.steps().iter().rev() {
            let word = encode(step, fields);
            if rule.properties & rule_property::UNCOMPRESSED == 0 {
                self.code.emit(word);
            } else {
                trace!(Word(word));
                self.code.put_word(word);
            }
        }
        trace!(Pattern);
    }

    /// An operand's register number, or its value if it is an immediate.
    #[inline(never)]
    fn field(&mut self, in_register: u8, operand: Ref, hint: Reg) -> i32 {
        if in_register == 0 {
            return self.records.constant(operand).unwrap_or(0);
        }
        self.read_and_lock(operand, hint).number() as i32
    }

    /// The branch instruction of a record that tests a condition, with its operands locked.
    #[inline(never)]
    pub(super) fn test(&mut self, record: &Record) -> u32 {
        let c = record.c.get();
        let Some(rule) = self.select_rule(Op(record.tag.get().into()).branch(), record) else {
            return JUMP;
        };
        record.c.set(c);
        let a = self.field(rule.registers & 1, record.a.get(), NO_REGISTER);
        let b = self.field(rule.registers & 2, record.b.get(), NO_REGISTER);
        rule.steps().first().map_or(JUMP, |step| encode(step, [a, b, 0, 0]))
    }

    #[inline(never)]
    pub(super) fn structural_value(&mut self, record: &'a Record) {
        let reg = self.define(record);
        if reg == NO_REGISTER {
            return;
        }
        if record.op() == Op::READ_REGISTER {
            return self.copy_register(reg, register(record.c.number()), record.value_type());
        }
        if record.op() == Op::WIDE_CONSTANT && self.config.target.is_rv64() {
            self.load_wide_number(reg, self.records.halves_constant(record).unwrap_or(0) as i64);
        } else if record.b.get() == Ref::ONE {
            self.load_wide_number(reg, self.code.address.get() as i64);
        } else {
            self.write_landing(reg);
        }
        trace!(Pattern);
    }

    /// A select is a branch over a move.
    #[inline(never)]
    pub(super) fn select(&mut self, record: &'a Record) {
        self.pass_own_assignment(record);
        let reg = self.define(record);
        if reg == NO_REGISTER {
            return;
        }
        // The better an operand is to compute in the result's register, the higher its rank.
        let rank = |value: Ref| match self.stand_in(value).record {
            record if record.is_constant() || record.register().is_some() => 0,
            record => 1 + u32::from(record.last_register() == reg),
        };
        let (mut kept, mut moved) = (record.a.get(), record.b.get());
        let (rank_true, rank_false) = (rank(kept), rank(moved));
        if rank_false > rank_true {
            (kept, moved) = (moved, kept);
        }
        let is_in_place = rank_true | rank_false != 0;
        if is_in_place {
            self.feed(reg, kept);
        }
        let reserved = self.reserve(RegSet::of(reg));
        let from = self.records.varying(moved).map(|_| self.operand(moved));
        let mut skip_when = self.test(self.records.at(self.position.previous()));
        self.free |= reserved;
        if rank_false > rank_true {
            skip_when = word::invert_branch(skip_when);
        }
        let end = self.code.here();
        trace!(EndSkip);
        match from {
            Some(from) => self.copy_register(reg, from, record.value_type()),
            None => self.load_constant(reg, moved),
        }
        self.skip(skip_when, end);
        if !is_in_place {
            self.feed(reg, kept);
        }
    }
}
