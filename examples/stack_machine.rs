//! Compiles a stack bytecode that has locals, jumps and calls into firmware.
//!
//! The operand stack exists only while compiling: it holds the builder's values, so pushes and pops
//! cost no instructions. At a jump and at its target the operands are in variables, one for each
//! depth, since paths that meet there have computed different values.

use rvjit::{Address, Binary, Builder, Callee, Label, Signature, Target, Type, Value, Variable};
use rvjit_emulator::Testbed;

const PROGRAM: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const PRINT: Signature = Signature::new(&[Type::I32], &[]);
const LOCALS: usize = 2;
const TARGETS: usize = 4;
/// The most operands that may be on the stack at a jump.
const CARRIED: usize = 2;

#[derive(Clone, Copy)]
enum Op {
    Push(i32),
    Load(usize),
    Store(usize),
    Apply(Binary),
    /// Where jumps land, and how many operands they bring. A bytecode that does not mark these
    /// needs a pass to find them: a label at every instruction would make slow code.
    Target(usize, usize),
    Jump(usize),
    JumpIfZero(usize),
    Print,
    Return,
}

/// Prints the Collatz sequence that follows local 0, and returns its length.
#[rustfmt::skip]
const COLLATZ: &[Op] = {
    use {Binary::*, Op::*};
    &[
        Target(0, 0), Load(0), Push(1), Apply(Sub), JumpIfZero(3),
        Load(0), Push(1), Apply(And), JumpIfZero(1),
        Load(0), Push(3), Apply(Mul), Push(1), Apply(Add), Jump(2),
        Target(1, 0), Load(0), Push(1), Apply(ShrU),
        Target(2, 1), Store(0), Load(0), Print,
        Load(1), Push(1), Apply(Add), Store(1), Jump(0),
        Target(3, 0), Load(1), Return,
    ]
};

fn push(b: &mut Builder, value: Value) {
    b.push(value.to_bits());
}

/// An empty stack gives what is no value, and `finish` then fails.
fn pop(b: &mut Builder) -> Value {
    Value::from_bits(b.pop().unwrap_or(0))
}

fn store_operands(b: &mut Builder, carried: &[Variable]) {
    for (depth, &variable) in carried[..b.stack_len()].iter().enumerate() {
        b.set(variable, Value::from_bits(b.stack_get(depth).unwrap_or(0)));
    }
}

fn load_operands(b: &mut Builder, carried: &[Variable]) {
    b.stack_truncate(0);
    for &variable in carried {
        let value = b.get(variable);
        push(b, value);
    }
}

/// The bytecode is trusted to keep its indices and depths in range.
fn translate(b: &mut Builder, bytecode: &[Op], print: Address) {
    let locals: [Variable; LOCALS] = core::array::from_fn(|_| b.variable(Type::I32));
    let carried: [Variable; CARRIED] = core::array::from_fn(|_| b.variable(Type::I32));
    let targets: [Label; TARGETS] = core::array::from_fn(|_| b.label());
    let argument = b.param(0);
    b.set(locals[0], argument);

    for &op in bytecode {
        match op {
            Op::Push(number) => {
                let value = b.i32(number);
                push(b, value);
            }
            Op::Load(local) => {
                let value = b.get(locals[local]);
                push(b, value);
            }
            Op::Store(local) => {
                let value = pop(b);
                b.set(locals[local], value);
            }
            Op::Apply(operation) => {
                let (right, left) = (pop(b), pop(b));
                let value = b.binary(operation, left, right);
                push(b, value);
            }
            Op::Target(target, depth) => {
                store_operands(b, &carried);
                b.bind(targets[target]);
                load_operands(b, &carried[..depth]);
            }
            Op::Jump(target) => {
                store_operands(b, &carried);
                b.jump(targets[target]);
            }
            Op::JumpIfZero(target) => {
                let condition = pop(b);
                store_operands(b, &carried);
                b.branch_unless(condition, targets[target]);
            }
            Op::Print => b.call_with_stack(Callee::Firmware(print), &PRINT),
            Op::Return => {
                let value = pop(b);
                b.ret(&[value]);
            }
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut board = Testbed::new(Target::RV32IMAC)?;
    let print = board.firmware(&PRINT, |_, arguments| {
        print!("{} ", arguments[0]);
        Ok(Vec::new())
    });
    let mut buffers = board.buffers(256, 4096)?;
    let mut jit = buffers.jit();
    let mut builder = jit.function(&PROGRAM);
    translate(&mut builder, COLLATZ, print);
    let function = builder.finish()?;

    println!("{}", jit.listing(function.id()).ok_or("no listing")?);
    let steps = board.call(function.address(), &PROGRAM, &[27])?[0];
    println!("in {steps} steps");
    let next = |&n: &u64| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    assert_eq!(steps as usize, std::iter::successors(Some(27), next).skip(1).count());
    Ok(())
}

#[test]
fn the_sequence_is_as_long_as_in_rust() {
    main().unwrap();
}
