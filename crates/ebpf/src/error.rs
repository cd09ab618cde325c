//! Why a program was refused, or stopped.

use core::fmt;

use rvjit::{Address, TrapCode};

use crate::{MAX_FUNCTIONS, MAX_INSTRUCTIONS, MAX_SECTIONS, Object};

/// Why a program was not compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The program is at fault.
    Refused {
        /// The instruction's index, counting 8-byte slots from the start of its section as `llvm-objdump` does.
        index: u32,
        /// What is wrong with it.
        problem: Problem,
    },
    /// The object file is at fault.
    File(FileProblem),
    /// The compiler failed, most often because its workspace or code memory is full.
    Compiler(rvjit::Error),
}

/// What is wrong with an object file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum FileProblem {
    /// It is not a little-endian ELF file for eBPF.
    NotBpf,
    /// It is cut short, or its sections contradict each other.
    Damaged,
    /// It has over [`MAX_SECTIONS`].
    TooManySections,
    /// It has no function of this name.
    NoSuchFunction(Name),
}

/// The name of a symbol, cut to 30 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Name([u8; 30]);

impl From<&[u8]> for Name {
    fn from(bytes: &[u8]) -> Self {
        Name(core::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default().escape_ascii().fmt(f)
    }
}

impl fmt::Display for FileProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotBpf => f.write_str("this is not a little-endian eBPF object file; build it with `clang -target bpf -c`"),
            Self::Damaged => f.write_str("the object file is cut short or damaged"),
            Self::TooManySections => write!(f, "an object file may have at most {MAX_SECTIONS} sections"),
            Self::NoSuchFunction(name) => write!(f, "the object file has no function `{name}`"),
        }
    }
}

/// What is wrong with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Problem {
    /// The program ends before or inside it.
    Truncated,
    /// The bytes are an ELF file, not bytecode.
    Elf,
    /// It lies past [`MAX_INSTRUCTIONS`].
    TooLong,
    /// RFC 9669 has no such opcode.
    UnknownOpcode(u8),
    /// It is one of the deprecated packet loads.
    LegacyPacketLoad,
    /// An unused field is not zero, or one that selects a variant selects none.
    ReservedField,
    /// It names a register above `r10`.
    NoSuchRegister(u8),
    /// It writes `r10`.
    WritesFramePointer,
    /// It jumps out of its function, or calls out of the program.
    TargetOutOfRange,
    /// It jumps or calls into the second half of a 64-bit load.
    TargetInsideInstruction,
    /// It is the last of its function, and is neither `exit` nor a jump.
    FallsOffTheEnd,
    /// It calls one function more than [`MAX_FUNCTIONS`].
    TooManyFunctions,
    /// It calls a helper that [`Options::helpers`](crate::Options::helpers) lacks.
    UnknownHelper(u32),
    /// It loads something that [`Options::objects`](crate::Options::objects) does not know.
    UnknownObject(Object),
    /// It is a call that was taken out of an object file before it was linked.
    UnresolvedCall,
    /// It calls an `extern` function, and no helper has [that name](crate::Helper::named).
    UnknownExtern(Name),
    /// It loads the address of this variable or map, or of a constant if the name is empty.
    GlobalData(Name),
}

impl Problem {
    pub(crate) fn at(self, index: u32) -> Error {
        Error::Refused { index, problem: self }
    }
}

