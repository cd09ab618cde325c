//! Sums, differences, comparisons and limits.

use super::lanes::{Inputs, Lane, S16, S32, U8};
use super::{Code, Draft};

/// What becomes of a sum that needs one bit more than its lane, by the mnemonic's prefix.
#[derive(Clone, Copy)]
enum Carry {
    /// `r` and `ur`.
    Halved {
        signed: bool,
    },
    /// `k` and `uk`.
    Saturated {
        signed: bool,
    },
    Dropped,
}

impl Carry {
    /// Each takes eight values of `funct7`, of which `distance` is counted from the group's first.
    fn at(distance: u32) -> Carry {
        match distance / 8 {
            row @ (0 | 2) => Carry::Halved { signed: row == 0 },
            row @ (1 | 3) => Carry::Saturated { signed: row == 1 },
            _ => Carry::Dropped,
        }
    }

    /// Lane `i` of the first source, plus or minus lane `j` of the second.
    fn sum(self, x: &Inputs, bits: u32, [i, j]: [u32; 2], subtracts: bool) -> i128 {
        let sum = |signed| exact(x, Lane { bits, signed }, [i, j], subtracts);
        match self {
            Carry::Halved { signed } => sum(signed) >> 1,
            Carry::Saturated { signed } => x.saturate(Lane { bits, signed }, sum(signed)),
            Carry::Dropped => sum(false),
        }
    }
}

fn exact(x: &Inputs, lane: Lane, [i, j]: [u32; 2], subtracts: bool) -> i128 {
    if subtracts { x.a(lane, i) - x.b(lane, j) } else { x.a(lane, i) + x.b(lane, j) }
}

pub(super) fn compute(Code { funct3, funct7, number, draft }: Code, x: &Inputs) -> Option<u64> {
    let (column, subtracts) = (funct7 & 7, funct7 & 1 != 0);
    let straight = |bits| x.each(bits, |i| Carry::at(funct7).sum(x, bits, [i, i], subtracts));
    // `as` adds in the odd lanes and subtracts in the even ones, and `sa` does the opposite.
    let mixed = |carry: Carry, bits, cross| {
        x.each(bits, |i| carry.sum(x, bits, [i, i ^ cross], subtracts == (i & 1 != 0)))
    };
    let extreme = |lane: Lane| {
        let pick = if funct7 & 1 != 0 { i128::max } else { i128::min };
        x.each(lane.bits, |i| pick(x.a(lane, i), x.b(lane, i)))
    };
    let absolute = |lane, i| x.saturate(lane, x.a(lane, i).abs());
    let clip = |bits, limit: Lane| x.each(bits, |i| x.saturate(limit, x.a(Lane::signed(bits), i)));
    let distance = || x.total(8, |i| (x.a(U8, i) - x.b(U8, i)).abs()) as u64;
    Some(match (funct3, funct7, column) {
        // add16, sub16; cras16, crsa16; add8, sub8; and the same of 32 bits
        (0, ..0x28, 0 | 1) => straight(16),
        (0, ..0x28, 2 | 3) => mixed(Carry::at(funct7), 16, 1),
        (0, ..0x28, 4 | 5) => straight(8),
        (2, ..0x28, 0 | 1) => straight(32),
        (2, ..0x28, 2 | 3) => mixed(Carry::at(funct7), 32, 1),
        // stas32, stsa32; stas16, stsa16
        (2, 0x58.., 0 | 1) => mixed(Carry::at(funct7 - 0x58), 32, 0),
        (2, 0x58.., 2 | 3) => mixed(Carry::at(funct7 - 0x58), 16, 0),
        // add64, sub64
        (1, 0x40..0x68, 0 | 1) => Carry::at(funct7 - 0x40).sum(x, 64, [0, 0], subtracts) as u64,
        // kaddw, ukaddw, raddw, uraddw, and their differences
        (1, ..0x20, 0 | 1) => {
            let signed = funct7 & 8 == 0;
            let carry = match funct7 {
                ..0x10 => Carry::Saturated { signed },
                _ => Carry::Halved { signed },
            };
            S32.wrap(carry.sum(x, 32, [0, 0], subtracts)) as u64
        }
        // kaddh, ukaddh, and their differences
        (1, ..0x10, 2 | 3) => {
            let (bits, signed) = (if draft == Draft::V0911 { 16 } else { 32 }, funct7 & 8 == 0);
            let sum = exact(x, Lane { bits, signed }, [0, 0], subtracts);
            S16.wrap(x.saturate(Lane { bits: 16, signed }, sum)) as u64
        }
        // ave
        (0, 0x70, _) => ((exact(x, Lane::signed(x.xlen), [0, 0], false) + 1) >> 1) as u64,
        // pbsad, pbsada
        (0, 0x7e, _) => distance(),
        (0, 0x7f, _) => x.third.wrapping_add(distance()),

        // scmplt, scmple, ucmplt, ucmple and cmpeq, of 16 and of 8 bits
        (0, ..0x28, 6 | 7) => {
            let lane = Lane { bits: if column == 6 { 16 } else { 8 }, signed: funct7 < 0x10 };
            let holds = [i128::lt, i128::le, i128::lt, i128::le, i128::eq][funct7 as usize / 8];
            x.each(lane.bits, |i| -i128::from(holds(&x.a(lane, i), &x.b(lane, i))))
        }
        // smin, smax, umin and umax, of 16, 8 and 32 bits; minw, maxw
        (0, 0x40..0x50, 0 | 1) => extreme(Lane { bits: 16, signed: funct7 < 0x48 }),
        (0, 0x40..0x50, 4 | 5) => extreme(Lane { bits: 8, signed: funct7 < 0x48 }),
        (2, 0x48..0x58, 0 | 1) => extreme(Lane { bits: 32, signed: funct7 < 0x50 }),
        (0, 0x78 | 0x79, _) => S32.wrap(extreme(S32).into()) as u64,
        // kabs8, kabs16, kabs32; kabsw
        (0, 0x56, _) if (0x10..=0x12).contains(&number) => {
            let lane = Lane::signed(8 << (number & 3));
            x.each(lane.bits, |i| absolute(lane, i))
        }
        (0, 0x56, _) if number == 0x14 => absolute(S32, 0) as u64,
        // sclip and uclip, of 16, 8 and 32 bits
        (0, 0x42 | 0x46, _) => {
            let bits = if funct7 == 0x42 { 16 } else { 8 };
            let (kept, signed) = (number & 15, number < 16);
            (kept < bits).then(|| clip(bits, Lane { bits: kept + u32::from(signed), signed }))?
        }
        (0, 0x72, _) => clip(32, Lane::signed(number + 1)),
        (0, 0x7a, _) => clip(32, Lane::unsigned(number)),
        _ => return None,
    })
}
