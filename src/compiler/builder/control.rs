//! Labels and branches.

use super::fold::comparison;
use super::handles::Handle;
use super::legalize::Node;
use super::room::SITE;
use super::switch::OpenSwitch;
use super::{Builder, Condition, IntoValue, Label, Value};
use crate::Type;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref};
use crate::compiler::{Error, Operation, TrapCode};

/// How many records back a test looks for one that settles it.
const LOOKBEHIND: usize = 12;

/// Where in the function's control flow the builder is.
pub(super) struct Flow {
    /// The first record after the latest label.
    pub region: Ref,
    /// Expressions before this are not reused: a label or a call lies between.
    pub reuse_from: Ref,
    pub is_reachable: bool,
    pub is_cold: bool,
    /// The front end's position may not be that of the code which is laid out before the next label.
    pub owes_position: bool,
    /// The first record that the front end has added to this segment.
    pub first_new: Ref,
    /// The region that control comes to only from just before the last cut, or `NONE`.
    pub resumed: Ref,
    /// How many labels have been branched to and are not bound.
    pub open_labels: u32,
    pub switch: OpenSwitch,
}

impl Flow {
    pub const AT_ENTRY: Flow = Flow {
        region: Ref::FIRST,
        reuse_from: Ref::FIRST,
        is_reachable: true,
        is_cold: false,
        owes_position: false,
        first_new: Ref::NONE,
        resumed: Ref::NONE,
        open_labels: 0,
        switch: OpenSwitch::NONE,
    };
}

/// Where control goes if a condition holds.
#[derive(Clone, Copy)]
pub(super) enum Exit {
    Label(Label),
    Trap(TrapCode),
}

/// When an exit is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    NotZero,
    Zero,
    /// Like `NotZero`, where the condition is the last record and nothing else knows of it.
    NewlyTrue,
}

