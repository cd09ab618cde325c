//! The decoded form of an instruction.
//!
//! Invariant (sign-extended registers): on RV32 an integer register holds its 32 bits sign-extended
//! to 64. So RV32's `add` decodes as RV64's `addw`, and most operations serve both widths.

use crate::atomic::Atomic;
use crate::float::FloatOp;

/// Computes a result from two operands. The executor sign-extends it on RV32.
pub(crate) type Function = fn(u64, u64) -> u64;

/// Stands for `x0` as a destination, so that writing needs no test.
pub(crate) const DISCARD: u8 = 64;

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub op: Op,
    /// Indices into the register file, where floats start at 32.
    pub rd: u8,
    pub rs1: u8,
    pub rs2: u8,
    pub length: u8,
    /// The immediate; the whole word for operations that can turn out illegal as they run.
    pub imm: i32,
}

/// Frequent operations have a variant each; the rest carry their function.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Op {
    AddImm,
    AndImm,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Mul,
    WithRegister(Function),
    WithImmediate(Function),
    Auipc,
    Jal,
    Jalr,
    Beq,
    Bne,
    Blt,
    Bge,
    Bltu,
    Bgeu,
    Lb,
    Lbu,
    Lh,
    Lhu,
    Lw,
    Lwu,
    Ld,
    Flh,
    Flw,
    Sb,
    Sh,
    Sw,
    Sd,
    Nop,
    Rare(Rare),
}

/// Operations that run outside the main loop's `match`.
#[derive(Clone, Copy)]
pub(crate) enum Rare {
    Float(FloatOp),
    /// With the size of the access in bytes.
    Atomic(Atomic, u8),
    /// Zilsd's `ld` and `sd`.
    LoadPair,
    StorePair,
    /// `cm.jt`, or `cm.jalt` if `rd` is `ra`; `imm` is the index.
    TableJump,
    Csr,
    Packed,
    FenceI,
    ZeroBlock,
    Ecall,
    Ebreak,
    Mret,
    /// `cm.push` of this many registers; `imm` is the frame size.
    Push(u8),
    Pop {
        count: u8,
        zero_a0: bool,
        ret: bool,
    },
    /// `cm.mvsa01`, to `rs1` and `rs2`.
    SaveArguments,
    /// `cm.mva01s`, from `rs1` and `rs2`.
    LoadArguments,
    /// An index into the machine's custom instructions.
    Custom(u32),
}

impl Instruction {
    pub fn bare(op: Op, imm: i32, length: u8) -> Self {
        Self { op, rd: DISCARD, rs1: 0, rs2: 0, length, imm }
    }
}
