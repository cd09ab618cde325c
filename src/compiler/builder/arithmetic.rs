//! Constants and the operations that only compute.

use super::handles::Kind;
use super::legalize::Node;
use super::{Builder, CONSTANT_BUCKETS, EXPRESSION_BUCKETS, Value};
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

    pub(super) fn op(self) -> Op {
        use Condition::*;
        match self {
            Eq => Op::EQ,
            Ne => Op::NE,
            LtS | GtS => Op::LT_S,
            GeS | LeS => Op::GE_S,
            LtU | GtU => Op::LT_U,
            GeU | LeU => Op::GE_U,
            FEq => Op::F_EQ,
            FNe => Op::F_NE,
            FLt | FGt => Op::F_LT,
            FLe | FGe => Op::F_LE,
        }
    }

    /// Whether `op` takes the operands the other way round.
    fn swaps(self) -> bool {
        use Condition::*;
        matches!(self, GtS | LeS | GtU | LeU | FGt | FGe)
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
    #[inline(never)]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let ty = ty.resolve(self.is_rv64());
        if self.held_as(ty) == Type::F32 {
            let at = self.constant_record(bits as u32, Type::F32);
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
        let at = self
            .peek(Kind::Value, value.0)
            .filter(|at| at.is_small() || *at < self.function.end)?;
        let (records, record) = (self.function.records, self.at(at));
        match value.ty() {
            Type::I32 => records.constant(at).map(|value| u64::from(value as u32)),
            Type::I64 if matches!(record.op(), Op::HALVES | Op::WIDE_CONSTANT) => {
                records.halves_constant(record)
            }
            Type::I64 => records.constant(at).map(|value| i64::from(value) as u64),
            _ => None,
        }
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
        // Those that the builder folds all take and give integers.
        if let Some(left) = self.in_region(a, Type::I32).filter(|_| op <= Op::LAST_FOLDED)
            && let Some(right) = self.local(b, Type::I32)
        {
            let at = if self.is_plain(op, left, right) {
                self.share_plain(op, left, right)
            } else {
                self.apply2(op, Type::I32, left, right)
            };
            return self.value(Type::I32, at);
        }
        self.compute(op, a, b)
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
        let (a, b) = if condition.swaps() { (b, a) } else { (a, b) };
        self.two_operands(condition.op(), a, b)
    }

    #[inline(never)]
    pub(super) fn comparison(&mut self, condition: Condition, a: Value, b: Value) -> Node {
        let (left, right) = (self.operand(a, a.ty()), self.operand(b, a.ty()));
        let (left, right) = if condition.swaps() { (right, left) } else { (left, right) };
        Node::new(condition.op(), a.ty(), left, right)
    }

    /// `if_true` if the integer `condition` is not zero, else `if_false`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.doing = Operation::Select;
        let mut a = self.integer_operand(condition);
        if condition.ty() == Type::I64 {
            a = self.apply2(Op::NE, Type::I64, a, Ref::ZERO);
        }
        let ty = if_true.ty();
        let (b, c) = (self.operand(if_true, ty), self.operand(if_false, ty));
        let at = self.apply(&mut Node { op: Op::CHOOSE, ty, a, b, c });
        self.value(ty, at)
    }

    pub(super) fn integer_operand(&mut self, value: Value) -> Ref {
        self.operand(value, if value.ty() == Type::I64 { Type::I64 } else { Type::I32 })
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

    #[inline(always)]
    pub(super) fn int(&mut self, value: i32) -> Ref {
        match Ref::small(value) {
            Some(small) => small,
            None => self.constant_record(value as u32, Type::I32),
        }
    }

    /// Equal constants share a record, so that the allocator sees that they can share a register.
    #[inline(never)]
    fn constant_record(&mut self, value: u32, ty: Type) -> Ref {
        let hash = (value.wrapping_mul(0x9e37_79b9) >> (32 - CONSTANT_BUCKETS.ilog2())) as usize;
        let Some(bucket) = self.buckets.get(EXPRESSION_BUCKETS + hash) else { return Ref::NONE };
        let (first, [low, high, _]) = (bucket.get(), Record::split_payload(value));
        let (mut at, mut left) = (first, LONGEST_CHAIN);
        while at != Ref::NONE
            && left != 0
            && let Some(record) = self.function.records.get(at)
        {
            let has_type = !Feature::F.is_built() || record.ty() == ty;
            if record.a.get() == low && record.b.get() == high && has_type {
                return at;
            }
            (at, left) = (record.c.get(), left.wrapping_sub(1));
        }
        // If the record does not fit, the builder has failed, and chains may lead anywhere.
        bucket.set(self.function.end);
        self.append(Op::CONSTANT, ty as u8, low, high, first)
    }

    /// A constant of type `ty`, which fits a register.
    #[inline(never)]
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
