//! The compiler's own view of each function, for `rvjit compile --dump`.

use rvjit::Jit;
use rvjit::isa::decode;
use rvjit::trace::{Event, Piece, Stage};

/// A function's lines come before the compiler starts to write it, or while it does. It writes from
/// the last record to the first, and gives each record's instructions before its demand.
pub fn dump(events: &[Event], jit: &Jit) -> String {
    let (mut lines, mut walked) = (Vec::new(), Vec::new());
    let instruction = |word: u32| decode(&word.to_le_bytes(), jit.config().target());
    let shows_code = events.iter().any(|event| matches!(event, Event::Dump(Stage::Demand, _)));
    for event in events {
        match event {
            Event::Dump(Stage::Demand, line) => walked.push(line.trim_end().to_owned()),
            Event::Dump(_, line) => lines.push(line.clone()),
            &(Event::Word(word) | Event::Branch(word, _)) if shows_code => {
                walked.extend(instruction(word).map(|decoded| format!("{:10}{decoded}", "")));
            }
            Event::EndPiece(Piece::Body | Piece::Cold) => lines.extend(walked.drain(..).rev()),
            Event::EndPiece(Piece::Return) => {
                walked.clear();
                lines.push(String::new());
            }
            _ => {}
        }
    }
    lines.join("\n")
}
