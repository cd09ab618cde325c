//! Parallel moves: many values go to new places as if all at once.
//!
//! Writing them changes no record of where things are, since the path that does not take an edge
//! goes on from the same state.

use super::Allocator;
use super::registers::is_float;
use crate::abi::{FLOAT_SCRATCH, SCRATCH, STACK_POINTER};
use crate::compiler::function::{Destination, Site, Slot};
use crate::compiler::record::{Field, Ref};
use crate::compiler::tables::ZERO_REGISTER;
use crate::compiler::workspace::Overlay;
use crate::{Reg, Type};

#[repr(C)]
pub(super) struct Move {
    to: Field,
    value: Field,
}

// SAFETY: two `Field`s.
unsafe impl Overlay for Move {}

impl Move {
    pub(super) fn to(&self) -> Destination {
        Destination(self.to.number())
    }

    pub(super) fn value(&self) -> Ref {
        self.value.get()
    }

    fn swap(&self, other: &Move) {
        let (to, value) = (self.to.get(), self.value.get());
        self.to.set(other.to.get());
        self.value.set(other.value.get());
        other.to.set(to);
        other.value.set(value);
    }
}

/// A value that was moved aside to break a cycle, and where to.
type Displaced = Option<(Ref, Destination)>;

impl<'a> Allocator<'a> {
    /// Plans a move, unless `value` is in that register already.
    #[inline(never)]
    pub(super) fn plan_move(&mut self, to: Destination, value: Ref) {
        let reg = if let Site::Register(reg) = to.site() { Some(reg) } else { None };
        if reg.is_some_and(|reg| self.holder(reg).get() == value) {
            return;
        }
        if let Some(planned) = self.moves.get(self.move_count) {
            planned.to.set_number(to.0);
            planned.value.set(value);
            self.move_count = self.move_count.wrapping_add(1);
        }
        if let Some(reg) = reg {
            self.touch(reg);
        }
    }

    pub(super) fn planned_moves(&self) -> &'a [Move] {
        self.moves.get(..self.move_count).unwrap_or(&[])
    }

    /// Where `value` is read from. A constant is made anew.
    #[inline(never)]
    fn source(&self, value: Ref, displaced: &Displaced) -> Option<Destination> {
        let record = self.records.at(value);
        match *displaced {
            Some((moved, to)) if moved == value => Some(to),
            _ if record.is_constant() => None,
            _ => match self.register_of(record) {
                Some(reg) => Some(Destination::register(reg)),
                None => self.slots.slot_of(record).map(Destination::slot),
            },
        }
    }

    /// Writes the planned moves. They stay in the list, in another order, until the next plan.
    #[inline(always)]
    pub(super) fn write_moves(&mut self) {
        if self.move_count != 0 {
            self.write_easy_moves();
        }
    }

    /// Writes the moves in their order for as long as each goes to an empty register or is the last.
    #[inline(never)]
    fn write_easy_moves(&mut self) {
        let mut pending = self.planned_moves();
        while let [first, rest @ ..] = pending {
            match first.to().site() {
                Site::Register(reg) if rest.is_empty() || !self.occupied.contains(reg) => {
                    self.move_to_register(reg, first.value());
                }
                _ => return self.order_and_write_moves(pending),
            }
            pending = rest;
        }
    }

    #[inline(always)]
    fn move_to_register(&mut self, reg: Reg, value: Ref) {
        match self.records.varying(value) {
            None => self.load_constant(reg, value),
            Some(record) => match self.register_of(record) {
                Some(from) => self.copy_register(reg, from, record.ty()),
                None => self.write_move(Destination::register(reg), value, &None),
            },
        }
    }

    #[inline(never)]
    fn order_and_write_moves(&mut self, mut pending: &[Move]) {
        let mut displaced = None;
        while let [first, rest @ ..] = pending {
            let is_ready = |candidate: &&Move| match candidate.to().site() {
                Site::Argument(_) => true,
                Site::Register(reg) if !self.occupied.contains(reg) => true,
                _ => pending.iter().all(|other| {
                    core::ptr::eq(other, *candidate)
                        || self.source(other.value(), &displaced) != Some(candidate.to())
                }),
            };
            if let Some(ready) =
                if rest.is_empty() { Some(first) } else { pending.iter().find(is_ready) }
            {
                if !core::ptr::eq(first, ready) {
                    first.swap(ready);
                }
                self.write_move(first.to(), first.value(), &displaced);
                pending = rest;
                continue;
            }
            // Only cycles are left. Moving one value aside lets its whole cycle finish before
            // another is broken. Slots in a cycle need the scratch registers for themselves.
            let value = first.value();
            let aside = if pending.iter().any(|other| matches!(other.to().site(), Site::Slot(_))) {
                Destination::slot(self.slots.spare().0)
            } else {
                Destination::register(scratch_for(self.records.at(value).ty()))
            };
            self.write_move(aside, value, &None);
            displaced = Some((value, aside));
        }
    }

    /// Stores `value`, from wherever it is, in `slot`.
    pub(super) fn write_slot(&mut self, slot: Slot, value: Ref) {
        self.write_move(Destination::slot(slot), value, &None);
    }

    #[inline(never)]
    fn write_move(&mut self, to: Destination, value: Ref, displaced: &Displaced) {
        let ty = self.records.at(value).ty();
        let through = match to.site() {
            Site::Register(reg) => reg,
            _ => scratch_for(ty),
        };
        let from = match self.source(value, displaced).map(Destination::site) {
            Some(Site::Register(reg)) => reg,
            Some(Site::Slot(slot)) => {
                self.load_slot(through, slot, ty);
                through
            }
            _ if value == Ref::ZERO => ZERO_REGISTER,
            _ => {
                self.load_constant(through, value);
                through
            }
        };
        match to.site() {
            Site::Register(reg) => self.copy_register(reg, from, ty),
            Site::Slot(slot) => self.store_slot(from, slot, ty),
            Site::Argument(offset) => self.store(from, STACK_POINTER, offset as i32, ty),
        }
    }
}

fn scratch_for(ty: Type) -> Reg {
    if is_float(ty) { FLOAT_SCRATCH } else { SCRATCH }
}
