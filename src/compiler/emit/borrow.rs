//! The builder decides where to cut from an estimate of what the emitter will need. When that turns
//! out short, the sites move to the middle of the free code memory, between the hot code as it is
//! written and the place that it is laid out in.

use super::site::Site;
use super::{Emitter, Lane};
use crate::compiler::workspace::overlay_aligned;

/// The sites get room for this many times what the workspace had, in at most half the code memory.
const GROWTH: usize = 4;

impl Emitter<'_> {
    /// Says whether the sites have moved, which they do only once.
    #[cold]
    pub(super) fn borrow_code_memory(&mut self) -> bool {
        let (code, room) = (self.code_buffer(), self.aside_buffer().halves.len());
        let halves = room.wrapping_mul(GROWTH).min(code.at / 2);
        let start = code.at.wrapping_sub(halves) / 2;
        let end = start.wrapping_add(halves);
        let sites = overlay_aligned::<Site>(code.halves.get(start..end).unwrap_or_default());

        let may_move = self.config.optimizes() && self.borrowed.is_empty() && self.error.is_none();
        if !may_move || sites.len() <= self.count as usize {
            return false;
        }
        for (new, old) in sites.iter().zip(self.sites).take(self.count as usize) {
            new.copy(old);
            if core::ptr::eq(old, self.open) {
                self.open = new;
            }
        }

        (self.sites, self.borrowed) = (sites, start as u32..end as u32);
        self.floor = if self.lane == Lane::Hot { end } else { 0 };
        true
    }

    /// How many halfwords the finished code may take.
    pub(super) fn room_for_code(&self) -> usize {
        if self.borrowed.is_empty() {
            self.code_buffer().halves.len()
        } else {
            self.borrowed.start as usize
        }
    }
}
