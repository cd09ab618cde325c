//! Carves the lent workspace into typed tables.

use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use super::record::Field;

/// A type that can be laid over workspace words.
///
/// # Safety
/// It consists of `Cell`s of integers and nothing else, so every bit pattern is valid and
/// shared views may overlap. Its alignment is at most four, and its size is not zero.
pub(super) unsafe trait Overlay {}

// SAFETY: an integer `Cell`.
unsafe impl Overlay for Cell<u32> {}
// SAFETY: an array has no padding of its own, and none of ours is empty.
unsafe impl<T: Overlay, const N: usize> Overlay for [T; N] {}

/// As many `T` as fit in `words`.
pub(super) fn overlay<T: Overlay>(words: &[Cell<u32>]) -> &[T] {
    const { assert!(align_of::<T>() <= 4) };
    let len = size_of_val(words) / size_of::<T>();
    // SAFETY: `len` items lie within `words`, and `Overlay` promises the rest.
    unsafe { core::slice::from_raw_parts(words.as_ptr().cast(), len) }
}

/// The same for halfwords, from the first that is aligned.
pub(super) fn overlay_aligned<T: Overlay>(halves: &[Field]) -> &[T] {
    // SAFETY: `Overlay` promises that.
    unsafe { halves.align_to().1 }
}

/// Bytes as halfwords, from the first even address.
pub(super) struct Halves<'a> {
    pub cells: &'a [Field],
    bytes: &'a [Cell<u8>],
}

pub(super) fn overlay_halves(bytes: &mut [u8]) -> Halves<'_> {
    let bytes = Cell::from_mut(bytes).as_slice_of_cells();
    // SAFETY: both are `Cell`s of integers.
    Halves { cells: unsafe { bytes.align_to().1 }, bytes }
}

impl Halves<'_> {
    /// Moves the first `len` bytes of the halfwords to the start of the bytes, if that is odd.
    pub fn move_to_start(&self, len: usize) {
        if !self.bytes.as_ptr().addr().is_multiple_of(2) {
            let moves = self.bytes.iter().zip(self.bytes.iter().skip(1)).take(len);
            moves.for_each(|(to, from)| to.set(from.get()));
        }
    }
}

/// The part of the workspace that no table has yet. What a new table holds is left over from
/// earlier use.
pub(super) struct Arena<'a> {
    free: &'a [Cell<u32>],
    /// The words at the top that [`Self::temporaries`] has taken.
    temporary: usize,
    least_free: usize,
}

fn words_for<T>(len: usize) -> usize {
    len.wrapping_mul(size_of::<T>()).div_ceil(size_of::<u32>())
}

impl<'a> Arena<'a> {
    pub fn new(free: &'a [Cell<u32>]) -> Arena<'a> {
        Arena { free, temporary: 0, least_free: free.len() }
    }

    /// How many words have never been part of a table.
    pub fn spare_words(&self) -> usize {
        self.least_free
    }

    pub fn free_words(&self) -> usize {
        self.free.len().wrapping_sub(self.temporary)
    }

    fn take_words(&mut self, words: usize, is_temporary: bool) -> Option<&'a [Cell<u32>]> {
        let left = self.free.len().checked_sub(self.temporary.checked_add(words)?)?;
        self.least_free = self.least_free.min(left);
        if is_temporary {
            self.temporary = self.temporary.wrapping_add(words);
            return self.free.get(left..left.wrapping_add(words));
        }
        let taken;
        (taken, self.free) = self.free.split_at_checked(words)?;
        Some(taken)
    }

    pub fn table<T: Overlay>(&mut self, len: usize) -> Option<&'a [T]> {
        overlay(self.take_words(words_for::<T>(len), false)?).get(..len)
    }

    pub fn one<T: Overlay>(&mut self) -> Option<&'a T> {
        self.table(1)?.first()
    }

    /// Room for something that is no [`Overlay`], to keep it off the stack.
    pub fn berth<T>(&mut self) -> Option<Berth<'a, T>> {
        Some(Berth { words: self.take_words(Berth::<T>::WORDS, false)?, holds: PhantomData })
    }

    /// A table that lasts until [`Self::drop_temporaries`].
    pub fn temporaries<T: Overlay>(&mut self, len: usize) -> Option<&'a [T]> {
        overlay(self.take_words(words_for::<T>(len), true)?).get(..len)
    }

    pub fn drop_temporaries(&mut self) {
        self.temporary = 0;
    }

    /// All that is free, for a table whose length is not known yet. Taking that table afterwards
    /// gives the same items.
    pub fn rest<T: Overlay>(&self) -> &'a [T] {
        overlay(self.free)
    }
}

/// Words of the workspace that nothing else refers to, and that are enough for a `T`.
pub(super) struct Berth<'a, T> {
    words: &'a [Cell<u32>],
    holds: PhantomData<T>,
}

impl<T> Berth<'_, T> {
    pub const WORDS: usize = (size_of::<T>() + align_of::<T>().saturating_sub(4)).div_ceil(4);

    pub fn room(&mut self) -> &mut MaybeUninit<T> {
        let start = self.words.as_ptr().cast_mut();
        let padding = start.addr().wrapping_neg() % align_of::<T>();
        // SAFETY: `Arena::berth` has taken room for the padding and a `T`, the words are `Cell`s that
        // only `self` reaches, and `drop` makes them integers again.
        unsafe { &mut *start.byte_add(padding).cast() }
    }
}

impl<T> Drop for Berth<'_, T> {
    fn drop(&mut self) {
        let words = self.words.as_ptr().cast_mut();
        // SAFETY: they are `Cell`s. `Cell::set` would read the padding that a `T` may have left.
        unsafe { words.write_bytes(0, self.words.len()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_never_meet_temporaries() {
        let words = [const { Cell::new(0) }; 10];
        let mut arena = Arena::new(&words);
        arena.temporaries::<Cell<u32>>(4).unwrap().iter().for_each(|word| word.set(1));
        assert!(arena.table::<Cell<u32>>(7).is_none());
        assert!(arena.table::<Cell<u32>>(5).unwrap().iter().all(|word| word.get() == 0));
        arena.drop_temporaries();
        assert!(arena.table::<Cell<u32>>(2).is_some());
        assert_eq!(arena.spare_words(), 1);
    }
}
