//! What the fuzz targets share.

mod listing;

pub use listing::{assemble, check_listing, target_for};

/// The one of `choices` that `input` is tried with.
///
/// Going by length leaves each input a plain file that the `rvjit` command can read, and lets most
/// mutations stay with one choice.
pub fn choose<'a, T>(input: &[u8], choices: &'a [T]) -> &'a T {
    &choices[input.len() % choices.len()]
}
