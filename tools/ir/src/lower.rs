//! Replays a function's statements on the builder.

use super::cuts::{self, Mentions, Name};
use super::*;
use rvjit::{Abi, Address, Builder, BuiltinError, Compiled, FunctionId, Jit, Live, TrapCode, Type};
use std::cell::OnceCell;
use std::collections::HashMap;

/// Where the things that a module names are, in the order of its lists.
#[derive(Clone, Debug)]
pub struct Links {
    /// The ABI that gives conventions such as `fast` their meaning.
    pub abi: Abi,
    /// The address of each piece of data.
    pub data: Vec<u64>,
    /// The address of each firmware function.
    pub firmware: Vec<u64>,
    /// The id declared for each function.
    pub functions: Vec<FunctionId>,
    /// When its functions are cut.
    pub cuts: Cuts,
}

/// What goes into the map from code addresses back to the front end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Positions {
    /// The `position` statements.
    AsWritten,
    /// The offset of each statement in the text.
    SourceOffsets,
}

/// A function that the library refused.
#[derive(Clone, Debug)]
pub struct LowerError {
    /// The library's reason.
    pub error: rvjit::Error,
    /// The index of the function in its module.
    pub function: usize,
    /// The index of the statement that was refused, unless it was the function as a whole.
    pub statement: Option<usize>,
    /// What the library said besides.
    detail: Option<String>,
}

impl LowerError {
    /// An error of the function as a whole.
    pub fn new(error: rvjit::Error, function: usize) -> Self {
        Self { error, function, statement: None, detail: None }
    }

    /// The error at its place in the text of `module`.
    pub fn diagnostic(&self, module: &Module) -> Diagnostic {
        let function = &module.functions[self.function];
        let message = self.detail.clone().unwrap_or_else(|| self.error.to_string());
        let Some(statement) = self.statement.map(|at| &function.body[at]) else {
            return Diagnostic::new(function.span.clone(), message);
        };
        let diagnostic = Diagnostic::new(statement.span.clone(), message);
        let operands = statement.operation.operands().into_iter();
        let types: Vec<_> = operands.map(|operand| function.type_of(operand).name()).collect();
        match types.as_slice() {
            [] => diagnostic,
            [ty] => diagnostic.with_label(format!("the operand is {ty}")),
            _ => diagnostic.with_label(format!("the operands are {}", types.join(", "))),
        }
    }
}

/// Compiles function `index` of `module` under the id that `links` has for it.
pub fn compile_function(
    jit: &mut Jit,
    module: &Module,
    index: usize,
    links: &Links,
    positions: Positions,
) -> Result<Compiled, LowerError> {
    let signature = module.functions[index].prototype.signature(links.abi);
    let mut thunks = HashMap::new();
    for statement in &module.functions[index].body {
        if let Operation::TryCall(Operand::Symbol(Symbol::Function(callee)), _) =
            statement.operation
            && !thunks.contains_key(&callee)
        {
            let entry = jit.entry(&module.functions[callee].prototype.signature(links.abi));
            thunks.insert(callee, entry.map_err(|error| LowerError::new(error, index))?.id());
        }
    }
    let mut builder = jit.define(links.functions[index], &signature);
    lower(&mut builder, module, index, links, &thunks, positions)?;
    builder.finish().map_err(|error| LowerError::new(error, index))
}

/// Makes the builder calls of function `index` of `module`, short of `finish`.
fn lower(
    builder: &mut Builder,
    module: &Module,
    index: usize,
    links: &Links,
    thunks: &HashMap<usize, FunctionId>,
    positions: Positions,
) -> Result<(), LowerError> {
    let function = &module.functions[index];
    let mut values = vec![None; function.values.len()];
    for (at, value) in values.iter_mut().enumerate().take(function.prototype.params.len()) {
        *value = Some(builder.param(at));
    }
    builder.error().map_or(Ok(()), |error| Err(LowerError::new(error, index)))?;
    let addressed = function.addressed_labels();
    let addressed_handles = OnceCell::new();
    let mut lowering = Lowering {
        b: builder,
        module,
        function,
        links,
        values,
        variables: vec![None; function.variables.len()],
        slots: vec![None; function.slots.len()],
        labels: vec![None; function.labels.len()],
        mentions: cuts::mentions(function),
        made: (0..function.prototype.params.len()).map(Name::Value).collect(),
        at: 0,
        addressed: &addressed,
        addressed_handles: &addressed_handles,
        targets: None,
        roots: None,
        thunks,
        refused_builtin: None,
    };
    for (at, statement) in function.body.iter().enumerate() {
        lowering.at = at;
        lowering.cut_if_due(at);
        match (positions, &statement.operation) {
            (Positions::AsWritten, Operation::Position(position)) => lowering.b.position(*position),
            (Positions::SourceOffsets, _) => lowering.b.position(statement.span.start as u32),
            _ => {}
        }
        lowering.statement(statement);
        if let Some(error) = lowering.b.error() {
            let detail = lowering.detail();
            return Err(LowerError { error, function: index, statement: Some(at), detail });
        }
    }
    Ok(())
}

