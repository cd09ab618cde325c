//! Records and the results of the analysis in words, for `rvjit compile --dump`.

use std::format;
use std::string::String;
use std::vec::Vec;

use super::analysis::Plan;
use super::function::Function;
use super::record::{Flags, Kind, Location, Op, Records, Ref};
use super::sets::VarSet;
use super::tables::OPERATION_NAMES;
use crate::trace::{self, Stage};

pub(super) fn before_walk(function: &Function<'_>, plan: &Plan<'_>) {
    let records = function.records;
    for at in (Ref::FIRST.index()..function.end.index()).map(Ref::new) {
        let here = records.at(at);
        if here.kind() == Kind::Bind {
            trace::dump(Stage::Liveness, || label(function, plan, at));
        }
        if !here.kind().only_describes() {
            trace::dump(Stage::Records, || record(records, at));
        }
    }
}

fn label(function: &Function<'_>, plan: &Plan<'_>, at: Ref) -> String {
    let (records, bind) = (function.records, function.records.at(at).bind());
    let Some(label) = plan.labels.get(bind.number() as usize) else { return String::new() };
    let homes = plan.homes.get(label.homes.number() as usize);
    let live = (label.live.get() - VarSet::UNTRACKED).numbers().map(|number| {
        let home = homes.and_then(|it| it.of(number)).map_or("slot".into(), |reg| format!("{reg}"));
        let variable = plan.variables.get(number).map_or(Ref::NONE, |it| it.get());
        format!(" {}={home}", name(records, variable))
    });
    let within = plan.loops.get(label.within.number() as usize).map_or(String::new(), |inner| {
        format!(" in the loop from {} to {}", inner.head.get().index(), inner.end.get().index())
    });
    format!("{}{within}:{}", name(records, bind.label()), live.collect::<String>())
}

/// What a dump calls an operand.
pub(super) fn name(records: Records<'_>, at: Ref) -> String {
    match (records.constant(at), records.at(at).kind()) {
        (Some(constant), _) => format!("{constant}"),
        (_, Kind::Variable) => format!("${}", at.index()),
        (_, Kind::Label) => format!("L{}", at.index()),
        (_, Kind::Register) => format!("{}", records.at(at).fixed().register()),
        _ => format!("%{}", at.index()),
    }
}

fn word_for(op: Op) -> &'static str {
    OPERATION_NAMES.get(op.number()).copied().unwrap_or_default()
}

/// One line for the record `at`.
pub(super) fn record(records: Records<'_>, at: Ref) -> String {
    let (it, name) = (records.at(at), |at| name(records, at));
    let mut words = Vec::from([format!("{:?}", it.kind())]);
    match it.kind() {
        Kind::Operation => {
            let operation = it.operation();
            let operands = [operation.first(), operation.second(), operation.third()];
            words = Vec::from([word_for(operation.op()).into()]);
            words.extend(operands.into_iter().take(operation.op().info().arity.into()).map(name));
        }
        Kind::Get => words.push(name(it.binding().variable())),
        Kind::Set => words.extend([it.assignment().variable(), it.taker().value()].map(name)),
        Kind::Bind => words.push(name(it.bind().label())),
        Kind::Branch | Kind::TrapIf | Kind::SelectIf => {
            words.push(word_for(it.test().comparison()).into());
            words.extend([it.test().left(), it.test().right()].map(name));
        }
        Kind::Send => words.extend([
            match it.sending().to().location() {
                Location::Register(reg) => format!("{reg}"),
                Location::Argument(offset) => format!("{offset}(sp)"),
            },
            name(it.taker().value()),
        ]),
        Kind::Receive => words.push(format!("{}", it.receiving().register())),
        Kind::WriteRegister => {
            words.extend([format!("{}", it.fixed().register()), name(it.taker().value())]);
        }
        Kind::Call | Kind::TailCall => words.push(name(it.call().callee())),
        Kind::CheckRange => {
            words.extend([it.range().index(), it.range().addend(), it.range().limit()].map(name));
        }
        Kind::Guard => {
            words.extend([it.guard().address(), it.guard().reach()].map(name));
            words.push(format!("mask {}", it.guard().mask()));
        }
        Kind::Select => words.extend([it.choice().if_true(), it.choice().if_false()].map(name)),
        Kind::Switch => words.push(name(it.dispatch().entry())),
        _ => {}
    }
    if it.kind().is_edge() {
        words.push(name(it.edge().label()));
    } else if it.kind() == Kind::Bind && it.has(Flags::COLD) {
        words.push("cold".into());
    } else if it.has(Flags::ASSIGNS) {
        words.push(format!("-> {}", name(it.binding().variable())));
    }
    if it.has(Flags::PROMOTED) {
        words.push(format!("-> {}", name(it.binding().hidden())));
    }
    format!("{:>4}  {}", at.index(), words.join(" "))
}
