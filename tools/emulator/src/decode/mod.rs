//! The decoder. Anything reserved or outside the ISA decodes as `None`; hints are instructions.

mod compressed;
mod float;
mod integer;

use crate::atomic::Atomic;
use crate::bits::{field, sign_extend};
use crate::instruction::{DISCARD, Instruction, Op, Rare};
use crate::isa::{Isa, ext};

/// Decodes a 32-bit word, or a 16-bit one with zeros above it.
pub(crate) fn decode(word: u32, isa: Isa) -> Option<Instruction> {
    let borrowed = || crate::packed::decode(word, isa).filter(|_| isa.zbpbo);
    let mut instruction = match word & 3 {
        3 => full(word, isa).or_else(borrowed)?,
        _ => compressed::decode(word, isa)?,
    };
    let absent = |register| (16..32).contains(&register);
    if isa.embedded && [instruction.rd, instruction.rs1, instruction.rs2].into_iter().any(absent) {
        return None;
    }
    if instruction.rd == 0 {
        instruction.rd = DISCARD;
    }
    Some(instruction)
}

fn signed(value: u32, bits: u32) -> i32 {
    sign_extend(value.into(), bits) as i32
}

fn full(word: u32, isa: Isa) -> Option<Instruction> {
    let bits = |high, low| field(word, high, low);
    let (rd, rs1, rs2) = (bits(11, 7) as u8, bits(19, 15) as u8, bits(24, 20) as u8);
    let funct3 = bits(14, 12);
    let make = |op, rd, rs1, rs2, imm| Some(Instruction { op, rd, rs1, rs2, length: 4, imm });
    let i_imm = word as i32 >> 20;
    let s_imm = i_imm & !31 | i32::from(rd);
    let u_imm = word as i32 & !0xfff;
    match bits(6, 0) {
        0x37 => make(Op::AddImm, rd, 0, 0, u_imm),
        0x17 => make(Op::Auipc, rd, 0, 0, u_imm),
        0x6f => {
            let offset =
                bits(31, 31) << 20 | bits(19, 12) << 12 | bits(20, 20) << 11 | bits(30, 21) << 1;
            make(Op::Jal, rd, 0, 0, signed(offset, 21))
        }
        0x67 if funct3 == 0 => make(Op::Jalr, rd, rs1, 0, i_imm),
        0x63 => {
            let op = match funct3 {
                0 => Op::Beq,
                1 => Op::Bne,
                4 => Op::Blt,
                5 => Op::Bge,
                6 => Op::Bltu,
                7 => Op::Bgeu,
                _ => return None,
            };
            let offset =
                bits(31, 31) << 12 | bits(7, 7) << 11 | bits(30, 25) << 5 | bits(11, 8) << 1;
            make(op, 0, rs1, rs2, signed(offset, 13))
        }
        0x03 => {
            let op = match funct3 {
                0 => Op::Lb,
                1 => Op::Lh,
                2 => Op::Lw,
                3 if isa.rv64 => Op::Ld,
                3 if isa.has(ext::ZILSD) && rd & 1 == 0 => Op::Rare(Rare::LoadPair),
                4 => Op::Lbu,
                5 => Op::Lhu,
                6 if isa.rv64 => Op::Lwu,
                _ => return None,
            };
            make(op, rd, rs1, 0, i_imm)
        }
        0x23 => {
            let op = match funct3 {
                0 => Op::Sb,
                1 => Op::Sh,
                2 => Op::Sw,
                3 if isa.rv64 => Op::Sd,
                3 if isa.has(ext::ZILSD) && rs2 & 1 == 0 => Op::Rare(Rare::StorePair),
                _ => return None,
            };
            make(op, 0, rs1, rs2, s_imm)
        }
        opcode @ (0x07 | 0x27) => {
            let (load, store) = match funct3 {
                1 if isa.has(ext::ZFHMIN) => (Op::Flh, Op::Sh),
                2 if isa.has(ext::F) => (Op::Flw, Op::Sw),
                3 if isa.has(ext::D) => (Op::Ld, Op::Sd),
                _ => return None,
            };
            if opcode == 0x07 {
                make(load, rd + 32, rs1, 0, i_imm)
            } else {
                make(store, 0, rs1, rs2 + 32, s_imm)
            }
        }
        0x13 => make(integer::immediate(word, isa)?, rd, rs1, 0, i_imm),
        0x1b if isa.rv64 => make(integer::immediate_word(word, isa)?, rd, rs1, 0, i_imm),
        0x33 => make(integer::register(word, isa)?, rd, rs1, rs2, 0),
        0x3b if isa.rv64 => make(integer::register_word(word, isa)?, rd, rs1, rs2, 0),
        // With one core, Zalasr's accesses are plain ones.
        0x2f if isa.has(ext::ZALASR) && bits(31, 28) == 3 => {
            let size = (funct3 < 3 + u32::from(isa.rv64)).then_some(funct3 as usize)?;
            match (bits(27, 25), rd, rs2) {
                (2 | 3, _, 0) => make([Op::Lb, Op::Lh, Op::Lw, Op::Ld][size], rd, rs1, 0, 0),
                (5 | 7, 0, _) => make([Op::Sb, Op::Sh, Op::Sw, Op::Sd][size], 0, rs1, rs2, 0),
                _ => None,
            }
        }
        0x2f => make(Op::Rare(atomic(word, isa)?), rd, rs1, rs2, 0),
        0x43 | 0x47 | 0x4b | 0x4f | 0x53 => float::decode(word, isa),
        // Cores ignore a fence's unused fields, but software must leave them zero.
        0x0f if rd == 0 => match (funct3, bits(31, 20), rs1) {
            (0, 0..=0xff | 0x833, 0) => make(Op::Nop, 0, 0, 0, 0),
            (1, 0, 0) => make(Op::Rare(Rare::FenceI), 0, 0, 0, 0),
            (2, 0..=2, _) if isa.has(ext::ZICBOM) => make(Op::Nop, 0, rs1, 0, 0),
            (2, 4, _) if isa.has(ext::ZICBOZ) => make(Op::Rare(Rare::ZeroBlock), 0, rs1, 0, 0),
            _ => None,
        },
        0x77 | 0x7f => crate::packed::decode(word, isa),
        0x73 => match funct3 {
            0 => make(system(word, isa)?, 0, 0, 0, 0),
            1..=3 => make(Op::Rare(Rare::Csr), rd, rs1, 0, word as i32),
            4 if isa.has(ext::ZIMOP) && bits(31, 28) & 0xb == 8 => match bits(25, 22) {
                7 => make(Op::AndImm, rd, rs1, 0, 0),
                8.. => make(Op::AndImm, rd, rs1, rs2, 0),
                _ => None,
            },
            5..=7 => make(Op::Rare(Rare::Csr), rd, 0, 0, word as i32),
            _ => None,
        },
        _ => None,
    }
}

