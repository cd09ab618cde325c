//! Random calls, direct and through pointers, and the ways to leave a function.

use super::scope::Generator;
use crate::builtins::KNOWN;
use rvjit::Type;
use rvjit_ir::*;

impl Generator<'_> {
    /// Everything that may be called without recursion.
    fn targets(&self) -> Vec<Symbol> {
        let firmware = (0..self.plan.callable_firmware).map(Symbol::Firmware);
        self.plan.callees.iter().copied().map(Symbol::Function).chain(firmware).collect()
    }

    fn prototype_of(&self, target: Symbol) -> &Prototype {
        match target {
            Symbol::Function(index) => &self.plan.module.functions[index].prototype,
            Symbol::Firmware(index) => &self.plan.module.firmware[index].prototype,
            Symbol::Data(_) => unreachable!("data is not a target"),
        }
    }

    fn callee(&mut self, target: Symbol) -> Callee {
        let prototype = self.prototype_of(target).clone();
        let mut pointer = Operand::Symbol(target);
        let direct = !self.one_in(3);
        if !direct && !self.one_in(4) {
            let same_kind =
                |other: &Symbol| std::mem::discriminant(other) == std::mem::discriminant(&target);
            let mut alike = self.targets().into_iter().filter(same_kind);
            let other =
                alike.find(|&other| *self.prototype_of(other) == prototype).unwrap_or(target);
            let condition = self.condition();
            pointer = self
                .private(Type::Ptr, Operation::Select(condition, pointer, Operand::Symbol(other)));
        }
        match target {
            Symbol::Function(index) if direct => Callee::Function(index),
            Symbol::Firmware(index) if direct => Callee::Firmware(index),
            Symbol::Function(_) => Callee::GeneratedPointer(pointer, prototype),
            _ => Callee::FirmwarePointer(pointer, prototype),
        }
    }

    pub fn arguments(&mut self, target: Symbol, frame_survives: bool) -> Vec<Operand> {
        let params = self.prototype_of(target).params.clone();
        let mut argument = |ty| match ty {
            Type::Ptr => {
                let window = self.window();
                self.pointer_to(if window.in_frame && !frame_survives {
                    self.scope.windows[0]
                } else {
                    window
                })
            }
            _ if self.one_in(5) => self.literal(ty),
            _ => self.operand(ty),
        };
        params.into_iter().map(&mut argument).collect()
    }

    pub fn any_call(&mut self) {
        let Some(target) = self.rng.choice(self.targets()) else { return };
        let (callee, arguments) = (self.callee(target), self.arguments(target, true));
        let types = self.prototype_of(target).results.clone();
        let results: Vec<_> = types.into_iter().map(|ty| self.destination(ty)).collect();
        self.function.body.push(Statement::new(results, Operation::Call(callee, arguments)));
    }

    pub fn any_builtin(&mut self) {
        let known = &KNOWN[self.rng.usize(..KNOWN.len())];
        if self.plan.profile.has_builtin(known) {
            let arguments = known.params.iter().map(|&ty| self.operand(ty)).collect();
            self.define_repeatable(
                known.result,
                Operation::Builtin(known.name.into(), arguments, Some(known.result)),
            );
        }
    }

    /// Calls this function again while the module's budget lasts.
    pub fn recursive_call(&mut self) {
        let (allowed, skip) = (self.may_recurse(), self.new_label());
        self.effect(Operation::Branch(When::Unless, allowed, skip));
        let outer = (self.scope.clone(), self.unread.clone());
        let itself = Callee::Function(self.plan.index);
        let is_tail =
            self.one_in(3) && may_tail_call(&self.function.prototype, &self.function.prototype);
        let arguments = self.arguments(Symbol::Function(self.plan.index), !is_tail);
        if self.may_leave_by_call() && is_tail {
            self.effect(Operation::TailCall(itself, arguments));
        } else {
            let types = self.function.prototype.results.clone();
            let results: Vec<_> = types.into_iter().map(|ty| self.destination(ty)).collect();
            self.function
                .body
                .push(Statement::new(results.clone(), Operation::Call(itself, arguments)));
            results.into_iter().for_each(|result| self.output(result.into()));
        }
        (self.scope, self.unread) = outer;
        self.effect(Operation::Bind(skip));
    }

    /// Ends a path through the function.
    fn may_leave_by_call(&self) -> bool {
        self.plan.sandbox.is_none() || self.function.prototype.convention == Convention::InSandbox
    }

    fn tail_callee(&mut self) -> Option<Symbol> {
        let mut targets = self.targets();
        targets.retain(|&it| may_tail_call(&self.function.prototype, self.prototype_of(it)));
        self.rng.choice(targets).filter(|_| self.may_leave_by_call())
    }

    /// A branch round a tail call that may need no code but its jump.
    pub fn conditional_tail_call(&mut self) {
        let Some(target @ Symbol::Function(index)) = self.tail_callee() else { return };
        let params = &self.prototype_of(target).params;
        let passes_own = self.function.prototype.params.starts_with(params);
        let own = (0..params.len()).map(|at| Operand::Value(ValueId(at))).collect();
        let arguments = if passes_own { own } else { self.arguments(target, false) };
        let (condition, skip) = (self.condition(), self.new_label());
        self.effect(Operation::Branch(When::Unless, condition, skip));
        self.effect(Operation::TailCall(Callee::Function(index), arguments));
        self.effect(Operation::Bind(skip));
    }

    pub fn leave(&mut self) {
        let own = self.function.prototype.clone();
        if self.has_side_exits && self.one_in(4) {
            self.side_exit(None);
        } else if let Some(target) = self.tail_callee().filter(|_| self.one_in(3)) {
            let (callee, arguments) = (self.callee(target), self.arguments(target, false));
            self.effect(Operation::TailCall(callee, arguments));
        } else if self.one_in(30) {
            let code = self.rng.u8(1..100);
            self.effect(Operation::Trap(code));
        } else {
            let results = own.results.iter().map(|&ty| self.operand(ty)).collect();
            self.effect(Operation::Return(results));
        }
    }
}

fn may_tail_call(caller: &Prototype, callee: &Prototype) -> bool {
    let is_alike = caller.convention == callee.convention;
    let fits = (is_alike && caller.params == callee.params)
        || callee.params.len() <= 3
        || callee.convention == Convention::Fast;
    // Arguments would overwrite registers that this convention must give back.
    let is_possible = callee.convention != Convention::PreserveMost || callee.params.is_empty();
    // These two save the same registers, and put a lone result in the same place.
    let is_plain = |it: &Prototype| {
        matches!(it.convention, Convention::C | Convention::Fast) && it.results.len() <= 1
    };
    let agrees = is_alike || (is_plain(caller) && is_plain(callee));
    is_possible && caller.results == callee.results && agrees && fits
}
