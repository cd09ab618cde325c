//! How a map lies in the storage, and how keys are found there.
//!
//! Each map has a descriptor and an array of values. A hash map also has an index: for each bucket a
//! link to its first entry, for each entry a link to the next, and the keys. A link is an entry's
//! number plus one, or zero, so storage that is all zero holds empty maps.
//!
//! Nothing here writes. A program's key can lie in the storage itself, and the storage can be an
//! emulator's, so an update is given as a [`Change`] for the caller to make.

use super::{MapError, put};
use crate::object::word;

pub(crate) const DESCRIPTOR_BYTES: u32 = 32;
const LINK_BYTES: u32 = 4;

/// The words of a descriptor.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    KeyBytes,
    ValueBytes,
    Capacity,
    Values,
    /// How many buckets there are, a power of two. An array has none.
    Buckets,
    /// An array has none, and keeps its [`stride`] here for lookups that are compiled in line.
    Index,
    /// The first of a list of the entries that were deleted.
    Free,
    /// How many entries have ever been used.
    Used,
}

impl Field {
    pub fn of(self, descriptor: u32) -> u32 {
        descriptor.wrapping_add(4 * self as u32)
    }
}

/// What a file says of a map. None of the numbers is zero.
#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    pub is_array: bool,
    pub key_bytes: u32,
    pub value_bytes: u32,
    pub capacity: u32,
}

impl Declaration {
    /// A full map has at most two entries for each.
    fn buckets(self) -> u32 {
        if self.is_array { 0 } else { 1 << (self.capacity | 1).ilog2() }
    }

    pub fn all_value_bytes(self) -> u32 {
        stride(self.value_bytes).saturating_mul(self.capacity)
    }

    pub fn index_bytes(self) -> u32 {
        let entries = self.key_bytes.saturating_add(LINK_BYTES).saturating_mul(self.capacity);
        let buckets = self.buckets().saturating_mul(LINK_BYTES);
        if self.is_array { 0 } else { entries.saturating_add(buckets) }
    }

    pub fn describe(self, storage: &mut [u8], descriptor: u32, values: u32, index: u32) {
        let index = if self.is_array { stride(self.value_bytes) } else { index };
        let words =
            [self.key_bytes, self.value_bytes, self.capacity, values, self.buckets(), index];
        put(storage, descriptor, words.map(u32::to_le_bytes).as_flattened());
    }
}

/// The `flags` of `bpf_map_update_elem`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Expect {
    Any,
    Absent,
    Present,
}

/// What is to be written, by offset in the storage.
#[derive(Default)]
pub(crate) struct Change {
    pub words: [Option<(u32, u32)>; 3],
    pub key: Option<u32>,
    pub value: Option<u32>,
}

/// The outcome of a search.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub entry: Option<u32>,
    /// In a hash map, where the link to the entry is or would be.
    link: u32,
    /// How many keys were compared.
    pub steps: u32,
}

/// The fixed words of a descriptor. Firmware can overwrite the storage, so offsets that are made
/// from them wrap, and are checked where they are used.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Table {
    descriptor: u32,
    pub key_bytes: u32,
    pub value_bytes: u32,
    pub capacity: u32,
    values: u32,
    pub buckets: u32,
    index: u32,
}

/// How far apart values are. Linux pads each to eight bytes, but no access here needs more alignment
/// than four bytes or its own size.
fn stride(value_bytes: u32) -> u32 {
    if value_bytes <= 2 { value_bytes } else { value_bytes.saturating_add(3) & !3 }
}

fn element(array: u32, number: u32, bytes: u32) -> u32 {
    array.wrapping_add(number.wrapping_mul(bytes))
}

fn read(storage: &[u8], offset: u32) -> u32 {
    word(storage, offset as usize)
}

pub(crate) fn bytes_at(storage: &[u8], offset: u32, len: u32) -> Option<&[u8]> {
    storage.get(offset as usize..)?.get(..len as usize)
}

