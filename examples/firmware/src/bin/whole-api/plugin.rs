//! WebAssembly plug-ins, and WASI.

use core::hint::black_box;
use core::pin::pin;
use core::task::Context;
use rvjit_wasm::plugin::{
    Caller, Host, HostFunction, Memory, Plugin, Settings, Stack, TypedFunction,
};
use rvjit_wasm::wasi::{self, Clock, Stream, Wasi};
use rvjit_wasm::{Module, Trap};

use crate::reach::reach;
use crate::{keep, link_use};

type Function = TypedFunction<'static, (u32, f64), (i64, f32, i32)>;

pub fn link() {
    reach! {
        Module: plugin_state_bytes function_type function_name explain;
        Plugin<Device>: load memory reset;
        Memory: size bytes str c_str write;
        Settings: new fuel stack_bytes backtraces window;
        Stack: new reserve;
    }
    link_use(|module: &Module, plugin: &Plugin<Device>| {
        module.imports().for_each(keep);
        module.exports().for_each(keep);
        module.custom_sections().for_each(keep);
        plugin.backtrace().for_each(keep);
    });
    link_use(
        |plugin: &mut Plugin<Device>,
         (name, function, stack, context): (_, Function, _, &mut Context)| {
            keep(plugin.function::<u32, ()>(name));
            keep(plugin.call(&mut Device, function, black_box((0, 0.0))));
            keep(plugin.call_indirect::<u64, u32>(&mut Device, black_box(0), 0));
            // The panic that Rust puts in every future, for a poll after its end, is left out of this one.
            keep(pin!(plugin.call_async(stack, &mut Device, function, (0, 0.0))).poll(context));
        },
    );
}

/// A host of which the optimiser knows nothing.
struct Device;

impl Host for Device {
    type Error = Trap;

    fn import(module: &str, name: &str) -> Option<HostFunction<Self>> {
        match black_box(0) {
            0 => Some(HostFunction::new(call_back)),
            1 => Some(HostFunction::asynchronous(wait)),
            _ => wasi::import(module, name),
        }
    }
}

fn call_back(caller: &mut Caller<Device>, at: u32) -> Result<u32, Trap> {
    let function = caller.function(black_box("")).or(Err(Trap::Unreachable))?;
    let index = caller.call(function, u32::from_le_bytes(caller.memory.array(at)?))?;
    caller.call_indirect(index, ())
}

async fn wait(_: &mut Caller<'_, Device>) -> Result<(), Trap> {
    black_box(Ok(()))
}

impl Wasi for Device {
    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Trap> {
        black_box((stream, bytes, Ok(()))).2
    }

    fn exit(&mut self, status: u32) -> Trap {
        black_box((status, Trap::Stopped)).1
    }

    fn argument(&self, index: usize) -> Option<&str> {
        black_box((index, None)).1
    }

    fn now(&mut self, clock: Clock) -> Option<u64> {
        black_box((clock, None)).1
    }

    fn random(&mut self) -> Option<u32> {
        black_box(None)
    }
}
