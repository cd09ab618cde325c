//! An int8 dot product with `smaqa`: one instruction on a core with packed SIMD, and base
//! instructions on one without.

use std::error::Error;

use rvjit::{
    Access, Builder, Builtin, BuiltinError, Condition, Config, Place, Signature, Target, Type,
};
use rvjit_emulator::Testbed;

/// Takes two word-aligned vectors and the end of the first. Their length is a multiple of four.
const DOT: Signature = Signature::new(&[Type::Ptr; 3], &[Type::I32]);
const LENGTH: usize = 256;

fn dot(b: &mut Builder) -> Result<(), BuiltinError> {
    let (sum, again, end) = (b.variable(Type::I32), b.label(), b.param(2));
    let cursors = [0, 1].map(|index| {
        let (cursor, start) = (b.variable(Type::Ptr), b.param(index));
        b.set(cursor, start);
        cursor
    });
    b.bind(again);
    let [left, right] = cursors.map(|cursor| {
        let (at, four) = (b.get(cursor), b.i32(4));
        let word = b.load(Type::I32, Access::Whole, Place::new(at).aligned());
        let next = b.add(at, four);
        b.set(cursor, next);
        word
    });
    let old = b.get(sum);
    if let Some(new) = b.builtin(Builtin::SMAQA, &[old, left, right])? {
        b.set(sum, new);
    }
    let (at, total) = (b.get(cursors[0]), b.get(sum));
    b.branch_compare(Condition::Ne, at, end, again);
    b.ret(&[total]);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let bytes: Vec<u8> = (0..2 * LENGTH).map(|index| (index * index / 3) as u8).collect();
    let (left, right) = bytes.split_at(LENGTH);
    let expected: i32 =
        left.iter().zip(right).map(|(&a, &b)| i32::from(a as i8) * i32::from(b as i8)).sum();

    for isa in ["rv32imac_zp095b", "rv32imac"] {
        let mut board =
            Testbed::with_config(Config::new(Target::parse(isa)?).portable_builtins(true))?;
        let mut buffers = board.buffers(512, 4096)?;
        let mut jit = buffers.jit();
        let mut builder = jit.function(&DOT);
        dot(&mut builder)?;
        let function = builder.finish()?;

        let data = board.machine.load_data(&bytes)?;
        let middle = data + LENGTH as u64;
        let result = board.call(function.address(), &DOT, &[data, middle, middle])?[0] as i32;
        assert_eq!(result, expected);
        println!("{}", jit.listing(function.id()).ok_or("no listing")?);
        println!("{isa}: {result}, in {} instructions\n", board.machine.instructions());
    }
    Ok(())
}

#[test]
fn both_versions_give_the_sum() {
    main().unwrap();
}
