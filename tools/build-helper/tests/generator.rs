//! What the generator proves about a user's spec, and what it writes.
//!
//! Each file in `specs/` is read after rvjit's own spec. A line that ends in `// error: TEXT` must
//! get an error that contains TEXT, and no other line may get one.

use std::path::{Path, PathBuf};

use rvjit_build::tablegen::Reader;
use rvjit_build::{CargoFeatures, Diagnostic, Diagnostics, GeneratedFile, generate};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn our_spec() -> Reader {
    Reader::new().file(in_repository("spec/riscv.td")).include_directory(in_repository("spec"))
}

fn build(reader: &Reader) -> Result<Vec<GeneratedFile>, Diagnostics> {
    let manifest = std::fs::read_to_string(in_repository("Cargo.toml")).unwrap();
    let features = CargoFeatures::new(["m", "a", "c"]).declared_in(&manifest);
    let mut errors = Diagnostics::new();
    let files = generate(&reader.read().records?, &features, &mut errors);
    if errors.is_empty() { Ok(files) } else { Err(errors) }
}

fn check(name: &str) {
    let path = in_repository("tools/build-helper/tests/specs").join(name).with_extension("td");
    let errors = build(&our_spec().file(&path)).err().unwrap_or_default();
    let text = std::fs::read_to_string(&path).unwrap();
    let expected = (1..).zip(text.lines());
    let expected: Vec<_> = expected
        .filter_map(|(line, text)| Some((line, text.split_once("// error: ")?.1)))
        .collect();
    // The excerpt shows the comment too, which must not count.
    let says = |error: &Diagnostic, text| {
        error.to_string().replace(&format!("// error: {text}"), "").contains(text)
    };
    let is_at = |error: &Diagnostic, line| {
        error.location().is_some_and(|at| at.path() == path && at.line() == line)
    };
    for &(line, text) in &expected {
        let found = errors.iter().any(|error| is_at(error, line) && says(error, text));
        assert!(found, "no error with {text:?} at line {line}:\n{errors}");
    }
    for error in errors.iter() {
        assert!(expected.iter().any(|&(line, _)| is_at(error, line)), "unexpected {error}");
    }
}

macro_rules! specs {
    ($($name:ident),* $(,)?) => {
        $(#[test]
        fn $name() {
            check(stringify!($name));
        })*
    };
}

specs!(
    endless_identities,
    identities,
    semantics,
    allowed,
    builtins,
    compressed_forms,
    conventions,
    dead_patterns,
    duplicate_names,
    duplicate_record,
    duplicate_rust_names,
    encoding_bits,
    every_class,
    operand_width,
    overlap,
    pattern_types,
    shadowed_patterns,
    undefined_feature,
    unknown_features,
    unsafe_names,
    unsafe_rust_names,
    unselectable_operations,
);

