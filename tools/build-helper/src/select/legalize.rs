//! The legalisation table, and the programs that its expansions become.

use std::collections::HashMap;

use super::Spec;
use super::constants::Leaf;
use super::operation::{Type, Typing};
use super::pattern::Rule;
use super::tree::{Tree, Typer};
use crate::isa::Condition;
use crate::rust::Ident;
use crate::semantics::Model;
use crate::semantics::portable::{self, Portable};
use crate::tablegen::Record;
use crate::{Diagnostic, Diagnostics};

/// Every program starts with this many operands on its stack, whether it has them or not.
pub(crate) const OPERANDS: usize = 3;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct RoutineCall {
    pub name: String,
    pub arity: usize,
    pub argument: Type,
    pub result: Type,
}

/// A step of a program for a stack of values.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Word {
    Local(usize),
    Constant(i32),
    Apply(usize, Type),
    Call(RoutineCall),
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Legal,
    Expand(Vec<Word>),
    Custom(String),
}

pub(crate) struct Action<'a> {
    pub record: Record<'a>,
    pub op: usize,
    pub ty: Type,
    pub condition: Condition,
    pub leaf: Option<Leaf>,
    pub kind: Kind,
    /// It is legal by a rule that has register pairs.
    pub has_pairs: bool,
}

/// The rows that the spec has records for, in the order written.
pub(crate) fn stated_rows<'a>(spec: &Spec<'a>, diagnostics: &mut Diagnostics) -> Vec<Action<'a>> {
    let rows = spec.records.derived_from("Legalization").into_iter();
    rows.filter_map(|row| diagnostics.check(read_row(spec, row))).collect()
}

/// The expansions that come from semantics, for the builtins that the `stated` rows leave without.
pub(crate) fn portable_expansions<'a>(
    spec: &Spec<'a>,
    model: &Model<'a>,
    stated: &[Action<'a>],
) -> Vec<Portable<'a>> {
    portable::expansions(spec, model, |op, ty| {
        stated.iter().any(|row| (row.op, row.ty) == (op, ty) && row.leaf.is_none())
    })
}

/// The rows in the order in which they are tried.
pub(crate) fn read_table<'a>(
    spec: &Spec<'a>,
    model: &Model<'a>,
    rules: &[Rule<'a>],
    diagnostics: &mut Diagnostics,
) -> Vec<Action<'a>> {
    let mut actions = stated_rows(spec, diagnostics);
    for Portable { record, op, ty, inputs, result } in portable_expansions(spec, model, &actions) {
        let program =
            Compiler::program(spec, record, &result, inputs.into_iter().zip(0..).collect());
        let (condition, kind) = (Condition::always(), diagnostics.check(program).map(Kind::Expand));
        actions.extend(kind.map(|kind| Action {
            record,
            op,
            ty,
            condition,
            leaf: None,
            kind,
            has_pairs: false,
        }));
    }
    for rule in rules.iter().filter(|rule| rule.is_general) {
        let has_pairs = rule.steps.pairs != 0;
        // The rules of one operation and type are adjacent.
        let is_same_operation =
            |row: &&mut Action<'_>| (row.op, row.ty, &row.kind) == (rule.op, rule.ty, &Kind::Legal);
        match actions
            .iter_mut()
            .rev()
            .take_while(is_same_operation)
            .find(|row| row.has_pairs == has_pairs)
        {
            Some(action) => action.condition = action.condition.or(&rule.condition),
            None => actions.push(Action {
                record: rule.record,
                op: rule.op,
                ty: rule.ty,
                condition: rule.condition.clone(),
                leaf: None,
                kind: Kind::Legal,
                has_pairs,
            }),
        }
    }
    let group = |action: &Action<'_>| match action.kind {
        _ if action.leaf.is_some() => 0,
        Kind::Legal => 2,
        _ if action.record.bit("Preferred").unwrap_or(false) => 1,
        _ => 3,
    };
    actions.sort_by_cached_key(|action| (action.op, action.ty, group(action)));
    actions
}

fn read_row<'a>(spec: &Spec<'a>, row: Record<'a>) -> Result<Action<'a>, Diagnostic> {
    let mut source = Tree::read(spec, row, "Source")?;
    let mut typer = Typer { spec, owner: row, register: None, names: HashMap::new() };
    typer.check(&mut source, None)?;
    let &Tree::Apply { op, ty: Some(ty), ref operands } = source.without_casts() else {
        return Err(row.error("the source must be an operation"));
    };
    let (mut leaf, mut locals) = (None, HashMap::new());
    for (position, operand) in operands.iter().enumerate() {
        let found = match *operand {
            Tree::Leaf { name, kind } => {
                locals.insert(name, position);
                kind.map(|kind| Leaf::of_kind(spec, kind, true)).transpose()?.flatten()
            }
            Tree::Constant { value, .. } => Some(Leaf::exactly(value, row)?),
            _ => {
                return Err(row
                    .error("the operands of the source must be names or constants")
                    .help("to match several operations, write a `Pat`"));
            }
        };
        if found.is_some() && position != 1 {
            return Err(row.error("only the second operand can be required to be a constant"));
        }
        leaf = leaf.or(found);
    }
    let operation = &spec.operations.all[op];
    let kind = if row.is_a("Expand") {
        let mut result = Tree::read(spec, row, "Result")?;
        typer.check(&mut result, operation.result.given(ty))?;
        Kind::Expand(Compiler::program(spec, row, &result, locals)?)
    } else if row.is_a("LibCall") {
        let name = Ident::new(row.string("Routine")?, row)?.as_str().to_owned();
        Kind::Expand(library_call(spec, name, operands.len(), ty, operation.result))
    } else {
        Kind::Custom(Ident::new(row.string("Hook")?, row)?.as_str().to_owned())
    };
    Ok(Action {
        record: row,
        op,
        ty,
        condition: spec.condition(row)?,
        leaf,
        kind,
        has_pairs: false,
    })
}

