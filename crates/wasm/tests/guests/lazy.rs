//! Compiling on the first call, evicting, and unloading.

use super::*;
use rvjit::Jit;
use std::cell::RefCell;
use std::rc::Rc;

type Shared = Rc<RefCell<Jit<'static>>>;

fn shared_jit(bed: &mut Testbed, code_bytes: usize) -> Shared {
    Rc::new(RefCell::new(Box::leak(Box::new(bed.buffers(code_bytes, 64 << 10).unwrap())).jit()))
}

fn module(text: &str) -> Module<'static> {
    Module::parse(binary(text)).unwrap()
}

/// `run` calls each of `count` functions through the table, and each calls `$leaf` with its number.
/// That fills memory, and reads it back at an odd address, so the careful path makes calls too.
pub fn many(count: u32) -> String {
    let functions = (0..count).map(|number| {
        format!(
            "(func $f{number} (param i32) (result i32)
               (i32.store (local.get 0) (i32.const {number}))
               (i32.add (call $leaf (i32.load (local.get 0))) (i32.load (local.get 0))))"
        )
    });
    let names: String = (0..count).map(|number| format!(" $f{number}")).collect();
    format!(
        r#"(memory 1) (table funcref (elem{names})) (data (i32.const 300) "\07")
        (global $calls (export "calls") (mut i32) (i32.const 0))
        (func $start (global.set $calls (i32.const 1000))) (start $start)
        (func (export "run") (result i32) (local $at i32) (local $sum i32)
          (loop
            (call_indirect (param i32) (result i32) (i32.const 501) (local.get $at))
            (local.set $sum (i32.add (local.get $sum)))
            (br_if 0 (i32.ne (i32.const {count})
              (local.tee $at (i32.add (local.get $at) (i32.const 1))))))
          (i32.add (local.get $sum) (i32.load8_u (i32.const 300))))
        {}
        (func $leaf (param i32) (result i32)
          (global.set $calls (i32.add (global.get $calls) (i32.const 1)))
          (memory.fill (i32.const 0) (local.get 0) (i32.const 200))
          (i32.load8_u (i32.const 199)))"#,
        functions.collect::<String>()
    )
}

/// What `run` gives in [`many`].
pub fn sum_of_many(count: u32) -> u64 {
    (count * (count - 1) + 7).into()
}

#[test]
fn only_what_is_called_is_compiled() {
    let text = r#"(func $unused (result i32) (i32.const 1)) (func $used (result i32) (return (i32.const 2)))
        (func (export "run") (result i32) (call $used))"#;
    for mut bed in boards() {
        let jit = shared_jit(&mut bed, 4096);
        let mut guest = Guest::lazy(bed, &jit, &module(text), 0, Options::new()).unwrap();
        let ids: Vec<_> = guest.instance().function_ids().collect();
        let defined = || ids.iter().map(|&id| jit.borrow().is_defined(id)).collect::<Vec<_>>();
        assert_eq!((defined(), guest.instance().instruction_count()), (vec![false; 3], 7));
        assert_eq!(call(&mut guest, "run", &[]), Ok(vec![2]));
        assert_eq!(defined(), [false, true, true]);
    }
}

#[test]
fn a_fault_in_a_function_that_is_never_called_is_refused_at_load() {
    let bytes = binary("(func) (func (result i32) (i64.add (i64.const 1) (i64.const 2)))");
    let mut bed = board("rv32imac", false);
    let jit = shared_jit(&mut bed, 4096);
    let lazy = Guest::lazy(bed, &jit, &Module::parse(bytes).unwrap(), 0, Options::new()).err();
    assert!(lazy.is_some());
    assert_eq!(lazy, try_load(board("rv32imac", false), bytes, 0, Options::new()).err());
    assert_eq!((jit.borrow().memory().used(), jit.borrow().functions().count()), (0, 0));
}

#[test]
fn a_module_runs_in_a_code_memory_far_smaller_than_its_code() {
    const COUNT: u32 = 120;
    for mut bed in boards().into_iter().chain([board("rv32imac", false)]) {
        let has_long_stubs = bed.config().target().has(rvjit::Feature::Zicfilp);
        let jit = shared_jit(&mut bed, if has_long_stubs { 7168 } else { 4096 });
        let mut guest =
            Guest::lazy(bed, &jit, &module(&many(COUNT)), PAGE, Options::new()).unwrap();
        guest.start().unwrap();
        for _ in 0..2 {
            assert_eq!(call(&mut guest, "run", &[]), Ok(vec![sum_of_many(COUNT)]));
        }
        assert_eq!(guest.global("calls"), Some(1000 + 2 * u64::from(COUNT)));
        let resident = guest.instance().function_ids().filter(|&id| jit.borrow().is_defined(id));
        assert!(resident.count() < COUNT as usize / 2);
    }
}

