//! The goals of patterns and expansions: the result does what the source does.

use std::collections::HashMap;

use super::goal::{Draft, Goal};
use super::instructions::Sequence;
use super::{Category, Instance, Rule, widths};
use crate::select::constants::Leaf;
use crate::select::legalize::Action;
use crate::select::tree::{Tree, Typer};
use crate::select::{Spec, Type, Typing, pattern};
use crate::semantics::portable::Portable;
use crate::semantics::term::Term;
use crate::semantics::{Problem, Run};
use crate::tablegen::Record;

/// `variants` are what one `Pat` has become.
pub(super) fn pattern<'m, 'a>(spec: &Spec<'a>, variants: &[pattern::Rule<'a>]) -> Rule<'m, 'a> {
    let (record, op) = (variants[0].record, variants[0].op);
    let condition =
        variants.iter().fold(variants[0].condition.clone(), |any, it| any.or(&it.condition));
    let instance = |rv64| Instance {
        rv64,
        detail: String::new(),
        make: Box::new(move |run| pattern_goal(run, record)),
    };
    let is_builtin = spec.operations.all[op].is_intrinsic;
    let category = if is_builtin { Category::BuiltinPattern } else { Category::Pattern };
    Rule {
        record,
        category,
        instances: Ok(widths(spec, &condition).into_iter().map(instance).collect()),
    }
}

pub(super) fn row<'m, 'a>(spec: &Spec<'a>, row: &Action<'a>) -> Rule<'m, 'a> {
    let record = row.record;
    if !record.is_a("Expand") {
        let reason = if record.is_a("LibCall") {
            "it calls a routine"
        } else {
            "it runs code in the builder"
        };
        return Rule { record, category: Category::CallOrHook, instances: Err(reason) };
    }
    let instance = |rv64| Instance {
        rv64,
        detail: String::new(),
        make: Box::new(move |run| row_goal(run, record)),
    };
    let is_builtin = spec.operations.all[row.op].is_intrinsic;
    let category = if is_builtin { Category::PortableBuiltin } else { Category::Expansion };
    Rule {
        record,
        category,
        instances: Ok(widths(spec, &row.condition).into_iter().map(instance).collect()),
    }
}

pub(super) fn portable<'m, 'a>(portable: &'m Portable<'a>) -> Rule<'m, 'a> {
    let instance = |rv64| Instance {
        rv64,
        detail: format!(" as the portable builtin for {}", portable.ty),
        make: Box::new(move |run| {
            let operands =
                portable.inputs.iter().map(|&name| Tree::Leaf { name, kind: None }).collect();
            let source = Tree::Apply { op: portable.op, ty: Some(portable.ty), operands };
            expansion_goal(run, portable.record, &source, &portable.result)
        }),
    };
    Rule {
        record: portable.record,
        category: Category::PortableBuiltin,
        instances: Ok([false, true].map(instance).into()),
    }
}

/// Turns the typed trees of one rule into terms.
pub(super) struct Trees<'m, 'a> {
    pub draft: Draft<'m, 'a>,
    pub record: Record<'a>,
    pub names: HashMap<&'a str, Term>,
    /// Those of the names that are constants, with the 32 bits of each.
    pub constants: HashMap<&'a str, Term>,
}

impl<'m, 'a> Trees<'m, 'a> {
    fn new(run: Run<'m, 'a>, record: Record<'a>) -> Trees<'m, 'a> {
        Trees { draft: Draft::new(run), record, names: HashMap::new(), constants: HashMap::new() }
    }

    /// The value of a source, whose names become operands. `width` is the one that its place has.
    fn source(&mut self, tree: &Tree<'a>, width: u32) -> Result<Option<Term>, Problem> {
        let spec = self.draft.run.spec;
        let term = match *tree.without_casts() {
            Tree::Leaf { name, .. } if let Some(&term) = self.names.get(name) => term,
            Tree::Leaf { name, kind } => {
                let leaf = kind
                    .map(|kind| Leaf::of_kind(spec, kind, self.draft.run.rv64))
                    .transpose()?
                    .flatten();
                let term = match leaf {
                    None => self.draft.operand(format!("${name}"), width),
                    Some(leaf) => {
                        let value = self.draft.member(format!("${name}"), &leaf)?;
                        self.constants.insert(name, value);
                        if leaf.condition.is_some() && self.record.is_a("Expand") {
                            self.draft.cases = Some((value, leaf.near_two_powers()));
                        }
                        self.draft.run.terms.signed(value, width)
                    }
                };
                self.names.insert(name, term);
                term
            }
            // The builder compares the sign extension of 32 bits.
            Tree::Constant { value, .. } => self.draft.number((value as i32).into(), width),
            ref tree => return self.apply(tree, Self::source),
        };
        Ok(Some(self.draft.run.terms.signed(term, width)))
    }

