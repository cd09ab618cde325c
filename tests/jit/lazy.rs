//! Compiling on the first call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::*;
use rvjit::{Hook, LinkError, TrapCode};

const HOOK: Signature = Signature::new(&[Type::Ptr, Type::I32], &[Type::I32]);
const CONTEXT: Address = Address::new(0x1234);

#[test]
fn a_lazy_function_is_compiled_once_and_again_after_release() {
    let (mut bed, jit) = board();
    let (jit, compiles) = (Rc::new(RefCell::new(jit)), Rc::new(Cell::new(0)));
    let hook = bed.firmware(&HOOK, {
        let (jit, compiles) = (jit.clone(), compiles.clone());
        move |_, arguments| {
            assert_eq!(arguments[0], CONTEXT.get());
            compiles.set(compiles.get() + 1);
            let id = FunctionId::from_bits(arguments[1] as u32);
            Ok(vec![define(&mut jit.borrow_mut(), id, plus(compiles.get())).is_ok().into()])
        }
    });
    let lazy = jit.borrow_mut().declare_lazy(&UNARY, hook, CONTEXT).unwrap();
    let caller = function(&mut jit.borrow_mut(), twice(lazy));
    let (address, mark) = (jit.borrow().address(caller).unwrap(), jit.borrow().mark());
    for round in 1..3 {
        assert_eq!(jit.borrow().check_complete(), Ok(()));
        assert!(!jit.borrow().is_defined(lazy));
        for _ in 0..2 {
            assert_eq!(bed.call(address, &UNARY, &[10]).unwrap(), [2 * (10 + round)]);
        }
        assert_eq!(compiles.get(), round as i32);
        jit.borrow_mut().release(mark).unwrap();
    }
}

#[test]
fn stack_arguments_survive_the_compile() {
    const WIDE: Signature = Signature::new(&[Type::I64; 7], &[Type::I64]);
    let (mut bed, jit) = board();
    let jit = Rc::new(RefCell::new(jit));
    let shared = jit.clone();
    let hook = bed.firmware(&HOOK, move |_, arguments| {
        let mut jit = shared.borrow_mut();
        let mut b = jit.define(FunctionId::from_bits(arguments[1] as u32), &WIDE);
        let params: Vec<_> = (0..7).map(|index| b.param(index)).collect();
        let all = params.into_iter().reduce(|all, param| b.or(all, param)).unwrap();
        b.ret(&[all]);
        Ok(vec![b.finish().is_ok().into()])
    });
    let lazy = jit.borrow_mut().declare_lazy(&WIDE, hook, CONTEXT).unwrap();
    let address = jit.borrow().address(lazy).unwrap();
    let arguments: Vec<u64> = (0..7).map(|index| 0x1_0000_0001 << index).collect();
    assert_eq!(bed.call(address, &WIDE, &arguments).unwrap(), [0x7f_0000_007f]);
}

#[test]
fn a_hook_that_fails_makes_the_call_trap() {
    let (mut bed, mut jit) = board();
    let hook = bed.firmware(&HOOK, |_, _| Ok(vec![0]));
    let lazy = jit.declare_lazy(&UNARY, hook, CONTEXT).unwrap();
    let entry = jit.entry_for(lazy, &UNARY).unwrap();
    let stop = bed.call_entry(&entry, &mut [1]).unwrap_err();
    assert_eq!(stop.trap_code(), Some(TrapCode::UNDEFINED_FUNCTION));
}

#[test]
fn a_lazy_declaration_that_does_not_fit_leaves_nothing() {
    let (_, mut jit) = board_with(config(), 12);
    let mark = jit.mark();
    assert_eq!(jit.declare_lazy(&UNARY, CONTEXT, CONTEXT), Err(Error::CodeMemoryFull));
    assert_eq!((jit.mark(), jit.check_complete()), (mark, Ok(())));
}

#[test]
fn a_lazy_function_takes_one_id_and_eight_bytes() {
    let (_, mut jit) = board();
    let first = jit.declare_lazy(&UNARY, CONTEXT, CONTEXT).unwrap();
    for count in 1..10 {
        function(&mut jit, plus(1));
        let before = jit.memory().free();
        assert_eq!(jit.declare_lazy(&UNARY, CONTEXT, CONTEXT), Ok(first.plus(2 * count)));
        assert_eq!(before - jit.memory().free(), 8);
    }
    let hook = Hook::new(CONTEXT, CONTEXT);
    assert_eq!(jit.defer(first, &UNARY, &hook), Err(LinkError::AlreadyDefined(first).into()));
}

