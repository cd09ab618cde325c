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

pub mod isa;

pub use isa::{Csr, Feature, Reg, RegisterClass, Target, TargetError};
