//! Tells the trace what each record asks for. Of what the allocator decides, it reads only which
//! rule a record gets, and whether it gets one.

use std::format;
use std::string::String;
use std::vec::Vec;

use super::{Allocator, Exit};
use crate::Reg;
use crate::compiler::dump;
use crate::compiler::record::{Flags, Kind, Location, Record, Ref};
use crate::compiler::select::Match;
use crate::compiler::sets::VarSet;
use crate::compiler::tables::Rule;
use crate::trace::{self, Intent, Site, Source, Stage, Step, Template};

impl Allocator<'_> {
    /// Says which registers the function gives back, less those of which its callees keep only a part.
    pub(super) fn note_function(&self) {
        let (function, config) = (self.job.function, self.job.config);
        let is_partial = config.abi.convention().saved_float_size() < config.float_bytes();
        let partial = if is_partial { config.saved_floats() } else { 0 };
        let saved = function.convention.saved() & config.target.registers();
        let exits =
            [Exit::Return, Exit::EarlyReturn, Exit::TailCall].map(|it| self.label_of(it).id());
        let tail_calls = self.label_of_tail_call(0).id()
            ..self.label_of_tail_call(function.counts.tail_calls).id();
        trace!(Function { saved: saved & !config.reserved & !partial, exits, tail_calls });
        if function.segments().is_some() {
            trace!(Cut);
        }
        let may_come = self.relies_on_guards() || self.follows_careful_path();
        crate::trace::set_careful(may_come && self.is_made_for_careful_path());
    }

    /// The step of `record`, before the walk changes it.
    pub(super) fn begin_step(&self, record: &Record) -> Option<Step> {
        trace::is_on().then_some(())?;
        let own = Source::Value(self.position.index());
        let mut assigns = Vec::new();
        if record.has(Flags::ASSIGNS) {
            assigns.push((record.binding().variable().index(), own));
        }
        if record.has(Flags::PROMOTED) {
            assigns.push((record.binding().hidden().index(), own));
        }
        if record.kind() == Kind::Set {
            assigns.push((
                record.assignment().variable().index(),
                self.source(record.taker().value()),
            ));
        }
        Some(Step { value: self.position.index(), intent: self.intent(record), assigns })
    }

    pub(super) fn end_step(&self, step: Option<Step>, position: Ref) {
        let Some(step) = step else { return };
        trace!(Step(step));
        trace::dump(Stage::Demand, || {
            format!("{:<44}{}", dump::record(self.records, position), self.demand_in_words())
        });
    }

    fn demand_in_words(&self) -> String {
        let name = |at| dump::name(self.records, at);
        let registers =
            self.demand.occupied().map(|reg| format!("{reg}={}", name(self.demand.holder(reg))));
        let slots = (self.demand.in_slots - VarSet::UNTRACKED)
            .numbers()
            .map(|it| format!("slot={}", name(self.variable(it).at)));
        registers.chain(slots).collect::<Vec<_>>().join(" ")
    }

    /// Says that the `Receive`s after the present record take their values here.
    pub(super) fn note_results(&self) {
        for at in self.records.receives_after(self.position) {
            let intent = Intent::Receive(self.records.at(at).receiving().register().index());
            trace!(Step(Step { value: at.index(), intent, assigns: Vec::new() }));
        }
    }

    pub(super) fn note_pattern(&self, found: &Match) {
        let tied = found.captures.get(usize::from(found.rule.tied()));
        trace!(Pattern(self.templates(found), tied.map(|&at| self.source(at))));
    }

    pub(super) fn note_test(&self, found: &Match) {
        trace!(Test(self.templates(found).pop().unwrap_or_default()));
    }

    /// Says that the guard that has just been written takes `address` to be in `reg`.
    pub(super) fn note_guard(&self, address: Ref, reg: Reg) {
        trace!(Reads(reg.index(), self.source(address)));
    }

    /// Says that a return without its own `Send` has the value of `send` in `reg`.
    pub(super) fn note_early_result(&self, send: &Record, reg: Reg) {
        let value = send.taker().value();
        let result = self.records.varying(value).map_or(value, |get| get.binding().variable());
        trace!(Reads(reg.index(), self.source(result)));
    }

    fn source(&self, value: Ref) -> Source {
        let record = self.records.at(value);
        match (self.records.constant(value), record.kind()) {
            (Some(constant), _) => Source::Constant(constant),
            (_, Kind::Register) => Source::Register(record.fixed().register().index()),
            (_, Kind::Variable) => Source::Variable(value.index()),
            _ => Source::Value(value.index()),
        }
    }

    fn intent(&self, record: &Record) -> Intent {
        let pointer = || {
            let callee = record.call().callee();
            let is_known = record.has(Flags::RECURSIVE) || self.records.word(callee).is_some();
            (!is_known).then(|| self.source(callee))
        };
        match record.kind() {
            Kind::Get => Intent::Get(record.binding().variable().index()),
            Kind::Operation if self.based_variable(record).is_some() => {
                let get = self.records.at(record.operation().first());
                let base = self.records.at(record.operation().second()).fixed().register();
                Intent::Based(get.binding().variable().index(), base.index())
            }
            Kind::ReadRegister => Intent::Receive(record.fixed().register().index()),
            Kind::WriteRegister => Intent::WriteRegister(
                record.fixed().register().index(),
                self.source(record.taker().value()),
            ),
            Kind::Select => Intent::Select(
                self.source(record.choice().if_true()),
                self.source(record.choice().if_false()),
            ),
            Kind::CheckRange => {
                let range = record.range();
                let addend = self.records.constant(range.addend()).unwrap_or(0);
                Intent::CheckRange(self.source(range.index()), addend, self.source(range.limit()))
            }
            _ if record.is_side_exit() => Intent::SideExit,
            // Such a one is in the exit's table.
            Kind::Send
                if self.is_for_exit() && self.records.word(record.taker().value()).is_some() =>
            {
                Intent::Nothing
            }
            Kind::Send => {
                let site = match record.sending().to().location() {
                    Location::Register(reg) => Site::Register(reg.index()),
                    Location::Argument(offset) if self.is_for_exit() => {
                        Site::Stack(self.frame.slots.offset(0) + offset)
                    }
                    Location::Argument(offset) => Site::Stack(offset),
                };
                Intent::Send(site, self.source(record.taker().value()))
            }
            Kind::Call => {
                let survivors = self.job.function.survivors.get(record.call().survivors() as usize);
                // No callee of such a function touches a float register, whatever its convention.
                let is_float_free = !self.job.function.may_use_floats();
                let floats = is_float_free.then_some(crate::compiler::roles::FLOATS);
                let kept = survivors.copied().into_iter().chain(floats).flatten();
                Intent::Call(pointer(), kept.fold(0, |all, reg| all | 1 << reg.index()))
            }
            Kind::TailCall => Intent::TailCall(pointer()),
            Kind::Return => Intent::Return,
            Kind::Switch => Intent::Switch(self.source(record.dispatch().entry())),
            _ => Intent::Nothing,
        }
    }

    /// Whether the present `Send` is a side exit's.
    fn is_for_exit(&self) -> bool {
        let mut after = self.records.range(self.position, self.job.function.end).iter();
        let taker = after.find(|it| it.kind() != Kind::Send);
        taker.is_some_and(Record::is_side_exit)
    }

    fn templates(&self, &Match { rule, captures }: &Match) -> Vec<Template> {
        let template = |step: &crate::compiler::tables::Step| {
            let mut template = Template { word: step.word, ..Template::default() };
            let is_register = |number: u8| number > 2 || rule.registers >> number & 1 != 0;
            let fields = crate::compiler::rows::shifted_fields(step);
            for (number, field) in fields.filter(|&(number, _)| is_register(number)) {
                let read = if number > 2 { rule.tied() } else { number };
                if read < 3 && (rule.registers / Rule::FIRST_PAIR) >> read & 1 != 0 {
                    let pair = captures.get(usize::from(read)).into_iter();
                    let halves = pair.flat_map(|&pair| self.records.halves(pair));
                    template.reads.extend(halves.map(|half| (field, self.source(half), false)));
                } else if let Some(&capture) = captures.get(usize::from(number)) {
                    let is_float = self.records.at(capture).value_type().is_float();
                    template.reads.push((field, self.source(capture), is_float));
                }
                if number > 2 {
                    template.result = Some((field, rule.result().is_some_and(|ty| ty.is_float())));
                }
            }
            template
        };
        rule.steps().iter().map(template).collect()
    }
}
