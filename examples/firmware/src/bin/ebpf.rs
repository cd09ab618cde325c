//! Compiles and runs the eBPF program in the request, and measures both.

#![no_std]
#![no_main]

use rvjit::Jit;
use rvjit_ebpf::{Caller, Context, Error, Globals, Helper, ObjectFile, Options, Program};
use rvjit_firmware::board;
use rvjit_firmware::measure::{self, Report};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_explain, ram};

/// The one helper that the public conformance suite calls.
extern "C" fn first_argument(_: &mut Caller, first: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    first
}

fn log(line: &[u8]) {
    defmt::println!("log {=[u8]:a}", line.strip_suffix(b"\n").unwrap_or(line));
}

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let config = board::config(&request);
    let (code, workspace) = (ram::take_code(request.program.len()), measure::workspace(&request));
    let helpers = [Helper::new(5, first_argument)];
    let options = Options::new().helpers(&helpers).bounds_checks(!request.unchecked);

    let mut object = None;
    let (compiled, compile) = measure::cost(|| {
        let mut jit = Jit::new(config, board::code_memory(code), workspace);
        let program = if request.program.starts_with(b"\x7fELF") {
            let file = &*object.insert(ObjectFile::parse(request.program)?);
            let mut names = file.programs();
            let only = names.next().filter(|_| request.name == "run" && names.next().is_none());
            Program::from_object(&mut jit, file, only.unwrap_or(request.name), &options)
        } else {
            Program::compile(&mut jit, request.program, &options)
        }?;
        Ok::<_, Error>((program, jit.memory().used()))
    });
    let (program, code_bytes) = or_explain(compiled);

    let memory = ram::take(request.memory.len());
    memory.iter_mut().zip(request.memory).for_each(|(to, from)| *to = *from);
    let mut stack = [0; 512];
    let mut context = Context::new(&mut stack);
    if let Some(file) = &object {
        // SAFETY: any bytes make valid words.
        let (_, storage, _) = unsafe { ram::take(file.storage_bytes()).align_to_mut() };
        context.set_globals(or_explain(Globals::new(file, storage)));
        context.set_log(log);
    }
    // SAFETY: the code is for this core. With `--unchecked` the user vouches for the program.
    let (outcome, run) = measure::time(|| unsafe { program.run(&mut context, memory) });
    measure::log_result(outcome.unwrap_or_else(|trap| board::stop_at(trap.address, trap.kind)));
    let workspace_bytes = measure::workspace_used(workspace);
    Report { run, compile, code_bytes, workspace_bytes }.log();
    exit(Exit::Success)
}
