//! What the analysis of one segment takes from the others, and leaves for them.

use super::blocks::Block;
use super::homes::{Around, Chooser, Homes};
use super::{LabelPlan, Plan, liveness};
use crate::compiler::function::Function;
use crate::compiler::record::{Record, Ref};
use crate::compiler::segment::{BORDERS, Border, Entry, Segments, Sort};
use crate::compiler::sets::{RegSet, VarSet};

impl<'a> Plan<'a> {
    /// What holds at the label that has `record`, which is bound or has a stand-in.
    fn label(&self, function: &Function<'_>, record: &Record) -> Option<&'a LabelPlan> {
        let position = Some(record.label().position()).filter(|&it| it != Ref::NONE)?;
        self.labels.get(function.records.at(position).bind().number() as usize)
    }

    /// What holds at the labels of other segments: for each border, forward and then backward.
    fn stand_ins(&self) -> &'a [[LabelPlan; 2]] {
        self.labels.as_rchunks().1.last_chunk::<BORDERS>().map_or(&[], |it| it)
    }
}

/// The variables whose entries are `such`.
fn variables(function: &Function<'_>, segments: &Segments<'_>, such: &dyn Fn(&Entry) -> bool) -> VarSet {
    let all = segments.present(Sort::Variable, function.records).filter(|(entry, _)| such(entry));
    all.fold(VarSet::EMPTY, |set, (_, record)| set | record.tracking().number().bit())
}

/// Finds what is live at each label, and which variables later edges back may need. Gives those
/// that the prologue must set to zero.
#[inline(never)]
pub(super) fn find_liveness(
    plan: &Plan<'_>,
    function: &Function<'_>,
    segments: &Segments<'_>,
    blocks: &[Block],
) -> VarSet {
    let read_later = variables(function, segments, &|it| it.reads() != 0);
    let mut looped = variables(function, segments, &Entry::is_looped);
    let brand = segments.carried.brand.get();
    let new = variables(function, segments, &|it| !segments.carried.is_first() && it.key().is_of(brand));
    let is_in_loop = segments.entries.iter().any(Entry::is_head);
    let (mut unset, mut has_heads) = (VarSet::EMPTY, false);
    // What a second round adds to the labels, the first has added to `looped`.
    loop {
        for [forward, backward] in plan.stand_ins() {
            forward.live.set(read_later | looped);
            backward.live.set(looped);
        }
        liveness::find(function, blocks, plan.labels, plan.variables);
        let before = looped;
        for (entry, record) in segments.present(Sort::Label, function.records).filter(|it| it.1.is_way_in()) {
            let live = plan.label(function, record).map_or(VarSet::ALL, |it| it.live.get());
            // The segments before knew nothing of a new variable, whose value may come round.
            unset |= live & new;
            looped |= if entry.is_kept() { live } else { VarSet::EMPTY };
            has_heads |= entry.is_kept();
        }
        looped |= if is_in_loop { unset } else { VarSet::EMPTY };
        if looped == before {
            break;
        }
    }
    for entry in segments.entries.iter().filter(|it| it.sort() == Sort::Variable) {
        let is_looped = match entry.record() {
            Ref::NONE => has_heads && entry.reads() != 0,
            at => looped.meets(function.records.at(at).tracking().number().bit()),
        };
        entry.set_looped(is_looped || entry.is_looped());
    }
    unset
}

/// How often control crosses one border, and what is live there.
#[derive(Clone, Copy, Default)]
struct Traffic {
    ways_in: u32,
    ways_out: u32,
    live: VarSet,
}

fn count_traffic(plan: &Plan<'_>, function: &Function<'_>, segments: &Segments<'_>, traffic: &mut [Traffic; BORDERS]) {
    for (entry, record) in segments.present(Sort::Label, function.records) {
        let it = entry.border().and_then(|border| traffic.get_mut(border.0 as usize));
        let Some((it, label)) = it.zip(plan.label(function, record)) else { continue };
        let count = if record.is_way_in() { &mut it.ways_in } else { &mut it.ways_out };
        // A loop's way back is taken more often than any other.
        *count = count.wrapping_add(if entry.is_bound() { LOOPING } else { 1 });
        it.live |= label.live.get();
    }
}

const LOOPING: u32 = 64;

