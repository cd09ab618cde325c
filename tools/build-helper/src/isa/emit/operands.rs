//! Operands as Rust: the enums of keywords, and parameters of generated functions.

use super::DERIVE_FORMAT;
use crate::isa::proofs::check_unique;
use crate::isa::{Immediate, ImmediateKind, Isa, Keyword, OperandType};
use crate::rust::{Ident, doc};
use crate::{Diagnostic, Diagnostics};

pub(super) fn keywords(isa: &Isa, errors: &mut Diagnostics) -> Result<String, Diagnostic> {
    let mut out = String::new();
    for (index, keyword) in isa.keywords.iter().enumerate() {
        if isa.keywords[..index].iter().all(|earlier| earlier.rust_type != keyword.rust_type) {
            out += &keyword_enum(keyword, errors)?;
        }
    }
    Ok(out)
}

fn keyword_enum(keyword: &Keyword, errors: &mut Diagnostics) -> Result<String, Diagnostic> {
    let (mut out, ty) = (String::new(), &keyword.rust_type);
    let mut variants = Vec::new();
    out += &doc("", &format!("An operand that is {}.", keyword.summary));
    put!(
        out,
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]\n{DERIVE_FORMAT}\npub enum {ty} {{"
    );
    for (value, name) in keyword.names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let words = keyword.variants[value];
        let words =
            words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let words = match words.collect::<Vec<_>>().join("_") {
            words if words == "0" => "empty".to_owned(),
            words if words.starts_with(|c: char| c.is_ascii_digit()) => format!("n_{words}"),
            words => words,
        };
        let variant = Ident::camel_case(&words, keyword.record)?;
        out += &doc("    ", &format!("Written {name}."));
        put!(out, "    {variant} = {value},");
        variants.push((variant, value));
    }
    put!(out, "}}\n");
    check_unique("Rust name", variants.iter().map(|(name, _)| (name, keyword.record)), errors);
    if keyword.register_masks.is_empty() {
        return Ok(out);
    }
    let all = super::comma_separated(variants.iter().map(|(name, _)| format!("{ty}::{name}")));
    put!(out, "impl {ty} {{\n    /// Every list, shortest first.");
    put!(out, "    pub const ALL: &'static [{ty}] = &[{all}];\n");
    put!(out, "    /// Its registers: bit `i` stands for the one whose index is `i`.");
    put!(out, "    pub const fn mask(self) -> u64 {{\n        match self {{");
    for (variant, value) in &variants {
        put!(out, "            {ty}::{variant} => {:#x},", keyword.register_masks[*value]);
    }
    put!(out, "        }}\n    }}\n}}\n");
    Ok(out)
}

/// The type of the parameter for an operand.
pub(super) fn parameter_type(isa: &Isa, ty: OperandType) -> String {
    match ty {
        OperandType::Register(_) => "Reg".to_owned(),
        OperandType::Immediate(i) if isa.immediates[i].kind == ImmediateKind::Csr => {
            "Csr".to_owned()
        }
        OperandType::Immediate(_) => "i32".to_owned(),
        OperandType::Keyword(index) => format!("keyword::{}", isa.keywords[index].rust_type),
    }
}

/// The parameter `name` as an `i32`.
pub(super) fn parameter_value(isa: &Isa, ty: OperandType, name: &str) -> String {
    match parameter_type(isa, ty).as_str() {
        "Reg" => format!("{name}.index() as i32"),
        "Csr" => format!("{name}.number() as i32"),
        "i32" => name.to_owned(),
        _ => format!("{name} as i32"),
    }
}

/// The `Bounds` of an immediate, on RV64 or on RV32.
pub(super) fn bounds(isa: &Isa, immediate: &Immediate, rv64: bool) -> String {
    let range = immediate.range(rv64 && isa.built & isa.rv64() != 0);
    format!(
        "Bounds {{ least: {}, greatest: {}, low_zeros: {}, non_zero: {}, written_width: {} }}",
        range.start(),
        range.end(),
        immediate.low_zeros,
        immediate.non_zero,
        immediate.written_width
    )
}
