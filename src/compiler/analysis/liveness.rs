//! Finds the variables that are live at the heads of loops, which one backward walk cannot know.
//!
//! One walk sums up what lies between each label or edge and the next. Only those summaries are
//! then gone over until nothing changes. The result is the payload of each `BIND`.

use core::cell::Cell;

use crate::compiler::function::Function;
use crate::compiler::record::{Field, Op, Records, Ref, flag};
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
    /// The `BIND` of the label.
    bind: Field,
    is_edge: Field,
}

// SAFETY: `Cell`s of integers with no padding.
unsafe impl Overlay for Block {}

/// Gives whether the result is exact, and how many words of the arena it did not need.
#[inline(always)]
pub(super) fn find_loop_liveness(
    function: &Function<'_>,
    tracked: usize,
    used_in_loop: &[Cell<VarSet>],
    arena: &Arena<'_>,
) -> Option<(bool, usize)> {
    let blocks = summarize(function, used_in_loop, arena.temporary())?;
    let records = function.records;
    let is_exact = (0..MOST_ROUNDS).any(|_| !propagate(records, blocks, VarSet::EMPTY));
    if !is_exact {
        propagate(records, blocks, VarSet::first(tracked));
    }
    Some((is_exact, arena.free_words().wrapping_sub(size_of_val(blocks) / 4)))
}

/// The blocks, last first. It also numbers the loops and notes what each uses, which loops that
/// overlap without nesting only make less exact.
#[inline(never)]
fn summarize<'b>(
    function: &Function<'_>,
    used_in_loop: &[Cell<VarSet>],
    room: &'b [Block],
) -> Option<&'b [Block]> {
    let records = function.records;
    let mut blocks = room.iter();
    let (mut reads, mut assigns, mut used) = (VarSet::EMPTY, VarSet::EMPTY, VarSet::EMPTY);
    let mut loops = 1u32;
    for record in records.range(Ref::FIRST, function.end).iter().rev() {
        let op = record.op();
        if record.has(flag::PROMOTED | flag::ASSIGNS) || op == Op::SET {
            let mut bits = VarSet::EMPTY;
            if record.has(flag::PROMOTED) {
                core::hint::cold_path();
                bits = records.variable(record.end.get()).bit();
            }
            if record.has(flag::ASSIGNS) || op == Op::SET {
                bits |= records.variable(record.c.get()).bit();
            }
            (reads, assigns) = (reads - bits, assigns | bits);
        }
        if op.is_from_spec() {
            // Being opaque keeps this a branch, and it is the usual case.
            core::hint::black_box(());
            continue;
        } else if op.is_terminator() {
            // Control cannot get to those reads.
            reads = VarSet::EMPTY;
        }
        if op == Op::GET {
            if !record.has(flag::UNUSED) {
                reads |= records.variable(record.c.get()).bit();
            }
        } else if op.is_edge() || op == Op::BIND {
            let (block, label) = (blocks.next()?, records.label(record.c.get()));
            block.bind.set(label.position().get());
            block.is_edge.set_number(op.is_edge().into());
            used |= reads | assigns;
            block.reads.set(core::mem::replace(&mut reads, VarSet::EMPTY));
            block.assigns.set(core::mem::replace(&mut assigns, VarSet::EMPTY));
            if !label.heads_loop() {
                continue;
            }
            let number = &records.at(label.position().get()).end;
            let is_last_edge = number.get() == Ref::NONE;
            if is_last_edge {
                number.set_number(loops);
                loops = loops.wrapping_add(1);
            }
            // From a loop's end to its head, its entry keeps what the loop around it has used.
            let entry = used_in_loop.get(number.number().wrapping_sub(1) as usize)?;
            if is_last_edge {
                entry.set(core::mem::replace(&mut used, VarSet::EMPTY));
            } else if op == Op::BIND {
                used |= entry.replace(used);
            }
        }
    }
    room.get(..room.len().wrapping_sub(blocks.len()))
}

/// Says whether the head of any loop gained a variable. Each also gains `assumed`.
#[inline(never)]
fn propagate(records: Records<'_>, blocks: &[Block], assumed: VarSet) -> bool {
    let (mut live, mut changed) = (VarSet::EMPTY, false);
    for block in blocks {
        let bind = records.at(block.bind.get());
        let known = VarSet(bind.payload());
        live = (live - block.assigns.get()) | block.reads.get() | known;
        if block.is_edge.number() == 0 {
            if bind.end.get() != Ref::NONE {
                live |= assumed;
                changed |= live != known;
            }
            bind.set_payload(live.0);
            if !bind.has(flag::FALLS_IN) {
                live = VarSet::EMPTY;
            }
        }
    }
    changed
}
