//! Constants of more than 32 bits.
//!
//! The plain method peels an addition and a shift off the value until 32 bits are left.
//! [`shortest`] also tries values from which one last instruction gives the one wanted.

use crate::asm::word::{self, ZERO};
use crate::{Reg, Target};

/// The plain method needs at most eight; a candidate adds up to two before it is judged.
const CAPACITY: usize = 10;

const HIGH_HALF: i64 = -1 << 32;

/// Instructions, collected from the last to the first.
#[derive(Clone, Copy)]
pub(crate) struct Sequence {
    words: [u32; CAPACITY],
    first: usize,
}

impl Sequence {
    const EMPTY: Sequence = Sequence { words: [0; CAPACITY], first: CAPACITY };

    fn prepend(&mut self, word: u32) {
        self.first = self.first.saturating_sub(1);
        if let Some(slot) = self.words.get_mut(self.first) {
            *slot = word;
        }
    }

    pub(crate) fn words(&self) -> &[u32] {
        self.words.get(self.first..).unwrap_or_default()
    }
}

struct Search<'a> {
    rd: Reg,
    target: &'a Target,
    best: Sequence,
}

pub(crate) fn shortest(rd: Reg, value: i64, target: &Target) -> Sequence {
    let mut search = Search { rd, target, best: Sequence { first: 0, ..Sequence::EMPTY } };
    search.consider(value, &[]);
    let zeros = value.trailing_zeros() % 64;
    search.consider(value >> zeros, &[word::slli(rd, rd, zeros as i32)]);
    if search.best.words().len() <= 2 {
        return search.best;
    }
    // Adding the most negative immediate last can leave a longer run of zeros before it.
    let rest = word::low_part(value as i32 | word::LOW_PART_REACH);
    search.consider(value.wrapping_sub(rest.into()), &[word::addi(rd, rd, rest)]);
    if value > 0 {
        search.consider_right_shifts(value, None);
    } else {
        search.consider_right_shifts(!value, Some(word::xori(rd, rd, -1)));
    }
    if word::has_pack(target) && value as i32 == (value >> 32) as i32 {
        search.consider((value as i32).into(), &[word::pack(rd, rd, rd)]);
    }
    if word::has_single_bit(target) {
        search.consider_single_bits(value, value & i64::from(i32::MAX), word::bseti);
        search.consider_single_bits(value, value | i64::from(i32::MIN), word::bclri);
    }
    if word::has_shift_add(target) {
        search.consider_multiples(value, None);
        let low = word::low_part(value as i32);
        search.consider_multiples(value.wrapping_sub(low.into()), Some(word::addi(rd, rd, low)));
    }
    if word::has_rotate(target) {
        search.consider_rotations(value);
    }
    search.best
}

