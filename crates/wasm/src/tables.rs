//! Where tables and element segments lie in the state.
//!
//! Most modules have one table of functions that never grows, and only active segments. That table
//! is all that they keep. Any other module has a *directory* in its place, with an entry for each
//! table and then for each segment, and the elements come after that. A passive segment is kept as
//! a table is, so `table.init` is a copy.

use crate::error::{Checked, Error, Problem, Proposal, require};
use crate::instantiate::Context;
use crate::module::{Module, Section};
use crate::reader::Reader;
use crate::segments::{Mode, Segment};
use crate::state::{self, ELEMENT, Layout};
use crate::types::{FUNCREF, Limits, TableType};
use crate::{NEWER_PROPOSALS, limits, lookahead};

/// How many elements [`Module::state_bytes`] lets each table grow by.
const GROWTH: u32 = 32;

/// The offset in a directory's entry of the present size.
pub(crate) const SIZE: u32 = 4;
const ENTRY: u32 = 16;

/// What parsing finds out about the tables.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tables {
    /// The initial elements of all tables, and those of the passive segments.
    elements: u32,
    /// How many entries the directory has, or zero if there is none.
    entries: u32,
    pub(crate) count: u16,
    /// Whether a table is below its maximum, and once parsing is over, whether code grows any too.
    grows: bool,
    /// Whether any function type has a reference.
    pub(crate) passes_references: bool,
}

impl Tables {
    pub(crate) fn declare(&mut self, ty: TableType) -> Checked {
        require(NEWER_PROPOSALS || self.count == 0, Proposal::ReferenceTypes)?;
        require(self.count < limits::TABLES, Problem::TooManyTables)?;
        self.count = self.count.wrapping_add(1);
        self.grows |= NEWER_PROPOSALS && ty.size.maximum != Some(ty.size.initial);
        // Any number but zero asks for a directory, until the survey counts its entries.
        self.entries |= u32::from(NEWER_PROPOSALS && (self.count > 1 || ty.code != FUNCREF));
        self.add_elements(ty.size.initial)
    }

    fn add_elements(&mut self, count: u32) -> Checked {
        self.elements = self.elements.saturating_add(count);
        require(self.elements <= limits::ENTRIES, Problem::TooManyEntries)
    }

    #[inline(always)]
    pub(crate) fn has_directory(&self) -> bool {
        NEWER_PROPOSALS && self.entries != 0
    }

    #[inline(always)]
    pub(crate) fn grows(&self) -> bool {
        NEWER_PROPOSALS && self.grows
    }

    /// The room that the state must have for all this, in elements.
    pub(crate) fn least_room(&self) -> u32 {
        self.elements.wrapping_add(self.entries.wrapping_mul(ENTRY / ELEMENT))
    }

    pub(crate) fn room_to_grow(&self) -> u32 {
        if self.grows() { GROWTH.wrapping_mul(self.count.into()) } else { 0 }
    }
}

/// A table or a segment.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    /// The offset in the state of the first element.
    pub(crate) start: u32,
    /// The most elements that it can have.
    pub(crate) capacity: u32,
    /// The type byte of its elements.
    pub(crate) code: u8,
    /// The offset of its entry in the directory, if its size can change.
    pub(crate) entry: Option<u32>,
}

impl Table {
    /// The entry `index` of the directory that is at `directory`, given the state's words.
    pub(crate) fn listed(word: impl Fn(u32) -> u32, directory: u32, index: u32) -> Self {
        let at = entry_at(directory, index);
        let field = |offset| word(at.wrapping_add(offset));
        Self { start: field(0), capacity: field(8), code: field(12) as u8, entry: Some(at) }
    }

    /// The first table of a `module` that imports none, given the words of its state.
    pub(crate) fn first(module: &Module<'_>, word: impl Fn(u32) -> u32) -> Option<Self> {
        let (tables, start) = (&module.tables, Layout::of(&module.counts).table);
        (tables.count != 0).then(|| match tables.has_directory() {
            true => Self::listed(word, start, 0),
            false => Self { start, capacity: tables.elements, code: FUNCREF, entry: None },
        })
    }

    pub(crate) fn size(&self, word: impl Fn(u32) -> u32) -> u32 {
        self.entry.map_or(self.capacity, |entry| word(entry.wrapping_add(SIZE)))
    }

    pub(crate) fn element(&self, index: u32) -> u32 {
        self.start.wrapping_add(index.wrapping_mul(ELEMENT))
    }
}

fn entry_at(directory: u32, index: u32) -> u32 {
    directory.wrapping_add(index.wrapping_mul(ENTRY))
}

