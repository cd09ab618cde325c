//! Which registers there are, and what they hold.

use core::cell::Cell;

use super::choice::Purpose;
use super::contents::SMALL_CONSTANTS;
use super::{Allocator, NO_REGISTER};
use crate::abi::{Convention, FLOAT_SCRATCH, RETURN_ADDRESS, SCRATCH, STACK_POINTER};
use crate::compiler::function::Function;
use crate::compiler::record::{Record, Ref};
use crate::compiler::sets::{REGISTERS, RegSet, register};
use crate::compiler::tables::{FLOAT_REGISTERS, INTEGER_REGISTERS, ZERO_REGISTER};
use crate::compiler::{Config, Error};
use crate::{Feature, Reg, Type};

pub(super) const INTEGERS: RegSet = RegSet::from_mask(INTEGER_REGISTERS);
pub(super) const FLOATS: RegSet = RegSet::from_mask(FLOAT_REGISTERS);

/// Three operands and a result.
const FEWEST_REGISTERS: i32 = 4;

/// Whether the compiler needs `reg` for itself even when the user reserves it.
pub(in crate::compiler) fn has_special_use(reg: Reg, config: &Config) -> bool {
    special_registers().contains(reg)
        || reg == config.abi.trap_frame()
        || reg == crate::abi::SECOND_SCRATCH
}

fn special_registers() -> RegSet {
    let floats = if Feature::F.is_built() { RegSet::of(FLOAT_SCRATCH) } else { RegSet::EMPTY };
    RegSet::of(ZERO_REGISTER)
        | RegSet::of(STACK_POINTER)
        | RegSet::of(RETURN_ADDRESS)
        | RegSet::of(SCRATCH)
        | floats
}

/// The registers whose whole contents a function in `convention` gives back.
pub(in crate::compiler) fn survivors(convention: Convention, config: &Config) -> RegSet {
    let saved = RegSet::from_mask(convention.saved());
    if convention.saved_float_size() < config.float_bytes() { saved - FLOATS } else { saved }
}

/// The registers that the function saves if it writes them. Reserved ones are the user's to keep.
pub(super) fn must_save(function: &Function<'_>, config: &Config) -> RegSet {
    let saved = RegSet::from_mask(function.convention.saved() & config.present);
    // One that C functions may overwrite is still saved, or calling them would change it.
    let reserved = RegSet::from_mask(config.reserved & config.abi.convention().saved())
        - RegSet::of(config.abi.trap_frame());
    (saved - reserved) | RegSet::of(RETURN_ADDRESS)
}

pub(super) fn call_safe(function: &Function<'_>) -> RegSet {
    let [first, rest @ ..] = function.survivors;
    rest.iter().filter(|kind| !kind.is_empty()).fold(first, |safe, &kind| safe & kind)
}

pub(super) fn allocatable(function: &Function<'_>, config: &Config) -> Result<RegSet, Error> {
    let present = config.present & !function.convention.reserved() & !config.reserved;
    let mut registers = (RegSet::from_mask(present) & (INTEGERS | FLOATS)) - special_registers();
    let needs_trap_frame = function.traps || function.calls_generated || function.catches_traps;
    if needs_trap_frame || function.checks_stack {
        registers -= RegSet::of(config.abi.trap_frame());
    }
    let has_floats = config.float_bytes() == 0 || (registers & FLOATS).size() >= FEWEST_REGISTERS;
    if has_floats && (registers & INTEGERS).size() >= FEWEST_REGISTERS {
        Ok(registers)
    } else {
        Err(Error::TooFewRegisters)
    }
}

#[inline(always)]
pub(super) fn class_of(ty: Type) -> RegSet {
    if is_float(ty) { FLOATS } else { INTEGERS }
}

#[inline(always)]
pub(super) fn is_float(ty: Type) -> bool {
    Feature::F.is_built() && ty.is_float()
}

impl<'a> Allocator<'a> {
    #[inline(always)]
    pub(super) fn holder(&self, reg: Reg) -> &crate::compiler::record::Field {
        self.contents.holders.of(reg)
    }

    #[inline(always)]
    pub(super) fn register_of(&self, value: &Record) -> Option<Reg> {
        let tag = value.tag.get();
        (usize::from(tag) < REGISTERS).then(|| register(tag.into()))
    }

    #[inline(always)]
    pub(super) fn free(&self) -> RegSet {
        self.allocatable - self.occupied
    }

    /// The registers that can be written now at no cost to the frame.
    #[inline(always)]
    pub(super) fn cheap(&self) -> RegSet {
        self.allocatable - self.guarded
    }

    /// Notes that `reg` is about to be written.
    #[inline(always)]
    pub(super) fn touch(&mut self, reg: Reg) {
        if self.guarded.contains(reg) {
            self.touch_saved(reg);
        }
    }

    #[inline(never)]
    fn touch_saved(&mut self, reg: Reg) {
        self.will_save(RegSet::of(reg));
        self.ensure_frame();
    }

    /// Makes the prologue save those of `registers` that this function must keep.
    #[inline(always)]
    pub(super) fn will_save(&mut self, registers: RegSet) {
        self.costly -= registers;
        self.set_framed(self.is_framed);
    }

    #[inline(always)]
    pub(super) fn set_framed(&mut self, is_framed: bool) {
        self.is_framed = is_framed;
        self.guarded = if is_framed { self.costly } else { self.saved };
    }

    /// Gives the free `reg` to `value`.
    #[inline(never)]
    pub(super) fn occupy(&mut self, reg: Reg, value: Ref) {
        self.touch(reg);
        self.occupied |= RegSet::of(reg);
        self.holder(reg).set(value);
        self.records.at(value).tag.set(reg.index());
    }

