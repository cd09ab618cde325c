//! The Silverfir-nano JIT.

#![no_std]
#![no_main]

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse, ram};
use rvjit_peers::{peak_heap_bytes, start_heap};
use sf_nano_core::{Config, Engine, Func, Instance, Value};

const CODE_BYTES: usize = 16 << 20;
const GUEST_STACK_BYTES: usize = 64 * 1024;

static CODE_END: AtomicUsize = AtomicUsize::new(0);

#[unsafe(no_mangle)]
extern "C" fn sf_os_alloc_executable(_capacity: usize) -> *mut u8 {
    ram::take_code(CODE_BYTES).as_mut_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn sf_os_free_executable(_: *mut u8, _: usize) {}

#[unsafe(no_mangle)]
extern "C" fn sf_os_begin_write_executable(_: *mut u8, _: usize) {}

#[unsafe(no_mangle)]
extern "C" fn sf_os_finish_write_executable(_: *mut u8, _: usize, start: usize, len: usize) {
    CODE_END.fetch_max(start + len, Relaxed);
    riscv::asm::fence_i();
}

fn load(program: &[u8]) -> Option<(Instance, Func)> {
    let config = Config::new()
        .code_arena_bytes(CODE_BYTES)
        .wasm_memory_max_pages(64)
        .wasm_stack_bytes(GUEST_STACK_BYTES)
        .compiler_ram_budget_bytes(u32::MAX);
    let instance = Instance::new(&Engine::new(config).ok()?, program, &[]).ok()?;
    let run = instance.get_func("run")?;
    Some((instance, run))
}

#[riscv_rt::entry]
fn main() -> ! {
    start_heap();
    let request = Request::read();
    let (loaded, compile) = measure::cost(|| load(request.program));
    let (mut instance, run) = or_refuse(loaded.ok_or("Silverfir-nano refused the module"));
    let workspace_bytes = peak_heap_bytes();
    let mut results = [Value::I32(0)];
    let (outcome, run) = measure::time(|| instance.call(&run, &[], &mut results));
    or_refuse(outcome.map_err(|_| "the module trapped"));
    if let [Value::I32(result)] = results {
        measure::log_result((result as u32).into());
    }
    Report { run, compile, code_bytes: CODE_END.load(Relaxed), workspace_bytes }.log();
    exit(Exit::Success)
}
