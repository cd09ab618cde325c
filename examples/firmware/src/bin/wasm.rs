//! Compiles and runs the WebAssembly module in the request, and measures both.

#![no_std]
#![no_main]

use rvjit::{Config, Entry, Jit};
use rvjit_firmware::board::{self, GUEST_BYTES, GUEST_STACK_BYTES};
use rvjit_firmware::measure::{self, Report, Time};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_explain, ram};
use rvjit_wasm::{Error, Function, Instance, Module, Options, Region, Trap};

const MAX_VALUES: usize = 128;
/// An estimate of the workspace that is no further off than this is no cause of an error.
const ROUGHLY: usize = 512;

struct Ram {
    code: &'static mut [u8],
    workspace: &'static mut [u8],
    guest: &'static mut [u8],
}

#[derive(Default)]
struct Program {
    start: Option<Entry>,
    /// The export to run, and the way into it.
    function: Option<Function<'static>>,
    entry: Option<Entry>,
    wasm_ops: u32,
    code_bytes: usize,
    state_bytes: usize,
}

/// Everything from the first byte of the module until the call can be made.
fn compile(
    request: &Request,
    config: &Config,
    ram: &mut Ram,
    program: &mut Program,
) -> Result<(), Error> {
    // Borrowing these two results, rather than moving out of them, keeps copies off the stack.
    let parsed = Module::parse(request.program);
    let module = parsed.as_ref().map_err(|error| *error)?;
    program.state_bytes = module.state_bytes();
    let state = ram::take(program.state_bytes);
    let mut jit = Jit::new(*config, board::code_memory(ram.code), ram.workspace);
    let options = Options::new().checked(!request.unchecked);
    let instance =
        module.instantiate(&mut jit, Region::native(ram.guest), Region::native(state), &options);
    enter(instance.as_ref().map_err(|error| *error)?, &mut jit, request.name, program)
}

/// Fills in `program` where it is, since building one to return takes twice the stack.
#[inline(never)]
fn enter(
    instance: &Instance<'static>,
    jit: &mut Jit,
    name: &str,
    program: &mut Program,
) -> Result<(), Error> {
    if let Some(start) = &instance.start() {
        program.start = Some(start.entry(jit)?);
    }
    program.function = instance.function(name);
    if let Some(function) = &program.function {
        program.entry = Some(function.entry(jit)?);
    }
    program.wasm_ops = instance.instruction_count();
    program.code_bytes = jit.memory().used();
    Ok(())
}

fn advise_on_workspace(request: &Request) {
    let wanted = Module::parse(request.program).map_or(0, |module| module.workspace_bytes());
    if wanted > request.workspace_bytes.saturating_add(ROUGHLY) {
        defmt::println!("the module needs about {=usize} bytes of workspace", wanted);
    }
}

fn call(entry: Entry, values: &mut [u64; MAX_VALUES]) -> Time {
    // SAFETY: the code was compiled for this core, nothing else uses its memory or state, and
    // `main` checked the count of values. With `--unchecked` the user vouches for the module.
    let (outcome, time) = measure::time(|| unsafe { entry.call(values, GUEST_STACK_BYTES) });
    if let Err(trap) = outcome {
        match Trap::from_code(trap.code) {
            Some(reason) => board::stop_at(trap.address, reason),
            None => board::stop_at(trap.address, trap.code),
        }
    }
    time
}

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let config = board::config(&request);
    let mut ram = Ram {
        code: ram::take_code(request.program.len()),
        workspace: measure::workspace(&request),
        guest: ram::take(GUEST_BYTES),
    };
    let mut program = Program::default();
    let (outcome, compile) = measure::cost(|| compile(&request, &config, &mut ram, &mut program));
    if cfg!(feature = "explain") && outcome.is_err() {
        advise_on_workspace(&request);
    }
    or_explain(outcome);

    let Some((function, entry)) = program.function.zip(program.entry) else {
        defmt::println!("error: the module exports no function `{=str}`", request.name);
        exit(Exit::Refused)
    };
    let params = function.ty().params().len();
    if params != request.arguments().len() || entry.value_count() > MAX_VALUES {
        defmt::println!("error: `{=str}` takes {=usize} arguments", request.name, params);
        exit(Exit::Usage)
    }
    let mut values = [0; MAX_VALUES];
    if let Some(start) = program.start {
        call(start, &mut values);
    }
    values.iter_mut().zip(request.arguments()).for_each(|(value, bits)| *value = bits);
    let run = call(entry, &mut values);

    values.into_iter().take(function.ty().results().len()).for_each(measure::log_result);
    defmt::println!("wasm_ops {=u32}", program.wasm_ops);
    defmt::println!("state_bytes {=usize}", program.state_bytes);
    let workspace_bytes = measure::workspace_used(ram.workspace);
    Report { run, compile, code_bytes: program.code_bytes, workspace_bytes }.log();
    exit(Exit::Success)
}
