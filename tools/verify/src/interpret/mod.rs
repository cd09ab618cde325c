//! A plain interpreter for the text form: the meaning that compiled code is compared with.
//!
//! It reads the syntax tree, so it shares nothing with the compiler but the names of operations.
//! It assumes a function that the builder accepts. Where the builder promises nothing, it stops
//! with [`Undefined`], so a mismatch is always the compiler's fault.

mod arithmetic;
mod memory;

pub(crate) use arithmetic::to_whole;

use crate::builtins::KNOWN;
use crate::observation::{FirmwareCall, Observation, Outcome, RAISE, moved};
use arithmetic::{signed, wrap};
use memory::{Cell, Location, Memory, SlotMemory};
use rvjit::{Access, Binary, Reg, TrapCode, Type};
use rvjit_ir::*;

const MAX_CALL_DEPTH: u32 = 64;

/// What a function did that has no defined result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined(pub &'static str);

impl Undefined {
    const NO_END: Self = Self("running off the end of a function");

    /// Whether the builder should have refused the function.
    pub fn is_ill_formed(self) -> bool {
        self == Self::NO_END
    }
}

/// What the interpreter must know to agree with one machine.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The width of `ptr`.
    pub pointer_bits: u32,
    /// Where each piece of the module's data is.
    pub data_addresses: &'a [u64],
    /// How many statements may run.
    pub step_limit: u64,
}

/// Calls `function` of `module` with fresh data.
pub fn interpret(
    module: &Module,
    function: usize,
    arguments: &[u64],
    setting: Setting,
) -> Result<Observation, Undefined> {
    let data = module.data.iter().map(|data| data.bytes.clone()).collect();
    let mut machine = Machine {
        module,
        labels: module.functions.iter().map(label_positions).collect(),
        pointer_bits: setting.pointer_bits,
        steps_left: setting.step_limit,
        memory: Memory { data_addresses: setting.data_addresses, data, slots: Vec::new() },
        pinned: Vec::new(),
        roots: Vec::new(),
        firmware_calls: Vec::new(),
    };
    let params = module.functions[function].prototype.params.iter().zip(arguments);
    let arguments =
        params.map(|(&ty, &bits)| Cell::Bits(wrap(bits.into(), machine.width(ty)))).collect();
    let outcome = match machine.call(Cell::Function(function), arguments, 0) {
        Ok(results) => {
            Outcome::Returned(results.into_iter().map(Cell::bits).collect::<Result<_, _>>()?)
        }
        Err(Stop::Trap(code)) => Outcome::Trapped(code),
        Err(Stop::Undefined(undefined)) => return Err(undefined),
    };
    Ok(Observation { outcome, data: machine.memory.data, firmware_calls: machine.firmware_calls })
}

fn label_positions(function: &Function) -> Vec<usize> {
    let mut positions = vec![usize::MAX; function.labels.len()];
    for (at, statement) in function.body.iter().enumerate() {
        if let Operation::Bind(label) = statement.operation {
            positions[label.0] = at;
        }
    }
    positions
}

enum Stop {
    Trap(u8),
    Undefined(Undefined),
}

impl From<Undefined> for Stop {
    fn from(undefined: Undefined) -> Self {
        Self::Undefined(undefined)
    }
}

/// What to do after a statement.
enum Next {
    Continue,
    Give(Cell),
    Goto(LabelId),
    Return(Vec<Cell>),
    Call(Cell, Vec<Cell>),
    TailCall(Cell, Vec<Cell>),
    TryCall(Cell, Vec<Cell>),
    Assign(Vec<Destination>, Vec<Cell>),
}

struct Machine<'a> {
    module: &'a Module,
    labels: Vec<Vec<usize>>,
    pointer_bits: u32,
    steps_left: u64,
    memory: Memory<'a>,
    /// Every write to a pinned register so far, the latest last.
    pinned: Vec<(Reg, Cell)>,
    /// The linked frames, the innermost last. Those that a caught trap abandoned are `None`.
    roots: Vec<Option<Vec<u64>>>,
    firmware_calls: Vec<FirmwareCall>,
}

struct Frame<'a> {
    index: usize,
    function: &'a Function,
    values: Vec<Option<Cell>>,
    variables: Vec<Cell>,
    first_slot: usize,
    /// How many frames of roots its callers have linked.
    outer_roots: usize,
}

