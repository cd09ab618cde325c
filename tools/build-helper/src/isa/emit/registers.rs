//! The tables of registers, register classes and CSRs.

use super::{comma_separated, name_table};
use crate::isa::Isa;
use crate::isa::proofs::check_unique;
use crate::rust::{Ident, doc, string};
use crate::{Diagnostic, Diagnostics};

pub(super) fn registers(isa: &Isa, errors: &mut Diagnostics) -> Result<String, Diagnostic> {
    let mut out = String::new();
    let mut by_index: Vec<_> = isa.registers.iter().collect();
    by_index.sort_by_key(|register| register.index);
    let mut names = Vec::new();
    put!(out, "impl Reg {{");
    for register in &by_index {
        let spellings = || [&register.asm_name].into_iter().chain(&register.alt_names);
        for name in spellings() {
            let constant = Ident::upper_case(name, register.record)?;
            out += &doc("    ", &format!("The register {}.", comma_separated(spellings())));
            put!(out, "    pub const {constant}: Reg = Reg({});", register.index);
            names.push((name.to_string(), format!("Reg::{constant}")));
        }
    }
    put!(out, "}}\n");
    let printed = by_index.iter().map(|r| string(r.alt_names.first().unwrap_or(&r.asm_name)));
    put!(out, "static NAMES: &[&str] = &[{}];", comma_separated(printed));
    put!(
        out,
        "static DWARF_NUMBERS: &[u16] = &[{}];",
        comma_separated(by_index.iter().map(|r| r.dwarf))
    );
    out += &name_table("REGISTERS", "Reg", names);

    let mut constants = Vec::new();
    put!(out, "\n#[allow(non_upper_case_globals)]\nimpl RegisterClass {{");
    for class in &isa.classes {
        let constant = Ident::new(class.name, class.record)?;
        out += &doc("    ", &format!("Each member is {}.", class.summary));
        put!(out, "    pub const {constant}: RegisterClass = RegisterClass(&ClassFacts {{");
        put!(
            out,
            "        name: {},\n        summary: {},",
            string(class.name),
            string(&class.summary)
        );
        put!(out, "        mask: {:#x},", class.mask());
        put!(
            out,
            "        order: &[{}],",
            comma_separated(class.members.iter().map(|i| format!("Reg({i})")))
        );
        put!(
            out,
            "        types: &[{}],",
            comma_separated(class.types.iter().map(|ty| string(ty)))
        );
        put!(
            out,
            "        alignment_bits: {},\n        span: {},\n    }});",
            class.alignment,
            class.span
        );
        constants.push((constant, class.record));
    }
    let paths: Vec<_> =
        constants.iter().map(|(name, _)| format!("RegisterClass::{name}")).collect();
    put!(out, "    /// Every class in the spec.");
    put!(out, "    pub const ALL: &'static [RegisterClass] = &[{}];\n}}\n", paths.join(", "));
    out += &name_table(
        "CLASSES",
        "RegisterClass",
        isa.classes.iter().map(|c| c.name.to_owned()).zip(paths),
    );
    check_unique("Rust name", constants, errors);
    Ok(out)
}

pub(super) fn csrs(isa: &Isa, errors: &mut Diagnostics) -> Result<String, Diagnostic> {
    let mut out = String::new();
    let csrs: Vec<_> = isa.csrs.iter().filter(|csr| isa.is_possible(&csr.condition)).collect();
    let mut constants = Vec::new();
    put!(out, "impl Csr {{");
    for csr in &csrs {
        let constant = Ident::upper_case(csr.names[0], csr.record)?;
        out += &doc("    ", &format!("The register {}.", csr.names[0]));
        put!(out, "    pub const {constant}: Csr = Csr({:#x});", csr.number);
        constants.push((constant, csr.record));
    }
    check_unique("Rust name", constants, errors);
    let mut tests = super::Pool::new();
    put!(out, "}}\n\nstatic ROWS: &[Row] = &[");
    for csr in &csrs {
        let (name, number) = (string(csr.names[0]), csr.number);
        let condition = tests.index(isa.rust_condition(&csr.condition, "target"));
        put!(out, "    Row {{ name: {name}, csr: Csr({number:#x}), condition: {condition} }},");
    }
    put!(out, "];\n");
    out += &super::forms::condition_function(&tests.0);
    let rows = csrs.iter().enumerate().flat_map(|(row, csr)| {
        csr.names.iter().map(move |name| (name.to_string(), row.to_string()))
    });
    Ok(out + &name_table("ROWS_BY_NAME", "u16", rows))
}
