//! eBPF programs.

use crate::failure::{Failure, rvjit_status};
use crate::input::{Stored, list, list_mut, out, text};
use crate::jit::{rvjit, with_cpu, with_jit};
use core::ffi::{c_char, c_void};
use ::rvjit_ebpf::{ObjectFile, Options, Program, Region, State, TrapKind};

/// The size of an `rvjit_ebpf`, in 64-bit words.
pub const RVJIT_EBPF_WORDS: usize = 12;

/// A compiled program. It must not move.
#[repr(C)]
pub struct rvjit_ebpf {
    opaque: [u64; RVJIT_EBPF_WORDS],
}

/// Compiles the program `name` of an object file, or raw bytecode if `name` is null.
#[no_mangle]
pub unsafe extern "C" fn rvjit_ebpf_load(
    jit: *mut rvjit,
    program: *mut rvjit_ebpf,
    bytes: *const c_void,
    size: usize,
    name: *const c_char,
) -> rvjit_status {
    with_jit(jit, |jit, _| {
        Stored::<Program>::clear(program)?;
        let (bytes, options) = (list(bytes.cast(), size)?, Options::new());
        let compiled = if name.is_null() {
            Program::compile(jit, bytes, &options)
        } else {
            let file = ObjectFile::parse(bytes).map_err(Failure::Ebpf)?;
            Program::from_object(jit, &file, text(name)?, &options)
        };
        Stored::put(program, compiled.map_err(Failure::Ebpf)?)
    })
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
        let (program, result) = (*Stored::<Program>::get(program)?, out(result)?);
        let stack_bytes = size_of_val(list_mut(stack, stack_words)?);
        if stack_bytes < program.stack_bytes() {
            return Err(Failure::Argument("the program needs more stack"));
        }
        let stack = list_mut(stack.cast::<u8>(), stack_bytes)?;
        let (memory, stack) =
            (cpu.share(list_mut(memory.cast(), memory_bytes)?)?, cpu.share(stack)?);
        let mut state = State::new();
        state.grant(Region::MEMORY, memory, memory_bytes, true);
        state.grant(Region::STACK, stack, stack_bytes, true);
        state.set_fuel(fuel);
        let outcome = cpu.call(&program.entry(), state.values(), usize::MAX);
        [memory, stack].into_iter().for_each(|it| cpu.unshare(it));
        result.write(state.result());
        outcome.map_err(|failure| match failure {
            Failure::Trap(code) => Failure::EbpfTrap(TrapKind::of(code)),
            other => other,
        })
    })
}
