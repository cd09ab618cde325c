//! Float arithmetic on bits, by the host's floats. A solver sees only that each is a function.

use super::primitive::{Bits, ones, signed};

/// Each rounds to the nearest, and gives the canonical NaN for any NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatPrimitive {
    Add,
    Sub,
    Mul,
    Div,
    Sqrt,
    MulAdd,
    Convert,
    FromSigned,
    /// Rounds in the mode that its second operand has, numbered as in instructions, and saturates.
    ToSigned,
}

/// Every `f32` is an `f64`, and rounding one `f64` operation on two of them again is exact.
fn float((bits, width): Bits) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

impl FloatPrimitive {
    pub(crate) fn evaluate(self, width: u32, operands: &[Bits]) -> Bits {
        let operand = |n: usize| float(operands[n]);
        let number = match self {
            FloatPrimitive::Add => operand(0) + operand(1),
            FloatPrimitive::Sub => operand(0) - operand(1),
            FloatPrimitive::Mul => operand(0) * operand(1),
            FloatPrimitive::Div => operand(0) / operand(1),
            FloatPrimitive::Sqrt => operand(0).sqrt(),
            FloatPrimitive::MulAdd if width == 32 => {
                (operand(0) as f32).mul_add(operand(1) as f32, operand(2) as f32).into()
            }
            FloatPrimitive::MulAdd => operand(0).mul_add(operand(1), operand(2)),
            FloatPrimitive::Convert => operand(0),
            FloatPrimitive::FromSigned if width == 32 => (signed(operands[0]) as f32).into(),
            FloatPrimitive::FromSigned => signed(operands[0]) as f64,
            FloatPrimitive::ToSigned => {
                let ways = [f64::round_ties_even, f64::trunc, f64::floor, f64::ceil];
                let whole = ways[operands[1].0 as usize % ways.len()](operand(0));
                let largest = ones(width - 1) as i128;
                return ((whole as i128).clamp(!largest, largest) as u128 & ones(width), width);
            }
        };
        let bits = match (width, number.is_nan()) {
            (32, true) => 0x7fc0_0000,
            (32, false) => (number as f32).to_bits().into(),
            (_, true) => 0x7ff8_0000_0000_0000,
            (_, false) => number.to_bits(),
        };
        (bits.into(), width)
    }
}
