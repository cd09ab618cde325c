//! A register machine whose scripts are the body of a loop, with an interpreter and a compiler.

use rvjit::{Binary, Condition, Error, ExternFn, FunctionId, Jit, Type};

use crate::Unary;

const REGISTERS: usize = 4;
const RESULT: usize = 0;
/// Counts the rounds down to 1. The other registers start at zero.
const COUNTER: usize = 1;
const POLYNOMIAL: u32 = 0xedb8_8320;

#[derive(Clone, Copy)]
pub enum Step {
    Constant { to: usize, value: u32 },
    And { to: usize, from: usize },
    Xor { to: usize, from: usize },
    Subtract { to: usize, from: usize },
    Halve { to: usize },
}

pub type Script = &'static [Step];

/// Mixes the counter into the result, and shifts one bit out of that.
pub const CRC32: Script = &[
    Step::Xor { to: RESULT, from: COUNTER },
    Step::Constant { to: 2, value: 1 },
    Step::And { to: 2, from: RESULT },
    Step::Constant { to: 3, value: 0 },
    Step::Subtract { to: 3, from: 2 },
    Step::Constant { to: 2, value: POLYNOMIAL },
    Step::And { to: 2, from: 3 },
    Step::Halve { to: RESULT },
    Step::Xor { to: RESULT, from: 2 },
];

pub fn crc32_in_rust(rounds: u32) -> u32 {
    let (mut crc, mut counter) = (0, rounds);
    while counter != 0 {
        crc ^= counter;
        crc = crc >> 1 ^ POLYNOMIAL & (crc & 1).wrapping_neg();
        counter -= 1;
    }
    crc
}

pub fn interpret(script: Script, rounds: u32) -> u32 {
    let mut r = [0; REGISTERS];
    r[COUNTER] = rounds;
    while r[COUNTER] != 0 {
        for &step in script {
            match step {
                Step::Constant { to, value } => r[to] = value,
                Step::And { to, from } => r[to] &= r[from],
                Step::Xor { to, from } => r[to] ^= r[from],
                Step::Subtract { to, from } => r[to] = r[to].wrapping_sub(r[from]),
                Step::Halve { to } => r[to] >>= 1,
            }
        }
        r[COUNTER] -= 1;
    }
    r[RESULT]
}

/// The function takes the number of rounds, which is at least one.
pub fn compile(script: Script, jit: &mut Jit) -> Result<FunctionId, Error> {
    let mut b = jit.function(&Unary::SIGNATURE);
    let r = [(); REGISTERS].map(|()| b.variable(Type::I32));
    let (rounds, again) = (b.param(0), b.label());
    b.set(r[COUNTER], rounds);
    b.bind(again);
    for &step in script {
        let (operation, to, right) = match step {
            Step::Constant { to, value } => {
                let value = b.i32(value as i32);
                b.set(r[to], value);
                continue;
            }
            Step::And { to, from } => (Binary::And, to, b.get(r[from])),
            Step::Xor { to, from } => (Binary::Xor, to, b.get(r[from])),
            Step::Subtract { to, from } => (Binary::Sub, to, b.get(r[from])),
            Step::Halve { to } => (Binary::ShrU, to, b.i32(1)),
        };
        let left = b.get(r[to]);
        let value = b.binary(operation, left, right);
        b.set(r[to], value);
    }
    let (counter, zero, one) = (b.get(r[COUNTER]), b.i32(0), b.i32(1));
    let left = b.sub(counter, one);
    b.set(r[COUNTER], left);
    b.branch_compare(Condition::Ne, left, zero, again);
    let result = b.get(r[RESULT]);
    b.ret(&[result]);
    Ok(b.finish()?.id())
}
