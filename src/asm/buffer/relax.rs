//! Chooses the size of every fixup.
//!
//! Each pass walks the fixups once and grows those that do not reach. Branches and jumps
//! never shrink, so the passes end; the last one changes nothing, which proves that every
//! size was judged against the final offsets. Real code takes two or three passes. A chain
//! in which each branch pushes just one more out of reach would take a pass for each, so
//! every few passes the shortest remaining forms are given up, which keeps the time linear.

use core::cell::Cell;

use super::fixup::{Anchor, FIXUP_WORDS, Fixup, Kind};
use super::{Buffer, Fault, Label, MAX_CODE_BYTES};
use crate::asm::word::{self, reaches};

const PASSES_PER_ROUND: u32 = 16;

impl Buffer<'_> {
    /// Returns by how many bytes the code grows.
    #[inline(never)]
    pub(super) fn relax(&mut self) -> u32 {
        let mut layout = Layout { start: self.start.get() as u32, least_distance: 0 };
        let (mut growth, mut pass) = (0u32, 0u32);
        loop {
            let first_fixup = self.labels.wrapping_add(self.free_words);
            let Some((labels, fixups)) = self.scratch.split_at_mut_checked(first_fixup) else {
                return 0;
            };
            let labels = labels.get(..self.labels).unwrap_or_default();
            match layout.pass(labels, fixups.as_chunks_mut().0) {
                Pass::Settled => return growth,
                Pass::Moved(shift) => growth = growth.wrapping_add(shift),
                Pass::Unbound(label) => {
                    self.fail_at(Fault::UnboundLabel, label);
                    return 0;
                }
            }
            if growth as usize > MAX_CODE_BYTES {
                self.fail(Fault::TooLarge);
                return 0;
            }
            pass = pass.wrapping_add(1);
            if pass.is_multiple_of(PASSES_PER_ROUND) {
                layout.least_distance = match layout.least_distance {
                    0 => word::COMPRESSED_JUMP_REACH,
                    word::COMPRESSED_JUMP_REACH => word::BRANCH_REACH,
                    // The next form would overwrite a register at jumps that are near.
                    _ => {
                        self.fail(Fault::TooLarge);
                        return 0;
                    }
                };
            }
        }
    }
}

/// What sizes depend on, besides distances.
struct Layout {
    start: u32,
    /// Every distance counts as at least this.
    least_distance: i32,
}

enum Pass {
    Settled,
    /// Some size changed, and the end moved this far.
    Moved(u32),
    Unbound(Label),
}

impl Layout {
    /// `fixups` holds the last first (scratch layout).
    #[inline(always)]
    fn pass(&self, labels: &[u32], fixups: &mut [[u32; FIXUP_WORDS]]) -> Pass {
        let fixups = Cell::from_mut(fixups).as_slice_of_cells();
        let (mut shift, mut changed) = (0u32, false);
        for (slot, words) in fixups.iter().enumerate().rev() {
            let mut fixup = Fixup::from_words(words.get());
            fixup.end = fixup.end.wrapping_add(shift);
            let mut destination = fixup.operand;
            if fixup.kind().has_label() {
                let anchor = labels.get(fixup.label().0 as usize).map(|&word| Anchor(word));
                let Some(anchor) = anchor.filter(|&anchor| anchor != Anchor::UNBOUND) else {
                    return Pass::Unbound(fixup.label());
                };
                let base = fixups.len().wrapping_sub(anchor.fixups_before());
                let end = fixups.get(base).map_or(0, |base| Fixup::from_words(base.get()).end);
                // This pass has not moved the labels ahead yet.
                let moved = if base <= slot { end.wrapping_add(shift) } else { end };
                destination = moved.wrapping_add(anchor.distance());
            }
            if self.least_distance != 0 || !still_reaches(fixup, destination) {
                let grown = self.growth(fixup, destination);
                changed |= grown != 0;
                shift = shift.wrapping_add(grown);
                if shift as i32 > MAX_CODE_BYTES as i32 {
                    break;
                }
                fixup.grow(grown);
            }
            words.set(fixup.to_words());
        }
        if changed { Pass::Moved(shift) } else { Pass::Settled }
    }

    /// By how much `fixup` must grow. A filler may shrink, and this then wraps.
    #[inline(always)]
    fn growth(&self, fixup: Fixup, destination: u32) -> u32 {
        let (kind, old_size) = (fixup.kind(), fixup.size());
        let at = fixup.end.wrapping_sub(old_size);
        let size = if kind.is_filler() {
            let mask = !u32::MAX.wrapping_shl(fixup.operand);
            let gap = self.start.wrapping_add(at).wrapping_neg() & mask;
            if gap.wrapping_add(fixup.operand >> u16::BITS) > mask { 0 } else { gap }
        } else {
            let distance = destination.wrapping_sub(at) as i32;
            let is_too_near = reaches(distance, self.least_distance);
            let distance = if is_too_near { self.least_distance } else { distance };
            size_to_reach(fixup, distance).max(old_size)
        };
        size.wrapping_sub(old_size)
    }
}

/// A quick test that passes most fixups: a branch or jump of one instruction, in reach.
#[inline(always)]
fn still_reaches(fixup: Fixup, destination: u32) -> bool {
    let (size, reach) = if fixup.has_form(Kind::Branch, 4) {
        (4, word::BRANCH_REACH)
    } else if fixup.has_form(Kind::Branch, 2) {
        (2, word::COMPRESSED_BRANCH_REACH)
    } else if fixup.has_form(Kind::Jump, 2) {
        (2, word::COMPRESSED_JUMP_REACH)
    } else {
        return false;
    };
    reaches(destination.wrapping_sub(fixup.end).wrapping_add(size) as i32, reach)
}

#[inline(always)]
fn size_to_reach(fixup: Fixup, distance: i32) -> u32 {
    let (kind, reserved) = (fixup.kind(), fixup.reserved());
    if kind == Kind::Branch {
        // A far branch is the opposite branch, of the reserved size, over a jump.
        return if reaches(distance, word::COMPRESSED_BRANCH_REACH) {
            reserved
        } else if reaches(distance, word::BRANCH_REACH) {
            4
        } else if reaches(distance.wrapping_sub(reserved as i32), word::JUMP_REACH) {
            reserved.wrapping_add(4)
        } else {
            reserved.wrapping_add(8)
        };
    }
    if kind == Kind::LoadAddress || reaches(distance, word::COMPRESSED_JUMP_REACH) {
        reserved
    } else if reaches(distance, word::JUMP_REACH) {
        4
    } else {
        8
    }
}
