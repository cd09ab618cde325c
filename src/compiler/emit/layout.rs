//! Gives each site its place and each item its shortest form, and writes the finished code.
//!
//! Every item first counts as long as it may need to be. Distances then only shrink, so a form that
//! reaches by those offsets reaches in the end.

use super::site::{Item, Marks, NO_SITE, Site};
use super::{Emitter, JUMP, Lane, Target};
use crate::Feature;
use crate::abi::SCRATCH;
use crate::asm::word::{self, LINK};
use crate::careful::Stretch;
use crate::compiler::record::Field;
use crate::compiler::segment::Entry;
use crate::compiler::{Error, Limit};
use crate::isa::{is_wide, shorten};
use crate::link::Positions;

const HALF: u32 = 2;
const WORD: u32 = 4;
/// A branch that does not reach becomes the opposite branch over a jump.
const LONG: u32 = 8;
/// After this many rounds of lengthening branches, all that might not reach are lengthened at once.
const MOST_ROUNDS: u32 = 3;

/// What the code leads to besides its own sites.
#[derive(Default)]
pub(crate) struct Outside<'a> {
    /// The way to the careful path.
    pub relay: Option<u32>,
    /// The labels of other segments, and where this one starts among those.
    pub entries: &'a [Entry],
    pub offset: u32,
}

impl<'a> Emitter<'a> {
    /// Lays the function out at the start of the code memory, and gives its length in bytes.
    #[inline(never)]
    pub fn finish(
        &mut self,
        positions: &mut Positions<'_>,
        outside: &Outside<'_>,
    ) -> Result<usize, Error> {
        self.open.close(self.buffer.at);
        if self.config.optimizes() && self.error.is_none() {
            self.make_islands();
        }
        self.error.map_or(Ok(()), Err)?;
        self.join_lanes();
        let mut most = self.place_longest();
        for round in 0..=MOST_ROUNDS {
            let reach = word::BRANCH_REACH / if round == MOST_ROUNDS { 2 } else { 1 };
            if (most < reach as u32 && !self.has_outside) || !self.lengthen_branches(reach) {
                break;
            }
            most = self.in_order().fold(0, |offset, site| site.place(offset, site.size()));
        }
        let len = self.shorten_items();
        if len as usize / 2 > self.room_for_code() {
            return Err(self.lack_of_code());
        }
        self.in_order().try_for_each(|site| self.write(site, positions, outside))?;
        Ok(len as usize)
    }

    /// How far from the start `target` is, once the code is finished.
    pub fn place_of(&self, target: Target) -> u32 {
        let site = if target.is_label() { self.labelled(target.number()) } else { target.number() };
        self.offset_of(site)
    }

    pub(super) fn labelled(&self, label: u32) -> u32 {
        self.labels.get(label as usize).map_or(NO_SITE, Field::number)
    }

    fn offset_of(&self, site: u32) -> u32 {
        invariant!(self.site(site).is_some(), "there is no site {site}");
        self.site(site).map_or(0, Site::offset)
    }

    fn join_lanes(&mut self) {
        let mut next = NO_SITE;
        for ends in self.lanes.iter().take(Lane::Inserted as usize).rev() {
            if let Some(last) = self.site(ends.last.into()) {
                last.next.set_number(core::mem::replace(&mut next, ends.first.into()));
            }
        }
    }

    #[allow(clippy::indexing_slicing, reason = "each lane has an entry")]
    fn in_order(&self) -> impl Iterator<Item = &'a Site> + use<'a> {
        let sites = self.sites.get(..self.count as usize).unwrap_or_default();
        let first = sites.get(usize::from(self.lanes[Lane::Hot as usize].first));
        core::iter::successors(first, |site| sites.get(site.next.number() as usize))
    }

    /// Whether the site after `site` starts with an instruction that should be on a word boundary.
    fn aligns_next(&self, site: &Site) -> bool {
        self.config.optimizes()
            && self.site(site.next.number()).is_some_and(|next| {
                next.has(Marks::OFTEN_ENTERED)
                    && self.code_of(next).first().is_some_and(|half| is_wide(half.number() as u8))
            })
    }

    /// Gives the most bytes that the function can take, if all its branches reach.
    fn place_longest(&self) -> u32 {
        self.in_order().fold(0, |offset, site| {
            let size = match site.item() {
                Item::None | Item::Position => 0,
                Item::Align => HALF,
                Item::Branch | Item::Call | Item::Far => WORD,
                Item::Jump | Item::Leave if site.next.number() != NO_SITE => WORD + HALF,
                Item::Jump | Item::Leave => WORD,
                Item::Careful if self.config.target.has(Feature::Zca) => WORD + HALF,
                Item::FarCall | Item::Careful => LONG,
            };
            if site.has(Marks::TO_LABEL) {
                site.target.set_number(self.labelled(site.target.number()));
            }
            site.place(offset, size)
        })
    }

    fn distance(&self, site: &Site) -> i32 {
        self.offset_of(site.target.number()).wrapping_sub(site.item_offset()) as i32
    }

    /// Says whether any branch did not reach.
    fn lengthen_branches(&self, reach: i32) -> bool {
        let mut has_grown = false;
        for site in self.in_order().filter(|site| site.is_conditional()) {
            if site.size() != LONG && !word::reaches(self.distance(site), reach) {
                site.place(site.offset(), LONG);
                has_grown = true;
            }
        }
        has_grown
    }

