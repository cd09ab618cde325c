//! What the JIT of a dynamic language uses: side exits, computed jumps, roots and the like.

use super::scope::{Generator, int};
use crate::observation::RAISE;
use rvjit::{Binary, Condition, Type, Unary};
use rvjit_ir::*;

/// Adds the handlers of side exits, and last the function that raises traps.
pub fn add_firmware(module: &mut Module) {
    for (name, results) in [("leave", vec![]), ("leave_with_result", vec![Type::I32])] {
        let prototype = Prototype { params: vec![Type::Ptr; 2], results, ..Prototype::default() };
        module.firmware.push(Firmware { name: name.into(), prototype, address: None });
    }
    let prototype = Prototype { params: vec![Type::Ptr, Type::I32], ..Prototype::default() };
    module.firmware.push(Firmware { name: RAISE.into(), prototype, address: None });
}

pub fn add_root_list(module: &mut Module) -> Operand {
    module.data.push(Data { name: "roots".into(), bytes: vec![0; 8] });
    Operand::Symbol(Symbol::Data(module.data.len() - 1))
}

impl Generator<'_> {
    /// Links some variables round what `call` adds, if the module has roots.
    pub fn with_roots(&mut self, call: impl FnOnce(&mut Self)) {
        let Some(list) = self.plan.root_list else { return call(self) };
        let ty = if self.plan.profile.config().target().is_rv64() { Type::I64 } else { Type::I32 };
        let fits = |id: &VariableId| self.function.variables[id.0].ty == ty && self.rng.bool();
        let roots: Vec<_> =
            self.variables.iter().copied().filter(fits).map(Operand::Variable).collect();
        self.effect(Operation::LinkRoots(list, roots.clone()));
        call(self);
        self.effect(Operation::UnlinkRoots(list, roots));
    }

    pub fn any_try_call(&mut self) {
        let convention = |index: usize| self.plan.module.functions[index].prototype.convention;
        let callee = self
            .rng
            .choice(&self.plan.callees)
            .filter(|&&it| convention(it) != Convention::InSandbox);
        let Some(&callee) = callee else { return };
        let arguments = self.arguments(Symbol::Function(callee), true);
        let types =
            [&[Type::I32][..], &self.plan.module.functions[callee].prototype.results].concat();
        let results: Vec<_> =
            types.iter().map(|&ty| Destination::Value(self.function.new_value(ty))).collect();
        let call = Operation::TryCall(Operand::Symbol(Symbol::Function(callee)), arguments);
        // Unlinking also drops the frames that a trap has abandoned.
        self.with_roots(|g| g.function.body.push(Statement::new(results.clone(), call)));
        self.output(results[0].into());
        for (&result, &ty) in results.iter().zip(&types).skip(1) {
            let instead = self.literal(ty);
            self.define(ty, Operation::Select(results[0].into(), instead, result.into()));
        }
    }

    pub fn maybe_raise(&mut self) {
        let (a, b) = (self.operand(Type::I32), self.operand_or_literal(Type::I32));
        let (fails, code) = (self.compare(Condition::Eq, a, b), int(self.rng.i32(1..100)));
        let code = self.private(Type::I32, Operation::Select(fails, code, int(0)));
        let handle = self.private(Type::Ptr, Operation::TrapHandle);
        let raise = Callee::Firmware(self.plan.module.firmware.len() - 1);
        self.effect(Operation::Call(raise, vec![handle, code]));
    }

    pub fn any_patchable(&mut self) {
        let bits = self.rng.u64(..);
        let word = self.private(Type::Ptr, Operation::Patchable(bits));
        self.define(Type::I64, Operation::Unary(Unary::ZextI64, word));
    }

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

    /// Changes a pinned variable in place, at times while its old value is still wanted.
    pub fn update_pinned(&mut self) {
        let is_pinned = |id: &VariableId| self.function.variables[id.0].pinned.is_some();
        let all: Vec<_> = self.variables.iter().copied().filter(is_pinned).collect();
        let Some(id) = self.rng.choice(all) else { return };
        let (pinned, ty) = (Operand::Variable(id), self.function.variables[id.0].ty);
        for _ in 0..self.rng.u8(1..4) {
            if self.one_in(3) {
                self.define(ty, Operation::Copy(pinned));
            }
            let op = match ty {
                Type::F32 | Type::F64 => {
                    self.pick(&[Binary::FAdd, Binary::FMul, Binary::FMin, Binary::FCopySign])
                }
                _ => {
                    self.pick(&[Binary::Add, Binary::Sub, Binary::Xor, Binary::Rotl, Binary::MinU])
                }
            };
            let other = self.operand_or_literal(ty);
            let (a, b) = self.pick(&[(pinned, other), (other, pinned)]);
            self.set(id, Operation::Binary(op, a, b));
        }
    }
}