fn system(word: u32, isa: Isa) -> Option<Op> {
    Some(match word {
        0x0000_0073 => Op::Rare(Rare::Ecall),
        0x0010_0073 => Op::Rare(Rare::Ebreak),
        0x3020_0073 => Op::Rare(Rare::Mret),
        // `wfi`, `wrs.nto` and `wrs.sto` may all return at once.
        0x1050_0073 => Op::Nop,
        0x00d0_0073 | 0x01d0_0073 if isa.has(ext::ZAWRS) => Op::Nop,
        _ => return None,
    })
}

fn atomic(word: u32, isa: Isa) -> Option<Rare> {
    let size = 1u8 << field(word, 14, 12);
    let (rd, rs2) = (field(word, 11, 7), field(word, 24, 20));
    let (operation, extension) = match field(word, 31, 27) {
        0x00 => (Atomic::Add, ext::ZAAMO),
        0x01 => (Atomic::Swap, ext::ZAAMO),
        0x02 if rs2 == 0 => (Atomic::LoadReserved, ext::ZALRSC),
        0x03 => (Atomic::StoreConditional, ext::ZALRSC),
        0x04 => (Atomic::Xor, ext::ZAAMO),
        0x05 => (Atomic::CompareAndSwap, ext::ZACAS),
        0x08 => (Atomic::Or, ext::ZAAMO),
        0x0c => (Atomic::And, ext::ZAAMO),
        0x10 => (Atomic::Min, ext::ZAAMO),
        0x14 => (Atomic::Max, ext::ZAAMO),
        0x18 => (Atomic::MinUnsigned, ext::ZAAMO),
        0x1c => (Atomic::MaxUnsigned, ext::ZAAMO),
        _ => return None,
    };
    let size_exists = match u64::from(size) {
        1 | 2 => isa.has(ext::ZABHA) && extension != ext::ZALRSC,
        bytes if bytes <= isa.word_bytes() => true,
        bytes => bytes == 2 * isa.word_bytes() && extension == ext::ZACAS && (rd | rs2) & 1 == 0,
    };
    (size_exists && isa.has(extension)).then_some(Rare::Atomic(operation, size))
}
