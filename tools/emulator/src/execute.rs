//! The interpreter's loop. An instruction is decoded when it first runs, and kept until its bytes
//! change.

use crate::bits::{low, sign_extend, word};
use crate::csr::{JVT, MCAUSE, MEPC, MSTATUS, MTVEC};
use crate::cycles::Timing;
use crate::decode::decode;
use crate::host::RETURN_ADDRESS;
use crate::instruction::{DISCARD, Instruction, Op, Rare};
use crate::isa::ext;
use crate::machine::GUARD_BYTES;
use crate::memory::Slot;
use crate::{Cause, Fault, Machine, Register};

/// The registers of `cm.push` and `cm.pop`, from the lowest address up.
const PUSH_ORDER: [u8; 13] = [1, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];
/// What `cbo.zero` clears.
const CACHE_BLOCK_BYTES: u64 = 64;

impl Machine {
    /// Runs from `pc` until control comes back to the host.
    pub(crate) fn run(&mut self, mut pc: u64) -> Result<(), Fault> {
        loop {
            if pc == RETURN_ADDRESS {
                return self.leave_entry().map_err(|cause| self.stop(cause));
            }
            if let Some((due, handler)) = self.host.pending_interrupt
                && due <= self.retired
            {
                self.host.pending_interrupt = None;
                self.interrupt(handler)?;
            }
            if let Some((block, base)) = self.memory.code_at(pc) {
                pc = match self.isa.rv64 {
                    true => self.run_block::<64>(block, base, pc)?,
                    false => self.run_block::<32>(block, base, pc)?,
                };
            } else if self.host.careful_path == Some(pc) {
                pc = self.run_careful_path()?;
            } else if let Some(function) = self.host.functions.get(&pc).cloned() {
                let from = std::mem::replace(&mut self.pc, pc);
                // A host function that returns to itself would spin without retiring anything.
                if self.register(Register::RA) == pc {
                    return Err(Fault { pc, cause: Cause::NotExecutable(from) });
                }
                pc = self.run_host_function(function)?;
            } else {
                return Err(Fault { pc, cause: Cause::NotExecutable(self.pc) });
            }
        }
    }

    #[cold]
    pub(crate) fn stop(&self, cause: Cause) -> Fault {
        Fault { pc: self.pc, cause }
    }

    /// Gives the address of the guest's handler for `fault`, if it is to have one.
    #[cold]
    fn take_trap(&mut self, fault: Fault) -> Result<u64, Fault> {
        if !self.misaligned_traps || !matches!(fault.cause, Cause::Misaligned(_)) {
            return Err(fault);
        }
        let first = self.read(fault.pc, 2)?;
        let is_store = if first[0] & 3 == 3 {
            first[0] & 0x20 != 0
        } else if first[1] >> 5 == 0b100 {
            first[1] & 0x08 != 0
        } else {
            first[1] & 0x80 != 0
        };
        self.set_csr(MCAUSE, if is_store { 6 } else { 4 });
        self.set_csr(MEPC, fault.pc);
        // MPP says machine mode, and MPIE takes MIE, which is cleared.
        let status = self.csr(MSTATUS).unwrap_or(0);
        self.set_csr(MSTATUS, status & !0x88 | (status & 8) << 4 | 0x1800);
        Ok(self.csr(MTVEC).unwrap_or(0) & !3)
    }

    /// Runs until control leaves this block of code or an interrupt is due. Returns the next `pc`.
    fn run_block<const XLEN: u32>(
        &mut self,
        block: usize,
        base: u64,
        mut pc: u64,
    ) -> Result<u64, Fault> {
        let size = self.memory.blocks[block].bytes.len() as u64;
        let due = self.host.pending_interrupt.map_or(u64::MAX, |(due, _)| due);
        let pause = self.host.deadline.min(due);
        while pc.wrapping_sub(base) < size {
            self.pc = pc;
            if self.retired >= pause {
                if self.retired >= self.host.deadline {
                    return Err(self.stop(Cause::InstructionLimit));
                }
                break;
            }
            let index = (pc - base) as usize / 2;
            let slot = self.memory.blocks[block].slots.get(index).filter(|_| pc & 1 == 0);
            if let Some(&Slot { decoded: Some((instruction, timing)), .. }) = slot {
                let outcome = self.step::<XLEN>(instruction, pc);
                // An instruction that faults is in the profile too.
                let next = *outcome.as_ref().unwrap_or(&pc);
                let spent = &mut self.memory.blocks[block].slots[index].spent;
                self.pipeline.retire(timing, pc, instruction.length, next, spent);
                match outcome {
                    Ok(next) => (pc, self.retired) = (next, self.retired + 1),
                    Err(fault) => return self.take_trap(fault),
                }
            } else {
                self.decode_slot(block, index).map_err(|cause| self.stop(cause))?;
            }
        }
        Ok(pc)
    }

