//! Every pattern and expansion in the spec is executed against the interpreter.

use rvjit::trace::rows;
use rvjit_verify::{
    Constants, Coverage, FLOAT_ISAS, ISAS, Profile, Tally, Verdict, check_covering,
    operation_cases, run_seed, shape_case,
};

#[test]
fn every_pattern_and_expansion_fires_and_is_right() {
    let profiles: Vec<_> = ISAS.iter().chain(FLOAT_ISAS).map(|isa| Profile::named(isa)).collect();
    let mut tally = Tally::default();
    for (number, row) in rows().into_iter().enumerate().filter(|(_, row)| !row.is_for_builtins) {
        let Some(case) = shape_case(&row.shape) else { continue };
        // Running it where the row first fires is enough.
        for profile in &profiles {
            let mut coverage = Coverage::default();
            let verdict = check_covering(&case, profile, &mut coverage);
            assert!(
                matches!(verdict, Verdict::Agrees(_)),
                "{} on {profile}: {verdict:?}",
                row.source
            );
            tally.coverage.merge(&coverage);
            if coverage.contains(number) {
                break;
            }
        }
    }
    // The operations that floats expand into have no shape that the builder can ask for.
    let with_floats: Vec<_> =
        FLOAT_ISAS.iter().chain(&["rv64gc"]).map(|isa| Profile::named(isa)).collect();
    let cases = operation_cases(Constants::Neither);
    for (name, case) in cases.filter(|it| it.0.contains(" on f") || it.0.contains("ToF")) {
        for profile in &with_floats {
            let verdict = check_covering(&case, profile, &mut tally.coverage);
            assert!(matches!(verdict, Verdict::Agrees(_)), "{name} on {profile}: {verdict:?}");
        }
    }
    // Accesses, atomics and branches have no shape that arithmetic can make.
    let profiles = Profile::all();
    for seed in 1 << 32..(1 << 32) + 5000 {
        if seed % 100 == 0 && tally.coverage.missing().is_empty() {
            return;
        }
        run_seed(seed, &profiles, &mut tally)
            .unwrap_or_else(|finding| panic!("{}", finding.shrunk()));
    }
    panic!("never fired:\n{}", tally.coverage.missing().join("\n"));
}
