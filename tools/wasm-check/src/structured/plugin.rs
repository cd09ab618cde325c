//! Compares through `Plugin`, which has its own imports, backtraces, and pauses for fuel.

use super::generate::{CALLBACK, MAIN};
use super::oracle::{self, MOST_FUEL};
use super::{Failure, ROUNDS, Trial};
use crate::campaign::Calls;
use crate::profile;
use fastrand::Rng;
use rvjit::Address;
use rvjit_wasm::Trap;
use rvjit_wasm::emulated::Stop;
use rvjit_wasm::plugin::{Caller, Host, HostFunction, Plugin, Settings, Stack};
use std::task::{Context, Poll, Waker};

const FUEL_BETWEEN_PAUSES: [Option<u32>; 4] = [None, Some(1), Some(7), Some(1000)];

struct CallsBack;

impl Host for CallsBack {
    type Error = Trap;

    fn import(_: &str, _: &str) -> Option<HostFunction<Self>> {
        Some(HostFunction::new(|caller: &mut Caller<'_, Self>, argument: u32| {
            let callback = caller.function::<u32, u32>(CALLBACK).expect("it is exported");
            caller.call(callback, argument)
        }))
    }
}

pub fn compare(
    trial: &Trial<'_>,
    stack: &mut Stack,
    rng: &mut Rng,
    calls: &mut Calls,
) -> Result<(), Failure> {
    let &Trial { case, ref module, profile, workspace_bytes } = trial;
    let settings = Settings::new().backtraces(rng.bool());
    let settings =
        rng.choice(FUEL_BETWEEN_PAUSES).flatten().map_or(settings, |it| settings.fuel(it));
    let mut bed = profile.testbed();
    let mut buffers = profile::buffers(&mut bed, workspace_bytes);
    let plugin =
        Plugin::emulated(&mut bed, &mut buffers.jit(), module, case.memory_bytes, settings);
    let mut plugin = plugin.map_err(|refusal| refusal.error)?;
    let main = plugin.function::<u32, u32>(MAIN).expect("it is exported");

    let mut reference = oracle::start(case, None)?;
    for _ in 0..ROUNDS {
        let (call, 1..) = oracle::call(&mut reference, MAIN, MOST_FUEL, rng) else { break };
        let ours = finish(plugin.call_async(stack, &mut CallsBack, main, call.arguments[0] as u32));
        let stop = |trap| plugin.fault().map_or(Stop::Trap(trap, Address::default()), Stop::Fault);
        call.compare(ours.map(|result| vec![result.into()]).map_err(stop), calls)?;
        let memory = plugin.memory();
        reference
            .compare_memory(memory.bytes(0, memory.size()).expect("it is in bounds"), &call)?;
        // A plug-in that has trapped refuses further calls.
        if ours.is_err() {
            break;
        }
    }
    Ok(())
}

fn finish<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}
