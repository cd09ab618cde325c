//! Tells a user whose workspace ran out how much would do.

use clap::ArgMatches;

use crate::input::Input;
use crate::session::{self, Memory, Session};
use crate::{Failure, formats};

/// No program within the limits needs more.
const AMPLE: usize = 16 << 20;
const UNIT: usize = 1 << 10;

/// Adds to `failure` about how much workspace `input` needs, if it failed for lack of that.
pub fn advise(
    failure: Failure,
    matches: &ArgMatches,
    tracks_positions: bool,
    input: &Input,
) -> Failure {
    let given = Memory::of(matches);
    let compiles_in = |workspace| {
        let board = session::board_with(matches, tracks_positions, Memory { workspace, ..given });
        board.is_ok_and(|(bed, mut buffers)| {
            formats::load(input, &mut Session::new(matches, bed, &mut buffers)).is_ok()
        })
    };
    let (mut short, mut enough) = (given.workspace, AMPLE);
    if !failure.is_refusal() || short >= enough || compiles_in(short) || !compiles_in(enough) {
        return failure;
    }
    while enough - short > UNIT.max(enough / 8) {
        let middle = (short.max(UNIT) as u64 * enough as u64).isqrt() as usize;
        let middle = middle.next_multiple_of(UNIT / 2);
        *(if compiles_in(middle) { &mut enough } else { &mut short }) = middle;
    }
    failure.with_note(format_args!("it compiles with --workspace {enough}"))
}
