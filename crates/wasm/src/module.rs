//! Finds a module's sections, and reads enough of them to know what an instance needs.

use crate::error::{Checked, Error, Problem, Proposal, refuse, require};
use crate::imports::{Declared, ImportEntry};
use crate::reader::Reader;
use crate::state::Layout;
use crate::tables::Tables;
use crate::types::{FunctionType, MemoryType, TableType, is_reference};
use crate::{NEWER_PROPOSALS, limits};

/// The known sections, in the order in which they must appear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub(crate) enum Section {
    Type,
    Import,
    Function,
    Table,
    Memory,
    Global,
    Export,
    Start,
    Element,
    DataCount,
    Code,
    Data,
}

impl Section {
    pub(crate) const CUSTOM_ID: u8 = 0;
    const TAG_ID: u8 = 13;
    /// By id, from 1.
    const BY_ID: [Self; 12] = [
        Self::Type,
        Self::Import,
        Self::Function,
        Self::Table,
        Self::Memory,
        Self::Global,
        Self::Export,
        Self::Start,
        Self::Element,
        Self::Code,
        Self::Data,
        Self::DataCount,
    ];
}

/// The offset of a section's size field in its module, or zero if it is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SectionAt(u32);

impl SectionAt {
    fn is_absent(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(crate) fn contents(self, module: &[u8]) -> Option<Reader<'_>> {
        let mut reader = Reader::new(module.get(self.0 as usize..).filter(|_| !self.is_absent())?);
        reader.sized().ok().map(Reader::new)
    }

    /// The entries of a section that is a vector, and how many there are.
    pub(crate) fn entries(self, module: &[u8]) -> (Reader<'_>, u32) {
        let Some(mut reader) = self.contents(module) else { return (Reader::default(), 0) };
        let count = reader.small_u32().unwrap_or(0);
        (reader, count)
    }
}

/// The size of each index space, imports included.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) types: u32,
    pub(crate) functions: u32,
    pub(crate) imported_functions: u32,
    pub(crate) globals: u32,
    pub(crate) imported_globals: u32,
    /// What the data count section says. Without it no instruction may name a segment.
    pub(crate) data_segments: Option<u32>,
    /// The most exports or types that must be sorted.
    pub(crate) sorted: u32,
}

/// A WebAssembly module, read in place.
///
/// Parsing checks the outline and the declarations of types, imports, the table and the memory.
/// [`instantiate`](Self::instantiate) validates the rest while it compiles.
#[derive(Clone, Debug)]
pub struct Module<'m> {
    pub(crate) bytes: &'m [u8],
    sections: [SectionAt; Section::BY_ID.len()],
    pub(crate) branch_hints: SectionAt,
    pub(crate) counts: Counts,
    pub(crate) tables: Tables,
    pub(crate) memory: Option<MemoryType>,
}

impl<'m> Module<'m> {
    /// Reads the outline of the binary module in `bytes`.
    #[inline(never)]
    pub fn parse(bytes: &'m [u8]) -> Result<Self, Error> {
        let mut module = Self {
            bytes,
            sections: Default::default(),
            branch_hints: SectionAt::default(),
            counts: Counts::default(),
            tables: Tables::default(),
            memory: None,
        };
        Reader::new(bytes).read_all(bytes, |reader| module.read_outline(reader))?;
        Ok(module)
    }

    /// The type of the memory that the module defines or imports.
    pub fn memory(&self) -> Option<MemoryType> {
        self.memory
    }

    /// The least guest memory to lend. `memory.grow` can use whatever is lent beyond it.
    pub fn memory_bytes(&self) -> u64 {
        self.memory.map_or(0, MemoryType::initial_bytes)
    }

    /// The size of the instance state to lend: globals, the table, and a word for each type and
    /// function. An imported table that is larger than the module asks for needs more.
    ///
    /// If the module uses `table.grow`, this lets each table grow by 32 elements, and the tables
    /// share whatever is lent beyond it.
    pub fn state_bytes(&self) -> usize {
        let room = self.tables.least_room().wrapping_add(self.tables.room_to_grow());
        Layout::of(&self.counts).size(room) as usize
    }