impl Machine<'_> {
    fn width(&self, ty: Type) -> u32 {
        match ty {
            Type::I32 | Type::F32 => 32,
            Type::Ptr => self.pointer_bits,
            _ => 64,
        }
    }

    fn call(
        &mut self,
        mut callee: Cell,
        mut arguments: Vec<Cell>,
        depth: u32,
    ) -> Result<Vec<Cell>, Stop> {
        if depth > MAX_CALL_DEPTH {
            return Err(Undefined("calls nested too deeply").into());
        }
        loop {
            match callee {
                Cell::Function(index) => match self.run(index, arguments, depth)? {
                    Next::Return(results) => return Ok(results),
                    Next::TailCall(next, its_arguments) => {
                        (callee, arguments) = (next, its_arguments)
                    }
                    _ => unreachable!("a function ends in one of these two ways"),
                },
                Cell::Firmware(firmware) if self.module.firmware[firmware].name == RAISE => {
                    return match arguments[..] {
                        [Cell::TrapHandle, Cell::Bits(code)] if code as u8 == 0 => Ok(Vec::new()),
                        [Cell::TrapHandle, Cell::Bits(code)] => Err(Stop::Trap(code as u8)),
                        _ => Err(Undefined("raising with no handle").into()),
                    };
                }
                Cell::Firmware(firmware) => {
                    let mut arguments: Vec<_> =
                        arguments.into_iter().map(Cell::bits).collect::<Result<_, _>>()?;
                    for frame in self.roots.iter_mut().rev() {
                        for root in
                            frame.as_mut().ok_or(Undefined("an abandoned frame of roots"))?
                        {
                            arguments.push(std::mem::replace(root, moved(*root)));
                        }
                    }
                    let call = FirmwareCall { firmware, arguments };
                    let shared = self.memory.data.first_mut().and_then(|bytes| bytes.first_mut());
                    let results =
                        call.answer(shared).zip(&self.module.firmware[firmware].prototype.results);
                    let results = results
                        .map(|(bits, &ty)| Cell::Bits(wrap(bits.into(), self.width(ty))))
                        .collect();
                    self.firmware_calls.push(call);
                    return Ok(results);
                }
                _ => return Err(Undefined("a call of something that is no function").into()),
            }
        }
    }

    /// Runs one function up to its return or tail call.
    fn run(&mut self, index: usize, arguments: Vec<Cell>, depth: u32) -> Result<Next, Stop> {
        let function = &self.module.functions[index];
        let mut values: Vec<_> = arguments.into_iter().map(Some).collect();
        values.resize(function.values.len(), None);
        let variables = vec![Cell::Bits(0); function.variables.len()];
        let mut frame = Frame {
            index,
            function,
            values,
            variables,
            first_slot: self.memory.slots.len(),
            outer_roots: self.roots.len(),
        };
        self.memory.slots.extend(function.slots.iter().map(|slot| SlotMemory {
            size: slot.size.into(),
            align: slot.align.into(),
            bytes: Default::default(),
        }));

        let mut at = 0;
        loop {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(Undefined("too many steps"))?;
            let statement = function.body.get(at).ok_or(Undefined::NO_END)?;
            at += 1;
            match self.step(&frame, &statement.operation)? {
                Next::Continue => {}
                Next::Give(cell) => self.assign(&mut frame, &statement.results, &[cell]),
                Next::Goto(label) => at = self.labels[index][label.0],
                Next::Call(callee, arguments) => {
                    let results = self.call(callee, arguments, depth + 1)?;
                    self.assign(&mut frame, &statement.results, &results);
                }
                Next::TryCall(callee, arguments) => {
                    let linked = self.roots.len();
                    let (code, results) = match self.call(callee, arguments, depth + 1) {
                        Ok(results) => (0, results),
                        Err(Stop::Trap(code)) => {
                            (code, vec![Cell::Unknown; statement.results.len()])
                        }
                        Err(undefined) => return Err(undefined),
                    };
                    self.roots[linked..].fill(None);
                    let cells = [vec![Cell::Bits(code.into())], results].concat();
                    self.assign(&mut frame, &statement.results, &cells);
                }
                Next::Assign(variables, cells) => self.assign(&mut frame, &variables, &cells),
                _ if self.roots.len() != frame.outer_roots => {
                    return Err(Undefined("leaving with roots linked").into());
                }
                end => {
                    self.memory.slots[frame.first_slot..].iter_mut().for_each(|slot| slot.size = 0);
                    return Ok(end);
                }
            }
        }
    }

    fn step(&mut self, frame: &Frame, operation: &Operation) -> Result<Next, Stop> {
        let read = |operand: &Operand| self.read(frame, *operand);
        let bits = |operand: &Operand| read(operand)?.bits();
        let all = |operands: &[Operand]| operands.iter().map(read).collect::<Result<Vec<_>, _>>();
        let width = |operand: &Operand| self.width(frame.function.type_of(*operand));
        let holds = |when: &When, condition| {
            Ok::<_, Undefined>((bits(condition)? != 0) == (*when == When::If))
        };
        let give = |bits| Next::Give(Cell::Bits(bits));
        let callee = |callee: &Callee| match callee {
            Callee::Function(index) => Ok(Cell::Function(*index)),
            Callee::Firmware(index) => Ok(Cell::Firmware(*index)),
            Callee::GeneratedPointer(pointer, _) | Callee::FirmwarePointer(pointer, _) => {
                read(pointer)
            }
        };
        Ok(match operation {
            Operation::Copy(a) => Next::Give(read(a)?),
            Operation::Unary(op, a) => give(arithmetic::unary(*op, bits(a)?, width(a))),
            Operation::Binary(op, a, b) => {
                Next::Give(self.binary(*op, read(a)?, read(b)?, width(a))?)
            }
            Operation::Compare(op, a, b) => {
                give(arithmetic::compare(*op, bits(a)?, bits(b)?, width(a)).into())
            }
            Operation::FMulAdd(a, b, c) => {
                give(arithmetic::mul_add([bits(a)?, bits(b)?, bits(c)?], width(a)))
            }
            Operation::Convert(op, rounding, a) => {
                let whole = arithmetic::unary(arithmetic::to_whole(*rounding), bits(a)?, width(a));
                give(arithmetic::unary(*op, whole, width(a)))
            }
            Operation::Select(condition, a, b) => {
                Next::Give(read(if bits(condition)? != 0 { a } else { b })?)
            }
            Operation::Load(ty, access, place) => {
                let location = self.locate(frame, place, access_bits(*access, self.width(*ty)))?;
                give(self.load(*ty, *access, location)?)
            }
            Operation::LoadSandboxed(ty, access, place) => {
                let location =
                    self.locate_in_sandbox(frame, place, access_bits(*access, self.width(*ty)))?;
                give(self.load(*ty, *access, location)?)
            }
            Operation::StoreSandboxed(access, place, value) => {
                let (bits, value) = (access_bits(*access, width(value)), bits(value)?);
                let location = self.locate_in_sandbox(frame, place, bits)?;
                self.memory.store(location, value)?;
                Next::Continue
            }
            Operation::Store(access, place, value) => {
                let location = self.locate(frame, place, access_bits(*access, width(value)))?;
                let value = bits(value)?;
                self.memory.store(location, value)?;
                Next::Continue
            }
            Operation::Atomic(op, pointer, operand) => {
                let (pointer, width, operand) = (read(pointer)?, width(operand), bits(operand)?);
                give(
                    self.update(pointer, width, |old| {
                        arithmetic::atomic(*op, old, operand, width)
                    })?,
                )
            }
            Operation::CompareExchange(pointer, expected, new) => {
                let (pointer, width) = (read(pointer)?, width(new));
                let (expected, new) = (bits(expected)?, bits(new)?);
                give(self.update(pointer, width, |old| if old == expected { new } else { old })?)
            }
            Operation::ConsumeFuel(counter, amount) => {
                let location = Location { aligned: true, ..self.locate(frame, counter, 32)? };
                let left = signed(self.memory.load(location)?, 32) - i128::from(*amount);
                if left < 0 {
                    return Err(Stop::Trap(TrapCode::OUT_OF_FUEL.get()));
                }
                self.memory.store(location, wrap(left, 32))?;
                Next::Continue
            }
            Operation::Jump(label) => Next::Goto(*label),
            Operation::Branch(when, condition, label) if holds(when, condition)? => {
                Next::Goto(*label)
            }
            Operation::Switch(index, cases, default) => {
                Next::Goto(*cases.get(bits(index)? as usize).unwrap_or(default))
            }
            Operation::Return(values) => Next::Return(all(values)?),
            Operation::Call(target, arguments) => Next::Call(callee(target)?, all(arguments)?),
            Operation::TailCall(target, arguments) => {
                Next::TailCall(callee(target)?, all(arguments)?)
            }
            Operation::Builtin(name, arguments, _) => {
                let types = || arguments.iter().map(|&argument| frame.function.type_of(argument));
                let known = KNOWN
                    .iter()
                    .find(|known| known.name == name && types().eq(known.params.iter().copied()));
                let known =
                    known.ok_or(Undefined("a builtin that the interpreter does not know"))?;
                let arguments: Vec<_> = arguments.iter().map(bits).collect::<Result<_, _>>()?;
                give(wrap((known.meaning)(&arguments).into(), self.width(known.result)))
            }
            Operation::Trap(code) => return Err(Stop::Trap(*code)),
            Operation::TrapWhen(when, condition, code) if holds(when, condition)? => {
                return Err(Stop::Trap(*code));
            }
            Operation::CatchTraps(_) => {
                return Err(Undefined("`catch_traps`, which stores machine state").into());
            }
            Operation::SideExit(test, number, live)
                if test.map_or(Ok(true), |(when, it)| {
                    Ok::<_, Undefined>((bits(&it)? != 0) == (when == When::If))
                })? =>
            {
                let handler = frame.function.body.iter().find_map(|it| match it.operation {
                    Operation::HandleSideExits(handler) => Some(handler),
                    _ => None,
                });
                let mut words = vec![Cell::Bits((*number).into())];
                for operand in live {
                    let (bits, shifts) = (bits(operand)?, (0..width(operand)).step_by(32));
                    words.extend(shifts.map(|shift| Cell::Bits(bits >> shift & 0xffff_ffff)));
                }
                Next::TailCall(read(&handler.ok_or(Undefined("an exit with no handler"))?)?, words)
            }
            Operation::LinkRoots(_, variables) if self.roots.len() == frame.outer_roots => {
                let roots = variables.iter().map(bits).collect::<Result<_, _>>()?;
                self.roots.push(Some(roots));
                Next::Continue
            }
            Operation::LinkRoots(..) => return Err(Undefined("linking roots twice").into()),
            Operation::UnlinkRoots(_, variables) => {
                let variables = variables.iter().filter_map(|operand| match *operand {
                    Operand::Variable(id) => Some(Destination::Variable(id)),
                    _ => None,
                });
                let variables: Vec<_> = variables.collect();
                let own = self.roots.drain(frame.outer_roots..).next().flatten();
                let own = own.filter(|it| it.len() == variables.len());
                let own = own.ok_or(Undefined("unlinking what was not linked"))?;
                Next::Assign(variables, own.into_iter().map(Cell::Bits).collect())
            }
            Operation::TrapHandle => Next::Give(Cell::TrapHandle),
            Operation::TryCall(function, arguments) => {
                Next::TryCall(read(function)?, all(arguments)?)
            }
            Operation::Patchable(bits) => give(wrap((*bits).into(), self.pointer_bits)),
            Operation::LabelAddress(label) => Next::Give(Cell::Label(frame.index, *label)),
            Operation::JumpTo(address) => match read(address)? {
                Cell::Label(function, label) if function == frame.index => Next::Goto(label),
                _ => return Err(Undefined("a jump to something that is no label here").into()),
            },
            Operation::Branch(..)
            | Operation::SideExit(..)
            | Operation::HandleSideExits(_)
            | Operation::TrapWhen(..)
            | Operation::Bind(_)
            | Operation::Fence
            | Operation::UseSandbox(_)
            | Operation::RefreshSandbox
            | Operation::CheckStack
            | Operation::Position(_) => Next::Continue,
        })
    }

    fn binary(&self, op: Binary, a: Cell, b: Cell, width: u32) -> Result<Cell, Undefined> {
        let apply = |a, b| arithmetic::binary(op, a, b, width);
        Ok(match (op, a, b) {
            (Binary::Add | Binary::Sub, Cell::Slot(slot, offset), Cell::Bits(step))
            | (Binary::Add, Cell::Bits(step), Cell::Slot(slot, offset)) => {
                Cell::Slot(slot, apply(offset, step))
            }
            (Binary::And, Cell::Slot(slot, offset), Cell::Bits(mask))
                if mask < self.memory.slots[slot].align =>
            {
                Cell::Bits(offset & mask)
            }
            _ => Cell::Bits(apply(a.bits()?, b.bits()?)),
        })
    }

    fn update(
        &mut self,
        address: Cell,
        bits: u32,
        change: impl FnOnce(u64) -> u64,
    ) -> Result<u64, Undefined> {
        let location = Location { address, size: (bits / 8).into(), aligned: true };
        let old = self.memory.load(location)?;
        self.memory.store(location, change(old))?;
        Ok(old)
    }

    fn load(&mut self, ty: Type, access: Access, location: Location) -> Result<u64, Undefined> {
        let (loaded, width) = (self.memory.load(location)?, self.width(ty));
        let extends_sign = matches!(access, Access::S8 | Access::S16 | Access::S32);
        Ok(if extends_sign {
            wrap(signed(loaded, access_bits(access, width)), width)
        } else {
            loaded
        })
    }

    fn locate_in_sandbox(
        &mut self,
        frame: &Frame,
        place: &SandboxPlace,
        bits: u32,
    ) -> Result<Location, Stop> {
        let sandbox = frame.function.body.iter().find_map(|statement| match statement.operation {
            Operation::UseSandbox(sandbox) => Some(sandbox),
            _ => None,
        });
        let sandbox = sandbox.ok_or(Undefined("an access in no sandbox"))?;
        let bytes = match sandbox.size {
            Some(size) => self.memory.load(Location {
                address: self.read(frame, size)?,
                size: 4,
                aligned: true,
            })?,
            None => sandbox.bytes.into(),
        };
        let (start, size) =
            (self.read(frame, place.address)?.bits()? + u64::from(place.offset), (bits / 8).into());
        if bytes < sandbox.bytes.into() {
            return Err(Undefined("a sandbox that has shrunk").into());
        } else if start + size > bytes {
            return Err(Stop::Trap(sandbox.code));
        }
        let address = Cell::Bits(self.read(frame, sandbox.data)?.bits()? + start);
        Ok(Location { address, size, aligned: false })
    }

    fn locate(&self, frame: &Frame, place: &Place, bits: u32) -> Result<Location, Undefined> {
        let index = place.index.map_or(Ok(0), |index| self.read(frame, index)?.bits())?;
        let step =
            Cell::Bits(wrap(i128::from(index) + i128::from(place.offset), self.pointer_bits));
        let address =
            self.binary(Binary::Add, self.read(frame, place.pointer)?, step, self.pointer_bits)?;
        Ok(Location { address, size: (bits / 8).into(), aligned: place.aligned || place.volatile })
    }

    fn read(&self, frame: &Frame, operand: Operand) -> Result<Cell, Undefined> {
        Ok(match operand {
            Operand::Value(id) => {
                frame.values[id.0].ok_or(Undefined("a value that was not computed"))?
            }
            Operand::Variable(id) => match frame.function.variables[id.0].pinned {
                None => frame.variables[id.0],
                Some(register) => {
                    let written = self.pinned.iter().rfind(|(known, _)| *known == register);
                    written.ok_or(Undefined("a pinned register that was never set"))?.1
                }
            },
            Operand::Constant(ty, bits) => Cell::Bits(wrap(bits.into(), self.width(ty))),
            Operand::Slot(id) => Cell::Slot(frame.first_slot + id.0, 0),
            Operand::Symbol(Symbol::Data(index)) => Cell::Bits(self.memory.data_addresses[index]),
            Operand::Symbol(Symbol::Function(index)) => Cell::Function(index),
            Operand::Symbol(Symbol::Firmware(index)) => Cell::Firmware(index),
        })
    }

    fn assign(&mut self, frame: &mut Frame, destinations: &[Destination], cells: &[Cell]) {
        for (&destination, &cell) in destinations.iter().zip(cells) {
            match destination {
                Destination::Value(id) => frame.values[id.0] = Some(cell),
                Destination::Variable(id) => match frame.function.variables[id.0].pinned {
                    Some(register) => self.pinned.push((register, cell)),
                    None => frame.variables[id.0] = cell,
                },
            }
        }
    }
}

fn access_bits(access: Access, whole: u32) -> u32 {
    match access {
        Access::U8 | Access::S8 => 8,
        Access::U16 | Access::S16 => 16,
        Access::U32 | Access::S32 => 32,
        _ => whole,
    }
}
