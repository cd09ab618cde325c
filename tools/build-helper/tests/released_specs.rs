//! Release 0.1.0 accepts each spec in `released/`, and refuses each of the mistakes here.

use std::path::Path;

use rvjit_build::isa::{Condition, Isa};
use rvjit_build::tablegen::{Reader, Records};
use rvjit_build::{CargoFeatures, Diagnostics, generate};

fn read(text: &str) -> Records {
    let spec = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec");
    let reader = Reader::new().file(spec.join("riscv.td")).include_directory(spec);
    reader.text("user.td", text).read().records.unwrap_or_else(|errors| panic!("{errors}"))
}

/// With every Cargo feature on.
fn generated(text: &str) -> String {
    let mut errors = Diagnostics::new();
    let files = generate(&read(text), &CargoFeatures::all(), &mut errors);
    assert!(errors.is_empty(), "{errors}");
    files.into_iter().map(|file| file.text).collect()
}

fn has_feature(code: &str, variant: &str) -> bool {
    let all = code.lines().find(|line| line.contains("const ALL: &'static [Feature]")).unwrap();
    all.split(['[', ']', ',', ' ']).any(|word| word.strip_prefix("Feature::") == Some(variant))
}

#[test]
fn a_users_extension_takes_the_place_of_ours() {
    let code =
        generated(concat!(include_str!("released/zfa.td"), include_str!("released/zfinx.td")));
    assert_eq!(code.matches("\n    Zfa,").count(), 1);
    assert!(code.contains("My additional floats") && code.contains("const MY_FPU"));
    assert!(code.contains("pub enum FloatConstant {\n    /// Written minus_one."));
    assert!(code.contains("fn fli_s(&mut self, rd: Reg, rs1: keyword::FloatConstant)"));
    assert!(code.contains("fn fminm_s(") && !code.contains("fn fmaxm_s("));
    assert!(has_feature(&code, "Zfinx") && !has_feature(&code, "Zdinx"));
    assert!(has_feature(&code, "Zimop"));
}

#[test]
fn an_extension_gives_way_to_a_users_name_or_encoding() {
    let code = generated(concat!(
        include_str!("released/clic.td"),
        include_str!("released/encodings.td"),
        include_str!("released/mnemonics.td"),
    ));
    assert!(code.contains("const MINTSTATUS: Csr = Csr(0x346)") && !code.contains("Csr(0xfb1)"));
    assert!(code.contains("fn legacy_wait(") && code.contains("It is a form of lui."));
    for gone in ["Smclic", "Ssclic", "Zcmt", "Zce", "Zimop", "Zilsd", "Zclsd", "Zicfilp", "Zalasr"]
    {
        assert!(!has_feature(&code, gone), "{gone}");
    }
    assert!(has_feature(&code, "Zfa") && has_feature(&code, "Zcmp"));
}

#[test]
fn patterns_can_use_what_the_release_defined() {
    let code = generated(include_str!("released/patterns.td"));
    let rules = |code: &str| code.matches("WholeRule {").count();
    assert_eq!(rules(&code), rules(&generated("")) + 2);
}

fn refusals(text: &str) -> String {
    let mut errors = Diagnostics::new();
    Isa::read(&read(text), &CargoFeatures::all(), &mut errors);
    errors.to_string()
}

#[test]
fn what_the_release_refused_is_still_a_mistake() {
    let errors = refusals(
        r#"def MyZba : Feature<"zba", "Mine">;
           def Zfa1 : Feature<"zfa", "Mine">;
           def Zfa2 : Feature<"zfa", "Mine again">;
           def Status : Csr<"mstatus", 0x7c0>;
           def Sum : AluReg<"add", 0, 0, OpCustom0>;
           def Plus : AluReg<"x.plus", 0, 0>;
           def : InstAlias<"frcsr $rd", (CSRRS GPR:$rd, 3, X0)>;"#,
    );
    for expected in [
        "duplicate feature name `zba`",
        "duplicate feature name `zfa`",
        "duplicate CSR name `mstatus`",
        "duplicate mnemonic `add`",
        "`Plus` overlaps `ADD`",
        "duplicate mnemonic `frcsr`",
    ] {
        assert!(errors.contains(expected), "no {expected} in\n{errors}");
    }
}

#[test]
fn a_clash_with_an_extension_that_the_spec_builds_on_is_a_mistake() {
    let errors = refusals(r#"let Predicates = [HasSmclic] in def Table : Csr<"mtvt", 0x7c0>;"#);
    assert!(errors.contains("duplicate CSR name `mtvt`"), "{errors}");
}

/// Nothing else could give way to a user's spec.
#[test]
fn all_that_is_new_needs_a_new_feature() {
    let records = read("");
    let isa = Isa::read(&records, &CargoFeatures::all(), &mut Diagnostics::new());
    let later = isa.later_features();
    let old = |conditions: Vec<&Condition>| {
        conditions
            .iter()
            .filter(|it| it.terms.iter().any(|term| term.required & later == 0))
            .count()
    };
    let counts = [
        old(isa.instructions.iter().map(|it| &it.condition).collect()),
        old(isa.aliases.iter().map(|it| &it.condition).collect()),
        isa.mnemonic_aliases.len(),
        old(isa.csrs.iter().map(|it| &it.condition).collect()),
    ];
    assert_eq!(
        counts,
        [1288, 113, 7, 442],
        "the release's instructions, aliases, mnemonic aliases and CSRs"
    );
}
