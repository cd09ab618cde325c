//! Constants and the operations that only compute.

use super::handles::{Kind, is_small_constant};
use super::{Builder, CONSTANT_BUCKETS, EXPRESSION_BUCKETS, Value};
use crate::compiler::bounds::UNKNOWN_BITS;
use crate::compiler::record::{Op, Record, Ref, Word, flag, type_from_bits};
use crate::compiler::{Binary, Error, Operation, Unary};
use crate::{Address, Feature, Type};

/// How [`Builder::compare`] compares. `S` is signed, `U` unsigned and `F` for floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are the usual ones")]
#[rustfmt::skip]
pub enum Condition {
    Eq, Ne, LtS, LeS, GtS, GeS, LtU, LeU, GtU, GeU,
    FEq,
    /// The only one that holds when an operand is NaN.
    FNe,
    FLt, FLe, FGt, FGe,
}

impl Condition {
    /// Every condition.
    pub const ALL: &[Condition] = {
        use Condition::*;
        &[Eq, Ne, LtS, LeS, GtS, GeS, LtU, LeU, GtU, GeU, FEq, FNe, FLt, FLe, FGt, FGe]
    };

    /// The name in snake case, such as `lt_s`.
    #[rustfmt::skip]
    pub const fn name(self) -> &'static str {
        use Condition::*;
        match self {
            Eq => "eq", Ne => "ne",
            LtS => "lt_s", LeS => "le_s", GtS => "gt_s", GeS => "ge_s",
            LtU => "lt_u", LeU => "le_u", GtU => "gt_u", GeU => "ge_u",
            FEq => "f_eq", FNe => "f_ne", FLt => "f_lt", FLe => "f_le", FGt => "f_gt", FGe => "f_ge",
        }
    }

    /// The operation, and whether it takes the operands the other way round.
    #[inline(always)]
    fn op(self) -> (Op, bool) {
        const SWAPPED: u8 = 1 << 7;
        const fn straight(op: Op) -> u8 {
            assert!(op.0 < SWAPPED as u32);
            op.0 as u8
        }
        const fn swapped(op: Op) -> u8 {
            straight(op) | SWAPPED
        }
        #[rustfmt::skip]
        const IN_ORDER: [u8; Condition::ALL.len()] = [
            straight(Op::EQ), straight(Op::NE),
            straight(Op::LT_S), swapped(Op::GE_S), swapped(Op::LT_S), straight(Op::GE_S),
            straight(Op::LT_U), swapped(Op::GE_U), swapped(Op::LT_U), straight(Op::GE_U),
            straight(Op::F_EQ), straight(Op::F_NE),
            straight(Op::F_LT), straight(Op::F_LE), swapped(Op::F_LT), swapped(Op::F_LE),
        ];
        let row = IN_ORDER.get(self as usize).copied().unwrap_or(0);
        (Op((row & !SWAPPED).into()), row & SWAPPED != 0)
    }
}

/// How many constants of a bucket are compared before a duplicate is made instead.
const LONGEST_CHAIN: u32 = 8;

macro_rules! shorthands {
    ($($name:ident $op:ident),*) => {$(
        #[doc = concat!("Short for [`binary`](Self::binary) with [`Binary::", stringify!($op), "`].")]
        #[inline]
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.binary(Binary::$op, a, b)
        }
    )*};
}

