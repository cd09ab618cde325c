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