    fn apply(
        &mut self,
        tree: &Tree<'a>,
        operand: fn(&mut Self, &Tree<'a>, u32) -> Result<Option<Term>, Problem>,
    ) -> Result<Option<Term>, Problem> {
        let &Tree::Apply { op, ty: Some(ty), ref operands } = tree else {
            return Err(self.record.error("this must be an operation").into());
        };
        let operation = &self.draft.run.spec.operations.all[op];
        let own = self.draft.run.width_of(ty);
        let mut terms = Vec::new();
        for (&typing, tree) in operation.operands.iter().zip(operands) {
            let width = self.draft.run.width_by(typing, own).unwrap_or(own);
            let is_stored =
                typing == Typing::Same && operation.record.is_a("StoreOp") && self.draft.run.rv64;
            // A store reads only the low bits, so they need not be those of an `i32`.
            let term = operand(self, if is_stored { tree.without_casts() } else { tree }, width)?;
            let term = term.ok_or_else(|| self.record.error("an operand has no value"))?;
            terms.push(self.draft.run.terms.signed(term, width));
        }
        if operation.is_branch {
            let test = self.draft.run.spec.operations.number(operation.record.name()).unwrap_or(op);
            let holds = self.draft.value_of(test, own, &terms)?;
            return Ok(Some(self.draft.run.terms.truth(holds)));
        }
        self.draft.run.operation(op, own, &terms)
    }

    /// The value of the result of an expansion, in the width that it has by itself.
    fn result(&mut self, tree: &Tree<'a>, width: u32) -> Result<Option<Term>, Problem> {
        Ok(Some(match *tree {
            Tree::Leaf { name, .. } => self.names[name],
            Tree::Constant { value, ty: Some(Type::I64) } => {
                self.draft.number(value, 2 * self.draft.run.word)
            }
            Tree::Constant { value, .. } => self.draft.number((value as i32).into(), width),
            Tree::Cast(ty, ref inner) => {
                let to = self.draft.run.width_of(ty);
                let Some(term) = self.result(inner, to)? else { return Ok(None) };
                if self.draft.run.terms.width(term) != to
                    && !self.draft.run.rv64
                    && !self.is_constant(inner)
                {
                    let error = self.record.error(format!(
                        "on RV32 only a constant can be taken as an {ty} like this"
                    ));
                    return Err(error.help("use `sext_i64` or `to_i32`").into());
                }
                let fits = self.draft.fits(term, to);
                self.draft.claim(
                    fits,
                    "the result takes @ as an i32, but that is not sign-extended",
                    &[term],
                );
                self.draft.run.terms.signed(term, to)
            }
            Tree::InOrder(ref items) => {
                return items.iter().try_fold(None, |_, item| self.result(item, width));
            }
            Tree::Apply { .. } => return self.apply(tree, Self::result),
        }))
    }

    fn is_constant(&self, tree: &Tree<'_>) -> bool {
        match tree {
            Tree::Leaf { name, .. } => self.constants.contains_key(name),
            _ => tree.children().iter().all(|child| self.is_constant(child)),
        }
    }
}

fn row_goal<'a>(run: Run<'_, 'a>, record: Record<'a>) -> Result<Goal<'a>, Problem> {
    let spec = run.spec;
    let (mut source, mut result) =
        (Tree::read(spec, record, "Source")?, Tree::read(spec, record, "Result")?);
    let mut typer = Typer { spec, owner: record, register: None, names: HashMap::new() };
    typer.check(&mut source, None)?;
    if let &Tree::Apply { op, ty: Some(ty), .. } = source.without_casts() {
        typer.check(&mut result, spec.operations.all[op].result.given(ty))?;
    }
    expansion_goal(run, record, &source, &result)
}

fn expansion_goal<'a>(
    run: Run<'_, 'a>,
    record: Record<'a>,
    source: &Tree<'a>,
    result: &Tree<'a>,
) -> Result<Goal<'a>, Problem> {
    let (xlen, mut trees) = (run.xlen(), Trees::new(run, record));
    let expected = trees.source(source, xlen)?;
    let ending = trees.draft.end_source();
    let width = expected.map_or(xlen, |term| trees.draft.run.terms.width(term));
    let found = trees.result(result, width)?;
    let mut draft = trees.draft;
    if let Some(expected) = expected {
        let found =
            found.ok_or_else(|| record.error("the source has a value, but the result has none"))?;
        let found = draft.run.terms.signed(found, width);
        draft.claim_same_value(expected, found);
    }
    draft.claim_same_memory(ending, None);
    Ok(draft.finish())
}

fn pattern_goal<'a>(run: Run<'_, 'a>, record: Record<'a>) -> Result<Goal<'a>, Problem> {
    let mut source = Tree::read(run.spec, record, "Source")?;
    let register = Some(Type::of_register(run.rv64));
    Typer { spec: run.spec, owner: record, register, names: HashMap::new() }
        .check(&mut source, None)?;
    let is_branch = matches!(*source.without_casts(), Tree::Apply { op, .. } if run.spec.operations.all[op].is_branch);
    let (xlen, mut trees) = (run.xlen(), Trees::new(run, record));
    let expected = trees.source(&source, xlen)?;
    let ending = trees.draft.end_source();

    let mut sequence = Sequence::new(trees);
    let found = sequence.run(&record.dag("Result")?)?;
    let is_spare = sequence.claim_registers_kept(ending.probe);
    let (leaves, mut draft) = (sequence.leaves, sequence.trees.draft);
    if let (true, Some(expected)) = (is_branch, expected) {
        draft.claim_equal(
            expected,
            leaves,
            "the comparison gives @, but whether the result branches is @",
        );
    } else {
        let stays = draft.run.terms.not(leaves);
        draft.claim(stays, "the result branches away", &[]);
        if let Some((expected, found)) = expected.zip(found) {
            // This is where an `i32` must be sign-extended in its register.
            let terms = &mut draft.run.terms;
            let expected = terms.signed(expected, terms.width(found));
            draft.claim_same_value(expected, found);
        }
    }
    draft.claim_same_memory(ending, is_spare);
    Ok(draft.finish())
}
