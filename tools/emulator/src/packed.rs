//! Part of the draft packed-SIMD extension: at least one instruction of each operand shape.

use crate::bits::{field, sign_extend};
use crate::instruction::{Instruction, Op, Rare};
use crate::{Isa, Machine};

/// The drafts that share an encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Draft {
    V052,
    V054,
    V095,
}

impl Draft {
    pub fn named(name: &str) -> Option<Draft> {
        match name {
            "zp052b" => Some(Draft::V052),
            "zp053b" | "zp054b" => Some(Draft::V054),
            "zp095b" => Some(Draft::V095),
            _ => None,
        }
    }

    /// The control register whose lowest bit is the overflow flag.
    pub fn flag_register(self) -> u16 {
        if self == Draft::V095 { 0x009 } else { 0x801 }
    }
}

/// Which operands have 64 bits, and so take a pair of registers on RV32.
const WIDE_RD: u8 = 1;
const WIDE_RS1: u8 = 2;
const WIDE_RS2: u8 = 4;
/// The field of `rs2` is a number instead.
const NO_RS2: u8 = 8;
const ONLY_RV64: u8 = 16;

/// What an instruction reads, and whether it has saturated.
struct Inputs {
    a: u64,
    /// The second source, or the number in its field.
    b: u64,
    /// The destination's old value; for `bpick`, the third source.
    c: u64,
    xlen: u32,
    overflowed: bool,
}

type Meaning = fn(&mut Inputs) -> u64;

fn lane(value: u64, width: u32, index: u32) -> i64 {
    sign_extend(value >> (width * index), width) as i64
}

impl Inputs {
    /// A register whose lanes of `width` bits are each `f` of its index.
    fn lanes(&mut self, width: u32, f: impl Fn(&mut Inputs, u32) -> i64) -> u64 {
        let mask = u64::MAX >> (64 - width);
        (0..self.xlen / width)
            .fold(0, |all, index| all | (f(self, index) as u64 & mask) << (width * index))
    }

    fn saturate(&mut self, width: u32, value: i64) -> i64 {
        let clamped = value.clamp(-1 << (width - 1), (1 << (width - 1)) - 1);
        self.overflowed |= clamped != value;
        clamped
    }

    fn wrapping(&mut self, width: u32, f: fn(i64, i64) -> i64) -> u64 {
        self.lanes(width, |x, i| f(lane(x.a, width, i), lane(x.b, width, i)))
    }

    fn saturating(&mut self, width: u32, f: fn(i64, i64) -> i64) -> u64 {
        self.lanes(width, |x, i| x.saturate(width, f(lane(x.a, width, i), lane(x.b, width, i))))
    }

    fn shifted_left(&mut self, index: u32) -> i64 {
        self.saturate(32, lane(self.a, 32, index) << (self.b & 31))
    }

    /// The sum of the products of the lanes in word number `index`.
    fn dot(&self, width: u32, index: u32) -> i64 {
        let count = 32 / width;
        (index * count..(index + 1) * count)
            .map(|i| lane(self.a, width, i) * lane(self.b, width, i))
            .sum()
    }

    fn accumulated(&self, start: u64, term: impl Fn(u32) -> i64) -> u64 {
        (0..self.xlen / 32).fold(start, |sum, index| sum.wrapping_add(term(index) as u64))
    }
}

