//! Trees of operations, as the sources of patterns and both sides of expansions have them.

use std::collections::HashMap;

use super::Spec;
use super::operation::{COMPARISONS, Type, Typing};
use crate::Diagnostic;
use crate::tablegen::{Dag, DagArg, Record, Value};

/// How many nodes a tree may have once its `PatFrag`s are written out, and how deep those may nest.
pub(crate) const MOST_NODES: usize = 20_000;
const DEEPEST: usize = 100;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Tree<'a> {
    /// `kind:$name`. The kind is a type, a register class or a kind of constant.
    Leaf {
        name: &'a str,
        kind: Option<Record<'a>>,
    },
    Constant {
        value: i64,
        ty: Option<Type>,
    },
    /// `ty` is the type that it works on, once that is known.
    Apply {
        op: usize,
        ty: Option<Type>,
        operands: Vec<Tree<'a>>,
    },
    Cast(Type, Box<Tree<'a>>),
    /// Each in turn; the value is that of the last.
    InOrder(Vec<Tree<'a>>),
}

type Bindings<'a> = HashMap<&'a str, Tree<'a>>;

struct Reader<'s, 'a> {
    spec: &'s Spec<'a>,
    owner: Record<'a>,
    nodes: usize,
}

impl<'a> Tree<'a> {
    /// The dag in `field` of `owner`, with its fragments written out.
    pub(crate) fn read(
        spec: &Spec<'a>,
        owner: Record<'a>,
        field: &str,
    ) -> Result<Tree<'a>, Diagnostic> {
        Reader { spec, owner, nodes: 0 }.dag(&owner.dag(field)?, &HashMap::new(), 0)
    }

    pub(crate) fn children(&self) -> &[Tree<'a>] {
        match self {
            Tree::Apply { operands, .. } | Tree::InOrder(operands) => operands,
            Tree::Cast(_, inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    pub(crate) fn size(&self) -> usize {
        1 + self.children().iter().map(Tree::size).sum::<usize>()
    }

    pub(crate) fn without_casts(&self) -> &Tree<'a> {
        if let Tree::Cast(_, inner) = self { inner.without_casts() } else { self }
    }
}

impl<'a> Reader<'_, 'a> {
    fn dag(
        &mut self,
        dag: &Dag<'a>,
        bound: &Bindings<'a>,
        depth: usize,
    ) -> Result<Tree<'a>, Diagnostic> {
        if depth > DEEPEST || self.nodes > MOST_NODES {
            return Err(self.owner.error(format!(
                "this is over {DEEPEST} levels deep or has over {MOST_NODES} nodes"
            )));
        }
        let name = dag.operator_name();
        let mut operands = dag
            .args
            .iter()
            .map(|arg| self.argument(arg, bound, depth + 1))
            .collect::<Result<Vec<_>, _>>()?;
        let expect = |count: usize| match dag.args.len() == count {
            true => Ok(()),
            false => Err(self.owner.error(format!(
                "`{name}` takes {count} operands, but `{dag}` has {}",
                dag.args.len()
            ))),
        };
        if let Some(op) = self.spec.operations.number(name) {
            expect(self.spec.operations.all[op].operands.len())?;
            Ok(Tree::Apply { op, ty: None, operands })
        } else if let Some(ty) = Type::named(name) {
            expect(1)?;
            Ok(Tree::Cast(ty, Box::new(operands.remove(0))))
        } else if name == "same_type" {
            expect(1)?;
            Ok(operands.remove(0))
        } else if let Some(fragment) = dag.operator.filter(|operator| operator.is_a("PatFrag")) {
            let names = fragment.dag("Operands")?.args;
            expect(names.len())?;
            let bound =
                names.iter().map(|arg| arg.name.unwrap_or_default()).zip(operands).collect();
            self.dag(&fragment.dag("Fragment")?, &bound, depth + 1)
        } else if name == "in_order" && !operands.is_empty() {
            Ok(Tree::InOrder(operands))
        } else if let ("branch", [Tree::Apply { op: op @ ..COMPARISONS, operands, .. }]) =
            (name, operands.as_slice())
        {
            Ok(Tree::Apply { op: op + COMPARISONS, ty: None, operands: operands.clone() })
        } else {
            let known = self.spec.operations.all.iter().map(|op| op.record.name());
            Err(self
                .owner
                .error(format!("`{name}` is not an operation, a `PatFrag` or a type"))
                .did_you_mean(name, known))
        }
    }

    fn argument(
        &mut self,
        arg: &DagArg<'a>,
        bound: &Bindings<'a>,
        depth: usize,
    ) -> Result<Tree<'a>, Diagnostic> {
        self.nodes += 1;
        match (&arg.value, arg.name) {
            (Value::Dag(dag), _) => self.dag(dag, bound, depth),
            (_, Some(name)) if bound.contains_key(name) => {
                self.nodes += bound[name].size();
                Ok(bound[name].clone())
            }
            (Value::Unset, Some(name)) => Ok(Tree::Leaf { name, kind: None }),
            (Value::Def(kind), Some(name)) => Ok(Tree::Leaf { name, kind: Some(*kind) }),
            (value, _) => match value.as_int() {
                Some(value) => Ok(Tree::Constant { value, ty: None }),
                None => Err(self.owner.error(format!(
                    "`{arg}` is not a number, a dag or a named operand such as `GPR:$x`"
                ))),
            },
        }
    }
}

