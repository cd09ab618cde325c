//! `rvjit compile` and `rvjit run` on WebAssembly.

mod support;

/// The exit status, standard output and standard error, with `module` as the file.
fn rvjit(command: &str, module: &[u8], arguments: &str) -> (i32, String, String) {
    let arguments =
        [command, "-", "--format", "wasm"].into_iter().chain(arguments.split_whitespace());
    support::run(arguments, module)
}

#[track_caller]
fn assert_fails(module: &[u8], arguments: &str, status: i32, phrase: &str) {
    let (actual, output, errors) = rvjit("run", module, arguments);
    assert_eq!((actual, output.as_str()), (status, ""), "{errors}");
    assert!(errors.contains(phrase), "wanted {phrase:?} in:\n{errors}");
}

fn divide() -> Vec<u8> {
    let text = r#"(global $bias (mut i32) (i32.const 0))
        (func $start (global.set $bias (i32.const 100))) (start $start)
        (func (export "divide") (param i32 i32) (result i32 i32)
          (i32.div_s (local.get 0) (local.get 1)) (global.get $bias))"#;
    wat::parse_str(text).unwrap()
}

#[test]
fn run_starts_the_module_and_prints_each_result() {
    let (status, output, _) = rvjit("run", &divide(), "--invoke divide 6 -2");
    assert_eq!((status, output.as_str()), (0, "0xfffffffd\n0x64\n"));
}

#[test]
fn a_trap_names_its_function_and_instruction() {
    const DIV_S: u8 = 0x6d;
    let module = divide();
    let offset = module.windows(3).position(|bytes| bytes == [0x20, 1, DIV_S]).unwrap() + 2;
    let message = format!("integer divide by zero, in `divide` at byte {offset:#x}");
    assert_fails(&module, "--invoke divide 1 0", 3, &message);
}

#[test]
fn mistakes_say_what_to_change() {
    assert_fails(&divide(), "", 1, "give --invoke with one of: divide");
    assert_fails(&divide(), "--invoke divide 1", 2, "takes (i32, i32)");
    assert_fails(b"(module)", "", 1, "wat2wasm");
    assert_fails(&wat::parse_str("(func (param v128))").unwrap(), "", 1, "simd proposal");
}

#[test]
fn a_text_module_is_sent_to_wat2wasm_and_not_to_another_format() {
    let path = format!("{}/text-module.WAT", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, "(module)").unwrap();
    let (status, _, errors) = support::run(["run", &path], b"");
    assert_eq!(status, 2, "{errors}");
    assert!(errors.contains("wat2wasm") && !errors.contains("--format"), "{errors}");
}

#[test]
fn the_summary_counts_one_function_in_the_singular() {
    let (_, summary, _) = rvjit("compile", &wat::parse_str("(func)").unwrap(), "--summary");
    assert!(summary.contains("  1 function\n"), "{summary}");
}

#[test]
fn a_module_with_imports_compiles_but_does_not_run() {
    let text = r#"(import "env" "log" (func (param i32)))
        (func (export "run") (call 0 (i32.const 1)))"#;
    let module = wat::parse_str(text).unwrap();
    assert_fails(&module, "", 1, "imports `env.log`");
    let (status, listing, _) = rvjit("compile", &module, "");
    assert!(status == 0 && listing.contains("run:") && listing.contains("func0:"), "{listing}");
}

