//! Traps that firmware raises in the generated code that called it.
//!
//! On an ABI that saves no float registers, a handle is the address of the trap record. On the
//! others it is that of a block which has that address and then those registers, in order, plus
//! how many words each has.

/// How far apart the things in such a block are, and its alignment.
pub(crate) const FLOAT_STEP: u32 = 8;

/// What [`Builder::trap_handle`](crate::Builder::trap_handle) gives, as firmware receives it. In C
/// it is a pointer.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct TrapHandle(#[allow(dead_code, reason = "only RISC-V reads it")] usize);

#[cfg(any(target_arch = "riscv32", target_arch = "riscv64", doc))]
impl TrapHandle {
    /// Acts as if the generated code that made this handle had trapped with `code`. The trap's
    /// address is in the firmware. It exists only on RISC-V.
    ///
    /// # Safety
    ///
    /// That code must be waiting for the call that passed the handle, and have one of the standard
    /// ABIs. The firmware's frames above it are abandoned, so none may hold anything that needs
    /// dropping, or be another entry. They must have left [reserved](crate::Config::reserve)
    /// registers alone, since nothing restores those.
    pub unsafe fn raise(self, code: crate::TrapCode) -> ! {
        use crate::abi::SECOND_SCRATCH;
        use crate::{Abi, TrapRecord};
        use core::ptr::with_exposed_provenance;

        /// The standard ABIs differ in it only if they differ in the alignment of the stack.
        const RECORD: u32 = {
            let (mut abis, mut found) = (Abi::ALL, SECOND_SCRATCH);
            while let [rest @ .., abi] = abis {
                if (abi.convention().stack_alignment() < 16) == cfg!(target_abi = "ilp32e") {
                    found = abi.trap_frame();
                }
                abis = rest;
            }
            found.number()
        };
        let (start, float_words) = (self.0 & !3, self.0 & 3);
        let record = match float_words {
            0 => start,
            // SAFETY: the frame that has any block is live.
            _ => unsafe { *with_exposed_provenance(start) },
        };
        // SAFETY: the entry is in progress, so its record is good. Its landing takes these two
        // registers, and restores all that the entry's caller relies on.
        unsafe {
            core::arch::asm!(
                // `flw` and `fld` from `a3`, as numbers so that they assemble for any core.
                ".irp words, 1,2",
                "addi a5, a4, -\\words",
                "bnez a5, 2f",
                ".set .Lplace, {step}",
                ".irp n, 8,9,18,19,20,21,22,23,24,25,26,27",
                ".4byte (.Lplace << 20) | (13 << 15) | ((\\words + 1) << 12) | (\\n << 7) | 7",
                ".set .Lplace, .Lplace + {step}",
                ".endr",
                "2:",
                ".endr",
                "mv x{record}, a0",
                "mv x{reason}, a1",
                "jalr a2",
                record = const RECORD,
                reason = const SECOND_SCRATCH.number(),
                step = const FLOAT_STEP,
                in("a0") record,
                in("a1") code.word(),
                in("a2") (*with_exposed_provenance::<TrapRecord>(record)).landing,
                in("a3") start,
                in("a4") float_words,
                options(noreturn),
            )
        }
    }
}
