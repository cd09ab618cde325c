//! What the text assembler needs beyond emitting: records of its own in the scratch, and
//! rewriting code once it is laid out.

use core::cell::Cell;

use super::{Buffer, Label};

impl Buffer<'_> {
    /// Takes `words` zeroed words of scratch, from among the labels, and returns the index
    /// of the first.
    pub(in crate::asm) fn allocate(&mut self, words: usize) -> Option<u32> {
        let first = self.labels;
        for _ in 0..words {
            let Label(index) = self.new_label();
            self.fault.is_none().then_some(())?;
            self.set_word(index, 0);
        }
        Some(first as u32)
    }

    pub(in crate::asm) fn word(&self, index: u32) -> u32 {
        self.scratch.get(index as usize).copied().unwrap_or_default()
    }

    pub(in crate::asm) fn set_word(&mut self, index: u32, value: u32) {
        if let Some(word) = self.scratch.get_mut(index as usize) {
            *word = value;
        }
    }

    /// Bytes that [`set_bytes`](Self::set_bytes) put in the words from `index` on.
    pub(in crate::asm) fn bytes(&self, index: u32, len: u32) -> &[u8] {
        let words = self.scratch.get(index as usize..).unwrap_or_default();
        // SAFETY: any word is four valid bytes.
        let (_, bytes, _) = unsafe { words.align_to::<u8>() };
        bytes.get(..len as usize).unwrap_or_default()
    }

    pub(in crate::asm) fn set_bytes(&mut self, index: u32, bytes: &[u8]) {
        let words = self.scratch.iter_mut().skip(index as usize);
        for (word, four) in words.zip(bytes.chunks(4)) {
            *word =
                u32::from_ne_bytes(core::array::from_fn(|at| four.get(at).copied().unwrap_or(0)));
        }
    }

    /// Stops using the last `words` words of the scratch, for good.
    pub(in crate::asm) fn give_up(&mut self, words: usize) -> Option<()> {
        self.take_words(words).then_some(())?;
        let scratch = core::mem::take(&mut self.scratch);
        let below_fixups = scratch.get_mut(self.labels.wrapping_add(self.free_words)..)?;
        let cells = Cell::from_mut(below_fixups).as_slice_of_cells();
        cells.iter().zip(cells.get(words..)?).for_each(|(to, from)| to.set(from.get()));
        let kept = scratch.len().wrapping_sub(words);
        self.scratch = scratch.get_mut(..kept)?;
        Some(())
    }

    /// Forgets the code, the fixups, and all but the first `kept` words of records.
    pub(in crate::asm) fn restart(&mut self, kept: u32) {
        self.least_free_words = self.least_free_words.min(self.free_words);
        self.labels = self.labels.min(kept as usize);
        self.free_words = self.scratch.len().wrapping_sub(self.labels);
        (self.len, self.fixups, self.anchoring_fixups, self.anchor) = (0, 0, 0, 0);
    }

    pub(in crate::asm) fn forget_fault(&mut self) {
        self.fault = None;
    }

    /// Puts the unbound `label` where `other` is.
    pub(in crate::asm) fn bind_like(&mut self, label: Label, other: Label) {
        self.set_word(label.0, self.word(other.0));
    }

    /// The bytes from one bound label to another, if no layout can change that.
    pub(in crate::asm) fn fixed_distance(&self, from: Label, to: Label) -> Option<i32> {
        let (from, to) = (self.label_anchor(from)?, self.label_anchor(to)?);
        let (one, other) = (from.fixups_before(), to.fixups_before());
        // Aligning to one byte only anchors labels.
        let is_empty =
            |index| self.fixup(index).is_some_and(|it| it.kind().is_filler() && it.operand == 0);
        let distance = self.anchor_offset(to)?.wrapping_sub(self.anchor_offset(from)?);
        (one.min(other)..one.max(other)).all(is_empty).then_some(distance as i32)
    }

    /// After `finish`, makes what is emitted next overwrite the code at `offset`. Seeking to
    /// the old length restores it.
    pub(in crate::asm) fn seek(&mut self, offset: usize) {
        self.len = offset.min(self.code.len());
    }
}
