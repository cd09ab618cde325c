//! A JIT back end that fits inside RISC-V microcontroller firmware. It needs no `std` and no heap,
//! and has no path to a panic.
//!
//! Lend a [`Jit`] some [`CodeMemory`] and a workspace, describe a function to its [`Builder`], and
//! call the result:
//!
//! ```no_run
//! use rvjit::{CodeMemory, Config, Jit, Signature, Target, Type};
//!
//! let (mut code, mut workspace) = ([0; 256], [0; 2048]);
//! // SAFETY: this chip can fetch from `code`, and `fence.i` is all that it needs.
//! let memory = unsafe { CodeMemory::executable(&mut code, &rvjit::fence_i) };
//! let mut jit = Jit::new(Config::new(Target::RV32IMAC), memory, &mut workspace);
//!
//! let mut b = jit.function(&Signature::new(&[Type::I32], &[Type::I32]));
//! let x = b.param(0);
//! let square = b.mul(x, x);
//! b.ret(&[square]);
//! let id = b.finish()?.id();
//!
//! let square = jit.typed::<extern "C" fn(i32) -> i32>(id)?;
//! // SAFETY: the code is for this core, and touches no memory.
//! assert_eq!(unsafe { jit.call(square, (7,)) }?, 49);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! On a PC, the `Testbed` of the crate `rvjit-emulator` lends the memory and runs the code.
//!
//! | To | See |
//! |---|---|
//! | Choose the chip | [`Target`], [`Config`] |
//! | Build a function | [`Builder`], [`Unary`], [`Binary`], [`Condition`], [`Place`] |
//! | Use a chip's special instructions | [`Builtin`], [`Builder::builtin`] |
//! | Compile a dynamic language, or another CPU's code | [`Builder::side_exit_if`], [`Builder::link_roots`], [`Builder::patchable`], [`Builder::pinned`] |
//! | Call, replace or free functions | [`Jit`] |
//! | Compile on the first call, into a cache | [`Jit::defer`], [`Jit::make_room`] |
//! | Keep code in flash | [`Jit::storable`], [`ImageWriter`], [`StoredCode`] |
//! | Write instructions yourself | [`Assembler`], [`asm::TextAssembler`] |
//! | Pass C structs, or use another convention | [`Signature`], [`abi`] |
//! | Encode and disassemble | [`isa`] |
//!
//! # Cargo features
//!
//! An extension is built in only if its feature is on, so firmware pays for no other. The
//! features of extensions only add; the [`Target`] decides what is used.
//!
//! | Feature | Adds |
//! |---|---|
//! | `m`, `a`, `c`, `zicsr`, `zifencei` | Those extensions. They are the default. |
//! | `rv64`, `e` | The other base instruction sets |
//! | `f`, `d`, `zba`, `zbb`, `zcmp`, ... | The extension of that name |
//! | `packed-simd` | The drafts of the P extension |
//! | `portable-builtins` | Expansions of builtins for cores that lack their instructions |
//! | `extra-builtins` | Builtins for CSRs, and for 8- and 16-bit rotations and swaps |
//! | `full` | All of the above |
//! | `lean` | Leaves out the [optional passes](Config::optimize): less flash, slower code |
//! | `defmt` | `defmt::Format` for the public types |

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
        crate::trace::note(|| {
            #[allow(unused_imports)]
            use crate::trace::Piece;
            crate::trace::Event::$($event)*
        });
    };
}

/// Checks something that no input can make false. It does nothing except in the project's own
/// test builds on a host.
macro_rules! invariant {
    ($condition:expr, $($message:tt)*) => {
        #[cfg(all(debug_assertions, feature = "trace", not(target_os = "none")))]
        assert!($condition || crate::trace::has_failed(), $($message)*);
    };
}

pub mod abi;
mod address;
pub mod asm;
mod builtins;
pub mod careful;
mod compiler;
pub mod isa;
mod jit;
mod link;
#[cfg(doctest)]
mod manual;
mod memory;
pub mod misaligned;
mod raise;
mod roots;
mod routines;
#[cfg(not(target_os = "none"))]
#[doc(hidden)]
pub mod spec;
#[cfg(all(feature = "trace", not(target_os = "none")))]
#[doc(hidden)]
pub mod trace;
mod types;

pub use abi::{Abi, Convention};
pub use address::Address;
pub use asm::Assembler;
pub use builtins::{Builtin, BuiltinError, Intrinsic, Param, Prototype, has_builtin};
pub use compiler::{
    Access, Atomic, Binary, Builder, Callee, Compiled, Condition, Config, Diagnosis, Error,
    IntoValue, Label, Limit, Live, Operation, Patchable, Place, Results, Roots, Rounding, Sandbox,
    SandboxPlace, SideExit, Signature, Slot, Survivors, Targets, TrapCode, TrapRecord, Unary,
    Unpinnable, Value, Variable,
};
pub use isa::{Csr, Feature, Reg, RegisterClass, Target, TargetError};
pub use jit::{
    CallError, Entry, ExternFn, ImageWriter, Jit, Listing, Mark, Origin, Pointer, Returned, Scalar,
    StoredCode, StoredError, Trap, Typed, Unit,
};
#[cfg(all(feature = "trace", not(target_os = "none")))]
#[doc(hidden)]
pub use link::Census;
pub use link::{FunctionId, Hook, LinkError};
pub use memory::{CodeMark, CodeMemory, PublishHook, Published, fence_i};
pub use raise::TrapHandle;
pub use roots::RootList;
pub use routines::{Routine, Routines};
pub use types::Type;
