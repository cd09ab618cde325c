//! Collects the machine code of one function, from its last instruction to its first, and then
//! lays it out. It knows nothing of records.
//!
//! The code is cut into [sites](Site) at every label and every instruction whose offset is not yet
//! known. Each belongs to a [`Lane`]. Hot code grows down from the end of the free code memory, and
//! the rest waits in the workspace.

mod borrow;
mod islands;
mod layout;
mod moves;
mod schedule;
mod site;
#[cfg(test)]
mod tests;
mod threading;

use core::cell::Cell;

pub(super) use layout::Outside;
pub(super) use moves::Direction;

use super::record::Field;
use super::sets::RegSet;
use super::workspace::overlay;
use super::{Config, Error, Limit};
use crate::Address;
use crate::asm::word::{self, ZERO};
use crate::careful::Wrapping;
use crate::isa::{is_wide, shorten};
use schedule::Window;
use site::{Item, Marks, NO_SITE, Site};

/// The most that a function's code may take. A `jal` reaches all of it, and `NEAR_CALL` beyond.
const MOST_BYTES: usize = 768 << 10;
/// How far from the start of a function a call of one instruction may go.
pub(super) const NEAR_CALL: i32 = word::JUMP_REACH - MOST_BYTES as i32;
/// The same for an `auipc` and a `jalr`.
pub(super) const FAR_CALL: i32 = i32::MAX - word::JUMP_REACH;
/// A jump that has no offset yet.
pub(super) const JUMP: u32 = word::jal(ZERO, 0);

/// Zicfilp's `lpad` for any label. Without that extension it does nothing.
pub(crate) const LANDING_PAD: u32 = word::auipc(ZERO, 0);

/// A stretch of code that stays together. They are laid out in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lane {
    Hot,
    Epilogue,
    /// Short pieces that hot code seldom branches to. In a long function they go in islands.
    Aside,
    Cold,
    ColdAside,
    /// Code that is [inserted](Emitter::insert_at) in the hot lane.
    Inserted,
}

const LANES: usize = Lane::Inserted as usize + 1;

/// A place that control can go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target(u32);

impl Target {
    const IS_LABEL: u32 = 1 << 16;
    const IS_FAR: u32 = 1 << 17;
    /// Above this, a trace numbers the places that share a site.
    const BITS: u32 = 18;

    /// The label with this number, which need not be bound yet.
    pub fn label(number: u32) -> Target {
        Target(number | Target::IS_LABEL)
    }

    /// The label in another segment whose entry has this index. Only a jump can go there.
    pub fn far(entry: u32) -> Target {
        Target(entry | Target::IS_FAR)
    }

    pub fn far_entry(self) -> Option<u32> {
        (!cfg!(feature = "lean") && self.0 & Target::IS_FAR != 0).then_some(self.number())
    }

    /// What a trace calls it.
    #[cfg(all(feature = "trace", not(target_os = "none")))]
    pub fn id(self) -> u32 {
        self.0
    }

    fn number(self) -> u32 {
        self.0 % Target::IS_LABEL
    }

    fn is_label(self) -> bool {
        self.0 & Target::IS_LABEL != 0
    }

    /// A number from which `from_word` makes it again, outside a trace.
    pub fn to_word(self) -> u32 {
        self.0 % (1 << Target::BITS)
    }

    pub fn from_word(word: u32) -> Target {
        Target(word)
    }
}

/// Halfwords that fill from the top down.
#[derive(Clone, Copy)]
struct Buffer<'a> {
    halves: &'a [Field],
    at: usize,
}

/// The first and the last site of a lane.
#[derive(Clone, Copy)]
struct Ends {
    first: u16,
    last: u16,
}

/// What [`Emitter::begin_aside`] interrupted.
#[derive(Clone, Copy)]
pub(super) struct Interrupted {
    lane: Lane,
    /// Where it goes on, if the aside is within another and must be jumped over.
    rest: Option<Target>,
}