impl Builder<'_> {
    /// A 32-bit integer constant.
    #[inline]
    pub fn i32(&mut self, value: i32) -> Value {
        match Ref::small(value) {
            Some(small) => self.value(Type::I32, small),
            None => self.constant_record(value as u32, Type::I32),
        }
    }

    /// A 64-bit integer constant.
    pub fn i64(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value as u64)
    }

    /// A single-precision constant.
    pub fn f32(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    /// A double-precision constant.
    pub fn f64(&mut self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    /// The constant of type `ty` with the low bits of `bits`.
    #[inline(never)]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let ty = ty.resolve(self.is_rv64());
        if self.held_as(ty) == Type::F32 {
            let at = self.constant_record(bits as u32, Type::F32).reference();
            return self.value(ty, at);
        }
        let mut at = self.int(bits as i32);
        if matches!(ty, Type::I64 | Type::F64) {
            let high = self.int((bits >> 32) as i32);
            at = self.pair(at, high);
        }
        if self.held_as(ty) == Type::F64 {
            at = self.apply2(Op::FROM_BITS, Type::I64, at, Ref::ZERO);
        }
        self.value(ty, at)
    }

    /// A pointer constant: the address of something in the firmware.
    pub fn address(&mut self, address: Address) -> Value {
        if let Err(error) = self.linker.note_firmware(address) {
            self.fail(error);
        }
        let at = self.address_constant(address);
        self.value(self.pointer_type(), at)
    }

    /// The bits of `value`, zero-extended, if it is an integer known while compiling.
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        let mut low = self.peek(Kind::Value, value.0)?;
        let mut high = None;
        match self.made(low) {
            Some(pair) if matches!(pair.op(), Op::HALVES | Op::WIDE_CONSTANT) => {
                (low, high) = (pair.a.get(), Some(self.known(pair.b.get())?));
            }
            None if !low.is_small() => return None,
            _ => {}
        }
        let low = self.known(low)?;
        let high = match value.ty() {
            Type::I32 => 0,
            Type::I64 => high.unwrap_or(low >> 31),
            _ => return None,
        };
        Some(u64::from(low as u32) | u64::from(high as u32) << 32)
    }

    /// An operation on one value.
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.doing = Operation::Unary(op);
        self.compute(op.op(), a, self.value(a.ty(), Ref::ZERO))
    }

    /// An operation on two values of one type.
    #[inline]
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.doing = Operation::Binary(op);
        self.two_operands(op.op(), a, b)
    }

    #[inline(never)]
    fn two_operands(&mut self, op: Op, a: Value, b: Value) -> Value {
        let left_at = self.unwrap_handle(Kind::Value, Type::I32, a.0);
        let right_at = self.unwrap_handle(Kind::Value, Type::I32, b.0);
        if self.plain.has(op)
            && left_at >= self.region
            && let Some(left) = self.made(left_at)
            && !left.is_constant()
        {
            let is_plain = match self.made(right_at) {
                Some(right) if !right.is_constant() => {
                    if right_at < self.region {
                        return self.compute(op, a, b);
                    }
                    a != b
                }
                None if !is_small_constant(right_at) => return self.compute(op, a, b),
                _ => self.is_plain_with_constant(op, left, right_at),
            };
            if !is_plain {
                return self.apply_to_words(op, left_at, right_at);
            }
            return self.bound_and_share(op, left_at, right_at, Type::I32, left.tag.get().into());
        }
        self.compute(op, a, b)
    }

    #[inline(never)]
    fn apply_to_words(&mut self, op: Op, a: Ref, b: Ref) -> Value {
        let at = self.apply2(op, Type::I32, a, b);
        self.value(Type::I32, at)
    }

    shorthands!(add Add, sub Sub, mul Mul, and And, or Or, xor Xor);

    /// The `i32` 1 if `condition` holds between two values of one type, else 0.
    pub fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.doing = Operation::Compare;
        self.truth_of(condition, a, b)
    }

    /// [`compare`](Self::compare), as part of the method that is being called.
    #[inline(never)]
    pub(super) fn truth_of(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let (op, swaps) = condition.op();
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        self.two_operands(op, a, b)
    }

    /// `if_true` if the integer `condition` is not zero, else `if_false`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.doing = Operation::Select;
        let (a, ty) = (self.condition(condition), if_true.ty());
        let (b, c) = (self.operand(if_true, ty), self.operand(if_false, ty));
        let at = self.apply3(Op::CHOOSE, ty, a, b, c);
        self.value(ty, at)
    }

    /// An `i32` operand that is zero exactly if the integer `value` is.
    #[inline(always)]
    pub(super) fn condition(&mut self, value: Value) -> Ref {
        let is_wide = value.ty() == Type::I64;
        let value = if is_wide { self.is_not_zero(value) } else { value };
        self.operand(value, Type::I32)
    }

    #[inline(never)]
    fn is_not_zero(&mut self, wide: Value) -> Value {
        self.compute(Op::NE, wide, self.value(Type::I64, Ref::ZERO))
    }

    /// Any operation on one value or two of one type. If it takes one, `b` is zero.
    #[inline(never)]
    fn compute(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (info, ty) = (op.info(), a.ty());
        let (a, b) = (self.operand(a, ty), self.operand(b, ty));
        if info.types >> ty as u8 & 1 == 0 {
            self.refuse(Error::TypeMismatch);
        }
        let at = self.apply2(op, ty, a, b);
        self.value(type_from_bits(u32::from(info.results) >> (2 * ty as u32)), at)
    }

    #[inline(never)]
    pub(super) fn int(&mut self, value: i32) -> Ref {
        self.i32(value).reference()
    }

    /// Equal constants share a record, so that the allocator sees that they can share a register.
    #[inline(never)]
    fn constant_record(&mut self, value: u32, ty: Type) -> Value {
        let hash = (value.wrapping_mul(0x9e37_79b9) >> (32 - CONSTANT_BUCKETS.ilog2())) as usize;
        let mut first = Ref::NONE;
        if let Some(bucket) = self.buckets.get(EXPRESSION_BUCKETS + hash) {
            first = bucket.get();
            // What an earlier function left in the bucket only lengthens the end of the chain,
            // after all the constants that could match.
            let (mut at, mut left) = (first, LONGEST_CHAIN);
            while at != Ref::NONE
                && left != 0
                && let Some(record) = self.made(at)
                && record.is_constant()
            {
                if record.payload() == value && (!Feature::F.is_built() || record.ty() == ty) {
                    return self.value(Type::I32, at);
                }
                (at, left) = (record.c.get(), left.wrapping_sub(1));
            }
            bucket.set(self.function.end);
        }
        let [low, high, _] = Record::split_payload(value);
        self.append_tagged(Op::CONSTANT, low, high, ty as u8, UNKNOWN_BITS.into(), first)
    }

    /// A constant of type `ty`, which fits a register.
    #[cfg_attr(not(feature = "rv64"), inline(always))]
    #[allow(clippy::unnecessary_cast, clippy::useless_conversion, reason = "`Word` varies")]
    pub(super) fn word(&mut self, ty: Type, value: Word) -> Ref {
        let low = self.int(value as i32);
        if !self.is_rv64() || ty == Type::I32 {
            return low;
        }
        let high = self.int((i64::from(value) >> 32) as i32);
        self.pair(low, high)
    }

    pub(super) fn address_constant(&mut self, address: Address) -> Ref {
        self.word(self.pointer_type(), address.get() as Word)
    }

    /// The 64-bit value with these halves. On RV64 both are constants.
    #[inline(never)]
    pub(super) fn pair(&mut self, low: Ref, high: Ref) -> Ref {
        if self
            .function
            .records
            .constant(low)
            .is_some_and(|low| Ref::small(low >> 31) == Some(high))
        {
            return low;
        }
        let op = if self.is_rv64() { Op::WIDE_CONSTANT } else { Op::HALVES };
        self.append(op, Type::I64 as u8, low, high, Ref::NONE)
    }

    /// The low half of a value that takes two registers, which is a pair or a constant.
    #[inline(never)]
    pub(super) fn low_half(&self, value: Ref) -> Ref {
        let record = self.at(value);
        if record.op() == Op::HALVES { record.a.get() } else { value }
    }

    #[inline(never)]
    pub(super) fn high_half(&self, value: Ref) -> Ref {
        match self.function.records.constant(value) {
            Some(value) => Ref::small(value >> 31).unwrap_or(Ref::ZERO),
            None => {
                let high = self.at(value).b.get();
                self.at(high).unmark(flag::UNUSED);
                high
            }
        }
    }
}
