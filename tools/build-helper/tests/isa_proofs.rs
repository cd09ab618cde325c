//! Each mistake that the generator proves absent from a spec is refused, and its lawful twin is not.

use std::path::Path;

use rvjit_build::tablegen::Reader;
use rvjit_build::{CargoFeatures, Diagnostics, isa};

/// The spec without the extensions that these tests don't need.
const BASE: &str = r#"
    include "classes.td"
    include "select/classes.td"
    include "select/operations.td"
    include "features.td"
    include "registers.td"
    include "operands.td"
    include "formats.td"
    include "instructions/base.td"
    include "instructions/compressed.td"
    class Vendor<string mnemonic, bits<3> funct3 = 0> : AluReg<mnemonic, 0, funct3, OpCustom0>;
    class WithImm<Operand type> : Inst<"x.a", (outs), (ins type:$imm)> { bits<12> imm; }
"#;

fn generate(text: &str) -> (Vec<rvjit_build::GeneratedFile>, Diagnostics) {
    let spec = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec");
    let reader = Reader::new().include_directory(spec).text("base.td", BASE).text("user.td", text);
    let records = reader.read().records.unwrap_or_else(|errors| panic!("{errors}"));
    let mut errors = Diagnostics::new();
    let model = isa::Isa::read(&records, &CargoFeatures::new(["c"]), &mut errors);
    let files = if errors.is_empty() { isa::generate(&model, &mut errors) } else { Vec::new() };
    (files, errors)
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let report = generate(text).1.render(false);
        assert!(report.contains(expected), "{text}\nshould say: {expected}\nbut says:\n{report}");
        assert!(report.contains("user.td:"), "{text}\nshould point into user.td:\n{report}");
    }
}

#[track_caller]
fn assert_accepted(text: &str) {
    let errors = generate(text).1;
    assert!(errors.is_empty(), "{text}\n{errors}");
}

#[test]
fn every_encoding_bit_is_set_once() {
    assert_refused(&[
        (
            r#"def A : Inst<"x.a", (outs), (ins)> { let Encoding{6...0} = OpCustom0; }"#,
            "leaves bits 7 to 31 of its encoding unset",
        ),
        (
            r#"def A : Inst<"x.a", (outs), (ins)> {
                 let Encoding{31...6} = 0; let Encoding{6...0} = OpCustom0; }"#,
            "bit 6 of `A` is set twice",
        ),
        (
            r#"def A : RType<"x.a", 0, 0, OpCustom0, (outs GPR:$rd), (ins GPR:$rs1, GPR:$rs3)>;"#,
            "`rs2`, which is not an operand",
        ),
        (
            "def A : WithImm<simm12> { let Encoding = { imm, imm, 0, OpCustom0 }; }",
            "encodes `imm{0}` twice",
        ),
        (r#"def A : Fixed<"x.a", 0x1000>;"#, "do not give its length"),
    ]);
}

