//! The testbed's side of calls, traps and publishing, on every ABI.

use rvjit::{Abi, Binary, Callee, Config, Signature, Target, TrapCode, Type};
use rvjit_emulator::{Cause, Stop, Testbed};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
const ZERO_GIVEN: TrapCode = TrapCode::new(7);

fn testbeds() -> impl Iterator<Item = Testbed> {
    let targets = ["rv32ec", "rv32imac", "rv32gc", "rv64gc"].map(|isa| Target::parse(isa).unwrap());
    targets.into_iter().flat_map(|target| {
        let abis = Abi::ALL.iter().filter(move |abi| abi.supports(&target));
        abis.map(move |&abi| Testbed::with_config(Config::new(target).abi(abi)).unwrap())
    })
}

#[test]
fn every_argument_arrives_through_registers_and_the_stack() {
    let params = [Type::I32, Type::F64, Type::I64, Type::F32].repeat(6);
    let signature = Signature::new(&params, &[Type::F32]);
    let bits =
        |(n, ty): (u64, &Type)| (0xf1e2_d3c4_b5a6_9700 + n) & u64::MAX >> (64 - 8 * ty.size(false));
    let arguments: Vec<u64> = (0..).zip(&params).map(bits).collect();
    for mut bed in testbeds() {
        let expected = arguments.clone();
        let firmware = bed.firmware(&signature, move |_, arguments| {
            assert_eq!(arguments, expected);
            Ok(vec![0xc000_0001])
        });
        let mut buffers = bed.buffers(4096, 8192).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&signature);
        let values: Vec<_> = (0..params.len()).map(|index| b.param(index)).collect();
        let results = b.call(Callee::Firmware(firmware), &signature, &values);
        b.ret(&results);
        let function = b.finish().unwrap().address();
        assert_eq!(
            bed.call(function, &signature, &arguments),
            Ok(vec![0xc000_0001]),
            "{:?}",
            bed.config()
        );
    }
}

#[test]
fn results_that_overflow_the_registers_go_through_memory() {
    const MANY: Signature = Signature::new(
        &[Type::I32],
        &[Type::I32, Type::I64, Type::F32, Type::I32, Type::F64, Type::I32],
    );
    for mut bed in testbeds() {
        let firmware =
            bed.firmware(&MANY, |_, arguments| Ok(vec![arguments[0], 2 << 32, 3, 4, 5 << 40, 6]));
        let mut buffers = bed.buffers(1024, 4096).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&MANY);
        let x = b.param(0);
        let r = b.call(Callee::Firmware(firmware), &MANY, &[x]);
        b.ret(&[r[5], r[1], r[2], r[0], r[4], r[3]]);
        let function = b.finish().unwrap().address();
        assert_eq!(bed.call(function, &MANY, &[1]), Ok(vec![6, 2 << 32, 3, 1, 5 << 40, 4]));
        let miscounted = bed.call(function, &MANY, &[]).unwrap_err().to_string();
        assert!(miscounted.contains("has 1 arguments, not 0"), "{miscounted}");
    }
}

#[test]
fn library_routines_are_wired_up() {
    let (float, long) = ([Type::F64; 2], [Type::I64; 2]);
    for (operation, types, arguments, expected) in [
        (Binary::FDiv, &float, [1f64.to_bits(), 3f64.to_bits()], (1f64 / 3.0).to_bits()),
        (Binary::RemS, &long, [-(1i64 << 40) as u64, 1000], -776i64 as u64),
    ] {
        for mut bed in testbeds() {
            let signature = Signature::new(types, &types[..1]);
            let mut buffers = bed.buffers(1024, 4096).unwrap();
            let mut jit = buffers.jit();
            let mut b = jit.function(&signature);
            let (x, y) = (b.param(0), b.param(1));
            let result = b.binary(operation, x, y);
            b.ret(&[result]);
            let function = b.finish().unwrap().address();
            assert_eq!(bed.call(function, &signature, &arguments), Ok(vec![expected]));
        }
    }
}

