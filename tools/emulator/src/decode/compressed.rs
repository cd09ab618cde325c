//! The 16-bit instructions.

use super::integer::{add_word, shift, sub_word, unary};
use super::signed;
use crate::bits::{field, low};
use crate::instruction::{Instruction, Op, Rare};
use crate::isa::{Isa, ext::*};

const RA: u8 = 1;
const SP: u8 = 2;
const FLOAT: u8 = 32;
const LOAD_PAIR: Op = Op::Rare(Rare::LoadPair);
const STORE_PAIR: Op = Op::Rare(Rare::StorePair);

fn make(op: Op, rd: u8, rs1: u8, rs2: u8, imm: i32) -> Option<Instruction> {
    Some(Instruction { op, rd, rs1, rs2, length: 2, imm })
}

/// Collects a scattered immediate. `places` gives where each bit goes, from bit `top` of the
/// instruction downward, as the manual's diagrams do.
fn gather(half: u32, top: u32, places: &[u32]) -> u32 {
    places.iter().zip((0..=top).rev()).fold(0, |imm, (to, from)| imm | (half >> from & 1) << to)
}

/// The register `x8` to `x15` in the three bits from `low` up.
fn popular(half: u32, low: u32) -> u8 {
    8 + field(half, low + 2, low) as u8
}

pub(super) fn decode(half: u32, isa: Isa) -> Option<Instruction> {
    match half & 3 {
        _ if !isa.has(ZCA) => None,
        0 => quadrant0(half, isa),
        1 => quadrant1(half, isa),
        _ => quadrant2(half, isa),
    }
}

fn quadrant0(half: u32, isa: Isa) -> Option<Instruction> {
    let (base, data) = (popular(half, 7), popular(half, 2));
    let upper = gather(half, 12, &[5, 4, 3]);
    let word = (upper | gather(half, 6, &[2, 6])) as i32;
    let double = (upper | gather(half, 6, &[7, 6])) as i32;
    match half >> 13 {
        0 => match gather(half, 12, &[5, 4, 9, 8, 7, 6, 2, 3]) {
            0 => None,
            imm => make(Op::AddImm, data, SP, 0, imm as i32),
        },
        1 if isa.has(ZCD) => make(Op::Ld, data + FLOAT, base, 0, double),
        2 => make(Op::Lw, data, base, 0, word),
        3 if isa.rv64 => make(Op::Ld, data, base, 0, double),
        3 if isa.has(ZCF) => make(Op::Flw, data + FLOAT, base, 0, word),
        3 if isa.has(ZCLSD) && data & 1 == 0 => make(LOAD_PAIR, data, base, 0, double),
        4 if isa.has(ZCB) => {
            let offset = gather(half, 6, &[0, 1]) as i32;
            match (field(half, 12, 10), offset & 1) {
                (0, _) => make(Op::Lbu, data, base, 0, offset),
                (1, 0) => make(Op::Lhu, data, base, 0, offset),
                (1, _) => make(Op::Lh, data, base, 0, offset & 2),
                (2, _) => make(Op::Sb, 0, base, data, offset),
                (3, 0) => make(Op::Sh, 0, base, data, offset),
                _ => None,
            }
        }
        5 if isa.has(ZCD) => make(Op::Sd, 0, base, data + FLOAT, double),
        6 => make(Op::Sw, 0, base, data, word),
        7 if isa.rv64 => make(Op::Sd, 0, base, data, double),
        7 if isa.has(ZCF) => make(Op::Sw, 0, base, data + FLOAT, word),
        7 if isa.has(ZCLSD) && data & 1 == 0 => make(STORE_PAIR, 0, base, data, double),
        _ => None,
    }
}

fn six_bits(half: u32) -> u32 {
    field(half, 12, 12) << 5 | field(half, 6, 2)
}

fn shift_in_place(half: u32, rd: u8, funct7: u32, funct3: u32, isa: Isa) -> Option<Instruction> {
    let amount = Some(six_bits(half)).filter(|&amount| amount < isa.xlen())?;
    make(Op::WithImmediate(shift(funct7, funct3, isa)?), rd, rd, 0, amount as i32)
}

fn quadrant1(half: u32, isa: Isa) -> Option<Instruction> {
    let rd = field(half, 11, 7) as u8;
    let imm = signed(six_bits(half), 6);
    let jump = || signed(gather(half, 12, &[11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5]), 12);
    let branch = || signed(gather(half, 12, &[8, 4, 3]) | gather(half, 6, &[7, 6, 2, 1, 5]), 9);
    match half >> 13 {
        0 => make(Op::AddImm, rd, rd, 0, imm),
        1 if !isa.rv64 => make(Op::Jal, RA, 0, 0, jump()),
        1 if rd != 0 => make(Op::WithImmediate(add_word), rd, rd, 0, imm),
        2 => make(Op::AddImm, rd, 0, 0, imm),
        3 if imm != 0 && rd == SP => {
            let amount = gather(half, 12, &[9]) | gather(half, 6, &[4, 6, 8, 7, 5]);
            make(Op::AddImm, SP, SP, 0, signed(amount, 10))
        }
        3 if imm != 0 => make(Op::AddImm, rd, 0, 0, imm << 12),
        3 if isa.has(ZCMOP) && rd & 0x11 == 1 => make(Op::Nop, 0, 0, 0, 0),
        4 => arithmetic(half, imm, isa),
        5 => make(Op::Jal, 0, 0, 0, jump()),
        6 => make(Op::Beq, 0, popular(half, 7), 0, branch()),
        7 => make(Op::Bne, 0, popular(half, 7), 0, branch()),
        _ => None,
    }
}

