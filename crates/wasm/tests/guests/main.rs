//! Compiles small modules and runs them on the strict emulator. The official suite is in
//! `tools/wasm-check`; these cover what it cannot see, and a sample of what it can.

mod bulk;
mod careful;
mod control;
mod copies;
mod firmware;
mod flash;
mod hints;
mod inlining;
mod lazy;
mod leaks;
mod limits;
mod long_functions;
mod plugins;
mod references;
mod refusals;
mod sandbox;
mod window;

use rvjit::{Config, Target};
use rvjit_emulator::Testbed;
use rvjit_wasm::emulated::{Guest, Stop};
use rvjit_wasm::{Error, Module, Options, Trap};

const PAGE: usize = 1 << 16;

fn board(isa: &str, misaligned_access: bool) -> Testbed {
    let config = Config::new(Target::parse(isa).unwrap()).misaligned_access(misaligned_access);
    let mut bed = Testbed::with_config(config).unwrap();
    bed.machine.set_instruction_limit(10_000_000);
    bed.machine.enforce_landing_pads(true);
    bed
}

/// One of each kind of core.
fn boards() -> [Testbed; 5] {
    [
        board("rv32imac", true),
        board("rv32ec", false),
        board("rv32imafc", false),
        board("rv64gc", true),
        board("rv32imac_zicfilp", false),
    ]
}

fn binary(text: &str) -> &'static [u8] {
    wat::parse_str(text).unwrap().leak()
}

fn try_load(
    mut bed: Testbed,
    bytes: &'static [u8],
    memory_bytes: usize,
    options: Options<'_>,
) -> Result<Guest<'static>, Error> {
    let mut buffers = bed.buffers(64 << 10, 256 << 10).unwrap();
    Guest::new(bed, &mut buffers.jit(), &Module::parse(bytes)?, memory_bytes, options)
}

/// The module on each of the [`boards`].
fn guests(text: &str, memory_bytes: usize) -> [Guest<'static>; 5] {
    boards().map(|bed| try_load(bed, binary(text), memory_bytes, Options::new()).unwrap())
}

/// The results or the trap. A fault fails the test.
#[track_caller]
fn call(guest: &mut Guest<'_>, name: &str, arguments: &[u64]) -> Result<Vec<u64>, Trap> {
    guest.call(name, arguments).map_err(|stop| match stop {
        Stop::Trap(trap, _) => trap,
        other => panic!("{name}{arguments:?} on {}: {other}", guest.bed.config().target()),
    })
}
