//! Register maps: where a label expects its live variables, and which constants.

use core::cell::Cell;

use super::Allocator;
use super::registers::{Purpose, class_of};
use crate::Reg;
use crate::asm::Label;
use crate::compiler::function::Destination;
use crate::compiler::record::{Field, LabelRecord, Ref};
use crate::compiler::sets::{REGISTERS, RegSet, Var, VarSet};
use crate::compiler::workspace::Overlay;

/// A live variable that is in no register is at home.
#[repr(C)]
pub(super) struct Map {
    /// For each register: a variable's number or a constant, as the sets below say.
    holder: [Field; REGISTERS],
    pub variable_registers: Cell<RegSet>,
    pub constants: Cell<RegSet>,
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
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &self.holder[usize::from(reg.index()) % REGISTERS]
    }

    pub(super) fn label(&self) -> Label {
        Label(self.label.get())
    }

    pub(super) fn is_framed(&self) -> bool {
        self.is_framed.get() != 0
    }
}

impl<'a> Allocator<'a> {
    #[inline(never)]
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

        let live = self.variables.live_at(self.records, at);
        let in_loop = if self.is_in_loop(label) { self.loop_variables } else { VarSet::EMPTY };
        let (mut taken, mut clean, mut unplaced) = (RegSet::EMPTY, RegSet::EMPTY, VarSet::EMPTY);
        let mut in_registers = live;
        for var in live {
            let value = self.records.at(self.current(var));
            let reg = self
                .register_of(value)
                .filter(|&reg| !value.is_constant() && self.allocatable.contains(reg));
            match reg {
                Some(reg)
                    if self.preferred(var) == Some(reg)
                        || !(taken.contains(reg) || steers && in_loop.contains(var)) =>
                {
                    // Of two variables with one value, the one that belongs here stays.
                    if taken.contains(reg) {
                        unplaced.insert(self.variable_in(map, reg));
                    }
                    map.holder(reg).set_number(var.0);
                    taken |= RegSet::of(reg);
                    clean = if self.slots.is_at_home(value, var) {
                        clean | RegSet::of(reg)
                    } else {
                        clean - RegSet::of(reg)
                    };
                    if !in_loop.contains(var) && !self.loop_variables.contains(var) {
                        self.prefer(var, reg);
                    }
                }
                None if self.slots.is_at_home(value, var) && !in_loop.contains(var) => {
                    in_registers.remove(var)
                }
                _ => unplaced.insert(var),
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
        for reg in constants {
            map.holder(reg).set(self.holder(reg).get());
        }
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

    /// Makes `map` the truth, at the top of the region of the label `at`.
    #[inline(never)]
    pub(super) fn adopt_map(&mut self, map: &Map, at: Ref) {
        self.forget_everything();
        self.is_framed = map.is_framed();
        self.constants = map.constants.get();
        self.occupied = map.variable_registers.get() | self.constants;
        for reg in map.variable_registers.get() {
            let var = self.variable_in(map, reg);
            self.reset_entry_value(var);
            self.holder(reg).set(self.variables.entry_value(var));
            self.state(var).tag.set(reg.index());
            if map.clean.get().contains(reg) {
                self.slots.put_at_home(self.state(var), var);
            }
        }
        for reg in self.constants {
            let constant = map.holder(reg).get();
            self.holder(reg).set(constant);
            self.note_constant(reg, constant);
        }
        for var in self.variables.live_at(self.records, at) - map.in_registers.get() {
            self.reset_entry_value(var);
            self.slots.put_at_home(self.state(var), var);
        }
    }

    pub(super) fn forget_everything(&mut self) {
        self.holder = [const { Field::new(Ref::NONE) }; REGISTERS];
        (self.occupied, self.constants, self.hoisted) =
            (RegSet::EMPTY, RegSet::EMPTY, RegSet::EMPTY);
        self.slots.release_all();
    }
}
