//! The machine's state, and the host's access to its registers, memory and counters.

use crate::bits::sign_extend;
use crate::calls::Calls;
use crate::csr::Csrs;
use crate::cycles::Pipeline;
use crate::host::Host;
use crate::isa::ext;
use crate::memory::Memory;
use crate::{Cause, Fault, Isa, MapError, Publisher, Register};
use std::fmt;
use std::ops::DerefMut;
use std::ops::{Index, IndexMut, Range};

/// Where [`Machine::load_code`] starts. Host functions are 24 MiB above, as flash is on an ESP32-C6.
const CODE_START: u64 = 0x4080_0000;
const DATA_START: u64 = 0x5000_0000;
const STACK_TOP: u64 = 0xf000_0000;
/// Added to data and stack addresses on RV64, so that a truncated pointer faults.
const RV64_OFFSET: u64 = 0x12_0000_0000;
/// The least unmapped space after each allocation.
pub(crate) const GUARD_BYTES: u64 = 0x1_0000;
const MAX_BLOCK_BYTES: u64 = 1 << 32;
const DEFAULT_STACK_BYTES: u64 = 64 * 1024;
/// How much of the stack starts as junk. Filling all of a large one would dominate short runs.
const JUNK_STACK_BYTES: usize = 8 * 1024;

/// `x0` to `x31`, `f0` to `f31`, then scratch. Any `u8` is an index, which saves a bounds check.
#[derive(Clone)]
pub(crate) struct Registers([u64; 256]);

impl Index<u8> for Registers {
    type Output = u64;
    fn index(&self, index: u8) -> &u64 {
        &self.0[usize::from(index)]
    }
}

impl IndexMut<u8> for Registers {
    fn index_mut(&mut self, index: u8) -> &mut u64 {
        &mut self.0[usize::from(index)]
    }
}

/// One RISC-V core with its memory. Addresses and register values are `u64` on every target; on
/// RV32 they are returned zero-extended.
pub struct Machine {
    pub(crate) isa: Isa,
    pub(crate) registers: Registers,
    /// Up to date whenever host code runs.
    pub(crate) pc: u64,
    pub(crate) csrs: Csrs,
    pub(crate) memory: Memory,
    pub(crate) reservation: Option<u64>,
    pub(crate) calls: Calls,
    pub(crate) host: Host,
    pub(crate) publisher: Option<Publisher>,
    pub(crate) stack: Range<u64>,
    pub(crate) lowest_stack_store: u64,
    pub(crate) misaligned_access: bool,
    pub(crate) misaligned_traps: bool,
    pub(crate) enforces_landing_pads: bool,
    pub(crate) retired: u64,
    pub(crate) pipeline: Pipeline,
    pub(crate) instruction_limit: u64,
    junk: u64,
    next_code: u64,
    next_data: u64,
}

impl Machine {
    /// A machine with a 64 KiB stack and no other memory. Its registers hold junk, misaligned
    /// access faults, and there is no instruction limit.
    pub fn new(isa: Isa) -> Self {
        Self::with_stack(isa, DEFAULT_STACK_BYTES as u32)
    }

    /// Like [`new`](Self::new), with a stack of `bytes`, at most 256 MiB.
    pub fn with_stack(isa: Isa, bytes: u32) -> Self {
        let offset = if isa.rv64 { RV64_OFFSET } else { 0 };
        let bytes = u64::from(bytes.min(256 << 20));
        let stack = STACK_TOP + offset - bytes..STACK_TOP + offset;
        let mut memory = Memory::default();
        let block = memory.add_block(bytes, None).expect("this machine has room for the stack");
        let junk_from = (bytes as usize).saturating_sub(JUNK_STACK_BYTES);
        memory.blocks[block].bytes[junk_from..].fill(0xa5);
        memory.add_window(stack.start, block, true);
        let mut machine = Self {
            isa,
            registers: Registers([0; 256]),
            pc: 0,
            csrs: Csrs::default(),
            memory,
            reservation: None,
            calls: Calls::new(isa),
            host: Host::default(),
            publisher: None,
            lowest_stack_store: stack.end,
            stack,
            misaligned_traps: false,
            misaligned_access: false,
            enforces_landing_pads: false,
            retired: 0,
            pipeline: Pipeline::new(),
            instruction_limit: u64::MAX,
            junk: 0,
            next_code: CODE_START,
            next_data: DATA_START + offset,
        };
        machine.clobber(u64::MAX);
        machine.set_register(Register::SP, machine.stack.end);
        machine
    }

