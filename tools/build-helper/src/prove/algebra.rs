//! The goals of identities and of rules for known facts.
//!
//! These are about whole registers. On RV64 the builder lets a value of one type stand for the other
//! wherever its register is right for both, so an inner operation need not have the root's type.

use std::collections::HashMap;

use super::goal::{Draft, Goal};
use super::{Category, Instance, Rule, widths};
use crate::isa::Condition;
use crate::select::formula::WIDTH;
use crate::select::identity::{
    Algebra, FactRule, Identity, InnerType, Piece, Slot, Source, Wanted,
};
use crate::select::tree::Tree;
use crate::select::{Spec, Type};
use crate::semantics::primitive::Primitive;
use crate::semantics::term::Term;
use crate::semantics::{Problem, Run};
use crate::tablegen::Record;

/// The types on which `op` comes to a rule with `source`.
fn types(spec: &Spec<'_>, source: &Source<'_>, op: usize, has_i64: bool) -> Vec<Type> {
    let is_folded = |&ty: &Type| ty == Type::I32 || (ty == Type::I64 && has_i64);
    let types = spec.operations.all[op].types.iter().copied().filter(is_folded);
    types.filter(|&ty| source.only_on.is_none_or(|only| only == ty)).collect()
}

pub(super) fn rules<'m, 'a>(spec: &Spec<'a>, algebra: &'m Algebra<'a>) -> Vec<Rule<'m, 'a>> {
    let mut rules = Vec::new();
    for rule in &algebra.identities {
        let (source, mut instances) = (&rule.source, Vec::new());
        let targets =
            widths(spec, &spec.condition(rule.record).unwrap_or_else(|_| Condition::never()));
        // A build that has RV64 computes formulas in 64 bits, even for a target that is RV32.
        for rv64 in [false, true]
            .into_iter()
            .filter(|&rv64| targets.contains(&false) || (rv64 && !targets.is_empty()))
        {
            let has_i64 = rv64 && targets.contains(&true);
            for ty in types(spec, source, source.op, has_i64) {
                let inner_types =
                    source.inner.map_or(vec![ty], |inner| types(spec, source, inner, has_i64));
                for inner in inner_types
                    .into_iter()
                    .filter(|&it| it == ty || rule.inner_type != InnerType::SameAsRoot)
                {
                    let detail = if inner == ty {
                        format!(" for {ty}")
                    } else {
                        format!(" for {ty} over {inner}")
                    };
                    instances.push(Instance {
                        rv64,
                        detail,
                        make: Box::new(move |run| identity(run, rule, ty, inner)),
                    });
                }
            }
        }
        rules.push(Rule {
            record: rule.record,
            category: Category::Identity,
            instances: Ok(instances),
        });
    }
    for (fact, list) in
        [(Fact::Bits, &algebra.bits), (Fact::Bound, &algebra.bounds), (Fact::Zeros, &algebra.zeros)]
    {
        for rule in list {
            let mut instances = Vec::new();
            for rv64 in [false, true] {
                for ty in types(spec, &rule.source, rule.source.op, rv64) {
                    instances.push(Instance {
                        rv64,
                        detail: format!(" for {ty}"),
                        make: Box::new(move |run| fact.goal(run, rule, ty)),
                    });
                }
            }
            rules.push(Rule {
                record: rule.record,
                category: Category::Fact,
                instances: Ok(instances),
            });
        }
    }
    rules
}

/// The operands of one rule.
struct Operands<'m, 'a> {
    draft: Draft<'m, 'a>,
    record: Record<'a>,
    registers: Vec<(Slot, Term)>,
    /// What each name stands for in a formula.
    known: HashMap<&'a str, Term>,
}

