//! In a long function, puts each aside near the branch that leads to it. A branch that did not
//! reach would become a taken branch over a jump, on the hot path.

use super::site::{Item, Marks, NO_SITE, Site};
use super::{Emitter, JUMP, Lane};
use crate::asm::word;

/// The most that an item takes.
const ITEM_BYTES: u32 = 8;
/// An island goes at the first place after this many bytes that control does not run into.
const SOON: u32 = word::BRANCH_REACH as u32 / 2;
/// It is jumped over rather than be later than this.
const AT_LATEST: u32 = word::BRANCH_REACH as u32 - 256;

fn bytes_of(site: &Site) -> u32 {
    let is_long = matches!(site.item(), Item::Careful | Item::FarCall);
    site.code_bytes().wrapping_add(if is_long { ITEM_BYTES } else { ITEM_BYTES / 2 })
}

impl Emitter<'_> {
    pub(super) fn make_islands(&mut self) {
        let aside = self.aside_buffer();
        let aside_bytes = aside.halves.len().wrapping_sub(aside.at) as u32 * 2;
        let most = self
            .hot_bytes()
            .wrapping_add(aside_bytes)
            .wrapping_add(self.count.wrapping_mul(ITEM_BYTES));
        if most <= AT_LATEST {
            return;
        }
        let all = self.sites.iter().take(self.count as usize);
        let mut left = all.fold(0u32, |sum, site| sum.wrapping_add(bytes_of(site)));
        self.expect_sites(left / SOON);
        let mut number = u32::from(self.ends(Lane::Hot).first);
        // The asides from the front of their lane up to `last` wait for an island. The furthest
        // of them would be `span` bytes from its branch.
        let (mut last, mut span) = (None::<&Site>, 0u32);
        let mut aside = u32::from(self.ends(Lane::Aside).first);
        while span.wrapping_add(left) > AT_LATEST
            && let Some(site) = self.site(number)
            && let Some(next) = self.site(site.next.number())
        {
            left = left.saturating_sub(bytes_of(site));
            if last.is_some() {
                span = span.wrapping_add(bytes_of(site));
            }
            number = site.next.number();
            // Sites are numbered from the end of the code, and an inserted one has no such place.
            while aside > number
                && let Some(waiting) = self.site(aside)
            {
                span = span.wrapping_add(bytes_of(waiting));
                left = left.saturating_sub(bytes_of(waiting));
                (last, aside) = (Some(waiting), waiting.next.number());
            }
            let is_free = !site.item().falls_through();
            let is_due = span.wrapping_add(bytes_of(next)) > if is_free { SOON } else { AT_LATEST };
            if is_due
                && !site.holds_next()
                && let Some(last) = last.take()
            {
                let shore = if is_free { Some(site) } else { self.add_jump_after(site) };
                let Some(shore) = shore else { return };
                let ends = self.ends(Lane::Aside);
                shore.next.set_number(core::mem::replace(&mut ends.first, aside as u16).into());
                if aside == NO_SITE {
                    ends.last = ends.first;
                }
                last.next.set_number(number);
                span = 0;
            }
        }
    }
}

impl<'a> Emitter<'a> {
    /// Adds a site that jumps from `site` to the one after it.
    fn add_jump_after(&mut self, site: &Site) -> Option<&'a Site> {
        let (number, jump) = (self.count, self.new_site()?);
        jump.reset(0, Marks::NONE, NO_SITE);
        jump.set_item(Item::Jump);
        jump.word.set(JUMP);
        jump.target.set(site.next.get());
        site.next.set_number(number);
        Some(jump)
    }
}
