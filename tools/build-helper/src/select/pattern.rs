//! Reads a `Pat` into rules: the checks that match its source, and the instructions of its result.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Spec;
use super::constants::Leaf;
use super::operation::{Type, Typing};
use super::steps::{self, Steps};
use super::tree::{Tree, Typer};
use crate::Diagnostic;
use crate::isa::Condition;
use crate::tablegen::Record;

/// The library's matcher has eight slots: three, and two for each inner operation.
const MOST_INNER_OPERATIONS: usize = 2;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Test {
    Constant(Leaf),
    SameAs(usize),
    Inner(Type, usize),
}

/// A name of the source.
#[derive(Clone)]
pub(crate) struct Operand {
    pub slot: usize,
    pub ty: Option<Type>,
    /// What it must be, if it is a constant.
    pub leaf: Option<Leaf>,
}

#[derive(Clone)]
pub(crate) struct Rule<'a> {
    pub record: Record<'a>,
    pub op: usize,
    pub ty: Type,
    pub result: Option<Type>,
    pub condition: Condition,
    pub checks: Vec<(usize, Test)>,
    /// It takes the operation with any operands.
    pub is_general: bool,
    pub steps: Steps,
}

impl Rule<'_> {
    /// Rules that cover more come first, then shorter and narrower ones, then those that ask more
    /// of the target, so that an extension's pattern wins over the base's.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let inner = self.checks.iter().filter(|(_, test)| matches!(test, Test::Inner(..))).count();
        let breadths = self.checks.iter().filter_map(|(_, test)| {
            if let Test::Constant(leaf) = test { Some(leaf.breadth()) } else { None }
        });
        let demands = self
            .condition
            .terms
            .iter()
            .map(|term| (term.required | term.forbidden).count_ones())
            .min();
        let covers = Reverse((inner, self.checks.len()));
        (
            self.op,
            self.ty,
            covers,
            self.steps.list.len(),
            breadths.collect::<Vec<_>>(),
            Reverse(demands),
        )
    }
}

/// One rule for each register width and each order of commutative operands.
pub(crate) fn read<'a>(spec: &Spec<'a>, pat: Record<'a>) -> Result<Vec<Rule<'a>>, Diagnostic> {
    let source = Tree::read(spec, pat, "Source")?;
    let asked = spec.condition(pat)?.and(&steps::condition_of(spec, &pat.dag("Result")?));
    let mut rules: Vec<Rule> = Vec::new();
    let mut first_error = None;
    for rv64 in [false, true] {
        let condition = asked.and(&spec.xlen_is(rv64));
        if !spec.isa.can_hold(&condition) {
            continue;
        }
        match read_for_width(spec, pat, source.clone(), rv64, &condition) {
            Ok(found) => {
                for rule in found {
                    let same = |other: &&mut Rule| {
                        (other.ty, &other.checks, &other.steps)
                            == (rule.ty, &rule.checks, &rule.steps)
                    };
                    match rules.iter_mut().find(same) {
                        Some(twin) if rv64 && !spec.isa.implies(&twin.condition, &condition) => {
                            twin.condition = asked.clone()
                        }
                        Some(_) => {}
                        None => rules.push(rule),
                    }
                }
            }
            Err(error) => drop(first_error.get_or_insert(error)),
        }
    }
    match first_error {
        Some(error) => Err(error),
        None if rules.is_empty() => {
            Err(pat.error("this pattern can never fire: no target has all that it needs"))
        }
        None => Ok(rules),
    }
}

fn read_for_width<'a>(
    spec: &Spec<'a>,
    pat: Record<'a>,
    mut source: Tree<'a>,
    rv64: bool,
    condition: &Condition,
) -> Result<Vec<Rule<'a>>, Diagnostic> {
    let mut typer =
        Typer { spec, owner: pat, register: Some(Type::of_register(rv64)), names: HashMap::new() };
    typer.check(&mut source, None)?;
    let &Tree::Apply { op, ty: Some(ty), .. } = source.without_casts() else {
        return Err(pat.error("the source of a pattern must be an operation"));
    };
    let operation = &spec.operations.all[op];
    let result = if operation.result == Typing::Pointer {
        typer.register
    } else {
        operation.result.given(ty)
    };
    let is_wide = typer.names.values().chain([&result, &Some(ty)]).any(|&ty| ty == Some(Type::I64));
    if !rv64 && is_wide && !steps::takes_pairs(spec, &pat.dag("Result")?) {
        return Ok(Vec::new());
    }
    let mut rules = Vec::new();
    for variant in commuted(spec, source.without_casts()) {
        let mut matcher = Matcher {
            spec,
            pat,
            rv64,
            types: &typer.names,
            checks: Vec::new(),
            operands: HashMap::new(),
            inner: 0,
        };
        matcher.operands_of(&variant, 0)?;
        let is_general = matcher.checks.iter().all(|(slot, _)| operation.constants.contains(slot));
        let steps = steps::read(spec, pat, &matcher.operands, result, rv64)?;
        rules.push(Rule {
            record: pat,
            op,
            ty,
            result,
            condition: condition.clone(),
            checks: matcher.checks,
            is_general,
            steps,
        });
    }
    Ok(rules)
}

