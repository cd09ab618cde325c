//! Floating-point arithmetic in half, single and double precision.

use crate::bits::field;
use crate::float::{FloatOp, Format, Holds, Kind};
use crate::instruction::{Instruction, Op, Rare};
use crate::isa::{Isa, ext};

fn format(code: u32, isa: Isa) -> Option<Format> {
    match code {
        0 if isa.has(ext::F | ext::ZFINX) => Some(Format::Single),
        1 if isa.has(ext::D | ext::ZDINX) => Some(Format::Double),
        2 if isa.has(ext::ZFHMIN | ext::ZHINXMIN) => Some(Format::Half),
        _ => None,
    }
}

pub(super) fn decode(word: u32, isa: Isa) -> Option<Instruction> {
    let (rd, rs1, rs2) = (field(word, 11, 7), field(word, 19, 15), field(word, 24, 20));
    let (code, funct3) = (field(word, 26, 25), field(word, 14, 12));
    let own_format = format(code, isa)?;
    let can_move = own_format.bits() <= isa.xlen() && isa.has(ext::F);
    let has_zfa = isa.has(ext::ZFA);
    let moves_halves = has_zfa && own_format.bits() > isa.xlen();
    let integer_exists = rs2 < 2 || rs2 < 4 && isa.rv64;
    let (signed, long) = (rs2 & 1 == 0, rs2 & 2 != 0);
    let kind = match (field(word, 31, 27), funct3) {
        (0x14, 5) if word & 0x7f == 0x53 => Some(Kind::QuietLess).filter(|_| has_zfa)?,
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
        (0x05, 2) if has_zfa => Kind::MinOrNan,
        (0x05, 3) if has_zfa => Kind::MaxOrNan,
        (0x08, _) if has_zfa && rs2 & !1 == 4 => Kind::Round { signals_inexact: rs2 == 5 },
        (0x14, 4) if has_zfa => Kind::QuietLessOrEqual,
        (0x16, 0) if moves_halves => Kind::FromHalves,
        (0x18, 1) if has_zfa && rs2 == 8 && own_format == Format::Double => Kind::ToWrappedWord,
        (0x1c, 0) if moves_halves && rs2 == 1 => Kind::ToUpperHalf,
        (0x1e, 0) if has_zfa && rs2 == 1 => Kind::Constant,
        (0x08, _) if rs2 != code => Kind::Convert(format(rs2, isa)?),
        (0x14, 0) => Kind::LessOrEqual,
        (0x14, 1) => Kind::Less,
        (0x14, 2) => Kind::Equal,
        (0x18, _) if integer_exists => Kind::ToInteger { signed, long },
        (0x1a, _) if integer_exists => Kind::FromInteger { signed, long },
        (0x1c, 0) if rs2 == 0 && can_move => Kind::ToBits,
        (0x1c, 1) if rs2 == 0 => Kind::Classify,
        (0x1e, 0) if rs2 == 0 && can_move => Kind::FromBits,
        _ => return None,
    };
    let in_zfhmin = matches!(kind, Kind::Convert(_) | Kind::ToBits | Kind::FromBits);
    if own_format == Format::Half && !in_zfhmin && !isa.has(ext::ZFH | ext::ZHINX) {
        return None;
    }
    let op = FloatOp { kind, format: own_format };
    let register = |number: u32, holds: Holds| match holds {
        Holds::Nothing => Some(0),
        Holds::Integer => Some(number as u8),
        Holds::Float(_) if isa.has(ext::F) => Some(number as u8 + 32),
        Holds::Float(format) if format.bits() > isa.xlen() && number & 1 != 0 => None,
        Holds::Float(_) => Some(number as u8).filter(|_| number < 16 || !isa.embedded),
    };
    let [result, first, second, third] = op.operands();
    register(field(word, 31, 27), third)?;
    Some(Instruction {
        op: Op::Rare(Rare::Float(op)),
        rd: register(rd, result)?,
        rs1: register(rs1, first)?,
        rs2: register(rs2, second)?,
        length: 4,
        imm: word as i32,
    })
}
