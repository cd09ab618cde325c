//! Branches, jumps, switches and labels: making the state here fit the map there.

use super::Allocator;
use super::choice::Purpose;
use super::maps::Map;
use super::registers::class_of;
use crate::abi::SCRATCH;
use crate::asm::{Buffer, Label, SpliceId};
use crate::compiler::function::{Destination, Site};
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::sets::{RegSet, VarSet};
use crate::compiler::tables::primitive;
use crate::link::Positions;

/// An edge whose moves have been planned.
struct Edge {
    label: Label,
    /// The label's code runs without a frame, but there is one here.
    drops_frame: bool,
}

impl<'a> Allocator<'a> {
    #[inline(never)]
    fn plan_edge(&mut self, at: Ref, needs_no_frame: bool, is_unconditional: bool) -> Edge {
        let label = self.records.label(at);
        (self.move_count, self.overwrites_home) = (0, false);
        let known = self.map_of(label);
        if known.map_or(!needs_no_frame, Map::is_framed) {
            self.ensure_frame();
        }
        let mut edge = Edge { label: super::START, drops_frame: false };
        let Some(map) = known else {
            edge.label = self.make_map(at, is_unconditional).map_or(super::START, Map::label);
            return edge;
        };
        // Until a label's code is written, its map can still promise less.
        let is_fixed = label.position().get() < self.position;
        let mut to_store = self.variables.live_at(label) - map.in_registers.get();
        for reg in map.variable_registers.get() {
            let var = self.variable_in(map, reg);
            let value = self.current(var);
            if self.holder(reg).get() != value {
                self.plan_move(Destination::register(reg), value);
            }
            if map.clean.get().contains(reg) && !self.slots.is_at_home(self.records.at(value), var)
            {
                if is_fixed {
                    to_store.insert(var);
                } else {
                    map.clean.set(map.clean.get() - RegSet::of(reg));
                }
            }
        }
        for var in to_store {
            self.plan_store(var);
        }
        let are_unchanged = map.constants_stamp.get() == self.constants_stamp;
        for reg in if are_unchanged { RegSet::EMPTY } else { map.constants.get() } {
            let constant = map.holder(reg).get();
            if self.holder(reg).get() == constant {
            } else if is_fixed {
                self.plan_move(Destination::register(reg), constant);
            } else {
                map.constants.set(map.constants.get() - RegSet::of(reg));
                map.holder(reg).set(Ref::NONE);
                map.constants_stamp.set(self.new_stamp());
            }
        }
        (edge.label, edge.drops_frame) = (map.label(), self.is_framed && !map.is_framed());
        edge
    }

    /// Plans to put the value of `var` in its home, unless it is there.
    #[inline(never)]
    pub(super) fn plan_store(&mut self, var: crate::compiler::sets::Var) {
        let value = self.current(var);
        if !self.slots.is_at_home(self.records.at(value), var) {
            self.overwrites_home |= self.slots.is_home_busy(var);
            let home = self.slots.home(var);
            self.plan_move(Destination::slot(home), value);
        }
    }

    /// Writes the moves of `edge`, which is being taken.
    #[inline(never)]
    fn cross(&mut self, edge: &Edge) {
        self.write_moves();
        if edge.drops_frame {
            self.code.splice(SpliceId::Epilogue);
        }
    }

    fn is_direct(&self, edge: &Edge) -> bool {
        self.move_count == 0 && !edge.drops_frame
    }

    #[inline(never)]
    pub(super) fn branch(&mut self, record: &Record) {
        let at = record.c.get();
        let dying = self.notes.pop_set();
        let test = self.test(record);
        let edge = self.plan_edge(at, record.has(flag::NEEDS_NO_FRAME), false);
        if self.is_direct(&edge) {
            self.code.branch(test, edge.label);
        } else if self.can_move_before_branch(at, &edge, dying) {
            self.write_moves();
            self.code.branch(test, edge.label);
            for planned in self.planned_moves() {
                if let Site::Register(reg) = planned.to().site()
                    && self.constants.contains(reg)
                {
                    self.vacate(reg);
                }
            }
        } else {
            let not_taken = self.code.new_label();
            self.code.branch(Buffer::invert_branch(test), not_taken);
            self.cross(&edge);
            self.code.jump(edge.label);
            self.code.bind(not_taken);
        }
        self.release_operands(record);
        for var in dying {
            if let Some(value) = self.dying_value(var) {
                self.release(value);
            }
        }
        self.after_edge(at);
    }

