//! Where a file's data goes.
//!
//! Constants stay in the file, unless they hold addresses, which must be filled in. All else is in
//! the *storage* that the firmware lends:
//!
//! ```text
//! | variables | maps' values | constants with addresses | descriptors | hash maps' indexes |
//! 0                      writable                   readable                           total
//! ```
//!
//! A program cannot reach what follows `readable`. Sums saturate, so one test of the total finds
//! any that was too large.

use super::ObjectFile;
use super::elf::{Elf, Role, Section, Symbol};
use crate::facts::Base;
use crate::maps::{DESCRIPTOR_BYTES, Declaration};
use crate::{FileProblem, MAX_MAPS, MAX_STORAGE_BYTES, Problem};

/// What a section is aligned to, whatever more it asks for.
const MOST_ALIGNMENT: u32 = 4096;

#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Layout {
    /// The length of the file.
    pub file: u32,
    /// Where the first map's values start.
    pub values: u32,
    pub writable: u32,
    pub readable: u32,
    pub total: u32,
    pub maps: u32,
    /// A bit for each map that is an array.
    arrays: u64,
}

const _: () = assert!(MAX_MAPS <= u64::BITS as usize);

/// `start` and then `bytes` more, up to a multiple of eight.
pub(crate) fn after(start: u32, bytes: u32) -> u32 {
    start.saturating_add(bytes).saturating_add(7) & !7
}

/// Gives each of `sections` the next place from `start` on.
fn in_turn<'a>(
    sections: impl Iterator<Item = Section<'a>>,
    mut start: u32,
) -> impl Iterator<Item = (Section<'a>, u32)> {
    sections.map(move |section| {
        let spare = section.alignment().clamp(1, MOST_ALIGNMENT) - 1;
        let place = start.saturating_add(spare) & !spare;
        start = place.saturating_add(section.size());
        (section, place)
    })
}

fn end_of<'a>(placed: impl Iterator<Item = (Section<'a>, u32)>, start: u32) -> u32 {
    placed.fold(start, |_, (section, place)| after(place, section.size()))
}

impl<'a> Elf<'a> {
    fn variables(&self) -> impl Iterator<Item = (Section<'a>, u32)> {
        in_turn(self.sections().filter(|&it| self.role(it) == Role::Variables), 0)
    }

    fn copied_constants(&self, start: u32) -> impl Iterator<Item = (Section<'a>, u32)> {
        let relocated = self.relocated().map(|(section, _)| section);
        in_turn(relocated.filter(|&it| self.role(it) == Role::Constants), start)
    }
}

impl Layout {
    pub(super) fn of(elf: &Elf<'_>) -> Result<Layout, FileProblem> {
        let values = end_of(elf.variables(), 0);
        let (mut writable, mut private, mut maps, mut arrays) = (values, 0, 0, 0);
        for map in elf.maps() {
            if maps as usize == MAX_MAPS {
                return Err(FileProblem::TooManyMaps);
            }
            let declaration = elf.declaration(map)?;
            writable = after(writable, declaration.all_value_bytes());
            private = after(private, declaration.index_bytes().saturating_add(DESCRIPTOR_BYTES));
            arrays |= u64::from(declaration.is_array) << maps;
            maps += 1;
        }
        let readable = end_of(elf.copied_constants(writable), writable);
        let (file, total) = (elf.bytes.len() as u32, after(readable, private));
        if total as usize > MAX_STORAGE_BYTES {
            return Err(FileProblem::TooMuchStorage);
        }
        Ok(Layout { file, values, writable, readable, total, maps, arrays })
    }

    /// Where the descriptor of the map with this handle is, if that is an array.
    pub fn array_descriptor(&self, handle: u32) -> Option<u32> {
        let number = handle.wrapping_sub(1);
        (self.arrays.checked_shr(number)? & 1 != 0)
            .then(|| self.readable + number * DESCRIPTOR_BYTES)
    }
}

/// What a relocation refers to.
#[derive(Clone, Copy)]
pub(super) enum Referent {
    /// It is this far from the base. A map has no address, but its handle is such a number.
    Data(Base, i64),
    /// It is this far into the section of code with this number.
    Label(u32, u64),
    /// A weak symbol that nothing defines.
    Absent,
}

impl<'a> ObjectFile<'a> {
    /// The sections that are copied to the storage, with their places there.
    pub(super) fn stored_sections(&self) -> impl Iterator<Item = (Section<'a>, u32)> {
        self.elf.variables().chain(self.elf.copied_constants(self.layout.writable))
    }

    #[inline(never)]
    pub(super) fn place_in_storage(&self, number: u32) -> Option<u32> {
        self.stored_sections().find(|(it, _)| it.number == number).map(|(_, place)| place)
    }

    pub(super) fn referent(&self, symbol: Symbol<'_>, addend: i64) -> Result<Referent, Problem> {
        let elf = &self.elf;
        let name = |symbol| elf.name(symbol).bytes().into();
        let unknown = || Problem::UnknownVariable(name(symbol));
        if symbol.section() == 0 {
            return if symbol.is_weak() { Ok(Referent::Absent) } else { Err(unknown()) };
        }
        let section = elf.section(symbol.section()).ok_or_else(unknown)?;
        let offset = addend.wrapping_add(symbol.offset().into());
        // What is `static` is given as its section and an addend.
        let is_here =
            |it: &Symbol<'_>| it.section() == section.number && offset == it.offset().into();
        let data = |base, start: u32| Ok(Referent::Data(base, offset.wrapping_add(start.into())));
        match elf.role(section) {
            Role::Code => match elf.symbols().find(|it| it.is_function() && is_here(it)) {
                Some(function) => Err(Problem::FunctionAddress(name(function))),
                None => Ok(Referent::Label(section.number, offset as u64)),
            },
            Role::Maps | Role::PlainMaps => {
                let number = elf.maps().position(|map| is_here(&map)).ok_or_else(unknown)?;
                Ok(Referent::Data(Base::Zero, number as i64 + 1))
            }
            Role::Constants | Role::Variables => match self.place_in_storage(section.number) {
                Some(place) => data(Base::Storage, place),
                None => data(Base::File, section.offset()),
            },
            Role::Unused => Err(unknown()),
        }
    }

    pub(super) fn declarations(&self) -> impl Iterator<Item = Declaration> {
        // `parse` has read them all once.
        self.elf.maps().filter_map(|map| self.elf.declaration(map).ok())
    }
}

impl Referent {
    /// What a program sees.
    pub fn address(self) -> u64 {
        match self {
            Referent::Data(base, offset) => base.address().wrapping_add_signed(offset),
            Referent::Label(_, offset) => offset,
            Referent::Absent => 0,
        }
    }
}
