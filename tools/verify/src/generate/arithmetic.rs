//! Random arithmetic: single operations, and the combinations that compilers treat specially.

use super::scope::{Generator, constant, int};
use crate::edges::{binary_types, condition_types, unary_types};
use crate::interpret::to_whole;
use rvjit::{Binary, Condition, Type, Unary};
use rvjit_ir::*;

impl Generator<'_> {
    /// One of `all` that takes a `ty`.
    fn operation_on<T: Copy>(&mut self, ty: Type, all: &[T], types: fn(T) -> &'static [Type]) -> T {
        loop {
            let op = self.pick(all);
            if types(op).contains(&ty) {
                return op;
            }
        }
    }

    pub fn any_unary(&mut self) {
        let ty = self.any_type();
        let (op, a) = (self.operation_on(ty, Unary::ALL, unary_types), self.operand(ty));
        self.define_repeatable(unary_result(op, ty), Operation::Unary(op, a));
    }

    pub fn any_binary(&mut self) {
        let ty = self.any_type();
        let op = self.operation_on(ty, Binary::ALL, binary_types);
        let (a, b) = self.pair(ty);
        self.define_repeatable(binary_result(op, ty), Operation::Binary(op, a, b));
    }

    /// The operations that real programs are mostly made of.
    pub fn common_binary(&mut self) {
        use Binary::*;
        let ty = self.integer_type();
        let op = self.pick(&[Add, Add, Add, Sub, Xor, Xor, And, Or, Mul, Shl, ShrU, ShrS]);
        let (a, b) = self.pair(ty);
        self.define_repeatable(ty, Operation::Binary(op, a, b));
    }

    fn pair(&mut self, ty: Type) -> (Operand, Operand) {
        let (a, b) = (self.operand(ty), self.operand_or_literal(ty));
        if self.one_in(5) { (b, a) } else { (a, b) }
    }

    fn comparison(&mut self) -> Operation {
        let ty = self.any_type();
        let condition = self.operation_on(ty, Condition::ALL, condition_types);
        let (a, b) =
            if self.one_in(5) { (self.operand(ty), constant(ty, 0)) } else { self.pair(ty) };
        Operation::Compare(condition, a, b)
    }

    pub fn any_compare(&mut self) {
        let comparison = self.comparison();
        self.define_repeatable(Type::I32, comparison);
    }

    /// Something to branch on.
    pub fn condition(&mut self) -> Operand {
        let ty = self.integer_type();
        match self.rng.u8(..10) {
            0 => self.operand(ty),
            1 | 2 => {
                let (a, bit) = (self.operand(ty), constant(ty, 1 << self.rng.u32(..4).pow(3)));
                self.binary(Binary::And, a, bit)
            }
            3 => {
                let (a, op) = (self.condition(), self.pick(&[Condition::Eq, Condition::Ne]));
                let b = constant(self.function.type_of(a), self.rng.i64(0..2));
                self.compare(op, a, b)
            }
            4 => {
                let [a, b] = [(); 2].map(|()| {
                    let comparison = self.comparison();
                    self.step(Type::I32, comparison)
                });
                let (op, b) =
                    (self.pick(&[Binary::And, Binary::Or, Binary::Xor]), self.pick(&[b, int(1)]));
                self.binary(op, a, b)
            }
            _ => {
                let comparison = self.comparison();
                self.step(Type::I32, comparison)
            }
        }
    }

    pub fn any_select(&mut self) {
        let (condition, ty) = (self.condition(), self.any_type());
        let (a, b) = (self.operand_or_literal(ty), self.operand_or_literal(ty));
        let (a, b) =
            self.pick(&[(a, b), (a, b), (a, b), (a, constant(ty, 0)), (constant(ty, 0), b)]);
        self.define_repeatable(ty, Operation::Select(condition, a, b));
    }

    /// A fused multiply-add, in which instructions can take the negation of some operands.
    pub fn any_mul_add(&mut self) {
        let ty = self.any_type();
        if ty.is_float() {
            let [a, b, c] = [(); 3].map(|()| {
                let operand = self.operand_or_literal(ty);
                if self.one_in(3) { self.unary(Unary::FNeg, operand) } else { operand }
            });
            self.define_repeatable(ty, Operation::FMulAdd(a, b, c));
        }
    }

    /// A conversion with a rounding mode, or one of a float that has been rounded.
    pub fn any_rounded_conversion(&mut self) {
        let ty = self.any_type();
        if !ty.is_float() {
            return;
        }
        let (op, (_, rounding)) = (self.pick(&CONVERSIONS), self.pick(&ROUNDINGS));
        let a = self.operand(ty);
        let conversion = if self.one_in(3) {
            Operation::Convert(op, rounding, a)
        } else {
            let whole = self.unary(to_whole(rounding), a);
            // The rounding's operand may be a variable that changes in between.
            if self.one_in(3) {
                self.copy();
            }
            Operation::Unary(op, whole)
        };
        self.define_repeatable(unary_result(op, ty), conversion);
    }

    /// Does an earlier operation again, when variables and memory may have changed.
    pub fn repeat(&mut self) {
        let Some(&at) = self.rng.choice(self.scope.repeatable.iter().rev().take(8)) else { return };
        let Statement { results, operation, .. } = self.function.body[at].clone();
        self.define(self.function.type_of(results[0].into()), operation);
    }

    /// A short chain in which each operation feeds the next, which is what patterns match.
    pub fn chain(&mut self) {
        let ty = self.integer_type();
        let mut value = self.operand(ty);
        for _ in 0..self.rng.u8(2..5) {
            value = self.link(value);
        }
        self.define(self.function.type_of(value), Operation::Copy(value));
    }

    fn link(&mut self, a: Operand) -> Operand {
        use {Binary::*, Unary::*};
        let ty = self.function.type_of(a);
        let other = self.operand(ty);
        let (op, b) = match self.rng.u8(..12) {
            0 | 1 => {
                let op = self.pick(&[Not, Not, Neg, Sext8, Sext16, Sext32, Zext8, Zext16, Zext32]);
                return self.unary(op, a);
            }
            2 if self.plan.types.contains(&Type::I64) => {
                let op = if ty == Type::I64 { ToI32 } else { self.pick(&[SextI64, ZextI64]) };
                return self.unary(op, a);
            }
            3 => {
                let (op, b) =
                    (self.operation_on(ty, Condition::ALL, condition_types), self.range_edge(ty));
                return self.compare(op, a, b);
            }
            4 => {
                let op = self.pick(&[Shl, Shl, ShrU]);
                let one = constant(ty, 1);
                return if op == Shl { self.binary(op, one, a) } else { self.binary(op, other, a) };
            }
            5 | 6 => {
                let amount = self.pick(&[1, 2, 3, 1, 2, 3, 8, 16, 24, 31, 32, 48, 56, 63]);
                (self.pick(&[Shl, Shl, ShrU, ShrS, Rotl]), constant(ty, amount))
            }
            7 => (self.pick(&[And, And, And, Or, Xor, RemU, DivU, MinU]), self.range_edge(ty)),
            8 => (self.pick(&[Add, Add, Sub, Mul]), self.literal(ty)),
            9 if ty == Type::I64 => {
                let (extend, narrow) = (self.pick(&[SextI64, ZextI64]), self.operand(Type::I32));
                (self.pick(&[Mul, Mul, Add, Or, DivU, RemS]), self.unary(extend, narrow))
            }
            _ => (self.pick(&[Add, Add, Sub, And, Or, Xor]), other),
        };
        if self.one_in(4) { self.binary(op, b, a) } else { self.binary(op, a, b) }
    }

    /// A constant at or beside the greatest value of some narrower integer.
    pub fn range_edge(&mut self, ty: Type) -> Operand {
        let bits = self.pick(&[0, 1, 1, 2, 3, 5, 6, 7, 8, 8, 15, 16, 16, 24, 31, 32]);
        constant(ty, (1 << bits) - self.pick(&[0, 1, 1, 1, 2]))
    }

    /// Copies, swaps or rotates variables, which makes cycles of moves at the next label.
    pub fn shuffle_variables(&mut self) {
        let ty = self.any_type();
        let ring: Vec<_> = (0..self.rng.u8(2..6)).filter_map(|_| self.variable(ty)).collect();
        let Some((&first, &last)) = ring.first().zip(ring.last()) else { return };
        let saved = self.step(ty, Operation::Copy(Operand::Variable(first)));
        for pair in ring.windows(2) {
            self.set(pair[0], Operation::Copy(Operand::Variable(pair[1])));
        }
        if !self.one_in(4) {
            self.set(last, Operation::Copy(saved));
        }
    }

    /// Sets a variable to a copy of anything, or keeps a variable's present value for later.
    pub fn copy(&mut self) {
        let ty = self.any_type();
        let Some(variable) = self.variable(ty) else { return };
        if self.one_in(3) {
            self.define(ty, Operation::Copy(Operand::Variable(variable)));
        } else {
            let source = self.operand_or_literal(ty);
            self.set(variable, Operation::Copy(source));
        }
    }
}
