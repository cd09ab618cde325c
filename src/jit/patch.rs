//! Changes the words that generated code has set aside for that.

use super::Jit;
use crate::Patchable;

impl Jit<'_> {
    /// Puts the low bits of `bits` in `word` with one store, so that an interrupt sees the old
    /// value or the new. The code may be running, but must not have been freed or released.
    ///
    /// Returns `false`, and changes nothing, if `word` is not in this `Jit`'s finished code.
    #[must_use]
    pub fn patch(&mut self, word: Patchable, bits: u64) -> bool {
        let size = if self.config.target().is_rv64() { 8 } else { 4 };
        bits.to_le_bytes().get(..size).is_some_and(|bytes| self.memory.patch(word.0, bytes))
    }
}
