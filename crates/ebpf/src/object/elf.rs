//! The sections, symbols and relocations of an ELF file, read where they lie.

use core::ops::Range;

use crate::instruction::SLOT_BYTES;
use crate::{FileProblem, MAX_FILE_BYTES, MAX_SECTIONS, MAX_SYMBOLS};

/// The magic number, 64 bits, and little-endian.
const IDENTITY: &[u8] = b"\x7fELF\x02\x01";
const RELOCATABLE: u32 = 1;
const BPF_MACHINE: u32 = 247;
/// The rest of a longer name is not read.
const LONGEST_NAME: usize = 512;

/// Kinds of section.
const SYMBOL_TABLE: u32 = 2;
const RELOCATIONS_WITH_ADDENDS: u32 = 4;
const ZEROS: u32 = 8;
const RELOCATIONS: u32 = 9;

/// Flags of a section.
const WRITABLE: u32 = 1;
const ALLOCATED: u32 = 2;
const EXECUTABLE: u32 = 4;

/// Kinds of relocation, as `R_BPF_64_64`, `R_BPF_64_ABS64` and `R_BPF_64_32`.
pub(super) const LOADED_ADDRESS: u32 = 1;
pub(super) const STORED_ADDRESS: u32 = 2;
pub(super) const CALL: u32 = 10;

/// The 32 bits at `at`, or zero past the end.
#[inline(never)]
pub(crate) fn word(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_le_bytes(word))
}

fn half(bytes: &[u8], at: usize) -> u32 {
    word(bytes, at - 2) >> 16
}

/// The 64 bits at `at`. A number of 2^32 or more, which nothing valid has, gives `MAX`.
fn long(bytes: &[u8], at: usize) -> u32 {
    if word(bytes, at + 4) == 0 { word(bytes, at) } else { u32::MAX }
}

/// A name in a table of strings, which is looked at only as far as it must be.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    pub fn at(strings: &'a [u8], offset: u32) -> Self {
        Text(strings.get(offset as usize..).unwrap_or_default())
    }

    pub fn bytes(self) -> &'a [u8] {
        let len = self.0.iter().take(LONGEST_NAME).take_while(|&&byte| byte != 0).count();
        self.0.get(..len).unwrap_or_default()
    }

    #[inline(never)]
    pub fn is(self, name: impl AsRef<[u8]>) -> bool {
        self.0.strip_prefix(name.as_ref()).is_some_and(|rest| rest.first() == Some(&0))
    }
}

/// What the loader makes of a section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Code,
    Constants,
    Variables,
    /// Declared with BTF.
    Maps,
    /// Declared as `struct bpf_map_def`, which libbpf took before version 1.
    PlainMaps,
    Unused,
}

#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub number: u32,
    header: &'a [u8; 64],
}

impl Section<'_> {
    fn kind(self) -> u32 {
        word(self.header, 4)
    }

    pub fn is_code(self) -> bool {
        word(self.header, 8) & EXECUTABLE != 0
    }

    /// Where it is in the file.
    pub fn offset(self) -> u32 {
        long(self.header, 24)
    }

    pub fn size(self) -> u32 {
        long(self.header, 32)
    }

    pub fn alignment(self) -> u32 {
        long(self.header, 48)
    }

    pub fn slots(self) -> Range<u32> {
        let start = self.offset() / SLOT_BYTES as u32;
        start..start + self.size() / SLOT_BYTES as u32
    }
}

#[derive(Clone, Copy)]
pub(super) struct Symbol<'a>(&'a [u8; 24]);

impl Symbol<'_> {
    pub fn is_object(self) -> bool {
        self.0[4] & 15 == 1
    }

    pub fn is_function(self) -> bool {
        self.0[4] & 15 == 2
    }

    pub fn is_static(self) -> bool {
        self.0[4] >> 4 == 0
    }

    pub fn is_weak(self) -> bool {
        self.0[4] >> 4 == 2
    }

    /// Zero if another file is to define it.
    pub fn section(self) -> u32 {
        half(self.0, 6)
    }

    /// Where it is in its section.
    pub fn offset(self) -> u32 {
        long(self.0, 8)
    }

    pub fn size(self) -> u32 {
        long(self.0, 16)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Relocation<'a>(pub &'a [u8; 16]);

impl Relocation<'_> {
    pub fn offset(self) -> u32 {
        long(self.0, 0)
    }

    pub fn kind(self) -> u32 {
        word(self.0, 8)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Elf<'a> {
    pub bytes: &'a [u8],
    sections: &'a [[u8; 64]],
    section_names: &'a [u8],
    symbols: &'a [[u8; 24]],
    symbol_names: &'a [u8],
}

