//! Branches, jumps, switches and labels: joining the demand there to the demand here.

use super::Allocator;
use super::code::{JUMP, Mark};
use super::maps::Map;
use crate::abi::SCRATCH;
use crate::asm::word;
use crate::compiler::record::{LabelRecord, Op, Record, Ref};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::primitive;

/// A branch back over fewer records than this is expected to reach. It takes a detour if it doesn't.
const NEAR_RECORDS: u32 = word::BRANCH_REACH as u32 / 6;

impl<'a> Allocator<'a> {
    /// A `BRANCH`, a `JUMP` or a `CASE`. At a `JUMP` the demand may still be that of the label after
    /// it, which mostly agrees with the one that it goes to.
    #[inline(never)]
    pub(super) fn edge(&mut self, record: &'a Record) {
        let (op, label) = (record.op(), self.records.label(record.c.get()));
        let ends_loop = label.loop_end().get() == self.position;
        if ends_loop {
            if op == Op::JUMP {
                self.forget_demand(RegSet::EMPTY);
            }
            // Control goes from a switch to each of its cases, and passes no code between them.
            self.enter_loop(label, op != Op::CASE);
        } else if op == Op::BRANCH {
            self.consider_saving();
        }
        let Some(map) = self.map(label.map().number()) else { return };
        let mut left = if ends_loop { RegSet::EMPTY } else { self.claim(map, map.occupied.get()) };
        if op == Op::JUMP {
            self.adopt(map, left);
            self.go_to(record, JUMP, label);
        } else if op == Op::CASE {
            self.case(record, label, map, left);
        } else {
            if !left.is_empty() && !self.leaves_loop(label) {
                // Moves after the branch need no jump.
                self.conform_to(map, core::mem::replace(&mut left, RegSet::EMPTY));
            }
            let before = self.code.here();
            let test = self.test(record);
            let after = self.code.here();
            if after != before {
                left = self.claim(map, map.occupied.get());
            }
            if left.is_empty() {
                self.go_to(record, test, label);
            } else {
                trace!(EndSkip);
                self.detour(record, label, map, left);
                self.skip(word::invert_branch(test), after);
            }
        }
        if label.first_edge().get() == self.position {
            self.free_map(label.map().number());
        }
    }

    /// Makes `map`, of which `claim` has `left` some registers, the whole demand. Gives the
    /// registers whose demand was dropped.
    #[inline(always)]
    fn adopt(&mut self, map: &Map, left: RegSet) -> RegSet {
        let dropped = self.forget_demand(map.occupied.get() - left);
        self.claim(map, left);
        dropped
    }

    /// Writes a jump to `label`, and before it the moves from the present demand to that of `map`.
    #[inline(never)]
    fn detour(&mut self, record: &'a Record, label: LabelRecord<'_>, map: &Map, left: RegSet) {
        let number = self.save_demand();
        let dropped = self.adopt(map, left);
        self.go_to(record, JUMP, label);
        if let Some(staying) = self.map(number) {
            let left = self.claim(staying, dropped);
            self.conform_to(staying, left);
        }
        self.free_map(number);
    }

    /// Leads some entries of a switch table to their label, or to a detour on the way.
    #[inline(always)]
    fn case(&mut self, record: &'a Record, label: LabelRecord<'_>, map: &Map, left: RegSet) {
        let (entries, bind) = ((record.a.get(), record.b.get()), label.position().get());
        let mut entry = Mark(self.records.at(bind).payload());
        if left.is_empty() && bind > self.position && !self.returns_early(entry) {
            trace!(Case(record.c.number()));
        } else {
            self.detour(record, label, map, left);
            entry = self.code.here();
            trace!(Label(self.position.index()));
            trace!(Case(self.position.index()));
        }
        self.fill_entries(entries, entry);
    }

    /// The branch or jump `word` to `label`, for `record`.
    #[inline(never)]
    fn go_to(&mut self, record: &'a Record, word: u32, label: LabelRecord<'_>) {
        let bind = label.position().get();
        let mark = Mark(self.records.at(bind).payload());
        if bind > self.position && self.returns_early(mark) {
            return self.return_early(record, word);
        }
        trace!(Branch(word, record.c.number()));
        if bind > self.position {
            return self.code.go(word, mark);
        }
        record.a.set(bind);
        self.go_later(record, word, word == JUMP || self.position < bind.after(NEAR_RECORDS));
    }

    /// A branch over the code since `to`.
    #[inline(always)]
    pub(super) fn skip(&mut self, test: u32, to: Mark) {
        trace!(Skip(test));
        self.code.go(test, to);
    }

    #[inline(never)]
    pub(super) fn bind(&mut self, record: &Record) {
        let label = self.records.label(record.c.get());
        let first_edge = label.first_edge().get();
        if label.heads_loop() {
            self.leave_loop(label);
        } else if first_edge != Ref::NONE {
            self.make_constants(!self.inner.hoisted);
            self.consider_saving();
        }
        trace!(Label(record.c.number()));
        record.set_payload(self.code.here().0);
        if first_edge != Ref::NONE {
            // With no code after it, it is a return, and in no loop.
            let is_return = self.code.here() == self.code.end();
            let first =
                if is_return { &mut self.late.first_exit } else { &mut self.inner.first_edge };
            *first = first_edge.min(*first);
            label.map().set_number(self.save_demand());
        }
    }

    /// Makes the constants that are demanded in any of `registers`.
    #[inline(never)]
    pub(super) fn make_constants(&mut self, registers: RegSet) {
        for reg in self.constants & registers {
            self.evict(reg);
        }
    }

    pub(super) fn switch(&mut self, record: &'a Record) {
        // The cases may demand every other register, and the load is the record before this one.
        self.code.emit(primitive::jump_register(SCRATCH));
        self.occupy(SCRATCH, record.a.get());
        record.a.set(record.c.get());
        self.defer(record);
    }
}
