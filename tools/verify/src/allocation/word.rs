//! As much of the encoding as the checker needs, taken from the ISA manuals and not from `spec/`.

pub const RETURN_ADDRESS: u8 = 1;
pub const STACK_POINTER: u8 = 2;
pub const SCRATCH: u8 = 6;
const FIRST_FLOAT: u8 = 32;

/// The lowest bits of the register fields.
pub const RD: u8 = 7;
const RS1: u8 = 15;
const RS2: u8 = 20;
const RS3: u8 = 27;

const LOAD: u32 = 0x03;
const LOAD_FLOAT: u32 = 0x07;
const FENCE: u32 = 0x0f;
const OP_IMMEDIATE: u32 = 0x13;
const OP_IMMEDIATE_WORD: u32 = 0x1b;
const STORE: u32 = 0x23;
const STORE_FLOAT: u32 = 0x27;
const OP: u32 = 0x33;
const LUI: u32 = 0x37;
const OP_WORD: u32 = 0x3b;
const FUSED: [u32; 4] = [0x43, 0x47, 0x4b, 0x4f];
const OP_FLOAT: u32 = 0x53;
const BRANCH: u32 = 0x63;
const JALR: u32 = 0x67;
const JAL: u32 = 0x6f;
/// The packed-SIMD drafts use one or the other.
const PACKED: [u32; 2] = [0x77, 0x7f];
const MRET: u32 = 0x3020_0073;

/// What `fli.s` loads.
#[rustfmt::skip]
const LISTED_SINGLES: [f32; 32] = [
    -1.0, f32::MIN_POSITIVE, 1.0 / 65536.0, 1.0 / 32768.0, 1.0 / 256.0, 1.0 / 128.0, 0.0625, 0.125,
    0.25, 0.3125, 0.375, 0.4375, 0.5, 0.625, 0.75, 0.875, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0,
    8.0, 16.0, 128.0, 256.0, 32768.0, 65536.0, f32::INFINITY, f32::from_bits(0x7fc0_0000),
];

/// What decides which registers an instruction names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Core {
    pub is_rv64: bool,
    pub has_zfinx: bool,
}

/// A 32-bit instruction. Registers are numbered from `x0` at 0 and from `f0` at 32.
#[derive(Clone, Copy, Debug)]
pub struct Word(pub u32);

/// The instructions that an allocator writes to move values about.
pub enum Meaning {
    Copy {
        from: u8,
    },
    Constant(i64),
    /// `narrow` sums are sign-extended from 32 bits.
    AddImmediate {
        from: u8,
        addend: i64,
        narrow: bool,
    },
    Add {
        left: u8,
        right: u8,
        narrow: bool,
    },
    /// Sets one bit, or shifts left: the ways to finish a constant.
    OnConstant {
        from: u8,
        apply: fn(i64, u32) -> i64,
        amount: u32,
    },
    Load {
        base: u8,
        offset: i64,
        bytes: i64,
    },
    Store {
        from: u8,
        base: u8,
        offset: i64,
        bytes: i64,
    },
    Other,
}

impl Word {
    fn opcode(self) -> u32 {
        self.0 & 0x7f
    }

    pub fn funct3(self) -> u32 {
        self.0 >> 12 & 7
    }

    pub fn register(self, field: u8, is_float: bool) -> u8 {
        (self.0 >> field & 31) as u8 + if is_float { FIRST_FLOAT } else { 0 }
    }

    pub fn rs1(self) -> u8 {
        self.register(RS1, false)
    }

    pub fn rs2(self) -> u8 {
        self.register(RS2, false)
    }

    /// The instruction, or what `cm.push`, `cm.pop` or `cm.popret` stands for.
    pub fn expanded(self, is_rv64: bool) -> Vec<Self> {
        if self.0 & 3 == 3 {
            return vec![self];
        }
        const LISTED: [u32; 13] = [1, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];
        let count = match self.0 >> 4 & 15 {
            15 => LISTED.len(),
            list => list as usize - 3,
        };
        let (bytes, width, sp) =
            if is_rv64 { (8, 3 << 12, 2 << 15) } else { (4, 2 << 12, 2 << 15) };
        let frame = (count as u32 * bytes).next_multiple_of(16) + 16 * (self.0 >> 2 & 3);
        let move_stack = |by: u32| Self(by << 20 | sp | 2 << 7 | OP_IMMEDIATE);
        let places = LISTED[..count]
            .iter()
            .rev()
            .zip(1..)
            .map(|(&register, nth)| (register, frame - nth * bytes));
        let store = |(register, at): (u32, u32)| {
            Self((at >> 5) << 25 | register << 20 | sp | width | (at & 31) << 7 | STORE)
        };
        let load = |(register, at): (u32, u32)| Self(at << 20 | sp | width | register << 7 | LOAD);
        match self.0 >> 9 & 3 {
            0 => [move_stack(frame.wrapping_neg())].into_iter().chain(places.map(store)).collect(),
            kind => places
                .map(load)
                .chain([move_stack(frame)])
                .chain((kind == 3).then_some(Self(1 << 15 | JALR)))
                .collect(),
        }
    }

