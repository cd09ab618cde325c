//! The TableGen reader on valid input.

use std::path::{Path, PathBuf};

use rvjit_build::tablegen::{Bit, Reader, Records};
use serde_json::Value;

fn samples() -> Vec<PathBuf> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/language");
    let mut paths: Vec<_> =
        directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "td"));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

fn read(text: &str) -> Records {
    Reader::new().text("test.td", text).read().records.unwrap()
}

fn json(reader: Reader) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read().records.unwrap().write_json(&mut bytes).unwrap();
    bytes
}

/// The `.json` files are llvm-tblgen's output; `tests/conformance.d/tablegen --bless` writes them.
#[test]
fn samples_give_the_records_that_llvm_gives() {
    for path in samples() {
        let expected: Value =
            serde_json::from_slice(&std::fs::read(path.with_extension("json")).unwrap()).unwrap();
        let mut found: Value = serde_json::from_slice(&json(Reader::new().file(&path))).unwrap();
        for (name, record) in found.as_object_mut().unwrap() {
            record.as_object_mut().map(|record| record.remove("!locs"));
            assert_eq!(*record, expected[name], "{name} in {}", path.display());
        }
        assert_eq!(found, expected, "{}", path.display());
    }
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for path in samples() {
        let text = std::fs::read_to_string(&path).unwrap();
        let expected = json(Reader::new().text(&path, text.as_str()));
        let marked = format!("\u{feff}{text}");
        let variants: [(&str, Vec<u8>); 9] = [
            ("byte-order mark", marked.clone().into()),
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
            ("no final newline", text.trim_end().into()),
            ("tabs", text.replace(" = ", "\t=\t").into()),
            ("no-break spaces", text.replace(" = ", "\u{a0}=\u{a0}").into()),
            ("UTF-8 comment", format!("/* größe 寄存器 */{text}").into()),
            ("Latin-1 comment", [b"/* gr\xf6\xdfe */", text.as_bytes()].concat()),
            ("UTF-16", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ];
        for (name, bytes) in variants {
            assert!(
                json(Reader::new().text(&path, bytes)) == expected,
                "{name}: {}",
                path.display()
            );
        }
    }
}

#[test]
fn includes_are_found_beside_the_file_and_then_in_the_directories() {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("includes with spaces");
    let files = [
        ("my chip/top.td", r#"include "sub dir/near.td" include "far.td""#),
        ("my chip/sub dir/near.td", r#"include "same.td""#),
        ("my chip/sub dir/same.td", "def Beside;"),
        ("library/far.td", "#ifdef WANTED\ndef Far;\n#endif"),
        ("library/same.td", "def Shadowed;"),
    ];
    for (name, text) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), text).unwrap();
    }
    let reader = Reader::new().file(root.join(files[0].0)).include_directory(root.join("library"));
    let reading = reader.define("WANTED").read();
    assert_eq!(reading.files, files[..4].iter().map(|file| root.join(file.0)).collect::<Vec<_>>());
    let records = reading.records.unwrap();
    assert_eq!(records.all().map(|record| record.name()).collect::<Vec<_>>(), ["Beside", "Far"]);
}

#[test]
fn dump_runs_for_each_record() {
    let text =
        "dump [1, 2];\nclass C<int n> { dump \"n is \" # n; }\nforeach n = 1-2 in def : C<n>;";
    let dumps = Reader::new().text("test.td", text).read().dumps;
    assert_eq!(dumps, ["test.td:1:6: [1, 2]", "test.td:2:23: n is 1", "test.td:2:23: n is 2"]);
}

/// llvm-tblgen 22 departs from its own reference here, or crashes.
#[test]
fn the_reference_holds_where_llvm_does_not_follow_it() {
    let records = read(
        r#"def op;
        class C<string a, string b, string c, dag d> {
          string Replaced = !subst(a, b, c);
          list<string> Removed = !listremove(["x", "y"], [a]);
          string OperatorName = !getdagopname(d);
        }
        def X : C<"x", "y", "axb", (op)>;
        class Part<int n> { int N = n; }
        multiclass M<int n> { def a : Part<n>; def b : Part<!cast<Part>(NAME # "a").N>; }
        foreach n = 1...3 in defm : M<n>;"#,
    );
    let record = records.require("X").unwrap();
    assert_eq!(record.string("Replaced").unwrap(), "ayb");
    assert_eq!(record.strings("Removed").unwrap(), ["y"]);
    assert!(!record.is_set("OperatorName"));
    let parts: Vec<_> =
        records.derived_from("Part").iter().map(|part| part.int("N").unwrap()).collect();
    assert_eq!(parts, [1, 1, 2, 2, 3, 3]);
}

#[test]
fn generators_see_operand_bits_and_get_located_errors() {
    let records = read(
        "def ins; class Format { bits<2> rd; bits<4> Word; let Word{1-0} = rd; }
        def A : Format { let Word{2} = 1; let Word{2-1} = 0b00; dag In = (ins 5:$x); int Big = 256; }",
    );
    let record = records.require("A").unwrap();
    let expected =
        [Bit::Field { name: "rd", index: 0 }, Bit::Known(false), Bit::Known(false), Bit::Unset];
    assert_eq!(record.bits("Word").unwrap(), expected);
    assert_eq!(record.bits_set_twice("Word").iter().map(|twice| twice.0).collect::<Vec<_>>(), [2]);
    assert_eq!(record.dag("In").unwrap().to_string(), "(ins 5:$x)");
    let error = record.int_as::<u8>("Big").unwrap_err();
    assert_eq!(error.message(), "`Big` of `A` must be an integer that fits `u8`, but is `256`");
    assert_eq!(error.location().unwrap().to_string(), "test.td:2:9");
}

/// Deletes, repeats and swaps pieces of the samples. Any answer will do, but there must be one.
#[test]
fn damaged_files_never_panic() {
    let rounds = std::env::var("RVJIT_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    let mut refused = 0;
    for path in samples() {
        let text = std::fs::read_to_string(&path).unwrap();
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_!".contains(byte);
        let pieces: Vec<&[u8]> =
            text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect();
        for _ in 0..rounds {
            let mut damaged = pieces.clone();
            for _ in 0..=below(3) {
                let (at, other) = (below(damaged.len()), pieces[below(pieces.len())]);
                match below(4) {
                    0 => drop(damaged.remove(at)),
                    1 => damaged.insert(at, other),
                    2 => damaged[at] = b"?",
                    _ => damaged[at] = other,
                }
            }
            let bytes = damaged.concat();
            let outcome = std::panic::catch_unwind(|| {
                match Reader::new().text(&path, bytes.clone()).read().records {
                    Ok(records) => records.write_json(&mut Vec::new()).map(|()| 0).unwrap(),
                    Err(errors) => usize::from(errors.to_string().starts_with("error")),
                }
            });
            refused += outcome.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&bytes)));
        }
    }
    assert!(refused > rounds);
}
