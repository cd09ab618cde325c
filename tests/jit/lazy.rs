//! Compiling on the first call.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::*;
use rvjit::TrapCode;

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
