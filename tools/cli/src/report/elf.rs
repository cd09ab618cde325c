//! An executable ELF file that holds the code memory at its run address.

use super::Code;
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};
use rvjit::{Config, Feature, Target};

/// The attribute that holds the ISA string, which tells a disassembler what to decode.
const TAG_RISCV_ARCH: u64 = 5;
const ALIGNMENT: usize = 2;

/// The file's bytes. Each function has a symbol, and the first one is the entry point.
pub fn elf(code: &Code) -> Vec<u8> {
    let (config, functions) = (code.jit.config(), code.defined());
    let (start, bytes) = (code.jit.memory().start().get(), code.jit.memory().code());
    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, config.target().is_rv64(), &mut file);
    let attributes = attributes(&writer, config.target());

    writer.reserve_file_header();
    writer.reserve_program_headers(1);
    let (text_name, text) = (writer.add_section_name(b".text"), writer.reserve_section_index());
    let text_offset = writer.reserve(bytes.len(), ALIGNMENT) as u64;
    let attributes_name = writer.add_section_name(b".riscv.attributes");
    writer.reserve_section_index();
    let attributes_offset = writer.reserve(attributes.len(), 1) as u64;
    writer.reserve_null_symbol_index();
    let mut symbols = Vec::new();
    for (name, listing) in &functions {
        writer.reserve_symbol_index(Some(text));
        symbols.push(Sym {
            name: (!name.is_empty()).then(|| writer.add_string(name.as_bytes())),
            section: Some(text),
            st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
            st_other: elf::STV_DEFAULT,
            st_shndx: 0,
            st_value: listing.address().get(),
            st_size: listing.bytes().len() as u64,
        });
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_RISCV,
        e_entry: symbols.first().map_or(start, |first| first.st_value),
        e_flags: flags(config),
    };
    writer.write_file_header(&header).expect("a `Vec` takes any number of bytes");
    writer.write_align_program_headers();
    writer.write_program_header(&ProgramHeader {
        p_type: elf::PT_LOAD,
        p_flags: elf::PF_R | elf::PF_X,
        p_offset: text_offset,
        p_vaddr: start,
        p_paddr: start,
        p_filesz: bytes.len() as u64,
        p_memsz: bytes.len() as u64,
        p_align: ALIGNMENT as u64,
    });
    writer.write_align(ALIGNMENT);
    writer.write(bytes);
    writer.write(&attributes);
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();

    let section = |name, sh_type, sh_offset, contents: &[u8]| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset,
        sh_size: contents.len() as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    };
    writer.write_null_section_header();
    writer.write_section_header(&SectionHeader {
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: start,
        sh_addralign: ALIGNMENT as u64,
        ..section(text_name, elf::SHT_PROGBITS, text_offset, bytes)
    });
    writer.write_section_header(&section(
        attributes_name,
        elf::SHT_RISCV_ATTRIBUTES,
        attributes_offset,
        &attributes,
    ));
    // Only the null symbol is local.
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}

fn flags(config: &Config) -> u32 {
    let float_abi = match config.get_abi().convention().saved_float_size() {
        0 => elf::EF_RISCV_FLOAT_ABI_SOFT,
        4 => elf::EF_RISCV_FLOAT_ABI_SINGLE,
        _ => elf::EF_RISCV_FLOAT_ABI_DOUBLE,
    };
    let flag = |feature, flag| if config.target().has(feature) { flag } else { 0 };
    float_abi | flag(Feature::Zca, elf::EF_RISCV_RVC) | flag(Feature::E, elf::EF_RISCV_RVE)
}

fn attributes(writer: &Writer, target: &Target) -> Vec<u8> {
    // Readers demand a version on every extension. These are the first ratified ones.
    let mut isa =
        format!("rv{}{}2p0", target.xlen(), if target.has(Feature::E) { 'e' } else { 'i' });
    let mut names: Vec<_> = target
        .features()
        .filter(|one| !matches!(one, Feature::Rv64 | Feature::E))
        .map(Feature::name)
        .collect();
    names.sort_by_key(|name| name.len() > 1);
    for name in names {
        let is_old = matches!(
            name,
            "m" | "a" | "f" | "d" | "c" | "zicsr" | "zifencei" | "zicntr" | "zihintpause"
        );
        isa += &format!("_{name}{}p0", if is_old { 2 } else { 1 });
    }
    let mut attributes = writer.attributes_writer();
    attributes.start_subsection(b"riscv");
    attributes.start_subsubsection(elf::Tag_File);
    attributes.write_attribute_tag(TAG_RISCV_ARCH);
    attributes.write_attribute_string(isa.as_bytes());
    attributes.end_subsubsection();
    attributes.end_subsection();
    attributes.data()
}
