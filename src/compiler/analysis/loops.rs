//! Finds how the loops nest. A loop runs from a label to the last edge back to it, or to the end of
//! a loop that starts within that.

use core::cell::Cell;

use super::LabelPlan;
use super::blocks::{Block, Start};
use crate::compiler::function::Function;
use crate::compiler::record::{Field, Flags, Kind, Ref};
use crate::compiler::sets::VarSet;
use crate::compiler::workspace::{Arena, Overlay};

pub(crate) const NO_LOOP: u32 = 0xffff;
/// A loop is taken to run two to this power times.
const TRIPS_LOG2: u8 = 3;
const GREATEST_HEAT: u8 = 5 * TRIPS_LOG2;
/// In records.
const LONG_TRIP: u32 = 160;
/// How many values a loop can have made before it.
const MOST_HOISTED: usize = 8;

#[repr(C)]
pub(crate) struct Loop {
    pub assigned: Cell<VarSet>,
    /// What it reads or assigns, other than in code that seldom runs.
    pub used: Cell<VarSet>,
    /// Its `Bind`, and its last edge.
    pub head: Field,
    pub end: Field,
    /// The loop around it, or [`NO_LOOP`].
    pub parent: Field,
    /// How deeply loops nest within it.
    pub height: Field,
    /// The first edge to any label in it, or `NONE` if cold code leads into it.
    pub first_edge: Field,
    /// The number of the first label after it.
    pub next_label: Field,
    /// The number of its `Homes`.
    pub homes: Field,
    /// Zero unless it makes a call, other than in code that seldom runs.
    pub calls: Field,
    /// The guards that go before it are so many records from this one on.
    pub first_guard: Field,
    pub guard_count: Field,
    /// What the walk has chosen to make before it, up to the first `NONE`, and in which registers.
    pub hoisted: [Field; MOST_HOISTED],
    pub hoisted_to: [Cell<u8>; MOST_HOISTED],
}

// SAFETY: integer `Cell`s with no padding.
unsafe impl Overlay for Loop {}

impl Loop {
    pub fn contains(&self, position: Ref) -> bool {
        (self.head.get()..=self.end.get()).contains(&position)
    }

    pub fn is_innermost(&self) -> bool {
        self.height.number() == 0
    }

    /// Whether one trip is so long that a variable that only passes through it is better in its slot.
    pub(super) fn is_long(&self) -> bool {
        self.is_innermost() && self.end.get() > self.head.get().after(LONG_TRIP)
    }

    /// Another segment leads into it, and knows nothing of what would be made before it.
    pub(super) fn forbid_hoisting(&self) {
        self.height.set_number(self.height.number().max(1));
    }

    /// Whether control can get into it only by running into its head.
    pub fn has_one_way_in(&self) -> bool {
        self.first_edge.get() > self.head.get()
    }

    fn reset(&self, head: Ref, end: Ref, parent: u32, next_label: u32) {
        self.assigned.set(VarSet::EMPTY);
        self.used.set(VarSet::EMPTY);
        self.head.set(head);
        self.end.set(end);
        self.parent.set_number(parent);
        self.next_label.set_number(next_label);
        self.first_edge.set(Ref::NEVER);
        for field in [&self.height, &self.calls, &self.guard_count].into_iter().chain(&self.hoisted)
        {
            field.set_number(0);
        }
    }

    fn take_in(&self, inner: &Loop) {
        self.assigned.update(|set| set | inner.assigned.get());
        self.used.update(|set| set | inner.used.get());
        self.calls.set_number(self.calls.number() | inner.calls.number());
        self.first_edge.set(self.first_edge.get().min(inner.first_edge.get()));
        self.height.set_number(self.height.number().max(inner.height.number().wrapping_add(1)));
    }
}

/// Also gives each block its heat, and the label at each loop's head the number of that loop.
pub(super) fn find<'a>(
    function: &Function<'_>,
    blocks: &[Block],
    labels: &[LabelPlan],
    arena: &mut Arena<'a>,
) -> Option<&'a [Loop]> {
    let (records, loops) = (function.records, arena.table::<Loop>(function.counts.loops as usize)?);
    let mut unused = (0..).zip(loops);
    let (mut innermost, mut depth, mut next_label) = (NO_LOOP, 0u32, function.counts.labels);
    let (mut end, mut is_among_cases) = (Ref::NONE, false);
    for block in blocks.iter().rev().take_while(|_| !loops.is_empty()) {
        let (position, start) = (block.position.get(), block.start());
        let mut inner = loops.get(innermost as usize);
        if block.heat.get() != Block::SELDOM {
            block.heat.set(depth.saturating_mul(TRIPS_LOG2.into()).min(GREATEST_HEAT.into()) as u8);
            inner.inspect(|inner| {
                inner.used.update(|set| set | block.reads.get() | block.assigns.get());
                inner.calls.set_number(inner.calls.number() | u32::from(start == Start::Call));
            });
        }
        inner.inspect(|inner| inner.assigned.update(|set| set | block.assigns.get()));
        let record = records.at(position);
        // All the cases of a switch are in one loop.
        if record.kind() != Kind::Case || !is_among_cases {
            end = position;
        }
        is_among_cases = record.kind() == Kind::Case;
        if start == Start::Label {
            next_label = block.label.number();
            let Some(inner) = inner else { continue };
            let first_edge = records.at(record.bind().label()).label().first_edge();
            if record.has(Flags::REJOINED) {
                inner.first_edge.set(Ref::NONE);
            } else if first_edge != Ref::NONE {
                inner.first_edge.set(inner.first_edge.get().min(first_edge));
            }
            if inner.head.get() == position {
                (innermost, depth) = (inner.parent.number(), depth.wrapping_sub(1));
                loops.get(innermost as usize).inspect(|outer| outer.take_in(inner));
            }
        } else if start == Start::Edge
            && let label = records.at(record.edge().label()).label()
            && label.loop_end() == position
        {
            // The outermost of the open loops that start within the new one.
            let mut within = None;
            while let Some(open) = inner.filter(|open| open.head.get() > label.position()) {
                (within, inner) = (Some(open), loops.get(open.parent.number() as usize));
            }
            let (number, new) = unused.next()?;
            labels.get(block.label.number() as usize)?.within.set_number(number);
            depth = depth.wrapping_add(1);
            match within {
                None => new.reset(label.position(), end, innermost, next_label),
                Some(within) => {
                    let (parent, next) = (within.parent.number(), within.next_label.number());
                    new.reset(label.position(), within.end.get(), parent, next);
                    within.parent.set_number(number);
                    continue;
                }
            }
            innermost = number;
        }
    }
    invariant!(unused.next().is_none(), "the builder counted more loops than there are");
    Some(loops)
}