#[test]
fn a_memory_of_two_gibibytes_is_refused() {
    let module = wat::parse_str(r#"(memory 32768) (func (export "run"))"#).unwrap();
    assert_fails(&module, "", 1, "under 2 GiB");
}

/// As rustc lays it out: a stack of 1 MiB, and then the data.
fn stack_first() -> Vec<u8> {
    let text = r#"(memory 17) (global $sp (mut i32) (i32.const 0x100000))
        (data (i32.const 0x100000) "\2a")
        (func $leaf (param i32) (result i32) (i32.load8_u (local.get 0)))
        (func $middle (param i32) (result i32) (i32.add (call $leaf (local.get 0)) (i32.const 1)))
        (func (export "run") (param i32) (result i32)
          (i32.sub (call $middle (local.get 0)) (i32.const 1)))"#;
    wat::parse_str(text).unwrap()
}

#[test]
fn a_window_takes_in_the_data_and_the_top_of_the_stack() {
    let run = |arguments| rvjit("run", &stack_first(), arguments).1;
    assert_eq!(run("--window 32768 0x100000"), "0x2a\n");
    assert_eq!(run("--window 32768 0xfc000"), "0x0\n");
    assert_fails(&stack_first(), "--window 32768 0xfbfff", 3, "outside the window");
    assert_eq!(run("--window 65536 --guest-stack 32768 0xfbfff"), "0x0\n");
    assert_fails(&stack_first(), "--window 16384 0", 1, "data segment lies outside the window");
}

#[test]
fn a_summary_gives_the_sizes_that_the_module_fits() {
    let module = stack_first();
    let (status, summary, _) = rvjit("compile", &module, "--summary");
    let (totals, functions) = summary.split_once("\n\n").unwrap();
    let column =
        |line: &str, at| line.split_whitespace().nth(at).unwrap().parse::<usize>().unwrap();
    let total = |name| column(totals.lines().find(|line| line.starts_with(name)).unwrap(), 1);
    let sum = |at| functions.lines().skip(1).map(|line| column(line, at)).sum::<usize>();
    assert_eq!((status, total("memory")), (0, 17 << 16));
    assert_eq!(total("state"), rvjit_wasm::Module::parse(&module).unwrap().state_bytes());
    assert!(total("stack") > 0 && total("stack") == sum(2), "all three are one chain:\n{summary}");
    assert!((sum(0)..sum(0) + 12).contains(&total("code")) && functions.contains("  run\n"));

    let fits =
        |option, bytes| rvjit("compile", &module, &format!("--summary --{option} {bytes}")).0 == 0;
    assert!(fits("workspace", total("workspace")) && !fits("workspace", 100));
    assert!(fits("code-memory", 4 * total("code")) && !fits("code-memory", total("code") - 1));
    assert!(!summary.contains("recursion"));
    let recursive = wat::parse_str("(func $a call $b) (func $b call $a)").unwrap();
    assert!(rvjit("compile", &recursive, "--summary").1.contains("without their recursion"));
}

/// A WASI program whose `_start` has this `body`, and that has the bytes `hi` behind the piece at 8.
fn program(body: &str) -> Vec<u8> {
    let text = format!(
        r#"(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "sock_shutdown" (func $shutdown (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory 1) (data (i32.const 8) "\10\00\00\00\02\00\00\00hi")
        (func $main {body}) (func (export "_start") call $main)"#
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn a_wasi_program_prints_and_gives_its_status() {
    let write = |to, piece| {
        format!("(call $write (i32.const {to}) (i32.const {piece}) (i32.const 1) (i32.const 0))")
    };
    for (body, status, output, errors) in [
        (format!("(drop {})", write(1, 8)), 0, "hi", ""),
        (format!("(call $exit {})", write(2, 8)), 0, "", "hi"),
        (format!("(call $exit {})", write(3, 8)), 8, "", ""),
        ("(call $exit (call $shutdown (i32.const 0) (i32.const 0)))".into(), 58, "", ""),
        ("(call $exit (i32.const 256))".into(), 255, "", ""),
    ] {
        assert_eq!(
            rvjit("run", &program(&body), ""),
            (status, output.into(), errors.into()),
            "{body}"
        );
    }
    let backtrace = "out of bounds memory access\n  in `write`\n  in `main`\n  in `_start`";
    assert_fails(&program(&format!("(drop {})", write(1, -4))), "", 3, backtrace);
    assert_fails(&program("(loop (br 0))"), "--limit 1000", 3, "in `main`");
}
