//! Carves the lent workspace into typed tables.

use core::cell::Cell;
use core::mem::MaybeUninit;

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

/// Zeroes words at a third of the cost of `memset`.
///
/// # Safety
/// `count` words from `start` must be writable.
#[inline(never)]
unsafe fn clear(start: *mut u32, count: usize) {
    // SAFETY: every index is below `count`. Being volatile keeps the loop from becoming `memset`.
    let zero = |index: usize| unsafe { start.add(index).write_volatile(0) };
    let mut done = count % 4;
    (0..done).for_each(zero);
    while done < count {
        zero(done);
        zero(done + 1);
        zero(done + 2);
        zero(done + 3);
        done += 4;
    }
}

pub(super) fn zero(words: &mut [u32]) {
    // SAFETY: the pointer and the count are those of a slice.
    unsafe { clear(words.as_mut_ptr(), words.len()) };
}

/// A place in the workspace for a `T`, which is never dropped.
pub(super) struct Room<'a, T>(pub &'a mut MaybeUninit<T>);

impl<T> Drop for Room<'_, T> {
    /// The workspace goes back to its owner as plain bytes, so no padding may stay undefined.
    fn drop(&mut self) {
        const { assert!(align_of::<T>() >= 4) };
        // SAFETY: these are the words of the room, which is aligned to four and so a whole number of them.
        unsafe { clear(self.0.as_mut_ptr().cast(), size_of::<T>() / 4) };
    }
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

    /// Like `table`, with all its words zero.
    #[inline]
    pub(super) fn zeroed_table<T: Overlay>(&mut self, len: usize) -> Option<&'a [T]> {
        let table = self.table::<T>(len)?;
        // SAFETY: these are words of the arena, which are in `Cell`s.
        unsafe { clear(table.as_ptr().cast_mut().cast(), size_of_val(table) / 4) };
        Some(table)
    }

    /// Room for one value of any type, which keeps it off the native stack.
    #[inline(always)]
    pub(super) fn room<T>(&mut self) -> Option<Room<'a, T>> {
        // The padding is taken whatever the address, so that the size needed does not depend on it.
        let words: &[Cell<u32>] =
            self.table((size_of::<T>() + align_of::<T>().saturating_sub(4)).div_ceil(4))?;
        let start = words.as_ptr().cast_mut();
        let padding = start.addr().wrapping_neg() % align_of::<T>();
        // SAFETY: the words are ours alone, and have room for a `T` after the padding.
        Some(Room(unsafe { &mut *start.byte_add(padding).cast() }))
    }

    /// All that is free, for use until the next table is taken.
    pub(super) fn temporary<T: Overlay>(&self) -> &[T] {
        overlay(self.free)
    }

    /// Lends all that is free to `fill`, and keeps as many words as it says that it used.
    pub(super) fn table_of_unknown_size(
        &mut self,
        fill: impl FnOnce(&[Cell<u32>]) -> Option<usize>,
    ) -> Option<&'a [Cell<u32>]> {
        let len = fill(self.free)?;
        self.table(len)
    }

    pub(super) fn into_rest(self) -> &'a mut [u32] {
        // SAFETY: `Cell<u32>` has the layout of `u32` and allows writes; `new` was promised
        // sole use of these words, and no table includes them.
        unsafe { core::slice::from_raw_parts_mut(self.free.as_ptr() as *mut u32, self.free.len()) }
    }
}
