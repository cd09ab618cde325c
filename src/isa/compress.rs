//! The 16-bit forms of 32-bit instructions.
//!
//! The same patterns are generated twice: [`compress`] is small when the opcode is known only at
//! run time, and [`compress_inline`] folds away when it is a constant.

use super::Target;

#[allow(unused, unreachable_code, clippy::all)]
mod generated {
    use super::{Target, move_by_table};

    include!(concat!(env!("OUT_DIR"), "/compress.rs"));
}

use generated::{MASK_SHIFT, MOVES, OPCODE_SHIFT};
pub(crate) use generated::{compress_inline, shorten};

/// The 16-bit form of the valid instruction `word`, if `target` has one.
#[inline(always)]
pub(crate) fn compress(word: u32, target: &Target) -> Option<u16> {
    // Giving `word` back makes each of the many refusals a bare branch. No 16-bit form equals it,
    // as their two low bits differ.
    let shortest = shorten(word, target);
    (shortest != word).then_some(shortest as u16)
}

/// Builds a 16-bit form from its opcode and the row of [`MOVES`] that starts at `row`.
///
/// A row holds a mask of the bits that stay in place, then the moves, of which only the last is
/// negative. A move is both a count for a right shift, in its low five bits, and a mask for what the
/// shift gives.
#[inline(never)]
fn move_by_table(word: u32, opcode: u32, row: usize) -> u32 {
    /// The bits of the 16 that no move can reach, where the counts and signs let strays through.
    /// The strays in the upper half stay: clearing them would slow the loop down.
    const STRAYS: u32 = 0xffff ^ 0xffff >> MASK_SHIFT | 0b11;
    const { assert!(matches!(MOVES.last(), None | Some(0x8000..))) };
    let Some([staying, moves @ ..]) = MOVES.get(row..).filter(|row| row.len() > 1) else {
        return word;
    };
    let (mut moves, mut moved) = (moves.iter(), 0);
    loop {
        // SAFETY: `moves` is a non-empty tail of the table, whose last entry is negative and so
        // ends the loop. A check here would make each move a third slower.
        let entry = *unsafe { moves.next().unwrap_unchecked() } as i16;
        moved ^= word.wrapping_shr(entry as u32) & entry as u32;
        if entry < 0 {
            let moved = moved >> MASK_SHIFT & !STRAYS;
            return opcode >> OPCODE_SHIFT ^ word & u32::from(*staying) ^ moved;
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;

    const TARGETS: [&str; 6] =
        ["rv32i", "rv32imac", "rv32gc_zbb_zcb", "rv32ic_zcb", "rv64imac", "rv64gc_zba_zbb_zcb"];

    fn check_on_every_target(words: impl Iterator<Item = u32> + Clone) {
        for name in TARGETS {
            let target = Target::parse(name).unwrap();
            for word in words.clone() {
                let (got, expected) = (compress(word, &target), compress_inline(word, &target));
                assert!(got == expected, "{word:#x} on {name} is {got:x?}, not {expected:x?}");
            }
        }
    }

    #[test]
    fn both_forms_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = std::vec::Vec::new();
        for opcode_and_function in 0..256 {
            for _ in 0..2000 {
                // Evenly random words would hardly ever compress.
                let rd = random.u32(..32);
                let [rd, rs1, rs2] = [(); 3].map(|()| {
                    [0, 1, 2, rd, rd, random.u32(8..16), random.u32(..32)][random.usize(..7)]
                });
                let top = [0, 0, 0x7f, 1 << random.u32(..7), random.u32(..128)][random.usize(..5)];
                let fixed = opcode_and_function >> 5 << 12 | (opcode_and_function & 31) << 2 | 0b11;
                words.push(top << 25 | rs2 << 20 | rs1 << 15 | rd << 7 | fixed);
            }
        }
        check_on_every_target(words.iter().copied());
    }

    #[test]
    #[ignore = "slow, even in release mode"]
    fn both_forms_agree_on_every_word() {
        check_on_every_target((0..1 << 30).map(|bits| bits << 2 | 0b11));
    }
}
