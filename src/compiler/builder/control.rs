//! Labels, branches and switches.

use super::handles::Kind;
use super::legalize::Node;
use super::{Builder, Condition, Label, Value};
use crate::Type;
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::{Error, Limit, Operation};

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

/// What a condition comes to.
pub(super) enum Decision {
    Never,
    Always,
    /// An integer comparison of two values that fit registers.
    If(Node),
}

impl Builder<'_> {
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
        let at = self.label_record(label);
        let label = self.function.records.label(at);
        self.check_no_open_switch();
        if label.position().get() != Ref::NONE {
            return self.fail(Error::LabelBoundTwice);
        }
        if label.first_edge().get() != Ref::NONE {
            self.open_labels = self.open_labels.wrapping_sub(1);
        }
        let flags = if self.reachable { flag::FALLS_IN } else { 0 };
        label.position().set(self.append(Op::BIND, flags, Ref::NONE, Ref::NONE, at));
        self.reachable = true;
        self.region = self.function.end;
        self.reuse_from = self.region;
    }

    /// Goes to `label`. What follows is checked but dropped, up to the next [`bind`](Self::bind).
    pub fn jump(&mut self, label: Label) {
        self.doing = Operation::Jump;
        self.branch(Decision::Always, label);
    }

    /// Goes to `label` if the integer `condition` is not zero.
    pub fn branch_if(&mut self, condition: Value, label: Label) {
        self.doing = Operation::Branch;
        let decision = self.decide(condition, Op::NE);
        self.branch(decision, label);
    }

    /// Goes to `label` if the integer `condition` is zero.
    pub fn branch_unless(&mut self, condition: Value, label: Label) {
        self.doing = Operation::Branch;
        let decision = self.decide(condition, Op::EQ);
        self.branch(decision, label);
    }

    /// Goes to `label` if `condition` holds between `a` and `b`.
    pub fn branch_compare(&mut self, condition: Condition, a: Value, b: Value, label: Label) {
        self.doing = Operation::Branch;
        let decision = self.decide_comparison(condition, a, b);
        self.branch(decision, label);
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
        let decision = self.decide_node(Node::new(Op::GE_U, Type::I32, index, limit));
        self.branch(decision, default);
        let mut at = Ref::NONE;
        if self.reachable {
            let (ty, entry_bytes) = (self.pointer_type(), self.config.word_bytes());
            let bytes = count.wrapping_mul(entry_bytes) as usize;
            let Some((offset, address)) = self.linker.reserve(bytes, entry_bytes as usize) else {
                return self.fail(Error::CodeMemoryFull);
            };
            // The index has passed the test, so it is the same as a pointer-sized number.
            let shift = self.int(entry_bytes.trailing_zeros() as i32);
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
        let label = self.label_record(label);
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
            let last = self.function.records.label(label).last_case();
            if last.get() > self.switch.at {
                let list = &self.at(last.get()).a;
                let earlier = list.number() as u16;
                list.set(link);
                let table = self.function.records.constant(self.at(self.switch.at).b.get());
                let entry = u32::from(index).wrapping_mul(self.config.word_bytes());
                let offset = (table.unwrap_or(0) as u32).wrapping_add(entry);
                self.linker.write_reserved(offset as usize, earlier.to_le_bytes());
            } else {
                let table = self.at(self.switch.at).b.get();
                let at = self.append(Op::CASE, flag::EFFECT, link, table, label);
                last.set(at);
                self.note_edge(at, label);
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

    #[inline(never)]
    fn branch(&mut self, decision: Decision, label: Label) {
        let label = self.label_record(label);
        let at = match decision {
            Decision::Never => return,
            Decision::Always => self.append_terminator(Op::JUMP, Ref::ZERO, Ref::ZERO, label),
            Decision::If(test) => self.append_test(Op::BRANCH, &test, label),
        };
        if at != Ref::NONE {
            self.note_edge(at, label);
        }
    }

    pub(super) fn append_terminator(&mut self, op: Op, a: Ref, b: Ref, c: Ref) -> Ref {
        let at = self.append_effect(op, 0, a, b, c);
        self.reachable = false;
        at
    }

    #[inline(never)]
    pub(super) fn append_test(&mut self, op: Op, test: &Node, c: Ref) -> Ref {
        let at = self.append_effect(op, test.ty as u8, test.a, test.b, c);
        self.at(at).tag.set(test.op.0 as u8);
        at
    }

    #[inline(never)]
    fn note_edge(&mut self, from: Ref, label: Ref) {
        let label = self.function.records.label(label);
        if label.position().get() != Ref::NONE {
            self.function.loops = self.function.loops.wrapping_add((!label.heads_loop()).into());
            label.loop_end().set(from);
        } else if label.first_edge().get() == Ref::NONE {
            label.first_edge().set(from);
            self.open_labels = self.open_labels.wrapping_add(1);
        }
    }

    /// Whether `condition` is (`EQ`) or is not (`NE`) zero.
    #[inline(never)]
    pub(super) fn decide(&mut self, condition: Value, op: Op) -> Decision {
        let (mut value, mut ty) = (self.integer_operand(condition), condition.ty());
        if !self.fits_integer_register(ty) {
            (value, ty) = (
                self.apply2(Op::OR, Type::I32, self.low_half(value), self.high_half(value)),
                Type::I32,
            );
        }
        if let Some(value) = self.function.records.constant(value) {
            return if (value == 0) == (op == Op::EQ) { Decision::Always } else { Decision::Never };
        }
        let mut test = self.test_of(value, ty);
        if op == Op::EQ {
            test.op = test.op.inverse();
        }
        Decision::If(test)
    }

    #[inline(never)]
    pub(super) fn decide_comparison(
        &mut self,
        condition: Condition,
        a: Value,
        b: Value,
    ) -> Decision {
        let node = self.comparison(condition, a, b);
        if node.op.is_comparison() && self.fits_integer_register(node.ty) {
            return self.decide_node(node);
        }
        let holds = self.truth_of(condition, a, b);
        self.decide(holds, Op::NE)
    }

    #[inline(never)]
    fn decide_node(&mut self, mut node: Node) -> Decision {
        match self.fold(&mut node) {
            None => Decision::If(node),
            Some(Ref::ZERO) => Decision::Never,
            Some(Ref::ONE) => Decision::Always,
            Some(value) => Decision::If(self.test_of(value, Type::I32)),
        }
    }

    /// The comparison that holds when `value` is not zero.
    #[inline(always)]
    pub(super) fn test_of(&self, value: Ref, ty: Type) -> Node {
        let record = self.at(value);
        if record.op().is_comparison() {
            return Node::new(record.op(), record.ty(), record.a.get(), record.b.get());
        }
        Node::new(Op::NE, ty, value, Ref::ZERO)
    }
}
