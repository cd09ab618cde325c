//! Large and awkward functions: their workspace grows in step with them, and limits are errors.
//! `tests/conformance growth` counts the instructions that compiling such shapes takes.

use rvjit::{
    Access, Builder, Callee, Compiled, Condition, Error, Limit, Place, Signature, Target, TrapCode,
    Type, Value,
};
use rvjit_emulator::Testbed;

const SIGNATURE: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const ARGUMENT: u32 = 37;

/// Builds a function of a given size from its parameter, and says what it returns for `ARGUMENT`.
type Shape = fn(&mut Builder, Value, u32) -> u32;

/// With the smaller of the two sizes that each is built at.
const SHAPES: &[(&str, u32, Shape)] = &[
    ("straight line", 800, straight_line),
    ("branches in a row", 200, branches_in_a_row),
    ("nested branches", 200, nested_branches),
    ("nested loops", 100, nested_loops),
    ("live variables", 100, live_variables),
    ("live values", 200, live_values),
    ("switch", 200, switch),
    ("traps", 200, traps),
    ("backward chain", 200, backward_chain),
];

fn plus(b: &mut Builder, value: Value, step: u32) -> Value {
    let step = b.i32(step as i32);
    b.add(value, step)
}

fn increase(b: &mut Builder, variable: rvjit::Variable, step: u32) {
    let value = b.get(variable);
    let value = plus(b, value, step);
    b.set(variable, value);
}

fn return_variable(b: &mut Builder, variable: rvjit::Variable) {
    let value = b.get(variable);
    b.ret(&[value]);
}

fn is(b: &mut Builder, condition: Condition, value: Value, constant: u32) -> Value {
    let constant = b.i32(constant as i32);
    b.compare(condition, value, constant)
}

fn straight_line(b: &mut Builder, x: Value, size: u32) -> u32 {
    let result = (0..size).fold(x, |value, step| {
        let product = b.mul(value, x);
        plus(b, product, step % 1000)
    });
    b.ret(&[result]);
    (0..size).fold(ARGUMENT, |value, step| value.wrapping_mul(ARGUMENT).wrapping_add(step % 1000))
}

fn branches_in_a_row(b: &mut Builder, x: Value, size: u32) -> u32 {
    let sum = b.variable(Type::I32);
    for step in 0..size {
        let (skip, taken) = (b.label(), is(b, Condition::LtU, x, step % 100));
        b.branch_if(taken, skip);
        increase(b, sum, 1);
        b.bind(skip);
    }
    return_variable(b, sum);
    (0..size).filter(|step| ARGUMENT >= step % 100).count() as u32
}

fn nested_branches(b: &mut Builder, x: Value, size: u32) -> u32 {
    let sum = b.variable(Type::I32);
    let ends: Vec<_> = (0..size).map(|_| b.label()).collect();
    for (step, &end) in (0..).zip(&ends) {
        let taken = is(b, Condition::Eq, x, step % 100);
        b.branch_if(taken, end);
    }
    for &end in ends.iter().rev() {
        increase(b, sum, 1);
        b.bind(end);
    }
    return_variable(b, sum);
    ARGUMENT
}

fn nested_loops(b: &mut Builder, x: Value, size: u32) -> u32 {
    let sum = b.variable(Type::I32);
    let headers: Vec<_> = (0..size).map(|_| b.label()).collect();
    for &header in &headers {
        b.bind(header);
        increase(b, sum, 1);
    }
    for &header in headers.iter().rev() {
        let so_far = b.get(sum);
        let again = b.compare(Condition::LtU, so_far, x);
        b.branch_if(again, header);
    }
    return_variable(b, sum);
    size
}

fn live_variables(b: &mut Builder, x: Value, size: u32) -> u32 {
    let variables: Vec<_> = (0..size).map(|_| b.variable(Type::I32)).collect();
    let again = b.label();
    b.bind(again);
    for &variable in &variables {
        let (skip, so_far) = (b.label(), b.get(variable));
        let full = b.compare(Condition::GeU, so_far, x);
        b.branch_if(full, skip);
        increase(b, variable, 1);
        b.bind(skip);
    }
    let first = b.get(variables[0]);
    let more = b.compare(Condition::LtU, first, x);
    b.branch_if(more, again);
    let sum = variables.iter().fold(x, |sum, &variable| {
        let value = b.get(variable);
        b.add(sum, value)
    });
    b.ret(&[sum]);
    (size + 1) * ARGUMENT
}

