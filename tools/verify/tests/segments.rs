//! Functions that are far larger than the workspace, from a front end that does nothing about that.

use rvjit::{
    Access, Builder, Callee, Condition, Config, Error, Operation, Place, Sandbox, SandboxPlace,
    Signature, Target, TrapCode, Type, Value,
};
use rvjit_emulator::{Stop, Testbed};

const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const WORKSPACE_BYTES: usize = 16 << 10;
const CODE_BYTES: usize = 4 << 20;

fn board(isa: &str) -> Testbed {
    let mut bed = Testbed::with_stack(Config::new(Target::parse(isa).unwrap()), 1 << 20).unwrap();
    bed.machine.set_instruction_limit(100_000_000);
    bed
}

/// The bytes of the function that `body` builds, and its result for `argument`.
fn run(
    bed: &mut Testbed,
    argument: u32,
    body: impl FnOnce(&mut Builder, Value),
) -> Result<(usize, u32), Error> {
    let mut buffers = bed.buffers(CODE_BYTES, WORKSPACE_BYTES).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    let x = b.param(0);
    body(&mut b, x);
    let compiled = b.finish()?;
    assert!(compiled.workspace_bytes() <= WORKSPACE_BYTES);
    Ok((
        compiled.code_bytes(),
        bed.call(compiled.address(), &UNARY, &[argument.into()]).unwrap()[0] as u32,
    ))
}

fn scramble(b: &mut Builder, value: Value, step: u32) -> Value {
    let (factor, addend) = (b.i32(5), b.i32(step.wrapping_mul(0x9e37_79b9) as i32));
    let product = b.mul(value, factor);
    b.xor(product, addend)
}

fn scrambled(value: u32, steps: std::ops::Range<u32>) -> u32 {
    steps.fold(value, |value, step| value.wrapping_mul(5) ^ step.wrapping_mul(0x9e37_79b9))
}

#[test]
fn values_from_the_start_outlast_many_cuts_and_unused_ones_a_few() {
    for isa in ["rv32imac", "rv64gc"] {
        let result = run(&mut board(isa), 77, |b, x| {
            let early = b.mul(x, x);
            let mut value = (0..4700).fold(x, |value, step| scramble(b, value, step));
            let unused = b.sub(value, x);
            for step in 4700..5000 {
                value = scramble(b, value, step);
            }
            let sum = [early, unused, x].into_iter().fold(value, |sum, term| b.add(sum, term));
            b.ret(&[sum]);
        });
        let expected =
            scrambled(77, 0..5000).wrapping_add(77 * 77).wrapping_add(scrambled(77, 0..4700));
        assert_eq!(result.unwrap().1, expected, "{isa}");
    }
}

/// Some count of steps puts the cut between asking for them and using them.
#[test]
fn old_values_that_were_just_given_again_outlast_a_cut() {
    const LARGE: u32 = 0x1234_5678;
    for steps in 50..450 {
        let result = run(&mut board("rv32imac"), 3, |b, x| {
            let (variable, start) =
                (b.variable(Type::I32), (0..30).fold(x, |it, step| scramble(b, it, step)));
            let marked = b.add(start, LARGE);
            b.set(variable, marked);
            let mut value = (30..steps).fold(marked, |value, step| scramble(b, value, step));
            for _ in 0..2 {
                let (old, constant) = (b.get(variable), b.i32(LARGE as i32));
                let difference = b.sub(old, constant);
                value = b.xor(value, difference);
            }
            b.ret(&[value]);
        });
        let expected = scrambled(scrambled(3, 0..30).wrapping_add(LARGE), 30..steps);
        assert_eq!(result.map(|it| it.1), Ok(expected), "{steps} steps");
    }
}

