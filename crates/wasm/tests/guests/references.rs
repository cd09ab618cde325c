use super::*;
use rvjit::{Signature, Type};
use rvjit_wasm::{Extern, Import, Problem};

#[test]
fn references_pass_through_tables_that_grow() {
    let text = r#"
        (table $functions 1 funcref) (table $handles 0 3 externref)
        (global $first funcref (ref.func $seven))
        (global $nine i32 (i32.sub (i32.mul (i32.const 2) (i32.const 5)) (i32.const 1)))
        (elem $later func $seven $nine)
        (func $seven (result i32) i32.const 7)
        (func $nine (result i32) global.get $nine)
        (func (export "grow") (result i32) (table.grow $functions (global.get $first) (i32.const 2)))
        (func (export "init") (table.init $functions $later (i32.const 0) (i32.const 1) (i32.const 1))
            (elem.drop $later))
        (func (export "call") (param i32) (result i32) (call_indirect $functions (result i32) (local.get 0)))
        (func (export "keep") (param externref) (result i32) (table.grow $handles (local.get 0) (i32.const 2)))
        (func (export "get") (param i32) (result externref) (table.get $handles (local.get 0)))"#;
    for guest in &mut guests(text, 0) {
        assert_eq!(call(guest, "call", &[2]), Err(Trap::UndefinedElement));
        assert_eq!(call(guest, "grow", &[]), Ok(vec![1]));
        assert_eq!(call(guest, "call", &[2]), Ok(vec![7]));
        assert_eq!(call(guest, "init", &[]), Ok(vec![]));
        assert_eq!(call(guest, "call", &[0]), Ok(vec![9]));
        assert_eq!(call(guest, "init", &[]), Err(Trap::TableOutOfBounds));
        assert_eq!(call(guest, "keep", &[55]), Ok(vec![0]));
        assert_eq!(call(guest, "keep", &[56]), Ok(vec![u32::MAX.into()]));
        assert_eq!(call(guest, "get", &[1]), Ok(vec![55]));
        assert_eq!(call(guest, "get", &[2]), Err(Trap::TableOutOfBounds));
    }
}

#[test]
fn the_firmware_cannot_be_made_to_give_a_number_as_a_function() {
    let imports = |import: &Import<'_>| {
        let address = rvjit::Address::new(0x4000_0000);
        Some(match import.name {
            "variable" => Extern::Variable { ty: Type::I64, address },
            _ => Extern::Function { address, params: &[], result: Some(Type::I64), context: None },
        })
    };
    for (name, import) in
        [("variable", "(global (mut TYPE))"), ("function", "(func (result TYPE))")]
    {
        let [number, reference] = ["i64", "funcref"].map(|ty| {
            let text = format!(r#"(import "env" "{name}" {})"#, import.replace("TYPE", ty));
            try_load(board("rv32imac", false), binary(&text), 0, Options::new().imports(&imports))
                .err()
        });
        assert_eq!(number, None);
        assert!(matches!(
            reference,
            Some(Error::Refused { problem: Problem::IncompatibleImport, .. })
        ));
    }
    let text = r#"(func (export "run") (param funcref) (result i32) (ref.is_null (local.get 0)))"#;
    for guest in &mut guests(text, 0) {
        assert_eq!(call(guest, "run", &[0]), Ok(vec![1]));
        assert_eq!(call(guest, "run", &[1 << 32]), Err(Trap::IndirectCallTypeMismatch));
    }
}

#[test]
fn bytes_that_only_look_like_table_grow_cost_no_state() {
    let state_bytes = |constant| {
        let text = format!("(table 1 funcref) (func (drop (i32.const {constant})))");
        Module::parse(binary(&text)).unwrap().state_bytes()
    };
    assert_eq!(state_bytes(2044), state_bytes(2045));
}

#[test]
fn tail_calls_take_no_stack_and_keep_the_sandbox() {
    let text = r#"
        (import "env" "same" (func $same (param i32) (result i32)))
        (memory 1) (data (i32.const 2000) "\2a")
        (table funcref (elem $same $down))
        (func $down (param i32) (result i32)
            (return_call_indirect (param i32) (result i32)
                (i32.sub (local.get 0) (i32.const 1)) (i32.gt_u (local.get 0) (i32.const 1))))
        (func $direct (param i32) (result i32) (return_call $same (local.get 0)))
        (func $outer (export "outer") (param i32) (result i32)
            (if (local.get 0) (then (return_call $inner (i32.sub (local.get 0) (i32.const 1)))))
            (i32.load8_u offset=2000 (call $direct (i32.const 0))))
        (func $inner (param i32) (result i32) (return_call $outer (local.get 0)))
        (func (export "table") (param i32) (result i32)
            (i32.load8_u offset=2000 (call $down (local.get 0))))"#;
    for mut bed in boards() {
        const SAME: Signature<'_> = Signature::new(&[Type::I32], &[Type::I32]);
        let address = bed.firmware(&SAME, |_, arguments| Ok(arguments.to_vec()));
        let (params, result) = (SAME.params(), Some(Type::I32));
        let same =
            |_: &Import<'_>| Some(Extern::Function { address, params, result, context: None });
        let guest = &mut try_load(bed, binary(text), PAGE, Options::new().imports(&same)).unwrap();
        assert_eq!(call(guest, "outer", &[40_000]), Ok(vec![42]));
        assert_eq!(call(guest, "table", &[40_000]), Ok(vec![42]));
    }
}
