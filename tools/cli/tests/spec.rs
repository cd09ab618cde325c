//! `rvjit spec`, and the behaviour that all commands share.

mod support;

fn rvjit(arguments: &[&str], input: &str) -> (i32, String, String) {
    support::run(arguments.iter().copied(), input.as_bytes())
}

#[test]
fn records_go_to_standard_output_and_dumps_to_standard_error() {
    let input = "#ifdef WIDE\ndef A { int Width = 64; }\n#endif\ndump \"hello\";";
    let (status, output, errors) = rvjit(&["spec", "-", "-DWIDE"], input);
    assert_eq!(status, 0);
    assert_eq!(output, "def A {\n  int Width = 64;\n}\n");
    assert_eq!(errors, "<stdin>:4:6: hello\n");
}

#[test]
fn includes_are_found_in_the_given_directory() {
    let spec = concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec");
    let (status, output, _) = rvjit(&["spec", "-", "-I", spec, "--json"], "include \"riscv.td\"");
    assert_eq!(status, 0);
    assert!(output.contains(r#""!name":"ADDI""#));
}

#[test]
fn the_spec_needs_no_include_directory() {
    let spec = concat!(env!("CARGO_MANIFEST_DIR"), "/../../spec/riscv.td");
    let (status, output, errors) = rvjit(&["spec", spec], "");
    assert_eq!((status, errors.as_str()), (0, ""));
    assert!(output.contains("def ADDI {"));
}

#[test]
fn refused_input_is_status_1_with_no_colour_in_a_pipe() {
    let (status, output, errors) = rvjit(&["spec", "-", "--json"], "def A : B;");
    assert_eq!((status, output.as_str()), (1, ""));
    assert!(errors.contains("<stdin>:1:9") && !errors.contains('\x1b'), "{errors}");

    let (status, _, errors) = rvjit(&["spec", "absent.td"], "");
    assert_eq!(status, 1);
    assert!(errors.starts_with("error: cannot read absent.td"), "{errors}");
}

#[test]
fn wrong_usage_is_status_2() {
    for arguments in [&[][..], &["spec"], &["speck"], &["spec", "-", "--yaml"]] {
        let (status, output, errors) = rvjit(arguments, "");
        assert_eq!((status, output.as_str()), (2, ""), "{arguments:?}");
        assert!(errors.contains("Usage"), "{errors}");
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let mut child = support::start(["spec", "-", "--json"], b"foreach i = 0-9999 in def;");
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
