//! Fused multiply-add, conversions with a rounding mode, and what the builder knows of floats.
//!
//! A conversion of a float that was just rounded can round for itself. The rounding may be a call
//! or several records by then, so it leaves a *note*: a record, right after its result, that has its
//! operand and its mode. Nothing demands a note, so it gets no code.

use super::legalize::Node;
use super::{Builder, Callee, IntoValue, Value};
use crate::compiler::record::{Flags, Op, Record, Ref, UNKNOWN_BITS};
use crate::compiler::tables::{HAS_FLOAT_UNITS, LISTED_DOUBLES, listed_float};
use crate::compiler::{Error, Operation, Unary};
use crate::isa::RoundingMode;
use crate::{Feature, Routine, Signature, Type};

/// Which integer a float becomes, in [`Builder::f_to_signed`] and [`Builder::f_to_unsigned`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Rounding {
    /// The nearest, and of two the even one, as [`Unary::FNearest`] gives.
    Nearest,
    /// The next towards zero, as [`Unary::FTrunc`] gives.
    Trunc,
    /// The next below, as [`Unary::FFloor`] gives.
    Floor,
    /// The next above, as [`Unary::FCeil`] gives.
    Ceil,
}

impl Rounding {
    fn op(self) -> Op {
        match self {
            Rounding::Nearest => Op::F_NEAREST,
            Rounding::Trunc => Op::F_TRUNC,
            Rounding::Floor => Op::F_FLOOR,
            Rounding::Ceil => Op::F_CEIL,
        }
    }
}

/// The mode that `op` rounds in, if it makes a whole number of a float.
fn mode_of(op: Op) -> Option<Ref> {
    let mode = match op {
        Op::F_NEAREST => RoundingMode::Rne,
        Op::F_TRUNC => RoundingMode::Rtz,
        Op::F_FLOOR => RoundingMode::Rdn,
        Op::F_CEIL => RoundingMode::Rup,
        _ => return None,
    };
    Some(Ref::tiny(mode as u32))
}

/// The form of `conversion` that takes a mode.
fn with_mode(conversion: Op) -> Option<Op> {
    Some(match conversion {
        Op::F_TO_S32 => Op::F_CONVERT_S32,
        Op::F_TO_U32 => Op::F_CONVERT_U32,
        Op::F_TO_S64 => Op::F_CONVERT_S64,
        Op::F_TO_U64 => Op::F_CONVERT_U64,
        _ => return None,
    })
}

impl Record {
    /// Whether it is a note, which is no value and has no instructions.
    pub(super) fn is_note(&self) -> bool {
        HAS_FLOAT_UNITS && self.is(Op::ROUNDING_NOTE)
    }
}

