//! The operators on dags.

use std::sync::Arc;

use super::Evaluator;
use super::fold::{Call, Folded};
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::failure::{Result, fail};
use crate::tablegen::operator::Operator;
use crate::tablegen::term::{DagTerm, Term};

type Name = Option<Arc<str>>;

/// The name that a string or `?` stands for, once it is known.
fn as_name(term: &Term) -> Option<Name> {
    match term {
        Term::String(name, _) => Some(Some(name.clone())),
        Term::Unset => Some(None),
        _ => None,
    }
}

/// Where the argument that `key` names or numbers is among the dag's items.
fn item_index(dag: &DagTerm, key: &Term, span: &Span) -> Result<Option<usize>> {
    let names = &dag.names[1..];
    let argument = match (key.as_str(), key.as_int()) {
        (Some(key), _) => {
            names.iter().position(|name| name.as_deref() == Some(key)).ok_or_else(|| {
                Diagnostic::error(span, format!("the dag has no argument named `{key}`"))
                    .did_you_mean(key, names.iter().flatten())
            })?
        }
        (_, Some(index)) => match usize::try_from(index) {
            Ok(index) if index < names.len() => index,
            _ => {
                return fail(
                    span,
                    format!("the dag has no argument {index}; it has {}", names.len()),
                );
            }
        },
        _ => return Ok(None),
    };
    Ok(Some(argument + 1))
}

impl Evaluator {
    pub(super) fn dag_operator(&mut self, call: &Call<'_>) -> Folded {
        use Operator::*;
        let Call { operator, operands, span, .. } = *call;
        if operator == Dag {
            return self.assemble_dag(operands, span);
        }
        let Some(dag) = operands[0].as_dag() else { return Ok(None) };
        let at = match operator {
            GetDagArg | GetDagName | SetDagArg | SetDagName => item_index(dag, &operands[1], span)?,
            _ => Some(0),
        };
        let Some(at) = at else { return Ok(None) };
        let item = &dag.items[at];
        let last = &operands[operands.len() - 1];
        match operator {
            Con => last.as_dag().map_or(Ok(None), |other| self.join_dags(dag, other, span)),
            GetDagName | GetDagOpName => {
                Ok(Some(dag.names[at].clone().map_or(Term::Unset, Term::string)))
            }
            GetDagArg | GetDagOp
                if self.store.is_convertible(&self.store.type_of(item), call.ty) =>
            {
                Ok(Some(item.clone()))
            }
            GetDagArg | GetDagOp if matches!(item, Term::Expr(_)) => Ok(None),
            GetDagArg => Ok(Some(Term::Unset)),
            GetDagOp => Err(self.mismatch(item, "the result of `!getdagop`", call.ty, span).into()),
            SetDagName | SetDagOpName => {
                let Some(name) = as_name(last) else { return Ok(None) };
                let mut names = dag.names.clone();
                names[at] = name;
                self.dag(dag.items.clone(), names, span).map(Some)
            }
            _ => {
                let mut items = dag.items.clone();
                let mut names = dag.names.clone();
                items[at] = last.clone();
                if operator == SetDagOp {
                    names[0] = None;
                }
                self.dag(items, names, span).map(Some)
            }
        }
    }

    fn join_dags(&mut self, left: &DagTerm, right: &DagTerm, span: &Span) -> Folded {
        let operator = match (&left.items[0], &right.items[0]) {
            (Term::Expr(_), _) | (_, Term::Expr(_)) => return Ok(None),
            (Term::Unset, operator) | (operator, Term::Unset) => operator,
            (one, other) if one == other => one,
            (one, other) => {
                let (one, other) = (self.store.quote(one), self.store.quote(other));
                return fail(
                    span,
                    format!("`!con` needs equal operators, but has `{one}` and `{other}`"),
                );
            }
        };
        let mut items = [&left.items[..], &right.items[1..]].concat();
        let mut names = [&left.names[..], &right.names[1..]].concat();
        items[0] = operator.clone();
        names[0] = left.names[0].clone().or_else(|| right.names[0].clone());
        self.dag(items, names, span).map(Some)
    }

    fn assemble_dag(&mut self, operands: &[Term], span: &Span) -> Folded {
        let unset_like = |list: &[Term]| vec![Term::Unset; list.len()];
        let (values, names) = match (&operands[1], &operands[2]) {
            (Term::List(values), Term::List(names)) => (values.items.clone(), names.items.clone()),
            (Term::List(values), Term::Unset) => (values.items.clone(), unset_like(&values.items)),
            (Term::Unset, Term::List(names)) => (unset_like(&names.items), names.items.clone()),
            _ => return Ok(None),
        };
        if values.len() != names.len() {
            return fail(
                span,
                format!("`!dag` has {} arguments but {} names", values.len(), names.len()),
            );
        }
        let Some(names) = [Term::Unset].iter().chain(&names).map(as_name).collect() else {
            return Ok(None);
        };
        self.dag([&operands[..1], &values].concat(), names, span).map(Some)
    }
}
