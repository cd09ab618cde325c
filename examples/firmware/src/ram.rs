//! Hands out the RAM between the firmware's variables and its stack, to lend to the compiler and
//! to guests. Nothing is ever given back, so this is no allocator.

use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Exit, exit};

/// What stays free for the stack.
const STACK_BYTES: usize = if cfg!(feature = "sifive-e") { 4 << 10 } else { 2 << 20 };
const ALIGNMENT: usize = 16;

unsafe extern "C" {
    static mut __estack: u8;
    static __sstack: u8;
    static mut _code_start: u8;
    static _code_end: u8;
}

static TAKEN: AtomicUsize = AtomicUsize::new(0);
static CODE_TAKEN: AtomicBool = AtomicBool::new(false);

/// Takes the RAM that can be run, on the boards that keep it apart, with room for the code of a
/// program of `program_bytes`. That is 1 MiB for a small one, since stubs are longer in more.
pub fn take_code(program_bytes: usize) -> &'static mut [u8] {
    if CODE_TAKEN.load(Relaxed) {
        exit(Exit::Fault);
    }
    CODE_TAKEN.store(true, Relaxed);
    let start = &raw mut _code_start;
    let room = (&raw const _code_end).addr() - start.addr();
    let bytes = if program_bytes <= 128 << 10 { 1 << 20 } else { room };
    // SAFETY: the memory map sets this range aside, and it is given out once.
    unsafe { core::slice::from_raw_parts_mut(start, bytes) }
}

/// Takes `bytes` of RAM for good. Interrupt handlers must not call it.
pub fn take(bytes: usize) -> &'static mut [u8] {
    let free = (&raw mut __estack).wrapping_add(TAKEN.load(Relaxed));
    let padding = free.addr().wrapping_neg() % ALIGNMENT;
    if bytes > (&raw const __sstack).addr().saturating_sub(free.addr() + padding + STACK_BYTES) {
        defmt::println!("error: the board has no {=usize} bytes of RAM left", bytes);
        exit(Exit::Fault);
    }
    TAKEN.store(TAKEN.load(Relaxed) + padding + bytes, Relaxed);
    // SAFETY: nothing else uses this range, and whatever RAM holds at reset is valid bytes.
    unsafe { core::slice::from_raw_parts_mut(free.wrapping_add(padding), bytes) }
}