/// The operands and the meaning of `word`.
fn describe(word: u32, isa: Isa) -> Option<(u8, Meaning)> {
    let draft = isa.packed?;
    let (funct7, number, funct3) = (field(word, 31, 25), field(word, 24, 20), field(word, 14, 12));
    if field(word, 6, 0) != if draft == Draft::V095 { 0x77 } else { 0x7f } {
        return None;
    } else if third_source(word, draft).is_some() {
        return Some((0, |x| x.a & x.c | x.b & !x.c));
    }
    const ALL_WIDE: u8 = WIDE_RD | WIDE_RS1 | WIDE_RS2;
    let (shape, meaning): (u8, Meaning) = match (funct3, funct7, number) {
        // add8, add16, sub8, sub16, kadd8, kadd16
        (0, 0x24, _) => (0, |x| x.wrapping(8, |a, b| a + b)),
        (0, 0x20, _) => (0, |x| x.wrapping(16, |a, b| a + b)),
        (0, 0x25, _) => (0, |x| x.wrapping(8, |a, b| a - b)),
        (0, 0x21, _) => (0, |x| x.wrapping(16, |a, b| a - b)),
        (0, 0x0c, _) => (0, |x| x.saturating(8, |a, b| a + b)),
        (0, 0x08, _) => (0, |x| x.saturating(16, |a, b| a + b)),
        // kabs8, kabs32
        (0, 0x56, 0x10) => (NO_RS2, |x| x.saturating(8, |a, _| a.abs())),
        (0, 0x56, 0x12) => (NO_RS2 | ONLY_RV64, |x| x.saturating(32, |a, _| a.abs())),
        // ksllw, kslliw, ksll32, kslli32, sclip32
        (1, 0x13, _) => (0, |x| x.shifted_left(0) as u64),
        (1, 0x1b, _) => (NO_RS2, |x| x.shifted_left(0) as u64),
        (2, 0x32, _) => (ONLY_RV64, |x| x.lanes(32, Inputs::shifted_left)),
        (2, 0x42, _) => (NO_RS2 | ONLY_RV64, |x| x.lanes(32, Inputs::shifted_left)),
        (0, 0x72, _) => {
            (NO_RS2, |x| x.lanes(32, |x, i| x.saturate(x.b as u32 + 1, lane(x.a, 32, i))))
        }
        // insb
        (0, 0x56, byte) if byte < isa.xlen() / 8 => {
            (NO_RS2, |x| x.c & !(0xff << (8 * x.b)) | (x.a & 0xff) << (8 * x.b))
        }
        // smaqa, kmda, kmada
        (0, 0x64, _) => (0, |x| x.lanes(32, |x, i| lane(x.c, 32, i) + x.dot(8, i))),
        (1, 0x1c, _) => (0, |x| x.lanes(32, |x, i| x.saturate(32, x.dot(16, i)))),
        (1, 0x24, _) => {
            (0, |x| x.lanes(32, |x, i| x.saturate(32, lane(x.c, 32, i) + x.dot(16, i))))
        }
        // add64, sub64, mulr64, mulsr64, smar64, smal, wext, wexti
        (1, 0x60, _) => (ALL_WIDE, |x| x.a.wrapping_add(x.b)),
        (1, 0x61, _) => (ALL_WIDE, |x| x.a.wrapping_sub(x.b)),
        (1, 0x78, _) => (WIDE_RD, |x| u64::from(x.a as u32) * u64::from(x.b as u32)),
        (1, 0x70, _) => (WIDE_RD, |x| x.dot(32, 0) as u64),
        (1, 0x42, _) => (WIDE_RD, |x| x.accumulated(x.c, |i| x.dot(32, i))),
        (1, 0x2f, _) => (WIDE_RD | WIDE_RS1, |x| {
            x.accumulated(x.a, |i| lane(x.b, 16, 2 * i) * lane(x.b, 16, 2 * i + 1))
        }),
        (0, 0x67, _) => (WIDE_RS1, |x| sign_extend(x.a >> (x.b & 31), 32)),
        (0, 0x6f, _) => (WIDE_RS1 | NO_RS2, |x| sign_extend(x.a >> x.b, 32)),
        _ => return None,
    };
    let is_odd = |(wide, lowest_bit)| shape & wide != 0 && field(word, lowest_bit, lowest_bit) != 0;
    let has_odd_pair = [(WIDE_RD, 7), (WIDE_RS1, 15), (WIDE_RS2, 20)].into_iter().any(is_odd);
    (isa.rv64 || (shape & ONLY_RV64 == 0 && !has_odd_pair)).then_some((shape, meaning))
}

/// The register of `bpick`'s mask, if `word` is that instruction.
fn third_source(word: u32, draft: Draft) -> Option<u8> {
    match (draft, field(word, 14, 12)) {
        (Draft::V052, 2) if field(word, 31, 30) == 3 => Some(field(word, 29, 25) as u8),
        (Draft::V054 | Draft::V095, 3) if field(word, 26, 25) == 0 => {
            Some(field(word, 31, 27) as u8)
        }
        _ => None,
    }
}

pub(crate) fn decode(word: u32, isa: Isa) -> Option<Instruction> {
    let (shape, _) = describe(word, isa)?;
    let (rd, rs1) = (field(word, 11, 7) as u8, field(word, 19, 15) as u8);
    let rs2 = if shape & NO_RS2 == 0 { field(word, 24, 20) as u8 } else { 0 };
    Some(Instruction { op: Op::Rare(Rare::Packed), rd, rs1, rs2, length: 4, imm: word as i32 })
}

impl Machine {
    pub(crate) fn packed(&mut self, instruction: Instruction) {
        let (word, xlen) = (instruction.imm as u32, self.isa.xlen());
        let (Some(draft), Some((shape, meaning))) = (self.isa.packed, describe(word, self.isa))
        else {
            return;
        };
        // The pair at `x0` reads as zero, and writing it does nothing.
        let is_pair = |register: u8, wide| shape & wide != 0 && xlen == 32 && register != 0;
        let read = |register: u8, wide| match is_pair(register, wide) {
            true => u64::from(self.registers[register] as u32) | self.registers[register + 1] << 32,
            false => self.registers[register],
        };
        let rd = field(word, 11, 7) as u8;
        let mut inputs = Inputs {
            a: read(instruction.rs1, WIDE_RS1),
            b: if shape & NO_RS2 == 0 {
                read(instruction.rs2, WIDE_RS2)
            } else {
                field(word, 24, 20).into()
            },
            c: read(third_source(word, draft).unwrap_or(rd), WIDE_RD),
            xlen,
            overflowed: false,
        };
        let result = meaning(&mut inputs);
        self.registers[instruction.rd] = sign_extend(result, xlen);
        if is_pair(rd, WIDE_RD) {
            self.registers[rd + 1] = sign_extend(result >> 32, xlen);
        }
        if inputs.overflowed {
            self.set_csr(draft.flag_register(), 1);
        }
    }
}