impl<'m, 'a> Operands<'m, 'a> {
    fn new(
        run: Run<'m, 'a>,
        record: Record<'a>,
        source: &Source<'a>,
        ty: Type,
        inner: Type,
    ) -> Result<Self, Problem> {
        let mut this = Operands {
            draft: Draft::new(run),
            record,
            registers: Vec::new(),
            known: HashMap::new(),
        };
        let xlen = this.draft.run.xlen();
        for operand in &source.operands {
            let width = match (operand.slot, source.inner) {
                (Slot::Inner(n), Some(op)) => this.operand_width(op, inner, n),
                (Slot::Root(n) | Slot::Inner(n), _) => this.operand_width(source.op, ty, n),
            };
            let label = format!("${}", operand.name.unwrap_or_default());
            let value = match &operand.wanted {
                Wanted::Exactly(number) => this.draft.number(*number, width),
                Wanted::Among(leaf) => this.draft.member(label, leaf)?,
                _ => match operand
                    .name
                    .and_then(|name| source.named(name))
                    .filter(|it| it.slot != operand.slot)
                {
                    Some(first) => this.register(first.slot),
                    None => this.draft.operand(label, width),
                },
            };
            let register = this.draft.run.terms.signed(value, xlen);
            if let Some(first) = operand
                .name
                .and_then(|name| source.named(name))
                .filter(|it| it.slot != operand.slot)
            {
                let is_same =
                    this.draft.run.terms.binary(Primitive::Eq, register, this.register(first.slot));
                this.draft.assume(is_same);
            } else if let Some(name) = operand.name.filter(|_| operand.wanted.is_constant()) {
                this.known.insert(name, register);
            }
            this.registers.push((operand.slot, register));
        }
        let width = this.draft.run.terms.constant(this.draft.run.width_of(ty).into(), xlen);
        this.known.insert(WIDTH, width);
        Ok(this)
    }

    fn operand_width(&self, op: usize, ty: Type, n: usize) -> u32 {
        let run = &self.draft.run;
        run.width_by(run.spec.operations.all[op].operands[n], run.width_of(ty))
            .unwrap_or(run.xlen())
    }

    fn register(&self, slot: Slot) -> Term {
        self.registers.iter().find(|it| it.0 == slot).expect("the source has this operand").1
    }

    /// The register that `op` gives, and whether each of `registers` is right for its operand's type.
    fn apply(&mut self, op: usize, ty: Type, registers: &[Term]) -> Result<(Term, Term), Problem> {
        let (mut operands, mut fits) = (Vec::new(), Vec::new());
        for (n, &register) in registers.iter().enumerate() {
            let width = self.operand_width(op, ty, n);
            fits.push(self.draft.fits(register, width));
            operands.push(self.draft.run.terms.signed(register, width));
        }
        let value = self.draft.value_of(op, self.draft.run.width_of(ty), &operands)?;
        let run = &mut self.draft.run;
        Ok((run.terms.signed(value, run.xlen()), run.terms.all(fits)))
    }

    /// The same for an operation of the source, whose operands are in `slot`s.
    fn matched(&mut self, op: usize, ty: Type, slot: fn(usize) -> Slot) -> Result<Term, Problem> {
        let count = self.draft.run.spec.operations.all[op].operands.len();
        let registers: Vec<_> = (0..count).map(|n| self.register(slot(n))).collect();
        let (value, fits) = self.apply(op, ty, &registers)?;
        self.draft.assume(fits);
        Ok(value)
    }

    fn formula(&mut self, tree: &Tree<'_>, width: u32) -> Result<Term, Problem> {
        let term = match *tree.without_casts() {
            Tree::Leaf { name, .. } => *self.known.get(name).ok_or_else(|| {
                self.record.error(format!("the builder knows nothing of `${name}` here"))
            })?,
            Tree::Constant { value, .. } => self.draft.number(value, width),
            Tree::Apply { op, ref operands, .. } => {
                let operands = operands.iter().map(|it| self.formula(it, width)).collect::<Result<
                    Vec<_>,
                    _,
                >>(
                )?;
                self.draft.value_of(op, width, &operands)?
            }
            _ => return Err(self.record.error("this cannot be computed while compiling").into()),
        };
        Ok(self.draft.run.terms.signed(term, width))
    }
}

