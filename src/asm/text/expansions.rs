//! Room for the texts that macros expand to: a stack of bytes that grows down from the end of the
//! scratch, into words that the buffer gives up.

use core::marker::PhantomData;
use core::slice;

use crate::asm::buffer::{Buffer, MAX_SCRATCH_WORDS};

/// Bytes of the stack.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// How far from the end of the scratch they start.
    pub(super) depth: usize,
    pub(super) len: usize,
}

pub(super) struct Expansions<'a> {
    end: *mut u32,
    /// Invariant: the buffer has given up this many words before `end`.
    words: usize,
    is_largest_scratch: bool,
    scratch: PhantomData<&'a mut [u32]>,
}

impl<'a> Expansions<'a> {
    /// Also gives back the scratch, for the buffer.
    pub(super) fn new(scratch: &'a mut [u32]) -> (Self, &'a mut [u32]) {
        let (len, start) = (scratch.len().min(MAX_SCRATCH_WORDS), scratch.as_mut_ptr());
        let this = Expansions {
            end: start.wrapping_add(len),
            words: 0,
            is_largest_scratch: len == MAX_SCRATCH_WORDS,
            scratch: PhantomData,
        };
        // SAFETY: these words are `scratch`'s. Borrowing them through `start` keeps `end` valid.
        (this, unsafe { slice::from_raw_parts_mut(start, len) })
    }

    pub(super) fn words(&self) -> usize {
        self.words
    }

    /// Whether lending more would not help.
    pub(super) fn is_largest_scratch(&self) -> bool {
        self.is_largest_scratch
    }

    /// Makes the stack hold `bytes`.
    ///
    /// # Safety
    ///
    /// `buffer` must have the scratch that `new` gave back.
    pub(super) unsafe fn reserve(&mut self, buffer: &mut Buffer<'a>, bytes: usize) -> Option<()> {
        if let Some(lacking @ 1..) = bytes.div_ceil(4).checked_sub(self.words) {
            // Each step moves the fixups, so there must be few.
            let more = lacking.max(self.words / 4);
            buffer.give_up(more)?;
            self.words = self.words.wrapping_add(more);
        }
        Some(())
    }

    /// # Safety
    ///
    /// No earlier reference to any of these bytes may be used again.
    pub(super) unsafe fn bytes_mut(&self, extent: Extent) -> Option<&'a mut [u8]> {
        // SAFETY: only this type reaches the words that it has, and the caller vouches for it.
        Some(unsafe { slice::from_raw_parts_mut(self.start(extent)?, extent.len) })
    }

    /// # Safety
    ///
    /// The bytes must be UTF-8.
    pub(super) unsafe fn text(&self, extent: Extent) -> Option<&'a str> {
        // SAFETY: the bytes change only through `bytes_mut`, after which this is not used.
        Some(unsafe {
            str::from_utf8_unchecked(slice::from_raw_parts(self.start(extent)?, extent.len))
        })
    }

    fn start(&self, extent: Extent) -> Option<*mut u8> {
        let is_within = extent.len <= extent.depth && extent.depth.div_ceil(4) <= self.words;
        is_within.then(|| self.end.cast::<u8>().wrapping_sub(extent.depth))
    }
}
