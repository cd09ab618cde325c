//! Splices: a function's prologue and epilogue, which are known only after its body.

use super::fixup::{Fixup, Kind};
use super::{Buffer, Label};

/// One of the byte sequences whose contents are known only after the code around them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SpliceId {
    Prologue,
    Epilogue,
    /// An epilogue that also returns, which only Zcmp has.
    Return,
}

pub(super) const SPLICES: usize = if crate::Feature::Zcmp.is_built() { 3 } else { 2 };

/// Where the contents of a splice wait among the label words.
#[derive(Clone, Copy, Default)]
pub(super) struct Splice {
    first_word: u32,
    pub(super) bytes: u32,
}

impl Splice {
    /// The one that `fixup` is a place for.
    #[inline(always)]
    pub(super) fn of(fixup: Fixup, splices: &[Splice]) -> Splice {
        splices.get(fixup.operand as usize).copied().unwrap_or_default()
    }
}

impl Buffer<'_> {
    /// Marks a place where the contents of splice `id` go. They are empty until given.
    pub(crate) fn splice(&mut self, id: SpliceId) {
        trace!(Splice(id as usize));
        self.splice_places = self.splice_places.wrapping_add(1);
        self.push(Fixup::new(Kind::Splice, id as u32, Label(0), 0));
    }

    pub(super) fn has_splice_contents(&self) -> bool {
        self.splices.iter().any(|splice| splice.bytes != 0)
    }

    /// Starts the contents of a splice. Only `emit`, `load_constant` and skips may follow
    /// until `end_splice`, and only other splices and `finish` after that.
    pub(crate) fn begin_splice(&mut self) {
        trace!(BeginSplice);
        self.anchor = self.len;
    }

    /// Takes the code since `begin_splice` out of the buffer, as the contents of `id`.
    #[inline(never)]
    pub(crate) fn end_splice(&mut self, id: SpliceId) {
        trace!(EndSplice(id as usize));
        let (first_word, bytes) = (self.labels, self.len.wrapping_sub(self.anchor));
        if self.take_words(bytes.div_ceil(4)) {
            self.labels = first_word.wrapping_add(bytes.div_ceil(4));
        }
        let stash = self.scratch.get_mut(first_word..self.labels).unwrap_or_default();
        let contents = self.code.get(self.anchor..self.len).unwrap_or_default();
        for (to, from) in as_bytes(stash).iter_mut().zip(contents) {
            *to = *from;
        }
        if let Some(splice) = self.splices.get_mut(id as usize) {
            *splice = Splice { first_word: first_word as u32, bytes: bytes as u32 };
        }
        self.len = self.anchor;
    }

    #[inline(always)]
    pub(super) fn write_splice(&mut self, fixup: Fixup) {
        let first_word = Splice::of(fixup, &self.splices).first_word as usize;
        let contents = as_bytes(self.scratch.get_mut(first_word..).unwrap_or_default());
        let room = self.code.get_mut(self.len..fixup.end as usize).unwrap_or_default();
        for (to, from) in room.iter_mut().zip(contents) {
            *to = *from;
        }
    }
}

fn as_bytes(words: &mut [u32]) -> &mut [u8] {
    // SAFETY: the same memory, borrowed as long; any bytes are a valid `u32` and the reverse.
    unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}
