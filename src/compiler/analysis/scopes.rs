//! Gives each label the homes of its scope. A loop gets homes of its own only if those around it
//! do not suit it.

use core::cell::Cell;

use super::Plan;
use super::blocks::{Block, Start};
use super::borders::{Borders, Survey};
use super::homes::{Around, Chooser, Homes};
use super::loops::{Loop, NO_LOOP};
use crate::compiler::function::Function;
use crate::compiler::record::{Flags, Ref};
use crate::compiler::roles::Roles;

use crate::compiler::sets::RegSet;
use crate::compiler::workspace::Arena;

/// A loop with more levels than this within it gets none. Each level reads its blocks again.
const GREATEST_HEIGHT: u32 = 3;

/// Nor does any loop once the later passes would have fewer words than this beyond those of the blocks.
const LATER_WORDS: usize = 160;

#[inline(never)]
pub(super) fn assign_homes<'a>(
    plan: &mut Plan<'a>,
    function: &Function<'a>,
    blocks: &[Block],
    roles: &Roles,
    has_scopes: bool,
    arena: &mut Arena<'a>,
) -> Option<()> {
    let tallies = arena.temporaries(1)?.first()?;
    let chooser = Chooser { function, variables: plan.variables, roles, tallies };
    let (all, count) = (arena.rest::<Homes>(), Cell::new(0u32));
    let spare = arena.free_words().saturating_sub(LATER_WORDS) / (size_of::<Homes>() / 4);
    let mut new_homes =
        || Some((count.replace(count.get().wrapping_add(1)), arena.one::<Homes>()?));
    let (_, outermost) = new_homes()?;
    let mut survey = Survey::default();
    match function.segments() {
        Some(segments) => {
            let borders = Borders { plan, function, segments };
            borders.survey(blocks, &mut new_homes, &mut survey)?;
            let saving = |number| borders.saving(&survey, all, number);
            chooser.choose(
                outermost,
                blocks,
                &Around::Borders(all, &survey.numbers, &saving),
                RegSet::ALL,
            );
            borders.settle(&survey, blocks, all)?;
        }
        None => chooser.choose(outermost, blocks, &Around::Entry, RegSet::ALL),
    }
    if has_scopes && plan.prologue_after != Ref::NONE {
        let before =
            blocks.iter().take_while(|it| it.position.get() <= plan.prologue_after).count();
        let (number, homes) = new_homes()?;
        chooser.choose(homes, blocks.get(..before)?, &Around::Entry, !roles.saved);
        plan.first_homes = number;
    }
    let mut innermost = NO_LOOP;
    let homes_of = |within: u32| plan.loops.get(within as usize).map_or(0, |it| it.homes.number());
    for (index, block) in blocks.iter().enumerate().take_while(|_| has_scopes) {
        let position = block.position.get();
        while let Some(inner) = plan.loops.get(innermost as usize)
            && inner.end.get() < position
        {
            innermost = inner.parent.number();
        }
        if !matches!(block.start(), Start::Label | Start::Edge) {
            continue;
        }
        let (record, label) =
            (function.records.at(position), plan.labels.get(block.label.number() as usize)?);
        let bind = if block.start() == Start::Edge {
            function.records.destination(record)
        } else {
            position
        };
        if function.records.at(bind).has(Flags::COLD) {
            // It has the homes of the last code that leads to it, and is in no loop.
            if block.start() == Start::Edge && !block.is_backward() {
                label.homes.set_number(homes_of(innermost));
            }
            continue;
        } else if block.start() == Start::Edge {
            continue;
        }
        if let Some(inner) = plan.loops.get(label.within.number() as usize) {
            let mut number = homes_of(innermost);
            let outer = all.get(number as usize)?;
            if inner.height.number() <= GREATEST_HEIGHT
                && !chooser.suit(outer, inner)
                && (count.get() as usize) < spare
            {
                let homes;
                (number, homes) = new_homes()?;
                choose_for_loop(&chooser, homes, inner, blocks.get(index..)?, outer);
            }
            inner.homes.set_number(number);
            innermost = label.within.number();
        }
        label.within.set_number(innermost);
        let is_first = position <= plan.prologue_after;
        label.homes.set_number(if is_first { plan.first_homes } else { homes_of(innermost) });
    }
    plan.homes = all.get(..count.get() as usize)?;
    function
        .segments()
        .inspect(|segments| Borders { plan, function, segments }.give_homes(&survey));
    Some(())
}

/// `blocks` start at the loop's head.
fn choose_for_loop(
    chooser: &Chooser<'_>,
    homes: &Homes,
    inner: &Loop,
    blocks: &[Block],
    outer: &Homes,
) {
    let count = blocks.iter().take_while(|block| block.position.get() <= inner.end.get()).count();
    chooser.choose(
        homes,
        blocks.get(..count).unwrap_or_default(),
        &Around::Loop(outer, inner),
        RegSet::ALL,
    );
    homes.also_in_slots.set(outer.in_slots(homes.in_registers.get() - inner.assigned.get()));
}