impl From<rvjit::Error> for Error {
    fn from(error: rvjit::Error) -> Self {
        Error::Compiler(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Refused { index, problem } => write!(f, "instruction {index}: {problem}"),
            Error::File(problem) => problem.fmt(f),
            Error::Compiler(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for Error {}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Truncated => f.write_str("the program ends too early; a slot is 8 bytes"),
            Self::Elf => {
                f.write_str("this is an ELF file; load it as an object file, not as bytecode")
            }
            Self::TooLong => {
                write!(f, "a program may have at most {MAX_INSTRUCTIONS} instructions")
            }
            Self::UnknownOpcode(opcode) => write!(f, "unknown opcode {opcode:#04x}"),
            Self::LegacyPacketLoad => {
                f.write_str("legacy packet loads are not supported; load through r1 instead")
            }
            Self::ReservedField => {
                f.write_str("a field has a value that this opcode does not allow")
            }
            Self::NoSuchRegister(number) => write!(f, "there is no r{number}; the last is r10"),
            Self::WritesFramePointer => f.write_str("r10 is read-only"),
            Self::TargetOutOfRange => {
                f.write_str("a jump must stay in its function, and a call in the program")
            }
            Self::TargetInsideInstruction => f.write_str("the target is inside a 64-bit load"),
            Self::FallsOffTheEnd => f.write_str("a function must end with `exit` or a jump"),
            Self::TooManyFunctions => {
                write!(f, "a program may call at most {MAX_FUNCTIONS} functions")
            }
            Self::UnknownHelper(id) => write!(f, "the firmware offers no helper {id}"),
            Self::UnknownObject(object) => write!(f, "the firmware offers no {object}"),
            Self::UnresolvedCall => {
                f.write_str("this call was never linked; load the object file that it came from")
            }
            Self::UnknownExtern(name) => write!(f, "the firmware offers no helper named `{name}`"),
            Self::GlobalData(name) if name.0[0] == 0 => f.write_str(
                "constant tables, strings and static variables in an object file are not supported",
            ),
            Self::GlobalData(name) => write!(
                f,
                "`{name}` is a map or a global variable, which are not supported in an object file"
            ),
        }
    }
}

/// A run that ended without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Trap {
    /// Why.
    pub kind: TrapKind,
    /// Where in the machine code. With positions tracked, [`rvjit::Jit::origin`] turns this into
    /// the instruction's index.
    pub address: Address,
}

/// Why a run ended without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[repr(u8)]
pub enum TrapKind {
    /// An access outside the granted regions, or a store to a read-only one.
    OutOfBounds = 1,
    /// An atomic operation on an address that is not a multiple of four.
    MisalignedAtomic,
    /// Local calls nested deeper than [`Options::call_depth`](crate::Options::call_depth).
    CallTooDeep,
    /// A call through a register named no helper.
    UnknownHelper,
    /// A helper called [`Caller::abort`](crate::Caller::abort).
    Aborted,
    /// The context's stack is smaller than [`Program::stack_bytes`](crate::Program::stack_bytes).
    StackTooSmall,
    /// The fuel ran out.
    OutOfFuel,
    /// An atomic operation on shared memory, which this core cannot do in one step.
    NotAtomic,
}

impl TrapKind {
    pub(crate) const fn code(self) -> TrapCode {
        TrapCode::new(self as u8)
    }

    /// The meaning of a code with which a program's [entry](crate::Program::entry) trapped.
    pub const fn of(code: TrapCode) -> TrapKind {
        match code.get() {
            1 => Self::OutOfBounds,
            2 => Self::MisalignedAtomic,
            3 => Self::CallTooDeep,
            4 => Self::UnknownHelper,
            5 => Self::Aborted,
            6 => Self::StackTooSmall,
            8 => Self::NotAtomic,
            // The only one of the library's codes that a program can raise.
            _ => Self::OutOfFuel,
        }
    }
}

impl fmt::Display for TrapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "memory access out of bounds",
            Self::MisalignedAtomic => "misaligned atomic operation",
            Self::CallTooDeep => "local calls nested too deeply",
            Self::UnknownHelper => "call of an unknown helper",
            Self::Aborted => "aborted by a helper",
            Self::StackTooSmall => "the context's stack is smaller than `Program::stack_bytes`",
            Self::OutOfFuel => "out of fuel",
            Self::NotAtomic => "this core cannot do the atomic operation on shared memory",
        })
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.kind, self.address)
    }
}

impl core::error::Error for Trap {}
