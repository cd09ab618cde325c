//! Substituting values for variables.

use super::{Arguments, Evaluator};
use crate::source::Span;
use crate::tablegen::failure::Result;
use crate::tablegen::operator::Operator;
use crate::tablegen::store::{Symbol, Template};
use crate::tablegen::term::{Expr, ExprKind, Sequence, Term};

/// How far the record that a term belongs to has come.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::tablegen) enum Stage {
    /// More may be substituted later, and a record that is named may not exist yet.
    Early,
    /// The last pass: what does not exist now never will.
    Final,
}

/// A source of values for variables.
pub(super) trait Scope {
    fn value_of(
        &mut self,
        name: Symbol,
        evaluator: &mut Evaluator,
        span: &Span,
    ) -> Result<Option<Term>>;

    /// Whether `rd{3}` stays as it is, instead of becoming `?`, when that bit is unset.
    fn keeps_unset_bits(&self) -> bool {
        false
    }
}

/// Values for template arguments and iteration variables.
#[derive(Default)]
pub(in crate::tablegen) struct Bindings(Vec<Binding>);

struct Binding {
    variable: Symbol,
    value: Term,
    /// A default may mention earlier arguments. It is evaluated when first used.
    pending: bool,
}

impl Bindings {
    pub fn of_template(template: &Template, arguments: &Arguments, name: Term) -> Bindings {
        let mut bindings = Bindings::default();
        for parameter in &template.parameters {
            let value = parameter.default.clone().unwrap_or(Term::Unset);
            bindings.0.push(Binding {
                variable: parameter.variable,
                pending: !value.is_concrete(),
                value,
            });
        }
        for (slot, value) in arguments.slots.iter().zip(&arguments.values) {
            let binding = &mut bindings.0[slot.index];
            (binding.value, binding.pending) = (value.clone(), false);
        }
        bindings.push(template.name_variable, name);
        bindings
    }

    pub fn push(&mut self, variable: Symbol, value: Term) {
        self.0.push(Binding { variable, value, pending: false });
    }

    pub fn pop(&mut self) {
        self.0.pop();
    }
}

impl Scope for Bindings {
    fn value_of(
        &mut self,
        name: Symbol,
        evaluator: &mut Evaluator,
        span: &Span,
    ) -> Result<Option<Term>> {
        let Some(at) = self.0.iter().rposition(|binding| binding.variable == name) else {
            return Ok(None);
        };
        if std::mem::take(&mut self.0[at].pending) {
            let default = self.0[at].value.clone();
            self.0[at].value = evaluator.resolved(&default, self, Stage::Early, span)?;
        }
        Ok(Some(self.0[at].value.clone()))
    }
}

impl Evaluator {
    /// `term` with its lookups of records made now.
    pub fn settled(&mut self, term: &Term, span: &Span) -> Result<Term> {
        self.resolved(term, &mut Bindings::default(), Stage::Final, span)
    }

    pub(super) fn resolved(
        &mut self,
        term: &Term,
        scope: &mut dyn Scope,
        stage: Stage,
        span: &Span,
    ) -> Result<Term> {
        Ok(self.resolve(term, scope, stage, span)?.unwrap_or_else(|| term.clone()))
    }

    /// Substitutes and simplifies. Returns `None` if nothing changed.
    ///
    /// `span` is for errors about parts that have no place of their own.
    pub(super) fn resolve(
        &mut self,
        term: &Term,
        scope: &mut dyn Scope,
        stage: Stage,
        span: &Span,
    ) -> Result<Option<Term>> {
        if term.is_concrete() {
            return Ok(None);
        }
        self.nested(span, |this| match term {
            Term::Expr(expr) => this.resolve_expr(expr, scope, stage),
            Term::Bits(bits) => this.resolve_bits(bits, scope, stage, span),
            Term::List(list) => match this.resolve_all(&list.items, scope, stage, span)? {
                Some(items) => this.list(items, list.ty.clone(), span).map(Some),
                None => Ok(None),
            },
            Term::Dag(dag) => match this.resolve_all(&dag.items, scope, stage, span)? {
                Some(items) => this.dag(items, dag.names.clone(), span).map(Some),
                None => Ok(None),
            },
            _ => Ok(None),
        })
    }