fn is_constant(tree: &Tree<'_>) -> bool {
    match tree.without_casts() {
        Tree::Leaf { kind: Some(kind), .. } => kind.is_a("ImmLeaf") || kind.is_a("Immediate"),
        tree => matches!(tree, Tree::Constant { .. }),
    }
}

/// `tree` with commutative operands in every order that can occur and matches something new.
fn commuted<'a>(spec: &Spec<'a>, tree: &Tree<'a>) -> Vec<Tree<'a>> {
    let Tree::Apply { op, ty, operands } = tree.without_casts() else { return vec![tree.clone()] };
    let mut lists: Vec<Vec<Tree>> = vec![Vec::new()];
    for operand in operands {
        let variants = commuted(spec, operand);
        let extend = |list: Vec<Tree<'a>>| {
            variants.iter().map(move |variant| [&list[..], std::slice::from_ref(variant)].concat())
        };
        lists = lists.into_iter().flat_map(extend).take(64).collect();
    }
    if let (true, [a, b]) = (spec.operations.all[*op].is_commutative, &operands[..]) {
        let swapped: Vec<_> =
            lists.iter().map(|list| vec![list[1].clone(), list[0].clone()]).collect();
        let is_inner = |tree: &Tree<'_>| matches!(tree.without_casts(), Tree::Apply { .. });
        // The builder puts a constant on the right.
        if is_constant(a) {
            lists = swapped;
        } else if !is_constant(b) && (is_inner(a) || is_inner(b)) {
            lists.extend(swapped);
        }
    }
    lists.into_iter().map(|operands| Tree::Apply { op: *op, ty: *ty, operands }).collect()
}

struct Matcher<'s, 'a> {
    spec: &'s Spec<'a>,
    pat: Record<'a>,
    rv64: bool,
    types: &'s HashMap<&'a str, Option<Type>>,
    checks: Vec<(usize, Test)>,
    operands: HashMap<&'a str, Operand>,
    inner: usize,
}

impl<'a> Matcher<'_, 'a> {
    fn operands_of(&mut self, tree: &Tree<'a>, first_slot: usize) -> Result<(), Diagnostic> {
        (first_slot..)
            .zip(tree.children())
            .try_for_each(|(slot, operand)| self.operand(operand.without_casts(), slot))
    }

    fn operand(&mut self, tree: &Tree<'a>, slot: usize) -> Result<(), Diagnostic> {
        match *tree {
            Tree::Leaf { name, .. } if self.operands.contains_key(name) => {
                self.checks.push((slot, Test::SameAs(self.operands[name].slot)))
            }
            Tree::Leaf { name, kind } => {
                let leaf = kind
                    .map(|kind| Leaf::of_kind(self.spec, kind, self.rv64))
                    .transpose()?
                    .flatten();
                self.checks.extend(leaf.clone().map(|leaf| (slot, Test::Constant(leaf))));
                self.operands.insert(
                    name,
                    Operand { slot, ty: self.types.get(name).copied().flatten(), leaf },
                );
            }
            Tree::Constant { value, .. } => {
                self.checks.push((slot, Test::Constant(Leaf::exactly(value, self.pat)?)))
            }
            Tree::Apply { op, ty: Some(ty), ref operands } => {
                let inner = &self.spec.operations.all[op];
                let name = inner.record.name();
                if inner.reads_memory
                    || inner.has_effect
                    || inner.is_intrinsic
                    || operands.len() > 2
                    || op > usize::from(u8::MAX)
                {
                    return Err(self
                        .pat
                        .error(format!("`{name}` can only be the root of a pattern")));
                } else if self.inner == MOST_INNER_OPERATIONS {
                    return Err(self.pat.error(format!(
                        "a pattern has at most {MOST_INNER_OPERATIONS} operations under its root"
                    )));
                }
                self.checks.push((slot, Test::Inner(ty, op)));
                self.inner += 1;
                self.operands_of(tree, 1 + 2 * self.inner)?;
            }
            _ => return Err(self.pat.error("a pattern's source cannot use `in_order`")),
        }
        Ok(())
    }
}
