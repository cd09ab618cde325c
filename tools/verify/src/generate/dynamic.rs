//! What the JIT of a dynamic language uses: side exits, computed jumps and pinned variables.

use super::scope::{Generator, int};
use rvjit::{Binary, Condition, Type};
use rvjit_ir::*;

pub fn add_exit_handlers(module: &mut Module) {
    for (name, results) in [("leave", vec![]), ("leave_with_result", vec![Type::I32])] {
        let prototype = Prototype { params: vec![Type::Ptr; 2], results, ..Prototype::default() };
        module.firmware.push(Firmware { name: name.into(), prototype, address: None });
    }
}

impl Generator<'_> {
    pub fn maybe_handle_side_exits(&mut self) {
        let own = &self.function.prototype;
        let mut handlers = self.plan.callable_firmware..self.plan.module.firmware.len();
        let handler = handlers.find(|&it| {
            let theirs = &self.plan.module.firmware[it].prototype;
            (&theirs.results, theirs.convention) == (&own.results, own.convention)
        });
        if let Some(handler) = handler.filter(|_| self.rng.bool()) {
            self.effect(Operation::HandleSideExits(Operand::Symbol(Symbol::Firmware(handler))));
            self.has_side_exits = true;
        }
    }

    /// A side exit that is mostly not taken, so that the rest of the function runs too.
    pub fn guard(&mut self) {
        if !self.has_side_exits {
            return;
        }
        let test = if self.one_in(4) {
            (self.pick(&[When::If, When::Unless]), self.condition())
        } else {
            let ty = self.integer_type();
            let (a, b) = (self.operand(ty), self.operand_or_literal(ty));
            let (when, op) = self.pick(&[(When::If, Condition::Eq), (When::Unless, Condition::Ne)]);
            (when, self.compare(op, a, b))
        };
        self.side_exit(Some(test));
    }

    pub fn side_exit(&mut self, test: Option<(When, Operand)>) {
        let mut live = Vec::new();
        for _ in 0..self.pick(&[0, 1, 2, 3, 6, 30]) {
            let ty = self.any_type();
            live.push(if self.one_in(5) { self.literal(ty) } else { self.operand(ty) });
        }
        if self.one_in(3) {
            live.extend(self.variables.iter().copied().map(Operand::Variable));
        }
        let number = self.rng.u16(..);
        self.effect(Operation::SideExit(test, number, live));
    }

    /// Does what a switch does, by choosing among addresses.
    pub fn jump_to(&mut self, index: Operand, cases: &[LabelId], default: LabelId) {
        let mut address = self.private(Type::Ptr, Operation::LabelAddress(default));
        for (number, &case) in (0..).zip(cases) {
            let is_it =
                self.private(Type::I32, Operation::Compare(Condition::Eq, index, int(number)));
            let other = self.private(Type::Ptr, Operation::LabelAddress(case));
            address = self.private(Type::Ptr, Operation::Select(is_it, other, address));
        }
        self.effect(Operation::JumpTo(address));
    }

    /// Changes the pinned variable in place, at times while its old value is still wanted.
    pub fn update_pinned(&mut self) {
        let is_pinned = |id: &VariableId| self.function.variables[id.0].pinned.is_some();
        let Some(id) = self.variables.iter().copied().find(is_pinned) else { return };
        let pinned = Operand::Variable(id);
        for _ in 0..self.rng.u8(1..4) {
            if self.one_in(3) {
                self.define(Type::I32, Operation::Copy(pinned));
            }
            let op =
                self.pick(&[Binary::Add, Binary::Sub, Binary::Xor, Binary::Rotl, Binary::MinU]);
            let other = self.operand_or_literal(Type::I32);
            let (a, b) = self.pick(&[(pinned, other), (other, pinned)]);
            self.set(id, Operation::Binary(op, a, b));
        }
    }
}
