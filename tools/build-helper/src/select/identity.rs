//! Reads the rules that the builder applies as it goes: identities, and rules for known facts.

use super::Spec;
use super::constants::Leaf;
use super::formula::WIDTH;
use super::operation::{Type, Typing};
use super::tree::Tree;
use crate::tablegen::Record;
use crate::{Diagnostic, Diagnostics};

/// What a rule asks of an operand.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Wanted {
    Anything,
    Bounded,
    Constant,
    Among(Leaf),
    Exactly(i64),
}

impl Wanted {
    pub(crate) fn is_constant(&self) -> bool {
        !matches!(self, Wanted::Anything | Wanted::Bounded)
    }
}

/// Where an operand is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Root(usize),
    /// Among the operands of the root's first operand.
    Inner(usize),
}

pub(crate) struct Operand<'a> {
    pub slot: Slot,
    pub name: Option<&'a str>,
    pub wanted: Wanted,
}

/// What a rule matches.
pub(crate) struct Source<'a> {
    pub op: usize,
    /// The operation that gives the first operand.
    pub inner: Option<usize>,
    /// The root's come first. The first with a name defines it.
    pub operands: Vec<Operand<'a>>,
    /// The type that both operations must work on, if the rule names one.
    pub only_on: Option<Type>,
}

/// An operand of an identity's result.
pub(crate) enum Piece<'a> {
    In(Slot),
    Computed(Tree<'a>),
}

/// How the type of an identity's inner operation bears on it. On RV64 it can differ from the root's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InnerType {
    Any,
    SameAsRoot,
    /// The result works on it.
    Kept,
}

pub(crate) struct Identity<'a> {
    pub record: Record<'a>,
    pub source: Source<'a>,
    pub condition: Tree<'a>,
    /// With none, the result is its one piece.
    pub result: Option<usize>,
    pub pieces: Vec<Piece<'a>>,
    pub inner_type: InnerType,
}

pub(crate) struct FactRule<'a> {
    pub record: Record<'a>,
    pub source: Source<'a>,
    pub condition: Tree<'a>,
    pub fact: Tree<'a>,
}

/// Each kind of rule, in the order written.
pub(crate) struct Algebra<'a> {
    pub identities: Vec<Identity<'a>>,
    pub bits: Vec<FactRule<'a>>,
    pub bounds: Vec<FactRule<'a>>,
    pub zeros: Vec<FactRule<'a>>,
}

