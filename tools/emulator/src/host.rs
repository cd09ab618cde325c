//! The border between host and guest: calls each way, interrupts, and custom instructions.

use crate::csr::{MEPC, MSTATUS};
use crate::{CallRules, Cause, Fault, Machine, Register};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Where a function that the host entered returns to. Nothing is mapped there.
pub(crate) const RETURN_ADDRESS: u64 = 0x41ff_fff0;
const FIRST_HOST_FUNCTION: u64 = 0x4200_0000;
/// Each level of nesting uses the host's own stack, which is 2 MiB in a test.
const MAX_ENTRY_DEPTH: u32 = 256;

type Callback = Rc<dyn Fn(&mut Machine) -> Result<(), Fault>>;
type Behaviour = Rc<dyn Fn(&mut Machine, u32) -> Result<(), Fault>>;

pub(crate) struct CustomInstruction {
    pub mask: u32,
    pub pattern: u32,
    pub behaviour: Behaviour,
}

#[derive(Default)]
pub(crate) struct Host {
    pub functions: BTreeMap<u64, Callback>,
    pub instructions: Vec<CustomInstruction>,
    /// Where generated code finds rvjit's careful path, if anywhere.
    pub careful_path: Option<u64>,
    /// The registers that the running host function has set.
    pub results: u64,
    /// The value of `retired` at which the outermost call is out of instructions.
    pub deadline: u64,
    /// The value of `retired` at which to interrupt, and the handler.
    pub pending_interrupt: Option<(u64, u64)>,
    /// Where the running host function goes, if it does not return.
    pub onward: Option<u64>,
    entry_depth: u32,
}

/// A host function's result that is as wide as a register, such as a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(pub u64);

/// A value that a host function can return. It goes in `a0`, and `a1` if it needs two registers.
pub trait HostResult {
    /// Sets the result registers.
    fn deliver(self, machine: &mut Machine);
}

impl HostResult for () {
    fn deliver(self, _: &mut Machine) {}
}

impl HostResult for Word {
    fn deliver(self, machine: &mut Machine) {
        machine.set_register(Register::A0, self.0);
    }
}

impl HostResult for i32 {
    fn deliver(self, machine: &mut Machine) {
        Word(self as u64).deliver(machine);
    }
}

// Sign-extended on RV64 too, as the psABI asks.
impl HostResult for u32 {
    fn deliver(self, machine: &mut Machine) {
        (self as i32).deliver(machine);
    }
}

impl HostResult for u64 {
    fn deliver(self, machine: &mut Machine) {
        machine.set_register(Register::A0, self);
        if !machine.isa.rv64 {
            machine.set_register(Register::A1, self >> 32);
        }
    }
}

impl HostResult for i64 {
    fn deliver(self, machine: &mut Machine) {
        (self as u64).deliver(machine);
    }
}

impl Machine {
    fn argument_registers(&self) -> usize {
        if self.isa.embedded { 6 } else { 8 }
    }

    /// Calls the function at `address` with register-wide integer arguments, in `a0` onward and
    /// then on the stack, and returns `a0`. Other caller-saved registers start as junk.
    ///
    /// A host function may call this. After a fault the machine can be used again.
    pub fn call(&mut self, address: u64, arguments: &[u64]) -> Result<u64, Fault> {
        let (in_registers, on_stack) =
            arguments.split_at(arguments.len().min(self.argument_registers()));
        let (sp, step) = (self.register(Register::SP), self.isa.word_bytes());
        let lowered = sp.wrapping_sub((on_stack.len() as u64 * step).next_multiple_of(16));
        for (index, &argument) in (0..).zip(on_stack) {
            self.write_word(lowered.wrapping_add(index * step), argument)?;
        }
        self.clobber_for_call(address, 0);
        for (number, &argument) in (10..).zip(in_registers) {
            self.put(Register::x(number), argument);
        }
        self.put(Register::SP, lowered);
        let outcome = self.enter(address);
        self.put(Register::SP, sp);
        outcome.map(|()| self.register(Register::A0))
    }

    /// Calls the function at `address` with the registers as they stand, and leaves them as it
    /// left them, except that a fault restores `sp`.
    pub fn enter(&mut self, address: u64) -> Result<(), Fault> {
        self.put(Register::RA, RETURN_ADDRESS);
        self.receive_published_code()?;
        self.expect_landing_pad(address).map_err(|cause| Fault { pc: address, cause })?;
        self.run_entry(address, self.calls.rules(address))
    }

    /// Runs a machine-mode interrupt handler until its `mret`, and checks that it preserves every
    /// register.
    pub fn interrupt(&mut self, handler: u64) -> Result<(), Fault> {
        let outer_return = self.csr(MEPC).unwrap_or(0);
        self.set_csr(MEPC, RETURN_ADDRESS);
        // MPIE takes MIE, which is cleared.
        let status = self.csr(MSTATUS).unwrap_or(0);
        self.set_csr(MSTATUS, status & !0x88 | (status & 8) << 4);
        self.reservation = None;
        let pinned = self.call_rules().pinned;
        let rules = CallRules { saved: !0, saved_float_bytes: 8, stack_alignment: 1, pinned };
        let outcome = self.run_entry(handler, rules);
        self.set_csr(MEPC, outer_return);
        outcome
    }

    /// Takes one [interrupt](Self::interrupt) after `instructions` more have run, wherever the
    /// guest then is.
    pub fn interrupt_after(&mut self, instructions: u64, handler: u64) {
        self.host.pending_interrupt = Some((self.retired.saturating_add(instructions), handler));
    }

