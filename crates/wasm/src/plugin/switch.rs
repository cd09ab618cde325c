//! Changing stacks on RISC-V.
//!
//! The side that is not running has 32 bytes at its stack pointer: `s0`, `s1` and where to go on,
//! eight bytes apart. Rust saves whatever else it needs, since the switch overwrites all the rest.

use super::Link;
use core::arch::asm;

const SAVED_BYTES: usize = 32;
const ONWARD: usize = 16;

/// Makes the first switch go to [`start`].
///
/// # Safety
/// The link's other side must be the aligned top of an unused stack.
pub(super) unsafe fn prepare(link: &Link) {
    let saved = link.other_side.get().wrapping_sub(SAVED_BYTES);
    // SAFETY: the caller's promise.
    unsafe { saved.add(ONWARD).cast::<unsafe extern "C" fn(&Link) -> !>().write(start) };
    link.other_side.set(saved);
}

unsafe extern "C" fn start(link: &Link) -> ! {
    // SAFETY: only the first `resume` comes here.
    unsafe { link.run_body() };
    loop {
        // SAFETY: the other side is in `resume`, and never calls it again.
        unsafe { pause(link) };
    }
}

pub(super) use swap as pause;
pub(super) use swap as resume;

#[cfg(target_arch = "riscv32")]
macro_rules! word {
    ($operation:literal, $operands:literal) => {
        concat!($operation, "w ", $operands)
    };
}

#[cfg(target_arch = "riscv64")]
macro_rules! word {
    ($operation:literal, $operands:literal) => {
        concat!($operation, "d ", $operands)
    };
}

macro_rules! swap_overwriting {
    ($link:expr $(, $register:tt)*) => {
        asm!(
            "addi sp, sp, -32",
            word!("s", "s0, 0(sp)"),
            word!("s", "s1, 8(sp)"),
            "lla a1, 2f",
            word!("s", "a1, 16(sp)"),
            word!("l", "a1, 0(a0)"),
            word!("s", "sp, 0(a0)"),
            "mv sp, a1",
            word!("l", "a1, 16(sp)"),
            "jr a1",
            "2:",
            word!("l", "s0, 0(sp)"),
            word!("l", "s1, 8(sp)"),
            "addi sp, sp, 32",
            in("a0") $link,
            $(lateout($register) _,)*
            clobber_abi("C"),
        )
    };
}

/// Goes on with the other side, and returns when that does the same.
///
/// # Safety
/// The other side must be waiting here, or be just prepared.
#[inline(never)]
pub(super) unsafe fn swap(link: &Link) {
    // SAFETY: the caller's promise. Each side gets its own stack pointer and saved registers back.
    unsafe {
        #[cfg(target_abi = "ilp32e")]
        swap_overwriting!(link);
        #[cfg(not(target_abi = "ilp32e"))]
        swap_overwriting!(
            link, "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "fs0", "fs1",
            "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11"
        );
    }
}
