//! Ways to look at compiled code: a listing, a profile and an ELF file.

mod elf;
mod listing;
mod profile;

pub use elf::elf;
pub use listing::{assembly, listing};
pub use profile::profile;

use rvjit::{Address, FunctionId, Jit, Listing};

/// Everything in a `Jit`, with the names that its front end knows.
#[derive(Clone, Copy)]
pub struct Code<'a, 'j> {
    /// The compiler that holds the code.
    pub jit: &'a Jit<'j>,
    /// Names of functions. One that is left out is called `function_` and its number.
    pub functions: &'a [(String, FunctionId)],
    /// Names of addresses in the firmware.
    pub firmware: &'a [(String, u64)],
}

impl<'a> Code<'a, '_> {
    /// Every function that has code, in order of address.
    fn defined(&self) -> Vec<(String, Listing<'a>)> {
        let names: std::collections::HashMap<_, _> =
            self.functions.iter().rev().map(|(name, id)| (id.to_bits(), name)).collect();
        let named = |id: FunctionId| {
            // A name comes from the user's file, and must not reach a terminal as control codes.
            let name = names.get(&id.to_bits()).map(|name| name.escape_debug().to_string());
            Some((
                name.unwrap_or_else(|| format!("function_{}", id.to_bits())),
                self.jit.listing(id)?,
            ))
        };
        let mut functions: Vec<_> = self.jit.functions().filter_map(named).collect();
        functions.sort_by_key(|(_, listing)| listing.address());
        functions
    }

    /// The code memory from `address` on.
    fn bytes_from(&self, address: u64) -> &'a [u8] {
        let memory = self.jit.memory();
        let offset = Address::new(address).offset_from(memory.start());
        offset.and_then(|offset| memory.code().get(offset..)).unwrap_or_default()
    }
}
