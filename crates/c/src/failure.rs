//! Error codes, and their messages.

use crate::jit::{State, rvjit};
use ::rvjit::{BuiltinError, Diagnosis, Error, TargetError, TrapCode, asm::TextError};
use core::ffi::c_char;
use core::fmt::{self, Write};

/// How a call ended. `rvjit_message` says more.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum rvjit_status {
    RVJIT_OK,
    /// A null pointer, a wrong size, a bad enum, or a call out of order.
    RVJIT_BAD_ARGUMENT,
    RVJIT_WORKSPACE_FULL,
    RVJIT_CODE_FULL,
    /// The function, text, module or program is at fault.
    RVJIT_REFUSED,
    RVJIT_TRAPPED,
    /// On a PC: the code would have crashed a device.
    RVJIT_FAULTED,
}

pub(crate) type Outcome<T> = Result<T, Failure>;

/// It is kept as it came, so that only a program that asks for a message links the words.
#[derive(Clone)]
pub(crate) enum Failure {
    Argument(&'static str),
    NotBuilding,
    Target(TargetError),
    Compiler(Error),
    Built(Diagnosis),
    Builtin(BuiltinError),
    Text(TextError),
    Wasm(rvjit_wasm::Error),
    Ebpf(rvjit_ebpf::Error),
    Trap(TrapCode),
    WasmTrap(rvjit_wasm::Trap),
    EbpfTrap(rvjit_ebpf::TrapKind),
    #[cfg(not(target_os = "none"))]
    Fault(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Compiler(error)
    }
}

impl Failure {
    pub(crate) fn status(&self) -> rvjit_status {
        use rvjit_status::*;
        match self {
            Self::Argument(_) | Self::NotBuilding | Self::Target(_) => RVJIT_BAD_ARGUMENT,
            Self::Compiler(error)
            | Self::Built(Diagnosis { error, .. })
            | Self::Wasm(rvjit_wasm::Error::Compile { error, .. })
            | Self::Ebpf(rvjit_ebpf::Error::Compiler(error)) => match error {
                Error::WorkspaceFull => RVJIT_WORKSPACE_FULL,
                Error::CodeMemoryFull => RVJIT_CODE_FULL,
                _ => RVJIT_REFUSED,
            },
            Self::Builtin(_) | Self::Text(_) | Self::Wasm(_) | Self::Ebpf(_) => RVJIT_REFUSED,
            Self::Trap(_) | Self::WasmTrap(_) | Self::EbpfTrap(_) => RVJIT_TRAPPED,
            #[cfg(not(target_os = "none"))]
            Self::Fault(_) => RVJIT_FAULTED,
        }
    }

    fn describe(&self, out: &mut Message<'_>) -> fmt::Result {
        let reason: &dyn fmt::Display = match self {
            Self::Argument(it) => it,
            Self::NotBuilding => &"no function is open",
            Self::Target(it) => it,
            Self::Compiler(it) => it,
            Self::Built(it) => it,
            Self::Builtin(it) => it,
            Self::Text(it) => it,
            Self::Wasm(it) => it,
            Self::Ebpf(it) => it,
            Self::Trap(code) => return write!(out, "trap {}", code.get()),
            Self::WasmTrap(it) => it,
            Self::EbpfTrap(it) => it,
            #[cfg(not(target_os = "none"))]
            Self::Fault(it) => it,
        };
        write!(out, "{reason}")
    }
}

/// Drops what does not fit.
struct Message<'a>(core::slice::IterMut<'a, u8>);

impl Write for Message<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().zip(&mut self.0).for_each(|(from, to)| *to = from);
        Ok(())
    }
}

/// Writes why the latest call failed, cut to `size` bytes with its terminator, and returns it.
#[no_mangle]
pub unsafe extern "C" fn rvjit_message(
    jit: *mut rvjit,
    buffer: *mut c_char,
    size: usize,
) -> *const c_char {
    let Ok([bytes @ .., end]) = crate::input::list_mut(buffer.cast::<u8>(), size) else {
        return &0;
    };
    bytes.fill(0);
    *end = 0;
    let mut out = Message(bytes.iter_mut());
    let _ = match State::of(jit).map(|state| &(*state).failure) {
        Some(Some(failure)) => failure.describe(&mut out),
        Some(None) => Ok(()),
        None => out.write_str("the rvjit is null, moved, of the wrong size or not initialised"),
    };
    buffer
}

/// The code of the trap that ended the latest `rvjit_run`, or zero.
#[no_mangle]
pub unsafe extern "C" fn rvjit_trap_code(jit: *mut rvjit) -> u8 {
    match State::of(jit).map(|state| &(*state).failure) {
        Some(Some(Failure::Trap(code))) => code.get(),
        _ => 0,
    }
}
