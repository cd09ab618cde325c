//! The table of instructions and aliases, behind lookup by name, encoding and decoding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::operands::bounds;
use super::{Pool, comma_separated, name_table};
use crate::Diagnostic;
use crate::isa::instructions::MAX_OPERANDS;
use crate::isa::{Condition, ImmediateKind, Instruction, Isa, Operand, OperandType};
use crate::rust::string;
use crate::tablegen::Record;

/// One way to write an instruction. Its index in the table is its id at run time.
pub(super) struct Form<'i, 'a> {
    pub record: Record<'a>,
    pub mnemonic: &'a str,
    pub bits: u32,
    pub mask: u32,
    pub condition: &'i Condition,
    pub operands: &'i [Operand<'a>],
    /// The instruction itself, or the one that the alias stands for.
    pub real: &'i Instruction<'a>,
    pub is_printed_alias: bool,
}

impl Form<'_, '_> {
    pub(super) fn is_alias(&self) -> bool {
        self.record != self.real.record
    }
}

/// The forms in this build, by mnemonic; within one, instructions come before aliases.
pub(super) fn collect<'i, 'a>(isa: &'i Isa<'a>) -> Vec<Form<'i, 'a>> {
    let instructions = isa.instructions.iter().map(|real| Form {
        record: real.record,
        mnemonic: real.mnemonic,
        bits: real.bits,
        mask: real.mask,
        condition: &real.condition,
        operands: &real.operands,
        real,
        is_printed_alias: false,
    });
    let aliases = isa.aliases.iter().map(|alias| Form {
        record: alias.record,
        mnemonic: alias.mnemonic,
        bits: alias.bits,
        mask: alias.mask,
        condition: &alias.condition,
        operands: &alias.operands,
        real: &isa.instructions[alias.instruction],
        is_printed_alias: alias.is_printed,
    });
    let mut forms: Vec<_> =
        instructions.chain(aliases).filter(|f| isa.is_possible(f.condition)).collect();
    forms.sort_by_key(|form| form.mnemonic);
    forms
}

pub(super) fn table(isa: &Isa, forms: &[Form]) -> Result<String, Diagnostic> {
    if forms.len() > u16::MAX.into() {
        return Err(Diagnostic::unlocated(format!(
            "there are more than {} instructions",
            u16::MAX
        )));
    }
    let mut out = String::new();
    let (mut conditions, mut layouts, mut scheds) = (Pool::new(), Pool::new(), Pool::new());
    let ids: BTreeMap<_, _> =
        forms.iter().enumerate().map(|(id, form)| (form.record, id)).collect();
    put!(
        out,
        "pub(super) const MAX_OPERANDS: usize = {MAX_OPERANDS};\n\nstatic FORMS: &[Form] = &["
    );
    for form in forms {
        let Instruction { flags, distinct, size, .. } = form.real;
        let flags = [
            (flags.may_load, "LOADS"),
            (flags.may_store, "STORES"),
            (flags.has_side_effects, "SIDE_EFFECTS"),
            (flags.is_branch, "BRANCH"),
            (flags.is_call, "CALL"),
            (flags.is_return, "RETURN"),
        ];
        let flags: Vec<_> = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        put!(
            out,
            "    Form {{ mnemonic: {}, bits: {:#x}, mask: {:#x}, size: {size}, real: {}, layout: {}, \
             condition: {}, distinct: {:#b}, flags: {}, sched: {} }},",
            string(form.mnemonic),
            form.bits,
            form.mask,
            ids[&form.real.record],
            layouts.index(form.operands),
            conditions.index(form.condition),
            distinct.iter().fold(0u8, |mask, index| mask | 1 << index),
            if flags.is_empty() { "0".to_owned() } else { flags.join(" | ") },
            scheds.index((form.real.sched, form.real.latency)),
        );
    }
    put!(out, "];\n");
    let scheds = scheds.0.iter().map(|(name, latency)| {
        format!("({}, {latency})", string(name.strip_prefix("Sched").unwrap_or(name)))
    });
    put!(out, "static SCHED_CLASSES: &[(&str, u8)] = &[{}];", comma_separated(scheds));
    let texts = conditions.0.iter().map(|condition| string(&isa.describe(condition)));
    put!(out, "static REQUIREMENTS: &[&str] = &[{}];\n", comma_separated(texts));
    let tests: Vec<_> = conditions.0.iter().map(|one| isa.rust_condition(one, "target")).collect();
    out += &condition_function(&tests);
    out += &layout_table(isa, &layouts.0);
    Ok(out + &search_orders(forms) + &mnemonic_table(isa, forms))
}

/// `fn holds(condition, target)`, which evaluates one of `tests`.
pub(super) fn condition_function(tests: &[String]) -> String {
    let mut out = String::new();
    put!(out, "#[allow(unused_variables, clippy::all)]");
    put!(out, "const fn holds(condition: u16, target: &Target) -> bool {{\n    match condition {{");
    for (index, test) in tests.iter().enumerate() {
        put!(out, "        {index} => {test},");
    }
    out + "        _ => false,\n    }\n}\n\n"
}

