//! Adds legal operations to the list, or finds an equal one that is there already.

use super::legalize::Node;
use super::{Builder, EXPRESSION_BUCKETS, FIRST_POINTER_BUCKET, POINTER_BUCKETS};
use crate::Type;
use crate::compiler::record::{Flags, Kind, Op, Ref, UNKNOWN_BITS};
use crate::compiler::tables::{Operation, property};

/// An expression further back than this is computed again, not kept in a register that long.
const REUSE_DISTANCE: u32 = 192;

impl Builder<'_> {
    /// The record for the legal `node`, whose operation has `info`.
    pub(super) fn share(&mut self, node: &Node, info: &Operation) -> Ref {
        let Node { op, a, b, .. } = *node;
        if info.properties & (property::HAS_EFFECT | property::READS_MEMORY) != 0 {
            let flags =
                self.access_flags | Flags::EFFECT.when(info.properties & property::HAS_EFFECT != 0);
            if flags.has(Flags::EFFECT) {
                self.checks.last_effect = self.function.end;
            }
            return self.append_operation(node, flags, info.result_bits);
        }
        // The first records and the least constants have the same low bits.
        let hash = (a.index() << 2 ^ a.index() ^ b.index() ^ b.index() >> 10) as usize;
        let bucket = hash.wrapping_add(op.number() << 3) % EXPRESSION_BUCKETS;
        self.equal_in(bucket, node).unwrap_or_else(|| match info.result_bits {
            0 => self.append_bounded(node),
            bits => self.append_operation(node, Flags::NONE, bits),
        })
    }

    /// The same for the sum that makes a pointer. Nothing asks for its bound.
    pub(super) fn share_address(&mut self, a: Ref, b: Ref) -> Ref {
        let (node, hash) = (Node::new(Op::ADD, Type::I32, a, b), a.index() ^ b.index());
        self.equal_in(FIRST_POINTER_BUCKET + hash as usize % POINTER_BUCKETS, &node)
            .unwrap_or_else(|| self.append_operation(&node, Flags::NONE, UNKNOWN_BITS))
    }

    /// The record in `bucket`, if it can serve for `node`. Otherwise the next record takes the bucket.
    fn equal_in(&self, bucket: usize, node: &Node) -> Option<Ref> {
        let bucket = self.buckets.get(bucket)?;
        // What an earlier function left in the bucket never matches: an equal record of this
        // function would have replaced it.
        let earlier = bucket.get();
        if earlier >= self.flow.reuse_from
            && let Some(record) = self.made(earlier)
            && record.is(node.op)
            && (record.operation().first(), record.operation().second()) == (node.a, node.b)
            && record.ty() == node.ty
            && (record.operation().third() == node.c || record.has(Flags::ALIAS))
            && self.function.end <= earlier.after(REUSE_DISTANCE)
        {
            return Some(earlier);
        }
        bucket.set(self.function.end);
        None
    }

    #[inline(never)]
    fn append_bounded(&mut self, node: &Node) -> Ref {
        let bits = self.function.records.result_bits(node.op, node.ty, node.a, node.b);
        self.append_operation(node, Flags::NONE, bits)
    }

    /// A new record for the legal `node`, whose result has at most `bits` bits.
    pub(super) fn append_operation(&mut self, node: &Node, flags: Flags, bits: u8) -> Ref {
        let at = self.function.end;
        let Some(record) = self.function.records.get(at) else { return self.overflow() };
        self.function.end = at.next();
        record.reset(Kind::Operation, flags | Flags::of(node.ty));
        record.operation().set_op(node.op).set_first(node.a).set_second(node.b).set_third(node.c);
        record.extent().set_bits(bits);
        at
    }
}
