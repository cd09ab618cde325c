//! The table of instructions and aliases.

use core::fmt;

use super::operand::{OperandFacts, Rule, Segment};
use super::{Bounds, Operand, OperandKind, Punctuation, RegisterClass, Target, look_up};

/// An instruction, or an alias of one, among those that the Cargo features include.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Instruction(pub(super) u16);

/// What an instruction does besides computing its outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Flags(u8);

const LOADS: u8 = 1 << 0;
const STORES: u8 = 1 << 1;
const SIDE_EFFECTS: u8 = 1 << 2;
const BRANCH: u8 = 1 << 3;
const CALL: u8 = 1 << 4;
const RETURN: u8 = 1 << 5;

pub(super) struct Form {
    mnemonic: &'static str,
    /// The encoding with every operand zero.
    pub bits: u32,
    /// The bits that are not operands.
    pub mask: u32,
    /// The instruction that an alias stands for; otherwise this one.
    real: u16,
    layout: u16,
    condition: u16,
    sched: u16,
    size: u8,
    /// One bit for each of the operands that must all differ.
    pub distinct: u8,
    flags: u8,
}

/// Stands in for an id outside the table, which cannot be made.
static NO_FORM: Form = Form {
    mnemonic: "",
    bits: 0,
    mask: 0,
    real: 0,
    layout: u16::MAX,
    condition: u16::MAX,
    sched: u16::MAX,
    size: 0,
    distinct: 0,
    flags: 0,
};

include!(concat!(env!("OUT_DIR"), "/instructions.rs"));

impl Instruction {
    /// Every instruction and alias, by mnemonic.
    pub fn all() -> impl ExactSizeIterator<Item = Instruction> + Clone {
        (0..FORMS.len() as u16).map(Instruction)
    }

    /// The instructions and then the aliases that have this lower-case mnemonic, on any target.
    pub fn by_mnemonic(
        mnemonic: &str,
    ) -> impl ExactSizeIterator<Item = Instruction> + Clone + use<> {
        let (start, end) = look_up(&MNEMONICS, mnemonic).unwrap_or_default();
        (start..end).map(Instruction)
    }

    /// Its name in assembly.
    pub fn mnemonic(self) -> &'static str {
        self.form().mnemonic
    }

    /// Its length in bytes before any compression: 2 or 4.
    pub fn size(self) -> usize {
        self.form().size.into()
    }

    /// Whether it is another way to write an instruction, as `mv` is for `addi`.
    pub fn is_alias(self) -> bool {
        self.unaliased() != self
    }

    /// The instruction that an alias stands for; otherwise this one.
    pub fn unaliased(self) -> Instruction {
        Instruction(self.form().real)
    }

    /// Whether `target` has it.
    pub fn is_available(self, target: &Target) -> bool {
        holds(self.form().condition, target)
    }

    /// What a target needs to have it, in words. Empty if every target has it.
    pub fn requirement(self) -> &'static str {
        REQUIREMENTS.get(usize::from(self.form().condition)).copied().unwrap_or_default()
    }

    /// Its operands, in the order that they are written.
    pub fn operands(self) -> impl ExactSizeIterator<Item = Operand> + Clone {
        LAYOUTS.get(usize::from(self.form().layout)).copied().unwrap_or_default().iter().copied()
    }

    /// Its effects. An alias has those of its instruction.
    pub fn flags(self) -> Flags {
        Flags(self.form().flags)
    }

    /// The name of its scheduling class, such as `Load`.
    pub fn scheduling_class(self) -> &'static str {
        self.scheduling().0
    }

    /// The cycles until its result can be used, on a typical in-order core.
    pub fn latency(self) -> u32 {
        self.scheduling().1.into()
    }

    fn scheduling(self) -> (&'static str, u8) {
        SCHED_CLASSES.get(usize::from(self.form().sched)).copied().unwrap_or_default()
    }

    pub(super) fn form(self) -> &'static Form {
        FORMS.get(usize::from(self.0)).unwrap_or(&NO_FORM)
    }

    /// Writes the mnemonic and the punctuation, and has `operand` write each of the first `count`.
    pub(super) fn write(
        self,
        f: &mut fmt::Formatter<'_>,
        count: usize,
        operand: impl Fn(&mut fmt::Formatter<'_>, usize, Operand) -> fmt::Result,
    ) -> fmt::Result {
        f.write_str(self.mnemonic())?;
        for (index, one) in self.operands().take(count).enumerate() {
            let is_enclosed = one.punctuation() != Punctuation::Plain;
            if one.punctuation() != Punctuation::Base {
                f.write_str(if index == 0 { " " } else { ", " })?;
            }
            f.write_str(if is_enclosed { "(" } else { "" })?;
            operand(f, index, one)?;
            f.write_str(if is_enclosed { ")" } else { "" })?;
        }
        Ok(())
    }
}

/// Its syntax, such as `lw rd, imm(rs1)`.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, MAX_OPERANDS, |f, _, operand| f.write_str(operand.name()))
    }
}

format_as_display!(Instruction);

impl Flags {
    /// Whether it may read memory.
    pub const fn may_load(self) -> bool {
        self.0 & LOADS != 0
    }

    /// Whether it may write memory.
    pub const fn may_store(self) -> bool {
        self.0 & STORES != 0
    }

    /// Whether it has an effect that its operands and the other flags don't show.
    pub const fn has_side_effects(self) -> bool {
        self.0 & SIDE_EFFECTS != 0
    }

    /// Whether it may jump, and cannot save a return address.
    pub const fn is_branch(self) -> bool {
        self.0 & BRANCH != 0
    }

    /// Whether it jumps, and can save a return address.
    pub const fn is_call(self) -> bool {
        self.0 & CALL != 0
    }

    /// Whether it always returns from a function or a trap handler.
    pub const fn is_return(self) -> bool {
        self.0 & RETURN != 0
    }
}
