//! Writes the instructions of the records that make values.

use super::Allocator;
use crate::Reg;
use crate::abi::SCRATCH;
use crate::asm::word;
use crate::compiler::emit::JUMP;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref, Seat, Whereabouts};
use crate::compiler::roles::NO_REGISTER;
use crate::compiler::select::{Match, encode, select};
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{primitive, property, rule_property};
use crate::compiler::{Error, Operation};

impl Record {
    pub(super) fn is_load(&self) -> bool {
        self.kind() == Kind::Operation && self.operation().op().has(property::READS_MEMORY)
    }
}

impl<'a> Allocator<'a> {
    pub(super) fn operation(&mut self, record: &'a Record) {
        let result = self.define(record);
        if result == NO_REGISTER && !record.has(Flags::EFFECT) && !self.has_demanded_pair() {
            return;
        }
        if record.has(Flags::LOOSE) && !self.relies_on_guards() {
            return self.loose_access(record, result);
        }
        if !self.demand.constants.is_empty() && record.is_load() {
            self.fill_wait_for(result);
        }
        let Some(found) = &self.select_rule(record.operation().op(), record) else { return };
        if found.rule.is_constrained() {
            return self.constrained_operation(found, result);
        }
        let fields = self.fields(found, result);
        self.write_rule(found, &fields);
    }

    /// Makes a small constant in the cycle that the load of `result` would waste. At worst, earlier code
    /// makes it too.
    fn fill_wait_for(&mut self, result: Reg) {
        let mut constants = self.demand.constants;
        if self.out.waits_for(result)
            && let Some(reg) = constants.find(|&reg| self.demand.holder(reg).is_small())
        {
            self.evict(reg);
        }
    }

    fn select_rule(&mut self, op: Op, record: &Record) -> Option<Match> {
        let (a, b, c) = match record.kind() {
            Kind::Operation => {
                let operation = record.operation();
                (operation.first(), operation.second(), operation.third())
            }
            _ => (record.test().left(), record.test().right(), Ref::ZERO),
        };
        let found = select(self.records, &self.job.config.predicates, op, record.ty(), [a, b, c]);
        if found.is_none() {
            // The generator proves that every legal operation has a rule.
            self.out.fail(Error::Unsupported(Operation::Select));
        }
        found
    }

    /// Gives registers to the operands of a rule whose result is demanded in `result`, if anywhere.
    fn fields(&mut self, found: &Match, mut result: Reg) -> [i32; 4] {
        let Match { rule, captures: [a, b, c] } = *found;
        if let (NO_REGISTER, Some(ty)) = (result, rule.result()) {
            result = self.take_brief(ty);
        }
        let mut reserved = RegSet::EMPTY;
        if rule.properties & rule_property::EARLY_CLOBBER != 0 {
            reserved = self.demand.reserve(RegSet::of(result));
        }
        let is_register = |number: u8| rule.registers >> number & 1 != 0;
        // The earlier operand is the likelier to have a register of its own in mind.
        let early = (b < a && is_register(1)).then(|| self.operand(b, result));
        let first = is_register(0)
            .then(|| self.hoisted_address(a).unwrap_or_else(|| self.operand(a, result)));
        let second = early.or_else(|| is_register(1).then(|| self.operand(b, result)));
        let third = (rule.has_third() && is_register(2)).then(|| self.operand(c, result));
        self.demand.free |= reserved;
        let field = |reg: Option<Reg>, operand| match reg {
            Some(reg) => reg.number() as i32,
            None => self.records.constant(operand).unwrap_or(0),
        };
        let c = if rule.has_third() { field(third, c) } else { 0 };
        [field(first, a), field(second, b), c, result.number() as i32]
    }

    #[inline(always)]
    pub(super) fn write_rule(&mut self, found: &Match, fields: &[i32; 4]) {
        for step in found.rule.steps().iter().rev() {
            if found.rule.properties & rule_property::UNCOMPRESSED == 0 {
                self.out.emit(encode(step, *fields));
            } else {
                self.out.emit_exactly(encode(step, *fields));
            }
        }
        self.note_pattern(found);
    }

    /// A load or a store that tests its address, and goes byte by byte out of line if it must.
    #[inline(never)]
    fn loose_access(&mut self, record: &'a Record, result: Reg) {
        let op = record.operation().op();
        let Some(whole) = self.select_rule(op, record) else { return };
        let Some(bytes) = self.select_rule(op.unaligned(), record) else { return };
        if bytes.rule.is_constrained() {
            return self.constrained_operation(&bytes, result);
        }
        let fields = self.fields(&bytes, result);
        let is_alike = whole.captures == bytes.captures
            && whole.rule.registers == bytes.rule.registers
            && (bytes.captures[0], bytes.rule.registers & 1) == (record.operation().first(), 1);
        if !is_alike || whole.rule.is_constrained() {
            // A user's own pattern.
            return self.write_rule(&bytes, &fields);
        }
        let end = self.out.here();
        let aside = self.out.begin_aside();
        self.out.jump(end);
        self.write_rule(&bytes, &fields);
        let slow = self.out.end_aside(aside);
        self.write_rule(&whole, &fields);
        let pointer = register(fields[0] as u32);
        let is_word = record.is(Op::LOAD) || record.is(Op::STORE);
        self.out.branch(primitive::branch_if_not_zero(SCRATCH), slow);
        self.out.emit(primitive::and_immediate(SCRATCH, pointer, if is_word { 3 } else { 1 }));
    }

