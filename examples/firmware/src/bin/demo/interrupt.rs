//! Firmware enters a script, which raises an interrupt, whose handler enters a script that traps.

use core::sync::atomic::{AtomicPtr, Ordering};

use riscv::interrupt::Interrupt;
use rvjit::{Entry, ExternFn};
use rvjit_firmware::or_refuse;

use crate::language::{DIVISION_BY_ZERO, Function, SIGNATURE};
use crate::scripts::{self, Script};
use crate::{CONFIG, Lent, check};

/// The FE310's register that raises a software interrupt.
const MSIP: *mut u32 = 0x0200_0000 as *mut u32;

static HANDLER: AtomicPtr<Entry> = AtomicPtr::new(core::ptr::null_mut());

extern "C" fn raise(x: i32) -> i32 {
    // SAFETY: the register is there on this board, and the handler clears it.
    unsafe {
        MSIP.write_volatile(1);
        while MSIP.read_volatile() != 0 {}
    }
    x
}

#[riscv_rt::core_interrupt(Interrupt::MachineSoft)]
fn software_interrupt() {
    // SAFETY: interrupts are on only while `run` keeps the entry and its code.
    let outcome = unsafe { (*HANDLER.load(Ordering::Acquire)).call(&mut [0], usize::MAX) };
    check("trap in the handler", outcome.map_err(|trap| trap.code), Err(DIVISION_BY_ZERO));
    // SAFETY: as in `raise`.
    unsafe { MSIP.write_volatile(0) };
}

#[inline(never)]
pub fn run(lent: &mut Lent) {
    defmt::println!("Entering generated code from an interrupt");
    let mut jit = lent.jit(CONFIG);
    let inner = scripts::compile(&mut jit, "100 / x", &[]).id();
    let mut inner = or_refuse(jit.entry_for(inner, &SIGNATURE));
    let firmware = [Function { name: "raise", params: 1, address: (raise as Script).address() }];
    let outer = scripts::compile(&mut jit, "x * 3 + 100 / raise(x)", &firmware).id();
    let outer = or_refuse(jit.typed::<Script>(outer));

    HANDLER.store(&raw mut inner, Ordering::Release);
    // SAFETY: the handler is ready, and the code is for this core.
    let outcomes = unsafe {
        riscv::interrupt::enable_interrupt(Interrupt::MachineSoft);
        riscv::interrupt::enable();
        [jit.call(outer, (20,)), jit.call(outer, (0,))]
    };
    riscv::interrupt::disable();
    check("interrupted script", outcomes[0], Ok(65));
    check("its own trap still reaches its own entry", outcomes[1].is_err(), true);
}
