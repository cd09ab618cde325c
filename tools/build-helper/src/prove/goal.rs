//! What must be shown for one instance of a rule, and how a counterexample reads.

use crate::Diagnostic;
use crate::isa::Immediate;
use crate::select::constants::{Expression, Leaf};
use crate::semantics::primitive::Primitive;
use crate::semantics::term::{Term, Terms};
use crate::semantics::{Problem, Run, StoredByte};
use crate::tablegen::Record;

pub(super) struct Claim {
    pub holds: Term,
    /// What it means that this fails. Each `@` stands for the next of `shown`.
    failure: String,
    shown: Vec<Term>,
}

pub(super) struct Goal<'a> {
    pub terms: Terms,
    pub assumed: Term,
    pub claims: Vec<Claim>,
    operands: Vec<(String, Term)>,
    /// A variable, and values that may be all that it can have.
    pub cases: Option<(Term, Vec<i32>)>,
    pub caveats: Vec<&'a str>,
}

/// A goal in the making.
pub(super) struct Draft<'m, 'a> {
    pub run: Run<'m, 'a>,
    assumed: Vec<Term>,
    claims: Vec<Claim>,
    operands: Vec<(String, Term)>,
    pub cases: Option<(Term, Vec<i32>)>,
}

impl<'m, 'a> Draft<'m, 'a> {
    pub(super) fn new(run: Run<'m, 'a>) -> Draft<'m, 'a> {
        Draft { run, assumed: Vec::new(), claims: Vec::new(), operands: Vec::new(), cases: None }
    }

    /// A variable that a counterexample shows as `label`.
    pub(super) fn operand(&mut self, label: String, width: u32) -> Term {
        let term = self.run.terms.variable(width);
        self.operands.push((label, term));
        term
    }

    /// The same for one of the constants of `leaf`, which have 32 bits.
    pub(super) fn member(&mut self, label: String, leaf: &Leaf) -> Result<Term, Problem> {
        let value = self.operand(label, self.run.word);
        let is_in_range = self.is_within(value, leaf.min.into(), leaf.max.into());
        self.assume(is_in_range);
        if let Some(condition) = &leaf.condition {
            let condition = self.expression(condition, value)?;
            self.assume(condition);
        }
        Ok(value)
    }

    /// Whether `value`, read as signed, is from `min` to `max`.
    pub(super) fn is_within(&mut self, value: Term, min: i64, max: i64) -> Term {
        let (min, max) = (self.run.scaled(min), self.run.scaled(max));
        let terms = &mut self.run.terms;
        let wide = terms.signed(value, terms.width(value).max(33));
        let is_below = terms.with_number(Primitive::Slt, wide, min);
        let conditions = [terms.not(is_below), terms.with_number(Primitive::Slt, wide, max + 1)];
        terms.all(conditions)
    }

    /// Whether `value` is one that `immediate` can have.
    pub(super) fn is_immediate(&mut self, value: Term, immediate: &Immediate<'_>) -> Term {
        let (min, max) = immediate.range(self.run.rv64).into_inner();
        let is_in_range = self.is_within(value, min, max);
        let terms = &mut self.run.terms;
        let low_bits = terms.with_number(Primitive::And, value, (1 << immediate.low_zeros) - 1);
        let is_aligned = terms.with_number(Primitive::Eq, low_bits, 0);
        let is_not_zero = immediate.non_zero.then(|| terms.truth(value));
        terms.all([is_in_range, is_aligned].into_iter().chain(is_not_zero))
    }

    pub(super) fn expression(
        &mut self,
        expression: &Expression,
        value: Term,
    ) -> Result<Term, Problem> {
        match expression {
            Expression::Value => Ok(value),
            Expression::Number(number) => Ok(self.number((*number).into(), self.run.word)),
            Expression::Call(name, operands) => {
                let operands = operands
                    .iter()
                    .map(|it| self.expression(it, value))
                    .collect::<Result<Vec<_>, _>>()?;
                let op = self
                    .run
                    .spec
                    .operations
                    .number(name)
                    .ok_or_else(|| Problem::Unstated((*name).to_owned()))?;
                self.value_of(op, self.run.word, &operands)
            }
        }
    }

    /// A number that a rule has in it.
    pub(super) fn number(&mut self, number: i64, width: u32) -> Term {
        self.run.terms.constant(self.run.scaled(number), width)
    }

