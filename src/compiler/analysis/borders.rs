//! What the analysis of one segment takes from the others, and leaves for them.

use super::blocks::{Block, Start};
use super::homes::Homes;
use super::{LabelPlan, Plan, liveness};
use crate::compiler::function::Function;
use crate::compiler::record::{Record, Ref};
use crate::compiler::segment::{BORDERS, Border, Entry, Key, Segments, Sort};
use crate::compiler::sets::VarSet;

/// The way back into a loop counts as so many ways out of the segment.
const LOOPING: u32 = 16;

/// One segment's plan, and what lies around it.
#[derive(Clone, Copy)]
pub(super) struct Borders<'b, 'a> {
    pub plan: &'b Plan<'a>,
    pub function: &'b Function<'a>,
    pub segments: &'b Segments<'a>,
}

/// How often control crosses one border, and what is live there.
#[derive(Clone, Copy, Default)]
struct Traffic {
    crossings: u32,
    live: VarSet,
}

/// What is found about the borders before the segment's own homes are chosen.
#[derive(Default)]
pub(super) struct Survey {
    /// The numbers of their homes, or zero: first the busiest that is settled, and then each.
    pub numbers: [u8; 1 + BORDERS],
    busiest: Traffic,
    /// That of the border that the segment is the first to use.
    fresh: Traffic,
    /// What is live at any of them, and what is in a register at any.
    live: VarSet,
    residents: VarSet,
}

impl Survey {
    fn number_of(&self, border: Border) -> u32 {
        self.numbers.get((border.0 as usize).wrapping_add(1)).map_or(0, |&it| it.into())
    }
}

