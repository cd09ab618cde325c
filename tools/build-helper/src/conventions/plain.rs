//! Decides whether the compiler's short path for scalars can follow a convention.
//!
//! That path moves whole words and floats, and converts nothing. Signatures in any other
//! convention take the general path, which costs flash.

use super::automaton::PLAIN_TYPES;
use super::rules::FIRST_FLOAT;
use super::state::{Outcome, STACK_PLACES};
use super::types::{Cut, Fit, ValueType};

/// Whether the short path does what `outcome` says for the plain type numbered `index`.
pub(super) fn is_plain(outcome: &Outcome, index: usize, word: u8) -> bool {
    let ty = PLAIN_TYPES[index].stored(word);
    let count = match outcome.form.cut {
        Cut::HiddenPointer => return true,
        Cut::Whole => 1,
        Cut::Halves if ty.size(word) == Some(2 * word) => 2,
        _ => return false,
    };
    let piece_is_plain = |(&(fit, held), &place): (&(Fit, ValueType), &u8)| match place {
        FIRST_FLOAT..STACK_PLACES => count == 1 && fit == Fit::Whole,
        STACK_PLACES.. if !place.is_multiple_of(word) => false,
        _ if ty == ValueType::I32 && word == 8 => {
            (fit, held) == (Fit::SignExtended, ValueType::I64)
        }
        _ => matches!(fit, Fit::Whole | Fit::BitCast) && held.size(word) == Some(word),
    };
    outcome.form.stack_bytes.is_multiple_of(word)
        && outcome.form.pieces.iter().zip(&outcome.places).take(count).all(piece_is_plain)
}
