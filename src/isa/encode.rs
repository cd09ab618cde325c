//! Encoding from the table, and the reasons that it can fail.

use core::fmt;

use super::{CompactTarget, Instruction, Operand, OperandKind, Reg, Target};

/// Values of `EncodeError::operand` that are not the index of an operand.
const UNAVAILABLE: u8 = u8::MAX;
const WRONG_COUNT: u8 = u8::MAX - 1;

/// Why an instruction cannot be encoded.
///
/// It holds only the facts. The explanation is worked out when it is displayed, so firmware that
/// never displays one links no table for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct EncodeError {
    target: CompactTarget,
    value: i32,
    instruction: Instruction,
    operand: u8,
    /// The register list, when the operand is the stack adjustment that follows one.
    previous: u8,
}

impl Instruction {
    /// Encodes it with one value for each of its [operands](Instruction::operands), whose
    /// [kind](Operand::kind) says what the value stands for. Nothing is compressed; a 16-bit
    /// instruction is in the low half of the result.
    ///
    /// # Errors
    ///
    /// If `target` lacks the instruction or a register, or a value is out of range.
    pub fn encode(self, values: &[i32], target: &Target) -> Result<u32, EncodeError> {
        if !self.is_available(target) {
            return Err(EncodeError::unavailable(self.0, target));
        }
        if values.len() != self.operands().len() {
            let count = values.len().try_into().unwrap_or(i32::MAX);
            return Err(EncodeError::at_operand(self.0, WRONG_COUNT, count, 0, target));
        }
        let (mut word, mut previous) = (self.form().bits, 0);
        let mut taken = 0u64;
        for ((operand, &value), index) in self.operands().zip(values).zip(0..WRONG_COUNT) {
            let error = EncodeError::at_operand(self.0, index, value, previous, target);
            word |= operand.encode(value, previous, target).ok_or(error)?;
            if self.form().distinct.wrapping_shr(index.into()) & 1 != 0 {
                let register = 1u64.wrapping_shl(value as u32);
                if taken & register != 0 {
                    return Err(error);
                }
                taken |= register;
            }
            previous = if operand.kind() == OperandKind::RegisterList { value } else { 0 };
        }
        Ok(word)
    }
}

impl EncodeError {
    #[inline(always)]
    pub(crate) const fn unavailable(id: u16, target: &Target) -> EncodeError {
        EncodeError::at_operand(id, UNAVAILABLE, 0, 0, target)
    }

    #[inline(always)]
    pub(crate) const fn at_operand(
        id: u16,
        operand: u8,
        value: i32,
        previous: i32,
        target: &Target,
    ) -> EncodeError {
        let instruction = Instruction(id);
        EncodeError {
            target: target.compact(),
            value,
            instruction,
            operand,
            previous: previous as u8,
        }
    }

    /// The instruction that was asked for.
    pub const fn instruction(&self) -> Instruction {
        self.instruction
    }

    /// The index of the operand at fault. `None` if the target lacks the instruction, or the
    /// number of operands is wrong.
    pub const fn operand(&self) -> Option<usize> {
        if self.operand < WRONG_COUNT { Some(self.operand as usize) } else { None }
    }

    fn explain(&self, f: &mut fmt::Formatter<'_>, operand: Operand) -> fmt::Result {
        let (target, value) = (&self.target.expand(), &self.value);
        if let Some(bounds) = operand.written_range(self.previous.into(), target) {
            return write!(f, "must be {bounds}, not {value}");
        }
        let OperandKind::Register(class) = operand.kind() else {
            f.write_str("must be one of")?;
            return operand.keywords().try_for_each(|(name, _)| write!(f, " `{name}`"));
        };
        let summary = class.summary();
        match u8::try_from(*value).ok().and_then(Reg::from_index) {
            None => write!(f, "must be {summary}, and {value} is not the index of a register"),
            Some(register) if !class.contains(register) => {
                write!(f, "must be {summary}, not {register}")
            }
            Some(register) if !target.has_register(register) => {
                write!(f, "is {register}, a register that {target} does not have")
            }
            Some(register) => {
                write!(f, "must differ from the other registers, but {register} is repeated")
            }
        }
    }
}

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (instruction, target) = (self.instruction, self.target.expand());
        let mnemonic = instruction.mnemonic();
        if let Some(operand) = instruction.operands().nth(self.operand.into()) {
            write!(f, "operand `{operand}` of `{mnemonic}` ")?;
            return self.explain(f, operand);
        }
        if self.operand == WRONG_COUNT {
            let wanted = instruction.operands().len();
            return write!(f, "`{instruction}` takes {wanted} operands, not {}", self.value);
        }
        write!(f, "`{mnemonic}` is not in {target}; it needs {}", instruction.requirement())?;
        let twins = Instruction::by_mnemonic(mnemonic).filter(|other| {
            !other.is_alias()
                && !other.is_available(&target)
                && other.requirement() != instruction.requirement()
        });
        twins.into_iter().try_for_each(|twin| write!(f, ", or {}", twin.requirement()))
    }
}

format_as_display!(EncodeError);

impl core::error::Error for EncodeError {}
