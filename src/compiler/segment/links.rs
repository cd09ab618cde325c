//! Jumps and table entries that lead from one segment to another.
//!
//! Those that wait for a label form a list in the code itself. Each holds two more than the offset
//! of the one before it, or zero, and a low bit that says whether it is itself in a table.

use super::Entry;
use crate::Address;
use crate::asm::word;
use crate::compiler::{Error, Limit};

const IN_TABLE: u32 = 1;

/// The code memory that a function has taken so far, with its stubs and tables.
pub(crate) struct Text<'a> {
    pub bytes: &'a mut [u8],
    pub origin: Address,
    pub word_bytes: u32,
}

fn jump(from: u32, to: u32) -> Result<u32, Error> {
    let distance = to.wrapping_sub(from) as i32;
    let jump = word::reaches(distance, word::JUMP_REACH).then(|| word::jal(word::ZERO, distance));
    jump.ok_or(Error::Limit(Limit::CodeSize))
}

impl Entry {
    /// The word to put at `offset` for a jump to this label.
    pub fn jump_from(&self, offset: u32) -> Result<u32, Error> {
        match self.place().filter(|_| self.is_bound()) {
            Some(place) => jump(offset, place),
            None => Ok(self.add_waiter(offset)),
        }
    }

    fn add_waiter(&self, offset: u32) -> u32 {
        let earlier = self.place().map_or(0, |earlier| earlier.wrapping_add(2));
        self.set_place(Some(offset));
        earlier
    }

    /// Whether any code waits for this label.
    pub fn is_awaited(&self) -> bool {
        !self.is_bound() && self.place().is_some()
    }
}

impl Text<'_> {
    pub fn word(&self, offset: u32) -> u32 {
        let bytes = self.bytes.get(offset as usize..).and_then(<[u8]>::first_chunk);
        bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes))
    }

    pub fn set_word(&mut self, offset: u32, word: u32) {
        if let Some(bytes) = self.bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut)
        {
            *bytes = word.to_le_bytes();
        }
    }

    /// Makes the table's entry at `offset` lead to the code at `place`.
    pub fn set_address(&mut self, offset: u32, place: u32) {
        let address = self.origin.plus(place as usize).get();
        self.set_word(offset, address as u32);
        if self.word_bytes == 8 {
            self.set_word(offset.wrapping_add(4), (address >> 32) as u32);
        }
    }

    /// Makes the table's entry at `offset` lead to `label`.
    pub fn lead_to(&mut self, offset: u32, label: &Entry) {
        match label.place().filter(|_| label.is_bound()) {
            Some(place) => self.set_address(offset, place),
            None => self.set_word(offset, label.add_waiter(offset) | IN_TABLE),
        }
    }

    /// Binds `label` at `place`, and leads all that waits for it there.
    pub fn bind(&mut self, label: &Entry, place: u32) -> Result<(), Error> {
        let mut waiter = label.place().filter(|_| !label.is_bound());
        while let Some(offset) = waiter {
            let link = self.word(offset);
            match link & IN_TABLE {
                0 => self.set_word(offset, jump(offset, place)?),
                _ => self.set_address(offset, place),
            }
            waiter = (link & !IN_TABLE).checked_sub(2);
        }
        label.set_bound(true);
        label.set_place(Some(place));
        Ok(())
    }

    /// Has all that goes to `label` across `offset` go by way of a jump there.
    pub fn relay(&mut self, label: &Entry, offset: u32) -> Result<(), Error> {
        if label.is_bound() {
            self.set_word(offset, label.jump_from(offset)?);
            return self.bind(label, offset);
        }
        self.bind(label, offset)?;
        label.set_bound(false);
        self.set_word(offset, 0);
        Ok(())
    }
}
