//! Writes what the allocator knows of the machine, as code and not as rows of a table.

use std::fmt::Write;

use crate::Diagnostic;
use crate::isa::{OperandType, RegisterClass};
use crate::rust::Ident;
use crate::select::Spec;
use crate::select::constants::{Expression, Leaf};
use crate::select::operation::Type;
use crate::select::pattern::{Rule, Test};
use crate::select::steps::{self, Field, Source, Step};
use crate::tablegen::Record;

/// The allocator loads constants so often that their rules become code, not rows.
pub(super) fn constant_loader(spec: &Spec<'_>, rules: &[&Rule<'_>]) -> String {
    let mut branches = String::new();
    for rule in rules {
        let leaves = rule.checks.iter().filter_map(|(_, test)| {
            if let Test::Constant(leaf) = test { Some(leaf.rust()) } else { None }
        });
        let tests: Vec<_> = leaves
            .chain([format!("({})", spec.isa.rust_condition(&rule.condition, "target"))])
            .collect();
        let _ = writeln!(branches, "    if {} {{", tests.join(" && "));
        for step in rule.steps.list.iter().rev() {
            let field = |(source, field): &(Source, Field)| match (source, field) {
                (Source::Result, Field::Shifted(bit)) => format!(" | to.number() << {bit}"),
                (_, Field::Shifted(bit)) => format!(" | (value as u32) << {bit}"),
                (_, Field::Immediate(bits)) => format!(" | ({bits})"),
            };
            let _ = writeln!(
                branches,
                "        emit({:#x}{});",
                step.word,
                step.fields.iter().map(field).collect::<String>()
            );
        }
        branches += "        return;\n    }\n";
    }
    format!(
        "\n/// Gives `emit` the instructions that put `value` in `to`, last first.\n#[inline(always)]\npub(in crate::compiler) fn load_immediate(target: &Target, to: Reg, value: i32, mut emit: impl FnMut(u32)) {{\n{branches}}}\n"
    )
}

