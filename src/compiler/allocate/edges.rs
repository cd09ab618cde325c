//! Branches, jumps and switches.

use super::{Allocator, Exit};
use crate::abi::{SCRATCH, SECOND_SCRATCH};
use crate::asm::word;
use crate::compiler::analysis::{Homes, LabelPlan, lone_result};
use crate::compiler::emit::{Direction, Target};
use crate::compiler::record::{Kind, Location, Record, Ref, Seat};
use crate::compiler::sets::{RegSet, VarSet};
use crate::compiler::tables::primitive;
use crate::{Reg, Type};

/// The most records of code that is taken to be unlikely.
const LONGEST_UNLIKELY: usize = 12;

/// Where an edge leads.
#[derive(Clone, Copy)]
struct Way<'a> {
    bind: Ref,
    target: Target,
    label: &'a LabelPlan,
    /// Where the variables are as the edge is taken.
    via: &'a Homes,
}

impl<'a> Allocator<'a> {
    fn way_of(&mut self, edge: &Record) -> Option<Way<'a>> {
        self.enter_loops();
        let bind = self.records.destination(edge);
        let record = self.records.at(bind);
        let via = match (self.scope.is_cold, edge.kind()) {
            (_, Kind::Case)
                if self.job.function.segments().is_some() && edge.entries().via() != Ref::NONE =>
            {
                self.homes_at(
                    self.records.at(self.records.at(edge.entries().via()).label().position()),
                )
            }
            (false, _) => self.scope.homes,
            // The homes of a loop may not do for all that is live in cold code.
            (true, Kind::Case) => self.job.plan.homes.first(),
            (true, _) => self.homes_at(record),
        };
        let is_far = self.job.function.segments().is_some() && bind >= self.job.function.end;
        let target = match is_far {
            true => Target::far(self.records.at(edge.edge().label()).far_label().entry()),
            false => Target::label(record.bind().number()),
        };
        Some(Way { bind, target, label: self.plan_at(record)?, via: via? })
    }

    /// If `way` leads from before the prologue to a return, gives the `Send` of any result.
    fn early_return(&self, way: &Way<'_>) -> Option<Option<&'a Record>> {
        let is_early = self.job.config.optimizes() && self.position <= self.job.plan.prologue_after;
        is_early.then(|| lone_result(self.records, way.bind))?
    }

    /// The register that a `Send` goes to, and the one that has its value on `way`.
    fn registers_of(&self, way: &Way<'_>, send: &Record) -> Option<(Reg, Option<Reg>)> {
        let Location::Register(to) = send.sending().to().location() else { return None };
        let variable = self
            .records
            .varying(send.taker().value())
            .map(|get| self.records.at(get.binding().variable()));
        Some((to, variable.and_then(|it| way.via.of(it.tracking().number().0 as usize))))
    }

    /// Writes a jump along `way`, with all that must happen before it.
    fn write_way(&mut self, way: &Way<'_>) {
        let Some(send) = self.early_return(way) else {
            self.out.jump(way.target);
            return self.write_transition(way.via, way.label);
        };
        let exit = self.exit(Exit::EarlyReturn);
        self.out.jump(exit);
        let Some((send, (to, from))) = send.and_then(|it| Some((it, self.registers_of(way, it)?)))
        else {
            return;
        };
        self.note_early_result(send, to);
        self.frame.written |= RegSet::of(to);
        match (self.records.varying(send.taker().value()), from) {
            (None, _) => self.load_constant(to, send.taker().value()),
            (Some(get), Some(from)) => self.out.copy(to, from, get.ty()),
            (Some(get), None) => {
                let variable = self.records.at(get.binding().variable());
                self.frame.access_slot(&mut self.out, Direction::Load, to, variable);
            }
        }
    }

    /// Where a branch along `way` goes: its label, or an aside on the way there.
    fn target_of(&mut self, way: &Way<'_>) -> Target {
        match self
            .early_return(way)
            .map(|send| send.and_then(|it| Some((it, self.registers_of(way, it)?))))
        {
            None if !self.needs_transition(way.via, way.label) => return way.target,
            Some(None) => return self.exit(Exit::EarlyReturn),
            Some(Some((send, (to, from)))) if from == Some(to) => {
                self.note_early_result(send, to);
                return self.exit(Exit::EarlyReturn);
            }
            _ => {}
        }
        self.write_aside(way)
    }

    fn write_aside(&mut self, way: &Way<'_>) -> Target {
        let aside = self.out.begin_aside();
        self.write_way(way);
        self.out.end_aside(aside)
    }

    /// The same for a label in another segment, which only a jump reaches. The branches outside
    /// loops share one.
    fn aside_to(&mut self, way: &Way<'_>, edge: &Record) -> Target {
        let label = self.records.at(edge.edge().label()).far_label();
        if !self.job.plan.homes.first().is_some_and(|outer| core::ptr::eq(outer, way.via)) {
            return self.write_aside(way);
        } else if label.aside() == 0 {
            label.set_aside(self.write_aside(way).to_word().wrapping_add(1));
        }
        Target::from_word(label.aside().wrapping_sub(1))
    }

    /// Code that a branch leads past, and that only leaves with some constant, is most often the way of
    /// an error. It goes out of line, so that the branch is not taken.
    pub(super) fn consider_setting_aside(&mut self) {
        let (records, config) = (self.records, self.job.config);
        let prologue = self.job.plan.prologue_after;
        let is_first =
            prologue != Ref::NONE && self.position <= prologue.after(LONGEST_UNLIKELY as u32);
        if !config.optimizes() || config.tracks_positions() || self.scope.is_cold || is_first {
            return;
        }
        let mut has_constant = false;
        for record in records.before(self.position).iter().rev().take(LONGEST_UNLIKELY) {
            has_constant |= match record.kind() {
                Kind::Set | Kind::Send => records.varying(record.taker().value()).is_none(),
                Kind::Get => false,
                Kind::Branch => {
                    let between = records.range(self.position.next(), records.destination(record));
                    let is_past = records.destination(record) > self.position
                        && records.destination(record) < self.job.function.end
                        && between.iter().all(|it| it.kind().only_describes());
                    self.scope.unlikely = (has_constant && is_past).then(|| self.out.begin_aside());
                    return;
                }
                kind if kind.only_describes() => false,
                _ => return,
            };
        }
    }

    pub(super) fn jump(&mut self, record: &Record) {
        let Some(way) = self.way_of(record) else { return };
        if way.bind > self.position {
            self.consider_setting_aside();
        }
        self.write_way(&way);
        self.settle(way.via, way.label.live.get());
    }

    pub(super) fn branch(&mut self, record: &Record) {
        self.make_constants_after_branch();
        self.consider_prologue();
        let doomed = self.leave_doom().or(self.scope.unlikely.take());
        let Some(way) = self.way_of(record) else { return };
        // What a call after here will overwrite is stored only if the branch is not taken.
        let live = way.label.live.get();
        let stored = (self.demand.in_slots & live) - way.via.in_slots(live) - VarSet::UNTRACKED;
        self.demand.locked = self.settle(way.via, live);
        self.store_from_homes(way.via, stored);
        let test = self.test(record);
        match doomed {
            Some(aside) => {
                let doom = self.out.end_aside(aside);
                self.write_way(&way);
                self.out.branch(word::invert_branch(test), doom);
            }
            None => {
                let target = match way.target.far_entry() {
                    Some(_) => self.aside_to(&way, record),
                    None => self.target_of(&way),
                };
                self.out.branch(test, target);
            }
        }
    }

    /// Leads some entries of a switch's table to their label. No code lies between its cases.
    pub(super) fn case(&mut self, record: &Record) {
        let Some(way) = self.way_of(record) else { return };
        let target = self.target_of(&way);
        trace!(Case(target.id()));
        self.settle(way.via, way.label.live.get());
        let mut link = record.entries().last();
        while let Some(entry) =
            link.checked_sub(1).and_then(|it| self.entry(record.entries().table(), it))
        {
            link = u32::from_le_bytes(core::mem::replace(entry, target.to_word().to_le_bytes()));
        }
    }

    /// The first four bytes of an entry of the switch table at the constant offset `table`.
    fn entry(&mut self, table: Ref, index: u32) -> Option<&mut [u8; 4]> {
        let within = index.wrapping_mul(self.job.config.word_bytes());
        let offset = (self.records.constant(table)? as u32).wrapping_add(within);
        self.text.bytes.get_mut(offset as usize..)?.first_chunk_mut()
    }

    pub(super) fn switch(&mut self, record: &Record) {
        let dispatch = record.dispatch();
        if dispatch.entry() == Ref::NONE {
            return;
        }
        let through = if self.job.config.has_landing_pads() { SECOND_SCRATCH } else { SCRATCH };
        self.out.leave(primitive::jump_register(through));
        self.out.access(
            Direction::Load,
            through,
            SCRATCH,
            dispatch.offset().small_value(),
            Type::I32,
        );
        trace!(Dispatch);
        match self.records.varying(dispatch.entry()) {
            // The cases may demand nearly every other register.
            Some(entry) => _ = entry.tenant().set_seat(Seat::taken(SCRATCH)),
            None => self.load_constant(SCRATCH, dispatch.entry()),
        }
    }

    /// Turns the targets in the switch tables into addresses.
    pub(super) fn finish_tables(&mut self) {
        let (function, start) = (self.job.function, self.offset());
        let switches = function.body().iter().take_while(|_| function.traits.has_switches);
        for dispatch in switches.filter(|it| it.kind() == Kind::Switch).map(Record::dispatch) {
            let mut entry = self.records.constant(dispatch.table()).unwrap_or(0) as u32;
            for _ in 0..dispatch.count() {
                let target = Target::from_word(self.text.word(entry));
                let far = target.far_entry().zip(function.segments());
                match far.and_then(|(index, segments)| segments.entries.get(index as usize)) {
                    Some(label) => self.text.lead_to(entry, label),
                    None => {
                        self.text.set_address(entry, start.wrapping_add(self.out.place_of(target)))
                    }
                }
                entry = entry.wrapping_add(self.text.word_bytes);
            }
        }
    }
}
