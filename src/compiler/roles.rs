//! Which registers a function may use, and which it must give back.

use crate::abi::{Convention, FLOAT_SCRATCH, RETURN_ADDRESS, SCRATCH, STACK_POINTER};
use crate::compiler::function::Function;
use crate::compiler::record::Ref;
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{
    COMPACT_REGISTERS, FLOAT_REGISTERS, HAS_PAIR_RULES, INTEGER_REGISTERS, PAIR_REGISTERS,
    REGISTER_MASKS, SANDBOX_BASE, SANDBOX_LIMIT, ZERO_REGISTER,
};
use crate::compiler::{Config, Error};
use crate::{Feature, Reg, Type};

pub(super) const INTEGERS: RegSet = RegSet::from_mask(INTEGER_REGISTERS);
pub(super) const FLOATS: RegSet = RegSet::from_mask(FLOAT_REGISTERS);
/// The registers that most compressed instructions can name.
pub(super) const COMPACT: RegSet = RegSet::from_mask(COMPACT_REGISTERS);
/// Stands for no register. It is never free.
pub(super) const NO_REGISTER: Reg = ZERO_REGISTER;

/// What each register is to one function.
#[derive(Clone, Copy)]
pub(super) struct Roles {
    pub allocatable: RegSet,
    /// It must give these back as it found them.
    pub saved: RegSet,
    /// These survive its calls.
    pub call_safe: RegSet,
}

impl Roles {
    #[inline(never)]
    pub fn of(function: &Function<'_>, config: &Config) -> Result<Roles, Error> {
        let (saved, call_safe) = (must_save(function, config), call_safe(function));
        Ok(Roles { allocatable: allocatable(function, config)?, saved, call_safe })
    }
}

/// Whether the compiler needs `reg` for itself even when the user reserves it.
pub(super) fn has_special_use(reg: Reg, config: &Config) -> bool {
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
pub(super) fn survivors(convention: Convention, config: &Config) -> RegSet {
    let saved = RegSet::from_mask(convention.saved());
    if convention.saved_float_size() < config.float_bytes() { saved - FLOATS } else { saved }
}

/// The registers that the function saves if it writes them. Reserved ones are the user's to keep.
fn must_save(function: &Function<'_>, config: &Config) -> RegSet {
    let saved = RegSet::from_mask(function.convention.saved() & config.present);
    // One that C functions may overwrite is still saved unless it is pinned here, or calling them would change it.
    let reserved = RegSet::from_mask(config.reserved & config.abi.convention().saved())
        - RegSet::of(config.abi.trap_frame());
    let is_wider =
        function.convention.saved_float_size() > config.abi.convention().saved_float_size();
    let keeps_floats = function.meets_traps() && !is_wider;
    let untouched = RegSet::from_mask(if keeps_floats { config.saved_floats() } else { 0 });
    // An interrupt may come in firmware that has another use for it.
    let pinned = if function.convention.is_interrupt() { RegSet::EMPTY } else { function.pinned };
    (saved - reserved - pinned - untouched) | RegSet::of(RETURN_ADDRESS)
}

/// The registers that survive all of the function's calls.
fn call_safe(function: &Function<'_>) -> RegSet {
    let [first, rest @ ..] = function.survivors;
    // The calls of earlier segments count, since later ones are likely to have some too.
    if function.last_call == Ref::NONE && first.is_empty() {
        return RegSet::ALL;
    }
    rest.iter().filter(|kind| !kind.is_empty()).fold(first, |safe, &kind| safe & kind)
}

fn allocatable(function: &Function<'_>, config: &Config) -> Result<RegSet, Error> {
    let present = config.present & !function.convention.reserved() & !config.reserved;
    let mut registers = (RegSet::from_mask(present) & (INTEGERS | FLOATS)) - special_registers();
    if function.meets_traps() {
        registers -= RegSet::of(config.abi.trap_frame()) | RegSet::from_mask(config.saved_floats());
    }
    if function.sandbox.is_some() || function.traits.spares_sandbox {
        registers -= RegSet::of(SANDBOX_BASE) | RegSet::of(SANDBOX_LIMIT);
    }
    if config.has_landing_pads() {
        // A jump through it needs no landing pad, so a switch takes it.
        registers -= RegSet::of(crate::abi::SECOND_SCRATCH);
    }
    if has_each_class(registers, config) { Ok(registers) } else { Err(Error::TooFewRegisters) }
}

/// For three operands and a result.
fn are_enough(registers: RegSet) -> bool {
    !registers.without_lowest().without_lowest().without_lowest().is_empty()
}

fn has_each_class(registers: RegSet, config: &Config) -> bool {
    are_enough(registers & INTEGERS)
        && (config.float_bytes() == 0 || are_enough(registers & FLOATS))
}

/// Whether `registers` are sure to do for every instruction, even those of pairs or a narrow class.
pub(super) fn suffice(registers: RegSet, config: &Config) -> bool {
    let is_whole = |even: &Reg| registers.contains(register(u32::from(even.index()) | 1));
    let pairs = (RegSet::from_mask(PAIR_REGISTERS) & registers).filter(is_whole);
    has_each_class(registers, config)
        && REGISTER_MASKS.iter().all(|&mask| are_enough(registers & RegSet::from_mask(mask)))
        && (!HAS_PAIR_RULES || pairs.count() >= 4)
}

pub(super) fn class_of(ty: Type) -> RegSet {
    if is_float(ty) { FLOATS } else { INTEGERS }
}

pub(super) fn is_float(ty: Type) -> bool {
    Feature::F.is_built() && ty.is_float()
}

/// The class that `reg` is in.
pub(super) fn class_with(reg: Reg) -> RegSet {
    if Feature::F.is_built() && reg.is_float() { FLOATS } else { INTEGERS }
}
