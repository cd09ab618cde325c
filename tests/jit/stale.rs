//! Handles, signatures and addresses that could pass for others.

use std::sync::Mutex;

use crate::*;
use rvjit::{CallError, CodeMemory, LinkError, Published, TrapCode};

type Unary = extern "C" fn(i32) -> i32;

#[test]
fn a_typed_call_is_refused_once_its_function_is_released_or_defined_anew() {
    let (_, mut jit) = board();
    let declared = jit.declare().unwrap();
    let mark = jit.mark();
    define(&mut jit, declared, plus(1)).unwrap();
    let released = function(&mut jit, plus(2));
    let stale = [declared, released].map(|id| (id, jit.typed::<Unary>(id).unwrap()));
    jit.release(mark).unwrap();
    define(&mut jit, declared, plus(3)).unwrap();
    for id in [declared, function(&mut jit, plus(4))] {
        jit.typed::<Unary>(id).unwrap();
    }
    for (id, typed) in stale {
        // SAFETY: staging memory is never called.
        let outcome = unsafe { jit.call(typed, (1,)) };
        assert_eq!(outcome, Err(CallError::Refused(LinkError::Unknown(id).into())));
    }
}

#[test]
fn a_new_jit_on_the_same_workspace_refuses_the_old_handles() {
    let mut buffers = Testbed::with_config(config()).unwrap().buffers(256, 4096).unwrap();
    let (id, mark, value) = {
        let mut old = buffers.jit();
        let (mark, value) = (old.mark(), old.function(&UNARY).param(0));
        (function(&mut old, plus(1)), mark, value)
    };
    let mut new = buffers.jit();
    let mut b = new.function(&UNARY);
    b.ret(&[value]);
    assert!(matches!(b.finish(), Err(Error::ForeignHandle(_))));
    function(&mut new, plus(2));
    assert_eq!(new.address(id), None);
    assert_eq!(new.release(mark), Err(LinkError::ForeignMark.into()));
}

#[test]
fn no_signature_passes_for_another() {
    use Type::{F32, F64, I32, I64};
    let mut signatures = vec![
        (vec![F32, F64, I32, F32, F32, F64, F64, I64], vec![]),
        (vec![I64, I32, I32, I32, I32, I32, I32, I32], vec![I64]),
    ];
    // Each of these differs from the next in one type, or in where its parameters end.
    for count in [0, 1, 8, 9, 10, 11, 40] {
        for (last, results) in [(I32, vec![]), (F32, vec![]), (I32, vec![I32]), (I32, vec![I32; 2])]
        {
            signatures.push(([vec![I32; count], vec![last]].concat(), results));
        }
    }
    let (_, mut jit) = board_with(config(), 64 << 10);
    for own in &signatures {
        let mut b = jit.function(&Signature::new(&own.0, &own.1));
        b.trap(TrapCode::new(1));
        let id = b.finish().unwrap().id();
        for other in &signatures {
            let refusal = jit.entry_for(id, &Signature::new(&other.0, &other.1)).err();
            assert_eq!(refusal, (other != own).then_some(LinkError::SignatureMismatch(id).into()));
        }
    }
}

#[test]
fn an_entry_calls_what_it_is_aimed_at_or_traps() {
    const WIDE: Signature = Signature::new(&[], &[Type::I64]);
    let (mut bed, mut jit) = board();
    let [one, two] = [1, 2].map(|number| {
        let mut b = jit.function(&WIDE);
        let number = b.i64(number);
        b.ret(&[number]);
        b.finish().unwrap()
    });
    let mut values = [0];
    bed.call_entry(&jit.entry_for(one.id(), &WIDE).unwrap().to(two.address()), &mut values)
        .unwrap();
    assert_eq!(values, [2]);
    let stop = bed.call_entry(&jit.entry(&WIDE).unwrap(), &mut values).unwrap_err();
    assert_eq!(stop.trap_code(), Some(TrapCode::UNDEFINED_FUNCTION));
}

#[test]
fn a_replaced_function_keeps_its_address_and_its_traps_their_origin() {
    let (mut bed, mut jit) = board();
    let id = jit.declare_replaceable(&UNARY).unwrap();
    let first = define(&mut jit, id, |b, x| {
        b.trap_if(x, TrapCode::new(0));
        x
    });
    let first = first.unwrap();
    let Err(rvjit_emulator::Stop::Trap { code, address }) = bed.call(first, &UNARY, &[1]) else {
        panic!("it must trap");
    };
    define(&mut jit, id, plus(5)).unwrap();
    assert_eq!(bed.call(first, &UNARY, &[1]).unwrap(), [6]);
    assert_eq!((code.get(), jit.trap_origin(address).map(|it| it.function)), (0, Some(id)));
}

#[test]
fn live_code_changes_by_one_aligned_word() {
    for (march, code_bytes, word) in
        [("rv32imac", 4096, 4), ("rv32imac", 2 << 20, 4), ("rv64gc", 2 << 20, 8)]
    {
        let published = Mutex::new(Vec::new());
        let hook = |code: Published| {
            published.lock().unwrap().push((code.address.get(), code.bytes.len()))
        };
        let (mut code, mut workspace) = (vec![0; code_bytes], [0; 4096]);
        let memory = CodeMemory::staging_with(&mut code, Address::new(0x2000_0000), &hook);
        let mut jit = Jit::new(Config::new(march.parse().unwrap()), memory, &mut workspace);
        let (replaced, late) = (jit.declare_replaceable(&UNARY).unwrap(), jit.declare().unwrap());
        function(&mut jit, twice(late));
        let (mark, live_end) = (jit.mark(), 0x2000_0000 + jit.memory().used() as u64);
        published.lock().unwrap().clear();
        for id in [replaced, late, replaced] {
            define(&mut jit, id, plus(1)).unwrap();
        }
        jit.release(mark).unwrap();
        let mut patches = published.lock().unwrap().clone();
        patches.retain(|&(address, _)| address < live_end);
        assert_eq!(patches.len(), 5, "{march}");
        assert!(
            patches
                .iter()
                .all(|&(address, len)| len == word && address.is_multiple_of(word as u64))
        );
    }
}

#[test]
fn integer_entries_and_handlers_touch_no_float_state() {
    let (_, mut jit) = board_with(Config::new("rv32imafc".parse().unwrap()), 4096);
    let id = function(&mut jit, |b, x| {
        let wide = b.unary(rvjit::Unary::SextI64, x);
        let square = b.mul(wide, wide);
        let quotient = b.binary(rvjit::Binary::DivS, square, wide);
        b.unary(rvjit::Unary::ToI32, quotient)
    });
    let entry = jit.entry_for(id, &UNARY).unwrap().id();
    let convention = jit.config().get_abi().interrupt();
    let mut b = jit.function(&Signature::new(&[], &[]).with_convention(convention));
    let one = b.i32(1);
    call(&mut b, Callee::Function(id), one);
    b.ret(&[]);
    let handler = b.finish().unwrap().id();
    for id in [entry, handler] {
        let listing = jit.listing(id).unwrap().to_string();
        let mut mnemonics = listing.lines().map(|line| line.split_whitespace().nth(1).unwrap());
        assert!(
            !mnemonics
                .any(|it| it.trim_start_matches("c.").starts_with('f') || it.starts_with("csr")),
            "{listing}"
        );
    }
}