    /// The result of an operation that must have one.
    pub(super) fn value_of(
        &mut self,
        op: usize,
        width: u32,
        operands: &[Term],
    ) -> Result<Term, Problem> {
        let record = self.run.spec.operations.all[op].record;
        let value = self.run.operation(op, width, operands)?;
        value.ok_or_else(|| {
            record.error(format!("`{record}` has no result, but a rule uses it")).into()
        })
    }

    /// Takes it as given that `condition` is not zero.
    pub(super) fn assume(&mut self, condition: Term) {
        self.assumed.push(self.run.terms.truth(condition));
    }

    pub(super) fn claim(&mut self, holds: Term, failure: &str, shown: &[Term]) {
        self.claims.push(Claim { holds, failure: failure.to_owned(), shown: shown.to_vec() });
    }

    pub(super) fn claim_equal(&mut self, a: Term, b: Term, failure: &str) {
        let holds = self.run.terms.binary(Primitive::Eq, a, b);
        self.claim(holds, failure, &[a, b]);
    }

    pub(super) fn claim_same_value(&mut self, source: Term, result: Term) {
        self.claim_equal(source, result, "the source gives @, but the result gives @");
    }

    /// Whether `value` is the sign extension of its low `width` bits.
    pub(super) fn fits(&mut self, value: Term, width: u32) -> Term {
        let terms = &mut self.run.terms;
        let low = terms.signed(value, width);
        let extended = terms.signed(low, terms.width(value));
        terms.binary(Primitive::Eq, value, extended)
    }

    /// Ends the source's side: what it requires is given, and what it stores is set aside.
    pub(super) fn end_source(&mut self) -> Ending {
        self.assumed.append(&mut self.run.required);
        let distance = self.run.terms.variable(self.run.xlen());
        let stores = std::mem::take(&mut self.run.memory.stores);
        // Measured from a store it is still any address, and the solver can cancel their base.
        let probe = stores.first().map_or(distance, |store| {
            self.run.terms.binary(Primitive::Add, store.address, distance)
        });
        Ending { probe, stores }
    }

    /// Claims that memory is as the source leaves it, except where `is_spare` holds.
    pub(super) fn claim_same_memory(&mut self, ending: Ending, is_spare: Option<Term>) {
        let Run { memory, terms, .. } = &mut self.run;
        if ending.stores.is_empty() && memory.stores.is_empty() {
            return;
        }
        let result = memory.byte(terms, ending.probe);
        memory.stores = ending.stores;
        let source = memory.byte(terms, ending.probe);
        let is_same = terms.binary(Primitive::Eq, source, result);
        let holds =
            is_spare.map_or(is_same, |is_spare| terms.binary(Primitive::Or, is_spare, is_same));
        self.claim(
            holds,
            "at address @ the source leaves @, but the result leaves @",
            &[ending.probe, source, result],
        );
    }

    pub(super) fn finish(mut self) -> Goal<'a> {
        let is_stated = self.run.terms.all(std::mem::take(&mut self.run.required));
        self.claim(is_stated, "the result uses something where its semantics say nothing", &[]);
        let Draft { run: Run { mut terms, caveats, .. }, assumed, claims, operands, cases } = self;
        Goal { assumed: terms.all(assumed), terms, claims, operands, cases, caveats }
    }
}

/// What the source of a rule has stored, and any address at which to compare that.
pub(super) struct Ending {
    pub probe: Term,
    stores: Vec<StoredByte>,
}

impl Goal<'_> {
    /// The error for the rule `record`, which fails when the variables have `values`.
    pub(super) fn explain(&self, record: Record<'_>, place: &str, values: &[u128]) -> Diagnostic {
        let results = self.terms.evaluate(values);
        let hex = |term: Term| format!("{:#x}", results[term.0].0);
        let mut error = record.error(format!("this rule is false {place}"));
        if !self.operands.is_empty() {
            let operands: Vec<_> = self
                .operands
                .iter()
                .map(|(label, term)| format!("{label} = {}", hex(*term)))
                .collect();
            error = error.note(format!("with {}", operands.join(", ")));
        }
        let failed = self.claims.iter().filter(|claim| results[claim.holds.0].0 == 0);
        failed.fold(error, |error, claim| {
            error.note(
                claim
                    .shown
                    .iter()
                    .fold(claim.failure.clone(), |text, &term| text.replacen('@', &hex(term), 1)),
            )
        })
    }
}
