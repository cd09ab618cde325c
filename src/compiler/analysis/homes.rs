//! Chooses the variables' registers for one scope: a loop, or the code outside all loops.

use core::cell::Cell;

use super::blocks::{Block, Start};
use super::loops::Loop;
use crate::Reg;
use crate::compiler::function::Function;
use crate::compiler::record::{Field, Flags, Ref};
use crate::compiler::roles::{COMPACT, NO_REGISTER, Roles, class_of};
use crate::compiler::sets::{RegSet, VarSet, register};
use crate::compiler::workspace::Overlay;

const VARIABLES: usize = VarSet::TRACKED as usize + 1;
/// How many registers of each class no variable gets, so that any instruction finds enough.
const BRIEF_REGISTERS: u32 = 4;
/// How many of those are such that compressed instructions can name them.
const BRIEF_COMPACT: u32 = 3;

/// How many a loop wants for brief values and constants, and how many it keeps clear of the
/// variables that only pass through it.
const ROOMY_REGISTERS: u32 = 8;
const PASSING_REGISTERS: u32 = 6;
/// A variable that is used no more than this is as cheap in its slot as in a register that must be
/// saved and restored.
const NOT_WORTH_SAVING: u32 = 2;
/// Into how many stretches a scope is cut to find variables that can share a register.
const STRETCHES: usize = 16;

/// Where each variable is at the labels of one scope. One that has no register is in its slot.
#[repr(C)]
pub(crate) struct Homes {
    pub in_registers: Cell<VarSet>,
    /// Those of them that are in their slots as well, since the scope does not assign them.
    pub also_in_slots: Cell<VarSet>,
    /// The registers that they have.
    pub kept: Cell<RegSet>,
    registers: [Cell<u8>; VARIABLES],
}

// SAFETY: integer `Cell`s with no padding.
unsafe impl Overlay for Homes {}
// SAFETY: the same.
unsafe impl Overlay for Tallies {}

impl Homes {
    /// The register of the variable with this number, if it has one.
    pub fn of(&self, number: usize) -> Option<Reg> {
        let index = self.registers.get(number)?.get();
        (index != NO_REGISTER.index()).then(|| register(index.into()))
    }

    /// Those of `variables` that are in their slots.
    pub fn in_slots(&self, variables: VarSet) -> VarSet {
        variables - (self.in_registers.get() - self.also_in_slots.get())
    }

    pub(super) fn clear(&self) {
        self.in_registers.set(VarSet::EMPTY);
        self.also_in_slots.set(VarSet::EMPTY);
        self.kept.set(RegSet::EMPTY);
        self.registers.iter().for_each(|reg| reg.set(NO_REGISTER.index()));
    }

    pub(super) fn give(&self, number: usize, reg: Reg) {
        self.registers.get(number).inspect(|home| home.set(reg.index()));
        self.in_registers.update(|set| set | VarSet::numbered(number as u32));
        self.kept.update(|set| set | RegSet::of(reg));
    }

    /// The number and the register of each of `variables` that has one.
    pub fn of_each(&self, variables: VarSet) -> impl Iterator<Item = (usize, Reg)> {
        variables.numbers().filter_map(|number| Some((number, self.of(number)?)))
    }

    fn registers_of(&self, variables: VarSet) -> RegSet {
        let registers =
            (variables & self.in_registers.get()).numbers().filter_map(|it| self.of(it));
        registers.fold(RegSet::EMPTY, |set, reg| set | RegSet::of(reg))
    }
}

/// Room for the counts that a choice rests on.
#[repr(C)]
pub(super) struct Tallies {
    /// How often each variable is read or assigned.
    weights: [Cell<u32>; VARIABLES],
    /// The variables that are live somewhere in each stretch.
    stretches: [Cell<VarSet>; STRETCHES],
}

pub(super) struct Chooser<'c> {
    pub function: &'c Function<'c>,
    pub variables: &'c [Field],
    pub roles: &'c Roles,
    pub tallies: &'c Tallies,
}

/// Where the variables are before a scope.
#[derive(Clone, Copy)]
pub(super) enum Around<'h> {
    /// The parameters are where they arrive.
    Entry,
    /// At the homes around a loop.
    Loop(&'h Homes, &'h Loop),
    /// At those homes of a segment that have these numbers, of which the first matters most. The function adds to a variable's
    /// weight what having it in a register saves at all the borders.
    Borders(&'h [Homes], &'h [u8], &'h dyn Fn(usize) -> i32),
}

/// What the blocks of a scope do with variables.
struct Usage {
    /// Live at a label or an edge.
    live: VarSet,
    /// Those of them that are used by code that may run often.
    used: VarSet,
    /// Live during a call that may run often, and how often such calls run.
    crossing: VarSet,
    calls: u32,
}

