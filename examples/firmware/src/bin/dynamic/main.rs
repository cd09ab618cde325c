//! The two examples of docs/dynamic-languages.md, each measured against its own interpreter.
//! It needs the Cargo feature `jit`, and a 32-bit core with 32 registers.

#![no_std]
#![no_main]

mod cpu;
mod vm;

use rvjit_firmware::board::{self, WORKSPACE_BYTES};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, ram};

/// What each example's code must fit in.
const CODE_BYTES: usize = 2048;
const CRAMPED_BYTES: usize = 384;

#[riscv_rt::entry]
fn main() -> ! {
    let config = board::config(&Request::read());
    let (code, workspace) = (&mut ram::take_code(0)[..CODE_BYTES], ram::take(WORKSPACE_BYTES / 8));
    vm::measure(config, board::code_memory(code), workspace);
    cpu::measure(config, board::code_memory(code), workspace);
    cpu::overflow(config, board::code_memory(&mut code[..CRAMPED_BYTES]), workspace);
    exit(Exit::Success)
}
