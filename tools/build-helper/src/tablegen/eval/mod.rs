//! Evaluation: simplifying terms, and building records from classes.

mod convert;
mod dags;
mod expand;
mod explain;
mod fold;
mod lists;
mod record;
mod resolve;
mod strings;

use std::collections::HashMap;
use std::sync::Arc;

pub(super) use expand::{Entry, Loop};
pub(super) use resolve::{Bindings, Stage};

use super::failure::{Failure, Result, check_limit};
use super::limits;
use super::store::{RecordId, Store};
use super::term::{BYTES_PER_PART, DagTerm, Expr, ExprKind, Quoting, Sequence, Shape, Slot, Term};
use super::types::Type;
use crate::source::Span;
use crate::{Diagnostic, Diagnostics};

/// What copying a statement or finishing a record costs beside its values, in steps of evaluation.
const STEPS_PER_STATEMENT: usize = 200;

/// The template arguments given to a class or multiclass.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Arguments {
    pub slots: Arc<[Slot]>,
    pub values: Vec<Term>,
}

/// A `defset` whose closing brace is still to come.
pub(super) struct Defset {
    pub element: Type,
    pub span: Span,
    pub members: Vec<Term>,
}

#[derive(Default)]
pub(super) struct Evaluator {
    pub store: Store,
    pub diagnostics: Diagnostics,
    pub dumps: Vec<String>,
    pub defsets: Vec<Defset>,
    /// Equal uses of `Class<arguments>` are one record.
    instances: HashMap<(RecordId, Arguments), RecordId>,
    /// The records whose fields are being resolved, outermost first.
    unfinished: Vec<RecordId>,
    patterns: HashMap<String, regex_lite::Regex>,
    /// How often each name from an anonymous `defm` has come up again.
    repeats: HashMap<Arc<str>, usize>,
    anonymous_names: usize,
    open_instances: usize,
    depth: usize,
    steps: usize,
    failures: usize,
}

impl Evaluator {
    pub fn new(store: Store) -> Evaluator {
        Evaluator { store, ..Evaluator::default() }
    }

    /// Reports a failure, and passes it on only if reading must end.
    pub fn recover(&mut self, result: Result<()>) -> Result<()> {
        match result {
            Ok(()) | Err(Failure::Consequence) => Ok(()),
            Err(Failure::Error(error)) => {
                self.diagnostics.push(error);
                self.failures += 1;
                if self.failures < limits::ERRORS {
                    return Ok(());
                }
                let message = format!("giving up after {} errors", limits::ERRORS);
                Err(Failure::Fatal(Diagnostic::unlocated(message)))
            }
            fatal => fatal,
        }
    }

    /// Accounts for work, so that no input runs or allocates without end.
    pub fn spend(&mut self, steps: usize, span: &Span) -> Result<()> {
        self.steps = self.steps.saturating_add(steps);
        check_limit(self.steps, limits::STEPS, "steps of evaluation", span)
    }

    /// Runs `evaluate` one level deeper in the native stack.
    fn nested<T>(
        &mut self,
        span: &Span,
        evaluate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        check_limit(self.depth + 1, limits::EVALUATION_DEPTH, "nested evaluations", span)?;
        self.spend(1, span)?;
        self.depth += 1;
        let result = evaluate(self);
        self.depth -= 1;
        result
    }

    pub fn anonymous_name(&mut self) -> String {
        loop {
            let name = format!("anonymous_{}", self.anonymous_names);
            self.anonymous_names += 1;
            if self.store.def_named(&name).is_none() {
                return name;
            }
        }
    }

    fn checked_shape(&mut self, items: &[Term], ty: &Type, span: &Span) -> Result<Shape> {
        let shape = Shape::around(items);
        check_limit(items.len(), limits::LIST_LENGTH, "elements", span)?;
        check_limit(shape.depth.max(ty.depth()), limits::NESTING, "levels of nesting", span)?;
        check_limit(shape.size, limits::VALUE_SIZE, "parts in one value", span)?;
        self.spend(items.len(), span)?;
        Ok(shape)
    }

    pub fn bits(&mut self, items: Vec<Term>, span: &Span) -> Result<Term> {
        check_limit(items.len(), limits::BITS_WIDTH, "bits", span)?;
        let ty = Type::Bits(items.len() as u32);
        let shape = self.checked_shape(&items, &ty, span)?;
        Ok(Term::Bits(Arc::new(Sequence { items, ty, shape })))
    }

    /// `ty` is the type of the list, not of its elements.
    pub fn list(&mut self, items: Vec<Term>, ty: Type, span: &Span) -> Result<Term> {
        let shape = self.checked_shape(&items, &ty, span)?;
        Ok(Term::List(Arc::new(Sequence { items, ty, shape })))
    }

    pub fn dag(
        &mut self,
        items: Vec<Term>,
        names: Vec<Option<Arc<str>>>,
        span: &Span,
    ) -> Result<Term> {
        let mut shape = self.checked_shape(&items, &Type::Dag, span)?;
        shape.size += names.iter().flatten().map(|name| name.len() / BYTES_PER_PART).sum::<usize>();
        check_limit(shape.size, limits::VALUE_SIZE, "parts in one value", span)?;
        Ok(Term::Dag(Arc::new(DagTerm { items, names, shape })))
    }

    pub fn string(&mut self, text: &str, quoting: Quoting, span: &Span) -> Result<Term> {
        check_limit(text.len(), limits::STRING_BYTES, "bytes in a string", span)?;
        self.spend(text.len() / BYTES_PER_PART, span)?;
        Ok(Term::String(text.into(), quoting))
    }

    /// An expression as it stands, with no attempt to evaluate it.
    fn unevaluated(
        &mut self,
        kind: ExprKind,
        operands: Vec<Term>,
        ty: Type,
        span: &Span,
    ) -> Result<Term> {
        let shape = Shape { concrete: false, ..self.checked_shape(&operands, &ty, span)? };
        Ok(Term::Expr(Arc::new(Expr { kind, operands, ty, span: span.clone(), shape })))
    }
}
