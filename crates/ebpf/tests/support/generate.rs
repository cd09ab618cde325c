//! Seeded random programs that end, and whose results don't depend on where memory is.
//!
//! `r0` to `r5` hold numbers, `r6` and `r7` pointers, `r8` a count that bounds backward jumps, and
//! `r9` the memory's address. Jumps go anywhere, so loops overlap and can be entered in the middle.

use super::assemble::*;

pub const MEMORY_BYTES: usize = 256;

pub struct Case {
    pub program: Vec<u8>,
    pub memory: Vec<u8>,
}

struct Generator {
    state: u64,
    /// Whether to leave out what rbpf lacks or does otherwise than RFC 9669.
    for_rbpf: bool,
}

/// A case whose result covers `r0` to `r5` and the stack.
pub fn case(seed: u64, for_rbpf: bool) -> Case {
    let mut g = Generator { state: seed, for_rbpf };
    let mut program = vec![reg(MOV, 9, 1), imm(MOV, 8, 6)];
    (0..6).for_each(|register| program.extend(g.number(register)));
    (6..8).for_each(|register| program.extend(g.point(register)));

    let count = 1 + g.below(40) as usize;
    let (mut starts, mut jumps) = (Vec::new(), Vec::new());
    for position in 0..count {
        starts.push(program.len());
        if g.below(4) != 0 {
            program.extend(g.statement());
            continue;
        }
        let target = (position + g.below(12) as usize).saturating_sub(4).min(count);
        if target <= position {
            program.extend([slot(0x15, 8, 0, 2, 0), imm(SUB, 8, 1)]);
        }
        jumps.push((program.len(), target));
        program.push(g.jump());
    }
    starts.push(program.len());
    for (at, target) in jumps {
        program[at][2..4].copy_from_slice(&(starts[target] as i16 - at as i16 - 1).to_le_bytes());
    }

    (1..6).for_each(|register| program.extend([imm(MUL, 0, 1_000_003), reg(ADD, 0, register)]));
    for offset in (-280..-232).step_by(8) {
        program.extend([load(8, 1, 10, offset), imm(MUL, 0, 31), reg(ADD, 0, 1)]);
    }
    program.push(EXIT);
    Case { program: program.concat(), memory: (0..MEMORY_BYTES).map(|_| g.bits() as u8).collect() }
}

impl Generator {
    fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u8) -> u8 {
        (self.bits() % u64::from(limit)) as u8
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.below(choices.len() as u8))]
    }

    fn immediate(&mut self) -> i32 {
        let (small, any) = (i32::from(self.below(70)) - 4, self.bits() as i32);
        self.pick(&[small, small, small, any, 0, -1, 32, 0x7fff, 0x8000, i32::MAX, i32::MIN])
    }

    fn offset(&mut self) -> i16 {
        i16::from(self.below(32)) - 16
    }

    fn number(&mut self, to: u8) -> Vec<Slot> {
        match self.below(3) {
            0 => constant(to, self.bits() >> self.pick(&[0, 32])).into(),
            class => vec![slot(MOV | (1 + 3 * class), to, 0, 0, self.immediate())],
        }
    }

    /// Aims a pointer at the middle of the memory or of the stack.
    fn point(&mut self, to: u8) -> Vec<Slot> {
        let (base, middle) = self.pick(&[(9, 128), (9, 128), (10, -256)]);
        vec![reg(MOV, to, base), imm(ADD, to, middle + i32::from(self.offset()))]
    }

    /// The second operand: `(source bit, register, immediate)`.
    fn operand(&mut self) -> (u8, u8, i32) {
        if self.below(2) == 0 { (8, self.below(6), 0) } else { (0, 0, self.immediate()) }
    }

    fn jump(&mut self) -> Slot {
        let code = self.pick(&[0, 1, 2, 3, 4, 5, 6, 7, 0xa, 0xb, 0xc, 0xd]);
        let ((bit, source, immediate), class) = (self.operand(), self.pick(&[5, 6]));
        // rbpf does not sign-extend the immediate of an unsigned 64-bit comparison.
        let immediate = if self.for_rbpf && class == 5 && !matches!(code, 6 | 7 | 0xc | 0xd) {
            immediate & i32::MAX
        } else {
            immediate
        };
        match code {
            0 => slot(0x05, 0, 0, 0, 0),
            _ => slot(code << 4 | bit | class, self.below(6), source, 0, immediate),
        }
    }

    fn arithmetic(&mut self) -> Slot {
        let (code, class, to) = (self.below(14), self.pick(&[4, 7]), self.below(6));
        let (bit, source, immediate) = self.operand();
        let offset = match code {
            0x8 => return slot(0x80 | class, to, 0, 0, 0),
            0xd => {
                let opcode = self.pick(&[0xd4, 0xdc, if self.for_rbpf { 0xdc } else { 0xd7 }]);
                return slot(opcode, to, 0, 0, self.pick(&[16, 32, 64]));
            }
            _ if self.for_rbpf => 0,
            0x3 | 0x9 => self.pick(&[0, 1]),
            0xb if bit != 0 => self.pick(&[0, 0, 8, 16, if class == 7 { 32 } else { 0 }]),
            _ => 0,
        };
        slot(code << 4 | bit | class, to, source, offset, immediate)
    }

    fn statement(&mut self) -> Vec<Slot> {
        let (number, pointer, bytes) = (self.below(6), 6 + self.below(2), 1 << self.below(4));
        let (other, offset) = (13 - pointer, self.offset());
        let mask = slot(AND | self.pick(&[4, 7]), number, 0, 0, 15);
        match self.below(24) {
            0 => self.number(number),
            1 => self.point(pointer),
            2 => vec![reg(MOV, pointer, other)],
            3 => vec![imm(self.pick(&[ADD, SUB]), pointer, offset.into())],
            4 => vec![mask, reg(self.pick(&[ADD, ADD, SUB]), pointer, number)],
            5 => vec![mask, reg(MOV, other, number), reg(ADD, other, pointer)],
            6 => vec![mask, imm(SUB, number, 8), reg(ADD, pointer, number)],
            // A trip through memory hides where a pointer came from.
            7 => vec![store(8, 10, -8, pointer), load(8, other, 10, -8), slot(0x7a, 10, 0, -8, 0)],
            8..=10 => vec![load(bytes, number, pointer, offset)],
            11 => vec![store(bytes, pointer, offset, number)],
            12 => vec![slot(0x62 | size_bits(bytes), pointer, 0, offset, self.immediate())],
            // Near the ends of the memory, and sometimes past them.
            13 => vec![load(bytes, number, 9, self.pick(&[0, 7, 240, 248, 249]) - offset / 15)],
            14 if !self.for_rbpf => {
                vec![slot(0x81 | size_bits(bytes.min(4)), number, pointer, offset, 0)]
            }
            15 if !self.for_rbpf => {
                let update =
                    self.pick(&[0x00, 0x01, 0x40, 0x41, 0x50, 0x51, 0xa0, 0xa1, 0xe1, 0xf1]);
                let (base, middle) = self.pick(&[(9, 128), (10, -256)]);
                vec![slot(self.pick(&[0xc3, 0xdb]), base, number, middle + offset / 4 * 4, update)]
            }
            _ => match self.arithmetic() {
                // rbpf leaves the upper half alone after a 32-bit remainder by zero.
                remainder @ [0x94 | 0x9c, registers, ..] if self.for_rbpf => {
                    vec![slot(MOV | 0x0c, registers & 15, registers & 15, 0, 0), remainder]
                }
                other => vec![other],
            },
        }
    }
}
