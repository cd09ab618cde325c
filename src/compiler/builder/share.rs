//! Adds legal operations to the list, or finds an equal one that is there already.

use super::legalize::Node;
use super::{Builder, EXPRESSION_BUCKETS};
use crate::Type;
use crate::compiler::bounds::UNKNOWN_BITS;
use crate::compiler::record::{Field, Op, Record, Ref, flag};
use crate::compiler::tables::property;

/// An expression further back than this is computed again, not kept in a register that long.
const REUSE_DISTANCE: u32 = 96;

impl<'a> Builder<'a> {
    /// Whether `op` on two `i32` is legal as it stands, and folding would most likely leave it so.
    /// Most are, and this spares them both searches.
    #[inline(always)]
    pub(super) fn is_plain(&self, op: Op, a: Ref, b: Ref) -> bool {
        let records = self.function.records;
        let Some(left) = records.varying(a).filter(|_| self.plain.has(op)) else { return false };
        if records.varying(b).is_some() {
            a != b
        } else if b == Ref::ZERO || !self.plain.takes_constant(op) {
            false
        } else if op == Op::ADD {
            left.op() != Op::ADD || records.varying(left.b.get()).is_some()
        } else if left.tag.get() < UNKNOWN_BITS {
            false
        } else if matches!(op, Op::SHL | Op::SHR_U | Op::SHR_S) {
            // Bounds and alignment are worked out from amounts that folding has brought into range.
            (b.small_value() as u32) < 32
        } else {
            b != if op.is_comparison() { Ref::ONE } else { Ref::ALL_ONES }
        }
    }

    /// [`share`](Self::share) for one of the `PlainOperations`.
    #[inline(never)]
    pub(super) fn share_plain(&mut self, op: Op, a: Ref, b: Ref) -> Ref {
        let at = self.function.end;
        let Some(bucket) = self.bucket(op, a, b) else { return Ref::NONE };
        if self.equal_record(bucket.get(), op, Type::I32, a, b).is_some() {
            return bucket.get();
        }
        bucket.set(at);
        let Some(record) = self.next_record() else { return self.overflow() };
        record.init(op, Type::I32 as u8, [a, b, Ref::ZERO]);
        if op.is_comparison() {
            record.tag.set(1);
        } else if op == Op::AND || op == Op::SHR_U || self.at(a).tag.get() < UNKNOWN_BITS {
            return self.function.records.bound(record, at);
        }
        at
    }

    /// The record for the legal `node`.
    #[inline(never)]
    pub(super) fn share(&mut self, node: &Node) -> Ref {
        let (info, at) = (node.op.info(), self.function.end);
        if info.properties & (property::HAS_EFFECT | property::READS_MEMORY) != 0 {
            return self.append_access(node.op, node.ty, node.a, node.b, node.c);
        }
        let Some(bucket) = self.bucket(node.op, node.a, node.b) else { return Ref::NONE };
        let earlier = self.equal_record(bucket.get(), node.op, node.ty, node.a, node.b);
        if earlier.is_some_and(|record| record.c.get() == node.c || record.has(flag::ALIAS)) {
            return bucket.get();
        }
        bucket.set(at);
        let at = self.append(node.op, node.ty as u8, node.a, node.b, node.c);
        if info.result_bits == 0 {
            return self.function.records.bound(self.at(at), at);
        }
        self.at(at).tag.set(info.result_bits);
        at
    }

    /// Adds a legal operation that touches memory or has another effect.
    #[inline(never)]
    pub(super) fn append_access(&mut self, op: Op, ty: Type, a: Ref, b: Ref, c: Ref) -> Ref {
        let (info, at) = (op.info(), self.function.end);
        let Some(record) = self.next_record() else { return self.overflow() };
        record.init(op, ty as u8, [a, b, c]);
        if self.reachable && (info.properties & property::HAS_EFFECT != 0 || self.is_volatile) {
            record.mark(flag::EFFECT);
            self.last_effect = at;
        }
        if info.result_bits != 0 {
            record.tag.set(info.result_bits);
        }
        at
    }

    /// Where the latest expression with this hash is noted.
    #[inline(always)]
    fn bucket(&self, op: Op, a: Ref, b: Ref) -> Option<&'a Field> {
        let hash = (a.index() << 2 ^ a.index() ^ b.index()).wrapping_add(op.0 << 3);
        self.buckets.get(hash as usize % EXPRESSION_BUCKETS)
    }

    /// The record `earlier`, if it may be reused and has this operation and these first operands.
    #[inline(always)]
    fn equal_record(&self, earlier: Ref, op: Op, ty: Type, a: Ref, b: Ref) -> Option<&'a Record> {
        if earlier < self.reuse_from {
            return None;
        }
        self.function.records.get(earlier).filter(|record| {
            record.a.get() == a
                && record.b.get() == b
                && record.op() == op
                && record.ty() == ty
                && (earlier.next()..=earlier.after(REUSE_DISTANCE)).contains(&self.function.end)
        })
    }
}