    /// The machine's ISA.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// Whether misaligned loads and stores work, or fault. Atomics always need alignment.
    pub fn set_misaligned_access(&mut self, allowed: bool) {
        self.misaligned_access = allowed;
    }

    /// Whether a misaligned access that does not work goes to `mtvec`, rather than to the host.
    pub fn set_misaligned_traps(&mut self, is_taken: bool) {
        self.misaligned_traps = is_taken;
    }

    /// Limits each call from the host, with the calls nested in it, to this many instructions.
    pub fn set_instruction_limit(&mut self, instructions: u64) {
        self.instruction_limit = instructions;
    }

    /// A register's bits. A float register has 32 of them without D.
    pub fn register(&self, register: Register) -> u64 {
        let wide = if register.is_float() { self.isa.has(ext::D) } else { self.isa.rv64 };
        self.registers[register.0] & if wide { u64::MAX } else { u32::MAX.into() }
    }

    /// Sets a register to as many of the low bits of `value` as it holds. With D, an `f32` needs
    /// ones in the upper half.
    pub fn set_register(&mut self, register: Register, value: u64) {
        self.host.results |= register.bit();
        self.put(register, value);
    }

    /// Sets a register without making it a result of the running host function.
    pub(crate) fn put(&mut self, register: Register, value: u64) {
        self.registers[register.0] = match register.0 {
            0 => 0,
            1..32 => sign_extend(value, self.isa.xlen()),
            _ if self.isa.has(ext::D) => value,
            _ => value | u64::MAX << 32,
        };
    }

    /// The registers that the ISA has.
    pub(crate) fn existing_registers(&self) -> u64 {
        let integers = if self.isa.embedded { 0xffff } else { 0xffff_ffff };
        integers | if self.isa.has(ext::F) { u64::MAX << 32 } else { 0 }
    }

    /// Fills `set` with values that differ each time, but not from run to run.
    pub(crate) fn clobber(&mut self, set: u64) {
        for register in Register::each_in(set & self.existing_registers()) {
            self.junk = self.junk.wrapping_add(0x9e37_79b9_7f4a_7c15);
            self.put(register, self.junk);
        }
    }

    fn check_free(&self, address: u64, size: u64) -> Result<(), MapError> {
        if size > MAX_BLOCK_BYTES {
            return Err(MapError::OutOfRange { size });
        }
        self.memory.check_free(address, size, self.isa.mask())
    }

    /// Maps `size` zeroed bytes of data at `address`. Pages cost the host nothing until touched.
    pub fn map(&mut self, address: u64, size: u64) -> Result<(), MapError> {
        self.check_free(address, size)?;
        let block = self.memory.add_block(size, None)?;
        self.memory.add_window(address, block, true);
        Ok(())
    }

    /// Maps `size` zeroed bytes at a new, 4 KiB aligned address, with unmapped space around them.
    pub fn allocate(&mut self, size: u64) -> Result<u64, MapError> {
        let address = self.next_data;
        self.map(address, size).map_err(|_| MapError::OutOfRange { size })?;
        self.next_data = data_after(address, size);
        Ok(address)
    }

    /// Like [`allocate`](Self::allocate), but loads and stores go straight to `bytes`, which nothing
    /// else touches.
    pub fn lend(&mut self, bytes: impl DerefMut<Target = [u8]> + 'static) -> Result<u64, MapError> {
        let (address, size) = (self.next_data, bytes.len() as u64);
        self.check_free(address, size).map_err(|_| MapError::OutOfRange { size })?;
        self.memory.loans.add(address, Box::new(bytes));
        self.next_data = data_after(address, size);
        Ok(address)
    }

    /// Unmaps what was [lent](Self::lend) at `address`. If nothing was allocated after it, the address
    /// is used again.
    pub fn end_loan(&mut self, address: u64) {
        let size = self.memory.loans.end(address);
        if size.is_some_and(|size| data_after(address, size) == self.next_data) {
            self.next_data = address;
        }
    }

    /// [Allocates](Self::allocate) a copy of `bytes`.
    pub fn load_data(&mut self, bytes: &[u8]) -> Result<u64, MapError> {
        let address = self.allocate(bytes.len() as u64)?;
        self.memory.write(address, bytes, true);
        Ok(address)
    }