    /// The value of `var`, which only this branch needs, unless something else needs it too.
    #[inline(always)]
    fn dying_value(&self, var: crate::compiler::sets::Var) -> Option<&'a Record> {
        let value = self.current(var);
        let record = self.records.at(value);
        let is_done = value == self.entry_value(var) || record.end.get() <= self.position;
        (is_done && !record.is_constant()).then_some(record)
    }

    /// Moves before the branch save a jump when it is taken, and are wasted when it is not.
    #[inline(never)]
    fn can_move_before_branch(&self, at: Ref, edge: &Edge, dying: VarSet) -> bool {
        let label = self.records.label(at);
        let is_likely = label.position().get() < self.position;
        let leaves_loop = self.loop_label != Ref::NONE && !self.is_in_loop(label);
        if edge.drops_frame
            || self.overwrites_home
            || !is_likely && (self.move_count > 1 || leaves_loop)
        {
            return false;
        }
        let mut writable = self.free() | self.constants;
        for var in dying {
            if let Some(reg) = self.dying_value(var).and_then(|value| self.register_of(value)) {
                writable |= RegSet::of(reg);
            }
        }
        writable -= self.locked;
        self.planned_moves().iter().all(|planned| match planned.to().site() {
            Site::Register(reg) => writable.contains(reg),
            _ => true,
        })
    }

    #[inline(never)]
    pub(super) fn jump(&mut self, record: &Record) {
        let at = record.c.get();
        let edge = self.plan_edge(at, record.has(flag::NEEDS_NO_FRAME), true);
        self.cross(&edge);
        self.code.jump(edge.label);
        self.after_edge(at);
    }

    pub(super) fn switch(&mut self, record: &Record) {
        self.ensure_frame();
        let value = record.a.get();
        let destination = self.register_of(self.records.at(value)).unwrap_or_else(|| {
            self.copy_to_register(SCRATCH, value);
            SCRATCH
        });
        self.code.emit(primitive::jump_register(destination));
    }

    /// Decides where some entries of a switch table lead: to their label, or to moves on the way.
    #[inline(never)]
    pub(super) fn case(&mut self, record: &Record) {
        let at = record.c.get();
        let edge = self.plan_edge(at, false, false);
        let mut label = edge.label;
        if !self.is_direct(&edge) {
            label = self.code.here();
            self.cross(&edge);
            self.code.jump(edge.label);
        }
        trace!(Case(label.0));
        record.set_label(label);
        self.after_edge(at);
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, record: &Record) {
        let at = record.c.get();
        let label = self.records.label(at);
        if record.has(flag::FALLS_IN) {
            let edge = self.plan_edge(at, true, true);
            self.cross(&edge);
        } else if self.map_of(label).is_none() {
            self.invent_state(at);
            self.make_map(at, false);
        }
        let Some(map) = self.map_of(label) else { return };
        self.code.bind(map.label());
        self.adopt_map(map, label);
        self.free_map(label);
        if label.heads_loop() {
            self.enter_loop(record, at);
        }
    }

    /// No edge so far leads to the label `at`, so its variables can be anywhere.
    #[cold]
    #[inline(never)]
    fn invent_state(&mut self, at: Ref) {
        self.forget_everything();
        self.set_framed(true);
        for var in self.variables.live_at(self.records.label(at)) {
            self.reset_entry_value(var);
            let open = self.free() & class_of(self.state(var).ty());
            match self
                .preferred(var)
                .filter(|&reg| open.contains(reg))
                .or_else(|| self.best_of(open, Purpose::Lasting))
            {
                Some(reg) => self.occupy(reg, self.entry_value(var)),
                None => drop(self.slots.put_at_home(self.state(var), var)),
            }
        }
    }

    /// Fills in the switch tables and the positions, now that the code is laid out.
    #[inline(never)]
    pub(super) fn write_tables(&self, tables: &mut [u8], positions: &mut Positions<'_>) {
        let (mut table, entry_bytes) = (0usize, self.config.word_bytes() as usize);
        for record in self.records.range(Ref::FIRST, self.function.end) {
            let offset = || self.code.label_offset(record.label()).unwrap_or(0);
            match record.op() {
                Op::SWITCH => table = self.records.constant(record.b.get()).unwrap_or(0) as usize,
                Op::CASE => {
                    let address = self.code.start().plus(offset() as usize).get().to_le_bytes();
                    let mut link = record.a.get().index() as usize;
                    while let Some(index) = link.checked_sub(1) {
                        let start = table.wrapping_add(index.wrapping_mul(entry_bytes));
                        let entry = tables.get_mut(start..start.wrapping_add(entry_bytes));
                        let entry = entry.unwrap_or_default();
                        link =
                            entry.first_chunk().map_or(0, |&link| u16::from_le_bytes(link).into());
                        entry.iter_mut().zip(address).for_each(|(place, byte)| *place = byte);
                    }
                }
                Op::POSITION => positions.push(offset(), record.payload()),
                _ => {}
            }
        }
    }
}
