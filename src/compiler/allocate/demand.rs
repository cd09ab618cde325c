//! What the code after the position needs in each register and slot.

use core::cell::Cell;

use crate::Reg;
use crate::compiler::record::{Field, Record, Records, Ref, Seat};
use crate::compiler::sets::{REGISTERS, RegSet, VarSet, register};
use crate::compiler::workspace::Overlay;

/// These need no clearing, since an entry counts only if a set says so.
#[repr(C)]
pub(super) struct Holders {
    /// What each occupied register holds.
    by_register: [Field; REGISTERS],
    /// Small constants have no records, so those with the same low bits share a hint.
    small_constants: [Cell<u8>; 16],
}

// SAFETY: arrays of integer `Cell`s with no padding.
unsafe impl Overlay for Holders {}

pub(super) struct Demand<'a> {
    pub free: RegSet,
    /// The occupied registers that hold a constant.
    pub constants: RegSet,
    /// The registers that the instruction being written needs.
    pub locked: RegSet,
    pub allocatable: RegSet,
    /// The variables that must be in their slots. The untracked ones must at each label and edge.
    pub in_slots: VarSet,
    /// The position of the next of those.
    pub boundary: Ref,
    holders: &'a Holders,
    /// Variables that are known to be demanded at their homes, and those registers.
    pub at_home: VarSet,
    pub homes: RegSet,
}

impl<'a> Demand<'a> {
    pub fn new(holders: &'a Holders, allocatable: RegSet) -> Self {
        let (none, in_slots) = (RegSet::EMPTY, VarSet::UNTRACKED);
        Demand {
            free: allocatable,
            constants: none,
            locked: none,
            allocatable,
            in_slots,
            boundary: Ref::NEVER,
            holders,
            at_home: VarSet::EMPTY,
            homes: none,
        }
    }

    pub fn occupied(&self) -> RegSet {
        self.allocatable - self.free
    }

    #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
    fn entry(&self, reg: Reg) -> &'a Field {
        &self.holders.by_register[usize::from(reg.index()) % REGISTERS]
    }

    #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
    fn hint(&self, constant: Ref) -> &'a Cell<u8> {
        let hints = &self.holders.small_constants;
        &hints[constant.index() as usize % hints.len()]
    }

    /// What the occupied `reg` holds.
    pub fn holder(&self, reg: Reg) -> Ref {
        invariant!(self.occupied().contains(reg), "{reg} holds nothing");
        self.entry(reg).get()
    }

    /// The register in which a small constant is demanded, if that is known.
    pub fn small_constant(&self, constant: Ref) -> Option<Reg> {
        let reg = register(self.hint(constant).get().into());
        (self.constants.contains(reg) && self.holder(reg) == constant).then_some(reg)
    }

    /// Demands `at`, whose record is `record`, in the free `reg`. Gives that back.
    pub fn occupy(&mut self, reg: Reg, at: Ref, record: &Record) -> Reg {
        invariant!(!self.occupied().contains(reg), "{reg} is taken");
        if record.is_constant() {
            self.constants |= RegSet::of(reg);
        }
        if at.is_small() {
            self.hint(at).set(reg.index());
        } else {
            record.tenant().set_seat(Seat::taken(reg));
        }
        self.free -= RegSet::of(reg);
        self.entry(reg).set(at);
        reg
    }

    /// Drops the demand for `record` in `reg`.
    pub fn release(&mut self, reg: Reg, record: &Record) {
        record.tenant().set_seat(Seat::left(reg));
        self.free |= RegSet::of(reg) & self.allocatable;
        self.constants -= RegSet::of(reg);
        if self.homes.contains(reg) {
            self.leave_home(reg, record);
        }
    }

    pub fn leave_home(&mut self, reg: Reg, record: &Record) {
        if self.homes.contains(reg) {
            self.homes -= RegSet::of(reg);
            self.at_home -= record.tracking().number().bit();
        }
    }

    pub fn forget_homes(&mut self) {
        (self.at_home, self.homes) = (VarSet::EMPTY, RegSet::EMPTY);
    }

    /// Drops all of it, where control does not go on.
    pub fn forget(&mut self, records: Records<'_>) {
        self.forget_homes();
        for reg in self.occupied() {
            self.release(reg, records.at(self.holder(reg)));
        }
        self.in_slots = VarSet::UNTRACKED;
    }

    /// Keeps operands out of those of `registers` that are free, and gives those to be freed again.
    pub fn reserve(&mut self, registers: RegSet) -> RegSet {
        let reserved = registers & self.free;
        self.locked |= registers;
        self.free -= registers;
        reserved
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::record::{Flags, Kind};
    use crate::compiler::workspace::Arena;

    #[test]
    fn forgetting_frees_every_register_and_leaves_a_hint() {
        let words = [const { Cell::new(0) }; 64];
        let (own, rest) = words.split_at(3 * Record::WORDS);
        let records = Records::new(own, own.first_chunk().unwrap());
        let (value, seven) = (records.at(Ref::FIRST), Ref::tiny(7));
        records.at(Ref::NONE).reset(Kind::Constant, Flags::NONE);
        value.reset(Kind::Receive, Flags::NONE);
        let both = RegSet::of(Reg::A0) | RegSet::of(Reg::A1);
        let mut demand = Demand::new(Arena::new(rest).one().unwrap(), both);

        demand.occupy(Reg::A0, Ref::FIRST, value);
        demand.occupy(Reg::A1, seven, records.at(seven));
        assert_eq!((demand.occupied(), demand.constants), (both, RegSet::of(Reg::A1)));
        assert_eq!(demand.small_constant(seven), Some(Reg::A1));
        assert_eq!(demand.small_constant(seven.after(16)), None);
        assert_eq!(value.tenant().seat().register(), Some(Reg::A0));

        demand.forget(records);
        assert_eq!((demand.free, demand.small_constant(seven)), (both, None));
        assert_eq!(value.tenant().seat().register(), None);
        assert_eq!(value.tenant().seat().last(), Reg::A0);
    }
}
