//! The helpers that come with object files: those for maps, and `bpf_printk`.

mod native;
mod print;

use rvjit::Address;

use crate::maps::{Change, DESCRIPTOR_BYTES, Expect, Table};
use crate::state::Abort;
use crate::{Helper, MapError, Region, State};
use print::Line;
pub use print::MAX_LINE_BYTES;

/// As in Linux.
const MOST_FORMAT_BYTES: usize = 1024;
const MOST_ARGUMENTS: u64 = 12;
/// How many bytes a helper handles for one unit of fuel.
const BYTES_FOR_FUEL: u32 = 4;

/// A helper that this crate brings, with Linux's number.
///
/// In firmware, a program from an object file gets each of them unasked. For an emulator, give
/// [`Options::helpers`](crate::Options::helpers) one [`at`](Self::at) an address that leads to
/// [`serve`](Self::serve).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StandardHelper {
    /// `bpf_map_lookup_elem`.
    MapLookup = 1,
    /// `bpf_map_update_elem`.
    MapUpdate = 2,
    /// `bpf_map_delete_elem`.
    MapDelete = 3,
    /// `bpf_trace_printk`, which `bpf_printk` calls for up to three arguments.
    Print = 6,
    /// `bpf_trace_vprintk`, which it calls for more.
    PrintMany = 177,
}

/// The memory of the core that a program runs on, by real address.
pub trait CoreMemory {
    /// The `len` bytes at `address`.
    fn read(&self, address: Address, len: usize) -> Option<&[u8]>;

    /// Puts `bytes` at `address`.
    fn write(&mut self, address: Address, bytes: &[u8]) -> Option<()>;

    /// Copies `len` bytes. The two ranges may overlap.
    fn copy(&mut self, to: Address, from: Address, len: usize) -> Option<()> {
        (0..len).try_for_each(|done| {
            let at = if to.get() < from.get() { done } else { len - 1 - done };
            let byte = *self.read(from.plus(at), 1)?.first()?;
            self.write(to.plus(at), &[byte])
        })
    }

    /// Takes a line that the program printed.
    fn log(&mut self, line: &[u8]);
}

fn failure(error: MapError) -> u64 {
    (error as u64).wrapping_neg()
}

impl StandardHelper {
    /// Every one of them.
    pub const ALL: &[StandardHelper] =
        &[Self::MapLookup, Self::MapUpdate, Self::MapDelete, Self::Print, Self::PrintMany];

    /// This helper, where calls of `address` are [served](Self::serve).
    pub const fn at(self, address: Address) -> Helper {
        Helper { is_standard: true, ..Helper::at(self as u32, address) }
    }

    /// Answers a call that was made on another core with [`Helper::SIGNATURE`]'s `arguments`.
    /// Gives `None` if those, or `memory`, lack the program's state.
    pub fn serve(self, memory: &mut impl CoreMemory, arguments: &[u64]) -> Option<u64> {
        let (&address, registers) = arguments.split_first()?;
        let (address, mut state) = (Address::new(address), State::new());
        let words = memory.read(address, size_of::<State>())?.as_chunks().0;
        state.values().iter_mut().zip(words).for_each(|(to, &from)| *to = u64::from_le_bytes(from));
        let result = self.run(&mut state, memory, registers.first_chunk()?);
        let mut words = state.values().iter().enumerate();
        words.try_for_each(|(at, word)| memory.write(address.plus(8 * at), &word.to_le_bytes()))?;
        Some(result)
    }

    #[inline(never)]
    fn run(self, state: &mut State, memory: &mut impl CoreMemory, arguments: &[u64; 5]) -> u64 {
        let result = match self {
            Self::Print | Self::PrintMany => self.print(state, memory, arguments),
            _ => self.use_map(state, memory, arguments),
        };
        result.unwrap_or_else(|| {
            state.abort(Abort::OutOfBounds);
            0
        })
    }