/// Every register that may hold an argument, with near and far stubs, and a context for each function.
#[test]
fn arguments_survive_on_every_kind_of_core_and_after_a_free() {
    static PARAMS: [Type; 24] =
        *[[Type::I32, Type::F64, Type::F32]; 8].as_flattened().first_chunk().unwrap();
    for isa in ["rv32ec", "rv32imac", "rv32imafc", "rv32imafdc", "rv64gc"] {
        let config = Config::new(Target::parse(isa).unwrap());
        // The fast convention has a register for each of these only if doubles have theirs.
        let has_doubles = config.target().has(rvjit::Feature::D);
        for (code_bytes, is_fast) in [(8192, false), (8192, has_doubles), (2 << 20, false)] {
            let count = if is_fast { 15 } else { PARAMS.len() };
            let plain = Signature::new(&PARAMS[..count], &[Type::I32]);
            let signature =
                if is_fast { plain.with_convention(config.get_abi().fast()) } else { plain };
            let (mut bed, jit) = board_with(config, code_bytes);
            let jit = Rc::new(RefCell::new(jit));
            let shared = jit.clone();
            let hook = bed.firmware(&HOOK, move |_, arguments| {
                let mut jit = shared.borrow_mut();
                let mut b = jit.define(FunctionId::from_bits(arguments[1] as u32), &signature);
                let mut sum = b.i32(arguments[0] as i32);
                for index in 0..count {
                    let param = b.param(index);
                    let bits =
                        if index % 3 == 0 { param } else { b.unary(rvjit::Unary::ToBits, param) };
                    let low =
                        if index % 3 == 1 { b.unary(rvjit::Unary::ToI32, bits) } else { bits };
                    sum = b.add(sum, low);
                }
                b.ret(&[sum]);
                Ok(vec![b.finish().is_ok().into()])
            });
            jit.borrow_mut().declare_lazy(&UNARY, hook, CONTEXT).unwrap();
            let arguments: Vec<u64> = (0..count).map(|index| 4 << index).collect();
            for context in [1, 2] {
                let id =
                    jit.borrow_mut().declare_lazy(&signature, hook, Address::new(context)).unwrap();
                let address = jit.borrow().address(id).unwrap();
                for _ in 0..2 {
                    let sum = bed.call(address, &signature, &arguments);
                    assert_eq!(sum, Ok(vec![context + arguments.iter().sum::<u64>()]), "{isa}");
                    jit.borrow_mut().free(id).unwrap();
                    assert!(!jit.borrow().is_defined(id));
                }
            }
        }
    }
}

#[test]
fn the_hook_is_called_only_with_its_stack_inside_the_limit() {
    let (mut bed, mut jit) = board();
    let calls = Rc::new(Cell::new(0));
    let counted = calls.clone();
    let hook = bed.firmware(&HOOK, move |_, _| {
        counted.set(counted.get() + 1);
        Ok(vec![0])
    });
    // The testbed's limit is 255 KiB below its stack pointer.
    for (kib, code) in [(255, TrapCode::STACK_OVERFLOW), (254, TrapCode::UNDEFINED_FUNCTION)] {
        let id = jit.declare().unwrap();
        jit.defer(id, &UNARY, &Hook::new(hook, CONTEXT).stack_bytes(kib << 10)).unwrap();
        let caller = function(&mut jit, twice(id));
        let Err(rvjit_emulator::Stop::Trap { code: found, address }) =
            bed.call(jit.address(caller).unwrap(), &UNARY, &[1])
        else {
            panic!("no trap with {kib} KiB");
        };
        assert_eq!((found, calls.get()), (code, 255 - kib));
        assert_eq!(jit.trap_origin(address).map(|origin| origin.function), Some(caller));
    }
}

#[test]
fn a_lazy_function_is_refused_as_a_plain_pointer_and_as_an_interrupt_handler() {
    let (_, mut jit) = board();
    let lazy = jit.declare_lazy(&UNARY, CONTEXT, CONTEXT).unwrap();
    let caller = function(&mut jit, twice(lazy));
    for id in [lazy, caller] {
        let pointer = jit.pointer::<extern "C" fn(i32) -> i32>(id);
        assert_eq!(pointer.err(), Some(LinkError::MayTrap(id).into()));
    }
    let handler = Signature::new(&[], &[]).with_convention(config().get_abi().interrupt());
    assert!(matches!(jit.declare_lazy(&handler, CONTEXT, CONTEXT), Err(Error::Unsupported(_))));
}

#[test]
fn a_hook_that_asks_for_more_stack_than_there_are_addresses_is_never_called() {
    for isa in ["rv32imac", "rv64imac"] {
        let (mut bed, mut jit) = board_with(Config::new(Target::parse(isa).unwrap()), 4096);
        let hook = bed.firmware(&HOOK, |_, _| Ok(vec![0]));
        for bytes in [u32::MAX, 1 << 31, (1 << 31) - 1] {
            let id = jit.declare().unwrap();
            jit.defer(id, &UNARY, &Hook::new(hook, CONTEXT).stack_bytes(bytes)).unwrap();
            let stop = bed.call(jit.address(id).unwrap(), &UNARY, &[1]).unwrap_err();
            assert_eq!(stop.trap_code(), Some(TrapCode::STACK_OVERFLOW), "{isa}, {bytes:#x}");
        }
    }
}
