//! What compiled code has built in, besides the addresses that it uses.

use crate::function::Declarations;
use crate::imports::{Declared, Extern, Import, ImportEntry, ImportType};
use crate::link::Resolver;
use crate::module::{Module, Section};
use crate::{NEWER_PROPOSALS, Options, Region, state};
use rvjit::Address;

/// FNV-1a, whose result does not depend on the core that computes it.
pub(crate) struct Fnv(u64);

impl Fnv {
    fn bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    pub(crate) fn number(&mut self, number: u64) {
        self.bytes(&number.to_le_bytes());
    }

    pub(crate) fn halves(&self) -> [Address; 2] {
        [self.0 as u32, (self.0 >> 32) as u32].map(|half| Address::new(half.into()))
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
        let mut hash = self.hash(memory, state, options);
        if let Some(imports) = options.imports {
            (imports.hash)(self, imports.resolve, &mut hash);
        }
        hash.halves()
    }

    /// All but the imports.
    #[inline(always)]
    pub(crate) fn hash(
        &self,
        memory: &Region<'_>,
        state: &Region<'_>,
        options: &Options<'_>,
    ) -> Fnv {
        let mut hash = Fnv(0xcbf2_9ce4_8422_2325);
        hash.bytes(self.bytes);
        hash.number(memory.address.get());
        hash.number(memory.bytes.len() as u64);
        hash.number(state.address.get());
        if self.tables.grows() {
            hash.number(state.bytes.len() as u64);
        }
        hash.number(options.window_start().unwrap_or(u32::MAX).into());
        hash.bytes(&[options.checked, options.fuel.is_some(), options.positions].map(u8::from));
        // Cargo features change what a table holds, and the build that attaches may be another.
        hash.bytes(&[NEWER_PROPOSALS.into(), state::ELEMENT as u8]);
        hash
    }

    pub(crate) fn hash_imports(&self, resolve: &Resolver<'_>, hash: &mut Fnv) {
        let (mut reader, count) = self.entries(Section::Import);
        for ImportEntry { module, name, declared } in
            (0..count).map_while(|_| ImportEntry::read(&mut reader).ok())
        {
            let ty = match declared {
                Declared::Function { type_index } => ImportType::Function(
                    Declarations::of(self).nth_type(type_index).unwrap_or_default(),
                ),
                Declared::Table(ty) => ImportType::Table(ty.size),
                Declared::Memory(ty) => ImportType::Memory(ty),
                Declared::Global(ty) => ImportType::Global(ty),
            };
            let (first, second) = match resolve(&Import { module, name, ty }) {
                Some(Extern::Function { address, context, .. }) => {
                    (address.get(), context.map_or(u64::MAX, Address::get))
                }
                Some(Extern::Table(size) | Extern::Memory(size)) => {
                    (size.initial.into(), size.maximum.map_or(u64::MAX, u64::from))
                }
                Some(Extern::Constant { bits, .. }) => (bits, 0),
                Some(Extern::Variable { address, .. }) => (address.get(), 1),
                None => (0, 2),
            };
            hash.number(first);
            hash.number(second);
        }
    }
}
