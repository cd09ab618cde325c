//! IEEE 754 arithmetic with every rounding mode and the exception flags, which the host's floats
//! don't offer. Each operation works out its result in 128-bit integers and rounds once.

use std::cmp::Ordering;

const INEXACT: u8 = 1;
const UNDERFLOW: u8 = 2;
const OVERFLOW: u8 = 4;
const DIVIDE_BY_ZERO: u8 = 8;
const INVALID: u8 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Half,
    Single,
    Double,
}

/// `significand` times two to the `exponent`. Where bits were lost, the lowest bit is set.
#[derive(Clone, Copy)]
struct Number {
    negative: bool,
    significand: u128,
    exponent: i32,
}

impl Number {
    /// The same number with its leading one at bit `top`. Zero gets the least exponent of all.
    fn aligned(self, top: u32) -> Self {
        if self.significand == 0 {
            return Self { exponent: -100_000, ..self };
        }
        let shift = top - self.significand.ilog2();
        let (significand, exponent) = (self.significand << shift, self.exponent - shift as i32);
        Self { significand, exponent, ..self }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            significand: self.significand * other.significand,
            exponent: self.exponent + other.exponent,
        }
    }
}

fn shift_right_sticky(value: u128, shift: u32) -> u128 {
    let kept = value.unbounded_shr(shift);
    kept | u128::from(kept.unbounded_shl(shift) != value)
}

impl Format {
    pub fn bits(self) -> u32 {
        16 << self as u32
    }

    fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    /// The exponent of a subnormal number's lowest bit.
    fn least_exponent(self) -> i32 {
        [-24, -149, -1074][self as usize]
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn least_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    pub fn nan(self) -> u64 {
        self.infinity() | self.least_normal() >> 1
    }

    fn magnitude(self, a: u64) -> u64 {
        a & !self.sign()
    }

    fn is_zero(self, a: u64) -> bool {
        self.magnitude(a) == 0
    }

    fn is_infinite(self, a: u64) -> bool {
        self.magnitude(a) == self.infinity()
    }

    fn is_nan(self, a: u64) -> bool {
        self.magnitude(a) > self.infinity()
    }

    fn is_signalling(self, a: u64) -> bool {
        self.is_nan(a) && self.magnitude(a) < self.nan()
    }

    fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { self.sign() | magnitude } else { magnitude }
    }

    /// The bit that `fclass` sets.
    pub fn class(self, a: u64) -> u32 {
        let size = match self.magnitude(a) {
            _ if self.is_nan(a) => return 9 - u32::from(self.is_signalling(a)),
            0 => 0,
            magnitude if magnitude < self.least_normal() => 1,
            magnitude if magnitude < self.infinity() => 2,
            _ => 3,
        };
        if a & self.sign() != 0 { 3 - size } else { 4 + size }
    }

    /// The entry of `fli`'s table.
    pub fn constant(self, index: u32) -> u64 {
        let (quarters, exponent) = match index {
            0 => return self.sign() | self.constant(16),
            1 => return self.least_normal(),
            2..8 => (4, [-16, -15, -8, -7, -4, -3][index as usize - 2]),
            // From 0.25 to 3, in four steps for each power of two.
            8..23 => (4 + index % 4, index as i32 / 4 - 4),
            23..30 => (4, [2, 3, 4, 7, 8, 15, 16][index as usize - 23]),
            30 => return self.infinity(),
            _ => return self.nan(),
        };
        let number =
            Number { negative: false, significand: quarters.into(), exponent: exponent - 2 };
        Unit { format: self, rounding: Rounding::NearestEven, flags: 0 }.round(number)
    }

    fn unpack(self, a: u64) -> Number {
        let scale = (self.magnitude(a) >> self.fraction_bits()).saturating_sub(1);
        Number {
            negative: a & self.sign() != 0,
            significand: (self.magnitude(a) - (scale << self.fraction_bits())).into(),
            exponent: self.least_exponent() + scale as i32,
        }
    }