    /// Gives the length of the function.
    fn shorten_items(&self) -> u32 {
        let has_short_forms = self.config.target.has(Feature::Zca);
        self.in_order().fold(0, |offset, site| {
            let (item, at) = (site.item(), offset.wrapping_add(site.code_bytes()));
            let word = match item {
                Item::Branch | Item::Jump if site.size() != LONG => {
                    // The sites before this one have moved already, and those after it have not.
                    let to = self.offset_of(site.target.number());
                    let is_forward = to as i32 > site.offset() as i32;
                    let from = if is_forward { site.item_offset() } else { at };
                    let is_own =
                        core::ptr::eq(self.site(site.target.number()).unwrap_or(site), site);
                    let distance = (if is_own { offset } else { to }).wrapping_sub(from);
                    if is_forward && distance == site.size() {
                        return site.place(offset, 0);
                    }
                    with_offset(site.word.get(), distance as i32)
                }
                // It will not move again.
                Item::Call => word::jal(LINK, site.word.get().wrapping_sub(at) as i32),
                Item::Leave => site.word.get(),
                Item::Align => return site.place(offset, at % WORD),
                _ => return site.place(offset, site.size()),
            };
            let is_short =
                !is_wide(word as u8) || !is_wide(shorten(word, &self.config.target) as u8);
            let mut size = if is_short { HALF } else { WORD };
            if has_short_forms
                && at.wrapping_add(size) % WORD != 0
                && (is_short || !item.falls_through())
                && self.aligns_next(site)
            {
                size = size.wrapping_add(HALF);
            }
            site.place(offset, size)
        })
    }

    fn code_of(&self, site: &Site) -> &'a [Field] {
        let is_aside = site.has(Marks::SET_ASIDE);
        let halves = if is_aside { self.aside_buffer() } else { self.code_buffer() }.halves;
        halves.get(site.start()..site.start().wrapping_add(site.halves())).unwrap_or_default()
    }

    /// Hot code only moves down, since all that is after it fits too.
    fn write(
        &self,
        site: &Site,
        positions: &mut Positions<'_>,
        outside: &Outside<'_>,
    ) -> Result<(), Error> {
        let room = self.code_buffer().halves.get(site.offset() as usize / 2..).unwrap_or_default();
        room.iter().zip(self.code_of(site)).for_each(|(to, from)| to.set(from.get()));
        let (word, at, size) = (site.word.get(), site.item_offset(), site.size());
        let [first, second] = match site.item() {
            Item::Position => {
                positions.push(at, word);
                return Ok(());
            }
            _ if size == 0 => return Ok(()),
            Item::Branch if size == LONG => [
                with_offset(word::invert_branch(word), LONG as i32),
                with_offset(JUMP, self.distance(site).wrapping_sub(WORD as i32)),
            ],
            Item::Branch | Item::Jump => [with_offset(word, self.distance(site)), 0],
            Item::Call => [word::jal(LINK, word.wrapping_sub(at) as i32), 0],
            Item::FarCall => {
                let distance = word.wrapping_sub(at) as i32;
                let low = word::low_part(distance);
                [word::auipc(LINK, word::high_part(distance)), word::jalr(LINK, low, LINK)]
            }
            Item::Careful => {
                let relay = outside.relay.unwrap_or(0).wrapping_sub(self.address.get() as u32);
                let start = self.offset_of(site.target.number());
                let end = self.site(self.labelled(word & 0xffff));
                let len = end.map_or(u32::MAX, |end| end.offset().wrapping_sub(start));
                let distance = relay.wrapping_sub(at) as i32;
                if !word::reaches(distance, word::JUMP_REACH) {
                    return Err(Error::Limit(Limit::CodeSize));
                }
                [word::jal(SCRATCH, distance), Stretch::new(len, word >> u16::BITS).to_half()]
            }
            Item::Far => {
                let label = outside.entries.get(word as usize).ok_or(Error::UnboundLabel)?;
                [label.jump_from(outside.offset.wrapping_add(at))?, 0]
            }
            Item::Leave | Item::Align | Item::None => [word, 0],
        };
        let is_long = size == HALF && is_wide(first as u8);
        let first = if is_long { shorten(first, &self.config.target) } else { first };
        // `cm.popret` has no long form. Where it is padded, zeros follow it and never run.
        invariant!(
            site.item() == Item::Far
                || (site.item() == Item::Leave && size == WORD)
                || is_wide(first as u8) != (size == HALF),
            "{first:#x} does not take {size} bytes"
        );
        // Padding is a `c.nop`, which every disassembler knows.
        let second = if size == WORD + HALF && site.item() != Item::Careful {
            word::c_nop()
        } else {
            second
        };
        let mut bits = u64::from(second) << 32 | u64::from(first);
        for half in room
            .get(site.halves()..site.halves().wrapping_add(size as usize / 2))
            .unwrap_or_default()
        {
            half.set_number(bits as u32);
            bits >>= 16;
        }
        Ok(())
    }
}

/// The branch or jump `word`, whose offset is zero, with this one.
fn with_offset(word: u32, offset: i32) -> u32 {
    if word::is_branch(word) {
        word::with_branch_offset(word, offset)
    } else {
        word | word::jal(word::ZERO, offset)
    }
}
