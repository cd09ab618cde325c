//! What `rvjit prove` does without a solver. `tests/conformance proofs` checks the rest.

use std::process::Command;

#[test]
fn a_missing_solver_is_an_error_that_says_how_to_install_one() {
    let output =
        Command::new(env!("CARGO_BIN_EXE_rvjit")).arg("prove").env("PATH", "").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(errors.contains("apt install z3"), "{errors}");
}
