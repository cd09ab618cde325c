//! The draft packed-SIMD extension: which words it has, and which registers they use.
//!
//! The modules below say what the instructions compute. Each answers `None` for an encoding that is
//! not its own, whatever the operands, so a word is an instruction if one of them gives a result.

mod lanes;
mod products;
mod rearrange;
mod shifts;
mod sums;
mod zbpbo;

use crate::bits::{field, sign_extend};
use crate::instruction::{Instruction, Op, Rare};
use crate::{Isa, Machine};
use lanes::Inputs;

/// The drafts that share an encoding and a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Draft {
    V052,
    V054,
    V095,
    /// `kaddh` and its three relatives read 16 bits of each source instead of 32.
    V0911,
}

impl Draft {
    pub fn named(name: &str) -> Option<Draft> {
        match name {
            "zp052b" => Some(Draft::V052),
            "zp053b" | "zp054b" => Some(Draft::V054),
            "zp095b" => Some(Draft::V095),
            "zp0911b" => Some(Draft::V0911),
            _ => None,
        }
    }

    /// The control register whose lowest bit is the overflow flag.
    pub fn flag_register(self) -> u16 {
        if self.opcode() == 0x77 { 0x009 } else { 0x801 }
    }

    fn opcode(self) -> u32 {
        if matches!(self, Draft::V052 | Draft::V054) { 0x7f } else { 0x77 }
    }
}

/// The fields that select an instruction, as drafts from 0.5.3 on number them.
#[derive(Clone, Copy)]
struct Code {
    funct3: u32,
    funct7: u32,
    /// The field of `rs2`.
    number: u32,
    draft: Draft,
}

/// Which operands have 64 bits, and so take a pair of registers on RV32.
const WIDE_RD: u8 = 1;
const WIDE_RS1: u8 = 2;
const WIDE_RS2: u8 = 4;
/// The field of `rs2` is a number instead.
const NO_RS2: u8 = 8;
const ONLY_RV64: u8 = 16;

impl Code {
    fn of(word: u32, draft: Draft) -> Option<Code> {
        let (funct3, funct7) = match (draft, field(word, 14, 12), field(word, 31, 25)) {
            // 0.5.3 moved `stas16` and its relatives to where `bpick` had been.
            (Draft::V052, 3, funct7 @ ..0x28) => (2, funct7 + 0x58),
            (Draft::V052, 2, 0x58..) => return None,
            (_, funct3, funct7) => (funct3, funct7),
        };
        Some(Code { funct3, funct7, number: field(word, 24, 20), draft })
    }

