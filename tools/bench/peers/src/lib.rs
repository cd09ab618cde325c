//! The heap that every peer needs. It is a bump allocator, so that allocating costs the peers as
//! few instructions as it can, and it counts live bytes as a perfect allocator would hold them.

#![no_std]

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use rvjit_firmware::ram::Aligned;

const HEAP_BYTES: usize = 192 << 20;

/// The one page of guest memory that the kernels use, which is not counted.
const GUEST_BYTES: usize = 64 * 1024;

#[unsafe(link_section = ".uninit")]
static mut ARENA: Aligned<HEAP_BYTES> = Aligned([0; HEAP_BYTES]);
static USED: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// The most bytes that were allocated at once.
pub fn peak_heap_bytes() -> usize {
    PEAK.load(Relaxed)
}

fn counted(layout: Layout) -> usize {
    if layout.size() == GUEST_BYTES { 0 } else { layout.size() }
}

struct Bump;

#[global_allocator]
static HEAP: Bump = Bump;

// SAFETY: blocks are aligned, inside the arena, and never given out twice; there is one thread.
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let arena = (&raw mut ARENA).cast::<u8>();
        let free = arena.addr() + USED.load(Relaxed);
        let start = ((free + layout.align() - 1) & !(layout.align() - 1)) - arena.addr();
        if layout.size() > HEAP_BYTES.saturating_sub(start) {
            return core::ptr::null_mut();
        }
        USED.store(start + layout.size(), Relaxed);
        let live = LIVE.load(Relaxed) + counted(layout);
        LIVE.store(live, Relaxed);
        PEAK.store(live.max(PEAK.load(Relaxed)), Relaxed);
        arena.wrapping_add(start)
    }

    unsafe fn dealloc(&self, _: *mut u8, layout: Layout) {
        LIVE.store(LIVE.load(Relaxed) - counted(layout), Relaxed);
    }
}
