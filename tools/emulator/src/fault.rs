//! The reasons for which the machine stops.

use crate::Register;
use std::fmt;

/// The major opcodes that the ISA leaves to vendors.
const CUSTOM_OPCODES: [u32; 4] = [0x0b, 0x2b, 0x5b, 0x7b];

/// Guest code did something that a real core, or its calling convention, forbids.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The address of the instruction or host function at fault.
    pub pc: u64,
    /// What it did.
    pub cause: Cause,
}

/// What went wrong in a [`Fault`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// This encoding is reserved, or outside the machine's ISA.
    IllegalInstruction(u32),
    /// `ebreak` ran.
    Breakpoint,
    /// `ecall` ran.
    EnvironmentCall,
    /// The address is not in code memory. The payload is the previous instruction's address.
    NotExecutable(u64),
    /// The address is not aligned for an instruction.
    MisalignedFetch,
    /// An indirect jump went to this address, which has no aligned `lpad` that accepts it.
    NoLandingPad(u64),
    /// The code was never published.
    UnpublishedCode,
    /// The code was changed after it was last published.
    StaleCode,
    /// A load from this address, where nothing is mapped.
    Load(u64),
    /// A store to this address, where nothing writable is mapped.
    Store(u64),
    /// An access to this address, which is not a multiple of the access's size.
    Misaligned(u64),
    /// An access to this address on the stack but below `sp`, where an interrupt would overwrite it.
    BelowStackPointer(u64),
    /// An access past the end of the stack.
    StackOverflow,
    /// A call was made with this misaligned `sp`.
    MisalignedStack(u64),
    /// A function returned without restoring a register.
    RegisterNotPreserved {
        /// The function's address.
        function: u64,
        /// The register that changed.
        register: Register,
        /// Its value at the call.
        before: u64,
        /// Its value at the return.
        after: u64,
    },
    /// The instruction limit was reached.
    InstructionLimit,
    /// Host functions and guest code entered each other more times than this limit.
    NestedTooDeeply(u32),
    /// A host function or custom instruction gave up, with this message.
    Host(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IllegalInstruction(word) => {
                let digits = if word & 3 == 3 { 8 } else { 4 };
                write!(f, "instruction 0x{word:0digits$x} is reserved or outside the ISA")?;
                if CUSTOM_OPCODES.contains(&(word & 0x7f)) {
                    write!(f, "; `Machine::custom_instruction` adds a vendor's")?;
                }
                Ok(())
            }
            Self::Breakpoint => write!(f, "ebreak"),
            Self::EnvironmentCall => write!(f, "ecall"),
            Self::NotExecutable(from) => write!(f, "left code memory, coming from {from:#x}"),
            Self::MisalignedFetch => write!(f, "misaligned instruction address"),
            Self::NoLandingPad(address) => {
                write!(f, "indirect jump to {address:#x}, which has no landing pad for it")
            }
            Self::UnpublishedCode => write!(f, "fetch of code that was never published"),
            Self::StaleCode => write!(f, "fetch of code that changed since it was published"),
            Self::Load(address) => write!(f, "load from unmapped address {address:#x}"),
            Self::Store(address) => {
                write!(f, "store to unmapped or read-only address {address:#x}")
            }
            Self::Misaligned(address) => write!(f, "misaligned access to {address:#x}"),
            Self::BelowStackPointer(address) => write!(f, "access to {address:#x}, below sp"),
            Self::StackOverflow => write!(f, "stack overflow"),
            Self::MisalignedStack(sp) => write!(f, "call with misaligned sp {sp:#x}"),
            Self::RegisterNotPreserved { function, register, before, after } => write!(
                f,
                "the function at {function:#x} changed {register} from {before:#x} to {after:#x}"
            ),
            Self::InstructionLimit => write!(f, "instruction limit reached"),
            Self::NestedTooDeeply(limit) => {
                write!(f, "more than {limit} nested entries from host functions")
            }
            Self::Host(message) => f.write_str(message),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (pc {:#x})", self.cause, self.pc)
    }
}

// `unwrap` in a test prints this, and addresses are unreadable in decimal.
impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fault({self})")
    }
}

impl std::error::Error for Fault {}