    /// Orders numbers, with negative zero below zero.
    fn rank(self, a: u64) -> i64 {
        if a & self.sign() != 0 { !self.magnitude(a) as i64 } else { a as i64 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rounding {
    NearestEven,
    TowardZero,
    Down,
    Up,
    NearestAway,
}

impl Rounding {
    pub fn from_mode(mode: u8) -> Option<Self> {
        [Self::NearestEven, Self::TowardZero, Self::Down, Self::Up, Self::NearestAway]
            .get(usize::from(mode))
            .copied()
    }

    /// The magnitude of `number` in whole units of two to the `unit`, and whether that is inexact.
    fn apply(self, number: Number, unit: i32) -> (u128, bool) {
        let quarters = match unit - 2 - number.exponent {
            shift @ 0.. => shift_right_sticky(number.significand, shift as u32),
            shift => number.significand << -shift,
        };
        let (whole, rest) = (quarters >> 2, quarters & 3);
        let up = match self {
            Self::NearestEven => rest + (whole & 1) > 2,
            Self::NearestAway => rest >= 2,
            Self::TowardZero => false,
            Self::Down => rest != 0 && number.negative,
            Self::Up => rest != 0 && !number.negative,
        };
        (whole + u128::from(up), rest != 0)
    }
}

/// The settings of one operation, and the flags that it raises.
pub(super) struct Unit {
    pub format: Format,
    pub rounding: Rounding,
    pub flags: u8,
}

impl Unit {
    fn round(&mut self, number: Number) -> u64 {
        let format = self.format;
        let Some(top) = number.significand.checked_ilog2() else {
            return format.signed(number.negative, 0);
        };
        let natural_unit = number.exponent + top as i32 - format.fraction_bits();
        let unit = natural_unit.max(format.least_exponent());
        let (significand, inexact) = self.rounding.apply(number, unit);
        // A carry out of the significand lands in the exponent field, where it belongs.
        let magnitude =
            significand + (((unit - format.least_exponent()) as u128) << format.fraction_bits());
        if magnitude >= format.infinity().into() {
            self.flags |= OVERFLOW | INEXACT;
            let stays_finite = match self.rounding {
                Rounding::TowardZero => true,
                Rounding::Down => !number.negative,
                Rounding::Up => number.negative,
                Rounding::NearestEven | Rounding::NearestAway => false,
            };
            return format.signed(number.negative, format.infinity() - u64::from(stays_finite));
        }
        if inexact {
            // RISC-V judges tininess after rounding as if the exponent had no lower bound.
            let carry = self.rounding.apply(number, natural_unit).0 >> (format.fraction_bits() + 1);
            let tiny = natural_unit + (carry as i32) < format.least_exponent();
            self.flags |= if tiny { INEXACT | UNDERFLOW } else { INEXACT };
        }
        format.signed(number.negative, magnitude as u64)
    }

    fn invalid(&mut self) -> u64 {
        self.flags |= INVALID;
        self.format.nan()
    }

    /// Whether an operand is NaN. A signalling one raises the invalid flag.
    fn any_nan(&mut self, format: Format, operands: &[u64]) -> bool {
        if operands.iter().any(|&a| format.is_signalling(a)) {
            self.flags |= INVALID;
        }
        operands.iter().any(|&a| format.is_nan(a))
    }

    fn sum(&mut self, a: Number, b: Number) -> u64 {
        let (mut large, mut small) = (a.aligned(120), b.aligned(120));
        if (large.exponent, large.significand) < (small.exponent, small.significand) {
            (large, small) = (small, large);
        }
        let addend = shift_right_sticky(small.significand, large.exponent.abs_diff(small.exponent));
        if large.negative == small.negative {
            large.significand += addend;
        } else {
            large.significand -= addend;
            if large.significand == 0 {
                large.negative = self.rounding == Rounding::Down;
            }
        }
        self.round(large)
    }

    pub fn add(&mut self, a: u64, b: u64) -> u64 {
        let format = self.format;
        match (format.is_infinite(a), format.is_infinite(b)) {
            _ if self.any_nan(format, &[a, b]) => format.nan(),
            (true, true) if a != b => self.invalid(),
            (true, _) => a,
            (_, true) => b,
            _ => self.sum(format.unpack(a), format.unpack(b)),
        }
    }

    pub fn mul(&mut self, a: u64, b: u64) -> u64 {
        // Adding a zero of the product's own sign changes nothing.
        self.fused(a, b, (a ^ b) & self.format.sign())
    }

    pub fn fused(&mut self, a: u64, b: u64, c: u64) -> u64 {
        let format = self.format;
        let infinite = format.is_infinite(a) || format.is_infinite(b);
        if infinite && (format.is_zero(a) || format.is_zero(b)) {
            self.invalid()
        } else if self.any_nan(format, &[a, b, c]) {
            format.nan()
        } else if infinite {
            self.add((a ^ b) & format.sign() | format.infinity(), c)
        } else if format.is_infinite(c) {
            c
        } else {
            self.sum(format.unpack(a).times(format.unpack(b)), format.unpack(c))
        }
    }

    pub fn div(&mut self, a: u64, b: u64) -> u64 {
        let format = self.format;
        let sign = (a ^ b) & format.sign();
        if self.any_nan(format, &[a, b]) {
            format.nan()
        } else if format.is_infinite(a) {
            if format.is_infinite(b) { self.invalid() } else { sign | format.infinity() }
        } else if format.is_zero(b) {
            if format.is_zero(a) {
                return self.invalid();
            }
            self.flags |= DIVIDE_BY_ZERO;
            sign | format.infinity()
        } else if format.is_infinite(b) {
            sign
        } else {
            let (a, b) = (format.unpack(a).aligned(126), format.unpack(b).aligned(60));
            let lost = !a.significand.is_multiple_of(b.significand);
            let significand = (a.significand / b.significand) | u128::from(lost);
            self.round(Number {
                negative: sign != 0,
                significand,
                exponent: a.exponent - b.exponent,
            })
        }
    }

    pub fn sqrt(&mut self, a: u64) -> u64 {
        let format = self.format;
        if self.any_nan(format, &[a]) {
            format.nan()
        } else if format.is_zero(a) || a == format.infinity() {
            a
        } else if a & format.sign() != 0 {
            self.invalid()
        } else {
            let number = format.unpack(a).aligned(124);
            let square = number.significand << (number.exponent & 1);
            let root = square.isqrt();
            let significand = root | u128::from(root * root != square);
            self.round(Number { negative: false, significand, exponent: number.exponent >> 1 })
        }
    }

    /// The operand that is `wanted` relative to the other, or the one that is not NaN.
    pub fn pick(&mut self, a: u64, b: u64, wanted: Ordering) -> u64 {
        let format = self.format;
        match (self.any_nan(format, &[a]), self.any_nan(format, &[b])) {
            (true, true) => format.nan(),
            (false, true) => a,
            (false, false) if format.rank(a).cmp(&format.rank(b)) == wanted => a,
            _ => b,
        }
    }

    pub fn pick_or_nan(&mut self, a: u64, b: u64, wanted: Ordering) -> u64 {
        if self.any_nan(self.format, &[a, b]) { self.format.nan() } else { self.pick(a, b, wanted) }
    }

    pub fn compare(&mut self, a: u64, b: u64, any_nan_is_invalid: bool) -> Option<Ordering> {
        let format = self.format;
        if self.any_nan(format, &[a, b]) {
            self.flags |= if any_nan_is_invalid { INVALID } else { 0 };
            None
        } else if format.is_zero(a | b) {
            Some(Ordering::Equal)
        } else {
            Some(format.rank(a).cmp(&format.rank(b)))
        }
    }

    pub fn convert(&mut self, a: u64, from: Format) -> u64 {
        if self.any_nan(from, &[a]) {
            self.format.nan()
        } else if from.is_infinite(a) {
            self.format.signed(a & from.sign() != 0, self.format.infinity())
        } else {
            self.round(from.unpack(a))
        }
    }

    pub fn convert_integer(&mut self, value: i128) -> u64 {
        self.round(Number { negative: value < 0, significand: value.unsigned_abs(), exponent: 0 })
    }

    /// The whole number that `a` rounds to, as a float.
    pub fn round_to_integral(&mut self, a: u64, signals_inexact: bool) -> u64 {
        let number = self.format.unpack(a);
        if self.any_nan(self.format, &[a]) {
            return self.format.nan();
        } else if number.exponent >= 0 {
            return a;
        }
        let (significand, inexact) = self.rounding.apply(number, 0);
        self.flags |= if inexact && signals_inexact { INEXACT } else { 0 };
        self.round(Number { significand, exponent: 0, ..number })
    }

    /// The low 32 bits of the whole part of `a`, with the flags of a conversion that saturates.
    pub fn wrap_to_word(&mut self, a: u64) -> u32 {
        self.round_to_integer(a, i32::MIN.into(), i32::MAX.into());
        let number = self.format.unpack(a);
        // This covers infinity and NaN as well.
        let whole = if number.exponent >= 32 { 0 } else { self.rounding.apply(number, 0).0 as u32 };
        if number.negative { whole.wrapping_neg() } else { whole }
    }

    pub fn round_to_integer(&mut self, a: u64, least: i128, greatest: i128) -> i128 {
        let number = self.format.unpack(a);
        if self.format.magnitude(a) < self.format.infinity() && number.exponent <= 64 {
            let (magnitude, inexact) = self.rounding.apply(number, 0);
            let value = if number.negative { -(magnitude as i128) } else { magnitude as i128 };
            if (least..=greatest).contains(&value) {
                self.flags |= if inexact { INEXACT } else { 0 };
                return value;
            }
        }
        self.flags |= INVALID;
        if number.negative && !self.format.is_nan(a) { least } else { greatest }
    }
}
