//! Finds the variables that are live at the heads of loops, which one backward walk cannot know.
//!
//! One walk sums up what lies between each label or edge and the next. Only those summaries are
//! then gone over until nothing changes.

use core::cell::Cell;

use super::{Hint, Variables};
use crate::compiler::Error;
use crate::compiler::function::Function;
use crate::compiler::record::{Op, Record, Records, Ref, flag};
use crate::compiler::sets::VarSet;
use crate::compiler::workspace::{Arena, Overlay};

/// After this many rounds every variable counts as live in every loop, which keeps the time
/// linear. Each round follows one more back edge; compilers' output needs three or four.
const MOST_ROUNDS: u32 = 12;

/// A label or an edge, and the code after it.
#[repr(C)]
struct Block {
    /// The variables that the code reads before it assigns them, and those that it assigns.
    reads: Cell<VarSet>,
    assigns: Cell<VarSet>,
    /// The label's number, above the bits below.
    start: Cell<u32>,
}

const BINDS: u32 = 1;
const FALLS_IN: u32 = 2;
const HEADS_LOOP: u32 = 4;
const LABEL_SHIFT: u32 = 3;

// SAFETY: `Cell`s of integers with no padding.
unsafe impl Overlay for Block {}

/// Gives whether the result is exact, and how many words of the arena it did not need.
#[inline(never)]
pub(in crate::compiler) fn find_loop_liveness(
    function: &Function<'_>,
    variables: &Variables<'_>,
    arena: &Arena<'_>,
) -> Result<(bool, usize), Error> {
    if !function.has_loops {
        return Ok((true, usize::MAX));
    }
    let blocks = summarize(function, variables, arena.temporary()).ok_or(Error::WorkspaceFull)?;
    let is_exact = (0..MOST_ROUNDS).any(|_| !propagate(blocks, variables, VarSet::EMPTY));
    if !is_exact {
        propagate(blocks, variables, VarSet::first(variables.count));
    }
    Ok((is_exact, arena.free_words().wrapping_sub(size_of_val(blocks) / 4)))
}

/// The blocks, last first. It also hints each variable's values towards it.
#[inline(never)]
fn summarize<'b>(
    function: &Function<'_>,
    variables: &Variables<'_>,
    room: &'b [Block],
) -> Option<&'b [Block]> {
    let records = function.records;
    let mut blocks = room.iter();
    let (mut reads, mut assigns) = (VarSet::EMPTY, VarSet::EMPTY);
    let mut promoted = variables.promoted.len();
    for record in records.range(Ref::FIRST, function.end).iter().rev() {
        let op = record.op();
        let mut assigned = VarSet::EMPTY;
        if record.has(flag::ASSIGNS | flag::PROMOTED) {
            if record.has(flag::PROMOTED) {
                promoted = promoted.wrapping_sub(1);
                assigned = tracked(records, variables.promoted(promoted), record);
            }
            if record.has(flag::ASSIGNS) {
                assigned |= tracked(records, record.c.get(), record);
            }
            (reads, assigns) = (reads - assigned, assigns | assigned);
        }
        if op.is_from_spec() || op.only_describes() {
        } else if op == Op::GET {
            if !record.has(flag::UNUSED) {
                reads |= tracked(records, record.c.get(), record);
            }
        } else if op == Op::SET {
            assigned = tracked(records, record.c.get(), records.at(record.a.get()));
            (reads, assigns) = (reads - assigned, assigns | assigned);
        } else if matches!(op, Op::BRANCH | Op::JUMP | Op::CASE | Op::BIND) {
            let (block, label) = (blocks.next()?, records.label(record.c.get()));
            let mut start = (label.number() as u32) << LABEL_SHIFT;
            if op == Op::BIND {
                start |= BINDS
                    | if record.has(flag::FALLS_IN) { FALLS_IN } else { 0 }
                    | if label.heads_loop() { HEADS_LOOP } else { 0 };
            }
            block.start.set(start);
            block.reads.set(core::mem::replace(&mut reads, VarSet::EMPTY));
            block.assigns.set(core::mem::replace(&mut assigns, VarSet::EMPTY));
        }
    }
    room.get(..room.len().wrapping_sub(blocks.len()))
}

/// The set of `variable` alone, if it is tracked. `value` is one that it has.
#[inline(always)]
fn tracked(records: Records<'_>, variable: Ref, value: &Record) -> VarSet {
    let Some(var) = records.variable(variable).tracked() else { return VarSet::EMPTY };
    Hint::Variable(var).give(value);
    VarSet::of(var)
}

/// Says whether the head of any loop gained a variable. Each also gains `assumed`.
#[inline(never)]
fn propagate(blocks: &[Block], variables: &Variables<'_>, assumed: VarSet) -> bool {
    let (mut live, mut changed) = (VarSet::EMPTY, false);
    for block in blocks {
        live = (live - block.assigns.get()) | block.reads.get();
        let start = block.start.get();
        let Some(at_label) = variables.live_at.get((start >> LABEL_SHIFT) as usize) else {
            continue;
        };
        live |= at_label.get();
        if start & BINDS != 0 {
            if start & HEADS_LOOP != 0 {
                live |= assumed;
                changed |= live != at_label.get();
            }
            at_label.set(live);
            if start & FALLS_IN == 0 {
                live = VarSet::EMPTY;
            }
        }
    }
    changed
}
