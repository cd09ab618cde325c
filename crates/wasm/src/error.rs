//! Why a module was refused.

use core::fmt;
use core::num::NonZeroU32;

/// Why a module could not be parsed or instantiated. Offsets count bytes from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
// With a one-byte tag the rest is copied by unaligned calls of `memcpy`, at every `?`.
#[repr(u32)]
pub enum Error {
    /// The module is malformed, invalid or past a limit, or does not fit its imports.
    Refused {
        /// What is wrong.
        problem: Problem,
        /// The faulty instruction, or where reading stopped.
        offset: u32,
    },
    /// The module uses a WebAssembly proposal that this crate does not implement.
    Unsupported {
        /// The proposal.
        proposal: Proposal,
        /// The instruction that uses it, or where reading stopped.
        offset: u32,
    },
    /// The region lent as guest memory is shorter than the memory's initial size.
    MemoryTooSmall {
        /// The least that would do, in bytes.
        needed: u32,
    },
    /// The memory starts at 2 GiB or more, or on the emulator is more than the PC will give.
    MemoryTooLarge,
    /// The region lent as instance state is too short.
    StateTooSmall {
        /// The least that would do, in bytes.
        needed: u32,
    },
    /// The address of a region is not a multiple of eight.
    MisalignedRegion,
    /// Fuel was given to an instance whose code does not count it.
    NoFuel,
    /// Code is to be stored, and the list of firmware addresses lacks
    /// [`Module::fingerprint`](crate::Module::fingerprint).
    UnlistedFingerprint,
    /// The window's start is past the memory's initial size, or is not a multiple of eight.
    MisplacedWindow,
    /// The `Jit` of a [`Lazy`](crate::Lazy) was borrowed when a function had to be compiled.
    JitInUse,
    /// There is no stored code to attach, or it is not for this module and firmware.
    Stored(rvjit::StoredError),
    /// The compiler gave up, usually for want of workspace or code memory.
    Compile {
        /// The compiler's reason.
        error: rvjit::Error,
        /// The index of the function being compiled.
        function: u32,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { problem, offset } => write!(f, "at byte {offset:#x}: {problem}"),
            Self::Unsupported { proposal, offset } => write!(
                f,
                "at byte {offset:#x}: the {proposal} proposal is not supported; \
                 build the module without it"
            ),
            Self::MemoryTooSmall { needed } => write!(
                f,
                "the module's memory starts at {needed} bytes; lend that much, \
                 back only a part with `Options::window`, or link the module with a smaller memory or page size"
            ),
            Self::MemoryTooLarge => f.write_str("the module's memory must start under 2 GiB, and within what this machine has"),
            Self::StateTooSmall { needed } => {
                write!(f, "the instance state needs {needed} bytes; lend that much")
            }
            Self::MisalignedRegion => {
                f.write_str("align the memory and state regions to eight bytes")
            }
            Self::NoFuel => f.write_str("the instance counts no fuel; compile it with `Options::fuel`"),
            Self::UnlistedFingerprint => {
                f.write_str("to store a module's code, add `Module::fingerprint` to the list of firmware addresses")
            }
            Self::MisplacedWindow => {
                f.write_str("the window must start inside the memory, at a multiple of eight")
            }
            Self::JitInUse => f.write_str("the Jit is borrowed; give it back before calling a lazy guest"),
            Self::Stored(error) => error.fmt(f),
            Self::Compile { error, function } => write!(f, "in function {function}: {error}"),
        }
    }
}

impl core::error::Error for Error {}

/// Defines an enum whose variants' documentation is also what they display.
macro_rules! described_enum {
    ($(#[$attribute:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = $text] $variant,)*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];
        }

        impl core::fmt::Display for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $text,)*
                })
            }
        }
    };
}
pub(crate) use described_enum;

