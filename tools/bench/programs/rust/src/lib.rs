//! What the drivers share: their input, a checksum, and a heap that is the same in both builds.

#![no_std]

extern crate alloc;

use alloc::vec::Vec;
use core::alloc::{GlobalAlloc, Layout};
use core::cell::{Cell, UnsafeCell};
use core::hint::black_box;

/// The words that the input is made of.
pub const WORDS: [&str; 8] =
    ["sensor", "reading", "ok", "battery", "retry", "timeout", "node", "voltage"];

/// A xorshift generator whose seed the optimiser cannot see.
pub struct Random(u32);

impl Default for Random {
    fn default() -> Self {
        Self(black_box(2_463_534_242))
    }
}

impl Random {
    pub fn number(&mut self) -> u32 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        self.0
    }

    pub fn word(&mut self) -> &'static str {
        WORDS[self.number() as usize % WORDS.len()]
    }

    /// Words and digits, which compress about as text does.
    pub fn text(&mut self, bytes: usize) -> Vec<u8> {
        let mut text = Vec::with_capacity(bytes + 16);
        while text.len() < bytes {
            text.extend(self.word().as_bytes());
            text.extend([b'0' + (self.number() % 10) as u8, b' ']);
        }
        text
    }
}

pub fn mix(sum: u32, value: u32) -> u32 {
    sum.wrapping_mul(31).wrapping_add(value)
}

pub fn digest(sum: u32, bytes: &[u8]) -> u32 {
    bytes.iter().step_by(7).fold(sum, |sum, &byte| mix(sum, byte.into()))
}

const HEAP_BYTES: usize = 160 << 10;
const ALIGNMENT: usize = 8;

/// A bump allocator that starts again whenever everything has been freed.
#[repr(C, align(8))]
struct Heap {
    bytes: UnsafeCell<[u8; HEAP_BYTES]>,
    used: Cell<usize>,
    blocks: Cell<usize>,
}

// SAFETY: the programs have one thread and no interrupts.
unsafe impl Sync for Heap {}

#[global_allocator]
static HEAP: Heap =
    Heap { bytes: UnsafeCell::new([0; HEAP_BYTES]), used: Cell::new(0), blocks: Cell::new(0) };

// SAFETY: blocks are aligned and inside `bytes`, and none is given out again while any is live.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = self.used.get();
        if layout.align() > ALIGNMENT || layout.size() > HEAP_BYTES - start {
            return core::ptr::null_mut();
        }
        self.used.set(start + layout.size().next_multiple_of(ALIGNMENT));
        self.blocks.set(self.blocks.get() + 1);
        self.bytes.get().cast::<u8>().wrapping_add(start)
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {
        self.blocks.set(self.blocks.get() - 1);
        if self.blocks.get() == 0 {
            self.used.set(0);
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    #[cfg(target_arch = "wasm32")]
    core::arch::wasm32::unreachable();
    #[cfg(not(target_arch = "wasm32"))]
    // SAFETY: an illegal instruction ends the run.
    unsafe {
        core::arch::asm!("unimp", options(noreturn))
    }
}
