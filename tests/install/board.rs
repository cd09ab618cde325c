//! A user's firmware library. As a static library, it links only if nothing needs `std` or a heap.

#![no_std]

use rvjit::{CodeMemory, Config, Jit, Signature, Target, Type};

fn triple(x: i32) -> Option<i32> {
    let (mut code, mut workspace) = ([0; 128], [0; 2048]);
    // SAFETY: the board fetches from its RAM, and has no data cache.
    let memory = unsafe { CodeMemory::executable(&mut code, &rvjit::fence_i) };
    let mut jit = Jit::new(Config::new(Target::NATIVE), memory, &mut workspace);
    let mut b = jit.function(&Signature::new(&[Type::I32], &[Type::I32]));
    let (argument, three) = (b.param(0), b.i32(3));
    let product = b.mul(argument, three);
    b.ret(&[product]);
    let id = b.finish().ok()?.id();
    let function = jit.typed::<extern "C" fn(i32) -> i32>(id).ok()?;
    // SAFETY: the code is for this core, and touches no memory.
    unsafe { jit.call(function, (x,)) }.ok()
}

#[unsafe(no_mangle)]
extern "C" fn run(x: i32) -> i32 {
    let is_module = rvjit_wasm::Module::parse(b"\0asm\x01\0\0\0").is_ok();
    triple(x).unwrap_or(0) + i32::from(is_module) + size_of::<rvjit_ebpf::State>() as i32
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
