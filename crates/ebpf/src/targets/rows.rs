//! What is kept for each jump target: three words on the builder's stack, in the order of the code.
//!
//! ```text
//! HEAD    | position: 16 | r9, r8: 8 | LOOP | INDIRECT | reached: 6 |
//! SHAPES  | r7 to r0, as codes of the palette                       |
//! LINK    | see below                                               |
//! ```
//!
//! While the facts are worked out, `LINK` is the length of the longest loop that starts at the
//! target. After that it is the label, or zero until one is needed; for a `LOOP`, it is the index of
//! two more words, which hold the length and the label.

use rvjit::{Builder, Label, Survivors};

use super::palette::{CODE_BITS, Palette};
use crate::facts::Facts;

const HEAD: usize = 0;
const SHAPES: usize = 1;
const LINK: usize = 2;
const ROW_WORDS: usize = 3;

/// One more than `Facts::proven_length`, or zero while no path is known to come here.
const REACHED: u32 = 0x3f;
/// The program can hold its address.
const INDIRECT: u32 = 0x40;
const LOOP: u32 = 0x80;
const LAST_SHAPES_AT: u32 = 8;
const POSITION_AT: u32 = 16;

fn word(b: &Builder<'_>, index: usize) -> u32 {
    b.stack_get(index).unwrap_or(0)
}

/// Gathers the targets on an empty stack, one word each.
pub(super) struct Gathering {
    /// The instruction that positions count from.
    start: u32,
    /// The length at which to drop repeats, so that the list never needs more room than the rows.
    tidy_at: usize,
}

impl Gathering {
    pub fn new(start: u32) -> Self {
        Gathering { start, tidy_at: 0 }
    }

    pub fn add(&mut self, b: &mut Builder<'_>, index: u32, is_indirect: bool) {
        b.push(index.wrapping_sub(self.start) << POSITION_AT | (INDIRECT * u32::from(is_indirect)));
        if b.stack_len() >= self.tidy_at && b.error().is_none() {
            self.tidy_at = ROW_WORDS * sort_without_repeats(b);
        }
    }

    pub fn into_rows(self, b: &mut Builder<'_>) -> Rows {
        let count = sort_without_repeats(b);
        (count..count * ROW_WORDS).for_each(|_| b.push(0));
        for number in (0..count).rev() {
            let head = word(b, number);
            b.stack_set(number, 0);
            b.stack_set(number * ROW_WORDS + HEAD, head);
        }
        Rows { start: self.start, count, palette: Palette::new() }
    }
}

/// Heapsorts the stack, and gives its new length.
fn sort_without_repeats(b: &mut Builder<'_>) -> usize {
    let len = b.stack_len();
    for root in (0..len / 2).rev() {
        sift(b, word(b, root), root, len);
    }
    for end in (1..len).rev() {
        let last = word(b, end);
        b.stack_set(end, word(b, 0));
        sift(b, last, 0, end);
    }
    let mut kept = 0;
    for at in 0..len {
        // Of those at one position the last counts, which is the indirect one.
        if at + 1 == len || (word(b, at) ^ word(b, at + 1)) >> POSITION_AT != 0 {
            b.stack_set(kept, word(b, at));
            kept += 1;
        }
    }
    b.stack_truncate(kept);
    kept
}

/// Puts `value` at or below `hole` in the heap of the first `len` words.
#[inline(never)]
fn sift(b: &mut Builder<'_>, value: u32, mut hole: usize, len: usize) {
    loop {
        let left = 2 * hole + 1;
        let child = left + usize::from(left + 1 < len && word(b, left) < word(b, left + 1));
        if child >= len || word(b, child) <= value {
            return b.stack_set(hole, value);
        }
        b.stack_set(hole, word(b, child));
        hole = child;
    }
}

pub(crate) struct Rows {
    start: u32,
    count: usize,
    palette: Palette,
}

/// The stack index of a target's row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Target(usize);

/// Meets the targets in order, for a walk that asks about each instruction in turn.
pub(crate) struct Cursor(usize);

impl Cursor {
    pub const START: Cursor = Cursor(0);

    pub fn at(&mut self, b: &Builder<'_>, rows: &Rows, index: u32) -> Option<Target> {
        let next = Target(self.0 * ROW_WORDS);
        (self.0 < rows.count && rows.index(b, next) == index).then(|| {
            self.0 += 1;
            next
        })
    }
}

impl Rows {
    pub(super) fn none() -> Self {
        Rows { start: 0, count: 0, palette: Palette::new() }
    }

    pub fn all(&self) -> impl DoubleEndedIterator<Item = Target> + use<> {
        (0..self.count).map(|number| Target(number * ROW_WORDS))
    }

