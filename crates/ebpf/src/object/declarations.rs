//! Finds a file's maps, and reads their declarations.

use super::btf::Btf;
use super::elf::{Elf, Role, Symbol, word};
use crate::maps::Declaration;
use crate::{FileProblem, MapProblem};

const HASH: u32 = 1;
const ARRAY: u32 = 2;
/// With one core, these are the same.
const PER_CPU_HASH: u32 = 5;
const PER_CPU_ARRAY: u32 = 6;

/// `BPF_F_NO_PREALLOC`, `NUMA_NODE`, `RDONLY`, `WRONLY`, `ZERO_SEED` and `MMAPABLE`, none of which
/// a program can notice.
const HARMLESS_FLAGS: u32 = 0x1 | 0x4 | 0x8 | 0x10 | 0x40 | 0x400;

/// The type, the key's size, the value's, the most entries and the flags: `struct bpf_map_def`.
type Numbers = [u32; 5];

/// The attributes in that order, and then those that mean nothing here.
const ATTRIBUTES: [&str; 7] =
    ["type", "key_size", "value_size", "max_entries", "map_flags", "pinning", "numa_node"];

impl<'a> Elf<'a> {
    /// A program knows a map by its position among these, counted from one.
    pub fn maps(&self) -> impl Iterator<Item = Symbol<'a>> {
        self.symbols().filter(|&symbol| {
            let role = || self.section(symbol.section()).map(|section| self.role(section));
            symbol.is_object() && matches!(role(), Some(Role::Maps | Role::PlainMaps))
        })
    }

    pub fn declaration(&self, map: Symbol<'_>) -> Result<Declaration, FileProblem> {
        let section = self.section(map.section()).ok_or(FileProblem::Damaged)?;
        let numbers = if self.role(section) == Role::Maps {
            self.described(map)
        } else {
            let bytes = self.contents(section).and_then(|it| it.get(map.offset() as usize..));
            let bytes = bytes.and_then(|it| it.get(..map.size() as usize));
            let bytes = bytes.ok_or(FileProblem::Damaged)?;
            Ok(core::array::from_fn(|at| word(bytes, 4 * at)))
        };
        let name = self.name(map).bytes().into();
        numbers.and_then(checked).map_err(|problem| FileProblem::Map(name, problem))
    }

    fn described(&self, map: Symbol<'_>) -> Result<Numbers, MapProblem> {
        let btf = Btf::of(self).ok_or(MapProblem::NoTypes)?;
        let members = btf.members(self.name(map).bytes()).ok_or(MapProblem::NoTypes)?;
        let (mut numbers, mut is_understood) = ([0; 5], true);
        for (name, id) in members {
            let (position, number) = match ATTRIBUTES.iter().position(|&known| name.is(known)) {
                Some(position) => (position, btf.number(id)),
                None if name.is("key") => (1, btf.size(id)),
                None if name.is("value") => (2, btf.size(id)),
                None => (usize::MAX, None),
            };
            is_understood &= number.is_some();
            match (numbers.get_mut(position), number) {
                (Some(old @ 0), Some(number)) => *old = number,
                (Some(old), Some(number)) if *old != number => return Err(MapProblem::Sizes),
                _ => {}
            }
        }
        // Other types have attributes of their own, and the type is the better thing to name.
        is_array(numbers[0])?;
        if is_understood { Ok(numbers) } else { Err(MapProblem::Attribute) }
    }
}

fn is_array(kind: u32) -> Result<bool, MapProblem> {
    match kind {
        ARRAY | PER_CPU_ARRAY => Ok(true),
        HASH | PER_CPU_HASH => Ok(false),
        _ => Err(MapProblem::Type(kind)),
    }
}

fn checked(
    [kind, key_bytes, value_bytes, capacity, flags]: Numbers,
) -> Result<Declaration, MapProblem> {
    let is_array = is_array(kind)?;
    if flags & !HARMLESS_FLAGS != 0 {
        Err(MapProblem::Flags(flags & !HARMLESS_FLAGS))
    } else if [key_bytes, value_bytes, capacity].contains(&0) || is_array && key_bytes != 4 {
        Err(MapProblem::Sizes)
    } else {
        Ok(Declaration { is_array, key_bytes, value_bytes, capacity })
    }
}
