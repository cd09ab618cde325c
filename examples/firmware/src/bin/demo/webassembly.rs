//! A checked WebAssembly guest with 256 bytes of memory, read in place from flash.

use rvjit_firmware::{or_refuse, ram};
use rvjit_wasm::{Module, Options, Region, Trap};

use crate::{CONFIG, Lent, check};

/// Made from `guest.wat`.
const GUEST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest.wasm"));

#[inline(never)]
pub fn run(lent: &mut Lent) {
    defmt::println!("WebAssembly: a module of {=usize} bytes", GUEST.len());
    let module = or_refuse(Module::parse(GUEST));
    let memory = Region::native(ram::take(module.memory_bytes() as usize));
    let state = Region::native(ram::take(module.state_bytes()));
    let mut jit = lent.jit(CONFIG);
    let instance = or_refuse(module.instantiate(&mut jit, memory, state, &Options::new()));

    let mut invoke = |name, argument| {
        let function = or_refuse(instance.function(name).ok_or("no such export"));
        let (entry, mut values) = (or_refuse(function.entry(&mut jit)), [argument]);
        // SAFETY: the guest is checked, compiled for this core, and takes one value.
        let outcome = unsafe { entry.call(&mut values, 512) };
        outcome.map(|()| values[0]).map_err(|trap| Trap::from_code(trap.code))
    };
    check("sum(3)", invoke("sum", 3), Ok(b"abc".iter().copied().map(u64::from).sum()));
    check("sum(300)", invoke("sum", 300), Err(Some(Trap::MemoryOutOfBounds)));
    check("factorial(1000)", invoke("factorial", 1000), Err(Some(Trap::StackOverflow)));
    check("factorial(10)", invoke("factorial", 10), Ok((1..=10).product()));
}
