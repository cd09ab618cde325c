//! Which registers a function may use, and which it must give back.

use crate::abi::{Convention, FLOAT_SCRATCH, RETURN_ADDRESS, SCRATCH, STACK_POINTER};
use crate::compiler::function::Function;
use crate::compiler::record::Ref;
use crate::compiler::sets::{RegSet, register};
use crate::compiler::tables::{
    FLOAT_REGISTERS, HAS_PAIR_RULES, INTEGER_REGISTERS, PAIR_REGISTERS, REGISTER_MASKS,
    ZERO_REGISTER,
};
use crate::compiler::{Config, Error};
use crate::{Feature, Reg, Type};

pub(super) const INTEGERS: RegSet = RegSet::from_mask(INTEGER_REGISTERS);
pub(super) const FLOATS: RegSet = RegSet::from_mask(FLOAT_REGISTERS);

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
    let is_wider =
        function.convention.saved_float_size() > config.abi.convention().saved_float_size();
    let keeps_floats = meets_traps(function) && !is_wider;
    let untouched = RegSet::from_mask(if keeps_floats { config.saved_floats() } else { 0 });
    (saved - reserved - untouched) | RegSet::of(RETURN_ADDRESS)
}

/// Whether a trap can start in the function, pass through it or end in it.
///
/// Invariant (traps keep floats): such a function leaves alone the float registers that the ABI
/// saves. So a trap has none to restore, and an entry touches no float state.
pub(super) fn meets_traps(function: &Function<'_>) -> bool {
    function.traps | function.calls_generated | function.catches_traps | function.checks_stack
}

pub(super) fn call_safe(function: &Function<'_>) -> RegSet {
    if function.last_call == Ref::NONE {
        return RegSet::EMPTY;
    }
    let [first, rest @ ..] = function.survivors;
    rest.iter().filter(|kind| !kind.is_empty()).fold(first, |safe, &kind| safe & kind)
}

pub(super) fn allocatable(function: &Function<'_>, config: &Config) -> Result<RegSet, Error> {
    let present = config.present & !function.convention.reserved() & !config.reserved;
    let mut registers = (RegSet::from_mask(present) & (INTEGERS | FLOATS)) - special_registers();
    if meets_traps(function) {
        registers -= RegSet::of(config.abi.trap_frame()) | RegSet::from_mask(config.saved_floats());
    }
    if has_each_class(registers, config) { Ok(registers) } else { Err(Error::TooFewRegisters) }
}

/// For three operands and a result.
#[inline(always)]
fn are_enough(registers: RegSet) -> bool {
    !registers.without_lowest().without_lowest().without_lowest().is_empty()
}

#[inline(always)]
fn has_each_class(registers: RegSet, config: &Config) -> bool {
    are_enough(registers & INTEGERS)
        && (config.float_bytes() == 0 || are_enough(registers & FLOATS))
}

/// Whether `registers` are sure to do for every instruction, even those of pairs or a narrow class.
#[inline(always)]
pub(super) fn suffice(registers: RegSet, config: &Config) -> bool {
    let is_whole = |even: &Reg| registers.contains(register(u32::from(even.index()) | 1));
    let pairs = (RegSet::from_mask(PAIR_REGISTERS) & registers).filter(is_whole);
    has_each_class(registers, config)
        && REGISTER_MASKS.iter().all(|&mask| are_enough(registers & RegSet::from_mask(mask)))
        && (!HAS_PAIR_RULES || pairs.count() >= 4)
}

#[inline(always)]
pub(super) fn class_of(ty: Type) -> RegSet {
    if is_float(ty) { FLOATS } else { INTEGERS }
}

#[inline(always)]
pub(super) fn is_float(ty: Type) -> bool {
    Feature::F.is_built() && ty.is_float()
}

/// The class that `reg` is in.
#[inline(always)]
pub(super) fn class_with(reg: Reg) -> RegSet {
    if Feature::F.is_built() && reg.is_float() { FLOATS } else { INTEGERS }
}
