//! Instructions that compute one number from others.

use super::stack::{Class, UNKNOWN};
use super::{Mode, Translator};
use crate::error::{Checked, Problem, require};
use crate::opcode;
use crate::trap::Trap;
use Operation::{Arithmetic, Compare, Divide, IsZero, Map, Truncate};
use rvjit::Binary::*;
use rvjit::Condition::*;
use rvjit::Type::{F32, F64, I32, I64};
use rvjit::Unary::*;
use rvjit::{Binary, Condition, Type, Unary, Value};

#[derive(Clone, Copy)]
#[repr(align(2))]
enum Operation {
    Arithmetic(Binary),
    Compare(Condition),
    /// A division or remainder, which can trap.
    Divide(Binary),
    IsZero,
    Map(Unary),
    /// A conversion from float to integer that traps instead of saturating.
    Truncate(Unary),
}

impl Operation {
    /// The type of its result, for operands of type `ty`.
    #[inline(always)]
    fn result(self, ty: Type) -> Type {
        match self {
            Compare(_) | IsZero => I32,
            Arithmetic(_) | Divide(_) => ty,
            Map(unary) | Truncate(unary) => match (unary, ty) {
                (ToI32 | FToS32 | FToU32, _) | (ToBits, F32) => I32,
                (SextI64 | ZextI64 | FToS64 | FToU64 | ToBits, _) => I64,
                (SToF32 | UToF32 | FToF32, _) | (FromBits, I32) => F32,
                (SToF64 | UToF64 | FToF64 | FromBits, _) => F64,
                _ => ty,
            },
        }
    }
}

/// The operands' type and the operation, by opcode from `FIRST_NUMERIC`.
#[rustfmt::skip]
static OPERATIONS: [(Type, Operation); 128] = [
    // 0x45
    (I32, IsZero), (I32, Compare(Eq)), (I32, Compare(Ne)),
    (I32, Compare(LtS)), (I32, Compare(LtU)), (I32, Compare(GtS)), (I32, Compare(GtU)),
    (I32, Compare(LeS)), (I32, Compare(LeU)), (I32, Compare(GeS)), (I32, Compare(GeU)),
    // 0x50
    (I64, IsZero), (I64, Compare(Eq)), (I64, Compare(Ne)),
    (I64, Compare(LtS)), (I64, Compare(LtU)), (I64, Compare(GtS)), (I64, Compare(GtU)),
    (I64, Compare(LeS)), (I64, Compare(LeU)), (I64, Compare(GeS)), (I64, Compare(GeU)),
    // 0x5b
    (F32, Compare(FEq)), (F32, Compare(FNe)), (F32, Compare(FLt)),
    (F32, Compare(FGt)), (F32, Compare(FLe)), (F32, Compare(FGe)),
    // 0x61
    (F64, Compare(FEq)), (F64, Compare(FNe)), (F64, Compare(FLt)),
    (F64, Compare(FGt)), (F64, Compare(FLe)), (F64, Compare(FGe)),
    // 0x67
    (I32, Map(Clz)), (I32, Map(Ctz)), (I32, Map(Popcount)),
    (I32, Arithmetic(Add)), (I32, Arithmetic(Sub)), (I32, Arithmetic(Mul)),
    (I32, Divide(DivS)), (I32, Divide(DivU)), (I32, Divide(RemS)), (I32, Divide(RemU)),
    (I32, Arithmetic(And)), (I32, Arithmetic(Or)), (I32, Arithmetic(Xor)),
    (I32, Arithmetic(Shl)), (I32, Arithmetic(ShrS)), (I32, Arithmetic(ShrU)),
    (I32, Arithmetic(Rotl)), (I32, Arithmetic(Rotr)),
    // 0x79
    (I64, Map(Clz)), (I64, Map(Ctz)), (I64, Map(Popcount)),
    (I64, Arithmetic(Add)), (I64, Arithmetic(Sub)), (I64, Arithmetic(Mul)),
    (I64, Divide(DivS)), (I64, Divide(DivU)), (I64, Divide(RemS)), (I64, Divide(RemU)),
    (I64, Arithmetic(And)), (I64, Arithmetic(Or)), (I64, Arithmetic(Xor)),
    (I64, Arithmetic(Shl)), (I64, Arithmetic(ShrS)), (I64, Arithmetic(ShrU)),
    (I64, Arithmetic(Rotl)), (I64, Arithmetic(Rotr)),
    // 0x8b
    (F32, Map(FAbs)), (F32, Map(FNeg)), (F32, Map(FCeil)), (F32, Map(FFloor)),
    (F32, Map(FTrunc)), (F32, Map(FNearest)), (F32, Map(FSqrt)),
    (F32, Arithmetic(FAdd)), (F32, Arithmetic(FSub)), (F32, Arithmetic(FMul)),
    (F32, Arithmetic(FDiv)), (F32, Arithmetic(FMin)), (F32, Arithmetic(FMax)),
    (F32, Arithmetic(FCopySign)),
    // 0x99
    (F64, Map(FAbs)), (F64, Map(FNeg)), (F64, Map(FCeil)), (F64, Map(FFloor)),
    (F64, Map(FTrunc)), (F64, Map(FNearest)), (F64, Map(FSqrt)),
    (F64, Arithmetic(FAdd)), (F64, Arithmetic(FSub)), (F64, Arithmetic(FMul)),
    (F64, Arithmetic(FDiv)), (F64, Arithmetic(FMin)), (F64, Arithmetic(FMax)),
    (F64, Arithmetic(FCopySign)),
    // 0xa7
    (I64, Map(ToI32)),
    (F32, Truncate(FToS32)), (F32, Truncate(FToU32)), (F64, Truncate(FToS32)), (F64, Truncate(FToU32)),
    (I32, Map(SextI64)), (I32, Map(ZextI64)),
    (F32, Truncate(FToS64)), (F32, Truncate(FToU64)), (F64, Truncate(FToS64)), (F64, Truncate(FToU64)),
    // 0xb2
    (I32, Map(SToF32)), (I32, Map(UToF32)), (I64, Map(SToF32)), (I64, Map(UToF32)), (F64, Map(FToF32)),
    (I32, Map(SToF64)), (I32, Map(UToF64)), (I64, Map(SToF64)), (I64, Map(UToF64)), (F32, Map(FToF64)),
    // 0xbc
    (F32, Map(ToBits)), (F64, Map(ToBits)), (I32, Map(FromBits)), (I64, Map(FromBits)),
    // 0xc0
    (I32, Map(Sext8)), (I32, Map(Sext16)), (I64, Map(Sext8)), (I64, Map(Sext16)), (I64, Map(Sext32)),
];

