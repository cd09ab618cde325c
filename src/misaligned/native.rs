//! The core that this library runs on.

use core::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use super::Core;
use crate::{Feature, Target};

pub(super) struct Native<'t> {
    target: &'t Target,
    registers: &'t mut [usize; 32],
}

impl<'t> Native<'t> {
    /// # Safety
    /// That of [`complete`](super::complete), and it is used only for the instruction that trapped.
    pub unsafe fn new(target: &'t Target, registers: &'t mut [usize; 32]) -> Native<'t> {
        Native { target, registers }
    }

    /// Loads float register `number` from `bits`, or stores it there.
    #[inline(always)]
    fn move_float<const IS_STORE: bool>(&self, number: u32, bytes: u32, bits: &mut u64) {
        let routine: unsafe extern "C" fn(&mut u64, u32) = match bytes {
            2 if self.target.has(Feature::Zfhmin) => access_float::<IS_STORE, 1>,
            4 if self.target.has(Feature::F) => access_float::<IS_STORE, 2>,
            8 if self.target.has(Feature::D) => access_float::<IS_STORE, 3>,
            _ => return,
        };
        // SAFETY: the core has just tried such an access, and the register holds nothing of ours.
        unsafe { routine(bits, number & 31) }
    }
}

impl Core for Native<'_> {
    fn code(&self, address: u64) -> u32 {
        // SAFETY: the word has part of the instruction that trapped.
        unsafe { with_exposed_provenance::<u32>(address as usize).read_volatile() }
    }

    fn load_byte(&self, address: u64) -> u8 {
        // SAFETY: the instruction that trapped would have read it.
        unsafe { with_exposed_provenance::<u8>(address as usize).read_volatile() }
    }

    fn store_byte(&mut self, address: u64, byte: u8) {
        // SAFETY: the instruction that trapped would have written it.
        unsafe { with_exposed_provenance_mut::<u8>(address as usize).write_volatile(byte) }
    }

    fn integer(&self, number: u32) -> u64 {
        self.registers.get(number as usize).filter(|_| number != 0).map_or(0, |&it| it as u64)
    }

    fn set_integer(&mut self, number: u32, value: u64) {
        if let Some(register) = self.registers.get_mut(number as usize) {
            *register = value as usize;
        }
    }

    #[inline(always)]
    fn float(&self, number: u32, bytes: u32) -> u64 {
        let mut bits = 0;
        self.move_float::<true>(number, bytes, &mut bits);
        bits
    }

    #[inline(always)]
    fn set_float(&mut self, number: u32, bytes: u32, mut bits: u64) {
        self.move_float::<false>(number, bytes, &mut bits);
    }
}

/// Jumps into a table with an access at `a0` and a return for each register. They are written as
/// numbers, since generated code may use an FPU that the firmware is not compiled for.
#[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
#[unsafe(naked)]
unsafe extern "C" fn access_float<const IS_STORE: bool, const WIDTH: u32>(_: &mut u64, _: u32) {
    core::arch::naked_asm!(
        ".option push",
        ".option norvc",
        "slli a1, a1, 3",
        "auipc t2, 0",
        "add t2, t2, a1",
        "jr 12(t2)",
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
        ".4byte {word} | (\\n << {place})",
        "ret",
        ".endr",
        ".option pop",
        word = const (if IS_STORE { super::access::FLOAT_STORE } else { super::access::FLOAT_LOAD })
            | WIDTH << 12
            | crate::Reg::A0.number() << 15,
        place = const if IS_STORE { 20 } else { 7 },
    );
}

/// No RISC-V instruction traps here.
#[cfg(not(any(target_arch = "riscv32", target_arch = "riscv64")))]
extern "C" fn access_float<const IS_STORE: bool, const WIDTH: u32>(_: &mut u64, _: u32) {}
