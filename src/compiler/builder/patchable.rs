//! Words beside the code that firmware can change.

use super::{Access, Builder, Place, Value};
use crate::compiler::Error;
use crate::{Address, Type};

/// A pointer-sized word that [`Jit::patch`](crate::Jit::patch) can change. It lasts as long as
/// the code of the function that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Patchable(pub(crate) Address);

impl Builder<'_> {
    /// A word that starts as the low bits of `bits`. It can hold a constant, a callee for
    /// [`Callee::GeneratedPointer`](crate::Callee::GeneratedPointer), or an address for
    /// [`jump_to`](Self::jump_to).
    pub fn patchable(&mut self, bits: u64) -> Patchable {
        let size = self.config.word_bytes() as usize;
        let Some((offset, address)) = self.linker.reserve(size, size) else {
            self.fail(Error::CodeMemoryFull);
            return Patchable(Address::default());
        };
        self.linker.write_reserved(offset, bits.to_le_bytes().get(..size).unwrap_or_default());
        Patchable(address)
    }

    /// What `word` holds each time control gets here, as a pointer.
    pub fn patched(&mut self, word: Patchable) -> Value {
        let address = self.constant(Type::Ptr, word.0.get());
        self.load(Type::Ptr, Access::Whole, Place::new(address).volatile())
    }
}