fn live_values(b: &mut Builder, x: Value, size: u32) -> u32 {
    let slot = b.slot(4, 4);
    let place = Place::new(b.slot_address(slot)).aligned().volatile();
    b.store(Access::Whole, place, x);
    let values: Vec<_> = (0..size).map(|_| b.load(Type::I32, Access::Whole, place)).collect();
    let sum = values.into_iter().fold(x, |sum, value| b.add(sum, value));
    b.ret(&[sum]);
    (size + 1) * ARGUMENT
}

fn switch(b: &mut Builder, x: Value, size: u32) -> u32 {
    let (sum, end) = (b.variable(Type::I32), b.label());
    let cases: Vec<_> = (0..size).map(|_| b.label()).collect();
    b.switch(x, &cases, end);
    for (step, &case) in (0..).zip(&cases) {
        b.bind(case);
        increase(b, sum, step % 1000);
        b.jump(end);
    }
    b.bind(end);
    return_variable(b, sum);
    ARGUMENT
}

fn traps(b: &mut Builder, x: Value, size: u32) -> u32 {
    let last = (0..size).fold(x, |value, step| {
        let next = b.mul(value, x);
        let outside = is(b, Condition::GtU, next, u32::MAX - 1);
        b.trap_if(outside, TrapCode::new(1 + (step % 40) as u8));
        next
    });
    b.ret(&[last]);
    ARGUMENT.wrapping_pow(size + 1)
}

/// Blocks that run in the reverse of their layout, the worst order for an analysis that iterates.
fn backward_chain(b: &mut Builder, x: Value, size: u32) -> u32 {
    let sum = b.variable(Type::I32);
    let blocks: Vec<_> = (0..=size).map(|_| b.label()).collect();
    b.jump(blocks[size as usize]);
    b.bind(blocks[0]);
    let total = b.get(sum);
    let result = b.add(total, x);
    b.ret(&[result]);
    for pair in blocks.windows(2) {
        b.bind(pair[1]);
        increase(b, sum, 1);
        b.jump(pair[0]);
    }
    size + ARGUMENT
}

/// Compiles what `body` builds and, if that works, checks its result.
fn compile(isa: &str, body: impl Fn(&mut Builder, Value) -> u32) -> Result<Compiled, Error> {
    let mut bed = Testbed::new(Target::parse(isa).unwrap()).unwrap();
    let mut buffers = bed.buffers(4 << 20, 4 << 20).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&SIGNATURE);
    let x = b.param(0);
    let expected = body(&mut b, x);
    let compiled = b.finish()?;
    assert_eq!(
        bed.call(compiled.address(), &SIGNATURE, &[ARGUMENT.into()]).unwrap(),
        [expected.into()]
    );
    Ok(compiled)
}

#[test]
fn ten_times_the_function_takes_at_most_twelve_times_the_workspace() {
    for isa in ["rv32imac", "rv64gc"] {
        for &(name, size, shape) in SHAPES {
            let [small, large] = [size, 10 * size]
                .map(|size| compile(isa, |b, x| shape(b, x, size)).expect(name).workspace_bytes());
            assert!(large <= 12 * small, "{name} on {isa}: from {small} to {large} bytes");
        }
    }
}

#[test]
fn limits_are_errors_and_what_is_below_them_works() {
    let error = |body: fn(&mut Builder, Value) -> u32| compile("rv32imac", body).err();
    // These take more than one segment.
    assert_eq!(error(|b, x| straight_line(b, x, 31_000)), None);
    assert_eq!(error(|b, x| switch(b, x, 31_000)), None);
    assert_eq!(error(|b, x| switch(b, x, 70_000)), Some(Error::Limit(Limit::Operations)));
    assert_eq!(error(|b, x| live_variables(b, x, 31_000)), Some(Error::Limit(Limit::Operations)));

    let huge_slots = |b: &mut Builder, x| {
        for size in [1 << 24, u32::MAX] {
            b.slot(size, 4);
        }
        straight_line(b, x, 1)
    };
    assert_eq!(error(huge_slots), Some(Error::Limit(Limit::FrameSize)));

    let many_arguments = |b: &mut Builder, x| {
        b.call(
            Callee::Firmware(0x1000.into()),
            &Signature::new(&[Type::I32; 1000], &[]),
            &[x; 1000],
        );
        straight_line(b, x, 1)
    };
    assert_eq!(error(many_arguments), Some(Error::Limit(Limit::Arguments)));
}
