//! Unchecked encoders, for the library's own use.

use super::operands::{parameter_type, parameter_value};
use crate::isa::proofs::check_unique;
use crate::isa::{Instruction, Isa};
use crate::rust::Ident;
use crate::{Diagnostic, Diagnostics};

pub(super) fn words(isa: &Isa, errors: &mut Diagnostics) -> Result<String, Diagnostic> {
    let mut out = String::new();
    let mut names = Vec::new();
    // Code that a feature test guards must still compile, so this ignores the Cargo features,
    // except for packed SIMD, Zfa and Zfinx, which would double the file and which no such code names.
    let has_more_floats = isa.condition(&["HasZfa"]).or(&isa.condition(&["HasZfinx"]));
    let is_wanted = |one: &&Instruction| {
        let is_bulk =
            || one.record.is_a("PackedInst") || isa.implies(&one.condition, &has_more_floats);
        let is_named = !one.record.is_anonymous() && !one.record.is_users();
        is_named && (isa.is_possible(&one.condition) || !is_bulk())
    };
    for instruction in isa.instructions.iter().filter(is_wanted) {
        let name = Ident::snake_case(instruction.name, instruction.record)?;
        let (mut parameters, mut body) = (Vec::new(), format!("{:#x}", instruction.bits));
        for operand in &instruction.operands {
            let parameter = Ident::snake_case(operand.name, instruction.record)?;
            let value = format!("{} as u32", parameter_value(isa, operand.ty, parameter.as_str()));
            parameters.push(format!("{parameter}: {}", parameter_type(isa, operand.ty)));
            body += &format!(" | {}", operand.field.rust_insert(&value));
        }
        put!(
            out,
            "#[inline(always)]\npub(crate) const fn {name}({}) -> u32 {{",
            parameters.join(", ")
        );
        put!(out, "    {body}\n}}");
        names.push((name, instruction.record));
    }
    check_unique("Rust name", names, errors);
    Ok(out)
}
