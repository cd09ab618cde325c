//! The address space, and what instruction fetch sees of it.
//!
//! Invariant (no silent staleness): a halfword of code can be fetched only if it has been published
//! since it last changed. A real core might run either version; here the fetch faults.

use crate::Cause;
use crate::cycles::{Cycles, Timing};
use crate::instruction::Instruction;
use crate::lent::Loans;
use std::fmt;
use std::ops::Range;

/// Flags of one halfword of code. They are a byte, and start as zero, so that code memory costs the
/// host nothing until it is touched.
const PUBLISHED: u8 = 1;
const CHANGED_SINCE: u8 = 2;
const UNFENCED: u8 = 4;

/// The instruction that starts at one halfword.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    /// Kept until its bytes change.
    pub decoded: Option<(Instruction, Timing)>,
    pub spent: Cycles,
}

/// One piece of memory. Code may be seen through two windows.
pub(crate) struct Block {
    pub bytes: Vec<u8>,
    /// Where code runs; `None` for data.
    pub run_address: Option<u64>,
    /// One for each halfword, up to the last one that has run.
    pub slots: Vec<Slot>,
    /// One for each halfword of code.
    flags: Vec<u8>,
    /// The halfwords written since the last `fence.i`.
    unfenced: Vec<usize>,
}

impl Block {
    fn write_code(&mut self, offset: usize, bytes: &[u8]) {
        for (at, &byte) in (offset..).zip(bytes) {
            let index = at / 2;
            if self.flags[index] & UNFENCED == 0 {
                self.flags[index] |= UNFENCED;
                self.unfenced.push(index);
            }
            if std::mem::replace(&mut self.bytes[at], byte) != byte {
                self.flags[index] |= CHANGED_SINCE;
                // A 32-bit instruction that starts one halfword earlier includes this one.
                for index in [index.wrapping_sub(1), index] {
                    if let Some(slot) = self.slots.get_mut(index) {
                        slot.decoded = None;
                    }
                }
            }
        }
    }

    fn publish(&mut self, bytes: Range<usize>) {
        for flags in &mut self.flags[bytes.start / 2..bytes.end.div_ceil(2)] {
            *flags = *flags & UNFENCED | PUBLISHED;
        }
    }

    pub fn halfword(&self, index: usize) -> Result<u32, Cause> {
        let flags = self.flags.get(index).copied().unwrap_or(0);
        match self.bytes.as_chunks().0.get(index).filter(|_| flags & PUBLISHED != 0) {
            None => Err(Cause::UnpublishedCode),
            Some(_) if flags & CHANGED_SINCE != 0 => Err(Cause::StaleCode),
            Some(&half) => Ok(u16::from_le_bytes(half).into()),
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
    pub loans: Loans,
}

impl Memory {
    /// Whether `size` bytes at `base` are free and end by `last_address`.
    pub fn check_free(&self, base: u64, size: u64, last_address: u64) -> Result<(), MapError> {
        let end = base.checked_add(size).filter(|end| end.saturating_sub(1) <= last_address);
        let end = end.ok_or(MapError::OutOfRange { size })?;
        let mut taken = self.windows.iter().map(|it| (it.base, it.size)).chain(self.loans.spans());
        match taken.find(|&(other, size)| other < end && base < other + size) {
            Some((other, _)) => Err(MapError::Overlap { address: other.max(base) }),
            None => Ok(()),
        }
    }

    pub fn add_block(&mut self, size: u64, run_address: Option<u64>) -> Result<usize, MapError> {
        let zeros =
            |len| bytemuck::allocation::try_zeroed_vec(len).or(Err(MapError::OutOfRange { size }));
        let bytes = zeros(size as usize)?;
        let flags = zeros(run_address.map_or(0, |_| bytes.len().div_ceil(2)))?;
        self.blocks.push(Block {
            bytes,
            run_address,
            slots: Vec::new(),
            flags,
            unfenced: Vec::new(),
        });
        Ok(self.blocks.len() - 1)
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
        let Some((window, offset)) = self.locate(address, size) else {
            return self.loans.read(address, size);
        };
        self.blocks[window.block].bytes.get(offset..offset + size)
    }

    /// The host may write through any window, as a debug probe does.
    #[inline(always)]
    pub fn write(&mut self, address: u64, bytes: &[u8], by_host: bool) -> Option<()> {
        let Some((window, offset)) = self.locate(address, bytes.len()) else {
            return self.loans.write(address, bytes);
        };
        let block = &mut self.blocks[window.block];
        match block.run_address {
            _ if !window.writable && !by_host => return None,
            None => block.bytes[offset..offset + bytes.len()].copy_from_slice(bytes),
            Some(_) => block.write_code(offset, bytes),
        }
        Some(())
    }

    pub fn publish(&mut self, run_address: u64, size: usize) -> Option<()> {
        let (window, offset) = self.locate(run_address, size)?;
        let block = &mut self.blocks[window.block];
        (block.run_address == Some(window.base)).then(|| block.publish(offset..offset + size))
    }

    /// What `fence.i` does.
    pub fn publish_all_writes(&mut self) {
        for block in &mut self.blocks {
            for index in block.unfenced.drain(..) {
                block.flags[index] = PUBLISHED;
            }
        }
    }

    pub fn forget_decoding(&mut self) {
        for slot in self.blocks.iter_mut().flat_map(|block| &mut block.slots) {
            slot.decoded = None;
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