    #[inline(never)]
    fn decode_slot(&mut self, block: usize, index: usize) -> Result<(), Cause> {
        if !self.pc.is_multiple_of(if self.isa.has(ext::ZCA) { 2 } else { 4 }) {
            return Err(Cause::MisalignedFetch);
        }
        let block = &mut self.memory.blocks[block];
        let (word, length) = match block.halfword(index)? {
            low if low & 3 == 3 => (block.halfword(index + 1)? << 16 | low, 4),
            low => (low, 2),
        };
        let custom = self.host.instructions.iter().rposition(|c| word & c.mask == c.pattern);
        let instruction = match custom {
            Some(id) => Instruction::bare(Op::Rare(Rare::Custom(id as u32)), word as i32, length),
            None => decode(word, self.isa).ok_or(Cause::IllegalInstruction(word))?,
        };
        if block.slots.len() <= index {
            block.slots.resize(index + 1, Slot::default());
        }
        block.slots[index].decoded = Some((instruction, Timing::of(instruction, word, self.pc)));
        Ok(())
    }

    /// Executes one instruction, and returns the address of the next.
    #[inline(always)]
    fn step<const XLEN: u32>(&mut self, i: Instruction, pc: u64) -> Result<u64, Fault> {
        let wrap = |address: u64| address & (u64::MAX >> (64 - XLEN));
        let (a, b, imm) = (self.registers[i.rs1], self.registers[i.rs2], i.imm as u64);
        let next = wrap(pc.wrapping_add(i.length.into()));
        let (address, relative) = (wrap(a.wrapping_add(imm)), wrap(pc.wrapping_add(imm)));
        let branch = |taken: bool| Ok(if taken { relative } else { next });
        let fault = |cause| Fault { pc, cause };
        let fit = |value| sign_extend(value, XLEN);
        self.registers[i.rd] = match i.op {
            Op::AddImm => fit(address),
            Op::AndImm => a & imm,
            Op::Add => fit(a.wrapping_add(b)),
            Op::Sub => fit(a.wrapping_sub(b)),
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Mul => fit(a.wrapping_mul(b)),
            Op::WithRegister(function) => fit(function(a, b)),
            Op::WithImmediate(function) => fit(function(a, imm)),
            Op::Auipc => fit(relative),
            Op::Jal if i.rd == DISCARD => return Ok(relative),
            Op::Jal => return self.jump(i, relative, next).map_err(fault),
            Op::Jalr => {
                // A label is compared with `t2` as the jump leaves it.
                let target = self.jump(i, address & !1, next).map_err(fault)?;
                return self.check_indirect_jump(i.rs1, target).map(|()| target).map_err(fault);
            }
            Op::Beq => return branch(a == b),
            Op::Bne => return branch(a != b),
            Op::Blt => return branch((a as i64) < b as i64),
            Op::Bge => return branch(a as i64 >= b as i64),
            Op::Bltu => return branch(a < b),
            Op::Bgeu => return branch(a >= b),
            Op::Lb => sign_extend(self.load::<1>(address).map_err(fault)?, 8),
            Op::Lbu => self.load::<1>(address).map_err(fault)?,
            Op::Lh => sign_extend(self.load::<2>(address).map_err(fault)?, 16),
            Op::Lhu => self.load::<2>(address).map_err(fault)?,
            Op::Lw => word(self.load::<4>(address).map_err(fault)? as u32),
            Op::Lwu => self.load::<4>(address).map_err(fault)?,
            Op::Ld => self.load::<8>(address).map_err(fault)?,
            Op::Flh => self.load::<2>(address).map_err(fault)? | u64::MAX << 16,
            Op::Flw => self.load::<4>(address).map_err(fault)? | u64::MAX << 32,
            Op::Sb => return self.store::<1>(address, b).map(|()| next).map_err(fault),
            Op::Sh => return self.store::<2>(address, b).map(|()| next).map_err(fault),
            Op::Sw => return self.store::<4>(address, b).map(|()| next).map_err(fault),
            Op::Sd => return self.store::<8>(address, b).map(|()| next).map_err(fault),
            Op::Nop => return Ok(next),
            Op::Rare(op) => return self.step_rare(op, i, next),
        };
        Ok(next)
    }

