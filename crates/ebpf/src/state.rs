//! The block of words that a running program shares with the firmware. It is the array of values
//! that an [`rvjit::Entry`] takes, so it is laid out alike on every target.
//!
//! A program never sees a real address. The upper half of a pointer is a region's number, and the
//! lower half an offset in it.

use rvjit::Address;

use crate::ObjectFile;

/// The size of one function's stack frame.
pub const FRAME_BYTES: usize = 512;

/// Indices of the state's words.
pub(crate) const RESULT: usize = 0;
pub(crate) const FUEL: usize = 1;
/// Zero, or an [`Abort`].
pub(crate) const ABORTED: usize = 2;
/// What each run's fuel starts at, and in the upper half a bit for each region that is shared.
pub(crate) const SETTINGS: usize = 3;
/// Two words for each region: its real address, then the bytes that may be read in the lower half
/// and those that may be written in the upper. Region 0 stays empty, to catch null pointers.
pub(crate) const REGIONS: usize = 4;
pub(crate) const REGION_COUNT: usize = 10;
/// The size of the storage, with the part that programs cannot reach, and in the upper half the
/// number of maps.
pub(crate) const STORAGE: usize = REGIONS + 2 * REGION_COUNT;
/// The address of the function that takes printed lines, or zero.
const LOG: usize = STORAGE + 1;
pub(crate) const WORDS: usize = LOG + 1;

/// Why a helper ended the run.
#[derive(Clone, Copy)]
pub(crate) enum Abort {
    Asked = 1,
    /// A standard helper was given a pointer or a map that the program does not have.
    OutOfBounds = 2,
}

/// The storage of the granted globals.
#[derive(Clone, Copy)]
pub(crate) struct Storage {
    pub start: Address,
    pub total: u32,
    pub descriptors: u32,
    pub maps: u32,
}

impl Storage {
    /// The real address of the `len` bytes at `offset`, if it has them.
    pub fn address(self, offset: u32, len: u32) -> Option<Address> {
        (len <= self.total.checked_sub(offset)?).then(|| self.start.plus(offset as usize))
    }
}

const DEFAULT_FUEL: u64 = 1_000_000;

/// One of the ranges of a program's address space that memory can be granted at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Region(u8);

impl Region {
    /// The frames, one of which `r10` points to the end of.
    pub const STACK: Region = Region(1);
    /// The memory that `r1` points to on entry. `r2` is its length.
    pub const MEMORY: Region = Region(2);
    /// The regions for the firmware's own use, such as map values and constants.
    pub const EXTRA: [Region; 5] = [Region(3), Region(4), Region(5), Region(6), Region(7)];
    /// An object file, and the storage of its globals.
    pub(crate) const FILE: Region = Region(8);
    pub(crate) const STORAGE: Region = Region(9);

    /// The address at which the program sees the region's first byte.
    pub const fn address(self) -> u64 {
        (self.0 as u64) << 32
    }

    /// The index of the first of the region's two words.
    pub(crate) const fn word(self) -> usize {
        REGIONS + 2 * self.0 as usize
    }
}

/// A program's regions, fuel and result, by address.
///
/// This is for running code on another core or an emulator, by passing [`values`](Self::values)
/// to the program's [entry](crate::Program::entry). On this core, use a [`Context`](crate::Context).
#[derive(Clone, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(transparent)]
pub struct State([u64; WORDS]);

impl State {
    /// A state with no memory granted, and fuel for a million instructions.
    pub const fn new() -> Self {
        let mut words = [0; WORDS];
        words[SETTINGS] = DEFAULT_FUEL;
        State(words)
    }

    /// Makes `region` the `len` bytes at `address`, or the first 2 GiB of them. The stack must be
    /// writable and 8-aligned.
    ///
    /// Nothing else may change the stack or the program's memory during a run. An
    /// [extra](Region::EXTRA) region counts as shared.
    #[inline]
    pub fn grant(&mut self, region: Region, address: Address, len: usize, writable: bool) {
        self.grant_exclusive(region, address, len, writable);
        self.0[SETTINGS] |= u64::from(Region::EXTRA.contains(&region)) << 32 << region.0;
    }