    pub fn transfers_control(self) -> bool {
        matches!(self.opcode(), JAL | JALR) || self.0 == MRET
    }

    /// The fields that name an even register and the one after it.
    pub fn pair_fields(self, core: Core) -> &'static [u8] {
        let funct7 = self.0 >> 25;
        match (self.opcode(), self.funct3()) {
            _ if core.is_rv64 => return &[],
            (LOAD, 3) => return &[RD],
            (STORE, 3) => return &[RS2],
            _ if core.has_zfinx && self.computes_floats() => return self.double_fields(),
            _ => {}
        }
        match (PACKED.contains(&self.opcode()), self.funct3(), funct7) {
            // smul16 and its relatives; wext, wexti
            (true, 0, 0x50..0x60) if funct7 & 2 == 0 => &[RD],
            (true, 0, 0x67 | 0x6f) => &[RS1],
            // smal; add64, sub64 and their relatives; products into 64 bits
            (true, 1, 0x2f) => &[RD, RS1],
            (true, 1, 0x40..=0x61) if funct7 & 7 < 2 => &[RD, RS1, RS2],
            (true, 1, 0x40..0x60 | 0x70 | 0x78) if funct7 & 7 < 7 => &[RD],
            _ => &[],
        }
    }

    fn computes_floats(self) -> bool {
        self.opcode() == OP_FLOAT || FUSED.contains(&self.opcode())
    }

    /// The fields in which a float instruction has doubles.
    fn double_fields(self) -> &'static [u8] {
        let is_double = self.0 >> 25 & 3 == 1;
        match (self.opcode(), self.0 >> 27, is_double) {
            // From double to single.
            (OP_FLOAT, 0x08, false) => &[RS1],
            (.., false) => &[],
            // From single or from an integer; to an integer; a comparison; the square root.
            (OP_FLOAT, 0x08 | 0x1a, _) => &[RD],
            (OP_FLOAT, 0x18, _) => &[RS1],
            (OP_FLOAT, 0x14, _) => &[RS1, RS2],
            (OP_FLOAT, 0x0b, _) => &[RD, RS1],
            (OP_FLOAT, ..) => &[RD, RS1, RS2],
            _ => &[RD, RS1, RS2, RS3],
        }
    }

    /// The register that it writes, or the first of a pair.
    pub fn destination(self, core: Core) -> Option<u8> {
        let is_float = match self.opcode() {
            STORE | STORE_FLOAT | BRANCH | FENCE => return None,
            _ if core.has_zfinx => false,
            LOAD_FLOAT => true,
            fused if FUSED.contains(&fused) => true,
            // Comparisons, conversions to integers, and moves to integer registers.
            OP_FLOAT => !matches!(self.0 >> 27, 0x14 | 0x18 | 0x1c),
            _ => false,
        };
        Some(self.register(RD, is_float)).filter(|&register| register != 0)
    }

    pub fn meaning(self) -> Meaning {
        let (from, immediate, bytes) =
            (self.rs1(), i64::from(self.0 as i32 >> 20), 1 << (self.funct3() & 3));
        let (narrow, amount) =
            (matches!(self.opcode(), OP_WORD | OP_IMMEDIATE_WORD), self.0 >> 20 & 63);
        match (self.opcode(), self.funct3(), self.0 >> 25) {
            (LUI, ..) => Meaning::Constant((self.0 as i32 & !0xfff).into()),
            (OP_IMMEDIATE, 0, _) if immediate == 0 => Meaning::Copy { from },
            (OP_IMMEDIATE | OP_IMMEDIATE_WORD, 0, _) => {
                Meaning::AddImmediate { from, addend: immediate, narrow }
            }
            (OP_IMMEDIATE, 1, 0 | 1) => {
                Meaning::OnConstant { from, apply: |number, by| number << by, amount }
            }
            (OP_IMMEDIATE, 1, 0x14 | 0x15) => {
                Meaning::OnConstant { from, apply: |number, bit| number | 1 << bit, amount }
            }
            (OP | OP_WORD, 0, 0) => Meaning::Add { left: from, right: self.rs2(), narrow },
            (OP_FLOAT, 0, 0x10 | 0x11) if from == self.rs2() => {
                Meaning::Copy { from: from + FIRST_FLOAT }
            }
            (OP_FLOAT, 0, 0x78) if self.rs2() == 1 => {
                Meaning::Constant((LISTED_SINGLES[usize::from(from)].to_bits() as i32).into())
            }
            // A move or a conversion of `x0` to a float register.
            (OP_FLOAT, _, 0x68 | 0x69 | 0x78 | 0x79) if from == 0 => Meaning::Constant(0),
            (OP_FLOAT, 0, 0x78) => Meaning::Copy { from },
            (LOAD | LOAD_FLOAT, ..) => Meaning::Load { base: from, offset: immediate, bytes },
            (STORE | STORE_FLOAT, ..) => Meaning::Store {
                from: self.register(RS2, self.opcode() == STORE_FLOAT),
                base: from,
                offset: immediate & !31 | i64::from(self.0 >> 7 & 31),
                bytes,
            },
            _ => Meaning::Other,
        }
    }
}
