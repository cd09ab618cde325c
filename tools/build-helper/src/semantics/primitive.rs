// The functions of SMT-LIB's bit vectors, on up to 128 bits. The build also copies this file into
// the code that runs a vendor's instructions, so it uses nothing but `core`.

/// A number, and how many bits it has.
pub(crate) type Bits = (u128, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Primitive {
    Add,
    Sub,
    Mul,
    /// Unsigned. Dividing by zero gives all ones.
    Div,
    And,
    Or,
    Xor,
    /// The amount of a shift is not reduced.
    Shl,
    Lshr,
    Ashr,
    /// A comparison gives one bit.
    Eq,
    Ult,
    Slt,
    /// The second operand if the one bit of the first is set, else the third.
    If,
    /// The high part comes first.
    Concat,
    /// The bits from this one up.
    Extract(u32),
    SignExtend,
}

pub(crate) fn ones(width: u32) -> u128 {
    !u128::MAX.unbounded_shl(width)
}

pub(crate) fn signed((value, width): Bits) -> i128 {
    (value as i128) << (128 - width) >> (128 - width)
}

impl Primitive {
    /// The result, which has `width` bits.
    pub(crate) fn evaluate(self, width: u32, operands: &[Bits]) -> Bits {
        let operand = |n: usize| operands.get(n).copied().unwrap_or((0, 1));
        let (a, b) = (operand(0), operand(1));
        let amount = b.0.min(128) as u32;
        let value = match self {
            Primitive::Add => a.0.wrapping_add(b.0),
            Primitive::Sub => a.0.wrapping_sub(b.0),
            Primitive::Mul => a.0.wrapping_mul(b.0),
            Primitive::Div => a.0.checked_div(b.0).unwrap_or(u128::MAX),
            Primitive::And => a.0 & b.0,
            Primitive::Or => a.0 | b.0,
            Primitive::Xor => a.0 ^ b.0,
            Primitive::Shl => a.0.unbounded_shl(amount),
            Primitive::Lshr => a.0.unbounded_shr(amount),
            Primitive::Ashr => signed(a).unbounded_shr(amount) as u128,
            Primitive::Eq => (a.0 == b.0).into(),
            Primitive::Ult => (a.0 < b.0).into(),
            Primitive::Slt => (signed(a) < signed(b)).into(),
            Primitive::If => operand(if a.0 != 0 { 1 } else { 2 }).0,
            Primitive::Concat => a.0 << b.1 | b.0,
            Primitive::Extract(low) => a.0 >> low,
            Primitive::SignExtend => signed(a) as u128,
        };
        (value & ones(width), width)
    }
}
