//! The harness with no library and no front end. `flash_bytes` is an image's size less this one's.

#![no_std]
#![no_main]

use core::hint::black_box;
use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse, ram};

#[riscv_rt::entry]
fn main() -> ! {
    let request = black_box(Request::read());
    let (outcome, workspace_bytes, compile) =
        measure::tightest(&request, ram::take(16).len(), &mut |bytes| black_box(Ok::<_, ()>(bytes)));
    let code_bytes = or_refuse(outcome);
    let (result, run_instructions) = measure::instructions(|| black_box(0));
    measure::log_result(result);
    Report { run_instructions, compile, code_bytes, workspace_bytes }.log();
    exit(Exit::Success)
}
