//! The ELF files that `clang -target bpf -c` writes, read in place.
//!
//! The whole file serves as the program's slots, so a function is a range of them wherever its
//! section lies, and a relocation is looked up when its instruction is decoded.

use core::ops::Range;

use crate::instruction::{Callee, Links, SLOT_BYTES};
use crate::{Error, FileProblem, Helper, Problem};

/// The most sections of an object file.
pub const MAX_SECTIONS: usize = 1024;

/// The magic number, 64 bits, and little-endian.
const IDENTITY: &[u8] = b"\x7fELF\x02\x01";
const BPF_MACHINE: u32 = 247;
const SYMBOL_TABLE: u32 = 2;
const RELOCATIONS: u32 = 9;
const EXECUTABLE: u32 = 4;
const FUNCTION: u8 = 2;
const GLOBAL: u8 = 1;

/// The number in `len` bytes at `at`. One of 2^32 or more, which nothing valid has, gives `MAX`.
fn field(bytes: &[u8], at: usize, len: usize) -> u32 {
    let digits = bytes.iter().skip(at).take(len);
    digits.rfold(0, |number: u32, &byte| number.saturating_mul(256).saturating_add(byte.into()))
}

#[derive(Clone, Copy)]
struct Section<'a>(&'a [u8; 64]);

impl Section<'_> {
    fn kind(self) -> u32 {
        field(self.0, 4, 4)
    }

    fn is_code(self) -> bool {
        field(self.0, 8, 4) & EXECUTABLE != 0
    }

    fn bytes(self) -> Range<usize> {
        let start = field(self.0, 24, 8) as usize;
        start..start.saturating_add(field(self.0, 32, 8) as usize)
    }

    fn slots(self) -> Range<u32> {
        (self.bytes().start / SLOT_BYTES) as u32..(self.bytes().end / SLOT_BYTES) as u32
    }

    /// For a symbol table, the section of its names.
    fn link(self) -> u32 {
        field(self.0, 40, 4)
    }

    /// For relocations, the section that they apply to.
    fn subject(self) -> u32 {
        field(self.0, 44, 4)
    }
}

#[derive(Clone, Copy)]
struct Symbol<'a>(&'a [u8; 24]);

impl Symbol<'_> {
    fn is_function(self) -> bool {
        self.0[4] & 15 == FUNCTION
    }

    fn is_global(self) -> bool {
        self.0[4] >> 4 == GLOBAL
    }

    /// Zero if another file is to define it.
    fn section(self) -> u32 {
        field(self.0, 6, 2)
    }
}

/// An eBPF object file, for [`Program::from_object`](crate::Program::from_object).
#[derive(Clone, Copy, Debug)]
pub struct ObjectFile<'a> {
    pub(crate) bytes: &'a [u8],
    sections: &'a [[u8; 64]],
    symbols: &'a [[u8; 24]],
    names: &'a [u8],
}