impl Builder<'_> {
    /// `a * b + c`, rounded once. The compiler never makes this of a product and a sum by itself.
    ///
    /// Without a float unit for the type, it calls [`Routine::MulAddF32`] or [`Routine::MulAddF64`]
    /// as it would a firmware function: the call stays even if its result is unused, and
    /// [stored code](crate::Jit::storable) must list the routine's address.
    pub fn f_mul_add<B: IntoValue, C: IntoValue>(&mut self, a: Value, b: B, c: C) -> Value {
        let (b, c) = (b.into_value(self, a.ty()), c.into_value(self, a.ty()));
        self.mul_add_of_values([a, b, c])
    }

    fn mul_add_of_values(&mut self, values: [Value; 3]) -> Value {
        self.link_soft_float_if(true);
        self.begin(Operation::FMulAdd);
        let ty = values[0].ty();
        if !ty.is_float() {
            self.refuse_type(ty, ty);
            return self.value(ty, Ref::ZERO);
        }
        let operands @ [a, b, c] = values.map(|value| self.operand(value, ty));
        match self.expand(&mut Node { op: Op::F_MUL_ADD, ty, a, b, c }) {
            Some(at) => self.value(ty, at),
            None => self.call_mul_add(ty, operands),
        }
    }

    fn call_mul_add(&mut self, ty: Type, operands: [Ref; 3]) -> Value {
        let (routine, signature) = match ty {
            Type::F32 => {
                (Routine::MulAddF32, &const { Signature::new(&[Type::I32; 3], &[Type::I32]) })
            }
            _ => (Routine::MulAddF64, &const { Signature::new(&[Type::I64; 3], &[Type::I64]) }),
        };
        let Some(address) = self.config.routines.address(routine) else {
            self.refuse(Error::Unsupported);
            return self.value(ty, Ref::ZERO);
        };
        let arguments = operands.map(|at| self.compute_unary(Op::TO_BITS, self.value(ty, at)));
        match *self.call(Callee::Firmware(address), signature, &arguments) {
            [bits] if self.error.is_none() => self.compute_unary(Op::FROM_BITS, bits),
            _ => self.value(ty, Ref::ZERO),
        }
    }

    /// The float `a`, rounded to a signed integer of type `ty`. It saturates, and NaN gives 0.
    pub fn f_to_signed(&mut self, ty: Type, rounding: Rounding, a: Value) -> Value {
        self.convert_rounding([Unary::FToS32, Unary::FToS64], ty, rounding, a)
    }

    /// The float `a`, rounded to an unsigned integer of type `ty`. It saturates, and NaN gives 0.
    pub fn f_to_unsigned(&mut self, ty: Type, rounding: Rounding, a: Value) -> Value {
        self.convert_rounding([Unary::FToU32, Unary::FToU64], ty, rounding, a)
    }

    fn convert_rounding(
        &mut self,
        [narrow, wide]: [Unary; 2],
        ty: Type,
        rounding: Rounding,
        a: Value,
    ) -> Value {
        let ty = ty.resolve(self.is_rv64());
        let conversion = if ty == Type::I64 { wide } else { narrow };
        self.link_soft_float_if(true);
        self.begin(Operation::Unary(conversion));
        if ty.is_float() {
            self.refuse_type(Type::I32, ty);
        }
        let (conversion, at) = (conversion.op(), self.operand(a, a.ty()));
        let mode = mode_of(rounding.op());
        if let Some(value) = mode.and_then(|mode| self.convert_in(mode, conversion, a.ty(), at)) {
            return value;
        }
        let mut whole = self.value(a.ty(), at);
        if rounding != Rounding::Trunc {
            whole = self.compute_unary(rounding.op(), whole);
        }
        self.compute_unary(conversion, whole)
    }

    /// Gives nothing if the target has no instruction for it.
    fn convert_in(&mut self, mode: Ref, conversion: Op, ty: Type, float: Ref) -> Option<Value> {
        let at = self.expand(&mut Node::new(with_mode(conversion)?, ty, float, mode))?;
        Some(self.value(conversion.result_type(ty), at))
    }

    /// [`unary`](Self::unary) of a float, on a target with a float unit.
    pub(super) fn unary_of_float(&mut self, op: Op, a: Value) -> Value {
        let (ty, at) = (a.ty(), self.operand(a, a.ty()));
        // Without float registers, one record can stand for floats of both types.
        let own_type = Ref::tiny(ty as u32);
        if let Some(note) = self.made(at.next()).filter(|it| it.is_note())
            && let note = note.operation()
            && note.third() == own_type
            && let Some(value) = self.convert_in(note.second(), op, ty, note.first())
        {
            return value;
        }
        let result = self.compute_unary(op, self.value(ty, at));
        if let Some(mode) = mode_of(op)
            && result.reference().next() == self.function.end
        {
            let note = Node { op: Op::ROUNDING_NOTE, ty: Type::I32, a: at, b: mode, c: own_type };
            self.append_operation(&note, Flags::NONE, UNKNOWN_BITS);
        }
        result
    }

    pub(super) fn has_float_unit(&self) -> bool {
        HAS_FLOAT_UNITS && self.config.has_float_status()
    }

    /// Whether `node` asks if a constant that is no NaN equals itself, as tests for NaN do.
    pub(super) fn is_idle_test_for_nan(&self, node: &Node) -> bool {
        let is_test = self.has_float_unit() && node.op == Op::F_EQ && node.a == node.b;
        let infinity = match node.ty {
            Type::F32 => f32::INFINITY.to_bits(),
            _ => (f64::INFINITY.to_bits() >> 32) as u32,
        };
        is_test
            && self.leading_bits(node.a, node.ty).is_some_and(|it| (it as u32) << 1 < infinity << 1)
    }

    /// The first 32 bits of `float`, if it is a constant.
    fn leading_bits(&self, mut float: Ref, ty: Type) -> Option<i32> {
        let record = self.at(float);
        if ty == Type::F32 {
            return self.known(float);
        } else if record.is(Op::F_FROM_HALVES) {
            return self.known(record.operation().second());
        } else if record.is(Op::FROM_BITS) {
            float = record.operation().first();
        }
        self.constant_words(float).map(|(low, high)| high.unwrap_or(low >> 31))
    }

    /// The `f64` with these `bits`, if one instruction loads it.
    pub(super) fn listed_double(&mut self, bits: u64) -> Option<Ref> {
        let is_short = self.config.target.has(Feature::Zfa) && bits as u32 == 0;
        let number = is_short.then(|| listed_float(&LISTED_DOUBLES, (bits >> 32) as u32))??;
        self.expand(&mut Node::new(Op::F_LISTED, Type::I32, Ref::tiny(number), Ref::ZERO))
    }
}
