//! Floating-point arithmetic in half, single and double precision.

use crate::bits::field;
use crate::float::{FloatOp, Format, Kind};
use crate::instruction::{Instruction, Op, Rare};
use crate::isa::{Isa, ext};

fn format(code: u32, isa: Isa) -> Option<Format> {
    match code {
        0 if isa.has(ext::F) => Some(Format::Single),
        1 if isa.has(ext::D) => Some(Format::Double),
        2 if isa.has(ext::ZFHMIN) => Some(Format::Half),
        _ => None,
    }
}

pub(super) fn decode(word: u32, isa: Isa) -> Option<Instruction> {
    let (rd, rs1, rs2) = (field(word, 11, 7), field(word, 19, 15), field(word, 24, 20));
    let (code, funct3) = (field(word, 26, 25), field(word, 14, 12));
    let own_format = format(code, isa)?;
    let fits_register = own_format.bits() <= isa.xlen();
    let integer_exists = rs2 < 2 || rs2 < 4 && isa.rv64;
    let (signed, long) = (rs2 & 1 == 0, rs2 & 2 != 0);
    let kind = match (field(word, 31, 27), funct3) {
        (_, 5 | 6) => return None,
        _ if word & 0x7f != 0x53 => {
            Kind::Fused { negate_addend: word & 4 != 0, negate_product: word & 8 != 0 }
        }
        (0x00, _) => Kind::Add,
        (0x01, _) => Kind::Sub,
        (0x02, _) => Kind::Mul,
        (0x03, _) => Kind::Div,
        (0x0b, _) if rs2 == 0 => Kind::Sqrt,
        (0x04, 0) => Kind::CopySign,
        (0x04, 1) => Kind::CopyNegatedSign,
        (0x04, 2) => Kind::XorSign,
        (0x05, 0) => Kind::Min,
        (0x05, 1) => Kind::Max,
        (0x08, _) if rs2 != code => Kind::Convert(format(rs2, isa)?),
        (0x14, 0) => Kind::LessOrEqual,
        (0x14, 1) => Kind::Less,
        (0x14, 2) => Kind::Equal,
        (0x18, _) if integer_exists => Kind::ToInteger { signed, long },
        (0x1a, _) if integer_exists => Kind::FromInteger { signed, long },
        (0x1c, 0) if rs2 == 0 && fits_register => Kind::ToBits,
        (0x1c, 1) if rs2 == 0 => Kind::Classify,
        (0x1e, 0) if rs2 == 0 && fits_register => Kind::FromBits,
        _ => return None,
    };
    let in_zfhmin = matches!(kind, Kind::Convert(_) | Kind::ToBits | Kind::FromBits);
    if own_format == Format::Half && !in_zfhmin && !isa.has(ext::ZFH) {
        return None;
    }
    let (rd_base, rs1_base) = match kind {
        Kind::Equal | Kind::Less | Kind::LessOrEqual => (0, 32),
        Kind::ToInteger { .. } | Kind::ToBits | Kind::Classify => (0, 32),
        Kind::FromInteger { .. } | Kind::FromBits => (32, 0),
        _ => (32, 32),
    };
    Some(Instruction {
        op: Op::Rare(Rare::Float(FloatOp { kind, format: own_format })),
        rd: rd as u8 + rd_base,
        rs1: rs1 as u8 + rs1_base,
        rs2: rs2 as u8 + 32,
        length: 4,
        imm: word as i32,
    })
}