impl<'a> ObjectFile<'a> {
    /// Checks the outline of the file in `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if !bytes.starts_with(IDENTITY) || field(bytes, 18, 2) != BPF_MACHINE {
            return Err(Error::File(FileProblem::NotBpf));
        }
        let count = field(bytes, 60, 2) as usize;
        if count > MAX_SECTIONS {
            return Err(Error::File(FileProblem::TooManySections));
        }
        Self::read(bytes, count).ok_or(Error::File(FileProblem::Damaged))
    }

    fn read(bytes: &'a [u8], count: usize) -> Option<Self> {
        let sections = bytes.get(field(bytes, 40, 8) as usize..)?.as_chunks().0.get(..count)?;
        let mut file = ObjectFile { bytes, sections, symbols: &[], names: &[] };
        for section in sections.iter().map(Section) {
            let contents = bytes.get(section.bytes());
            if section.is_code() {
                contents.filter(|_| {
                    section.bytes().start.is_multiple_of(SLOT_BYTES) || section.bytes().is_empty()
                })?;
            } else if section.kind() == SYMBOL_TABLE {
                file.symbols = contents?.as_chunks().0;
                file.names = bytes.get(file.section(section.link())?.bytes())?;
            } else if section.kind() == RELOCATIONS && file.section(section.subject())?.is_code() {
                let relocations = contents?.as_chunks::<16>().0;
                relocations.is_sorted_by_key(|relocation| field(relocation, 0, 8)).then_some(())?;
            }
        }
        Some(file)
    }

    /// The names of the functions that are not `static`, any of which can be a program.
    pub fn programs(&self) -> impl Iterator<Item = &'a str> {
        let programs = self.functions().filter(|(symbol, _)| symbol.is_global());
        programs.filter_map(|(symbol, _)| str::from_utf8(self.name(symbol)).ok())
    }

    /// The first slot of the function called `name`.
    pub(crate) fn start_of(&self, name: &str) -> Option<u32> {
        self.functions()
            .find(|&(symbol, _)| self.name(symbol) == name.as_bytes())
            .map(|(_, slots)| slots.start)
    }

    fn section(&self, number: u32) -> Option<Section<'a>> {
        self.sections.get(number as usize).map(Section)
    }

    fn name(&self, symbol: Symbol<'_>) -> &'a [u8] {
        let rest = self.names.get(field(symbol.0, 0, 4) as usize..).unwrap_or_default();
        rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The slots that `symbol` covers, if it is in a section of code.
    fn slots_of(&self, symbol: Symbol<'_>) -> Option<Range<u32>> {
        let section = self.section(symbol.section()).filter(|section| section.is_code())?.slots();
        let start = section.start.checked_add(field(symbol.0, 8, 8) / SLOT_BYTES as u32)?;
        let end = start.checked_add(field(symbol.0, 16, 8) / SLOT_BYTES as u32)?;
        // Assembly that gives no size runs on to the end of its section.
        (end <= section.end).then_some(start..if end == start { section.end } else { end })
    }

    fn functions(&self) -> impl Iterator<Item = (Symbol<'a>, Range<u32>)> {
        let symbols = self.symbols.iter().map(Symbol).filter(|symbol| symbol.is_function());
        symbols.filter_map(|symbol| Some((symbol, self.slots_of(symbol)?)))
    }

    /// The section of code that has the slot `index`, and its number.
    fn section_at(&self, index: u32) -> Option<(u32, Section<'a>)> {
        let mut sections = (0..).zip(self.sections.iter().map(Section));
        sections.find(|(_, section)| section.is_code() && section.slots().contains(&index))
    }

    /// The symbol that the instruction at `index` is to be linked to.
    fn relocation(&self, index: u32) -> Option<Symbol<'a>> {
        let (number, code) = self.section_at(index)?;
        let mut sections = self.sections.iter().map(Section);
        let table = sections.find(|it| it.kind() == RELOCATIONS && it.subject() == number)?;
        let table = self.bytes.get(table.bytes())?.as_chunks::<16>().0;
        let offset = index.wrapping_sub(code.slots().start).wrapping_mul(SLOT_BYTES as u32);
        let at = table.binary_search_by_key(&offset, |relocation| field(relocation, 0, 8)).ok()?;
        let number = field(table.get(at)?, 12, 4) as usize;
        self.symbols.get(number).or(self.symbols.first()).map(Symbol)
    }
}

/// An object file, and the helpers that its undefined symbols may name.
pub(crate) struct Linked<'a>(pub &'a ObjectFile<'a>, pub &'a [Helper]);

impl Links for Linked<'_> {
    fn callee(&self, index: u32, distance: i32) -> Result<Callee, Problem> {
        let Linked(file, helpers) = *self;
        let from = match file.relocation(index) {
            None => index,
            Some(symbol) if symbol.section() == 0 => {
                let name = file.name(symbol);
                let helper =
                    helpers.iter().find(|it| it.name.is_some_and(|own| own.as_bytes() == name));
                let helper = helper.ok_or(Problem::UnknownExtern(name.into()))?;
                return Ok(Callee::Helper { id: helper.id, by_btf_id: helper.by_btf_id });
            }
            Some(symbol) => file.slots_of(symbol).ok_or(Problem::TargetOutOfRange)?.start,
        };
        Ok(Callee::Local(from.wrapping_add(1).wrapping_add_signed(distance)))
    }

    fn check_constant(&self, index: u32) -> Result<(), Problem> {
        self.0
            .relocation(index)
            .map_or(Ok(()), |symbol| Err(Problem::GlobalData(self.0.name(symbol).into())))
    }

    fn function(&self, start: u32) -> Option<Range<u32>> {
        self.0.functions().map(|(_, slots)| slots).find(|slots| slots.start == start)
    }

    fn section_start(&self, index: u32) -> u32 {
        self.0.section_at(index).map_or(0, |(_, section)| section.slots().start)
    }
}