/// No cut comes this few statements before one that must precede every label.
const OPENING: usize = 64;

struct Lowering<'a, 'b> {
    b: &'a mut Builder<'b>,
    module: &'a Module,
    function: &'a Function,
    links: &'a Links,
    values: Vec<Option<rvjit::Value>>,
    variables: Vec<Option<rvjit::Variable>>,
    slots: Vec<Option<rvjit::Slot>>,
    labels: Vec<Option<rvjit::Label>>,
    mentions: HashMap<Name, Mentions>,
    /// What has a handle, less what a cut has dropped.
    made: Vec<Name>,
    /// The index of the present statement.
    at: usize,
    addressed: &'a [LabelId],
    addressed_handles: &'a OnceCell<Vec<rvjit::Label>>,
    targets: Option<rvjit::Targets<'a>>,
    roots: Option<rvjit::Roots>,
    /// The thunk for each function that a `try_call` names.
    thunks: &'a HashMap<usize, FunctionId>,
    refused_builtin: Option<BuiltinError>,
}

impl Lowering<'_, '_> {
    /// The message for the builder's error, if it knows more than the error's kind.
    fn detail(&mut self) -> Option<String> {
        let mut diagnosis = self.b.check().err()?;
        // The message is shown at its statement.
        diagnosis.position = None;
        Some(self.refused_builtin.map_or_else(|| diagnosis.to_string(), |it| it.to_string()))
    }

    /// `step` counts the statements, or the cases of one.
    fn cut_if_due(&mut self, step: usize) {
        let is_due = match self.links.cuts {
            Cuts::Unasked => return,
            Cuts::Every(count) => step % count == count - 1,
            Cuts::WhenFull => false,
        };
        // Those that come first must be the first of their segment too.
        let is_opening = |it: &Statement| {
            matches!(it.operation, Operation::UseSandbox(_) | Operation::CatchTraps(_))
        };
        if !(is_due || self.b.room() == 0)
            || self.function.body[self.at..].iter().take(OPENING).any(is_opening)
        {
            return;
        }
        self.made.retain(|name| self.mentions.get(name).is_some_and(|it| it.last >= self.at));
        self.b.cut(|survivors| {
            for &name in &self.made {
                match name {
                    Name::Value(id) => {
                        self.values[id].inspect(|it| survivors.keep(it.to_bits())).map(drop)
                    }
                    Name::Slot(id) => {
                        self.slots[id].inspect(|it| survivors.keep(it.to_bits())).map(drop)
                    }
                    Name::Label(id) => {
                        self.labels[id].inspect(|it| survivors.keep(it.to_bits())).map(drop)
                    }
                    Name::Roots => self.roots.map(|it| survivors.keep(it.to_bits())),
                    Name::Targets => (self.targets.as_ref())
                        .map(|it| it.handles().for_each(|bits| survivors.keep(bits))),
                    Name::Variable(id) => self.variables[id].map(|it| {
                        survivors.keep_variable(it, self.mentions[&name].reads_from(self.at))
                    }),
                };
            }
        });
    }

