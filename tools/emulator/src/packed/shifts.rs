//! Shifts that round or saturate, and shifts of lanes.

use super::Code;
use super::lanes::{Inputs, Lane, S32, U64, shift_right};

/// Lane `i` after the shift that the low two bits of `funct7` choose. Its `variant` rounds a
/// shift to the right (`.u`) or saturates one to the left (`k`).
fn shifted(x: &Inputs, bits: u32, i: u32, funct7: u32, variant: bool) -> i128 {
    let (signed, amount) = (Lane::signed(bits), x.rs2 as u32 % bits);
    let value = x.a(signed, i);
    match funct7 & 3 {
        // sra, srl, ksll, sll
        0 => shift_right(value, amount, variant),
        1 => shift_right(x.a(Lane::unsigned(bits), i), amount, variant),
        2 if variant => x.saturate(signed, value << amount),
        2 => value << amount,
        // kslra: the amount has a sign.
        _ => match x.b(Lane::signed(bits.ilog2() + 1), 0) {
            left @ 0.. => x.saturate(signed, value << left),
            right => shift_right(value, (-right as u32).min(bits - 1), variant),
        },
    }
}

pub(super) fn compute(Code { funct3, funct7, number, .. }: Code, x: &Inputs) -> Option<u64> {
    let each = |bits, variant| x.each(bits, |i| shifted(x, bits, i, funct7, variant));
    let whole = |amount| shift_right(x.a(Lane::signed(x.xlen), 0), amount, true) as u64;
    let bits = if funct7 & 4 == 0 { 16 } else { 8 };
    Some(match (funct3, funct7) {
        // By a register. An immediate of a narrow lane has the variant in the bit above it.
        (0, 0x28..0x38) => each(bits, funct7 >= 0x30),
        (0, 0x38..=0x3a | 0x3c..=0x3e) if number < 2 * bits => each(bits, number >= bits),
        (2, 0x28..=0x2b | 0x38..=0x3a) => each(32, false),
        (2, 0x30..=0x33 | 0x40..=0x42) => each(32, true),
        // ksllw, kslliw; kslraw, kslraw.u; sraiw.u
        (1, 0x13 | 0x1b) => x.saturate(S32, x.a(S32, 0) << (x.rs2 & 31)) as u64,
        (1, 0x37 | 0x3f) => shifted(x, 32, 0, funct7, funct7 == 0x3f) as u64,
        (1, 0x1a) => shift_right(x.a(S32, 0), number, true) as u64,
        // sra.u; srai.u, whose immediate's sixth bit is in `funct7`
        (1, 0x12) => whole(x.rs2 as u32 % x.xlen),
        (1, 0x6a | 0x6b) => whole((funct7 & 1) << 5 | number),
        // wext, wexti
        (0, 0x67 | 0x6f) => S32.wrap(x.a(U64, 0) >> (x.rs2 & 31)) as u64,
        _ => return None,
    })
}
