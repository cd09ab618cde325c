//! Adds legal operations to the list, or finds an equal one that is there already.

use super::legalize::Node;
use super::{Builder, EXPRESSION_BUCKETS};
use crate::Type;
use crate::compiler::record::{Flags, Kind, Op, Ref, UNKNOWN_BITS};
use crate::compiler::tables::{Operation, property};

/// An expression further back than this is computed again, not kept in a register that long.
const REUSE_DISTANCE: u32 = 96;

impl Builder<'_> {
    /// The record for the legal `node`, whose operation has `info`.
    pub(super) fn share(&mut self, node: &Node, info: &Operation) -> Ref {
        let Node { op, ty, a, b, c } = *node;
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
        if let Some(bucket) =
            self.buckets.get(hash.wrapping_add(op.number() << 3) % EXPRESSION_BUCKETS)
        {
            // What an earlier function left in the bucket never matches: an equal record of this
            // function would have replaced it.
            let earlier = bucket.get();
            if earlier >= self.flow.reuse_from
                && let Some(record) = self.made(earlier)
                && record.is(op)
                && (record.operation().first(), record.operation().second()) == (a, b)
                && record.ty() == ty
                && (record.operation().third() == c || record.has(Flags::ALIAS))
                && self.function.end <= earlier.after(REUSE_DISTANCE)
            {
                return earlier;
            }
            bucket.set(self.function.end);
        }
        match info.result_bits {
            0 => self.append_bounded(node),
            bits => self.append_operation(node, Flags::NONE, bits),
        }
    }

    /// The same for the sum that makes a pointer. Nothing asks for its bound.
    pub(super) fn share_address(&mut self, a: Ref, b: Ref) -> Ref {
        let info = Operation { result_bits: UNKNOWN_BITS, ..*Op::ADD.info() };
        self.share(&Node::new(Op::ADD, Type::I32, a, b), &info)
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
