//! eBPF programs.

use crate::failure::{Failure, rvjit_status};
use crate::input::{Stored, list, list_mut, one, out, text};
use crate::jit::{present, rvjit, with_cpu, with_jit};
use ::rvjit::Address;
use ::rvjit_ebpf::{
    Caller, Globals, Helper, ObjectFile, Options, Program, Region, State, TrapKind,
};
use core::ffi::{c_char, c_void};

/// The size of an `rvjit_ebpf`, in 64-bit words.
pub const RVJIT_EBPF_WORDS: usize = 40;
/// The most helpers that one program is offered.
pub const RVJIT_MAX_HELPERS: usize = 16;

/// A compiled program. It must not move.
#[repr(C)]
pub struct rvjit_ebpf {
    opaque: [u64; RVJIT_EBPF_WORDS],
}

/// The running program, as a helper sees it.
pub struct rvjit_ebpf_caller {
    _opaque: (),
}

/// A C function that programs may call by number. It gets `r1` to `r5`, and returns `r0`.
#[repr(C)]
pub struct rvjit_ebpf_helper {
    id: u32,
    function: Option<
        unsafe extern "C" fn(
            caller: *mut rvjit_ebpf_caller,
            r1: u64,
            r2: u64,
            r3: u64,
            r4: u64,
            r5: u64,
        ) -> u64,
    >,
}

/// A program and its buffers, which are lent for as long as it is used.
#[repr(C)]
pub struct rvjit_ebpf_options {
    bytes: *const c_void,
    size: usize,
    /// The program in an object file, or null for raw bytecode.
    name: *const c_char,
    /// For an object file's variables and maps.
    storage: *mut u64,
    storage_words: usize,
    helpers: *const rvjit_ebpf_helper,
    helper_count: usize,
}

struct Loaded {
    program: Program,
    /// An object file, and where generated code finds it and its storage.
    file: Option<(ObjectFile<'static>, [Address; 2])>,
}

/// Checks and compiles a program, and gives an object file's variables their first values.
#[no_mangle]
pub unsafe extern "C" fn rvjit_ebpf_load(
    jit: *mut rvjit,
    program: *mut rvjit_ebpf,
    options: *const rvjit_ebpf_options,
) -> rvjit_status {
    with_jit(jit, |jit, cpu| {
        Stored::<Loaded>::clear(program)?;
        let it = one(options)?;
        let mut helpers = [Helper::at(0, Address::new(0)); RVJIT_MAX_HELPERS];
        let helpers = helpers
            .get_mut(..it.helper_count)
            .ok_or(Failure::Argument("there are too many helpers"))?;
        for (to, from) in helpers.iter_mut().zip(list(it.helpers, it.helper_count)?) {
            *to = Helper::at(from.id, Address::of(present(from.function)? as *const ()));
        }
        if cfg!(not(target_os = "none")) && !helpers.is_empty() {
            return Err(Failure::Argument("helpers run only on the device"));
        }
        let (bytes, options) = (list(it.bytes.cast(), it.size)?, Options::new().helpers(helpers));
        let (compiled, file) = if it.name.is_null() {
            (Program::compile(jit, bytes, &options), None)
        } else {
            let file = ObjectFile::parse(bytes).map_err(Failure::Ebpf)?;
            let storage: *mut [u64] = list_mut(it.storage, it.storage_words)?;
            Globals::new(&file, &mut *storage).map_err(Failure::Ebpf)?;
            let shared =
                core::ptr::slice_from_raw_parts_mut(storage.cast(), size_of_val(&*storage));
            let places = [cpu.constant(bytes)?, cpu.share(shared)?];
            (Program::from_object(jit, &file, text(it.name)?, &options), Some((file, places)))
        };
        Stored::put(program, Loaded { program: compiled.map_err(Failure::Ebpf)?, file })
    })
}

/// For a helper: where `size` bytes at a program's `address` are, or null if it may not reach them.
#[no_mangle]
pub unsafe extern "C" fn rvjit_ebpf_bytes(
    caller: *mut rvjit_ebpf_caller,
    address: u64,
    size: u64,
    to_write: bool,
) -> *mut c_void {
    let found = caller.cast::<Caller>().as_mut().and_then(|caller| match to_write {
        true => caller.bytes_mut(address, size).map(<[u8]>::as_mut_ptr),
        false => caller.bytes(address, size).map(|bytes| bytes.as_ptr().cast_mut()),
    });
    found.unwrap_or_default().cast()
}

/// Runs a program for about `fuel` instructions at most, with `r1` pointing to `memory`.
/// `stack` has 64 words, or 512 for a program with local calls.
#[no_mangle]
pub unsafe extern "C" fn rvjit_ebpf_run(
    jit: *mut rvjit,
    program: *mut rvjit_ebpf,
    memory: *mut c_void,
    memory_bytes: usize,
    stack: *mut u64,
    stack_words: usize,
    fuel: u32,
    result: *mut u64,
) -> rvjit_status {
    with_cpu(jit, |cpu| {
        let (Loaded { program, file }, result) = (&*Stored::get(program)?, out(result)?);
        let stack_bytes = size_of_val(list_mut(stack, stack_words)?);
        if stack_bytes < program.stack_bytes() {
            return Err(Failure::Argument("the program needs more stack"));
        }
        let stack = list_mut(stack.cast::<u8>(), stack_bytes)?;
        let memory = list_mut(memory.cast(), memory_bytes)?;
        let mut state = State::new();
        if let Some((file, [file_at, storage_at])) = file {
            state.grant_globals(file, *file_at, *storage_at);
        }
        state.set_fuel(fuel);
        let outcome = cpu.lending(memory, |memory| {
            cpu.lending(stack, |stack| {
                state.grant(Region::MEMORY, memory, memory_bytes, true);
                state.grant(Region::STACK, stack, stack_bytes, true);
                cpu.call(&program.entry(), state.values(), usize::MAX)
            })
        });
        result.write(state.result());
        outcome.map_err(|failure| match failure {
            Failure::Trap(code) => Failure::EbpfTrap(TrapKind::of(code)),
            other => other,
        })
    })
}
