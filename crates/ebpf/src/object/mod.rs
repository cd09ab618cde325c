//! The ELF files that `clang -target bpf -c` writes, read in place.
//!
//! The whole file serves as the program's slots, so a function is a range of them wherever its
//! section lies.

mod btf;
mod declarations;
mod elf;
mod globals;
mod layout;
mod links;

use core::fmt;

use crate::instruction::SLOT_BYTES;
use crate::{Error, FileProblem};
pub(crate) use elf::word;
use elf::{CALL, Elf, LOADED_ADDRESS, Relocation, Role, STORED_ADDRESS, Section};
pub use globals::Globals;
pub(crate) use layout::Layout;
use layout::Referent;
pub(crate) use links::Linked;

/// The longest object file.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// The most sections of an object file.
pub const MAX_SECTIONS: usize = 1024;
/// The most symbols of an object file.
pub const MAX_SYMBOLS: usize = 16_384;
/// The most maps of an object file.
pub const MAX_MAPS: usize = 64;
/// The most that an object file's variables and maps may take.
pub const MAX_STORAGE_BYTES: usize = 256 << 20;

/// An eBPF object file, for [`Program::from_object`](crate::Program::from_object) and [`Globals`].
#[derive(Clone, Copy)]
pub struct ObjectFile<'a> {
    elf: Elf<'a>,
    pub(crate) layout: Layout,
}

impl<'a> ObjectFile<'a> {
    /// Checks all of the file in `bytes` but its instructions. It needs no alignment.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let elf = Elf::parse(bytes)?;
        let file = ObjectFile { layout: Layout::of(&elf)?, elf };
        file.check_code_relocations()?;
        file.stored_addresses(&mut |_, _, _| {})?;
        Ok(file)
    }

    /// The names of the functions that are not `static`, any of which can be a program.
    pub fn programs(&self) -> impl Iterator<Item = &'a str> {
        let programs = self.elf.functions().filter(|(symbol, _)| !symbol.is_static());
        programs.filter_map(|(symbol, _)| str::from_utf8(self.elf.name(symbol).bytes()).ok())
    }

    /// How much storage its [`Globals`] need. It is a multiple of eight.
    pub fn storage_bytes(&self) -> usize {
        self.layout.total as usize
    }

    pub(crate) fn bytes(&self) -> &'a [u8] {
        self.elf.bytes
    }

    /// The first slot of the function called `name`, or of the only program in a section so called.
    pub(crate) fn start_of(&self, name: &str) -> Option<u32> {
        let elf = &self.elf;
        let named = elf.functions().find(|&(symbol, _)| elf.name(symbol).is(name));
        let mut in_section = elf.functions().filter(|(symbol, _)| {
            let section = elf.section(symbol.section());
            !symbol.is_static() && section.is_some_and(|it| elf.section_name(it).is(name))
        });
        let only = || in_section.next().filter(|_| in_section.next().is_none());
        named.or_else(only).map(|(_, slots)| slots.start)
    }

    /// Makes sure that decoding will find and use each one.
    fn check_code_relocations(&self) -> Result<(), FileProblem> {
        for (section, table) in self.elf.relocated().filter(|(section, _)| section.is_code()) {
            let (code, mut next) = (self.elf.contents(section).unwrap_or_default(), 0);
            for relocation in table.iter().map(Relocation) {
                let offset = relocation.offset() as usize;
                let is_in_order = offset >= next && offset.is_multiple_of(SLOT_BYTES);
                let instruction = code.get(offset..).filter(|_| is_in_order);
                match (relocation.kind(), instruction, self.elf.symbol_of(relocation)) {
                    (LOADED_ADDRESS, Some([0x18, ..]), Some(_)) => {}
                    (CALL, Some([0x85, 0x10, ..]), Some(_)) => {}
                    (LOADED_ADDRESS | CALL, ..) => return Err(FileProblem::Damaged),
                    (other, ..) => return Err(FileProblem::Relocation(other)),
                }
                next = offset + SLOT_BYTES;
            }
        }
        Ok(())
    }

    /// Visits each address in the file's data, with its section and its offset there.
    fn stored_addresses(
        &self,
        visit: &mut dyn FnMut(Section<'a>, u32, Referent),
    ) -> Result<(), FileProblem> {
        let is_data = |section| matches!(self.elf.role(section), Role::Constants | Role::Variables);
        for (section, table) in self.elf.relocated().filter(|&(section, _)| is_data(section)) {
            let data = self.elf.contents(section).unwrap_or_default();
            for relocation in table.iter().map(Relocation) {
                // Up to version 12, clang gave both kinds of address one number.
                if !matches!(relocation.kind(), STORED_ADDRESS | LOADED_ADDRESS) {
                    return Err(FileProblem::Relocation(relocation.kind()));
                }
                let addend = data.get(relocation.offset() as usize..).and_then(<[u8]>::first_chunk);
                let (&addend, symbol) =
                    addend.zip(self.elf.symbol_of(relocation)).ok_or(FileProblem::Damaged)?;
                let referent = self.referent(symbol, i64::from_le_bytes(addend));
                visit(section, relocation.offset(), referent.map_err(FileProblem::Initializer)?);
            }
        }
        Ok(())
    }
}

impl fmt::Debug for ObjectFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectFile").field("layout", &self.layout).finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for ObjectFile<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "ObjectFile({})", self.layout);
    }
}
