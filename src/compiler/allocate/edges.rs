//! Branches, jumps, switches and labels: joining the demand there to the demand here.

use super::Allocator;
use super::code::{JUMP, Mark};
use crate::abi::SCRATCH;
use crate::asm::word;
use crate::compiler::record::{LabelRecord, Op, Record, Ref, flag};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::primitive;

/// A branch back over fewer records than this is expected to reach. It takes a detour if it doesn't.
const NEAR_RECORDS: u32 = word::BRANCH_REACH as u32 / 6;

impl<'a> Allocator<'a> {
    /// A `BRANCH`, a `JUMP` or a `CASE`.
    #[inline(never)]
    pub(super) fn edge(&mut self, record: &'a Record) {
        let (op, at, entries) = (record.op(), record.c.get(), (record.a.get(), record.b.get()));
        let label = self.records.label(at);
        let ends_loop = label.loop_end().get() == self.position;
        if ends_loop {
            // Control goes from a switch to each of its cases, and passes no code between them.
            self.enter_loop(label, op != Op::CASE);
        }
        let Some(map) = self.map(label.map().number()) else { return };
        let (mut left, mut test) = (if ends_loop { RegSet::EMPTY } else { self.claim(map) }, JUMP);
        if op == Op::BRANCH {
            let before = self.code.here();
            test = self.test(record);
            if self.code.here() != before {
                left = self.claim(map);
            }
        }
        let (skip, is_back) = (self.code.here(), label.position().get() < self.position);
        let mut entry = Mark(self.records.at(label.position().get()).payload());
        if !left.is_empty() || (op == Op::CASE && is_back) {
            if op == Op::BRANCH {
                trace!(EndSkip);
            }
            let number = self.save_demand();
            self.forget_demand();
            self.claim(map);
            self.go_to(record, JUMP, label);
            if let Some(staying) = self.map(number) {
                let left = self.claim(staying);
                self.conform_to(staying, left);
            }
            self.free_map(number);
            entry = self.code.here();
            if op == Op::BRANCH {
                self.skip(word::invert_branch(test), skip);
            } else {
                trace!(Label(self.position.index()));
                trace!(Case(self.position.index()));
            }
        } else if op == Op::CASE {
            trace!(Case(at.index()));
        } else {
            self.go_to(record, test, label);
        }
        if op == Op::CASE {
            self.fill_entries(entries, entry);
        }
        if label.first_edge().get() == self.position {
            self.free_map(label.map().number());
        }
    }

    /// The branch or jump `word` to `label`, for `record`.
    #[inline(never)]
    fn go_to(&mut self, record: &'a Record, word: u32, label: LabelRecord<'_>) {
        trace!(Branch(word, record.c.number()));
        let bind = label.position().get();
        if bind > self.position {
            return self.code.go(word, Mark(self.records.at(bind).payload()));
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
        }
        trace!(Label(record.c.number()));
        record.set_payload(self.code.here().0);
        if first_edge != Ref::NONE {
            self.inner.first_edge = self.inner.first_edge.min(first_edge);
            label.map().set_number(self.save_demand());
        }
        if !record.has(flag::FALLS_IN) {
            self.forget_demand();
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
