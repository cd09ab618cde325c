//! `rvjit run` on eBPF bytecode and object files.

#[allow(dead_code, reason = "the front end's tests use the rest")]
#[path = "../../../crates/ebpf/tests/support"]
mod support {
    pub mod assemble;
    pub mod object;
}

use std::path::Path;
use std::process::Command;

use support::assemble::*;
use support::object::{File, HASH};

/// `r0 = r2; r0 = *(u16 *)(r1 + 1); exit`
const READ: &[u8] = b"\xbf\x20\0\0\0\0\0\0\x69\x10\x01\0\0\0\0\0\x95\0\0\0\0\0\0\0";

/// The exit status, and standard output followed by standard error.
fn run(name: &str, program: &[u8], memory: &[u8], arguments: &[&str]) -> (i32, String) {
    rvjit("run", name, program, memory, arguments)
}

fn rvjit(
    verb: &str,
    name: &str,
    program: &[u8],
    memory: &[u8],
    arguments: &[&str],
) -> (i32, String) {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let extension = if program.starts_with(b"\x7fELF") { "o" } else { "bpf" };
    let (program_path, memory_path) = (path.with_extension(extension), path.with_extension("bin"));
    std::fs::write(&program_path, program).unwrap();
    std::fs::write(&memory_path, memory).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_rvjit"));
    command.arg(verb).arg(program_path).args(arguments);
    if verb == "run" {
        command.arg("--memory").arg(memory_path);
    }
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

/// `count` puts the variable `start` in a map, prints the memory, and gives what the map then holds.
fn object_file() -> Vec<u8> {
    let (address, call) = (|to| constant(to, 0).to_vec(), |id| vec![slot(0x85, 0, 0, 0, id)]);
    let count = [
        vec![reg(MOV, 3, 1)],
        address(1),
        vec![imm(MOV, 2, 4)],
        call(6),
        address(1),
        address(2),
        address(3),
        call(2),
        address(1),
        address(2),
        call(1),
        vec![load(1, 0, 0, 0), EXIT],
    ];
    let links = [(1, "format"), (5, "map"), (7, "start"), (9, "start"), (12, "map"), (14, "start")];
    File::new()
        .map("map", [HASH, 1, 1, 1, 0])
        .data(".data", "start", &[42], &[])
        .data(".rodata", "format", b"%s\n\0", &[])
        .function("filter", "count", &count.concat(), &links)
        .function("xdp", "random", &[call(7)[0], EXIT], &[])
        .bytes()
}

#[test]
fn an_object_file_has_its_maps_and_its_printing_cannot_drive_the_terminal() {
    for name in ["count", "filter"] {
        let outcome = run("object", &object_file(), b"a\x1b[2J\0", &["--invoke", name]);
        assert_eq!(outcome, (0, "0x2a\na\\u{1b}[2J\n".into()));
    }
}

#[test]
fn an_object_file_s_listing_and_refusals_give_names() {
    for (arguments, status, phrase) in [
        (&["--invoke", "count"][..], 0, "bpf_map_update_elem"),
        (&["--invoke", "random"], 1, "helper 7, which in Linux is `bpf_get_prandom_u32`"),
        (&[], 1, r#"one of ["count", "random"] with --invoke"#),
    ] {
        let (actual, text) = rvjit("compile", "listed", &object_file(), &[], arguments);
        assert!(actual == status && text.contains(phrase), "{actual}: {text}");
    }
}
