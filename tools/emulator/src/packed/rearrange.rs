//! Moving lanes and bits about, and counting leading bits.

use super::Code;
use super::lanes::{Inputs, Lane, U8, U16};

pub(super) fn compute(Code { funct3, funct7, number, .. }: Code, x: &Inputs) -> Option<u64> {
    // Bytes `top` and `bottom` of each word, each widened to a half.
    let unpack = |top, bottom| {
        let lane = Lane { bits: 8, signed: number & 4 == 0 };
        x.each(16, |i| x.a(lane, i / 2 * 4 + if i & 1 != 0 { top } else { bottom }))
    };
    let reverse = |highest: u32| x.rs1.reverse_bits() >> (63 - highest);
    Some(match (funct3, funct7, number) {
        // pkbb, pkbt, pktt and pktb, of 16 and of 32 bits
        (1 | 2, 0x07 | 0x0f | 0x17 | 0x1f, _) => {
            let lane = Lane::unsigned(16 * funct3);
            let (first, second) = [(0, 0), (0, 1), (1, 1), (1, 0)][funct7 as usize / 8];
            let half = |i| match i & 1 {
                0 => x.b(lane, i + second),
                _ => x.a(lane, i - 1 + first),
            };
            // RV32 has no room for two words.
            (2 * lane.bits <= x.xlen).then(|| x.each(lane.bits, half))?
        }
        // insb
        (0, 0x56, byte) if byte < x.xlen / 8 => {
            x.each(8, |i| if i == byte { x.a(U8, 0) } else { x.old(U8, i) })
        }
        // sunpkd8 and zunpkd8
        (0, 0x56, 0x08 | 0x0c) => unpack(1, 0),
        (0, 0x56, 0x09 | 0x0d) => unpack(2, 0),
        (0, 0x56, 0x0a | 0x0e) => unpack(3, 0),
        (0, 0x56, 0x0b | 0x0f) => unpack(3, 1),
        (0, 0x56, 0x13 | 0x17) => unpack(3, 2),
        // swap8, swap16
        (0, 0x56, 0x18) => x.each(8, |i| x.a(U8, i ^ 1)),
        (0, 0x56, 0x19) => x.each(16, |i| x.a(U16, i ^ 1)),
        // clrs, clz and clo
        (0, 0x57, _) => {
            let bits = [Some(8), Some(16), None, Some(32)][number as usize / 8]?;
            let zeros = |value| Lane::unsigned(bits).wrap(value).leading_zeros() + bits - 128;
            let lane = |i| x.a(Lane::signed(bits), i);
            match number & 7 {
                0 => x.each(bits, |i| (zeros(lane(i).max(!lane(i))) - 1).into()),
                1 => x.each(bits, |i| zeros(lane(i)).into()),
                3 => x.each(bits, |i| zeros(!lane(i)).into()),
                _ => return None,
            }
        }
        // bitrev; bitrevi, whose immediate's sixth bit is in `funct7`
        (0, 0x73, _) => reverse(x.rs2 as u32 % x.xlen),
        (0, 0x74 | 0x75, _) => reverse((funct7 & 1) << 5 | number),
        _ => return None,
    })
}
