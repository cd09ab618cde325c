//! Freeing functions in any order, evicting lazy ones, and unloading units.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::*;
use rvjit::{Hook, LinkError, TrapCode, Unit};
use rvjit_emulator::Register;

/// A body that adds `amount`, in about four bytes of code for each of `steps`, behind a switch.
fn padded(amount: i32, steps: usize) -> impl Fn(&mut Builder, Value) -> Value {
    move |b, x| {
        if steps % 2 == 1 {
            let (case, default) = (b.label(), b.label());
            b.switch(x, &[case, default, case, case, default], default);
            b.bind(case);
            b.jump(default);
            b.bind(default);
        }
        let slot = b.slot(4 * steps as u32 + 4, 4);
        let place = rvjit::Place::new(b.slot_address(slot)).aligned();
        (0..steps as i32).for_each(|step| b.store(rvjit::Access::Whole, place.offset(4 * step), x));
        plus(amount)(b, x)
    }
}

#[test]
fn functions_freed_in_any_order_give_all_their_memory_back() {
    for config in [config(), config().track_positions(true)] {
        let (mut bed, mut jit) = board_with(config, 4096);
        let (mut rng, mut live) = (fastrand::Rng::with_seed(1), Vec::new());
        let mut compiled_bytes = 0;
        for amount in 0..400 {
            while live.len() > 12 || (!live.is_empty() && rng.u8(..3) == 0) {
                let (id, _) = live.swap_remove(rng.usize(..live.len()));
                jit.free(id).unwrap();
                assert_eq!(jit.free(id), Err(LinkError::Unknown(id).into()));
            }
            jit.make_room(512, [].into_iter());
            let id = function(&mut jit, padded(amount, rng.usize(..40)));
            compiled_bytes += jit.listing(id).unwrap().bytes().len();
            live.push((id, amount as u64));
            for &(id, amount) in &live {
                assert_eq!(run(&mut bed, &jit, id, 1), 1 + amount);
            }
        }
        assert!(compiled_bytes > 3 * 4096);
        live.into_iter().for_each(|(id, _)| jit.free(id).unwrap());
        assert_eq!(
            (jit.memory().free(), jit.free_bytes(), jit.functions().count()),
            (4096, 4096, 0)
        );
    }
}

#[test]
fn a_function_that_others_call_directly_is_not_freed() {
    let (mut bed, mut jit) = board();
    let (early, late) = (function(&mut jit, plus(1)), jit.declare().unwrap());
    let callers = [early, late].map(|callee| function(&mut jit, twice(callee)));
    define(&mut jit, late, plus(1)).unwrap();
    for (callee, caller) in [early, late].into_iter().zip(callers) {
        assert_eq!(jit.free(callee), Err(LinkError::StillCalled(callee).into()));
        assert_eq!(run(&mut bed, &jit, caller, 1), 4);
    }
}

#[test]
fn freeing_a_caller_keeps_the_stub_that_it_made() {
    let (mut bed, mut jit) = board();
    let late = jit.declare().unwrap();
    let [first, second] = [(); 2].map(|()| function(&mut jit, twice(late)));
    jit.free(first).unwrap();
    define(&mut jit, late, plus(1)).unwrap();
    assert_eq!(run(&mut bed, &jit, second, 1), 4);
}

#[test]
fn a_freed_replaceable_function_traps_until_it_is_defined_again() {
    let (mut bed, mut jit) = board();
    let id = jit.declare_replaceable(&UNARY).unwrap();
    let caller = function(&mut jit, twice(id));
    let (before, mark) = (jit.free_bytes(), jit.mark());
    (1..4).for_each(|amount| _ = define(&mut jit, id, padded(amount, 7)).unwrap());
    jit.free(id).unwrap();
    assert_eq!(
        (jit.free_bytes(), jit.check_complete()),
        (before, Err(LinkError::Undefined(id).into()))
    );
    let stop = bed.call(jit.address(caller).unwrap(), &UNARY, &[1]).unwrap_err();
    assert_eq!(stop.trap_code(), Some(TrapCode::UNDEFINED_FUNCTION));
    define(&mut jit, id, plus(5)).unwrap();
    assert_eq!((run(&mut bed, &jit, caller, 1), jit.check_complete()), (12, Ok(())));
    assert_eq!(jit.release(mark), Err(LinkError::ForeignMark.into()));
}

