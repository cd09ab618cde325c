//! What the text assembler needs beyond emitting: records of its own in the scratch, and
//! rewriting code once it is laid out.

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

    /// The bytes from one bound label to another, if no layout can change that.
    pub(in crate::asm) fn fixed_distance(&self, from: Label, to: Label) -> Option<i32> {
        let (from, to) = (self.label_anchor(from)?, self.label_anchor(to)?);
        (from.fixups_before() == to.fixups_before())
            .then_some(to.distance().wrapping_sub(from.distance()) as i32)
    }

    /// After `finish`, makes what is emitted next overwrite the code at `offset`. Seeking to
    /// the old length restores it.
    pub(in crate::asm) fn seek(&mut self, offset: usize) {
        self.len = offset.min(self.code.len());
    }
}