impl<'a> Algebra<'a> {
    pub(crate) fn read(spec: &Spec<'a>, diagnostics: &mut Diagnostics) -> Algebra<'a> {
        let records = |class| spec.records.derived_from(class).into_iter();
        let [bits, bounds, zeros] = ["KnownBits", "KnownBound", "KnownZeros"].map(|class| {
            records(class).filter_map(|it| diagnostics.check(FactRule::read(spec, it))).collect()
        });
        let identities =
            records("Identity").filter_map(|it| diagnostics.check(Identity::read(spec, it)));
        Algebra { identities: identities.collect(), bits, bounds, zeros }
    }
}

/// Whether the builder can make `op` from integers alone, and drop it if it is unused.
fn is_plain(spec: &Spec<'_>, op: usize) -> bool {
    let it = &spec.operations.all[op];
    let is_integer = |typing: &Typing| typing.given(Type::I32).is_some_and(|ty| !ty.is_float());
    !(it.reads_memory || it.has_effect || it.is_intrinsic || it.is_optional || it.is_branch)
        && it.types.iter().any(|ty| !ty.is_float())
        && it.operands.iter().chain([&it.result]).all(is_integer)
}

impl<'a> Source<'a> {
    fn read(spec: &Spec<'a>, rule: Record<'a>, tree: &Tree<'a>) -> Result<Source<'a>, Diagnostic> {
        let op = match *tree.without_casts() {
            Tree::Apply { op, .. } if is_plain(spec, op) => op,
            _ => {
                return Err(rule.error("the source must be an operation that computes on integers"));
            }
        };
        let mut source = Source { op, inner: None, operands: Vec::new(), only_on: None };
        let operands = tree.without_casts().children();
        let mut trees: Vec<_> = (0..).map(Slot::Root).zip(operands).collect();
        if let Some(Tree::Apply { op, operands, .. }) = operands.first().map(Tree::without_casts) {
            if operands.len() > 2 || !(is_plain(spec, *op) || spec.operations.all[*op].reads_memory)
            {
                let name = spec.operations.name(*op);
                return Err(rule.error(format!("`{name}` cannot be an operand in this rule")));
            }
            source.inner = Some(*op);
            trees.remove(0);
            trees.extend((0..).map(Slot::Inner).zip(operands));
        }
        for (slot, tree) in trees {
            let (name, wanted) = match *tree.without_casts() {
                Tree::Leaf { name: WIDTH, .. } => {
                    return Err(rule.error("`$width` cannot name an operand"));
                }
                Tree::Leaf { name, kind: None } => (Some(name), Wanted::Anything),
                Tree::Leaf { name, kind: Some(kind) } => {
                    (Some(name), source.wanted(spec, rule, kind)?)
                }
                Tree::Constant { value, .. } if i32::try_from(value).is_ok() => {
                    (None, Wanted::Exactly(value))
                }
                Tree::Constant { value, .. } => {
                    return Err(rule.error(format!("{value} is not a signed 32-bit number")));
                }
                _ => return Err(rule.error("only the root's first operand can be an operation")),
            };
            source.operands.push(Operand { slot, name, wanted });
        }
        let is_constant = |n| source.wanted_in(Slot::Root(n)).is_constant();
        if is_constant(0) && spec.operations.all[op].is_commutative {
            return Err(rule.error("this rule can never apply: the builder puts a constant second"));
        }
        Ok(source)
    }

    fn wanted(
        &mut self,
        spec: &Spec<'a>,
        rule: Record<'a>,
        kind: Record<'a>,
    ) -> Result<Wanted, Diagnostic> {
        Ok(match (kind.name(), Type::named(kind.name())) {
            ("bounded_value", _) => Wanted::Bounded,
            ("known_constant", _) => Wanted::Constant,
            (_, Some(ty)) if !ty.is_float() && self.only_on.is_none_or(|other| other == ty) => {
                self.only_on = Some(ty);
                Wanted::Anything
            }
            _ => Wanted::Among(Leaf::of_kind(spec, kind, true)?.ok_or_else(|| {
                rule.error(format!("an operand of this rule cannot be a `{kind}`"))
            })?),
        })
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Operand<'a>> {
        self.operands.iter().find(|operand| operand.name == Some(name))
    }

    pub(crate) fn wanted_in(&self, slot: Slot) -> &Wanted {
        let operand = self.operands.iter().find(|operand| operand.slot == slot);
        operand.map_or(&Wanted::Anything, |operand| &operand.wanted)
    }

    /// Whether `tree` has only numbers and the names of constants.
    fn is_formula(&self, tree: &Tree<'_>) -> bool {
        match *tree {
            Tree::Leaf { name, .. } => {
                name == WIDTH || self.named(name).is_some_and(|it| it.wanted.is_constant())
            }
            _ => tree.children().iter().all(|child| self.is_formula(child)),
        }
    }
}

/// `tree` without the kinds and the casts that only a source needs.
fn bare<'a>(tree: &Tree<'a>) -> Tree<'a> {
    match tree.without_casts() {
        &Tree::Leaf { name, .. } => Tree::Leaf { name, kind: None },
        Tree::Apply { op, operands, .. } => {
            Tree::Apply { op: *op, ty: None, operands: operands.iter().map(bare).collect() }
        }
        other => other.clone(),
    }
}

