//! Forward and mutual calls, replacing, and compiles that fail.

use crate::*;
use rvjit::LinkError;

#[test]
fn functions_call_each_other_with_near_and_far_stubs() {
    for code_bytes in [4096, 2 << 20] {
        let (mut bed, mut jit) = board_with(config(), code_bytes);
        let (even, odd) = (jit.declare().unwrap(), jit.declare().unwrap());
        for (id, other, at_zero) in [(even, odd, 1), (odd, even, 0)] {
            let body = |b: &mut Builder, n| {
                let (more, answer) = (b.label(), b.i32(at_zero));
                b.branch_if(n, more);
                b.ret(&[answer]);
                b.bind(more);
                let less = plus(-1)(b, n);
                call(b, Callee::Function(other), less)
            };
            define(&mut jit, id, body).unwrap();
        }
        assert_eq!([10, 7].map(|n| run(&mut bed, &jit, even, n)), [1, 0]);
    }
}

#[test]
fn a_stub_reaches_past_the_range_of_a_jump() {
    let (mut bed, mut jit) = board_with(config(), 2 << 20);
    jit.set_workspace(vec![0; 256 * 1024].leak()).unwrap();
    let late = jit.declare().unwrap();
    let early = function(&mut jit, twice(late));
    while jit.memory().used() < 1_100_000 {
        function(&mut jit, |b, x| {
            let label = b.label();
            b.begin_switch(x, 2000, label);
            (0..2000).for_each(|_| b.case(label));
            b.bind(label);
            x
        });
    }
    define(&mut jit, late, plus(1)).unwrap();
    assert_eq!(run(&mut bed, &jit, early, 20), 42);
}

#[test]
fn a_declaration_takes_no_code_and_only_a_called_one_must_be_defined() {
    let (_, mut jit) = board();
    let (_unused, called) = (jit.declare().unwrap(), jit.declare().unwrap());
    assert_eq!((jit.memory().used(), jit.check_complete()), (0, Ok(())));
    function(&mut jit, twice(called));
    assert_eq!(jit.check_complete(), Err(LinkError::Undefined(called).into()));
    assert_eq!(jit.address(called), None);
    define(&mut jit, called, plus(1)).unwrap();
    assert_eq!(jit.check_complete(), Ok(()));
}

#[test]
fn callers_and_old_addresses_reach_a_replacement() {
    let (mut bed, mut jit) = board();
    let id = jit.declare_replaceable(&UNARY).unwrap();
    let (caller, address) = (function(&mut jit, twice(id)), jit.address(id).unwrap());
    for amount in 1..4 {
        define(&mut jit, id, plus(amount)).unwrap();
        assert_eq!(run(&mut bed, &jit, caller, 10), 2 * (10 + amount as u64));
        assert_eq!(bed.call(address, &UNARY, &[10]).unwrap(), [10 + amount as u64]);
    }
}

#[test]
fn mistakes_with_ids_and_signatures_are_errors() {
    let (_, mut jit) = board();
    let defined = function(&mut jit, plus(1));
    assert_eq!(define(&mut jit, defined, plus(2)), Err(LinkError::AlreadyDefined(defined).into()));

    let (unknown, caller) = (FunctionId::from_bits(99), jit.declare().unwrap());
    assert_eq!(define(&mut jit, unknown, plus(2)), Err(LinkError::Unknown(unknown).into()));
    assert_eq!(define(&mut jit, caller, twice(unknown)), Err(LinkError::Unknown(unknown).into()));

    let other = Signature::new(&[], &[]);
    let wrong_call = define(&mut jit, caller, |b, x| {
        b.call(Callee::Function(defined), &other, &[]);
        x
    });
    assert_eq!(wrong_call, Err(LinkError::SignatureMismatch(defined).into()));

    let forward = jit.declare().unwrap();
    define(&mut jit, caller, twice(forward)).unwrap();
    let mut b = jit.define(forward, &other);
    b.ret(&[]);
    assert_eq!(b.finish(), Err(LinkError::SignatureMismatch(forward).into()));
}

