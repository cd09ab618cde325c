//! The conventions of 32-bit x86 and of Windows on x64, against what clang does.

extern crate std;

use std::format;
use std::string::{String, ToString};
use std::vec::Vec;

use super::{build_all, equivalence, load, read_spec};
use crate::abi::{CSignature, CType, Location, Pieces};

fn agrees_with_clang(name: &str, vectors: &str) {
    let records = read_spec(include_str!("../../../tests/conventions/x86.td"));
    let all = build_all(&records);
    let convention = all.iter().find(|it| it.record.name() == name).unwrap();
    let (tables, extension) = load(convention);
    equivalence::check(convention, tables, extension);

    let place = |location| match location {
        Location::Stack(_) => location.to_string(),
        Location::Reg(reg) => {
            let class =
                records.derived_from(if reg.is_float() { "X86Float" } else { "X86Integer" });
            let record = class.iter().find(|it| it.int("HWEncoding") == Ok(reg.number().into()));
            record.unwrap().string("AsmName").unwrap().to_string()
        }
    };
    // The vectors give only the first place on the stack.
    let places = |pieces: Pieces| {
        let on_stack = pieces.iter().position(|it| matches!(it.location, Location::Stack(_)));
        let shown = pieces.iter().take(on_stack.map_or(2, |first| first + 1));
        shown.map(|piece| place(piece.location)).collect::<Vec<_>>().join(" ")
    };
    assert!(vectors.lines().count() >= 80);
    for line in vectors.lines() {
        let (text, expected) = line.split_once('\t').unwrap();
        let mut storage = [CType::I32; 16];
        let signature = CSignature::parse(text, &mut storage).unwrap();
        let layout = signature.layout_in(tables, Some(extension), 0).unwrap();
        let result = signature.result().map_or(String::from("void"), |_| places(layout.result()));
        let params: Vec<_> = layout.map(|pieces| places(pieces.unwrap())).collect();
        assert_eq!(format!("{result}({})", params.join(", ")), expected, "{text}");
    }
}

#[test]
fn x86_agrees_with_clang() {
    agrees_with_clang("x86_32", include_str!("../../../tests/conventions/x86_32.tsv"));
}

#[test]
fn win64_agrees_with_clang() {
    agrees_with_clang("win64", include_str!("../../../tests/conventions/win64.tsv"));
}
