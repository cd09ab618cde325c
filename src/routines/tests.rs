//! Every routine against the host's hardware.

extern crate std;

use std::vec::Vec;

use super::{Routine, Routines};
use crate::Address;

fn bits32(value: f32) -> u64 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits().into() }
}

fn bits64(value: f64) -> u64 {
    if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() }
}

fn extreme(a: f64, b: f64, lesser: bool) -> f64 {
    match a.total_cmp(&b).is_lt() == lesser {
        _ if a.is_nan() || b.is_nan() => f64::NAN,
        true => a,
        false => b,
    }
}

fn on_the_host(routine: Routine, a: u64, b: u64) -> u64 {
    use Routine::*;
    let (a32, b32) = (a as u32, b as u32);
    let (s, t) = (f32::from_bits(a32), f32::from_bits(b32));
    let (d, e) = (f64::from_bits(a), f64::from_bits(b));
    match routine {
        AddF32 => bits32(s + t),
        SubF32 => bits32(s - t),
        MulF32 => bits32(s * t),
        DivF32 => bits32(s / t),
        MinF32 => bits32(extreme(s.into(), t.into(), true) as f32),
        MaxF32 => bits32(extreme(s.into(), t.into(), false) as f32),
        SqrtF32 => bits32(s.sqrt()),
        CeilF32 => bits32(s.ceil()),
        FloorF32 => bits32(s.floor()),
        TruncF32 => bits32(s.trunc()),
        NearestF32 => bits32(s.round_ties_even()),
        EqF32 => (s == t).into(),
        LtF32 => (s < t).into(),
        LeF32 => (s <= t).into(),
        AddF64 => bits64(d + e),
        SubF64 => bits64(d - e),
        MulF64 => bits64(d * e),
        DivF64 => bits64(d / e),
        MinF64 => bits64(extreme(d, e, true)),
        MaxF64 => bits64(extreme(d, e, false)),
        SqrtF64 => bits64(d.sqrt()),
        CeilF64 => bits64(d.ceil()),
        FloorF64 => bits64(d.floor()),
        TruncF64 => bits64(d.trunc()),
        NearestF64 => bits64(d.round_ties_even()),
        EqF64 => (d == e).into(),
        LtF64 => (d < e).into(),
        LeF64 => (d <= e).into(),
        F32ToS32 => (s as i32 as u32).into(),
        F32ToU32 => (s as u32).into(),
        F32ToS64 => s as i64 as u64,
        F32ToU64 => s as u64,
        F64ToS32 => (d as i32 as u32).into(),
        F64ToU32 => (d as u32).into(),
        F64ToS64 => d as i64 as u64,
        F64ToU64 => d as u64,
        S32ToF32 => bits32(a as i32 as f32),
        U32ToF32 => bits32(a32 as f32),
        S64ToF32 => bits32(a as i64 as f32),
        U64ToF32 => bits32(a as f32),
        S32ToF64 => bits64((a as i32).into()),
        U32ToF64 => bits64(a32.into()),
        S64ToF64 => bits64(a as i64 as f64),
        U64ToF64 => bits64(a as f64),
        F32ToF64 => bits64(s.into()),
        F64ToF32 => bits32(d as f32),
        MulAddF32 => bits32(s.mul_add(t, 0.0)),
        MulAddF64 => bits64(d.mul_add(e, 0.0)),
        Mul64 => (u128::from(a) * u128::from(b)) as u64,
        MulHighU64 => ((u128::from(a) * u128::from(b)) >> 64) as u64,
        DivS64 | DivU64 if b == 0 => u64::MAX,
        RemS64 | RemU64 if b == 0 => a,
        DivS64 => (a as i64).wrapping_div(b as i64) as u64,
        DivU64 => a / b,
        RemS64 => (a as i64).wrapping_rem(b as i64) as u64,
        RemU64 => a % b,
        Mul32 => a * b % (1 << 32),
        MulHighU32 => a * b / (1 << 32),
        DivS32 | DivU32 if b == 0 => u32::MAX.into(),
        RemS32 | RemU32 if b == 0 => a,
        DivS32 => ((a as i32).wrapping_div(b as i32) as u32).into(),
        DivU32 => a / b,
        RemS32 => ((a as i32).wrapping_rem(b as i32) as u32).into(),
        RemU32 => a % b,
    }
}

fn check(routine: Routine, a: u64, b: u64) {
    let mask = u64::MAX >> (64 - 8 * routine.parameter_bytes()[0]);
    let (a, b) = (a & mask, b & mask);
    let (got, expected) = (routine.evaluate(a, b), on_the_host(routine, a, b));
    assert!(got == expected, "{routine:?}({a:#x}, {b:#x}) is {got:#x}, not {expected:#x}");
}