    fn statement(&mut self, statement: &Statement) {
        let value = match &statement.operation {
            Operation::Copy(a) => self.operand(a),
            Operation::Unary(op, a) => {
                let a = self.operand(a);
                self.b.unary(*op, a)
            }
            Operation::Binary(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.operand(operand));
                self.b.binary(*op, a, b)
            }
            Operation::Compare(op, a, b) => {
                let [a, b] = [a, b].map(|operand| self.operand(operand));
                self.b.compare(*op, a, b)
            }
            Operation::Select(condition, a, b) => {
                let [condition, a, b] = [condition, a, b].map(|operand| self.operand(operand));
                self.b.select(condition, a, b)
            }
            Operation::FMulAdd(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| self.operand(operand));
                self.b.f_mul_add(a, b, c)
            }
            Operation::Convert(op, rounding, a) => {
                let a = self.operand(a);
                let ty = unary_result(*op, a.ty());
                match op {
                    rvjit::Unary::FToS32 | rvjit::Unary::FToS64 => {
                        self.b.f_to_signed(ty, *rounding, a)
                    }
                    _ => self.b.f_to_unsigned(ty, *rounding, a),
                }
            }
            Operation::Load(ty, access, place) => {
                let place = self.place(place);
                self.b.load(*ty, *access, place)
            }
            Operation::LoadSandboxed(ty, access, place) => {
                let place = self.sandbox_place(place);
                self.b.load_sandboxed(*ty, *access, place)
            }
            Operation::Atomic(op, pointer, value) => {
                let [pointer, value] = [pointer, value].map(|operand| self.operand(operand));
                self.b.atomic(*op, pointer, value)
            }
            Operation::CompareExchange(pointer, old, new) => {
                let [pointer, old, new] = [pointer, old, new].map(|operand| self.operand(operand));
                self.b.compare_exchange(pointer, old, new)
            }
            Operation::Call(callee, arguments) => {
                let signature = callee.prototype(self.module).signature(self.links.abi);
                let (callee, arguments) = (self.callee(callee), self.operands(arguments));
                let results = self.b.call(callee, &signature, &arguments);
                return self.assign(&statement.results, &results);
            }
            Operation::Builtin(name, arguments, declared) => {
                let arguments = self.operands(arguments);
                let result = self.b.builtin_named(name, &arguments);
                self.refused_builtin = result.err();
                let result = result.ok().flatten();
                let Some(ty) = *declared else { return };
                // The builder has no way to ask for a type, but refuses to select between two.
                let (always, of_that_type) = (self.b.i32(1), self.b.constant(ty, 0));
                let result =
                    result.unwrap_or_else(|| if ty.is_float() { always } else { self.b.f32(0.0) });
                if result.ty() != of_that_type.ty() {
                    self.b.select(always, result, of_that_type);
                }
                result
            }
            Operation::LabelAddress(label) => {
                let index = self.addressed.partition_point(|it| it < label);
                self.with_targets(|b, targets| b.label_address(targets, index))
            }
            Operation::TrapHandle => self.b.trap_handle(),
            Operation::Patchable(bits) => {
                let word = self.b.patchable(*bits);
                self.b.patched(word)
            }
            Operation::TryCall(function @ Operand::Symbol(Symbol::Function(index)), arguments) => {
                let signature = self.module.functions[*index].prototype.signature(self.links.abi);
                let (function, arguments) = (self.operand(function), self.operands(arguments));
                let (code, results) =
                    self.b.try_call(self.thunks[index], function, &signature, &arguments);
                return self.assign(&statement.results, &[&[code], &*results].concat());
            }
            effect => return self.effect(effect),
        };
        self.assign(&statement.results, &[value]);
    }

    /// The operations that have no result.
    fn effect(&mut self, operation: &Operation) {
        match operation {
            Operation::Store(access, place, value) => {
                let (place, value) = (self.place(place), self.operand(value));
                self.b.store(*access, place, value);
            }
            Operation::StoreSandboxed(access, place, value) => {
                let (place, value) = (self.sandbox_place(place), self.operand(value));
                self.b.store_sandboxed(*access, place, value);
            }
            Operation::UseSandbox(sandbox) => self.use_sandbox(sandbox),
            Operation::RefreshSandbox => self.b.refresh_sandbox(),
            Operation::Bind(label) if self.function.cold_labels.contains(label) => {
                let label = self.label(*label);
                self.b.bind_cold(label);
            }
            Operation::Fence => self.b.fence(),
            Operation::Bind(label) => {
                let label = self.label(*label);
                self.b.bind(label);
            }
            Operation::Jump(label) => {
                let label = self.label(*label);
                self.b.jump(label);
            }
            Operation::Branch(when, condition, label) => {
                let (condition, label) = (self.operand(condition), self.label(*label));
                match when {
                    When::If => self.b.branch_if(condition, label),
                    When::Unless => self.b.branch_unless(condition, label),
                }
            }
            Operation::Switch(index, cases, default) => {
                let (index, default) = (self.operand(index), self.label(*default));
                self.b.begin_switch(index, u32::try_from(cases.len()).unwrap_or(u32::MAX), default);
                for (step, &case) in cases.iter().enumerate() {
                    self.cut_if_due(self.at + step);
                    let label = self.label(case);
                    self.b.case(label);
                }
            }
            Operation::Return(values) => {
                let values = self.operands(values);
                self.b.ret(&values);
            }
            Operation::TailCall(callee, arguments) => {
                let signature = callee.prototype(self.module).signature(self.links.abi);
                let (callee, arguments) = (self.callee(callee), self.operands(arguments));
                self.b.tail_call(callee, &signature, &arguments);
            }
            Operation::Trap(code) => self.b.trap(TrapCode::new(*code)),
            Operation::TrapWhen(when, condition, code) => {
                let condition = self.operand(condition);
                match when {
                    When::If => self.b.trap_if(condition, TrapCode::new(*code)),
                    When::Unless => self.b.trap_unless(condition, TrapCode::new(*code)),
                }
            }
            Operation::CatchTraps(record) => {
                let record = self.operand(record);
                self.b.catch_traps(record);
            }
            Operation::CheckStack => self.b.check_stack(),
            Operation::ConsumeFuel(counter, amount) => {
                let counter = self.place(counter);
                self.b.consume_fuel(counter, *amount);
            }
            Operation::HandleSideExits(Operand::Symbol(Symbol::Firmware(index))) => {
                self.b.handle_side_exits(self.firmware(*index));
            }
            Operation::SideExit(test, number, live) => {
                let live: Vec<_> = live.iter().map(|it| self.live(it)).collect();
                match test.map(|(when, condition)| (when, self.operand(&condition))) {
                    None => self.b.side_exit(*number, &live),
                    Some((When::If, it)) => self.b.side_exit_if(it, *number, &live),
                    Some((When::Unless, it)) => self.b.side_exit_unless(it, *number, &live),
                }
            }
            Operation::LinkRoots(list, variables) => {
                let (roots, variables) = self.roots(variables);
                let list = self.operand(list);
                self.b.link_roots(roots, list, &variables);
            }
            Operation::UnlinkRoots(list, variables) => {
                let (roots, variables) = self.roots(variables);
                let list = self.operand(list);
                self.b.unlink_roots(roots, list, &variables);
            }
            Operation::JumpTo(address) => {
                // Making many labels may cut, which an operand that was read before might not survive.
                self.with_targets(|_, _| ());
                let address = self.operand(address);
                self.with_targets(|b, targets| b.jump_to(targets, address));
            }
            _ => {}
        }
    }

    fn with_targets<T>(&mut self, work: impl FnOnce(&mut Builder, &mut rvjit::Targets) -> T) -> T {
        let mut targets = self.targets.take().unwrap_or_else(|| {
            let (ids, handles) = (self.addressed, self.addressed_handles);
            let labels = handles.get_or_init(|| ids.iter().map(|&id| self.label(id)).collect());
            self.made.push(Name::Targets);
            self.b.targets(labels)
        });
        let result = work(self.b, &mut targets);
        self.targets = Some(targets);
        result
    }

    /// The function's one frame of roots, and the variables among `operands`.
    fn roots(&mut self, operands: &[Operand]) -> (rvjit::Roots, Vec<rvjit::Variable>) {
        let roots = *self.roots.get_or_insert_with(|| {
            let counts = self.function.body.iter().map(|it| match &it.operation {
                Operation::LinkRoots(_, variables) => variables.len(),
                _ => 0,
            });
            self.made.push(Name::Roots);
            self.b.roots(counts.max().unwrap_or(0).try_into().unwrap_or(u16::MAX))
        });
        let variables = operands.iter().filter_map(|operand| match *operand {
            Operand::Variable(id) => Some(self.variable(id)),
            _ => None,
        });
        (roots, variables.collect())
    }

    fn live(&mut self, operand: &Operand) -> Live {
        match *operand {
            Operand::Variable(id) => self.variable(id).into(),
            _ => self.operand(operand).into(),
        }
    }

    fn assign(&mut self, destinations: &[Destination], values: &[rvjit::Value]) {
        for (&destination, &value) in destinations.iter().zip(values) {
            match destination {
                Destination::Value(id) => {
                    self.values[id.0] = Some(value);
                    self.made.push(Name::Value(id.0));
                }
                Destination::Variable(id) => {
                    let variable = self.variable(id);
                    self.b.set(variable, value);
                }
            }
        }
    }

    fn operand(&mut self, operand: &Operand) -> rvjit::Value {
        match *operand {
            Operand::Value(id) => self.values[id.0].expect("a value is defined above its uses"),
            Operand::Variable(id) => {
                let variable = self.variable(id);
                self.b.get(variable)
            }
            Operand::Constant(ty, bits) => self.b.constant(ty, bits),
            Operand::Slot(id) => {
                let Slot { size, align, .. } = self.function.slots[id.0];
                let slot = *self.slots[id.0].get_or_insert_with(|| {
                    self.made.push(Name::Slot(id.0));
                    self.b.slot(size, align)
                });
                self.b.slot_address(slot)
            }
            Operand::Symbol(Symbol::Data(index)) => {
                self.b.constant(Type::Ptr, self.links.data[index])
            }
            Operand::Symbol(Symbol::Firmware(index)) => self.b.address(self.firmware(index)),
            Operand::Symbol(Symbol::Function(index)) => {
                self.b.function_address(self.links.functions[index])
            }
        }
    }

    fn operands(&mut self, operands: &[Operand]) -> Vec<rvjit::Value> {
        operands.iter().map(|operand| self.operand(operand)).collect()
    }

    fn variable(&mut self, id: VariableId) -> rvjit::Variable {
        let Variable { ty, pinned, .. } = self.function.variables[id.0];
        *self.variables[id.0].get_or_insert_with(|| {
            self.made.push(Name::Variable(id.0));
            match pinned {
                Some(register) => self.b.pinned(register, ty),
                None => self.b.variable(ty),
            }
        })
    }

    fn label(&mut self, id: LabelId) -> rvjit::Label {
        *self.labels[id.0].get_or_insert_with(|| {
            self.made.push(Name::Label(id.0));
            self.b.label()
        })
    }

    fn firmware(&self, index: usize) -> Address {
        Address::new(self.links.firmware[index])
    }

    fn place(&mut self, place: &Place) -> rvjit::Place {
        let mut lowered = rvjit::Place::new(self.operand(&place.pointer)).offset(place.offset);
        if let Some(index) = &place.index {
            lowered = lowered.index(self.operand(index));
        }
        if place.aligned {
            lowered = lowered.aligned();
        }
        if place.volatile {
            lowered = lowered.volatile();
        }
        lowered
    }

    fn use_sandbox(&mut self, sandbox: &Sandbox) {
        let data = |operand| match operand {
            Operand::Symbol(Symbol::Data(index)) => Some(index),
            _ => None,
        };
        let address = |index: usize| Address::new(self.links.data[index]);
        let Some(memory) = data(sandbox.data) else { return };
        let fixed =
            rvjit::Sandbox::new(address(memory), sandbox.bytes, TrapCode::new(sandbox.code));
        let most = self.module.data[memory].bytes.len() as u32;
        let size = sandbox.size.and_then(data);
        self.b.use_sandbox(&size.map_or(fixed, |size| fixed.growing(most, address(size))));
    }

    fn sandbox_place(&mut self, place: &SandboxPlace) -> rvjit::SandboxPlace {
        let lowered = rvjit::SandboxPlace::new(self.operand(&place.address), place.offset);
        if place.unaligned { lowered.unaligned() } else { lowered }
    }

    fn callee(&mut self, callee: &Callee) -> rvjit::Callee {
        match callee {
            Callee::Function(index) => rvjit::Callee::Function(self.links.functions[*index]),
            Callee::Firmware(index) => rvjit::Callee::Firmware(self.firmware(*index)),
            Callee::GeneratedPointer(pointer, _) => {
                rvjit::Callee::GeneratedPointer(self.operand(pointer))
            }
            Callee::FirmwarePointer(pointer, _) => {
                rvjit::Callee::FirmwarePointer(self.operand(pointer))
            }
        }
    }
}
