//! Labels, branches and switches.

use super::handles::Kind;
use super::legalize::Node;
use super::{Builder, Condition, Label, Value};
use crate::Type;
use crate::compiler::record::{LabelRecord, Op, Record, Ref, flag};
use crate::compiler::{Error, Limit, Operation, TrapCode};

/// A switch that still waits for cases.
pub(super) struct OpenSwitch {
    /// Its record, or `NONE` if control cannot get to it.
    at: Ref,
    /// Where the next case goes, which shows whether anything came between.
    next: Ref,
    cases_left: u16,
    cases_given: u16,
}

impl OpenSwitch {
    pub(super) const NONE: OpenSwitch =
        OpenSwitch { at: Ref::NONE, next: Ref::NONE, cases_left: 0, cases_given: 0 };
}

/// Where control goes if a condition holds. It is two words so that it stays in registers.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    /// `BRANCH` or `TRAP_IF`.
    op: Op,
    /// The label's handle, or the trap's code.
    to: u32,
}

impl Exit {
    #[inline(always)]
    fn label(label: Label) -> Exit {
        Exit { op: Op::BRANCH, to: label.0 }
    }

    #[inline(always)]
    pub(super) fn trap(code: TrapCode) -> Exit {
        Exit { op: Op::TRAP_IF, to: code.get().into() }
    }
}

/// When an exit is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    NotZero,
    Zero,
    /// Like `NotZero`, where the condition is the last record and nothing else knows of it.
    NewlyTrue,
}

impl<'a> Builder<'a> {
    /// A new label, to be bound once.
    pub fn label(&mut self) -> Label {
        let at = self.append(Op::LABEL, 0, Ref::NONE, Ref::NONE, Ref::NONE);
        Label(self.handle(Kind::Label, Type::I32, at))
    }

    /// Puts `label` here. The code before it runs into it.
    ///
    /// What is known about values is forgotten at a label, so don't bind one that is never used.
    pub fn bind(&mut self, label: Label) {
        self.doing = Operation::Bind;
        let (at, label) = self.label_record(label);
        self.check_no_open_switch();
        if label.position().get() != Ref::NONE {
            return self.fail(Error::LabelBoundTwice);
        }
        if label.first_edge().get() != Ref::NONE {
            self.open_labels = self.open_labels.wrapping_sub(1);
            if !self.reachable {
                self.merge_branch_over_jump(at, label);
            }
        }
        let flags = if self.reachable { flag::FALLS_IN } else { 0 };
        label.position().set(self.append(Op::BIND, flags, Ref::NONE, Ref::NONE, at));
        self.reachable = true;
        self.region = self.function.end;
        self.reuse_from = self.region;
    }

    /// If the last records are a branch to `label` and a jump elsewhere, makes them the opposite branch.
    #[inline(always)]
    fn merge_branch_over_jump(&mut self, at: Ref, label: LabelRecord<'_>) {
        let [earlier @ .., jump] = self.function.records.before(self.function.end) else { return };
        // The jump's label may have been made between them.
        if let Some(branch) = earlier.iter().rfind(|record| !record.op().only_describes())
            && (jump.op() == Op::JUMP && jump.c.get() != at)
            && (branch.op() == Op::BRANCH && branch.c.get() == at)
        {
            // The jump's record stays, since its label knows where that is.
            jump.set_op(Op::BRANCH);
            jump.set_payload(branch.payload());
            jump.mark(branch.ty() as u8);
            jump.tag.set(Op(branch.tag.get().into()).inverse().0 as u8);
            branch.set_op(Op::NOTHING);
            if core::ptr::eq(self.at(label.first_edge().get()), branch) {
                label.first_edge().set(Ref::NONE);
            }
            self.reachable = true;
        }
    }

    /// Goes to `label`. What follows is checked but dropped, up to the next [`bind`](Self::bind).
    pub fn jump(&mut self, label: Label) {
        self.doing = Operation::Jump;
        self.exit_always(Exit::label(label));
    }

    /// Goes to `label` if the integer `condition` is not zero.
    pub fn branch_if(&mut self, condition: Value, label: Label) {
        self.doing = Operation::Branch;
        self.exit_if(condition, Exit::label(label), When::NotZero);
    }