/// The operand's type and the conversion, by number after the prefix.
#[rustfmt::skip]
const SATURATING: [(Type, Unary); 8] = [
    (F32, FToS32), (F32, FToU32), (F64, FToS32), (F64, FToU32),
    (F32, FToS64), (F32, FToU64), (F64, FToS64), (F64, FToU64),
];

const TWO_31: f64 = (1u64 << 31) as f64;
const TWO_32: f64 = 2.0 * TWO_31;
const TWO_63: f64 = (1u64 << 63) as f64;
const TWO_64: f64 = 2.0 * TWO_63;

/// The floats nearest to zero, below it and above it, that are out of a conversion's range.
/// The rows are for `FToS32`, `FToU32`, `FToS64` and `FToU64`.
const F32_OUTSIDE: [[f32; 2]; 4] = [
    [(-TWO_31 as f32).next_down(), TWO_31 as f32],
    [-1.0, TWO_32 as f32],
    [(-TWO_63 as f32).next_down(), TWO_63 as f32],
    [-1.0, TWO_64 as f32],
];
const F64_OUTSIDE: [[f64; 2]; 4] =
    [[-TWO_31 - 1.0, TWO_31], [-1.0, TWO_32], [(-TWO_63).next_down(), TWO_63], [-1.0, TWO_64]];

fn operation_of(opcode: u8) -> Option<&'static (Type, Operation)> {
    OPERATIONS.get(usize::from(opcode).wrapping_sub(opcode::FIRST_NUMERIC.into()))
}

