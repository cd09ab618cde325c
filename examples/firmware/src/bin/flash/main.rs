//! Runs the WebAssembly module in the request from flash. If its code is not there, this compiles it
//! into the flash and resets the board. It needs QEMU's `virt` board, with a file for that flash.

#![no_std]
#![no_main]

mod nor;
mod stored;

use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, measure, or_refuse, ram};
use rvjit_wasm::Error;
use stored::{FLASH_BYTES, Guest, Ram};

const BUFFER_BYTES: usize = 4 << 10;

fn reset() -> ! {
    const TEST_DEVICE: usize = 0x10_0000;
    const RESET: u32 = 0x7777;
    // SAFETY: this is the board's register for that.
    unsafe { core::ptr::with_exposed_provenance_mut::<u32>(TEST_DEVICE).write_volatile(RESET) };
    loop {
        riscv::asm::wfi();
    }
}

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let (guest, mut ram) = (Guest::of(&request), Ram::take());
    match guest.run(&mut ram, request.name) {
        Err(Error::Stored(why)) => defmt::println!("refused {}", why),
        outcome => {
            or_refuse(outcome);
            exit(Exit::Success)
        }
    }
    let (buffer, workspace) = (ram::take(BUFFER_BYTES), ram::take(request.workspace_bytes));
    let ((memory, state), sectors) = (ram.regions(), 0..FLASH_BYTES as u32);
    let (stored, cost) = measure::cost(|| {
        guest.image().store(&mut nor::Nor, sectors, memory, state, buffer, workspace)
    });
    defmt::println!("image_bytes {=usize}", or_refuse(stored));
    defmt::println!("store_instructions {=u64}", cost.time.instructions);
    defmt::println!("store_stack_bytes {=usize}", cost.stack_bytes);
    reset()
}
