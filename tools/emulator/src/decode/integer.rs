//! The four opcodes of integer arithmetic. Each row gives an encoding and what it computes.

use crate::bits::{
    carryless_product, div, divu, field, low, map_bytes, permute, rem, remu, sign_extend, unzip,
    word, zip,
};
use crate::crypto::{aes32, aes64, aes64ks1i, aes64ks2, mix_columns, sm4};
use crate::instruction::{Function, Op};
use crate::isa::{Isa, ext::*};

fn by_width(isa: Isa, rv32: Function, rv64: Function) -> Function {
    if isa.rv64 { rv64 } else { rv32 }
}

fn less(a: u64, b: u64) -> u64 {
    ((a as i64) < b as i64).into()
}

fn less_unsigned(a: u64, b: u64) -> u64 {
    (a < b).into()
}

pub(super) fn add_word(a: u64, b: u64) -> u64 {
    word(a.wrapping_add(b) as u32)
}

pub(super) fn sub_word(a: u64, b: u64) -> u64 {
    word(a.wrapping_sub(b) as u32)
}

/// The shifts and rotations of 32 bits that have both a register and an immediate form.
fn shift_word(funct7: u32, funct3: u32, isa: Isa) -> Option<Function> {
    Some(match (funct7, funct3) {
        (0x00, 1) => |a, b| word((a as u32) << (b & 31)),
        (0x00, 5) => |a, b| word(a as u32 >> (b & 31)),
        (0x20, 5) => |a, b| (a as i32 >> (b & 31)) as u64,
        (0x30, 5) if isa.has(ZBB | ZBKB) => |a, b| word((a as u32).rotate_right(b as u32)),
        _ => return None,
    })
}

/// The operations on a bit position that have both a register and an immediate form.
pub(super) fn shift(funct7: u32, funct3: u32, isa: Isa) -> Option<Function> {
    let either = |rv32, rv64| by_width(isa, rv32, rv64);
    Some(match (funct7, funct3) {
        (0x14, 1) if isa.has(ZBS) => either(|a, b| a | 1 << (b & 31), |a, b| a | 1 << (b & 63)),
        (0x34, 1) if isa.has(ZBS) => either(|a, b| a ^ 1 << (b & 31), |a, b| a ^ 1 << (b & 63)),
        (0x24, 5) if isa.has(ZBS) => either(|a, b| a >> (b & 31) & 1, |a, b| a >> (b & 63) & 1),
        (0x24, 1) if isa.has(ZBS) => {
            either(|a, b| a & !(1 << (b & 31)), |a, b| a & !(1 << (b & 63)))
        }
        _ if !isa.rv64 => return shift_word(funct7, funct3, isa),
        (0x00, 1) => |a, b| a << (b & 63),
        (0x00, 5) => |a, b| a >> (b & 63),
        (0x20, 5) => |a, b| (a as i64 >> (b & 63)) as u64,
        (0x30, 5) if isa.has(ZBB | ZBKB) => |a, b| a.rotate_right(b as u32),
        _ => return None,
    })
}

pub(super) fn immediate(encoding: u32, isa: Isa) -> Option<Op> {
    let (selector, funct3) = (field(encoding, 31, 20), field(encoding, 14, 12));
    Some(Op::WithImmediate(match funct3 {
        0 => return Some(Op::AddImm),
        7 => return Some(Op::AndImm),
        2 => less,
        3 => less_unsigned,
        4 => |a, b| a ^ b,
        6 => |a, b| a | b,
        // On RV64 the low bit of funct7 belongs to the amount.
        _ => shift(selector >> 5 & !u32::from(isa.rv64), funct3, isa)
            .or_else(|| unary(selector, funct3, isa))
            .or_else(|| unary_crypto(selector, isa).filter(|_| funct3 == 1))?,
    }))
}

fn count_word(selector: u32) -> Option<Function> {
    Some(match selector {
        0x600 => |a, _| (a as u32).leading_zeros().into(),
        0x601 => |a, _| (a as u32).trailing_zeros().into(),
        0x602 => |a, _| (a as u32).count_ones().into(),
        _ => return None,
    })
}

