//! The backward pass: selects a rule for each operation that is needed, and finds out what the
//! allocator wants to know.
//!
//! It needs the variables that are live at the heads of loops. It leaves:
//! - in each value, `end`, a hint and `CROSSES_CALL`; a value whose `end` is before it is dead;
//! - in each operation, its rule and the operands that the rule captured; a test keeps its rule
//!   in `end`;
//! - the variables that are live at every label;
//! - notes, for each branch and each loop.

use super::loop_notes::{ConstantUses, LOOP_CONSTANTS, LoopNotes, Notes};
use super::{Hint, Variables};
use crate::compiler::function::{Destination, Function, Site};
use crate::compiler::record::{Op, Record, Records, Ref, VariableRecord, flag};
use crate::compiler::select::{HAS_SEVERAL_TYPES, select};
use crate::compiler::sets::{Var, VarSet};
use crate::compiler::tables::{Predicates, Rule};
use crate::compiler::workspace::Arena;
use crate::compiler::{Config, Error, Operation};

pub(in crate::compiler) struct Plan<'a> {
    pub notes: Notes<'a>,
    pub live_at_entry: VarSet,
    pub deepest_loop: u32,
}

/// While this pass runs, a tracked variable's record holds, in `a`, where it is next used; in `b`,
/// where it is next assigned; and in `c`, the last branch that needs its present value.
struct Walk<'a, 'w> {
    records: Records<'a>,
    position: Ref,
    live: VarSet,
    /// The live variables that only branches need; the others are needed until `region_end`.
    needed_by_branch: VarSet,
    region_end: Ref,
    across_calls: VarSet,
    next_call: Ref,
    /// The position of the call or return that the `SEND`s before it belong to, if it is live.
    transfer: Ref,
    /// Whether a return follows with no call or branch before it.
    exits_quickly: bool,
    pressure: u32,
    peak_pressure: u32,
    /// The end of the innermost loop, or `NONE`.
    loop_end: Ref,
    depth: u32,
    deepest_loop: u32,
    is_unselectable: bool,
    first_variable: Ref,
    variables: &'a Variables<'a>,
    predicates: &'a Predicates,
    notes: Notes<'w>,
    constants: ConstantUses<'a>,
    /// How many `PROMOTED` records come before this position.
    promoted: usize,
}

#[inline(never)]
pub(in crate::compiler) fn select_and_plan<'a>(
    function: &Function<'_>,
    variables: &Variables<'_>,
    config: &Config,
    arena: &mut Arena<'a>,
    is_exact: bool,
) -> Result<Plan<'a>, Error> {
    let uses = arena.table(LOOP_CONSTANTS).and_then(<[_]>::first_chunk);
    let uses = uses.ok_or(Error::WorkspaceFull)?;
    let mut found = (VarSet::EMPTY, 0, false);
    let words = arena.table_of_unknown_size(|words| {
        let mut walk = Walk {
            records: function.records,
            position: function.end,
            live: VarSet::EMPTY,
            needed_by_branch: VarSet::EMPTY,
            region_end: function.end,
            across_calls: VarSet::EMPTY,
            next_call: Ref::NEVER,
            transfer: Ref::NONE,
            exits_quickly: false,
            pressure: 0,
            peak_pressure: 0,
            loop_end: Ref::NONE,
            depth: 0,
            deepest_loop: 0,
            is_unselectable: false,
            first_variable: variables.first,
            variables,
            predicates: &config.predicates,
            notes: Notes::new(words, 0),
            constants: ConstantUses::new(uses),
            promoted: variables.promoted.len(),
        };
        walk.run();
        found = (walk.live, walk.deepest_loop, walk.is_unselectable);
        Some(walk.notes.len())
    });
    let (live_at_entry, deepest_loop, is_unselectable) = found;
    if is_exact && !(live_at_entry & variables.hidden).is_empty() {
        return Err(Error::UndefinedValue);
    } else if is_unselectable {
        // The generator proves that every legal operation has a rule.
        return Err(Error::Unsupported(Operation::Select));
    }
    let words = words.ok_or(Error::WorkspaceFull)?;
    Ok(Plan { notes: Notes::new(words, words.len()), live_at_entry, deepest_loop })
}

