//! Text from a spec stays text in generated Rust.

use rvjit_build::rust::{self, Ident};
use rvjit_build::tablegen::Reader;

#[test]
fn identifiers_are_checked() {
    let records = Reader::new().text("test.td", "def A;").read().records.unwrap();
    let at = records.require("A").unwrap();
    assert_eq!(Ident::snake_case("FADD.S", at).unwrap().as_str(), "fadd_s");
    assert_eq!(Ident::camel_case("FADD_S", at).unwrap().as_str(), "FaddS");
    assert_eq!(Ident::upper_case("mulHighU32", at).unwrap().as_str(), "MUL_HIGH_U32");
    assert_eq!(Ident::snake_case("move", at).unwrap().as_str(), "r#move");
    assert_eq!(Ident::snake_case("gen", at).unwrap().as_str(), "r#gen");
    for name in ["", "_", "self", "crate", "2fast", "a b", "a() {} fn b", "größe", "a\n"] {
        assert!(Ident::snake_case(name, at).is_err(), "{name:?}");
        assert!(Ident::new(name, at).is_err(), "{name:?}");
    }
    assert!(Ident::camel_case("self", at).is_err());
}

#[test]
fn strings_cannot_end_early() {
    assert_eq!(rust::string("a\"\\\n\u{202e}"), r#""a\"\\\n\u{202e}""#);
}

#[test]
fn doc_comments_hold_no_code_links_or_html() {
    let text = "Sets `rd[0]` to a[i] <b>.\n```\n    panic!()\n\n- item\rfn f() {}";
    let expected = [
        r"/// Sets `rd[0]` to a\[i\] \<b>.",
        r"/// \`\`\`",
        "/// panic!()",
        "///",
        r"/// \- item fn f() {}",
    ];
    assert_eq!(rust::doc("", text).lines().collect::<Vec<_>>(), expected);
}