    /// Goes to `label` if the integer `condition` is zero.
    pub fn branch_unless(&mut self, condition: Value, label: Label) {
        self.doing = Operation::Branch;
        self.exit_if(condition, Exit::label(label), When::Zero);
    }

    /// Goes to `label` if `condition` holds between `a` and `b`.
    pub fn branch_compare(&mut self, condition: Condition, a: Value, b: Value, label: Label) {
        self.doing = Operation::Branch;
        self.exit_compare(condition, a, b, Exit::label(label));
    }

    /// Goes to `cases[index]`, or to `default` if the unsigned `i32` `index` is past the end.
    pub fn switch(&mut self, index: Value, cases: &[Label], default: Label) {
        self.begin_switch(index, u32::try_from(cases.len()).unwrap_or(u32::MAX), default);
        for &label in cases {
            self.case(label);
        }
    }

    /// A [`switch`](Self::switch) whose `count` labels follow in calls of [`case`](Self::case).
    /// Only [`label`](Self::label) may be called between those.
    pub fn begin_switch(&mut self, index: Value, count: u32, default: Label) {
        self.doing = Operation::Switch;
        self.check_no_open_switch();
        if count >= Ref::SMALL {
            return self.fail(Error::Limit(Limit::Operations));
        }
        let index = self.operand(index, Type::I32);
        let limit = self.int(count as i32);
        let (a, b) = (self.value(Type::I32, index), self.value(Type::I32, limit));
        self.exit_compare(Condition::GeU, a, b, Exit::label(default));
        let mut at = Ref::NONE;
        if self.reachable {
            let (ty, entry_bytes) = (self.pointer_type(), self.config.word_bytes());
            let bytes = count.wrapping_mul(entry_bytes) as usize;
            let Some((offset, address)) = self.linker.reserve(bytes, entry_bytes as usize) else {
                return self.fail(Error::CodeMemoryFull);
            };
            // The index has passed the test, so it is the same as a pointer-sized number.
            let shift = Ref::ZERO.after(entry_bytes.trailing_zeros());
            let scaled = self.apply2(Op::SHL, ty, index, shift);
            let table = self.address_constant(address);
            let entry = self.apply2(Op::ADD, ty, scaled, table);
            let destination = self.apply2(Op::LOAD, ty, entry, Ref::ZERO);
            let offset = self.int(offset as i32);
            at = self.append_effect(Op::SWITCH, 0, destination, offset, Ref::new(count));
        }
        self.reachable = false;
        self.switch =
            OpenSwitch { at, next: self.function.end, cases_left: count as u16, cases_given: 0 };
    }

    /// The next label of the switch that [`begin_switch`](Self::begin_switch) started.
    pub fn case(&mut self, label: Label) {
        self.doing = Operation::Switch;
        let (label_at, label) = self.label_record(label);
        let between = self.function.records.range(self.switch.next, self.function.end);
        match self.switch.cases_left.checked_sub(1) {
            Some(left) if between.iter().all(|record| record.op().only_describes()) => {
                self.switch.cases_left = left
            }
            _ => return self.refuse(Error::Misplaced),
        }
        if self.switch.at != Ref::NONE {
            let index = self.switch.cases_given;
            self.switch.cases_given = index.wrapping_add(1);
            let link = Ref::new(self.switch.cases_given.into());
            let (last, table) = (label.last_case(), self.at(self.switch.at).b.get());
            if last.get() > self.switch.at {
                let list = &self.at(last.get()).a;
                let earlier = list.number() as u16;
                list.set(link);
                let entry = u32::from(index).wrapping_mul(self.config.word_bytes());
                let offset = (self.known(table).unwrap_or(0) as u32).wrapping_add(entry);
                self.linker.write_reserved(offset as usize, &earlier.to_le_bytes());
            } else {
                last.set(self.function.end);
                self.note_edge(label);
                self.append(Op::CASE, flag::EFFECT, link, table, label_at);
            }
        }
        self.switch.next = self.function.end;
    }

    /// Says which of the front end's instructions the following code belongs to. It does nothing
    /// unless [`Config::track_positions`](crate::Config::track_positions) is on.
    #[inline]
    pub fn position(&mut self, position: u32) {
        if self.config.tracks_positions {
            self.append_position(position);
        }
    }

