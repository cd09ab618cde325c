//! Finds the variables that are live at the heads of loops, which one backward walk cannot know.
//!
//! A variable is live only if something with an effect depends on it, so a counter that feeds
//! nothing but itself, such as an unused high half, is dead.

use super::{Hint, Variables};
use crate::compiler::function::Function;
use crate::compiler::record::{Op, Record, Records, Ref, VariableRecord, flag};
use crate::compiler::sets::{Var, VarSet};

/// What this pass puts in the `end` of a value. It is before any record, so it means nothing to
/// the next pass.
const NEEDED: Ref = Ref::new(1);

/// After this many walks every variable counts as live in every loop, which keeps the time
/// linear. Each further walk follows one more back edge; compilers' output needs three or four.
const MOST_WALKS: u32 = 8;

/// Says whether the result is exact.
#[inline(never)]
pub(in crate::compiler) fn find_loop_liveness(
    function: &Function<'_>,
    variables: &Variables<'_>,
) -> bool {
    if !function.has_loops
        || variables.count == 0
        || (0..MOST_WALKS).any(|_| !walk(function, variables))
    {
        return true;
    }
    for record in function.records.range(Ref::FIRST, function.end) {
        if record.op() == Op::BIND && function.records.label(record.c.get()).heads_loop() {
            variables.add_live_at(function.records, record.c.get(), VarSet::first(variables.count));
        }
    }
    false
}

/// Says whether the head of any loop gained a variable.
#[inline(never)]
fn walk(function: &Function<'_>, variables: &Variables<'_>) -> bool {
    let records = function.records;
    let mut live = VarSet::EMPTY;
    let mut changed = false;
    let mut promoted = variables.promoted.len();
    // Whether the record after this one needs it: a call its `SEND`s, a select its test.
    let mut is_attached = false;
    for record in records.range(Ref::FIRST, function.end).iter().rev() {
        let op = record.op();
        if record.has(flag::ASSIGNS | flag::PROMOTED) {
            if record.has(flag::PROMOTED) {
                promoted = promoted.wrapping_sub(1);
                assign(records, &mut live, variables.promoted(promoted), record);
            }
            if record.has(flag::ASSIGNS) {
                assign(records, &mut live, record.c.get(), record);
            }
        }
        let mut is_needed = record.end.get() == NEEDED || record.has(flag::EFFECT);
        if op.is_from_spec() {
            if is_needed && !record.has(flag::ASSIGNS) {
                records.at(record.c.get()).end.set(NEEDED);
            }
        } else if op.only_describes() {
            continue;
        } else {
            let c = record.c.get();
            match op {
                Op::GET => {
                    let number = records.at(c).tag.get();
                    if is_needed && number < VariableRecord::UNREAD {
                        live.insert(Var(number.into()));
                        Hint::Variable(Var(number.into())).give(record);
                    }
                    continue;
                }
                Op::SET => assign(records, &mut live, c, records.at(record.a.get())),
                Op::BRANCH | Op::JUMP | Op::CASE => live |= variables.live_at(records, c),
                Op::SEND | Op::SELECT_IF => is_needed = is_attached,
                Op::BIND => {
                    changed |=
                        variables.add_live_at(records, c, live) && records.label(c).heads_loop();
                    if !record.has(flag::FALLS_IN) {
                        live = VarSet::EMPTY;
                    }
                }
                _ => {}
            }
            is_attached = is_needed;
            is_needed &= op.has_operands();
        }
        if is_needed {
            records.at(record.a.get()).end.set(NEEDED);
            records.at(record.b.get()).end.set(NEEDED);
        }
    }
    changed
}

#[inline(always)]
fn assign(records: Records<'_>, live: &mut VarSet, variable: Ref, value: &Record) {
    let number = records.at(variable).tag.get();
    let var = Var(number.into());
    if number == VariableRecord::IN_MEMORY {
        value.end.set(NEEDED);
    } else if number != VariableRecord::UNREAD && live.contains(var) {
        live.remove(var);
        value.end.set(NEEDED);
        Hint::Variable(var).give(value);
    }
}
