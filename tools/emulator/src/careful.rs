//! Runs rvjit's careful path on the host, in place of the firmware's copy of it.

use crate::{Fault, Machine, Register};
use rvjit::careful::{self, Next};

/// The machine's memory, and the first fault in it. Loads give zero after that, which is no
/// instruction, and so ends the run.
struct Accesses<'m> {
    machine: &'m mut Machine,
    fault: Option<Fault>,
}

impl careful::Memory for Accesses<'_> {
    fn load(&mut self, address: u32, bytes: u32) -> u32 {
        let mut word = [0; 4];
        if self.fault.is_none() {
            self.fault =
                self.machine.read_carefully(address.into(), &mut word[..bytes as usize]).err();
        }
        u32::from_le_bytes(word)
    }

    fn store(&mut self, address: u32, bytes: u32, value: u32) {
        if self.fault.is_none() {
            self.fault =
                self.machine.write(address.into(), &value.to_le_bytes()[..bytes as usize]).err();
        }
    }
}

impl Machine {
    /// Counts the read as an instruction, so that an endless loop meets the limit on those.
    fn read_carefully(&mut self, address: u64, into: &mut [u8]) -> Result<(), Fault> {
        self.retired += 1;
        if self.retired >= self.host.deadline {
            return Err(self.stop(crate::Cause::InstructionLimit));
        }
        into.copy_from_slice(self.read(address, into.len())?);
        Ok(())
    }

    /// Gives where the guest goes on.
    pub(crate) fn run_careful_path(&mut self) -> Result<u64, Fault> {
        // The relay's call does not return.
        self.note_return(self.register(Register::RA)).map_err(|cause| self.stop(cause))?;
        let mut registers = std::array::from_fn(|it| self.register(Register::x(it as u32)) as u32);
        let mut accesses = Accesses { machine: self, fault: None };
        let next = careful::run(&mut registers, &mut accesses);
        accesses.fault.map_or(Ok(()), Err)?;
        (1..).zip(&registers[1..]).for_each(|(it, &value)| self.put(Register::x(it), value.into()));
        let (pc, link) = (self.register(Register::x(6)), self.register(Register::RA));
        // The firmware's copy ends in `jr t1`.
        self.expect_landing_pad(pc).map_err(|cause| self.stop(cause))?;
        if next == Next::Call {
            self.note_call(pc, link, self.calls.rules(pc)).map_err(|cause| self.stop(cause))?;
        }
        Ok(pc)
    }
}