    #[inline(never)]
    fn append_position(&mut self, position: u32) {
        let [low, high, _] = Record::split_payload(position);
        let last = self.at(self.function.end.previous());
        if last.op() == Op::POSITION {
            last.a.set(low);
            last.b.set(high);
        } else if self.append_effect(Op::POSITION, 0, low, high, Ref::NONE) != Ref::NONE {
            self.function.positions = self.function.positions.wrapping_add(1);
        }
    }

    #[inline(never)]
    fn check_no_open_switch(&mut self) {
        if self.switch.cases_left != 0 {
            self.fail(Error::WrongCount(Operation::Switch));
        }
    }

    pub(super) fn check_control_flow(&mut self) {
        self.check_no_open_switch();
        if self.open_labels != 0 {
            self.fail(Error::UnboundLabel);
        }
        if self.reachable {
            self.fail(Error::MissingTerminator);
        }
    }

    #[inline(always)]
    fn label_record(&mut self, label: Label) -> (Ref, LabelRecord<'a>) {
        let (at, record) = self.described(Kind::Label, label.0, Op::LABEL);
        (at, LabelRecord(record))
    }

    #[inline(always)]
    pub(super) fn exit_always(&mut self, exit: Exit) {
        self.exit_if(self.value(Type::I32, Ref::ZERO), exit, When::Zero);
    }

    #[inline(never)]
    pub(super) fn exit_compare(&mut self, condition: Condition, a: Value, b: Value, exit: Exit) {
        let start = self.function.end;
        let holds = self.truth_of(condition, a, b);
        let is_new = holds.reference() >= start && holds.reference().next() == self.function.end;
        self.exit_if(holds, exit, if is_new { When::NewlyTrue } else { When::NotZero });
    }

    /// Every jump, branch and trap but a range check.
    #[inline(never)]
    pub(super) fn exit_if(&mut self, condition: Value, exit: Exit, when: When) {
        let value = self.condition(condition);
        let (mut c, mut label) = (Ref::new(exit.to), None);
        if exit.op == Op::BRANCH {
            let (at, record) = self.label_record(Label(exit.to));
            (c, label) = (at, Some(record));
        }
        if !self.reachable {
            return;
        }
        let record = self.at(value);
        let (mut op, mut test) = (exit.op, test_of_record(value, record, Type::I32));
        if record.is_constant() {
            if (value == Ref::ZERO) != (when == When::Zero) {
                return;
            }
            op = if label.is_some() { Op::JUMP } else { Op::TRAP };
            (test.a, self.reachable) = (Ref::ZERO, false);
        } else if when == When::Zero {
            test.op = test.op.inverse();
        } else if when == When::NewlyTrue && test.a != value {
            // The exit takes the place of the comparison.
            self.function.end = value;
        }
        if let Some(label) = label {
            self.note_edge(label);
        } else if test.op == Op::GE_U
            && test.ty == Type::I32
            && let Some(limit @ 1..) = self.known(test.b)
        {
            return self.check_range(test.a, limit, exit.to);
        } else {
            self.function.traps = true;
        }
        self.last_effect = self.function.end;
        self.append_tagged(op, test.a, test.b, test.ty as u8 | flag::EFFECT, test.op.0, c);
    }

    pub(super) fn append_terminator(&mut self, op: Op, a: Ref, b: Ref, c: Ref) -> Ref {
        let at = self.append_effect(op, 0, a, b, c);
        self.reachable = false;
        at
    }

    /// Notes that the next record leads to `label`.
    #[inline(never)]
    fn note_edge(&mut self, label: LabelRecord<'_>) {
        let from = self.function.end;
        if label.position().get() != Ref::NONE {
            self.function.loops = self.function.loops.wrapping_add((!label.heads_loop()).into());
            label.loop_end().set(from);
        } else if label.first_edge().get() == Ref::NONE {
            label.first_edge().set(from);
            self.open_labels = self.open_labels.wrapping_add(1);
        }
    }

    /// The comparison that holds when `value` is not zero.
    #[inline(always)]
    pub(super) fn test_of(&self, value: Ref, ty: Type) -> Node {
        test_of_record(value, self.at(value), ty)
    }
}

#[inline(always)]
fn test_of_record(value: Ref, record: &Record, ty: Type) -> Node {
    if record.op().is_comparison() {
        return Node::new(record.op(), record.ty(), record.a.get(), record.b.get());
    }
    Node::new(Op::NE, ty, value, Ref::ZERO)
}
