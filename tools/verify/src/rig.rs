//! An emulated board with one module's data and firmware on it.

use crate::interpret::{Setting, Undefined, interpret};
use crate::observation::{RAISE, moved};
use crate::{Call, FirmwareCall, Observation, Outcome, Profile};
use rvjit::{Compiled, Jit, TrapCode};
use rvjit_emulator::{Stop, Testbed};
use rvjit_ir::{self as ir, Links, LowerError, Module, Positions};
use std::{cell::RefCell, rc::Rc};

const STACK_BYTES: u32 = 4 << 20;
const STEP_LIMIT: u64 = 100_000;
/// No statement takes this many instructions, so code that needs more has gone astray.
const INSTRUCTIONS_PER_STEP: u64 = 100;

/// Compiles one module, and runs its functions both ways.
pub struct Rig<'a> {
    /// The board.
    pub bed: Testbed,
    /// Where the module's data, firmware and functions are.
    pub links: Links,
    module: &'a Module,
    firmware_calls: Rc<RefCell<Vec<FirmwareCall>>>,
}

impl<'a> Rig<'a> {
    /// A board of `profile`, with nothing compiled yet.
    pub fn new(module: &'a Module, profile: &Profile) -> Self {
        let mut bed = Testbed::with_stack(profile.config(), STACK_BYTES)
            .expect("the emulator has every profile's ISA");
        bed.machine.set_instruction_limit(STEP_LIMIT * INSTRUCTIONS_PER_STEP);
        bed.machine.enforce_landing_pads(true);
        let abi = profile.config().get_abi();
        let data = module.data.iter().map(|data| bed.machine.allocate(data.bytes.len() as u64));
        let data: Vec<_> = data.collect::<Result<_, _>>().expect("a module's data fits");
        let shared = module.data.first().filter(|first| !first.bytes.is_empty()).map(|_| data[0]);

        let root_list = module.root_list().map(|index| data[index]);

        let firmware_calls = Rc::<RefCell<Vec<_>>>::default();
        let mut firmware = Vec::new();
        for (index, ir::Firmware { name, prototype, .. }) in module.firmware.iter().enumerate() {
            let (log, results) = (Rc::clone(&firmware_calls), prototype.results.len());
            let raises = name == RAISE;
            let handles_exits = module.handles_side_exits(index);
            let address = bed.firmware(&prototype.signature(abi), move |bed, arguments| {
                if let (true, &[handle, code]) = (raises, arguments) {
                    if code as u8 != 0 {
                        bed.raise(handle, TrapCode::new(code as u8))?;
                    }
                    return Ok(Vec::new());
                }
                let mut call = FirmwareCall { firmware: index, arguments: arguments.to_vec() };
                if handles_exits {
                    let (number, words) = bed.side_exit(arguments)?;
                    call.arguments =
                        [number.into()].into_iter().chain(words).map(u64::from).collect();
                }
                if let Some(list) = root_list {
                    bed.update_roots(list, |root| {
                        call.arguments.push(root);
                        moved(root)
                    })?;
                }
                let mut byte =
                    shared.map(|at| bed.machine.read(at, 1).map(|bytes| bytes[0])).transpose()?;
                let answer = call.answer(byte.as_mut()).take(results).collect();
                shared.zip(byte).map(|(at, byte)| bed.machine.write(at, &[byte])).transpose()?;
                log.borrow_mut().push(call);
                Ok(answer)
            });
            firmware.push(address.get());
        }
        Self {
            bed,
            links: Links { abi, data, firmware, functions: Vec::new(), cuts: profile.cuts() },
            module,
            firmware_calls,
        }
    }

    /// Declares every function of the module in `jit`.
    pub fn declare(&mut self, jit: &mut Jit) -> Result<(), LowerError> {
        let declare = |function| jit.declare().map_err(|error| LowerError::new(error, function));
        self.links.functions =
            (0..self.module.functions.len()).map(declare).collect::<Result<_, _>>()?;
        Ok(())
    }

    /// Compiles one declared function.
    pub fn define(&mut self, jit: &mut Jit, index: usize) -> Result<Compiled, LowerError> {
        let compiled =
            ir::compile_function(jit, self.module, index, &self.links, Positions::AsWritten)?;
        let signature = self.module.functions[index].prototype.signature(self.links.abi);
        if let Some(convention) = signature.convention() {
            self.bed.set_convention(compiled.address(), convention);
        }
        Ok(compiled)
    }

    /// Declares and compiles the whole module.
    pub fn compile(&mut self, jit: &mut Jit) -> Result<Vec<Compiled>, LowerError> {
        self.declare(jit)?;
        (0..self.module.functions.len()).map(|index| self.define(jit, index)).collect()
    }

    /// What `call` should do.
    pub fn interpret(&self, call: &Call) -> Result<Observation, Undefined> {
        let pointer_bits = if self.bed.config().target().is_rv64() { 64 } else { 32 };
        let setting =
            Setting { pointer_bits, data_addresses: &self.links.data, step_limit: STEP_LIMIT };
        interpret(self.module, call.function, &call.arguments, setting)
    }

    /// What `call` does on the emulator.
    pub fn execute(&mut self, jit: &Jit, call: &Call) -> Observation {
        let pieces = || self.links.data.iter().zip(&self.module.data);
        for (&address, data) in pieces() {
            self.bed.machine.write(address, &data.bytes).expect("the data is mapped");
        }
        let address =
            jit.address(self.links.functions[call.function]).expect("the function is compiled");
        let signature = self.module.functions[call.function].prototype.signature(self.links.abi);
        let outcome = match self.bed.call(address, &signature, &call.arguments) {
            Ok(results) => Outcome::Returned(results),
            Err(Stop::Trap { code, .. }) => Outcome::Trapped(code.get()),
            Err(Stop::Fault(fault)) => Outcome::Faulted(fault.to_string()),
        };
        if let (Outcome::Trapped(_), Some(list)) = (&outcome, self.module.root_list()) {
            // As `RootList::scope` does.
            self.bed.machine.write_word(self.links.data[list], 0).expect("the data is mapped");
        }
        let read = |(&address, data): (&u64, &ir::Data)| {
            self.bed.machine.read(address, data.bytes.len()).expect("the data is mapped").to_vec()
        };
        Observation {
            outcome,
            data: pieces().map(read).collect(),
            firmware_calls: self.firmware_calls.take(),
        }
    }
}
