//! Turns any operation into records that the target has patterns for, as the spec's
//! legalisation table says.
//!
//! Expansions may use operations that expand in turn. They run on a small stack of their own,
//! whose size the generator works out, so nothing here recurses.

use super::Builder;
use crate::Type;
use crate::compiler::Error;
use crate::compiler::record::{Field, Op, Ref, type_from_bits};
use crate::compiler::tables::{
    Action, ActionKind, CONSTANTS, Custom, EXPANSION_DEPTH, EXPANSION_VALUES, HAS_PAIR_RULES, Leaf,
    PROGRAMS, ROUTINE_CALLS, leaf_matches, word,
};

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
    /// The node's operands go to the program that starts here.
    Expand(u32),
}

/// The values of the expansions under way. Indices wrap, so a wrong table could not panic.
struct Values<'a> {
    items: &'a [Field; EXPANSION_VALUES],
    len: usize,
}

impl Values<'_> {
    #[inline(always)]
    fn at(&self, index: usize) -> &Field {
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &self.items[index % EXPANSION_VALUES]
    }

    #[inline(always)]
    fn push(&mut self, value: Ref) {
        self.at(self.len).set(value);
        self.len = self.len.wrapping_add(1);
    }

    #[inline(always)]
    fn pop(&mut self) -> Ref {
        self.len = self.len.wrapping_sub(1);
        self.at(self.len).get()
    }

    #[inline(always)]
    fn push_operands(&mut self, node: &Node) {
        self.push(node.a);
        self.push(node.b);
        self.push(node.c);
    }

    #[inline(always)]
    fn pop_operands(&mut self, arity: u8) -> [Ref; 3] {
        let c = if arity > 2 { self.pop() } else { Ref::ZERO };
        let b = if arity > 1 { self.pop() } else { Ref::ZERO };
        [if arity > 0 { self.pop() } else { Ref::ZERO }, b, c]
    }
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
        let node = &mut Node { op, ty, a, b, c };
        match self.legalize(node) {
            Outcome::Done(value) => value,
            Outcome::Expand(start) => self.expand(node, start),
        }
    }

    #[inline(always)]
    fn legalize(&mut self, node: &mut Node) -> Outcome {
        if self.fits_integer_register(node.ty) && node.op <= Op::LAST_FOLDED {
            if let Some(value) = self.fold(node) {
                return Outcome::Done(value);
            }
            let plain = self.plain;
            if node.ty == Type::I32 && plain.has(node.op) && plain.takes_constant(node.op) {
                return Outcome::Done(self.share_plain(node.op, node.a, node.b));
            }
        }
        self.look_up(node)
    }

    #[inline(never)]
    fn look_up(&mut self, node: &mut Node) -> Outcome {
        while let Some(action) = self.find_action(node) {
            trace!(Used(crate::compiler::rows::row_of(action)));
            return Outcome::Done(match action.kind {
                ActionKind::Custom(Custom::InPairs) if HAS_PAIR_RULES => self.in_pairs(node),
                ActionKind::Legal | ActionKind::Custom(Custom::InPairs) => self.share(node),
                ActionKind::Unchanged => node.a,
                ActionKind::Expand(start) => {
                    return Outcome::Expand(u16::from_le_bytes(start).into());
                }
                ActionKind::Call(row) => self.call_routine(row.into(), node.a, node.b),
                ActionKind::Custom(Custom::Pair) => self.pair(node.a, node.b),
                ActionKind::Custom(Custom::LowHalf) => self.low_half(node.a),
                ActionKind::Custom(Custom::HighHalf) => self.high_half(node.a),
                ActionKind::Custom(Custom::Select) => self.select_by_branch(node),
                ActionKind::Custom(Custom::Reciprocal) => {
                    self.divide_by_reciprocal(node);
                    continue;
                }
            });
        }
        self.refuse(Error::Unsupported);
        Outcome::Done(Ref::ZERO)
    }

    #[inline(never)]
    fn find_action(&self, node: &Node) -> Option<&'static Action> {
        node.op.actions().iter().find(|action| {
            action.ty == node.ty
                && self.config.predicates.hold(action.predicate)
                && (action.leaf == Leaf::ANYTHING || self.second_operand_is(node, action.leaf))
        })
    }

    #[inline(always)]
    pub(super) fn fits_integer_register(&self, ty: Type) -> bool {
        ty == Type::I32 || (ty == Type::I64 && self.is_rv64())
    }

    #[inline(never)]
    fn second_operand_is(&self, node: &Node, leaf: Leaf) -> bool {
        self.function.records.constant(node.b).is_some_and(|value| leaf_matches(leaf, value))
    }

    #[inline(never)]
    fn expand(&mut self, node: &mut Node, start: u32) -> Ref {
        let Some(items) = self.buckets.last_chunk() else { return Ref::ZERO };
        let mut values = Values { items, len: 0 };
        // For each program that waits for another, where it goes on and where its values start.
        let mut callers = heapless::Vec::<(u16, u8), EXPANSION_DEPTH>::new();
        let (mut next, mut base) = (start as usize, 0usize);
        values.push_operands(node);
        while let Some(&word) = PROGRAMS.get(next).filter(|_| values.len <= EXPANSION_VALUES) {
            next = next.wrapping_add(1);
            let (word, argument) = (u32::from(word), usize::from(word) & word::ARGUMENT as usize);
            let kind = word >> word::KIND_SHIFT;
            let value = if kind == word::LOCAL {
                let local = values.at(base.wrapping_add(argument)).get();
                if word & word::LOW_HALF != 0 {
                    trace!(Used(crate::compiler::rows::only_row_of(Op::LOW_HALF)));
                    self.low_half(local)
                } else if word & word::HIGH_HALF != 0 {
                    trace!(Used(crate::compiler::rows::only_row_of(Op::HIGH_HALF)));
                    self.high_half(local)
                } else {
                    local
                }
            } else if kind == word::APPLY {
                let (op, ty) =
                    (Op::numbered(argument as u32), type_from_bits(word >> word::TYPE_SHIFT));
                let [a, b, c] = values.pop_operands(op.info().arity);
                if ty == Type::I32 && self.is_plain(op, a, b) {
                    self.share_plain(op, a, b)
                } else if op == Op::PAIR {
                    trace!(Used(crate::compiler::rows::only_row_of(op)));
                    self.pair(a, b)
                } else {
                    *node = Node { op, ty, a, b, c };
                    match self.legalize(node) {
                        Outcome::Done(value) => value,
                        Outcome::Expand(start)
                            if callers.push((next as u16, base as u8)).is_ok() =>
                        {
                            (next, base) = (start as usize, values.len);
                            values.push_operands(node);
                            continue;
                        }
                        Outcome::Expand(_) => break,
                    }
                }
            } else if word >= word::SMALL {
                Ref::new(word)
            } else if kind == word::CONSTANT {
                self.int(CONSTANTS.get(argument).copied().unwrap_or(0))
            } else if kind == word::CALL {
                let Some(call) = ROUTINE_CALLS.get(argument) else { break };
                let [a, b, _] = values.pop_operands(call.arity);
                self.call_routine(argument, a, b)
            } else {
                let result = values.pop();
                let Some((resume, outer)) = callers.pop() else { return result };
                values.len = base;
                (next, base) = (resume.into(), outer.into());
                result
            };
            values.push(value);
        }
        self.refuse(Error::Unsupported);
        Ref::ZERO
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
