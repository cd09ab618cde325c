//! A stack of words for the front end, at the top of the workspace.

use core::cell::Cell;

use super::Builder;
use crate::compiler::Error;
use crate::compiler::record::Record;

/// A front end for a stack bytecode needs somewhere to keep its operands, locals and open
/// blocks. This stack grows into the same workspace as the function does, and costs nothing once
/// [`finish`](Builder::finish) starts.
impl Builder<'_> {
    /// Pushes `word`. If the workspace is full, that is the builder's [`error`](Self::error).
    #[inline]
    pub fn push(&mut self, word: u32) {
        if self.stack_len == self.stack_room {
            return self.grow_and_push(word);
        }
        self.stack_len = self.stack_len.wrapping_add(1);
        self.stack_set(self.stack_len.wrapping_sub(1), word);
    }

    #[inline(never)]
    fn grow_and_push(&mut self, word: u32) {
        if self.free_words() == 0 {
            return self.fail(Error::WorkspaceFull);
        }
        self.stack_room = self.stack_room.wrapping_add(1);
        let bottom = self.words.len().wrapping_sub(self.stack_room);
        self.function.records = self.function.records.first(bottom / Record::WORDS);
        self.stack_len = self.stack_room;
        self.stack_set(self.stack_len.wrapping_sub(1), word);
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
        unsafe {
            let top = self.words.as_ptr().add(self.words.len().wrapping_sub(end));
            Some(&mut *top.cast_mut().cast())
        }
    }

    /// Pops words until at most `len` are left.
    #[inline]
    pub fn stack_truncate(&mut self, len: usize) {
        self.stack_len = self.stack_len.min(len);
    }

    #[inline(always)]
    fn pushed_word(&self, index: usize) -> Option<&Cell<u32>> {
        // SAFETY: `stack_len` is at most `stack_room`, which grew only while a word was free.
        let top = || unsafe { self.words.get_unchecked(self.words.len().wrapping_add(!index)) };
        (index < self.stack_len).then(top)
    }
}
