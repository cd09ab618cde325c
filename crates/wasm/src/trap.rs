//! The traps that compiled WebAssembly raises.

use crate::error::described_enum;
use rvjit::TrapCode;

described_enum! {
    /// Why a guest stopped.
    Trap {
        Unreachable = "unreachable",
        MemoryOutOfBounds = "out of bounds memory access",
        DivideByZero = "integer divide by zero",
        IntegerOverflow = "integer overflow",
        InvalidConversion = "invalid conversion to integer",
        UndefinedElement = "undefined element",
        UninitializedElement = "uninitialized element",
        IndirectCallTypeMismatch = "indirect call type mismatch",
        StackOverflow = "call stack exhausted",
        OutOfFuel = "out of fuel",
        OutsideWindow = "memory access outside the window that the firmware backs",
        NotCompiled = "the function could not be compiled",
        TableOutOfBounds = "out of bounds table access",
        ImportFailed = "an import failed",
        BadString = "a string is not UTF-8, or has no end",
        Stopped = "the firmware stopped the guest",
        CannotPause = "an import is pending, and only an asynchronous call can wait for it",
        NeedsReset = "an earlier call did not finish; reset the plug-in",
        ForeignFunction = "the function is another module's",
        Fault = "the emulator stopped the guest",
    }
}

impl core::error::Error for Trap {}

impl Trap {
    /// The trap that compiled WebAssembly means by `code`.
    pub fn from_code(code: TrapCode) -> Option<Self> {
        Self::ALL.iter().copied().find(|trap| trap.code() == code)
    }

    /// The code that a call into the guest reports for this trap.
    #[inline(always)]
    pub fn code(self) -> TrapCode {
        match self {
            Self::StackOverflow => TrapCode::STACK_OVERFLOW,
            Self::OutOfFuel => TrapCode::OUT_OF_FUEL,
            Self::NotCompiled => TrapCode::UNDEFINED_FUNCTION,
            own => TrapCode::new((own as u8).wrapping_add(1)),
        }
    }
}
