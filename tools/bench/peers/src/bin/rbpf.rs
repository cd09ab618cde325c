//! The rbpf interpreter.

#![no_std]
#![no_main]

extern crate alloc;

use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse};
use rvjit_peers::{peak_heap_bytes, start_heap};

#[riscv_rt::entry]
fn main() -> ! {
    start_heap();
    let request = Request::read();
    let (machine, compile) = measure::cost(|| rbpf::EbpfVmRaw::new(Some(request.program)));
    let machine = or_refuse(machine.map_err(|_| "rbpf refused the program"));
    let mut memory = request.memory.to_vec();
    let (result, run) = measure::time(|| machine.execute_program(&mut memory));
    measure::log_result(or_refuse(result.map_err(|_| "the program trapped")));
    let workspace_bytes = peak_heap_bytes() - request.memory.len();
    Report { run, compile, code_bytes: 0, workspace_bytes }.log();
    exit(Exit::Success)
}