pub(super) fn unary(selector: u32, funct3: u32, isa: Isa) -> Option<Function> {
    Some(match (selector, funct3) {
        (0x600..=0x602, 1) if isa.has(ZBB) && !isa.rv64 => return count_word(selector),
        (0x600, 1) if isa.has(ZBB) => |a, _| a.leading_zeros().into(),
        (0x601, 1) if isa.has(ZBB) => |a, _| a.trailing_zeros().into(),
        (0x602, 1) if isa.has(ZBB) => |a, _| a.count_ones().into(),
        (0x604, 1) if isa.has(ZBB) => |a, _| sign_extend(a, 8),
        (0x605, 1) if isa.has(ZBB) => |a, _| sign_extend(a, 16),
        (0x287, 5) if isa.has(ZBB) => |a, _| map_bytes(a, |byte| if byte == 0 { 0 } else { 0xff }),
        (0x698, 5) if isa.has(ZBB | ZBKB) && !isa.rv64 => |a, _| a.swap_bytes() >> 32,
        (0x6b8, 5) if isa.has(ZBB | ZBKB) && isa.rv64 => |a, _| a.swap_bytes(),
        (0x687, 5) if isa.has(ZBKB) => |a, _| map_bytes(a, u8::reverse_bits),
        (0x08f, 1) if isa.has(ZBKB) && !isa.rv64 => zip,
        (0x08f, 5) if isa.has(ZBKB) && !isa.rv64 => unzip,
        _ => return None,
    })
}

fn ror32(a: u64, by: u32) -> u64 {
    word((a as u32).rotate_right(by))
}

fn sha512_sum0(a: u64) -> u64 {
    a.rotate_right(28) ^ a.rotate_right(34) ^ a.rotate_right(39)
}

fn sha512_sum1(a: u64) -> u64 {
    a.rotate_right(14) ^ a.rotate_right(18) ^ a.rotate_right(41)
}

fn sha512_sig0(a: u64) -> u64 {
    a.rotate_right(1) ^ a.rotate_right(8) ^ a >> 7
}

fn sha512_sig1(a: u64) -> u64 {
    a.rotate_right(19) ^ a.rotate_right(61) ^ a >> 6
}

fn unary_crypto(selector: u32, isa: Isa) -> Option<Function> {
    Some(match selector {
        0x100 if isa.has(ZKNH) => |a, _| ror32(a, 2) ^ ror32(a, 13) ^ ror32(a, 22),
        0x101 if isa.has(ZKNH) => |a, _| ror32(a, 6) ^ ror32(a, 11) ^ ror32(a, 25),
        0x102 if isa.has(ZKNH) => |a, _| ror32(a, 7) ^ ror32(a, 18) ^ low(a) >> 3,
        0x103 if isa.has(ZKNH) => |a, _| ror32(a, 17) ^ ror32(a, 19) ^ low(a) >> 10,
        0x108 if isa.has(ZKSH) => |a, _| ror32(a, 0) ^ ror32(a, 23) ^ ror32(a, 15),
        0x109 if isa.has(ZKSH) => |a, _| ror32(a, 0) ^ ror32(a, 17) ^ ror32(a, 9),
        _ if !isa.rv64 => return None,
        0x104 if isa.has(ZKNH) => |a, _| sha512_sum0(a),
        0x105 if isa.has(ZKNH) => |a, _| sha512_sum1(a),
        0x106 if isa.has(ZKNH) => |a, _| sha512_sig0(a),
        0x107 if isa.has(ZKNH) => |a, _| sha512_sig1(a),
        0x300 if isa.has(ZKND) => |a, _| mix_columns(a, true),
        0x310..=0x31a if isa.has(ZKND | ZKNE) => aes64ks1i,
        _ => return None,
    })
}

pub(super) fn immediate_word(encoding: u32, isa: Isa) -> Option<Op> {
    let (selector, funct3) = (field(encoding, 31, 20), field(encoding, 14, 12));
    Some(Op::WithImmediate(match (selector, funct3) {
        (_, 0) => add_word,
        (0x080..=0x0bf, 1) if isa.has(ZBA) => |a, b| low(a) << (b & 63),
        (0x600..=0x602, 1) if isa.has(ZBB) => count_word(selector)?,
        _ => shift_word(selector >> 5, funct3, isa)?,
    }))
}

fn pair(high: u64, low_half: u64) -> u64 {
    high << 32 | low(low_half)
}

fn pack_halves(a: u64, b: u64) -> u64 {
    word((b << 16 | a & 0xffff) as u32)
}

