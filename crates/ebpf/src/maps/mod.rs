//! Array and hash maps, as the firmware sees them.

mod table;

use core::fmt;

pub(crate) use table::{Change, DESCRIPTOR_BYTES, Declaration, Expect, Field, Table};
use table::{Found, bytes_at};

/// Writes `bytes` at `offset`, if they fit.
#[inline(never)]
pub(crate) fn put(storage: &mut [u8], offset: u32, bytes: &[u8]) {
    let room = storage.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
    room.into_iter().flatten().zip(bytes).for_each(|(to, from)| *to = *from);
}

/// Why a map was not changed. A program gets the negative of the number, which is Linux's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum MapError {
    /// The key is not in the map.
    Absent = 2,
    /// A hash map has no room, or the key is past an array's end.
    Full = 7,
    /// The key is in the map, and a program asked for `BPF_NOEXIST`.
    Present = 17,
    /// The key or the value has the wrong size, or an array's entry was to be removed.
    Invalid = 22,
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Absent => "the key is not in the map",
            Self::Full => "the map has no room for the key",
            Self::Present => "the key is already in the map",
            Self::Invalid => "a size is not the map's, or an array's entry was to be removed",
        })
    }
}

impl core::error::Error for MapError {}

/// One of the maps of [`Globals`](crate::Globals). Keys and values are bytes as the program lays
/// them out, and an array's key is a little-endian `u32`.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Map<'a> {
    table: Table,
    storage: &'a mut [u8],
}

impl<'a> Map<'a> {
    pub(crate) fn new(table: Table, storage: &'a mut [u8]) -> Self {
        Map { table, storage }
    }

    /// The value for `key`.
    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.value(self.find(key).ok()?.entry?)
    }

    /// Sets the value for `key`, whether or not it had one.
    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<(), MapError> {
        if value.len() != self.table.value_bytes as usize {
            return Err(MapError::Invalid);
        }
        let change = self.table.update(self.storage, self.find(key)?, Expect::Any)?;
        self.make(&change, key, value);
        Ok(())
    }

    /// Takes `key` out of a hash map.
    pub fn remove(&mut self, key: &[u8]) -> Result<(), MapError> {
        let change = self.table.delete(self.storage, self.find(key)?)?;
        self.make(&change, &[], &[]);
        Ok(())
    }

    /// Calls `visit` with each key and its value. Only an array's come in order.
    pub fn for_each(&self, mut visit: impl FnMut(&[u8], &[u8])) {
        let table = &self.table;
        let mut with_value = |key: &[u8], entry| self.value(entry).map(|value| visit(key, value));
        if table.is_array() {
            (0..table.capacity).try_for_each(|entry| with_value(&entry.to_le_bytes(), entry));
        }
        let mut entries = (0..table.buckets).flat_map(|bucket| table.chain(self.storage, bucket));
        entries.try_for_each(|entry| {
            with_value(bytes_at(self.storage, table.key(entry), table.key_bytes)?, entry)
        });
    }

    fn value(&self, entry: u32) -> Option<&[u8]> {
        bytes_at(self.storage, self.table.value(entry), self.table.value_bytes)
    }

    fn find(&self, key: &[u8]) -> Result<Found, MapError> {
        let fits = key.len() == self.table.key_bytes as usize;
        fits.then(|| self.table.find(self.storage, key)).ok_or(MapError::Invalid)
    }

    fn make(&mut self, change: &Change, key: &[u8], value: &[u8]) {
        for &(offset, word) in change.words.iter().flatten() {
            put(self.storage, offset, &word.to_le_bytes());
        }
        change.key.inspect(|&offset| put(self.storage, offset, key));
        change.value.inspect(|&offset| put(self.storage, offset, value));
    }
}
