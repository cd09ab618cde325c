//! Turns one eBPF function into builder calls.
//!
//! Invariant (shapes say where): each register has a 32-bit and a 64-bit variable. The one that its
//! shape's part names holds that part, and the other holds nothing.
//!
//! No operation here `is_for_floats`. Where one is not a constant, a test of that keeps soft float out of flash.

mod arithmetic;
mod atomic;
mod calls;
mod cuts;
mod globals;
mod memory;
mod registers;
mod switch;

use rvjit::{
    Access, Builder, Compiled, Condition, FunctionId, Jit, Place, Signature, Type, Value, Variable,
};

use crate::facts::{Base, Facts};
use crate::functions::Functions;
use crate::instruction::{Instruction, Operand, Register};
use crate::targets::{Cursor, Target, Targets};
use crate::{Error, Options, Problem, Region, TrapKind, state};

/// The first function is its own entry thunk, and the state is the thunk's array of values.
const ENTRY: Signature<'static> = Signature::new(&[Type::Ptr; 3], &[]);
/// The state, the offset of `r10` in the stack region, and `r1` to `r5`.
const LOCAL: Signature<'static> = Signature::new(
    &[Type::Ptr, Type::I32, Type::I64, Type::I64, Type::I64, Type::I64, Type::I64],
    &[Type::I64],
);

/// What all of a program's functions share.
pub(crate) struct Unit<'a> {
    pub functions: &'a Functions<'a>,
    pub options: &'a Options<'a>,
    pub entry: FunctionId,
    pub stack_bytes: usize,
    pub target: rvjit::Target,
}

impl Unit<'_> {
    fn local(&self, start: u32) -> FunctionId {
        let number = self.functions.number(start).unwrap_or(0);
        self.entry.plus(1 + number)
    }
}

struct Translator<'a, 'b> {
    b: &'a mut Builder<'b>,
    unit: &'a Unit<'a>,
    targets: &'a Targets<'a>,
    is_entry: bool,
    facts: Facts,
    narrow: [Variable; 10],
    wide: [Variable; 10],
    state: Value,
    /// The offset of `r10` in the stack region.
    frame_end: Value,
    /// The real addresses of the frame's and the memory's first bytes.
    frame: Value,
    memory: Value,
    memory_length: Value,
    /// Where in the file the last 64-bit load was, if it was there, as a jump table is.
    last_entry: Option<Value>,
    /// What the dispatcher is to go to, once something leads to it.
    destination: Option<Variable>,
    /// What takes each atomic access's pointer and value across its labels. Nothing checks the native
    /// stack, so the frame must not grow with their number.
    carriers: Option<[Variable; 2]>,
    /// The instruction that is being translated.
    index: u32,
    /// How much the builder holds when it is time to think of a cut again.
    next_look: usize,
}

/// Compiles the local function at `start`, or the program's entry.
pub(crate) fn translate(
    jit: &mut Jit<'_>,
    unit: &Unit<'_>,
    start: Option<u32>,
) -> Result<Compiled, Error> {
    let (id, signature) = start.map_or((unit.entry, &ENTRY), |start| (unit.local(start), &LOCAL));
    jit.compile_with_own_cuts(Some(id), signature, |b| build(b, unit, start))
}

/// Its frame is gone before `finish`, which needs the most stack.
#[inline(never)]
fn build(b: &mut Builder<'_>, unit: &Unit<'_>, start: Option<u32>) -> Result<(), Error> {
    let body = unit.functions.body(start.unwrap_or(unit.functions.entry));
    let mut targets = Targets::new(unit.functions.code, body);
    targets.find(b, &Facts::on_entry(start.is_none()))?;
    Translator::new(b, unit, start.is_none(), &targets).body()
}

/// The lower or upper half of one of the words at `state`.
fn state_word(state: Value, word: usize, upper: bool) -> Place {
    Place::new(state).offset((word * 8 + usize::from(upper) * 4) as i32).aligned()
}

