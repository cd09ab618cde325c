//! Conditional branches.
//!
//! With no other fixup between a branch and its label, nothing can change the distance, so
//! the branch is *settled*: written at once and not relaxed. That is so for the innermost
//! loops and conditions, which then keep no scratch.

use super::fixup::{FIXUP_WORDS, Fixup, Kind};
use super::{Buffer, Label};
use crate::Target;
use crate::asm::word;
use crate::isa::compress_inline;

impl Buffer<'_> {
    /// A conditional branch to `label`; `branch` has its registers and a zero offset.
    ///
    /// Beyond the reach of `jal` it clobbers the scratch register when taken.
    #[inline(never)]
    pub(crate) fn branch(&mut self, branch: u32, label: Label) {
        let size = self.near_branch_size(branch);
        let Some(distance) = self.settled_distance(label) else {
            if self.advance(size) {
                self.record(Fixup::new(Kind::Branch, branch, label, size));
            }
            return;
        };
        let (at, size) =
            (self.len, if distance < -word::COMPRESSED_BRANCH_REACH { 4 } else { size });
        if self.advance(size) {
            self.write_branch(at, size, branch, distance);
        }
    }

    /// Leaves room for an instruction that is written later, if there is any.
    #[inline(always)]
    pub(super) fn advance(&mut self, size: u32) -> bool {
        let end = self.len.wrapping_add(size as usize);
        let fits = end <= self.code.len();
        if fits {
            self.len = end;
        } else {
            self.fail_code_full();
        }
        fits
    }

    /// Settles the latest fixup if it is a short branch to `label`, which is about to be bound.
    #[inline(never)]
    pub(super) fn settle_branch_to(&mut self, label: Label) {
        // A fixup that a label hangs on must stay (anchored labels).
        if self.fixups > self.anchoring_fixups
            && let index = self.fixups.wrapping_sub(1)
            && let Some(fixup) = self.fixup(index)
            && fixup.is(Kind::Branch, label)
            && let at = fixup.end.wrapping_sub(fixup.reserved()) as usize
            && let distance = self.len.wrapping_sub(at) as i32
            && distance & !(word::COMPRESSED_BRANCH_REACH - 2) == 0
        {
            self.fixups = index;
            self.anchor = self.fixup(index.wrapping_sub(1)).map_or(0, |it| it.end as usize);
            self.least_free_words = self.least_free_words.min(self.free_words);
            self.free_words = self.free_words.wrapping_add(FIXUP_WORDS);
            self.write_branch(at, fixup.reserved(), fixup.operand, distance);
        }
    }

    /// Fills `size` bytes that were reserved at `at`.
    #[inline(never)]
    pub(super) fn write_branch(&mut self, at: usize, size: u32, branch: u32, distance: i32) {
        let word = word::with_branch_offset(branch, distance);
        if size == 4 {
            self.put(at, word.to_le_bytes());
        } else if let Some(half) = compress_inline(word::as_branch(word), &Target::COMPRESSING) {
            self.put(at, half.to_le_bytes());
        }
    }

    #[inline(always)]
    fn near_branch_size(&self, branch: u32) -> u32 {
        let near = word::as_branch(branch & !word::with_branch_offset(0, -1));
        if compress_inline(near, &self.compressing_for).is_some() { 2 } else { 4 }
    }

    /// The distance back to `label`, if it is final and a branch can cover it.
    #[inline(always)]
    fn settled_distance(&self, label: Label) -> Option<i32> {
        let anchor = self.label_anchor(label).filter(|it| it.fixups_before() == self.fixups)?;
        let back = (self.len.wrapping_sub(self.anchor) as u32).wrapping_sub(anchor.distance());
        // Even, and within reach.
        (back & !(word::BRANCH_REACH as u32 - 2) == 0).then_some((back as i32).wrapping_neg())
    }
}