    fn resolve_all(
        &mut self,
        terms: &[Term],
        scope: &mut dyn Scope,
        stage: Stage,
        span: &Span,
    ) -> Result<Option<Vec<Term>>> {
        self.spend(terms.len() / 8, span)?;
        let mut changed: Option<Vec<Term>> = None;
        for (at, term) in terms.iter().enumerate() {
            if let Some(term) = self.resolve(term, scope, stage, span)? {
                changed.get_or_insert_with(|| terms.to_vec())[at] = term;
            }
        }
        Ok(changed)
    }

    fn resolve_bits(
        &mut self,
        bits: &Sequence,
        scope: &mut dyn Scope,
        stage: Stage,
        span: &Span,
    ) -> Result<Option<Term>> {
        self.spend(bits.items.len() / 8, span)?;
        let mut changed: Option<Vec<Term>> = None;
        let mut previous = &Term::Unset;
        let mut whole = None;
        for (at, bit) in bits.items.iter().enumerate() {
            let Term::Expr(_) = bit else { continue };
            let (source, index) = bit.as_bit_of().unwrap_or((bit, 0));
            if !bit.is_bit_of_same_value(previous) {
                whole = self.resolve(source, scope, stage, span)?;
            }
            previous = bit;
            let Some(whole) = &whole else { continue };
            match self.bit_of(whole, index)? {
                Term::Unset if scope.keeps_unset_bits() => {}
                new => changed.get_or_insert_with(|| bits.items.clone())[at] = new,
            }
        }
        changed.map(|items| self.bits(items, span)).transpose()
    }

    fn resolve_expr(
        &mut self,
        expr: &Expr,
        scope: &mut dyn Scope,
        stage: Stage,
    ) -> Result<Option<Term>> {
        let span = &expr.span;
        let operands = match expr.kind {
            ExprKind::Variable(name) => return scope.value_of(name, self, span),
            ExprKind::AnonymousName(name) => {
                let settled = (stage == Stage::Final).then(|| Term::string(self.store.text(name)));
                return Ok(scope.value_of(name, self, span)?.or(settled));
            }
            ExprKind::Operator(operator @ (Operator::If | Operator::And | Operator::Or), _) => {
                let first = self.resolve(&expr.operands[0], scope, stage, span)?;
                match (operator, first.as_ref().unwrap_or(&expr.operands[0]).as_int()) {
                    (Operator::If, Some(test)) => {
                        let taken = &expr.operands[if test != 0 { 1 } else { 2 }];
                        return self.resolved(taken, scope, stage, span).map(Some);
                    }
                    (Operator::And, Some(result @ 0)) | (Operator::Or, Some(result @ -1)) => {
                        return Ok(Some(Term::Int(result)));
                    }
                    _ => {}
                }
                let rest = self.resolve_all(&expr.operands[1..], scope, stage, span)?;
                (first.is_some() || rest.is_some()).then(|| {
                    let mut operands = rest.unwrap_or_else(|| expr.operands[1..].to_vec());
                    operands.insert(0, first.unwrap_or_else(|| expr.operands[0].clone()));
                    operands
                })
            }
            _ => self.resolve_all(&expr.operands, scope, stage, span)?,
        };
        let worth_retrying = stage == Stage::Final
            && matches!(expr.kind, ExprKind::Operator(operator, _) if operator.looks_up_records());
        match operands.or_else(|| worth_retrying.then(|| expr.operands.clone())) {
            Some(operands) => {
                self.apply(expr.kind.clone(), operands, expr.ty.clone(), span, stage).map(Some)
            }
            None => Ok(None),
        }
    }
}