    /// The instruction that `target` is.
    pub fn index(&self, b: &Builder<'_>, target: Target) -> u32 {
        self.start + (word(b, target.0 + HEAD) >> POSITION_AT)
    }

    /// The row of the instruction at `index`, if something jumps to it.
    #[inline(never)]
    pub fn at(&self, b: &Builder<'_>, index: u32) -> Option<Target> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = (low + high) / 2;
            match self.index(b, Target(middle * ROW_WORDS)) {
                found if found == index => return Some(Target(middle * ROW_WORDS)),
                found if found < index => low = middle + 1,
                _ => high = middle,
            }
        }
        None
    }

    /// Replaces `facts` by the ones at `target`, and returns `true`, if any path comes there.
    #[inline(never)]
    pub fn load(&self, b: &Builder<'_>, target: Target, facts: &mut Facts) -> bool {
        let head = word(b, target.0 + HEAD);
        let Some(proven_length) = (head & REACHED).checked_sub(1) else { return false };
        facts.proven_length = proven_length;
        let mut codes =
            u64::from(head >> LAST_SHAPES_AT) << 32 | u64::from(word(b, target.0 + SHAPES));
        for shape in &mut facts.shapes {
            *shape = self.palette.shape(codes as u32);
            codes >>= CODE_BITS;
        }
        true
    }

    /// Weakens the facts at `target` to cover `incoming` too. Returns whether they changed.
    #[inline(never)]
    pub(super) fn merge(&self, b: &mut Builder<'_>, target: Target, incoming: &Facts) -> bool {
        let mut facts = *incoming;
        if self.load(b, target, &mut facts) && !facts.join(incoming) {
            return false;
        }
        let add = |codes: u64, &shape| codes << CODE_BITS | u64::from(self.palette.code(shape));
        let codes = facts.shapes.iter().rfold(0, add);
        let kept = word(b, target.0 + HEAD) & (u32::MAX << POSITION_AT | INDIRECT);
        let reached = (facts.proven_length + 1).min(REACHED);
        b.stack_set(target.0 + HEAD, kept | ((codes >> 32) as u32) << LAST_SHAPES_AT | reached);
        b.stack_set(target.0 + SHAPES, codes as u32);
        true
    }

    /// Keeps the labels that the instruction at `index` or a later one may use, and all that is on
    /// the stack above the rows. That includes the labels of loops.
    pub fn keep_labels(&self, survivors: &mut Survivors<'_, '_>, index: u32) {
        for Target(row) in self.all() {
            let head = survivors.stack_get(row + HEAD).unwrap_or(0);
            let is_wanted = self.start + (head >> POSITION_AT) >= index || head & INDIRECT != 0;
            if is_wanted && head & LOOP == 0 {
                survivors.keep(survivors.stack_get(row + LINK).unwrap_or(0));
            }
        }
        let mut at = self.count * ROW_WORDS;
        while let Some(word) = survivors.stack_get(at) {
            survivors.keep(word);
            at += 1;
        }
    }

    /// Makes room for labels. The facts and the loops' lengths are final from here on.
    pub(super) fn settle(&self, b: &mut Builder<'_>) {
        for Target(row) in self.all() {
            let length = word(b, row + LINK);
            if length != 0 {
                b.stack_set(row + HEAD, word(b, row + HEAD) | LOOP);
                b.stack_set(row + LINK, b.stack_len() as u32);
                b.push(length);
                b.push(0);
            }
        }
    }
}

impl Target {
    pub fn to_bits(self) -> u32 {
        self.0 as u32
    }

    pub fn from_bits(bits: u32) -> Self {
        Target(bits as usize)
    }

    pub fn is_indirect(self, b: &Builder<'_>) -> bool {
        word(b, self.0 + HEAD) & INDIRECT != 0
    }

    pub(super) fn note_loop(self, b: &mut Builder<'_>, length: u32) {
        b.stack_set(self.0 + LINK, word(b, self.0 + LINK).max(length));
    }

    fn loop_words(self, b: &Builder<'_>) -> Option<usize> {
        (word(b, self.0 + HEAD) & LOOP != 0).then(|| word(b, self.0 + LINK) as usize)
    }

    /// The length of the longest loop that starts here, or zero.
    pub fn loop_length(self, b: &Builder<'_>) -> u32 {
        self.loop_words(b).map_or(0, |at| word(b, at))
    }

    /// It is made when first needed, so that the compiler holds none for code far ahead.
    #[inline(never)]
    pub fn label(self, b: &mut Builder<'_>) -> Label {
        let at = self.loop_words(b).map_or(self.0 + LINK, |at| at + 1);
        if word(b, at) == 0 {
            let label = b.label();
            b.stack_set(at, label.to_bits());
        }
        Label::from_bits(word(b, at))
    }
}
