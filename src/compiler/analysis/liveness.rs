//! Finds the variables that are live at each label, and the values that are used where they may not
//! have been defined: those whose hidden variables are live on entry.

use super::LabelPlan;
use super::blocks::{self, Block, Start};
use crate::compiler::function::Function;
use crate::compiler::record::{Field, Flags, VariableNumber};
use crate::compiler::sets::VarSet;
use crate::compiler::workspace::Arena;

/// After this many rounds every variable counts as live in every loop, which keeps the time
/// linear.
const MOST_ROUNDS: u32 = 12;
/// Each of these follows one more edge back, which is enough for nearly all compilers' output.
const USUAL_ROUNDS: u32 = 4;

/// Gives whether every value that a tracked variable carries is defined where it is used.
pub(super) fn find(
    function: &Function<'_>,
    blocks: &[Block],
    labels: &[LabelPlan],
    tracked: &[Field],
) -> bool {
    let (mut all, mut hidden) = (VarSet::EMPTY, VarSet::EMPTY);
    for variable in tracked.iter().map(|at| function.records.at(at.get())) {
        all |= variable.tracking().number().bit();
        if variable.has(Flags::HIDDEN) {
            hidden |= variable.tracking().number().bit();
        }
    }
    let is_settled = settle(function, blocks, labels);
    let is_defined = !live_on_entry(blocks).meets(hidden);
    if !is_settled {
        let back_edges = blocks.iter().filter(|block| block.is_backward());
        let heads = back_edges.filter_map(|edge| labels.get(edge.label.number() as usize));
        heads.for_each(|head| head.live.set(all | VarSet::UNTRACKED));
        propagate(blocks, labels);
    }
    is_defined
}

/// The same for a function that has more variables than can be tracked. It numbers the hidden ones
/// as many at a time as a set holds.
pub(super) fn are_untracked_values_defined(
    function: &Function<'_>,
    labels: &[LabelPlan],
    arena: &mut Arena<'_>,
) -> Option<bool> {
    if !function.traits.has_hidden_variables
        || function.segments().is_some()
        || function.counts.read_variables <= VarSet::TRACKED
    {
        return Some(true);
    }
    let mut hidden = function.variables().filter(|(_, it)| it.has(Flags::HIDDEN)).peekable();
    while hidden.peek().is_some() {
        for (_, variable) in function.variables() {
            variable.tracking().set_number(VariableNumber::UNREAD);
        }
        for (number, (_, variable)) in (0..VarSet::TRACKED).zip(&mut hidden) {
            variable.tracking().set_number(VariableNumber(number));
        }
        let blocks = blocks::summarize(function, arena)?;
        settle(function, blocks, labels);
        if !live_on_entry(blocks).is_empty() {
            return Some(false);
        }
        arena.drop_temporaries();
    }
    Some(true)
}

fn live_on_entry(blocks: &[Block]) -> VarSet {
    blocks.first().map_or(VarSet::EMPTY, |entry| entry.live.get())
}

/// Gives whether the result is final.
///
/// If not, what is live on entry is still exact unless loops have ways in besides their heads: only
/// then can an edge back lead somewhere that control has not been yet.
fn settle(function: &Function<'_>, blocks: &[Block], labels: &[LabelPlan]) -> bool {
    // What is live in other segments is given.
    labels
        .iter()
        .take(function.counts.labels as usize)
        .for_each(|label| label.live.set(VarSet::EMPTY));
    (0..MOST_ROUNDS).any(|round| {
        // Taking the regions in their own order follows any chain of edges back in one go.
        let mut rest = if round >= USUAL_ROUNDS { blocks } else { &[] };
        while let [_, later @ ..] = rest {
            let more = later.iter().take_while(|block| block.start() != Start::Label).count();
            let (region, after) = rest.split_at_checked(more.wrapping_add(1)).unwrap_or_default();
            propagate(region, labels);
            rest = after;
        }
        !propagate(blocks, labels)
    })
}

/// Says whether any label gained a variable after an edge back to it had been passed.
#[inline(never)]
fn propagate(blocks: &[Block], labels: &[LabelPlan]) -> bool {
    let (mut live, mut has_changed) = (VarSet::EMPTY, false);
    for block in blocks.iter().rev() {
        let after = if block.goes_on() { live } else { VarSet::EMPTY };
        // To assign one untracked variable says nothing of the others.
        live = (after - (block.assigns.get() - VarSet::UNTRACKED)) | block.reads.get();
        if matches!(block.start(), Start::Label | Start::Edge)
            && let Some(label) = labels.get(block.label.number() as usize)
        {
            live |= label.live.get();
            if block.start() == Start::Label {
                has_changed |= label.live.replace(live) != live && block.is_backward();
            }
        }
        block.live.set(live);
    }
    has_changed
}
