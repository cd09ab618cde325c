//! Constants and the operations that only compute.

use super::handles::Handle;
use super::legalize::Node;
use super::{Builder, CONSTANT_BUCKETS, EXPRESSION_BUCKETS, IntoValue, Value};
use crate::compiler::record::{Flags, Kind, Op, Ref, Word};
use crate::compiler::{Binary, Operation, Unary};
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

    /// Whether it compares floats. Firmware links soft float only if it may build such a comparison.
    #[inline(always)]
    pub const fn is_for_floats(self) -> bool {
        use Condition::*;
        matches!(self, FEq | FNe | FLt | FLe | FGt | FGe)
    }

    /// The operation, and whether it takes the operands the other way round.
    fn op(self) -> (Op, bool) {
        const SWAPPED: u8 = 1 << 7;
        const fn straight(op: Op) -> u8 {
            assert!(op.number() < SWAPPED as usize);
            op.number() as u8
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
        (Op::numbered((row & !SWAPPED).into()), row & SWAPPED != 0)
    }
}

/// How many constants of a bucket are compared before a duplicate is made instead.
const LONGEST_CHAIN: u32 = 8;

impl Builder<'_> {
    /// A 32-bit integer constant.
    #[inline]
    pub fn i32(&mut self, value: i32) -> Value {
        let at = self.int(value);
        self.value(Type::I32, at)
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
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let ty = ty.resolve(self.is_rv64());
        if ty == Type::F64
            && let Some(at) = self.listed_double(bits)
        {
            return self.value(ty, at);
        }
        let mut at = self.constant_word(bits as u32, ty);
        if matches!(ty, Type::I64 | Type::F64) {
            let high = self.int((bits >> 32) as i32);
            at = self.pair(at, high);
        }
        if self.held_as(ty) == Type::F64 {
            at = self.apply2(Op::FROM_BITS, Type::I64, at, Ref::ZERO);
        }
        self.value(ty, at)
    }

    /// A constant of type `ty`, or a half of one.
    pub(super) fn constant_word(&mut self, bits: u32, ty: Type) -> Ref {
        match self.held_as(ty) {
            Type::F32 => self.constant_record(bits, Type::F32),
            _ => self.int(bits as i32),
        }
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
        let (low, high) = match self.peek(Handle::Value, value.0) {
            Some(at) => self.constant_words(at)?,
            None => self.older_constant(value)?,
        };
        let high = match value.ty() {
            Type::I32 => 0,
            Type::I64 => high.unwrap_or(low >> 31),
            _ => return None,
        };
        Some(u64::from(low as u32) | u64::from(high as u32) << 32)
    }

    pub(super) fn constant_words(&self, mut low: Ref) -> Option<(i32, Option<i32>)> {
        let mut high = None;
        match self.made(low) {
            Some(pair) if matches!(pair.kind(), Kind::Halves | Kind::WideConstant) => {
                (low, high) = (pair.pair().low(), Some(self.known(pair.pair().high())?));
            }
            None if !low.is_small() => return None,
            _ => {}
        }
        Some((self.known(low)?, high))
    }

    /// An operation on one value.
    #[inline(always)]
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.link_soft_float_if(op.is_for_floats());
        self.unary_of_value(op, a)
    }

    fn unary_of_value(&mut self, op: Unary, a: Value) -> Value {
        self.begin(Operation::Unary(op));
        if self.has_float_unit() && a.ty().is_float() {
            return self.unary_of_float(op.op(), a);
        }
        self.compute_unary(op.op(), a)
    }

    #[inline(always)]
    pub(super) fn compute_unary(&mut self, op: Op, a: Value) -> Value {
        self.compute(op, a, self.value(a.ty(), Ref::ZERO))
    }

    /// An operation on two values of one type.
    #[inline(always)]
    pub fn binary<B: IntoValue>(&mut self, op: Binary, a: Value, b: B) -> Value {
        self.link_soft_float_if(op.is_for_floats());
        let b = b.into_value(self, a.ty());
        self.binary_of_values(op, a, b)
    }

    fn binary_of_values(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.begin(Operation::Binary(op));
        self.compute(op.op(), a, b)
    }

    /// The `i32` 1 if `condition` holds between two values of one type, else 0.
    #[inline(always)]
    pub fn compare<B: IntoValue>(&mut self, condition: Condition, a: Value, b: B) -> Value {
        self.link_soft_float_if(condition.is_for_floats());
        let b = b.into_value(self, a.ty());
        self.compare_values(condition, a, b)
    }

    fn compare_values(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        self.begin(Operation::Compare);
        self.truth_of(condition, a, b)
    }

    /// [`compare`](Self::compare), as part of the method that is being called.
    pub(super) fn truth_of(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let (op, swaps) = condition.op();
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        self.compute(op, a, b)
    }

    /// `if_true` if the integer `condition` is not zero, else `if_false`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.begin(Operation::Select);
        let (a, ty) = (self.condition(condition), if_true.ty());
        let (b, c) = (self.operand(if_true, ty), self.operand(if_false, ty));
        let at = self.apply3(Op::CHOOSE, ty, a, b, c);
        self.issue(ty, at)
    }

    /// An `i32` operand that is zero exactly if the integer `value` is.
    pub(super) fn condition(&mut self, value: Value) -> Ref {
        let is_wide = value.ty() == Type::I64;
        let value = if is_wide { self.is_not_zero(value) } else { value };
        self.operand(value, Type::I32)
    }

    fn is_not_zero(&mut self, wide: Value) -> Value {
        self.compute(Op::NE, wide, self.value(Type::I64, Ref::ZERO))
    }

    /// Any operation on one value or two of one type. If it takes one, `b` is zero.
    pub(super) fn compute(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (info, ty) = (op.info(), a.ty());
        let (a, b) = (self.operand(a, ty), self.operand(b, ty));
        if info.types >> ty as u8 & 1 == 0 {
            self.refuse_type(ty, ty);
        }
        let at = self.apply(&mut Node::new(op, ty, a, b));
        self.issue(op.result_type(ty), at)
    }

    pub(super) fn int(&mut self, value: i32) -> Ref {
        Ref::small(value).unwrap_or_else(|| self.constant_record(value as u32, Type::I32))
    }

    /// Equal constants share a record, so that the allocator sees that they can share a register.
    fn constant_record(&mut self, value: u32, ty: Type) -> Ref {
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
                if record.constant().bits() == value
                    && (!Feature::F.is_built() || record.ty() == ty)
                {
                    self.note_issue(at);
                    return at;
                }
                (at, left) = (record.constant().next(), left.wrapping_sub(1));
            }
            bucket.set(self.function.end);
        }
        self.append(Kind::Constant, Flags::of(ty), |record| {
            record.constant().set_bits(value).set_next(first);
        })
    }

    /// A constant of type `ty`, which fits a register.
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
    pub(super) fn pair(&mut self, low: Ref, high: Ref) -> Ref {
        if self
            .function
            .records
            .constant(low)
            .is_some_and(|low| Ref::small(low >> 31) == Some(high))
        {
            return low;
        }
        let kind = if self.is_rv64() { Kind::WideConstant } else { Kind::Halves };
        self.append(kind, Flags::of(Type::I64), |record| {
            _ = record.pair().set_low(low).set_high(high)
        })
    }

    /// The low half of a value that takes two registers, which is a pair or a constant.
    pub(super) fn low_half(&self, value: Ref) -> Ref {
        let record = self.at(value);
        if record.kind() == Kind::Halves { record.pair().low() } else { value }
    }

    pub(super) fn high_half(&self, value: Ref) -> Ref {
        match self.function.records.constant(value) {
            Some(value) => Ref::small(value >> 31).unwrap_or(Ref::ZERO),
            None => {
                let high = self.at(value).pair().high();
                if self.at(high).kind() == Kind::Get {
                    self.at(high).unmark(Flags::UNUSED);
                }
                high
            }
        }
    }
}
