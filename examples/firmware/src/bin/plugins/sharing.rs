//! Two plug-ins share the core. One never returns, and the other is replaced meanwhile.

use core::sync::atomic::Ordering::Relaxed;

use embassy_executor::Spawner;
use rvjit_firmware::{Exit, exit, or_explain};
use rvjit_wasm::plugin::Settings;

use crate::device::{BEATS, Device};
use crate::{BLINKERS, SPINNER, Slot, check, new_stack};

/// How long a guest may keep the core.
const TURN: Settings = Settings::new().fuel(100);

#[embassy_executor::task]
async fn spin() {
    let mut slot = Slot::new();
    let mut plugin = slot.load(SPINNER, TURN);
    let run = or_explain(plugin.function::<(), ()>("run"));
    let outcome = plugin.call_async(&mut new_stack(), &mut Device::default(), run, ()).await;
    defmt::println!("error: the spinner ended with {}", outcome);
    exit(Exit::Fault)
}

pub async fn run(spawner: Spawner) {
    defmt::println!("Two plug-ins under Embassy");
    spawner.must_spawn(spin());
    let (mut slot, mut stack) = (Slot::new(), new_stack());
    for (wasm, pattern) in BLINKERS.into_iter().zip([0b10_1010, 0b110_110_110]) {
        let (mut plugin, mut device) = (slot.load(wasm, TURN), Device::default());
        let (blink, beats) = (or_explain(plugin.function("blink")), BEATS.load(Relaxed));
        check("blink", plugin.call_async(&mut stack, &mut device, blink, 3).await, Ok(()));
        check("the lights", device.lights, pattern);
        check("the spinner ran meanwhile", BEATS.load(Relaxed) > beats, true);
    }
}