#[test]
fn a_function_that_cannot_fit_fails_its_call_and_no_other() {
    let stores: String = (0..600)
        .map(|at| format!("(i32.store8 offset={at} (i32.const 0) (local.get 0))"))
        .collect();
    let text = format!(
        r#"(memory 1) (func (export "large") (param i32) {stores})
        (func (export "small") (result i32) (i32.const 5))"#
    );
    let mut bed = board("rv32imac", false);
    let jit = shared_jit(&mut bed, 1500);
    let mut guest = Guest::lazy(bed, &jit, &module(&text), PAGE, Options::new()).unwrap();
    let stop = guest.call("large", &[1]).unwrap_err().to_string();
    assert!(stop.contains("in function 0") && stop.contains("code memory"), "{stop}");
    assert_eq!(call(&mut guest, "small", &[]), Ok(vec![5]));
}

/// A guest whose cache is full of other functions, and whose export `run` has this `body`.
fn with_full_cache(body: &str) -> (Guest<'static>, Shared) {
    let stores = "(i32.store8 (local.get 0) (local.get 0))".repeat(60);
    let fillers = format!("(func (param i32) {stores} return)").repeat(100);
    let calls: String = (0..100).map(|index| format!("(call {index} (i32.const 0))")).collect();
    let text = format!(
        r#"(memory 1) (global (mut i32) (i32.const 0)) {fillers} (func (export "fill") {calls})
        (func (export "run") (param i32) (result i32) {body})"#
    );
    let mut bed = board("rv32imac", false);
    let buffers = Box::leak(Box::new(bed.buffers(20 << 10, 10 << 10).unwrap()));
    let jit = Rc::new(RefCell::new(buffers.jit()));
    let mut guest = Guest::lazy(bed, &jit, &module(&text), PAGE, Options::new()).unwrap();
    assert_eq!(call(&mut guest, "fill", &[]), Ok(vec![]));
    (guest, jit)
}

/// Each load needs a guard of its own, which is more than the builder leaves workspace for.
#[test]
fn a_compile_that_must_borrow_code_memory_gets_it_from_other_functions() {
    let (mut guest, _) = with_full_cache(&format!("local.get 0 {}", "i32.load ".repeat(200)));
    assert_eq!(call(&mut guest, "run", &[0]), Ok(vec![0]));
}

#[test]
fn unloading_an_instance_leaves_the_others_and_all_of_its_memory() {
    let mut bed = board("rv32imac", false);
    let jit = shared_jit(&mut bed, 16 << 10);
    // The instances share the board, so each borrows it only to be loaded and called.
    let mut load = |count, is_lazy| {
        let (module, options) = (module(&many(count)), Options::new());
        let spare = std::mem::replace(&mut bed, board("rv32imac", false));
        let mut guest = match is_lazy {
            true => Guest::lazy(spare, &jit, &module, PAGE, options),
            false => Guest::new(spare, &mut jit.borrow_mut(), &module, PAGE, options),
        }
        .unwrap();
        std::mem::swap(&mut guest.bed, &mut bed);
        (guest, count)
    };
    let mut live: Vec<_> =
        [(9, false), (7, true), (5, false), (8, true)].map(|(n, lazy)| load(n, lazy)).into();
    for unloaded in [1, 0, 1, 0] {
        for (guest, count) in &mut live {
            std::mem::swap(&mut guest.bed, &mut bed);
            assert_eq!(call(guest, "run", &[]), Ok(vec![sum_of_many(*count)]));
            std::mem::swap(&mut guest.bed, &mut bed);
        }
        let jit = &mut *jit.borrow_mut();
        live.remove(unloaded).0.unload(jit).unwrap();
        // Whatever the others still needed of that memory is overwritten by this.
        let mark = jit.mark();
        while Guest::new(board("rv32imac", false), jit, &module(&many(2)), PAGE, Options::new())
            .is_ok()
        {}
        jit.release(mark).unwrap();
    }
    assert_eq!((jit.borrow().memory().free(), jit.borrow().functions().count()), (16 << 10, 0));
}

/// Validating builds nothing, so it shows what the front end itself takes.
#[test]
fn the_front_end_takes_eight_bytes_for_a_block_and_four_for_a_local() {
    const COUNT: usize = 4000;
    let blocks = format!("(func {} {})", "block ".repeat(COUNT), "end ".repeat(COUNT));
    let ifs = format!("(func {} {})", "i32.const 0 if ".repeat(COUNT), "end ".repeat(COUNT));
    let locals = format!("(func (local{}))", " i64".repeat(COUNT));
    for (text, each) in [(blocks, 8), (ifs, 16), (locals, 4), ("(func)".repeat(COUNT), 16)] {
        let mut bed = board("rv32imac", false);
        let buffers = Box::leak(Box::new(bed.buffers(64 << 10, each * COUNT + 2048).unwrap()));
        let jit = Rc::new(RefCell::new(buffers.jit()));
        assert_eq!(Guest::lazy(bed, &jit, &module(&text), 0, Options::new()).err(), None, "{each}");
    }
}
