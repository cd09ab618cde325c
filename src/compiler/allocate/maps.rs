//! Register maps: the demand at a label, kept until its last edge has been passed.

use core::cell::Cell;

use super::Allocator;
use super::loops::Loop;
use crate::Reg;
use crate::abi::STACK_POINTER;
use crate::compiler::Error;
use crate::compiler::record::{Field, Ref};
use crate::compiler::sets::{REGISTERS, RegSet, VarSet};
use crate::compiler::workspace::Overlay;

pub(super) const NO_MAP: u32 = 0xffff;

/// What each register holds, or `NONE`.
#[repr(C, align(4))]
pub(super) struct Holders([Field; REGISTERS]);

impl Holders {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Holders([const { Field::new(Ref::NONE) }; _])
    }

    #[inline(always)]
    pub(super) fn of(&self, reg: Reg) -> &Field {
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &self.0[usize::from(reg.index()) % REGISTERS]
    }

    fn words(&self) -> &[Cell<u32>; REGISTERS / 2] {
        // SAFETY: the size and the alignment are the same, and both are `Cell`s of integers.
        unsafe { &*core::ptr::from_ref(self).cast() }
    }

    #[inline(always)]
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

#[repr(C)]
pub(super) struct Map {
    /// Only the entries of these registers count.
    pub occupied: Cell<RegSet>,
    pub constants: Cell<RegSet>,
    pub at_home: Cell<VarSet>,
    /// For the head of a loop: the variables in the registers, and the loop around it. A map that is
    /// not in use has the number of the next such map in place of the variables.
    pub variables: Cell<VarSet>,
    pub outer: Cell<Loop>,
    pub holders: Holders,
}

// SAFETY: `Field`s and `Cell`s of integers, aligned to four with no padding.
unsafe impl Overlay for Map {}

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn map(&self, number: u32) -> Option<&'a Map> {
        self.maps.get(number as usize)
    }

    /// Gives the number of a new map of the present demand.
    #[inline(never)]
    pub(super) fn save_demand(&mut self) -> u32 {
        let mut number = self.free_maps;
        if number == NO_MAP {
            number = self.maps_made;
            self.maps_made = number.wrapping_add(1);
        }
        let Some(map) = self.map(number) else {
            self.fail(Error::WorkspaceFull);
            return NO_MAP;
        };
        if self.free_maps != NO_MAP {
            self.free_maps = map.variables.get().0;
        }
        map.holders.copy_from(&self.holders);
        map.occupied.set(self.occupied);
        map.constants.set(self.constants);
        map.at_home.set(self.at_home);
        number
    }

    #[inline(never)]
    pub(super) fn free_map(&mut self, number: u32) {
        if let Some(map) = self.map(number) {
            map.variables.set(VarSet(core::mem::replace(&mut self.free_maps, number)));
        }
    }

    /// The code before this does not run into it.
    #[inline(never)]
    pub(super) fn forget_demand(&mut self) {
        for reg in self.occupied {
            self.holder(reg).set(Ref::NONE);
        }
        self.occupy(STACK_POINTER, Ref::STACK_POINTER);
        (self.occupied, self.constants) = (RegSet::EMPTY, RegSet::EMPTY);
        self.at_home = VarSet::UNTRACKED;
    }

    /// Adds as much of `map` to the demand as takes no code, and gives the registers that are left.
    #[inline(never)]
    pub(super) fn claim(&mut self, map: &Map) -> RegSet {
        let mut left = RegSet::EMPTY;
        for reg in map.occupied.get() {
            let at = map.holders.of(reg).get();
            if self.holder(reg).get() == at {
                continue;
            }
            let is_constant = map.constants.get().contains(reg);
            if self.occupied.contains(reg)
                || (!is_constant && self.register_of(self.named(at)).is_some())
            {
                left |= RegSet::of(reg);
            } else {
                self.occupy(reg, at);
            }
        }
        self.constants |= map.constants.get() - left;
        self.at_home |= map.at_home.get();
        left
    }

    /// Adds all of `map` to the demand, with moves for whatever is demanded otherwise.
    #[inline(never)]
    pub(super) fn conform_to(&mut self, map: &Map) {
        self.locked = map.occupied.get();
        let mut left = self.claim(map);
        // A move out of a free register frees another, and only a cycle needs a detour.
        while let Some(reg) = left.narrowed(!self.occupied).lowest() {
            left -= RegSet::of(reg);
            if self.occupied.contains(reg) {
                self.displace(reg, RegSet::ALL);
            }
            let at = map.holders.of(reg).get();
            if map.constants.get().contains(reg) {
                self.occupy(reg, at);
                self.constants |= RegSet::of(reg);
            } else {
                self.force(self.named(at), reg);
            }
        }
    }
}
