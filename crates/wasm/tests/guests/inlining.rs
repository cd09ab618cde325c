//! Short functions are built in the place of their calls, and mean the same there.

use super::*;

const LEAVES: &str = r#"
    (memory 1)
    (global $calls (export "calls") (mut i32) (i32.const 0))
    (func $get (param i32) (result i32) (i32.load offset=4 (local.get 0)))
    (func $set (param i32 i32) (i32.store offset=4 (local.get 0) (local.get 1)))
    (func $count (global.set $calls (i32.add (global.get $calls) (i32.const 1))))
    (func $swap (param i32 i64) (result i64 i32) (local i64 i32)
      (local.set 0 (i32.add (local.get 3) (i32.shl (local.get 0) (i32.const 1))))
      (i64.add (local.get 2) (local.tee 2 (local.get 1))) (local.get 0))
    (func (export "run") (param i32 i32) (result i32 i64 i32)
      (call $set (local.get 0) (local.get 1))
      (call $count)
      (local.get 1)
      (call $swap (call $get (local.get 0)) (i64.const 0x500000006)))
    (func (export "direct") (param i32 i32) (result i32) (i32.load offset=4 (local.get 0)))
    (func (export "called") (param i32 i32) (result i32) (call $get (local.get 0)))"#;

#[test]
fn a_leaf_has_its_own_locals_and_traps_where_it_would() {
    for mut guest in guests(LEAVES, PAGE) {
        assert_eq!(call(&mut guest, "run", &[9, 21]), Ok(vec![21, 0x5_0000_0006, 42]));
        assert_eq!(call(&mut guest, "run", &[PAGE as u64 - 7, 1]), Err(Trap::MemoryOutOfBounds));
        assert_eq!(guest.global("calls"), Some(1));
    }
}

#[test]
fn its_call_costs_nothing() {
    let mut guest =
        try_load(board("rv32imac", false), binary(LEAVES), PAGE, Options::new()).unwrap();
    let [direct, called] = ["direct", "called"].map(|name| {
        let before = guest.bed.machine.instructions();
        call(&mut guest, name, &[8, 0]).unwrap();
        guest.bed.machine.instructions() - before
    });
    assert_eq!(called, direct);
}

#[test]
fn a_leaf_that_is_invalid_is_refused_even_if_its_caller_has_what_it_lacks() {
    for leaf in
        ["(local.get 1)", "(i32.add (local.get 0))", "(local.get 0) (local.get 0)", "(i64.const 0)"]
    {
        let caller = "(func (param i32 i32) (result i32) (local.get 0) (call $leaf (local.get 1)) (i32.add))";
        let leaf = format!("(func $leaf (param i32) (result i32) {leaf})");
        let bytes = binary(&format!("{caller} {leaf}"));
        let [inlined, alone] = [false, true].map(|positions| {
            try_load(board("rv32imac", false), bytes, 0, Options::new().positions(positions))
                .unwrap_err()
        });
        assert_eq!(inlined, alone, "{leaf}");
    }
}
