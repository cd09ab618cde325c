//! What the finished segments of a function leave for the later ones.
//!
//! When the workspace fills, the builder *cuts*: it compiles the records so far as one segment, and
//! starts again. Only an [`Entry`] for each handle that is still wanted crosses a cut.
//!
//! An edge between two segments has the variables where its label's *border* says: the border's
//! *residents* are in registers, and all others in their slots. The first segment that uses a label
//! chooses its border. The frame is known last, so the last segment has the prologue and the epilogues.

mod entry;
mod links;

use core::cell::Cell;

pub(super) use entry::{Entry, Key, Knowledge, Sort};
pub(super) use links::Text;

use super::record::{Field, Flags, Record, Records, Ref};
use super::roles::NO_REGISTER;
use super::sets::{RegSet, register};
use super::workspace::Overlay;
use crate::Reg;

/// How many borders can be in use at once. After that, new labels share the latest.
pub(super) const BORDERS: usize = 8;
/// How many variables can be residents at once.
const RESIDENTS: usize = 40;

/// The number of a border.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Border(pub u32);

/// The borders with these numbers, one bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Borders(pub u32);

impl Borders {
    pub const ALL: Borders = Borders(u32::MAX);

    pub fn add(&mut self, border: Border) {
        self.0 |= 1u32.wrapping_shl(border.0);
    }

    pub fn has(self, border: Border) -> bool {
        self.0.wrapping_shr(border.0) & 1 != 0
    }
}

impl Border {
    pub fn all() -> impl Iterator<Item = Border> {
        (0..BORDERS as u32).map(Border)
    }

    /// The labels in other segments that have one border and lie in one direction are all alike to
    /// the analysis. This is their number, counted from the end of the segment's own.
    pub fn stand_in(self, is_backward: bool) -> u32 {
        self.0 << 1 | u32::from(is_backward)
    }

    pub fn of_stand_in(number: u32) -> Border {
        Border(number >> 1)
    }
}

/// The labels that every function with several segments has. They are the oldest entries.
#[derive(Clone, Copy)]
pub(super) enum Common {
    Return,
    TailCall,
    Prologue,
    /// Where the prologue goes on to.
    Body,
}

impl Common {
    pub const COUNT: usize = Common::Body as usize + 1;
}

/// One resident's register at each border.
pub(super) struct Residence([Cell<u8>; BORDERS]);

impl Residence {
    pub fn at(&self, border: Border) -> Option<Reg> {
        let index = self.0.get(border.0 as usize)?.get();
        (index != NO_REGISTER.index()).then(|| register(index.into()))
    }

    pub fn set(&self, border: Border, reg: Reg) {
        self.0.get(border.0 as usize).inspect(|place| place.set(reg.index()));
    }

    pub fn is_in(&self, borders: Borders) -> bool {
        Border::all().any(|border| borders.has(border) && self.at(border).is_some())
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|place| place.set(NO_REGISTER.index()));
    }
}

/// The frame's slots, as [`Frame`](super::allocate) hands them on.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct SlotUse {
    /// One bit for each slot from `spare_from` on that was a value's and is free again.
    pub spare: u32,
    pub spare_from: u32,
    pub count: u32,
    /// The offset of the first from the stack pointer.
    pub start: u32,
}

/// The part that does not grow. It starts as zeros, at the top of the workspace.
#[repr(C)]
pub(super) struct Carried {
    /// The registers that earlier segments have written, and those that hold their results.
    pub written: Cell<RegSet>,
    pub results: Cell<RegSet>,
    pub slots: Cell<SlotUse>,
    /// Where the frame's slots end.
    pub slot_bytes: Cell<u32>,
    pub outgoing_bytes: Cell<u32>,
    /// Offsets in the function's [`Text`]: of the first segment, of the latest, and of the latest
    /// jumps that bring far labels within reach.
    pub start: Cell<u32>,
    pub latest: Cell<u32>,
    pub relayed: Cell<u32>,
    /// The brands of the first segment's handles, and of the present one's.
    pub first_brand: Cell<u32>,
    pub brand: Cell<u32>,
    /// The border of the labels that the present segment is the first to use.
    pub newest: Cell<Border>,
    /// The borders that it uses and that have their residents already.
    pub settled: Cell<Borders>,
    pub residences: [Residence; RESIDENTS],
    /// The index of the entry that was last found for a key, by its hash. It may be out of date.
    found: [Field; 64],
    marks: Field,
}

// SAFETY: integer `Cell`s, and padding that is never read.
unsafe impl Overlay for Carried {}

/// Facts about a function with several segments.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// The present segment is the last.
    IsLast,
    /// An earlier segment may hand over to the careful path.
    HasRelay,
    /// The builder has cut without being asked.
    HasCutItself,
}

impl Carried {
    pub fn has(&self, mark: Mark) -> bool {
        self.marks.number() >> mark as u32 & 1 != 0
    }

    pub fn mark(&self, mark: Mark) {
        self.marks.set_number(self.marks.number() | 1 << mark as u32);
    }

    pub fn is_first(&self) -> bool {
        self.brand.get() == self.first_brand.get()
    }

    pub fn residence(&self, variable: &Entry) -> Option<&Residence> {
        self.residences.get(variable.residence()?)
    }

    /// The same, which it is given if it has none and one is free.
    pub fn make_resident(&self, variable: &Entry) -> Option<&Residence> {
        if variable.residence().is_none() {
            variable.set_residence(self.residences.iter().position(|it| !it.is_in(Borders::ALL)));
        }
        self.residence(variable)
    }
}

/// All that crosses the cuts of one function.
#[derive(Clone, Copy)]
pub(super) struct Segments<'a> {
    pub carried: &'a Carried,
    /// The newest first.
    pub entries: &'a [Entry],
}

impl<'a> Segments<'a> {
    #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
    fn hint(&self, key: Key) -> &'a Field {
        &self.carried.found[key.hash() % self.carried.found.len()]
    }

    /// The record of the variable that has `key`, if it has one and was found lately.
    pub fn recent_variable(&self, key: Key) -> Option<Ref> {
        let entry = self.entries.get(self.hint(key).number() as usize)?;
        Some(entry.record())
            .filter(|&at| entry.key() == key && entry.is(Sort::Variable) && at != Ref::NONE)
    }

    /// The entries for `key`: one, or for a pair, that of the high half and then that of the low.
    pub fn find(&self, key: Key) -> &'a [Entry] {
        let index = self.entries.partition_point(|it| it.key() > key);
        self.hint(key).set_number(index as u32);
        let rest = self.entries.get(index..).unwrap_or_default();
        let count = rest.iter().take(2).take_while(|it| it.key() == key).count();
        rest.get(..count).unwrap_or_default()
    }

    pub fn index_of(&self, common: Common) -> u32 {
        (self.entries.len() as u32).wrapping_add(!(common as u32))
    }

    /// The entries of one sort that have a record in the present segment.
    pub fn present(&self, sort: Sort, records: Records<'a>) -> Present<'a> {
        Present { entries: self.entries.iter(), sort, records }
    }
}

pub(super) struct Present<'a> {
    entries: core::slice::Iter<'a, Entry>,
    sort: Sort,
    records: Records<'a>,
}

impl<'a> Iterator for Present<'a> {
    type Item = (&'a Entry, &'a Record);

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.entries.find(|it| it.record() != Ref::NONE && it.is(self.sort))?;
        Some((entry, self.records.at(entry.record())))
    }
}

impl Record {
    /// Whether it is a label that is bound in this segment, and that others lead to.
    pub(super) fn is_way_in(&self) -> bool {
        self.has(Flags::WAY_IN)
    }
}
