//! Register maps: where a label expects its live variables, and which constants.

use core::cell::Cell;

use super::Allocator;
use super::choice::Purpose;
use super::registers::class_of;
use crate::Reg;
use crate::asm::Label;
use crate::compiler::function::Destination;
use crate::compiler::record::{Field, LabelRecord, Ref};
use crate::compiler::sets::{REGISTERS, RegSet, Var, VarSet};
use crate::compiler::workspace::Overlay;

/// The value in each register, or `NONE`.
#[repr(C, align(4))]
pub(super) struct Holders([Field; REGISTERS]);

impl Holders {
    #[inline(always)]
    pub(super) fn of(&self, reg: Reg) -> &Field {
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &self.0[usize::from(reg.index()) % REGISTERS]
    }

    fn words(&self) -> &[Cell<u32>; REGISTERS / 2] {
        // SAFETY: the size and the alignment are the same, and both are `Cell`s of integers.
        unsafe { &*core::ptr::from_ref(self).cast() }
    }

    #[inline(never)]
    fn copy_from(&self, other: &Holders) {
        for ([a, b, c, d], from) in
            self.words().as_chunks().0.iter().zip(other.words().as_chunks::<4>().0)
        {
            a.set(from[0].get());
            b.set(from[1].get());
            c.set(from[2].get());
            d.set(from[3].get());
        }
    }
}

/// A live variable that is in no register is at home.
#[repr(C)]
pub(super) struct Map {
    /// For each register: a variable's number or a constant, as the sets below say, or `NONE`.
    holder: Holders,
    pub variable_registers: Cell<RegSet>,
    pub constants: Cell<RegSet>,
    pub constants_stamp: Cell<u32>,
    hoisted: Cell<RegSet>,
    /// The registers whose variables are at home as well.
    pub clean: Cell<RegSet>,
    pub in_registers: Cell<VarSet>,
    /// The assembler's label. In a map that is not in use, the next such map.
    label: Cell<u32>,
    is_framed: Cell<u32>,
}

// SAFETY: `Field`s and `Cell`s of integers, aligned to four with no padding.
unsafe impl Overlay for Map {}

impl Map {
    #[inline(always)]
    pub(super) fn holder(&self, reg: Reg) -> &Field {
        self.holder.of(reg)
    }

    pub(super) fn label(&self) -> Label {
        Label(self.label.get())
    }

