//! Why code could not be assembled.

use core::fmt;

use super::buffer::{Buffer, Fault, Label, MAX_CODE_BYTES, MAX_SCRATCH_WORDS};
use crate::Reg;
use crate::isa::EncodeError;

/// The first thing that went wrong in an [`Assembler`](super::Assembler).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The code does not fit in what is left of the code memory.
    CodeMemoryFull,
    /// The labels and branches do not fit in the scratch words.
    ScratchFull,
    /// There are over 256 MiB of code, or over a million words of labels and branches.
    TooLarge,
    /// An operand does not fit, or the target lacks the instruction.
    Instruction(EncodeError),
    /// A pseudo-instruction was given something other than an integer register of the target.
    Register(Reg),
    /// `li` was given more than 32 bits on RV32.
    ConstantTooWide,
    /// An alignment is not a power of two up to 65,536.
    Alignment(u32),
    /// The label was used but never bound.
    UnboundLabel(Label),
    /// The label was bound twice, or belongs to another assembler.
    ReboundLabel(Label),
    /// A branch, jump or call leads to an odd address.
    OddDestination,
}

impl Error {
    pub(super) fn from_fault(fault: Fault, label: Label) -> Error {
        match fault {
            Fault::CodeFull => Error::CodeMemoryFull,
            Fault::ScratchFull => Error::ScratchFull,
            Fault::TooLarge => Error::TooLarge,
            Fault::UnboundLabel => Error::UnboundLabel(label),
            Fault::BadLabel => Error::ReboundLabel(label),
            Fault::OutOfReach => Error::OddDestination,
        }
    }

    pub(super) fn of(buffer: &Buffer<'_>) -> Option<Error> {
        buffer.fault().map(|fault| Error::from_fault(fault, buffer.faulty_label()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::CodeMemoryFull => f.write_str("code memory is full; lend more or release code"),
            Error::ScratchFull => f.write_str("the assembler's scratch is full; lend more words"),
            Error::TooLarge => write!(
                f,
                "the code is too large: the limits are {} MiB of code, {MAX_SCRATCH_WORDS} words \
                 of scratch, and 15 jumps that each push the next past 1 MiB",
                MAX_CODE_BYTES >> 20
            ),
            Error::Instruction(error) => error.fmt(f),
            Error::Register(register) => {
                write!(f, "`{}` is not an integer register of this target", register.name())
            }
            Error::ConstantTooWide => {
                write!(f, "the constant of `li` must be from {} to {} on RV32", i32::MIN, u32::MAX)
            }
            Error::Alignment(bytes) => write!(
                f,
                "alignment {bytes} must be a power of two from 1 to {}",
                1 << Buffer::MAX_ALIGNMENT_LOG2
            ),
            Error::UnboundLabel(label) => {
                write!(f, "label {} is used but never bound", label.index())
            }
            Error::ReboundLabel(label) => {
                write!(f, "label {} is bound twice, or belongs to another assembler", label.index())
            }
            Error::OddDestination => f.write_str(
                "a branch, jump or call leads to an odd address; align the code after data",
            ),
        }
    }
}

impl core::error::Error for Error {}
