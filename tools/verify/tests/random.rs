//! The quick run of the differential test, and checks on the generator and shrinker themselves.

use rvjit::Binary;
use rvjit_ir::Operation;
use rvjit_verify::{Case, Profile, Tally, Verdict, check, generate, run_seed, shrink};

#[test]
fn random_functions_agree_with_the_interpreter() {
    let (profiles, mut tally) = (Profile::all(), Tally::default());
    for seed in 0..1000 {
        if let Err(finding) = run_seed(seed, &profiles, &mut tally) {
            panic!("{}", finding.shrunk());
        }
    }
    // Otherwise the generator has decayed, and the run shows less than it seems to.
    assert!(tally.undefined * 50 < tally.modules && tally.traps * 2 < tally.calls, "{tally}");
}

#[test]
fn a_printed_case_reads_back_as_itself() {
    let profile = Profile::named("rv64gc pinned");
    for seed in 0..60 {
        let case = generate(seed, &profile);
        let text = case.to_string();
        let (read, _) =
            Case::parse("printed.ir", &text).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(read.to_string(), text, "seed {seed}");
        assert_eq!(
            format!("{:?}", check(&read, &profile)),
            format!("{:?}", check(&case, &profile)),
            "seed {seed}"
        );
    }
}

#[test]
fn shrinking_keeps_the_failure_and_little_else() {
    let profile = Profile::named("rv32imac");
    let statements = |case: &Case| {
        case.module.functions.iter().flat_map(|function| function.body.clone()).collect::<Vec<_>>()
    };
    let fails = |case: &Case| {
        statements(case)
            .iter()
            .any(|statement| matches!(statement.operation, Operation::Binary(Binary::Rotr, ..)))
            && matches!(check(case, &profile), Verdict::Agrees(_))
    };
    let large = (0..)
        .map(|seed| generate(seed, &profile))
        .find(|case| statements(case).len() > 100 && fails(case))
        .unwrap();
    let small = shrink(large, fails);
    assert!(fails(&small) && statements(&small).len() <= 3, "{small}");
}
