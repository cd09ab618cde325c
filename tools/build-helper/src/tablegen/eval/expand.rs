//! Expanding loops and multiclasses into records.

use super::{Bindings, Evaluator, STEPS_PER_STATEMENT, Stage};
use crate::source::Span;
use crate::tablegen::failure::Result;
use crate::tablegen::store::{Check, RecordData, Symbol};
use crate::tablegen::term::Term;

/// What going round a loop costs beside its body, in steps of evaluation.
const STEPS_PER_ITERATION: usize = 10;

/// One statement in the body of a loop or a multiclass.
pub(in crate::tablegen) enum Entry {
    Record(RecordData),
    Check(Check),
    Loop(Loop),
}

/// A `foreach`. Each arm of an `if` is one too, over a list of one element or none.
pub(in crate::tablegen) struct Loop {
    pub variable: Option<Symbol>,
    pub list: Term,
    pub body: Vec<Entry>,
    pub span: Span,
}

impl Entry {
    /// Visits every draft, within loops too.
    pub fn for_each_record(
        &mut self,
        visit: &mut dyn FnMut(&mut RecordData) -> Result<()>,
    ) -> Result<()> {
        match self {
            Entry::Record(record) => visit(record),
            Entry::Check(_) => Ok(()),
            Entry::Loop(inner) => {
                inner.body.iter_mut().try_for_each(|entry| entry.for_each_record(visit))
            }
        }
    }
}

/// One expansion under way.
struct Expansion<'a> {
    bindings: Bindings,
    /// At the final stage every loop must unroll; before it, one over an unknown list is kept.
    stage: Stage,
    /// The `defm` that asked for it.
    origin: Option<&'a Span>,
}

impl Evaluator {
    /// Copies `entries` with `bindings` substituted and loops unrolled.
    pub fn expand(
        &mut self,
        entries: &[Entry],
        bindings: Bindings,
        stage: Stage,
        origin: Option<&Span>,
    ) -> Result<Vec<Entry>> {
        let mut expanded = Vec::new();
        self.expand_all(
            entries,
            &mut Expansion { bindings, stage, origin },
            &mut Some(&mut expanded),
        )?;
        Ok(expanded)
    }

    /// Carries out a statement that is in no loop or multiclass.
    pub fn execute(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Record(record) => self.define(record),
            Entry::Check(mut check) => {
                self.substitute_check(&mut check, &mut Bindings::default(), Stage::Final)?;
                self.spend(check.message.shape().size, &check.location.span)?;
                Ok(self.run_check(&check)?)
            }
            Entry::Loop(inner) => {
                let mut expansion =
                    Expansion { bindings: Bindings::default(), stage: Stage::Final, origin: None };
                self.unroll(&inner, &mut expansion, &mut None)
            }
        }
    }

    /// With no `output`, each entry is carried out at once, so the next can refer to it.
    fn expand_all(
        &mut self,
        entries: &[Entry],
        expansion: &mut Expansion<'_>,
        output: &mut Option<&mut Vec<Entry>>,
    ) -> Result<()> {
        for entry in entries {
            let result = self.expand_one(entry, expansion, output);
            if output.is_some() { result } else { self.recover(result) }?;
        }
        Ok(())
    }

    fn expand_one(
        &mut self,
        entry: &Entry,
        expansion: &mut Expansion<'_>,
        output: &mut Option<&mut Vec<Entry>>,
    ) -> Result<()> {
        let copy = match entry {
            Entry::Loop(inner) => {
                return self.nested(&inner.span, |this| this.unroll(inner, expansion, output));
            }
            Entry::Record(draft) => {
                self.spend(STEPS_PER_STATEMENT, &draft.location.span)?;
                if self.store.is_in_users_spec() {
                    let span = &draft.location.span;
                    let name =
                        self.resolved(&draft.name, &mut expansion.bindings, Stage::Early, span)?;
                    self.store.announce(&name);
                }
                let mut record = draft.clone();
                record.location.expansions.extend(expansion.origin.cloned());
                self.substitute(&mut record, &mut expansion.bindings, Stage::Early)?;
                Entry::Record(record)
            }
            Entry::Check(check) => {
                let mut check = check.clone();
                check.location.expansions.extend(expansion.origin.cloned());
                self.spend(
                    STEPS_PER_STATEMENT + check.location.expansions.len(),
                    &check.location.span,
                )?;
                self.substitute_check(&mut check, &mut expansion.bindings, Stage::Early)?;
                Entry::Check(check)
            }
        };
        match output {
            Some(output) => output.push(copy),
            None => self.execute(copy)?,
        }
        Ok(())
    }

    fn unroll(
        &mut self,
        source: &Loop,
        expansion: &mut Expansion<'_>,
        output: &mut Option<&mut Vec<Entry>>,
    ) -> Result<()> {
        let span = &source.span;
        let mut list = self.resolved(&source.list, &mut expansion.bindings, Stage::Early, span)?;
        if expansion.stage == Stage::Final && list.as_list().is_none() {
            list = self.resolved(&list, &mut expansion.bindings, Stage::Final, span)?;
        }
        match (list.as_list(), expansion.stage, &mut *output) {
            (Some(items), ..) => items.iter().try_for_each(|item| {
                self.spend(STEPS_PER_ITERATION, span)?;
                let Some(variable) = source.variable else {
                    return self.expand_all(&source.body, expansion, output);
                };
                expansion.bindings.push(variable, item.clone());
                let result = self.expand_all(&source.body, expansion, output);
                expansion.bindings.pop();
                result
            }),
            (None, Stage::Early, Some(output)) => {
                self.spend(STEPS_PER_STATEMENT, span)?;
                let mut body = Vec::new();
                self.expand_all(&source.body, expansion, &mut Some(&mut body))?;
                output.push(Entry::Loop(Loop {
                    variable: source.variable,
                    list,
                    body,
                    span: span.clone(),
                }));
                Ok(())
            }
            _ => {
                let what = if source.variable.is_some() {
                    "the list of this `foreach`"
                } else {
                    "this `if`"
                };
                Err(self.unresolved(&list, what, span).into())
            }
        }
    }
}
