//! Operands where arithmetic and encodings change behaviour, and the types each operation takes.

use fastrand::Rng;
use rvjit::{Binary, Condition, Type, Unary};

/// The types that have the same width on every target.
pub const NUMBER_TYPES: [Type; 4] = [Type::I32, Type::I64, Type::F32, Type::F64];
const INTEGER_TYPES: &[Type] = &[Type::I32, Type::I64];
const FLOAT_TYPES: &[Type] = &[Type::F32, Type::F64];

#[rustfmt::skip]
const WORDS: &[i64] = &[
    0, 1, -1, 2, -2, 3, 5, 7, -7, 8, 10, 16, 24, 31, 32, 33, -32, -33, 63, 64, 0x7f, 0x80, 0xff, 0x100,
    2047, 2048, -2047, -2048, -2049, 4094, 4095, 4096, 0x7fff, 0x8000, 0xffff, 0x1_0000, 1_000_003,
    0x1234_5678, 0x7fff_f7ff, 0x7fff_f800, 0x7fff_ffff, -0x7fff_ffff, -0x8000_0000,
];

#[rustfmt::skip]
const DOUBLE_WORDS: &[i64] = &[
    0x8000_0000, 0xffff_ffff, 0x1_0000_0000, 0x1_0000_0001, -0x8000_0001, -0x1_0000_0000,
    0x7fff_8000_0000, (1 << 53) + 1, 0x0123_4567_89ab_cdef, 0x7fff_ffbf_ffff_ffff, i64::MAX, i64::MIN,
    i64::MIN + 1,
];

#[rustfmt::skip]
const FLOATS: &[f64] = &[
    0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.1, -0.99, 3.0, 8388607.5, 16777217.0,
    2147483520.0, 2147483647.5, 2147483648.0, -2147483648.0, -2147483904.0, 4294967295.5, 4294967296.0,
    4503599627370495.5, 9223372036854775808.0, -9223372036854775808.0, 18446744073709551616.0,
    f32::MAX as f64, f32::MIN_POSITIVE as f64, f64::INFINITY, f64::NEG_INFINITY,
];

/// The least subnormal, the canonical NaN, a negative quiet NaN with a payload and a signalling NaN.
const SINGLE_BITS: [u64; 4] = [1, 0x7fc0_0000, 0xffc0_1234, 0x7f80_0001];
/// The same, and the greatest finite number.
const DOUBLE_BITS: [u64; 5] =
    [1, 0x7ff8 << 48, (0xfff8 << 48) + 0x1234, (0x7ff << 52) + 1, (0x7ff << 52) - 1];

/// `bits` cut to the width of `ty`.
pub fn narrow(ty: Type, bits: u64) -> u64 {
    if matches!(ty, Type::I32 | Type::F32) { bits & 0xffff_ffff } else { bits }
}

fn float_bits(ty: Type, number: f64) -> u64 {
    if ty == Type::F32 { (number as f32).to_bits().into() } else { number.to_bits() }
}

/// The bits of every edge value of `ty`.
pub fn edges(ty: Type) -> impl Iterator<Item = u64> + Clone {
    let (words, double_words, floats, raw): (&[i64], &[i64], &[f64], &[u64]) = match ty {
        Type::I32 => (WORDS, &[], &[], &[]),
        Type::F32 => (&[], &[], FLOATS, &SINGLE_BITS),
        Type::F64 => (&[], &[], FLOATS, &DOUBLE_BITS),
        _ => (WORDS, DOUBLE_WORDS, &[], &[]),
    };
    (words.iter().chain(double_words).map(move |&number| narrow(ty, number as u64)))
        .chain(floats.iter().map(move |&number| float_bits(ty, number)))
        .chain(raw.iter().copied())
}

/// Random bits of a `ty`, more often near an edge than not.
pub fn interesting(rng: &mut Rng, ty: Type) -> u64 {
    let power = 1u64 << rng.u32(..if ty == Type::I32 { 32 } else { 64 });
    let bits = match rng.u8(..12) {
        0..=3 => edges(ty).nth(rng.usize(..edges(ty).count())).unwrap_or_default(),
        4 | 5 => rng.u64(..),
        _ if FLOAT_TYPES.contains(&ty) => {
            float_bits(ty, f64::from(rng.i16(..)) / f64::from(rng.u8(1..)))
        }
        6 | 7 => rng.i64(-4..=12) as u64,
        8 => power.wrapping_add_signed(rng.i64(-1..=1)),
        9 => (!power).wrapping_add(rng.u64(..2)),
        10 => (rng.i64(..) >> rng.u32(..64)) as u64,
        _ => (rng.i64(-2100..2100) << rng.u32(..4).pow(3)) as u64,
    };
    narrow(ty, bits)
}

/// The types that `op` takes.
pub fn unary_types(op: Unary) -> &'static [Type] {
    if op == Unary::ToBits { FLOAT_TYPES } else { types_by_name(op.name()) }
}

/// The types that `op` takes.
pub fn binary_types(op: Binary) -> &'static [Type] {
    types_by_name(op.name())
}

/// The types that `condition` compares.
pub fn condition_types(condition: Condition) -> &'static [Type] {
    types_by_name(condition.name())
}

fn types_by_name(name: &str) -> &'static [Type] {
    if name.starts_with("f_") { FLOAT_TYPES } else { INTEGER_TYPES }
}
