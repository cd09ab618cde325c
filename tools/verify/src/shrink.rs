//! Makes a failing case small, by trying simpler ones and keeping those that still fail.
//!
//! A candidate may be ill formed or undefined. The builder or the interpreter then refuses it,
//! which is not the failure being kept, so it is dropped like one that passes.

use crate::Case;
use rvjit::Type;
use rvjit_ir::*;

/// The smallest case found for which `fails` holds, as it must for `case`.
pub fn shrink(case: Case, fails: impl FnMut(&Case) -> bool) -> Case {
    let mut shrinker = Shrinker { best: case, fails, progress: true };
    while std::mem::take(&mut shrinker.progress) {
        shrinker.calls();
        for function in (0..shrinker.best.module.functions.len()).rev() {
            shrinker.statements(function);
            shrinker.operations(function);
            shrinker.params(function);
        }
        shrinker.symbols();
    }
    shrinker.data();
    shrinker.best
}

struct Shrinker<F> {
    best: Case,
    fails: F,
    progress: bool,
}

impl<F: FnMut(&Case) -> bool> Shrinker<F> {
    /// Keeps what `change` makes of the best case, if it applies and the result still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Case) -> bool) -> bool {
        let mut candidate = self.best.clone();
        let kept = change(&mut candidate) && (self.fails)(&candidate);
        if kept {
            (self.best, self.progress) = (candidate, true);
        }
        kept
    }

    fn calls(&mut self) {
        for at in (0..self.best.calls.len()).rev() {
            self.attempt(|case| {
                case.calls.remove(at);
                true
            });
        }
    }

    /// Deletes runs of statements, from long runs to single ones.
    fn statements(&mut self, function: usize) {
        let length = |case: &Case| case.module.functions[function].body.len();
        let mut run = length(&self.best);
        while run > 0 {
            let mut end = length(&self.best);
            while end > 0 {
                let start = end.saturating_sub(run);
                self.attempt(|case| delete(&mut case.module.functions[function], start..end));
                end = start.min(length(&self.best));
            }
            run /= 2;
        }
    }

    /// Replaces each statement with simpler ones.
    fn operations(&mut self, index: usize) {
        for at in (0..self.best.module.functions[index].body.len()).rev() {
            let function = &self.best.module.functions[index];
            let statement = function.body[at].clone();
            for operation in simpler(function, &statement) {
                let kept = self.attempt(|case| {
                    case.module.functions[index].body[at].operation = operation;
                    true
                });
                if kept {
                    break;
                }
            }
            self.attempt(|case| forward_copy(&mut case.module.functions[index], at));
        }
    }

    /// Drops the last parameter while nothing reads it.
    fn params(&mut self, index: usize) {
        while self.attempt(|case| {
            let function = &mut case.module.functions[index];
            let Some(ty) = function.prototype.params.pop() else { return false };
            let count = function.prototype.params.len();
            substitute(function, ValueId(count), Operand::Constant(ty, 0));
            for call in case.calls.iter_mut().filter(|call| call.function == index) {
                call.arguments.truncate(count);
            }
            for operation in operations(&mut case.module) {
                if let Operation::Call(Callee::Function(callee), arguments)
                | Operation::TailCall(Callee::Function(callee), arguments) = operation
                    && *callee == index
                {
                    arguments.truncate(count);
                }
            }
            !operations(&mut case.module).any(|operation| {
                operation.operands().contains(&Operand::Symbol(Symbol::Function(index)))
            })
        }) {}
    }

    fn symbols(&mut self) {
        let module = &self.best.module;
        let symbols: Vec<_> = ((0..module.functions.len()).map(Symbol::Function))
            .chain((0..module.firmware.len()).map(Symbol::Firmware))
            .chain((0..module.data.len()).map(Symbol::Data))
            .collect();
        for symbol in symbols.into_iter().rev() {
            self.attempt(|case| remove_symbol(case, symbol));
        }
    }

    fn data(&mut self) {
        for piece in 0..self.best.module.data.len() {
            let length = self.best.module.data[piece].bytes.len();
            for run in [length, 64, 4] {
                for start in (0..length).step_by(run.max(1)) {
                    self.attempt(|case| {
                        let bytes =
                            &mut case.module.data[piece].bytes[start..length.min(start + run)];
                        let changes = bytes.iter().any(|&byte| byte != 0);
                        bytes.fill(0);
                        changes
                    });
                }
            }
        }
    }
}

fn operations(module: &mut Module) -> impl Iterator<Item = &mut Operation> {
    module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.body)
        .map(|statement| &mut statement.operation)
}

fn substitute(function: &mut Function, value: ValueId, replacement: Operand) {
    let operands =
        function.body.iter_mut().flat_map(|statement| statement.operation.operands_mut());
    operands
        .filter(|operand| **operand == Operand::Value(value))
        .for_each(|operand| *operand = replacement);
}