#[test]
fn a_value_that_was_dropped_asks_for_more_workspace() {
    let result = run(&mut board("rv32imac"), 1, |b, x| {
        let middle = (0..100).fold(x, |value, step| scramble(b, value, step));
        let last = (0..2000).fold(middle, |value, step| scramble(b, value, step));
        let sum = b.add(last, middle);
        b.ret(&[sum]);
    });
    assert_eq!(result, Err(Error::WorkspaceFull));
}

#[test]
fn a_handle_that_a_cut_did_not_keep_is_refused() {
    let result = run(&mut board("rv32imac"), 1, |b, x| {
        let square = b.mul(x, x);
        b.cut(|survivors| survivors.keep(x.to_bits()));
        let sum = b.add(x, square);
        b.ret(&[sum]);
    });
    assert_eq!(result, Err(Error::ForeignHandle(Operation::Binary(rvjit::Binary::Add))));
}

/// A front end's own numbers may look like the handles of what the builder made for itself.
#[test]
fn keeping_a_word_that_is_no_handle_changes_no_result() {
    let result = run(&mut board("rv32imac"), 1, |b, x| {
        let (slot, [default, first, second]) = (b.slot(4, 4), [(); 3].map(|()| b.label()));
        let pointer = b.slot_address(slot);
        b.store_aligned(pointer, 0, x);
        b.switch(x, &[first, second], default);
        for (label, result) in [(default, 10), (first, 11), (second, 12)] {
            b.bind(label);
            let result = b.i32(result);
            b.ret(&[result]);
        }
        b.cut(|survivors| (0..64).for_each(|word| survivors.keep(x.to_bits() + word)));
    });
    assert_eq!(result.unwrap().1, 12);
}

#[test]
fn a_loop_and_an_exit_reach_over_more_than_a_jump_can() {
    const STEPS: u32 = 110_000;
    for (argument, trips) in [(0, 0), (2, 2)] {
        let result = run(&mut board("rv32imac"), argument, |b, x| {
            let ([left, value], [head, end]) =
                ([(); 2].map(|()| b.variable(Type::I32)), [(); 2].map(|()| b.label()));
            b.set(left, x);
            b.bind(head);
            let (count, one) = (b.get(left), b.i32(1));
            b.branch_unless(count, end);
            let count = b.sub(count, one);
            b.set(left, count);
            for step in 0..STEPS {
                let old = b.get(value);
                let new = scramble(b, old, step);
                b.set(value, new);
            }
            b.jump(head);
            b.bind(end);
            let result = b.get(value);
            b.ret(&[result]);
        });
        let (bytes, result) = result.unwrap();
        assert!(bytes > 5 << 18, "{bytes}");
        assert_eq!(result, (0..trips).fold(0, |value, _| scrambled(value, 0..STEPS)));
    }
}

#[test]
fn a_switch_has_more_targets_than_one_segment() {
    const CASES: u32 = 500;
    for index in [0, 1, 255, CASES - 1, CASES] {
        let result = run(&mut board("rv32imac"), index, |b, x| {
            let labels: Vec<_> = (0..=CASES).map(|_| b.label()).collect();
            b.switch(x, &labels[..CASES as usize], labels[CASES as usize]);
            for (step, label) in (0..).zip(labels) {
                b.bind(label);
                let result = scramble(b, x, step);
                b.ret(&[result]);
            }
        });
        assert_eq!(result.unwrap().1, scrambled(index, index..index + 1));
    }
}

#[test]
fn a_later_segment_calls_the_start_of_its_function() {
    let mut bed = board("rv32imac");
    let mut buffers = bed.buffers(CODE_BYTES, WORKSPACE_BYTES).unwrap();
    let mut jit = buffers.jit();
    let id = jit.declare().unwrap();
    let mut b = jit.define(id, &UNARY);
    let (x, end) = (b.param(0), b.label());
    b.branch_unless(x, end);
    let value = (0..1000).fold(x, |value, step| scramble(&mut b, value, step));
    let one = b.i32(1);
    let less = b.sub(x, one);
    let inner = b.call(Callee::Function(id), &UNARY, &[less])[0];
    let sum = b.add(value, inner);
    b.ret(&[sum]);
    b.bind(end);
    b.ret(&[x]);
    let address = b.finish().unwrap().address();
    let expected = (1..=3).fold(0u32, |sum, x| sum.wrapping_add(scrambled(x, 0..1000)));
    assert_eq!(bed.call(address, &UNARY, &[3]).unwrap(), [u64::from(expected)]);
}

