//! Decoding one instruction, and printing it.

use core::fmt;

use super::instruction::{MAX_OPERANDS, PRINTED_ALIASES, SHORT_INSTRUCTIONS, WIDE_INSTRUCTIONS};
use super::{CompactTarget, Csr, Instruction, Operand, OperandKind, Reg, Target};

/// An instruction with its operands.
///
/// It displays as assembly, using an alias such as `mv` or `ret` where one fits; the alternate
/// form, `{:#}`, uses none. The target of a branch is shown as its distance in bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Decoded {
    instruction: Instruction,
    values: [i32; MAX_OPERANDS],
    word: u32,
    target: CompactTarget,
}

/// The instruction at the start of `bytes`, unless it is cut short or invalid on `target`.
pub fn decode(bytes: &[u8], target: &Target) -> Option<Decoded> {
    let (word, candidates) = match *bytes {
        [a, b, c, d, ..] if is_wide(a) => (u32::from_le_bytes([a, b, c, d]), WIDE_INSTRUCTIONS),
        [a, b, ..] if !is_wide(a) => (u32::from_le_bytes([a, b, 0, 0]), SHORT_INSTRUCTIONS),
        _ => return None,
    };
    candidates.iter().find_map(|&id| Decoded::as_form(Instruction(id), word, target))
}

/// Whether an instruction that starts with this byte has more than 16 bits.
#[inline(always)]
pub(crate) const fn is_wide(first_byte: u8) -> bool {
    first_byte & 0b11 == 0b11
}

impl Decoded {
    #[inline]
    fn as_form(instruction: Instruction, word: u32, target: &Target) -> Option<Decoded> {
        let form = instruction.form();
        if word & form.mask != form.bits {
            return None;
        }
        let values = [0; MAX_OPERANDS];
        let mut decoded = Decoded { instruction, values, word, target: target.compact() };
        let mut previous = 0;
        for (operand, value) in instruction.operands().zip(&mut decoded.values) {
            *value = operand.decode(word, previous, target)?;
            previous = *value;
        }
        // The encoder knows every reserved value, so the decoder need not.
        (instruction.encode(decoded.values(), target).ok()? == word).then_some(decoded)
    }

    /// Which instruction it is. This is never an alias.
    pub fn instruction(&self) -> Instruction {
        self.instruction
    }

    /// The operands, as [`Instruction::encode`] takes them.
    pub fn values(&self) -> &[i32] {
        self.values.get(..self.instruction.operands().len()).unwrap_or_default()
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.instruction.size()
    }

    /// Its encoding.
    pub fn word(&self) -> u32 {
        self.word
    }

    /// The distance in bytes to where it branches or jumps, if that is an operand.
    pub fn branch_offset(&self) -> Option<i32> {
        let mut operands = self.instruction.operands().zip(self.values);
        operands
            .find(|(operand, _)| operand.kind() == OperandKind::PcRelative)
            .map(|(_, value)| value)
    }

    fn as_alias(&self) -> Option<Decoded> {
        let aliases = PRINTED_ALIASES.iter().map(|&id| Instruction(id));
        aliases
            .filter(|alias| alias.unaliased() == self.instruction)
            .find_map(|alias| Decoded::as_form(alias, self.word, &self.target.expand()))
    }

    fn write_operand(
        &self,
        f: &mut fmt::Formatter<'_>,
        operand: Operand,
        value: i32,
    ) -> fmt::Result {
        let name = match operand.kind() {
            OperandKind::Register(_) => Some(Reg::from_index_wrapping(value as u8).name()),
            OperandKind::Csr => Csr::new(value as u16).name(&self.target.expand()),
            _ => operand.keywords().find(|&(_, known)| known == value).map(|(name, _)| name),
        };
        match name {
            Some(name) => f.write_str(name),
            None => write!(f, "{value}"),
        }
    }
}

impl fmt::Display for Decoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.as_alias().filter(|_| !f.alternate()).unwrap_or(*self);
        let operands = shown.instruction.operands().zip(shown.values);
        let count =
            operands.take_while(|&(operand, value)| operand.default() != Some(value)).count();
        shown.instruction.write(f, count, |f, index, operand| {
            shown.write_operand(f, operand, shown.values.get(index).copied().unwrap_or_default())
        })
    }
}

format_as_display!(Decoded);
