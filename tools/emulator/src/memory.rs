//! The address space, and what instruction fetch sees of it.
//!
//! Invariant (no silent staleness): a halfword of code can be fetched only if it has been published
//! since it last changed. A real core might run either version; here the fetch faults.

use crate::Cause;
use crate::instruction::Instruction;
use std::fmt;
use std::ops::Range;

/// What fetching at one halfword gives.
#[derive(Clone, Copy)]
pub(crate) enum Fetch {
    Unpublished,
    Stale,
    Published,
    Decoded(Instruction),
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub fetch: Fetch,
    pub executions: u64,
}

/// One piece of memory. Code may be seen through two windows.
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    /// Where code runs; `None` for data.
    pub run_address: Option<u64>,
    /// One for each halfword, up to the last one published.
    pub slots: Vec<Slot>,
    /// Covers all writes since the last `fence.i`.
    unfenced: Option<Range<usize>>,
}

impl Block {
    fn write_code(&mut self, offset: usize, bytes: &[u8]) {
        for (at, &byte) in (offset..).zip(bytes) {
            if std::mem::replace(&mut self.bytes[at], byte) != byte
                && let Some(slot) = self.slots.get_mut(at / 2)
                && !matches!(slot.fetch, Fetch::Unpublished)
            {
                slot.fetch = Fetch::Stale;
                self.forget_instruction_before(at / 2);
            }
        }
        let written = offset..offset + bytes.len();
        let earlier = self.unfenced.take().unwrap_or(written.clone());
        self.unfenced = Some(earlier.start.min(written.start)..earlier.end.max(written.end));
    }

    /// A 32-bit instruction that starts one halfword earlier includes this one.
    fn forget_instruction_before(&mut self, index: usize) {
        if let Some(slot) = self.slots.get_mut(index.wrapping_sub(1))
            && matches!(slot.fetch, Fetch::Decoded(_))
        {
            slot.fetch = Fetch::Published;
        }
    }

    fn set_fetch(&mut self, bytes: Range<usize>, fetch: Fetch) {
        let halves = bytes.start / 2..bytes.end.div_ceil(2);
        if self.slots.len() < halves.end {
            self.slots.resize(halves.end, Slot { fetch: Fetch::Unpublished, executions: 0 });
        }
        self.forget_instruction_before(halves.start);
        self.slots[halves].iter_mut().for_each(|slot| slot.fetch = fetch);
    }

    pub fn halfword(&self, index: usize) -> Result<u32, Cause> {
        match (self.slots.get(index).map(|slot| slot.fetch), self.bytes.as_chunks().0.get(index)) {
            (Some(Fetch::Published | Fetch::Decoded(_)), Some(&half)) => {
                Ok(u16::from_le_bytes(half).into())
            }
            (Some(Fetch::Stale), _) => Err(Cause::StaleCode),
            _ => Err(Cause::UnpublishedCode),
        }
    }
}

#[derive(Clone, Copy)]
struct Window {
    base: u64,
    size: u64,
    block: usize,
    writable: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub blocks: Vec<Block>,
    /// In order of address, and disjoint.
    windows: Vec<Window>,
}

impl Memory {
    /// Whether `size` bytes at `base` are free and end by `last_address`.
    pub fn check_free(&self, base: u64, size: u64, last_address: u64) -> Result<(), MapError> {
        let end = base.checked_add(size).filter(|end| end.saturating_sub(1) <= last_address);
        let end = end.ok_or(MapError::OutOfRange { size })?;
        match self.windows.iter().find(|other| other.base < end && base < other.base + other.size) {
            Some(other) => Err(MapError::Overlap { address: other.base.max(base) }),
            None => Ok(()),
        }
    }

    pub fn add_block(&mut self, size: u64, run_address: Option<u64>) -> usize {
        let bytes = vec![0; size as usize];
        self.blocks.push(Block { bytes, run_address, slots: Vec::new(), unfenced: None });
        self.blocks.len() - 1
    }

    pub fn add_window(&mut self, base: u64, block: usize, writable: bool) {
        let size = self.blocks[block].bytes.len() as u64;
        let at = self.windows.partition_point(|other| (other.base, other.size) < (base, size));
        self.windows.insert(at, Window { base, size, block, writable });
    }

    /// The window that holds all `size` bytes at `address`, and their offset in it.
    #[inline]
    fn locate(&self, address: u64, size: usize) -> Option<(Window, usize)> {
        let after = self.windows.partition_point(|window| window.base <= address);
        let window = *self.windows.get(after.wrapping_sub(1))?;
        let offset = address - window.base;
        (offset <= window.size.checked_sub(size as u64)?).then_some((window, offset as usize))
    }

    /// A page-aligned address, `least` or above, past all the code that is mapped.
    pub fn after_code_from(&self, least: u64) -> u64 {
        let ends = self.blocks.iter().filter_map(|b| Some(b.run_address? + b.bytes.len() as u64));
        ends.map(|end| (end | 0xfff).saturating_add(1)).fold(least, u64::max)
    }

    /// The block of code that runs at `address`.
    pub fn code_at(&self, address: u64) -> Option<(usize, u64)> {
        let (window, _) = self.locate(address, 1)?;
        let runs_here = self.blocks[window.block].run_address == Some(window.base);
        runs_here.then_some((window.block, window.base))
    }

    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Option<&[u8]> {
        let (window, offset) = self.locate(address, size)?;
        self.blocks[window.block].bytes.get(offset..offset + size)
    }

    /// The host may write through any window, as a debug probe does.
    #[inline(always)]
    pub fn write(&mut self, address: u64, bytes: &[u8], by_host: bool) -> Option<()> {
        let (window, offset) = self.locate(address, bytes.len())?;
        let block = &mut self.blocks[window.block];
        match block.run_address {
            _ if !window.writable && !by_host => return None,
            None => block.bytes[offset..offset + bytes.len()].copy_from_slice(bytes),
            Some(_) => block.write_code(offset, bytes),
        }
        Some(())
    }

    pub fn set_fetch(&mut self, run_address: u64, size: usize, fetch: Fetch) -> Option<()> {
        let (window, offset) = self.locate(run_address, size)?;
        let block = &mut self.blocks[window.block];
        (block.run_address == Some(window.base))
            .then(|| block.set_fetch(offset..offset + size, fetch))
    }

    /// What `fence.i` does.
    pub fn publish_all_writes(&mut self) {
        for block in &mut self.blocks {
            if let Some(written) = block.unfenced.take() {
                block.set_fetch(written, Fetch::Published);
            }
        }
    }

    pub fn forget_decoding(&mut self) {
        for slot in self.blocks.iter_mut().flat_map(|block| &mut block.slots) {
            if matches!(slot.fetch, Fetch::Decoded(_)) {
                slot.fetch = Fetch::Published;
            }
        }
    }
}

/// Why memory could not be mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MapError {
    /// The range meets one that is already mapped.
    Overlap {
        /// An address in both.
        address: u64,
    },
    /// The range passes the end of the address space, or is larger than 4 GiB.
    OutOfRange {
        /// The size asked for, in bytes.
        size: u64,
    },
}

impl fmt::Display for MapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overlap { address } => write!(f, "address {address:#x} is already mapped"),
            Self::OutOfRange { size } => {
                write!(f, "{size} bytes do not fit in the emulator's address space")
            }
        }
    }
}

impl std::error::Error for MapError {}
