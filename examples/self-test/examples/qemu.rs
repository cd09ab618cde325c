//! The least port of the self-test: QEMU's `virt` board, started with `-bios none`. Link it with
//! `-Tqemu.x`.

#![no_std]
#![no_main]

use core::fmt;

use rvjit::{CodeMemory, Target};

const UART: *mut u8 = 0x1000_0000 as _;
const POWER: *mut u32 = 0x10_0000 as _;
/// The low word of a timer that counts at 10 MHz.
const TIMER: *const u32 = 0x200_bff8 as _;

core::arch::global_asm!(
    ".section .init, \"ax\"",
    ".globl _start",
    "_start: li sp, 0x80400000",
    "tail {}",
    sym main
);

struct Uart;

impl fmt::Write for Uart {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the board has this register, which takes any byte at any time.
        text.bytes().for_each(|byte| unsafe { UART.write_volatile(byte) });
        Ok(())
    }
}

extern "C" fn main() -> ! {
    let mut code = [0; rvjit_self_test::CODE_BYTES];
    // SAFETY: all of the board's RAM is executable.
    let memory = unsafe { CodeMemory::executable(&mut code, &rvjit::fence_i) };
    // SAFETY: the board has this register.
    let microseconds = || u64::from(unsafe { TIMER.read_volatile() } / 10);
    // SAFETY: the firmware itself is compiled for this target.
    exit(unsafe { rvjit_self_test::run(Target::NATIVE, memory, &microseconds, &mut Uart) })
}

fn exit(has_passed: bool) -> ! {
    loop {
        // SAFETY: the board has this register, which stops QEMU with the status in its upper half.
        unsafe { POWER.write_volatile(if has_passed { 0x5555 } else { 0x1_3333 }) };
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(false)
}