/// FNV-1a, with its upper half folded into the lower, which picks the bucket.
fn hash(key: &[u8]) -> u32 {
    let mix = |hash: u32, &byte: &u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let hash = key.iter().fold(0x811c_9dc5, mix);
    hash ^ hash >> 16
}

impl Table {
    pub fn at(storage: &[u8], descriptor: u32) -> Table {
        let field = |field: Field| read(storage, field.of(descriptor));
        Table {
            descriptor,
            key_bytes: field(Field::KeyBytes),
            value_bytes: field(Field::ValueBytes),
            capacity: field(Field::Capacity),
            values: field(Field::Values),
            buckets: field(Field::Buckets),
            index: field(Field::Index),
        }
    }

    pub fn is_array(&self) -> bool {
        self.buckets == 0
    }

    pub fn value(&self, entry: u32) -> u32 {
        element(self.values, entry, stride(self.value_bytes))
    }

    fn bucket(&self, number: u32) -> u32 {
        element(self.index, number, LINK_BYTES)
    }

    fn next(&self, entry: u32) -> u32 {
        element(self.bucket(self.buckets), entry, LINK_BYTES)
    }

    pub fn key(&self, entry: u32) -> u32 {
        element(self.next(self.capacity), entry, self.key_bytes)
    }

    /// The entries in bucket `number`.
    pub fn chain(&self, storage: &[u8], number: u32) -> impl Iterator<Item = u32> {
        let follow = |link| read(storage, link).checked_sub(1);
        core::iter::successors(follow(self.bucket(number)), move |&entry| follow(self.next(entry)))
            .take(self.capacity as usize)
    }

    pub fn find(&self, storage: &[u8], key: &[u8]) -> Found {
        if self.is_array() {
            let entry = Some(word(key, 0)).filter(|&entry| entry < self.capacity);
            return Found { entry, link: 0, steps: 0 };
        }
        let bucket = hash(key) & (self.buckets - 1);
        let mut found = Found { entry: None, link: self.bucket(bucket), steps: 0 };
        for entry in self.chain(storage, bucket) {
            found.steps += 1;
            if bytes_at(storage, self.key(entry), self.key_bytes) == Some(key) {
                return Found { entry: Some(entry), ..found };
            }
            found.link = self.next(entry);
        }
        found
    }

    pub fn update(&self, storage: &[u8], found: Found, expect: Expect) -> Result<Change, MapError> {
        match found.entry {
            Some(_) if expect == Expect::Absent => Err(MapError::Present),
            Some(entry) => Ok(Change { value: Some(self.value(entry)), ..Change::default() }),
            None if self.is_array() => Err(MapError::Full),
            None if expect == Expect::Present => Err(MapError::Absent),
            None => {
                let (free, used) =
                    (Field::Free.of(self.descriptor), Field::Used.of(self.descriptor));
                let (entry, taken) = match (read(storage, free).checked_sub(1), read(storage, used))
                {
                    (Some(entry), _) => (entry, (free, read(storage, self.next(entry)))),
                    (None, count) if count < self.capacity => (count, (used, count + 1)),
                    _ => return Err(MapError::Full),
                };
                let words = [taken, (self.next(entry), 0), (found.link, entry + 1)].map(Some);
                Ok(Change { words, key: Some(self.key(entry)), value: Some(self.value(entry)) })
            }
        }
    }

    pub fn delete(&self, storage: &[u8], found: Found) -> Result<Change, MapError> {
        if self.is_array() {
            return Err(MapError::Invalid);
        }
        let entry = found.entry.ok_or(MapError::Absent)?;
        let (next, free) = (self.next(entry), Field::Free.of(self.descriptor));
        let words =
            [(found.link, read(storage, next)), (next, read(storage, free)), (free, entry + 1)];
        Ok(Change { words: words.map(Some), ..Change::default() })
    }
}
