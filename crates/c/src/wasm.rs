//! WebAssembly plug-ins.

use crate::failure::{Failure, Outcome, rvjit_status};
use crate::input::{Stored, Types, list, list_mut, one, rvjit_signature, text};
use crate::jit::{run, rvjit, rvjit_entry, with_cpu, with_jit};
use ::rvjit::{Address, Entry, Type};
use ::rvjit_wasm::{Extern, Import, Instance, Module, Options, Region, Trap};
use core::ffi::{c_char, c_void};

/// The size of an `rvjit_wasm`, in 64-bit words.
pub const RVJIT_WASM_WORDS: usize = 32;

/// An instance of a module. It must not move.
#[repr(C)]
pub struct rvjit_wasm {
    opaque: [u64; RVJIT_WASM_WORDS],
}

/// A function that a module may import. Guest pointers come as offsets, which it must check.
#[repr(C)]
pub struct rvjit_import {
    module: *const c_char,
    name: *const c_char,
    /// From `rvjit_firmware`.
    address: u64,
    signature: *const rvjit_signature,
}

/// A module and its buffers, which are lent for as long as the instance is used.
#[repr(C)]
pub struct rvjit_wasm_options {
    module: *const c_void,
    module_bytes: usize,
    memory: *mut c_void,
    memory_bytes: usize,
    /// For globals and tables.
    state: *mut c_void,
    state_bytes: usize,
    imports: *const rvjit_import,
    import_count: usize,
    /// How many calls and loop trips each run may make. Zero is no limit.
    fuel: u32,
    /// How much stack each run may use.
    stack_bytes: usize,
}

struct Plugin {
    instance: Instance<'static>,
    state: *mut [u8],
    fuel: u32,
    stack_bytes: usize,
}

fn named(failure: Failure) -> Failure {
    match failure {
        Failure::Trap(code) => Trap::from_code(code).map_or(failure, Failure::WasmTrap),
        other => other,
    }
}

unsafe fn resolve(
    imports: &'static [rvjit_import],
    wanted: &Import<'_>,
) -> Option<Extern<'static>> {
    let is = |name, wanted| text(name).is_ok_and(|it| it == wanted);
    let found =
        imports.iter().find(|it| is(it.module, wanted.module) && is(it.name, wanted.name))?;
    let types = Types::read(found.signature).ok()?;
    // `read` has checked each byte, and the header numbers the types as `Type` does.
    const {
        assert!(
            size_of::<Type>() == 1
                && Type::I32 as u8 == 0
                && Type::I64 as u8 == 1
                && Type::F32 as u8 == 2
                && Type::F64 as u8 == 3
        )
    };
    let params = list((*found.signature).params.as_ptr().cast(), types.params().len()).ok()?;
    Some(Extern::Function {
        address: Address::new(found.address),
        params,
        result: types.result,
        context: None,
    })
}

/// Validates and compiles a module with all its checks, and runs its start function.
#[no_mangle]
pub unsafe extern "C" fn rvjit_wasm_load(
    jit: *mut rvjit,
    wasm: *mut rvjit_wasm,
    options: *const rvjit_wasm_options,
) -> rvjit_status {
    with_jit(jit, |jit, cpu| {
        Stored::<Plugin>::clear(wasm)?;
        let it = one(options)?;
        let (bytes, imports) =
            (list(it.module.cast(), it.module_bytes)?, list(it.imports, it.import_count)?);
        let module = Module::parse(bytes).map_err(Failure::Wasm)?;
        let region = |bytes: *mut [u8]| Outcome::Ok(Region::new(&mut *bytes, cpu.share(bytes)?));
        let memory: *mut [u8] = list_mut(it.memory.cast(), it.memory_bytes)?;
        let state: *mut [u8] = list_mut(it.state.cast(), it.state_bytes)?;
        let resolve = |wanted: &Import<'_>| resolve(imports, wanted);
        let options = Options::new().imports(&resolve).module_address(cpu.constant(bytes)?);
        let options = if it.fuel == 0 { options } else { options.fuel(it.fuel) };
        let instance = module
            .instantiate(jit, region(memory)?, region(state)?, &options)
            .map_err(Failure::Wasm)?;
        if let Some(start) = instance.start() {
            let entry = start.entry(jit).map_err(Failure::Wasm)?;
            cpu.call(&entry, &mut [], it.stack_bytes).map_err(named)?;
        }
        Stored::put(wasm, Plugin { instance, state, fuel: it.fuel, stack_bytes: it.stack_bytes })
    })
}

/// Makes an entry to an exported function.
#[no_mangle]
pub unsafe extern "C" fn rvjit_wasm_export(
    jit: *mut rvjit,
    wasm: *mut rvjit_wasm,
    name: *const c_char,
    entry: *mut rvjit_entry,
) -> rvjit_status {
    with_jit(jit, |jit, _| {
        Stored::<Entry>::clear(entry)?;
        let function = (*Stored::<Plugin>::get(wasm)?).instance.function(text(name)?);
        let function = function.ok_or(Failure::Argument("the module has no such export"))?;
        Stored::put(entry, function.entry(jit).map_err(Failure::Wasm)?)
    })
}

/// Like `rvjit_run`, with the instance's fuel and stack.
#[no_mangle]
pub unsafe extern "C" fn rvjit_wasm_run(
    jit: *mut rvjit,
    wasm: *mut rvjit_wasm,
    entry: *mut rvjit_entry,
    values: *mut u64,
    count: usize,
) -> rvjit_status {
    with_cpu(jit, |cpu| {
        let plugin = &*Stored::<Plugin>::get(wasm)?;
        if plugin.fuel != 0 {
            plugin.instance.set_fuel(&mut *plugin.state, plugin.fuel).map_err(Failure::Wasm)?;
        }
        run(cpu, entry, values, count, plugin.stack_bytes).map_err(named)
    })
}
