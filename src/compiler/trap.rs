//! Trap codes, and the record through which a trap reaches the firmware.

/// Why generated code trapped. Codes 0 to 239 are the front end's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct TrapCode(u8);

impl TrapCode {
    /// A function that called [`check_stack`](crate::Builder::check_stack) had no room for its frame.
    pub const STACK_OVERFLOW: TrapCode = TrapCode(255);
    /// [`consume_fuel`](crate::Builder::consume_fuel) took its counter below zero.
    pub const OUT_OF_FUEL: TrapCode = TrapCode(254);
    /// A function was called that is declared but not defined.
    pub const UNDEFINED_FUNCTION: TrapCode = TrapCode(253);

    /// The trap with number `code`.
    pub const fn new(code: u8) -> TrapCode {
        TrapCode(code)
    }

    /// The number.
    pub const fn get(self) -> u8 {
        self.0
    }

    /// What a trap writes to [`TrapRecord::code`], where zero means that there was none.
    pub(crate) const fn word(self) -> i32 {
        if self.0 == 0 { 1 << u8::BITS } else { self.0 as i32 }
    }
}

impl core::fmt::Display for TrapCode {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match *self {
            TrapCode::STACK_OVERFLOW => f.write_str("stack overflow"),
            TrapCode::OUT_OF_FUEL => f.write_str("out of fuel"),
            TrapCode::UNDEFINED_FUNCTION => f.write_str("call of an undefined function"),
            TrapCode(code) => write!(f, "code {code}"),
        }
    }
}

/// What an entry from firmware shares with the generated code under it; see
/// [`catch_traps`](crate::Builder::catch_traps). On the target it is five words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct TrapRecord {
    /// The entry's stack pointer. The entry writes it.
    pub stack_pointer: usize,
    /// Where a trap jumps to. The entry writes it.
    pub landing: usize,
    /// The lowest address that the frame of a function with a stack check may reach.
    pub stack_limit: usize,
    /// The [`TrapCode`], with 256 for code 0. Set it to zero first: only a trap writes it.
    pub code: usize,
    /// The address just after the trapping code, in the function that trapped.
    pub address: usize,
}

/// The words of a [`TrapRecord`], in order.
#[derive(Clone, Copy)]
pub(crate) enum TrapWord {
    StackPointer,
    Landing,
    StackLimit,
    Code,
    Address,
}

impl TrapWord {
    pub(crate) const fn offset(self, word_bytes: u32) -> i32 {
        (self as u32).wrapping_mul(word_bytes) as i32
    }
}
