//! Runs code from an [`rvjit::Jit`] on a [`Machine`].

mod buffers;
mod dynamic;
mod prototype;
mod routines;
mod values;

pub use buffers::Buffers;

use crate::{CallRules, Fault, Isa, IsaError, Machine, MapError, Register};
use prototype::Prototype;
use rvjit::{Address, Config, Convention, Entry, Routines, Signature, Target, TrapCode};
use std::fmt;

const DEFAULT_STACK_BYTES: u32 = 256 * 1024;
/// Kept below the stack limit, for functions that don't check their stack.
const STACK_MARGIN: u64 = 1024;
/// Code memory follows the host functions, and its start is 16 MiB from any of them.
const FIRST_CODE: u64 = 0x4400_0000;
const ROUTINES: u64 = 0x4300_0000;
/// Where a trap lands when the testbed itself is the entry.
const LANDING: u64 = ROUTINES - 4;
const CAREFUL_PATH: u64 = ROUTINES - 8;
const TRAP_CODE: Register = Register::x(7);

/// The words of an [`rvjit::TrapRecord`], which on the target are as wide as its registers.
#[derive(Clone, Copy)]
enum RecordWord {
    StackPointer,
    Landing,
    StackLimit,
    Code,
    Address,
}

/// Room for those five words on any target, keeping the stack aligned.
const RECORD_BYTES: u64 = 48;

/// A board for unit tests: a [`Machine`] with the library routines wired up, that lends memory to a
/// [`Jit`](rvjit::Jit) and calls the code in it.
///
/// A value of any type is passed as its bits, zero-extended to a `u64`.
///
/// ```
/// use rvjit::{Callee, Signature, Target, Type};
/// use rvjit_emulator::Testbed;
///
/// const UNARY: Signature = Signature::new(&[Type::I32], &[Type::I32]);
///
/// let mut bed = Testbed::new(Target::parse("rv32imac")?)?;
/// let square = bed.firmware(&UNARY, |_, arguments| Ok(vec![arguments[0] * arguments[0]]));
/// let mut buffers = bed.buffers(1024, 4096)?;
/// let mut jit = buffers.jit();
///
/// let mut b = jit.function(&UNARY);
/// let x = b.param(0);
/// let squared = b.call(Callee::Firmware(square), &UNARY, &[x])[0];
/// let sum = b.add(squared, x);
/// b.ret(&[sum]);
/// let function = b.finish()?;
///
/// assert_eq!(bed.call(function.address(), &UNARY, &[6])?, [42]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Testbed {
    /// The core, for guest memory, limits and instruction counts.
    pub machine: Machine,
    config: Config,
}

/// Why a call on a [`Testbed`] gave no results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The code trapped, as its front end asked it to.
    Trap {
        /// The front end's reason.
        code: TrapCode,
        /// Where it happened, for [`Jit::origin`](rvjit::Jit::origin).
        address: Address,
    },
    /// The code did something that would crash or corrupt a device.
    Fault(Fault),
}

