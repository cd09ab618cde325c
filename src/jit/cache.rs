//! Freeing functions in any order, and evicting lazy ones to make room.
//!
//! A compile always fills the code memory's *room* from its start. What is freed becomes a hole,
//! and the room then moves to the hole that suits best. So a compile knows nothing of this file,
//! and a firmware that frees nothing does not link it.

use core::ops::Range;

use super::{Entry, Jit};
use crate::link::{Body, Flags, FunctionId, Holes, LinkError, Offset, Row};
use crate::{Address, Error};

const WORD: usize = size_of::<u32>();
/// Each step of an eviction looks at every function, so it clears this part of the memory at least.
const SWEEPS: usize = 8;

#[derive(Default)]
pub(super) struct Cache {
    holes: Holes,
    /// Where the last eviction stopped. Going round the memory takes the oldest code first.
    hand: usize,
    /// Counts the moves of the room. Between two, newer code lies after older.
    pub epoch: u32,
}

impl Cache {
    pub fn forget_holes(&mut self) {
        self.holes = Holes::default();
    }
}

impl Jit<'_> {
    /// Gives up a function's code, which must not be running. Later code reuses its memory.
    ///
    /// | The function | Afterwards |
    /// |---|---|
    /// | [lazy](Self::defer) | waits for its next call |
    /// | [replaceable](Self::declare_replaceable) | is undefined; its older definitions go too |
    /// | any other | has lost its id; its addresses and entries must not be called again |
    ///
    /// One that was compiled in a [unit](Self::begin_unit) leaves its memory and its id to that.
    ///
    /// # Errors
    /// [`LinkError::StillCalled`] for one of the last kind that other code was compiled to call,
    /// even in a compile that failed. [Unload](Self::unload) those together.
    pub fn free(&mut self, id: FunctionId) -> Result<(), Error> {
        self.take_back();
        let row = *self.table.row(id)?;
        let is_replaceable = row.has(Flags::REPLACEABLE);
        if !is_replaceable && (row.stub != Offset::NONE || row.body.size & Body::IS_CALLED != 0) {
            return Err(LinkError::StillCalled(id).into());
        } else if is_replaceable && self.totals.trap_free.has(id) {
            return Err(LinkError::MayTrap(id).into());
        }
        self.leave_room();
        if is_replaceable {
            self.undefine(id, row);
        } else if row.body.size & Body::IN_UNIT != 0 {
            // A unit is known by its ids, so it keeps them.
            *self.table.row_mut(id)? = Row::DECLARED;
        } else {
            self.free_bodies(row);
            self.table.remove(&(id..id.plus(1)));
            self.forget_plain_pointers();
        }
        self.take_room(usize::MAX);
        Ok(())
    }

    /// Frees the thunk that was compiled for `entry`, if there is one. Do not call it again.
    pub fn free_entry(&mut self, entry: Entry) -> Result<(), Error> {
        entry.own_thunk().map_or(Ok(()), |thunk| self.free(thunk))
    }

    /// The code memory that holds nothing, in all. [`CodeMemory::free`](crate::CodeMemory::free) is
    /// the part of it that the next compile has.
    pub fn free_bytes(&self) -> usize {
        self.holes().fold(self.memory.free(), |sum, hole| sum.wrapping_add(hole.len()))
    }

    /// Tries to give the next compile `bytes` of code memory, and returns what it has. If no free
    /// place is so large, this evicts [lazy](Self::defer) functions, those compiled longest ago first.
    ///
    /// `stacks` must have every word of every stack on which this `Jit`'s code is running or paused,
    /// as [`stack_words`](Self::stack_words) does. A function stays if any of them points into it.
    pub fn make_room(
        &mut self,
        bytes: usize,
        stacks: impl Iterator<Item = Address> + Clone,
    ) -> usize {
        self.make_room_sparing(bytes, 0, stacks)
    }

    /// Like [`make_room`](Self::make_room), but if it can, it leaves the last `spared` bytes of the code
    /// memory to a large function that is still to come. Code that is running cannot be evicted, and so
    /// might otherwise leave no stretch that long.
    pub fn make_room_sparing(
        &mut self,
        bytes: usize,
        spared: usize,
        stacks: impl Iterator<Item = Address> + Clone,
    ) -> usize {
        let is_running = |code: Range<Address>| stacks.clone().any(|word| code.contains(&word));
        let capacity = self.memory.capacity();
        let end = capacity.saturating_sub(spared);
        if spared == 0 || bytes > end || !self.make_room_before(end, bytes, &is_running) {
            self.make_room_before(capacity, bytes, &is_running);
        }
        self.memory.free()
    }

    /// The words of the stack from the caller's frame up to the outermost [`Entry`] that is running.
    ///
    /// It is `None` in staging memory, and while entries run on more than one stack. Code that an
    /// interrupt has stopped may have left no word there, so an interrupt handler must not evict.
    ///
    /// # Safety
    /// The words must be read before the calling function returns.
    #[inline(always)]
    pub unsafe fn stack_words(&self) -> Option<impl Iterator<Item = Address> + Clone + use<>> {
        let here = 0usize;
        // SAFETY: the `Jit` has its code memory.
        let frames = unsafe { self.nesting.frames((&raw const here).expose_provenance()) }?;
        let words = frames.start / size_of::<usize>()..frames.end / size_of::<usize>();
        Some(words.map(|index| {
            let word = core::ptr::with_exposed_provenance::<usize>(index * size_of::<usize>());
            // SAFETY: it is an aligned word of a frame that is live, and only its number is used.
            Address::new(unsafe { word.read_volatile() } as u64)
        }))
    }

    /// Gives whether the room now has `bytes` before the place `end`. If not, it is the largest hole.
    fn make_room_before(
        &mut self,
        end: usize,
        bytes: usize,
        is_running: &dyn Fn(Range<Address>) -> bool,
    ) -> bool {
        let suffices = |hole: Range<usize>| (hole.start..hole.end.min(end)).len() >= bytes;
        if suffices(self.memory.room()) {
            return true;
        }
        self.take_back();
        self.leave_room();
        let (step, mut left) = ((self.memory.capacity() / SWEEPS).wrapping_add(1), end);
        while left != 0 && !self.holes().any(suffices) {
            let start = if self.cache.hand < end { self.cache.hand } else { 0 };
            self.cache.hand = start.saturating_add(step).min(end);
            self.evict(start..self.cache.hand, is_running);
            left = left.saturating_sub(self.cache.hand.wrapping_sub(start));
        }
        self.take_room(bytes);
        suffices(self.memory.room())
    }

    /// Evicts the lazy functions that start among `places`, unless they are running.
    fn evict(&mut self, places: Range<usize>, is_running: &dyn Fn(Range<Address>) -> bool) {
        let first = Offset::of(self.memory.start().plus(places.start), self.totals.origin);
        let mut walk = self.table.walk();
        while let Some((id, _, &row)) = walk.next(self.table.rows()) {
            let is_here = (row.body.start.0.wrapping_sub(first.0) as usize) < places.len();
            if !is_here || !row.has(Flags::LAZY) {
                continue;
            }
            // A return address may be a body's end, lie in the relay before it, or be in a segment
            // that its piece leaves out.
            let extent = |body: Body| {
                let (piece, start) = (self.piece(&row, body)?, self.memory.start());
                Some(start.plus(piece.start.min(self.place_of(body.start)?))..start.plus(piece.end))
            };
            if !self.bodies(row).filter_map(extent).any(is_running) {
                self.undefine(id, row);
            }
        }
    }

    /// Takes the code from a replaceable function.
    fn undefine(&mut self, id: FunctionId, mut row: Row) {
        let (old, memory) = (row, &mut self.memory.lend());
        if row.has(Flags::LAZY) {
            self.totals.point_to_loader(memory, id, row.stub);
        } else if row.has(Flags::DEFINED) {
            self.totals.point(memory, row.stub, self.totals.undefined);
            self.totals.dangling = self.totals.dangling.wrapping_add(1);
        }
        row.body = Body::NONE;
        row.remove(Flags::OF_CODE);
        self.table.row_mut(id).into_iter().for_each(|place| *place = row);
        self.free_bodies(old);
    }

    /// Frees `row`'s code, but for any that lies in a unit.
    pub(super) fn free_bodies(&mut self, row: Row) {
        let mut body = row.body;
        while let Some(piece) = self.piece(&row, body) {
            let is_freed = body.size & Body::IN_UNIT == 0;
            body = self.older_body(&row, body);
            if is_freed {
                self.add_hole(piece);
            }
        }
    }

    /// All that is `body`'s own in the present code memory, without the padding after it.
    pub(super) fn piece(&self, row: &Row, body: Body) -> Option<Range<usize>> {
        let start = self.place_of(body.start)?;
        let trailer = body.trailer_bytes(row.has(Flags::REPLACEABLE));
        let end = start.wrapping_add(body.len()).wrapping_add(trailer);
        let tables = match body.size & Body::HAS_TABLES {
            0 => 0,
            _ => i32::from_le_bytes(*self.memory.all_bytes().get(..end)?.last_chunk()?),
        };
        Some(start.wrapping_sub(tables as usize)..end)
    }

    fn holes(&self) -> impl Iterator<Item = Range<usize>> {
        self.cache.holes.iter(self.memory.all_bytes())
    }

    /// `places` start on a word boundary, and the padding after them is free too.
    pub(super) fn add_hole(&mut self, places: Range<usize>) {
        let most = self.memory.capacity().saturating_sub(places.start);
        let len = places.len().wrapping_add(WORD - 1).min(most) & !(WORD - 1);
        let hole = places.start..places.start.wrapping_add(len);
        self.cache.holes.add(self.memory.all_bytes_mut(), hole);
    }

    /// Makes the room a hole like the others, until [`take_room`](Self::take_room).
    pub(super) fn leave_room(&mut self) {
        self.add_hole(self.memory.room());
        let first = self.memory.skew();
        self.memory.move_room(first..first);
        self.cache.epoch = self.cache.epoch.wrapping_add(1);
        self.totals.is_in_unit = false;
    }

    /// Makes the first hole of at least `bytes` the room, or else the largest.
    pub(super) fn take_room(&mut self, bytes: usize) {
        let best = self.holes().min_by_key(|hole| bytes.saturating_sub(hole.len()));
        if let Some(hole) = best {
            self.cache.holes.take(self.memory.all_bytes_mut(), hole.start);
            self.memory.move_room(hole);
        }
    }
}
