//! Side exits and the builder's diagnoses, as `.ir` text shows them.

mod support;

fn rvjit(command: &str, body: &str) -> (i32, String, String) {
    let text = format!(
        "version 1\nfirmware leave(ptr, ptr)\nfunction run() {{\nhandle_side_exits @leave\n{body}\n}}"
    );
    support::run([command, "-", "--format", "ir"], text.as_bytes())
}

#[test]
fn a_run_shows_an_exits_number_and_words() {
    let shown = "leave(0x9, 0x1, 0x2, 0x3)\n".to_owned();
    assert_eq!(rvjit("run", "side_exit 9, [1, 0x300000002:i64]"), (0, String::new(), shown));
}

#[test]
fn a_listing_shows_an_exits_table_as_data() {
    // The number, the count, a short constant and a long one.
    let (_, listing, _) = rvjit("compile", "side_exit 9, [1, 0x12345678]");
    assert_eq!(listing.matches("(data)").count(), 1 + 1 + 1 + 3, "{listing}");
}

#[test]
fn an_error_says_which_types_or_why_a_builtin_was_refused() {
    for (statement, phrase) in [
        ("%r = add 1:i32, 2:i64", "it is i64, not i32"),
        ("%r = builtin __rv_kadd16(1, 2) -> i32", "`__rv_kadd16` needs the target features"),
    ] {
        let (status, _, errors) = rvjit("compile", &format!("{statement}\nreturn"));
        assert!(status == 1 && errors.contains(phrase), "{errors}");
    }
}
