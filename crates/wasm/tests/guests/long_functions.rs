//! A function with very many accesses compiles in any workspace, also if each needs tests of its own.

use super::*;

fn run(isa: &str, body: &str, workspace_bytes: usize, argument: u64) -> Result<Vec<u64>, Trap> {
    let text = format!(
        r#"(memory 1) (func $same (param i32) (result i32) (local.get 0))
        (func (export "run") (param i32) (result i32) {body})"#
    );
    let module = Module::parse(binary(&text)).unwrap();
    let mut bed = board(isa, false);
    let mut buffers = bed.buffers(4 << 20, workspace_bytes).unwrap();
    let mut guest = Guest::new(bed, &mut buffers.jit(), &module, PAGE, Options::new()).unwrap();
    call(&mut guest, "run", &[argument])
}

fn stores(count: usize) -> String {
    let store = |it| format!("(i32.store offset={} (local.get 0) (local.get 0))", it % 200 * 4);
    (0..count).map(store).collect()
}

#[test]
fn a_tail_call_may_follow_any_number_of_accesses() {
    for count in (50..=450).step_by(50) {
        let body = format!("{} (return_call $same (i32.load (local.get 0)))", stores(count));
        for address in [1000, 1001] {
            assert_eq!(run("rv32imac", &body, 16 << 10, address), Ok(vec![address]), "{count}");
        }
    }
}

#[test]
fn a_large_workspace_is_no_worse_than_a_small_one() {
    let body = format!("(f32.store (local.get 0) (f32.const 1)) {} (local.get 0)", stores(20_000));
    for isa in ["rv32imafc", "rv32ec", "rv64gc"] {
        assert_eq!(run(isa, &body, 4 << 20, 1001), Ok(vec![1001]), "{isa}");
    }
}

#[test]
fn a_thousand_wide_locals_fit_the_estimated_workspace() {
    let each = |line: fn(usize) -> String| (1..=1000).map(line).collect::<String>();
    let text = format!(
        "(memory 1) (func (param i32) (local {}) {} (call 0 (local.get 0)) {})",
        "i64 ".repeat(1000),
        each(|it| format!("(local.set {it} (i64.load offset={} (local.get 0)))", it * 8)),
        each(|it| format!("(i64.store offset={} (local.get 0) (local.get {it}))", it * 8)),
    );
    let (module, mut bed) = (Module::parse(binary(&text)).unwrap(), board("rv32imac", true));
    let mut buffers = bed.buffers(256 << 10, module.workspace_bytes()).unwrap();
    Guest::new(bed, &mut buffers.jit(), &module, PAGE, Options::new()).unwrap();
}
