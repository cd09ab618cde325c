//! Checked access to a guest's bytes.

use super::index::Loaded;
use super::processor::Processor;
use crate::trap::Trap;
use crate::{state, utf8};
use core::fmt;
use rvjit::Address;

/// A guest's memory, addressed by the guest's pointers. A range that the guest does not have is the
/// trap that its own access would be, so `?` in an import stops it.
pub struct Memory<'c> {
    pub(super) processor: Processor<'c>,
    loaded: &'c Loaded<'c>,
}

impl<'c> Memory<'c> {
    #[inline(always)]
    pub(super) fn new(processor: Processor<'c>, loaded: &'c Loaded<'c>) -> Self {
        Self { processor, loaded }
    }

    /// Its present size in bytes, or that of the part in its window.
    pub fn size(&self) -> u32 {
        self.loaded.word(&self.processor, self.loaded.index.bytes.wrapping_add(state::MEMORY_SIZE))
    }

    /// Where the guest's `pointer` leads, and how many bytes there are from there on.
    fn locate(&self, pointer: u32, length: usize) -> Result<(Address, usize), Trap> {
        let (start, outside) = match self.loaded.options.window_start() {
            // An empty slice may point anywhere, and often points below a window.
            Some(_) if length == 0 => return Ok((self.loaded.regions[0].0, 0)),
            Some(start) => (start, Trap::OutsideWindow),
            None => (0, Trap::MemoryOutOfBounds),
        };
        let offset = pointer.wrapping_sub(start);
        let room = self.size().checked_sub(offset).filter(|&room| length <= room as usize);
        Ok((self.loaded.regions[0].0.plus(offset as usize), room.ok_or(outside)? as usize))
    }

    /// The `length` bytes at `pointer`.
    pub fn bytes(&self, pointer: u32, length: u32) -> Result<&[u8], Trap> {
        let (address, _) = self.locate(pointer, length as usize)?;
        // SAFETY: they are within the memory's size, which is within what was lent.
        Ok(unsafe { self.processor.read(address, length as usize) })
    }

    /// A copy of the `N` bytes at `pointer`, as for `u32::from_le_bytes`.
    pub fn array<const N: usize>(&self, pointer: u32) -> Result<[u8; N], Trap> {
        self.bytes(pointer, N as u32)?.first_chunk().copied().ok_or(Trap::MemoryOutOfBounds)
    }

    /// The `length` bytes at `pointer`, which must be UTF-8.
    pub fn str(&self, pointer: u32, length: u32) -> Result<&str, Trap> {
        utf8::decode(self.bytes(pointer, length)?).ok_or(Trap::BadString)
    }

    /// The UTF-8 from `pointer` up to the first zero.
    pub fn c_str(&self, pointer: u32) -> Result<&str, Trap> {
        let (_, room) = self.locate(pointer, 1)?;
        let length = self.bytes(pointer, room as u32)?.iter().position(|&byte| byte == 0);
        self.str(pointer, length.ok_or(Trap::BadString)? as u32)
    }

    /// Copies all of `bytes` to `pointer`, or none.
    pub fn write(&mut self, pointer: u32, bytes: &[u8]) -> Result<(), Trap> {
        let (address, _) = self.locate(pointer, bytes.len())?;
        // SAFETY: as in `bytes`.
        unsafe { self.processor.write(address, bytes) };
        Ok(())
    }
}

impl fmt::Debug for Memory<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("size", &self.size()).finish_non_exhaustive()
    }
}
