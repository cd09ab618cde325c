//! Compiles and runs programs on the emulator.

use rvjit::{Address, Config, Target};
use rvjit_ebpf::{Error, Options, Program, Region, State, TrapKind};
use rvjit_emulator::{Stop, Testbed};

/// What the stack holds before each run. No program may ever read it.
const MARKER: u8 = 0xee;

pub struct Board {
    pub bed: Testbed,
    pub state: State,
}

impl Board {
    pub fn new(isa: &str, misaligned_access: bool) -> Self {
        let config = Config::new(Target::parse(isa).unwrap()).misaligned_access(misaligned_access);
        let mut bed = Testbed::with_config(config).unwrap();
        bed.machine.set_instruction_limit(100_000_000);
        Board { bed, state: State::new() }
    }

    pub fn compile(&mut self, bytecode: &[u8], options: &Options) -> Result<Program, Error> {
        let bytes = 4096 + 64 * bytecode.len();
        Program::compile(&mut self.bed.buffers(bytes, bytes).unwrap().jit(), bytecode, options)
    }

    /// Each region is a mapping of its own, so the emulator faults on an access just outside it.
    pub fn grant(&mut self, region: Region, bytes: &[u8], writable: bool) -> u64 {
        let address = self.bed.machine.load_data(bytes).unwrap();
        self.state.grant(region, Address::new(address), bytes.len(), writable);
        address
    }

    /// Runs with the regions as they stand.
    pub fn enter(&mut self, program: &Program) -> Result<u64, TrapKind> {
        match self.bed.call_entry(&program.entry(), self.state.values()) {
            Ok(()) => Ok(self.state.result()),
            Err(Stop::Trap { code, .. }) => Err(TrapKind::of(code)),
            Err(Stop::Fault(fault)) => panic!("{fault}"),
        }
    }

    pub fn run(&mut self, program: &Program, memory: &mut [u8]) -> Result<u64, TrapKind> {
        self.grant(Region::STACK, &vec![MARKER; program.stack_bytes()], true);
        let address = self.grant(Region::MEMORY, memory, true);
        let outcome = self.enter(program);
        memory.copy_from_slice(self.bed.machine.read(address, memory.len()).unwrap());
        outcome
    }
}
