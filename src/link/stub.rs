//! A stub is a jump that can be pointed somewhere else by one aligned store, so that whatever runs
//! it meanwhile goes to the old place or to the new.
//!
//! ```text
//! near: | jal |
//! far:  | auipc | load | jump | padding on RV64 | address |
//! Zicfilp: | lpad | auipc | load | jump | address |
//! ```
//!
//! One with nowhere to go leads to code that traps, which all the stubs of a code memory share.

use crate::abi::{SCRATCH, SECOND_SCRATCH};
use crate::asm::word;
use crate::compiler::{LANDING_PAD, TrapWord, primitive};
use crate::{Address, Config, Reg, TrapCode};

const WORD: usize = size_of::<u32>();

/// The kind of stub that reaches all of a code memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stub {
    Near,
    Far32,
    Far64,
    /// With a landing pad, and an address of so many bytes.
    Padded(u8),
}

impl Stub {
    pub const MOST_WORDS: usize = 6;

    pub fn for_memory(capacity: usize, config: &Config) -> Stub {
        match () {
            () if config.has_landing_pads() => Stub::Padded(config.word_bytes() as u8),
            () if capacity <= word::JUMP_REACH as usize => Stub::Near,
            () if config.target().is_rv64() => Stub::Far64,
            () => Stub::Far32,
        }
    }

    /// Where the part that changes starts, and how long it is, which is also the stub's alignment.
    pub fn changing_part(self) -> (usize, usize) {
        match self {
            Stub::Near => (0, WORD),
            Stub::Far32 => (3 * WORD, WORD),
            Stub::Far64 => (4 * WORD, 2 * WORD),
            Stub::Padded(bytes) => (4 * WORD, bytes.into()),
        }
    }

    pub fn bytes(self) -> usize {
        let (start, len) = self.changing_part();
        start.wrapping_add(len)
    }

    /// The size of a lazy function's stub, which ends with the two words that call its loader.
    pub fn lazy_bytes(self) -> usize {
        match self {
            Stub::Near => 2 * WORD,
            Stub::Padded(_) => self.bytes().wrapping_add(3 * WORD),
            _ => self.bytes().wrapping_add(2 * WORD),
        }
    }

    /// The stub at `address` that leads `to` there, followed by words that mean nothing.
    pub fn words(self, address: Address, to: Address) -> [u32; Stub::MOST_WORDS] {
        let (low, high) = (to.get() as u32, (to.get() >> 32) as u32);
        let (start, jump) = (word::auipc(SCRATCH, 0), primitive::jump_register(SCRATCH));
        let offset = self.changing_part().0 as i32;
        match self {
            Stub::Near => [word::jal(Reg::ZERO, low.wrapping_sub(address.get() as u32) as i32); _],
            Stub::Far32 => [start, primitive::load_i32(SCRATCH, SCRATCH, offset), jump, low, 0, 0],
            Stub::Far64 => {
                [start, primitive::load_i64(SCRATCH, SCRATCH, offset), jump, 0, low, high]
            }
            Stub::Padded(bytes) => {
                let load = if bytes == 8 { primitive::load_i64 } else { primitive::load_i32 };
                [LANDING_PAD, start, load(SCRATCH, SCRATCH, offset - WORD as i32), jump, low, high]
            }
        }
    }
}

/// The code that traps for an undefined function. It keeps the return address, so that the trap
/// is at the call.
pub(crate) fn undefined_function(config: &Config) -> heapless::Vec<u32, 4> {
    let (record, landing) = (config.get_abi().trap_frame(), TrapWord::Landing);
    let load = if config.target().is_rv64() { primitive::load_i64 } else { primitive::load_i32 };
    let code =
        primitive::add_immediate(SECOND_SCRATCH, Reg::ZERO, TrapCode::UNDEFINED_FUNCTION.word());
    let load = load(SCRATCH, record, landing.offset(config.word_bytes()));
    let jump = primitive::jump_register(SCRATCH);
    match config.has_landing_pads() {
        true => [LANDING_PAD, code, load, jump].into(),
        false => [code, load, jump].into(),
    }
}