/// Both files of registers are full, so the register to leave out has to be one of ours.
#[test]
fn a_register_in_no_class_is_refused() {
    let spec = in_repository("spec");
    let registers = std::fs::read_to_string(spec.join("registers.td")).unwrap();
    let without_x4 = registers
        .replace(r#"(sequence "X%u", 0, 4)"#, r#"(sequence "X%u", 0, 3)"#)
        .replace(", X4)", ")");
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no class");
    std::fs::create_dir_all(&copy).unwrap();
    std::fs::write(copy.join("registers.td"), without_x4).unwrap();
    std::fs::copy(spec.join("riscv.td"), copy.join("riscv.td")).unwrap();
    let errors =
        build(&Reader::new().file(copy.join("riscv.td")).include_directory(spec)).unwrap_err();
    assert!(
        errors.iter().any(|error| error.message() == "the register `X4` is in no class"),
        "{errors}"
    );
}

#[test]
fn the_output_is_the_same_on_every_run_and_names_no_path() {
    let reader = our_spec().file(in_repository("examples/vendor/spec/chip.td"));
    let files = build(&reader).unwrap();
    assert!(files == build(&reader).unwrap());
    assert!(files.iter().any(|file| file.text.contains("Adds `rs1 * rs2` to `rd`.")));
    assert!(files.iter().all(|file| !file.text.contains(env!("CARGO_MANIFEST_DIR"))));
}

#[test]
fn an_extension_is_built_if_rvjit_has_no_cargo_feature_for_it() {
    let text = r#"def HasXmine : Extension<"xmine", "1p0", "Mine">;
        let Predicates = [HasXmine] in def MINE : AluReg<"my.op", 0, 0, OpCustom0>;"#;
    let files = build(&our_spec().text("mine.td", text)).unwrap();
    let methods = &files.iter().find(|file| file.name == "assembler_methods.rs").unwrap().text;
    assert!(methods.contains("fn my_op(") && !methods.contains("fn sh1add("));
}

#[test]
fn the_specs_in_the_manual_build() {
    for page in ["docs/spec.md", "docs/adding-an-instruction.md"] {
        let text = std::fs::read_to_string(in_repository(page)).unwrap();
        let blocks = text.split("```tablegen").skip(1).filter_map(|rest| rest.split("```").next());
        let spec: String = blocks.collect();
        assert!(!spec.is_empty());
        build(&our_spec().text(page, spec)).unwrap();
    }
}

#[test]
fn a_users_spec_may_include_ours() {
    build(&our_spec().text("mine.td", r#"include "riscv.td""#)).unwrap();
}

/// Puts odd values in place of the numbers, strings and names of a valid spec. `RVJIT_ROUNDS` makes
/// it run for longer.
#[test]
fn odd_values_never_make_the_generator_panic() {
    const NUMBERS: &[&str] = &[
        "0",
        "-1",
        "1",
        "3",
        "31",
        "32",
        "64",
        "255",
        "256",
        "65536",
        "4294967296",
        "9223372036854775807",
        "-9223372036854775808",
        "?",
    ];
    const STRINGS: &[&str] = &[
        "\"\"",
        "\" \"",
        "\"$\"",
        "\"(\"",
        "\"é\"",
        "\"%u\"",
        "\"a\\n\\\"\"",
        "\"new\"",
        "\"Reg\"",
        "\"x\"",
        "?",
    ];
    const NAMES: &[&str] = &[
        "X0",
        "F1",
        "GPR",
        "FPR32",
        "GPRPair",
        "simm12",
        "frm",
        "push_adjustment",
        "register_list",
        "jump_offset",
        "i64",
        "(add)",
        "(ins)",
        "ADD",
        "C_NOP",
        "load",
        "pair",
        "branch",
        "step",
        "neg",
        "IsRV64",
        "?",
    ];
    let text =
        std::fs::read_to_string(in_repository("tools/build-helper/tests/specs/every_class.td"))
            .unwrap();
    let token = regex_lite::Regex::new(
        r#""[^"]*"|\b\d+\b|\b(X\d+|GPR\w*|Low|small|mode|simm6|i32|i64|Has\w+|MINE|ORI|MY_IMM|odd|halved|masked|add|shl|rotl)\b"#,
    )
    .unwrap();
    let places: Vec<_> = token.find_iter(&text).collect();
    let rounds = std::env::var("RVJIT_ROUNDS").map_or(8, |rounds| rounds.parse().unwrap());
    let mut panics = Vec::new();
    for round in 0..rounds {
        let place = places[round * 101 % places.len()];
        let choices = match place.as_str().as_bytes()[0] {
            b'"' => STRINGS,
            b'0'..=b'9' => NUMBERS,
            _ => NAMES,
        };
        let value = choices[(round / places.len() + place.start()) % choices.len()];
        let damaged = [&text[..place.start()], value, &text[place.end()..]].concat();
        let reader = our_spec().text("odd.td", damaged);
        if std::panic::catch_unwind(|| build(&reader).map_err(|errors| errors.to_string())).is_err()
        {
            panics.push(format!("{value} after {:?}", text[..place.start()].lines().last()));
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
}
