//! `rvjit asm` and the files that a text includes.

mod support;

use std::fs;
use std::path::Path;

#[test]
fn included_files_are_found_beside_the_source_and_in_named_directories() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("included");
    fs::create_dir_all(root.join("lib")).unwrap();
    fs::write(root.join("main.s"), ".include \"near.inc\"\n.include \"far.inc\"\nput ONE").unwrap();
    fs::write(root.join("near.inc"), "\u{feff}ONE = 1\r\n").unwrap();
    fs::write(root.join("lib/far.inc"), b".macro put n # caf\xe9\n.byte \\n\n.endm").unwrap();
    let [main, lib] = ["main.s", "lib"].map(|name| root.join(name).display().to_string());

    assert_eq!(support::run(["asm", &main, "-I", &lib], b""), (0, "01\n".into(), String::new()));
    let (status, _, message) = support::run(["asm", &main], b"");
    assert!(status == 1 && message.contains("2:11: `far.inc` is not a file"), "{message}");
}

#[test]
fn a_blank_line_disassembles_to_a_blank_line() {
    let (status, text, _) = support::run(["disasm", "--each-line", "-"], b"82 80\r\n\r\nff ff\n");
    assert_eq!((status, text.as_str()), (0, "c.jr ra\n\ninvalid\n"));
}
