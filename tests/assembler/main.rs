//! The assembler and code memory, through the public API.
//!
//! Expected bytes were recorded from `llvm-mc-22`; behaviour is checked on the emulator.

mod constants;
mod floats;
mod macros;
mod memory;
mod relaxation;
mod sections;
mod text;
mod typed;

use rvjit::asm::{Error, TextAssembler, TextError};
use rvjit::{Address, Assembler, CodeMemory, Target};
use rvjit_emulator::Machine;

const START: u64 = 0x4080_0000;

fn target(isa: &str) -> Target {
    Target::parse(isa).unwrap()
}

fn build_in(isa: &str, bytes: usize, body: impl FnOnce(&mut Assembler)) -> Result<Vec<u8>, Error> {
    let (mut code, mut scratch) = (vec![0; bytes], vec![0; 1 << 16]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(START));
    let mut assembler = Assembler::new(target(isa), &mut memory, &mut scratch);
    body(&mut assembler);
    Ok(assembler.finish()?.bytes().to_vec())
}

fn build(isa: &str, body: impl FnOnce(&mut Assembler)) -> Result<Vec<u8>, Error> {
    build_in(isa, 1 << 16, body)
}

fn assemble(isa: &str, source: &str) -> Result<Vec<u8>, TextError> {
    let (mut code, mut scratch) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let mut memory = CodeMemory::staging(&mut code, Address::new(START));
    let program = TextAssembler::new(target(isa)).assemble(source, &mut memory, &mut scratch)?;
    Ok(program.bytes().to_vec())
}

fn machine(isa: &str, code: &[u8]) -> Machine {
    let mut machine = Machine::new(isa.parse().unwrap());
    machine.set_instruction_limit(1 << 20);
    machine.load_code_at(START, code).unwrap();
    machine
}

fn run(isa: &str, code: &[u8], arguments: &[u64]) -> u64 {
    machine(isa, code).call(START, arguments).unwrap()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A seeded xorshift generator.
struct Random(u64);

impl Random {
    fn new(seed: u64) -> Random {
        Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1)
    }

    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.next() >> 16) as usize % limit
    }
}
