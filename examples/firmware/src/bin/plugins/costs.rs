//! The instructions that calls and pauses take.

use core::pin::pin;
use core::task::{Context, Waker};

use rvjit_firmware::{measure, or_explain};
use rvjit_wasm::plugin::Settings;

use crate::device::Device;
use crate::{PROBE, Slot, new_stack};

const TIMES: u32 = 1000;

/// What one more turn of `work` takes.
fn each(mut work: impl FnMut(u32)) -> u32 {
    let [_, few, many] =
        [1, TIMES, 2 * TIMES].map(|turns| measure::time(|| work(turns)).1.instructions);
    (many - few) as u32 / TIMES
}

fn finish<F: Future>(call: F) -> F::Output {
    let mut call = pin!(call);
    loop {
        if let core::task::Poll::Ready(output) =
            call.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        {
            return output;
        }
    }
}

#[inline(never)]
pub fn measure() {
    defmt::println!("Instructions");
    let (stack, device) = (&mut new_stack(), &mut Device::default());
    let [plain, fuelled, noting] = &mut [(); 3].map(|()| Slot::new());
    let log =
        |what: &str, instructions: u32| defmt::println!("  {=str}: {=u32}", what, instructions);

    let mut plugin = plain.load(PROBE, Settings::new().backtraces(false));
    let [same, spin, lights, calls, sleep] = ["same", "spin", "lights", "calls", "sleep"]
        .map(|name| or_explain(plugin.function::<u32, u32>(name)));
    let call = each(|turns| (0..turns).for_each(|_| _ = or_explain(plugin.call(device, same, 1))));
    log("a call of the guest", call);
    let mut call_async = |_| _ = or_explain(finish(plugin.call_async(stack, device, same, 1)));
    log("an asynchronous call of the guest", each(|turns| (0..turns).for_each(&mut call_async)));
    let [empty, import, own] = [spin, lights, calls]
        .map(|it| each(|turns| _ = or_explain(plugin.call(device, it, turns))));
    log("a call of an import", import - empty);
    let pause =
        each(|turns| _ = or_explain(finish(plugin.call_async(stack, device, sleep, turns))));
    log("a pause in an import, and the poll that resumes it", pause);

    let mut plugin = fuelled.load(PROBE, Settings::new().fuel(1).backtraces(false));
    let pause = each(|turns| _ = or_explain(finish(plugin.call_async(stack, device, spin, turns))));
    log("a pause for fuel, and the poll that resumes it", pause - empty);

    let mut plugin = noting.load(PROBE, Settings::new());
    let noted = each(|turns| _ = or_explain(plugin.call(device, calls, turns)));
    log("what backtraces add to a call in the guest", noted - own);
}
