//! What the firmware offers its plug-ins.

use core::future::poll_fn;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use core::task::Poll;

use rvjit_wasm::Trap;
use rvjit_wasm::plugin::{Caller, Host, HostFunction};

/// An interrupt handler sets it.
pub static STOP: AtomicBool = AtomicBool::new(false);
/// How often a guest has called `beat`.
pub static BEATS: AtomicU32 = AtomicU32::new(0);

#[derive(Default)]
pub struct Device {
    /// The states that the light has had, the latest in the lowest bit.
    pub lights: u32,
    /// How many futures of `sleep` have not been dropped.
    pub sleepers: u32,
}

impl Host for Device {
    type Error = Trap;

    fn import(module: &str, name: &str) -> Option<HostFunction<Self>> {
        Some(match (module, name) {
            ("env", "beat") => HostFunction::new(beat),
            ("env", "each") => HostFunction::new(each),
            ("env", "light") => HostFunction::new(light),
            ("env", "log") => HostFunction::new(log),
            ("env", "sleep") => HostFunction::asynchronous(sleep),
            _ => return None,
        })
    }

    fn should_stop(&self) -> bool {
        STOP.load(Relaxed)
    }
}

fn beat(_: &mut Caller<Device>) -> Result<(), Trap> {
    BEATS.store(BEATS.load(Relaxed) + 1, Relaxed);
    Ok(())
}

fn each(caller: &mut Caller<Device>, callback: u32, value: u32) -> Result<u32, Trap> {
    caller.call_indirect(callback, value)
}

fn light(caller: &mut Caller<Device>, on: u32) -> Result<(), Trap> {
    caller.data.lights = caller.data.lights << 1 | on & 1;
    Ok(())
}

fn log(caller: &mut Caller<Device>, text: u32, length: u32) -> Result<(), Trap> {
    defmt::println!("  the guest says: {=str}", caller.memory.str(text, length)?);
    Ok(())
}

/// Lets the other tasks have so many turns. A product would await its timer here.
async fn sleep(caller: &mut Caller<'_, Device>, turns: u32) -> Result<(), Trap> {
    struct Sleeper<'a>(&'a mut u32);

    impl Drop for Sleeper<'_> {
        fn drop(&mut self) {
            *self.0 -= 1;
        }
    }

    caller.data.sleepers += 1;
    let (_sleeper, mut turns) = (Sleeper(&mut caller.data.sleepers), 0..turns);
    poll_fn(|context| match turns.next() {
        Some(_) => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
        None => Poll::Ready(Ok(())),
    })
    .await
}