impl Stop {
    /// The trap's code, unless this is a fault.
    pub fn trap_code(&self) -> Option<TrapCode> {
        match self {
            Self::Trap { code, .. } => Some(*code),
            Self::Fault(_) => None,
        }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trap { code, address } => write!(f, "trap {} at {address}", code.get()),
            Self::Fault(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for Stop {}

impl Testbed {
    /// A board with `target`'s core, the default [`Config`], and 256 KiB of stack.
    pub fn new(target: Target) -> Result<Self, IsaError> {
        Self::with_config(Config::new(target))
    }

    /// A board that has what `config` assumes and no more: its ISA, its ABI, and misaligned access
    /// only if it says so. Its routines are replaced by the testbed's.
    pub fn with_config(config: Config) -> Result<Self, IsaError> {
        Self::with_stack(config, DEFAULT_STACK_BYTES)
    }

    /// Like [`with_config`](Self::with_config), with a stack of `bytes`.
    pub fn with_stack(config: Config, bytes: u32) -> Result<Self, IsaError> {
        let isa: Isa = config.target().to_string().parse()?;
        let mut machine = Machine::with_stack(isa, bytes);
        machine.set_misaligned_access(config.allows_misaligned_access());
        machine.host_function_at(LANDING, |machine| Err::<(), _>(machine.fault("stray trap")));
        routines::install(&mut machine, ROUTINES);
        crate::vendor::install(&mut machine, config.target());
        machine.host.careful_path = Some(CAREFUL_PATH);
        let routines = Routines::with_base(Address::new(ROUTINES));
        let config = config.routines(routines.with_careful_path(Address::new(CAREFUL_PATH)));
        let mut bed = Testbed { machine, config };
        bed.machine.set_call_rules(bed.rules(config.get_abi().convention()));
        Ok(bed)
    }

    /// The configuration to compile with.
    pub fn config(&self) -> Config {
        self.config
    }

    /// Maps new code memory, far from every firmware function, and makes a workspace to go with it.
    pub fn buffers(
        &mut self,
        code_bytes: usize,
        workspace_bytes: usize,
    ) -> Result<Buffers, MapError> {
        let address = Address::new(self.machine.memory.after_code_from(FIRST_CODE));
        self.buffers_at(address, code_bytes, workspace_bytes)
    }

    /// Like [`buffers`](Self::buffers), for code that runs at `address`.
    pub fn buffers_at(
        &mut self,
        address: Address,
        code_bytes: usize,
        workspace_bytes: usize,
    ) -> Result<Buffers, MapError> {
        self.machine.map_code(address.get(), None, code_bytes as u64)?;
        let publisher = self.machine.publisher();
        Ok(Buffers::new(self.config, address, publisher, code_bytes, workspace_bytes))
    }

    fn rules(&self, convention: Convention) -> CallRules {
        // `gp` and `tp` belong to the firmware, unless the configuration takes them.
        let untouched = Register::SP.bit() | Register::x(3).bit() | Register::x(4).bit();
        CallRules {
            saved: convention.saved() & !Register::RA.bit() | untouched,
            saved_float_bytes: convention.saved_float_size(),
            stack_alignment: convention.stack_alignment().into(),
            pinned: self.config.reserved_registers(),
        }
    }

    fn convention(&self, signature: &Signature<'_>) -> Convention {
        signature.convention().unwrap_or(self.config.get_abi().convention())
    }

    /// Has calls of `address` checked against `convention` instead of the ABI's.
    pub fn set_convention(&mut self, address: Address, convention: Convention) {
        self.machine.set_call_rules_at(address.get(), self.rules(convention));
    }

    /// Gives `function` an address, for generated code to call as firmware with `signature`.
    ///
    /// It gets the arguments and returns the results. It may call back into generated code, and so
    /// be re-entered: keep its state in a `Cell` or `RefCell`.
    pub fn firmware(
        &mut self,
        signature: &Signature<'_>,
        function: impl Fn(&mut Testbed, &[u64]) -> Result<Vec<u64>, Fault> + 'static,
    ) -> Address {
        let (config, convention) = (self.config, self.convention(signature));
        let prototype = Prototype::new(signature, convention, config.target());
        let body = move |machine: &mut Machine, arguments: &[u64]| {
            // The callback wants a testbed, which owns its machine, so lend it this one.
            let stand_in = Machine::with_stack(machine.isa(), 0);
            let mut bed = Testbed { machine: std::mem::replace(machine, stand_in), config };
            let results = function(&mut bed, arguments);
            *machine = bed.machine;
            results
        };
        let address = Address::new(
            self.machine.host_function(move |machine| prototype.serve(machine, &body)),
        );
        self.set_convention(address, convention);
        address
    }

    /// Calls the function at `address` and returns its results. The testbed acts as the entry from
    /// firmware, so the function may trap and check its stack.
    pub fn call(
        &mut self,
        address: Address,
        signature: &Signature<'_>,
        arguments: &[u64],
    ) -> Result<Vec<u64>, Stop> {
        let convention = self.convention(signature);
        let prototype = Prototype::new(signature, convention, self.config.target());
        let trap_frame = Register(self.config.get_abi().trap_frame().index());
        if signature.convention().is_some() {
            self.set_convention(address, convention);
        }
        self.with_record(prototype.stack_bytes(), usize::MAX, |machine, record| {
            let sp = machine.register(Register::SP);
            machine.clobber_for_call(address.get(), 0);
            prototype.send_arguments(machine, sp, arguments)?;
            machine.write_word(word_at(machine, record, RecordWord::StackPointer), sp)?;
            machine.write_word(word_at(machine, record, RecordWord::Landing), LANDING)?;
            machine.put(trap_frame, record);
            match machine.enter(address.get()) {
                Ok(()) => prototype.receive_results(machine, sp),
                Err(fault) if fault.pc == LANDING => land(machine, record).map(|()| Vec::new()),
                Err(fault) => Err(fault),
            }
        })
    }

    /// Calls through an [`Entry`], as [`Entry::call`] does on a device: `values` holds the
    /// arguments, and then the results.
    pub fn call_entry(&mut self, entry: &Entry, values: &mut [u64]) -> Result<(), Stop> {
        self.call_entry_within(entry, values, usize::MAX)
    }

    /// Like [`call_entry`](Self::call_entry), but functions that check their stack trap rather than
    /// take more than `stack_bytes`.
    pub fn call_entry_within(
        &mut self,
        entry: &Entry,
        values: &mut [u64],
        stack_bytes: usize,
    ) -> Result<(), Stop> {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.with_record(bytes.len() as u64, stack_bytes, |machine, record| {
            if values.len() < entry.value_count() {
                let (needed, given) = (entry.value_count(), values.len());
                return Err(machine.fault(format!("the entry needs {needed} values, not {given}")));
            }
            let array = machine.register(Register::SP);
            machine.write(array, &bytes)?;
            machine.call(entry.address().get(), &[array, record, entry.function().get()])?;
            let results = machine.read(array, bytes.len())?.as_chunks().0;
            values.iter_mut().zip(results).for_each(|(to, &from)| *to = u64::from_le_bytes(from));
            Ok(())
        })
    }

    /// Runs `call` with a trap record on the stack, and `extra_bytes` free below it at `sp`.
    /// However it ends, the registers that a firmware function would preserve are as before.
    fn with_record<T>(
        &mut self,
        extra_bytes: u64,
        stack_bytes: usize,
        call: impl FnOnce(&mut Machine, u64) -> Result<T, Fault>,
    ) -> Result<T, Stop> {
        let machine = &mut self.machine;
        let (before, results) = (machine.registers.clone(), machine.host.results);
        let record = machine.register(Register::SP).wrapping_sub(RECORD_BYTES);
        machine.write(record, &[0; RECORD_BYTES as usize])?;
        let top = record.wrapping_sub(extra_bytes.next_multiple_of(16));
        let limit =
            top.saturating_sub(stack_bytes as u64).max(machine.stack().start + STACK_MARGIN);
        machine.write_word(word_at(machine, record, RecordWord::StackLimit), limit)?;
        machine.put(Register::SP, top);
        let outcome = call(machine, record);
        for register in Register::each_in(!machine.call_rules().pinned) {
            machine.registers[register.0] = before[register.0];
        }
        machine.host.results = results;
        let value = outcome?;
        match machine.read_word(word_at(machine, record, RecordWord::Code))? {
            0 => Ok(value),
            code => {
                let address = machine.read_word(word_at(machine, record, RecordWord::Address))?;
                Err(Stop::Trap { code: TrapCode::new(code as u8), address: Address::new(address) })
            }
        }
    }
}

/// Does what an entry's landing does. A trap calls it with the code in a scratch register.
fn land(machine: &mut Machine, record: u64) -> Result<(), Fault> {
    for (word, from) in [(RecordWord::Code, TRAP_CODE), (RecordWord::Address, Register::RA)] {
        machine.write_word(word_at(machine, record, word), machine.register(from))?;
    }
    Ok(())
}

fn word_at(machine: &Machine, record: u64, word: RecordWord) -> u64 {
    record + word as u64 * machine.isa().word_bytes()
}
