//! Turns any operation into records that the target has patterns for, as the spec's
//! legalisation table says.
//!
//! Expansions may use operations that expand in turn. They run on a small stack of their own,
//! whose size the generator works out, so nothing here recurses.

use super::{Builder, EXPRESSION_BUCKETS};
use crate::Type;
use crate::compiler::Error;
use crate::compiler::bounds::UNKNOWN_BITS;
use crate::compiler::record::{Field, Op, Ref, flag, type_from_bits};
use crate::compiler::tables::{
    ActionKind, CONSTANTS, Custom, EXPANSION_DEPTH, EXPANSION_VALUES, Leaf, PROGRAMS,
    ROUTINE_CALLS, leaf_matches, property, word,
};

/// An expression further back than this is computed again, not kept in a register that long.
const REUSE_DISTANCE: u32 = 96;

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

    /// Pops `arity` values into the operands of a node.
    #[inline(always)]
    fn pop_node(&mut self, op: Op, ty: Type, arity: u8) -> Node {
        self.len = self.len.wrapping_sub(arity.into());
        let operand = |n: u8| {
            if n < arity { self.at(self.len.wrapping_add(n.into())).get() } else { Ref::ZERO }
        };
        Node { op, ty, a: operand(0), b: operand(1), c: operand(2) }
    }
}

