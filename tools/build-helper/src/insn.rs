//! Generates the tables of the assembler's `.insn` directive from `spec/insn.td`.

use crate::tablegen::{Bit, Record, Records};
use crate::{Diagnostic, Diagnostics, GeneratedFile, rust};

/// The width of a register field that can name every register of a file.
const FULL_REGISTER_BITS: usize = 5;

pub(crate) fn generate(records: &Records, diagnostics: &mut Diagnostics) -> GeneratedFile {
    let mut text = diagnostics.check(length_marks(records)).unwrap_or_default();
    text += "\nconst OPCODES: &[(&str, u8)] = &[\n";
    for record in records.derived_from("OpcodeName") {
        text += &diagnostics.check(opcode(record)).unwrap_or_default();
    }
    text += "];\n\nconst FORMATS: &[Format] = &[\n";
    for record in records.derived_from("InsnFormat") {
        text += &diagnostics.check(formats(record)).unwrap_or_default();
    }
    GeneratedFile::new("insn_formats.rs", text + "];\n")
}

fn length_marks(records: &Records) -> Result<String, Diagnostic> {
    let record = records.require("InstructionLength")?;
    let (word, long) = (record.int_as::<u32>("WordMark")?, record.int_as::<u32>("LongMark")?);
    Ok(format!("const WORD_MARK: u32 = {word:#b};\nconst LONG_MARK: u32 = {long:#b};\n"))
}

fn opcode(record: Record<'_>) -> Result<String, Diagnostic> {
    let name = rust::string(record.string("Name")?);
    Ok(format!("    ({name}, {:#04x}),\n", record.int_as::<u8>("Value")?))
}

/// A row for each of the record's names with each of its syntaxes.
fn formats(record: Record<'_>) -> Result<String, Diagnostic> {
    let encoding = record.bits("Encoding")?;
    let mut text = String::new();
    for name in record.strings("Names")? {
        for syntax in record.strings("Syntaxes")? {
            let (name, size) = (rust::string(name), encoding.len() / 8);
            text += &format!("    Format {{ name: {name}, size: {size}, fields: &[\n");
            for operand in syntax.split([',', '(']) {
                text += &field(record, &encoding, operand.trim())?;
            }
            text += "    ] },\n";
        }
    }
    Ok(text)
}

fn field(record: Record<'_>, encoding: &[Bit<'_>], operand: &str) -> Result<String, Diagnostic> {
    let (wanted, is_base) = (operand.trim_end_matches(')'), operand.ends_with(')'));
    let mut bits = Vec::new();
    for (position, bit) in encoding.iter().enumerate() {
        if let Bit::Field { name, index } = *bit
            && name == wanted
        {
            bits.resize(bits.len().max(index as usize + 1), "NOT_ENCODED".to_owned());
            bits[index as usize] = position.to_string();
        }
    }
    if bits.is_empty() {
        return Err(record.error(format!("the operand `{wanted}` is not in `Encoding`")));
    }
    let kind = match wanted {
        "opcode" => "Opcode".to_owned(),
        "imm" => "Signed".to_owned(),
        "offset" => "Destination".to_owned(),
        _ if !wanted.starts_with('r') => "Unsigned".to_owned(),
        _ if bits.len() == FULL_REGISTER_BITS => "Register(0)".to_owned(),
        _ => format!("Register({})", record.def("FirstNarrow")?.int_as::<u8>("HWEncoding")?),
    };
    let bits = bits.join(", ");
    Ok(format!(
        "        Field {{ kind: FieldKind::{kind}, is_base: {is_base}, bits: &[{bits}] }},\n"
    ))
}
