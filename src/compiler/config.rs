//! What to compile for.

use super::tables::Predicates;
use crate::abi::Abi;
use crate::link::Mapping;
use crate::{Feature, Reg, Routines, Target, Type};

/// The target and the choices that hold for every function of a `Jit`. It can be a constant.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Config {
    pub(crate) target: Target,
    pub(crate) abi: Abi,
    pub(crate) routines: Routines,
    pub(super) mapping: Option<Mapping>,
    pub(super) predicates: Predicates,
    /// The target's registers, one bit for each.
    pub(super) present: u64,
    pub(super) reserved: u64,
    pub(super) misaligned_access: bool,
    pub(super) push_pop: bool,
    pub(super) pop_return: bool,
    pub(super) portable_builtins: bool,
    optimizes: bool,
}

#[cfg(feature = "defmt")]
impl defmt::Format for Config {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Config {{ target: {}, abi: {}, .. }}", self.target, self.abi);
    }
}

const fn default_abi(target: &Target) -> Abi {
    match Target::FIRMWARE_ABI {
        // A target with other integer registers is another core.
        Some(firmware)
            if firmware.is_rv64() == target.is_rv64()
                && firmware.has(Feature::E) == target.has(Feature::E) =>
        {
            Abi::for_target(&firmware)
        }
        _ => Abi::for_target(target),
    }
}

impl Config {
    /// The safe defaults for `target`: no misaligned accesses, and on RISC-V the library's own
    /// routines.
    ///
    /// On a RISC-V core, floats are passed as the firmware passes them, and a `target` without the
    /// registers for that compiles nothing. Elsewhere the ABI is the target's usual one.
    pub const fn new(target: Target) -> Config {
        Config {
            target,
            abi: default_abi(&target),
            routines: Routines::DEFAULT,
            mapping: None,
            predicates: Predicates::of(&target),
            present: target.registers(),
            reserved: 0,
            misaligned_access: false,
            push_pop: false,
            pop_return: false,
            portable_builtins: false,
            optimizes: true,
        }
    }

    /// The target.
    pub const fn target(&self) -> &Target {
        &self.target
    }

    /// The ABI.
    pub const fn get_abi(&self) -> Abi {
        self.abi
    }

    /// Whether the core performs misaligned loads and stores.
    pub const fn allows_misaligned_access(&self) -> bool {
        self.misaligned_access
    }

    /// The reserved registers, one bit for each by its index.
    pub const fn reserved_registers(&self) -> u64 {
        self.reserved
    }

    pub(crate) const fn tracks_positions(&self) -> bool {
        self.mapping.is_some()
    }

    /// Where the library routines are.
    pub const fn get_routines(&self) -> Routines {
        self.routines
    }

    /// The ABI of the firmware that will run the code, when that is not this firmware.
    #[must_use]
    pub const fn abi(mut self, abi: Abi) -> Config {
        self.abi = abi;
        self
    }

    /// Whether the core performs misaligned loads and stores. If not, an access that is not
    /// known to be aligned tests its address first.
    #[must_use]
    pub const fn misaligned_access(mut self, allowed: bool) -> Config {
        self.misaligned_access = allowed;
        self
    }

    /// Where the library routines are, for operations that the core lacks.
    #[must_use]
    pub const fn routines(mut self, routines: Routines) -> Config {
        self.routines = routines;
        self
    }

    /// Keeps the allocator away from `reg`. Only then can a variable be
    /// [pinned](crate::Builder::pinned) to it.
    #[must_use]
    pub const fn reserve(mut self, reg: Reg) -> Config {
        self.reserved |= 1 << (reg.index() & 63);
        self
    }

    /// Whether to keep the front end's [positions](crate::Builder::position), so that the
    /// address of a trap names its cause. Each trap then takes a few more bytes.
    #[must_use]
    pub const fn track_positions(mut self, track: bool) -> Config {
        self.mapping = if track { Some(Mapping::NEW) } else { None };
        self
    }

    /// Whether frames use `cm.push` and `cm.pop` on a target with Zcmp. It is off by default
    /// because some chips let interrupts in during them.
    #[must_use]
    pub const fn zcmp(mut self, on: bool) -> Config {
        self.push_pop = on;
        self
    }

    /// Whether such frames also end with `cm.popret`.
    #[must_use]
    pub const fn zcmp_popret(mut self, on: bool) -> Config {
        self.pop_return = on;
        self
    }

    /// Whether a [builtin](crate::Builtin) whose extension the target lacks expands to base
    /// instructions. Most expansions need the Cargo feature `portable-builtins`.
    #[must_use]
    pub const fn portable_builtins(mut self, on: bool) -> Config {
        self.portable_builtins = on;
        self
    }

    /// Whether to run the passes that only make code faster: those for loops, cold code, guards
    /// and the pipeline. They are on by default. The Cargo feature `lean` leaves them out of flash.
    #[must_use]
    pub const fn optimize(mut self, on: bool) -> Config {
        self.optimizes = on;
        self
    }

    pub(super) const fn optimizes(&self) -> bool {
        !cfg!(feature = "lean") && self.optimizes
    }

    /// Whether whatever a pointer may lead to starts with Zicfilp's landing pad.
    pub(crate) const fn has_landing_pads(&self) -> bool {
        self.target.has(Feature::Zicfilp)
    }

    /// The type and the size of all that `reg` can hold.
    pub(super) fn whole(&self, reg: Reg) -> (Type, u32) {
        match (Feature::F.is_built() && reg.is_float(), self.float_bytes()) {
            (true, 8) => (Type::F64, 8),
            (true, _) => (Type::F32, 4),
            (false, _) => (Type::I32, self.word_bytes()),
        }
    }

    /// The float registers that the ABI's functions give back, one bit for each.
    pub(super) const fn saved_floats(&self) -> u64 {
        if self.float_bytes() == 0 {
            return 0;
        }
        self.abi.convention().saved() & super::tables::FLOAT_REGISTERS
    }

    /// Whether a function in `convention` may overwrite some of those.
    pub(super) const fn loses_saved_floats(&self, convention: crate::Convention) -> bool {
        let is_narrower = convention.saved_float_size() < self.abi.convention().saved_float_size();
        self.saved_floats() & !(if is_narrower { 0 } else { convention.saved() }) != 0
    }

    /// The width of an integer register in bytes.
    pub(crate) const fn word_bytes(&self) -> u32 {
        if self.target.is_rv64() { 8 } else { 4 }
    }

    /// Whether the core has a float unit, with or without registers of its own.
    pub(super) const fn has_float_status(&self) -> bool {
        self.target.has(Feature::F) || self.target.has(Feature::Zfinx)
    }

    /// The width of a float register in bytes, or 0.
    pub(super) const fn float_bytes(&self) -> u32 {
        if self.target.has(Feature::D) {
            8
        } else if self.target.has(Feature::F) {
            4
        } else {
            0
        }
    }
}
