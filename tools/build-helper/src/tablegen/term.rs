//! Values and unevaluated expressions. Terms are immutable and cheap to clone.
//!
//! Invariant (bounded): `eval` makes every compound term and checks its [`Shape`] against the
//! limits, so code that walks a term may recurse.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::operator::Operator;
use super::store::{RecordId, Symbol};
use super::types::Type;
use crate::source::Span;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Unset,
    Bit(bool),
    Int(i64),
    String(Arc<str>, Quoting),
    Def(RecordId),
    /// Least significant first.
    Bits(Arc<Sequence>),
    List(Arc<Sequence>),
    Dag(Arc<DagTerm>),
    Expr(Arc<Expr>),
}

/// How a string was written, which shows only when it is printed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Quoting {
    Plain,
    Code,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Sequence {
    pub items: Vec<Term>,
    pub ty: Type,
    pub shape: Shape,
}

/// The operator is item 0 and has name 0; the arguments follow.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct DagTerm {
    pub items: Vec<Term>,
    pub names: Vec<Option<Arc<str>>>,
    pub shape: Shape,
}

/// Something that cannot be evaluated yet.
pub(super) struct Expr {
    pub kind: ExprKind,
    pub operands: Vec<Term>,
    pub ty: Type,
    pub span: Span,
    pub shape: Shape,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum ExprKind {
    /// A field, a template argument or an iteration variable.
    Variable(Symbol),
    /// The name of an anonymous `def` or `defm`. It is provisional, because a `def` in a loop needs
    /// a new name each time round.
    AnonymousName(Symbol),
    /// `operand{index}`.
    Bit(u32),
    /// `operand.field`.
    Field(Symbol),
    /// `Class<operands>`, with one slot for each operand.
    Instance(RecordId, Arc<[Slot]>),
    /// The type is the one in angle brackets, or `Type::Unset`.
    Operator(Operator, Type),
}

/// Which template argument a value is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub index: usize,
    /// `llvm-tblgen` makes two records for `C<1>` and `C<x = 1>`.
    pub by_name: bool,
}

/// Facts about a whole term, kept so that asking for them takes constant time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    /// It holds no [`Expr`].
    pub concrete: bool,
    pub depth: usize,
    pub size: usize,
}

/// A string counts as one part of a value for each this many bytes.
pub(super) const BYTES_PER_PART: usize = 16;

impl Shape {
    pub const LEAF: Shape = Shape { concrete: true, depth: 0, size: 1 };

    /// The shape of a term that holds `items`.
    pub fn around(items: &[Term]) -> Shape {
        let mut whole = Shape { concrete: true, depth: 1, size: 1 };
        let mut previous = &Term::Unset;
        for item in items {
            let part = item.shape();
            whole.concrete &= part.concrete;
            if part.depth >= whole.depth {
                whole.depth = part.depth + 1;
            }
            let repeated = !part.concrete && item.is_bit_of_same_value(previous);
            whole.size = whole.size.saturating_add(if repeated { 1 } else { part.size });
            previous = item;
        }
        whole
    }
}

impl Term {
    pub fn string(text: impl Into<Arc<str>>) -> Term {
        Term::String(text.into(), Quoting::Plain)
    }

    pub fn variable(name: Symbol, ty: Type, span: &Span) -> Term {
        Term::leaf(ExprKind::Variable(name), ty, span)
    }

    pub fn leaf(kind: ExprKind, ty: Type, span: &Span) -> Term {
        let shape = Shape { concrete: false, ..Shape::LEAF };
        Term::Expr(Arc::new(Expr { kind, operands: Vec::new(), ty, span: span.clone(), shape }))
    }

    pub fn shape(&self) -> Shape {
        match self {
            Term::Bits(sequence) | Term::List(sequence) => sequence.shape,
            Term::Dag(dag) => dag.shape,
            Term::Expr(expr) => expr.shape,
            Term::String(text, _) => Shape { size: 1 + text.len() / BYTES_PER_PART, ..Shape::LEAF },
            _ => Shape::LEAF,
        }
    }

    pub fn is_concrete(&self) -> bool {
        match self {
            Term::Bits(sequence) | Term::List(sequence) => sequence.shape.concrete,
            Term::Dag(dag) => dag.shape.concrete,
            Term::Expr(_) => false,
            _ => true,
        }
    }

    pub fn children(&self) -> &[Term] {
        match self {
            Term::Bits(sequence) | Term::List(sequence) => &sequence.items,
            Term::Dag(dag) => &dag.items,
            Term::Expr(expr) => &expr.operands,
            _ => &[],
        }
    }

    /// The number in an `int`, a `bit`, or `bits` that are all known.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Term::Int(number) => Some(*number),
            Term::Bit(bit) => Some(i64::from(*bit)),
            Term::Bits(bits) => bits.items.iter().rev().try_fold(0, |high, bit| match bit {
                Term::Bit(bit) if high >= 0 => Some(high << 1 | i64::from(*bit)),
                _ => None,
            }),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Term::String(text, _) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Term]> {
        if let Term::List(list) = self { Some(&list.items) } else { None }
    }

    pub fn as_dag(&self) -> Option<&DagTerm> {
        if let Term::Dag(dag) = self { Some(dag) } else { None }
    }

    pub fn as_variable(&self) -> Option<Symbol> {
        let Term::Expr(expr) = self else { return None };
        if let ExprKind::Variable(name) = expr.kind { Some(name) } else { None }
    }

    /// The two parts of `value{index}`.
    pub fn as_bit_of(&self) -> Option<(&Term, u32)> {
        let Term::Expr(expr) = self else { return None };
        if let ExprKind::Bit(index) = expr.kind { Some((&expr.operands[0], index)) } else { None }
    }

    /// Whether both pick bits from the very same expression, which then needs only one visit.
    pub fn is_bit_of_same_value(&self, other: &Term) -> bool {
        match (self.as_bit_of(), other.as_bit_of()) {
            (Some((Term::Expr(ours), _)), Some((Term::Expr(theirs), _))) => {
                Arc::ptr_eq(ours, theirs)
            }
            _ => false,
        }
    }

    /// Whether `test` holds for a variable that no operator within the term binds.
    pub fn has_free_variable(&self, test: &dyn Fn(Symbol) -> bool) -> bool {
        if self.is_concrete() {
            return false;
        }
        let children = self.children();
        let mut binders: &[usize] = &[];
        if let Term::Expr(expr) = self {
            match expr.kind {
                ExprKind::Variable(name) | ExprKind::AnonymousName(name) => return test(name),
                ExprKind::Operator(operator, _) => binders = operator.binders(),
                _ => {}
            }
        }
        let free =
            |name| binders.iter().all(|&at| children[at].as_variable() != Some(name)) && test(name);
        children.iter().enumerate().any(|(at, child)| {
            let repeated = at > 0 && child.is_bit_of_same_value(&children[at - 1]);
            !repeated && child.has_free_variable(if binders.is_empty() { test } else { &free })
        })
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        self.kind == other.kind && self.ty == other.ty && self.operands == other.operands
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}
