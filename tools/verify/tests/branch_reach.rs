//! Branches and jumps at every distance around the end of each form's reach.

use rvjit_verify::{Case, Profile, Verdict, check};
use std::fmt::Write;

/// A loop with a forward branch and a forward jump inside, all spanning `stores` stores.
/// The swap puts moves on the edges, and the frame puts an epilogue among the code they span.
fn spanning(stores: usize, short_store: bool) -> Case {
    let mut padding = "store u8 [%p + 33] volatile, $a\n".repeat(stores);
    if short_store {
        writeln!(padding, "store [%p + 4] aligned volatile, $a").unwrap();
    }
    let text = format!(
        "; run: outer(0)\n; run: outer(1)\n; run: outer(2)\n; run: outer(7)
        version 1
        data memory[64]
        firmware note(i32)
        function outer(%x: i32) -> i32 {{
            tail_call inner(%x, @memory)
        }}
        function inner(%x: i32, %p: ptr) -> i32 {{
            variable $a: i32
            variable $b: i32
            variable $left: i32
            $left = %x
            $b = 5
            call note(%x)
        again:
            branch_unless $left, done
            %odd = and $left, 1
            branch_if %odd, middle
            %six = eq $left, 6
            branch_unless %six, skip
            $a = add $a, 100
            jump latch
        skip:
            %far = gt_u $a, 1000
            trap_if %far, 1
            %two = eq %x, 2
            branch_unless %two, middle
            return $b
        middle:
            {padding}
        latch:
            %old = $a
            $a = add $b, $left
            $b = %old
            $left = sub $left, 1
            branch_if $left, again
        done:
            return $a
        }}"
    );
    Case::parse("spanning.ir", &text).unwrap_or_else(|error| panic!("{error}")).0
}

#[test]
fn branches_land_at_every_distance_near_a_limit() {
    for profile in ["rv32imac", "rv32i"].map(Profile::named) {
        for reach in [256, 2048, 4096] {
            for (stores, short_store) in
                (reach / 4 - 28..reach / 4 + 2).flat_map(|stores| [(stores, false), (stores, true)])
            {
                let verdict = check(&spanning(stores, short_store), &profile);
                assert!(
                    matches!(verdict, Verdict::Agrees(_)),
                    "{profile}, {stores} stores, {short_store}: {verdict:?}"
                );
            }
        }
    }
}
