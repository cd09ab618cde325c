//! Every operation on every pair of edge operands, in registers and as constants.

use rvjit_verify::{Constants, FLOAT_ISAS, ISAS, Profile, Verdict, check, operation_cases};

fn agree(constants: Constants, isas: &[&str]) {
    agree_where(constants, isas, |_| true);
}

fn agree_where(constants: Constants, isas: &[&str], is_wanted: fn(&str) -> bool) {
    let profiles: Vec<_> = isas.iter().map(|isa| Profile::named(isa).untraced()).collect();
    let mut failures = Vec::new();
    for (name, case) in operation_cases(constants).filter(|it| is_wanted(&it.0)) {
        for profile in &profiles {
            match check(&case, profile) {
                Verdict::Agrees(_) => {}
                other => failures.push(format!("{name}, {profile}: {other:?}")),
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn in_registers() {
    agree(Constants::Neither, ISAS);
}

#[test]
fn with_a_constant_on_the_left() {
    // Most of these become one of the other two before the extensions matter.
    agree(Constants::Left, &["rv32imac", "rv64gc_zba_zbb_zbs_zbkb_zicond"]);
}

#[test]
fn with_a_constant_on_the_right() {
    agree(Constants::Right, ISAS);
}

/// Folding comes before selection, so only the widths of registers matter.
#[test]
fn folded() {
    agree(Constants::Both, &["rv32imac", "rv64gc"]);
}

/// The test of coverage has these with both operands in registers.
#[test]
fn with_a_constant_on_other_float_units() {
    agree_where(Constants::Right, FLOAT_ISAS, |name| name.starts_with("Binary(F"));
}
