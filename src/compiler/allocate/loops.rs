//! Loops. The walk meets a loop's last edge before it knows what the head demands, so it chooses
//! the head's map there, and makes the body fit that map at the head.
//!
//! What the body demands in a register that it never writes needs no place in that map: the demand
//! passes the head, and is met once, before the loop.

use core::cell::Cell;

use super::Allocator;
use super::choice::COMPACT;
use super::roles::class_of;
use crate::compiler::record::{LabelRecord, Ref, VariableRecord};
use crate::compiler::sets::{RegSet, VarSet, count_bits};

/// How many registers a loop's own variables leave for brief values.
const BRIEF_REGISTERS: u32 = 4;
/// How many must be free for what a loop does not use to stay in its registers.
const ROOMY_REGISTERS: u32 = 9;

/// What is known about a loop, from its last edge back to the position.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Loop {
    pub written: RegSet,
    /// The registers of its variables and of `hoisted`, which other values avoid.
    pub kept: RegSet,
    pub assigned: VarSet,
    /// The earliest edge to any label in it. One before the head enters the loop from the side.
    /// It is in the middle so that the zeros around it do not become a call of `memset`.
    pub first_edge: Ref,
    /// Its `BIND`.
    pub head: Ref,
    /// The variables that go round it in registers.
    pub variables: VarSet,
    /// The registers of the constants that are to be made before it.
    pub hoisted: RegSet,
}

impl Loop {
    pub(super) const WORDS: usize = size_of::<Loop>() / 4;

    #[inline(always)]
    pub(super) const fn new(head: Ref) -> Loop {
        Loop {
            written: RegSet::EMPTY,
            kept: RegSet::EMPTY,
            assigned: VarSet::EMPTY,
            head,
            variables: VarSet::EMPTY,
            hoisted: RegSet::EMPTY,
            first_edge: Ref::NEVER,
        }
    }

    /// Exchanges it for the one in `words`. Assigning a whole `Loop` would call `memcpy`.
    #[inline(never)]
    fn swap(&mut self, words: &[Cell<u32>; Loop::WORDS]) {
        // SAFETY: a `Loop` is words with no padding, and any words are a valid one.
        let own: &mut [u32; Loop::WORDS] = unsafe { &mut *core::ptr::from_mut(self).cast() };
        for (own, other) in own.iter_mut().zip(words) {
            *own = other.replace(*own);
        }
    }
}

