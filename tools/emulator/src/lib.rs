//! A strict RISC-V interpreter for testing generated code on a PC.
//!
//! [`Testbed`] runs the code of an [`rvjit::Jit`], and is the place to start.
//!
//! [`Machine`] is one core with its memory. It refuses what real chips refuse and other emulators
//! let through: instructions outside the ISA, reserved encodings, unpublished code, misaligned
//! access, and calls that break their convention. It counts the [`Cycles`] of an in-order core.
//! Its decoder is written from the ISA manual and
//! takes nothing from rvjit's tables, so that a mistake in one shows against the other.
//!
//! ```
//! use rvjit_emulator::Machine;
//!
//! let mut machine = Machine::new("rv32imac".parse()?);
//! let add = machine.load_code(&[0x2e, 0x95, 0x82, 0x80])?; // add a0, a0, a1; ret
//! assert_eq!(machine.call(add, &[40, 2])?, 42);
//! assert_eq!((machine.instructions(), machine.cycles()), (2, 3));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod atomic;
mod bits;
mod calls;
mod careful;
mod crypto;
mod csr;
mod cycles;
mod decode;
mod execute;
mod fault;
mod float;
mod host;
mod instruction;
mod isa;
mod landing;
mod lent;
mod machine;
mod memory;
mod packed;
mod publisher;
mod register;
mod testbed;
mod vendor;

pub use calls::CallRules;
pub use cycles::Cycles;
pub use fault::{Cause, Fault};
pub use host::{HostResult, Word};
pub use isa::{Isa, IsaError};
pub use machine::Machine;
pub use memory::MapError;
pub use publisher::Publisher;
pub use register::Register;
pub use testbed::{Buffers, Stop, Testbed};