impl<'a> Walk<'a, '_> {
    #[inline(never)]
    fn run(&mut self) {
        self.records.at(Ref::STACK_POINTER).end.set(Ref::NEVER);
        let mut position = self.position;
        for record in self.records.range(Ref::FIRST, position).iter().rev() {
            position = position.previous();
            let op = record.op();
            if op.only_describes() {
                continue;
            }
            self.position = position;
            if record.has(flag::ASSIGNS | flag::PROMOTED) {
                self.assign_own_value(record);
            }
            if op.is_from_spec() {
                if self.define_in_line(record) {
                    self.operation(op, record);
                }
            } else if op == Op::GET {
                self.get(record);
            } else if op == Op::SET {
                self.assign(record.c.get(), record.a.get());
            } else {
                self.structure(op, record);
            }
        }
    }

    #[inline(always)]
    fn assign_own_value(&mut self, record: &Record) {
        if record.has(flag::PROMOTED) {
            self.promoted = self.promoted.wrapping_sub(1);
            self.assign(self.variables.promoted(self.promoted), self.position);
        }
        if record.has(flag::ASSIGNS) {
            self.assign(record.c.get(), self.position);
        }
    }

    /// Passes the definition of a value, and says whether it must be computed.
    #[inline(never)]
    fn define(&mut self, record: &Record) -> bool {
        self.define_in_line(record)
    }

    #[inline(always)]
    fn define_in_line(&mut self, record: &Record) -> bool {
        let end = record.end.get();
        if end < self.position {
            if !record.has(flag::EFFECT) {
                return false;
            }
            record.end.set(self.position);
        }
        if end > self.next_call {
            record.mark(flag::CROSSES_CALL);
        }
        if self.pressure > self.peak_pressure {
            core::hint::cold_path();
            self.peak_pressure = self.pressure;
        }
        self.pressure = self.pressure.wrapping_sub(record.has(flag::COUNTED).into());
        true
    }

    #[inline(always)]
    fn operation(&mut self, op: Op, record: &'a Record) {
        let Some(rule) = self.select(op, record) else { return };
        if let Some(ty) = rule.result().filter(|_| HAS_SEVERAL_TYPES) {
            record.set_type(ty);
        }
        if rule.has_pairs() {
            return self.operation_in_pairs(record, rule);
        }
        // Computing an operand where the result goes lets the instruction compress.
        let is_steered =
            !record.has(flag::CROSSES_CALL) || matches!(Hint::of(record), Hint::Variable(_));
        let hint = if is_steered { record.tag.get() } else { 0 };
        if rule.registers & 1 != 0 {
            self.use_in_line(record.a.get(), hint);
        }
        if rule.registers & 6 != 0 {
            if rule.registers & 2 != 0 {
                self.use_in_register(record.b.get(), hint);
            }
            if rule.registers & 4 != 0 {
                self.use_in_register(record.c.get(), hint);
            }
        }
    }

    #[inline(never)]
    fn operation_in_pairs(&mut self, record: &Record, rule: &Rule) {
        record.set_type(rule.result().unwrap_or(crate::Type::I32));
        for (operand, bit) in [(&record.a, 1), (&record.b, 2), (&record.c, 4)] {
            if (rule.registers / Rule::FIRST_PAIR) & bit != 0 {
                for half in self.records.halves(operand.get()) {
                    self.use_in_register(half, 0);
                }
            } else if rule.registers & bit != 0 {
                self.use_in_register(operand.get(), 0);
            }
        }
    }

    /// Replaces the record's operation by the rule of `op` that matches.
    #[inline(always)]
    fn select(&mut self, op: Op, record: &Record) -> Option<&'static Rule> {
        let found = select(self.records, self.predicates, op, record);
        self.is_unselectable |= found.is_none();
        let (number, rule) = found?;
        record.set_op(number);
        Some(rule)
    }

    /// Selects the branch of a record that tests a condition.
    #[inline(never)]
    fn test(&mut self, record: &Record) {
        let (op, c) = (record.op(), record.c.get());
        let Some(rule) = self.select(Op(record.tag.get().into()).branch(), record) else { return };
        record.end.set_number(record.op().number() as u32);
        record.set_op(op);
        record.c.set(c);
        if rule.registers & 1 != 0 {
            self.use_in_register(record.a.get(), 0);
        }
        if rule.registers & 2 != 0 {
            self.use_in_register(record.b.get(), 0);
        }
    }

    /// `hint` is a tag to pass on if this is the value's last use and it has no hint yet.
    #[inline(never)]
    fn use_in_register(&mut self, value: Ref, hint: u8) {
        self.use_in_line(value, hint);
    }

    #[inline(always)]
    fn use_in_line(&mut self, value: Ref, hint: u8) {
        let record = self.records.get(value);
        let Some(record) = record.filter(|record| !record.is_constant()) else {
            if self.loop_end != Ref::NONE && value != Ref::ZERO {
                self.constants.note(value, record, self.position, self.loop_end);
            }
            return;
        };
        if record.end.get() < value {
            record.end.set(self.position);
            match Hint::of(record) {
                // A live variable has been counted already.
                Hint::Variable(var) if self.live.contains(var) => return,
                Hint::None => record.tag.set(hint),
                _ => {}
            }
            record.mark(flag::COUNTED);
            self.pressure = self.pressure.wrapping_add(1);
        }
    }

    /// Keeps `value` until `end` at least, in a register or not.
    #[inline(never)]
    fn keep_until(&mut self, value: Ref, end: Ref) {
        if let Some(record) = self.records.varying(value) {
            self.keep_record_until(record, end);
        }
    }

    #[inline(always)]
    fn keep_record_until(&mut self, record: &Record, end: Ref) {
        if end > record.end.get() {
            record.end.set(end);
        }
        if !record.has(flag::COUNTED) {
            record.mark(flag::COUNTED);
            self.pressure = self.pressure.wrapping_add(1);
        }
    }

    #[inline(always)]
    fn state(&self, var: Var) -> &'a Record {
        self.records.at(self.first_variable.after(var.0))
    }

    /// How long the present value of the live variable `var`, whose record is `state`, is needed.
    #[inline(always)]
    fn needed_until(&self, var: Var, state: &Record) -> Ref {
        if self.needed_by_branch.contains(var) { state.c.get() } else { self.region_end }
    }

    #[inline(never)]
    fn assign(&mut self, variable: Ref, value: Ref) {
        let Some(var) = self.records.variable(variable).tracked() else {
            if self.records.at(variable).tag.get() == VariableRecord::IN_MEMORY {
                self.keep_until(value, self.position);
            }
            return;
        };
        if !self.live.contains(var) {
            return;
        }
        let crosses_call = self.across_calls.contains(var);
        self.live.remove(var);
        self.across_calls.remove(var);
        self.pressure = self.pressure.wrapping_sub(1);
        let state = self.state(var);
        state.a.set(self.position);
        state.b.set(self.position);
        if let Some(record) = self.records.varying(value) {
            Hint::Variable(var).give(record);
            if crosses_call {
                record.mark(flag::CROSSES_CALL);
            }
            self.keep_record_until(record, self.needed_until(var, state));
        }
    }

    #[inline(always)]
    fn get(&mut self, record: &Record) {
        if record.end.get() < self.position {
            return;
        }
        let Some(var) = self.records.variable(record.c.get()).tracked() else {
            self.define(record);
            return;
        };
        let state = self.state(var);
        state.a.set(self.position);
        if self.live.contains(var) {
            record.end.set(record.end.get().max(self.needed_until(var, state)));
        } else {
            self.live.insert(var);
            self.pressure = self.pressure.wrapping_add(1);
        }
        if record.end.get() > self.next_call {
            self.across_calls.insert(var);
        }
        // The variable now counts in place of its value.
        self.pressure = self.pressure.wrapping_sub(record.has(flag::COUNTED).into());
    }

    #[inline(always)]
    fn structure(&mut self, op: Op, record: &'a Record) {
        let (a, b, c) = (record.a.get(), record.b.get(), record.c.get());
        match op {
            Op::SEND => self.send(record),
            Op::BRANCH => {
                let label = self.records.label(c);
                let has_one_edge = label.0.tag.get() == 1
                    && !self.records.at(label.position().get()).has(flag::FALLS_IN);
                if !label.heads_loop()
                    && (label.0.has(flag::QUICK_EXIT) || (self.exits_quickly && has_one_edge))
                {
                    record.mark(flag::NEEDS_NO_FRAME);
                }
                self.exits_quickly = false;
                let dying = self.edge(c);
                self.notes.push_set(dying);
                self.needed_by_branch |= dying;
                for var in dying {
                    self.state(var).c.set(self.position);
                }
                self.test(record);
            }
            Op::TRAP_IF => self.test(record),
            Op::CHECK_RANGE => {
                self.use_in_register(a, 0);
                self.use_in_register(b, 0);
                if !c.is_small() {
                    self.use_in_register(c, 0);
                }
            }
            Op::SELECT => {
                if self.define(record) {
                    self.use_in_register(b, record.tag.get());
                    self.use_in_register(a, record.tag.get());
                    self.transfer = self.position;
                }
            }
            Op::SELECT_IF if self.transfer == self.position.next() => self.test(record),
            Op::CALL if !record.has(flag::EFFECT) && record.end.get() < self.position => {
                self.transfer = Ref::NONE
            }
            Op::CALL | Op::TAIL_CALL | Op::RETURN => {
                if record.op() == Op::CALL {
                    record.end.set(self.position);
                    self.next_call = self.position;
                    self.across_calls |= self.live;
                }
                self.exits_quickly = record.op() != Op::CALL;
                self.transfer = self.position;
                if self.records.word(a).is_none() {
                    self.keep_until(a, self.position);
                }
            }
            Op::RECEIVE => {
                if self.define(record) && a != Ref::ZERO {
                    self.records.at(a).end.set(self.position);
                }
            }
            Op::READ_REGISTER | Op::WIDE_CONSTANT | Op::CODE_ADDRESS => drop(self.define(record)),
            Op::WRITE_REGISTER | Op::SWITCH => self.keep_until(a, self.position),
            Op::JUMP | Op::CASE => {
                self.exits_quickly =
                    record.op() == Op::JUMP && self.records.at(c).has(flag::QUICK_EXIT);
                if self.exits_quickly {
                    record.mark(flag::NEEDS_NO_FRAME);
                }
                self.edge(c);
            }
            Op::TRAP => self.exits_quickly = true,
            Op::BIND => self.bind(record),
            _ => {}
        }
    }

    #[inline(never)]
    fn send(&mut self, record: &Record) {
        let at = record.a.get();
        let Some(value) = self.records.varying(at).filter(|_| self.transfer != Ref::NONE) else {
            return;
        };
        if let Site::Register(reg) = Destination(record.c.number()).site()
            && value.end.get() < at
            && let Hint::None = Hint::of(value)
        {
            Hint::Register(reg).give(value);
        }
        self.keep_until(at, self.transfer);
    }

    /// Passes an edge to `label`, and gives the variables that only it needs.
    #[inline(never)]
    fn edge(&mut self, at: Ref) -> VarSet {
        let label = self.records.label(at);
        if label.loop_end().get() == self.position {
            // The head keeps what belongs to the loop around this one.
            let head = self.records.at(label.position().get());
            head.a.set(core::mem::replace(&mut self.loop_end, self.position));
            head.b.set_number(core::mem::take(&mut self.peak_pressure));
            if self.depth == 0 {
                self.constants.clear();
            }
            self.depth = self.depth.wrapping_add(1);
            self.deepest_loop = self.deepest_loop.max(self.depth);
        }
        let added = self.variables.live_at(label) - self.live;
        self.live |= added;
        if !added.is_empty() {
            self.pressure = self.pressure.wrapping_add(added.size());
        }
        added
    }

    #[inline(never)]
    fn bind(&mut self, record: &Record) {
        let label = self.records.label(record.c.get());
        self.live = self.variables.add_live_at(label, self.live);
        self.pressure = self.live.size();
        label.map().set_number(0);
        if label.heads_loop() {
            self.note_loop(label.loop_end().get());
            self.peak_pressure = self.peak_pressure.max(record.b.number());
            self.depth = self.depth.wrapping_sub(1);
            // Loops that overlap without nesting only spoil the estimates.
            self.loop_end = if self.depth == 0 { Ref::NONE } else { record.a.get() };
            self.exits_quickly = false;
        }
        // Every edge that has set up the frame takes it down again, so allow only a few.
        let edges = u32::from(label.0.tag.get()) + u32::from(record.has(flag::FALLS_IN));
        self.exits_quickly &= edges <= 2;
        if self.exits_quickly {
            label.0.mark(flag::QUICK_EXIT);
        }
        if !record.has(flag::FALLS_IN) {
            (self.live, self.pressure) = (VarSet::EMPTY, 0);
        }
        self.needed_by_branch = VarSet::EMPTY;
        self.region_end = self.position;
    }

    #[inline(never)]
    fn note_loop(&mut self, end: Ref) {
        let (mut used, mut assigned) = (VarSet::EMPTY, VarSet::EMPTY);
        for var in self.live {
            let state = self.state(var);
            if state.a.get() <= end {
                used.insert(var);
            }
            if state.b.get() <= end {
                assigned.insert(var);
            }
        }
        let has_call = self.next_call <= end;
        let notes = LoopNotes {
            used,
            assigned,
            // What the loop does not assign is live all the way round.
            across_calls: if has_call {
                self.live & self.across_calls | (self.live - assigned)
            } else {
                VarSet::EMPTY
            },
            pressure: self.peak_pressure.max(self.pressure).min(255) as u8,
            constants: self.constants.push_used(&mut self.notes, end),
            has_call,
        };
        self.notes.push_loop(&notes);
    }
}
