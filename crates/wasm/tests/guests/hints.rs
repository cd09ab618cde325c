//! Branch hints choose which way is fast, and change no result.

use super::*;

/// Counts down from the parameter, adding three where the low four bits are zero and one elsewhere.
fn counter(hint: &str) -> String {
    format!(
        r#"(func (export "run") (param i32) (result i32) (local i32)
            loop
                (i32.and (local.get 0) (i32.const 15))
                {hint} if
                    (local.set 1 (i32.add (local.get 1) (i32.const 1)))
                else
                    (local.set 1 (i32.add (local.get 1) (i32.const 3)))
                end
                (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))
            end
            (local.get 1))"#
    )
}

#[test]
fn a_true_hint_saves_instructions_and_a_false_one_changes_no_result() {
    let hints =
        ["", r#"(@metadata.code.branch_hint "\01")"#, r#"(@metadata.code.branch_hint "\00")"#];
    let [none, right, wrong] = hints.map(|hint| {
        guests(&counter(hint), 0).map(|mut guest| {
            assert_eq!(call(&mut guest, "run", &[1600]), Ok(vec![1800]));
            guest.bed.machine.instructions()
        })
    });
    assert!(right < none && right < wrong, "{none:?} {right:?} {wrong:?}");
}
