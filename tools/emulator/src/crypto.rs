//! The AES and SM4 instructions. Both S-boxes are computed from their algebraic definitions.

use crate::bits::{low, map_bytes, word};

const AES_POLYNOMIAL: u8 = 0x1b;
const SM4_POLYNOMIAL: u8 = 0xf5;

/// Multiplies in GF(2^8), modulo x^8 + `polynomial`.
const fn multiply(mut a: u8, mut b: u8, polynomial: u8) -> u8 {
    let mut product = 0;
    while b != 0 {
        product ^= a * (b & 1);
        a = (a << 1) ^ ((a >> 7) * polynomial);
        b >>= 1;
    }
    product
}

/// The inverse in GF(2^8), which is the 254th power; zero for zero.
const fn invert(a: u8, polynomial: u8) -> u8 {
    let (mut square, mut result, mut step) = (a, 1, 0);
    while step < 7 {
        square = multiply(square, square, polynomial);
        result = multiply(result, square, polynomial);
        step += 1;
    }
    result
}

/// Multiplies by the circulant bit matrix with first row `row`, then adds `constant`.
const fn affine(a: u8, row: u8, constant: u8) -> u8 {
    let (mut result, mut bit) = (constant, 0);
    while bit < 8 {
        result ^= ((a & row.rotate_left(bit)).count_ones() as u8 & 1) << bit;
        bit += 1;
    }
    result
}

struct SBoxes {
    aes: [u8; 256],
    aes_inverse: [u8; 256],
    sm4: [u8; 256],
}

static BOXES: SBoxes = {
    let mut boxes = SBoxes { aes: [0; 256], aes_inverse: [0; 256], sm4: [0; 256] };
    let mut i = 0;
    while i < 256 {
        boxes.aes[i] = affine(invert(i as u8, AES_POLYNOMIAL), 0xf1, 0x63);
        boxes.aes_inverse[boxes.aes[i] as usize] = i as u8;
        boxes.sm4[i] = affine(invert(affine(i as u8, 0xa7, 0xd3), SM4_POLYNOMIAL), 0xa7, 0xd3);
        i += 1;
    }
    boxes
};

fn substitute(value: u64, decrypt: bool) -> u64 {
    let table = if decrypt { &BOXES.aes_inverse } else { &BOXES.aes };
    map_bytes(value, |byte| table[usize::from(byte)])
}

fn mix_column(column: u32, decrypt: bool) -> u32 {
    let factors = if decrypt { [14, 9, 13, 11] } else { [2, 1, 1, 3] };
    (0..4).fold(0, |mixed, row| {
        let byte = (column >> (8 * row)) as u8;
        let spread = factors.map(|factor| multiply(byte, factor, AES_POLYNOMIAL));
        mixed ^ u32::from_le_bytes(spread).rotate_left(8 * row)
    })
}

pub(crate) fn mix_columns(columns: u64, decrypt: bool) -> u64 {
    u64::from(mix_column((columns >> 32) as u32, decrypt)) << 32
        | u64::from(mix_column(columns as u32, decrypt))
}

/// `aes32esi`, `aes32esmi`, `aes32dsi` and `aes32dsmi` on byte `BYTE` of `b`.
pub(crate) fn aes32<const BYTE: u32, const DECRYPT: bool, const MIX: bool>(a: u64, b: u64) -> u64 {
    let byte = substitute(b >> (8 * BYTE), DECRYPT) as u32 & 0xff;
    let column = if MIX { mix_column(byte, DECRYPT) } else { byte };
    word(a as u32 ^ column.rotate_left(8 * BYTE))
}

/// `aes64es`, `aes64esm`, `aes64ds` and `aes64dsm`: the low half of a round on the state `b:a`.
pub(crate) fn aes64<const DECRYPT: bool, const MIX: bool>(a: u64, b: u64) -> u64 {
    let state = (u128::from(b) << 64 | u128::from(a)).to_le_bytes();
    let stride = if DECRYPT { 13 } else { 5 };
    let shifted = u64::from_le_bytes(std::array::from_fn(|i| state[i * stride % 16]));
    let substituted = substitute(shifted, DECRYPT);
    if MIX { mix_columns(substituted, DECRYPT) } else { substituted }
}

pub(crate) fn aes64ks1i(a: u64, immediate: u64) -> u64 {
    let (round, high) = (immediate & 15, (a >> 32) as u32);
    let (input, constant) = match round {
        10 => (high, 0),
        _ => (high.rotate_right(8), (0..round).fold(1, |c, _| multiply(c, 2, AES_POLYNOMIAL))),
    };
    let half = low(substitute(input.into(), false)) ^ u64::from(constant);
    half << 32 | half
}

pub(crate) fn aes64ks2(a: u64, b: u64) -> u64 {
    let first = a >> 32 ^ low(b);
    (first ^ b >> 32) << 32 | first
}

/// `sm4ed`, or `sm4ks` if `KEY`, on byte `BYTE` of `b`.
pub(crate) fn sm4<const BYTE: u32, const KEY: bool>(a: u64, b: u64) -> u64 {
    let x = u32::from(BOXES.sm4[usize::from((b >> (8 * BYTE)) as u8)]) << 24;
    let rotations: &[u32] = if KEY { &[13, 23] } else { &[2, 10, 18, 24] };
    let diffused = rotations.iter().fold(x, |sum, &by| sum ^ x.rotate_left(by));
    // SM4's words are big-endian, and these instructions take them as loaded.
    word(a as u32 ^ diffused.swap_bytes().rotate_left(8 * BYTE))
}
