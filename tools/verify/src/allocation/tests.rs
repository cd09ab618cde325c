//! The checker must refuse each way of getting a pair wrong.

use super::check_allocation;
use rvjit::trace::{Event, Intent, Piece, Source, Step, Template};

const ADD64: u32 = 0xc000_1077;
const SMAR64: u32 = 0x8400_1077;
const MADE: u32 = 20;

fn step(value: u32, intent: Intent) -> Event {
    Event::Step(Step { value, intent, assigns: Vec::new() })
}

/// Checks one instruction on RV32. Each of `x10` to `x17` starts with the value of its own number.
/// `reads` are fields and values, and the halves of the result are looked for in `results`.
fn check(
    opcode: u32,
    [rd, rs1, rs2]: [u32; 3],
    reads: &[(u8, u32)],
    results: [u8; 2],
    afterwards: Option<Event>,
) -> Result<(), String> {
    let reads = reads.iter().map(|&(field, value)| (field, Source::Value(value), false)).collect();
    let template = Template { word: opcode, reads, result: Some((7, false)) };
    let mut body: Vec<_> = (10..18).map(|it| step(it.into(), Intent::Receive(it))).collect();
    body.extend([
        step(MADE, Intent::Nothing),
        Event::Pattern(vec![template], (opcode == SMAR64).then_some(Source::Value(0))),
        Event::Word(opcode | rs2 << 20 | rs1 << 15 | rd << 7),
        step(MADE + 1, Intent::Receive(results[0])),
        step(MADE + 2, Intent::Receive(results[1])),
    ]);
    body.extend(afterwards);
    let mut events = vec![Event::Function { saved: 0, exits: [1, 2, 3], tail_calls: 0..0 }];
    events.extend(body.into_iter().rev().chain([Event::EndPiece(Piece::Body)]));
    check_allocation(&events, super::Core::default())
}

#[test]
fn both_halves_of_each_source_must_be_in_place() {
    let add = |rs1, reads: &[_]| check(ADD64, [10, rs1, 14], reads, [10, 11], None);
    assert_eq!(add(12, &[(15, 12), (15, 13), (20, 14), (20, 15)]), Ok(()));
    for (rs1, reads, complaint) in [
        (12, &[(15, 12), (15, 16), (20, 14), (20, 15)][..], "register 13 holds"),
        (12, &[(15, 12), (15, 13), (20, 15), (20, 14)], "register 14 holds"),
        (12, &[(15, 12), (20, 14), (20, 15)], "register 12 is to hold"),
        (11, &[(15, 11), (15, 12), (20, 14), (20, 15)], "no pair starts at register 11"),
    ] {
        assert!(add(rs1, reads).unwrap_err().contains(complaint), "{complaint}");
    }
}

#[test]
fn a_result_takes_both_registers_and_is_received_from_them() {
    let reads = [(15, 12), (15, 13), (20, 14), (20, 15)];
    let add = |results, kept: u8| {
        let afterwards = Event::Reads(kept, Source::Value(kept.into()));
        check(ADD64, [10, 12, 14], &reads, results, Some(afterwards))
    };
    assert_eq!(add([10, 11], 16), Ok(()));
    assert!(add([10, 11], 11).unwrap_err().contains("register 11 holds"));
    assert!(add([11, 10], 16).unwrap_err().contains("register 11 holds"));
    assert!(add([10, 17], 16).unwrap_err().contains("register 17 holds"));
}

#[test]
fn an_accumulator_must_be_in_the_pair_that_is_written() {
    let accumulate = |halves: &[_]| {
        check(SMAR64, [10, 12, 13], &[halves, &[(15, 12), (20, 13)]].concat(), [10, 11], None)
    };
    assert_eq!(accumulate(&[(7, 10), (7, 11)]), Ok(()));
    assert!(accumulate(&[(7, 10), (7, 17)]).unwrap_err().contains("register 11 holds"));
    assert!(accumulate(&[]).unwrap_err().contains("not in the trace"));
}
