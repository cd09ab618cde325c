//! A guest cannot leave its memory, overflow the stack or outlast its fuel.

use super::*;

const ACCESSES: &str = r#"
    (func (export "load") (param i32) (result i64) (i64.load offset=3 (local.get 0)))
    (func (export "unused") (param i32) (drop (i64.load offset=3 (local.get 0))))
    (func (export "far") (param i32) (i32.store8 offset=0xffffffff (local.get 0) (i32.const 1)))
    (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))"#;

fn assert_memory_ends_at(guest: &mut Guest<'_>, size: u64) {
    if let Some(last) = size.checked_sub(11) {
        assert_eq!(call(guest, "load", &[last]), Ok(vec![0]), "size {size}");
    }
    for address in [size.saturating_sub(10), size, 0x7fff_ffff, 0x8000_0000, 0xffff_fffd] {
        for name in ["load", "unused", "far"] {
            let result = call(guest, name, &[address]);
            assert_eq!(result, Err(Trap::MemoryOutOfBounds), "{name}({address}), size {size}");
        }
    }
}

#[test]
fn a_fixed_memory_ends_where_it_should() {
    for mut guest in guests(&format!("(memory 1 1) {ACCESSES}"), 2 * PAGE) {
        assert_memory_ends_at(&mut guest, PAGE as u64);
        assert_eq!(call(&mut guest, "grow", &[1]), Ok(vec![u32::MAX.into()]));
        assert_eq!(call(&mut guest, "grow", &[0]), Ok(vec![1]));
    }
}

#[test]
fn memory_grows_with_zeros_up_to_what_was_lent() {
    for mut guest in guests(&format!("(memory 0 (pagesize 1)) {ACCESSES}"), 100) {
        guest.bed.machine.write(guest.memory_address().get(), &[0xee; 100]).unwrap();
        let mut size = 0;
        for step in [0, 10, 1, 38, 51] {
            assert_eq!(call(&mut guest, "grow", &[step]), Ok(vec![size]));
            size += step;
            assert_eq!(guest.memory(), vec![0; size as usize]);
            assert_memory_ends_at(&mut guest, size);
            for too_much in [101 - size, u32::MAX.into()] {
                assert_eq!(call(&mut guest, "grow", &[too_much]), Ok(vec![u32::MAX.into()]));
            }
        }
    }
}

#[test]
fn runaway_recursion_traps_and_the_guest_can_be_called_again() {
    let text = r#"(func $depth (export "depth") (param i32) (result i32)
        (if (result i32) (local.get 0)
          (then (i32.add (call $depth (i32.sub (local.get 0) (i32.const 1))) (i32.const 1)))
          (else (i32.const 0))))"#;
    for mut guest in guests(text, 0) {
        assert_eq!(call(&mut guest, "depth", &[u32::MAX.into()]), Err(Trap::StackOverflow));
        assert_eq!(call(&mut guest, "depth", &[100]), Ok(vec![100]));
    }
}

#[test]
fn fuel_stops_loops_and_calls() {
    let text = r#"(func (export "spin") (loop (br 0)))
        (func $leaf) (func (export "two") (call $leaf) (call $leaf))"#;
    for bed in boards() {
        let mut guest = try_load(bed, binary(text), 0, Options::new().fuel(1000)).unwrap();
        assert_eq!(call(&mut guest, "spin", &[]), Err(Trap::OutOfFuel));
        guest.set_fuel(5).unwrap();
        assert_eq!(call(&mut guest, "two", &[]), Ok(vec![]));
        assert_eq!(guest.fuel(), 2);
        assert_eq!(call(&mut guest, "two", &[]), Err(Trap::OutOfFuel));
    }
}

#[test]
fn indirect_calls_check_the_index_the_element_and_the_type() {
    let text = r#"(type $first (func (result i32))) (type $same (func (result i32)))
        (table 3 funcref) (elem (i32.const 0) $answer $other)
        (func $answer (type $first) i32.const 42) (func $other)
        (func (export "run") (param i32) (result i32) (call_indirect (type $same) (local.get 0)))"#;
    for mut guest in guests(text, 0) {
        assert_eq!(call(&mut guest, "run", &[0]), Ok(vec![42]));
        assert_eq!(call(&mut guest, "run", &[1]), Err(Trap::IndirectCallTypeMismatch));
        assert_eq!(call(&mut guest, "run", &[2]), Err(Trap::UninitializedElement));
        assert_eq!(call(&mut guest, "run", &[3]), Err(Trap::UndefinedElement));
        assert_eq!(call(&mut guest, "run", &[1 << 29]), Err(Trap::UndefinedElement));
    }
}

/// The caller's sum may wrap, and its address is misaligned, so it ends on the careful path.
#[test]
fn an_offset_does_not_wrap_after_a_tail_call() {
    let text = r#"(memory 1)
        (func $last (param i32) (result i32) (i32.load8_u offset=4 (local.get 0)))
        (func (export "run") (param i32 i32) (result i32)
            (i32.store (i32.add (local.get 0) (i32.const 8)) (i32.const 7))
            (if (local.get 1) (then (return_call $last (local.get 1))))
            (return_call $later (local.get 0)))
        (func $later (param i32) (result i32) (i32.load offset=8 (local.get 0)))"#;
    for mut guest in guests(text, PAGE) {
        assert_eq!(call(&mut guest, "run", &[1001, 0]), Ok(vec![7]));
        assert_eq!(call(&mut guest, "run", &[1001, 1005]), Ok(vec![7]));
        for arguments in [[1001, 0xffff_fffc], [0xffff_fff9, 0]] {
            assert_eq!(call(&mut guest, "run", &arguments), Err(Trap::MemoryOutOfBounds));
        }
    }
}

#[test]
fn a_tail_call_passes_arguments_on_the_stack_after_a_misaligned_access() {
    let params = "i32 ".repeat(12);
    let passed: String = (0..12).rev().map(|it| format!("(local.get {it})")).collect();
    let text = format!(
        r#"(memory 1)
        (func $last (param {params}) (result i32) (i32.add (i32.load (local.get 11)) (local.get 10)))
        (func (export "run") (param {params}) (result i32)
            (i32.store (local.get 0) (i32.const 7)) (return_call $last {passed}))"#
    );
    for mut guest in guests(&text, PAGE) {
        for address in [1000, 1001] {
            let arguments = [address, 30, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
            assert_eq!(call(&mut guest, "run", &arguments), Ok(vec![37]));
        }
    }
}
