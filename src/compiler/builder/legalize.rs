//! Turns any operation into records that the target has patterns for, as the spec's
//! legalisation table says.

mod expand;

use super::Builder;
use crate::Type;
use crate::compiler::Error;
use crate::compiler::record::{Op, Ref, type_from_bits};
use crate::compiler::tables::actions::ActionKind;
use crate::compiler::tables::{Code, HAS_PAIR_RULES, Leaf, Predicate, leaf_matches};

/// An operation that is not in the list yet. Operands that it does not have are `Ref::ZERO`.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub op: Op,
    pub ty: Type,
    pub a: Ref,
    pub b: Ref,
    pub c: Ref,
}

impl Node {
    #[inline(always)]
    pub(super) fn new(op: Op, ty: Type, a: Ref, b: Ref) -> Node {
        Node { op, ty, a, b, c: Ref::ZERO }
    }
}

enum Outcome {
    Done(Ref),
    /// The node's operands go to this program.
    Expand(&'static [Code]),
}

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn apply2(&mut self, op: Op, ty: Type, a: Ref, b: Ref) -> Ref {
        self.apply3(op, ty, a, b, Ref::ZERO)
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, node: &mut Node) -> Ref {
        self.apply3(node.op, node.ty, node.a, node.b, node.c)
    }

    #[inline(never)]
    pub(super) fn apply3(&mut self, op: Op, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        self.legalize_and_expand(&mut Node { op, ty, a, b, c }).unwrap_or_else(|| {
            self.refuse(Error::Unsupported);
            Ref::ZERO
        })
    }

    /// Gives nothing if the target has no way to do it.
    #[inline(always)]
    fn legalize(&mut self, node: &mut Node) -> Option<Outcome> {
        if self.fits_integer_register(node.ty) && node.op <= Op::LAST_FOLDED {
            if let Some(value) = self.fold(node) {
                return Some(Outcome::Done(value));
            }
            if node.ty == Type::I32 && self.plain.has_with_any_operands(node.op) {
                return Some(Outcome::Done(self.share_plain(node.op, node.a, node.b)));
            }
        }
        self.look_up(node)
    }

    #[inline(always)]
    fn look_up(&mut self, node: &mut Node) -> Option<Outcome> {
        loop {
            let holds = |predicate, leaf| self.guard_holds(predicate, leaf, node.b);
            let (kind, body) = node.op.action(node.ty, holds)?;
            trace!(Used(crate::compiler::rows::row_of(body, node.ty)));
            return Some(Outcome::Done(match kind {
                ActionKind::Expand => return Some(Outcome::Expand(body)),
                ActionKind::InPairs if HAS_PAIR_RULES => self.in_pairs(node),
                ActionKind::Legal | ActionKind::InPairs => self.share(node),
                ActionKind::Unchanged => node.a,
                ActionKind::Call => self.call_routine((*body.first()?).into(), node.a, node.b),
                ActionKind::LowHalf => self.low_half(node.a),
                ActionKind::Select => self.select_by_branch(node),
                ActionKind::Reciprocal => {
                    self.divide_by_reciprocal(node);
                    continue;
                }
            }));
        }
    }

    #[inline(never)]
    fn guard_holds(&self, predicate: Predicate, leaf: Leaf, second: Ref) -> bool {
        let constant = || self.function.records.constant(second);
        self.config.predicates.hold(predicate)
            && (leaf == Leaf::ANYTHING || constant().is_some_and(|value| leaf_matches(leaf, value)))
    }

    #[inline(always)]
    pub(super) fn fits_integer_register(&self, ty: Type) -> bool {
        ty == Type::I32 || (ty == Type::I64 && self.is_rv64())
    }

    /// An operation that has register pairs. A `RECEIVE` follows it for each half of a wide result.
    #[inline(never)]
    fn in_pairs(&mut self, node: &Node) -> Ref {
        for operand in [node.a, node.b, node.c] {
            if self.at(operand).op() == Op::HALVES {
                // This marks the half as needed.
                self.high_half(operand);
            }
        }
        let end = self.function.end;
        let at = self.share(node);
        if type_from_bits(u32::from(node.op.info().results) >> (2 * node.ty as u32)) != Type::I64 {
            return at;
        }
        if at == end {
            self.append(Op::RECEIVE, Type::I32 as u8, at, Ref::ZERO, Ref::NONE);
            self.append(Op::RECEIVE, Type::I32 as u8, at, Ref::ZERO, Ref::NONE);
        }
        if self.error.is_some() { Ref::ZERO } else { self.pair(at.next(), at.after(2)) }
    }

    /// `node.a` is the condition.
    #[inline(never)]
    fn select_by_branch(&mut self, node: &Node) -> Ref {
        let test = self.test_of(node.a, Type::I32);
        let condition = self.append(Op::SELECT_IF, test.ty as u8, test.a, test.b, Ref::NONE);
        self.at(condition).tag.set(test.op.0 as u8);
        self.append(Op::SELECT, node.ty as u8, node.b, node.c, Ref::NONE)
    }
}
