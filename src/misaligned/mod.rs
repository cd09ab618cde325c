//! Completes misaligned loads and stores in the exception handler, on a core that traps on them.
//!
//! Firmware that owns its exception vector can then compile with
//! [`Config::misaligned_access`](crate::Config::misaligned_access). Every access is a plain one, and
//! the rare misaligned one takes a trap. [`misaligned_trap_entry!`](crate::misaligned_trap_entry)
//! is a whole trap entry, and [`complete`] is for firmware that has its own.
//!
//! Only the bytes that the instruction names are touched, and a [`Sandbox`](crate::Sandbox) has
//! tested all of those before the instruction runs.

mod access;
mod entry;
mod native;
#[cfg(test)]
mod tests;

use access::{Access, Data};

use crate::Target;
use crate::isa::is_wide;

/// What a load or a store can touch.
trait Core {
    /// The four bytes of code at an aligned `address`.
    fn code(&self, address: u64) -> u32;
    fn load_byte(&self, address: u64) -> u8;
    fn store_byte(&mut self, address: u64, byte: u8);
    fn integer(&self, number: u32) -> u64;
    fn set_integer(&mut self, number: u32, value: u64);
    /// The bits that a store of `bytes` takes from a float register.
    fn float(&self, number: u32, bytes: u32) -> u64;
    /// Sets a float register as a load of `bytes` does.
    fn set_float(&mut self, number: u32, bytes: u32, bits: u64);
}

/// Does what the misaligned load or store at `pc` would have done, and gives the address of the next
/// instruction. For any other instruction, an atomic one too, it does nothing and gives `None`.
///
/// `registers` has the integer registers by number, as they were at the trap; the first is ignored.
/// Float registers are read and written in the core itself. `target` says what the encodings mean.
///
/// # Safety
/// The instruction at `pc` has just trapped on this core, which implements `target`. The caller
/// sees memory as the trapped code does, with the same rights. Between the trap and its return,
/// nothing else uses, saves or restores a float register.
#[inline(always)]
pub unsafe fn complete(target: &Target, registers: &mut [usize; 32], pc: usize) -> Option<usize> {
    // SAFETY: the caller's promise is the same.
    let mut core = unsafe { native::Native::new(target, registers) };
    complete_on(&mut core, target, pc as u64).map(|next| next as usize)
}

// Inlined, so that a constant target leaves out what it lacks.
#[inline(always)]
fn complete_on(core: &mut impl Core, target: &Target, pc: u64) -> Option<u64> {
    // Some cores read their code only in aligned words.
    let half_at = |address: u64| core.code(address & !3) >> ((address & 2) * 8) & 0xffff;
    let half = half_at(pc);
    let (Access { data, bytes, is_store, base, offset }, length) = match is_wide(half as u8) {
        true => (Access::wide(half_at(pc.wrapping_add(2)) << 16 | half, target)?, 4),
        false => (Access::compressed(half, target)?, 2),
    };
    let address = core.integer(base).wrapping_add_signed(offset.into());
    if address as u32 & bytes.wrapping_sub(1) == 0 {
        return None;
    }
    let addresses = (0..bytes).map(|index| address.wrapping_add(index.into()));
    if is_store {
        let mut value = match data {
            Data::Signed(number) | Data::Unsigned(number) => core.integer(number),
            Data::Pair(0) => 0,
            Data::Pair(low) => core.integer(low | 1) << 32 | u64::from(core.integer(low) as u32),
            Data::Float(number) => core.float(number, bytes),
        };
        for address in addresses {
            core.store_byte(address, value as u8);
            value >>= 8;
        }
    } else {
        let mut downwards = addresses.rev().map(|address| core.load_byte(address));
        let top = downwards.next()?;
        let top = if let Data::Signed(_) = data { top as i8 as u64 } else { top.into() };
        let value = downwards.fold(top, |value, byte| value << 8 | u64::from(byte));
        match data {
            Data::Signed(number) | Data::Unsigned(number) => core.set_integer(number, value),
            Data::Pair(0) => {}
            Data::Pair(low) => {
                core.set_integer(low, value);
                core.set_integer(low | 1, value >> 32);
            }
            Data::Float(number) => core.set_float(number, bytes, value),
        }
    }
    Some(pc.wrapping_add(length))
}
