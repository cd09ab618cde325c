//! Saying why a term has no value.

use super::Evaluator;
use crate::Diagnostic;
use crate::source::Span;
use crate::tablegen::operator::Operator;
use crate::tablegen::store::Field;
use crate::tablegen::term::{Expr, ExprKind, Term};
use crate::tablegen::types::Type;

/// The first expression in `term` that is not itself waiting for an operand.
fn obstacle(term: &Term) -> Option<&Expr> {
    let own = if let Term::Expr(expr) = term { Some(&**expr) } else { None };
    let operands = match own.map(|expr| &expr.kind) {
        // The other operands wait for the one that decides.
        Some(ExprKind::Operator(Operator::If, _)) => &term.children()[..1],
        Some(ExprKind::Operator(operator, _)) if !operator.binders().is_empty() => {
            &term.children()[1..2]
        }
        _ => term.children(),
    };
    operands.iter().find(|operand| !operand.is_concrete()).and_then(obstacle).or(own)
}

impl Evaluator {
    /// The error for `what`, whose value `term` should be known by now and is not.
    pub(super) fn unresolved(&self, term: &Term, what: &str, span: &Span) -> Diagnostic {
        let store = &self.store;
        let Some(expr) = obstacle(term) else {
            return Diagnostic::error(span, format!("{what} cannot be `{}`", store.quote(term)));
        };
        if let (ExprKind::Field(name), [Term::Def(id)]) = (&expr.kind, expr.operands.as_slice())
            && store[*id].anonymous
            && let Some(Field { value: inner @ Term::Expr(_), .. }) = store[*id].field(*name)
            && obstacle(inner).is_some_and(|inner| !matches!(inner.kind, ExprKind::Field(_)))
        {
            let mut error = self.unresolved(inner, what, span);
            error.expanded_from(&store[*id].location);
            return error;
        }
        let operands: Vec<String> =
            expr.operands.iter().map(|operand| store.quote(operand)).collect();
        let reason = match (&expr.kind, expr.operands.as_slice()) {
            (ExprKind::Variable(name) | ExprKind::AnonymousName(name), _) => {
                format!("`{}` is unset, or depends on itself", store.text(*name))
            }
            (ExprKind::Field(name), _) => {
                format!("`{}.{}` has no known value", operands[0], store.text(*name))
            }
            (
                ExprKind::Operator(Operator::Cast, to @ (Type::Bit | Type::Bits(_))),
                [Term::Int(number)],
            ) => {
                format!("{number} does not fit in `{}`", store.print_type(to))
            }
            (ExprKind::Operator(Operator::Cast, to), _) => {
                format!("`{}` cannot be converted to `{}`", operands[0], store.print_type(to))
            }
            (ExprKind::Operator(Operator::Element | Operator::Slice, _), [Term::List(list), _]) => {
                format!("index {} is outside a list of {} elements", operands[1], list.items.len())
            }
            (ExprKind::Operator(operator, _), _) => {
                format!("`{}` has no value for `{}`", operator.name(), operands.join("`, `"))
            }
            _ => format!("`{}` has no known value", store.quote(term)),
        };
        Diagnostic::error(&expr.span, reason).note(format!("it is needed for {what}"))
    }
}