pub(super) struct Emitter<'a> {
    /// The buffer of the present lane, and the other one.
    buffer: Buffer<'a>,
    other: Buffer<'a>,
    /// How far down `buffer` may fill.
    floor: usize,
    /// The halfwords of the code memory that the sites have moved to. It is empty if they have not.
    borrowed: core::ops::Range<u32>,
    config: &'a Config,
    window: Window,
    /// They share their room with the buffer in the workspace.
    sites: &'a [Site],
    /// The site that code goes into. It is the last of `count`.
    open: &'a Site,
    count: u32,
    lane: Lane,
    lanes: [Ends; LANES],
    /// The site of each label that is bound.
    labels: &'a [Field],
    /// Where the function will run.
    address: Address,
    /// Whether any site is `OUTSIDE`.
    has_outside: bool,
    error: Option<Error>,
}

impl<'a> Emitter<'a> {
    /// `code` is the free code memory and `room` the free workspace. Gives `None` if that is full.
    #[inline(always)]
    #[allow(clippy::indexing_slicing, reason = "each lane has an entry")]
    pub fn new(
        code: &'a [Field],
        address: Address,
        room: &'a [Cell<u32>],
        labels: &'a [Field],
        config: &'a Config,
    ) -> Option<Self> {
        let code = code.get(..MOST_BYTES / 2).unwrap_or(code);
        let (sites, aside) = (overlay::<Site>(room), overlay::<Field>(room));
        let aside = aside.get(..1 << 23).unwrap_or(aside);
        let open = sites.first()?;
        labels.iter().for_each(|site| site.set_number(NO_SITE));
        open.reset(code.len(), Marks::NONE, NO_SITE);
        let mut lanes = [Ends { first: NO_SITE as u16, last: NO_SITE as u16 }; LANES];
        lanes[Lane::Hot as usize] = Ends { first: 0, last: 0 };
        Some(Emitter {
            buffer: Buffer { halves: code, at: code.len() },
            other: Buffer { halves: aside, at: aside.len() },
            floor: 0,
            borrowed: 0..0,
            config,
            window: Window::EMPTY,
            sites,
            open,
            count: 1,
            lane: Lane::Hot,
            lanes,
            labels,
            address,
            has_outside: false,
            error: None,
        })
    }

    pub fn address(&self) -> Address {
        self.address
    }

    /// Keeps the first error. The walk goes on, and its code is thrown away.
    #[cold]
    pub fn fail(&mut self, error: Error) {
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::trace::set_failed(true);
        self.error.get_or_insert(error);
    }

    pub fn is_within(&self, callee: Address, reach: i32) -> bool {
        let distance = callee.get().wrapping_sub(self.address.get()) as i64;
        (!self.config.target.is_rv64() || i32::try_from(distance).is_ok())
            && word::reaches(distance as i32, reach)
    }

    /// Puts an instruction before those so far, compressed if the target has a short form for it.
    pub fn emit(&mut self, word: u32) {
        trace!(Word(word));
        let shortest = shorten(word, &self.config.target);
        invariant!(
            !crate::trace::is_careful() || crate::careful::knows(shortest),
            "the careful path would give up at {word:#x}, with accesses still unchecked"
        );
        self.put(shortest);
        if self.config.optimizes() {
            self.window.note(word, &self.buffer, self.config);
        }
    }

    /// Whether the code so far would wait for a load into `reg` just before it.
    pub fn waits_for(&self, reg: crate::Reg) -> bool {
        self.config.optimizes() && self.window.waits_for(reg, self.config)
    }

    /// An instruction that reads one of these cannot change places with the first of the code so far.
    pub fn next_written(&self) -> RegSet {
        RegSet::from_mask(self.window.next_written().into())
    }

    /// Puts the low half of `data`, which is no instruction.
    pub fn emit_data(&mut self, data: u32) {
        self.put(0);
        self.buffer
            .halves
            .get(self.buffer.at)
            .filter(|_| self.error.is_none())
            .inspect(|half| half.set_number(data));
        self.window = Window::EMPTY;
    }

