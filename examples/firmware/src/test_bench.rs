//! VexRiscv has no semihosting, so the log and the exit status go to two words of its test bench,
//! tools/bench/vexriscv.cpp.

const LOG: *mut u32 = 0xf000_0000 as *mut u32;
const EXIT: *mut u32 = 0xf000_0004 as *mut u32;

pub fn exit(status: u32) -> ! {
    loop {
        // SAFETY: the test bench has this word.
        unsafe { EXIT.write_volatile(status) };
    }
}

fn send(bytes: &[u8]) {
    for &byte in bytes {
        // SAFETY: as in `exit`.
        unsafe { LOG.write_volatile(byte.into()) };
    }
}

static mut ENCODER: defmt::Encoder = defmt::Encoder::new();
static mut INTERRUPTS: critical_section::RestoreState = critical_section::RestoreState::invalid();

/// # Safety
///
/// The logger must be held, and no earlier result be in use.
unsafe fn encoder() -> &'static mut defmt::Encoder {
    let encoder = &raw mut ENCODER;
    // SAFETY: the caller has it to itself.
    unsafe { &mut *encoder }
}

#[defmt::global_logger]
struct Logger;

// SAFETY: there is one core, its interrupts are off from `acquire` to `release`, and no value logs
// while it is being logged.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        // SAFETY: `release` follows, and the critical section guards both statics.
        unsafe {
            INTERRUPTS = critical_section::acquire();
            encoder().start_frame(send);
        }
    }

    unsafe fn write(bytes: &[u8]) {
        // SAFETY: defmt holds the logger.
        unsafe { encoder().write(bytes, send) };
    }

    unsafe fn flush() {}

    unsafe fn release() {
        // SAFETY: as in `write`, and the state is the one from `acquire`.
        unsafe {
            encoder().end_frame(send);
            critical_section::release(INTERRUPTS);
        }
    }
}