    /// Maps `size` bytes of code memory that run at `run_address`. Guest code can read them at
    /// either address, and store to them only at `write_address`, which may be the same.
    pub fn map_code(
        &mut self,
        run_address: u64,
        write_address: Option<u64>,
        size: u64,
    ) -> Result<(), MapError> {
        let alias = write_address.filter(|&address| address != run_address);
        self.check_free(run_address, size)?;
        if let Some(alias) = alias {
            self.check_free(alias, size)?;
            if alias.abs_diff(run_address) < size {
                return Err(MapError::Overlap { address: alias.max(run_address) });
            }
        }
        let block = self.memory.add_block(size, Some(run_address))?;
        self.memory.add_window(run_address, block, write_address == Some(run_address));
        if let Some(alias) = alias {
            self.memory.add_window(alias, block, true);
        }
        Ok(())
    }

    /// Maps and publishes position-independent `code` at a new address, and returns that.
    pub fn load_code(&mut self, code: &[u8]) -> Result<u64, MapError> {
        let address = self.next_code;
        self.load_code_at(address, code)?;
        self.next_code = (address + code.len() as u64 + 4).next_multiple_of(64);
        Ok(address)
    }

    /// Maps and publishes `code` at `address`, read-only to the guest.
    pub fn load_code_at(&mut self, address: u64, code: &[u8]) -> Result<(), MapError> {
        self.map_code(address, None, code.len() as u64)?;
        self.memory.write(address, code, true);
        self.memory.publish(address, code.len());
        Ok(())
    }

    /// Makes `size` bytes at a run address fetchable as they now stand, as a board's publish hook
    /// does. A `fence.i` in guest code publishes everything written before it.
    pub fn publish(&mut self, run_address: u64, size: usize) -> Result<(), Fault> {
        self.memory
            .publish(run_address, size)
            .ok_or(Fault { pc: run_address, cause: Cause::NotExecutable(self.pc) })
    }

    /// The `size` bytes at `address`, which must lie in one mapping.
    pub fn read(&self, address: u64, size: usize) -> Result<&[u8], Fault> {
        self.memory.read(address, size).ok_or(Fault { pc: self.pc, cause: Cause::Load(address) })
    }

    /// Writes to any mapping. Code that changes must be [published](Self::publish) before it runs.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let cause = Cause::Store(address);
        self.memory.write(address, bytes, true).ok_or(Fault { pc: self.pc, cause })
    }

    /// Reads a pointer, or another value as wide as a register.
    pub fn read_word(&self, address: u64) -> Result<u64, Fault> {
        self.read_bits(address, self.isa.word_bytes() as usize)
    }

    pub(crate) fn read_bits(&self, address: u64, size: usize) -> Result<u64, Fault> {
        Ok(self.read(address, size)?.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    /// Writes a pointer, or another value as wide as a register.
    pub fn write_word(&mut self, address: u64, value: u64) -> Result<(), Fault> {
        self.write(address, &value.to_le_bytes()[..self.isa.word_bytes() as usize])
    }

    /// The addresses of the stack. It grows down from the end.
    pub fn stack(&self) -> Range<u64> {
        self.stack.clone()
    }

    /// How far from the top of the stack guest code has stored, in bytes.
    pub fn stack_used(&self) -> u64 {
        self.stack.end - self.lowest_stack_store
    }

    /// The instructions retired so far. Host functions count for none.
    pub fn instructions(&self) -> u64 {
        self.retired
    }

    /// Each address at which an instruction has run, with how many times, in order of address.
    pub fn execution_counts(&self) -> Vec<(u64, u64)> {
        self.profile().into_iter().map(|(address, spent)| (address, spent.instructions)).collect()
    }
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Machine");
        fields.field("pc", &format_args!("{:#x}", self.pc));
        for register in Register::each_in(self.existing_registers() & !1) {
            fields.field(&register.to_string(), &format_args!("{:#x}", self.register(register)));
        }
        fields.finish_non_exhaustive()
    }
}

/// Where the allocation goes that follows `size` bytes at `address`.
fn data_after(address: u64, size: u64) -> u64 {
    (address + size + GUARD_BYTES).next_multiple_of(4096)
}
