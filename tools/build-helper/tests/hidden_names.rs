//! A user's definition hides rvjit's of the same name, in the user's files only.

use std::path::Path;

use rvjit_build::tablegen::{Reader, Records};
use rvjit_build::{CargoFeatures, Diagnostics, generate};

fn read(text: &str) -> Result<Records, Diagnostics> {
    let spec = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec");
    let reader = Reader::new().file(spec.join("riscv.td")).include_directory(spec);
    reader.text("user.td", text).read().records
}

fn generated(records: &Records) -> String {
    let features =
        CargoFeatures::new(["m", "a", "c"]).declared_in(include_str!("../../../Cargo.toml"));
    let mut errors = Diagnostics::new();
    let files = generate(records, &features, &mut errors);
    assert!(errors.is_empty(), "{errors}");
    files.into_iter().map(|file| file.text).collect()
}

#[test]
fn hiding_changes_nothing_of_ours() {
    let records = read(
        r#"class Identity<int n> { int N = n; }
           class Semantics;
           class OperandKind { int M = 2; }
           multiclass OrderIdentities { def _a : Identity<3>; }
           multiclass Lemma { def _b : Identity<4>; }
           defm mine : OrderIdentities, Lemma;
           def known_constant : Identity<1>, OperandKind, Semantics { Identity Own = known_constant; }
           def known_constant_user;
           def end_of_rvjit_spec;
           deftype KnownBits = int;
           defvar bounded_value = 5;
           def sum { KnownBits N = !add(known_constant.N, known_constant.M, mine_a.N, mine_b.N, bounded_value); }"#,
    )
    .unwrap_or_else(|errors| panic!("{errors}"));
    assert_eq!(records.get("sum").unwrap().int("N").unwrap(), 15);
    assert!(records.derived_from("Semantics").is_empty());
    assert!(generated(&records) == generated(&read("").unwrap()));
}

#[test]
fn instructions_features_and_chips_are_the_users() {
    let records = read(
        r#"def HasZfa : Feature<"xmine", "Mine">;
           multiclass Mine {
             let Predicates = [HasZfa] in def _PAIR : AluReg<"x.mine", 0, 0, OpCustom0>;
             def _use { Instruction Used = !cast<Instruction>(NAME # "_PAIR"); }
           }
           defm LD : Mine;
           def : Pat<(xor (mul i32:$a, i32:$b), -1), (LD_PAIR $a, $b), [IsRV32]>;
           def FE310 : Preset<"rv32imc_xmine", "My own chip">;"#,
    )
    .unwrap_or_else(|errors| panic!("{errors}"));
    let used = records.get("LD_use").unwrap().def("Used").unwrap();
    assert_eq!(used.name(), "LD_PAIR_user");
    let text = generated(&records);
    assert!(text.contains("fn x_mine") && text.contains("My own chip"));
    assert_eq!(text.matches("const FE310:").count(), 1);
    assert!(!text.contains("SiFive FE310"));
}

#[test]
fn a_user_defines_a_name_only_once() {
    let once = "class Identity<int n>; multiclass OrderIdentities { def a; }
                def known_constant; def end_of_rvjit_spec; defvar bounded_value = 1;\n";
    let errors = read(&once.repeat(2)).err().unwrap();
    assert_eq!(errors.iter().count(), 5, "{errors}");
}
