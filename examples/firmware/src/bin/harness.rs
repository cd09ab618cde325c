//! The harness with no library and no front end. `flash_bytes` is an image's size less this one's.

#![no_std]
#![no_main]

use core::hint::black_box;
use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit};

#[riscv_rt::entry]
fn main() -> ! {
    let request = black_box(Request::read());
    let workspace_bytes = measure::least_size(request.program.len(), |bytes| black_box(bytes) > 0);
    let (code_bytes, compile) = measure::cost(|| black_box(0));
    let (result, run_instructions) = measure::instructions(|| black_box(0));
    measure::log_result(result);
    Report { run_instructions, compile, code_bytes, workspace_bytes }.log();
    exit(Exit::Success)
}
