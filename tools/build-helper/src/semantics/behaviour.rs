//! Writes the instructions of a user's spec as Rust, for the emulator to run.

use std::fmt::Write;

use super::term::Kind;
use super::{Model, Problem, Run, WORD, is_added};
use crate::isa::{Instruction, Operand, OperandType};
use crate::select::Spec;
use crate::{Diagnostics, GeneratedFile};

/// Also checks the semantics of every instruction that the user's spec adds.
pub(crate) fn generate<'a>(
    spec: &Spec<'a>,
    model: &Model<'a>,
    diagnostics: &mut Diagnostics,
) -> GeneratedFile {
    let mut rows = String::new();
    let mut added: Vec<_> = spec.isa.instructions.iter().collect();
    added.retain(|it| model.of(it.record).is_some() && is_added(spec.records, it.record));
    // The emulator tries the last one first.
    added.sort_by_key(|instruction| instruction.mask.count_ones());
    for instruction in added {
        for rv64 in [false, true] {
            let condition = instruction.condition.and(&spec.xlen_is(rv64));
            if !spec.isa.can_hold(&condition) {
                continue;
            }
            match body(Run::new(spec, model, rv64, WORD), instruction) {
                Ok(Some(body)) => {
                    let (mask, pattern) = (instruction.mask, instruction.bits);
                    let is_on = spec.isa.rust_condition(&condition, "target");
                    let _ = writeln!(
                        rows,
                        "    Behaviour {{ mask: {mask:#x}, pattern: {pattern:#x}, is_on: |target| {is_on}, run: |word, read| {{\n{body}    }} }},"
                    );
                }
                Err(Problem::Invalid(error)) => diagnostics.push(error),
                Ok(None) | Err(Problem::Unstated(_)) => {}
            }
        }
    }
    let primitives = if rows.is_empty() { "" } else { include_str!("primitive.rs") };
    GeneratedFile::new(
        "behaviours.rs",
        format!("{primitives}\npub static BEHAVIOURS: &[Behaviour] = &[\n{rows}];\n"),
    )
}

/// Rust for the number that `operand` has in `word`. Of registers, only integer ones have one.
fn decoded(run: &Run<'_, '_>, operand: &Operand<'_>) -> Option<String> {
    let segments = operand.field.segments.iter();
    let bits: String = segments
        .map(|it| {
            format!(
                "(word >> {} & {:#x}) << {} | ",
                it.word_bit,
                (1u32 << it.width) - 1,
                it.value_bit
            )
        })
        .collect();
    match operand.ty {
        OperandType::Register(class) => {
            let class = &run.spec.isa.classes[class];
            // A short field leaves out the high bits that all members share.
            let high = u32::from(*class.members.first()?) & !operand.field.value_mask();
            let is_plain = |&member: &u8| {
                member < 32 && u32::from(member) & !operand.field.value_mask() == high
            };
            (class.span == 1 && class.members.iter().all(is_plain))
                .then(|| format!("({bits}{high})"))
        }
        OperandType::Immediate(kind) if run.spec.isa.immediates[kind].signed => {
            Some(format!("signed((({bits}0) as u128, {}))", run.spec.isa.immediates[kind].width))
        }
        _ => Some(format!("({bits}0)")),
    }
}

/// Statements that end in the number of a register and its new value, if that is all that
/// `instruction` does.
fn body<'a>(
    mut run: Run<'_, 'a>,
    instruction: &Instruction<'a>,
) -> Result<Option<String>, Problem> {
    let operands = || instruction.ins.iter().map(|&input| &instruction.operands[input]);
    let inputs: Vec<_> =
        operands().map(|operand| run.terms.variable(run.width_in(operand))).collect();
    let result = run.instruction(instruction, &inputs)?;
    let has_effect = !run.memory.stores.is_empty() || run.jump.is_some() || run.written.is_some();
    let Some(result) = result.filter(|_| !has_effect) else { return Ok(None) };
    let is_stated = run.terms.all(run.required.clone());
    let statement = |term| {
        let (node, width) = (&run.terms[term], run.terms.width(term));
        let value = match node.kind {
            Kind::Constant(value) => format!("({value:#x}, {width})"),
            Kind::Variable(number) => {
                let operand = operands().nth(number)?;
                let read = if matches!(operand.ty, OperandType::Register(_)) { "read" } else { "" };
                format!("({read}({}) as u128 & ones({width}), {width})", decoded(&run, operand)?)
            }
            Kind::Apply(primitive) => {
                let operands: Vec<_> =
                    node.operands.iter().map(|operand| format!("t{}", operand.0)).collect();
                format!("Primitive::{primitive:?}.evaluate({width}, &[{}])", operands.join(", "))
            }
            Kind::Float(_) => return None,
        };
        Some(format!("        let t{}: Bits = {value};\n", term.0))
    };
    let parts = run.terms.parts(&[result, is_stated], |_| false);
    let statements = parts.into_iter().map(statement).collect::<Option<String>>();
    let output = decoded(&run, &instruction.operands[instruction.outs[0]]);
    Ok(statements.zip(output).map(|(statements, output)| {
        format!(
            "{statements}        (t{}.0 != 0).then_some(({output}, t{}.0 as u64))\n",
            is_stated.0, result.0
        )
    }))
}