fn arithmetic(half: u32, imm: i32, isa: Isa) -> Option<Instruction> {
    let rd = popular(half, 7);
    let op = match (field(half, 12, 10), field(half, 6, 5)) {
        (0 | 4, _) => return shift_in_place(half, rd, 0x00, 5, isa),
        (1 | 5, _) => return shift_in_place(half, rd, 0x20, 5, isa),
        (2 | 6, _) => return make(Op::AndImm, rd, rd, 0, imm),
        (3, 0) => Op::Sub,
        (3, 1) => Op::Xor,
        (3, 2) => Op::Or,
        (3, 3) => Op::And,
        (7, 0) if isa.rv64 => Op::WithRegister(sub_word),
        (7, 1) if isa.rv64 => Op::WithRegister(add_word),
        (7, 2) if isa.has(ZCB) && isa.has(ZMMUL) => Op::Mul,
        (7, 3) if isa.has(ZCB) => Op::WithImmediate(match field(half, 4, 2) {
            0 => |a, _| a & 0xff,
            1 => unary(0x604, 1, isa)?,
            2 if isa.has(ZBB) => |a, _| a & 0xffff,
            3 => unary(0x605, 1, isa)?,
            4 if isa.has(ZBA) && isa.rv64 => |a, _| low(a),
            5 => |a, _| !a,
            _ => return None,
        }),
        _ => return None,
    };
    make(op, rd, rd, popular(half, 2), 0)
}

fn quadrant2(half: u32, isa: Isa) -> Option<Instruction> {
    let (rd, rs2) = (field(half, 11, 7) as u8, field(half, 6, 2) as u8);
    let load_word = || (gather(half, 12, &[5]) | gather(half, 6, &[4, 3, 2, 7, 6])) as i32;
    let load_double = || (gather(half, 12, &[5]) | gather(half, 6, &[4, 3, 8, 7, 6])) as i32;
    let store_word = || gather(half, 12, &[5, 4, 3, 2, 7, 6]) as i32;
    let store_double = || gather(half, 12, &[5, 4, 3, 8, 7, 6]) as i32;
    match half >> 13 {
        0 => shift_in_place(half, rd, 0x00, 1, isa),
        1 if isa.has(ZCD) => make(Op::Ld, rd + FLOAT, SP, 0, load_double()),
        2 if rd != 0 => make(Op::Lw, rd, SP, 0, load_word()),
        3 if isa.rv64 && rd != 0 => make(Op::Ld, rd, SP, 0, load_double()),
        3 if isa.has(ZCF) => make(Op::Flw, rd + FLOAT, SP, 0, load_word()),
        3 if isa.has(ZCLSD) && rd != 0 && rd & 1 == 0 => make(LOAD_PAIR, rd, SP, 0, load_double()),
        4 => match (field(half, 12, 12), rd, rs2) {
            (0, 0, 0) => None,
            (0, _, 0) => make(Op::Jalr, 0, rd, 0, 0),
            (0, _, _) => make(Op::Add, rd, 0, rs2, 0),
            (_, 0, 0) => make(Op::Rare(Rare::Ebreak), 0, 0, 0, 0),
            (_, _, 0) => make(Op::Jalr, RA, rd, 0, 0),
            _ => make(Op::Add, rd, rd, rs2, 0),
        },
        5 if isa.has(ZCD) => make(Op::Sd, 0, SP, rs2 + FLOAT, store_double()),
        5 if isa.has(ZCMT) && field(half, 12, 10) == 0 => {
            let index = field(half, 9, 2) as i32;
            make(Op::Rare(Rare::TableJump), if index < 32 { 0 } else { RA }, 0, 0, index)
        }
        5 if isa.has(ZCMP) && field(half, 12, 10) == 3 => move_pair(half),
        5 if isa.has(ZCMP) => push_or_pop(half, isa),
        6 => make(Op::Sw, 0, SP, rs2, store_word()),
        7 if isa.rv64 => make(Op::Sd, 0, SP, rs2, store_double()),
        7 if isa.has(ZCF) => make(Op::Sw, 0, SP, rs2 + FLOAT, store_word()),
        7 if isa.has(ZCLSD) && rs2 & 1 == 0 => make(STORE_PAIR, 0, SP, rs2, store_double()),
        _ => None,
    }
}

fn move_pair(half: u32) -> Option<Instruction> {
    let saved = |number: u32| number as u8 + if number < 2 { 8 } else { 16 };
    let (first, second) = (saved(field(half, 9, 7)), saved(field(half, 4, 2)));
    match field(half, 6, 5) {
        1 if first != second => make(Op::Rare(Rare::SaveArguments), 0, first, second, 0),
        3 => make(Op::Rare(Rare::LoadArguments), 0, first, second, 0),
        _ => None,
    }
}

fn push_or_pop(half: u32, isa: Isa) -> Option<Instruction> {
    let count = match field(half, 7, 4) as u8 {
        0..=3 => return None,
        7.. if isa.embedded => return None,
        15 => 13,
        list => list - 3,
    };
    let frame = (u32::from(count) * isa.xlen() / 8).next_multiple_of(16) + 16 * field(half, 3, 2);
    let op = match field(half, 12, 8) {
        0x18 => Rare::Push(count),
        0x1a => Rare::Pop { count, zero_a0: false, ret: false },
        0x1c => Rare::Pop { count, zero_a0: true, ret: true },
        0x1e => Rare::Pop { count, zero_a0: false, ret: true },
        _ => return None,
    };
    make(Op::Rare(op), 0, 0, 0, frame as i32)
}
