//! What must be known before the first walk, but is learnt only from the walks. When it turns out
//! to be wrong, the assembly starts again.

use super::Parser;
use super::Walk;
use super::deferred::DeferredList;
use super::names::Names;
use super::section::Sections;

/// Whether to learn the symbols' values before any code is emitted. A jump to a name that is not known
/// yet takes it for a label's, and the layout fails if it is then set to anything but a label.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Preview {
    #[default]
    Needless,
    Needed,
    /// The text cannot be walked without its code, as when an `.if` measures some.
    Impossible,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) preview: Preview,
    /// Whether there is an `.init`, which is emitted first.
    pub(super) has_init: bool,
    /// Whether the walk must stop at once.
    pub(super) is_outdated: bool,
    /// The words after the buckets, each with the size of a LEB128 number that waits for the layout.
    sizes: u32,
    /// How many such numbers have been met since the first section.
    numbers: u32,
    /// Whether one of them has outgrown its size.
    pub(super) has_grown: bool,
}

impl Plan {
    pub(super) fn rewind(&mut self) {
        self.numbers = 0;
    }
}

impl Parser<'_, '_> {
    /// The size in this layout of the next such number, which needs `needed` bytes.
    pub(super) fn late_size(&mut self, needed: u32) -> u32 {
        let index = self.plan.numbers;
        self.plan.numbers = index.wrapping_add(1);
        let word = (index < self.plan.sizes).then(|| self.names.end().wrapping_add(index));
        // The low half is for this layout, and the high half for the next.
        let both = word.map_or(0, |word| self.buffer.word(word));
        let size = (both & 0xffff).max(1);
        if self.walk.patching && needed > size {
            self.plan.has_grown = true;
            word.into_iter().for_each(|word| self.buffer.set_word(word, needed << 16 | size));
        }
        size
    }

    /// Forgets everything but the plan.
    pub(super) fn restart(&mut self) {
        if let Some(buckets) = self.names.more_buckets() {
            self.buffer.restart(0);
            self.names = Names::new(&mut self.buffer, self.names.source(), buckets);
            (self.plan.sizes, self.plan.numbers) = (0, 0);
        }
        let Plan { sizes, numbers, has_init, preview, .. } = self.plan;
        let end = self.names.end().wrapping_add(sizes);
        self.buffer.restart(end);
        self.names.clear(&mut self.buffer);
        for word in self.names.end()..end {
            let both = self.buffer.word(word);
            self.buffer.set_word(word, (both >> 16).max(both & 0xffff));
        }
        self.buffer.allocate(numbers.saturating_sub(sizes) as usize);
        self.plan = Plan { preview, has_init, sizes: sizes.max(numbers), ..Plan::default() };
        self.texts.forget_frames();
        (self.walk, self.deferred) = (Walk::default(), DeferredList::default());
        (self.sections, self.aliases) = (Sections::default(), None);
    }
}