impl Builder<'_> {
    /// A new label, to be bound once.
    pub fn label(&mut self) -> Label {
        self.make_room();
        self.new_label()
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.function.counts.newcomers = self.function.counts.newcomers.wrapping_add(1);
        let at = self.append(Kind::Label, Flags::NONE, |_| ());
        Label(self.handle(Handle::Label, Type::I32, at))
    }

    /// Puts `label` here. The code before it runs into it.
    ///
    /// What is known about values is forgotten at a label, so don't bind one that is never used.
    pub fn bind(&mut self, label: Label) {
        self.begin(Operation::Bind);
        self.bind_as(label, false);
    }

    /// Like [`bind`](Self::bind), for code that seldom runs, such as a slow path. That lasts up to
    /// the next label that other code leads to.
    ///
    /// Cold code is laid out last, and has no say in where the rest keeps its variables. Its calls
    /// save what they overwrite, and a jump back from it is not a loop.
    pub fn bind_cold(&mut self, label: Label) {
        self.begin(Operation::Bind);
        self.bind_as(label, self.config.optimizes());
    }

    pub(super) fn bind_as(&mut self, handle: Label, mut is_cold: bool) {
        let Some((at, record)) = self.described(Handle::Label, handle.0) else { return };
        let label = record.label();
        self.check_no_open_switch();
        if label.position() != Ref::NONE || record.has(Flags::BOUND_EARLIER) {
            if self.error.is_none() {
                self.context.label = handle.0;
            }
            return self.fail(Error::LabelBoundTwice);
        }
        let from_before = if self.flow.is_cold { Flags::REJOINED } else { Flags::WANTED };
        record.mark(from_before.when(self.flow.is_reachable));
        is_cold |= record.has(Flags::REJOINED) && !record.has(Flags::WANTED);
        self.settle_sandbox();
        if is_cold != self.flow.is_cold {
            // The two are not laid out together.
            self.exit_always(Exit::Label(handle));
            self.flow.owes_position = true;
        }
        if label.first_edge() != Ref::NONE {
            self.flow.open_labels = self.flow.open_labels.wrapping_sub(1);
            if !self.flow.is_reachable && is_cold == self.flow.is_cold {
                self.merge_branch_over_jump(at, record);
            }
        }
        let flags = Flags::FALLS_IN.when(self.flow.is_reachable)
            | Flags::COLD.when(is_cold)
            | Flags::REJOINED.when(record.has(Flags::REJOINED));
        let counts = &mut self.function.counts;
        let number = counts.labels;
        (counts.labels, counts.boundaries) =
            (number.wrapping_add(1), counts.boundaries.wrapping_add(1));
        label.set_position(
            self.append(Kind::Bind, flags, |it| _ = it.bind().set_label(at).set_number(number)),
        );
        self.function.traits.has_cold_regions |= is_cold;
        if self.flow.is_cold {
            self.count_for_emitter(self.region_words());
        }
        let (region, flow) = (self.function.end, &mut self.flow);
        (flow.region, flow.reuse_from, flow.is_reachable, flow.is_cold) =
            (region, region, true, is_cold);
        if core::mem::take(&mut flow.owes_position)
            && let Some(position) = self.context.position
        {
            self.position(position);
        }
    }

    /// If the last records are a branch to `label` and a jump elsewhere, makes them the opposite branch.
    fn merge_branch_over_jump(&mut self, at: Ref, label: &Record) {
        let [earlier @ .., jump] = self.function.records.before(self.function.end) else { return };
        // The jump's label may have been made between them.
        if jump.kind() == Kind::Jump
            && let Some(branch) = earlier.iter().rfind(|record| !record.kind().only_describes())
            && branch.kind() == Kind::Branch
            && (branch.edge().label() == at && jump.edge().label() != at)
        {
            // The jump's record stays, since its label knows where that is.
            let test = branch.test();
            jump.set_kind(Kind::Branch);
            jump.mark(Flags::of(branch.ty()));
            jump.test()
                .set_comparison(test.comparison().inverse())
                .set_left(test.left())
                .set_right(test.right());
            branch.set_kind(Kind::Nothing);
            if core::ptr::eq(self.at(label.label().first_edge()), branch) {
                label.label().set_first_edge(Ref::NONE);
            }
            self.flow.is_reachable = true;
        }
    }

    /// Goes to `label`. What follows is checked but dropped, up to the next [`bind`](Self::bind).
    pub fn jump(&mut self, label: Label) {
        self.doing = Operation::Jump;
        self.exit_always(Exit::Label(label));
    }

    /// Goes to `label` if the integer `condition` is not zero.
    pub fn branch_if(&mut self, condition: Value, label: Label) {
        self.doing = Operation::Branch;
        self.exit_when(condition, Exit::Label(label), When::NotZero);
    }

    /// Goes to `label` if the integer `condition` is zero.
    pub fn branch_unless(&mut self, condition: Value, label: Label) {
        self.doing = Operation::Branch;
        self.exit_when(condition, Exit::Label(label), When::Zero);
    }

    /// Goes to `label` if `condition` holds between `a` and `b`.
    #[inline(always)]
    pub fn branch_compare<B: IntoValue>(
        &mut self,
        condition: Condition,
        a: Value,
        b: B,
        label: Label,
    ) {
        self.link_soft_float_if(condition.is_for_floats());
        let b = b.into_value(self, a.ty());
        self.branch_on_values(condition, a, b, label);
    }

    fn branch_on_values(&mut self, condition: Condition, a: Value, b: Value, label: Label) {
        self.begin(Operation::Branch);
        self.exit_compare(condition, a, b, Exit::Label(label));
    }

    /// Says which of the front end's instructions the following code belongs to. A [`Diagnosis`](crate::Diagnosis)
    /// has it, and so does a trap if [`Config::track_positions`](crate::Config::track_positions) is on.
    #[inline]
    pub fn position(&mut self, position: u32) {
        if self.error.is_none() {
            self.context.position = Some(position);
        }
        if self.config.tracks_positions() {
            self.append_position(position);
        }
    }

    fn append_position(&mut self, position: u32) {
        let fill = |record: &Record| _ = record.source_position().set_number(position);
        let last = self.at(self.function.end.previous());
        self.flow.owes_position = !self.flow.is_reachable;
        if last.kind() == Kind::Position {
            fill(last);
        } else if self.append_effect(Kind::Position, Flags::NONE, fill) != Ref::NONE {
            self.function.counts.positions = self.function.counts.positions.wrapping_add(1);
        }
    }

    pub(super) fn check_control_flow(&mut self) {
        self.check_no_open_switch();
        if self.flow.open_labels != 0 {
            self.fail(Error::UnboundLabel);
        }
        if self.flow.is_reachable {
            self.fail(Error::MissingTerminator);
        }
    }

    pub(super) fn exit_always(&mut self, exit: Exit) {
        self.exit_if(self.value(Type::I32, Ref::ZERO), exit, When::Zero);
    }

    pub(super) fn exit_compare(&mut self, condition: Condition, a: Value, b: Value, exit: Exit) {
        let start = self.function.end;
        let holds = self.truth_of(condition, a, b);
        let is_new = holds.reference() >= start;
        self.exit_if(holds, exit, if is_new { When::NewlyTrue } else { When::NotZero });
    }

    pub(super) fn exit_when(&mut self, condition: Value, exit: Exit, when: When) {
        self.make_room();
        self.exit_if(condition, exit, when);
    }

    /// Every jump, branch and trap but a range check.
    pub(super) fn exit_if(&mut self, condition: Value, exit: Exit, when: When) {
        let value = self.condition(condition);
        let mut label = None;
        if let Exit::Label(handle) = exit {
            let Some(found) = self.described(Handle::Label, handle.0) else { return };
            label = Some(found);
            self.settle_sandbox();
        }
        let Some((test, is_taken)) = self.decide(value, when) else { return };
        let flags = Flags::of(test.ty).when(!is_taken);
        if let Some((at, record)) = label {
            self.note_edge(record);
            self.append_effect(if is_taken { Kind::Jump } else { Kind::Branch }, flags, |edge| {
                edge.edge().set_label(at);
                (!is_taken).then(|| test.fill_in(edge));
            });
        } else if let Exit::Trap(code) = exit {
            if let (Op::GE_U, Type::I32, Some(limit @ 1..), false) =
                (test.op, test.ty, self.known(test.b), is_taken)
            {
                return self.check_range(test.a, limit, code);
            }
            self.function.traits.traps = true;
            self.count_trap(is_taken);
            self.append_effect(if is_taken { Kind::Trap } else { Kind::TrapIf }, flags, |trap| {
                trap.raising().set_code(code);
                (!is_taken).then(|| test.fill_in(trap));
            });
        }
        self.flow.is_reachable = !is_taken;
    }

    /// The test of an exit on the condition `value`, and whether it is sure to be taken. Gives
    /// nothing if it never is.
    #[inline(always)]
    pub(super) fn decide(&mut self, value: Ref, when: When) -> Option<(Node, bool)> {
        self.flow.is_reachable.then_some(())?;
        let mut test = self.test_of(value);
        if when == When::Zero {
            test.op = test.op.inverse();
        } else if when == When::NewlyTrue && test.a != value && value.next() == self.function.end {
            // The exit takes the place of the comparison.
            self.function.end = value;
        }
        let outcome = self.known(value).map(|constant| (constant == 0) == (when == When::Zero));
        match outcome.or_else(|| self.outcome_of(&test)) {
            Some(false) => None,
            outcome => Some((test, outcome.is_some())),
        }
    }

    /// Whether `test` holds, if a branch or a trap just before here has made the same comparison.
    fn outcome_of(&self, test: &Node) -> Option<bool> {
        let since = self.flow.region.max(test.a.next());
        let recent = self.function.records.range(since, self.function.end).iter().rev();
        let passed = recent.take(LOOKBEHIND).take_while(|_| self.config.optimizes());
        passed.filter(|it| matches!(it.kind(), Kind::Branch | Kind::TrapIf)).find_map(|record| {
            let earlier = record.test();
            let is_same =
                (earlier.left(), earlier.right(), record.ty()) == (test.a, test.b, test.ty);
            let is_related = [test.op, test.op.inverse()].contains(&earlier.comparison());
            (is_same && is_related).then_some(earlier.comparison() != test.op)
        })
    }

    pub(super) fn append_terminator(&mut self, kind: Kind, flags: Flags) -> Ref {
        self.count_for_emitter(SITE);
        let at = self.append_effect(kind, flags, |_| ());
        self.flow.is_reachable = false;
        at
    }

    /// Notes that the next record leads to the label that has `record`.
    pub(super) fn note_edge(&mut self, record: &Record) {
        let (from, label, is_cold) = (self.function.end, record.label(), self.flow.is_cold);
        let counts = &mut self.function.counts;
        counts.boundaries = counts.boundaries.wrapping_add(1);
        if label.position() != Ref::NONE {
            let bind = self.function.records.at(label.position());
            bind.mark(Flags::RETURNED_TO | Flags::REJOINED.when(is_cold));
            if !is_cold && !bind.has(Flags::COLD) {
                counts.loops = counts.loops.wrapping_add((!label.heads_loop()).into());
                label.set_loop_end(from);
            }
            return;
        }
        record.mark(if is_cold { Flags::REJOINED } else { Flags::WANTED });
        if label.first_edge() == Ref::NONE {
            label.set_first_edge(from);
            self.flow.open_labels = self.flow.open_labels.wrapping_add(1);
        }
    }

    /// The comparison that holds when the `i32` `value` is not zero.
    pub(super) fn test_of(&self, value: Ref) -> Node {
        comparison(self.at(value)).unwrap_or_else(|| Node::new(Op::NE, Type::I32, value, Ref::ZERO))
    }
}
