//! Loops. The walk meets a loop's last edge before it knows what the head demands, so it chooses
//! the head's map there, and makes the body fit that map at the head.
//!
//! What the body demands in a register that it never writes needs no place in that map: the demand
//! passes the head, and is met once, before the loop.

use super::Allocator;
use super::choice::COMPACT;
use super::roles::class_of;
use crate::compiler::record::{LabelRecord, Op, Ref, VariableRecord};
use crate::compiler::sets::{RegSet, VarSet};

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
    /// Its `BIND`.
    pub head: Ref,
    /// The variables that go round it in registers.
    pub variables: VarSet,
    /// The registers of the constants that are to be made before it.
    pub hoisted: RegSet,
    /// The earliest edge to any label in it. One before the head enters the loop from the side.
    pub first_edge: Ref,
}

impl Loop {
    pub(super) const NONE: Loop = Loop {
        written: RegSet::EMPTY,
        kept: RegSet::EMPTY,
        assigned: VarSet::EMPTY,
        head: Ref::NONE,
        variables: VarSet::EMPTY,
        hoisted: RegSet::EMPTY,
        first_edge: Ref::NEVER,
    };
}

impl Allocator<'_> {
    /// Passes the last edge to `label`, and makes the label's map.
    #[inline(never)]
    pub(super) fn enter_loop(&mut self, label: LabelRecord<'_>, may_write: bool) {
        let head = label.position().get();
        let bind = self.records.at(head);
        let live = VarSet(bind.payload()) - VarSet::UNTRACKED;
        let used = self.variables.used_in_loop.get(bind.end.number().wrapping_sub(1) as usize);
        let used = used.map_or(live, |used| used.get() & live);
        let lasting = if self.last_call > head { self.call_safe } else { RegSet::ALL };
        self.locked = RegSet::EMPTY;
        if may_write {
            self.make_constants(!self.inner.hoisted);
            self.make_room(used, lasting);
        }
        let (mut registers, mut variables) = (RegSet::EMPTY, VarSet::EMPTY);
        let mut free = (self.free() & lasting).size();
        for number in used.chain(live - used) {
            let Some(at) = self.variables.tracked.get(number) else { break };
            let holder = self.named(at.get());
            let bit = VariableRecord(holder.record).bit();
            let is_used = used.meets(bit);
            let reg = match self.register_of(holder) {
                Some(reg) => reg,
                None => {
                    let open = self.free() & lasting & class_of(holder.record.value_type());
                    let least = match (is_used, lasting == RegSet::ALL) {
                        (true, true) => BRIEF_REGISTERS,
                        (true, false) => 0,
                        (false, _) => ROOMY_REGISTERS,
                    };
                    if free <= least || open.is_empty() || (!is_used && self.at_home.meets(bit)) {
                        self.at_home |= bit;
                        continue;
                    }
                    free = free.wrapping_sub(1);
                    let last = RegSet::of(holder.last_register());
                    let reg = match (open & last).lowest() {
                        Some(last) => last,
                        None => self.best_of(open, !COMPACT),
                    };
                    self.occupy(reg, holder.at);
                    reg
                }
            };
            if is_used && may_write && self.at_home.meets(bit) {
                // Once after the loop is better than on every trip.
                self.meet_slot(holder, reg);
            }
            registers |= RegSet::of(reg);
            variables |= bit;
        }
        let number = self.save_demand();
        label.map().set_number(number);
        let Some(map) = self.map(number) else { return };
        map.occupied.set(registers);
        map.constants.set(RegSet::EMPTY);
        map.at_home.set(live - variables);
        map.variables.set(variables);
        // One that overlaps the innermost loop without nesting is not followed.
        if head > self.inner.head {
            let hoisted = self.inner.hoisted & self.constants;
            let kept = registers | hoisted;
            let inner = Loop { written: !lasting, kept, head, variables, hoisted, ..Loop::NONE };
            map.outer.set(core::mem::replace(&mut self.inner, inner));
        }
    }

    /// Takes what the loop does not use out of registers that are scarce, or that its calls overwrite.
    #[inline(always)]
    fn make_room(&mut self, used: VarSet, lasting: RegSet) {
        let (mut idle, mut placed) = (RegSet::EMPTY, VarSet::EMPTY);
        for reg in self.occupied {
            let record = self.records.at(self.holder(reg).get());
            let is_variable = record.op() == Op::VARIABLE;
            let bit = if is_variable { VariableRecord(record).bit() & used } else { VarSet::EMPTY };
            placed |= bit;
            if !lasting.contains(reg) {
                self.displace(reg, lasting);
            } else if bit.is_empty() {
                idle |= RegSet::of(reg);
            }
        }
        let spare = if lasting == RegSet::ALL { ROOMY_REGISTERS } else { 1 };
        let wanted = crate::compiler::sets::count_bits((used - placed).0).wrapping_add(spare);
        for _ in (self.free() & lasting).size()..wanted {
            let Some(reg) = idle.narrowed(self.constants).lowest() else { break };
            idle -= RegSet::of(reg);
            self.evict(reg);
        }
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
        for reg in self.occupied - self.constants {
            let bit = VariableRecord(self.records.at(self.holder(reg).get())).bit();
            if !map.variables.get().meets(bit) && !(steady.contains(reg) && unchanged.meets(bit)) {
                self.evict(reg);
            }
        }
        self.conform_to(map);
        for number in (self.at_home & map.variables.get()) - unchanged {
            let Some(at) = self.variables.tracked.get(number) else { break };
            let holder = self.named(at.get());
            self.meet_slot(holder, holder.last_register());
        }
        if is_followed {
            let (inner, mut outer) = (self.inner, map.outer.get());
            let hoisted = if outer.head == Ref::NONE { RegSet::EMPTY } else { self.constants };
            outer.written |= inner.written;
            outer.assigned |= inner.assigned;
            outer.first_edge = outer.first_edge.min(inner.first_edge);
            outer.hoisted |= hoisted - outer.written;
            outer.kept |= outer.hoisted;
            self.inner = outer;
        } else {
            // Its last edge may come from beyond any loop around this place.
            self.inner.first_edge = Ref::NONE;
        }
        self.free_map(label.map().number());
    }
}