impl<'a> Identity<'a> {
    fn read(spec: &Spec<'a>, record: Record<'a>) -> Result<Identity<'a>, Diagnostic> {
        let matched = Tree::read(spec, record, "Source")?;
        let source = Source::read(spec, record, &matched)?;
        let has_constant = match spec.operations.all[source.op].operands.len() {
            2 => source.wanted_in(Slot::Root(1)).is_constant(),
            count => count == 1,
        };
        let is_misplaced = |it: &Operand<'_>| {
            it.wanted == Wanted::Bounded && (it.slot != Slot::Root(0) || !has_constant)
        };
        if source.operands.iter().any(is_misplaced) {
            return Err(record.error(
                "a `bounded_value` must be the first operand, and any second one a constant",
            ));
        }
        let first = matched.without_casts().children().first().map(bare);
        let piece = |tree: &Tree<'a>| match *tree {
            _ if first.as_ref() == Some(tree) => Some(Piece::In(Slot::Root(0))),
            Tree::Leaf { name, .. } if name != WIDTH => Some(Piece::In(source.named(name)?.slot)),
            _ => source.is_formula(tree).then(|| Piece::Computed(tree.clone())),
        };
        let tree = bare(&Tree::read(spec, record, "Result")?);
        let (result, pieces) = match (piece(&tree), &tree) {
            (Some(piece), _) => (None, Some(vec![piece])),
            (None, Tree::Apply { op, operands, .. })
                if operands.len() <= 2 && is_plain(spec, *op) =>
            {
                (Some(*op), operands.iter().map(piece).collect())
            }
            _ => (None, None),
        };
        let pieces: Vec<Piece<'_>> = pieces.ok_or_else(|| {
            record
                .error(
                    "the result of an identity must be an operand, or one operation on two at most",
                )
                .note("an operand is a name from the source, or a formula of its constants")
                .help("to make several operations, write an `Expand`")
        })?;
        if let Some(operation) = result.map(|op| &spec.operations.all[op]) {
            let is_everywhere = operation.record.bit("Required")?
                && operation.record.defs("Predicates")?.is_empty();
            let is_kept_legal = record.bit("OnlyIfLegal")? && source.only_on.is_some();
            let is_met =
                |ty: &&Type| !ty.is_float() && source.only_on.is_none_or(|only| only == **ty);
            let mut types = spec.operations.all[source.op].types.iter().filter(is_met);
            if !(is_everywhere || is_kept_legal) || !types.all(|ty| operation.types.contains(ty)) {
                return Err(record
                    .error(format!(
                        "not every target has `{}` on each type that this rule is for",
                        operation.record
                    ))
                    .help("give an operand a type, and set `OnlyIfLegal`"));
            }
        }
        let is_inner = |piece: &Piece<'_>| matches!(piece, Piece::In(Slot::Inner(_)));
        let inner_type = match source.inner.map(|inner| &spec.operations.all[inner]) {
            Some(inner) if inner.reads_memory && pieces.iter().any(is_inner) => {
                return Err(record.error("the result cannot use the operands of a load"));
            }
            Some(inner)
                if inner.result != Typing::Same
                    && result.is_some()
                    && pieces.iter().all(is_inner) =>
            {
                InnerType::Kept
            }
            Some(_) if pieces.iter().any(is_inner) => InnerType::SameAsRoot,
            _ => InnerType::Any,
        };
        let condition = Tree::read(spec, record, "Condition")?;
        Ok(Identity { record, source, condition, result, pieces, inner_type })
    }
}

impl<'a> FactRule<'a> {
    fn read(spec: &Spec<'a>, record: Record<'a>) -> Result<FactRule<'a>, Diagnostic> {
        let source = Source::read(spec, record, &Tree::read(spec, record, "Source")?)?;
        let is_allowed = |it: &Operand<'_>| {
            let is_repeated =
                it.name.and_then(|name| source.named(name)).is_some_and(|own| own.slot != it.slot);
            !is_repeated
                && match (it.slot, &it.wanted) {
                    (Slot::Root(0), Wanted::Bounded) => record.is_a("KnownBits"),
                    (Slot::Root(1), Wanted::Among(leaf)) => {
                        record.is_a("KnownZeros") || leaf.small_range().is_some()
                    }
                    (slot, wanted) => {
                        matches!(slot, Slot::Root(0 | 1)) && *wanted == Wanted::Anything
                    }
                }
        };
        if source.inner.is_some()
            || source.only_on.is_some()
            || !source.operands.iter().all(is_allowed)
        {
            return Err(record
                .error(
                    "the source of this rule must be one operation on one or two different names",
                )
                .note(
                    "the second may be a kind of constant: within 12 bits, except in `KnownZeros`",
                )
                .note("in `KnownBits` the first may be a `bounded_value`"));
        }
        let tree = |field| Tree::read(spec, record, field);
        Ok(FactRule { record, source, condition: tree("Condition")?, fact: tree("Result")? })
    }
}