/// Routines take and give floats as their bits.
fn library_call(
    spec: &Spec<'_>,
    name: String,
    arity: usize,
    ty: Type,
    result: Typing,
) -> Vec<Word> {
    let result = result.given(ty).unwrap_or(Type::I32);
    let bits = |ty: Type| if ty.is_float() { ty.other_kind() } else { ty };
    let convert = |name, ty| spec.operations.number(name).map(|op| Word::Apply(op, ty));
    let mut program = Vec::new();
    for operand in 0..arity {
        program.push(Word::Local(operand));
        program.extend(convert("to_bits", ty).filter(|_| ty.is_float()));
    }
    program.push(Word::Call(RoutineCall { name, arity, argument: bits(ty), result: bits(result) }));
    program.extend(convert("from_bits", bits(result)).filter(|_| result.is_float()));
    program
}

/// Writes a tree in postfix. What it uses twice is computed first, and stays on the stack.
struct Compiler<'s, 'a> {
    spec: &'s Spec<'a>,
    row: Record<'a>,
    names: HashMap<&'a str, usize>,
    kept: HashMap<&'s Tree<'a>, usize>,
    program: Vec<Word>,
}

impl<'s, 'a> Compiler<'s, 'a> {
    fn program(
        spec: &'s Spec<'a>,
        row: Record<'a>,
        tree: &'s Tree<'a>,
        names: HashMap<&'a str, usize>,
    ) -> Result<Vec<Word>, Diagnostic> {
        let (mut uses, mut order) = (HashMap::new(), Vec::new());
        count_uses(tree, &mut uses, &mut order);
        let mut compiler = Compiler { spec, row, names, kept: HashMap::new(), program: Vec::new() };
        for shared in order.into_iter().filter(|tree| uses[tree] > 1) {
            compiler.push(shared)?;
            compiler.kept.insert(shared, OPERANDS + compiler.kept.len());
        }
        match tree {
            // What the earlier ones leave on the stack goes when the program ends.
            Tree::InOrder(items) => items.iter().try_for_each(|item| compiler.push(item))?,
            tree => compiler.push(tree)?,
        }
        Ok(compiler.program)
    }

    fn push(&mut self, tree: &'s Tree<'a>) -> Result<(), Diagnostic> {
        let tree = tree.without_casts();
        let word = match *tree {
            _ if let Some(&local) = self.kept.get(tree) => Word::Local(local),
            Tree::Leaf { name, .. } => match self.names.get(name) {
                Some(&local) => Word::Local(local),
                None => {
                    return Err(self
                        .row
                        .error(format!("`${name}` is not in the source"))
                        .did_you_mean(name, self.names.keys()));
                }
            },
            Tree::Constant { value, ty: Some(Type::I64) } if i32::try_from(value).is_err() => {
                self.program
                    .extend([Word::Constant(value as i32), Word::Constant((value >> 32) as i32)]);
                Word::Apply(self.spec.operations.number("pair").unwrap_or(0), Type::I32)
            }
            Tree::Constant { value, ty } if !ty.is_some_and(Type::is_float) => {
                Leaf::exactly(value, self.row).map(|_| Word::Constant(value as i32))?
            }
            Tree::Apply { op, ty: Some(ty), ref operands } => {
                operands.iter().try_for_each(|operand| self.push(operand))?;
                Word::Apply(op, ty)
            }
            _ => {
                return Err(self.row.error(
                    "an expansion cannot have float constants, or `in_order` below its top",
                ));
            }
        };
        self.program.push(word);
        Ok(())
    }
}

/// Counts the uses of each distinct operation, and lists them with operands first.
fn count_uses<'s, 'a>(
    tree: &'s Tree<'a>,
    uses: &mut HashMap<&'s Tree<'a>, usize>,
    order: &mut Vec<&'s Tree<'a>>,
) {
    let tree = tree.without_casts();
    if let Some(count) = uses.get_mut(tree) {
        *count += 1;
        return;
    }
    tree.children().iter().for_each(|child| count_uses(child, uses, order));
    // The builder shares narrower constants by itself.
    let is_wide = matches!(*tree, Tree::Constant { value, ty: Some(Type::I64) } if i32::try_from(value).is_err());
    if is_wide || matches!(tree, Tree::Apply { .. }) {
        uses.insert(tree, 1);
        order.push(tree);
    }
}

/// The rows of `op`, in a table that is sorted as [`read_table`] leaves it.
pub(crate) fn rows_of<'t, 'a>(actions: &'t [Action<'a>], op: usize) -> &'t [Action<'a>] {
    &actions
        [actions.partition_point(|row| row.op < op)..actions.partition_point(|row| row.op <= op)]
}
