//! Functions that are made together and given up together, as a module's are.

use core::ops::Range;

use super::{Jit, undefined_bytes};
use crate::link::{Flags, FunctionId, LinkError, Offset, Row};
use crate::{Address, Error};

/// The functions that were declared between [`Jit::begin_unit`] and [`Jit::end_unit`], with all the
/// code that was compiled meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Unit {
    first: FunctionId,
    ids: u32,
    start: Address,
    bytes: usize,
    epoch: u32,
}

/// One that has nothing, and whose first id would be zero.
impl Default for Unit {
    fn default() -> Self {
        Unit {
            first: FunctionId::from_bits(0),
            ids: 0,
            start: Address::default(),
            bytes: 0,
            epoch: 0,
        }
    }
}

impl Unit {
    /// The id of its first function.
    #[inline]
    pub fn first(&self) -> FunctionId {
        self.first
    }

    fn ids(&self) -> Range<FunctionId> {
        self.first..self.first.plus(self.ids)
    }
}

impl Jit<'_> {
    /// Starts a unit. Until it [ends](Self::end_unit), no other may begin, and nothing may be freed,
    /// evicted or unloaded. The memory of code that is compiled meanwhile comes back only with the unit.
    #[inline]
    pub fn begin_unit(&mut self) -> Unit {
        self.totals.is_in_unit = true;
        self.empty_unit()
    }

    #[inline]
    fn empty_unit(&self) -> Unit {
        let (first, start) = (self.table.index.next_id(), self.memory.next_address());
        Unit { first, ids: 0, start, bytes: 0, epoch: self.cache.epoch }
    }

    /// Gives `unit` all that was declared and compiled since it began.
    pub fn end_unit(&mut self, unit: &mut Unit) {
        unit.ids = self.table.index.next_id().to_bits().wrapping_sub(unit.first.to_bits());
        // If the room has moved, nothing says what lies between. Only its later functions can be freed.
        let bytes = self.memory.next_address().offset_from(unit.start);
        unit.bytes = bytes.filter(|_| unit.epoch == self.cache.epoch).unwrap_or(0);
        self.totals.is_in_unit = false;
        self.stop_sharing();
    }

    /// Gives up a unit's functions and their ids, and leaves all others. Later code reuses the memory.
    ///
    /// None of them may be running. Nor may anything run again that calls them or holds their
    /// addresses, so [free](Self::free_entry) their entries too.
    pub fn unload(&mut self, unit: Unit) -> Result<(), Error> {
        self.take_back();
        let (ids, start) = (unit.ids(), unit.start.offset_from(self.memory.start()));
        let is_ours = unit.first.is_from_same_jit(self.table.index.next_id())
            && self.table.functions().any(|(id, ..)| ids.contains(&id));
        let start = start.filter(|&start| start <= self.memory.capacity() && is_ours);
        let Some(start) = start else {
            return if unit.ids == 0 { Ok(()) } else { Err(LinkError::ForeignUnit.into()) };
        };
        let places = start..start.wrapping_add(unit.bytes);
        let mut others = self.table.functions().filter(|(id, ..)| !ids.contains(id));
        if let Some((id, ..)) = others.find(|(.., row)| self.lies_among(row, &places)) {
            return Err(LinkError::InsideUnit(id).into());
        }
        drop(others);

        self.leave_room();
        let mut walk = self.table.walk();
        while let Some((id, _, &row)) = walk.next(self.table.rows()) {
            if ids.contains(&id) {
                self.totals.dangling = self.totals.dangling.wrapping_sub(row.is_dangling().into());
                self.free_bodies(row);
            }
        }
        self.table.remove(&ids);
        self.free_all_but_undefined(places);
        self.stop_sharing();
        self.forget_plain_pointers();
        self.take_room(usize::MAX);
        Ok(())
    }

    /// Gives up the unit that is being made, after an error. It does what
    /// [`release`](Self::release) would, in a fraction of the flash, but refuses if the unit has
    /// defined an older function or has made its stub.
    #[inline(never)]
    pub fn abandon(&mut self, unit: Unit) -> Result<(), Error> {
        self.take_back();
        let (now, origin) = (self.empty_unit(), self.totals.origin);
        let kept = unit.start.offset_from(self.memory.start());
        let (Some(kept), Some(bytes), true) = (
            kept,
            now.start.offset_from(unit.start),
            unit.epoch == now.epoch && unit.first.is_from_same_jit(now.first),
        ) else {
            return Err(LinkError::ForeignUnit.into());
        };
        let first = Offset::of(unit.start, origin).0;
        let is_new = |offset: Offset| (offset.0.wrapping_sub(first) as usize) < bytes;
        let (mut rows, mut dangling) = (0, 0usize);
        for (id, at, row) in self.table.functions().filter(|&(id, ..)| id < unit.first) {
            let spelling = row.shape().spelling_offset(self.memory.skew()).unwrap_or(usize::MAX);
            if is_new(row.stub) || is_new(row.body.start) || spelling.wrapping_sub(kept) < bytes {
                return Err(LinkError::InsideUnit(id).into());
            }
            rows = rows.max(at.wrapping_add(1));
            dangling = dangling.wrapping_add(row.is_dangling().into());
        }
        if is_new(self.totals.undefined) {
            self.totals.undefined = Offset::NONE;
        }
        (self.totals.dangling, self.totals.is_in_unit) = (dangling, false);
        self.table.truncate(rows);
        self.memory.release(crate::CodeMark::at(kept));
        self.stop_sharing();
        Ok(())
    }

    /// Whether anything of `row`'s is among `places`.
    fn lies_among(&self, row: &Row, places: &Range<usize>) -> bool {
        let offsets = self.bodies(*row).map(|body| body.start).chain([row.stub]);
        let tables = self.bodies(*row).filter_map(|body| Some(self.piece(row, body)?.start));
        let spelling = row.shape().spelling_offset(self.memory.skew());
        let starts = offsets.filter_map(|it| self.place_of(it));
        starts.chain(tables).chain(spelling).any(|it| places.contains(&it))
    }

    /// Frees `places`, but not the code that other stubs may be led to.
    fn free_all_but_undefined(&mut self, mut places: Range<usize>) {
        if let Some(at) = self.place_of(self.totals.undefined).filter(|at| places.contains(at)) {
            // No mark is left to release an ordinary function's definition by.
            let needs_it = |row: &Row| {
                row.is_dangling() || row.has(Flags::REPLACEABLE) && !row.has(Flags::LAZY)
            };
            if self.table.rows().iter().any(needs_it) {
                self.add_hole(places.start..at);
                places.start = at.wrapping_add(undefined_bytes(&self.config));
            } else {
                self.totals.undefined = Offset::NONE;
            }
        }
        self.add_hole(places);
    }
}
