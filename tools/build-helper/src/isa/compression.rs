//! Compression patterns, reduced to tests and moves on the bits of the 32-bit word.

use super::aliases::Variable;
use super::registers::FILE_SIZE;
use super::{Condition, Field, Isa, OperandType, ones};
use crate::Diagnostic;
use crate::tablegen::Record;

/// A test of the 32-bit word that a mask and a comparison cannot do.
pub(super) enum Test {
    /// The bits in `mask` are not `bits`.
    Differs { mask: u32, bits: u32 },
    /// The bits in the mask are all zeros or all ones.
    Uniform(u32),
    /// Moving bits by the field leaves those at its destination as they are.
    Repeats(Field),
    /// The number that the field moves to the low bits is a one in `set`.
    OneOf { field: Field, set: u32 },
}

pub(super) struct Compression<'a> {
    pub record: Record<'a>,
    /// The 32-bit instruction, as an index into [`Isa::instructions`].
    pub instruction: usize,
    /// The mnemonic of the 16-bit instruction.
    pub mnemonic: &'a str,
    pub condition: Condition,
    /// It applies to words that have `bits` in `mask` and pass `tests`.
    pub mask: u32,
    pub bits: u32,
    pub tests: Vec<Test>,
    /// The result is `short_bits` with bits of the word moved in by `moves`.
    pub short_bits: u32,
    pub moves: Field,
}

impl<'a> Isa<'a> {
    pub(super) fn read_compression(
        &self,
        record: Record<'a>,
    ) -> Result<Compression<'a>, Diagnostic> {
        let input = self.read_application(record, "Input")?;
        let output = self.read_application(record, "Output")?;
        let [full, short] = [&input, &output].map(|side| &self.instructions[side.instruction]);
        if (full.size, short.size) != (4, 2) || !short.distinct.is_empty() {
            return Err(record.error(
                "a `CompressPat` turns a 32-bit instruction into a 16-bit one without `Distinct`",
            ));
        }
        let mismatch = |problem: String| {
            let (short_name, full_name) = (short.name, full.name);
            record
                .error(format!("the operands of `{short_name}` don't match those of `{full_name}`"))
                .note(problem)
                .note_at(short.record, "the compressed form is defined here")
        };
        let source = |name: &str| input.variables.iter().position(|variable| variable.name == name);

        let mut moves = Vec::new();
        for Variable { name, operand, .. } in &output.variables {
            let from = source(name).ok_or_else(|| mismatch(format!("`${name}` has no source")))?;
            let from = &input.variables[from];
            if !self.is_within(from.ty, operand.ty) {
                let (wide, narrow) = (self.type_name(from.ty), self.type_name(operand.ty));
                return Err(mismatch(format!("`{wide}:${name}` has values that `{narrow}` lacks")));
            }
            moves.extend(self.moved_bits(from, &operand.field));
        }
        let condition = self.condition_of(record, "Predicates")?;
        let mut compression = Compression {
            record,
            instruction: input.instruction,
            mnemonic: short.mnemonic,
            condition: condition.and(&full.condition).and(&short.condition),
            mask: input.mask,
            bits: input.bits,
            tests: Vec::new(),
            short_bits: output.bits,
            moves: Field::from_bits(moves),
        };
        for (index, variable) in input.variables.iter().enumerate() {
            if output.variables.iter().all(|used| used.name != variable.name) {
                return Err(mismatch(format!("`${}` is lost", variable.name)));
            }
            match source(variable.name).filter(|&first| first != index) {
                Some(first) => {
                    let moved = self.moved_bits(&input.variables[first], &variable.operand.field);
                    compression.tests.insert(0, Test::Repeats(Field::from_bits(moved)));
                }
                None => self.restrict(&mut compression, variable)?,
            }
        }
        Ok(compression)
    }

    /// For each bit of the field `to`, the bit of the word that holds it, as `from` is encoded.
    fn moved_bits(&self, from: &Variable, to: &Field) -> Vec<(u32, u32)> {
        let sign = match from.operand.ty {
            OperandType::Immediate(i) if self.immediates[i].signed => self.immediates[i].width - 1,
            _ => u32::MAX,
        };
        let place = |bit: u32| from.operand.field.bits().find(|&(at, _)| at == bit.min(sign));
        to.bits().filter_map(|(bit, to)| place(bit).map(|(_, from)| (from, to))).collect()
    }

    /// Adds the tests that `variable` has a value of its type.
    fn restrict(
        &self,
        compression: &mut Compression,
        variable: &Variable,
    ) -> Result<(), Diagnostic> {
        let field = &variable.operand.field;
        match variable.ty {
            ty if ty == variable.operand.ty => {}
            OperandType::Register(index) => {
                let numbers = self.classes[index].members.iter().map(|member| member % FILE_SIZE);
                restrict_to_set(compression, field, numbers.map(|number| 1u32 << number).sum());
            }
            OperandType::Immediate(index) if self.immediates[index].maximum.is_none() => {
                let immediate = &self.immediates[index];
                let high = field.insert(-1 << (immediate.width - u32::from(immediate.signed)));
                compression.mask |= field.insert((1 << immediate.low_zeros) - 1);
                if immediate.signed {
                    compression.tests.push(Test::Uniform(high));
                } else {
                    compression.mask |= high;
                }
                if immediate.non_zero {
                    compression.tests.push(Test::Differs { mask: field.word_mask(), bits: 0 });
                }
            }
            _ => {
                return Err(compression
                    .record
                    .error("an operand with a `Maximum` can't be compressed"));
            }
        }
        Ok(())
    }
}

fn restrict_to_set(compression: &mut Compression, field: &Field, set: u32) {
    let first = set.trailing_zeros();
    let varying = ones(set).fold(0, |varying, number| varying | (number ^ first));
    compression.mask |= field.insert((!varying).into());
    compression.bits |= field.insert((first & !varying).into());
    let strays: Vec<_> = ones(!set).filter(|number| (number ^ first) & !varying == 0).collect();
    if strays.len() <= 2 {
        let differs = |&number: &u32| Test::Differs {
            mask: field.word_mask(),
            bits: field.insert(number.into()),
        };
        compression.tests.extend(strays.iter().map(differs));
    } else {
        let field =
            Field::from_bits(field.bits().map(|(value_bit, word_bit)| (word_bit, value_bit)));
        compression.tests.push(Test::OneOf { field, set });
    }
}
