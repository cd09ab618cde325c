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
    allowed,
    compressed_forms,
    conventions,
    duplicate_names,
    duplicate_record,
    duplicate_rust_names,
    encoding_bits,
    operand_width,
    overlap,
    undefined_feature,
    unknown_features,
    unsafe_names,
    unsafe_rust_names,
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