#[test]
fn an_operand_fills_its_field_exactly() {
    let encoding = "let Encoding = { imm, 0b0000000000000, OpCustom0 };";
    assert_accepted(&format!("def A : WithImm<simm12> {{ {encoding} }}"));
    assert_refused(&[
        (&format!("def A : WithImm<uimm20> {{ {encoding} }}"), "no place for its bits 12 to 19"),
        (&format!("def A : WithImm<uimm5> {{ {encoding} }}"), "encodes bits 5 to 11 of `$imm`"),
        (r#"def A : CLoadWord<"x.a", 0b100, GPR>;"#, "`GPR:$data` of `A` is wider than its field"),
        ("def wide : UImm<40>;", "impossible range"),
    ]);
}

#[test]
fn instructions_overlap_only_where_declared_or_exclusive() {
    let exclusive = r#"
        def HasXa : Feature<"xa", "A">;
        def NotXa : Predicate<(not HasXa)>;
        let Requires = [NotXa] in def HasXb : Feature<"xb", "B">;
        let Predicates = [HasXa] in def A : Vendor<"x.a">;
    "#;
    assert_accepted(&format!(r#"{exclusive} let Predicates = [HasXb] in def B : Vendor<"x.a">;"#));
    assert_accepted(r#"let SpecialCaseOf = [XORI] in def A : AluUnary<"x.a", 7, 0b100>;"#);
    // The fixed bits agree, but `c.lwsp` cannot have this destination.
    assert_accepted(r#"def A : CFixed<"x.a", 0x4002>;"#);
    assert_refused(&[
        (
            &format!(r#"{exclusive} let Predicates = [HasM] in def B : Vendor<"x.b">;"#),
            "`B` overlaps `A`",
        ),
        (r#"def A : AluUnary<"x.a", 7, 0b100>;"#, "`A` overlaps `XORI`"),
        (r#"def A : CFixed<"x.a", 0x4082>;"#, "`A` overlaps `C_LWSP`"),
        // Only RV64 has this shift amount.
        (r#"def A : AluUnary<"x.a", 32, 0b001>;"#, "`A` overlaps `SLLI`"),
        (r#"let SpecialCaseOf = [ADD] in def A : Vendor<"x.a">;"#, "not a special case of `ADD`"),
    ]);
    assert_accepted(r#"let Predicates = [IsRV32] in def A : AluUnary<"x.a", 32, 0b001>;"#);
}

#[test]
fn a_compressed_form_matches_its_full_form() {
    assert_refused(&[
        (
            "def : CompressPat<(SUB GPR:$rd, GPR:$rd, GPRC:$rs), (C_SUB $rd, $rs)>;",
            "`GPR:$rd` has values that `GPRC` lacks",
        ),
        (
            "def : CompressPat<(ADDI GPR:$rd, X0, simm12:$imm), (C_LI $rd, $imm)>;",
            "`simm12:$imm` has values that `simm6` lacks",
        ),
        ("def : CompressPat<(SUB GPRC:$rd, GPRC:$a, GPRC:$b), (C_SUB $rd, $b)>;", "`$a` is lost"),
        ("def : CompressPat<(SUB GPRC:$rd, GPRC:$rd, X8), (C_SUB $rd, $b)>;", "`$b` has no source"),
        ("def : CompressPat<(ECALL), (EBREAK)>;", "into a 16-bit one"),
        ("def : CompressPat<(ADDIW X0, X0, 0), (C_JAL 2)>;", "no target has both instructions"),
    ]);
}

#[test]
fn an_alias_fits_its_instruction() {
    assert_refused(&[
        (r#"def : InstAlias<"x.a $rd", (ADDI GPR:$rd, X0)>;"#, "takes 3 operands, not 2"),
        (r#"def : InstAlias<"x.a $rd", (ADDI GPR:$rd, X0, 2048)>;"#, "the constant does not fit"),
        (r#"def : InstAlias<"x.a $rd", (SLLI GPR:$rd, X0, 32)>;"#, "the constant does not fit"),
        (r#"def : InstAlias<"x.a $rd", (ADDI FPR32:$rd, X0, 0)>;"#, "`FPR32:$rd` does not fit"),
        (r#"def : InstAlias<"x.a", (ADDI GPR:$rd, X0, 0)>;"#, "leaves out `$rd`"),
        (r#"def : InstAlias<"x.a $rdd", (ADDI GPR:$rd, X0, 0)>;"#, "did you mean `$rd`?"),
        (r#"def : MnemonicAlias<"plus", "adddi">;"#, "did you mean `addi`?"),
    ]);
}

#[test]
fn names_are_unique_and_can_be_typed() {
    assert_refused(&[
        (r#"def A : Vendor<"add">;"#, "duplicate mnemonic `add`"),
        (r#"def : MnemonicAlias<"sub", "add">;"#, "duplicate mnemonic `sub`"),
        (r#"def A : Vendor<"x.a">; def B : Vendor<"x_a", 1>;"#, "duplicate method name `x_a`"),
        (r#"def A : Feature<"zba", "Again">;"#, "duplicate feature name `zba`"),
        (r#"def A : Csr<"own", 1>; def B : Csr<"own", 2>;"#, "duplicate CSR name `own`"),
        (r#"def A : Vendor<"a\"; b">;"#, "cannot be written in assembly"),
        (r#"def A : Feature<"vendor", "No prefix">;"#, "cannot be written in an ISA string"),
    ]);
}

#[test]
fn features_and_registers_exist() {
    assert_refused(&[
        (r#"def A : Predicate<(any_of HasM, "HasZbaa")>;"#, "unknown feature `HasZbaa`"),
        (r#"def A : Preset<"rv32i_xnone", "Unknown">;"#, "has an unknown feature"),
        (r#"let Predicates = [IsRV32, IsRV64] in def A : Vendor<"x.a">;"#, "no target satisfies"),
        (
            r#"def A : RegisterClass<[i32], 32, (sequence "X%u", 30, 99999999)>;"#,
            "`X32` is neither",
        ),
        ("def A : RegisterClass<[i32], 32, (add X1, F1)>;", "within one register file"),
        (r#"def A : Register<IntegerFile, 1, "link", [], 1>;"#, "duplicate register index `1`"),
    ]);
}

#[test]
fn a_register_is_in_some_class() {
    let spec = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec");
    let text = r#"include "classes.td" include "select/classes.td" include "select/operations.td" include "features.td"
        def File : RegisterFile<0>; def Lonely : Register<File, 0, "x0", [], 0>;"#;
    let records = Reader::new().include_directory(spec).text("user.td", text).read().records;
    let mut errors = Diagnostics::new();
    isa::Isa::read(&records.ok().unwrap(), &CargoFeatures::all(), &mut errors);
    assert!(errors.render(false).contains("the register `Lonely` is in no class"), "{errors}");
}

#[test]
fn one_run_reports_every_mistake() {
    let errors = generate(r#"def A : Vendor<"A">; def B : Csr<"b", 0x1000>; def C : UImm<0>;"#).1;
    assert_eq!(errors.len(), 3, "{errors}");
}

#[test]
fn a_keyword_as_a_mnemonic_stays_an_identifier() {
    let (files, _) = generate(r#"def A : Vendor<"loop">;"#);
    let methods = files.iter().find(|file| file.name == "assembler_methods.rs").unwrap();
    assert!(methods.text.contains("pub fn r#loop(") || methods.text.contains("pub fn loop_("));
}

#[test]
fn no_mnemonic_takes_the_name_of_an_assembler_method() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../src/asm/assembler.rs");
    let source = std::fs::read_to_string(path).unwrap();
    let blocks = source.split("\nimpl").filter(|block| {
        let head = block.lines().next().unwrap_or_default();
        head.contains(" Assembler<") && !head.contains(" for ")
    });
    let bodies = blocks.filter_map(|block| block.split("\n}").next());
    let names = bodies.flat_map(|body| body.split(" fn ").skip(1));
    let names: Vec<_> = names.filter_map(|rest| rest.split(['(', '<']).next()).collect();
    assert!(names.contains(&"finish"));
    let define =
        |(index, name)| format!("def A{index} : AluReg<{name:?}, {index}, 0, OpCustom0>;\n");
    let errors = generate(&names.iter().enumerate().map(define).collect::<String>()).1;
    assert_eq!(errors.len(), names.len(), "of {names:?}, only these are refused:\n{errors}");
}