/// A misaligned access hands over to the careful path, which runs on into the next segments. One of
/// them has another relay, and one makes accesses that the careful path would take for the guest's.
#[test]
fn the_careful_path_crosses_cuts() {
    const OUTSIDE: TrapCode = TrapCode::new(9);
    let mut bed = board("rv32imac");
    let (guest, own) = (bed.machine.allocate(8192).unwrap(), bed.machine.allocate(8).unwrap());
    let mut buffers = bed.buffers(CODE_BYTES, WORKSPACE_BYTES).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    b.use_sandbox(&Sandbox::new(rvjit::Address::new(guest), 8192, OUTSIDE));
    let (x, far) = (b.param(0), b.label());
    b.store_sandboxed(Access::Whole, SandboxPlace::new(x, 0), x);
    b.branch_compare(Condition::Eq, x, x, far);
    b.cut(|survivors| {
        [x.to_bits(), far.to_bits()].into_iter().for_each(|bits| survivors.keep(bits))
    });
    let skipped = b.label();
    b.bind(skipped);
    let filler = (0..15_000).fold(x, |value, step| scramble(&mut b, value, step));
    b.ret(&[filler]);
    b.bind(far);
    let value = b.load_sandboxed(Type::I32, Access::Whole, SandboxPlace::new(x, 0));
    b.cut(|survivors| survivors.keep(value.to_bits()));
    let pointer = b.constant(Type::Ptr, own + 1);
    b.store(Access::Whole, Place::new(pointer), value);
    let result = b.load(Type::I32, Access::Whole, Place::new(pointer));
    b.ret(&[result]);
    let address = b.finish().unwrap().address();
    assert_eq!(bed.call(address, &UNARY, &[101]).unwrap(), [101]);
    assert!(matches!(bed.call(address, &UNARY, &[8189]), Err(Stop::Trap { code: OUTSIDE, .. })));
}

#[test]
fn a_trap_in_a_later_segment_has_its_position() {
    let config = Config::new(Target::parse("rv32imac").unwrap()).track_positions(true);
    let mut bed = Testbed::with_config(config).unwrap();
    let mut buffers = bed.buffers(CODE_BYTES, WORKSPACE_BYTES).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    let x = b.param(0);
    for step in 0..1000 {
        b.position(step + 7);
        let number = b.i32(step as i32);
        b.trap_compare(Condition::Eq, x, number, TrapCode::new(1));
    }
    b.ret(&[x]);
    let function = b.finish().unwrap().address();
    for step in [0, 400, 999] {
        let Err(Stop::Trap { address, .. }) = bed.call(function, &UNARY, &[step]) else {
            panic!("no trap")
        };
        assert_eq!(jit.trap_origin(address).unwrap().position, Some(step as u32 + 7));
    }
}

#[test]
fn a_cut_by_guess_leaves_nothing_of_its_own_in_the_workspace() {
    const STEPS: u32 = 15_000;
    let mut bed = board("rv32imac");
    let mut buffers = bed.buffers(CODE_BYTES, 6 << 10).unwrap();
    let mut jit = buffers.jit();
    let mut b = jit.function(&UNARY);
    let x = b.param(0);
    let value = (0..STEPS).fold(x, |value, step| scramble(&mut b, value, step));
    b.ret(&[value]);
    let result = bed.call(b.finish().unwrap().address(), &UNARY, &[3]).unwrap();
    assert_eq!(result[0] as u32, scrambled(3, 0..STEPS));
}