    /// Gives `None` for a pointer or a map that the program does not have.
    fn use_map(
        self,
        state: &mut State,
        memory: &mut impl CoreMemory,
        &[map, key, value, flags, _]: &[u64; 5],
    ) -> Option<u64> {
        let storage = state.storage();
        let number = u32::try_from(map.checked_sub(1)?).ok().filter(|&it| it < storage.maps)?;
        let bytes = memory.read(storage.start, storage.total as usize)?;
        let table = Table::at(bytes, storage.descriptors + number * DESCRIPTOR_BYTES);
        let (key_bytes, value_bytes) = (table.key_bytes, table.value_bytes);
        let key = state.translate(key, key_bytes.into(), false)?;
        let found = table.find(bytes, memory.read(key, key_bytes as usize)?);
        state.charge(key_bytes.div_ceil(BYTES_FOR_FUEL).saturating_mul(found.steps + 1));

        let (change, value) = match self {
            Self::MapLookup => {
                let address = |entry| Region::STORAGE.address() + u64::from(table.value(entry));
                return Some(found.entry.map_or(0, address));
            }
            Self::MapUpdate => {
                let value = state.translate(value, value_bytes.into(), false)?;
                state.charge(value_bytes / BYTES_FOR_FUEL);
                let change = match flags {
                    0 => table.update(bytes, found, Expect::Any),
                    1 => table.update(bytes, found, Expect::Absent),
                    2 => table.update(bytes, found, Expect::Present),
                    _ => Err(MapError::Invalid),
                };
                (change, value)
            }
            _ => (table.delete(bytes, found), key),
        };
        let Change { words, key: key_place, value: value_place } = match change {
            Ok(change) => change,
            Err(error) => return Some(failure(error)),
        };
        for (offset, word) in words.into_iter().flatten() {
            memory.write(storage.address(offset, 4)?, &word.to_le_bytes())?;
        }
        // The key goes first, since it may lie in the old value.
        for (place, from, len) in [(key_place, key, key_bytes), (value_place, value, value_bytes)] {
            if let Some(offset) = place {
                memory.copy(storage.address(offset, len)?, from, len as usize)?;
            }
        }
        Some(0)
    }

    /// Gives the line's length, or `None` for a pointer that the program does not have.
    #[inline(never)]
    fn print(
        self,
        state: &mut State,
        memory: &mut impl CoreMemory,
        &[format, format_bytes, r3, r4, r5]: &[u64; 5],
    ) -> Option<u64> {
        const INVALID: Option<u64> = Some((MapError::Invalid as u64).wrapping_neg());
        let read =
            |address, len: u64| memory.read(state.translate(address, len, false)?, len as usize);
        let format = read(format, (format_bytes as u32).into())?;
        let end = format.iter().take(MOST_FORMAT_BYTES).position(|&byte| byte == 0);
        let in_registers = [r3, r4, r5].map(u64::to_le_bytes);
        let arguments = match (self, u64::from(r4 as u32)) {
            (Self::Print, _) => &in_registers[..],
            (_, 0) => &[],
            (_, len) if len % 8 != 0 || len > 8 * MOST_ARGUMENTS => return INVALID,
            (_, len) => read(r3, len)?.as_chunks().0,
        };
        let mut arguments = arguments.iter().map(|&bytes| u64::from_le_bytes(bytes));
        // As in Linux, a bad pointer to a string prints nothing.
        let text = |address, most: usize| {
            read(address, state.readable_from(address).min(most as u32).into()).unwrap_or_default()
        };
        let mut line = Line::new();
        let done = end.and_then(|end| line.format(format.get(..end)?, &mut arguments, &text));
        state.charge((end.unwrap_or(MOST_FORMAT_BYTES) + line.bytes().len()) as u32);
        if done.is_none() {
            return INVALID;
        }
        memory.log(line.bytes());
        Some(line.bytes().len() as u64)
    }
}
