//! Prints rvjit's self-test and benchmark on an ESP32-C6. `cargo run --release` flashes it and shows
//! its output. It has not been run on silicon.

#![no_std]
#![no_main]

use esp_hal::clock::CpuClock;
use esp_hal::time::Instant;
use esp_println::{Printer, println};
use rvjit::{CodeMemory, Target};

esp_bootloader_esp_idf::esp_app_desc!();

#[esp_hal::main]
fn main() -> ! {
    esp_hal::init(esp_hal::Config::default().with_cpu_clock(CpuClock::max()));
    let mut code = [0; rvjit_self_test::CODE_BYTES];
    // SAFETY: the stack is in internal RAM, which has no cache and which the core can fetch from,
    // since .cargo/config.toml turns the protection off.
    let memory = unsafe { CodeMemory::executable(&mut code, &rvjit::fence_i) };
    let microseconds = || Instant::now().duration_since_epoch().as_micros();
    // SAFETY: the target is this chip.
    unsafe { rvjit_self_test::run(Target::ESP32_C6, memory, &microseconds, &mut Printer) };
    halt()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    println!("{info}");
    halt()
}

fn halt() -> ! {
    loop {
        core::hint::spin_loop();
    }
}
