//! The handler for misaligned accesses, which the trap vector reaches.

use rvjit::Target;

rvjit::misaligned_trap_entry!(unsafe _start_trap, _default_start_trap, Target::RV32IMC);

#[used]
#[unsafe(link_section = ".trap.for_any_target")]
static COMPLETE: unsafe fn(&Target, &mut [usize; 32], usize) -> Option<usize> =
    rvjit::misaligned::complete;