impl<'a, 'b> Translator<'a, 'b> {
    /// Emits the start of the function. The library drops the loads that turn out unused.
    fn new(
        b: &'a mut Builder<'b>,
        unit: &'a Unit<'a>,
        is_entry: bool,
        targets: &'a Targets<'a>,
    ) -> Self {
        b.position(targets.body.start - targets.section_start);
        let (state, second) = (b.param(0), b.param(1));
        let frame_end = if is_entry {
            b.catch_traps(second);
            b.i32(unit.stack_bytes as i32)
        } else {
            second
        };
        let memory_word = Region::MEMORY.word();
        let stack =
            b.load(Type::Ptr, Access::Whole, state_word(state, Region::STACK.word(), false));
        let frame_bytes = b.i32(crate::FRAME_BYTES as i32);
        let frame_start = b.sub(frame_end, frame_bytes);
        let mut translator = Translator {
            frame: memory::advance(b, stack, frame_start),
            memory: b.load(Type::Ptr, Access::Whole, state_word(state, memory_word, false)),
            memory_length: b.load(
                Type::I32,
                Access::Whole,
                state_word(state, memory_word + 1, false),
            ),
            narrow: core::array::from_fn(|_| b.variable(Type::I32)),
            wide: core::array::from_fn(|_| b.variable(Type::I64)),
            facts: Facts::on_entry(is_entry),
            b,
            unit,
            targets,
            last_entry: None,
            destination: None,
            carriers: None,
            index: targets.body.start,
            next_look: 0,
            is_entry,
            state,
            frame_end,
        };
        if is_entry {
            translator.start_run(stack);
        } else {
            translator.take_arguments();
            translator.consume_fuel(targets.body.len() as u32);
        }
        translator
    }

    fn start_run(&mut self, stack: Value) {
        let stack_length = self.read_state(Region::STACK.word() + 1, true);
        self.trap_if(Condition::LtU, stack_length, self.frame_end, TrapKind::StackTooSmall);
        if let Some(layout) = self.unit.functions.globals {
            self.check_globals(layout);
        }
        self.clear_stack(self.targets.first_stack_read(), stack, stack_length);
        if self.unit.options.fuel && self.unit.functions.repeats {
            let fuel = self.read_state(state::SETTINGS, false);
            self.b.store(Access::Whole, state_word(self.state, state::FUEL, false), fuel);
        }
        if self.unit.functions.calls_helpers {
            let zero = self.b.i32(0);
            self.b.store(Access::Whole, state_word(self.state, state::ABORTED, false), zero);
        }
        self.set_part(Register(2), self.memory_length);
    }

    fn read_state(&mut self, word: usize, upper: bool) -> Value {
        self.b.load(Type::I32, Access::Whole, state_word(self.state, word, upper))
    }

    fn trap_if(&mut self, condition: Condition, left: Value, right: Value, kind: TrapKind) {
        if !condition.is_for_floats() {
            self.b.trap_compare(condition, left, right, kind.code());
        }
    }

    fn consume_fuel(&mut self, instructions: u32) {
        if self.unit.options.fuel && instructions != 0 {
            self.b.consume_fuel(state_word(self.state, state::FUEL, false), instructions);
        }
    }

    fn body(&mut self) -> Result<(), Error> {
        let Targets { ref body, section_start, ref rows, .. } = *self.targets;
        let (mut index, mut reachable, mut cursor) = (body.start, true, Cursor::START);
        let first_exit = self.b.stack_len();
        while index < body.end && self.b.error().is_none() {
            self.index = index;
            self.mind_room(&[]);
            let instruction = self.unit.functions.code.decode(index)?;
            self.check_imports(&instruction).map_err(|problem| problem.at(index))?;
            match (cursor.at(self.b, rows, index), instruction) {
                // clang often shares one `exit` in the middle of a function. Moved to the end, it
                // does not look like the start of a loop.
                (Some(target), Instruction::Exit) if target.loop_length(self.b) != 0 => {
                    self.b.push(target.to_bits());
                }
                (Some(target), _) => {
                    reachable = self.arrive(target, reachable);
                    if reachable {
                        self.b.position(index - section_start);
                        self.consume_fuel(target.loop_length(self.b));
                    }
                }
                (None, _) => {}
            }
            if reachable {
                self.b.position(index - section_start);
                let target = instruction.jump_target().and_then(|to| rows.at(self.b, to));
                self.instruction(index, &instruction, target);
                self.facts.apply(&instruction);
                reachable = instruction.falls_through();
            }
            index += instruction.slots();
        }
        if reachable {
            self.b.trap(TrapKind::Unreachable.code());
        }
        self.dispatcher();
        for at in first_exit..self.b.stack_len() {
            self.mind_room(&[]);
            let target = self.b.stack_get(at).map(Target::from_bits);
            if target.is_some_and(|target| self.arrive(target, false)) {
                self.exit();
            }
        }
        Ok(())
    }

    /// Unreachable instructions are held to this too.
    fn check_imports(&self, instruction: &Instruction) -> Result<(), Problem> {
        use crate::instruction::Callee::Helper;
        match *instruction {
            Instruction::Call(Helper { id, by_btf_id }) if self.helper(id, by_btf_id).is_none() => {
                Err(Problem::UnknownHelper(id))
            }
            Instruction::Constant { object: Some(object), .. } if self.object(object).is_none() => {
                Err(Problem::UnknownObject(object))
            }
            _ => Ok(()),
        }
    }

