//! Why a program was refused, or stopped.

use core::fmt;

use rvjit::{Address, TrapCode};

use crate::{
    MAX_FILE_BYTES, MAX_FUNCTIONS, MAX_INSTRUCTIONS, MAX_MAPS, MAX_SECTIONS, MAX_STORAGE_BYTES,
    MAX_SYMBOLS, Object,
};

/// Why a program was not compiled, or an object file not loaded.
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
    /// Too little was lent to [`Globals::new`](crate::Globals::new).
    StorageTooSmall {
        /// In bytes.
        needed: usize,
    },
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
    /// It has over [`MAX_FILE_BYTES`].
    TooLong,
    /// It has over [`MAX_SYMBOLS`].
    TooManySymbols,
    /// It has over [`MAX_MAPS`].
    TooManyMaps,
    /// Its variables and maps take over [`MAX_STORAGE_BYTES`].
    TooMuchStorage,
    /// The map of this name cannot be made.
    Map(Name, MapProblem),
    /// A variable or a constant starts as an address that cannot be given.
    Initializer(Problem),
    /// It has a relocation of this type where clang writes none.
    Relocation(u32),
}

/// What is wrong with a map's declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum MapProblem {
    /// The file has no BTF for it, which `-g` adds.
    NoTypes,
    /// It has this `BPF_MAP_TYPE`, which is neither an array nor a hash map.
    Type(u32),
    /// It has these `map_flags`, which would change what a program may do.
    Flags(u32),
    /// It has a member that libbpf's arrays and hash maps lack, or one made without its macros.
    Attribute,
    /// A size is missing or given in two ways that differ, or an array's key is not four bytes.
    Sizes,
}

/// Linux's types of map, by number.
const MAP_TYPES: &str = "UNSPEC HASH ARRAY PROG_ARRAY PERF_EVENT_ARRAY PERCPU_HASH PERCPU_ARRAY \
    STACK_TRACE CGROUP_ARRAY LRU_HASH LRU_PERCPU_HASH LPM_TRIE ARRAY_OF_MAPS HASH_OF_MAPS DEVMAP \
    SOCKMAP CPUMAP XSKMAP SOCKHASH CGROUP_STORAGE REUSEPORT_SOCKARRAY PERCPU_CGROUP_STORAGE QUEUE \
    STACK SK_STORAGE DEVMAP_HASH STRUCT_OPS RINGBUF INODE_STORAGE TASK_STORAGE BLOOM_FILTER \
    USER_RINGBUF CGRP_STORAGE ARENA";

impl fmt::Display for MapProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NoTypes => f.write_str("has no type information; build the file with -g"),
            Self::Type(number) => {
                match MAP_TYPES.split_ascii_whitespace().nth(number as usize) {
                    Some(name) => write!(f, "is a BPF_MAP_TYPE_{name}"),
                    None => write!(f, "has type {number}"),
                }?;
                f.write_str("; only arrays and hash maps are supported")
            }
            Self::Flags(flags) => write!(f, "has `map_flags` {flags:#x}, which are not supported"),
            Self::Attribute => f.write_str(
                "may have only `key` and `value` by `__type`, and `type`, `max_entries`, `key_size`, \
                 `value_size`, `map_flags`, `pinning` and `numa_node` by `__uint`",
            ),
            Self::Sizes => f.write_str(
                "needs `max_entries` and one size each for its key and value; an array's key has 4 bytes",
            ),
        }
    }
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
            Self::TooLong => write!(f, "an object file may have at most {} MiB", MAX_FILE_BYTES >> 20),
            Self::TooManySymbols => write!(f, "an object file may have at most {MAX_SYMBOLS} symbols"),
            Self::TooManyMaps => write!(f, "an object file may have at most {MAX_MAPS} maps"),
            Self::TooMuchStorage => write!(f, "variables and maps may take at most {} MiB", MAX_STORAGE_BYTES >> 20),
            Self::Map(name, problem) => write!(f, "the map `{name}` {problem}"),
            Self::Initializer(problem) => write!(f, "in a global's initial value: {problem}"),
            Self::Relocation(kind) => write!(f, "a relocation of type {kind} is not supported"),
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
    /// It takes the address of this variable, which the file does not define.
    UnknownVariable(Name),
    /// It takes the address of this function.
    FunctionAddress(Name),
    /// It is a `gotox` in raw bytecode, whose jump tables stayed in the object file.
    NoJumpTables,
    /// Its function's jump tables have over [`MAX_INSTRUCTIONS`] entries in all.
    TooManyCases,
    /// It is an `addr_space_cast`.
    ArenaPointer,
}

impl Problem {
    pub(crate) fn at(self, index: u32) -> Error {
        Error::Refused { index, problem: self }
    }
}

impl From<FileProblem> for Error {
    fn from(problem: FileProblem) -> Self {
        Error::File(problem)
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
            Error::StorageTooSmall { needed } => {
                write!(f, "the file's variables and maps need {needed} bytes of storage")
            }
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
            Self::FallsOffTheEnd => {
                f.write_str("a function must end with `exit`, a jump or a call")
            }
            Self::TooManyFunctions => {
                write!(f, "a program may call at most {MAX_FUNCTIONS} functions")
            }
            Self::UnknownHelper(id) => write!(f, "the firmware offers no helper {id}"),
            Self::UnknownObject(object) => write!(f, "the firmware offers no {object}"),
            Self::UnresolvedCall => {
                f.write_str("this call was never linked; load the object file that it came from")
            }
            Self::UnknownExtern(name) => write!(f, "the firmware offers no helper named `{name}`"),
            Self::UnknownVariable(name) => {
                write!(f, "the file uses `{name}` but does not define it")
            }
            Self::FunctionAddress(name) => write!(
                f,
                "the address of `{name}` is taken, but functions can only be called by name"
            ),
            Self::NoJumpTables => {
                f.write_str("`gotox` needs its jump table; load the object file that it came from")
            }
            Self::TooManyCases => {
                write!(f, "a function's jump tables may have at most {MAX_INSTRUCTIONS} entries")
            }
            Self::ArenaPointer => f.write_str("arenas, and `addr_space_cast`, are not supported"),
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
    /// An atomic operation on an address that is not a multiple of four, or of a smaller size.
    MisalignedAtomic,
    /// Local calls nested deeper than [`Options::call_depth`](crate::Options::call_depth).
    CallTooDeep,
    /// A call through a register, or of a weak `extern` function, named no helper.
    UnknownHelper,
    /// A helper called [`Caller::abort`](crate::Caller::abort).
    Aborted,
    /// The context's stack is smaller than [`Program::stack_bytes`](crate::Program::stack_bytes).
    StackTooSmall,
    /// The fuel ran out.
    OutOfFuel,
    /// An atomic operation on shared memory, which this core cannot do in one step.
    NotAtomic,
    /// A `gotox` to something that is not one of its labels.
    BadJump,
    /// `__builtin_trap`, or code that the compiler took to be unreachable.
    Unreachable,
    /// The program was run without the [`Globals`](crate::Globals) of its file.
    NoGlobals,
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
            9 => Self::BadJump,
            10 => Self::Unreachable,
            11 => Self::NoGlobals,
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
            Self::BadJump => "`gotox` to something that is not one of its labels",
            Self::Unreachable => "`__builtin_trap` or unreachable code",
            Self::NoGlobals => "the context lacks the `Globals` of the program's file",
        })
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.kind, self.address)
    }
}

impl core::error::Error for Trap {}
