//! An 8-bit CPU, interpreted and translated. Its registers are pinned, blocks are chained through
//! patchable words, and all are thrown away when the cache is full or the program changes itself.

use core::mem::offset_of;
use rvjit::{
    Access, Builder, Callee, CodeMemory, Config, Error, ExternFn, FunctionId, Jit, Mark, Patchable,
    Place, Reg, Type, Value,
};
use rvjit_firmware::{measure, or_refuse};

/// Each instruction is one of these and a byte. Loads and arithmetic set `last`.
const LOAD_X: u8 = 0;
const ADD: u8 = 1;
/// These two use `data[x]`.
const ADD_DATA: u8 = 2;
const STORE_DATA: u8 = 3;
const DECREMENT_X: u8 = 4;
/// These two change a byte of `low`, which may be code.
const DECREMENT: u8 = 5;
const STORE: u8 = 6;
const BRANCH_NOT_ZERO: u8 = 7;
const HALT: u8 = 8;

#[rustfmt::skip]
const PROGRAM: [u8; 26] = [
    LOAD_X, 0,
    ADD_DATA, 0, ADD, 3, STORE_DATA, 0, DECREMENT_X, 0, BRANCH_NOT_ZERO, 2,
    DECREMENT, 24, BRANCH_NOT_ZERO, 0,
    // Replaces the 3 above.
    STORE, 5, DECREMENT, 25, BRANCH_NOT_ZERO, 0,
    HALT, 0,
    0, 3,
];

struct Cpu {
    low: [u8; 256],
    data: [u8; 256],
    /// Whether each byte of `low` has been translated.
    is_code: [bool; 256],
    /// `a`, `x`, and the last result, which stands for the zero flag.
    registers: [u8; 3],
}

const PINNED: [Reg; 3] = [Reg::S2, Reg::S3, Reg::S4];

/// A block gives the next `pc` in its low byte. Above that is one of these, or the index of the link
/// that it found empty.
const HALTED: u32 = 0xff;
const WROTE_CODE: u32 = 0xfe;
const MOST_LINKS: usize = 32;

type Block = extern "C" fn(*mut Cpu) -> u32;
/// It takes the block's address too.
type Enter = extern "C" fn(*mut Cpu, u32) -> u32;

impl Cpu {
    fn new() -> Cpu {
        let (mut low, data) = ([0; 256], core::array::from_fn(|index| (index * index / 7) as u8));
        low[..PROGRAM.len()].copy_from_slice(&PROGRAM);
        core::hint::black_box(Cpu { low, data, is_code: [false; 256], registers: [0; 3] })
    }

    fn checksum(&self) -> u32 {
        let bytes = self.low.iter().chain(&self.data).chain(&self.registers);
        bytes.fold(0, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
    }

    #[inline(never)]
    fn interpret(&mut self) {
        let ([mut a, mut x, mut last], mut pc) = (self.registers, 0u8);
        loop {
            let [op, byte] = [pc, pc.wrapping_add(1)].map(|at| self.low[usize::from(at)]);
            pc = pc.wrapping_add(2);
            let (cell, element) =
                (&mut self.low[usize::from(byte)], &mut self.data[usize::from(x)]);
            match op {
                LOAD_X => [x, last] = [byte; 2],
                ADD => [a, last] = [a.wrapping_add(byte); 2],
                ADD_DATA => [a, last] = [a.wrapping_add(*element); 2],
                STORE_DATA => *element = a,
                DECREMENT_X => [x, last] = [x.wrapping_sub(1); 2],
                DECREMENT => [*cell, last] = [cell.wrapping_sub(1); 2],
                STORE => *cell = a,
                BRANCH_NOT_ZERO if last != 0 => pc = byte,
                BRANCH_NOT_ZERO => {}
                _ => break,
            }
        }
        self.registers = [a, x, last];
    }
}

/// The pinned registers are the firmware's too, so this gives them back.
fn compile_entry(jit: &mut Jit) -> Result<FunctionId, Error> {
    let mut b = jit.function(&Enter::SIGNATURE);
    let (cpu, block) = (b.param(0), b.param(1));
    let place = |index: usize| Place::new(cpu).offset((offset_of!(Cpu, registers) + index) as i32);
    let pinned = PINNED.map(|reg| b.pinned(reg, Type::I32));
    let saved = pinned.map(|register| b.get(register));
    for (index, register) in pinned.into_iter().enumerate() {
        let value = b.load(Type::I32, Access::U8, place(index));
        b.set(register, value);
    }
    let outcome = b.call(Callee::GeneratedPointer(block), &Block::SIGNATURE, &[cpu]);
    for (index, register) in pinned.into_iter().enumerate() {
        let value = b.get(register);
        b.store(Access::U8, place(index), value);
        b.set(register, saved[index]);
    }
    b.ret(&outcome);
    Ok(b.finish()?.id())
}

struct Cache {
    empty: Mark,
    /// The address of the block at each `pc`, or zero.
    blocks: [u32; 256],
    links: [Option<Patchable>; MOST_LINKS],
    link_count: usize,
}

impl Cache {
    fn new(empty: Mark) -> Cache {
        Cache { empty, blocks: [0; 256], links: [None; MOST_LINKS], link_count: 0 }
    }

