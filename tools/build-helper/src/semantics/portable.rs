//! Makes the expansion of an intrinsic from the semantics of its instruction.

use std::collections::HashMap;

use super::primitive::{Primitive, ones};
use super::term::{Kind, Term, Terms};
use super::{Model, Run, Stated, WORD};
use crate::select::tree::{MOST_NODES, Tree, Typer};
use crate::select::{Spec, Type};
use crate::tablegen::Record;

/// An expansion that no `Expand` states.
pub(crate) struct Portable<'a> {
    /// The semantics that it is made from.
    pub record: Record<'a>,
    pub op: usize,
    pub ty: Type,
    pub inputs: Vec<&'a str>,
    pub result: Tree<'a>,
}

/// One for each overload of an `InstBuiltin` that has semantics without effects, unless it
/// `is_expanded` already.
pub(crate) fn expansions<'a>(
    spec: &Spec<'a>,
    model: &Model<'a>,
    is_expanded: impl Fn(usize, Type) -> bool,
) -> Vec<Portable<'a>> {
    let mut found = Vec::new();
    for (op, operation) in spec.operations.all.iter().enumerate() {
        let made_from = operation
            .record
            .get("MadeFrom")
            .and_then(|it| spec.isa.instruction(it.as_def()?.name()));
        let (Some(instruction), Some(stated)) = (made_from, model.of(operation.record)) else {
            continue;
        };
        for rv64 in [false, true] {
            let ty = Type::of_register(rv64);
            let exists =
                !rv64 || spec.isa.can_hold(&instruction.condition.and(&spec.xlen_is(true)));
            if !exists || operation.has_effect || is_expanded(op, ty) {
                continue;
            }
            let result = as_written(spec, stated, ty)
                .or_else(|| lowered(Run::new(spec, model, rv64, WORD), op, stated));
            let inputs = stated.inputs.clone();
            found.extend(result.map(|result| Portable {
                record: stated.record,
                op,
                ty,
                inputs,
                result,
            }));
        }
    }
    found
}

/// The semantics as they are, if they use only operations that every target has.
fn as_written<'a>(spec: &Spec<'a>, stated: &Stated<'a>, ty: Type) -> Option<Tree<'a>> {
    fn is_plain(spec: &Spec<'_>, tree: &Tree<'_>, inputs: &[&str]) -> bool {
        let is_plain_itself = match *tree {
            Tree::Leaf { name, .. } => inputs.contains(&name),
            Tree::Constant { .. } => true,
            Tree::Apply { op, .. } => {
                let it = &spec.operations.all[op];
                it.record.bit("Required").unwrap_or(false) && !it.reads_memory && !it.has_effect
            }
            Tree::Cast(..) | Tree::InOrder(_) => false,
        };
        is_plain_itself && tree.children().iter().all(|child| is_plain(spec, child, inputs))
    }
    let mut tree = Tree::read(spec, stated.record, "Body")
        .ok()
        .filter(|tree| is_plain(spec, tree, &stated.inputs))?;
    let names = stated.inputs.iter().map(|&name| (name, Some(ty))).collect();
    Typer { spec, owner: stated.record, register: None, names }.check(&mut tree, Some(ty)).ok()?;
    Some(tree)
}

fn lowered<'a>(mut run: Run<'_, 'a>, op: usize, stated: &Stated<'a>) -> Option<Tree<'a>> {
    let xlen = run.xlen();
    let inputs: Vec<_> = stated.inputs.iter().map(|_| run.terms.variable(xlen)).collect();
    let result = run.operation(op, xlen, &inputs).ok()??;
    let mut lowering = Lowering { spec: run.spec, terms: &run.terms, trees: HashMap::new() };
    for term in run.terms.parts(&[result], |_| false) {
        let tree = lowering.tree(term, &stated.inputs).filter(|tree| tree.size() <= MOST_NODES)?;
        lowering.trees.insert(term, tree);
    }
    lowering.trees.remove(&result).filter(|_| run.memory.stores.is_empty())
}

/// Holds each term in the narrowest integer type that has room, with zeros above it.
struct Lowering<'l, 'a> {
    spec: &'l Spec<'a>,
    terms: &'l Terms,
    trees: HashMap<Term, Tree<'a>>,
}

fn holder(width: u32) -> Option<(Type, u32)> {
    [(Type::I32, 32), (Type::I64, 64)].into_iter().find(|holder| width <= holder.1)
}

