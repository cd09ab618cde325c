//! Buffers that the firmware lends to the compiler and to guests.

/// Aligned for every use that a workspace, code memory or guest memory has.
#[repr(C, align(16))]
pub struct Aligned<const BYTES: usize>(pub [u8; BYTES]);

/// Gives a `&'static mut [u8]` of static RAM. Each use may be reached only once.
#[macro_export]
macro_rules! static_buffer {
    ($bytes:expr) => {{
        use core::sync::atomic::{AtomicBool, Ordering};
        static TAKEN: AtomicBool = AtomicBool::new(false);
        // Start-up leaves `.uninit` alone, which spares it from clearing megabytes.
        #[unsafe(link_section = ".uninit")]
        static mut BUFFER: $crate::ram::Aligned<{ $bytes }> = $crate::ram::Aligned([0; $bytes]);
        if TAKEN.load(Ordering::Relaxed) {
            $crate::exit($crate::Exit::Fault);
        }
        TAKEN.store(true, Ordering::Relaxed);
        // SAFETY: `TAKEN` lets one caller through on these single-core boards, and any bytes
        // that RAM holds at reset are valid.
        let buffer: &'static mut [u8] = unsafe { &mut *&raw mut BUFFER.0 };
        buffer
    }};
}
