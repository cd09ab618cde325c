//! Runs the module whose code the `flash` image has stored. It does not link the compiler.

#![no_std]
#![no_main]

#[path = "flash/stored.rs"]
mod stored;

use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse};
use stored::{Guest, Ram};

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    or_refuse(Guest::of(&request).run(&mut Ram::take(), request.name));
    exit(Exit::Success)
}