    #[inline(always)]
    pub(crate) fn section(&self, section: Section) -> SectionAt {
        self.sections.get(section as usize).copied().unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn entries(&self, section: Section) -> (Reader<'m>, u32) {
        self.section(section).entries(self.bytes)
    }

    /// Calls `read` with the index of each entry of a section, which they must fill exactly.
    pub(crate) fn for_each(
        &self,
        section: Section,
        read: &mut dyn FnMut(&mut Reader<'m>, u32) -> Checked,
    ) -> Result<(), Error> {
        if self.section(section).is_absent() {
            return Ok(());
        }
        let (entries, count) = self.entries(section);
        entries.read_all(self.bytes, |reader| (0..count).try_for_each(|index| read(reader, index)))
    }

    fn read_outline(&mut self, reader: &mut Reader<'m>) -> Checked {
        require(self.bytes.len() <= limits::BYTES as usize, Problem::ModuleTooLarge)?;
        require(matches!(reader.bytes(4), Ok(b"\0asm")), Problem::NotWebAssembly)?;
        match reader.bytes(4)? {
            [1, 0, 0, 0] => {}
            [_, _, 1, 0] => return refuse(Proposal::ComponentModel),
            _ => return refuse(Problem::UnknownVersion),
        }
        let (mut previous, mut bodies, mut segments) = (None, 0, 0);
        while let Ok(id) = reader.byte_in_line() {
            let offset = reader.offset_in(self.bytes);
            let mut contents = Reader::new(reader.sized()?);
            let outcome = if id == Section::CUSTOM_ID {
                contents.name().map(|name| {
                    if name == crate::hints::SECTION {
                        self.branch_hints = SectionAt(offset);
                    }
                })
            } else {
                self.place_section(id, offset, &mut previous).and_then(|section| {
                    let count = self.read_section(section, &mut contents)?;
                    match section {
                        Section::Code => bodies = count,
                        Section::Data => segments = count,
                        _ => {}
                    }
                    Ok(())
                })
            };
            outcome.inspect_err(|_| *reader = contents)?;
        }
        let own_functions = self.counts.functions.wrapping_sub(self.counts.imported_functions);
        require(own_functions == bodies, Problem::FunctionCountMismatch)?;
        let announced = self.counts.data_segments.unwrap_or(segments);
        require(announced == segments, Problem::DataCountMismatch)?;
        if NEWER_PROPOSALS { self.survey_tables() } else { Ok(()) }
    }

    fn place_section(
        &mut self,
        id: u8,
        offset: u32,
        previous: &mut Option<Section>,
    ) -> Checked<Section> {
        require(id != Section::TAG_ID, Proposal::ExceptionHandling)?;
        let &section =
            Section::BY_ID.get(usize::from(id).wrapping_sub(1)).ok_or(Problem::BadSection)?;
        require(previous.replace(section) < Some(section), Problem::BadSection)?;
        if let Some(slot) = self.sections.get_mut(section as usize) {
            *slot = SectionAt(offset);
        }
        Ok(section)
    }

    /// Gives the number of entries.
    fn read_section(&mut self, section: Section, reader: &mut Reader<'m>) -> Checked<u32> {
        let count = match section {
            Section::Start => return Ok(0),
            Section::DataCount => {
                self.counts.data_segments = Some(reader.u32()?);
                0
            }
            Section::Type | Section::Export => reader.count(limits::COMPARED_ENTRIES)?,
            _ => reader.count(limits::ENTRIES)?,
        };
        let counts = &mut self.counts;
        match section {
            Section::Type => counts.types = count,
            Section::Export => counts.sorted = counts.sorted.max(count),
            Section::Function => counts.functions = counts.functions.wrapping_add(count),
            Section::Global => counts.globals = counts.globals.wrapping_add(count),
            _ => {}
        }
        for _ in 0..count {
            match section {
                Section::Type => {
                    let ty = FunctionType::read(reader)?;
                    self.tables.passes_references |= ty.has(is_reference);
                }
                Section::Import => self.declare(ImportEntry::read(reader)?.declared)?,
                Section::Table => self.declare(Declared::Table(TableType::read(reader)?))?,
                Section::Memory => self.declare(Declared::Memory(MemoryType::read(reader)?))?,
                _ => return Ok(count),
            }
        }
        require(reader.is_empty(), Problem::TrailingBytes).and(Ok(count))
    }

    /// Notes an import, or the module's own table or memory.
    fn declare(&mut self, declared: Declared) -> Checked {
        let counts = &mut self.counts;
        match declared {
            Declared::Function { .. } => {
                counts.functions = counts.functions.wrapping_add(1);
                counts.imported_functions = counts.functions;
            }
            Declared::Global(_) => {
                counts.globals = counts.globals.wrapping_add(1);
                counts.imported_globals = counts.globals;
            }
            Declared::Table(ty) => {
                self.tables.declare(ty)?;
                counts.sorted = counts.types;
            }
            Declared::Memory(memory) => {
                require(self.memory.replace(memory).is_none(), Proposal::MultiMemory)?;
            }
        }
        Ok(())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Module<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Module({} bytes, {} functions)", self.bytes.len(), self.counts.functions);
    }
}
