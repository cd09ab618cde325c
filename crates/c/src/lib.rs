//! rvjit for C. `include/rvjit.h` is generated from these files, and docs/c.md is the manual.
//!
//! # Safety
//! Every function has one contract: a pointer is null, or points to as much as its type and its
//! count say, for as long as the header says. Null, misalignment and numbers out of range are errors.

#![cfg_attr(target_os = "none", no_std)]
#![allow(non_camel_case_types, missing_docs, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "the contract is stated once, above")]
#![deny(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

pub mod assembler;
pub mod builder;
#[cfg_attr(target_os = "none", path = "cpu/native.rs")]
#[cfg_attr(not(target_os = "none"), path = "cpu/emulated.rs")]
/// cbindgen:ignore
mod cpu;
pub mod ebpf;
pub mod enums;
pub mod failure;
pub mod input;
pub mod jit;
pub mod side_exits;
pub mod wasm;
