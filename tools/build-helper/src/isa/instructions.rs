//! Instructions: their operands, how they are written, and how they are encoded.

use super::{Condition, Field, ImmediateKind, Isa, OperandType, check_spelling, ones};
use crate::Diagnostic;
use crate::tablegen::{Bit, Record};

/// As many as the decoder has room for.
pub(super) const MAX_OPERANDS: usize = 6;
/// The low bits of every 32-bit instruction and of no 16-bit one.
const WIDE_MARK: u32 = 0b11;

/// How an operand is set off from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Punctuation {
    /// `, x`
    Plain,
    /// `(x)`, right after an offset.
    Base,
    /// `, (x)`
    Indirect,
}

/// An operand of an instruction or an alias.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operand<'a> {
    /// Its name, without the `$`.
    pub name: &'a str,
    /// What it can be.
    pub ty: OperandType,
    /// Whether the instruction writes it.
    pub is_output: bool,
    /// Whether the instruction reads it. A tied operand is both input and output.
    pub is_input: bool,
    /// How it is written.
    pub punctuation: Punctuation,
    /// Where it is encoded.
    pub field: Field,
}

/// How an instruction is written, such as `lw rd, imm(rs1)`.
pub fn syntax(mnemonic: &str, operands: &[Operand]) -> String {
    let mut text = mnemonic.to_owned();
    for (index, Operand { name, punctuation, .. }) in operands.iter().enumerate() {
        let separator = if index == 0 { " " } else { ", " };
        text += &match punctuation {
            Punctuation::Plain => format!("{separator}{name}"),
            Punctuation::Base => format!("({name})"),
            Punctuation::Indirect => format!("{separator}({name})"),
        };
    }
    text
}

/// What an instruction does besides computing its outputs.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Flags {
    pub may_load: bool,
    pub may_store: bool,
    pub has_side_effects: bool,
    pub is_branch: bool,
    pub is_call: bool,
    pub is_return: bool,
}

/// A machine instruction.
pub struct Instruction<'a> {
    /// Where it is defined.
    pub record: Record<'a>,
    /// The record's name.
    pub name: &'a str,
    /// Its name in assembly.
    pub mnemonic: &'a str,
    /// One line of documentation, or nothing.
    pub summary: &'a str,
    /// In bytes: 2 or 4.
    pub size: u8,
    /// The encoding with every operand zero.
    pub bits: u32,
    /// The bits that are not operands.
    pub mask: u32,
    /// Which targets have it.
    pub condition: Condition,
    /// In assembly order.
    pub operands: Vec<Operand<'a>>,
    /// Indices into `operands`, in the order of `outs`.
    pub outs: Vec<usize>,
    /// Indices into `operands`, in the order of `ins`.
    pub ins: Vec<usize>,
    /// Indices of the operands that must all differ.
    pub distinct: Vec<usize>,
    /// The instructions that it is declared to overlap, and decodes before.
    pub special_case_of: Vec<Record<'a>>,
    /// Its effects.
    pub flags: Flags,
    /// The name of its scheduling class.
    pub sched: &'a str,
    /// The cycles until its result can be used.
    pub latency: u8,
}

impl<'a> Isa<'a> {
    pub(super) fn read_instruction(
        &self,
        record: Record<'a>,
    ) -> Result<Instruction<'a>, Diagnostic> {
        let mnemonic = record.string("Mnemonic")?;
        check_spelling(mnemonic, record)?;
        let outs = self.read_operand_list(record, "OutOperandList", "outs")?;
        let ins = self.read_operand_list(record, "InOperandList", "ins")?;
        let mut operands = merge_tied(record, &outs, &ins)?;
        if record.is_set("Syntax") {
            operands = self.in_written_order(record, record.string("Syntax")?, operands)?;
        }
        self.check_operand_order(record, &operands)?;
        let (size, bits, mask) = read_encoding(record, &mut operands)?;
        operands.iter().try_for_each(|operand| self.check_field(record, operand))?;

