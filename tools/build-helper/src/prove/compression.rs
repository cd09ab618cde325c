//! The goal of a compressed form: it does what the full instruction does.

use std::collections::HashMap;

use super::goal::{Draft, Goal};
use super::{Category, Instance, Rule, widths};
use crate::select::{Spec, steps};
use crate::semantics::term::Term;
use crate::semantics::{Problem, Run};
use crate::tablegen::{DagArg, Record};

pub(super) fn rule<'m, 'a>(spec: &Spec<'a>, record: Record<'a>) -> Rule<'m, 'a> {
    let sides = ["Input", "Output"].into_iter().filter_map(|field| record.dag(field).ok());
    let asked = spec.condition(record).unwrap_or_else(|_| crate::isa::Condition::never());
    let condition = sides.fold(asked, |all, side| all.and(&steps::condition_of(spec, &side)));
    let instance = |rv64| Instance {
        rv64,
        detail: String::new(),
        make: Box::new(move |run| goal(run, record)),
    };
    Rule {
        record,
        category: Category::Compression,
        instances: Ok(widths(spec, &condition).into_iter().map(instance).collect()),
    }
}

/// What one instruction does, besides to memory.
struct Effects<'a> {
    /// The operand's name or the register's, and its new value.
    written: Vec<(&'a str, Term)>,
    jump: Option<(Term, Term)>,
}

struct Sides<'m, 'a> {
    draft: Draft<'m, 'a>,
    record: Record<'a>,
    /// The value of each operand, by name.
    values: HashMap<&'a str, Term>,
}

fn name_of<'a>(arg: &DagArg<'a>) -> Option<&'a str> {
    arg.name.or_else(|| Some(arg.value.as_def()?.name()))
}

impl<'a> Sides<'_, 'a> {
    fn input(&mut self, arg: &DagArg<'a>, width: u32) -> Term {
        let Some(name) = name_of(arg).filter(|&name| name != "X0") else {
            return self.draft.number(arg.value.as_int().unwrap_or(0), width);
        };
        let draft = &mut self.draft;
        let value =
            *self.values.entry(name).or_insert_with(|| draft.operand(format!("${name}"), width));
        let spec = draft.run.spec;
        if let Some(immediate) = arg.value.as_def().and_then(|kind| spec.isa.immediate(kind.name()))
        {
            let fits = draft.is_immediate(value, immediate);
            draft.assume(fits);
        }
        draft.run.terms.signed(value, width)
    }

    fn side(&mut self, field: &str) -> Result<Effects<'a>, Problem> {
        let dag = self.record.dag(field)?;
        let (instruction, order) =
            steps::instruction(self.draft.run.spec, self.record, &dag, true)?;
        let argument =
            |operand: &usize| order.iter().position(|it| it == operand).map(|at| &dag.args[at]);
        let inputs =
            instruction.ins.iter().filter_map(|input| {
                Some(self.input(
                    argument(input)?,
                    self.draft.run.width_in(&instruction.operands[*input]),
                ))
            });
        let inputs: Vec<_> = inputs.collect();
        let run = &mut self.draft.run;
        let value = run.instruction(instruction, &inputs)?;
        let output = instruction.outs.first().and_then(argument).and_then(name_of).zip(value);
        let implied = run.written.take().map(|(register, value)| (register.name(), value));
        let written = output.into_iter().chain(implied).filter(|write| write.0 != "X0").collect();
        Ok(Effects { written, jump: run.jump.take() })
    }
}

fn goal<'a>(run: Run<'_, 'a>, record: Record<'a>) -> Result<Goal<'a>, Problem> {
    let mut sides = Sides { draft: Draft::new(run), record, values: HashMap::new() };
    let full = sides.side("Input")?;
    let ending = sides.draft.end_source();
    let short = sides.side("Output")?;
    let mut draft = sides.draft;
    let shape = |it: &Effects<'a>| {
        let written = it.written.iter().map(|&(name, value)| (name, draft.run.terms.width(value)));
        (written.collect::<Vec<_>>(), it.jump.is_some())
    };
    if shape(&full) != shape(&short) {
        return Err(record.error("this rule is false: the two forms do not write the same registers, or only one jumps").into());
    }
    for (full, short) in full.written.iter().zip(&short.written) {
        draft.claim_equal(full.1, short.1, "the full form gives @, but the short one gives @");
    }
    if let Some((full, short)) = full.jump.zip(short.jump) {
        draft.claim_equal(
            full.0,
            short.0,
            "whether the full form jumps is @, but for the short one it is @",
        );
        draft.claim_equal(full.1, short.1, "the full form goes to @, but the short one goes to @");
    }
    draft.claim_same_memory(ending, None);
    Ok(draft.finish())
}