/// Both signs of floats around each boundary that rounding or conversion cares about.
fn edges(bytes: u8) -> Vec<u64> {
    let (fraction, bias) = if bytes == 4 { (23, 127) } else { (52, 1023) };
    let near_one = [-64, -25, -2, -1, 0, 1, 22, 23, 30, 31, 32, 51, 52, 63, 64].map(|e| bias + e);
    let exponents = [0, 1, 2, fraction, bias / 2, 2 * bias, 2 * bias + 1];
    let (ones, half) = ((1 << fraction) - 1, 1 << (fraction - 1));
    let mut edges = Vec::new();
    for exponent in exponents.into_iter().chain(near_one) {
        for digits in [0, 1, half, half + 1, ones] {
            let bits = (exponent as u64) << fraction | digits;
            edges.extend([bits, bits | 1 << (8 * bytes - 1)]);
        }
    }
    edges
}

#[test]
fn edge_operands_agree_with_the_host() {
    for &routine in Routine::ALL {
        let edges = edges(routine.parameter_bytes()[0]);
        let seconds = if routine.parameter_bytes().len() > 1 { &edges[..] } else { &[0] };
        for &a in &edges {
            seconds.iter().for_each(|&b| check(routine, a, b));
        }
    }
}

fn check_mul_add(a: u64, b: u64, c: u64) {
    let [s, t, u] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
    let [d, e, f] = [a, b, c].map(f64::from_bits);
    for (routine, expected) in [
        (Routine::MulAddF32, bits32(s.mul_add(t, u))),
        (Routine::MulAddF64, bits64(d.mul_add(e, f))),
    ] {
        assert_eq!(routine.evaluate_on([a, b, c]), expected, "{routine:?} {a:#x} {b:#x} {c:#x}");
    }
}

/// The rounded product and its neighbours, taken away, leave only what a fused operation keeps.
fn check_cancellation(a: u64, b: u64, step: u64) {
    for (product, sign) in [(Routine::MulF32, 1 << 31), (Routine::MulF64, 1 << 63)] {
        let product = on_the_host(product, a, b);
        check_mul_add(a, b, (product ^ sign).wrapping_add(step));
        check_mul_add(a, b, product.wrapping_sub(step));
    }
}

#[test]
fn fused_edge_operands_agree_with_the_host() {
    for edges in [edges(4), edges(8)] {
        for (first, &a) in edges.iter().enumerate() {
            for (second, &b) in edges.iter().enumerate() {
                check_cancellation(a, b, 0);
                let some = edges.iter().skip((first + 7 * second) % 37).step_by(37);
                some.for_each(|&c| check_mul_add(a, b, c));
            }
        }
    }
}

/// `RVJIT_ROUTINE_ROUNDS` sets the number of operand pairs, for a longer run.
#[test]
fn random_operands_agree_with_the_host() {
    let rounds = std::env::var("RVJIT_ROUTINE_ROUNDS").map_or(100_000, |n| n.parse().unwrap());
    let mut state = 0x243f_6a88_85a3_08d3_u64;
    let mut random = move || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        state
    };
    // Runs of equal bits make the ties, carries and wrong digit guesses that even bits never do.
    let mut operand = move || match random() % 4 {
        0 => random(),
        1 => random() >> (random() % 64),
        2 => random() << (random() % 64),
        _ => (0..random() % 7).fold(0, |bits, _| bits ^ u64::MAX >> (random() % 64)),
    };
    for round in 0..rounds {
        let a = operand();
        let b = if round % 4 == 0 { a ^ operand() >> (round / 4 % 64) } else { operand() };
        Routine::ALL.iter().for_each(|&routine| check(routine, a, b));
        check_mul_add(a, b, operand());
        check_cancellation(a, b, operand() >> (round % 64));
        let multiple = b.wrapping_mul(a >> (round % 64));
        check(Routine::DivU64, multiple, b);
        check(Routine::DivU64, multiple.wrapping_sub(1), b);
    }
}

#[test]
#[ignore = "takes over ten minutes in release mode"]
fn every_single_word_operand_agrees_with_the_host() {
    for &routine in Routine::ALL.iter().filter(|routine| routine.parameter_bytes() == [4]) {
        (0..1 << 32).for_each(|a| check(routine, a, 0));
    }
}

#[test]
fn a_table_has_its_routines_in_order() {
    let table = Routines::with_base(Address::new(0x1000));
    for (index, &routine) in Routine::ALL.iter().enumerate() {
        assert_eq!(table.address(routine), Some(Address::new(0x1000 + 4 * index as u64)));
        assert_eq!(Routines::none().address(routine), None);
    }
}