    fn object(&self, object: crate::Object) -> Option<u64> {
        self.unit.options.objects?(object)
    }

    /// Binds a target's label. Returns whether any path comes here.
    fn arrive(&mut self, target: Target, falls_in: bool) -> bool {
        if falls_in {
            self.conform_to(target);
        }
        let reached = self.targets.rows.load(self.b, target, &mut self.facts);
        if reached {
            let label = target.label(self.b);
            self.b.bind(label);
        }
        reached
    }

    fn jump(&mut self, target: Target) {
        self.conform_to(target);
        let label = target.label(self.b);
        self.b.jump(label);
    }

    fn instruction(&mut self, index: u32, instruction: &Instruction, target: Option<Target>) {
        let value = match (*instruction, target) {
            (Instruction::Move { wide, from, .. }, _) => self.moved(wide, from),
            (Instruction::Unary { wide, operation, from, .. }, _) => {
                let operand = self.value(wide, Operand::Register(from));
                (!operation.is_for_floats()).then(|| self.b.unary(operation, operand))
            }
            (Instruction::Binary { wide, operation, to, from }, _) => {
                let result = self.facts.result(instruction);
                result.and_then(|(_, shape)| self.binary(wide, operation, to, from, shape))
            }
            (Instruction::Endian { to, bytes, swap }, _) => Some(self.endian(to, bytes, swap)),
            (Instruction::Constant { value, object, .. }, _) => {
                let base = object.and_then(|object| self.object(object)).unwrap_or(0);
                Some(self.b.i64(base.wrapping_add(value) as i64))
            }
            (Instruction::Address { offset, .. }, _) => Some(self.b.i32(offset as i32)),
            (Instruction::Load { from, signed, .. }, _) => {
                if from.size == 8 {
                    let is_in_file = self.facts.shape(from.base).base == Base::File;
                    self.last_entry =
                        is_in_file.then(|| self.offset(false, from.base, from.offset.into()));
                }
                Some(self.load(from, signed))
            }
            (Instruction::Acquire { from, .. }, _) => self.ordered(from, None),
            (Instruction::Release { to, from }, _) => self.ordered(to, Some(from)),
            (Instruction::JumpTo(register), _) => return self.jump_to(index, register),
            (Instruction::Trap(kind), _) => return self.b.trap(kind.code()),
            (Instruction::Store { to, from }, _) => return self.store(to, from),
            (Instruction::Atomic { update, at, with }, _) => Some(self.atomic(update, at, with)),
            (Instruction::Call(callee), _) => self.call(callee),
            (Instruction::Exit, _) => return self.exit(),
            (Instruction::Branch { wide, condition, left, right, .. }, Some(target)) => {
                return self.branch(wide, condition, Operand::Register(left), right, target);
            }
            (Instruction::Jump(_), Some(target)) => return self.jump(target),
            (Instruction::Branch { .. } | Instruction::Jump(_), None) => None,
        };
        if let (Some((register, shape)), Some(value)) = (self.facts.result(instruction), value) {
            self.write(register, shape.part, value);
        }
    }

    fn branch(
        &mut self,
        wide: bool,
        condition: Option<Condition>,
        left: Operand,
        right: Operand,
        target: Target,
    ) {
        let narrow = [left, right].map(|operand| self.facts.shape_of(operand).is_narrow());
        let upper_halves_matter = match condition {
            Some(_) => wide && narrow != [true, true],
            None => wide && narrow == [false, false],
        };
        // As 64-bit numbers, two zero-extended values are both positive.
        let condition =
            if wide && !upper_halves_matter { condition.map(unsigned) } else { condition };
        let left = self.value(upper_halves_matter, left);
        let right = self.value(upper_halves_matter, right);
        let displaced = self.conform_to(target);
        let label = target.label(self.b);
        if let Some(condition) = condition.filter(|it| !it.is_for_floats()) {
            self.b.branch_compare(condition, left, right, label);
        } else {
            let common = self.b.and(left, right);
            self.b.branch_if(common, label);
        }
        self.restore(displaced);
    }
}

fn unsigned(condition: Condition) -> Condition {
    match condition {
        Condition::LtS => Condition::LtU,
        Condition::LeS => Condition::LeU,
        Condition::GtS => Condition::GtU,
        Condition::GeS => Condition::GeU,
        other => other,
    }
}
