//! The compiler object: its memory, its functions, and calls of them.

use crate::cpu::Cpu;
use crate::failure::{Failure, Outcome, rvjit_status};
use crate::input::{Stored, Types, list_mut, one, out, rvjit_function, rvjit_signature, text};
use ::rvjit::{Address, Builder, Config, Entry, FunctionId, Jit, Target};
use core::ffi::{c_char, c_void};

/// The size of an `rvjit`, in 64-bit words.
pub const RVJIT_WORDS: usize = 208;
/// The size of an `rvjit_entry`, in 64-bit words.
pub const RVJIT_ENTRY_WORDS: usize = 10;
/// For `rvjit_begin`: a function that was not declared.
pub const RVJIT_NEW: u32 = 0xffff_ffff;

/// A compiler. It must not move after `rvjit_init`.
#[repr(C)]
pub struct rvjit {
    opaque: [u64; RVJIT_WORDS],
}

/// A way to call a function and survive its traps. It must not move.
#[repr(C)]
pub struct rvjit_entry {
    opaque: [u64; RVJIT_ENTRY_WORDS],
}

/// What `rvjit_init` needs. The buffers are lent until `rvjit_deinit`.
#[repr(C)]
pub struct rvjit_options {
    /// Such as "rv32imac".
    isa: *const c_char,
    /// RAM that the core can write and run.
    code: *mut c_void,
    code_bytes: usize,
    workspace: *mut c_void,
    workspace_bytes: usize,
    /// Makes new code visible to instruction fetch. If it is null, `fence.i` does.
    publish: Option<unsafe extern "C" fn(code: *const c_void, bytes: usize)>,
}

pub(crate) type Publish = Option<unsafe extern "C" fn(*const c_void, usize)>;

/// It is reached by pointer, a field at a time, since `builder` borrows `jit` and that borrows `cpu`.
pub(crate) struct State {
    pub builder: Option<Builder<'static>>,
    /// The latest call's.
    pub failure: Option<Failure>,
    /// The first since `rvjit_begin`, for `rvjit_finish` to report.
    pub spoiled: Option<Failure>,
    jit: Option<Jit<'static>>,
    cpu: Option<Cpu>,
}

impl State {
    #[inline(always)]
    pub(crate) unsafe fn of(jit: *mut rvjit) -> Option<*mut State> {
        Stored::get(jit).ok()
    }
}

/// Does `work`, and keeps its failure for `rvjit_message`.
unsafe fn report(jit: *mut rvjit, work: impl FnOnce(*mut State) -> Outcome<()>) -> rvjit_status {
    let Some(state) = State::of(jit) else { return rvjit_status::RVJIT_BAD_ARGUMENT };
    let failure = work(state).err();
    let status = failure.as_ref().map_or(rvjit_status::RVJIT_OK, Failure::status);
    // How other code ended says nothing about the open function.
    let has_run = matches!(status, rvjit_status::RVJIT_TRAPPED | rvjit_status::RVJIT_FAULTED);
    if (*state).builder.is_some() && (*state).spoiled.is_none() && !has_run {
        (*state).spoiled.clone_from(&failure);
    }
    (*state).failure = failure;
    status
}

const NOT_READY: Failure = Failure::Argument("rvjit_init failed");