    /// Empties `reg`, whose value is dead, constant or also in a slot.
    #[inline(never)]
    pub(super) fn vacate(&mut self, reg: Reg) {
        let (value, bit) = (self.holder(reg).get(), RegSet::of(reg));
        self.holder(reg).set(Ref::NONE);
        self.occupied -= bit;
        if self.constants.contains(reg) {
            self.constants -= bit;
            self.hoisted -= bit;
            self.constants_changed();
        } else {
            self.records.at(value).tag.set(NO_REGISTER);
        }
    }

    #[inline(always)]
    pub(super) fn constants_changed(&mut self) {
        self.constants_stamp = self.new_stamp();
    }

    #[inline(always)]
    pub(super) fn new_stamp(&mut self) -> u32 {
        self.stamps = self.stamps.wrapping_add(1);
        self.stamps
    }

    /// Frees the register and the slot of a value that is not a constant.
    #[inline(never)]
    pub(super) fn release(&mut self, value: &Record) {
        if let Some(reg) = self.register_of(value) {
            value.tag.set(NO_REGISTER);
            self.holder(reg).set(Ref::NONE);
            self.occupied -= RegSet::of(reg);
        }
        self.slots.release(value);
    }

    #[inline(never)]
    pub(super) fn release_if_done(&mut self, value: Ref) {
        if let Some(record) = self.records.varying(value)
            && record.end.get() <= self.position
        {
            self.release(record);
        }
    }

    #[inline(never)]
    pub(super) fn release_operands(&mut self, record: &Record) {
        self.release_if_done(record.a.get());
        self.release_if_done(record.b.get());
    }

    /// Where the register that last got `constant` is noted. It may have been reused since.
    #[inline(always)]
    fn constant_note(&self, constant: Ref) -> &Cell<u8> {
        match self.records.get(constant) {
            Some(record) => &record.tag,
            #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
            None => &self.contents.small_constants[constant.index() as usize % SMALL_CONSTANTS],
        }
    }

    #[inline(always)]
    pub(super) fn note_constant(&self, reg: Reg, constant: Ref) {
        self.constant_note(constant).set(reg.index());
    }

    /// A register that holds `constant`, if one is known to.
    #[inline(always)]
    pub(super) fn find_constant(&self, constant: Ref) -> Option<Reg> {
        let reg = register(u32::from(self.constant_note(constant).get()) % REGISTERS as u32);
        if self.holder(reg).get() == constant {
            Some(reg)
        } else {
            (constant == Ref::ZERO).then_some(ZERO_REGISTER)
        }
    }

    /// Brings `value` into a register, which stays its own until the next record.
    #[inline(never)]
    pub(super) fn use_register(&mut self, value: Ref) -> Reg {
        match self.records.varying(value).and_then(|record| self.register_of(record)) {
            Some(reg) => self.lock(reg),
            None => self.fetch(value),
        }
    }

    #[inline(always)]
    fn lock(&mut self, reg: Reg) -> Reg {
        self.locked |= RegSet::of(reg);
        reg
    }

    /// Like `use_register`, and frees the register if this is the value's last use. The lock keeps
    /// it from other operands, and the tag stays in case one of those is the same value.
    #[inline(never)]
    pub(super) fn consume(&mut self, value: Ref) -> Reg {
        self.consume_in_line(value)
    }

    #[inline(always)]
    pub(super) fn consume_in_line(&mut self, value: Ref) -> Reg {
        let Some(record) = self.records.varying(value) else { return self.use_constant(value) };
        let Some(reg) = self.register_of(record) else { return self.consume_from_slot(value) };
        self.lock(reg);
        if record.end.get() <= self.position {
            self.holder(reg).set(Ref::NONE);
            self.occupied -= RegSet::of(reg);
            self.slots.release(record);
        }
        reg
    }

    #[inline(never)]
    fn consume_from_slot(&mut self, value: Ref) -> Reg {
        let reg = self.fetch(value);
        let record = self.records.at(value);
        if record.end.get() <= self.position {
            self.release(record);
            record.tag.set(reg.index());
        }
        reg
    }

    #[inline(never)]
    fn use_constant(&mut self, constant: Ref) -> Reg {
        match self.find_constant(constant) {
            Some(reg) => self.lock(reg),
            None => self.fetch(constant),
        }
    }

    /// Like `use_register`, for an instruction that can name only `allowed`.
    pub(super) fn use_register_among(&mut self, value: Ref, allowed: RegSet) -> Reg {
        let reg = self.use_register(value);
        if allowed.contains(reg) {
            return reg;
        }
        // The copy belongs to no value, so the lock is all that keeps it.
        let copy = self.take(allowed, Purpose::Brief);
        self.touch(copy);
        self.copy_register(copy, reg, Type::I32);
        self.locked |= RegSet::of(copy);
        copy
    }

    /// `use_register` for a constant, or a value that is only in its slot.
    #[inline(never)]
    fn fetch(&mut self, value: Ref) -> Reg {
        let Some(record) = self.records.varying(value) else {
            let reg = self.find_constant(value).unwrap_or_else(|| {
                let reg = self.take(class_of(self.records.at(value).ty()), Purpose::Lasting);
                self.cache_constant(reg, value);
                reg
            });
            return self.lock(reg);
        };
        let class = class_of(record.ty());
        let preferred = self.slots.home_owner(record).and_then(|var| self.preferred(var));
        let reg = match preferred {
            Some(reg) if ((self.free() & class) - self.locked).contains(reg) => reg,
            _ => self.take(class, Purpose::Brief),
        };
        self.reload(reg, value);
        self.lock(reg)
    }
}
