//! A WebAssembly front end for [`rvjit`] that needs no heap.
//!
//! [`plugin::Plugin`] loads and calls a module without `unsafe`, and can pause it. It is built on
//! the low-level API, which the rest of this page is about.
//!
//! [`Module::parse`] finds the sections of a module, which stays where it is, usually in flash.
//! [`Module::instantiate`] validates and compiles it in one pass and sets up the guest's memory.
//! The [`Instance`] then gives an [`rvjit::Entry`] for each export that you want to call.
//!
//! | When RAM is short for | See |
//! |---|---|
//! | The module's code | [`Lazy`] compiles on the first call and evicts; [`Image`] compiles into flash |
//! | The memory that the module declares | [`Options::window`] |

#![no_std]
#![cfg_attr(
    not(test),
    deny(
        clippy::arithmetic_side_effects,
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::unreachable,
        clippy::unwrap_used
    )
)]

#[cfg(feature = "emulator")]
extern crate std;

mod build;
mod calls;
mod constants;
#[cfg(feature = "emulator")]
pub mod emulated;
mod error;
mod exports;
mod fingerprint;
mod flash;
mod function;
mod hints;
mod imports;
mod inspect;
mod instance;
mod instantiate;
mod lazy;
mod leaves;
mod limits;
mod link;
mod lookahead;
mod memory_routines;
mod module;
mod opcode;
mod options;
pub mod plugin;
mod reader;
mod region;
mod segments;
mod sort;
mod state;
mod tables;
mod translate;
mod trap;
mod types;
mod utf8;
pub mod wasi;
mod window;
mod workspace;

/// Whether reference types, table operations, tail calls and extended constants are linked.
const NEWER_PROPOSALS: bool = !cfg!(feature = "lean");
/// Whether short functions are built in the place of their calls.
const INLINES: bool = !cfg!(feature = "lean");

/// The crate whose traits [`Image::store`] takes.
pub use embedded_storage;
pub use error::{Error, Problem, Proposal};
pub use flash::{Attached, Image, StoreError};
pub use function::Function;
pub use imports::{Extern, Import, ImportType};
pub use inspect::{Export, FunctionName, LoadError};
pub use instance::{Global, Instance};
pub use lazy::Lazy;
pub use module::Module;
pub use options::Options;
pub use region::Region;
pub use trap::Trap;
pub use types::{FunctionType, GlobalType, Kind, Limits, MemoryType};
