//! A VM with tagged values and a moving collector: its bytecode, its interpreter, and the loop that
//! goes between that and compiled code.

mod compile;
mod heap;

use heap::{Heap, Shape};
use rvjit::{CallError, CodeMemory, Config, Jit, RootList, TrapCode};
use rvjit_firmware::{measure, or_refuse};

/// An integer is `n << 1 | 1`, and wraps at 31 bits. Anything else is an object's address.
type Tagged = usize;

const REGISTERS: usize = 8;
const OUT_OF_MEMORY: TrapCode = TrapCode::new(1);

const fn tagged(number: i32) -> Tagged {
    (number << 1 | 1) as Tagged
}

/// The first register of each is the one that it sets, if any.
#[derive(Clone, Copy)]
enum Op {
    Int(usize, i32),
    Add(usize, usize, usize),
    /// An object, and the registers with its two fields.
    New(usize, Shape, usize, usize),
    /// The field of an object that has this name.
    Get(usize, usize, u8),
    /// A place that can be jumped to, and where compiled code can be entered.
    Loop,
    JumpIfLess(usize, usize, usize),
    Return(usize),
}

/// Sums `i + 1` through objects of two shapes. The sum overflows, so that guard fails too.
const SUM: &[Op] = &[
    Op::Int(1, 50_000),
    Op::Int(2, 1),
    Op::New(5, *b"yx", 0, 2),
    Op::Loop,
    Op::New(4, *b"xy", 0, 5),
    Op::Get(6, 4, b'y'),
    Op::Get(6, 6, b'x'),
    Op::Get(7, 4, b'x'),
    Op::Add(3, 3, 6),
    Op::Add(3, 3, 7),
    Op::Add(0, 0, 2),
    Op::JumpIfLess(0, 1, 3),
    Op::Return(3),
];

/// Keeps every object, so the heap fills.
const HOARD: &[Op] =
    &[Op::Int(1, 1), Op::Loop, Op::New(2, *b"xy", 2, 2), Op::JumpIfLess(0, 1, 1), Op::Return(0)];

struct Vm {
    registers: [Tagged; REGISTERS],
    roots: RootList,
    heap: Heap,
}

enum Step {
    Goto(usize),
    Done(i32),
}

fn integer(value: Tagged) -> i32 {
    or_refuse((value & 1 != 0).then_some(value as i32 >> 1).ok_or("not an integer"))
}

impl Vm {
    fn new() -> Vm {
        Vm { registers: [tagged(0); REGISTERS], roots: RootList::new(), heap: Heap::new() }
    }

    #[inline(always)]
    fn step(&mut self, program: &[Op], pc: usize) -> Step {
        let r = &mut self.registers;
        match program[pc] {
            Op::Int(to, number) => r[to] = tagged(number),
            Op::Add(to, a, b) => r[to] = tagged(integer(r[a]).wrapping_add(integer(r[b]))),
            Op::New(to, shape, a, b) => {
                let heap = &mut self.heap;
                if heap.is_full()
                    && !heap.collect(|visit| r.iter_mut().for_each(|it| *it = visit(*it)))
                {
                    or_refuse::<()>(Err("out of memory"));
                }
                r[to] = heap.add(shape, [r[a], r[b]]);
            }
            Op::Get(to, object, name) => r[to] = heap::field(r[object], name),
            Op::JumpIfLess(a, b, to) if integer(r[a]) < integer(r[b]) => return Step::Goto(to),
            Op::JumpIfLess(..) | Op::Loop => {}
            Op::Return(from) => return Step::Done(integer(r[from])),
        }
        Step::Goto(pc + 1)
    }

    #[inline(never)]
    fn interpret(&mut self, program: &[Op]) -> i32 {
        let mut pc = 0;
        loop {
            match self.step(program, pc) {
                Step::Goto(next) => pc = next,
                Step::Done(result) => return result,
            }
        }
    }

    /// Interprets up to a loop's head, runs compiled code up to a side exit, and so on.
    /// Gives the result and the number of exits.
    fn run(
        &mut self,
        program: &[Op],
        jit: &mut Jit,
        code: &compile::Code,
    ) -> Result<(i32, u32), CallError> {
        let (mut pc, mut exits) = (0, 0);
        loop {
            if let Some(head) = code.head(jit, pc) {
                let vm = &raw mut *self;
                // SAFETY: the code is for this core, and uses only the VM, which is not borrowed meanwhile.
                pc = unsafe { (*vm).roots.scope(|| jit.call(code.function, (vm, head))) }? as usize;
                exits += 1;
                if let Op::Get(_, object, name) = program[pc] {
                    code.fill_cache(jit, pc, heap::find(self.registers[object], name));
                }
            }
            match self.step(program, pc) {
                Step::Goto(next) => pc = next,
                Step::Done(result) => return Ok((result, exits)),
            }
        }
    }
}

pub fn measure(config: Config, memory: CodeMemory, workspace: &mut [u8]) {
    let program = core::hint::black_box(SUM);
    let mut vm = Vm::new();
    let (result, time) = measure::time(|| vm.interpret(program));
    defmt::println!("vm_interpreted_result {=i32}", result);
    defmt::println!("vm_interpreted_instructions {=u64}", time.instructions);

    let mut jit = Jit::new(config, memory, workspace);
    let (code, time) = measure::time(|| compile::compile(&mut jit, program));
    let code = or_refuse(code);
    defmt::println!("vm_compile_instructions {=u64}", time.instructions);
    defmt::println!("vm_bytecodes {=usize}", program.len());
    let mut vm = Vm::new();
    let (outcome, time) = measure::time(|| vm.run(program, &mut jit, &code));
    let (result, exits) = or_refuse(outcome);
    defmt::println!("vm_result {=i32}", result);
    defmt::println!("vm_instructions {=u64}", time.instructions);
    defmt::println!("vm_exits {=u32}", exits);
    defmt::println!("vm_collections {=u32}", vm.heap.collections);

    let code = or_refuse(compile::compile(&mut jit, HOARD));
    let outcome = Vm::new().run(HOARD, &mut jit, &code);
    let is_raised = matches!(outcome, Err(CallError::Trapped(trap)) if trap.code == OUT_OF_MEMORY);
    defmt::println!("vm_raises {=u8}", is_raised.into());
}
