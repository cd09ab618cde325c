//! CRC-32, table-driven and bit by bit.

use rvjit::Access::{U8, Whole};
use rvjit::Binary::{Add, And, ShrU, Sub, Xor};
use rvjit::Condition::Ne;
use rvjit::{Builder, Error, FunctionId, Jit, Value, Variable};

use crate::shorthand::{Shorthand, words};

const POLY: i32 = 0xedb8_8320_u32 as i32;
const SIZE: i32 = 4096;
const PASSES: i32 = 16;

fn shift_byte(b: &mut Builder, mut crc: Value) -> Value {
    for _ in 0..8 {
        let bit = b.op(And, crc, 1);
        let mask = b.op(Sub, 0, bit);
        let poly = b.op(And, mask, POLY);
        let rest = b.op(ShrU, crc, 1);
        crc = b.op(Xor, rest, poly);
    }
    crc
}

/// Inverts `crc`, passes it through `step` mixed with each byte, and inverts it again.
fn over_bytes(
    b: &mut Builder,
    crc: Variable,
    (start, len): (Value, Value),
    step: impl Fn(&mut Builder, Value) -> Value,
) {
    let (p, end) = (b.var(start), b.op(Add, start, len));
    b.update(crc, Xor, -1);
    let next = b.here();
    let byte = b.read(U8, p, 0);
    let mixed = b.op(Xor, crc, byte);
    let stepped = step(b, mixed);
    b.set(crc, stepped);
    b.update(p, Add, 1);
    b.when(p, Ne, end, next);
    b.update(crc, Xor, -1);
}

pub fn build(jit: &mut Jit) -> Result<FunctionId, Error> {
    let mut b = jit.function(&words(2, true));
    let (table, seed) = (b.param(0), b.param(1));
    let data = b.op(Add, table, 1024);

    let i = b.var(0);
    let next = b.here();
    let byte = b.get(i);
    let (entry, at) = (shift_byte(&mut b, byte), b.element(table, i));
    b.write(Whole, at, 0, entry);
    b.update(i, Add, 1);
    b.when(i, Ne, 256, next);

    let (rng, p, end) = (b.var(seed), b.var(data), b.op(Add, data, SIZE));
    let next = b.here();
    let random = b.next_random(rng);
    let byte = b.op(ShrU, random, 16);
    b.write(U8, p, 0, byte);
    b.update(p, Add, 1);
    b.when(p, Ne, end, next);

    let (crc, pass) = (b.var(0), b.var(0));
    let next = b.here();
    let short = b.op(And, crc, 15);
    let bytes = (data, b.op(Sub, SIZE, short));
    over_bytes(&mut b, crc, bytes, |b, mixed| {
        let index = b.op(And, mixed, 0xff);
        let at = b.element(table, index);
        let (entry, rest) = (b.read(Whole, at, 0), b.op(ShrU, crc, 8));
        b.op(Xor, entry, rest)
    });
    let (skip, short) = (b.op(And, crc, 1023), b.op(And, crc, 15));
    let bytes = (b.op(Add, data, skip), b.op(Sub, SIZE / 4, short));
    over_bytes(&mut b, crc, bytes, shift_byte);
    b.update(pass, Add, 1);
    b.when(pass, Ne, PASSES, next);
    b.give(crc);
    Ok(b.finish()?.id())
}