    fn run_entry(&mut self, address: u64, rules: CallRules) -> Result<(), Fault> {
        self.receive_published_code()?;
        match self.host.entry_depth {
            0 => self.host.deadline = self.retired.saturating_add(self.instruction_limit),
            MAX_ENTRY_DEPTH => {
                return Err(Fault { pc: address, cause: Cause::NestedTooDeeply(MAX_ENTRY_DEPTH) });
            }
            _ => {}
        }
        let (pc, sp, results) = (self.pc, self.register(Register::SP), self.host.results);
        let outer_floor = self.calls.begin_entry();
        self.host.entry_depth += 1;
        let outcome = self
            .note_call(address, RETURN_ADDRESS, rules)
            .map_err(|cause| Fault { pc: address, cause })
            .and_then(|()| self.run(address));
        self.host.entry_depth -= 1;
        self.calls.end_entry(outer_floor);
        (self.pc, self.host.results) = (pc, results);
        if outcome.is_err() {
            self.put(Register::SP, sp);
        }
        outcome
    }

    /// Gives `function` an address that guest code can call, 24 MiB from
    /// [loaded code](Self::load_code).
    ///
    /// When it returns, every caller-saved register that it did not set holds junk, so code that
    /// relies on one fails. It may call back into the guest, and so be re-entered: keep its state
    /// in a `Cell` or `RefCell`.
    ///
    /// ```
    /// # let mut machine = rvjit_emulator::Machine::new("rv32imac".parse()?);
    /// let double = machine.host_function(|machine| Ok(2 * machine.argument(0)? as u32));
    /// assert_eq!(machine.call(double, &[21])?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn host_function<R: HostResult>(
        &mut self,
        function: impl Fn(&mut Machine) -> Result<R, Fault> + 'static,
    ) -> u64 {
        let mut address = FIRST_HOST_FUNCTION + 4 * self.host.functions.len() as u64;
        while self.host.functions.contains_key(&address) || self.memory.code_at(address).is_some() {
            address += 4;
        }
        self.host_function_at(address, function);
        address
    }

    /// Puts a [host function](Self::host_function) at `address`, which must be outside code memory.
    pub fn host_function_at<R: HostResult>(
        &mut self,
        address: u64,
        function: impl Fn(&mut Machine) -> Result<R, Fault> + 'static,
    ) {
        let callback = move |machine: &mut Machine| function(machine).map(|r| r.deliver(machine));
        self.host.functions.insert(address, Rc::new(callback));
    }

    /// In a host function, register-wide argument `index`, from `a0` onward and then the stack.
    /// Read arguments before calling back into the guest.
    pub fn argument(&self, index: usize) -> Result<u64, Fault> {
        match index.checked_sub(self.argument_registers()) {
            None => Ok(self.register(Register::x(10 + index as u32))),
            Some(slot) => {
                let offset = (slot as u64).wrapping_mul(self.isa.word_bytes());
                self.read_word(self.register(Register::SP).wrapping_add(offset))
            }
        }
    }

    /// A fault for a host function or custom instruction to stop the guest with.
    pub fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { pc: self.pc, cause: Cause::Host(message.into()) }
    }

    /// Adds the instructions for which `word & mask == pattern`, ahead of any built-in meaning.
    /// `behaviour` is given the word, and execution continues after it.
    ///
    /// ```
    /// # use rvjit_emulator::{Machine, Register};
    /// # let mut machine = Machine::new("rv32imac_xcvalu".parse()?);
    /// machine.custom_instruction(0xfff0_707f, 0x5000_302b, |machine, word| {
    ///     let value = machine.register(Register::x(word >> 15)) as i32; // cv.abs
    ///     machine.set_register(Register::x(word >> 7), value.unsigned_abs().into());
    ///     Ok(())
    /// });
    /// let abs = machine.load_code(&[0x2b, 0x35, 0x05, 0x50, 0x82, 0x80])?;
    /// assert_eq!(machine.call(abs, &[-7i64 as u64])?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn custom_instruction(
        &mut self,
        mask: u32,
        pattern: u32,
        behaviour: impl Fn(&mut Machine, u32) -> Result<(), Fault> + 'static,
    ) {
        let behaviour = Rc::new(behaviour);
        self.host.instructions.push(CustomInstruction { mask, pattern, behaviour });
        self.memory.forget_decoding();
    }

    /// Fills with junk what the function at `address` need not preserve, other than `kept`.
    pub(crate) fn clobber_for_call(&mut self, address: u64, kept: u64) {
        let rules = self.calls.rules(address);
        self.clobber(!(rules.preserved() | rules.pinned | kept | Register::SP.bit()));
    }

    /// Runs the host function at `self.pc`, and returns where the guest continues.
    pub(crate) fn run_host_function(&mut self, function: Callback) -> Result<u64, Fault> {
        let (pc, sp) = (self.pc, self.register(Register::SP));
        let return_address = self.register(Register::RA);
        let fault = |cause| Fault { pc, cause };
        // A tail call arrives without having passed the check at calls.
        if !sp.is_multiple_of(self.calls.rules(pc).stack_alignment.max(1)) {
            return Err(fault(Cause::MisalignedStack(sp)));
        }
        self.host.results = 0;
        let (outcome, onward) = (function(self), self.host.onward.take());
        outcome?;
        self.receive_published_code()?;
        if let Some(onward) = onward {
            return self.expect_landing_pad(onward).map(|()| onward).map_err(fault);
        }
        self.clobber_for_call(pc, self.host.results);
        self.put(Register::RA, return_address);
        self.note_return(return_address).map_err(fault)?;
        Ok(return_address)
    }
}
