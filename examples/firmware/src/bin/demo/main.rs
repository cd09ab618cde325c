//! The examples on QEMU's `sifive_e`, an rv32imac board with 16 KiB of RAM and no heap. Each checks
//! its results against Rust's, so the demo is also a test of calling generated code on a device.

#![no_std]
#![no_main]

mod c_types;
mod interrupt;
#[path = "../../../../tiny/language.rs"]
mod language;
mod living;
mod sandbox;
mod scripts;
mod webassembly;

use rvjit::{Config, Jit, Target};
use rvjit_firmware::{Exit, board, exit, ram};

const CONFIG: Config = Config::new(Target::RV32IMAC);

/// The RAM that each example borrows in turn.
struct Lent {
    code: &'static mut [u8],
    workspace: &'static mut [u8],
}

impl Lent {
    fn jit(&mut self, config: Config) -> Jit<'_> {
        Jit::new(config, board::code_memory(self.code), self.workspace)
    }
}

fn check<T: PartialEq + defmt::Format>(what: &str, got: T, expected: T) {
    defmt::println!("  {=str}: {}", what, got);
    if got != expected {
        defmt::println!("error: expected {}", expected);
        exit(Exit::Fault);
    }
}

#[riscv_rt::entry]
fn main() -> ! {
    let mut lent = Lent { code: ram::take(2048), workspace: ram::take(4096) };
    defmt::println!("rvjit with 2 KiB of code memory and 4 KiB of workspace");
    // This comes first so that a core that runs stale code fails here, where the cause is plain.
    living::reuse_code_memory(&mut lent);
    scripts::run(&mut lent);
    webassembly::run(&mut lent);
    living::replace_and_release(&mut lent);
    living::compile_on_first_call(&mut lent);
    living::store(&mut lent);
    sandbox::run(&mut lent);
    c_types::run(&mut lent);
    interrupt::run(&mut lent);
    defmt::println!("done");
    exit(Exit::Success)
}
