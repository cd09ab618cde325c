//! The wasmi interpreter, translating eagerly.

#![no_std]
#![no_main]

use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse};
use rvjit_peers::{peak_heap_bytes, start_heap};
use wasmi::{CompilationMode, Config, Engine, Instance, Module, Store, TypedFunc};

fn load(program: &[u8]) -> Result<(Store<()>, TypedFunc<(), i32>), wasmi::Error> {
    let engine = Engine::new(Config::default().compilation_mode(CompilationMode::Eager));
    let module = Module::new(&engine, program)?;
    let mut store = Store::new(&engine, ());
    let run = Instance::new(&mut store, &module, &[])?.get_typed_func(&store, "run")?;
    Ok((store, run))
}

#[riscv_rt::entry]
fn main() -> ! {
    start_heap();
    let request = Request::read();
    let (loaded, compile) = measure::cost(|| load(request.program));
    let (mut store, run) = or_refuse(loaded.map_err(|_| "wasmi refused the module"));
    let (result, run) = measure::time(|| run.call(&mut store, ()));
    measure::log_result((or_refuse(result.map_err(|_| "the module trapped")) as u32).into());
    let workspace_bytes = peak_heap_bytes();
    Report { run, compile, code_bytes: 0, workspace_bytes }.log();
    exit(Exit::Success)
}