/// The registers and the ranges that the `Allocation` record names.
pub(super) fn allocation(spec: &Spec<'_>) -> Result<String, Diagnostic> {
    let record = spec.allocation;
    let mask_of = |class: Record<'_>| spec.isa.class(class.name()).map_or(0, RegisterClass::mask);
    let index_of = |field| {
        Ok::<_, Diagnostic>(spec.isa.register(record.def(field)?.name()).map_or(0, |reg| reg.index))
    };
    let test = |field| {
        Ok::<_, Diagnostic>(
            Leaf::of_kind(spec, record.def(field)?, true)?
                .map_or("false".to_owned(), |leaf| leaf.rust()),
        )
    };
    Ok(format!(
        "
pub(in crate::compiler) const INTEGER_REGISTERS: u64 = {:#x};
pub(in crate::compiler) const FLOAT_REGISTERS: u64 = {:#x};
pub(in crate::compiler) const COMPACT_REGISTERS: u64 = {:#x};
pub(in crate::compiler) const PAIR_REGISTERS: u64 = {:#x};
pub(in crate::compiler) const ZERO_REGISTER: Reg = Reg::from_index_wrapping({});
pub(in crate::compiler) const SANDBOX_BASE: Reg = Reg::from_index_wrapping({});
pub(crate) const SANDBOX_LIMIT: Reg = Reg::from_index_wrapping({});
pub(in crate::compiler) const MOST_STACK_ARGUMENTS: u32 = {};
pub(in crate::compiler) const PUSH_UNIT: u32 = {};
pub(in crate::compiler) const SPARE_PUSH_UNITS: u32 = {};

/// Whether a load or a store can have this offset.
#[inline(always)]
pub(in crate::compiler) fn offset_fits(value: i32) -> bool {{
    {}
}}

/// Whether one instruction can add this.
#[inline(always)]
pub(in crate::compiler) fn addend_fits(value: i32) -> bool {{
    {}
}}

/// A round number, and the rest, which an instruction can hold.
#[inline(always)]
pub(in crate::compiler) fn split_offset(value: i32) -> (i32, i32) {{
    let low = {};
    (value.wrapping_sub(low), low)
}}
",
        mask_of(record.def("Integers")?),
        mask_of(record.def("Floats")?),
        record.defs("Compact")?.into_iter().fold(0, |all, class| all | mask_of(class)),
        mask_of(record.def("Pairs")?),
        index_of("Zero")?,
        index_of("SandboxBase")?,
        index_of("SandboxLimit")?,
        record.int("MostStackArguments")?,
        record.int("PushUnit")?,
        record.int("SparePushUnits")?,
        test("Displacement")?,
        test("Addend")?,
        Expression::read(spec, record.def("LowPart")?, "Expression")?.rust(),
    ))
}

/// Writes the test for a target on which every integer pattern keeps to the `Careful` instructions.
/// The builder notes builtins, fences, atomics, floats and accesses of pairs for each function instead.
pub(super) fn careful_targets(spec: &Spec<'_>, rules: &[Rule<'_>]) -> Result<String, Diagnostic> {
    let listed = spec.allocation.defs("Careful")?;
    let is_listed = |step: &Step| listed.iter().any(|known| known.name() == step.instruction);
    let is_ordinary = |rule: &&Rule<'_>| {
        let operation = &spec.operations.all[rule.op];
        let is_access = !operation.constants.is_empty();
        let is_noted = operation.is_intrinsic
            || operation.uses_float_status
            || (is_access && operation.is_optional);
        !is_noted
            && (is_access || !operation.has_effect)
            && !rule.ty.is_float()
            && !rule.result.is_some_and(Type::is_float)
    };
    let others =
        rules.iter().filter(is_ordinary).filter(|rule| !rule.steps.list.iter().all(is_listed));
    let ruled_out = others.fold(spec.xlen_is(true), |any, rule| any.or(&rule.condition));
    Ok(format!(
        "\npub(in crate::compiler) const fn suits_careful_path(target: &Target) -> bool {{\n    !({})\n}}\n",
        spec.isa.rust_condition(&ruled_out, "target")
    ))
}

/// The constants that one instruction loads into a float register.
pub(super) fn listed_floats(spec: &Spec<'_>) -> Result<String, Diagnostic> {
    let (record, mut out) = (spec.records.require("ListedFloats")?, String::new());
    for field in ["Singles", "Doubles"] {
        let (name, list) = (field.to_uppercase(), record.ints(field)?);
        let _ = writeln!(
            out,
            "pub(in crate::compiler) static LISTED_{name}: [u16; {}] = {list:?};",
            list.len()
        );
    }
    Ok(out)
}

pub(super) fn primitives(spec: &Spec<'_>) -> Result<String, Diagnostic> {
    let mut out = String::from(
        "\n/// The instructions that the allocator writes by itself.\n#[allow(dead_code)]\npub(crate) mod primitive {\n    use crate::Reg;\n",
    );
    for record in spec.records.derived_from("Primitive") {
        let dag = record.dag("Instruction")?;
        let (inst, order) = steps::instruction(spec, record, &dag, true)?;
        let (mut word, mut parameters, mut fields) = (inst.bits, Vec::new(), String::new());
        for (operand, arg) in order.into_iter().map(|n| &inst.operands[n]).zip(&dag.args) {
            let Some(name) = arg.name else {
                let register = arg.value.as_def().and_then(|def| spec.isa.register(def.name()));
                word |= operand.field.insert(
                    register
                        .map(|reg| i64::from(reg.index & 31))
                        .or(arg.value.as_int())
                        .unwrap_or(0),
                );
                continue;
            };
            let name = Ident::new(name, record)?.as_str().to_owned();
            let (ty, value) = match operand.ty {
                OperandType::Register(_) => ("Reg", format!("{name}.number()")),
                _ => ("i32", format!("({name} as u32)")),
            };
            if !parameters.contains(&format!("{name}: {ty}")) {
                parameters.push(format!("{name}: {ty}"));
            }
            let _ = write!(fields, " | {}", operand.field.rust_insert(&value));
        }
        let name = Ident::new(record.name(), record)?;
        let _ = writeln!(
            out,
            "\n    #[inline(always)]\n    pub const fn {}({}) -> u32 {{\n        {word:#x}{fields}\n    }}",
            name.as_str(),
            parameters.join(", ")
        );
    }
    Ok(out + "}\n")
}