pub(crate) unsafe fn with_cpu(
    jit: *mut rvjit,
    work: impl FnOnce(&'static Cpu) -> Outcome<()>,
) -> rvjit_status {
    report(jit, |state| work((*state).cpu.as_ref().ok_or(NOT_READY)?))
}

pub(crate) unsafe fn with_jit(
    jit: *mut rvjit,
    work: impl FnOnce(&'static mut Jit<'static>, &'static Cpu) -> Outcome<()>,
) -> rvjit_status {
    report(jit, |state| {
        if (*state).builder.is_some() {
            return Err(Failure::Argument("a function is still open"));
        }
        work((*state).jit.as_mut().ok_or(NOT_READY)?, (*state).cpu.as_ref().ok_or(NOT_READY)?)
    })
}

/// Starts a compiler with no functions. `size` is `sizeof *jit`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_init(
    jit: *mut rvjit,
    size: usize,
    options: *const rvjit_options,
) -> rvjit_status {
    let empty = State { builder: None, failure: None, spoiled: None, jit: None, cpu: None };
    if size != size_of::<rvjit>() || Stored::put(jit, empty).is_err() {
        return rvjit_status::RVJIT_BAD_ARGUMENT;
    }
    report(jit, |state| {
        let options = one(options)?;
        let target = Target::parse(text(options.isa)?).map_err(Failure::Target)?;
        let code = list_mut(options.code.cast(), options.code_bytes)?;
        let workspace = list_mut(options.workspace.cast(), options.workspace_bytes)?;
        let (cpu, config) = Cpu::new(Config::new(target), options.publish)?;
        let memory = (*state).cpu.insert(cpu).code_memory(code)?;
        (*state).jit = Some(Jit::new(config, memory, workspace));
        Ok(())
    })
}

/// Ends the loan of the buffers. On a PC it frees the emulator.
#[no_mangle]
pub unsafe extern "C" fn rvjit_deinit(jit: *mut rvjit) {
    if let Some(state) = State::of(jit) {
        state.drop_in_place();
        let _ = Stored::<State>::clear(jit);
    }
}

/// Gives an id to a function that can be called before it is defined.
#[no_mangle]
pub unsafe extern "C" fn rvjit_declare(jit: *mut rvjit, function: *mut u32) -> rvjit_status {
    with_jit(jit, |jit, _| {
        out(function)?.write(jit.declare()?.to_bits());
        Ok(())
    })
}

/// Opens a declared function, or `RVJIT_NEW`, for the builder's calls.
#[no_mangle]
pub unsafe extern "C" fn rvjit_begin(
    jit: *mut rvjit,
    function: u32,
    signature: *const rvjit_signature,
) -> rvjit_status {
    let state = State::of(jit);
    let idle = state.filter(|&state| (*state).builder.is_none());
    let status = with_jit(jit, |jit, _| {
        let (state, types) = (state.ok_or(NOT_READY)?, Types::read(signature)?);
        (*state).builder = Some(match function {
            RVJIT_NEW => jit.function(&types.signature()),
            id => jit.define(FunctionId::from_bits(id), &types.signature()),
        });
        Ok(())
    });
    if let Some(state) = idle {
        (*state).spoiled.clone_from(&(*state).failure);
    }
    status
}

/// Closes the open function, and compiles it unless a call since `rvjit_begin` failed.
#[no_mangle]
pub unsafe extern "C" fn rvjit_finish(jit: *mut rvjit, function: *mut u32) -> rvjit_status {
    report(jit, |state| {
        let builder = (*state).builder.take();
        (*state).spoiled.take().map_or(Ok(()), Err)?;
        let (mut builder, function) = (builder.ok_or(Failure::NotBuilding)?, out(function)?);
        builder.check().map_err(Failure::Built)?;
        function.write(builder.finish()?.id().to_bits());
        Ok(())
    })
}

/// Gives up a function that is not running. Later code reuses its memory.
#[no_mangle]
pub unsafe extern "C" fn rvjit_free(jit: *mut rvjit, function: u32) -> rvjit_status {
    with_jit(jit, |jit, _| Ok(jit.free(FunctionId::from_bits(function))?))
}

/// Where a function is. On the device, one that cannot trap may be called there directly.
#[no_mangle]
pub unsafe extern "C" fn rvjit_address(
    jit: *mut rvjit,
    function: u32,
    address: *mut u64,
) -> rvjit_status {
    with_jit(jit, |jit, _| {
        jit.check_complete()?;
        let found = jit.address(FunctionId::from_bits(function));
        out(address)?.write(found.ok_or(Failure::Argument("the function is not defined"))?.get());
        Ok(())
    })
}

/// The address at which generated code calls a C function.
#[no_mangle]
pub unsafe extern "C" fn rvjit_firmware(
    jit: *mut rvjit,
    function: rvjit_function,
    signature: *const rvjit_signature,
    address: *mut u64,
) -> rvjit_status {
    with_cpu(jit, |cpu| {
        out(address)?
            .write(cpu.firmware(present(function)?, &Types::read(signature)?.signature())?.get());
        Ok(())
    })
}

pub(crate) fn present<F>(function: Option<F>) -> Outcome<F> {
    function.ok_or(Failure::Argument("a function pointer is null"))
}

/// The address at which generated code finds some memory, which is lent until `rvjit_deinit`.
#[no_mangle]
pub unsafe extern "C" fn rvjit_share(
    jit: *mut rvjit,
    memory: *mut c_void,
    bytes: usize,
    address: *mut u64,
) -> rvjit_status {
    with_cpu(jit, |cpu| {
        out(address)?.write(cpu.share(list_mut(memory.cast(), bytes)?)?.get());
        Ok(())
    })
}

/// Makes an entry to the code at `address`, which has this signature.
#[no_mangle]
pub unsafe extern "C" fn rvjit_entry_at(
    jit: *mut rvjit,
    address: u64,
    signature: *const rvjit_signature,
    entry: *mut rvjit_entry,
) -> rvjit_status {
    with_jit(jit, |jit, _| {
        Stored::<Entry>::clear(entry)?;
        Stored::put(
            entry,
            jit.entry(&Types::read(signature)?.signature())?.to(Address::new(address)),
        )
    })
}

pub(crate) unsafe fn run(
    cpu: &Cpu,
    entry: *mut rvjit_entry,
    values: *mut u64,
    count: usize,
    stack_bytes: usize,
) -> Outcome<()> {
    let entry: Entry = *Stored::get(entry)?;
    if count < entry.value_count() {
        return Err(Failure::Argument("there are too few values"));
    }
    cpu.call(&entry, list_mut(values, count)?, stack_bytes)
}

/// Calls an entry. `values` has the arguments' bits, and then the result's.
#[no_mangle]
pub unsafe extern "C" fn rvjit_run(
    jit: *mut rvjit,
    entry: *mut rvjit_entry,
    values: *mut u64,
    count: usize,
    stack_bytes: usize,
) -> rvjit_status {
    with_cpu(jit, |cpu| run(cpu, entry, values, count, stack_bytes))
}
