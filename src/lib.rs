//! A JIT back end that fits inside RISC-V microcontroller firmware.

#![no_std]
#![cfg_attr(
    not(test),
    deny(
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::unreachable,
        clippy::unwrap_used
    )
)]

#[cfg(all(feature = "trace", not(target_os = "none")))]
extern crate std;

/// Adds an event to the trace, in a build that has one.
macro_rules! trace {
    ($($event:tt)*) => {
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::trace::note(|| crate::trace::Event::$($event)*);
    };
}

pub mod abi;
mod address;
pub mod asm;
mod compiler;
pub mod isa;
mod jit;
mod link;
#[cfg(doctest)]
mod manual;
mod memory;
mod routines;
#[cfg(all(feature = "trace", not(target_os = "none")))]
#[doc(hidden)]
pub mod trace;
mod types;

pub use abi::{Abi, Convention};
pub use address::Address;
pub use asm::Assembler;
pub use compiler::{
    Access, Atomic, Binary, Builder, Callee, Condition, Config, Error, Label, Limit, Operation,
    Place, Results, Signature, Slot, TrapCode, TrapRecord, Unary, Value, Variable,
};
pub use isa::{Csr, Feature, Reg, RegisterClass, Target, TargetError};
pub use jit::{
    CallError, Entry, ExternFn, Jit, Listing, Mark, Origin, Pointer, Returned, Scalar, StoredCode,
    StoredError, Trap, Typed,
};
pub use link::{Compiled, FunctionId, LinkError};
pub use memory::{CodeMark, CodeMemory, PublishHook, Published, fence_i};
pub use routines::{Routine, Routines};
pub use types::Type;