    pub(super) fn is_framed(&self) -> bool {
        self.is_framed.get() != 0
    }
}

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn map_of(&self, label: LabelRecord<'_>) -> Option<&'a Map> {
        self.maps.get((label.map().number() as usize).wrapping_sub(1))
    }

    /// The variable that `map` has in `reg`.
    #[inline(always)]
    pub(super) fn variable_in(&self, map: &Map, reg: Reg) -> Var {
        Var(map.holder(reg).number())
    }

    #[inline(never)]
    pub(super) fn free_map(&mut self, label: LabelRecord<'_>) {
        if let Some(map) = self.map_of(label) {
            map.label.set(core::mem::replace(&mut self.free_maps, label.map().number()));
            label.map().set_number(0);
        }
    }

    /// Makes a map for `label` that is as close as it can be to where things are now, and plans the
    /// moves that it needs even so.
    ///
    /// With `steers`, the edge can have moves at no extra cost, so variables that have strayed
    /// from the present loop's map go back to it.
    #[inline(never)]
    pub(super) fn make_map(&mut self, at: Ref, steers: bool) -> Option<&'a Map> {
        let label = self.records.label(at);
        let is_new = self.free_maps == 0;
        self.maps_made = self.maps_made.wrapping_add(is_new.into());
        label.map().set_number(if is_new { self.maps_made } else { self.free_maps });
        let map = self.map_of(label)?;
        self.free_maps = if is_new { 0 } else { map.label.get() };
        map.label.set(self.code.new_label().0);

        let live = self.variables.live_at(label);
        let in_loop = if self.is_in_loop(label) { self.loop_variables } else { VarSet::EMPTY };
        let (mut taken, mut clean, mut unplaced) = (RegSet::EMPTY, RegSet::EMPTY, VarSet::EMPTY);
        let (mut in_registers, steered) = (live, if steers { in_loop } else { VarSet::EMPTY });
        map.holder.copy_from(&self.contents.holders);
        for var in live {
            let value = self.records.at(self.current(var));
            if value.is_constant() {
                unplaced.insert(var);
                continue;
            }
            let is_at_home = self.slots.is_at_home(value, var);
            let Some(reg) = self.register_of(value).filter(|&reg| self.allocatable.contains(reg))
            else {
                if is_at_home && !in_loop.contains(var) {
                    in_registers.remove(var);
                } else {
                    unplaced.insert(var);
                }
                continue;
            };
            if self.preferred(var) != Some(reg) {
                if taken.contains(reg) || steered.contains(var) {
                    unplaced.insert(var);
                    continue;
                } else if !self.loop_variables.contains(var) {
                    self.prefer(var, reg);
                }
            } else if taken.contains(reg) {
                // Of two variables with one value, the one that belongs here stays.
                unplaced.insert(self.variable_in(map, reg));
                clean -= RegSet::of(reg);
            }
            map.holder(reg).set_number(var.0);
            taken |= RegSet::of(reg);
            if is_at_home {
                clean |= RegSet::of(reg);
            }
        }
        for var in unplaced {
            let Some(reg) = self.place(var, taken) else {
                self.ensure_frame();
                in_registers.remove(var);
                self.plan_store(var);
                continue;
            };
            self.plan_move(Destination::register(reg), self.current(var));
            map.holder(reg).set_number(var.0);
            taken |= RegSet::of(reg);
            if !self.loop_variables.contains(var) {
                self.prefer(var, reg);
            }
        }
        let constants = self.constants - taken;
        for reg in self.occupied - constants - taken {
            map.holder(reg).set(Ref::NONE);
        }
        map.constants_stamp.set(if constants == self.constants {
            self.constants_stamp
        } else {
            self.new_stamp()
        });
        map.hoisted.set(self.hoisted);
        map.variable_registers.set(taken);
        map.constants.set(constants);
        map.clean.set(clean);
        map.in_registers.set(in_registers);
        map.is_framed.set(self.is_framed.into());
        Some(map)
    }

    /// A register outside `taken` for a variable that has none of its own, if it deserves one.
    fn place(&self, var: Var, taken: RegSet) -> Option<Reg> {
        let open = (self.allocatable & class_of(self.state(var).ty())) - taken - self.hoisted;
        let value = self.records.at(self.current(var));
        let preferred = self.preferred(var).filter(|&reg| open.contains(reg));
        if self.loop_variables.contains(var) && preferred.is_some() {
            return preferred;
        } else if self.slots.is_at_home(value, var) && self.register_of(value).is_none() {
            return None;
        }
        let present =
            self.register_of(value).filter(|&reg| !value.is_constant() && open.contains(reg));
        // A move to a free register can go before a branch.
        let open = open.narrowed(self.free());
        let preferred = preferred.filter(|&reg| (open & self.cheap()).contains(reg));
        present.or(preferred).or_else(|| self.best_of(open, Purpose::Lasting))
    }

    /// Makes `map` the truth, at the top of the region of `label`.
    #[inline(never)]
    pub(super) fn adopt_map(&mut self, map: &Map, label: LabelRecord<'_>) {
        self.slots.release_all();
        self.contents.holders.copy_from(&map.holder);
        self.set_framed(map.is_framed());
        self.constants = map.constants.get();
        self.hoisted = self.constants & map.hoisted.get() & self.loop_registers;
        self.occupied = map.variable_registers.get() | self.constants;
        if core::mem::replace(&mut self.constants_stamp, map.constants_stamp.get())
            != self.constants_stamp
        {
            for reg in self.constants {
                self.note_constant(reg, self.holder(reg).get());
            }
        }
        for reg in map.variable_registers.get() {
            let var = self.variable_in(map, reg);
            self.holder(reg).set(self.entry_value(var));
            let state = self.reset_entry_value(var);
            state.tag.set(reg.index());
            if map.clean.get().contains(reg) {
                self.slots.put_at_home(state, var);
            }
        }
        for var in self.variables.live_at(label) - map.in_registers.get() {
            self.slots.put_at_home(self.reset_entry_value(var), var);
        }
    }

    pub(super) fn forget_everything(&mut self) {
        self.occupied.for_each(|reg| self.holder(reg).set(Ref::NONE));
        self.constants_changed();
        (self.occupied, self.constants, self.hoisted) =
            (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        self.slots.release_all();
    }
}