    fn jump(&mut self, i: Instruction, target: u64, next: u64) -> Result<u64, Cause> {
        self.registers[i.rd] = sign_extend(next, self.isa.xlen());
        if i.rd == Register::RA.0 {
            self.note_call(target, next, self.calls.rules(target))?;
        } else if i.rs1 == Register::RA.0 {
            self.note_return(target)?;
        }
        Ok(target)
    }

    #[inline(never)]
    fn step_rare(&mut self, op: Rare, i: Instruction, mut next: u64) -> Result<u64, Fault> {
        let (a0, a1) = (Register::A0.0, Register::A1.0);
        let outcome = match op {
            Rare::Float(op) => self.float(op, i),
            Rare::Atomic(op, size) => self.atomic(op, size, i),
            Rare::LoadPair => {
                let value = self.load::<8>(self.address_of(i));
                value.map(|value| self.set_pair(i.rd, value))
            }
            Rare::StorePair => self.store::<8>(self.address_of(i), self.pair(i.rs2)),
            Rare::TableJump => self.table_jump(i, next).map(|target| next = target),
            Rare::Csr => self.access_csr(i),
            Rare::Packed => {
                self.packed(i);
                Ok(())
            }
            Rare::Ecall => Err(Cause::EnvironmentCall),
            Rare::Ebreak => Err(Cause::Breakpoint),
            Rare::Push(count) => self.push(count, i.imm as u64),
            Rare::Pop { count, zero_a0, ret } => self.pop(count, i.imm as u64).and_then(|()| {
                if zero_a0 {
                    self.registers[a0] = 0;
                }
                if ret {
                    next = self.register(Register::RA) & !1;
                    self.note_return(next)?;
                }
                Ok(())
            }),
            Rare::ZeroBlock => {
                let start = self.register(Register(i.rs1)) & !(CACHE_BLOCK_BYTES - 1);
                (0..CACHE_BLOCK_BYTES).try_for_each(|offset| self.store::<1>(start + offset, 0))
            }
            Rare::FenceI => {
                self.memory.publish_all_writes();
                Ok(())
            }
            Rare::Mret => {
                // MIE takes MPIE, which is set.
                let status = self.csr(MSTATUS).unwrap_or(0);
                self.set_csr(MSTATUS, status & !8 | status >> 4 & 8 | 0x80);
                next = self.csr(MEPC).unwrap_or(0) & !1;
                Ok(())
            }
            Rare::SaveArguments => {
                self.registers[i.rs1] = self.registers[a0];
                self.registers[i.rs2] = self.registers[a1];
                Ok(())
            }
            Rare::LoadArguments => {
                self.registers[a0] = self.registers[i.rs1];
                self.registers[a1] = self.registers[i.rs2];
                Ok(())
            }
            Rare::Custom(id) => {
                let behaviour = self.host.instructions[id as usize].behaviour.clone();
                return behaviour(self, i.imm as u32).map(|()| next);
            }
        };
        outcome.map(|()| next).map_err(|cause| self.stop(cause))
    }

    fn address_of(&self, i: Instruction) -> u64 {
        self.registers[i.rs1].wrapping_add(i.imm as u64) & self.isa.mask()
    }

    /// The 64 bits in an even register of RV32 and the next. The pair at `x0` is zero.
    pub(crate) fn pair(&self, first: u8) -> u64 {
        if first == 0 { 0 } else { self.registers[first + 1] << 32 | low(self.registers[first]) }
    }

    pub(crate) fn set_pair(&mut self, first: u8, value: u64) {
        self.registers[first] = word(value as u32);
        self.registers[first + 1] = word((value >> 32) as u32);
    }

