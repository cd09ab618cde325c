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

pub mod abi;
mod address;
pub mod asm;
pub mod isa;
mod memory;
mod types;

pub use abi::{Abi, Convention, Signature};
pub use address::Address;
pub use asm::Assembler;
pub use isa::{Csr, Feature, Reg, RegisterClass, Target, TargetError};
pub use memory::{CodeMark, CodeMemory, PublishHook, Published, fence_i};
pub use types::Type;