impl<'a> Borders<'_, 'a> {
    /// Calls `visit` with each label that other segments share, its border, and what holds there.
    #[inline(never)]
    fn each_label(self, visit: &mut dyn FnMut(&Entry, &Record, Border, &LabelPlan)) {
        let records = self.function.records;
        for (entry, record) in self.segments.present(Sort::Label, records) {
            let Some(border) = entry.border() else { continue };
            let number = records.at(record.label().position()).bind().number();
            self.plan
                .labels
                .get(number as usize)
                .inspect(|label| visit(entry, record, border, label));
        }
    }

    /// Calls `visit` with each variable that crosses a label, and its number.
    #[inline(never)]
    fn each_variable(self, visit: &mut dyn FnMut(&Entry, u32)) {
        for (entry, record) in self.segments.present(Sort::Variable, self.function.records) {
            visit(entry, record.tracking().number().0);
        }
    }

    /// Finds what is live at each label, and which variables later edges back may need. Gives those
    /// that the prologue must set to zero.
    #[inline(never)]
    pub fn find_liveness(self, blocks: &[Block]) -> VarSet {
        let (carried, entries) = (self.segments.carried, self.segments.entries);
        let [mut read_later, mut looped, mut new, mut values, mut unset] = [VarSet::EMPTY; _];
        self.each_variable(&mut |entry, number| {
            let bit = |holds| VarSet::numbered(if holds { number } else { u32::MAX });
            read_later |= bit(entry.reads() != 0);

            let is_new = entry.key().is_of(carried.brand.get());
            looped |= bit(entry.is_looped());
            values |= bit(is_new && entry.is_hidden());
            new |= bit(is_new && !entry.is_hidden() && !carried.is_first());
        });
        // A value is stored on every way out of the segment that makes it, and so for good.
        looped |= values & read_later;
        let (is_in_loop, mut has_heads) = (entries.iter().any(Entry::is_head), false);
        let mut awaited = entries
            .iter()
            .filter(|it| it.is(Sort::Label) && it.key() != Key::NONE && it.is_awaited());
        let is_bypassed = awaited.any(|it| {
            it.record() == Ref::NONE || !self.function.records.at(it.record()).is_way_in()
        });
        let stand_ins =
            self.plan.labels.get(self.function.counts.labels as usize..).unwrap_or_default();
        // What a second round adds to the labels, the first has added to `looped`.
        loop {
            let before = looped;
            for [forward, backward] in stand_ins.as_chunks().0 {
                forward.live.set(read_later | looped);
                backward.live.set(looped);
            }
            liveness::find(self.function, blocks, self.plan.labels, self.plan.variables);
            self.each_label(&mut |entry, record, _, label| {
                if record.is_way_in() {
                    let live = label.live.get();
                    unset |= live & new;
                    has_heads |= entry.is_kept();
                    looped |= live & if entry.is_kept() { VarSet::ALL } else { values };
                }
            });
            unset |= if is_bypassed { (read_later | looped) & new } else { VarSet::EMPTY };
            // The segments before knew nothing of a new variable, whose value may come round.
            looped |= if is_in_loop { unset } else { VarSet::EMPTY };
            if looped == before {
                break;
            }
        }
        for entry in entries.iter().filter(|it| it.is(Sort::Variable)) {
            let is_looped = match entry.record() {
                Ref::NONE => has_heads && entry.reads() != 0,
                at => looped.meets(self.function.records.at(at).tracking().number().bit()),
            };
            if is_looped && !entry.is_hidden() {
                entry.set_looped(true);
            }
        }
        unset
    }

    fn count_traffic(self, blocks: &[Block], traffic: &mut [Traffic; BORDERS]) {
        self.each_label(&mut |entry, record, border, label| {
            let Some(it) = traffic.get_mut(border.0 as usize) else { return };
            let is_head = entry.is_bound() || (record.is_way_in() && entry.is_kept());
            it.crossings = it.crossings.wrapping_add(if is_head {
                LOOPING
            } else {
                record.is_way_in().into()
            });
            it.live |= label.live.get();
        });
        for edge in blocks.iter().filter(|it| it.start() == Start::Edge && it.weight() != 0) {
            let stand_in = edge.label.number().wrapping_sub(self.function.counts.labels);
            traffic.get_mut(Border::of_stand_in(stand_in).0 as usize).into_iter().for_each(|it| {
                it.crossings = it.crossings.wrapping_add(1);
            });
        }
    }

    /// Fills in the homes of `border` from its residents.
    fn recall(self, homes: &Homes, border: Border) {
        homes.clear();
        self.each_variable(&mut |entry, number| {
            if let Some(reg) = self.segments.carried.residence(entry).and_then(|it| it.at(border)) {
                homes.give(number as usize, reg);
            }
        });
    }

    /// Makes the homes of each border that the segment uses, and fills in those that are settled.
    #[inline(never)]
    pub fn survey(
        self,
        blocks: &[Block],
        new_homes: &mut dyn FnMut() -> Option<(u32, &'a Homes)>,
        survey: &mut Survey,
    ) -> Option<()> {
        let (settled, newest) =
            (self.segments.carried.settled.get(), self.segments.carried.newest.get());
        let mut traffic = [Traffic::default(); BORDERS];
        self.count_traffic(blocks, &mut traffic);
        let [busiest, numbers @ ..] = &mut survey.numbers;
        for ((border, &it), number) in Border::all().zip(&traffic).zip(numbers) {
            if !settled.has(border) && border != newest {
                continue;
            }
            let (index, homes) = new_homes()?;
            (*number, survey.live) = (index as u8, survey.live | it.live);
            self.recall(homes, border);
            survey.residents |= homes.in_registers.get();
            if !settled.has(border) {
                survey.fresh = it;
            } else if it.crossings > survey.busiest.crossings {
                (*busiest, survey.busiest) = (index as u8, it);
            }
        }
        Some(())
    }

    /// What a variable saves at the borders if it has a register. `homes` are all of the segment's.
    pub fn saving(self, survey: &Survey, homes: &[Homes], number: usize) -> i32 {
        let entry = self.plan.variable(self.function.records, number).tracking().entry();
        let reads = self.segments.entries.get(entry as usize).map_or(0, Entry::reads);
        let later = reads.saturating_sub(1).min(survey.fresh.crossings);
        let Traffic { crossings, live } = survey.busiest;
        match homes.get(usize::from(survey.numbers[0])).and_then(|it| it.of(number)) {
            _ if !live.meets(VarSet::numbered(number as u32)) => later as i32,
            Some(_) => later.wrapping_add(crossings) as i32,
            None => later.wrapping_sub(crossings) as i32,
        }
    }

    /// Once the outermost of `homes` are chosen, gives any new border its residents.
    #[inline(never)]
    pub fn settle(self, survey: &Survey, blocks: &[Block], homes: &[Homes]) -> Option<()> {
        let (carried, outermost) = (self.segments.carried, homes.first()?);
        if !carried.is_first() {
            let unchanged = blocks.iter().fold(survey.live, |set, it| set - it.assigns.get());
            outermost
                .also_in_slots
                .set((outermost.in_registers.get() & unchanged) - survey.residents);
        }
        let newest = carried.newest.get();
        let homes = homes.get(survey.number_of(newest) as usize)?;
        self.each_variable(&mut |entry, number| {
            // Variables that are never live together here may be so in a later segment.
            if let Some(reg) = outermost.of(number as usize)
                && survey.fresh.live.meets(VarSet::numbered(number))
                && !homes.kept.get().contains(reg)
                && !entry.is_hidden()
                && let Some(residence) = carried.make_resident(entry)
            {
                residence.set(newest, reg);
                homes.give(number as usize, reg);
            }
        });
        Some(())
    }

    /// Gives each label that other segments share the homes of its border.
    pub fn give_homes(self, survey: &Survey) {
        self.each_label(&mut |_, _, border, label| {
            label.homes.set_number(survey.number_of(border));
            self.plan.loops.get(label.within.number() as usize).inspect(|it| it.forbid_hoisting());
        });
    }
}