    /// Puts an instruction just as it is.
    pub fn emit_exactly(&mut self, word: u32) {
        trace!(Word(word));
        self.put(word);
        self.window = Window::EMPTY;
    }

    #[inline(always)]
    fn put(&mut self, word: u32) {
        if !self.put_in_place(word) {
            self.run_out(word);
        }
    }

    #[inline(always)]
    fn put_in_place(&mut self, word: u32) -> bool {
        let at = self.buffer.at.wrapping_sub(if is_wide(word as u8) { 2 } else { 1 });
        match self.buffer.halves.get(at..self.buffer.at) {
            Some([low, rest @ ..]) if at >= self.floor => {
                low.set_number(word);
                rest.first().inspect(|high| high.set_number(word >> 16));
                self.buffer.at = at;
                true
            }
            _ => false,
        }
    }

    #[cold]
    #[inline(never)]
    fn run_out(&mut self, word: u32) {
        if self.lane != Lane::Hot && self.borrow_code_memory() && self.put_in_place(word) {
            return;
        }
        self.window = Window::EMPTY;
        self.fail(if self.lane == Lane::Hot { self.lack_of_code() } else { Error::WorkspaceFull });
    }

    fn lack_of_code(&self) -> Error {
        let is_at_limit = self.code_buffer().halves.len() == MOST_BYTES / 2;
        if is_at_limit { Error::Limit(Limit::CodeSize) } else { Error::CodeMemoryFull }
    }

