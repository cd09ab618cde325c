//! Products, and sums of them.

use super::lanes::{Inputs, Lane, S8, S16, S32, S64, U8, U32, U64, join, shift_right};
use super::{Code, Draft};

/// Which products of two pairs of lanes are taken, named as in the mnemonics: `b` is the bottom
/// lane and `t` the top, `a` adds, `s` subtracts, `x` crosses and `r` reverses.
#[derive(Clone, Copy)]
enum Terms {
    Bb,
    Bt,
    Tt,
    Da,
    Xda,
    Ds,
    Drs,
    Xds,
    MinusDa,
    MinusXda,
}

impl Terms {
    /// `bb`, `bt` and `tt` lie eight apart in `funct7`.
    fn single(distance: u32) -> Terms {
        [Terms::Bb, Terms::Bt, Terms::Tt][distance as usize / 8]
    }

    /// Their sum for pair number `pair` of each source.
    fn of(self, x: &Inputs, lane: Lane, pair: u32) -> i128 {
        let product = |i, j| x.a(lane, 2 * pair + i) * x.b(lane, 2 * pair + j);
        let (bb, bt, tb, tt) = (product(0, 0), product(0, 1), product(1, 0), product(1, 1));
        match self {
            Terms::Bb => bb,
            Terms::Bt => bt,
            Terms::Tt => tt,
            Terms::Da => tt + bb,
            Terms::Xda => tb + bt,
            Terms::Ds => tt - bb,
            Terms::Drs => bb - tt,
            Terms::Xds => tb - bt,
            Terms::MinusDa => -(tt + bb),
            Terms::MinusXda => -(tb + bt),
        }
    }
}

pub(super) fn compute(code: Code, x: &Inputs) -> Option<u64> {
    let families = [of_pairs, fractional, most_significant, into_64_bits, of_lanes];
    families.into_iter().find_map(|family| family(code, x))
}

/// Each pair of halves gives a word, or with `funct3` 2 the pair of words gives a register.
fn of_pairs(Code { funct3, funct7, draft, .. }: Code, x: &Inputs) -> Option<u64> {
    let (terms, accumulates) = match (funct3, funct7) {
        // Only Andes' tools give `smbb32` a word of its own, and `kmada32` never has one.
        (2, 0x04) if draft != Draft::V052 => return None,
        (2, 0x24) | (0 | 3.., _) => return None,
        // smbb16, smbt16, smtt16; kmda, kmxda; smds, smdrs, smxds
        (_, 0x04 | 0x0c | 0x14) => (Terms::single(funct7), false),
        (_, 0x1c) => (Terms::Da, false),
        (_, 0x1d) => (Terms::Xda, false),
        (_, 0x2c) => (Terms::Ds, false),
        (_, 0x34) => (Terms::Drs, false),
        (_, 0x3c) => (Terms::Xds, false),
        // kmabb, kmabt, kmatt; kmada, kmaxda, kmsda, kmsxda; kmads, kmadrs, kmaxds
        (_, 0x2d | 0x35 | 0x3d) => (Terms::single(funct7 - 0x2d), true),
        (_, 0x24) => (Terms::Da, true),
        (_, 0x25) => (Terms::Xda, true),
        (_, 0x26) => (Terms::MinusDa, true),
        (_, 0x27) => (Terms::MinusXda, true),
        (_, 0x2e) => (Terms::Ds, true),
        (_, 0x36) => (Terms::Drs, true),
        (_, 0x3e) => (Terms::Xds, true),
        _ => return None,
    };
    let (source, result) = if funct3 == 1 { (S16, S32) } else { (S32, S64) };
    // Those that do not start with `k` always fit, so saturating changes nothing.
    Some(x.each(result.bits, |i| {
        let start = if accumulates { x.old(result, i) } else { 0 };
        x.saturate(result, start + terms.of(x, source, i))
    }))
}

/// Q15 and Q7 products.
fn fractional(Code { funct3, funct7, .. }: Code, x: &Inputs) -> Option<u64> {
    let product = |first, i| Terms::single(funct7 - first).of(x, S16, i);
    let halved = |first, i| x.saturate(S16, product(first, i) >> 15);
    let doubled = |first, i| x.saturate(S32, 2 * product(first, i));
    let added = |first, i| x.saturate(S32, x.old(S32, i) + doubled(first, i));
    Some(match (funct3, funct7) {
        // khm16, khm8, khmx16, khmx8
        (0, 0x43 | 0x47 | 0x4b | 0x4f) => {
            let (lane, cross) = (if funct7 & 4 == 0 { S16 } else { S8 }, funct7 >> 3 & 1);
            let product = |i| x.a(lane, i) * x.b(lane, i ^ cross);
            x.each(lane.bits, |i| x.saturate(lane, product(i) >> (lane.bits - 1)))
        }
        // kdmbb, khmbb and kdmabb, with `bt` and `tt`; then the same on both words of RV64
        (1, 0x05 | 0x0d | 0x15) => doubled(0x05, 0) as u64,
        (1, 0x06 | 0x0e | 0x16) => halved(0x06, 0) as u64,
        (1, 0x69 | 0x71 | 0x79) => added(0x69, 0) as u64,
        (1, 0x6d | 0x75 | 0x7d) => x.each(32, |i| doubled(0x6d, i)),
        (1, 0x6e | 0x76 | 0x7e) => x.each(32, |i| halved(0x6e, i)),
        (1, 0x6c | 0x74 | 0x7c) => x.each(32, |i| added(0x6c, i)),
        _ => return None,
    })
}

