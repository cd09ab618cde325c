//! The harness with no library and no front end. `flash_bytes` is an image's size less this one's.

#![no_std]
#![no_main]

#[riscv_rt::entry]
fn main() -> ! {
    rvjit_firmware::measure::nothing()
}
