//! What rvjit needs to know about these boards.

use rvjit::{Address, CodeMemory, Config, Target};

use crate::request::Request;
use crate::{Exit, exit};

/// The workspace of the images that do not measure it.
pub const WORKSPACE_BYTES: usize = 128 << 10;
/// How far a guest's memory can grow.
pub const GUEST_BYTES: usize = 128 << 20;
/// The stack that the images let a guest use.
pub const GUEST_STACK_BYTES: usize = 1 << 20;

/// Code memory in ordinary RAM. docs/boards.md has the same for real chips.
#[inline]
pub fn code_memory(ram: &mut [u8]) -> CodeMemory<'_> {
    // SAFETY: these boards fetch from the RAM that the images pass, and have no write-back cache.
    unsafe { CodeMemory::executable(ram, &publish) }
}

fn publish(code: rvjit::Published) {
    if !cfg!(feature = "no-publish") {
        rvjit::fence_i(code);
    }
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
