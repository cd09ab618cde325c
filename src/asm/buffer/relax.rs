//! Chooses the size of every fixup.
//!
//! Each pass walks the fixups once and grows those that do not reach. Branches and jumps
//! never shrink, so the passes end; the last one changes nothing, which proves that every
//! size was judged against the final offsets. Real code takes two or three passes. A chain
//! in which each branch pushes just one more out of reach would take a pass for each, so
//! every few passes the shortest remaining forms are given up, which keeps the time linear.

use super::fixup::{Fixup, Kind};
use super::{Buffer, Fault, MAX_CODE_BYTES};
use crate::asm::word::{self, ZERO, reaches};

const PASSES_PER_ROUND: u32 = 16;

impl Buffer<'_> {
    /// Returns by how many bytes the code grows.
    #[inline(never)]
    pub(super) fn relax(&mut self) -> u32 {
        let mut growth = 0u32;
        let mut least_distance = 0;
        let mut pass = 0u32;
        let short_jump = self.near_jump_size(ZERO);
        loop {
            let Some(shift) = self.relax_once(least_distance, short_jump) else { return growth };
            growth = growth.wrapping_add(shift);
            if growth as usize > MAX_CODE_BYTES {
                self.fail(Fault::TooLarge);
                return 0;
            }
            pass = pass.wrapping_add(1);
            if pass.is_multiple_of(PASSES_PER_ROUND) {
                least_distance = match least_distance {
                    0 => word::COMPRESSED_JUMP_REACH,
                    word::COMPRESSED_JUMP_REACH => word::BRANCH_REACH,
                    _ => 2 * word::JUMP_REACH,
                };
            }
        }
    }

    /// Returns how far the end moved, or nothing if no size changed or there is a fault.
    #[inline(always)]
    fn relax_once(&mut self, least_distance: i32, short_jump: u32) -> Option<u32> {
        let mut shift = 0u32;
        let mut changed = false;
        for index in 0..self.fixups {
            let mut fixup = self.fixup(index)?;
            let (kind, old_size) = (fixup.kind(), fixup.size());
            let at = fixup.end.wrapping_add(shift).wrapping_sub(old_size);
            let size = if kind.is_filler() {
                self.filler_size(fixup, at)
            } else {
                let (mut destination, mut ahead) = (fixup.operand, false);
                if kind.has_label() {
                    let Some(anchor) = self.label_anchor(fixup.label()) else {
                        self.fail_at(Fault::UnboundLabel, fixup.label());
                        return None;
                    };
                    destination = self.anchor_offset(anchor)?;
                    // This pass has not moved the labels ahead yet.
                    ahead = anchor.fixups_before() > index;
                    destination = destination.wrapping_add(if ahead { shift } else { 0 });
                }
                let distance = destination.wrapping_sub(at) as i32;
                let distance = if least_distance == 0 || !reaches(distance, least_distance) {
                    distance
                } else {
                    least_distance
                };
                size_to_reach(fixup, distance, ahead, short_jump).max(old_size)
            };
            let grown = size.wrapping_sub(old_size);
            changed |= grown != 0;
            shift = shift.wrapping_add(grown);
            if changed {
                if shift as i32 > MAX_CODE_BYTES as i32 {
                    break;
                }
                fixup.grow(grown);
                fixup.end = at.wrapping_add(size);
                self.store_fixup(index, fixup);
            }
        }
        changed.then_some(shift)
    }

    #[inline(always)]
    fn filler_size(&self, fixup: Fixup, at: u32) -> u32 {
        if fixup.kind() != Kind::Splice {
            let address = (self.start.get() as u32).wrapping_add(at);
            u32::from((address.wrapping_neg() & fixup.operand) as u16)
        } else {
            self.splice_contents(fixup).bytes
        }
    }
}

#[inline(always)]
fn size_to_reach(fixup: Fixup, distance: i32, ahead: bool, short_jump: u32) -> u32 {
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
    if kind == Kind::LoadAddress {
        reserved
    } else if reaches(distance, word::COMPRESSED_JUMP_REACH) {
        match reserved {
            0 if ahead && distance == 0 => 0,
            0 => short_jump,
            _ => reserved,
        }
    } else if reaches(distance, word::JUMP_REACH) {
        4
    } else {
        8
    }
}