    /// Like [`grant`](Self::grant), for memory that nothing else changes during a run.
    #[inline]
    pub fn grant_exclusive(
        &mut self,
        region: Region,
        address: Address,
        len: usize,
        writable: bool,
    ) {
        self.0[SETTINGS] &= !(1 << 32 << region.0);
        let len = len.min(i32::MAX as usize) as u64;
        if let Some([start, lengths, ..]) = self.0.get_mut(region.word()..) {
            *start = address.get();
            *lengths = if writable { len << 32 | len } else { len };
        }
    }

    /// Grants the [`Globals`](crate::Globals) of `file`, given where a copy of the file is, and
    /// where one of their [storage](crate::Globals::storage) is, which must be 8-aligned. Nothing
    /// else may change either during a run.
    pub fn grant_globals(&mut self, file: &ObjectFile<'_>, file_at: Address, storage_at: Address) {
        let (layout, word) = (&file.layout, Region::STORAGE.word());
        let halves = |lower: u32, upper: u32| u64::from(upper) << 32 | u64::from(lower);
        self.grant_exclusive(Region::FILE, file_at, layout.file as usize, false);
        if let Some([start, lengths, ..]) = self.0.get_mut(word..) {
            (*start, *lengths) = (storage_at.get(), halves(layout.readable, layout.writable));
        }
        self.0[STORAGE] = halves(layout.total, layout.maps);
    }

    pub(crate) fn storage(&self) -> Storage {
        const WORD: usize = Region::STORAGE.word();
        let (start, descriptors) = (Address::new(self.0[WORD]), self.0[WORD + 1] as u32);
        let (total, maps) = (self.0[STORAGE] as u32, (self.0[STORAGE] >> 32) as u32);
        Storage { start, total, descriptors, maps }
    }

    pub(crate) fn set_log(&mut self, log: fn(&[u8])) {
        self.0[LOG] = Address::of(log as *const ()).get();
    }

    /// For the state of a running program.
    pub(crate) fn log(&self) -> Option<fn(&[u8])> {
        let pointer: *const u8 = Address::new(self.0[LOG]).as_ptr();
        // SAFETY: the word is zero, or comes from `set_log`. Whoever changes a state through
        // `values` vouches for it when calling the entry.
        unsafe { core::mem::transmute::<*const u8, Option<fn(&[u8])>>(pointer) }
    }

    /// Takes fuel for a helper's work. If none is left, the program traps when it next needs some.
    pub(crate) fn charge(&mut self, fuel: u32) {
        self.0[FUEL] = (self.0[FUEL] as u32).saturating_sub(fuel).into();
    }

    /// Sets the fuel that each run starts with, up to `i32::MAX`.
    pub fn set_fuel(&mut self, instructions: u32) {
        self.0[SETTINGS] =
            self.0[SETTINGS] >> 32 << 32 | u64::from(instructions.min(i32::MAX as u32));
    }

    /// The values to call the entry with.
    #[inline]
    pub fn values(&mut self) -> &mut [u64] {
        &mut self.0
    }

    /// `r0` at the end of the last run that did not trap.
    #[inline]
    pub fn result(&self) -> u64 {
        self.0[RESULT]
    }

    pub(crate) fn abort(&mut self, why: Abort) {
        self.0[ABORTED] = why as u64;
    }

    /// The real address of the region that `address` is in, and its two lengths.
    fn region_of(&self, address: u64) -> Option<[u64; 2]> {
        self.0.get(REGIONS..STORAGE)?.as_chunks().0.get((address >> 32) as usize).copied()
    }

    /// How many bytes a program may read from `address` on.
    pub(crate) fn readable_from(&self, address: u64) -> u32 {
        self.region_of(address)
            .map_or(0, |[_, lengths]| (lengths as u32).saturating_sub(address as u32))
    }

    /// The real address of the `len` bytes that a program sees at `address`, if it may use them.
    pub(crate) fn translate(&self, address: u64, len: u64, write: bool) -> Option<Address> {
        let [start, lengths] = self.region_of(address)?;
        let size = if write { lengths >> 32 } else { lengths } as u32;
        let offset = address as u32;
        let room = size.checked_sub(offset).filter(|_| size != 0)?;
        (len <= room.into()).then(|| Address::new(start).plus(offset as usize))
    }
}

impl Default for State {
    fn default() -> Self {
        Self::new()
    }
}
