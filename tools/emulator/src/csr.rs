//! Control and status registers: the float state, the counters, and machine mode's trap registers.

use crate::bits::{field, sign_extend};
use crate::instruction::Instruction;
use crate::isa::ext;
use crate::{Cause, Machine};
use std::collections::BTreeMap;

pub(crate) const JVT: u16 = 0x017;
pub(crate) const MSTATUS: u16 = 0x300;
pub(crate) const MTVEC: u16 = 0x305;
pub(crate) const MEPC: u16 = 0x341;
pub(crate) const MCAUSE: u16 = 0x342;

#[derive(Default)]
pub(crate) struct Csrs {
    pub float_flags: u8,
    pub rounding_mode: u8,
    /// Registers that only hold what was written.
    plain: BTreeMap<u16, u64>,
}

impl Machine {
    /// The value of a control and status register, or `None` if the machine lacks it.
    pub fn csr(&self, number: u16) -> Option<u64> {
        let Csrs { float_flags, rounding_mode, ref plain } = self.csrs;
        let value = match number {
            0x001 if self.isa.has(ext::F | ext::ZFINX) => float_flags.into(),
            0x002 if self.isa.has(ext::F | ext::ZFINX) => rounding_mode.into(),
            0x003 if self.isa.has(ext::F | ext::ZFINX) => (rounding_mode << 5 | float_flags).into(),
            JVT if self.isa.has(ext::ZCMT) => plain.get(&number).copied().unwrap_or(0),
            // cycle, time and mcycle; instret and minstret; then their upper halves.
            0xc00 | 0xc01 | 0xb00 => self.cycles(),
            0xc02 | 0xb02 => self.retired,
            0xc80 | 0xc81 | 0xb80 if !self.isa.rv64 => self.cycles() >> 32,
            0xc82 | 0xb82 if !self.isa.rv64 => self.retired >> 32,
            // mstatus, misa, mie, mtvec, mscratch to mip, and mvendorid to mhartid.
            0x300 | 0x301 | 0x304 | 0x305 | 0x340..=0x344 | 0xf11..=0xf14 => {
                plain.get(&number).copied().unwrap_or(0)
            }
            _ if self.isa.packed.is_some_and(|draft| draft.flag_register() == number) => {
                plain.get(&number).copied().unwrap_or(0)
            }
            _ => *plain.get(&number)?,
        };
        Some(value & self.isa.mask())
    }

    /// Sets a control and status register, and gives the machine one if it lacks it.
    /// The counters ignore writes.
    pub fn set_csr(&mut self, number: u16, value: u64) {
        match number {
            0x001 if self.isa.has(ext::F | ext::ZFINX) => self.csrs.float_flags = value as u8 & 31,
            0x002 if self.isa.has(ext::F | ext::ZFINX) => self.csrs.rounding_mode = value as u8 & 7,
            0x003 if self.isa.has(ext::F | ext::ZFINX) => {
                self.csrs.float_flags = value as u8 & 31;
                self.csrs.rounding_mode = value as u8 >> 5;
            }
            _ => drop(self.csrs.plain.insert(number, value)),
        }
    }

    pub(crate) fn access_csr(&mut self, instruction: Instruction) -> Result<(), Cause> {
        let word = instruction.imm as u32;
        let (number, source) = (field(word, 31, 20) as u16, field(word, 19, 15));
        let is_immediate = field(word, 14, 14) != 0;
        let operand = if is_immediate { source.into() } else { self.registers[instruction.rs1] };
        let old = self.csr(number).ok_or(Cause::IllegalInstruction(word))?;
        let new = match field(word, 13, 12) {
            1 => Some(operand),
            _ if source == 0 => None,
            2 => Some(old | operand),
            _ => Some(old & !operand),
        };
        match new {
            Some(_) if number >> 10 == 3 => return Err(Cause::IllegalInstruction(word)),
            Some(new) => self.set_csr(number, new),
            None => {}
        }
        self.registers[instruction.rd] = sign_extend(old, self.isa.xlen());
        Ok(())
    }
}