/// How many operands a numeric instruction takes.
pub(crate) fn numeric_operands(opcode: u8) -> usize {
    match operation_of(opcode) {
        Some((_, Compare(_) | Arithmetic(_) | Divide(_))) => 2,
        _ => 1,
    }
}

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    pub(super) fn numeric(&mut self, opcode: u8) -> Checked {
        let &(ty, operation) = operation_of(opcode).ok_or(Problem::BadOpcode)?;
        let last = self.pop_often(ty)?;
        let first = match operation {
            Compare(_) | Arithmetic(_) | Divide(_) => self.pop_often(ty)?,
            IsZero | Map(_) | Truncate(_) => last,
        };
        self.give(operation.result(ty), |this| match operation {
            Compare(condition) => this.b.compare(condition, first, last),
            Arithmetic(binary) | Divide(binary) => {
                if let Divide(_) = operation {
                    this.check_division(binary, first, last);
                }
                this.b.binary(binary, first, last)
            }
            IsZero => {
                let zero = this.b.constant(ty, 0);
                this.b.compare(Eq, last, zero)
            }
            Map(unary) | Truncate(unary) => {
                if let Truncate(_) = operation {
                    this.check_conversion(unary, last);
                }
                this.b.unary(unary, last)
            }
        });
        Ok(())
    }

    fn check_division(&mut self, division: Binary, dividend: Value, divisor: Value) {
        self.mark_position();
        let ty = divisor.ty();
        let all_ones = if ty == I32 { u32::MAX.into() } else { u64::MAX };
        let known = self.b.as_constant(divisor);
        if known.is_none_or(|known| known == 0) {
            self.trap_if_constant(Eq, divisor, 0, Trap::DivideByZero);
        }
        if division == DivS && known.is_none_or(|known| known == all_ones) {
            // Zero only for the most negative number divided by -1.
            let most_negative = self.b.constant(ty, all_ones ^ all_ones >> 1);
            let other_dividend = self.b.xor(dividend, most_negative);
            let other_divisor = self.b.unary(Not, divisor);
            let either = self.b.or(other_dividend, other_divisor);
            self.trap_if_constant(Eq, either, 0, Trap::IntegerOverflow);
        }
    }

    /// Compares the float's bits, since comparing floats is a call on most of these cores. As
    /// signed integers, positive floats are in order and above all negative ones. As unsigned
    /// integers, negative floats are in order of size and above all positive ones.
    fn check_conversion(&mut self, conversion: Unary, float: Value) {
        self.mark_position();
        let (single, double) = match conversion {
            FToS32 => (&F32_OUTSIDE[0], &F64_OUTSIDE[0]),
            FToU32 => (&F32_OUTSIDE[1], &F64_OUTSIDE[1]),
            FToS64 => (&F32_OUTSIDE[2], &F64_OUTSIDE[2]),
            _ => (&F32_OUTSIDE[3], &F64_OUTSIDE[3]),
        };
        let (infinity, below, above) = if float.ty() == F32 {
            let bits = |float: f32| u64::from(float.to_bits());
            (bits(f32::INFINITY), bits(single[0]), bits(single[1]))
        } else {
            (f64::INFINITY.to_bits(), double[0].to_bits(), double[1].to_bits())
        };
        let bits = self.b.unary(ToBits, float);
        let magnitude = self.b.unary(FAbs, float);
        let magnitude = self.b.unary(ToBits, magnitude);
        self.trap_if_constant(GtU, magnitude, infinity, Trap::InvalidConversion);
        self.trap_if_constant(GeS, bits, above, Trap::IntegerOverflow);
        self.trap_if_constant(GeU, bits, below, Trap::IntegerOverflow);
    }

    pub(super) fn saturating_conversion(&mut self, number: u32) -> Checked {
        let &(ty, conversion) = SATURATING.get(number as usize).ok_or(Problem::BadOpcode)?;
        let float = self.pop(ty)?;
        self.give(Map(conversion).result(ty), |this| this.b.unary(conversion, float));
        Ok(())
    }

    pub(super) fn select(&mut self) -> Checked {
        let condition = self.pop(I32)?;
        let second = self.pop_any()?;
        require(!Class::of(second).is_reference(), Problem::TypeMismatch)?;
        if second == UNKNOWN {
            let first = self.pop_any()?;
            require(!Class::of(first).is_reference(), Problem::TypeMismatch)?;
            self.push_word(first);
        } else {
            let second = Value::from_bits(second);
            let first = self.pop(second.ty())?;
            self.give(second.ty(), |this| this.b.select(condition, first, second));
        }
        Ok(())
    }
}