impl Module<'_> {
    /// Decides whether there is a directory. A segment that cannot be read is refused later.
    pub(crate) fn survey_tables(&mut self) -> Checked {
        let (mut reader, count) = self.entries(Section::Element);
        let mut is_plain = self.tables.entries == 0;
        // Linkers write one active segment, which need not be read.
        let unread = u32::from(count == 1 && reader.peek() == Some(0));
        for _ in unread..count {
            let Ok(segment) = Segment::skip(&mut reader, &mut |_| ()) else { break };
            is_plain &= matches!(segment.mode, Mode::Active { .. }) && segment.code == FUNCREF;
            if let Mode::Passive = segment.mode {
                self.tables.add_elements(segment.count)?;
            }
        }
        self.tables.grows = self.tables.grows && self.has_table_grow();
        if !is_plain || self.tables.grows {
            self.tables.entries = count.wrapping_add(self.tables.count.into());
        }
        Ok(())
    }

    fn has_table_grow(&self) -> bool {
        let (mut bodies, count) = self.entries(Section::Code);
        (0..count).map_while(|_| bodies.sized().ok()).any(lookahead::has_table_grow)
    }
}

impl Context<'_, '_> {
    pub(crate) fn table(&self, index: u32) -> Checked<Table> {
        let tables = &self.module.tables;
        require(index < tables.count.into(), Problem::UnknownTable)?;
        let table = self.table_or_plain(index, self.table_elements);
        Ok(Table { entry: table.entry.filter(|_| tables.grows()), ..table })
    }

    pub(crate) fn element_segment(&self, index: u32) -> Checked<Table> {
        require(index < self.module.entries(Section::Element).1, Problem::UnknownElements)?;
        Ok(self.table_or_plain(index.wrapping_add(self.module.tables.count.into()), 0))
    }

    /// The directory's entry `index`, or if there is none, `capacity` functions.
    fn table_or_plain(&self, index: u32, capacity: u32) -> Table {
        let start = self.state.layout.table;
        if self.module.tables.has_directory() {
            return Table::listed(|at| state::read(self.state.region.bytes, at), start, index);
        }
        Table { start, capacity, code: FUNCREF, entry: None }
    }

    /// Makes the directory's entry `index`, which has no elements until the tables are placed.
    pub(crate) fn list_table(&mut self, index: u32, code: u8, size: Limits) {
        let at = entry_at(self.state.layout.table, index);
        let capacity = size.maximum.unwrap_or(u32::MAX);
        for (offset, word) in [(SIZE, size.initial), (8, capacity), (12, code.into())] {
            self.state.write(at.wrapping_add(offset), word);
        }
    }

    /// Completes the directory, which has the imported tables. Tables that grow share the rest of
    /// the state equally.
    pub(crate) fn place_tables(&mut self) -> Result<(), Error> {
        let (module, directory) = (self.module, self.state.layout.table);
        let (tables, count) = (&module.tables, u32::from(module.tables.count));
        let imported = count.wrapping_sub(module.entries(Section::Table).1);
        module.for_each(Section::Table, &mut |reader, index| {
            let ty = TableType::read(reader)?;
            self.list_table(imported.wrapping_add(index), ty.code, ty.size);
            Ok(())
        })?;
        module.for_each(Section::Element, &mut |reader: &mut Reader<'_>, index| {
            let segment = Segment::skip(reader, &mut |_| ())?;
            let initial = if let Mode::Passive = segment.mode { segment.count } else { 0 };
            let size = Limits { initial, maximum: Some(initial) };
            self.list_table(count.wrapping_add(index), segment.code, size);
            Ok(())
        })?;

        let bytes = &mut *self.state.region.bytes;
        let field = |index, offset| entry_at(directory, index).wrapping_add(offset);
        let first = entry_at(directory, tables.entries);
        let needed = (0..tables.entries).fold(first, |end, index| {
            end.saturating_add(state::read(bytes, field(index, SIZE)).saturating_mul(ELEMENT))
        });
        let spare = (bytes.len().min(limits::BYTES as usize) as u32).checked_sub(needed);
        let spare = spare.ok_or(Error::StateTooSmall { needed })? / ELEMENT;
        let share = spare.checked_div(count).filter(|_| tables.grows()).unwrap_or(0);
        let mut end = first;
        for index in 0..tables.entries {
            let size = state::read(bytes, field(index, SIZE));
            let capacity = state::read(bytes, field(index, 8)).min(size.wrapping_add(share));
            state::write(bytes, field(index, 0), end);
            state::write(bytes, field(index, 8), capacity);
            end = end.wrapping_add(capacity.wrapping_mul(ELEMENT));
        }
        bytes.get_mut(first as usize..end as usize).unwrap_or_default().fill(0);
        Ok(())
    }
}
