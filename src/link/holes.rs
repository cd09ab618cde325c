//! The places in a code memory that have been freed. They hold their own list, in rising order:
//!
//! ```text
//! | link to the next hole | length | ... |
//! ```
//!
//! A hole of one word has no room for its length, and says so in its link.

use core::ops::Range;

const WORD: usize = size_of::<u32>();
/// A link is zero at the end of the list, and otherwise an offset plus one, above this bit.
const IS_ONE_WORD: u32 = 1;

/// The link to the first hole. Holes are whole words, and no two touch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Holes(u32);

fn read(memory: &[u8], at: usize) -> u32 {
    memory.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_le_bytes(word))
}

fn write(memory: &mut [u8], at: usize, word: u32) {
    if let Some(place) = memory.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
        *place = word.to_le_bytes();
    }
}

impl Holes {
    /// The first hole, and the list of those after it.
    fn split(self, memory: &[u8]) -> Option<(Range<usize>, Holes)> {
        let start = ((self.0 >> 1) as usize).checked_sub(1)?;
        let link = read(memory, start);
        let len = match link & IS_ONE_WORD {
            0 => read(memory, start.wrapping_add(WORD)) as usize,
            _ => WORD,
        };
        Some((start..start.wrapping_add(len), Holes(link & !IS_ONE_WORD)))
    }

    /// The list of `hole` and then these.
    fn after(self, memory: &mut [u8], hole: Range<usize>) -> Holes {
        if hole.len() == WORD {
            write(memory, hole.start, self.0 | IS_ONE_WORD);
        } else {
            write(memory, hole.start, self.0);
            write(memory, hole.start.wrapping_add(WORD), hole.len() as u32);
        }
        Holes((hole.start as u32).wrapping_add(1) << 1)
    }

    pub fn iter(mut self, memory: &[u8]) -> impl Iterator<Item = Range<usize>> {
        core::iter::from_fn(move || {
            let hole;
            (hole, self) = self.split(memory)?;
            Some(hole)
        })
    }

    /// The last hole that ends before `place`, and the list of those after that one.
    fn seek(self, memory: &[u8], place: usize) -> (Option<Range<usize>>, Holes) {
        let (mut before, mut rest) = (None, self);
        while let Some((hole, next)) = rest.split(memory).filter(|(hole, _)| hole.end < place) {
            (before, rest) = (Some(hole), next);
        }
        (before, rest)
    }

    fn link(&mut self, memory: &mut [u8], before: Option<Range<usize>>, rest: Holes) {
        match before {
            Some(before) => _ = rest.after(memory, before),
            None => *self = rest,
        }
    }

    /// Adds `new`, and joins it with the holes that it touches or overlaps.
    pub fn add(&mut self, memory: &mut [u8], mut new: Range<usize>) {
        if new.len() < WORD {
            return;
        }
        let (before, mut rest) = self.seek(memory, new.start);
        while let Some((hole, next)) = rest.split(memory).filter(|(hole, _)| hole.start <= new.end)
        {
            (new, rest) = (new.start.min(hole.start)..new.end.max(hole.end), next);
        }
        let rest = rest.after(memory, new);
        self.link(memory, before, rest);
    }

    /// Takes the hole at `start` off the list.
    pub fn take(&mut self, memory: &mut [u8], start: usize) {
        let (before, rest) = self.seek(memory, start);
        if let Some((_, rest)) = rest.split(memory) {
            self.link(memory, before, rest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_has_exactly_the_free_words_in_the_fewest_holes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut memory, mut is_free, mut holes) = ([0; 256], [false; 64], Holes::default());
        for _ in 0..5000 {
            let chosen = holes.iter(&memory).nth(rng.usize(..12));
            if let Some(hole) = chosen {
                holes.take(&mut memory, hole.start);
                is_free[hole.start / WORD..hole.end / WORD].fill(false);
                memory[hole].fill(0xa5);
            } else {
                let start = rng.usize(..61);
                let end = start + rng.usize(..4);
                holes.add(&mut memory, start * WORD..end * WORD);
                is_free[start..end].fill(true);
            }
            let words = holes.iter(&memory).flat_map(|hole| hole.start / WORD..hole.end / WORD);
            assert!(words.eq((0..64).filter(|&word| is_free[word])));
            let stretches = is_free.split(|free| !free).filter(|it| !it.is_empty());
            assert_eq!(holes.iter(&memory).count(), stretches.count());
        }
    }
}