    fn flush(&mut self, jit: &mut Jit, cpu: &mut Cpu) {
        or_refuse(jit.release(self.empty));
        (*self, cpu.is_code) = (Cache::new(self.empty), [false; 256]);
    }

    fn translate(&mut self, jit: &mut Jit, cpu: &mut Cpu, pc: u8) -> Result<u32, Error> {
        if self.link_count + 2 > MOST_LINKS {
            return Err(Error::CodeMemoryFull);
        }
        let block = jit.compile(None, &Block::SIGNATURE, |b| {
            self.block(b, cpu, pc);
            Ok::<_, Error>(())
        })?;
        Ok(block.address().get() as u32)
    }

    fn block(&mut self, b: &mut Builder, cpu: &mut Cpu, start: u8) {
        let [a, x, last] = PINNED.map(|reg| b.pinned(reg, Type::I32));
        let (state, top, mut pc) = (b.param(0), b.label(), start);
        let at = |field: usize, byte: u8| Place::new(state).offset(field as i32 + i32::from(byte));
        let assign = |b: &mut Builder, register, value: Value| {
            let byte = b.and(value, 0xff);
            b.set(register, byte);
            b.set(last, byte);
        };
        b.bind(top);
        loop {
            let [op, byte] = [pc, pc.wrapping_add(1)].map(|at| {
                cpu.is_code[usize::from(at)] = true;
                cpu.low[usize::from(at)]
            });
            pc = pc.wrapping_add(2);
            let (cell, data) = (at(offset_of!(Cpu, low), byte), at(offset_of!(Cpu, data), 0));
            match op {
                LOAD_X => [x, last].into_iter().for_each(|it| b.set(it, u32::from(byte))),
                ADD | DECREMENT_X => {
                    let (register, step) = if op == ADD { (a, byte.into()) } else { (x, -1) };
                    let old = b.get(register);
                    let sum = b.add(old, step);
                    assign(b, register, sum);
                }
                ADD_DATA => {
                    let (old, index) = (b.get(a), b.get(x));
                    let element = b.load(Type::I32, Access::U8, data.index(index));
                    let sum = b.add(old, element);
                    assign(b, a, sum);
                }
                STORE_DATA => {
                    let (value, index) = (b.get(a), b.get(x));
                    b.store(Access::U8, data.index(index), value);
                }
                DECREMENT | STORE => {
                    if op == DECREMENT {
                        let old = b.load(Type::I32, Access::U8, cell);
                        let less = b.sub(old, 1);
                        assign(b, last, less);
                    }
                    let value = b.get(if op == STORE { a } else { last });
                    b.store(Access::U8, cell, value);
                    let is_code = b.load(Type::I32, Access::U8, at(offset_of!(Cpu, is_code), byte));
                    let onward = b.label();
                    b.branch_unless(is_code, onward);
                    leave(b, WROTE_CODE, pc);
                    b.bind(onward);
                }
                BRANCH_NOT_ZERO => {
                    let (flag, not_taken) = (b.get(last), b.label());
                    if byte == start {
                        b.branch_if(flag, top);
                    } else {
                        b.branch_unless(flag, not_taken);
                        self.chain(b, byte);
                        b.bind(not_taken);
                    }
                    return self.chain(b, pc);
                }
                _ => return leave(b, HALTED, pc),
            }
            if pc == start {
                return b.jump(top);
            }
        }
    }

