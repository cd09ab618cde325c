//! What each operation means, in the plainest terms: 128-bit integers and the host's floats.
//!
//! Operands and results are bits, zero-extended from their width.

use rvjit::{Atomic, Binary, Condition, Rounding, Unary};

/// The low `width` bits of `number`.
pub fn wrap(number: i128, width: u32) -> u64 {
    (number & ((1 << width) - 1)) as u64
}

/// The low `width` bits of `bits`, read as a signed number.
pub fn signed(bits: u64, width: u32) -> i128 {
    i128::from(bits) << (128 - width) >> (128 - width)
}

/// Every `f32` is an `f64`, and rounding one `f64` operation on them again is exact.
fn float(bits: u64, width: u32) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

fn canonical(number: f64, width: u32) -> u64 {
    match (width, number.is_nan()) {
        (32, true) => 0x7fc0_0000,
        (32, false) => (number as f32).to_bits().into(),
        (_, true) => 0x7ff8_0000_0000_0000,
        (_, false) => number.to_bits(),
    }
}

pub fn unary(op: Unary, a: u64, width: u32) -> u64 {
    use Unary::*;
    let (s, x, sign) = (signed(a, width), float(a, width), 1 << (width - 1));
    match op {
        Neg => wrap(-s, width),
        Not => wrap(!s, width),
        Clz => (a.leading_zeros() - (64 - width)).into(),
        Ctz => a.trailing_zeros().min(width).into(),
        Popcount => a.count_ones().into(),
        ByteSwap => a.swap_bytes() >> (64 - width),
        Sext8 => wrap(signed(a, 8), width),
        Sext16 => wrap(signed(a, 16), width),
        Sext32 => wrap(signed(a, 32), width),
        Zext8 => wrap(s, 8),
        Zext16 => wrap(s, 16),
        Zext32 | ToI32 => wrap(s, 32),
        SextI64 => wrap(s, 64),
        ZextI64 | FromBits | ToBits => a,
        SToF32 => (s as f32).to_bits().into(),
        UToF32 => (a as f32).to_bits().into(),
        SToF64 => (s as f64).to_bits(),
        UToF64 => (a as f64).to_bits(),
        FNeg => a ^ sign,
        FAbs => a & !sign,
        FSqrt => canonical(x.sqrt(), width),
        FCeil => canonical(x.ceil(), width),
        FFloor => canonical(x.floor(), width),
        FTrunc => canonical(x.trunc(), width),
        FNearest => canonical(x.round_ties_even(), width),
        FToS32 => wrap((x as i32).into(), 32),
        FToU32 => (x as u32).into(),
        FToS64 => x as i64 as u64,
        FToU64 => x as u64,
        FToF32 if width == 32 => a,
        FToF64 if width == 64 => a,
        FToF32 => canonical(x, 32),
        FToF64 => canonical(x, 64),
        _ => panic!("the interpreter has no meaning for `{}`", op.name()),
    }
}

pub fn binary(op: Binary, a: u64, b: u64, width: u32) -> u64 {
    use Binary::*;
    let (sa, sb, ua, ub) = (signed(a, width), signed(b, width), i128::from(a), i128::from(b));
    let product = u128::from(a) * u128::from(b);
    let amount = (b % u64::from(width)) as u32;
    let overflows_signed = |exact: i128| i128::from(signed(wrap(exact, width), width) != exact);
    let exact = match op {
        Add => ua + ub,
        Sub => ua - ub,
        Mul => sa * sb,
        MulHighS => (sa * sb) >> width,
        MulHighU => (product >> width) as i128,
        DivS => sa.checked_div(sb).unwrap_or(-1),
        DivU => ua.checked_div(ub).unwrap_or(-1),
        RemS => sa.checked_rem(sb).unwrap_or(sa),
        RemU => ua.checked_rem(ub).unwrap_or(ua),
        And => ua & ub,
        Or => ua | ub,
        Xor => ua ^ ub,
        Shl => ua << amount,
        ShrS => sa >> amount,
        ShrU => ua >> amount,
        Rotl => ua << amount | ua >> (width - amount),
        Rotr => ua >> amount | ua << (width - amount),
        MinS => sa.min(sb),
        MinU => ua.min(ub),
        MaxS => sa.max(sb),
        MaxU => ua.max(ub),
        AddOverflowsS => overflows_signed(sa + sb),
        SubOverflowsS => overflows_signed(sa - sb),
        MulOverflowsS => overflows_signed(sa * sb),
        AddOverflowsU => (ua + ub) >> width,
        SubOverflowsU => (ua < ub).into(),
        MulOverflowsU => (product >> width != 0).into(),
        _ => return float_binary(op, a, b, width),
    };
    wrap(exact, width)
}

fn float_binary(op: Binary, a: u64, b: u64, width: u32) -> u64 {
    use Binary::*;
    let (x, y, sign) = (float(a, width), float(b, width), 1 << (width - 1));
    let exact = match op {
        FCopySign => return a & !sign | b & sign,
        FAdd => x + y,
        FSub => x - y,
        FMul => x * y,
        FDiv => x / y,
        FMin | FMax if x.is_nan() || y.is_nan() => f64::NAN,
        FMinNumber | FMaxNumber if x.is_nan() => y,
        FMinNumber | FMaxNumber if y.is_nan() => x,
        FMin | FMinNumber => std::cmp::min_by(x, y, f64::total_cmp),
        FMax | FMaxNumber => std::cmp::max_by(x, y, f64::total_cmp),
        _ => panic!("the interpreter has no meaning for `{}`", op.name()),
    };
    canonical(exact, width)
}

pub fn mul_add(operands: [u64; 3], width: u32) -> u64 {
    let [x, y, z] = operands.map(|bits| float(bits, width));
    // Here rounding twice would not be exact.
    let single = || (x as f32).mul_add(y as f32, z as f32).into();
    canonical(if width == 32 { single() } else { x.mul_add(y, z) }, width)
}

/// The operation that rounds as a conversion does.
pub fn to_whole(rounding: Rounding) -> Unary {
    match rounding {
        Rounding::Nearest => Unary::FNearest,
        Rounding::Trunc => Unary::FTrunc,
        Rounding::Floor => Unary::FFloor,
        Rounding::Ceil => Unary::FCeil,
        _ => panic!("the interpreter has no meaning for {rounding:?}"),
    }
}

pub fn compare(condition: Condition, a: u64, b: u64, width: u32) -> bool {
    use Condition::*;
    let (sa, sb, x, y) = (signed(a, width), signed(b, width), float(a, width), float(b, width));
    match condition {
        Eq => a == b,
        Ne => a != b,
        LtS => sa < sb,
        LeS => sa <= sb,
        GtS => sa > sb,
        GeS => sa >= sb,
        LtU => a < b,
        LeU => a <= b,
        GtU => a > b,
        GeU => a >= b,
        FEq => x == y,
        FNe => x != y,
        FLt => x < y,
        FLe => x <= y,
        FGt => x > y,
        FGe => x >= y,
        _ => panic!("the interpreter has no meaning for `{}`", condition.name()),
    }
}

/// The word that an atomic leaves in memory.
pub fn atomic(op: Atomic, old: u64, operand: u64, width: u32) -> u64 {
    let op = match op {
        Atomic::Swap => return operand,
        Atomic::Add => Binary::Add,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
        Atomic::MinS => Binary::MinS,
        Atomic::MinU => Binary::MinU,
        Atomic::MaxS => Binary::MaxS,
        Atomic::MaxU => Binary::MaxU,
        _ => panic!("the interpreter has no meaning for {op:?}"),
    };
    binary(op, old, operand, width)
}