        let position = |name: &str| {
            let found = operands.iter().position(|operand| operand.name == name);
            found.ok_or_else(|| record.error(format!("`{record}` has no operand `${name}`")))
        };
        let positions = |list: &[(&str, OperandType)]| -> Result<Vec<usize>, Diagnostic> {
            list.iter().map(|&(name, _)| position(name)).collect()
        };
        let condition = self.condition_of(record, "Predicates")?;
        if !self.can_hold(&condition) {
            return Err(record.error(format!("no target satisfies the predicates of `{record}`")));
        }
        let sched = record.def("Sched")?;
        Ok(Instruction {
            record,
            name: record.name(),
            mnemonic,
            summary: record.string("Summary")?,
            size,
            bits,
            mask,
            condition,
            outs: positions(&outs)?,
            ins: positions(&ins)?,
            distinct: record
                .strings("Distinct")?
                .into_iter()
                .map(position)
                .collect::<Result<_, _>>()?,
            operands,
            special_case_of: record.defs("SpecialCaseOf")?,
            flags: Flags {
                may_load: record.bit("mayLoad")?,
                may_store: record.bit("mayStore")?,
                has_side_effects: record.bit("hasSideEffects")?,
                is_branch: record.bit("isBranch")?,
                is_call: record.bit("isCall")?,
                is_return: record.bit("isReturn")?,
            },
            sched: sched.name(),
            latency: sched.int_as("Latency")?,
        })
    }

    fn read_operand_list(
        &self,
        record: Record<'a>,
        field: &str,
        operator: &str,
    ) -> Result<Vec<(&'a str, OperandType)>, Diagnostic> {
        let dag = record.dag(field)?;
        if dag.operator_name() != operator {
            return Err(record.error(format!("expected `({operator} ...)` in `{record}`")));
        }
        let mut list = Vec::new();
        for arg in &dag.args {
            let ty = arg.value.as_def().and_then(|ty| self.operand_type(ty.name()));
            let (name, ty) = arg.name.zip(ty).ok_or_else(|| {
                record
                    .error(format!("an operand of `{record}` lacks a type or a name"))
                    .help("write a register class or an `Operand`, then a name: `GPR:$rd`")
            })?;
            if list.iter().any(|&(earlier, _)| earlier == name) {
                return Err(
                    record.error(format!("`${name}` is in the `{operator}` of `{record}` twice"))
                );
            }
            list.push((name, ty));
        }
        Ok(list)
    }

    /// Orders and punctuates `operands` as `syntax` does, which must mention each once.
    pub(super) fn in_written_order(
        &self,
        record: Record,
        syntax: &str,
        mut operands: Vec<Operand<'a>>,
    ) -> Result<Vec<Operand<'a>>, Diagnostic> {
        let mut written = Vec::new();
        for item in syntax.split(',').map(str::trim).filter(|_| !syntax.trim().is_empty()) {
            let parts = match item.strip_suffix(')').and_then(|item| item.split_once('(')) {
                Some(("", base)) => vec![(base, Punctuation::Indirect)],
                Some((offset, base)) => {
                    vec![(offset, Punctuation::Plain), (base, Punctuation::Base)]
                }
                None => vec![(item, Punctuation::Plain)],
            };
            for (text, punctuation) in parts {
                let name = text.trim().strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
                let index = operands.iter().position(|operand| Some(operand.name) == name);
                let operand = operands.remove(index.ok_or_else(|| {
                    record
                        .error(format!(
                            "{text:?} in the syntax is not an operand, or is there twice"
                        ))
                        .did_you_mean(text, operands.iter().map(|o| format!("${}", o.name)))
                })?);
                if punctuation != Punctuation::Plain
                    && !matches!(operand.ty, OperandType::Register(_))
                {
                    return Err(
                        record.error(format!("`{text}` is in parentheses but is no register"))
                    );
                }
                written.push(Operand { punctuation, ..operand });
            }
        }
        match operands.first() {
            Some(left) => Err(record.error(format!("the syntax leaves out `${}`", left.name))),
            None => Ok(written),
        }
    }

    pub(super) fn check_operand_order(
        &self,
        record: Record,
        operands: &[Operand],
    ) -> Result<(), Diagnostic> {
        if operands.len() > MAX_OPERANDS {
            return Err(record.error(format!("`{record}` has more than {MAX_OPERANDS} operands")));
        }
        let mut follows_list = false;
        for (operand, count) in operands.iter().zip(1..) {
            let misplaced = match operand.ty {
                OperandType::Immediate(index) => {
                    let kind = self.immediates[index].kind;
                    (matches!(kind, ImmediateKind::StackAdjustment { .. }) && !follows_list)
                        .then_some("must follow a register list")
                }
                OperandType::Keyword(index) if self.keywords[index].default.is_some() => {
                    (count != operands.len()).then_some("has a default, so it must come last")
                }
                _ => None,
            };
            if let Some(rule) = misplaced {
                return Err(record.error(format!("`${}` {rule}", operand.name)));
            }
            follows_list = matches!(operand.ty, OperandType::Keyword(index)
                if !self.keywords[index].register_masks.is_empty());
        }
        Ok(())
    }

    /// Proves that the field tells all of the operand's values apart, and has no bit to spare.
    fn check_field(&self, record: Record, operand: &Operand) -> Result<(), Diagnostic> {
        let (name, ty) = (operand.name, self.type_name(operand.ty));
        let encoded = operand.field.value_mask();
        let (needed, allowed) = match operand.ty {
            OperandType::Register(index) => {
                let members = &self.classes[index].members;
                let codes: std::collections::BTreeSet<_> =
                    members.iter().map(|&member| u32::from(member) & encoded).collect();
                let all = u32::from(super::registers::FILE_SIZE) - 1;
                (if codes.len() == members.len() { 0 } else { all }, all)
            }
            OperandType::Immediate(index) => [self.immediates[index].value_mask(); 2].into(),
            OperandType::Keyword(index) => [(1 << self.keywords[index].width) - 1; 2].into(),
        };
        if needed & !encoded != 0 {
            return Err(record
                .error(format!("the operand `{ty}:${name}` of `{record}` is wider than its field"))
                .note(format!("the encoding has no place for its {}", bit_list(needed & !encoded)))
                .help(format!("declare `bits<n> {name};` and put all of it in `Encoding`")));
        }
        if encoded & !allowed != 0 {
            let spare = bit_list(encoded & !allowed);
            return Err(record
                .error(format!(
                    "`{record}` encodes {spare} of `${name}`, which `{ty}` does not have"
                ))
                .help("narrow the field, and write the spare bits of `Encoding` as constants"));
        }
        Ok(())
    }
}