    /// Goes straight to the block at `pc`, once the dispatcher has put its address in the link.
    fn chain(&mut self, b: &mut Builder, pc: u8) {
        let link = *self.links[self.link_count].insert(b.patchable(0));
        let (next, state, empty) = (b.patched(link), b.param(0), b.label());
        b.branch_unless(next, empty);
        b.tail_call(Callee::GeneratedPointer(next), &Block::SIGNATURE, &[state]);
        b.bind(empty);
        leave(b, self.link_count as u32, pc);
        self.link_count += 1;
    }
}

fn leave(b: &mut Builder, reason: u32, pc: u8) {
    let outcome = b.i32((reason << 8 | u32::from(pc)) as i32);
    b.ret(&[outcome]);
}

#[derive(Default)]
struct Tally {
    blocks: u32,
    flushes: u32,
    compile_instructions: u64,
}

fn run(jit: &mut Jit, cpu: &mut Cpu) -> Result<Tally, Error> {
    let enter = compile_entry(jit)?;
    let (mut cache, mut tally) = (Cache::new(jit.mark()), Tally::default());
    let (mut pc, mut link) = (0, None);
    loop {
        if cache.blocks[usize::from(pc)] == 0 {
            let (block, time) = measure::time(|| cache.translate(jit, cpu, pc));
            if block == Err(Error::CodeMemoryFull) && cache.blocks != [0; 256] {
                cache.flush(jit, cpu);
                (tally.flushes, link) = (tally.flushes + 1, None);
                continue;
            }
            cache.blocks[usize::from(pc)] = block?;
            tally.blocks += 1;
            tally.compile_instructions += time.instructions;
        }
        let block = cache.blocks[usize::from(pc)];
        if let Some(link) = link {
            or_refuse(jit.patch(link, block.into()).then_some(()).ok_or("the block is gone"));
        }
        // SAFETY: the code is for this core, uses only `cpu`, and gives back the pinned registers.
        let outcome = unsafe { jit.pointer::<Enter>(enter)?.call((cpu, block)) };
        (pc, link) = (outcome as u8, cache.links.get(outcome as usize >> 8).copied().flatten());
        match outcome >> 8 {
            HALTED => return Ok(tally),
            WROTE_CODE => {
                cache.flush(jit, cpu);
                tally.flushes += 1;
            }
            _ => {}
        }
    }
}

pub fn measure(config: Config, memory: CodeMemory, workspace: &mut [u8]) {
    let mut cpu = Cpu::new();
    let ((), time) = measure::time(|| cpu.interpret());
    defmt::println!("cpu_interpreted_result {=u32}", cpu.checksum());
    defmt::println!("cpu_interpreted_instructions {=u64}", time.instructions);

    let mut jit = Jit::new(PINNED.into_iter().fold(config, Config::reserve), memory, workspace);
    let mut cpu = Cpu::new();
    let (tally, time) = measure::time(|| run(&mut jit, &mut cpu));
    let tally = or_refuse(tally);
    defmt::println!("cpu_result {=u32}", cpu.checksum());
    defmt::println!("cpu_instructions {=u64}", time.instructions - tally.compile_instructions);
    defmt::println!("cpu_compile_instructions {=u64}", tally.compile_instructions);
    defmt::println!("cpu_blocks {=u32}", tally.blocks);
    defmt::println!("cpu_flushes {=u32}", tally.flushes);
}

/// The same in `memory` that cannot hold all the blocks at once.
pub fn overflow(config: Config, memory: CodeMemory, workspace: &mut [u8]) {
    let mut jit = Jit::new(PINNED.into_iter().fold(config, Config::reserve), memory, workspace);
    let mut cpu = Cpu::new();
    let tally = or_refuse(run(&mut jit, &mut cpu));
    defmt::println!("cpu_cramped_result {=u32}", cpu.checksum());
    defmt::println!("cpu_cramped_flushes {=u32}", tally.flushes);
}