fn rotate_left_word(a: u64, b: u64) -> u64 {
    word((a as u32).rotate_left(b as u32))
}

fn divide_word(funct3: u32) -> Option<Function> {
    Some(match funct3 {
        4 => |a, b| word(div(word(a as u32), word(b as u32)) as u32),
        5 => |a, b| word(divu(low(a), low(b)) as u32),
        6 => |a, b| word(rem(word(a as u32), word(b as u32)) as u32),
        7 => |a, b| word(remu(low(a), low(b)) as u32),
        _ => return None,
    })
}

pub(super) fn register(encoding: u32, isa: Isa) -> Option<Op> {
    let (funct7, funct3) = (field(encoding, 31, 25), field(encoding, 14, 12));
    let either = |rv32, rv64| by_width(isa, rv32, rv64);
    let is_zext_h = field(encoding, 24, 20) == 0 && !isa.rv64;
    Some(Op::WithRegister(match (funct7, funct3) {
        (0x00, 0) => return Some(Op::Add),
        (0x20, 0) => return Some(Op::Sub),
        (0x00, 4) => return Some(Op::Xor),
        (0x00, 6) => return Some(Op::Or),
        (0x00, 7) => return Some(Op::And),
        (0x00, 2) => less,
        (0x00, 3) => less_unsigned,

        (0x01, 0) if isa.has(ZMMUL) => return Some(Op::Mul),
        (0x01, 1) if isa.has(ZMMUL) => either(
            |a, b| a.wrapping_mul(b) >> 32,
            |a, b| ((i128::from(a as i64) * i128::from(b as i64)) >> 64) as u64,
        ),
        (0x01, 2) if isa.has(ZMMUL) => either(
            |a, b| a.wrapping_mul(low(b)) >> 32,
            |a, b| ((i128::from(a as i64) * i128::from(b)) >> 64) as u64,
        ),
        (0x01, 3) if isa.has(ZMMUL) => either(
            |a, b| (low(a) * low(b)) >> 32,
            |a, b| ((u128::from(a) * u128::from(b)) >> 64) as u64,
        ),
        (0x01, _) if isa.has(M) && !isa.rv64 => divide_word(funct3)?,
        (0x01, 4) if isa.has(M) => div,
        (0x01, 5) if isa.has(M) => divu,
        (0x01, 6) if isa.has(M) => rem,
        (0x01, 7) if isa.has(M) => remu,

        (0x07, 5) if isa.has(ZICOND) => |a, b| if b == 0 { 0 } else { a },
        (0x07, 7) if isa.has(ZICOND) => |a, b| if b != 0 { 0 } else { a },

        (0x10, 2) if isa.has(ZBA) => |a, b| (a << 1).wrapping_add(b),
        (0x10, 4) if isa.has(ZBA) => |a, b| (a << 2).wrapping_add(b),
        (0x10, 6) if isa.has(ZBA) => |a, b| (a << 3).wrapping_add(b),

        (0x20, 4) if isa.has(ZBB | ZBKB) => |a, b| a ^ !b,
        (0x20, 6) if isa.has(ZBB | ZBKB) => |a, b| a | !b,
        (0x20, 7) if isa.has(ZBB | ZBKB) => |a, b| a & !b,
        (0x30, 1) if isa.has(ZBB | ZBKB) => {
            either(rotate_left_word, |a, b| a.rotate_left(b as u32))
        }
        (0x05, 4) if isa.has(ZBB) => |a, b| (a as i64).min(b as i64) as u64,
        (0x05, 5) if isa.has(ZBB) => u64::min,
        (0x05, 6) if isa.has(ZBB) => |a, b| (a as i64).max(b as i64) as u64,
        (0x05, 7) if isa.has(ZBB) => u64::max,
        (0x04, 4) if isa.has(ZBKB) || isa.has(ZBB) && is_zext_h => {
            either(pack_halves, |a, b| pair(b, a))
        }
        (0x04, 7) if isa.has(ZBKB) => |a, b| (b & 0xff) << 8 | a & 0xff,

        (0x05, 1) if isa.has(ZBC | ZBKC) => |a, b| carryless_product(a, b) as u64,
        (0x05, 2) if isa.has(ZBC) => either(
            |a, b| (carryless_product(low(a), low(b)) >> 31) as u64,
            |a, b| (carryless_product(a, b) >> 63) as u64,
        ),
        (0x05, 3) if isa.has(ZBC | ZBKC) => either(
            |a, b| (carryless_product(low(a), low(b)) >> 32) as u64,
            |a, b| (carryless_product(a, b) >> 64) as u64,
        ),
        (0x14, 2) if isa.has(ZBKX) => {
            either(|a, b| permute(a, b, 4, 32), |a, b| permute(a, b, 4, 64))
        }
        (0x14, 4) if isa.has(ZBKX) => {
            either(|a, b| permute(a, b, 8, 32), |a, b| permute(a, b, 8, 64))
        }

        (_, 0) => register_crypto(funct7, isa)?,
        _ => shift(funct7, funct3, isa)?,
    }))
}

