//! What a module has besides its random functions.

use super::{Function, Plan, join, pick};
use fastrand::Rng;

pub const GLOBALS_OF_EACH_TYPE: usize = 2;
const DATA_BYTES: usize = 400;

const IMPORT: &str = r#"(import "host" "call back" (func $host (param i32) (result i32)))"#;
const NO_IMPORT: &str = "(func $host (param i32) (result i32) (;fuel;) local.get 0)";
/// The table that the module changes. Its functions call nothing, so any function may call them.
const HANDLERS: &str = "
    (table $handlers 8 20 funcref)
    (elem (table $handlers) (i32.const 0) func $triple $swap $poke $triple $swap $poke $poke $swap)
    (elem $spare func $poke $swap $triple $swap $swap $triple $poke $triple)
    (func $triple (param i32) (result i32) (;fuel;) local.get 0 i32.const 3 i32.mul)
    (func $swap (param i32) (result i32) (;fuel;) global.get $i32_0 local.get 0 global.set $i32_0)
    (func $poke (param i32) (result i32) (;fuel;) i32.const 132 local.get 0 i32.store i32.const 9)";

/// The table `$all` has `functions` at their indices.
pub fn declarations(plan: &Plan, functions: &[Function], rng: &mut Rng) -> String {
    let host = pick(rng, &[IMPORT, IMPORT, NO_IMPORT]);
    let page = plan.page_bytes;
    let (least, most) = (plan.memory_bytes / page, plan.most_memory_bytes / page);
    let data = join((0..DATA_BYTES).map(|_| format!(r#""\{:02x}""#, rng.u8(..))));
    let all = join(functions.iter().map(|it| format!("${}", it.name)));
    let globals = join(["i32", "i64", "f32", "f64"].into_iter().flat_map(|ty| {
        (0..GLOBALS_OF_EACH_TYPE).map(move |index| {
            format!(r#"(global ${ty}_{index} (export "{ty}_{index}") (mut {ty}) ({ty}.const 77))"#)
        })
    }));
    format!(
        r#"{host} (memory (export "memory") {least} {most} (pagesize {page}))
        (data (i32.const 0) {data}) (data $passive {data})
        (table $all funcref (elem {all})) {HANDLERS} {globals}"#
    )
}
