//! Hands out the RAM between the firmware's variables and its stack, to lend to the compiler and
//! to guests. Nothing is ever given back, so this is no allocator.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Exit, exit};

/// What stays free for the stack.
const STACK_BYTES: usize = if cfg!(feature = "sifive-e") { 4 << 10 } else { 2 << 20 };
const ALIGNMENT: usize = 16;

unsafe extern "C" {
    static mut __estack: u8;
    static __sstack: u8;
}

static TAKEN: AtomicUsize = AtomicUsize::new(0);

/// Takes `bytes` of RAM for good. Interrupt handlers must not call it.
pub fn take(bytes: usize) -> &'static mut [u8] {
    let free = (&raw mut __estack).wrapping_add(TAKEN.load(Relaxed));
    let padding = free.addr().wrapping_neg() % ALIGNMENT;
    if free.addr() + padding + bytes + STACK_BYTES > (&raw const __sstack).addr() {
        defmt::println!("error: the board has no {=usize} bytes of RAM left", bytes);
        exit(Exit::Fault);
    }
    TAKEN.store(TAKEN.load(Relaxed) + padding + bytes, Relaxed);
    // SAFETY: nothing else uses this range, and whatever RAM holds at reset is valid bytes.
    unsafe { core::slice::from_raw_parts_mut(free.wrapping_add(padding), bytes) }
}
