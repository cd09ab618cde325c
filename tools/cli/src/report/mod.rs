//! Ways to look at compiled code: a listing, a summary, a profile and an ELF file.

mod dump;
mod elf;
mod profile;
mod purpose;
mod summary;

pub use dump::dump;
pub use elf::elf;
pub use profile::profile;
pub use rvjit_ir::listing::{Code, assembly, listing};
pub use summary::summary;