#[test]
fn a_failed_or_dropped_compile_changes_nothing() {
    let (mut bed, mut jit) = board();
    let (earlier, forward) = (function(&mut jit, plus(1)), jit.declare().unwrap());
    let (mark, code) = (jit.mark(), jit.memory().code().to_vec());
    for finish in [false, true] {
        let mut b = jit.function(&UNARY);
        let x = b.param(0);
        twice(forward)(&mut b, x);
        if finish {
            assert_eq!(b.finish(), Err(Error::MissingTerminator));
        } else {
            drop(b);
        }
        assert_eq!((jit.mark(), jit.memory().code()), (mark, &code[..]));
        assert_eq!(jit.check_complete(), Ok(()));
    }
    let caller = function(&mut jit, twice(forward));
    define(&mut jit, forward, twice(earlier)).unwrap();
    assert_eq!(run(&mut bed, &jit, caller, 4), 20);
}

fn long_body(first: FunctionId) -> impl Fn(&mut Builder, Value) -> Value {
    move |b, x| (0..200).fold(x, |x, _| call(b, Callee::Function(first), x))
}

#[test]
fn a_full_workspace_can_be_swapped_for_a_larger_one() {
    let (mut bed, mut jit) = board();
    jit.set_workspace(vec![0; 1500].leak()).unwrap();
    let (first, long) = (function(&mut jit, plus(1)), jit.declare().unwrap());
    assert_eq!(define(&mut jit, long, long_body(first)), Err(Error::WorkspaceFull));
    assert_eq!(jit.set_workspace(vec![0; 16].leak()), Err(Error::WorkspaceFull));
    jit.set_workspace(vec![0; 64 * 1024].leak()).unwrap();
    define(&mut jit, long, long_body(first)).unwrap();
    assert_eq!(run(&mut bed, &jit, long, 5), 205);
}

#[test]
fn code_goes_on_in_another_memory_when_the_first_is_full() {
    let (mut bed, mut jit) = board_with(config(), 64);
    jit.set_workspace(vec![0; 64 * 1024].leak()).unwrap();
    let (first, long) = (function(&mut jit, plus(1)), jit.declare().unwrap());
    assert_eq!(define(&mut jit, long, long_body(first)), Err(Error::CodeMemoryFull));

    let mut more = || Box::leak(Box::new(bed.buffers(4096, 0).unwrap())).split().0;
    let mark = jit.mark();
    function(&mut jit, twice(long));
    assert_eq!(jit.continue_in(more()), Err(LinkError::OpenStub(long).into()));
    jit.release(mark).unwrap();
    jit.continue_in(more()).unwrap();
    assert_eq!(jit.release(mark), Err(LinkError::ForeignMark.into()));
    define(&mut jit, long, long_body(first)).unwrap();
    assert_eq!(run(&mut bed, &jit, long, 5), 205);
}

#[test]
fn the_reported_workspace_is_enough() {
    let compile = |workspace_bytes| {
        let (_, mut jit) = board();
        jit.set_workspace(vec![0; workspace_bytes].leak())?;
        let other = jit.declare()?;
        let mut b = jit.function(&UNARY);
        let x = b.param(0);
        let result = long_body(other)(&mut b, x);
        b.ret(&[result]);
        b.finish().inspect(|done| assert_eq!(done.code_bytes(), jit.memory().used()))
    };
    let roomy = compile(64 * 1024).unwrap();
    assert_eq!(compile(roomy.workspace_bytes()).unwrap().code_bytes(), roomy.code_bytes());
    assert_eq!(roomy.frame_bytes(), 16);
    for bytes in (5 * 1024..roomy.workspace_bytes()).step_by(200) {
        assert_eq!(compile(bytes).err(), None, "it is cut to fit in {bytes} bytes");
    }
}
