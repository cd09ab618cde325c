//! The heads of loops: what the loop uses goes into registers first, and what it does not makes way.

use core::cell::Cell;

use super::Allocator;
use super::choice::Purpose;
use super::registers::{INTEGERS, class_of, is_float};
use crate::compiler::analysis::LoopNotes;
use crate::compiler::record::{LabelRecord, Record, Ref};
use crate::compiler::sets::{RegSet, VarSet};

/// How many registers stay free for brief values when a loop has more variables than fit.
const BRIEF_REGISTERS: i32 = 3;
/// The same for floats, when it has more constants. Their pressure is not counted by itself.
const BRIEF_FLOAT_REGISTERS: i32 = 8;

impl Allocator<'_> {
    /// Whether `label` is inside the present loop.
    #[inline(never)]
    pub(super) fn is_in_loop(&self, label: LabelRecord<'_>) -> bool {
        let present = self.records.label(self.loop_label);
        self.loop_label != Ref::NONE
            && (present.position().get()..=present.loop_end().get())
                .contains(&label.position().get())
    }

    /// Each live variable's value is its own record here, as it is after any label.
    #[inline(never)]
    pub(super) fn enter_loop(&mut self, head: &Record, at: Ref) {
        self.ensure_frame();
        let live = self.variables.live_at(self.records.label(at));
        let notes = self.notes.pop_loop();
        let constants = self.notes.pop_many(notes.constants.into());
        let mut wanted = RegSet::EMPTY;
        for word in constants {
            wanted |=
                self.find_constant(Ref::new(word.get() & 0xffff)).map_or(RegSet::EMPTY, RegSet::of);
        }
        for reg in self.constants - self.hoisted - wanted {
            self.vacate(reg);
        }
        let room = self.make_room(live, &notes, wanted);
        if notes.has_call {
            self.protect_from_calls(live, &notes);
        }
        for var in notes.used {
            let state = self.state(var);
            let open = self.free() & class_of(state.ty());
            let is_across = notes.across_calls.contains(var);
            if self.register_of(state).is_none() && open.size() > BRIEF_REGISTERS {
                let open = if is_across { open & self.call_safe } else { open };
                let preferred = self.preferred(var).filter(|&reg| open.contains(reg));
                if let Some(reg) = preferred.or_else(|| self.best_of(open, Purpose::Lasting)) {
                    self.reload(reg, self.entry_value(var));
                }
            }
        }
        self.hoist_constants(constants, room, notes.has_call);
        for var in notes.assigned {
            // A copy at home would have to be kept up to date on every trip.
            if self.register_of(self.state(var)).is_some() {
                self.slots.release(self.state(var));
            }
        }
        head.a.set(core::mem::replace(&mut self.loop_label, Ref::NONE));
        (self.loop_variables, self.loop_registers) = (VarSet::EMPTY, RegSet::EMPTY);
        if let Some(map) = self.make_map(at, false) {
            self.code.bind(map.label());
        }
        self.loop_label = at;
        self.follow_loop();
    }

    /// Evicts what the loop does not use until the rest fits, and gives how many registers are
    /// left for its constants.
    fn make_room(&mut self, live: VarSet, notes: &LoopNotes, wanted: RegSet) -> i32 {
        let mut room = (self.allocatable & INTEGERS).size() - i32::from(notes.pressure);
        let mut idle = RegSet::EMPTY;
        for var in live - notes.used {
            match self.register_of(self.state(var)) {
                Some(reg) => idle |= RegSet::of(reg) & INTEGERS,
                None => room = room.wrapping_add(1),
            }
        }
        let other_constants = self.constants - wanted;
        room = room.wrapping_sub(other_constants.size());
        for reg in other_constants.chain(idle) {
            if room >= notes.constants.into() {
                break;
            }
            self.evict(reg);
            room = room.wrapping_add(1);
        }
        if room < 0 {
            // Something will be evicted inside. If that is stored here, it need not be there.
            for var in (notes.used - notes.assigned).take(room.unsigned_abs() as usize * 2) {
                if let Some(reg) = self.register_of(self.state(var)) {
                    self.spill(reg);
                }
            }
        }
        room
    }

    /// Moves what is live across the loop's calls to registers that survive them.
    fn protect_from_calls(&mut self, live: VarSet, notes: &LoopNotes) {
        for reg in self.constants - self.call_safe {
            self.vacate(reg);
        }
        let mut idle = live - notes.used;
        for var in (notes.across_calls & notes.used).chain(notes.across_calls - notes.used) {
            let state = self.state(var);
            let Some(reg) = self.register_of(state).filter(|&reg| !self.call_safe.contains(reg))
            else {
                continue;
            };
            let safe = self.call_safe & self.allocatable & class_of(state.ty());
            let is_used = notes.used.contains(var);
            if is_used && (safe - self.occupied).is_empty() {
                let victim = (safe & self.constants).lowest().or_else(|| {
                    idle.find_map(|idle| {
                        self.register_of(self.state(idle)).filter(|&reg| safe.contains(reg))
                    })
                });
                if let Some(victim) = victim {
                    self.evict(victim);
                }
            }
            match self.best_of(safe - self.occupied, Purpose::AcrossCall) {
                Some(to) => self.relocate(reg, to),
                None if !is_used => self.evict(reg),
                None if !notes.assigned.contains(var) => self.spill(reg),
                None => {}
            }
        }
    }

    /// Each of `constants` has its weight in its upper half, and the last is the first to serve.
    fn hoist_constants(&mut self, constants: &[Cell<u32>], mut room: i32, has_call: bool) {
        for word in constants.iter().rev().map(Cell::get) {
            let (constant, weight) = (Ref::new(word & 0xffff), word >> 16);
            let ty = self.records.at(constant).ty();
            let mut open = self.free() & class_of(ty);
            let is_worth_trying = if is_float(ty) {
                open.size() > BRIEF_FLOAT_REGISTERS
            } else {
                room = room.wrapping_sub(1);
                // If it is evicted after all, making it again costs no more than it would have.
                room >= 0 || (weight >= 8 && open.size() > BRIEF_REGISTERS)
            };
            if let Some(reg) = self.find_constant(constant) {
                if !is_worth_trying {
                    self.vacate(reg);
                }
                continue;
            }
            if has_call {
                // Saving one more register costs two instructions, perhaps for very few trips.
                open &= if weight >= 2 { self.call_safe } else { self.call_safe & self.cheap() };
            }
            if is_worth_trying && let Some(reg) = self.best_of(open, Purpose::Lasting) {
                self.cache_constant(reg, constant);
            }
        }
    }

    /// Leaves the loop of the label `at` if this was its last edge.
    #[inline(never)]
    pub(super) fn after_edge(&mut self, at: Ref) {
        let label = self.records.label(at);
        if label.loop_end().get() != self.position {
            return;
        }
        self.free_map(label);
        while self.loop_label != Ref::NONE {
            let present = self.records.label(self.loop_label);
            if present.loop_end().get() > self.position {
                break;
            }
            self.loop_label = self.records.at(present.position().get()).a.get();
        }
        self.follow_loop();
    }

    /// Makes the present loop's map the one that values are steered towards.
    #[inline(never)]
    fn follow_loop(&mut self) {
        (self.loop_variables, self.loop_registers, self.hoisted) =
            (VarSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        let Some(map) = self
            .map_of(self.records.label(self.loop_label))
            .filter(|_| self.loop_label != Ref::NONE)
        else {
            return;
        };
        self.loop_variables = map.in_registers.get();
        self.loop_registers = map.variable_registers.get() | map.constants.get();
        self.hoisted = self.constants & map.constants.get();
        // At the head of the loop, its map has just been made from all this.
        if self.records.label(self.loop_label).position().get() == self.position {
            return;
        }
        for reg in map.variable_registers.get() {
            self.prefer(self.variable_in(map, reg), reg);
        }
        for reg in self.hoisted {
            if map.holder(reg).get() != self.holder(reg).get() {
                self.hoisted -= RegSet::of(reg);
            }
        }
    }
}