/// Fills in the homes of `border` from its residents.
fn recall(homes: &Homes, border: Border, function: &Function<'_>, segments: &Segments<'_>) {
    homes.clear();
    for (entry, record) in segments.present(Sort::Variable, function.records) {
        if let Some(reg) = segments.carried.residence(entry).and_then(|it| it.at(border)) {
            homes.give(record.tracking().number().0 as usize, reg);
        }
    }
}

/// Chooses the `outermost` homes, and makes those of the borders. Their numbers go in `at_borders`.
#[inline(never)]
pub(super) fn choose<'a>(
    chooser: &Chooser<'_>,
    plan: &Plan<'_>,
    segments: &Segments<'_>,
    blocks: &[Block],
    outermost: &Homes,
    new_homes: &mut dyn FnMut() -> Option<(u32, &'a Homes)>,
    at_borders: &mut [u8; BORDERS],
) -> Option<()> {
    let (function, carried) = (chooser.function, segments.carried);
    let (settled, newest) = (carried.settled.get(), carried.newest.get());
    let mut traffic = [Traffic::default(); BORDERS];
    count_traffic(plan, function, segments, &mut traffic);
    // Control leaves as often as it comes.
    let visits = traffic.iter().fold(0u32, |sum, it| sum.wrapping_add(it.ways_in)).max(1);
    let (mut busiest, mut crossings, mut live) = (None, 0, VarSet::EMPTY);
    let mut residents = VarSet::EMPTY;
    for ((border, it), number) in Border::all().zip(&traffic).zip(&mut *at_borders) {
        if settled.has(border) {
            let (index, homes) = new_homes()?;
            *number = index as u8;
            recall(homes, border, function, segments);
            residents |= homes.in_registers.get();
            let count = it.ways_in.wrapping_add(it.ways_out.min(visits));
            if count > crossings {
                (busiest, crossings, live) = (Some(homes), count, it.live);
            }
        }
    }
    let fresh = traffic.get(newest.0 as usize).filter(|_| !settled.has(newest));
    let saving = |number: usize| {
        let at = plan.variables.get(number).map_or(Ref::NONE, |at| at.get());
        let entry = segments.present(Sort::Variable, function.records).find(|it| it.0.record() == at);
        let later = entry.zip(fresh).map_or(0, |((entry, _), it)| entry.reads().saturating_sub(1).min(it.ways_out));
        let at_busiest = match busiest.and_then(|homes| homes.of(number)) {
            _ if !live.meets(VarSet::numbered(number as u32)) => 0,
            Some(_) => crossings as i32,
            None => (crossings as i32 / 2).wrapping_neg(),
        };
        at_busiest.wrapping_add(later as i32)
    };
    chooser.choose(outermost, blocks, Around::Border(busiest, &saving), RegSet::ALL);
    if !carried.is_first() {
        let assigned = blocks.iter().fold(VarSet::EMPTY, |set, block| set | block.assigns.get());
        let crossing = traffic.iter().fold(VarSet::EMPTY, |set, it| set | it.live);
        let unchanged = (outermost.in_registers.get() & crossing) - assigned - residents;
        outermost.also_in_slots.set(unchanged);
    }
    let Some(fresh) = fresh else { return Some(()) };
    let mut taken = RegSet::EMPTY;
    for (entry, record) in segments.present(Sort::Variable, function.records) {
        let number = record.tracking().number();
        // Variables that are never live together here may be so in a later segment.
        let home = outermost.of(number.0 as usize).filter(|&it| fresh.live.meets(number.bit()) && !taken.contains(it));
        if let Some((reg, residence)) = home.and_then(|reg| Some((reg, carried.make_resident(entry)?))) {
            residence.set(newest, reg);
            taken |= RegSet::of(reg);
        }
    }
    let (index, homes) = new_homes()?;
    *at_borders.get_mut(newest.0 as usize)? = index as u8;
    recall(homes, newest, function, segments);
    Some(())
}

/// Gives each label that other segments share the homes of its border.
#[inline(never)]
pub(super) fn give_homes(plan: &Plan<'_>, function: &Function<'_>, segments: &Segments<'_>, at_borders: &[u8; BORDERS]) {
    for (entry, record) in segments.present(Sort::Label, function.records) {
        let number = entry.border().and_then(|border| at_borders.get(border.0 as usize));
        let Some((&number, label)) = number.zip(plan.label(function, record)) else { continue };
        label.homes.set_number(number.into());
        plan.loops.get(label.within.number() as usize).inspect(|it| it.forbid_hoisting());
    }
}