    fn shape(self) -> u8 {
        match (self.funct3, self.funct7) {
            (0, 0x56) if self.number == 0x12 => NO_RS2 | ONLY_RV64,
            (0, 0x38..=0x3e | 0x42 | 0x46 | 0x56 | 0x57 | 0x72 | 0x74 | 0x7a) => NO_RS2,
            (0, 0x50..=0x5d) => WIDE_RD,
            (0, 0x67) => WIDE_RS1,
            (0, 0x6f) => WIDE_RS1 | NO_RS2,
            (0, 0x75) | (1, 0x1a | 0x6b) | (2, 0x38..=0x3a | 0x40..=0x42) => NO_RS2 | ONLY_RV64,
            (1, 0x1b | 0x6a) => NO_RS2,
            (1, 0x2f) => WIDE_RD | WIDE_RS1,
            (1, 0x40..=0x61) if self.funct7 & 7 < 2 => WIDE_RD | WIDE_RS1 | WIDE_RS2,
            (1, 0x40..=0x5e | 0x70 | 0x78) if self.funct7 & 7 < 7 => WIDE_RD,
            (1, 0x6c..=0x6e | 0x74..=0x76 | 0x7c..=0x7e) => ONLY_RV64,
            (2, 0x58..) if self.funct7 & 2 != 0 => 0,
            (2, _) => ONLY_RV64,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    Coded(Code),
    /// `bpick`, which alone of the drafts' own instructions has a third source.
    Pick,
    Zbpbo(u32),
}

#[derive(Clone, Copy)]
struct Description {
    meaning: Meaning,
    shape: u8,
    /// The third source. Most instructions that have one read their destination.
    third: u8,
}

impl Description {
    fn of(word: u32, isa: Isa) -> Option<Description> {
        let described = |meaning, shape, third| Some(Self { meaning, shape, third: third as u8 });
        let (opcode, rd) = (field(word, 6, 0), field(word, 11, 7));
        let Some(draft) = isa.packed.filter(|draft| draft.opcode() == opcode) else {
            let shape = if zbpbo::has_rs2(word) { 0 } else { NO_RS2 };
            return described(Meaning::Zbpbo(word), shape, zbpbo::rs3(word));
        };
        match (draft == Draft::V052, field(word, 14, 12)) {
            (true, 2) if field(word, 31, 30) == 3 => {
                described(Meaning::Pick, 0, field(word, 29, 25))
            }
            (false, 3) if field(word, 26, 25) == 0 => {
                described(Meaning::Pick, 0, field(word, 31, 27))
            }
            _ => {
                let code = Code::of(word, draft)?;
                described(Meaning::Coded(code), code.shape(), rd)
            }
        }
    }

    fn compute(self, x: &Inputs) -> Option<u64> {
        match self.meaning {
            Meaning::Coded(code) => {
                [sums::compute, shifts::compute, products::compute, rearrange::compute]
                    .into_iter()
                    .find_map(|family| family(code, x))
            }
            Meaning::Pick => Some(x.rs1 & x.third | x.rs2 & !x.third),
            Meaning::Zbpbo(word) => zbpbo::compute(word, x),
        }
    }
}

/// A word outside the draft's opcode is taken for Zbpbo's, so pass one only if the ISA has that.
pub(crate) fn decode(word: u32, isa: Isa) -> Option<Instruction> {
    let description @ Description { shape, third, .. } = Description::of(word, isa)?;
    description.compute(&Inputs::new([0; 3], isa.xlen()))?;
    let (rd, rs1) = (field(word, 11, 7) as u8, field(word, 19, 15) as u8);
    let rs2 = if shape & NO_RS2 == 0 { field(word, 24, 20) as u8 } else { 0 };
    let is_odd = |(wide, register): (u8, u8)| shape & wide != 0 && register & 1 != 0;
    let has_odd_pair = [(WIDE_RD, rd), (WIDE_RS1, rs1), (WIDE_RS2, rs2)].into_iter().any(is_odd);
    if !isa.rv64 && (shape & ONLY_RV64 != 0 || has_odd_pair) || isa.embedded && third >= 16 {
        return None;
    }
    Some(Instruction { op: Op::Rare(Rare::Packed), rd, rs1, rs2, length: 4, imm: word as i32 })
}

impl Machine {
    pub(crate) fn packed(&mut self, instruction: Instruction) {
        let (word, xlen) = (instruction.imm as u32, self.isa.xlen());
        let description @ Description { shape, third, .. } =
            Description::of(word, self.isa).expect("it was decoded");
        // The pair at `x0` reads as zero, and writing it does nothing.
        let is_pair = |register: u8, wide| shape & wide != 0 && xlen == 32 && register != 0;
        let read = |register: u8, wide| match is_pair(register, wide) {
            true => u64::from(self.registers[register] as u32) | self.registers[register + 1] << 32,
            false => self.registers[register],
        };
        let second = match shape & NO_RS2 {
            0 => read(instruction.rs2, WIDE_RS2),
            _ => field(word, 24, 20).into(),
        };
        let sources = [read(instruction.rs1, WIDE_RS1), second, read(third, WIDE_RD)];
        let inputs = Inputs::new(sources, xlen);
        let result = description.compute(&inputs).expect("it was decoded");
        let rd = field(word, 11, 7) as u8;
        self.registers[instruction.rd] = sign_extend(result, xlen);
        if is_pair(rd, WIDE_RD) {
            self.registers[rd + 1] = sign_extend(result >> 32, xlen);
        }
        if let Some(draft) = self.isa.packed.filter(|_| inputs.has_saturated()) {
            self.set_csr(draft.flag_register(), 1);
        }
    }
}
