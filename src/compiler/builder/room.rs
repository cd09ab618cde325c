//! How much more fits in the workspace, and so when to cut.
//!
//! The passes cannot be undone, so what they will need is estimated from counts beforehand.

use super::cut::RELAY_BYTES;
use super::handles::Handle;
use super::{Builder, Value};
use crate::compiler::Operation;
use crate::compiler::record::{Record, Ref};
use crate::compiler::segment::Entry;
use crate::compiler::sets::VarSet;

/// No segment is cut before it has so many records.
const SHORTEST_SEGMENT: Ref = Ref::new(24);
/// A cut takes some records of its own, and every reference must stay below [`Ref::SMALL`].
const LONGEST_SEGMENT: usize = Ref::SMALL as usize - 1024;
/// With so many words for the emitter, a segment is well within its limits on sites and on code.
const MOST_FOR_EMITTER: u32 = 150_000;
/// In a workspace of fewer words, what crosses a cut would take more than the cut frees.
const LEAST_WORDS: usize = 768;
/// How many records before it would cut by itself the builder says that it is full.
const WARNING: usize = 40;
/// One record seldom takes more room than this many, with what the passes need for it.
const HEAVIEST: usize = 8;

/// What the passes take, in words: for any segment, then for each label, loop and so on.
const FOR_ANY: u32 = 300;
const FOR_FIRST_CUT: u32 = 150;
const FOR_LABEL: u32 = 4;
const FOR_LOOP: u32 = 34;
/// A value that crosses a cut has a hidden variable and two entries for each of its words.
const FOR_SURVIVOR: u32 = 9;
/// What the analysis takes, the guards' pass, and the emitter. Only one does at a time. The
/// emitter's are usual figures and no bounds, since it has a way out.
const ANALYSIS: u32 = 96;
const BLOCK: u32 = 8;
const GUARD_TABLES: u32 = 298;
const ALLOCATOR: u32 = 110;
pub(super) const SITE: u32 = 5;
const BOUNDARY: u32 = SITE + 1;
const GUARD: u32 = 2 * SITE + 1;
const DOOMED: u32 = 16;
/// An untracked variable that a later segment makes is set to zero out of line, perhaps in a far slot.
const ZEROING: u32 = 3;
pub(super) const COLD_CALL: u32 = 24;
/// An access that tests its own alignment.
pub(super) const LOOSE: u32 = 3 * SITE + 12;

