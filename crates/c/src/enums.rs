//! The enums of the header. Functions take them as integers, since C can pass any number.

use rvjit::{Access, Atomic, Binary, Condition, Rounding, Type, Unary};

/// The type of a value.
#[repr(C)]
pub enum rvjit_type {
    RVJIT_I32,
    RVJIT_I64,
    RVJIT_F32,
    RVJIT_F64,
    RVJIT_PTR,
}

pub(crate) const TYPE: &[Type] = &[Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr];

/// How much a load or store moves, and how a load extends it.
#[repr(C)]
pub enum rvjit_access {
    RVJIT_WHOLE,
    RVJIT_S8,
    RVJIT_U8,
    RVJIT_S16,
    RVJIT_U16,
    RVJIT_S32,
    RVJIT_U32,
}

pub(crate) const ACCESS: &[Access] =
    &[Access::Whole, Access::S8, Access::U8, Access::S16, Access::U16, Access::S32, Access::U32];

/// A comparison: signed, unsigned or of floats.
#[repr(C)]
pub enum rvjit_condition {
    RVJIT_EQ,
    RVJIT_NE,
    RVJIT_LT_S,
    RVJIT_LE_S,
    RVJIT_GT_S,
    RVJIT_GE_S,
    RVJIT_LT_U,
    RVJIT_LE_U,
    RVJIT_GT_U,
    RVJIT_GE_U,
    RVJIT_FEQ,
    RVJIT_FNE,
    RVJIT_FLT,
    RVJIT_FLE,
    RVJIT_FGT,
    RVJIT_FGE,
}

pub(crate) const CONDITION: &[Condition] = &[
    Condition::Eq,
    Condition::Ne,
    Condition::LtS,
    Condition::LeS,
    Condition::GtS,
    Condition::GeS,
    Condition::LtU,
    Condition::LeU,
    Condition::GtU,
    Condition::GeU,
    Condition::FEq,
    Condition::FNe,
    Condition::FLt,
    Condition::FLe,
    Condition::FGt,
    Condition::FGe,
];

/// Which integer a float becomes: that of C's `rint` in its default mode, `trunc`, `floor` or `ceil`.
#[repr(C)]
pub enum rvjit_rounding {
    RVJIT_ROUND_NEAREST,
    RVJIT_ROUND_TRUNC,
    RVJIT_ROUND_FLOOR,
    RVJIT_ROUND_CEIL,
}

pub(crate) const ROUNDING: &[Rounding] =
    &[Rounding::Nearest, Rounding::Trunc, Rounding::Floor, Rounding::Ceil];

/// How `rvjit_atomic` combines a word with its operand.
#[repr(C)]
pub enum rvjit_atomic_op {
    RVJIT_ATOMIC_SWAP,
    RVJIT_ATOMIC_ADD,
    RVJIT_ATOMIC_AND,
    RVJIT_ATOMIC_OR,
    RVJIT_ATOMIC_XOR,
    RVJIT_ATOMIC_MIN_S,
    RVJIT_ATOMIC_MIN_U,
    RVJIT_ATOMIC_MAX_S,
    RVJIT_ATOMIC_MAX_U,
}

pub(crate) const ATOMIC: &[Atomic] = &[
    Atomic::Swap,
    Atomic::Add,
    Atomic::And,
    Atomic::Or,
    Atomic::Xor,
    Atomic::MinS,
    Atomic::MinU,
    Atomic::MaxS,
    Atomic::MaxU,
];

/// An operation on one value, as in `rvjit::Unary`.
#[repr(C)]
pub enum rvjit_unary_op {
    RVJIT_BYTE_SWAP,
    RVJIT_CLZ,
    RVJIT_CTZ,
    RVJIT_FABS,
    RVJIT_FCEIL,
    RVJIT_FFLOOR,
    RVJIT_FNEAREST,
    RVJIT_FNEG,
    RVJIT_FSQRT,
    RVJIT_F_TO_F32,
    RVJIT_F_TO_F64,
    RVJIT_F_TO_S32,
    RVJIT_F_TO_S64,
    RVJIT_F_TO_U32,
    RVJIT_F_TO_U64,
    RVJIT_FTRUNC,
    RVJIT_FROM_BITS,
    RVJIT_NEG,
    RVJIT_NOT,
    RVJIT_POPCOUNT,
    RVJIT_S_TO_F32,
    RVJIT_S_TO_F64,
    RVJIT_SEXT16,
    RVJIT_SEXT32,
    RVJIT_SEXT8,
    RVJIT_SEXT_I64,
    RVJIT_TO_BITS,
    RVJIT_TO_I32,
    RVJIT_U_TO_F32,
    RVJIT_U_TO_F64,
    RVJIT_ZEXT16,
    RVJIT_ZEXT32,
    RVJIT_ZEXT8,
    RVJIT_ZEXT_I64,
}

