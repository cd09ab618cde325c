//! The careful path: runs a stretch of generated code one instruction at a time, and tests each of
//! the guest's accesses by itself.
//!
//! One guard stands for many accesses in a [`Sandbox`](crate::Sandbox), so when it fails, some of
//! them may still be right, or be only misaligned. Running them here keeps traps exact, with no
//! second copy of the code. Firmware needs nothing from this module; an emulator calls [`run`].
//!
//! A failed guard does `jal t1, relay`. The instruction before that is a branch or a jump to the
//! start of the stretch that relies on it, and the halfword after it says where that ends. The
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

#[cfg(all(debug_assertions, feature = "trace", not(target_os = "none")))]
pub(crate) use step::knows;
pub use step::{Memory, Next, run};

use crate::abi::{RETURN_ADDRESS, SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::{Address, Reg, TrapCode};

/// How far past a guarded address an access may reach, and share one test with the others.
pub(crate) const MARGIN: u32 = 2048;
/// Sums with constants that differ by less than this may share a guard. It is slow to pass for an
/// address below this, where linkers put no data.
pub(crate) const WRAPPING_UNIT: u32 = 1024;
/// The bytes of stack that the relay takes, and that a call keeps its state in.
const STATE_BYTES: u32 = 16;
/// From the relay's start to where calls return, and from there to its [`Bounds`].
const RESUME: u32 = 16;
const BOUNDS: u32 = 4;
/// In the last word of the bounds: the word before is where the size is, and not the size.
const GROWS: u32 = 1 << 7;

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
pub(crate) fn relay(stepper: Address, bounds: &Bounds) -> [u32; 8] {
    let stepper = stepper.get() as i32;
    [
        word::addi(STACK_POINTER, STACK_POINTER, -(STATE_BYTES as i32)),
        word::sw(RETURN_ADDRESS, 0, STACK_POINTER),
        word::lui(RETURN_ADDRESS, word::high_part(stepper)),
        word::jalr(RETURN_ADDRESS, word::low_part(stepper), RETURN_ADDRESS),
        word::jal(SCRATCH, -(RESUME as i32)),
        bounds.base.get() as u32,
        bounds.size_at.map_or(bounds.least_bytes, |address| address.get() as u32),
        (bounds.trap.word() as u32) << 8
            | bounds.size_at.map_or(0, |_| GROWS)
            | u32::from(bounds.record.index()),
    ]
}

/// In which of the guest's accesses the sum of the address and the offset may wrap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wrapping {
    Never,
    AfterFirst,
    Always,
}

/// The halfword after a guard's call of the relay. It has the length of the code that relies on the
/// guard, in halfwords, above two bits of [`Wrapping`]. To a disassembler it is one short instruction.
#[derive(Clone, Copy)]
pub(crate) struct Stretch(u32);

impl Stretch {
    /// The length of a stretch that goes on until its function returns, or jumps back before it.
    const ENDLESS: u32 = 0x3fff;

    pub fn new(bytes: u32, wrapping: u32) -> Stretch {
        Stretch((bytes / 2).min(Stretch::ENDLESS) << 2 | wrapping)
    }

    pub fn to_half(self) -> u32 {
        self.0
    }

    fn wrapping(self) -> Wrapping {
        let mut others = [Wrapping::Never, Wrapping::AfterFirst].into_iter();
        others.find(|&it| it as u32 == self.0 & 3).unwrap_or(Wrapping::Always)
    }

    fn end(self, start: u32) -> u32 {
        if self.0 >> 2 == Stretch::ENDLESS {
            u32::MAX
        } else {
            start.wrapping_add((self.0 >> 2) * 2)
        }
    }
}
