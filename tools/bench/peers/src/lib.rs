//! The heap that every peer needs. It is a bump allocator, so that allocating costs the peers as
//! few instructions as it can, and it counts live bytes as a perfect allocator would hold them.

#![no_std]

use core::alloc::{GlobalAlloc, Layout};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HEAP_BYTES: usize = 180 << 20;

/// A block of whole pages is the guest's memory, which is not counted.
const PAGE_BYTES: usize = 64 * 1024;

static NEXT: AtomicUsize = AtomicUsize::new(0);
static END: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// Sets the heap up. Call it first.
pub fn start_heap() {
    let arena = rvjit_firmware::ram::take(HEAP_BYTES).as_mut_ptr_range();
    NEXT.store(arena.start.expose_provenance(), Relaxed);
    END.store(arena.end.addr(), Relaxed);
}

/// The most bytes that were allocated at once.
pub fn peak_heap_bytes() -> usize {
    PEAK.load(Relaxed)
}

fn counted(layout: Layout) -> usize {
    if layout.size().is_multiple_of(PAGE_BYTES) { 0 } else { layout.size() }
}

struct Bump;

#[global_allocator]
static HEAP: Bump = Bump;

// SAFETY: blocks are aligned, inside the arena, and never given out twice; there is one thread.
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = (NEXT.load(Relaxed) + layout.align() - 1) & !(layout.align() - 1);
        if layout.size() > END.load(Relaxed).saturating_sub(start) {
            return core::ptr::null_mut();
        }
        NEXT.store(start + layout.size(), Relaxed);
        let live = LIVE.load(Relaxed) + counted(layout);
        LIVE.store(live, Relaxed);
        PEAK.store(live.max(PEAK.load(Relaxed)), Relaxed);
        core::ptr::with_exposed_provenance_mut(start)
    }

    unsafe fn dealloc(&self, _: *mut u8, layout: Layout) {
        LIVE.store(LIVE.load(Relaxed) - counted(layout), Relaxed);
    }
}
