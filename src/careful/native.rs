//! The careful path on this core.

use super::{Memory, run};

struct Native;

impl Memory for Native {
    fn load(&mut self, address: u32, bytes: u32) -> u32 {
        let at = core::ptr::with_exposed_provenance::<u8>(address as usize);
        // SAFETY: it is an aligned access that generated code would have made, or a read of that code.
        unsafe {
            match bytes {
                1 => at.read_volatile().into(),
                2 => at.cast::<u16>().read_volatile().into(),
                _ => at.cast::<u32>().read_volatile(),
            }
        }
    }

    fn store(&mut self, address: u32, bytes: u32, value: u32) {
        let at = core::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: as above.
        unsafe {
            match bytes {
                1 => at.write_volatile(value as u8),
                2 => at.cast::<u16>().write_volatile(value as u16),
                _ => at.cast::<u32>().write_volatile(value),
            }
        }
    }
}

extern "C" fn run_here(registers: &mut [u32; 32]) {
    run(registers, &mut Native);
}

/// What a relay calls. A core with 16 registers has no pinned sandbox, and so never comes here.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn enter() {
    core::arch::naked_asm!(
        "addi sp, sp, -128",
        ".irp n, 0,1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        ".if \\n < {count}",
        "sw x\\n, 4 * \\n(sp)",
        ".endif",
        ".endr",
        "addi a0, sp, 128",
        "sw a0, 8(sp)",
        "mv a0, sp",
        "call {run}",
        ".irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,2",
        ".if \\n < {count}",
        "lw x\\n, 4 * \\n(sp)",
        ".endif",
        ".endr",
        "jr t1",
        count = const if cfg!(target_abi = "ilp32e") { 16 } else { 32 },
        run = sym run_here,
    );
}