#[test]
fn a_mark_works_in_a_place_that_was_freed() {
    let (mut bed, mut jit) = board_with(config(), 2048);
    let large = function(&mut jit, padded(1, 300));
    let kept = function(&mut jit, padded(2, 50));
    let address = jit.address(large);
    jit.free(large).unwrap();
    let mark = jit.mark();
    let inside = function(&mut jit, twice(kept));
    assert_eq!(jit.address(inside), address);
    jit.release(mark).unwrap();
    assert_eq!((jit.mark(), jit.address(inside), run(&mut bed, &jit, kept, 1)), (mark, None, 3));
}

/// Each lazy function of a chain calls the next, and then leaves of its own, which add their numbers.
/// Together they are several times the size of the code memory.
#[test]
fn eviction_spares_the_code_on_the_stack() {
    const CHAIN: u32 = 6;
    const LEAVES: u32 = 30;
    const HOOK: Signature = Signature::new(&[Type::Ptr, Type::I32], &[Type::I32]);
    let (mut bed, jit) = board_with(config(), 3000);
    let (jit, compiles) = (Rc::new(RefCell::new(jit)), Rc::new(Cell::new(0)));
    let shared = (jit.clone(), compiles.clone());
    let hook = bed.firmware(&HOOK, move |bed, arguments| {
        let (jit, number) = (&mut *shared.0.borrow_mut(), arguments[1] as u32);
        let stack = (bed.machine.register(Register::SP)..bed.machine.stack().end).step_by(4);
        let words = stack.map(|at| Address::new(bed.machine.read_word(at).unwrap()));
        assert!(jit.make_room(400, words) >= 400);
        shared.1.set(shared.1.get() + 1);
        let callee = |number| Callee::Function(FunctionId::from_bits(number));
        let defined = define(jit, FunctionId::from_bits(number), |b, x| match number {
            0..CHAIN => {
                let leaves = (0..LEAVES / CHAIN).map(|leaf| CHAIN + leaf * CHAIN + number);
                let next = Some(number + 1).filter(|&next| next < CHAIN);
                next.into_iter().chain(leaves).fold(x, |x, number| call(b, callee(number), x))
            }
            _ => padded(number as i32, 60 + number as usize % 2)(b, x),
        });
        Ok(vec![defined.is_ok().into()])
    });
    let ids: Vec<_> = (0..CHAIN + LEAVES).map(|_| jit.borrow_mut().declare().unwrap()).collect();
    let hook = Hook::new(hook, Address::default());
    ids.iter().for_each(|&id| jit.borrow_mut().defer(id, &UNARY, &hook).unwrap());
    let (first, empty) = (jit.borrow().address(ids[0]).unwrap(), jit.borrow().free_bytes());
    for _ in 0..3 {
        let sum: u32 = (CHAIN..CHAIN + LEAVES).sum();
        assert_eq!(bed.call(first, &UNARY, &[0]).unwrap(), [sum.into()]);
    }
    assert!(compiles.get() > 2 * LEAVES, "{} compiles", compiles.get());
    assert_eq!(jit.borrow_mut().make_room(usize::MAX, [].into_iter()), empty);
}

/// Two functions that add `amount` and double, the first by a forward call.
fn unit(jit: &mut Jit, amount: i32) -> Unit {
    let mut unit = jit.begin_unit();
    let (caller, callee) = (jit.declare().unwrap(), jit.declare().unwrap());
    define(jit, caller, twice(callee)).unwrap();
    define(jit, callee, padded(amount, 21)).unwrap();
    jit.end_unit(&mut unit);
    unit
}

#[test]
fn units_come_and_go_for_ever_in_the_same_memory() {
    let (mut bed, mut jit) = board_with(config(), 2048);
    let mut rng = fastrand::Rng::with_seed(2);
    let mut live: Vec<_> = (0..3).map(|amount| (unit(&mut jit, amount), amount)).collect();
    // More ids than the workspace has rows for.
    for amount in 3..700 {
        let (old, _) = live.swap_remove(rng.usize(..live.len()));
        jit.unload(old).unwrap();
        assert_eq!(jit.unload(old), Err(LinkError::ForeignUnit.into()));
        live.push((unit(&mut jit, amount), amount));
        for (unit, amount) in &live {
            assert_eq!(run(&mut bed, &jit, unit.first(), 1), 2 * (1 + *amount as u64));
        }
    }
    live.into_iter().for_each(|(unit, _)| jit.unload(unit).unwrap());
    assert_eq!((jit.memory().free(), jit.check_complete()), (2048, Ok(())));
}

