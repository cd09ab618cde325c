//! Checks `rvjit-wasm` on the strict emulator against programs and answers from outside.

#[cfg(feature = "peers")]
mod campaign;
#[cfg(feature = "peers")]
mod export;
mod judge;
#[cfg(feature = "peers")]
mod leaves;
#[cfg(feature = "peers")]
pub mod mutate;
mod profile;
#[cfg(feature = "peers")]
mod reference;
#[cfg(feature = "peers")]
pub mod smith;
#[cfg(feature = "peers")]
pub mod structured;
#[cfg(feature = "peers")]
pub mod suite;
mod supported;

pub use judge::judge;
pub use profile::{PROFILES, Profile};
