//! Register maps: the demand at a label, kept until its last edge has been passed.

use core::cell::Cell;

use super::Allocator;
use super::loops::Loop;
use crate::Reg;
use crate::compiler::Error;
use crate::compiler::record::{Field, Ref};
use crate::compiler::sets::{REGISTERS, RegSet, VarSet};
use crate::compiler::workspace::Overlay;

pub(super) const NO_MAP: u32 = 0xffff;

/// What each occupied register holds. The other entries are left over from earlier.
#[repr(C, align(4))]
pub(super) struct Holders([Field; REGISTERS]);

/// The allocator's tables. They need no clearing, since an entry counts only if a set says so.
#[repr(C)]
pub(super) struct Contents {
    pub holders: Holders,
    /// Small constants have no records, so those with the same low bits share a tag.
    small_constant_tags: [Cell<u8>; 16],
}

// SAFETY: arrays of integer `Cell`s, each a whole number of words, so there is no padding.
unsafe impl Overlay for Contents {}

impl Contents {
    #[inline(always)]
    pub(super) fn small_constant_tag(&self, constant: Ref) -> &Cell<u8> {
        let tags = &self.small_constant_tags;
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &tags[constant.index() as usize % tags.len()]
    }
}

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
    pub occupied: Cell<RegSet>,
    pub at_home: Cell<VarSet>,
    /// For the head of a loop: the variables in the registers, and the loop around it. A map that is
    /// not in use has the number of the next such map in place of the variables.
    pub variables: Cell<VarSet>,
    pub outer: [Cell<u32>; Loop::WORDS],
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
        map.holders.copy_from(&self.contents.holders);
        map.occupied.set(self.occupied());
        map.at_home.set(self.at_home);
        number
    }

    #[inline(never)]
    pub(super) fn free_map(&mut self, number: u32) {
        if let Some(map) = self.map(number) {
            map.variables.set(VarSet(core::mem::replace(&mut self.free_maps, number)));
        }
    }

    /// Drops the demand, but for that on the registers `kept`, and gives the registers that it was on.
    #[inline(never)]
    pub(super) fn forget_demand(&mut self, kept: RegSet) -> RegSet {
        let dropped = self.occupied() - kept;
        for reg in dropped {
            self.records.at(self.holder(reg).get()).tag.set(reg.index());
        }
        (self.free, self.constants) = (self.free | dropped, self.constants - dropped);
        self.at_home = VarSet::UNTRACKED;
        dropped
    }

    /// Adds what `map` has in `registers` to the demand, as far as that takes no code, and gives the
    /// registers that are left.
    #[inline(never)]
    pub(super) fn claim(&mut self, map: &Map, mut registers: RegSet) -> RegSet {
        let mut left = RegSet::EMPTY;
        while let Some(reg) = registers.lowest_in_line() {
            registers -= RegSet::of(reg);
            let at = map.holders.of(reg).get();
            if !self.free.contains(reg) {
                if self.holder(reg).get() != at {
                    left |= RegSet::of(reg);
                }
            } else if self.records.at(at).register().is_some() {
                left |= RegSet::of(reg);
            } else {
                self.occupy_in_line(reg, at);
            }
        }
        self.at_home |= map.at_home.get();
        left
    }

    /// Adds what `claim` left of `map` to the demand, with moves for whatever is in the way.
    #[inline(never)]
    pub(super) fn conform_to(&mut self, map: &Map, mut left: RegSet) {
        // A move out of a free register frees another, and only a cycle needs a detour.
        while let Some(reg) = left.narrowed(self.free).lowest() {
            left -= RegSet::of(reg);
            if !self.free.contains(reg) {
                self.displace(reg, !map.occupied.get());
            }
            self.force(map.holders.of(reg).get(), reg);
        }
    }
}