fn layout_table(isa: &Isa, layouts: &[&[Operand]]) -> String {
    let mut out = String::new();
    let (mut operands, mut rules) = (Pool::new(), Pool::new());
    put!(out, "static LAYOUTS: &[&[Operand]] = &[");
    for layout in layouts {
        let items =
            layout.iter().map(|operand| format!("Operand(&OPERAND_{})", operands.index(operand)));
        put!(out, "    &[{}],", comma_separated(items));
    }
    put!(out, "];\n");
    for (index, operand) in operands.0.iter().enumerate() {
        let segments = operand.field.segments.iter().map(|s| {
            format!(
                "Segment {{ value_bit: {}, word_bit: {}, width: {} }}",
                s.value_bit, s.word_bit, s.width
            )
        });
        put!(
            out,
            "static OPERAND_{index}: OperandFacts = OperandFacts {{ name: {}, rule: &RULE_{}, \
             punctuation: Punctuation::{:?}, is_output: {}, is_input: {}, segments: &[{}] }};",
            string(operand.name),
            rules.index(operand.ty),
            operand.punctuation,
            operand.is_output,
            operand.is_input,
            comma_separated(segments),
        );
    }
    for (index, &ty) in rules.0.iter().enumerate() {
        put!(out, "static RULE_{index}: Rule = {};", rule(isa, ty));
    }
    out
}

fn rule(isa: &Isa, ty: OperandType) -> String {
    match ty {
        // The class's name has been checked as an identifier along with the registers.
        OperandType::Register(index) => {
            let class = &isa.classes[index];
            let name = crate::rust::Ident::new(class.name, class.record);
            format!(
                "Rule::Register(RegisterClass::{})",
                name.as_ref().map_or("", |name| name.as_str())
            )
        }
        OperandType::Immediate(index) => {
            let immediate = &isa.immediates[index];
            let (kind, negated) = match immediate.kind {
                ImmediateKind::Plain => ("Immediate", false),
                ImmediateKind::PcRelative => ("PcRelative", false),
                ImmediateKind::Csr => ("Csr", false),
                ImmediateKind::StackAdjustment { negated } => ("StackAdjustment", negated),
            };
            format!(
                "Rule::Number {{ kind: OperandKind::{kind}, rv32: {}, rv64: {}, sign_bit: {:#x}, negated: {negated} }}",
                bounds(isa, immediate, false),
                bounds(isa, immediate, true),
                u32::from(immediate.signed) << (immediate.width - 1),
            )
        }
        OperandType::Keyword(index) => {
            let keyword = &isa.keywords[index];
            format!(
                "Rule::Keyword {{ names: &[{}], default: {:?}, is_register_list: {} }}",
                comma_separated(keyword.names.iter().map(|name| string(name))),
                keyword.default,
                !keyword.register_masks.is_empty(),
            )
        }
    }
}

/// The orders in which the decoder tries instructions, and the printer aliases.
fn search_orders(forms: &[Form]) -> String {
    let mut out = String::new();
    let mut by_definition: Vec<_> = forms.iter().enumerate().collect();
    by_definition.sort_by_key(|(_, form)| form.record);
    let aliases = by_definition.iter().filter(|(_, form)| form.is_printed_alias);
    let aliases = aliases.map(|(id, form)| (form.mask.count_ones(), id));
    put!(out, "pub(super) static PRINTED_ALIASES: &[u16] = &[{}];", most_specific_first(aliases));
    for (name, size) in [("SHORT", 2), ("WIDE", 4)] {
        // A special case is defined after its general form, so it wins a tie.
        let real = by_definition.iter().rev().filter(|(_, f)| !f.is_alias() && f.real.size == size);
        let order = most_specific_first(real.map(|(id, form)| (form.mask.count_ones(), id)));
        put!(out, "pub(super) static {name}_INSTRUCTIONS: &[u16] = &[{order}];");
    }
    out
}

fn most_specific_first<'i>(forms: impl Iterator<Item = (u32, &'i usize)>) -> String {
    let mut forms: Vec<_> = forms.collect();
    forms.sort_by_key(|&(fixed_bits, _)| Reverse(fixed_bits));
    comma_separated(forms.iter().map(|(_, id)| id))
}

fn mnemonic_table(isa: &Isa, forms: &[Form]) -> String {
    let mut ranges = BTreeMap::new();
    for (id, form) in forms.iter().enumerate() {
        ranges.entry(form.mnemonic).or_insert((id, id)).1 = id + 1;
    }
    for alias in &isa.mnemonic_aliases {
        let range = ranges.get(alias.to).copied();
        ranges.extend(range.map(|range| (alias.from, range)));
    }
    let entries = ranges.iter().map(|(name, range)| (name.to_string(), format!("{range:?}")));
    name_table("MNEMONICS", "(u16, u16)", entries)
}
