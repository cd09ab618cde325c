//! WebAssembly plug-ins without `unsafe`: what their calls cost, how they are stopped, and two that
//! share the core under Embassy's executor. Each part checks its results.

#![no_std]
#![no_main]

mod costs;
mod device;
mod sharing;
mod stopping;

use embassy_executor::Spawner;
use rvjit::{Config, Target};
use rvjit_firmware::{Exit, board, exit, or_explain, ram};
use rvjit_wasm::Module;
use rvjit_wasm::plugin::{Lent, Plugin, Settings, Stack};

use device::Device;

macro_rules! module {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".wasm"))
    };
}

const SPINNER: &[u8] = module!("spinner");
const BLINKERS: [&[u8]; 2] = [module!("blinker-1"), module!("blinker-2")];
const PROBE: &[u8] = module!("probe");

const MARCH: &str = if cfg!(target_arch = "riscv64") { "rv64gc" } else { "rv32imac" };

/// The RAM for one plug-in at a time.
struct Slot {
    code: &'static mut [u8],
    memory: &'static mut [u8],
    state: &'static mut [u8],
    workspace: &'static mut [u8],
}

impl Slot {
    fn new() -> Self {
        let [code, memory, state, workspace] = [8192, 1024, 2048, 8192].map(ram::take);
        Self { code, memory, state, workspace }
    }

    fn load(&mut self, wasm: &'static [u8], settings: Settings) -> Plugin<'_, Device> {
        let lent =
            Lent { code: board::code_memory(self.code), memory: self.memory, state: self.state };
        let config = Config::new(or_explain(Target::parse(MARCH)));
        let module = or_explain(Module::parse(wasm));
        or_explain(Plugin::load(&module, config, lent, self.workspace, settings))
    }
}

fn new_stack() -> Stack {
    Stack::new(ram::take(4096))
}

fn check<T: PartialEq + defmt::Format>(what: &str, got: T, expected: T) {
    defmt::println!("  {=str}: {}", what, got);
    if got != expected {
        defmt::println!("error: expected {}", expected);
        exit(Exit::Fault);
    }
}

#[embassy_executor::main(entry = "riscv_rt::entry")]
async fn main(spawner: Spawner) {
    costs::measure();
    stopping::run();
    sharing::run(spawner).await;
    defmt::println!("done");
    exit(Exit::Success)
}
