//! A trap entry that saves every register. Those of run-time crates leave out the saved ones, which
//! an access may name too.

/// Defines `$name`, a machine-mode trap entry that [completes](crate::misaligned::complete) misaligned
/// loads and stores. It jumps to `$otherwise` for every other trap, with all registers as they were.
///
/// With `riscv-rt`, this is all that firmware needs:
///
/// ```
/// rvjit::misaligned_trap_entry!(unsafe _start_trap, _default_start_trap, rvjit::Target::RV32IMAC);
/// ```
///
/// The entry is in the section `.trap`, which must be within 1 MiB of `$otherwise`. It takes up to 64
/// words of the trapped code's stack. A trap from a lower privilege mode goes to `$otherwise` too,
/// since the access would be made with the rights of machine mode. On a PC, nothing is defined.
///
/// # Safety
/// The core implements `$target`, a constant, and `$otherwise` is a trap entry. `sp` always points into
/// a stack with that much room, and `mstatus.MPRV` is clear.
#[macro_export]
macro_rules! misaligned_trap_entry {
    (unsafe $name:ident, $otherwise:ident, $target:expr $(,)?) => {
        const _: () = {
            /// Gives the address to go on at, or zero.
            #[allow(dead_code)]
            extern "C" fn complete(registers: &mut [usize; 32], pc: usize) -> usize {
                // SAFETY: the entry calls this for a trap from machine mode, and touches no float register.
                unsafe { $crate::misaligned::complete(&const { $target }, registers, pc) }.unwrap_or(0)
            }

            #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))]
            #[unsafe(naked)]
            #[unsafe(link_section = ".trap")]
            #[unsafe(export_name = stringify!($name))]
            unsafe extern "C" fn entry() {
                ::core::arch::naked_asm!(
                    // Stores (`s`) or loads (`l`) registers, each at its place in the frame.
                    ".macro move_registers verb, numbers:vararg",
                    ".irp n, \\numbers",
                    ".if \\n < {count} && {word} == 4",
                    "\\verb\\()w x\\n, {word} * \\n(sp)",
                    ".elseif \\n < {count}",
                    "\\verb\\()d x\\n, {word} * \\n(sp)",
                    ".endif",
                    ".endr",
                    ".endm",
                    "addi sp, sp, -32 * {word}",
                    "move_registers s, 5",
                    // Causes 4 and 6. A CLIC keeps other state above the low twelve bits.
                    "csrr t0, mcause",
                    "bltz t0, 3f",
                    "andi t0, t0, 0x7fd",
                    "addi t0, t0, -4",
                    "bnez t0, 3f",
                    // Both bits of MPP.
                    "csrr t0, mstatus",
                    "not t0, t0",
                    "srli t0, t0, 11",
                    "andi t0, t0, 3",
                    "bnez t0, 3f",
                    "move_registers s, 1,3,4,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                    "addi t0, sp, 32 * {word}",
                    ".if {word} == 4",
                    "sw t0, 2 * {word}(sp)",
                    ".else",
                    "sd t0, 2 * {word}(sp)",
                    ".endif",
                    "mv a0, sp",
                    "csrr a1, mepc",
                    "call {complete}",
                    "mv t0, a0",
                    "move_registers l, 1,3,4,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31",
                    "beqz t0, 3f",
                    "csrw mepc, t0",
                    "move_registers l, 5, 2",
                    "mret",
                    "3:",
                    "move_registers l, 5",
                    "addi sp, sp, 32 * {word}",
                    concat!("j ", stringify!($otherwise)),
                    ".purgem move_registers",
                    word = const ::core::mem::size_of::<usize>(),
                    count = const if cfg!(target_abi = "ilp32e") { 16 } else { 32 },
                    complete = sym complete,
                );
            }
        };
    };
}
