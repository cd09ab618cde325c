//! The function being generated: what is in scope, and how statements are added.

use super::function::Plan;
use super::memory::Window;
use crate::edges::{interesting, narrow};
use fastrand::Rng;
use rvjit::{Binary, Condition, Type, Unary};
use rvjit_ir::*;

/// What a block may use. A block hands on to those it dominates what it added.
#[derive(Clone, Default)]
pub struct Scope {
    /// Numbers, never addresses.
    pub values: Vec<ValueId>,
    pub windows: Vec<Window>,
    /// Pure operations and loads, to be repeated.
    pub repeatable: Vec<usize>,
}

pub struct Generator<'a> {
    pub plan: Plan<'a>,
    pub rng: Rng,
    pub function: Function,
    pub scope: Scope,
    /// The variables that any statement may set.
    pub variables: Vec<VariableId>,
    /// Values of this block that nothing has read yet.
    pub unread: Vec<ValueId>,
    /// Out of 16, how many results go straight into a variable, and how many operands are one.
    pub variable_share: u8,
    /// Counts the stores that make results visible.
    pub outputs: usize,
    /// The variables that hold addresses in the sandbox.
    pub guest_pointers: Vec<VariableId>,
    pub has_side_exits: bool,
}

pub fn int(number: i32) -> Operand {
    Operand::Constant(Type::I32, (number as u32).into())
}

pub fn constant(ty: Type, number: i64) -> Operand {
    Operand::Constant(ty, narrow(ty, number as u64))
}

impl Generator<'_> {
    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn any_type(&mut self) -> Type {
        self.pick(self.plan.types)
    }

    pub fn integer_type(&mut self) -> Type {
        if self.any_type() == Type::I64 { Type::I64 } else { Type::I32 }
    }

    pub fn new_label(&mut self) -> LabelId {
        self.function.labels.push(None);
        LabelId(self.function.labels.len() - 1)
    }

    pub fn effect(&mut self, operation: Operation) {
        self.function.body.push(Statement::new([], operation));
    }

    pub fn set(&mut self, variable: VariableId, operation: Operation) {
        self.function.body.push(Statement::new([Destination::Variable(variable)], operation));
    }

    /// Adds a step of a larger expression, which only its caller knows of.
    pub fn private(&mut self, ty: Type, operation: Operation) -> Operand {
        let id = self.function.new_value(ty);
        self.function.body.push(Statement::new([Destination::Value(id)], operation));
        Operand::Value(id)
    }

    /// Adds a step of a larger expression, which now and then gets other uses too.
    pub fn step(&mut self, ty: Type, operation: Operation) -> Operand {
        let result = self.private(ty, operation);
        if let (Operand::Value(id), true) = (result, ty != Type::Ptr && self.one_in(3)) {
            self.scope.values.push(id);
        }
        result
    }

    pub fn unary(&mut self, op: Unary, a: Operand) -> Operand {
        self.step(unary_result(op, self.function.type_of(a)), Operation::Unary(op, a))
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.step(binary_result(op, self.function.type_of(a)), Operation::Binary(op, a, b))
    }

    pub fn compare(&mut self, condition: Condition, a: Operand, b: Operand) -> Operand {
        self.step(Type::I32, Operation::Compare(condition, a, b))
    }

    /// A place for a result that later statements should use.
    pub fn destination(&mut self, ty: Type) -> Destination {
        if let Some(variable) = self.maybe_variable(ty) {
            return Destination::Variable(variable);
        }
        let id = self.function.new_value(ty);
        self.scope.values.push(id);
        self.unread.push(id);
        Destination::Value(id)
    }

    pub fn define(&mut self, ty: Type, operation: Operation) {
        let destination = self.destination(ty);
        self.function.body.push(Statement::new([destination], operation));
    }

    /// Like `define`, for an operation that is as valid a second time.
    pub fn define_repeatable(&mut self, ty: Type, operation: Operation) {
        self.scope.repeatable.push(self.function.body.len());
        self.define(ty, operation);
    }

    pub fn variable(&mut self, ty: Type) -> Option<VariableId> {
        let (before, after) = self.variables.split_at(self.rng.usize(..=self.variables.len()));
        after.iter().chain(before).copied().find(|id| self.function.variables[id.0].ty == ty)
    }

    fn maybe_variable(&mut self, ty: Type) -> Option<VariableId> {
        if self.rng.u8(..16) < self.variable_share { self.variable(ty) } else { None }
    }

    pub fn literal(&mut self, ty: Type) -> Operand {
        Operand::Constant(ty, interesting(&mut self.rng, ty))
    }

    /// Something of type `ty`, seldom a constant.
    pub fn operand(&mut self, ty: Type) -> Operand {
        if self.one_in(16) {
            return self.literal(ty);
        }
        if let Some(variable) = self.maybe_variable(ty) {
            return Operand::Variable(variable);
        }
        let values = &self.function.values;
        let fits = |id: &ValueId| values[id.0].ty == ty;
        if let Some(at) = self.unread.iter().rposition(fits).filter(|_| self.rng.u8(..3) != 0) {
            return Operand::Value(self.unread.remove(at));
        }
        let known = &self.scope.values
            [..self.rng.usize(..=self.scope.values.len() * 2).min(self.scope.values.len())];
        match known.iter().copied().rfind(fits) {
            Some(id) if !self.one_in(12) => Operand::Value(id),
            _ => self.fresh(ty),
        }
    }

    /// A second operand: as often a constant as not.
    pub fn operand_or_literal(&mut self, ty: Type) -> Operand {
        if self.rng.bool() { self.literal(ty) } else { self.operand(ty) }
    }
}
