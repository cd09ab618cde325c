//! The passes that look at the whole function before any code is written.

mod liveness;
mod variables;

use core::cell::Cell;

pub(super) use variables::all_variables;

use super::function::Function;
use super::record::Field;
use super::sets::VarSet;
use super::workspace::Arena;

/// What the passes found, besides what they leave in the records.
pub(super) struct Variables<'a> {
    /// The record of each tracked variable, by its number.
    pub tracked: &'a [Field],
    /// For each loop, about which variables it reads or assigns.
    pub used_in_loop: &'a [Cell<VarSet>],
    /// Whether the variables that count as live at each loop's head are just those that are.
    pub is_exact: bool,
    /// How many words of the arena the passes did not need.
    pub spare_words: usize,
}

impl<'a> Variables<'a> {
    /// Those of a function with no variables and no loops.
    pub(super) const NONE: Self =
        Variables { tracked: &[], used_in_loop: &[], is_exact: true, spare_words: usize::MAX };

    /// Gives `None` if the arena is too small.
    #[inline(never)]
    pub(super) fn of(function: &Function<'a>, arena: &mut Arena<'a>) -> Option<Self> {
        let tracked = variables::choose_variables(function, arena)?;
        let used_in_loop = arena.table(function.loops as usize)?;
        let (mut is_exact, mut spare_words) = (true, usize::MAX);
        if function.loops != 0 {
            (is_exact, spare_words) =
                liveness::find_loop_liveness(function, tracked.len(), used_in_loop, arena)?;
        }
        Some(Variables { tracked, used_in_loop, is_exact, spare_words })
    }
}
