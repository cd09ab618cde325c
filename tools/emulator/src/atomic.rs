//! Executes atomic memory operations.

use crate::bits::sign_extend;
use crate::instruction::{DISCARD, Instruction};
use crate::{Cause, Machine};

#[derive(Clone, Copy)]
pub(crate) enum Atomic {
    LoadReserved,
    StoreConditional,
    CompareAndSwap,
    Swap,
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    MinUnsigned,
    MaxUnsigned,
}

impl Machine {
    pub(crate) fn atomic(&mut self, op: Atomic, size: u8, i: Instruction) -> Result<(), Cause> {
        let address = self.registers[i.rs1] & self.isa.mask();
        if !address.is_multiple_of(size.into()) {
            return Err(Cause::Misaligned(address));
        }
        if u64::from(size) > self.isa.word_bytes() {
            return self.compare_and_swap_pair(address, i);
        }
        let extend = |value| sign_extend(value, 8 * u32::from(size));
        let old = extend(self.load_sized(address, size)?);
        let operand = extend(self.registers[i.rs2]);
        let mut result = old;
        let new = match op {
            Atomic::LoadReserved => {
                self.reservation = Some(address);
                None
            }
            Atomic::StoreConditional => {
                let reserved = self.reservation.take() == Some(address);
                result = u64::from(!reserved);
                reserved.then_some(operand)
            }
            Atomic::CompareAndSwap => {
                let expected = if i.rd == DISCARD { 0 } else { extend(self.registers[i.rd]) };
                (old == expected).then_some(operand)
            }
            Atomic::Swap => Some(operand),
            Atomic::Add => Some(old.wrapping_add(operand)),
            Atomic::And => Some(old & operand),
            Atomic::Or => Some(old | operand),
            Atomic::Xor => Some(old ^ operand),
            Atomic::Min => Some((old as i64).min(operand as i64) as u64),
            Atomic::Max => Some((old as i64).max(operand as i64) as u64),
            Atomic::MinUnsigned => Some(old.min(operand)),
            Atomic::MaxUnsigned => Some(old.max(operand)),
        };
        if let Some(new) = new {
            self.store_sized(address, size, new)?;
        }
        self.registers[i.rd] = result;
        Ok(())
    }

    /// `amocas.d` on RV32 and `amocas.q` on RV64. The pair at `x0` is zero in both halves.
    fn compare_and_swap_pair(&mut self, address: u64, i: Instruction) -> Result<(), Cause> {
        let pair = |first| match first {
            0 | DISCARD => [0, 0],
            _ => [self.registers[first], self.registers[first + 1]],
        };
        let (expected, new) = (pair(i.rd), pair(i.rs2));
        let upper = address + self.isa.word_bytes();
        let old = [self.load_register(address)?, self.load_register(upper)?];
        if old == expected {
            self.store_register(address, new[0])?;
            self.store_register(upper, new[1])?;
        }
        self.registers[i.rd] = old[0];
        self.registers[i.rd + 1] = old[1];
        Ok(())
    }
}