pub(crate) const UNARY: &[Unary] = &[
    Unary::ByteSwap,
    Unary::Clz,
    Unary::Ctz,
    Unary::FAbs,
    Unary::FCeil,
    Unary::FFloor,
    Unary::FNearest,
    Unary::FNeg,
    Unary::FSqrt,
    Unary::FToF32,
    Unary::FToF64,
    Unary::FToS32,
    Unary::FToS64,
    Unary::FToU32,
    Unary::FToU64,
    Unary::FTrunc,
    Unary::FromBits,
    Unary::Neg,
    Unary::Not,
    Unary::Popcount,
    Unary::SToF32,
    Unary::SToF64,
    Unary::Sext16,
    Unary::Sext32,
    Unary::Sext8,
    Unary::SextI64,
    Unary::ToBits,
    Unary::ToI32,
    Unary::UToF32,
    Unary::UToF64,
    Unary::Zext16,
    Unary::Zext32,
    Unary::Zext8,
    Unary::ZextI64,
];

/// An operation on two values, as in `rvjit::Binary`.
#[repr(C)]
pub enum rvjit_binary_op {
    RVJIT_ADD,
    RVJIT_ADD_OVERFLOWS_S,
    RVJIT_ADD_OVERFLOWS_U,
    RVJIT_AND,
    RVJIT_DIV_S,
    RVJIT_DIV_U,
    RVJIT_FADD,
    RVJIT_FCOPY_SIGN,
    RVJIT_FDIV,
    RVJIT_FMAX,
    RVJIT_FMIN,
    RVJIT_FMUL,
    RVJIT_FSUB,
    RVJIT_MAX_S,
    RVJIT_MAX_U,
    RVJIT_MIN_S,
    RVJIT_MIN_U,
    RVJIT_MUL,
    RVJIT_MUL_HIGH_S,
    RVJIT_MUL_HIGH_U,
    RVJIT_MUL_OVERFLOWS_S,
    RVJIT_MUL_OVERFLOWS_U,
    RVJIT_OR,
    RVJIT_REM_S,
    RVJIT_REM_U,
    RVJIT_ROTL,
    RVJIT_ROTR,
    RVJIT_SHL,
    RVJIT_SHR_S,
    RVJIT_SHR_U,
    RVJIT_SUB,
    RVJIT_SUB_OVERFLOWS_S,
    RVJIT_SUB_OVERFLOWS_U,
    RVJIT_XOR,
    RVJIT_FMIN_NUMBER,
    RVJIT_FMAX_NUMBER,
}

pub(crate) const BINARY: &[Binary] = &[
    Binary::Add,
    Binary::AddOverflowsS,
    Binary::AddOverflowsU,
    Binary::And,
    Binary::DivS,
    Binary::DivU,
    Binary::FAdd,
    Binary::FCopySign,
    Binary::FDiv,
    Binary::FMax,
    Binary::FMin,
    Binary::FMul,
    Binary::FSub,
    Binary::MaxS,
    Binary::MaxU,
    Binary::MinS,
    Binary::MinU,
    Binary::Mul,
    Binary::MulHighS,
    Binary::MulHighU,
    Binary::MulOverflowsS,
    Binary::MulOverflowsU,
    Binary::Or,
    Binary::RemS,
    Binary::RemU,
    Binary::Rotl,
    Binary::Rotr,
    Binary::Shl,
    Binary::ShrS,
    Binary::ShrU,
    Binary::Sub,
    Binary::SubOverflowsS,
    Binary::SubOverflowsU,
    Binary::Xor,
    Binary::FMinNumber,
    Binary::FMaxNumber,
];

// A new operation goes at the end of its enum and of its table.
const _: () = assert!(UNARY.len() == Unary::ALL.len() && BINARY.len() == Binary::ALL.len());
