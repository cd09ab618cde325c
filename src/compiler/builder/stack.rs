//! A stack of words for the front end, at the top of the workspace.

use core::cell::Cell;

use super::Builder;
use crate::compiler::Error;

/// A front end for a stack bytecode needs somewhere to keep its operands, locals and open
/// blocks. This stack grows into the same workspace as the function does, and costs nothing once
/// [`finish`](Builder::finish) starts.
impl Builder<'_> {
    /// Pushes `word`. If the workspace is full, that is the builder's [`error`](Self::error).
    #[inline]
    pub fn push(&mut self, word: u32) {
        let Some(free) = self.free_words.checked_sub(1) else {
            return self.fail(Error::WorkspaceFull);
        };
        self.free_words = free;
        if let Some(top) = self.stack_word(self.stack_len) {
            top.set(word);
        }
        self.stack_len = self.stack_len.wrapping_add(1);
    }

    /// Pops a word, if there is one.
    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.stack_len = self.stack_len.checked_sub(1)?;
        self.release_stack(1);
        self.stack_word(self.stack_len).map(Cell::get)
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

    /// Pops words until at most `len` are left.
    #[inline]
    pub fn stack_truncate(&mut self, len: usize) {
        if let Some(popped) = self.stack_len.checked_sub(len) {
            self.release_stack(popped);
            self.stack_len = len;
        }
    }

    /// Free space only ever rises here, so this is where to note its low point.
    #[inline(always)]
    fn release_stack(&mut self, words: usize) {
        self.least_free_words = self.least_free_words.min(self.free_words);
        self.free_words = self.free_words.wrapping_add(words);
    }

    #[inline(always)]
    fn pushed_word(&self, index: usize) -> Option<&Cell<u32>> {
        // SAFETY: each push took one of `free_words`, which start as all of `words`, so
        // `stack_len` is at most their number.
        let top = || unsafe { self.words.get_unchecked(self.words.len().wrapping_add(!index)) };
        (index < self.stack_len).then(top)
    }

    #[inline(always)]
    fn stack_word(&self, index: usize) -> Option<&Cell<u32>> {
        self.words.get(self.words.len().wrapping_add(!index))
    }
}
