//! Jumps through a table.

use super::control::Exit;
use super::handles::Handle;
use super::legalize::Node;
use super::{Builder, Condition, Label, Value};
use crate::Type;
use crate::compiler::record::{Flags, Kind, Op, Ref, UNKNOWN_BITS};
use crate::compiler::segment::{Border, Sort};
use crate::compiler::tables::split_offset;
use crate::compiler::{Error, Limit, Operation};

/// A switch that still waits for cases.
#[derive(Default)]
pub(super) struct OpenSwitch {
    /// Its record, or `NONE` if control cannot get to it.
    at: Ref,
    /// Where the next case goes, which shows whether anything came between.
    next: Ref,
    cases_left: u16,
    cases_given: u16,
    /// After a cut within it: the label of this segment whose homes hold at its jump.
    via: u16,
    /// During such a cut: the label that stands for it in the next segment, and where the rest of
    /// its table is.
    onward: u16,
    rest: u32,
}

impl OpenSwitch {
    pub(super) const NONE: OpenSwitch = OpenSwitch {
        at: Ref::NONE,
        next: Ref::NONE,
        cases_left: 0,
        cases_given: 0,
        via: 0,
        onward: 0,
        rest: 0,
    };

    /// Whether control can get to a switch that waits for cases.
    pub(super) fn is_open(&self) -> bool {
        self.cases_left != 0 && self.at != Ref::NONE
    }
}

impl Builder<'_> {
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
        self.make_room();
        let (index, limit) = (self.operand(index, Type::I32), self.i32(count as i32));
        self.exit_compare(
            Condition::GeU,
            self.value(Type::I32, index),
            limit,
            Exit::Label(default),
        );
        let at = if self.flow.is_reachable { self.dispatch(index, count) } else { Ref::NONE };
        self.await_cases(at, count);
    }

    pub(super) fn await_cases(&mut self, at: Ref, count: u32) {
        self.flow.is_reachable = false;
        self.flow.switch = OpenSwitch {
            at,
            next: self.function.end,
            cases_left: count as u16,
            ..OpenSwitch::NONE
        };
    }

    fn dispatch(&mut self, index: Ref, count: u32) -> Ref {
        let (ty, entry_bytes) = (self.pointer_type(), self.config.word_bytes());
        let bytes = count.wrapping_mul(entry_bytes) as usize;
        let Some((table, address)) = self.linker.reserve(bytes, entry_bytes as usize) else {
            self.fail(Error::CodeMemoryFull);
            return Ref::NONE;
        };
        let counts = &mut self.function.counts;
        counts.table_bytes = counts.table_bytes.saturating_add(bytes as u32);
        self.look_again();
        // The index has passed the test, so it is the same as a pointer-sized number.
        let scaled = self.apply2(Op::SHL, ty, index, Ref::tiny(entry_bytes.trailing_zeros()));
        let low = split_offset(address.get() as i32).1;
        let high =
            self.address_constant(crate::Address::new(address.get().wrapping_sub(low as u64)));
        let (table, offset) = (self.int(table as i32), self.int(low));
        let entry =
            self.append_operation(&Node::new(Op::ADD, ty, scaled, high), Flags::NONE, UNKNOWN_BITS);
        self.function.traits.has_switches = true;
        self.append_effect(Kind::Switch, Flags::NONE, |record| {
            record.dispatch().set_entry(entry).set_offset(offset).set_table(table).set_count(count);
        })
    }

    /// The next label of the switch that [`begin_switch`](Self::begin_switch) started.
    pub fn case(&mut self, label: Label) {
        self.begin(Operation::Switch);
        let Some((at, record)) = self.described(Handle::Label, label.0) else { return };
        let switch = &mut self.flow.switch;
        let between = self.function.records.range(switch.next, self.function.end);
        match switch.cases_left.checked_sub(1) {
            Some(left) if between.iter().all(|it| it.kind().only_describes()) => {
                switch.cases_left = left
            }
            _ => return self.refuse(Error::Misplaced),
        }
        let (switch_at, index) = (switch.at, u32::from(switch.cases_given));
        switch.cases_given = switch.cases_given.wrapping_add(1);
        if switch_at != Ref::NONE {
            let (table, link) = (self.at(switch_at).dispatch().table(), index.wrapping_add(1));
            if record.label().last_case() > switch_at {
                let entries = self.at(record.label().last_case()).entries();
                let within = index.wrapping_mul(self.config.word_bytes());
                let offset = (self.known(table).unwrap_or(0) as u32).wrapping_add(within);
                self.linker.write_reserved(offset as usize, &entries.last().to_le_bytes());
                entries.set_last(link);
            } else {
                self.append_case(at, table, link);
            }
        }
        self.flow.switch.next = self.function.end;
    }

    fn append_case(&mut self, label: Ref, table: Ref, link: u32) {
        let (record, via) = (self.at(label), Ref::new(self.flow.switch.via.into()));
        self.note_edge(record);
        record.label().set_last_case(self.append(Kind::Case, Flags::NONE, |case| {
            case.edge().set_label(label);
            case.entries().set_last(link).set_table(table).set_via(via);
        }));
    }

    /// Ends the open switch for a cut. Its jump has the homes of `onward`, from which the next
    /// segment leads the remaining cases to their labels.
    pub(super) fn suspend_switch(&mut self, onward: Label) {
        let Some((onward, _)) = self.described(Handle::Label, onward.0) else { return };
        let (at, given) = (self.flow.switch.at, u32::from(self.flow.switch.cases_given));
        let dispatch = self.at(at).dispatch().set_count(given);
        self.append_case(onward, dispatch.table(), 0);
        let cases = self.function.records.range(at, self.function.end).iter();
        cases.filter(|it| it.kind() == Kind::Case).for_each(|it| _ = it.entries().set_via(onward));
        let table = self.known(dispatch.table()).unwrap_or(0) as u32;
        self.flow.switch.rest = table.wrapping_add(given.wrapping_mul(self.config.word_bytes()));
        self.flow.switch.onward = onward.index() as u16;
    }

    /// The border that the label `at` must have, if it stands for a switch that was cut before.
    pub(super) fn border_of_switch(&self, at: Ref) -> Option<Border> {
        let switch = &self.flow.switch;
        let via = Ref::new(switch.via.into());
        (switch.is_open() && via != Ref::NONE && at.index() == u32::from(switch.onward))
            .then_some(())?;
        let mut labels = self.function.segments()?.present(Sort::Label, self.function.records);
        labels.find(|(entry, _)| entry.record() == via)?.0.border()
    }

    /// Goes on with `switch` if it is open, just after `onward` has been bound.
    pub(super) fn resume_switch(&mut self, switch: OpenSwitch, onward: Label) {
        let via = switch.is_open().then(|| self.described(Handle::Label, onward.0)).flatten();
        let Some((via, _)) = via else { return };
        let (table, cases_left) = (self.int(switch.rest as i32), switch.cases_left);
        self.function.traits.has_switches = true;
        let at = self.append_effect(Kind::Switch, Flags::NONE, |record| {
            record.dispatch().set_table(table).set_count(cases_left.into());
        });
        self.flow.is_reachable = false;
        let (next, via) = (self.function.end, via.index() as u16);
        self.flow.switch = OpenSwitch { at, next, cases_left, via, ..OpenSwitch::NONE };
    }

    pub(super) fn check_no_open_switch(&mut self) {
        if self.flow.switch.cases_left != 0 {
            self.fail(Error::WrongCount(Operation::Switch));
        }
    }
}