    fn code_buffer(&self) -> Buffer<'a> {
        if self.lane == Lane::Hot { self.buffer } else { self.other }
    }

    fn aside_buffer(&self) -> Buffer<'a> {
        if self.lane == Lane::Hot { self.other } else { self.buffer }
    }

    /// How many words of the workspace it has taken.
    pub fn words_used(&self) -> usize {
        let aside = self.aside_buffer();
        let sites = (self.count as usize).wrapping_mul(size_of::<Site>() / 4);
        sites
            .wrapping_add(aside.halves.len().wrapping_sub(aside.at).div_ceil(2))
            .min(aside.halves.len() / 2)
    }

    /// How many bytes of hot code there are so far, besides branches.
    pub fn hot_bytes(&self) -> u32 {
        let code = self.code_buffer();
        code.halves.len().wrapping_sub(code.at) as u32 * 2
    }

    fn site(&self, number: u32) -> Option<&'a Site> {
        self.sites.get(..self.count as usize)?.get(number as usize)
    }

    fn ends(&mut self, lane: Lane) -> &mut Ends {
        #[allow(clippy::indexing_slicing, reason = "there is an entry for each lane")]
        &mut self.lanes[lane as usize]
    }

    fn is_blank(&self) -> bool {
        self.open.start() == self.buffer.at && self.open.item() == Item::None
    }

    /// How many halfwords of the workspace the sites take with `more` of them.
    fn end_of_sites(&self, more: u32) -> usize {
        let count = if self.borrowed.is_empty() { self.count.wrapping_add(more) } else { 0 };
        (count as usize).wrapping_mul(size_of::<Site>() / 2)
    }

    /// Makes room for `more` sites if it must and can. No site may be held meanwhile.
    fn expect_sites(&mut self, more: u32) {
        if self.end_of_sites(more) > self.aside_buffer().at {
            self.borrow_code_memory();
        }
    }

    /// Takes a site that is in no lane yet.
    fn new_site(&mut self) -> Option<&'a Site> {
        let end = self.end_of_sites(1);
        match self.sites.get(self.count as usize) {
            Some(site) if end <= self.aside_buffer().at && self.count != NO_SITE => {
                self.count = self.count.wrapping_add(1);
                self.floor = if self.lane == Lane::Hot { self.borrowed.end as usize } else { end };
                Some(site)
            }
            _ => self.lack_site(),
        }
    }

    #[cold]
    fn lack_site(&mut self) -> Option<&'a Site> {
        self.fail(if self.count == NO_SITE {
            Error::Limit(Limit::Operations)
        } else {
            Error::WorkspaceFull
        });
        None
    }

    /// Starts a site at the front of the present lane.
    fn open_site(&mut self) {
        self.window = Window::EMPTY;
        self.expect_sites(1);
        let (number, lane) = (self.count as u16, self.lane);
        let Some(site) = self.new_site() else { return };
        let ends = self.ends(lane);
        let next = core::mem::replace(&mut ends.first, number).into();
        if next == NO_SITE {
            ends.last = number;
        }
        let marks = if lane == Lane::Hot { Marks::NONE } else { Marks::SET_ASIDE };
        site.reset(self.buffer.at, marks, next);
        self.open = site;
    }

    fn cut(&mut self) {
        self.open.close(self.buffer.at);
        self.open_site();
    }

    fn add_item(&mut self, item: Item, word: u32, to: Target) {
        if !self.is_blank() {
            self.cut();
        }
        self.open.set_item(item);
        self.open.word.set(word);
        self.open.target.set_number(to.number());
        if to.is_label() {
            self.open.mark(Marks::TO_LABEL);
        }
    }

    /// The start of the code so far in this lane.
    pub fn here(&mut self) -> Target {
        if !self.is_blank() || self.open.next.number() == NO_SITE {
            self.cut();
        }
        let here = Target(self.open.next.number());
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        let here = Target(here.0 | crate::trace::next_serial() << Target::BITS);
        trace!(Label(here.0));
        here
    }

    /// Binds a label here.
    pub fn bind(&mut self, label: Target, is_often_entered: bool) {
        let here = self.here().number();
        trace!(Label(label.0));
        self.labels.get(label.number() as usize).inspect(|site| site.set_number(here));
        if is_often_entered {
            self.site(here).inspect(|site| site.mark(Marks::OFTEN_ENTERED));
        }
    }

    /// The conditional branch `word`, whose offset is zero.
    pub fn branch(&mut self, word: u32, to: Target) {
        trace!(Branch(word, to.0));
        let bound = if to.is_label() { self.labels.get(to.number() as usize) } else { None };
        if self.open.is_plain_jump()
            && self.open.start() == self.buffer.at
            && bound.is_some_and(|site| site.number() == self.open.next.number())
            && self.open.next.number() != NO_SITE
        {
            // It would only go over that jump.
            self.open.set_item(Item::Branch);
            self.open.word.set(word::invert_branch(word));
        } else {
            self.add_item(Item::Branch, word, to);
        }
        self.window.note_branch(word);
    }

    /// It takes no bytes if `to` turns out to come next.
    pub fn jump(&mut self, to: Target) {
        trace!(Jump(to.0));
        match to.far_entry() {
            Some(entry) => self.add_item(Item::Far, entry, to),
            None => self.add_item(Item::Jump, JUMP, to),
        }
    }

    /// Jumps to `to`, and leaves the address of the code so far in `reg`.
    pub fn link_over(&mut self, reg: crate::Reg, to: Target) {
        trace!(Jump(to.0));
        trace!(Word(word::auipc(reg, 0)));
        self.add_item(Item::Branch, word::jal(reg, 0), to);
    }

    /// Sees that the code so far starts on a word boundary.
    pub fn align(&mut self) {
        self.add_item(Item::Align, word::c_nop(), Target(0));
    }

    /// Jumps to `to` for good, and leaves the address of the data so far in `reg`.
    pub fn jump_and_link(&mut self, reg: crate::Reg, to: Target) {
        trace!(Word(word::jal(reg, 0)));
        self.add_item(Item::Jump, word::jal(reg, 0), to);
    }

    /// An instruction after which control does not come back.
    pub fn leave(&mut self, word: u32) {
        trace!(Word(word));
        self.add_item(Item::Leave, word, Target(0));
    }

    /// Puts the instruction `word` in the place of the jumps to `label`, and says whether anything
    /// still goes there. A jump that ends the hot code stays if the label `comes_next`.
    pub fn replace_jumps(&mut self, label: Target, word: u32, comes_next: bool) -> bool {
        let mut is_needed = false;
        for (number, site) in self.sites.iter().take(self.count as usize).enumerate() {
            if !site.has(Marks::TO_LABEL) || site.target.number() != label.number() {
                continue;
            } else if site.item() == Item::Jump && (number != 0 || !comes_next) {
                site.set_item(Item::Leave);
                site.word.set(word);
            } else {
                is_needed = true;
            }
        }
        is_needed
    }

    /// Calls an address [within](Self::is_within) [`FAR_CALL`].
    pub fn call(&mut self, callee: Address) {
        trace!(Word(word::jal(word::LINK, 0)));
        let item = if self.is_within(callee, NEAR_CALL) { Item::Call } else { Item::FarCall };
        self.add_item(item, callee.get().wrapping_sub(self.address.get()) as u32, Target(0));
        self.site(self.open.next.number()).inspect(|site| site.mark(Marks::OFTEN_ENTERED));
    }

    /// Says that the code so far is for the front end's `position`.
    pub fn position(&mut self, position: u32) {
        self.add_item(Item::Position, position, Target(0));
    }

    /// Has the careful path run the code from `start` to the label `end`, or else out of the function,
    /// and go on from there. A branch to `start` that has no short form must come just before.
    pub fn run_carefully(&mut self, start: Target, end: Option<Target>, wrapping: Wrapping) {
        trace!(Jump(start.0));
        let end = end.map_or(NO_SITE, Target::number);
        self.add_item(Item::Careful, (wrapping as u32) << u16::BITS | end, start);
    }

    pub fn set_lane(&mut self, lane: Lane) {
        let (number, next) = (self.count.wrapping_sub(1), self.open.next.number());
        if self.is_blank() && next != NO_SITE && self.error.is_none() {
            (self.count, self.ends(self.lane).first) = (number, next as u16);
        }
        self.open.close(self.buffer.at);
        if (lane == Lane::Hot) != (self.lane == Lane::Hot) {
            core::mem::swap(&mut self.buffer, &mut self.other);
        }
        self.lane = lane;
        self.open_site();
    }

    /// What follows goes out of line. It comes first, so it must end in a jump.
    pub fn begin_aside(&mut self) -> Interrupted {
        self.interrupt(false)
    }

    /// The same for code that raises a trap, which stays with its position if those are kept.
    pub fn begin_trapping_aside(&mut self) -> Interrupted {
        self.interrupt(self.config.tracks_positions())
    }

    fn interrupt(&mut self, must_stay: bool) -> Interrupted {
        let lane = self.lane;
        let rest = (self.is_in_aside() || must_stay).then(|| self.here());
        trace!(EndAside);
        if rest.is_none() {
            self.set_lane(if lane == Lane::Cold { Lane::ColdAside } else { Lane::Aside });
        }
        Interrupted { lane, rest }
    }

    fn is_in_aside(&self) -> bool {
        matches!(self.lane, Lane::Aside | Lane::ColdAside)
    }

    /// Gives the start of the aside.
    pub fn end_aside(&mut self, interrupted: Interrupted) -> Target {
        let start = self.here();
        trace!(Aside);
        match interrupted.rest {
            Some(rest) => self.jump(rest),
            None => self.set_lane(interrupted.lane),
        }
        start
    }

    /// A place that is just before the code so far, for [`Self::insert_at`].
    pub fn gap(&mut self) -> Target {
        if !self.is_blank() {
            self.cut();
        }
        self.cut();
        Target(self.open.next.number())
    }

    /// Moves [`Lane::Inserted`] to `gap`. That lane must have been left, since leaving may take its
    /// first site back.
    pub fn insert_at(&mut self, gap: Target) {
        invariant!(self.lane != Lane::Inserted, "the inserted lane is still open");
        let Ends { first, last } = *self.ends(Lane::Inserted);
        if let Some((gap, last)) = self.site(gap.number()).zip(self.site(last.into())) {
            last.next.set(gap.next.get());
            gap.next.set_number(first.into());
        }
    }
}
