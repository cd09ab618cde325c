//! Moves the code apart to make room for grown fixups, and writes the fixups.
//!
//! Code only ever moves up, so working from the last fixup to the first never overwrites
//! bytes that have yet to move.

use core::cell::Cell;

use super::fixup::{Fixup, Kind};
use super::{Buffer, Fault, compressed_jump};
use crate::asm::word::{self, LINK, ZERO};
use crate::{Feature, Reg};

impl Buffer<'_> {
    /// Needs the sizes from `relax`, which make the code `growth` bytes longer.
    #[inline(never)]
    pub(super) fn place(&mut self, mut growth: u32) {
        self.reserve(growth as usize);
        if self.fault.is_some() {
            return;
        }
        let len = self.len;
        let mut placed = len;
        for index in (0..self.fixups).rev() {
            let Some(fixup) = self.fixup(index) else { break };
            if growth != 0 {
                self.move_up(fixup.end as usize, placed, growth as usize);
            }
            let size = fixup.size();
            growth = growth.wrapping_sub(size.wrapping_sub(fixup.reserved()));
            placed = fixup.end.wrapping_sub(size) as usize;
            if size != 0 {
                self.len = placed;
                self.write(fixup, size);
            }
        }
        self.len = len;
    }

    /// Fills `start..end` with the bytes that lie `by` lower.
    #[inline(always)]
    fn move_up(&mut self, start: usize, end: usize, by: usize) {
        let Some(span) = self.code.get_mut(start.wrapping_sub(by)..end) else { return };
        // SAFETY: any bytes are valid halfwords, and the reverse.
        match unsafe { span.align_to_mut::<u16>() } {
            ([], halves, []) if by & 1 == 0 => shift_up(halves, by / 2),
            _ => shift_up(span, by),
        }
    }

    /// Emits exactly `size` bytes.
    #[inline(always)]
    fn write(&mut self, fixup: Fixup, size: u32) {
        let kind = fixup.kind();
        if kind.is_filler() {
            return self.write_filler(fixup);
        }
        let destination = if kind.has_label() {
            self.label_offset(fixup.label()).unwrap_or_default()
        } else {
            fixup.operand
        };
        let mut distance = destination.wrapping_sub(self.len as u32) as i32;
        let mut size = size;
        let link = match kind {
            Kind::CallAddress => LINK,
            Kind::JumpAddress | Kind::Branch => ZERO,
            _ => Reg::from_index_wrapping(fixup.operand as u8),
        };
        if distance & 1 != 0 && kind != Kind::LoadAddress {
            return self.fail_at(Fault::OutOfReach, fixup.label());
        }
        if kind == Kind::Branch {
            if size <= 4 {
                return self.write_branch(self.len, size, fixup.operand, distance);
            }
            let skip = word::invert_branch(fixup.operand);
            self.write_branch(self.len, fixup.reserved(), skip, size as i32);
            self.len = self.len.wrapping_add(fixup.reserved() as usize);
            size = size.wrapping_sub(fixup.reserved());
            distance = distance.wrapping_sub(fixup.reserved() as i32);
        }
        if size == 2 {
            return self.emit_half(compressed_jump(link, distance).unwrap_or(0));
        }
        if size == 4 {
            return self.emit_uncompressed(word::jal(link, distance));
        }
        let low = word::low_part(distance);
        let (base, second) = match kind {
            Kind::LoadAddress => (link, word::addi(link, link, low)),
            _ => {
                let base = if link == ZERO { word::scratch(&self.target) } else { link };
                (base, word::jalr(link, low, base))
            }
        };
        self.emit_uncompressed(word::auipc(base, word::high_part(distance)));
        self.emit_uncompressed(second);
    }

    #[inline(always)]
    fn write_filler(&mut self, fixup: Fixup) {
        let end = fixup.end as usize;
        while self.len < end && self.fault.is_none() {
            let left = end.wrapping_sub(self.len);
            if fixup.kind() == Kind::AlignData || left & 1 != 0 {
                self.append([(fixup.operand >> u8::BITS) as u8]);
            } else if left & 2 != 0 {
                // Without compressed instructions such a gap can only follow data.
                let has_nop = self.target.has(Feature::Zca);
                self.emit_half(if has_nop { word::c_nop() as u16 } else { 0 });
            } else {
                self.emit_uncompressed(word::NOP);
            }
        }
    }
}

/// Runs between fixups are short, so this beats `memmove`, in flash as well.
#[inline(always)]
fn shift_up<T: Copy>(items: &mut [T], by: usize) {
    let items = Cell::from_mut(items).as_slice_of_cells();
    let (Some(to), Some(from)) = (items.get(by..), items.get(..items.len().wrapping_sub(by)))
    else {
        return;
    };
    for (to, from) in to.iter().zip(from).rev() {
        to.set(from.get());
    }
}
