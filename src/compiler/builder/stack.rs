//! A stack of words for the front end, at the top of the workspace.

use core::cell::Cell;

use super::Builder;
use crate::compiler::Error;
use crate::compiler::record::Record;

/// How many words the stack takes from the records at a time.
const GROWTH: usize = 2 * Record::WORDS;

/// A front end for a stack bytecode needs somewhere to keep its operands, locals and open
/// blocks. This stack grows into the same workspace as the function does, and costs nothing once
/// [`finish`](Builder::finish) starts.
impl<'a> Builder<'a> {
    /// Pushes `word`. If the workspace is full, that is the builder's [`error`](Self::error).
    #[inline]
    pub fn push(&mut self, word: u32) {
        if self.stack_len == self.stack_room {
            return self.grow_and_push(word);
        }
        // SAFETY: the stack is shorter than its room.
        unsafe { self.push_unchecked(word) };
    }

    /// [`push`](Self::push) as a call, which takes less flash. It grows the room only if it must.
    #[inline(never)]
    pub(super) fn grow_and_push(&mut self, word: u32) {
        if self.stack_len == self.stack_room {
            let room = self.stack_room.wrapping_add(GROWTH);
            let bottom = self.words.len().checked_sub(room);
            let Some(bottom) = bottom.filter(|&it| it >= self.function.end.words_before()) else {
                return self.fail(Error::WorkspaceFull);
            };
            self.stack_room = room;
            self.function.records = self.function.records.first(bottom / Record::WORDS);
        }
        // SAFETY: the stack was shorter than its room, or the room has grown.
        unsafe { self.push_unchecked(word) };
    }

    /// # Safety
    /// `stack_len` must be less than `stack_room`.
    #[inline(always)]
    unsafe fn push_unchecked(&mut self, word: u32) {
        self.stack_len = self.stack_len.wrapping_add(1);
        // SAFETY: the stack is still within its room, which lies in `words`.
        unsafe { &*self.stack_base.sub(self.stack_len) }.set(word);
    }

    /// Pops a word, if there is one.
    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        let top = self.stack_len.checked_sub(1)?;
        let word = self.stack_get(top);
        self.stack_len = top;
        word
    }

    /// How many words are on the stack.
    #[inline]
    pub fn stack_len(&self) -> usize {
        self.stack_len
    }

    /// The word at `index`, counting from the bottom.
    #[inline]
    pub fn stack_get(&self, index: usize) -> Option<u32> {
        self.pushed_word(index).map(Cell::get)
    }

    /// Replaces the word at `index`, if there is one.
    #[inline]
    pub fn stack_set(&mut self, index: usize, word: u32) {
        if let Some(place) = self.pushed_word(index) {
            place.set(word);
        }
    }

    /// The `N` words from `index` up, if there are that many, with the topmost first. It suits
    /// something of several words, such as an open block.
    #[inline]
    pub fn stack_words<const N: usize>(&mut self, index: usize) -> Option<&mut [u32; N]> {
        let end = index.checked_add(N).filter(|&end| end <= self.stack_len)?;
        // SAFETY: these are `N` of the stack's words, as in `pushed_word`. Nothing else refers to
        // those, and they are in `Cell`s, so they may be written while the builder is borrowed.
        Some(unsafe { &mut *self.stack_base.sub(end).cast_mut().cast() })
    }

    /// Pops words until at most `len` are left.
    #[inline]
    pub fn stack_truncate(&mut self, len: usize) {
        self.stack_len = self.stack_len.min(len);
    }

    /// The words from `index` up, with the topmost first.
    #[inline(never)]
    pub(super) fn stack_from(&self, index: usize) -> &'a [Cell<u32>] {
        let count = self.stack_len.saturating_sub(index);
        // SAFETY: these are `count` of the stack's words, as in `pushed_word`. The builder keeps
        // them only during one of its own methods, when no borrow from `stack_words` is live.
        unsafe { core::slice::from_raw_parts(self.stack_base.sub(self.stack_len), count) }
    }

    #[inline(always)]
    fn pushed_word(&self, index: usize) -> Option<&Cell<u32>> {
        // SAFETY: `stack_len` is at most `stack_room`, which is at most the length of `words`.
        (index < self.stack_len).then(|| unsafe { &*self.stack_base.sub(index).sub(1) })
    }
}
