//! Writes the instructions of the records that make values.

use super::Allocator;
use super::code::JUMP;
use super::registers::NO_HINT;
use crate::asm::word;
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::select::{encode, encode_plain, select};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{Rule, rule_property};
use crate::compiler::{Error, Operation};
use crate::{Reg, Type};

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn operation(&mut self, op: Op, record: &'a Record) {
        let holder = self.own(record);
        let is_demanded = self.register_of(holder).is_some() || self.is_wanted_in_slot(holder);
        if !is_demanded && !record.has(flag::EFFECT) && !self.has_demanded_pair() {
            return;
        }
        let Some(rule) = self.select_rule(op, record) else { return };
        if rule.is_constrained() {
            return self.constrained_operation(record, rule);
        }
        let mut result = NO_HINT;
        if let Some(ty) = rule.result {
            result = self.define(holder).unwrap_or_else(|| self.discard(ty));
        }
        let hint = if rule.properties & rule_property::EARLY_CLOBBER == 0 {
            result
        } else {
            self.locked = RegSet::of(result);
            NO_HINT
        };
        let (a, b) = (record.a.get(), record.b.get());
        // A value in the register of a loop's variable is in the way of that variable's uses.
        let is_kept = self.inner.kept.contains(hint);
        let hint_for = |operand: Ref| {
            if is_kept && operand.next() != self.position { NO_HINT } else { hint }
        };
        let (mut hint_a, hint_b) = (hint_for(a), hint_for(b));
        if is_kept && self.records.at(b).has(flag::ALIAS) {
            hint_a = NO_HINT;
        }
        let a = self.field(rule.registers & 1, a, hint_a);
        let b = self.field(rule.registers & 2, b, hint_b);
        if rule.properties & rule_property::PLAIN != 0 {
            self.code.emit(encode_plain(rule, [a, b, 0, result.number() as i32]));
            trace!(Pattern);
            return;
        }
        let c = self.field(rule.registers & 4, record.c.get(), NO_HINT);
        self.write_rule(rule, [a, b, c, result.number() as i32]);
    }

    /// Finds the rule of `op` for `record`, whose operands become the rule's.
    #[inline(always)]
    fn select_rule(&mut self, op: Op, record: &Record) -> Option<&'static Rule> {
        let Some((_number, rule)) = select(self.records, &self.config.predicates, op, record)
        else {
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

    /// A register for a result that nothing demands.
    #[inline(never)]
    pub(super) fn discard(&mut self, ty: Type) -> Reg {
        let reg = self.take_brief(ty);
        self.vacate(reg);
        reg
    }

    /// An operand's register number, or its value if it is an immediate.
    #[inline(always)]
    fn field(&mut self, in_register: u8, operand: Ref, hint: Reg) -> i32 {
        if in_register == 0 {
            self.records.constant(operand).unwrap_or(0)
        } else {
            self.read(operand, hint).number() as i32
        }
    }

    /// The branch instruction of a record that tests a condition, with its operands locked.
    #[inline(never)]
    pub(super) fn test(&mut self, record: &Record) -> u32 {
        let c = record.c.get();
        let Some(rule) = self.select_rule(Op(record.tag.get().into()).branch(), record) else {
            return JUMP;
        };
        record.c.set(c);
        let mut fields = [0; 4];
        for ((field, operand), bit) in fields.iter_mut().zip([&record.a, &record.b]).zip([1, 2]) {
            if rule.registers & bit != 0 {
                *field = self.read(operand.get(), NO_HINT).number() as i32;
            }
        }
        rule.steps().first().map_or(JUMP, |step| encode(step, fields))
    }

    #[inline(never)]
    pub(super) fn structural_value(&mut self, record: &'a Record) {
        let Some(reg) = self.define(self.own(record)) else { return };
        if record.op() == Op::READ_REGISTER {
            return self.copy_register(reg, register(record.c.number()), record.value_type());
        } else if record.op() == Op::WIDE_CONSTANT && self.config.target.is_rv64() {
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
        let Some(reg) = self.define(self.own(record)) else { return };
        // The better an operand is to compute in the result's register, the higher its rank.
        let rank = |value: Ref| match self.records.varying(value) {
            Some(record) => match self.stand_in(value, record) {
                holder if self.register_of(holder).is_some() => 0,
                holder => 1 + u32::from(holder.last_register() == reg),
            },
            None => 0,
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
        self.locked = RegSet::of(reg);
        let from = self.records.varying(moved).map(|_| self.read(moved, NO_HINT));
        let mut skip_when = self.test(self.records.at(self.position.previous()));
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