fn return_zeros(function: &Function) -> Operation {
    Operation::Return(
        function.prototype.results.iter().map(|&ty| Operand::Constant(ty, 0)).collect(),
    )
}

/// Deletes `range`, but for labels still in use. Values that it defined become zero.
fn delete(function: &mut Function, range: std::ops::Range<usize>) -> bool {
    let before = function.body.len();
    let deleted: Vec<_> = function.body.drain(range.clone()).collect();
    let mut used = vec![false; function.labels.len()];
    let targets = function.body.iter().flat_map(|statement| statement.operation.targets());
    targets.for_each(|label| used[label.0] = true);

    let mut lost = vec![false; function.values.len()];
    for result in deleted.iter().flat_map(|statement| &statement.results) {
        if let Destination::Value(id) = result {
            lost[id.0] = true;
        }
    }
    for operand in function.body.iter_mut().flat_map(|statement| statement.operation.operands_mut())
    {
        if let Operand::Value(id) = *operand
            && lost[id.0]
        {
            *operand = Operand::Constant(function.values[id.0].ty, 0);
        }
    }
    let needed = |statement: &Statement| matches!(statement.operation, Operation::Bind(label) if used[label.0]);
    function.body.splice(range.start..range.start, deleted.into_iter().filter(needed));
    if function.body.last().is_none_or(|last| last.operation.falls_through()) {
        function.body.push(Statement::new([], return_zeros(function)));
    }
    function.body.len() < before
}

/// Has the readers of a copy read its source.
fn forward_copy(function: &mut Function, at: usize) -> bool {
    let Statement { results, operation, .. } = &function.body[at];
    let (&[Destination::Value(id)], &Operation::Copy(source)) = (results.as_slice(), operation)
    else {
        return false;
    };
    function.body.remove(at);
    substitute(function, id, source);
    true
}

/// Operations that could stand for `statement`, each nearer to having no operands.
fn simpler(function: &Function, statement: &Statement) -> Vec<Operation> {
    let operation = &statement.operation;
    let operands = operation.operands();
    let mut simpler = Vec::new();
    if let (&[result], false) =
        (statement.results.as_slice(), matches!(operation, Operation::Copy(_)))
    {
        let ty = function.type_of(result.into());
        let params = (0..function.prototype.params.len()).map(|at| Operand::Value(ValueId(at)));
        let sources =
            operands.iter().copied().chain(params.take(4)).chain([Operand::Constant(ty, 1)]);
        simpler
            .extend(sources.filter(|&source| function.type_of(source) == ty).map(Operation::Copy));
    }
    if matches!(operation, Operation::Branch(..) | Operation::Switch(..)) {
        simpler.extend(operation.targets().into_iter().map(Operation::Jump));
    }
    if matches!(operation, Operation::TailCall(..)) {
        simpler.push(return_zeros(function));
    }
    for (at, &operand) in operands.iter().enumerate() {
        let ty = function.type_of(operand);
        let is_root = matches!(operation, Operation::LinkRoots(..) | Operation::UnlinkRoots(..));
        if ty != Type::Ptr && !is_root && operand != Operand::Constant(ty, 0) {
            let mut changed = operation.clone();
            *changed.operands_mut()[at] = Operand::Constant(ty, 0);
            simpler.push(changed);
        }
    }
    simpler
}

/// Removes `removed` and renumbers the rest. Fails if anything still mentions it.
fn remove_symbol(case: &mut Case, removed: Symbol) -> bool {
    match removed {
        Symbol::Function(index) => drop(case.module.functions.remove(index)),
        Symbol::Firmware(index) => drop(case.module.firmware.remove(index)),
        Symbol::Data(index) => drop(case.module.data.remove(index)),
    }
    let (Symbol::Function(gap) | Symbol::Firmware(gap) | Symbol::Data(gap)) = removed;
    let mut unused = true;
    let mut renumber = |kind: fn(usize) -> Symbol, index: &mut usize| {
        if kind(gap) == removed {
            unused &= *index != gap;
            *index -= usize::from(*index > gap);
        }
    };
    case.calls.iter_mut().for_each(|call| renumber(Symbol::Function, &mut call.function));
    for operation in operations(&mut case.module) {
        match operation {
            Operation::Call(callee, _) | Operation::TailCall(callee, _) => match callee {
                Callee::Function(index) => renumber(Symbol::Function, index),
                Callee::Firmware(index) => renumber(Symbol::Firmware, index),
                _ => {}
            },
            _ => {}
        }
        for operand in operation.operands_mut() {
            match operand {
                Operand::Symbol(Symbol::Function(index)) => renumber(Symbol::Function, index),
                Operand::Symbol(Symbol::Firmware(index)) => renumber(Symbol::Firmware, index),
                Operand::Symbol(Symbol::Data(index)) => renumber(Symbol::Data, index),
                _ => {}
            }
        }
    }
    unused
}
