//! Carves the lent workspace into typed tables.

use core::cell::Cell;

use super::record::{Field, Record};

/// A type that can be laid over workspace words.
///
/// # Safety
/// It consists of `Cell`s of integers and nothing else, so every bit pattern is valid and
/// shared views may overlap. Its alignment is at most four, and its size is not zero.
pub(super) unsafe trait Overlay {}

// SAFETY: one `Cell<u16>`.
unsafe impl Overlay for Field {}
// SAFETY: `Field`s and integer `Cell`s with no padding, aligned to four.
unsafe impl Overlay for Record {}
// SAFETY: an integer `Cell`.
unsafe impl Overlay for Cell<u32> {}

/// As many `T` as fit in `words`.
pub(super) fn overlay<T: Overlay>(words: &[Cell<u32>]) -> &[T] {
    const { assert!(align_of::<T>() <= 4) };
    let len = size_of_val(words) / size_of::<T>();
    // SAFETY: `len` items lie within `words`, and `Overlay` promises the rest.
    unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), len) }
}

/// The part of the workspace that no table has yet.
pub(super) struct Arena<'a> {
    free: &'a [Cell<u32>],
}

impl<'a> Arena<'a> {
    /// # Safety
    /// While the arena or anything from it is in use, nothing else may read or write `free`.
    pub(super) unsafe fn new(free: &'a [Cell<u32>]) -> Arena<'a> {
        Arena { free }
    }

    pub(super) fn free_words(&self) -> usize {
        self.free.len()
    }

    /// A table of `len` items whose contents are left over from earlier use.
    #[inline]
    pub(super) fn table<T: Overlay>(&mut self, len: usize) -> Option<&'a [T]> {
        let words = len.wrapping_mul(size_of::<T>()).div_ceil(4);
        let (taken, free) = self.free.split_at_checked(words)?;
        self.free = free;
        overlay(taken).get(..len)
    }

    /// All that is free, for use until the next table is taken.
    pub(super) fn temporary<T: Overlay>(&self) -> &[T] {
        overlay(self.free)
    }

    pub(super) fn into_rest<T: Overlay>(self) -> &'a [T] {
        overlay(self.free)
    }
}
