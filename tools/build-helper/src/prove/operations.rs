//! The goals of what an operation's record says of it, and of lemmas.

use super::goal::{Draft, Goal};
use super::{Category, Instance, Rule};
use crate::select::{Spec, Type};
use crate::semantics::primitive::Primitive;
use crate::semantics::{Operand, Problem, Run, Scope, WORD};
use crate::tablegen::Record;

const MOST_BITS_BY_CASES: u32 = 12;

/// One rule for each operation that is `Commutative`, or has an `Opposite` or `ResultBits`.
pub(super) fn properties<'m, 'a>(spec: &Spec<'a>) -> Vec<Rule<'m, 'a>> {
    let operations = spec.operations.all.iter().enumerate().filter(|(_, it)| {
        !it.is_branch
            && (it.is_commutative
                || opposite(spec, it.record).is_some()
                || result_bits(it.record).is_some())
    });
    let rules = operations.map(|(op, operation)| {
        let instance = |&ty: &Type| Instance {
            rv64: true,
            detail: format!(" for {ty}"),
            make: Box::new(move |run| goal(run, op, ty)),
        };
        Rule {
            record: operation.record,
            category: Category::Fact,
            instances: Ok(operation.types.iter().map(instance).collect()),
        }
    });
    rules.collect()
}

fn opposite(spec: &Spec<'_>, operation: Record<'_>) -> Option<usize> {
    spec.operations.number(operation.string("Opposite").ok()?)
}

fn result_bits(operation: Record<'_>) -> Option<u32> {
    operation.int_as("ResultBits").ok().filter(|bits| (1..WORD).contains(bits))
}

fn goal<'a>(run: Run<'_, 'a>, op: usize, ty: Type) -> Result<Goal<'a>, Problem> {
    let (spec, own) = (run.spec, run.width_of(ty));
    let (operation, mut draft) = (&spec.operations.all[op], Draft::new(run));
    let operands = ["$a", "$b", "$c"].into_iter().zip(&operation.operands);
    let mut operands: Vec<_> = operands
        .map(|(label, &typing)| {
            draft.operand(label.to_owned(), draft.run.width_by(typing, own).unwrap_or(own))
        })
        .collect();
    let value = draft.value_of(op, own, &operands)?;
    draft.end_source();
    if let Some(bits) = result_bits(operation.record) {
        let above = draft.run.terms.with_number(Primitive::Lshr, value, bits.into());
        let holds = draft.run.terms.with_number(Primitive::Eq, above, 0);
        draft.claim(holds, &format!("it gives @, which has more than {bits} bits"), &[value]);
    }
    if let Some(opposite) = opposite(spec, operation.record) {
        let other = draft.value_of(opposite, own, &operands)?;
        let inverted = draft.run.terms.with_number(Primitive::Xor, value, 1);
        draft.claim_equal(inverted, other, "its opposite must give @, but gives @");
    }
    if operation.is_commutative
        && operation.operands.get(1) == operation.operands.first()
        && operands.len() > 1
    {
        operands.swap(0, 1);
        let swapped = draft.value_of(op, own, &operands)?;
        draft.claim_equal(value, swapped, "it gives @, but with its operands swapped @");
    }
    Ok(draft.finish())
}

pub(super) fn lemma<'m, 'a>(record: Record<'a>) -> Rule<'m, 'a> {
    let instance = Instance {
        rv64: false,
        detail: String::new(),
        make: Box::new(move |run| lemma_goal(run, record)),
    };
    Rule { record, category: Category::Lemma, instances: Ok(vec![instance]) }
}

fn lemma_goal<'a>(run: Run<'_, 'a>, record: Record<'a>) -> Result<Goal<'a>, Problem> {
    let mut scope = Scope { owner: record, width: run.word, names: Vec::new() };
    let mut draft = Draft::new(run);
    for arg in record.dag("Operands")?.args {
        let name = arg.name.ok_or_else(|| scope.error(format!("`{arg}` has no name")))?;
        let ty = arg.value.as_def().and_then(|ty| Type::named(ty.name())).unwrap_or(Type::I32);
        let width = draft.run.width_of(ty);
        let operand = draft.operand(format!("${name}"), width);
        if name == record.string("ByCases")? && width <= MOST_BITS_BY_CASES {
            draft.cases = Some((operand, (0..1 << width).collect()));
        }
        scope.names.push((name, Operand::Term(operand)));
    }
    for given in record.dags("Given")? {
        let given = draft.run.condition(&given, &mut scope)?;
        draft.assume(given);
    }
    draft.end_source();
    let claim = draft.run.condition(&record.dag("Claim")?, &mut scope)?;
    draft.claim(claim, "all that is given holds, but the claim does not", &[]);
    draft.run.caveats.extend(Some(record.string("Caveat")?).filter(|text| !text.is_empty()));
    Ok(draft.finish())
}