impl<'a> Elf<'a> {
    /// Checks that each section that matters lies in the file.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, FileProblem> {
        let is_bpf = half(bytes, 16) == RELOCATABLE && half(bytes, 18) == BPF_MACHINE;
        if !bytes.starts_with(IDENTITY) || !is_bpf {
            return Err(FileProblem::NotBpf);
        } else if bytes.len() > MAX_FILE_BYTES {
            return Err(FileProblem::TooLong);
        }
        // Zero stands for a count that does not fit.
        let count = half(bytes, 60) as usize;
        if count > MAX_SECTIONS || count == 0 && bytes.len() >= 64 << 16 {
            return Err(FileProblem::TooManySections);
        }
        let elf = Self::read(bytes, count).ok_or(FileProblem::Damaged)?;
        if elf.symbols.len() > MAX_SYMBOLS { Err(FileProblem::TooManySymbols) } else { Ok(elf) }
    }

    fn read(bytes: &'a [u8], count: usize) -> Option<Self> {
        let sections = bytes.get(long(bytes, 40) as usize..)?.as_chunks().0.get(..count)?;
        let mut elf = Elf { bytes, sections, section_names: &[], symbols: &[], symbol_names: &[] };
        elf.section_names = elf.contents(elf.section(half(bytes, 62))?)?;
        for section in elf.sections() {
            let contents = elf.contents(section)?;
            let is_aligned = section.offset().is_multiple_of(SLOT_BYTES as u32);
            let is_whole = contents.len() == section.size() as usize;
            match section.kind() {
                _ if section.is_code() => {
                    (is_whole && (is_aligned || contents.is_empty())).then_some(())?
                }
                SYMBOL_TABLE => {
                    elf.symbols = contents.as_chunks().0;
                    elf.symbol_names = elf.contents(elf.section(word(section.header, 40))?)?;
                }
                // No compiler writes these for eBPF, and passing over them would give wrong code.
                RELOCATIONS_WITH_ADDENDS => return None,
                _ => {}
            }
        }
        Some(elf)
    }

    pub fn section(&self, number: u32) -> Option<Section<'a>> {
        self.sections.get(number as usize).map(|header| Section { number, header })
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> + use<'a> {
        (0..).zip(self.sections).map(|(number, header)| Section { number, header })
    }

    /// A section of zeros has none.
    pub fn contents(&self, section: Section<'_>) -> Option<&'a [u8]> {
        if section.kind() == ZEROS {
            return Some(&[]);
        }
        self.bytes.get(section.offset() as usize..)?.get(..section.size() as usize)
    }

    pub fn section_name(&self, section: Section<'_>) -> Text<'a> {
        Text::at(self.section_names, word(section.header, 0))
    }

    #[inline(never)]
    pub fn role(&self, section: Section<'_>) -> Role {
        let (name, flags) = (self.section_name(section), word(section.header, 8));
        match flags & (WRITABLE | ALLOCATED | EXECUTABLE) {
            EXECUTABLE.. => Role::Code,
            0 if name.is(".jumptables") => Role::Constants,
            0 | WRITABLE => Role::Unused,
            _ if name.is(".eh_frame") => Role::Unused,
            _ if name.is(".maps") => Role::Maps,
            _ if name.is("maps") => Role::PlainMaps,
            _ if section.kind() == ZEROS => Role::Variables,
            ALLOCATED => Role::Constants,
            // It is declared as a variable, but is not worth RAM.
            _ if name.is("license") => Role::Constants,
            _ => Role::Variables,
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        self.symbols.iter().map(Symbol)
    }

    pub fn name(&self, symbol: Symbol<'_>) -> Text<'a> {
        Text::at(self.symbol_names, word(symbol.0, 0))
    }

    pub fn symbol_of(&self, relocation: Relocation<'_>) -> Option<Symbol<'a>> {
        self.symbols.get(word(relocation.0, 12) as usize).map(Symbol)
    }

    /// Each section that has relocations, with them.
    pub fn relocated(&self) -> impl Iterator<Item = (Section<'a>, &'a [[u8; 16]])> {
        self.sections().filter(|table| table.kind() == RELOCATIONS).filter_map(|table| {
            Some((self.section(word(table.header, 44))?, self.contents(table)?.as_chunks().0))
        })
    }

    /// The slots that `symbol` covers, if it is in a section of code.
    pub fn slots_of(&self, symbol: Symbol<'_>) -> Option<Range<u32>> {
        let section = self.section(symbol.section()).filter(|section| section.is_code())?.slots();
        let start = section.start + symbol.offset() / SLOT_BYTES as u32;
        let end = start + symbol.size() / SLOT_BYTES as u32;
        // Assembly that gives no size runs on to the end of its section.
        (start < section.end && end <= section.end)
            .then_some(start..if end == start { section.end } else { end })
    }

    pub fn functions(&self) -> impl Iterator<Item = (Symbol<'a>, Range<u32>)> {
        let symbols = self.symbols().filter(|symbol| symbol.is_function());
        symbols.filter_map(|symbol| Some((symbol, self.slots_of(symbol)?)))
    }
}