impl Allocator<'_> {
    /// Passes the last edge to `label`, and makes the label's map.
    #[inline(never)]
    pub(super) fn enter_loop(&mut self, label: LabelRecord<'_>, may_write: bool) {
        let head = label.position().get();
        self.late.before = self.late.before.min(head);
        let bind = self.records.at(head);
        let live = VarSet(bind.payload()) - VarSet::UNTRACKED;
        let used = self.variables.used_in_loop.get(bind.end.number().wrapping_sub(1) as usize);
        let used = used.map_or(live, |used| used.get() & live);
        let lasting = if self.last_call > head { self.call_safe } else { RegSet::ALL };
        if may_write {
            self.make_constants(!self.inner.hoisted);
            self.make_room(used, lasting);
        }
        let (mut registers, mut variables) = (RegSet::EMPTY, VarSet::EMPTY);
        let mut free = (self.free & lasting).size();
        let mut least = if lasting == RegSet::ALL { BRIEF_REGISTERS } else { 0 };
        let (mut pending, mut later) = (used, live - used);
        loop {
            let Some(at) = pending.next().and_then(|number| self.variables.tracked.get(number))
            else {
                if later.is_empty() {
                    break;
                }
                (pending, later, least) = (later, VarSet::EMPTY, ROOMY_REGISTERS);
                continue;
            };
            let record = self.records.at(at.get());
            let bit = VariableRecord(record).bit();
            let mut reg = record.last_register();
            if record.register().is_none() {
                let open = self.free & lasting & class_of(record.ty());
                if free <= least || open.is_empty() || (self.at_home - used).meets(bit) {
                    continue;
                }
                free = free.wrapping_sub(1);
                if !open.contains(reg) {
                    reg = self.best_of(open, !COMPACT);
                }
                self.occupy(reg, at.get());
            }
            if (self.at_home & used).meets(bit) && may_write {
                // Once after the loop is better than on every trip.
                self.meet_slot(record, reg);
            }
            registers |= RegSet::of(reg);
            variables |= bit;
        }
        self.at_home |= live - variables;
        let number = self.save_demand();
        label.map().set_number(number);
        let Some(map) = self.map(number) else { return };
        map.occupied.set(registers);
        map.at_home.set(live - variables);
        map.variables.set(variables);
        // One that overlaps the innermost loop without nesting is not followed.
        if head > self.inner.head {
            let hoisted = self.inner.hoisted & self.constants;
            let kept = registers | hoisted;
            self.inner.swap(&map.outer);
            self.inner = Loop { written: !lasting, kept, variables, hoisted, ..Loop::new(head) };
        }
    }

    /// Takes what the loop does not use out of registers that are scarce, or that its calls overwrite.
    #[inline(always)]
    fn make_room(&mut self, mut used: VarSet, lasting: RegSet) {
        let spare = if lasting == RegSet::ALL { ROOMY_REGISTERS } else { 1 };
        let shortage = |this: &Self, used: VarSet| {
            count_bits(used.0).wrapping_add(spare).saturating_sub((this.free & lasting).size())
        };
        if lasting == RegSet::ALL && shortage(self, used) == 0 {
            return;
        }
        let mut idle = RegSet::EMPTY;
        for reg in self.occupied() {
            let bit = super::slots::bit(self.records.at(self.holder(reg).get())) & used;
            used -= bit;
            if !lasting.contains(reg) {
                self.displace(reg, lasting);
            } else if bit.is_empty() {
                idle |= RegSet::of(reg);
            }
        }
        for _ in 0..shortage(self, used).min(idle.size()) {
            idle -= RegSet::of(self.evict_lowest(idle.narrowed(self.constants)));
        }
    }

    /// Whether `label` is outside the innermost loop.
    #[inline(always)]
    pub(super) fn leaves_loop(&self, label: LabelRecord<'_>) -> bool {
        let (head, bind) = (self.inner.head, label.position().get());
        let end = self.records.label(self.records.at(head).c.get()).loop_end().get();
        head != Ref::NONE && !(head..end).contains(&bind)
    }

    /// Passes the head of a loop.
    #[inline(never)]
    pub(super) fn leave_loop(&mut self, label: LabelRecord<'_>) {
        let Some(map) = self.map(label.map().number()) else { return };
        let is_followed = self.inner.head == self.position;
        // What holds at the head, and the loop does not change, holds all the way round, provided
        // that there is no other way in.
        let (mut steady, mut unchanged) = (RegSet::EMPTY, VarSet::EMPTY);
        if is_followed && self.inner.first_edge > self.position {
            steady = !(self.inner.written | map.occupied.get());
            unchanged = !self.inner.assigned;
        }
        self.make_constants(!steady);
        let left = self.claim(map, map.occupied.get());
        for reg in self.occupied() - self.constants - (map.occupied.get() - left) {
            let bit = VariableRecord(self.records.at(self.holder(reg).get())).bit();
            let is_steady = steady.contains(reg) && unchanged.meets(bit);
            if !map.variables.get().meets(bit) && !is_steady {
                self.evict(reg);
            }
        }
        self.conform_to(map, left);
        for number in (self.at_home & map.variables.get()) - unchanged {
            let Some(at) = self.variables.tracked.get(number) else { break };
            let record = self.records.at(at.get());
            self.meet_slot(record, record.last_register());
        }
        // One that is not followed may have its last edge beyond any loop around this place.
        let mut first_edge = Ref::NONE;
        if is_followed {
            let Loop { written, assigned, .. } = self.inner;
            first_edge = self.inner.first_edge;
            self.inner.swap(&map.outer);
            let outer = &mut self.inner;
            outer.written |= written;
            outer.assigned |= assigned;
            if outer.head != Ref::NONE {
                outer.hoisted |= self.constants - outer.written;
                outer.kept |= outer.hoisted;
            }
        }
        self.inner.first_edge = self.inner.first_edge.min(first_edge);
        self.free_map(label.map().number());
    }
}
