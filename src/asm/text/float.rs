//! Floating-point numbers as text, correctly rounded. `core`'s own reader has 10 KiB of tables, and
//! can panic.

use heapless::Vec;

use super::cursor::{digit, is_in_word};

/// No number that lies halfway between two doubles has more than 767 significant digits, so the
/// digits that follow those which fill this many bits only count as zero or not.
const SIGNIFICANT_BITS: u32 = 2560;
/// Below two to this power everything rounds to zero, and above its inverse nothing fits.
const LEAST_MAGNITUDE: i32 = -1100;
/// Room for the digits, or for a dividend that the greatest power of five leaves 64 bits of.
const WORDS: usize = 96;

#[derive(Clone, Copy)]
pub(super) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub(super) const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23 };
    pub(super) const DOUBLE: Format = Format { exponent_bits: 11, fraction_bits: 52 };

    pub(super) fn bytes(self) -> usize {
        if self.sign() > u32::MAX.into() { 8 } else { 4 }
    }

    fn sign(self) -> u64 {
        1u64.wrapping_shl(self.exponent_bits.wrapping_add(self.fraction_bits))
    }

    fn infinity(self) -> u64 {
        self.sign().wrapping_sub(1u64.wrapping_shl(self.fraction_bits))
    }

    /// If `text` starts with a number: its bits, unless it is too large, and its length.
    #[inline(never)]
    pub(super) fn read(self, text: &[u8]) -> Option<(Option<u64>, usize)> {
        let (is_negative, rest) = match text {
            // GNU as lets a letter for the type come first.
            [b'0', b'f' | b'F' | b'd' | b'D', rest @ ..] => signed(rest),
            _ => signed(text),
        };
        let (word, after) =
            rest.split_at_checked(rest.iter().take_while(|&&it| is_in_word(it)).count())?;
        let is = |name: &[u8]| word.eq_ignore_ascii_case(name);
        let (magnitude, rest) = if is(b"inf") || is(b"infinity") {
            (Some(self.infinity()), after)
        } else if is(b"nan") {
            (Some(self.sign().wrapping_sub(1)), after)
        } else {
            let mut number = Number::default();
            let rest = number.read(rest)?;
            (number.rounded(self).filter(|&bits| bits < self.infinity()), rest)
        };
        let bits = magnitude.map(|bits| if is_negative { bits | self.sign() } else { bits });
        Some((bits, text.len().wrapping_sub(rest.len())))
    }
}

fn signed(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

/// `words` times two to the power `twos` and five to the power `fives`.
#[derive(Default)]
struct Number {
    /// The lowest first. The last is not zero.
    words: Vec<u32, WORDS>,
    twos: i32,
    fives: i32,
    /// Whether the true number is a little greater.
    is_inexact: bool,
}

impl Number {
    /// Reads a decimal or C's hexadecimal form, and gives what follows it.
    fn read<'t>(&mut self, text: &'t [u8]) -> Option<&'t [u8]> {
        let (radix, mark, mut rest) = match text {
            [b'0', b'x' | b'X', rest @ ..] => (16, b'p', rest),
            _ => (10, b'e', text),
        };
        let (mut has_digit, mut has_point, mut scale) = (false, false, 0i32);
        while let [byte, after @ ..] = rest {
            match digit(*byte, radix) {
                Some(digit) => {
                    let has_room = self.bits() < SIGNIFICANT_BITS;
                    if has_room {
                        self.multiply_and_add(radix, digit)?;
                    }
                    self.is_inexact |= !has_room && digit != 0;
                    scale =
                        scale.saturating_add(i32::from(!has_room).wrapping_sub(has_point.into()));
                    has_digit = true;
                }
                None if *byte == b'.' && !has_point => has_point = true,
                None => break,
            }
            rest = after;
        }
        let mut exponent = 0i32;
        if let [first, after @ ..] = rest
            && first | 0x20 == mark
        {
            let (is_negative, digits) = signed(after);
            let count = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
            rest = digits.get(count..).filter(|_| count != 0)?;
            for byte in digits.iter().take(count) {
                let digit = i32::from(byte & 0xf);
                exponent = exponent.saturating_mul(10).saturating_add(if is_negative {
                    -digit
                } else {
                    digit
                });
            }
        } else if radix == 16 {
            // Without its exponent this would look like the bits of the number.
            return None;
        }
        self.twos = exponent.saturating_add(scale.saturating_mul(if radix == 16 { 4 } else { 1 }));
        self.fives = if radix == 16 { 0 } else { self.twos };
        Some(rest).filter(|_| has_digit && !rest.first().is_some_and(|&byte| is_in_word(byte)))
    }

    /// The bits of the nearest number in `format`, which may be beyond those of infinity.
    fn rounded(&mut self, format: Format) -> Option<u64> {
        // Five is two to the power 2.322.
        let five_bits = self.fives.saturating_mul(2322) / 1000;
        let magnitude = (self.bits() as i32).saturating_add(self.twos).saturating_add(five_bits);
        if self.words.is_empty() || magnitude < LEAST_MAGNITUDE {
            return Some(0);
        } else if magnitude > -LEAST_MAGNITUDE {
            return None;
        }
        while (self.bits() as i32).wrapping_add(five_bits.min(0)) < 70 {
            self.multiply_and_add(1 << 16, 0)?;
            self.twos = self.twos.wrapping_sub(16);
        }
        (0..self.fives).try_for_each(|_| self.multiply_and_add(5, 0))?;
        (self.fives..0).for_each(|_| self.divide(5));

        // Keep the bits of the result, and one more.
        let bias = 1i32.wrapping_shl(format.exponent_bits.wrapping_sub(1)).wrapping_sub(1);
        let least_twos = bias.wrapping_add(format.fraction_bits as i32).wrapping_neg();
        while self.bits() > format.fraction_bits.wrapping_add(2) || self.twos < least_twos {
            self.divide(2);
            self.twos = self.twos.wrapping_add(1);
        }
        let halves = self.words.iter().rfold(0u64, |high, &low| high << 32 | u64::from(low));
        let is_up = halves & 1 != 0 && (self.is_inexact || halves & 2 != 0);
        // The leading one, and any carry out of it, land in the exponent, where they belong.
        let exponent = u64::from(self.twos.wrapping_sub(least_twos) as u32);
        let scaled = exponent.wrapping_shl(format.fraction_bits);
        Some(scaled.wrapping_add(halves >> 1).wrapping_add(is_up.into()))
    }

    fn bits(&self) -> u32 {
        let unused = self.words.last().map_or(0, |top| top.leading_zeros());
        (self.words.len() as u32).wrapping_mul(u32::BITS).wrapping_sub(unused)
    }

    fn multiply_and_add(&mut self, factor: u32, mut carry: u32) -> Option<()> {
        for word in &mut self.words {
            (*word, carry) = word.carrying_mul(factor, carry);
        }
        if carry == 0 { Some(()) } else { self.words.push(carry).ok() }
    }

    #[inline(always)]
    fn divide(&mut self, divisor: u64) {
        let mut remainder = 0;
        for word in self.words.iter_mut().rev() {
            let both = remainder << 32 | u64::from(*word);
            (*word, remainder) = ((both / divisor) as u32, both % divisor);
        }
        self.is_inexact |= remainder != 0;
        if self.words.last() == Some(&0) {
            self.words.pop();
        }
    }
}