fn merge_tied<'a>(
    record: Record,
    outs: &[(&'a str, OperandType)],
    ins: &[(&'a str, OperandType)],
) -> Result<Vec<Operand<'a>>, Diagnostic> {
    let mut operands: Vec<Operand> = Vec::new();
    for (index, &(name, ty)) in outs.iter().chain(ins).enumerate() {
        let is_output = index < outs.len();
        if is_output && !matches!(ty, OperandType::Register(_)) {
            return Err(record.error(format!("the output `${name}` is not a register")));
        }
        match operands.iter_mut().find(|operand| operand.name == name) {
            Some(output) if output.ty == ty => output.is_input = true,
            Some(_) => return Err(record.error(format!("`${name}` has two different types"))),
            None => operands.push(Operand {
                name,
                ty,
                is_output,
                is_input: !is_output,
                punctuation: Punctuation::Plain,
                field: Field::default(),
            }),
        }
    }
    Ok(operands)
}

/// Fills in the operands' fields, and returns the size and the fixed bits with their mask.
fn read_encoding(record: Record, operands: &mut [Operand]) -> Result<(u8, u32, u32), Diagnostic> {
    let encoding = record.bits("Encoding")?;
    if ![16, 32].contains(&encoding.len()) {
        return Err(record.error("an encoding has 16 or 32 bits"));
    }
    if let Some((bit, place)) = record.bits_set_twice("Encoding").into_iter().next() {
        return Err(Diagnostic::error(place, format!("bit {bit} of `{record}` is set twice")));
    }
    let (mut bits, mut mask, mut unset) = (0, 0, 0);
    let mut places = vec![Vec::new(); operands.len()];
    for (bit, word_bit) in encoding.iter().zip(0..) {
        match *bit {
            Bit::Known(value) => {
                bits |= u32::from(value) << word_bit;
                mask |= 1 << word_bit;
            }
            Bit::Unset => unset |= 1 << word_bit,
            Bit::Field { name, index } => {
                let owner = operands.iter().position(|operand| operand.name == name);
                let owner = owner.filter(|_| index < u32::BITS).ok_or_else(|| {
                    record
                        .error(format!("bit {word_bit} of `{record}` is unset"))
                        .note(format!("it comes from `{name}`, which is not an operand"))
                        .did_you_mean(name, operands.iter().map(|operand| operand.name))
                })?;
                if places[owner].iter().any(|&(earlier, _)| earlier == index) {
                    return Err(
                        record.error(format!("`{record}` encodes `{name}{{{index}}}` twice"))
                    );
                }
                places[owner].push((index, word_bit));
            }
        }
    }
    if unset != 0 {
        return Err(
            record.error(format!("`{record}` leaves {} of its encoding unset", bit_list(unset)))
        );
    }
    if mask & WIDE_MARK != WIDE_MARK || (bits & WIDE_MARK == WIDE_MARK) != (encoding.len() == 32) {
        return Err(record
            .error(format!("the two low bits of `{record}` do not give its length"))
            .note("they are 0b11 in a 32-bit instruction, and another constant in a 16-bit one"));
    }
    for (operand, places) in operands.iter_mut().zip(places) {
        operand.field = Field::from_bits(places);
    }
    Ok(((encoding.len() / 8) as u8, bits, mask))
}

/// Such as "bits 7 to 11, 25".
fn bit_list(mask: u32) -> String {
    let runs = Field::from_bits(ones(mask).map(|bit| (bit, bit))).segments;
    let runs = runs.iter().map(|run| match run.width {
        1 => run.word_bit.to_string(),
        width => format!("{} to {}", run.word_bit, run.word_bit + width - 1),
    });
    let noun = if mask.count_ones() == 1 { "bit" } else { "bits" };
    format!("{noun} {}", runs.collect::<Vec<_>>().join(", "))
}