impl Chooser<'_> {
    fn tally(&self, blocks: &[Block]) -> Usage {
        let Tallies { weights, stretches } = self.tallies;
        weights.iter().take(self.variables.len()).for_each(|weight| weight.set(0));
        stretches.iter().for_each(|stretch| stretch.set(VarSet::EMPTY));
        let none = VarSet::EMPTY;
        let mut usage = Usage { live: none, used: none, crossing: none, calls: 0 };
        let (mut stretch, mut left) = (stretches.as_slice(), blocks.len() / STRETCHES);
        for block in blocks {
            let (weight, live) = (block.weight(), block.live.get());
            if matches!(block.start(), Start::Label | Start::Edge) {
                usage.live |= live;
                stretch.first().inspect(|set| set.update(|set| set | live));
            } else if block.start() == Start::Call && weight != 0 {
                usage.crossing |= live;
                usage.calls = usage.calls.saturating_add(weight);
            }
            left = left.checked_sub(1).unwrap_or_else(|| {
                stretch = stretch.get(1..).unwrap_or_default();
                blocks.len() / STRETCHES
            });
            let used = block.reads.get() | block.assigns.get();
            if weight != 0 {
                usage.used |= used;
                used.numbers()
                    .filter_map(|number| weights.get(number))
                    .for_each(|sum| sum.update(|sum| sum.saturating_add(weight)));
            }
        }
        usage.live -= VarSet::UNTRACKED;
        usage.used &= usage.live;
        usage
    }

    fn weight(&self, number: usize) -> u32 {
        self.tallies.weights.get(number).map_or(0, Cell::get)
    }

    fn class(&self, number: usize) -> RegSet {
        let at = self.variables.get(number).map_or(Ref::NONE, Field::get);
        self.roles.allocatable & class_of(self.function.records.at(at).ty())
    }

    /// The registers of the variables that may be live at the same label as this one, `but` some.
    fn in_the_way_of(&self, number: usize, homes: &Homes, but: VarSet) -> RegSet {
        let stretches = self.tallies.stretches.iter().map(Cell::get);
        let own = stretches.filter(|live| live.meets(VarSet::numbered(number as u32)));
        homes.registers_of(own.fold(VarSet::EMPTY, |all, live| all | live) - but)
    }

    /// Each parameter's variable, and the register in which that arrives.
    fn parameters(&self) -> impl Iterator<Item = (usize, Reg)> {
        let records = self.function.records;
        records.receives_after(Ref::STACK_POINTER).filter_map(move |at| {
            let parameter = records.at(at);
            let variable = match parameter.has(Flags::PROMOTED) {
                true => parameter.binding().hidden(),
                false => parameter.has(Flags::ALIAS).then(|| parameter.binding().variable())?,
            };
            let number = records.at(variable).tracking().number().0;
            Some((number as usize, parameter.receiving().register()))
        })
    }

    /// Whether a loop can do with the homes around it.
    pub fn suit(&self, outer: &Homes, inner: &Loop) -> bool {
        let (used, has_calls) = (inner.used.get() - VarSet::UNTRACKED, inner.calls.number() != 0);
        let is_roomy = (self.roles.allocatable - outer.kept.get()).size() >= ROOMY_REGISTERS;
        (used - outer.in_registers.get()).is_empty()
            && is_roomy
            && !inner.is_long()
            && (!has_calls || (outer.registers_of(used) - self.roles.call_safe).is_empty())
    }

    /// Fills in `homes` for `blocks`. Only registers in `allowed` are given out.
    pub fn choose(&self, homes: &Homes, blocks: &[Block], around: &Around<'_>, allowed: RegSet) {
        let usage = self.tally(blocks);
        let (mut wanted, mut outer) = (usage.live, None);
        match *around {
            Around::Entry => {}
            Around::Loop(homes, _) => (wanted, outer) = (usage.used, Some(homes)),
            Around::Borders(.., saving) => wanted = self.lean(usage.live, saving),
        }
        let idle = outer.map_or(RegSet::EMPTY, |outer| outer.registers_of(usage.live - wanted));
        let suits = |number: usize, reg: Reg| {
            let crosses = usage.crossing.meets(VarSet::numbered(number as u32));
            !crosses || self.roles.call_safe.contains(reg)
        };
        let has_room =
            |number: usize, least: u32| (self.class(number) - homes.kept.get()).size() > least;
        homes.clear();
        // What stays where it was needs no move.
        let stay = |(number, reg): (usize, Reg)| {
            let is_wanted = wanted.meets(VarSet::numbered(number as u32));
            let is_free = outer.is_some() || (allowed & self.class(number)).contains(reg);
            if is_wanted && is_free && suits(number, reg) && has_room(number, BRIEF_REGISTERS) {
                homes.give(number, reg);
            }
        };
        match outer {
            Some(outer) => outer.of_each(wanted).for_each(stay),
            None => self.parameters().for_each(stay),
        }
        // A resident stays even in a register that calls overwrite, or each border would differ.
        let mut residents = VarSet::EMPTY;
        if let Around::Borders(all, numbers, _) = *around {
            for border in
                numbers.iter().filter_map(|&it| all.get(usize::from(it)).filter(|_| it != 0))
            {
                for (number, reg) in border.of_each(usage.live - residents) {
                    if !homes.kept.get().contains(reg) && has_room(number, BRIEF_REGISTERS) {
                        homes.give(number, reg);
                        residents |= VarSet::numbered(number as u32);
                    }
                }
            }
        }

        let mut left = wanted - homes.in_registers.get();
        while let Some(number) = left.numbers().max_by_key(|&number| self.weight(number)) {
            left -= VarSet::numbered(number as u32);
            let class = self.class(number) & allowed;
            let open = if has_room(number, BRIEF_REGISTERS) { class } else { RegSet::EMPTY };
            let choice = Choice { number, class, open: open - homes.kept.get(), idle };
            let reg = self.register_for(&choice, &usage, homes);
            reg.or_else(|| self.oust(&mut residents, &choice, homes))
                .inspect(|&reg| homes.give(number, reg));
        }

        let Around::Loop(outer, inner) = *around else { return };
        if inner.is_long() {
            return;
        }
        let taken = homes.kept.get();
        for (number, reg) in outer.of_each(usage.live - wanted) {
            if !taken.contains(reg) && suits(number, reg) && has_room(number, PASSING_REGISTERS) {
                homes.give(number, reg);
            }
        }
    }

    /// Takes the register of the lightest of the `residents`, if that is lighter than the chooser's.
    fn oust(&self, residents: &mut VarSet, choice: &Choice, homes: &Homes) -> Option<Reg> {
        let lightest = residents
            .numbers()
            .filter(|&it| homes.of(it).is_some_and(|reg| choice.class.contains(reg)));
        let lightest = lightest.min_by_key(|&it| self.weight(it))?;
        let reg =
            homes.of(lightest).filter(|_| self.weight(lightest) < self.weight(choice.number))?;
        if self.in_the_way_of(choice.number, homes, VarSet::numbered(lightest as u32)).contains(reg)
        {
            return None;
        }
        *residents -= VarSet::numbered(lightest as u32);
        homes.registers.get(lightest)?.set(NO_REGISTER.index());
        homes.in_registers.update(|set| set - VarSet::numbered(lightest as u32));
        Some(reg)
    }

    /// Adds `saving` to the weights of the `live` variables, and gives those that then have any.
    fn lean(&self, live: VarSet, saving: &dyn Fn(usize) -> i32) -> VarSet {
        live.numbers().fold(VarSet::EMPTY, |worthy, number| {
            let weight = self.weight(number).saturating_add_signed(saving(number));
            self.tallies.weights.get(number).inspect(|it| it.set(weight));
            if weight == 0 { worthy } else { worthy | VarSet::numbered(number as u32) }
        })
    }

    fn register_for(&self, choice: &Choice, usage: &Usage, homes: &Homes) -> Option<Reg> {
        let Choice { number, class, open, idle } = *choice;
        let (weight, roles) = (self.weight(number), self.roles);
        let crosses = usage.crossing.meets(VarSet::numbered(number as u32));
        let lasting = if crosses { roles.call_safe } else { RegSet::ALL };

        let best = |open: RegSet| {
            let open = open.narrowed(!idle);
            open.narrowed(if (open & COMPACT).size() > BRIEF_COMPACT { COMPACT } else { !COMPACT })
                .highest()
        };
        let unsaved = open - roles.saved;
        let unsaved = if unsaved.size() > BRIEF_REGISTERS { unsaved } else { RegSet::EMPTY };
        best(unsaved & lasting)
            .or_else(|| {
                let in_use = homes.kept.get() & class & lasting;
                (in_use - self.in_the_way_of(number, homes, VarSet::EMPTY))
                    .narrowed(!roles.saved)
                    .lowest()
            })
            .or_else(|| {
                let is_worth_it = weight > NOT_WORTH_SAVING || !crosses;
                (open & lasting).narrowed(!idle).lowest().filter(|_| is_worth_it)
            })
            // It is then stored before each call and loaded after it.
            .or_else(|| best(unsaved).filter(|_| weight > usage.calls.saturating_mul(2)))
    }
}

/// One variable's turn.
struct Choice {
    number: usize,
    /// The registers that could hold it, and those of them that no variable has yet.
    class: RegSet,
    open: RegSet,
    /// The registers of the variables that only pass through the loop.
    idle: RegSet,
}
