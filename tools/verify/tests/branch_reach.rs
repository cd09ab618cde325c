//! Branches and jumps at every distance around the end of each form's reach.

use rvjit::isa::decode;
use rvjit_verify::{Case, Profile, Rig, Verdict, check};
use std::collections::BTreeSet;

/// A loop with a forward branch and a forward jump inside, all spanning `count` statements.
/// The swap puts moves on the edges, and the frame puts an epilogue among the code they span.
fn spanning(statement: &str, count: usize, two_more_bytes: bool) -> Case {
    let mut padding = format!("{statement}\n").repeat(count);
    if two_more_bytes {
        // Unlike a store, this compresses in any register.
        padding += "$a = add $a, 1";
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

/// The size and the distance of each branch and jump in the code of `case`.
fn branches(case: &Case, profile: &Profile) -> Vec<(usize, i32)> {
    let mut rig = Rig::new(&case.module, profile);
    let mut buffers = rig.bed.buffers(1 << 14, 1 << 17).unwrap();
    let mut jit = buffers.jit();
    let inner = rig.compile(&mut jit).unwrap().pop().unwrap();
    let start = inner.address().get() - jit.memory().start().get();
    let (mut code, mut found) = (&jit.memory().code()[start as usize..], Vec::new());
    while let Some(decoded) = decode(code, profile.config().target()) {
        found.extend(decoded.branch_offset().map(|distance| (decoded.size(), distance)));
        code = &code[decoded.size()..];
    }
    found
}

#[test]
fn branches_land_at_every_distance_near_a_limit() {
    let mut seen = BTreeSet::new();
    for profile in ["rv32imac", "rv32i"].map(Profile::named) {
        for reach in [256, 2048, 4096] {
            for (stores, two_more_bytes) in
                (reach / 4 - 28..reach / 4 + 2).flat_map(|stores| [(stores, false), (stores, true)])
            {
                let case = spanning("store u8 [%p + 33] volatile, $a", stores, two_more_bytes);
                let verdict = check(&case, &profile);
                assert!(
                    matches!(verdict, Verdict::Agrees(_)),
                    "{profile}, {stores} stores, {two_more_bytes}: {verdict:?}"
                );
                seen.extend(branches(&case, &profile));
            }
        }
    }
    // Otherwise a change to the compiler has moved the cases off the edges.
    for (size, distances) in
        [(2, 240..256), (2, 2030..2048), (4, 2048..2064), (4, 4080..4096), (4, -4096..-4080)]
    {
        let is_near = |found: &(usize, i32)| found.0 == size && distances.contains(&found.1);
        assert!(seen.iter().any(is_near), "no branch or jump of {size} bytes goes {distances:?}");
    }
    assert!(seen.iter().any(|found| found.1 < -4096), "no branch back became a jump");
}
