//! Links the whole public API and both front ends, apart from formatting. It is never run:
//! `tools/board no-panic` looks in the image for the panic handler and for an allocator, and in
//! these files for the name of every public function.

#![no_std]
#![no_main]

mod compiler;
mod ebpf;
mod jit;
mod misaligned;
mod optional;
mod reach;
mod tables;
mod wasm;

#[riscv_rt::entry]
fn main() -> ! {
    tables::link();
    compiler::link();
    optional::link();
    jit::link();
    wasm::link();
    ebpf::link();
    halt()
}

/// The linker keeps this only if some path leads to a panic.
#[panic_handler]
#[inline(never)]
fn panic(info: &core::panic::PanicInfo) -> ! {
    core::hint::black_box(info);
    halt()
}

/// Links `work` for any arguments. It is for generic functions, and those that give iterators.
fn link_use<A, B>(work: fn(A, B)) {
    core::hint::black_box(work);
}

fn keep<T>(value: T) {
    core::hint::black_box(value);
}

fn halt() -> ! {
    loop {
        riscv::asm::wfi();
    }
}