impl Search<'_> {
    /// Keeps the plain sequence for `value` followed by `last`, if that is the shortest yet.
    fn consider(&mut self, value: i64, last: &[u32]) {
        let mut sequence = Sequence::EMPTY;
        for &word in last.iter().rev() {
            sequence.prepend(word);
        }
        self.prepend_plain(&mut sequence, value);
        if sequence.first > self.best.first {
            self.best = sequence;
        }
    }

    fn consider_then(&mut self, value: i64, word: u32, then: Option<u32>) {
        match then {
            Some(then) => self.consider(value, &[word, then]),
            None => self.consider(value, &[word]),
        }
    }

    /// Leading zeros come free with a right shift, and what it shifts out can be anything.
    fn consider_right_shifts(&mut self, value: i64, then: Option<u32>) {
        let (rd, zeros) = (self.rd, value.leading_zeros() % 64);
        let shift = word::srli(rd, rd, zeros as i32);
        self.consider_then(value << zeros | !(-1 << zeros), shift, then);
        self.consider_then(value << zeros, shift, then);
        if zeros == 32 && word::has_shift_add(self.target) {
            self.consider_then(value | HIGH_HALF, word::add_uw(rd, rd, ZERO), then);
        }
    }

    /// Starts from the 32-bit `start` and sets or clears the other bits one by one.
    fn consider_single_bits(&mut self, value: i64, start: i64, flip: fn(Reg, Reg, i32) -> u32) {
        let mut sequence = Sequence::EMPTY;
        let mut bits = value ^ start;
        while bits != 0 {
            let bit = bits.trailing_zeros() as i32;
            bits &= bits.wrapping_sub(1);
            let source = if bits == 0 && start == 0 { ZERO } else { self.rd };
            sequence.prepend(flip(self.rd, source, bit));
        }
        if start != 0 {
            self.prepend_plain(&mut sequence, start);
        }
        // A sequence that overflowed has `first` at zero, and never wins.
        if sequence.first > self.best.first {
            self.best = sequence;
        }
    }

    fn consider_multiples(&mut self, value: i64, then: Option<u32>) {
        let rd = self.rd;
        for (part, factor, multiply) in [
            (value / 3, 3, word::sh1add(rd, rd, rd)),
            (value / 5, 5, word::sh2add(rd, rd, rd)),
            (value / 9, 9, word::sh3add(rd, rd, rd)),
        ] {
            if part.wrapping_mul(factor) == value {
                self.consider_then(part, multiply, then);
            }
        }
    }

    fn consider_rotations(&mut self, value: i64) {
        for amount in 1..64 {
            let rotated = value.rotate_left(amount);
            if is_i32(rotated) {
                self.consider(rotated, &[word::rori(self.rd, self.rd, amount as i32)]);
            }
        }
    }

    fn prepend_plain(&self, sequence: &mut Sequence, mut value: i64) {
        let rd = self.rd;
        while !is_i32(value) {
            if word::has_single_bit(self.target) && value.count_ones() == 1 {
                return sequence.prepend(word::bseti(rd, ZERO, value.trailing_zeros() as i32));
            }
            let low = word::low_part(value as i32);
            if low != 0 {
                sequence.prepend(word::addi(rd, rd, low));
                value = value.wrapping_sub(low.into());
            } else {
                value = self.prepend_shift(sequence, value);
            }
        }
        let (value, low) = (value as i32, word::low_part(value as i32));
        if low == value {
            return sequence.prepend(word::addi(rd, ZERO, low));
        }
        if low != 0 {
            sequence.prepend(add_low_part(rd, value));
        }
        sequence.prepend(word::lui(rd, word::high_part(value)));
    }

    /// Returns what must be shifted to give `value`, whose low part is zero.
    fn prepend_shift(&self, sequence: &mut Sequence, value: i64) -> i64 {
        let zero_extends = word::has_shift_add(self.target);
        let is_word = |value: i64| is_i32(value) || (zero_extends && value & HIGH_HALF == 0);
        let mut shift = value.trailing_zeros() % 64;
        // `lui` brings its own zeros, so leave it those if it is needed anyway.
        let shorter = shift.saturating_sub(word::LOW_PART_BITS);
        let odd = value >> shift;
        if shorter != 0 && i64::from(word::low_part(odd as i32)) != odd && is_word(value >> shorter)
        {
            shift = shorter;
        }
        let value = value >> shift;
        if is_word(value) && !is_i32(value) {
            sequence.prepend(word::slli_uw(self.rd, self.rd, shift as i32));
            value | HIGH_HALF
        } else {
            sequence.prepend(word::slli(self.rd, self.rd, shift as i32));
            value
        }
    }
}

/// The addition after `lui`. Just below 2^31 the carry into the high part reaches the sign,
/// and only a 32-bit addition brings it back.
pub(super) fn add_low_part(rd: Reg, value: i32) -> u32 {
    let low = word::low_part(value);
    if value.checked_sub(low).is_some() {
        word::addi(rd, rd, low)
    } else {
        word::addiw(rd, rd, low)
    }
}

fn is_i32(value: i64) -> bool {
    i64::from(value as i32) == value
}
