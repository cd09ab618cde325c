//! WebAssembly binaries.

use super::wasi;
use crate::Failure;
use crate::input::Input;
use crate::session::Session;
use rvjit::{Address, FunctionId, Type};
use rvjit_wasm::emulated::{Guest, Stop};
use rvjit_wasm::{Error, Extern, Import, ImportType, Instance, Module, Options, Problem};
use std::cell::RefCell;
use std::collections::HashMap;

/// How far `memory.grow` can go, unless the memory starts larger.
const MEMORY_BYTES: u64 = 256 << 20;
/// Where a listing pretends that imports are: in flash, out of the reach of `jal`.
const IMPORTS: Address = Address::new(0x4200_0000);
const IMPORT_STRIDE: usize = 8;

pub fn load(input: &Input, session: &mut Session) -> Result<Vec<u64>, Failure> {
    if session.invocation.as_ref().is_some_and(|invocation| invocation.memory.is_some()) {
        return Err(Failure::usage("--memory is for eBPF programs; a module has its own memory"));
    }
    let imports = RefCell::new(Vec::new());
    let refuse = |error| {
        let reason = match (error, imports.borrow().last()) {
            (Error::Refused { problem: Problem::UnknownImport, .. }, Some((name, _))) => {
                format!("the module imports `{name}`, and `rvjit run` has nothing to link it to")
            }
            (Error::Refused { problem: Problem::IncompatibleImport, .. }, Some((name, _))) => {
                format!("`{name}` is beyond the limits on imports: 31 parameters and one result")
            }
            _ => error.to_string(),
        };
        Failure::refused(format!("{}: {reason}", input.name))
    };
    let only_compiles = session.invocation.is_none();
    let resolve = |import: &Import<'_>| {
        let mut imports = imports.borrow_mut();
        let address = IMPORTS.plus(imports.len() * IMPORT_STRIDE);
        let name = format!("{}.{}", import.module, import.name);
        imports.push((name.escape_debug().to_string(), address.get()));
        stand_in(import.ty, address).filter(|_| only_compiles)
    };

    let module = Module::parse(&input.bytes).map_err(refuse)?;
    let options = Options::new().checked(!session.unchecked).positions(true).imports(&resolve);
    let memory_bytes = module.memory().map_or(0, |_| module.memory_bytes().max(MEMORY_BYTES));
    let window =
        session.window.map(|(bytes, stack_bytes)| (module.window_start(stack_bytes), bytes));
    let (options, memory_bytes) = match window {
        Some((start, bytes)) => (options.window(start), bytes.into()),
        None => (options, memory_bytes),
    };
    session.regions = regions(&module, window);
    if wasi::is_wanted(&module, session) {
        let start = window.map(|(start, _)| start);
        return wasi::run(input, &module, memory_bytes as usize, start, session)
            .map(|()| Vec::new());
    }
    let (bed, jit) = (&mut session.bed, &mut session.jit);
    let mut guest = Guest::without_entries(bed, jit, &module, memory_bytes as usize, options)
        .map_err(refuse)?;
    session.functions.extend(function_names(guest.instance()));
    session.firmware.extend(imports.borrow().iter().cloned());

    let Some(invocation) = &session.invocation else { return Ok(Vec::new()) };
    let exports: Vec<_> = guest.instance().functions().collect();
    let (name, function) = exports[invocation.find(exports.iter().map(|&(name, _)| name))?];
    let params: Vec<Type> = function.ty().params().collect();
    let arguments = invocation.arguments(&params, jit.config().target())?;
    guest.add_entry(jit, name, function).map_err(refuse)?;
    let results = guest.start().and_then(|()| guest.call(name, &arguments));
    let position = |offset| format!("byte {offset:#x} of {}", input.name);
    results.map_err(|stop| match stop {
        Stop::Trap(trap, address) => {
            let stop = rvjit_emulator::Stop::Trap { code: trap.code(), address };
            session.stopped_as(&trap.to_string(), &stop, position)
        }
        Stop::Fault(fault) => session.stopped(fault.into(), position),
        other => Failure::refused(other),
    })
}

/// What firmware lends an instance, with a `window` of this start and size.
fn regions(module: &Module<'_>, window: Option<(u32, u32)>) -> Vec<(&'static str, u64, String)> {
    let declared = module.memory_bytes();
    let maximum = module
        .memory()
        .map(|ty| ty.pages().maximum.map(|pages| u64::from(pages) * u64::from(ty.page_bytes())));
    let (bytes, note) = match (window, maximum) {
        (_, None) => (0, "the module has none".into()),
        (Some((start, bytes)), _) => {
            (bytes.into(), format!("a window from {start:#x}, of {declared} declared"))
        }
        (None, Some(Some(most))) => (declared, format!("at the start; it may grow to {most}")),
        (None, Some(None)) => (declared, "at the start; it may grow".into()),
    };
    let state_note = "globals, the table and an index".into();
    vec![("state", module.state_bytes() as u64, state_note), ("memory", bytes, note)]
}

/// Each function under a name that it is exported as, or else by its index.
fn function_names(instance: &Instance<'_>) -> Vec<(String, FunctionId)> {
    let exported: HashMap<_, _> =
        instance.functions().map(|(name, one)| (one.id(), name)).collect();
    let name = |(index, id)| match exported.get(&id) {
        Some(name) => (name.to_string(), id),
        None => (format!("func{index}"), id),
    };
    instance.function_ids().enumerate().map(name).collect()
}

/// Something of the right type, which is enough for a listing.
fn stand_in(ty: ImportType<'_>, address: Address) -> Option<Extern<'static>> {
    Some(match ty {
        ImportType::Function(ty) => {
            let params = ty.params().collect::<Vec<_>>().leak();
            Extern::Function { address, params, result: ty.results().next(), context: None }
        }
        ImportType::Table(size) => Extern::Table(size),
        ImportType::Memory(ty) => Extern::Memory(ty.pages()),
        ImportType::Global(ty) if ty.is_mutable() => {
            Extern::Variable { ty: ty.value_type(), address }
        }
        ImportType::Global(ty) => Extern::Constant { ty: ty.value_type(), bits: 0 },
        _ => return None,
    })
}
