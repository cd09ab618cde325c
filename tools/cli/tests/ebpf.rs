//! `rvjit run` on eBPF bytecode.

use std::path::Path;
use std::process::Command;

/// `r0 = r2; r0 = *(u16 *)(r1 + 1); exit`
const READ: &[u8] = b"\xbf\x20\0\0\0\0\0\0\x69\x10\x01\0\0\0\0\0\x95\0\0\0\0\0\0\0";

/// The exit status, and standard output followed by standard error.
fn run(name: &str, program: &[u8], memory: &[u8], arguments: &[&str]) -> (i32, String) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let (program_path, memory_path) = (path.with_extension("bpf"), path.with_extension("bin"));
    std::fs::write(&program_path, program).unwrap();
    std::fs::write(&memory_path, memory).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rvjit"));
    command.arg("run").arg(program_path).arg("--memory").arg(memory_path).args(arguments);
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

#[test]
fn a_program_reads_its_memory() {
    assert_eq!(run("reads", READ, &[1, 2, 3], &[]), (0, "0x302\n".into()));
}

#[test]
fn each_failure_has_its_status_and_names_the_instruction() {
    for (program, arguments, status, phrases) in [
        (READ, &[][..], 3, ["out of bounds", "instruction 1"]),
        (&READ[..16], &[], 1, ["must end with `exit`", "instruction 1"]),
        (READ, &["7"], 2, ["no arguments", "--memory"]),
    ] {
        let (actual, text) = run("fails", program, &[1, 2], arguments);
        assert!(
            actual == status && phrases.iter().all(|phrase| text.contains(phrase)),
            "{actual}: {text}"
        );
    }
}

#[test]
fn an_endless_program_runs_out_of_fuel() {
    // `goto -1; exit`
    let endless = b"\x05\0\xff\xff\0\0\0\0\x95\0\0\0\0\0\0\0";
    let (status, text) = run("endless", endless, &[], &["--limit", "50000000"]);
    assert!(status == 3 && text.contains("out of fuel"), "{status}: {text}");
}
