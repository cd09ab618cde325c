//! Tells the trace what each record asks for. It reads nothing that the allocator has decided.

use std::vec::Vec;

use crate::compiler::analysis::Variables;
use crate::compiler::function::{Destination, Function, Site};
use crate::compiler::record::{Op, Record, Records, Ref, flag};
use crate::compiler::tables::{RULES, Rule};
use crate::trace::{self, Intent, Source, Step, Template};

/// The step of the record at `at`, which `promoted` promoted records come before.
pub(super) fn step(
    function: &Function<'_>,
    variables: &Variables<'_>,
    at: Ref,
    promoted: usize,
) -> Step {
    let record = function.records.at(at);
    let mut assigns = Vec::new();
    if !record.op().only_describes() && record.op() != Op::BIND {
        if record.has(flag::ASSIGNS) {
            assigns.push((record.c.number(), Source::Value(at.index())));
        }
        if record.has(flag::PROMOTED) {
            assigns.push((variables.promoted(promoted).index(), Source::Value(at.index())));
        }
    }
    if record.op() == Op::SET {
        assigns.push((record.c.number(), source(function.records, record.a.get())));
    }
    Step {
        value: at.index(),
        intent: intent(function, record, at).unwrap_or(Intent::Nothing),
        assigns,
    }
}

fn source(records: Records<'_>, value: Ref) -> Source {
    match records.constant(value) {
        Some(constant) => Source::Constant(constant),
        None if value == Ref::STACK_POINTER => Source::StackPointer,
        None => Source::Value(value.index()),
    }
}

fn intent(function: &Function<'_>, record: &Record, at: Ref) -> Option<Intent> {
    let records = function.records;
    let [a, b, c] = [&record.a, &record.b, &record.c].map(|field| source(records, field.get()));
    let (is_live, number) = (record.end.get() >= at, record.c.number());
    let pointer =
        (record.b.get() != Ref::ONE && records.word(record.a.get()).is_none()).then_some(a);
    let test = |record: &Record| {
        templates(records, RULES.get(record.end.number() as usize)?, record).pop()
    };
    Some(match record.op() {
        op if op.is_from_spec() && is_live => {
            let rule = RULES.get(op.number())?;
            Intent::Pattern(
                templates(records, rule, record),
                [a, b, c].get(usize::from(rule.tied())).copied(),
            )
        }
        Op::ENTRY => Intent::Entry,
        Op::GET if is_live => Intent::Get(number),
        Op::RECEIVE | Op::READ_REGISTER if is_live => Intent::Receive(number as u8),
        Op::WRITE_REGISTER => Intent::WriteRegister(number as u8, a),
        Op::WIDE_CONSTANT | Op::CODE_ADDRESS if is_live => Intent::Compute,
        Op::SELECT if is_live => Intent::Select(test(records.at(at.previous()))?, a, b),
        Op::BRANCH | Op::TRAP_IF => Intent::Test(test(record)?),
        Op::CHECK_RANGE => Intent::CheckRange(a, records.constant(record.c.get())?, b),
        Op::SEND => match Destination(number).site() {
            Site::Register(reg) => Intent::Send(trace::Site::Register(reg.index()), a),
            Site::Argument(offset) => Intent::Send(trace::Site::Stack(offset), a),
            Site::Slot(_) => return None,
        },
        Op::CALL if is_live => {
            let survivors = function.survivors.get(usize::from(record.tag.get())).copied();
            Intent::Call(pointer, survivors.into_iter().flatten().map(|reg| 1 << reg.index()).sum())
        }
        Op::TAIL_CALL => Intent::Leave(pointer),
        Op::RETURN => Intent::Leave(None),
        Op::SWITCH => Intent::Switch(a),
        _ => return None,
    })
}

fn templates(records: Records<'_>, rule: &Rule, record: &Record) -> Vec<Template> {
    let captures = [record.a.get(), record.b.get(), record.c.get()];
    let template = |step: &crate::compiler::tables::Step| {
        let mut template = Template { word: step.word, ..Template::default() };
        let is_register = |number: u8| number > 2 || rule.registers >> number & 1 != 0;
        let fields = crate::compiler::rows::shifted_fields(step);
        for (number, field) in fields.filter(|&(number, _)| is_register(number)) {
            if let Some(&capture) = captures.get(usize::from(number)) {
                let is_float = records.at(capture).ty().is_float();
                template.reads.push((field, source(records, capture), is_float));
            } else {
                template.result = Some((field, rule.result().is_some_and(|ty| ty.is_float())));
            }
        }
        template
    };
    rule.steps().iter().map(template).collect()
}