    fn table_jump(&mut self, i: Instruction, next: u64) -> Result<u64, Cause> {
        // The low bits of `jvt` are a mode, of which there is only one.
        let table = self.csr(JVT).unwrap_or(0) & !63;
        let entry = table.wrapping_add(i.imm as u64 * self.isa.word_bytes()) & self.isa.mask();
        self.jump(i, self.load_register(entry)? & self.isa.mask() & !1, next)
    }

    /// The registers of a `cm.push` list, with their addresses in a frame that ends at `top`.
    fn pushed(&self, count: u8, top: u64) -> impl Iterator<Item = (u8, u64)> + use<> {
        let (step, mask) = (self.isa.word_bytes(), self.isa.mask());
        let addresses = (1..).map(move |slot| top.wrapping_sub(slot * step) & mask);
        PUSH_ORDER[..usize::from(count)].iter().copied().rev().zip(addresses)
    }

    fn push(&mut self, count: u8, frame: u64) -> Result<(), Cause> {
        let top = self.register(Register::SP);
        self.put(Register::SP, top.wrapping_sub(frame));
        self.pushed(count, top)
            .try_for_each(|(register, at)| self.store_register(at, self.registers[register]))
    }

    fn pop(&mut self, count: u8, frame: u64) -> Result<(), Cause> {
        let top = self.register(Register::SP).wrapping_add(frame);
        for (register, address) in self.pushed(count, top) {
            self.registers[register] = self.load_register(address)?;
        }
        self.put(Register::SP, top);
        Ok(())
    }

    #[inline(always)]
    fn check_access(&self, address: u64, size: usize) -> Result<(), Cause> {
        if !address.is_multiple_of(size as u64) && !self.misaligned_access {
            return Err(Cause::Misaligned(address));
        }
        let sp = self.registers[Register::SP.0] & self.isa.mask();
        if (self.stack.start..sp).contains(&address) && sp <= self.stack.end {
            return Err(Cause::BelowStackPointer(address));
        }
        Ok(())
    }

    /// Names a failed access just past the end of the stack for what it is.
    #[cold]
    fn unmapped(&self, address: u64, otherwise: Cause) -> Cause {
        let guard = self.stack.start - 16 * GUARD_BYTES..self.stack.start;
        if guard.contains(&address) { Cause::StackOverflow } else { otherwise }
    }

    #[inline(always)]
    fn load<const SIZE: usize>(&self, address: u64) -> Result<u64, Cause> {
        self.check_access(address, SIZE)?;
        let bytes = self.memory.read(address, SIZE);
        let bytes = bytes.ok_or_else(|| self.unmapped(address, Cause::Load(address)))?;
        let mut value = [0; 8];
        value[..SIZE].copy_from_slice(bytes);
        Ok(u64::from_le_bytes(value))
    }

    #[inline(always)]
    fn store<const SIZE: usize>(&mut self, address: u64, value: u64) -> Result<(), Cause> {
        self.check_access(address, SIZE)?;
        if (self.stack.start..self.lowest_stack_store).contains(&address) {
            self.lowest_stack_store = address;
        }
        let written = self.memory.write(address, &value.to_le_bytes()[..SIZE], false);
        written.ok_or_else(|| self.unmapped(address, Cause::Store(address)))
    }

    pub(crate) fn load_sized(&self, address: u64, size: u8) -> Result<u64, Cause> {
        match size {
            1 => self.load::<1>(address),
            2 => self.load::<2>(address),
            4 => self.load::<4>(address),
            _ => self.load::<8>(address),
        }
    }

    pub(crate) fn store_sized(&mut self, address: u64, size: u8, value: u64) -> Result<(), Cause> {
        match size {
            1 => self.store::<1>(address, value),
            2 => self.store::<2>(address, value),
            4 => self.store::<4>(address, value),
            _ => self.store::<8>(address, value),
        }
    }

    pub(crate) fn load_register(&self, address: u64) -> Result<u64, Cause> {
        Ok(sign_extend(self.load_sized(address, self.isa.word_bytes() as u8)?, self.isa.xlen()))
    }

    pub(crate) fn store_register(&mut self, address: u64, value: u64) -> Result<(), Cause> {
        self.store_sized(address, self.isa.word_bytes() as u8, value)
    }
}
