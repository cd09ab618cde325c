//! An eBPF JIT for RISC-V microcontrollers: RFC 9669 without the legacy packet loads.
//! It takes raw bytecode, or an [`ObjectFile`] with its maps and variables.
//!
//! There is no verifier to satisfy. A program's memory accesses are checked as it runs, against
//! the regions that its [`Context`] grants, and its loops are bounded by fuel.
//!
//! ```no_run
//! use rvjit_ebpf::{Context, Options, Program};
//!
//! # fn filter(jit: &mut rvjit::Jit, bytecode: &[u8], packet: &mut [u8])
//! # -> Result<u64, Box<dyn std::error::Error>> {
//! let program = Program::compile(jit, bytecode, &Options::new())?;
//! let mut stack = [0; 64];
//! let mut context = Context::new(&mut stack);
//! // SAFETY: the Jit's memory is executable, and the code has not been released.
//! let verdict = unsafe { program.run(&mut context, packet) }?;
//! # Ok(verdict) }
//! ```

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

mod context;
mod error;
mod facts;
mod functions;
mod instruction;
mod maps;
mod object;
mod options;
mod program;
mod standard;
mod state;
mod targets;
mod translate;

pub use context::{Caller, Context};
pub use error::{Error, FileProblem, MapProblem, Name, Problem, Trap, TrapKind};
pub use functions::{MAX_FUNCTIONS, MAX_INSTRUCTIONS};
pub use maps::{Map, MapError};
pub use object::{
    Globals, MAX_FILE_BYTES, MAX_MAPS, MAX_SECTIONS, MAX_STORAGE_BYTES, MAX_SYMBOLS, ObjectFile,
};
pub use options::{Helper, HelperFn, Object, Options};
pub use program::Program;
pub use standard::{CoreMemory, MAX_LINE_BYTES, StandardHelper};
pub use state::{FRAME_BYTES, Region, State};
