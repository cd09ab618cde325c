//! Adds legal operations to the list, or finds an equal one that is there already.

use super::legalize::Node;
use super::{Builder, EXPRESSION_BUCKETS, Value};
use crate::Type;
use crate::compiler::bounds::UNKNOWN_BITS;
use crate::compiler::record::{Op, Record, Ref, flag};
use crate::compiler::tables::property;

/// An expression further back than this is computed again, not kept in a register that long.
const REUSE_DISTANCE: u32 = 96;

// The steps from `bound_and_share` to `append_tagged` take their arguments in one order and give a
// handle, so that each is a jump to the next and none needs a frame. The handle says `i32`; callers
// that have another type take its reference.
impl Builder<'_> {
    /// Whether `op` on two `i32` is legal as it stands, and folding would most likely leave it so.
    /// Most are, and this spares them both searches.
    #[inline(always)]
    pub(super) fn is_plain(&self, op: Op, a: Ref, b: Ref) -> bool {
        let records = self.function.records;
        let Some(left) = records.varying(a).filter(|_| self.plain.has(op)) else { return false };
        if records.varying(b).is_some() { a != b } else { self.is_plain_with_constant(op, left, b) }
    }

    /// The same for one of the `PlainOperations`, where only `b` is a constant.
    #[inline(always)]
    pub(super) fn is_plain_with_constant(&self, op: Op, left: &Record, b: Ref) -> bool {
        let small = b.small_value() as u32;
        if !self.plain.takes_constant(op) {
            false
        } else if op == Op::ADD {
            small != 0
                && (left.op() != Op::ADD || self.function.records.varying(left.b.get()).is_some())
        } else if left.is_bounded() {
            false
        } else if op.is_comparison() {
            small > 1 || !matches!(op, Op::LT_U | Op::GE_U)
        } else if matches!(op, Op::SHL | Op::SHR_U | Op::SHR_S) {
            // Bounds and alignment are worked out from amounts that folding has brought into range.
            (1..32).contains(&small)
        } else {
            b != Ref::ZERO && b != Ref::ALL_ONES
        }
    }

    /// [`share`](Self::share) for one of the `PlainOperations`.
    #[inline(always)]
    pub(super) fn share_plain(&mut self, op: Op, a: Ref, b: Ref) -> Ref {
        self.share_computed(op, a, b, Type::I32).reference()
    }

    /// The record for the legal `node`.
    #[inline(never)]
    pub(super) fn share(&mut self, node: &Node) -> Ref {
        let Node { op, ty, a, b, c } = *node;
        let info = op.info();
        let bits = if info.result_bits == 0 { UNKNOWN_BITS } else { info.result_bits };
        let value = if info.properties & (property::HAS_EFFECT | property::READS_MEMORY) != 0 {
            let has_effect = info.properties & property::HAS_EFFECT != 0 || self.is_volatile;
            let flags = self.effect_flag(has_effect) | ty as u8;
            self.append_tagged(op, a, b, flags, bits.into(), c)
        } else if info.result_bits == 0 && c == Ref::ZERO {
            self.share_computed(op, a, b, ty)
        } else {
            self.share_bounded(op, a, b, ty, bits.into(), c)
        };
        value.reference()
    }

    /// The flag for the next record, which is noted if it has an effect that control can get to.
    #[inline(always)]
    pub(super) fn effect_flag(&mut self, has_effect: bool) -> u8 {
        if !has_effect || !self.reachable {
            return 0;
        }
        self.last_effect = self.function.end;
        flag::EFFECT
    }

    #[inline(never)]
    fn share_computed(&mut self, op: Op, a: Ref, b: Ref, ty: Type) -> Value {
        let left = self.made(a).map_or(UNKNOWN_BITS, |left| left.tag.get());
        self.bound_and_share(op, a, b, ty, left.into())
    }

    /// Shares an operation whose bound follows from those of its operands. `a` has `left` bits.
    #[inline(never)]
    pub(super) fn bound_and_share(&mut self, op: Op, a: Ref, b: Ref, ty: Type, left: u32) -> Value {
        // Only these can have a bound when their first operand has none.
        const NARROWING: u32 = bit(Op::AND) | bit(Op::SHR_U) | (bit(Op::GE_U) * 2 - bit(Op::EQ));
        const fn bit(op: Op) -> u32 {
            1u32.wrapping_shl(op.0)
        }
        let bits = if left >= UNKNOWN_BITS.into() && NARROWING.wrapping_shr(op.0) & 1 == 0 {
            left
        } else if op.is_comparison() {
            1
        } else {
            self.function.records.result_bits(op, ty, left, b)
        };
        self.share_bounded(op, a, b, ty, bits, Ref::ZERO)
    }

    /// Shares an operation that only computes, and whose result has `bits` bits.
    #[inline(never)]
    pub(super) fn share_bounded(
        &mut self,
        op: Op,
        a: Ref,
        b: Ref,
        ty: Type,
        bits: u32,
        c: Ref,
    ) -> Value {
        let hash = (a.index() << 2 ^ a.index() ^ b.index()).wrapping_add(op.0 << 3);
        if let Some(bucket) = self.buckets.get(hash as usize % EXPRESSION_BUCKETS) {
            // What an earlier function left in the bucket never matches: an equal record of this
            // function would have replaced it.
            let earlier = bucket.get();
            if earlier >= self.reuse_from
                && let Some(record) = self.made(earlier)
                && record.a.get() == a
                && record.b.get() == b
                && record.op() == op
                && record.ty() == ty
                && (record.c.get() == c || record.has(flag::ALIAS))
                && self.function.end <= earlier.after(REUSE_DISTANCE)
            {
                return self.value(Type::I32, earlier);
            }
            bucket.set(self.function.end);
        }
        self.append_tagged(op, a, b, ty as u8, bits, c)
    }

    /// Like `append`, with a tag.
    #[inline(never)]
    pub(super) fn append_tagged(
        &mut self,
        op: Op,
        a: Ref,
        b: Ref,
        flags: u8,
        tag: u32,
        c: Ref,
    ) -> Value {
        let at = self.function.end;
        let Some(record) = self.next_record() else { return self.no_room() };
        record.init(op, flags, [a, b, c]);
        record.tag.set(tag as u8);
        self.value(Type::I32, at)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn no_room(&mut self) -> Value {
        let at = self.overflow();
        self.value(Type::I32, at)
    }
}