fn identity<'a>(
    run: Run<'_, 'a>,
    rule: &Identity<'a>,
    ty: Type,
    inner: Type,
) -> Result<Goal<'a>, Problem> {
    let (source, xlen, word) = (&rule.source, run.xlen(), run.word);
    let mut it = Operands::new(run, rule.record, source, ty, inner)?;
    if let Some(op) = source.inner {
        let value = it.matched(op, inner, Slot::Inner)?;
        it.registers.push((Slot::Root(0), value));
    }
    let expected = it.matched(source.op, ty, Slot::Root)?;
    for operand in source.operands.iter().filter(|operand| operand.wanted == Wanted::Bounded) {
        let (name, register) = (operand.name.unwrap_or_default(), it.register(operand.slot));
        let bound = it.draft.operand(format!("the bound of ${name}"), word - 1);
        let terms = &mut it.draft.run.terms;
        let bound = terms.unsigned(bound, xlen);
        let above = terms.with_number(Primitive::Add, bound, 1);
        let common = terms.binary(Primitive::And, bound, above);
        let conditions = [
            terms.with_number(Primitive::Eq, common, 0),
            terms.binary(Primitive::Ult, register, above),
        ];
        conditions.into_iter().for_each(|condition| it.draft.assume(condition));
        it.known.insert(name, bound);
    }
    let condition = it.formula(&rule.condition, xlen)?;
    it.draft.assume(condition);
    it.draft.end_source();

    let ty = if rule.inner_type == InnerType::Kept { inner } else { ty };
    let mut pieces = Vec::new();
    for piece in &rule.pieces {
        let number = match piece {
            Piece::In(slot) if !source.wanted_in(*slot).is_constant() => {
                pieces.push(it.register(*slot));
                continue;
            }
            Piece::In(slot) => it.register(*slot),
            Piece::Computed(tree) => it.formula(tree, xlen)?,
        };
        let run = &mut it.draft.run;
        let cut = run.terms.signed(number, run.width_of(ty));
        pieces.push(run.terms.signed(cut, xlen));
    }
    let found = match rule.result {
        None => pieces[0],
        Some(op) => {
            let (value, fits) = it.apply(op, ty, &pieces)?;
            it.draft.claim(
                fits,
                "an operand of the result is an i32 that is not sign-extended",
                &[],
            );
            value
        }
    };
    it.draft.claim_same_value(expected, found);
    Ok(it.draft.finish())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fact {
    Bits,
    Bound,
    Zeros,
}

impl Fact {
    /// Whether `fact` says anything at all.
    fn is_known(self, run: &mut Run<'_, '_>, fact: Term) -> Term {
        match self {
            Fact::Bits => run.terms.with_number(Primitive::Ult, fact, run.word.into()),
            Fact::Bound => run.terms.with_number(Primitive::Ult, fact, 1 << (run.word - 1)),
            Fact::Zeros => run.terms.constant(1, 1),
        }
    }

    /// Whether `fact` is true of `register`.
    fn holds(self, run: &mut Run<'_, '_>, fact: Term, register: Term) -> Term {
        let (is_known, xlen) = (self.is_known(run, fact), run.xlen());
        let terms = &mut run.terms;
        let fact = terms.unsigned(fact, xlen);
        let holds = match self {
            Fact::Bits => {
                let above = terms.binary(Primitive::Lshr, register, fact);
                terms.with_number(Primitive::Eq, above, 0)
            }
            Fact::Bound => {
                let is_above = terms.binary(Primitive::Ult, fact, register);
                terms.not(is_above)
            }
            Fact::Zeros => {
                let by_mask = [1, 3, 7].map(|mask| {
                    let [said, is] = [fact, register].map(|value| {
                        let low = terms.with_number(Primitive::And, value, mask);
                        terms.with_number(Primitive::Eq, low, 0)
                    });
                    terms.implies(said, is)
                });
                terms.all(by_mask)
            }
        };
        terms.implies(is_known, holds)
    }

    fn goal<'a>(
        self,
        run: Run<'_, 'a>,
        rule: &FactRule<'a>,
        ty: Type,
    ) -> Result<Goal<'a>, Problem> {
        let (source, word) = (&rule.source, run.word);
        let mut it = Operands::new(run, rule.record, source, ty, ty)?;
        for operand in source.operands.iter().filter(|operand| !operand.wanted.is_constant()) {
            let (name, register) = (operand.name.unwrap_or_default(), it.register(operand.slot));
            let fact = it.draft.operand(format!("what is known of ${name}"), word);
            let run = &mut it.draft.run;
            let is_possible = match self {
                Fact::Bits if operand.wanted != Wanted::Bounded => {
                    run.terms.with_number(Primitive::Ult, fact, (word + 1).into())
                }
                _ => self.is_known(run, fact),
            };
            [is_possible, self.holds(run, fact, register)]
                .into_iter()
                .for_each(|given| it.draft.assume(given));
            it.known.insert(name, fact);
        }
        let value = it.matched(source.op, ty, Slot::Root)?;
        let condition = it.formula(&rule.condition, word)?;
        it.draft.assume(condition);
        it.draft.end_source();
        let fact = it.formula(&rule.fact, word)?;
        let holds = self.holds(&mut it.draft.run, fact, value);
        it.draft.claim(holds, "the source gives @, of which the rule says @", &[value, fact]);
        Ok(it.draft.finish())
    }
}
