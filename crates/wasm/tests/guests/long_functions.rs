//! Functions with very many accesses, locals, blocks or values compile in the workspace that they should.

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
    assert_eq!(refusal_in_estimate(&text), None);
}

#[test]
fn so_do_nested_blocks_with_results_and_wide_calls() {
    for (ty, count) in [("i32", 100), ("i32", 250), ("i64", 100), ("i64", 250), ("i32", 1000)] {
        let (load, types) =
            (format!("local.get 0 {ty}.load "), format!("{ty} ").repeat(count.min(250)));
        let cases: String = (0..count).map(|it| format!("{it} ")).collect();
        let ends = format!("end {ty}.const 3 {ty}.add ").repeat(count);
        let bodies = [
            format!(
                "{} {load} local.get 0 br_table {cases} {ends}",
                format!("block (result {ty}) ").repeat(count)
            ),
            format!(
                "{} {load} {ends}",
                format!("local.get 0 if (result {ty}) {load} else ").repeat(count)
            ),
        ];
        for body in bodies {
            let text = format!("(memory 1) (func (param i32) (result {ty}) {body})");
            assert_eq!(refusal_in_estimate(&text), None, "{count} blocks of {ty}");
        }
        let text = format!(
            "(memory 1) (func $pass (param {types}) (result {types}) unreachable)
            (table funcref (elem $pass)) (func (param i32) {})",
            format!(
                "{} call $pass i32.const 0 call_indirect (param {types}) (result {types}) call $pass {}",
                load.repeat(count.min(250)),
                "drop ".repeat(count.min(250))
            ).repeat(3)
        );
        assert_eq!(refusal_in_estimate(&text), None, "calls of {ty}");
    }
}

fn refusal_in_estimate(text: &str) -> Option<Error> {
    let (module, mut bed) = (Module::parse(binary(text)).unwrap(), board("rv32imac", false));
    let mut buffers = bed.buffers(256 << 10, module.workspace_bytes()).unwrap();
    Guest::new(bed, &mut buffers.jit(), &module, PAGE, Options::new()).err()
}
