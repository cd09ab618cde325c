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
pub mod isa;
mod types;

pub use abi::{Abi, Convention, Signature};
pub use isa::{Csr, Feature, Reg, RegisterClass, Target, TargetError};
pub use types::Type;
