//! The compiler alone, with every builder operation reachable. It is linked to be measured, not run.

#![no_std]
#![no_main]

#[path = "whole-api/compiler.rs"]
mod compiler;
#[path = "whole-api/opaque.rs"]
mod opaque;

use opaque::{any, keep};
use rvjit::Jit;
use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, board, exit, or_refuse, ram};

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let memory = board::code_memory(ram::take(board::CODE_BYTES));
    let mut jit = Jit::new(board::config(&request), memory, ram::take(board::WORKSPACE_BYTES));
    let (compiled, workspace_bytes, compile) = measure::tightest(&request, any(), &mut |_| {
        keep(jit.declare());
        compiler::define(&mut jit).map_err(keep)
    });
    let compiled = or_refuse(compiled);
    let (result, run_instructions) = measure::instructions(any);
    measure::log_result(result);
    Report { run_instructions, compile, code_bytes: compiled.code_bytes(), workspace_bytes }.log();
    exit(Exit::Success)
}
