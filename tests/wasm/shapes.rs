//! Makes rustc use trait objects, `core::fmt`, sorting, 128-bit numbers and `memory.grow`.
//! Built for the host, it prints the checksum that the module must return.

#![cfg_attr(target_family = "wasm", no_std)]

use core::fmt::{self, Write};
use core::hint::black_box;

trait Shape: fmt::Debug {
    fn area(&self) -> f64;
}

#[derive(Debug)]
struct Circle(f32);
#[derive(Debug)]
struct Rectangle([u16; 2]);

impl Shape for Circle {
    fn area(&self) -> f64 {
        f64::from(self.0 * self.0) * core::f64::consts::PI
    }
}

impl Shape for Rectangle {
    fn area(&self) -> f64 {
        f64::from(self.0[0]) * f64::from(self.0[1])
    }
}

struct Checksum(u32);

impl Write for Checksum {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text.bytes().fold(self.0, |sum, byte| sum.wrapping_mul(33) ^ u32::from(byte));
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn run() -> u32 {
    #[cfg(target_family = "wasm")]
    assert_ne!(core::arch::wasm32::memory_grow::<0>(1), usize::MAX);
    run_without_growing()
}

#[unsafe(no_mangle)]
pub extern "C" fn run_without_growing() -> u32 {
    let mut checksum = Checksum(0);
    let shapes: [&dyn Shape; 2] = black_box([&Circle(2.5), &Rectangle([300, 7])]);
    for shape in shapes {
        write!(checksum, "{shape:?} {:.9} {}", shape.area(), shape.area() as u8).unwrap();
    }
    let mut numbers: [u64; 100] = core::array::from_fn(|i| (i as u64 + 7).pow(9) % 1_000_000_007);
    black_box(&mut numbers).sort_unstable();
    numbers.copy_within(black_box(3..60), 10);
    let product = numbers.iter().fold(1u128, |all, &one| all.wrapping_mul(u128::from(one | 1)));
    write!(checksum, "{numbers:x?} {}", product / black_box(1_000_003)).unwrap();
    checksum.0
}

#[cfg(target_family = "wasm")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    core::arch::wasm32::unreachable()
}

#[cfg(not(target_family = "wasm"))]
fn main() {
    println!("{}", run());
}
