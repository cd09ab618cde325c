//! Frames of every size around those at which the prologue changes its form.

use rvjit_verify::{Case, Profile, Verdict, check};

/// A function that checks its stack, uses both ends of its slot, and perhaps makes a call.
fn framed(bytes: usize, calls: bool) -> Case {
    let (call, last) = (if calls { "call note(%x)" } else { "" }, bytes - 4);
    let text = format!(
        "; run: framed(21) -> 42
        version 1
        firmware note(i32)
        function framed(%x: i32) -> i32 {{
            slot &room[{bytes}] align 4
            check_stack
            store [&room + 0] aligned, %x
            store [&room + {last}] aligned, %x
            {call}
            %low = load i32 [&room + 0] aligned
            %high = load i32 [&room + {last}] aligned
            %sum = add %low, %high
            return %sum
        }}"
    );
    Case::parse("framed.ir", &text).unwrap_or_else(|error| panic!("{error}")).0
}

#[test]
fn frames_of_every_size_near_a_limit_keep_the_return_address() {
    let profiles = [
        "rv32imac",
        "rv32ec",
        "rv64gc",
        "rv32imac_zcmp zcmp",
        "rv32ec_zcmp zcmp popret",
        "rv64imac_zcmp zcmp popret",
    ];
    for profile in profiles.map(Profile::named) {
        for limit in [256, 2048, 4096] {
            for bytes in (limit - 48..=limit + 16).step_by(4) {
                for calls in [false, true] {
                    let verdict = check(&framed(bytes, calls), &profile);
                    assert!(
                        matches!(verdict, Verdict::Agrees(_)),
                        "{profile}, {bytes} bytes, calls: {calls}: {verdict:?}"
                    );
                }
            }
        }
    }
}
