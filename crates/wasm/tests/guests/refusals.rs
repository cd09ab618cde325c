use super::*;
use rvjit_wasm::{Problem, Proposal};

fn refusal(bytes: &'static [u8]) -> Error {
    try_load(board("rv32imac", false), bytes, PAGE, Options::new()).unwrap_err()
}

#[test]
fn other_proposals_are_refused_by_name() {
    for (text, expected) in [
        ("(func (param v128))", Proposal::Simd),
        ("(func (drop (v128.const i64x2 0 0)))", Proposal::Simd),
        ("(tag)", Proposal::ExceptionHandling),
        ("(func (try_table))", Proposal::ExceptionHandling),
        ("(memory 1 1 shared)", Proposal::Threads),
        ("(func atomic.fence)", Proposal::Threads),
        ("(memory i64 1)", Proposal::Memory64),
        ("(memory 1) (memory 1)", Proposal::MultiMemory),
        ("(type (struct))", Proposal::GarbageCollection),
        ("(type (func)) (func (param (ref 0)))", Proposal::FunctionReferences),
        ("(func unreachable i64.mul_wide_u drop drop)", Proposal::WideArithmetic),
    ] {
        match refusal(binary(text)) {
            Error::Unsupported { proposal, .. } => assert_eq!(proposal, expected, "{text}"),
            other => panic!("{text}: {other}"),
        }
    }
}

#[test]
fn invalid_modules_are_refused_with_the_cause() {
    for (text, expected) in [
        ("(func (result i32) i64.const 0)", Problem::TypeMismatch),
        ("(func i32.const 0 (block drop))", Problem::MissingOperand),
        ("(func i32.const 0)", Problem::ExtraOperand),
        ("(func unreachable select)", Problem::ExtraOperand),
        ("(func (block (br 0)) drop)", Problem::MissingOperand),
        (
            "(func (result i32) (if (result i32) (i32.const 0) (then i32.const 1)))",
            Problem::MissingOperand,
        ),
        ("(func (param externref) (result i32) local.get 0)", Problem::TypeMismatch),
        ("(func (param i64) (result funcref) local.get 0)", Problem::TypeMismatch),
        ("(func (drop (ref.func 0)))", Problem::UndeclaredFunction),
        ("(func (elem.drop 0))", Problem::UnknownElements),
        (&"(table 0 funcref)".repeat(1001), Problem::TooManyTables),
        (&format!("(global i32 {})", "i32.const 1 ".repeat(33)), Problem::ConstantTooDeep),
        ("(func (br 1))", Problem::UnknownLabel),
        ("(func (drop (local.get 0)))", Problem::UnknownLocal),
        ("(func (drop (i32.load (i32.const 0))))", Problem::UnknownMemory),
        ("(memory 1) (func (drop (i32.load align=8 (i32.const 0))))", Problem::AlignmentTooLarge),
        (
            "(global i32 (i32.const 0)) (func (global.set 0 (i32.const 1)))",
            Problem::ImmutableGlobal,
        ),
        (r#"(func (export "a")) (func (export "a"))"#, Problem::DuplicateExport),
        ("(func (param i32)) (start 0)", Problem::BadStartFunction),
        (r#"(memory 1) (data (i32.const 65535) "ab")"#, Problem::DataOutOfBounds),
        ("(table 1 funcref) (func) (elem (i32.const -1) 0 0)", Problem::ElementsOutOfBounds),
        (&format!("(func (local {}))", "i32 ".repeat(50_001)), Problem::TooManyLocals),
        (&"(type (func))".repeat(4097), Problem::TooManyEntries),
    ] {
        match refusal(binary(text)) {
            Error::Refused { problem, .. } => assert_eq!(problem, expected, "{text}"),
            other => panic!("{text}: {other}"),
        }
    }
}

#[test]
fn an_error_gives_the_offset_of_the_instruction() {
    let bytes = binary("(func (result i32) i32.const 300 i64.const 1 i32.xor)");
    // Only the function's `end` follows it.
    let xor = bytes.len() - 2;
    assert_eq!(
        refusal(bytes),
        Error::Refused { problem: Problem::TypeMismatch, offset: xor as u32 }
    );
    assert!(refusal(b"(module)").to_string().contains("not a WebAssembly binary"));
}
