//! A stack of words for the front end, at the top of the workspace.

use core::cell::Cell;

use super::Builder;
use crate::compiler::Error;
use crate::compiler::record::Record;

/// How many words the stack takes from the records at a time.
const GROWTH: usize = 2 * Record::WORDS;

pub(super) struct Stack<'a> {
    /// The workspace after the tables and the parameters: records from the bottom, the stack from
    /// the top.
    pub words: &'a [Cell<u32>],
    /// The top of those, which is set aside for the stack. The records stop short of it.
    room: &'a [Cell<u32>],
    pub len: usize,
    /// What `words` was at first. What crosses cuts is above `words`.
    pub whole: &'a [Cell<u32>],
}

impl<'a> Stack<'a> {
    pub fn new(words: &'a [Cell<u32>]) -> Self {
        Stack { words, room: &[], len: 0, whole: words }
    }

    /// How many words are left to the records.
    pub fn floor(&self) -> usize {
        self.words.len().wrapping_sub(self.room.len())
    }

    /// Moves to the top of the first `count` words of the whole, unless that would go below `least`.
    pub fn move_to(&mut self, count: usize, least: usize) -> Option<()> {
        let words = self.whole.get(..count)?;
        let room = words.get(count.checked_sub(self.len).filter(|&floor| floor >= least)?..)?;
        let pushed = self.room.get(self.room.len().wrapping_sub(self.len)..)?;
        let moves = room.iter().zip(pushed);
        if count < self.words.len() {
            moves.for_each(|(to, from)| to.set(from.get()));
        } else {
            moves.rev().for_each(|(to, from)| to.set(from.get()));
        }
        (self.words, self.room) = (words, room);
        Some(())
    }

    /// The place of the word at `index`, whether or not it has been pushed.
    #[inline]
    fn place(&self, index: usize) -> Option<&'a Cell<u32>> {
        self.room.get(self.room.len().wrapping_add(!index))
    }

    #[inline]
    fn pushed(&self, index: usize) -> Option<&'a Cell<u32>> {
        self.place(index).filter(|_| index < self.len)
    }
}

/// A front end for a stack bytecode needs somewhere to keep its operands, locals and open
/// blocks. This stack grows into the same workspace as the function does, and costs nothing once
/// [`finish`](Builder::finish) starts.
impl<'a> Builder<'a> {
    /// Pushes `word`. If the workspace is full, that is the builder's [`error`](Self::error).
    #[inline]
    pub fn push(&mut self, word: u32) {
        let Some(place) = self.stack.place(self.stack.len) else { return self.grow_and_push(word) };
        place.set(word);
        self.stack.len = self.stack.len.wrapping_add(1);
    }

    #[cold]
    #[inline(never)]
    fn grow_and_push(&mut self, word: u32) {
        let floor = self.stack.floor().checked_sub(GROWTH);
        let Some(floor) = floor.filter(|&it| it >= self.function.end.words_before()) else {
            return self.fail(Error::WorkspaceFull);
        };
        self.stack.room = self.stack.words.get(floor..).unwrap_or_default();
        self.function.records = self.function.records.first(floor / Record::WORDS);
        self.look_again();
        self.stack.place(self.stack.len).inspect(|place| place.set(word));
        self.stack.len = self.stack.len.wrapping_add(1);
    }

    /// Pops a word, if there is one.
    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.stack.len = self.stack.len.checked_sub(1)?;
        self.stack.place(self.stack.len).map(Cell::get)
    }

    /// How many words are on the stack.
    #[inline]
    pub fn stack_len(&self) -> usize {
        self.stack.len
    }

    /// The word at `index`, counting from the bottom.
    #[inline]
    pub fn stack_get(&self, index: usize) -> Option<u32> {
        self.stack.pushed(index).map(Cell::get)
    }

    /// Replaces the word at `index`, if there is one.
    #[inline]
    pub fn stack_set(&mut self, index: usize, word: u32) {
        self.stack.pushed(index).inspect(|place| place.set(word));
    }

    /// The `N` words from `index` up, if there are that many, with the topmost first. It suits
    /// something of several words, such as an open block.
    #[inline]
    pub fn stack_words<const N: usize>(&mut self, index: usize) -> Option<&mut [u32; N]> {
        let words = self.stack_from(index).last_chunk::<N>().filter(|_| index <= self.stack.len)?;
        // SAFETY: they are `Cell`s, and nothing else reaches them while the builder is borrowed.
        Some(unsafe { &mut *words.as_ptr().cast::<[u32; N]>().cast_mut() })
    }

    /// Pops words until at most `len` are left.
    #[inline]
    pub fn stack_truncate(&mut self, len: usize) {
        self.stack.len = self.stack.len.min(len);
    }

    /// The words from `index` up, with the topmost first.
    pub(super) fn stack_from(&self, index: usize) -> &'a [Cell<u32>] {
        let end = self.stack.room.len();
        let words = end.wrapping_sub(self.stack.len)..end.saturating_sub(index);
        self.stack.room.get(words).unwrap_or_default()
    }
}