impl Builder<'_> {
    /// About how many more operations fit before the builder [cuts](Self::cut) by itself. A
    /// label, a branch or a guest's access counts as several.
    pub fn room(&self) -> usize {
        self.records_left().saturating_sub(WARNING)
    }

    /// How many operations and words of the [stack](Self::push) it holds. This is much quicker to ask
    /// than [`room`](Self::room), which seldom falls by more than eight for each that is added.
    #[inline]
    pub fn held(&self) -> usize {
        (self.function.end.index() as usize).wrapping_add(self.stack.len)
    }

    /// From here on it cuts by itself.
    #[inline]
    pub(crate) fn cut_when_full(&mut self) {
        if !cfg!(feature = "lean") {
            (self.next_look, self.cut_unasked) = (SHORTEST_SEGMENT, Builder::cut_by_guess);
        }
    }

    fn can_cut(&self) -> bool {
        self.config.optimizes() && self.stack.whole.len() >= LEAST_WORDS && self.error.is_none()
    }

    fn records_left(&self) -> usize {
        if !self.can_cut() {
            return usize::MAX;
        } else if self.function.segments().is_some()
            && self.function.counts.table_bytes > RELAY_BYTES
        {
            // They lie between the segments, and jumps must reach over them.
            return 0;
        }
        let on_stack = self.values_on_stack();
        let end = self.function.end.index() as usize;
        let free = self.free_words().saturating_sub(self.words_for_passes(on_stack) as usize);
        // A cut makes a variable for each value that crosses it.
        let numbers = LONGEST_SEGMENT.saturating_sub(end.wrapping_add(on_stack as usize));
        let left = (free / Record::WORDS).min(numbers).min(self.room_in_emitter());
        let due = (self.flow.first_new.after(SHORTEST_SEGMENT.index()).index() as usize)
            .saturating_sub(end);
        if due == 0 { left } else { left.max(due.wrapping_add(WARNING)) }
    }

    /// A guest's accesses may all turn out to need tests of their own, and then take many sites each.
    /// Other functions are left whole for as long as they can be, since a cut may drop a value.
    fn room_in_emitter(&self) -> usize {
        let counts = &self.function.counts;
        let words = counts.guards.wrapping_mul(GUARD + LOOSE).wrapping_add(counts.emitter_words);
        let left = MOST_FOR_EMITTER.saturating_sub(words) as usize / Record::WORDS;
        if self.guest.is_some() { left } else { usize::MAX }
    }

    #[allow(clippy::arithmetic_side_effects, reason = "each count is below 2^16")]
    fn words_for_passes(&self, values_on_stack: u32) -> u32 {
        let (function, counts) = (&self.function, &self.function.counts);
        // On a core with a float unit, a later record may yet use that.
        let shares_guards = self.can_be_careful()
            && !function.traits.bars_careful_path()
            && self.config.float_bytes() == 0;
        let guards = match shares_guards {
            true => counts.lone_guards * GUARD,
            false => counts.guards * (GUARD + LOOSE),
        };
        let cold = if self.flow.is_cold { self.region_words() } else { 0 };
        let untracked = counts.newcomers.saturating_sub(counts.labels + VarSet::TRACKED);
        let zeroing = if function.segments().is_some() { untracked * ZEROING } else { 0 };
        let emitter = counts.boundaries * BOUNDARY + counts.positions * SITE + zeroing;
        let passing = (ALLOCATOR + emitter + guards + cold + counts.emitter_words)
            .max(ANALYSIS + counts.boundaries * BLOCK)
            .max(GUARD_TABLES + counts.labels);
        let first = if function.segments().is_none() { FOR_FIRST_CUT } else { 0 };
        let entries = counts.newcomers + self.flow.open_labels.min(counts.newcomers);
        let lasting = counts.labels * FOR_LABEL
            + counts.loops * FOR_LOOP
            + (entries * size_of::<Entry>() as u32).div_ceil(4)
            + counts.read_variables;
        let guessed = if self.next_look == Ref::NEVER { 0 } else { self.most_guessed() };
        let lasting = lasting + (values_on_stack + guessed) * FOR_SURVIVOR;
        FOR_ANY + first + lasting + passing
    }

    /// The words in which this function would compile as it just has, given how many stayed free
    /// throughout and while it was built. Cuts go by an estimate, which asks for more than is used.
    pub(super) fn words_to_repeat(&self, free: usize, free_while_building: usize) -> usize {
        let whole = self.stack.whole.len();
        if self.function.segments().is_some() {
            return whole;
        }
        let taken = whole.wrapping_sub(free);
        if !self.can_cut() || taken < LEAST_WORDS {
            return taken;
        }
        let for_passes = self.words_for_passes(self.values_on_stack()) as usize;
        let asked = for_passes.wrapping_add(2 * WARNING * Record::WORDS);
        whole.wrapping_sub(free.min(free_while_building.saturating_sub(asked)))
    }

    /// How many registers the values of this segment on top of the front end's stack take.
    fn values_on_stack(&self) -> u32 {
        let own = self
            .stack_from(0)
            .iter()
            .map(|word| word.get())
            .take_while(|&word| self.peek(Handle::Value, word).is_some());
        own.fold(0, |count, word| count.wrapping_add(1 + u32::from(self.is_pair(Value(word).ty()))))
    }

    /// The words that the code of the present region takes while it waits in the workspace.
    pub(super) fn region_words(&self) -> u32 {
        self.function.end.index().wrapping_sub(self.flow.region.index()).wrapping_mul(2)
    }

    /// Notes that the emitter will need `words` more.
    pub(super) fn count_for_emitter(&mut self, words: u32) {
        let counts = &mut self.function.counts;
        counts.emitter_words = counts.emitter_words.wrapping_add(words);
    }

    /// The same for a trap. The code before one that `is_certain` may go out of line.
    pub(super) fn count_trap(&mut self, is_certain: bool) {
        self.count_for_emitter(match is_certain {
            true => 3 * SITE + self.region_words().min(DOOMED),
            false if self.config.tracks_positions() => 3 * SITE,
            false => SITE + 1,
        });
    }

    /// Starts a method of the front end's, which its errors then name. It may cut, so a method that holds
    /// a `Ref` already, or that only declares something, sets `doing` and nothing more.
    #[inline(always)]
    pub(super) fn begin(&mut self, operation: Operation) {
        self.doing = operation;
        self.make_room();
    }

    /// Cuts if the workspace is full. The caller holds handles only, and no reference.
    #[inline(always)]
    pub(super) fn make_room(&mut self) {
        if !cfg!(feature = "lean") && self.function.end >= self.next_look {
            self.look();
        }
    }

    #[cold]
    fn look(&mut self) {
        match self.records_left() {
            0 => (self.cut_unasked)(self),
            left => {
                let step = (left / HEAVIEST).min(Ref::SMALL as usize) as u32;
                self.next_look = self.function.end.after(step).min(Ref::new(Ref::SMALL));
            }
        }
    }

    /// Notes that there is less room than the records alone account for.
    pub(super) fn look_again(&mut self) {
        if self.next_look != Ref::NEVER {
            self.next_look = Ref::NONE;
        }
    }

    /// Does `work`, which holds references, with no cut.
    #[inline(always)]
    pub(super) fn uncut<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let next_look = core::mem::replace(&mut self.next_look, Ref::NEVER);
        let result = work(self);
        self.next_look = next_look;
        result
    }
}
