//! Aliases, and the dags that apply an instruction to arguments.

use super::{Condition, Field, Isa, Operand, OperandType, Punctuation, check_spelling};
use crate::Diagnostic;
use crate::tablegen::{DagArg, Record};

/// An instruction with some operands fixed, repeated or reordered.
pub struct Alias<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// Its name in assembly.
    pub mnemonic: &'a str,
    /// An index into [`Isa::instructions`].
    pub instruction: usize,
    /// The encoding with every remaining operand zero.
    pub bits: u32,
    /// The bits that are not operands.
    pub mask: u32,
    /// Which targets have it.
    pub condition: Condition,
    /// In assembly order.
    pub operands: Vec<Operand<'a>>,
    /// Whether listings prefer it.
    pub is_printed: bool,
}

/// Another name for a mnemonic.
pub struct MnemonicAlias<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The new name.
    pub from: &'a str,
    /// The existing one.
    pub to: &'a str,
}

impl<'a> MnemonicAlias<'a> {
    pub(super) fn read(record: Record<'a>) -> Result<MnemonicAlias<'a>, Diagnostic> {
        let from = record.string("FromMnemonic")?;
        check_spelling(from, record)?;
        Ok(MnemonicAlias { record, from, to: record.string("ToMnemonic")? })
    }
}

/// `(INSTRUCTION argument, ...)`, with the constant arguments already encoded.
pub(super) struct Application<'a> {
    pub instruction: usize,
    pub bits: u32,
    pub mask: u32,
    pub variables: Vec<Variable<'a>>,
}

/// One mention of a `$name`.
pub(super) struct Variable<'a> {
    pub name: &'a str,
    /// The type written beside it, or else at an earlier mention, or else the operand's.
    pub ty: OperandType,
    /// The operand that it supplies.
    pub operand: Operand<'a>,
}

impl<'a> Isa<'a> {
    pub(super) fn read_application(
        &self,
        record: Record<'a>,
        field: &str,
    ) -> Result<Application<'a>, Diagnostic> {
        let dag = record.dag(field)?;
        let name = dag.operator_name();
        let index = *self.instruction_indices.get(name).ok_or_else(|| {
            record
                .error(format!("`{name}` is not a valid instruction"))
                .did_you_mean(name, self.instruction_indices.keys())
        })?;
        let instruction = &self.instructions[index];
        let untied = instruction.ins.iter().filter(|input| !instruction.outs.contains(input));
        let operands: Vec<_> =
            instruction.outs.iter().chain(untied).map(|&i| &instruction.operands[i]).collect();
        if operands.len() != dag.args.len() {
            let (wanted, given) = (operands.len(), dag.args.len());
            return Err(record
                .error(format!("`{name}` takes {wanted} operands, not {given}"))
                .note_at(instruction.record, "it is defined here"));
        }
        let (bits, mask) = (instruction.bits, instruction.mask);
        let mut result = Application { instruction: index, bits, mask, variables: Vec::new() };
        for (operand, arg) in operands.into_iter().zip(&dag.args) {
            self.apply(&mut result, operand, arg).map_err(|problem| {
                let (ty, operand) = (self.type_name(operand.ty), operand.name);
                record
                    .error(format!("{problem} the operand `{ty}:${operand}` of `{name}`"))
                    .note_at(instruction.record, "it is defined here")
            })?;
        }
        Ok(result)
    }

    fn apply(
        &self,
        to: &mut Application<'a>,
        operand: &Operand<'a>,
        arg: &DagArg<'a>,
    ) -> Result<(), String> {
        let def = arg.value.as_def();
        if let Some(name) = arg.name {
            let earlier = to.variables.iter().find(|variable| variable.name == name).map(|v| v.ty);
            let written = def.and_then(|def| self.operand_type(def.name()));
            if written.is_none() && arg.value != crate::tablegen::Value::Unset {
                return Err(format!("`${name}` is given something other than a type, for"));
            }
            let ty = written.or(earlier).unwrap_or(operand.ty);
            if earlier.is_some_and(|earlier| earlier != ty) {
                return Err(format!("`${name}` is given a second type, for"));
            }
            if !self.is_within(ty, operand.ty) {
                return Err(format!("`{}:${name}` does not fit", self.type_name(ty)));
            }
            to.variables.push(Variable { name, ty, operand: operand.clone() });
            return Ok(());
        }
        let value = match (operand.ty, def) {
            (OperandType::Register(_), def) => {
                def.and_then(|def| self.register(def.name())).map(|register| register.index.into())
            }
            (_, Some(def)) => {
                self.csrs.iter().find(|csr| csr.record == def).map(|c| c.number.into())
            }
            (_, None) => arg.value.as_int(),
        };
        let condition = &self.instructions[to.instruction].condition;
        let has_rv32 = !self.implies(condition, &Condition::all_of(self.rv64()));
        let value = value.filter(|&value| self.accepts(operand.ty, value, !has_rv32));
        to.bits |= operand.field.insert(value.ok_or("the constant does not fit")?);
        to.mask |= operand.field.word_mask();
        Ok(())
    }

    pub(super) fn read_alias(&self, record: Record<'a>) -> Result<Alias<'a>, Diagnostic> {
        let text = record.string("AsmString")?;
        let (mnemonic, syntax) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        check_spelling(mnemonic, record)?;
        let Application { instruction, bits, mask, variables } =
            self.read_application(record, "ResultInst")?;
        let mut operands: Vec<Operand> = Vec::new();
        for Variable { name, ty, operand } in variables {
            match operands.iter_mut().find(|earlier| earlier.name == name) {
                Some(earlier) => {
                    earlier.field =
                        Field::from_bits(earlier.field.bits().chain(operand.field.bits()));
                }
                None => {
                    operands.push(Operand { name, ty, punctuation: Punctuation::Plain, ..operand })
                }
            }
        }
        let operands = self.in_written_order(record, syntax, operands)?;
        self.check_operand_order(record, &operands)?;
        if !self.instructions[instruction].distinct.is_empty() {
            return Err(
                record.error("an instruction with `Distinct` operands cannot have an alias")
            );
        }
        let condition =
            self.condition_of(record, "Predicates")?.and(&self.instructions[instruction].condition);
        let is_printed = record.bit("Print")?;
        Ok(Alias { record, mnemonic, instruction, bits, mask, condition, operands, is_printed })
    }
}