/// Works out the type of every node of a tree.
pub(crate) struct Typer<'s, 'a> {
    pub spec: &'s Spec<'a>,
    pub owner: Record<'a>,
    /// The type of an integer register, if the tree is for one width.
    pub register: Option<Type>,
    /// The names met so far. A pointer's type is `None`.
    pub names: HashMap<&'a str, Option<Type>>,
}

impl<'a> Typer<'_, 'a> {
    /// The type of `tree`, if that does not depend on where it is used.
    fn evident(&self, tree: &Tree<'a>) -> Option<Type> {
        match tree {
            Tree::Leaf { name, kind } => {
                self.names.get(name).copied().flatten().or_else(|| self.of_kind((*kind)?))
            }
            Tree::Constant { ty, .. } => *ty,
            Tree::Cast(ty, _) => Some(*ty),
            Tree::InOrder(items) => self.evident(items.last()?),
            Tree::Apply { op, operands, .. } => match self.spec.operations.all[*op].result {
                Typing::Fixed(ty) => Some(ty),
                result => result.given(self.works_on(*op, operands)?),
            },
        }
    }

    fn of_kind(&self, kind: Record<'a>) -> Option<Type> {
        if !kind.is_a("RegisterClass") {
            return Type::named(kind.name());
        }
        let held = *kind.defs("RegTypes").ok()?.first()?;
        Type::named(held.name()).or(self.register)
    }

    fn works_on(&self, op: usize, operands: &[Tree<'a>]) -> Option<Type> {
        let operation = &self.spec.operations.all[op];
        if let [only] = operation.types[..] {
            return Some(only);
        }
        operation
            .operands
            .iter()
            .zip(operands)
            .filter(|(typing, _)| **typing == Typing::Same)
            .find_map(|(_, tree)| self.evident(tree))
    }

    /// Fills in the types of `tree`, whose value must have the type `wanted` if that is given.
    pub(crate) fn check(
        &mut self,
        tree: &mut Tree<'a>,
        wanted: Option<Type>,
    ) -> Result<(), Diagnostic> {
        let found = self.evident(tree);
        if let (Some(found), Some(wanted)) = (found, wanted)
            && found != wanted
        {
            let what = match tree.without_casts() {
                Tree::Leaf { name, .. } => format!("`${name}`"),
                Tree::Apply { op, .. } => {
                    format!("the result of `{}`", self.spec.operations.name(*op))
                }
                _ => "a value".to_owned(),
            };
            return Err(self
                .owner
                .error(format!("{what} has type {found} where {wanted} is needed")));
        }
        match tree {
            Tree::Leaf { name, .. } => drop(self.names.entry(name).or_insert(found.or(wanted))),
            Tree::Constant { ty, .. } => *ty = wanted,
            Tree::Cast(ty, inner) => {
                let inner_type = self.evident(inner).unwrap_or(*ty);
                self.check(inner, Some(inner_type))?;
            }
            Tree::InOrder(items) => items.iter_mut().try_for_each(|item| self.check(item, None))?,
            Tree::Apply { op, ty, operands } => {
                let operation = &self.spec.operations.all[*op];
                let name = operation.record.name();
                let from_use = wanted
                    .filter(|_| operation.result == Typing::Same)
                    .or(self.register.filter(|_| operation.is_intrinsic));
                let Some(works_on) = self.works_on(*op, operands).or(from_use) else {
                    return Err(self
                        .owner
                        .error(format!("nothing says which type `{name}` works on"))
                        .help(format!("write `(i32 ({name} ...))`, or give an operand a type")));
                };
                if !operation.types.contains(&works_on) {
                    return Err(self
                        .owner
                        .error(format!("`{name}` does not work on type {works_on}")));
                }
                *ty = Some(works_on);
                for (typing, operand) in operation.operands.iter().zip(operands) {
                    self.check(operand, typing.given(works_on))?;
                }
            }
        }
        Ok(())
    }
}
