//! Adds legal operations to the list, or finds an equal one that is there already.

use super::legalize::Node;
use super::{Builder, EXPRESSION_BUCKETS};
use crate::compiler::record::{Flags, Kind, Ref};
use crate::compiler::tables::property;

/// An expression further back than this is computed again, not kept in a register that long.
const REUSE_DISTANCE: u32 = 96;

impl Builder<'_> {
    /// The record for the legal `node`.
    pub(super) fn share(&mut self, node: &Node) -> Ref {
        let Node { op, ty, a, b, c } = *node;
        if op.has(property::HAS_EFFECT | property::READS_MEMORY) {
            let flags = self.access_flags | Flags::EFFECT.when(op.has(property::HAS_EFFECT));
            if flags.has(Flags::EFFECT) {
                self.checks.last_effect = self.function.end;
            }
            return self.append_operation(node, flags);
        }
        let hash = (a.index() << 2 ^ a.index() ^ b.index()) as usize;
        if let Some(bucket) = self.buckets.get(hash.wrapping_add(op.number() << 3) % EXPRESSION_BUCKETS) {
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
        self.append_operation(node, Flags::NONE)
    }

    /// A new record for the legal `node`.
    pub(super) fn append_operation(&mut self, node: &Node, flags: Flags) -> Ref {
        let Node { op, ty, a, b, c } = *node;
        let bits = match op.info().result_bits {
            0 => self.function.records.result_bits(op, ty, a, b),
            bits => bits,
        };
        self.append(Kind::Operation, flags | Flags::of(ty), |record| {
            record.operation().set_op(op).set_first(a).set_second(b).set_third(c);
            record.extent().set_bits(bits);
        })
    }
}