fn register_crypto(funct7: u32, isa: Isa) -> Option<Function> {
    /// The instance of `$function` for the byte that the top of funct7 selects.
    macro_rules! on_byte {
        ($function:ident, $($flag:literal),*) => {
            match funct7 >> 5 {
                0 => $function::<0, $($flag),*>,
                1 => $function::<1, $($flag),*>,
                2 => $function::<2, $($flag),*>,
                _ => $function::<3, $($flag),*>,
            }
        };
    }
    Some(match (funct7, funct7 & 31, isa.rv64) {
        (_, 0x18, _) if isa.has(ZKSED) => on_byte!(sm4, false),
        (_, 0x1a, _) if isa.has(ZKSED) => on_byte!(sm4, true),
        (_, 0x11, false) if isa.has(ZKNE) => on_byte!(aes32, false, false),
        (_, 0x13, false) if isa.has(ZKNE) => on_byte!(aes32, false, true),
        (_, 0x15, false) if isa.has(ZKND) => on_byte!(aes32, true, false),
        (_, 0x17, false) if isa.has(ZKND) => on_byte!(aes32, true, true),
        (0x28, _, false) if isa.has(ZKNH) => |a, b| sha512_sum0(pair(b, a)),
        (0x29, _, false) if isa.has(ZKNH) => |a, b| sha512_sum1(pair(b, a)),
        (0x2a, _, false) if isa.has(ZKNH) => |a, b| sha512_sig0(pair(b, a)),
        (0x2b, _, false) if isa.has(ZKNH) => |a, b| sha512_sig1(pair(b, a)),
        (0x2e, _, false) if isa.has(ZKNH) => |a, b| sha512_sig0(pair(a, b)) >> 32,
        (0x2f, _, false) if isa.has(ZKNH) => |a, b| sha512_sig1(pair(a, b)) >> 32,
        (0x19, _, true) if isa.has(ZKNE) => aes64::<false, false>,
        (0x1b, _, true) if isa.has(ZKNE) => aes64::<false, true>,
        (0x1d, _, true) if isa.has(ZKND) => aes64::<true, false>,
        (0x1f, _, true) if isa.has(ZKND) => aes64::<true, true>,
        (0x3f, _, true) if isa.has(ZKND | ZKNE) => aes64ks2,
        _ => return None,
    })
}

pub(super) fn register_word(encoding: u32, isa: Isa) -> Option<Op> {
    let (funct7, funct3) = (field(encoding, 31, 25), field(encoding, 14, 12));
    let is_zext_h = field(encoding, 24, 20) == 0;
    Some(Op::WithRegister(match (funct7, funct3) {
        (0x00, 0) => add_word,
        (0x20, 0) => sub_word,
        (0x01, 0) if isa.has(ZMMUL) => |a, b| word(a.wrapping_mul(b) as u32),
        (0x01, _) if isa.has(M) => divide_word(funct3)?,
        (0x04, 0) if isa.has(ZBA) => |a, b| low(a).wrapping_add(b),
        (0x10, 2) if isa.has(ZBA) => |a, b| (low(a) << 1).wrapping_add(b),
        (0x10, 4) if isa.has(ZBA) => |a, b| (low(a) << 2).wrapping_add(b),
        (0x10, 6) if isa.has(ZBA) => |a, b| (low(a) << 3).wrapping_add(b),
        (0x30, 1) if isa.has(ZBB | ZBKB) => rotate_left_word,
        (0x04, 4) if isa.has(ZBKB) || isa.has(ZBB) && is_zext_h => pack_halves,
        _ => shift_word(funct7, funct3, isa)?,
    }))
}