#[test]
fn unloading_keeps_the_trap_that_other_stubs_lead_to() {
    let (mut bed, mut jit) = board_with(config(), 1024);
    let first = unit(&mut jit, 1);
    let id = jit.declare_replaceable(&UNARY).unwrap();
    jit.unload(first).unwrap();
    while jit.make_room(32, [].into_iter()) >= 32 {
        function(&mut jit, plus(1));
    }
    let stop = bed.call(jit.address(id).unwrap(), &UNARY, &[1]).unwrap_err();
    assert_eq!(stop.trap_code(), Some(TrapCode::UNDEFINED_FUNCTION));
}

#[test]
fn a_unit_that_holds_another_function_is_kept() {
    let (mut bed, mut jit) = board();
    let older = jit.declare().unwrap();
    let mut unit = jit.begin_unit();
    function(&mut jit, plus(1));
    define(&mut jit, older, plus(2)).unwrap();
    assert_eq!(jit.abandon(unit), Err(LinkError::InsideUnit(older).into()));
    jit.end_unit(&mut unit);
    assert_eq!(jit.unload(unit), Err(LinkError::InsideUnit(older).into()));
    assert_eq!(board().1.unload(unit), Err(LinkError::ForeignUnit.into()));
    assert_eq!(run(&mut bed, &jit, older, 1), 3);
    jit.free(older).unwrap();
    jit.unload(unit).unwrap();
    assert_eq!(jit.memory().free(), 4096);
}

#[test]
fn later_code_does_not_take_the_place_of_a_function_in_a_unit() {
    let (mut bed, mut jit) = board_with(config(), 768);
    let before = function(&mut jit, padded(1, 2));
    let mut unit = jit.begin_unit();
    let [first, _] = [2, 3].map(|amount| function(&mut jit, padded(amount, 100)));
    jit.end_unit(&mut unit);
    while jit.memory().free() > 128 {
        function(&mut jit, plus(5));
    }
    [before, first].into_iter().for_each(|id| jit.free(id).unwrap());
    let later = function(&mut jit, padded(4, 10));
    jit.unload(unit).unwrap();
    while jit.make_room(32, [].into_iter()) >= 32 {
        function(&mut jit, plus(5));
    }
    assert_eq!(run(&mut bed, &jit, later, 1), 5);
}

#[test]
fn a_unit_gives_its_memory_back_whatever_became_of_its_functions() {
    let (_, mut jit) = board();
    let mut declaring = jit.begin_unit();
    let declared = jit.declare().unwrap();
    jit.end_unit(&mut declaring);
    let mut defining = jit.begin_unit();
    let own = function(&mut jit, plus(1));
    define(&mut jit, declared, plus(2)).unwrap();
    jit.end_unit(&mut defining);
    let free = jit.free_bytes();
    jit.unload(declaring).unwrap();
    jit.free(own).unwrap();
    assert_eq!(jit.free_bytes(), free);
    jit.unload(defining).unwrap();
    assert_eq!((jit.free_bytes(), jit.functions().count()), (4096, 0));

    let mark = jit.mark();
    jit.begin_unit();
    jit.release(mark).unwrap();
    let outside = function(&mut jit, plus(3));
    jit.free(outside).unwrap();
    assert_eq!(jit.free_bytes(), 4096);
}

/// The stub that its second segment makes is no part of what it frees.
#[test]
fn a_function_that_runs_in_its_first_segment_is_not_evicted() {
    let (_, mut jit) = board();
    let hook = Address::new(0x4000_0000);
    let (lazy, callee) = (jit.declare_lazy(&UNARY, hook, hook).unwrap(), jit.declare().unwrap());
    let start = jit.memory().next_address();
    define(&mut jit, lazy, |b, x| {
        let square = b.mul(x, x);
        b.cut(|survivors| survivors.keep(square.to_bits()));
        twice(callee)(b, square)
    })
    .unwrap();
    jit.make_room(usize::MAX, [start.plus(6)].into_iter());
    assert!(jit.is_defined(lazy));
    jit.make_room(usize::MAX, [].into_iter());
    assert!(!jit.is_defined(lazy));
}

#[test]
fn an_abandoned_unit_leaves_nothing() {
    let (mut bed, mut jit) = board();
    let kept = function(&mut jit, plus(1));
    let (free, unit) = (jit.memory().free(), jit.begin_unit());
    let missing = jit.declare().unwrap();
    function(&mut jit, twice(missing));
    jit.abandon(unit).unwrap();
    assert_eq!(
        (jit.memory().free(), jit.functions().count(), jit.check_complete()),
        (free, 1, Ok(()))
    );
    let caller = function(&mut jit, twice(kept));
    assert_eq!(run(&mut bed, &jit, caller, 1), 4);
}