fn number<'a>(value: u128, ty: Type) -> Tree<'a> {
    Tree::Constant {
        value: if ty == Type::I32 { (value as i32).into() } else { value as i64 },
        ty: Some(ty),
    }
}

impl<'a> Lowering<'_, 'a> {
    fn apply<const N: usize>(
        &self,
        name: &str,
        ty: Type,
        operands: [Tree<'a>; N],
    ) -> Option<Tree<'a>> {
        Some(Tree::Apply {
            op: self.spec.operations.number(name)?,
            ty: Some(ty),
            operands: operands.into(),
        })
    }

    fn by(&self, name: &str, ty: Type, tree: Tree<'a>, amount: u32) -> Option<Tree<'a>> {
        self.apply(name, ty, [tree, number(amount.into(), ty)])
    }

    fn converted(&self, tree: Tree<'a>, from: Type, to: Type, widening: &str) -> Option<Tree<'a>> {
        match (from, to) {
            (Type::I32, Type::I64) => self.apply(widening, from, [tree]),
            (Type::I64, Type::I32) => self.apply("to_i32", from, [tree]),
            _ => Some(tree),
        }
    }

    fn unsigned(&self, term: Term, ty: Type) -> Option<Tree<'a>> {
        self.converted(self.trees[&term].clone(), holder(self.terms.width(term))?.0, ty, "zext_i64")
    }

    fn signed(&self, term: Term, ty: Type) -> Option<Tree<'a>> {
        let (own, room) = holder(self.terms.width(term))?;
        let spare = room - self.terms.width(term);
        let raised = self.by("shl", own, self.trees[&term].clone(), spare)?;
        self.converted(self.by("shr_s", own, raised, spare)?, own, ty, "sext_i64")
    }

    fn tree(&self, term: Term, inputs: &[&'a str]) -> Option<Tree<'a>> {
        use Primitive::*;
        let (node, (ty, room)) = (&self.terms[term], holder(self.terms.width(term))?);
        let primitive = match node.kind {
            Kind::Constant(value) => return Some(number(value, ty)),
            Kind::Variable(input) => {
                return Some(Tree::Leaf { name: inputs.get(input)?, kind: None });
            }
            Kind::Float(_) => return None,
            Kind::Apply(primitive) => primitive,
        };
        let (a, b) = (node.operands[0], node.operands[node.operands.len().min(2) - 1]);
        let own = holder(self.terms.width(a))?.0;
        let plain = |name, ty| self.apply(name, ty, [self.unsigned(a, ty)?, self.unsigned(b, ty)?]);
        let shifted = |name| {
            let is_in_range = self.by("lt_u", ty, self.unsigned(b, ty)?, node.width)?;
            self.apply("choose", ty, [is_in_range, plain(name, ty)?, number(0, ty)])
        };
        let unmasked = match primitive {
            And => return plain("and", ty),
            Or => return plain("or", ty),
            Xor => return plain("xor", ty),
            Eq => return plain("eq", own),
            Ult => return plain("lt_u", own),
            Slt => return self.apply("lt_s", own, [self.signed(a, own)?, self.signed(b, own)?]),
            Lshr => return shifted("shr_u"),
            If => {
                let operands = [0, 1, 2].map(|n| self.trees[&node.operands[n]].clone());
                return self.apply("choose", ty, operands);
            }
            Concat => {
                let high = self.by("shl", ty, self.unsigned(a, ty)?, self.terms.width(b))?;
                return self.apply("or", ty, [high, self.unsigned(b, ty)?]);
            }
            Add => plain("add", ty)?,
            Sub => plain("sub", ty)?,
            Mul => plain("mul", ty)?,
            Div => plain("div_u", ty)?,
            Shl => shifted("shl")?,
            Ashr => {
                let amount = self.by("min_u", ty, self.unsigned(b, ty)?, node.width - 1)?;
                self.apply("shr_s", ty, [self.signed(a, ty)?, amount])?
            }
            Extract(low) => self.converted(
                self.by("shr_u", own, self.unsigned(a, own)?, low)?,
                own,
                ty,
                "zext_i64",
            )?,
            SignExtend => self.signed(a, ty)?,
        };
        if node.width == room {
            Some(unmasked)
        } else {
            self.apply("and", ty, [unmasked, number(ones(node.width), ty)])
        }
    }
}
