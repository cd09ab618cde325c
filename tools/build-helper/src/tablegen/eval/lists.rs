//! The operators on lists.

use super::fold::{Call, Folded, order};
use super::{Bindings, Evaluator, Stage};
use crate::source::Span;
use crate::tablegen::failure::{Result, check_limit, fail};
use crate::tablegen::limits;
use crate::tablegen::operator::Operator;
use crate::tablegen::term::{DagTerm, Term};
use crate::tablegen::types::Type;

/// The numbers from `start` in steps of `step`, stopping before `end`.
fn range(start: i64, end: i128, step: i64, span: &Span) -> Result<Vec<i64>> {
    let (start, step) = (i128::from(start), i128::from(step));
    let count = ((end - start + step - step.signum()) / step).max(0);
    check_limit(
        count.try_into().unwrap_or(usize::MAX),
        limits::LIST_LENGTH,
        "elements in a range",
        span,
    )?;
    Ok((0..count).map(|index| (start + index * step) as i64).collect())
}

fn element<'a>(items: &'a [Term], index: &Term) -> Option<&'a Term> {
    items.get(usize::try_from(index.as_int()?).ok()?)
}

impl Evaluator {
    /// `first...last`, counting up or down.
    pub fn through(&mut self, first: i64, last: i64, span: &Span) -> Result<Vec<i64>> {
        let step = if first <= last { 1 } else { -1 };
        let numbers = range(first, i128::from(last) + i128::from(step), step, span)?;
        self.spend(numbers.len(), span)?;
        Ok(numbers)
    }

    pub(super) fn list_operator(&mut self, call: &Call<'_>) -> Folded {
        let span = call.span;
        let ints = |numbers: Vec<i64>| Some(numbers.into_iter().map(Term::Int).collect());
        let items = match (call.operator, call.operands) {
            (Operator::Head | Operator::Tail, [Term::List(list)]) if list.items.is_empty() => {
                return fail(span, format!("`{}` of an empty list", call.operator.name()));
            }
            (Operator::Head, [Term::List(list)]) => return Ok(list.items.first().cloned()),
            (Operator::Element, [Term::List(list), index]) => {
                return Ok(element(&list.items, index).cloned());
            }
            (Operator::Tail, [Term::List(list)]) => Some(list.items[1..].to_vec()),
            (Operator::Slice, [Term::List(list), Term::List(indices)]) => {
                indices.items.iter().map(|index| element(&list.items, index).cloned()).collect()
            }
            (Operator::ListConcat, [Term::List(left), Term::List(right)]) => {
                Some([left.items.as_slice(), &right.items].concat())
            }
            (Operator::ListFlatten, [Term::List(list)]) => {
                let inner: Option<Vec<_>> = list.items.iter().map(Term::as_list).collect();
                inner.map(|inner| inner.concat())
            }
            (Operator::ListRemove, [Term::List(list), Term::List(unwanted)])
                if list.shape.concrete && unwanted.shape.concrete =>
            {
                self.spend(list.shape.size.saturating_mul(unwanted.items.len()), span)?;
                let equal =
                    |left, right| order(left, right).map_or(left == right, |order| order.is_eq());
                let kept = list
                    .items
                    .iter()
                    .filter(|item| !unwanted.items.iter().any(|other| equal(item, other)));
                Some(kept.cloned().collect())
            }
            (Operator::ListSplat, [value, count]) => match count.as_int().map(usize::try_from) {
                Some(Ok(count)) => {
                    check_limit(count, limits::LIST_LENGTH, "elements", span)?;
                    Some(vec![value.clone(); count])
                }
                Some(Err(_)) => return fail(span, "the count of `!listsplat` is negative"),
                None => None,
            },
            (Operator::Range, [start, end, step]) => {
                match (start.as_int(), end.as_int(), step.as_int()) {
                    (_, _, Some(0)) => return fail(span, "the step of `!range` is 0"),
                    (Some(start), Some(end), Some(step)) => {
                        ints(range(start, end.into(), step, span)?)
                    }
                    _ => None,
                }
            }
            (Operator::Through, [first, last]) => match first.as_int().zip(last.as_int()) {
                Some((first, last)) => ints(self.through(first, last, span)?),
                None => None,
            },
            _ => None,
        };
        items.map(|items| self.list(items, self.list_type(call), span)).transpose()
    }

    /// A result takes its type from the first operand's value, as in `llvm-tblgen`. This shows,
    /// because lists of different types make different records as arguments of a class.
    fn list_type(&self, call: &Call<'_>) -> Type {
        match (call.operator, self.store.type_of(&call.operands[0])) {
            (Operator::ListSplat, element @ Type::Record(_)) => Type::list_of(element),
            (Operator::ListSplat | Operator::ListFlatten, _) => call.ty.clone(),
            (_, first) if first.element().is_some_and(Type::is_record) => first,
            _ => call.ty.clone(),
        }
    }

    /// `!foreach`, `!filter` and `!foldl`.
    pub(super) fn comprehension(&mut self, call: &Call<'_>) -> Folded {
        let mut results = Vec::new();
        match (call.operator, &call.operands[1]) {
            (Operator::Foreach, Term::Dag(dag)) => return self.map_dag(call, dag).map(Some),
            (Operator::Foreach, Term::List(list)) => {
                for item in &list.items {
                    results.push(self.body(call, &[item])?);
                }
            }
            (Operator::Filter, Term::List(list)) => {
                for item in &list.items {
                    match self.body(call, &[item])?.as_int() {
                        Some(0) => {}
                        Some(_) => results.push(item.clone()),
                        None => return Ok(None),
                    }
                }
            }
            (Operator::Foldl, Term::List(list)) => {
                let mut total = call.operands[0].clone();
                for item in &list.items {
                    total = self.body(call, &[&total, item])?;
                    // An unknown total nests once for each element, so a long list must wait.
                    if !total.is_concrete() && total.shape().depth > limits::NESTING / 2 {
                        return Ok(None);
                    }
                }
                return Ok(Some(total));
            }
            _ => return Ok(None),
        }
        self.list(results, call.ty.clone(), call.span).map(Some)
    }

    /// The last operand, with `values` for the operator's variables.
    fn body(&mut self, call: &Call<'_>, values: &[&Term]) -> Result<Term> {
        let mut bindings = Bindings::default();
        let variables =
            call.operator.binders().iter().filter_map(|&at| call.operands[at].as_variable());
        for (variable, &value) in variables.zip(values) {
            bindings.push(variable, value.clone());
        }
        self.spend(1, call.span)?;
        let body = &call.operands[call.operands.len() - 1];
        let result = self.resolved(body, &mut bindings, Stage::Early, call.span)?;
        if call.operator == Operator::Filter && call.stage == Stage::Final {
            return self.settled(&result, call.span);
        }
        Ok(result)
    }

    /// Applies the body to the operator and to every leaf.
    fn map_dag(&mut self, call: &Call<'_>, dag: &DagTerm) -> Result<Term> {
        let items = dag.items.iter().map(|item| match item {
            Term::Dag(inner) => self.nested(call.span, |this| this.map_dag(call, inner)),
            leaf => self.body(call, &[leaf]),
        });
        let items = items.collect::<Result<_>>()?;
        self.dag(items, dag.names.clone(), call.span)
    }
}
