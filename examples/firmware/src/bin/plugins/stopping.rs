//! The ways in which a call ends early.

use core::pin::pin;
use core::sync::atomic::Ordering::Relaxed;
use core::task::{Context, Poll, Waker};

use riscv::interrupt::Interrupt;
use rvjit_firmware::or_explain;
use rvjit_wasm::Trap;
use rvjit_wasm::plugin::Settings;

use crate::device::{Device, STOP};
use crate::{PROBE, Slot, check, new_stack};

/// The low words of the board's time and of its alarm, each followed by its high word.
const MTIME: *mut u32 = 0x0200_bff8 as *mut u32;
const MTIMECMP: *mut u32 = 0x0200_4000 as *mut u32;

#[riscv_rt::core_interrupt(Interrupt::MachineTimer)]
fn alarm() {
    riscv::interrupt::disable_interrupt(Interrupt::MachineTimer);
    STOP.store(true, Relaxed);
}

fn set_alarm(ticks: u32) {
    // SAFETY: the registers are there on this board, and the handler only sets a flag.
    unsafe {
        MTIMECMP.write_volatile(MTIME.read_volatile() + ticks);
        MTIMECMP.add(1).write_volatile(0);
        riscv::interrupt::enable_interrupt(Interrupt::MachineTimer);
        riscv::interrupt::enable();
    }
}

#[inline(never)]
pub fn run() {
    defmt::println!("Stopping a guest");
    let (mut slot, stack, device) = (Slot::new(), &mut new_stack(), &mut Device::default());
    let mut plugin = slot.load(PROBE, Settings::new().fuel(u32::MAX));
    let [spin, sleep, recurse, through_firmware, say] =
        ["spin", "sleep", "recurse", "through_firmware", "say"]
            .map(|name| or_explain(plugin.function::<u32, u32>(name)));
    let context = &mut Context::from_waker(Waker::noop());

    check("a bad pointer", plugin.call(device, say, 1023), Err(Trap::MemoryOutOfBounds));
    check(
        "its backtrace",
        plugin.backtrace().map(|it| it.name).eq([Some("log"), Some("say")]),
        true,
    );
    check("before a reset", plugin.call(device, spin, 1), Err(Trap::NeedsReset));
    plugin.reset();
    check("after it", plugin.call(device, say, 0), Ok(0));

    let tables = or_explain(plugin.function("tables"));
    check("its tables are new too", plugin.call(device, tables, 3), Ok(36));

    set_alarm(1000);
    check("an interrupt", plugin.call(device, spin, 0), Err(Trap::Stopped));
    STOP.store(false, Relaxed);

    for function in [recurse, through_firmware] {
        plugin.reset();
        let polled = pin!(plugin.call_async(stack, device, function, 0)).poll(context);
        check("recursion on a lent stack", polled == Poll::Ready(Err(Trap::StackOverflow)), true);
    }

    plugin.reset();
    let is_paused = pin!(plugin.call_async(stack, device, sleep, 5)).poll(context).is_pending();
    check("a paused call is dropped with its import", (is_paused, device.sleepers), (true, 0));
    check("it leaves a guest to reset", plugin.call(device, spin, 1), Err(Trap::NeedsReset));
    plugin.reset();
    let polled = pin!(plugin.call_async(stack, device, spin, 5)).poll(context);
    check("its stack serves again", polled == Poll::Ready(Ok(5)), true);
}
