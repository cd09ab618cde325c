//! An object file's variables and maps, in lent memory.

use super::ObjectFile;
use super::elf::Role;
use super::layout::after;
use crate::Error;
use crate::maps::{DESCRIPTOR_BYTES, Map, Table, put};

/// The constants, variables and maps of an object file, which all its programs share.
///
/// Give it to [`Context::set_globals`](crate::Context::set_globals). What a run leaves in it stays
/// for the next.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Globals<'a> {
    pub(crate) file: ObjectFile<'a>,
    /// Aligned to eight, and exactly as long as the file needs.
    pub(crate) storage: &'a mut [u8],
}

impl<'a> Globals<'a> {
    /// Gives the variables their initial values, and empties the maps. `storage` needs
    /// [`ObjectFile::storage_bytes`].
    pub fn new(file: &ObjectFile<'a>, storage: &'a mut [u64]) -> Result<Self, Error> {
        let (layout, needed) = (&file.layout, file.storage_bytes());
        let words = storage.get_mut(..needed / 8).ok_or(Error::StorageTooSmall { needed })?;
        words.fill(0);
        // SAFETY: these are the bytes of `words`, and any value of them makes a valid `u64`.
        let storage = unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), needed) };

        for (section, place) in file.stored_sections() {
            put(storage, place, file.elf.contents(section).unwrap_or_default());
        }
        file.stored_addresses(&mut |section, offset, referent| {
            if let Some(place) = file.place_in_storage(section.number) {
                put(storage, place + offset, &referent.address().to_le_bytes());
            }
        })?;
        let (mut descriptor, mut values) = (layout.readable, layout.values);
        let mut index = descriptor + layout.maps * DESCRIPTOR_BYTES;
        for declaration in file.declarations() {
            declaration.describe(storage, descriptor, values, index);
            descriptor += DESCRIPTOR_BYTES;
            values = after(values, declaration.all_value_bytes());
            index = after(index, declaration.index_bytes());
        }
        Ok(Globals { file: *file, storage })
    }

    /// The bytes of the variable `name`. One that is `const` is no variable: it stays in the file.
    pub fn variable(&mut self, name: &str) -> Option<&mut [u8]> {
        let elf = &self.file.elf;
        let symbol = elf.symbols().find(|&it| it.is_object() && elf.name(it).is(name))?;
        let section =
            elf.section(symbol.section()).filter(|&it| elf.role(it) == Role::Variables)?;
        let place = self.file.place_in_storage(section.number)?;
        let bytes = self.storage.get_mut(place as usize..)?.get_mut(..section.size() as usize)?;
        bytes.get_mut(symbol.offset() as usize..)?.get_mut(..symbol.size() as usize)
    }

    /// The map `name`.
    pub fn map(&mut self, name: &str) -> Option<Map<'_>> {
        let elf = &self.file.elf;
        let number = elf.maps().position(|map| elf.name(map).is(name))? as u32;
        let table = Table::at(self.storage, self.file.layout.readable + number * DESCRIPTOR_BYTES);
        Some(Map::new(table, self.storage))
    }

    /// All of the storage, to copy to and from another core or an emulator.
    pub fn storage(&mut self) -> &mut [u8] {
        self.storage
    }
}
