//! The careful path: runs a stretch of generated code one instruction at a time, and tests each of
//! the guest's accesses by itself.
//!
//! One guard stands for many accesses in a [`Sandbox`](crate::Sandbox), so when it fails, some of
//! them may still be right, or be only misaligned. Running them here keeps traps exact, with no
//! second copy of the code. Firmware needs nothing from this module; an emulator calls [`run`].
//!
//! A failed guard does `jal t1, relay`, and a word after that says which stretch relies on it. The
//! relay is a few words in the code memory. It lowers `sp` by 16, stores `ra` there, and calls the
//! firmware, which saves every register, calls [`run`], restores them and jumps to `t1`. A call
//! that is made from here returns into the relay, with its state in 16 bytes of stack.
//!
//! Generated code makes its own accesses through `sp`, `ra`, `t1` and the trap record's register.
//! Any other register holds the sandbox's base plus an address.

mod compute;
mod expand;
#[cfg(target_arch = "riscv32")]
mod native;
mod step;

pub use step::{Memory, Next, run};

use crate::abi::{RETURN_ADDRESS, SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::{Address, Reg, TrapCode};

/// How far past a guarded address an access may reach, and share one test with the others.
pub(crate) const MARGIN: u32 = 2048;
/// The bytes of stack that the relay takes, and that a call keeps its state in.
const STATE_BYTES: u32 = 16;
/// From the relay's start to where calls return, and from there to its [`Bounds`].
const RESUME: u32 = 16;
const BOUNDS: u32 = 8;

pub(crate) fn native_address() -> Option<Address> {
    #[cfg(target_arch = "riscv32")]
    return Some(Address::of(native::enter as *const ()));
    #[cfg(not(target_arch = "riscv32"))]
    None
}

/// What the careful path must know of a sandbox.
pub(crate) struct Bounds {
    pub base: Address,
    pub least_bytes: u32,
    pub size_at: Option<Address>,
    pub trap: TrapCode,
    /// The register that points to the trap record.
    pub record: Reg,
}

/// The words of a relay to the careful path at `stepper`.
pub(crate) fn relay(stepper: Address, bounds: &Bounds) -> [u32; 10] {
    let stepper = stepper.get() as i32;
    [
        word::addi(STACK_POINTER, STACK_POINTER, -(STATE_BYTES as i32)),
        word::sw(RETURN_ADDRESS, 0, STACK_POINTER),
        word::lui(RETURN_ADDRESS, word::high_part(stepper)),
        word::jalr(RETURN_ADDRESS, word::low_part(stepper), RETURN_ADDRESS),
        word::addi(SCRATCH, word::ZERO, 0),
        word::jal(word::ZERO, -(RESUME as i32 + 4)),
        bounds.base.get() as u32,
        bounds.least_bytes,
        bounds.size_at.map_or(0, |address| address.get() as u32),
        (bounds.trap.word() as u32) << 8 | u32::from(bounds.record.index()),
    ]
}

/// In which of the guest's accesses the sum of the address and the offset may wrap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wrapping {
    Never,
    AfterFirst,
    Always,
}

/// The code that relies on a guard, as the word after its call of the relay has it. From the top,
/// that has two bits of [`Wrapping`], the length, and sixteen bits of the distance from the word to
/// the start. Both count halfwords.
#[derive(Clone, Copy)]
pub(crate) struct Stretch(u32);

impl Stretch {
    /// The length of a stretch that goes on until its function returns, or jumps back before it.
    const ENDLESS: u32 = 0x3fff;

    /// Takes bytes. Gives `None` if the start is too far away.
    pub fn new(start: i32, len: u32, wrapping: u32) -> Option<Stretch> {
        let start = i16::try_from(start / 2).ok()? as u16;
        Some(Stretch(wrapping << 30 | (len / 2).min(Stretch::ENDLESS) << 16 | u32::from(start)))
    }

    pub fn to_word(self) -> u32 {
        self.0
    }

    fn wrapping(self) -> Wrapping {
        [Wrapping::Never, Wrapping::AfterFirst].into_iter().find(|&it| it as u32 == self.0 >> 30).unwrap_or(Wrapping::Always)
    }

    /// The start and the end, given the word's address.
    fn range(self, at: u32) -> (u32, u32) {
        let start = at.wrapping_add_signed(i32::from(self.0 as i16) * 2);
        let len = self.0 >> 16 & Stretch::ENDLESS;
        (start, if len == Stretch::ENDLESS { u32::MAX } else { start.wrapping_add(len * 2) })
    }
}
