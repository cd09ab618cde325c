//! Chooses which variables are tracked, and so can stay in registers across labels.
//!
//! It leaves each variable's number in its tag, and appends one record for each tracked one.

use core::cell::Cell;

use crate::compiler::function::{Destination, Function};
use crate::compiler::record::{Field, LabelRecord, Op, Record, Ref, VariableRecord, flag};
use crate::compiler::sets::{TRACKED_VARIABLES, Var, VarSet};
use crate::compiler::workspace::Arena;
use crate::compiler::{Error, Limit};

pub(in crate::compiler) struct Variables<'a> {
    /// The record of the first tracked variable. Each stands for its variable's value at the top
    /// of a region, and has room for what a pass knows about the variable.
    pub first: Ref,
    pub count: u32,
    /// Those that the builder made for values that cross labels.
    pub hidden: VarSet,
    /// How many have a slot of their own instead, which are the first slots.
    pub in_memory: u32,
    /// The hidden variable of each `PROMOTED` record, in order.
    pub promoted: &'a [Field],
    /// For each label, the variables that are live there.
    pub live_at: &'a [Cell<VarSet>],
}

impl Variables<'_> {
    #[inline(always)]
    pub(in crate::compiler) fn entry_value(&self, var: Var) -> Ref {
        self.first.after(var.0)
    }

    #[inline(always)]
    pub(in crate::compiler) fn live_at(&self, label: LabelRecord<'_>) -> VarSet {
        self.live_at.get(label.number()).map_or(VarSet::EMPTY, Cell::get)
    }

    /// Adds to what is live at `label`, and gives all of that.
    pub(super) fn add_live_at(&self, label: LabelRecord<'_>, live: VarSet) -> VarSet {
        let Some(known) = self.live_at.get(label.number()) else { return live };
        known.set(known.get() | live);
        known.get()
    }

    #[inline(always)]
    pub(in crate::compiler) fn promoted(&self, index: usize) -> Ref {
        self.promoted.get(index).map_or(Ref::NONE, Field::get)
    }
}

fn all_variables<'a>(
    function: &Function<'a>,
) -> impl Iterator<Item = VariableRecord<'a>> + use<'a> {
    let (records, mut next) = (function.records, function.last_variable);
    core::iter::from_fn(move || {
        let variable = (next != Ref::NONE).then(|| records.variable(next))?;
        next = variable.previous().get();
        Some(variable)
    })
}

#[inline(never)]
fn count_at_least(function: &Function<'_>, weight: u32) -> u32 {
    all_variables(function).filter(|variable| variable.weight().number() >= weight).count() as u32
}

#[inline(never)]
pub(in crate::compiler) fn choose_variables<'a>(
    function: &mut Function<'a>,
    arena: &mut Arena<'a>,
) -> Result<Variables<'a>, Error> {
    let read = count_at_least(function, 1);
    let count = read.min(TRACKED_VARIABLES);
    // Those above this weight are all tracked, and those of this weight while there is room.
    let (mut cut, mut room) = (1, count);
    if read > count {
        weigh_by_loop_depth(function);
        for bit in (0..16).rev() {
            if count_at_least(function, cut + (1 << bit)) >= count {
                cut += 1 << bit;
            }
        }
        room = count.wrapping_sub(count_at_least(function, cut.wrapping_add(1)));
    }
    let end = function.end.after(count);
    if end.is_small() || read.wrapping_sub(count) > Destination::MOST_SLOTS {
        return Err(Error::Limit(Limit::Operations));
    }
    arena.table::<Record>(count as usize).ok_or(Error::WorkspaceFull)?;
    function.records = function.records.first(end.index() as usize);
    let promoted: &[Field] =
        arena.table(function.promoted_values as usize).ok_or(Error::WorkspaceFull)?;
    let live_at: &[Cell<VarSet>] =
        arena.table(function.labels as usize).ok_or(Error::WorkspaceFull)?;
    live_at.iter().for_each(|live| live.set(VarSet::EMPTY));
    let mut variables = Variables {
        first: function.end,
        count: 0,
        hidden: VarSet::EMPTY,
        in_memory: 0,
        promoted,
        live_at,
    };
    for variable in all_variables(function) {
        let weight = variable.weight().number();
        if weight == 0 {
            variable.0.tag.set(VariableRecord::UNREAD);
        } else if weight > cut || (weight == cut && room != 0) {
            room = room.wrapping_sub((weight == cut).into());
            let var = Var(variables.count);
            variable.0.tag.set(var.0 as u8);
            let value = function.records.at(variables.entry_value(var));
            value.init(Op::VARIABLE, variable.0.ty() as u8, [Ref::NEVER; 3]);
            value.end.set(Ref::NEVER);
            if variable.0.has(flag::HIDDEN) {
                variables.hidden.insert(var);
            }
            variables.count = variables.count.wrapping_add(1);
        } else {
            variable.0.tag.set(VariableRecord::IN_MEMORY);
            variable.slot().set_number(variables.in_memory);
            variables.in_memory = variables.in_memory.wrapping_add(1);
        }
    }
    if !promoted.is_empty() {
        let records = function.records.range(Ref::FIRST, function.end);
        for (record, variable) in
            records.iter().filter(|record| record.has(flag::PROMOTED)).zip(promoted)
        {
            variable.set(record.end.get());
            record.end.set(Ref::NONE);
        }
    }
    Ok(variables)
}

/// Makes each variable's weight the number of regions that read it, times four for each loop
/// around one.
#[cold]
fn weigh_by_loop_depth(function: &Function<'_>) {
    let records = function.records;
    let mut depth = 0u32;
    let mut position = Ref::STACK_POINTER;
    for record in records.range(Ref::FIRST, function.end) {
        position = position.next();
        let label = records.label(record.c.get());
        match record.op() {
            Op::BIND => depth = depth.wrapping_add(label.heads_loop().into()),
            Op::BRANCH | Op::JUMP | Op::CASE if label.loop_end().get() == position => {
                depth = depth.wrapping_sub(1)
            }
            Op::GET => {
                let weight = records.variable(record.c.get()).weight();
                weight
                    .set_number(weight.number().wrapping_add(1 << (2 * depth.min(5))).min(0xffff));
            }
            _ => {}
        }
    }
}
