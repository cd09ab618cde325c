//! What compiled code has built in, besides the addresses that it uses.

use crate::imports::{Declared, Extern, Import, ImportEntry, ImportType};
use crate::module::{Module, Section};
use crate::{Options, Region};
use rvjit::Address;

/// FNV-1a, whose result does not depend on the core that computes it.
struct Fnv(u64);

impl Fnv {
    fn bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    fn numbers(&mut self, numbers: &[u64]) {
        numbers.iter().for_each(|number| self.bytes(&number.to_le_bytes()));
    }
}

impl Module<'_> {
    /// Two numbers that stand for the module, its regions' places and sizes, its options and what
    /// is imported, all of which compiled code has built in.
    ///
    /// To [store](rvjit::Jit::storable) the code, add them to the list of firmware addresses. Work
    /// them out again to [open](rvjit::StoredCode::open) it, and an image for anything else is stale.
    pub fn fingerprint(
        &self,
        memory: &Region<'_>,
        state: &Region<'_>,
        options: &Options<'_>,
    ) -> [Address; 2] {
        let mut hash = Fnv(0xcbf2_9ce4_8422_2325);
        hash.bytes(self.bytes);
        hash.numbers(&[memory.address.get(), memory.bytes.len() as u64, state.address.get()]);
        hash.bytes(&[
            options.checked.into(),
            options.fuel.is_some().into(),
            options.positions.into(),
        ]);
        let (mut reader, count) = self.entries(Section::Import);
        for ImportEntry { module, name, declared } in
            (0..count).map_while(|_| ImportEntry::read(&mut reader).ok())
        {
            let ty = match declared {
                // The list has their addresses.
                Declared::Function { .. } => continue,
                Declared::Table(size) => ImportType::Table(size),
                Declared::Memory(ty) => ImportType::Memory(ty),
                Declared::Global(ty) => ImportType::Global(ty),
            };
            hash.numbers(&match options
                .imports
                .and_then(|it| (it.resolve)(&Import { module, name, ty }))
            {
                Some(Extern::Table(size) | Extern::Memory(size)) => {
                    [size.initial.into(), size.maximum.map_or(u64::MAX, u64::from)]
                }
                Some(Extern::Constant { bits, .. }) => [bits, 0],
                Some(Extern::Variable { address, .. }) => [address.get(), 1],
                _ => [0, 2],
            });
        }
        [hash.0 as u32, (hash.0 >> 32) as u32].map(|half| Address::new(half.into()))
    }
}
