//! Random functions in sandboxes, on the cores whose guards stand for several accesses.

use rvjit_ir::Operation;
use rvjit_verify::{Profile, Tally, generate, profile_of, run_seed};

#[test]
fn sandboxed_accesses_trap_exactly_and_work_at_any_alignment() {
    let profiles = [
        "rv32imac strict",
        "rv32imac_zba_zbb_zbs_zbkb_zicond_zcb_zcmp strict zcmp",
        "rv32i strict",
        "rv32imac",
    ];
    let (profiles, mut tally) =
        (profiles.map(|name| Profile::named(name).untraced()), Tally::default());
    let has_sandbox = |&seed: &u64| {
        let case = generate(seed, profile_of(seed, &profiles));
        case.module.functions[0]
            .body
            .iter()
            .any(|it| matches!(it.operation, Operation::UseSandbox(_)))
    };
    for seed in (0..).filter(has_sandbox).take(1200) {
        if let Err(finding) = run_seed(seed, &profiles, &mut tally) {
            panic!("{}", finding.shrunk());
        }
    }
    assert!(tally.traps * 10 > tally.calls && tally.traps * 2 < tally.calls, "{tally}");
}