impl Builder<'_> {
    #[inline(always)]
    pub(super) fn apply2(&mut self, op: Op, ty: Type, a: Ref, b: Ref) -> Ref {
        self.apply3(op, ty, a, b, Ref::ZERO)
    }

    #[inline(never)]
    pub(super) fn apply3(&mut self, op: Op, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        if self.is_plain(op, ty, a, b) {
            self.share_or_append(op, ty, a, b, c)
        } else {
            self.apply_any(op, ty, a, b, c)
        }
    }

    /// Whether the operation is legal as it stands, and folding would most likely leave it so.
    /// Most are, and this spares them both searches.
    #[inline(always)]
    fn is_plain(&self, op: Op, ty: Type, a: Ref, b: Ref) -> bool {
        let (info, records) = (op.info(), self.function.records);
        if ty != Type::I32 || !self.config.predicates.hold(info.legal) {
            return false;
        } else if info.properties & (property::FOLDED | property::MINDS_CONSTANTS) == 0 {
            return true;
        }
        let Some(left) = records.varying(a) else { return false };
        if records.varying(b).is_some() {
            return a != b;
        }
        let is_sum_of_sum = op == Op::ADD && left.op() == Op::ADD;
        // Bounds and alignment are worked out from amounts that folding has brought into range.
        let shifts_too_far = matches!(op, Op::SHL | Op::SHR_U) && b.small_value() as u32 >= 32;
        b != Ref::ZERO
            && !shifts_too_far
            && info.properties & property::MINDS_CONSTANTS == 0
            && !is_sum_of_sum
            && (left.tag.get() >= UNKNOWN_BITS || op == Op::ADD)
    }

    #[inline(always)]
    pub(super) fn apply(&mut self, node: &mut Node) -> Ref {
        self.apply3(node.op, node.ty, node.a, node.b, node.c)
    }

    #[inline(never)]
    fn apply_any(&mut self, op: Op, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        let node = &mut Node { op, ty, a, b, c };
        match self.legalize(node) {
            Outcome::Done(value) => value,
            Outcome::Expand(start) => self.expand(node, start),
        }
    }

    #[inline(never)]
    fn legalize(&mut self, node: &mut Node) -> Outcome {
        'rewritten: loop {
            if self.fits_integer_register(node.ty)
                && let Some(value) = self.fold(node)
            {
                return Outcome::Done(value);
            }
            let info = node.op.info();
            if node.ty == Type::I32
                && info.properties & property::MINDS_CONSTANTS == 0
                && self.config.predicates.hold(info.legal)
            {
                return Outcome::Done(
                    self.share_or_append(node.op, node.ty, node.a, node.b, node.c),
                );
            }
            for action in node.op.actions() {
                if action.ty != node.ty
                    || !self.config.predicates.hold(action.predicate)
                    || (action.leaf != Leaf::ANYTHING && !self.second_operand_is(node, action.leaf))
                {
                    continue;
                }
                trace!(Used(crate::compiler::rows::row_of(action)));
                return Outcome::Done(match action.kind {
                    ActionKind::Legal => {
                        self.share_or_append(node.op, node.ty, node.a, node.b, node.c)
                    }
                    ActionKind::Unchanged => node.a,
                    ActionKind::Expand(start) => return Outcome::Expand(start.into()),
                    ActionKind::Custom(Custom::Pair) => self.pair(node.a, node.b),
                    ActionKind::Custom(Custom::LowHalf) => self.low_half(node.a),
                    ActionKind::Custom(Custom::HighHalf) => self.high_half(node.a),
                    ActionKind::Custom(Custom::Select) => self.select_by_branch(node),
                    ActionKind::Custom(Custom::Reciprocal) => {
                        self.divide_by_reciprocal(node);
                        continue 'rewritten;
                    }
                });
            }
            self.refuse(Error::Unsupported);
            return Outcome::Done(Ref::ZERO);
        }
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
    fn share_or_append(&mut self, op: Op, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        let (info, at) = (op.info(), self.function.end);
        let mut flags = ty as u8;
        if info.properties & (property::HAS_EFFECT | property::READS_MEMORY) == 0 {
            let hash = (a.index() << 2 ^ a.index() ^ b.index()).wrapping_add(op.0 << 3);
            let Some(bucket) = self.buckets.get(hash as usize % EXPRESSION_BUCKETS) else {
                return Ref::NONE;
            };
            let earlier = bucket.get();
            if earlier >= self.reuse_from && earlier < at {
                let record = self.at(earlier);
                if record.a.get() == a
                    && record.b.get() == b
                    && record.op() == op
                    && record.ty() == ty
                    && (record.c.get() == c || record.has(flag::ASSIGNS))
                    && at <= earlier.after(REUSE_DISTANCE)
                {
                    return earlier;
                }
            }
            bucket.set(at);
        } else if self.reachable
            && (info.properties & property::HAS_EFFECT != 0 || self.access_flags != 0)
        {
            flags |= flag::EFFECT;
            self.last_effect = at;
        }
        let Some(record) = self.next_record() else { return self.overflow() };
        record.init(op, flags, [a, b, c]);
        if info.result_bits != 0 {
            record.tag.set(info.result_bits);
        } else if op == Op::AND || op == Op::SHR_U || self.at(a).tag.get() < UNKNOWN_BITS {
            return self.function.records.bound(record, at);
        }
        at
    }

    #[inline(never)]
    fn expand(&mut self, node: &mut Node, start: u32) -> Ref {
        let Some(items) = self.buckets.last_chunk() else { return Ref::ZERO };
        let mut values = Values { items, len: 0 };
        // For each program under way, where its caller goes on and where the caller's values start.
        let mut callers = heapless::Vec::<(u16, u8), EXPANSION_DEPTH>::new();
        let (mut next, mut base) = (0, 0);
        let mut outcome = Outcome::Expand(start);
        loop {
            match outcome {
                Outcome::Done(value) => values.push(value),
                Outcome::Expand(start) => {
                    if callers.push((next as u16, base as u8)).is_err() {
                        self.refuse(Error::Unsupported);
                        return Ref::ZERO;
                    }
                    (next, base) = (start as usize, values.len);
                    values.push(node.a);
                    values.push(node.b);
                    values.push(node.c);
                }
            }
            let Some(&word) = PROGRAMS.get(next).filter(|_| values.len <= EXPANSION_VALUES) else {
                self.refuse(Error::Unsupported);
                return Ref::ZERO;
            };
            let word = u32::from(word);
            next = next.wrapping_add(1);
            let argument = (word & word::ARGUMENT) as usize;
            outcome = Outcome::Done(match word >> word::KIND_SHIFT {
                word::LOCAL => values.at(base.wrapping_add(argument)).get(),
                word::CONSTANT => self.int(CONSTANTS.get(argument).copied().unwrap_or(0)),
                word::APPLY => {
                    let op = Op::numbered(argument as u32);
                    // These are half of all that 64-bit arithmetic applies.
                    if op == Op::LOW_HALF || op == Op::HIGH_HALF {
                        values.len = values.len.wrapping_sub(1);
                        let whole = values.at(values.len).get();
                        outcome = Outcome::Done(if op == Op::LOW_HALF {
                            self.low_half(whole)
                        } else {
                            self.high_half(whole)
                        });
                        continue;
                    }
                    *node = values.pop_node(
                        op,
                        type_from_bits(word >> word::TYPE_SHIFT),
                        op.info().arity,
                    );
                    outcome = match self.is_plain(op, node.ty, node.a, node.b) {
                        true => {
                            Outcome::Done(self.share_or_append(op, node.ty, node.a, node.b, node.c))
                        }
                        false => self.legalize(node),
                    };
                    continue;
                }
                word::CALL => {
                    let Some(call) = ROUTINE_CALLS.get(argument) else { return Ref::ZERO };
                    let arguments = values.pop_node(Op::CALL, call.argument, call.arity);
                    self.call_routine(call, arguments.a, arguments.b)
                }
                _ if word >= word::SMALL => Ref::new(word),
                _ => {
                    let result = values.at(values.len.wrapping_sub(1)).get();
                    values.len = base;
                    match callers.pop() {
                        Some((resume, outer)) if !callers.is_empty() => {
                            (next, base) = (resume.into(), outer.into());
                            result
                        }
                        _ => return result,
                    }
                }
            });
        }
    }

    /// `node.a` is the condition.
    fn select_by_branch(&mut self, node: &Node) -> Ref {
        let test = self.test_of(node.a, Type::I32);
        let condition = self.append(Op::SELECT_IF, test.ty as u8, test.a, test.b, Ref::NONE);
        self.at(condition).tag.set(test.op.0 as u8);
        self.append(Op::SELECT, node.ty as u8, node.b, node.c, Ref::NONE)
    }
}