described_enum! {
    /// What is wrong with a module.
    Problem {
        NotWebAssembly = "not a WebAssembly binary; convert text with wat2wasm first",
        UnknownVersion = "the binary format's version is not 1",
        UnexpectedEnd = "the module, a section or a function ends too soon",
        TrailingBytes = "a section or function has bytes left over",
        BadInteger = "an integer is too long or too large for its type",
        BadName = "a name is not UTF-8",
        BadSection = "a section is unknown, repeated or out of order",
        BadType = "unknown type",
        BadFlags = "unknown kind or flags",
        BadOpcode = "unknown instruction",
        FunctionCountMismatch = "the function and code sections differ in length",
        DataCountMismatch = "the data count section is missing or differs from the data section",
        TypeMismatch = "an operand or result has the wrong type",
        MissingOperand = "an operand or result is missing",
        ExtraOperand = "a block ends with more values than its type has",
        ElseWithoutIf = "`else` has no `if`",
        UnknownType = "a type index is out of range",
        UnknownFunction = "a function index is out of range",
        UnknownTable = "there is no such table",
        UnknownMemory = "there is no such memory",
        UnknownGlobal = "a global index is out of range",
        UnknownLocal = "a local index is out of range",
        UnknownLabel = "a branch leaves more blocks than are open",
        UnknownData = "a data segment index is out of range",
        ImmutableGlobal = "the global is not mutable",
        AlignmentTooLarge = "the alignment is larger than the access",
        NotConstant = "expected one constant, or an imported immutable global",
        BadLimits = "the minimum size exceeds the maximum, or a memory exceeds 4 GiB",
        BadPageSize = "the page size must be 1 or 65536",
        BadStartFunction = "the start function must have no parameters or results",
        DuplicateExport = "two exports have the same name",
        ModuleTooLarge = "the limit is 2 GiB for a module, with its types in the first quarter",
        TooManyEntries = "the limit is 4096 types, 4096 exports and 1000000 of any other entry",
        TooManyValues = "the limit is 1000 parameters and 1000 results for a type",
        TooManyLocals = "the limit is 50000 locals for a function",
        UnknownImport = "nothing was provided for this import; see `Options::imports`",
        IncompatibleImport = "what was provided for this import has another type",
        ElementsOutOfBounds = "an element segment does not fit in the table",
        DataOutOfBounds = "a data segment does not fit in the memory",
        NoModuleAddress = "`memory.init` reads the module at run time; set `Options::module_address`",
        TooDense = "the limit is 8192 parameters, results and block values, or 65536 locals, besides 4 or 32 for each byte of the module",
        DataOutsideWindow = "a data segment lies outside the window; move or widen that",
        UnknownElements = "an element segment index is out of range",
        UndeclaredFunction = "`ref.func` names a function that no segment, global or export does",
        TooManyTables = "the limit is 1000 tables",
        ConstantTooDeep = "the limit is 32 waiting operands in a constant expression",
    }
}

described_enum! {
    /// A WebAssembly proposal that is refused, some only with the Cargo feature `lean`.
    Proposal {
        BulkTables = "bulk-memory (table operations)",
        ComponentModel = "component-model",
        ExceptionHandling = "exception-handling",
        ExtendedConst = "extended-const",
        FunctionReferences = "function-references",
        GarbageCollection = "gc",
        Memory64 = "memory64",
        MultiMemory = "multi-memory",
        ReferenceTypes = "reference-types",
        Simd = "simd",
        StackSwitching = "stack-switching",
        TailCall = "tail-call",
        Threads = "threads",
        WideArithmetic = "wide-arithmetic",
    }
}

/// An [`Error`] without its place: the number of a [`Problem`], or of a [`Proposal`] counted on
/// from there. Being a whole word lets a `Checked<u32>` come back in two registers, where an enum
/// would go through memory at every call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Refusal(NonZeroU32);

pub(crate) type Checked<T = ()> = Result<T, Refusal>;

/// A [`Refusal`] and its offset in the module. Unlike an [`Error`], it comes back in registers.
#[derive(Clone, Copy)]
pub(crate) struct Located {
    pub(crate) refusal: Refusal,
    pub(crate) offset: u32,
}

impl Refusal {
    #[inline(always)]
    fn numbered(number: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(number as u32))
    }

    pub(crate) fn at(self, offset: u32) -> Error {
        let number = (self.0.get() as usize).wrapping_sub(1);
        match Proposal::ALL.get(number.wrapping_sub(Problem::ALL.len())) {
            Some(&proposal) => Error::Unsupported { proposal, offset },
            None => {
                let problem = Problem::ALL.get(number).copied().unwrap_or(Problem::BadOpcode);
                Error::Refused { problem, offset }
            }
        }
    }
}

impl From<Problem> for Refusal {
    #[inline(always)]
    fn from(problem: Problem) -> Self {
        Self::numbered(problem as usize)
    }
}

impl From<Proposal> for Refusal {
    #[inline(always)]
    fn from(proposal: Proposal) -> Self {
        Self::numbered(Problem::ALL.len().wrapping_add(proposal as usize))
    }
}

#[inline(always)]
pub(crate) fn refuse<T>(reason: impl Into<Refusal>) -> Checked<T> {
    Err(reason.into())
}

#[inline(always)]
pub(crate) fn require(condition: bool, otherwise: impl Into<Refusal>) -> Checked {
    if condition { Ok(()) } else { refuse(otherwise) }
}
