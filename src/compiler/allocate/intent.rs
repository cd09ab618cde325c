//! Tells the trace what each record asks for. Of what the allocator decides, it reads only which
//! rule a record gets, and whether it gets one.

use std::cell::RefCell;
use std::vec::Vec;

use crate::compiler::function::{Destination, Function, Site};
use crate::compiler::record::{Op, Record, Records, Ref, flag};
use crate::compiler::tables::Rule;
use crate::trace::{self, Exit, Intent, Source, Step, Template};

std::thread_local! {
    /// The instructions of the rule that the present record got, and its tied operand.
    static RULE: RefCell<Option<(Vec<Template>, Option<Source>)>> = const { RefCell::new(None) };
}

/// A step, as its record was before the allocator came to it.
pub(super) struct Pending {
    step: Step,
    op: Op,
    operands: [Source; 2],
}

impl Pending {
    pub(super) fn new(function: &Function<'_>, at: Ref) -> Pending {
        let (records, record) = (function.records, function.records.at(at));
        let operands = [&record.a, &record.b].map(|field| source(records, field.get()));
        let mut assigns = Vec::new();
        if record.has(flag::ASSIGNS) {
            assigns.push((record.c.number(), Source::Value(at.index())));
        }
        if record.has(flag::PROMOTED) {
            assigns.push((record.end.number(), Source::Value(at.index())));
        }
        if record.op() == Op::SET {
            assigns.push((record.c.number(), operands[0]));
        }
        let intent = intent(function, record, operands).unwrap_or(Intent::Nothing);
        RULE.set(None);
        Pending { step: Step { value: at.index(), intent, assigns }, op: record.op(), operands }
    }

    pub(super) fn finish(self) -> Step {
        let Some((mut templates, tied)) = RULE.take() else { return self.step };
        let [a, b] = self.operands;
        let intent = match self.op {
            op if op.is_from_spec() => Intent::Pattern(templates, tied),
            Op::SELECT => Intent::Select(templates.pop().unwrap_or_default(), a, b),
            _ => Intent::Test(templates.pop().unwrap_or_default()),
        };
        Step { intent, ..self.step }
    }
}

pub(super) fn note_rule(records: Records<'_>, rule: &Rule, record: &Record) {
    let operands = [&record.a, &record.b, &record.c];
    let tied = operands.get(usize::from(rule.tied())).map(|field| source(records, field.get()));
    RULE.set(Some((templates(records, rule, record), tied)));
}

/// Says that these `RECEIVE`s take their values here.
pub(super) fn note_results(records: Records<'_>, results: impl Iterator<Item = Ref>) {
    for at in results {
        let intent = Intent::Receive(records.at(at).b.number() as u8);
        trace!(Step(Step { value: at.index(), intent, assigns: Vec::new() }));
    }
}

/// The registers that the function gives back, less those of which its callees keep only a part.
pub(super) fn given_back(function: &Function<'_>, config: &crate::Config) -> u64 {
    let is_partial = config.abi.convention().saved_float_size() < config.float_bytes();
    let partial = if is_partial { config.saved_floats() } else { 0 };
    function.convention.saved() & config.target.registers() & !config.reserved & !partial
}

pub(super) fn exit(is_tail_call: bool) -> Exit {
    if is_tail_call { Exit::TailCall } else { Exit::EarlyReturn }
}

fn source(records: Records<'_>, value: Ref) -> Source {
    match records.constant(value) {
        Some(constant) => Source::Constant(constant),
        None if value == Ref::STACK_POINTER => Source::StackPointer,
        None => Source::Value(value.index()),
    }
}

fn intent(function: &Function<'_>, record: &Record, [a, b]: [Source; 2]) -> Option<Intent> {
    let (records, number) = (function.records, record.c.number());
    let pointer =
        (record.b.get() != Ref::ONE && records.word(record.a.get()).is_none()).then_some(a);
    Some(match record.op() {
        Op::GET => Intent::Get(number),
        Op::READ_REGISTER => Intent::Receive(number as u8),
        Op::WRITE_REGISTER => Intent::WriteRegister(number as u8, a),
        Op::WIDE_CONSTANT | Op::CODE_ADDRESS => Intent::Compute,
        Op::CHECK_RANGE => Intent::CheckRange(a, records.constant(record.c.get())?, b),
        Op::SEND => match Destination(number).site() {
            Site::Register(reg) => Intent::Send(trace::Site::Register(reg.index()), a),
            Site::Argument(offset) => Intent::Send(trace::Site::Stack(offset), a),
        },
        Op::CALL => {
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
                let is_float = records.at(capture).value_type().is_float();
                template.reads.push((field, source(records, capture), is_float));
            } else {
                template.result = Some((field, rule.result().is_some_and(|ty| ty.is_float())));
            }
        }
        template
    };
    rule.steps().iter().map(template).collect()
}