#[test]
fn a_trap_ends_only_the_innermost_call() {
    for mut bed in testbeds() {
        let guest = Rc::new(Cell::new(rvjit::Address::default()));
        let inner = guest.clone();
        let again = bed.firmware(&UNARY, move |bed, arguments| {
            match bed.call(inner.get(), &UNARY, &[arguments[0] - 1]) {
                Ok(results) => Ok(results),
                Err(Stop::Trap { .. }) => Ok(vec![100]),
                Err(Stop::Fault(fault)) => Err(fault),
            }
        });
        let mut buffers = bed.buffers(1024, 4096).unwrap();
        let mut jit = buffers.jit();
        let mut b = jit.function(&UNARY);
        let n = b.param(0);
        b.trap_unless(n, ZERO_GIVEN);
        let rest = b.call(Callee::Firmware(again), &UNARY, &[n])[0];
        let sum = b.add(rest, n);
        b.ret(&[sum]);
        let function = b.finish().unwrap();
        guest.set(function.address());
        let entry = jit.entry_for(function.id(), &UNARY).unwrap();

        assert_eq!(bed.call(guest.get(), &UNARY, &[0]).unwrap_err().trap_code(), Some(ZERO_GIVEN));
        assert_eq!(bed.call(guest.get(), &UNARY, &[3]), Ok(vec![106]));
        assert_eq!(bed.call_entry(&entry, &mut [0]).unwrap_err().trap_code(), Some(ZERO_GIVEN));
        let mut values = [4];
        assert_eq!((bed.call_entry(&entry, &mut values), values), (Ok(()), [110]));
    }
}

#[test]
fn only_a_function_that_checks_its_stack_survives_overflowing_it() {
    for checks in [true, false] {
        for mut bed in testbeds() {
            let mut buffers = bed.buffers(1024, 4096).unwrap();
            let mut jit = buffers.jit();
            let id = jit.declare().unwrap();
            let mut b = jit.define(id, &UNARY);
            if checks {
                b.check_stack();
            }
            let n = b.param(0);
            let rest = b.call(Callee::Function(id), &UNARY, &[n])[0];
            let sum = b.add(rest, n);
            b.ret(&[sum]);
            match bed.call(b.finish().unwrap().address(), &UNARY, &[1]).unwrap_err() {
                Stop::Trap { code, .. } => {
                    assert_eq!((checks, code), (true, TrapCode::STACK_OVERFLOW))
                }
                Stop::Fault(fault) => {
                    assert_eq!((checks, fault.cause), (false, Cause::StackOverflow))
                }
            }
        }
    }
}

#[test]
fn firmware_may_compile_code_that_its_caller_then_runs() {
    const GIVES_POINTER: Signature = Signature::new(&[], &[Type::Ptr]);
    for mut bed in testbeds() {
        let jit =
            Rc::new(RefCell::new(Box::leak(Box::new(bed.buffers(1024, 4096).unwrap())).jit()));
        let shared = jit.clone();
        let compile = bed.firmware(&GIVES_POINTER, move |_, _| {
            let mut jit = shared.borrow_mut();
            let mut b = jit.function(&UNARY);
            let x = b.param(0);
            let doubled = b.add(x, x);
            b.ret(&[doubled]);
            Ok(vec![b.finish().unwrap().address().get()])
        });
        let function = {
            let mut jit = jit.borrow_mut();
            let mut b = jit.function(&UNARY);
            let (x, fresh) =
                (b.param(0), b.call(Callee::Firmware(compile), &GIVES_POINTER, &[])[0]);
            let results = b.call(Callee::GeneratedPointer(fresh), &UNARY, &[x]);
            b.ret(&results);
            b.finish().unwrap().address()
        };
        assert_eq!(bed.call(function, &UNARY, &[21]), Ok(vec![42]));
    }
}
