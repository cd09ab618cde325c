//! The builtins that the interpreter knows: at least one for each way of using registers.

use rvjit::Type::{self, I32, I64};

/// A builtin, and what it means.
pub struct Known {
    pub name: &'static str,
    pub params: &'static [Type],
    pub result: Type,
    /// The result's bits above its width may be anything.
    pub meaning: fn(&[u64]) -> u64,
}

pub const KNOWN: &[Known] = &[
    Known {
        name: "__builtin_popcount",
        params: &[I32],
        result: I32,
        meaning: |x| x[0].count_ones().into(),
    },
    Known {
        name: "__builtin_bswap64",
        params: &[I64],
        result: I64,
        meaning: |x| x[0].swap_bytes(),
    },
    Known {
        name: "__rv_add8",
        params: &[I32, I32],
        result: I32,
        meaning: |x| {
            lanes(x[0], x[1])
                .rfold(0, |word, (a, b)| word << 8 | u64::from(a.wrapping_add(b) as u8))
        },
    },
    // Its destination is also read.
    Known {
        name: "__rv_smaqa",
        params: &[I32, I32, I32],
        result: I32,
        meaning: |x| {
            lanes(x[1], x[2])
                .fold(x[0], |sum, (a, b)| sum.wrapping_add_signed(i64::from(a) * i64::from(b)))
        },
    },
    // On RV32 these use pairs of registers.
    Known {
        name: "__rv_add64",
        params: &[I64, I64],
        result: I64,
        meaning: |x| x[0].wrapping_add(x[1]),
    },
    Known { name: "__rv_mulr64", params: &[I32, I32], result: I64, meaning: |x| x[0] * x[1] },
    Known {
        name: "__rv_smar64",
        params: &[I64, I32, I32],
        result: I64,
        meaning: |x| x[0].wrapping_add_signed(i64::from(x[1] as i32) * i64::from(x[2] as i32)),
    },
];

/// The four bytes of two words, side by side, from the lowest.
fn lanes(a: u64, b: u64) -> impl DoubleEndedIterator<Item = (i8, i8)> {
    (0..4).map(move |lane| ((a >> (8 * lane)) as i8, (b >> (8 * lane)) as i8))
}
