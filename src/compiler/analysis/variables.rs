//! Chooses which variables are tracked, and gives each its number.

use crate::compiler::function::Function;
use crate::compiler::record::{Field, Flags, Kind, Ref, VariableNumber};
use crate::compiler::segment::Sort;
use crate::compiler::sets::VarSet;
use crate::compiler::workspace::Arena;

/// Loops deeper than this weigh no more.
const DEEPEST_WEIGHED: u32 = 5;
/// Weights from here up count as equal.
const HEAVY: u32 = 4 << (2 * DEEPEST_WEIGHED);

/// Gives the record of each tracked variable.
pub(super) fn number<'a>(function: &Function<'a>, arena: &mut Arena<'a>) -> Option<&'a [Field]> {
    let tracked = choose(function, arena)?;
    if function.counts.read_variables > VarSet::TRACKED {
        function.variables().for_each(|(_, it)| _ = it.overwritten().set_before(Ref::NONE));
    }
    Some(tracked)
}

fn choose<'a>(function: &Function<'a>, arena: &mut Arena<'a>) -> Option<&'a [Field]> {
    let count = function.counts.read_variables.min(VarSet::TRACKED);
    let tracked = arena.table::<Field>(count as usize)?;
    for (_, variable) in function.variables() {
        let is_read = variable.has(Flags::READ);
        let number = if is_read { VariableNumber::UNTRACKED } else { VariableNumber::UNREAD };
        variable.tracking().set_number(number).set_weight(0);
    }
    // Each round takes the variables of at least half the weight of the round before.
    let mut least = 0;
    if function.counts.read_variables > count {
        weigh_by_loop_depth(function);
        weigh_residents(function);
        least = 2 * HEAVY;
    }
    let mut free = (0..).zip(tracked);
    loop {
        for (at, variable) in function.variables() {
            let tracking = variable.tracking();
            if tracking.number() == VariableNumber::UNTRACKED && tracking.weight() >= least {
                let Some((number, entry)) = free.next() else { return Some(tracked) };
                tracking.set_number(VariableNumber(number));
                entry.set(at);
            }
        }
        if least == 0 {
            return Some(tracked);
        }
        least >>= 1;
    }
}

/// They come first, since only a tracked variable can have a register at a border.
fn weigh_residents(function: &Function<'_>) {
    let Some(segments) = function.segments() else { return };
    for (entry, variable) in segments.present(Sort::Variable, function.records) {
        if segments
            .carried
            .residence(entry)
            .is_some_and(|it| it.is_in(segments.carried.settled.get()))
        {
            variable.tracking().set_weight(2 * HEAVY);
        }
    }
}

/// A variable weighs as much as the regions that read it, times four for each loop around one.
fn weigh_by_loop_depth(function: &Function<'_>) {
    let (records, mut depth) = (function.records, 0u32);
    for (position, record) in (Ref::FIRST.index()..).zip(function.body()) {
        match record.kind() {
            Kind::Get => {
                let variable = records.at(record.binding().variable()).tracking();
                let more = 1 << (2 * depth.min(DEEPEST_WEIGHED));
                variable.set_weight(variable.weight().wrapping_add(more).min(HEAVY));
            }
            Kind::Bind if records.at(record.bind().label()).label().heads_loop() => {
                depth = depth.wrapping_add(1);
            }
            kind if kind.is_edge() => {
                let end = records.at(record.edge().label()).label().loop_end();
                depth = depth.wrapping_sub((end.index() == position).into());
            }
            _ => {}
        }
    }
}
