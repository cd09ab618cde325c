//! The address map and listings.

use crate::*;
use rvjit::{Condition, TrapCode};
use rvjit_emulator::Stop;

#[test]
fn a_trap_leads_back_to_its_function_and_position() {
    for tracking in [true, false] {
        let (mut bed, mut jit) = board_with(config().track_positions(tracking), 4096);
        function(&mut jit, plus(1));
        let checks = function(&mut jit, |b, x| {
            for case in 1..4 {
                b.position(100 * case as u32);
                let case = b.i32(case);
                let matches = b.compare(Condition::Eq, x, case);
                b.trap_if(matches, TrapCode::new(1));
            }
            x
        });
        let caller = function(&mut jit, twice(checks));
        for x in 1..4 {
            let stop = bed.call(jit.address(caller).unwrap(), &UNARY, &[x]).unwrap_err();
            let Stop::Trap { address, .. } = stop else { panic!("{stop}") };
            let origin = jit.trap_origin(address).unwrap();
            assert_eq!(origin.function, checks);
            assert_eq!(origin.position, tracking.then_some(100 * x as u32));
        }
        assert_eq!(jit.origin(jit.memory().next_address()), None);
    }
}

#[test]
fn a_listing_shows_each_instruction_at_its_run_address() {
    let (_, mut jit) = board_with(Config::new("rv32im".parse().unwrap()), 4096);
    let (id, undefined) = (function(&mut jit, plus(100)), jit.declare().unwrap());
    let listing = jit.listing(id).unwrap();
    let start = listing.address().get();
    let expected = format!("{start:08x}  addi a0, a0, 100\n{:08x}  ret\n", start + 4);
    assert_eq!(listing.to_string(), expected);
    assert!(jit.listing(undefined).is_none());
}

/// Cold code is laid out last, so what comes before some code is not what was built before it.
#[test]
fn a_position_lasts_across_cold_code_cuts_and_jumps() {
    for cuts in [false, true] {
        let (mut bed, mut jit) = board_with(config().track_positions(true), 16 << 10);
        let checks = function(&mut jit, |b, x| {
            let check = |b: &mut Builder, case: i32| {
                b.trap_compare(Condition::Eq, x, case, TrapCode::new(1))
            };
            let (cold, hot) = (b.label(), b.label());
            b.position(10);
            b.branch_compare(Condition::GtU, x, 2, hot);
            b.bind_cold(cold);
            check(b, 1);
            b.position(20);
            check(b, 2);
            b.bind(hot);
            check(b, 3);
            b.position(30);
            if cuts {
                b.cut(|survivors| survivors.keep(x.to_bits()));
            }
            check(b, 4);
            let onward = b.label();
            b.jump(onward);
            b.position(40);
            b.bind(onward);
            check(b, 5);
            x
        });
        for (x, position) in [(1, 10), (2, 20), (3, 20), (4, 30), (5, 40)] {
            let stop = bed.call(jit.address(checks).unwrap(), &UNARY, &[x]).unwrap_err();
            let Stop::Trap { address, .. } = stop else { panic!("{stop}") };
            assert_eq!(jit.trap_origin(address).unwrap().position, Some(position), "{x}, {cuts}");
        }
    }
}
