//! Compiles the WebAssembly module in the request with stand-ins for its imports, and runs nothing.
//! It measures modules whose hosts are not here.

#![no_std]
#![no_main]

use rvjit::{Address, Jit, Type};
use rvjit_firmware::board::{self, GUEST_BYTES};
use rvjit_firmware::measure::{self, Report, Time};
use rvjit_firmware::request::Request;
use rvjit_firmware::{Exit, exit, or_refuse, ram};
use rvjit_wasm::{Extern, Import, ImportType, Module, Options, Region};

/// Where the imports pretend to be: in flash, out of the reach of `jal`.
const IMPORTS: Address = Address::new(0x4200_0000);

fn kept(types: impl ExactSizeIterator<Item = Type>) -> &'static [Type] {
    let list = ram::take(types.len() * size_of::<Type>()).as_mut_ptr().cast::<Type>();
    // SAFETY: the RAM is aligned, ours for good, and has room for every type.
    let count = types.enumerate().map(|(at, ty)| unsafe { list.add(at).write(ty) }).count();
    // SAFETY: that many have been written.
    unsafe { core::slice::from_raw_parts(list, count) }
}

fn stand_in(import: &Import<'_>) -> Option<Extern<'static>> {
    Some(match import.ty {
        ImportType::Function(ty) => {
            let (params, result) = (kept(ty.params()), ty.results().next());
            Extern::Function { address: IMPORTS, params, result, context: None }
        }
        ImportType::Table(size) => Extern::Table(size),
        ImportType::Memory(ty) => Extern::Memory(ty.pages()),
        ImportType::Global(ty) if ty.is_mutable() => {
            Extern::Variable { ty: ty.value_type(), address: IMPORTS }
        }
        ImportType::Global(ty) => Extern::Constant { ty: ty.value_type(), bits: 0 },
        _ => return None,
    })
}

#[riscv_rt::entry]
fn main() -> ! {
    let request = Request::read();
    let (code, workspace) = (ram::take_code(request.program.len()), measure::workspace(&request));
    let config = board::config(&request);
    let (outcome, compile) = measure::cost(|| {
        // As in the `wasm` image, borrowing keeps copies of the module off the stack.
        let parsed = Module::parse(request.program);
        let module = parsed.as_ref().map_err(|error| *error)?;
        let (guest, state) = (ram::take(GUEST_BYTES), ram::take(module.state_bytes()));
        let mut jit = Jit::new(config, board::code_memory(code), workspace);
        let options = Options::new().imports(&stand_in);
        let instance =
            module.instantiate(&mut jit, Region::native(guest), Region::native(state), &options);
        instance.map(|_| jit.memory().used())
    });
    let (code_bytes, workspace_bytes) = (or_refuse(outcome), measure::workspace_used(workspace));
    Report { run: Time::default(), compile, code_bytes, workspace_bytes }.log();
    exit(Exit::Success)
}
