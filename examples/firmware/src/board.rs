//! What rvjit needs to know about these boards.

use rvjit::{Address, CodeMemory, Config, Target};

use crate::request::Request;
use crate::{Exit, exit};

/// The most code that the `virt` images generate.
pub const CODE_BYTES: usize = 1 << 20;
/// The most workspace that they lend.
pub const WORKSPACE_BYTES: usize = 4 << 20;
/// The stack that they let a guest use.
pub const GUEST_STACK_BYTES: usize = 1 << 20;

/// Code memory in ordinary RAM. docs/boards.md has the same for real chips.
#[inline]
pub fn code_memory(ram: &mut [u8]) -> CodeMemory<'_> {
    // SAFETY: QEMU's boards fetch from all of their RAM, and have no cache to clean.
    unsafe { CodeMemory::executable(ram, &rvjit::fence_i) }
}

/// The configuration that a request asks for.
#[inline]
pub fn config(request: &Request) -> Config {
    Config::new(target(request)).misaligned_access(request.misaligned)
}

#[cfg(not(feature = "any-target"))]
fn target(_: &Request) -> Target {
    Target::RV32IMAC
}

#[cfg(feature = "any-target")]
fn target(request: &Request) -> Target {
    crate::or_refuse(Target::parse(request.march))
}

/// Logs a trap and stops.
pub fn stop_at(address: Address, reason: impl defmt::Format) -> ! {
    defmt::println!("error: trap at {}: {}", address, reason);
    exit(Exit::Trapped)
}
