//! Writes object files as clang lays them out, for tests that run without it.

use object::write::{Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope,
};

use super::assemble::Slot;

pub const HASH: u32 = 1;
pub const ARRAY: u32 = 2;

pub struct File {
    object: Object<'static>,
    sections: Vec<(String, SectionId)>,
}

impl File {
    pub fn new() -> Self {
        let object = Object::new(BinaryFormat::Elf, Architecture::Bpf, Endianness::Little);
        File { object, sections: Vec::new() }
    }

    fn section(&mut self, name: &str, kind: SectionKind) -> SectionId {
        let known = self.sections.iter().find(|(own, _)| own == name).map(|&(_, id)| id);
        let id = known.unwrap_or_else(|| self.object.add_section(Vec::new(), name.into(), kind));
        self.sections.push((name.into(), id));
        id
    }

    /// Until it is defined, it is `extern`.
    fn symbol(&mut self, name: &str) -> SymbolId {
        self.object.symbol_id(name.as_bytes()).unwrap_or_else(|| {
            self.object.add_symbol(Symbol {
                name: name.into(),
                value: 0,
                size: 0,
                kind: SymbolKind::Data,
                scope: SymbolScope::Dynamic,
                weak: name.starts_with("weak"),
                section: SymbolSection::Undefined,
                flags: SymbolFlags::None,
            })
        })
    }

    fn link(&mut self, section: SectionId, offset: u64, name: &str, r_type: u32) {
        let (symbol, flags) = (self.symbol(name), RelocationFlags::Elf { r_type });
        let relocation = Relocation { offset, symbol, addend: 0, flags };
        self.object.add_relocation(section, relocation).unwrap();
    }

    /// `links` are the indices of calls and 64-bit loads, with the symbols that they name.
    pub fn function(
        mut self,
        section: &str,
        name: &str,
        code: &[Slot],
        links: &[(usize, &str)],
    ) -> Self {
        let (section, symbol) = (self.section(section, SectionKind::Text), self.symbol(name));
        self.object.symbol_mut(symbol).kind = SymbolKind::Text;
        let start = self.object.add_symbol_data(symbol, section, code.as_flattened(), 8);
        for &(index, name) in links {
            let kind = if code[index][0] == 0x85 { 10 } else { 1 };
            self.link(section, start + 8 * index as u64, name, kind);
        }
        self
    }

    /// `links` are the offsets of addresses, with the symbols that are added to them.
    pub fn data(mut self, section: &str, name: &str, bytes: &[u8], links: &[(u64, &str)]) -> Self {
        let kind = match section {
            ".rodata" | ".rodata.str" => SectionKind::ReadOnlyData,
            ".jumptables" => SectionKind::Other,
            ".bss" => SectionKind::UninitializedData,
            _ => SectionKind::Data,
        };
        let (section, symbol) = (self.section(section, kind), self.symbol(name));
        let start = match kind {
            SectionKind::UninitializedData => {
                self.object.add_symbol_bss(symbol, section, bytes.len() as u64, 8)
            }
            _ => self.object.add_symbol_data(symbol, section, bytes, 8),
        };
        links.iter().for_each(|&(offset, name)| self.link(section, start + offset, name, 2));
        self
    }

    /// A `struct bpf_map_def`: the type, the key's size, the value's, the entries and the flags.
    pub fn map(self, name: &str, numbers: [u32; 5]) -> Self {
        self.data("maps", name, numbers.map(u32::to_le_bytes).as_flattened(), &[])
    }

    /// `cases` are indices in the function's section.
    pub fn table(self, name: &str, cases: &[u64]) -> Self {
        let bytes: Vec<_> = cases.iter().flat_map(|case| (8 * case).to_le_bytes()).collect();
        self.data(".jumptables", name, &bytes, &[])
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.object.write().unwrap()
    }
}
