//! Turns any operation into records that the target has patterns for, as the spec's
//! legalisation table says.

mod expand;

use super::Builder;
use crate::compiler::Error;
use crate::compiler::record::{Flags, Kind, Op, Record, Ref};
use crate::compiler::tables::actions::ActionKind;
use crate::compiler::tables::{Code, HAS_PAIR_RULES, Leaf, Predicate, leaf_matches, property};
use crate::{Feature, Type};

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
    pub(super) fn new(op: Op, ty: Type, a: Ref, b: Ref) -> Node {
        Node { op, ty, a, b, c: Ref::ZERO }
    }

    /// Makes this comparison the test of `record`.
    pub(super) fn fill_in(&self, record: &Record) {
        record.test().set_comparison(self.op).set_left(self.a).set_right(self.b);
    }
}

enum Outcome {
    Done(Ref),
    /// The node's operands go to this program.
    Expand(&'static [Code]),
}

impl Builder<'_> {
    pub(super) fn apply2(&mut self, op: Op, ty: Type, a: Ref, b: Ref) -> Ref {
        self.apply(&mut Node::new(op, ty, a, b))
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, node: &mut Node) -> Ref {
        self.settle(node).unwrap_or_else(|| self.rewrite(node))
    }

    pub(super) fn apply3(&mut self, op: Op, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        self.apply(&mut Node { op, ty, a, b, c })
    }

    /// The value of `node`, if folding gives it or its entry says that it is legal as it is. Most
    /// are one or the other.
    fn settle(&mut self, node: &mut Node) -> Option<Ref> {
        if self.fits_integer_register(node.ty)
            && node.op.has(property::FOLDED)
            && let Some(value) = self.fold(node)
        {
            return Some(value);
        }
        let info = node.op.info();
        let is_legal = node.ty == Type::I32
            && info.properties & property::MINDS_CONSTANTS == 0
            && self.config.predicates.hold(info.legal);
        is_legal.then(|| self.share(node, info))
    }

    fn rewrite(&mut self, node: &mut Node) -> Ref {
        if node.op == Op::MUL && self.has_narrow_factors(node) {
            node.op = Op::MUL_EXTENDED;
        }
        self.expand(node).unwrap_or_else(|| {
            self.refuse(Error::Unsupported);
            Ref::ZERO
        })
    }

    /// Whether one widening multiply can make this product of two pairs.
    fn has_narrow_factors(&self, node: &Node) -> bool {
        let is_extended = |factor: Ref| {
            let record = self.at(factor);
            if record.kind() != Kind::Halves {
                return self.known(factor).is_some();
            }
            self.is_sign_of(record.pair().high(), record.pair().low())
        };
        self.is_pair(node.ty)
            && self.config.target.has(Feature::Zmmul)
            && [node.a, node.b].into_iter().all(is_extended)
    }

    pub(super) fn is_sign_of(&self, high: Ref, low: Ref) -> bool {
        let high = self.at(high);
        high.is(Op::SHR_S)
            && (high.operation().first(), high.operation().second()) == (low, Ref::tiny(31))
    }

    /// Gives nothing if the target has no way to do it.
    fn look_up(&mut self, node: &mut Node) -> Option<Outcome> {
        if self.is_idle_test_for_nan(node) {
            return Some(Outcome::Done(Ref::tiny(1)));
        }
        if Feature::Zfinx.is_built() && node.op.has(property::USES_FLOAT_STATUS) {
            // The careful path cannot run it, and an interrupt handler must save what it changes.
            let traits = &mut self.function.traits;
            (traits.is_exotic, traits.calls_float_users) = (true, true);
        }
        loop {
            let holds = |predicate, leaf| self.guard_holds(predicate, leaf, node.b);
            let (kind, body) = node.op.action(node.ty, holds)?;
            trace!(Used(crate::compiler::rows::row_of(body, node.ty)));
            return Some(Outcome::Done(match kind {
                ActionKind::Expand => return Some(Outcome::Expand(body)),
                ActionKind::InPairs if HAS_PAIR_RULES => self.in_pairs(node),
                ActionKind::Legal | ActionKind::InPairs => self.share(node, node.op.info()),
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

    fn guard_holds(&self, predicate: Predicate, leaf: Leaf, second: Ref) -> bool {
        let constant = || self.function.records.constant(second);
        self.config.predicates.hold(predicate)
            && (leaf == Leaf::ANYTHING || constant().is_some_and(|value| leaf_matches(leaf, value)))
    }

    pub(super) fn fits_integer_register(&self, ty: Type) -> bool {
        ty == Type::I32 || (ty == Type::I64 && self.is_rv64())
    }

    /// An operation that has register pairs. A `Receive` follows it for each half of a wide result.
    fn in_pairs(&mut self, node: &Node) -> Ref {
        for operand in [node.a, node.b, node.c] {
            if self.at(operand).kind() == Kind::Halves {
                // This marks the half as needed.
                self.high_half(operand);
            }
        }
        let end = self.function.end;
        let at = self.share(node, node.op.info());
        if node.op.result_type(node.ty) != Type::I64 {
            return at;
        }
        if at == end {
            self.append(Kind::Receive, Flags::NONE, |_| ());
            self.append(Kind::Receive, Flags::NONE, |_| ());
        }
        if self.error.is_some() { Ref::ZERO } else { self.pair(at.next(), at.after(2)) }
    }

    /// `node.a` is the condition.
    fn select_by_branch(&mut self, node: &Node) -> Ref {
        let test = self.test_of(node.a);
        self.count_for_emitter(2 * super::room::SITE);
        self.append(Kind::SelectIf, Flags::of(test.ty), |record| test.fill_in(record));
        self.append(Kind::Select, Flags::of(node.ty), |record| {
            record.choice().set_if_true(node.b).set_if_false(node.c);
        })
    }
}
