//! Chooses which variables are tracked, and gives each variable its bit.

use crate::compiler::function::Function;
use crate::compiler::record::{Field, Op, Ref, VariableRecord, flag};
use crate::compiler::sets::TRACKED_VARIABLES;
use crate::compiler::workspace::Arena;

/// Loops deeper than this weigh no more.
const DEEPEST_WEIGHED: u32 = 5;
/// Weights from here up count as equal.
const HEAVY: u32 = 4 << (2 * DEEPEST_WEIGHED);

#[inline(always)]
pub(in crate::compiler) fn all_variables<'a>(
    function: &Function<'a>,
) -> impl Iterator<Item = (Ref, VariableRecord<'a>)> + use<'a> {
    let (records, mut next) = (function.records, function.last_variable);
    core::iter::from_fn(move || {
        let variable = (next != Ref::NONE).then(|| records.variable(next))?;
        Some((core::mem::replace(&mut next, variable.previous().get()), variable))
    })
}

/// Gives the record of each tracked variable.
#[inline(always)]
pub(super) fn choose_variables<'a>(
    function: &Function<'a>,
    arena: &mut Arena<'a>,
) -> Option<&'a [Field]> {
    let count = function.read_variables.min(TRACKED_VARIABLES);
    let tracked = arena.table::<Field>(count as usize)?;
    // Each round takes the variables of at least half the weight of the round before.
    let mut least = 0;
    if function.read_variables > count {
        weigh_by_loop_depth(function);
        least = HEAVY;
    }
    let (mut free, mut bit) = (tracked.iter(), 1u32);
    loop {
        for (at, VariableRecord(variable)) in all_variables(function) {
            if !variable.has(flag::READ) {
                variable.set_payload(0);
            } else if variable.end.number() >= least {
                variable.end.set(Ref::NONE);
                variable.set_payload(bit);
                // The bit after the last tracked variable's is that of all the others.
                if let Some(entry) = free.next() {
                    entry.set(at);
                    bit <<= 1;
                }
            }
        }
        least >>= 1;
        if least == 0 {
            return Some(tracked);
        }
    }
}

/// Makes each variable's `end` the number of regions that read it, times four for each loop
/// around one.
#[inline(always)]
fn weigh_by_loop_depth(function: &Function<'_>) {
    let records = function.records;
    let mut depth = 0u32;
    let mut position = Ref::STACK_POINTER;
    for record in records.range(Ref::FIRST, function.end) {
        position = position.next();
        let op = record.op();
        if op.is_from_spec() {
            continue;
        }
        let label = records.label(record.c.get());
        if op == Op::GET {
            let weight = &label.0.end;
            let more = 1 << (2 * depth.min(DEEPEST_WEIGHED));
            weight.set_number(weight.number().wrapping_add(more).min(HEAVY));
        } else if op == Op::BIND {
            depth = depth.wrapping_add(label.heads_loop().into());
        } else if op.is_edge() && label.loop_end().get() == position {
            depth = depth.wrapping_sub(1);
        }
    }
}
