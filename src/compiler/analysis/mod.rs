//! Looks at the whole function before any code is written, and decides where each variable is at
//! each label.

mod blocks;
mod borders;
mod early_exit;
mod homes;
mod liveness;
mod loops;
mod scopes;
mod variables;

use core::cell::Cell;

pub(super) use early_exit::lone_result;
pub(super) use homes::Homes;
pub(super) use loops::{Loop, NO_LOOP};

use super::function::Function;
use super::record::{Field, Record, Records, Ref};
use super::roles::Roles;
use super::segment::BORDERS;
use super::sets::VarSet;
use super::workspace::{Arena, Overlay};
use super::{Config, Error};

/// What holds at a label.
#[repr(C)]
pub(super) struct LabelPlan {
    pub live: Cell<VarSet>,
    /// The number of its [`Homes`].
    pub homes: Field,
    /// The number of the innermost loop that it is in, or [`NO_LOOP`].
    pub within: Field,
}

// SAFETY: integer `Cell`s with no padding.
unsafe impl Overlay for LabelPlan {}

pub(super) struct Plan<'a> {
    /// The record of each tracked variable, by its number.
    pub variables: &'a [Field],
    /// By number.
    pub labels: &'a [LabelPlan],
    pub loops: &'a [Loop],
    /// The first are those outside all loops.
    pub homes: &'a [Homes],
    /// The prologue may go after the record here, which is a branch or a label. `NONE` if not.
    pub prologue_after: Ref,
    /// The number of the homes before that.
    pub first_homes: u32,
    /// The variables that a later segment makes, and may read before any has assigned them.
    pub unset: VarSet,
}

impl<'a> Plan<'a> {
    pub const EMPTY: Self = Plan {
        variables: &[],
        labels: &[],
        loops: &[],
        homes: &[],
        prologue_after: Ref::NONE,
        first_homes: 0,
        unset: VarSet::EMPTY,
    };

    /// Works in place, since returning a plan would leave copies on the stack during the walk.
    #[inline(never)]
    pub fn make(
        &mut self,
        function: &Function<'a>,
        config: &Config,
        roles: &Roles,
        arena: &mut Arena<'a>,
    ) -> Result<(), Error> {
        let is_defined = self.fill_in(function, config, roles, arena);
        arena.drop_temporaries();
        if is_defined.ok_or(Error::WorkspaceFull)? { Ok(()) } else { Err(Error::UndefinedValue) }
    }

    /// The record of the tracked variable with this number.
    pub fn variable(&self, records: Records<'a>, number: usize) -> &'a Record {
        records.at(self.variables.get(number).map_or(Ref::NONE, Field::get))
    }

    /// Gives whether every value is defined where it is used, or `None` if the arena is too small.
    fn fill_in(
        &mut self,
        function: &Function<'a>,
        config: &Config,
        roles: &Roles,
        arena: &mut Arena<'a>,
    ) -> Option<bool> {
        let stand_ins = if function.segments().is_some() { 2 * BORDERS } else { 0 };
        self.labels = arena.table((function.counts.labels as usize).wrapping_add(stand_ins))?;
        if !liveness::are_untracked_values_defined(function, self.labels, arena)? {
            return Some(false);
        }
        self.variables = variables::number(function, arena)?;
        if self.labels.is_empty() {
            return Some(true);
        }
        let blocks = blocks::summarize(function, arena)?;
        match function.segments() {
            // A value may seem to be read on the way to another segment, so that is no error.
            Some(segments) => {
                self.unset =
                    borders::Borders { plan: self, function, segments }.find_liveness(blocks)
            }
            None if !liveness::find(function, blocks, self.labels, self.variables) => {
                return Some(false);
            }
            None => {}
        }
        for label in self.labels {
            label.homes.set_number(0);
            label.within.set_number(NO_LOOP);
        }
        if config.optimizes() {
            self.loops = loops::find(function, blocks, self.labels, arena)?;
            self.prologue_after = early_exit::find(function, config);
        }
        scopes::assign_homes(self, function, blocks, roles, config.optimizes(), arena)?;
        Some(true)
    }
}
