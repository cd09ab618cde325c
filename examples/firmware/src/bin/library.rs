//! The harness and the compiler alone, with what a front end needs. It is linked to be measured.

#![no_std]
#![no_main]

#[path = "whole-api/compiler.rs"]
mod compiler;
#[path = "whole-api/reach.rs"]
mod reach;

use core::hint::black_box;
use rvjit::Jit;
use rvjit_firmware::{board, measure, ram, request::Request};

#[riscv_rt::entry]
fn main() -> ! {
    let memory = board::code_memory(ram::take_code(0));
    black_box(Jit::new(board::config(&Request::read()), memory, ram::take(board::WORKSPACE_BYTES)));
    compiler::link();
    measure::nothing()
}
