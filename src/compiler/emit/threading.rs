//! Jumps out of the function, and the short cuts that make those and computed jumps direct.

use super::site::{Item, Marks, NO_SITE, Site};
use super::{Emitter, NEAR_CALL, Target};
use crate::Address;
use crate::asm::word;

/// The most bytes that an item takes.
const ITEM_BYTES: u32 = 8;

impl Emitter<'_> {
    /// Whether a jump from anywhere in the function reaches back to `callee`.
    pub fn is_just_before(&self, callee: Address) -> bool {
        callee <= self.address && self.is_within(callee, NEAR_CALL)
    }

    /// A target for a `callee` that is [just before](Self::is_just_before). Its site is in no lane.
    pub fn outside(&mut self, callee: Address) -> Target {
        self.open.close(self.buffer.at);
        self.expect_sites(2);
        let number = self.count;
        if let Some(site) = self.new_site() {
            site.reset(0, Marks::OUTSIDE, NO_SITE);
            site.place(callee.get().wrapping_sub(self.address.get()) as u32, 0);
        }
        self.has_outside = true;
        self.open_site();
        Target(number)
    }

    /// Binds `label` to the site `target`.
    pub fn bind_as(&mut self, label: Target, target: Target) {
        self.labels.get(label.number() as usize).inspect(|site| site.set_number(target.number()));
    }

    fn goal_of(&self, site: &Site) -> u32 {
        let number = site.target.number();
        if site.has(Marks::TO_LABEL) { self.labelled(number) } else { number }
    }

    /// Lets what leads to a lone jump go where that goes. If all that leads to any site is another,
    /// which `is_closed` says, the jumps that are then never reached are dropped.
    pub fn thread_jumps(&mut self, is_closed: bool) {
        self.open.close(self.buffer.at);
        self.open_site();
        let sites = self.sites.get(..self.count as usize).unwrap_or_default();
        let most = sites
            .iter()
            .fold(0u32, |sum, it| sum.wrapping_add(it.code_bytes()).wrapping_add(ITEM_BYTES));
        let is_lone =
            |it: &&Site| it.halves() == 0 && matches!(it.item(), Item::Jump | Item::Leave);
        // The epilogue follows the hot code, whose last jump to it will take no bytes.
        let runs_into = |site: &Site, goal: &Site| {
            sites.first().is_some_and(|last| core::ptr::eq(last, site))
                && goal.has(Marks::SET_ASIDE)
        };
        for site in sites.iter().filter(|it| it.item() == Item::Branch || it.is_plain_jump()) {
            if let Some(lone) = self.site(self.goal_of(site)).filter(is_lone) {
                let beyond = self.site(self.goal_of(lone)).filter(|_| lone.is_plain_jump());
                // A branch that did not reach would be taken on the way past.
                let reaches =
                    |it: &&Site| most.wrapping_sub(it.offset_outside()) < word::BRANCH_REACH as u32;
                if beyond.filter(|it| site.item() == Item::Jump || reaches(it)).is_some() {
                    site.retarget(self.goal_of(lone));
                } else if site.item() == Item::Jump
                    && lone.item() == Item::Leave
                    && !runs_into(site, lone)
                {
                    site.set_item(Item::Leave);
                    site.word.set(lone.word.get());
                }
            }
        }
        for site in sites.iter().take_while(|_| is_closed) {
            if matches!(site.item(), Item::Branch | Item::Jump | Item::Careful) {
                self.site(self.goal_of(site)).inspect(|goal| goal.mark(Marks::LED_TO));
            }
        }
        for site in sites.iter().take_while(|_| is_closed).filter(|it| !it.item().falls_through()) {
            let next = self.site(site.next.number()).filter(is_lone);
            if let Some(dead) = next.filter(|it| !it.has(Marks::LED_TO) && it.is_plain_jump()) {
                dead.set_item(Item::None);
            }
        }
    }
}
