//! Structs and small integers, from Rust to generated code and from there back to Rust.

use rvjit::abi::{CType, CValue};
use rvjit::{Access, Binary, Error, FunctionId, Jit, Place, Signature, Type};
use rvjit_firmware::or_refuse;

use crate::{CONFIG, Lent, check};

/// Small enough for two registers.
#[derive(Clone, Copy)]
#[repr(C)]
struct Sample {
    millivolts: i32,
    channel: u8,
}

/// Too large for registers, so it is returned through a hidden pointer.
#[derive(PartialEq, defmt::Format)]
#[repr(C)]
struct Reading {
    scaled: i64,
    channel: u8,
    is_negative: bool,
}

impl CValue for Sample {
    const C_TYPE: CType = CType::structure(&[i32::C_TYPE, u8::C_TYPE]);
}

impl CValue for Reading {
    const C_TYPE: CType = CType::structure(&[i64::C_TYPE, u8::C_TYPE, bool::C_TYPE]);
}

type Amplify = extern "C" fn(Sample, i8) -> Reading;

extern "C" fn amplify(sample: Sample, gain: i8) -> Reading {
    let scaled = i64::from(sample.millivolts) * i64::from(gain);
    Reading { scaled, channel: sample.channel, is_negative: scaled < 0 }
}

/// Halves the sample and doubles the gain, then calls [`amplify`].
fn compile(jit: &mut Jit) -> Result<FunctionId, Error> {
    let mut b = jit.function(&Signature::of::<Amplify>());
    let (sample, gain, one) = (b.param(0), b.param(1), b.i32(1));
    let millivolts = b.load(Type::I32, Access::Whole, Place::new(sample));
    let (halved, doubled) = (b.binary(Binary::ShrS, millivolts, one), b.add(gain, gain));
    b.store(Access::Whole, Place::new(sample), halved);
    let reading = b.call_c(amplify as Amplify, &[sample, doubled]);
    b.ret(&reading);
    Ok(b.finish()?.id())
}

#[inline(never)]
pub fn run(lent: &mut Lent) {
    defmt::println!("Passing structs both ways");
    let mut jit = lent.jit(CONFIG);
    let id = or_refuse(compile(&mut jit));
    // SAFETY: the code is for this core, outlives the calls, and touches only its arguments.
    let generated = or_refuse(unsafe { jit.c_function::<Amplify>(id) });
    let sample = Sample { millivolts: 2_000_000_001, channel: 7 };
    let halved = Sample { millivolts: sample.millivolts >> 1, ..sample };
    // The second gain no longer fits its byte when it is doubled.
    for gain in [3i8, 100] {
        check("reading", generated(sample, gain), amplify(halved, gain.wrapping_mul(2)));
    }
}