    /// The branch instruction of a record that tests a condition, with its operands locked. It is to
    /// be written next.
    pub(super) fn test(&mut self, record: &Record) -> u32 {
        let Some(found) = self.select_rule(record.test().comparison().branch(), record) else {
            return JUMP;
        };
        let fields = self.fields(&found, NO_REGISTER);
        self.note_test(&found);
        found.rule.steps().first().map_or(JUMP, |step| encode(step, fields))
    }

    #[allow(clippy::needless_return, reason = "they skip the trace, if that is built")]
    pub(super) fn structural_value(&mut self, record: &'a Record) {
        let reg = self.define(record);
        match record.kind() {
            _ if reg == NO_REGISTER => return,
            Kind::ReadRegister => {
                return self.out.copy(reg, record.fixed().register(), record.value_type());
            }
            Kind::WideConstant if self.job.config.target.is_rv64() => {
                let bits = self.records.wide_constant(record.pair()).unwrap_or(0);
                self.out.load_wide_number(reg, bits as i64);
            }
            // The view asserts the kind.
            _ => match record.address().of() {
                Whereabouts::Function => {
                    self.out.load_wide_number(reg, self.own_address().get() as i64)
                }
                Whereabouts::Landing => self.write_landing(reg),
            },
        }
        trace!(Computed);
    }

    pub(super) fn write_register(&mut self, record: &'a Record) {
        let (reg, value) = (record.fixed().register(), self.named(record.taker().value()));
        // What one instruction makes just for this, it can make in place.
        if value.record.kind() == Kind::Operation
            && self
                .records
                .range(value.at.next(), self.position)
                .iter()
                .all(|it| it.kind().only_describes())
            && !value.record.has(Flags::ALIAS | Flags::PROMOTED | Flags::ASSIGNS | Flags::LOOSE)
            && value.record.register().is_none()
            && (value.record.is(Op::ADD) || self.is_one_instruction(value.record))
        {
            value.record.tenant().set_seat(Seat::taken(reg));
        } else {
            self.feed(reg, value.at);
        }
    }

    fn is_one_instruction(&mut self, record: &Record) -> bool {
        self.select_rule(record.operation().op(), record).is_some_and(|Match { rule, .. }| {
            rule.steps().len() == 1
                && !rule.is_constrained()
                && rule.properties & rule_property::EARLY_CLOBBER == 0
        })
    }

    /// A select is a branch over a move.
    pub(super) fn select(&mut self, record: &'a Record) {
        let reg = self.define(record);
        if reg == NO_REGISTER {
            return;
        }
        // The better an operand is to compute in the result's register, the higher its rank.
        let rank = |value: Ref| match self.stand_in(self.named(value)).record {
            record if record.is_constant() || record.register().is_some() => 0,
            record => match self.home_of(record) {
                Some(home) => 2 * u32::from(home == reg),
                None => 1,
            },
        };
        let (mut kept, mut moved) = (record.choice().if_true(), record.choice().if_false());
        let (rank_true, rank_false) = (rank(kept), rank(moved));
        if rank_false > rank_true {
            (kept, moved) = (moved, kept);
        }
        let is_in_place = rank_true | rank_false != 0;
        if is_in_place {
            self.feed(reg, kept);
        }
        let reserved = self.demand.reserve(RegSet::of(reg));
        let from = self.records.varying(moved).map(|_| self.operand(moved, NO_REGISTER));
        let mut skip_when = self.test(self.records.at(self.position.previous()));
        self.demand.free |= reserved;
        if rank_false > rank_true {
            skip_when = word::invert_branch(skip_when);
        }
        let end = self.out.here();
        match from {
            Some(from) => self.out.copy(reg, from, record.value_type()),
            None => self.load_constant(reg, moved),
        }
        self.out.branch(skip_when, end);
        if !is_in_place {
            // Its register is still the result's, since the test is about to be written.
            let reserved = self.demand.reserve(RegSet::of(reg));
            match self.records.varying(kept) {
                Some(_) => self.copy_to_locked(reg, kept),
                None => self.load_constant(reg, kept),
            }
            self.demand.free |= reserved;
        }
    }

    fn copy_to_locked(&mut self, reg: Reg, value: Ref) {
        let from = self.read(value, NO_REGISTER);
        self.out.copy(reg, from, self.records.at(value).value_type());
    }
}
