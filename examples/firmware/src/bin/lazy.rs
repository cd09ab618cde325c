//! Runs the WebAssembly module in the request from a code cache, and measures what that costs.
//!
//! The request's arguments are the size of the code memory and the entry's stack limit. With no
//! module, it measures the declaration of a lazy function instead.

#![no_std]
#![no_main]

use core::cell::RefCell;
use rvjit::{Address, Jit, Signature, Type};
use rvjit_firmware::board::{self, GUEST_BYTES};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, guest, measure, or_refuse, ram};
use rvjit_wasm::{Lazy, Module, Options, Region};

fn run(request: &Request, jit: Jit, stack_bytes: usize) {
    let jit = RefCell::new(jit);
    let lazy = Lazy::new(&jit);
    let module = or_refuse(Module::parse(request.program));
    let memory = Region::native(ram::take(GUEST_BYTES));
    let state = Region::native(ram::take(module.state_bytes()));
    let (instance, load) =
        measure::time(|| lazy.instantiate(&module, memory, state, &Options::new()));
    let instance = or_refuse(instance);
    defmt::println!("wasm_ops {=u32}", instance.instruction_count());
    defmt::println!("load_instructions {=u64}", load.instructions);
    defmt::println!("stub_bytes {=usize}", jit.borrow().memory().used());

    let entry = or_refuse(guest::export(&instance, request.name).entry(&mut jit.borrow_mut()));
    let explain = || defmt::println!("error: the last compile's error was {}", lazy.error());
    // SAFETY: the code is for this core, the `Jit` is not borrowed, and `lazy` has not moved.
    let cost = unsafe { guest::run(entry, stack_bytes, explain) };
    defmt::println!("stack_bytes {=usize}", cost.stack_bytes);
    defmt::println!("compiles {=u32}", lazy.compiles());
}

fn measure_declarations(mut jit: Jit) {
    const COUNT: usize = 100;
    const SIGNATURE: Signature = Signature::new(&[Type::I32; 3], &[Type::I32]);

    let mut declare = || {
        let (signature, never_called) = core::hint::black_box((&SIGNATURE, Address::default()));
        or_refuse(jit.declare_lazy(signature, never_called, never_called));
        jit.memory().used()
    };
    let shared_bytes = declare();
    let (bytes, time) = measure::time(|| (0..COUNT).fold(0, |_, _| declare()));
    defmt::println!("first_bytes {=usize}", shared_bytes);
    defmt::println!("further_bytes {=usize}", (bytes - shared_bytes).div_ceil(COUNT));
    defmt::println!("further_instructions {=u64}", time.instructions.div_ceil(COUNT as u64));
}

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let mut sizes = request.arguments().map(|bytes| bytes as usize);
    let code = sizes.next().and_then(|bytes| ram::take_code(0).get_mut(..bytes));
    let Some((code, stack_bytes)) = code.zip(sizes.next()) else {
        defmt::println!(
            "error: give the size of the code memory, up to 1 MiB, and the stack limit"
        );
        exit(Exit::Usage)
    };
    let jit = Jit::new(
        board::config(&request),
        board::code_memory(code),
        ram::take(request.workspace_bytes),
    );
    match request.program {
        [] => measure_declarations(jit),
        _ => run(&request, jit, stack_bytes),
    }
    exit(Exit::Success)
}