/// The upper word of a word times a word or a half. Bit 3 of `funct7` rounds it (`.u`).
fn most_significant(Code { funct3, funct7, .. }: Code, x: &Inputs) -> Option<u64> {
    // The second factor, the bits that are dropped, and the sign with which it is accumulated.
    let (factor, dropped, sign) = match (funct3, funct7 & !8) {
        // smmul, kmmac, kmmsb, kwmmul
        (1, 0x20) => (S32, 32, 0),
        (1, 0x30) => (S32, 32, 1),
        (1, 0x21) => (S32, 32, -1),
        (1, 0x31) => (S32, 31, 0),
        // smmwb, kmmawb, kmmwb2 and kmmawb2. Bit 4 takes the top half instead.
        (1, 0x22 | 0x32) => (S16, 16, 0),
        (1, 0x23 | 0x33) => (S16, 16, 1),
        (1, 0x47 | 0x57) => (S16, 15, 0),
        (1, 0x67 | 0x77) => (S16, 15, 1),
        _ => return None,
    };
    Some(x.each(32, |i| {
        let index = if factor.bits == 32 { i } else { 2 * i + (funct7 >> 4 & 1) };
        let product = shift_right(x.a(S32, i) * x.b(factor, index), dropped, funct7 & 8 != 0);
        let product = x.saturate(S32, product);
        if sign == 0 { product } else { x.saturate(S32, x.old(S32, i) + sign * product) }
    }))
}

/// Those whose result is one 64-bit number.
fn into_64_bits(Code { funct3, funct7, .. }: Code, x: &Inputs) -> Option<u64> {
    let added = |terms: Terms| x.old(S64, 0) + x.total(32, |i| terms.of(x, S16, i));
    let result = match (funct3, funct7) {
        // smar64, smsr64, kmar64, kmsr64, and the same unsigned
        (1, 0x40..0x60) if funct7 & 6 == 2 => {
            let (word, whole) = if funct7 < 0x50 { (S32, S64) } else { (U32, U64) };
            let products = x.total(32, |i| x.a(word, i) * x.b(word, i));
            let sum = x.old(whole, 0) + if funct7 & 1 == 0 { products } else { -products };
            if funct7 & 8 == 0 { sum } else { x.saturate(whole, sum) }
        }
        // smalbb, smalbt, smaltt; smalds, smaldrs, smalxds; smalda, smalxda, smslda, smslxda
        (1, 0x44 | 0x4c | 0x54) => added(Terms::single(funct7 - 0x44)),
        (1, 0x45) => added(Terms::Ds),
        (1, 0x4d) => added(Terms::Drs),
        (1, 0x55) => added(Terms::Xds),
        (1, 0x46) => added(Terms::Da),
        (1, 0x4e) => added(Terms::Xda),
        (1, 0x56) => added(Terms::MinusDa),
        (1, 0x5e) => added(Terms::MinusXda),
        // smal, mulsr64, mulr64
        (1, 0x2f) => x.a(S64, 0) + x.total(32, |i| x.b(S16, 2 * i) * x.b(S16, 2 * i + 1)),
        (1, 0x70) => x.a(S32, 0) * x.b(S32, 0),
        (1, 0x78) => x.a(U32, 0) * x.b(U32, 0),
        _ => return None,
    };
    Some(result as u64)
}

/// Plain products, lane by lane.
fn of_lanes(Code { funct3, funct7, .. }: Code, x: &Inputs) -> Option<u64> {
    let quads = |a, b| {
        let product = |i| x.a(a, i) * x.b(b, i);
        x.each(32, |i| x.old(S32, i) + (4 * i..4 * i + 4).map(product).sum::<i128>())
    };
    Some(match (funct3, funct7) {
        // smul16, smulx16, smul8, smulx8, and the same unsigned
        (0, 0x50..0x60) if funct7 & 2 == 0 => {
            let lane = Lane { bits: if funct7 & 4 == 0 { 16 } else { 8 }, signed: funct7 < 0x58 };
            join(2 * lane.bits, 32 / lane.bits, |i| x.a(lane, i) * x.b(lane, i ^ (funct7 & 1)))
        }
        // smaqa, smaqa.su, umaqa
        (0, 0x64) => quads(S8, S8),
        (0, 0x65) => quads(S8, U8),
        (0, 0x66) => quads(U8, U8),
        // maddr32, msubr32
        (1, 0x62) => S32.wrap(x.old(S32, 0) + x.a(S32, 0) * x.b(S32, 0)) as u64,
        (1, 0x63) => S32.wrap(x.old(S32, 0) - x.a(S32, 0) * x.b(S32, 0)) as u64,
        _ => return None,
    })
}
