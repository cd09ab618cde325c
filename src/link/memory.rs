//! The code memory, as linking sees it.

use crate::{Address, CodeMemory};

/// A [`CodeMemory`] without its lifetime, so that a builder needs only one.
pub(crate) trait Memory {
    fn unused(&mut self) -> (&mut [u8], Address);
    fn commit(&mut self, len: usize);
    fn patch(&mut self, address: Address, bytes: &[u8]) -> bool;
}

impl Memory for CodeMemory<'_> {
    fn unused(&mut self) -> (&mut [u8], Address) {
        CodeMemory::unused(self)
    }

    fn commit(&mut self, len: usize) {
        CodeMemory::commit(self, len);
    }

    fn patch(&mut self, address: Address, bytes: &[u8]) -> bool {
        CodeMemory::patch(self, address, bytes)
    }
}
