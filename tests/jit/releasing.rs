//! Releasing code back to a mark.

use crate::*;
use rvjit::{CallError, LinkError};

type Unary = extern "C" fn(i32) -> i32;

#[test]
fn released_memory_is_used_again() {
    let (mut bed, mut jit) = board_with(config(), 64);
    let kept = function(&mut jit, plus(1));
    let mark = jit.mark();
    for amount in 0..100 {
        let id = function(&mut jit, |b, x| {
            let x = plus(amount)(b, x);
            twice(kept)(b, x)
        });
        assert_eq!(run(&mut bed, &jit, id, 0), 2 * (amount as u64 + 1));
        jit.release(mark).unwrap();
        assert_eq!((jit.mark(), jit.address(id)), (mark, None));
    }
}

#[test]
fn kept_code_cannot_reach_released_code() {
    let (mut bed, mut jit) = board();
    let late = jit.declare().unwrap();
    let caller = function(&mut jit, twice(late));
    let mark = jit.mark();
    define(&mut jit, late, plus(1)).unwrap();
    jit.release(mark).unwrap();

    assert_eq!(jit.check_complete(), Err(LinkError::Undefined(late).into()));
    let stop = bed.call(jit.address(caller).unwrap(), &UNARY, &[1]).unwrap_err();
    assert_eq!(stop.trap_code(), Some(rvjit::TrapCode::UNDEFINED_FUNCTION));
    define(&mut jit, late, plus(5)).unwrap();
    assert_eq!(run(&mut bed, &jit, caller, 1), 12);
}

#[test]
fn an_outdated_mark_releases_whole_functions() {
    let (mut bed, mut jit) = board();
    let start = jit.mark();
    function(&mut jit, plus(1));
    let outdated = jit.mark();
    jit.release(start).unwrap();
    let cut = function(&mut jit, |b, x| (0..9).fold(x, |y, _| b.mul(y, x)));
    jit.release(outdated).unwrap();
    assert!(!jit.is_defined(cut));
    let next = function(&mut jit, plus(3));
    assert_eq!(run(&mut bed, &jit, next, 1), 4);
}

#[test]
fn typed_calls_refuse_released_incomplete_and_staged_code() {
    let (_, mut jit) = board();
    let refusal = |jit: &Jit, typed| {
        // SAFETY: staging memory is never called.
        match unsafe { jit.call::<Unary>(typed, (1,)) } {
            Err(CallError::Refused(Error::Link(error))) => error,
            other => panic!("{other:?}"),
        }
    };
    let id = function(&mut jit, plus(1));
    let mark = jit.mark();
    let typed = jit.typed::<Unary>(id).unwrap();
    assert_eq!(refusal(&jit, typed), LinkError::NotExecutable);
    assert_eq!(jit.pointer::<Unary>(id).err(), Some(LinkError::NotExecutable.into()));

    let missing = jit.declare().unwrap();
    function(&mut jit, twice(missing));
    assert_eq!(refusal(&jit, typed), LinkError::Undefined(missing));

    jit.release(mark).unwrap();
    function(&mut jit, plus(2));
    assert_eq!(refusal(&jit, typed), LinkError::Unknown(id), "its thunk is gone");
}

#[test]
fn typed_calls_refuse_other_types_and_uncaught_traps() {
    let (_, mut jit) = board();
    let trapping = function(&mut jit, |b, x| {
        b.trap_if(x, rvjit::TrapCode::new(1));
        x
    });
    let caller = function(&mut jit, twice(trapping));
    let mismatch = Some(LinkError::SignatureMismatch(caller).into());
    assert_eq!(jit.typed::<extern "C" fn(i64) -> i32>(caller).err(), mismatch);
    assert_eq!(jit.typed::<extern "C" fn(i32)>(caller).err(), mismatch);
    assert_eq!(jit.pointer::<Unary>(caller).err(), Some(LinkError::MayTrap(caller).into()));
}
