//! Registers and register classes.

use core::fmt;

use super::{Target, look_up};

/// Registers in each file.
const FILE_SIZE: u8 = 32;
const COUNT: u8 = 2 * FILE_SIZE;

/// An integer or float register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u8);

/// A set of registers that an operand may name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RegisterClass(&'static ClassFacts);

#[derive(PartialEq, Eq)]
struct ClassFacts {
    name: &'static str,
    summary: &'static str,
    mask: u64,
    order: &'static [Reg],
    types: &'static [&'static str],
    alignment_bits: u16,
    span: u8,
}

include!(concat!(env!("OUT_DIR"), "/registers.rs"));

impl Reg {
    /// The register with this lower-case name, such as `x10`, `a0` or `fp`.
    pub fn by_name(name: &str) -> Option<Reg> {
        look_up(&REGISTERS, name)
    }

    /// The register whose [index](Reg::index) is `index`.
    #[inline(always)]
    pub const fn from_index(index: u8) -> Option<Reg> {
        if index < COUNT { Some(Reg(index)) } else { None }
    }

    #[inline(always)]
    pub(crate) const fn from_index_wrapping(index: u8) -> Reg {
        Reg(index % COUNT)
    }

    /// 0 to 31 for the integer registers, and 32 to 63 for the float ones.
    #[inline(always)]
    pub const fn index(self) -> u8 {
        self.0
    }

    /// Its number within its file, which is what instructions encode.
    #[inline(always)]
    pub const fn number(self) -> u32 {
        (self.0 % FILE_SIZE) as u32
    }

    /// Whether it is a float register.
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        self.0 >= FILE_SIZE
    }

    /// The name that the calling convention gives it, such as `a0`.
    pub fn name(self) -> &'static str {
        NAMES.get(usize::from(self.0)).copied().unwrap_or_default()
    }

    /// Its number in DWARF debug information.
    pub fn dwarf_number(self) -> u16 {
        DWARF_NUMBERS.get(usize::from(self.0)).copied().unwrap_or_default()
    }

    /// Whether its bit is set in `mask`. This avoids a 64-bit shift, which is slow on RV32.
    #[inline(always)]
    pub(super) const fn is_in(self, mask: u64) -> bool {
        let file = if self.is_float() { (mask >> FILE_SIZE) as u32 } else { mask as u32 };
        file == u32::MAX || file >> self.number() & 1 != 0
    }
}

/// Whether `register` is on `target` and in the class with the constant mask `class`.
/// For a whole file, this folds to one comparison.
#[inline(always)]
pub(crate) const fn is_member(register: Reg, class: u64, target: &Target) -> bool {
    let is_float = class >> FILE_SIZE != 0;
    let members = class & target.registers();
    let file = if is_float { (members >> FILE_SIZE) as u32 } else { members as u32 };
    register.is_float() == is_float && (file == u32::MAX || file >> register.number() & 1 != 0)
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

format_as_display!(Reg);

impl RegisterClass {
    /// The class that the spec calls `name`, such as `GPR`.
    pub fn by_name(name: &str) -> Option<RegisterClass> {
        look_up(&CLASSES, name)
    }

    /// Its name in the spec.
    pub const fn name(self) -> &'static str {
        self.0.name
    }

    /// Its members: bit `i` stands for the register whose index is `i`.
    pub const fn mask(self) -> u64 {
        self.0.mask
    }

    /// Whether `register` is a member.
    pub const fn contains(self, register: Reg) -> bool {
        register.is_in(self.0.mask)
    }

    /// Its members, in the order that an allocator should prefer them.
    pub const fn allocation_order(self) -> &'static [Reg] {
        self.0.order
    }

    /// The names of the value types that it holds, such as `f32`.
    pub const fn value_types(self) -> &'static [&'static str] {
        self.0.types
    }

    /// The alignment of a spill slot, in bytes.
    pub const fn spill_alignment(self, target: &Target) -> u32 {
        match self.0.alignment_bits {
            0 => target.xlen() / u8::BITS,
            bits => bits as u32 / u8::BITS,
        }
    }

    /// How many consecutive registers a value takes: 2 for a pair.
    pub const fn span(self) -> u8 {
        self.0.span
    }

    /// What a member is, for messages.
    pub(super) const fn summary(self) -> &'static str {
        self.0.summary
    }
}

impl fmt::Display for RegisterClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

format_as_display!(RegisterClass);
