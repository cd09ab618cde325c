//! What the images share: logging, exit, lent RAM, and measuring on the device.

#![no_std]

#[cfg(feature = "jit")]
pub mod board;
#[cfg(feature = "wasm")]
pub mod guest;
pub mod measure;
pub mod ram;
pub mod request;
#[cfg(feature = "vexriscv")]
mod test_bench;

#[cfg(not(feature = "vexriscv"))]
use defmt_semihosting as _;

/// Why the firmware stopped. The board exits with this number.
#[derive(Clone, Copy)]
pub enum Exit {
    Success = 0,
    Refused = 1,
    Usage = 2,
    Trapped = 3,
    /// A processor exception or a panic in the firmware.
    Fault = 4,
}

/// Stops the board.
pub fn exit(status: Exit) -> ! {
    #[cfg(feature = "vexriscv")]
    test_bench::exit(status as u32);
    #[cfg(not(feature = "vexriscv"))]
    semihosting::process::exit(status as i32)
}

/// Logs an error and stops, or gives the value.
pub fn or_refuse<T>(result: Result<T, impl defmt::Format>) -> T {
    result.unwrap_or_else(|error| {
        defmt::println!("error: {}", error);
        exit(Exit::Refused)
    })
}

/// The same for an error of the library or a front end. Their messages are optional and large, so
/// the images whose flash is measured leave them out.
pub fn or_explain<T>(result: Result<T, impl core::fmt::Display>) -> T {
    match cfg!(feature = "explain") {
        true => or_refuse(result.map_err(Explained)),
        false => or_refuse(result.or(Err("refused"))),
    }
}

struct Explained<E>(E);

impl<E: core::fmt::Display> defmt::Format for Explained<E> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::Display2Format(&self.0).format(f);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    defmt::println!("error: the firmware panicked");
    exit(Exit::Fault)
}

// SAFETY: the images run in machine mode, on one large stack.
#[cfg(feature = "misaligned-handler")]
rvjit::misaligned_trap_entry!(unsafe _start_trap, _default_start_trap, rvjit::Target::NATIVE);

#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception(_: &riscv_rt::TrapFrame) -> ! {
    use riscv::register::{mcause, mepc, mtval};
    defmt::println!(
        "error: processor exception {=usize} at {=usize:#x} (mtval {=usize:#x})",
        mcause::read().code(),
        mepc::read(),
        mtval::read()
    );
    exit(Exit::Fault)
}
