//! Handles to the generated conventions and ABIs.

use super::table::{Extension, Tables};
use super::{Abi, generated};
use crate::isa::{Reg, Target};

/// A calling convention from the spec.
///
/// Each one is an associated constant named after its record, such as
/// `Convention::ILP32`. Only those that a firmware mentions reach its flash.
#[derive(Clone, Copy)]
pub struct Convention(pub(super) &'static Tables);

impl Convention {
    /// The convention called `name` in the spec. This links all of them.
    pub fn from_name(name: &str) -> Option<Convention> {
        Self::ALL.iter().copied().find(|convention| convention.name().eq_ignore_ascii_case(name))
    }

    /// The name in the spec, such as `ilp32` or `ilp32_fast`.
    pub fn name(self) -> &'static str {
        generated::NAMES.get(usize::from(self.0.index)).copied().unwrap_or_default()
    }

    /// Whether `target` has the registers and the word size that this convention needs.
    pub fn supports(self, target: &Target) -> bool {
        generated::supports(self.0.index, target)
    }

    /// The registers that a callee preserves, one bit for each by `Reg` index.
    ///
    /// The stack pointer and the reserved registers are not among them. The
    /// return address is, where a callee must give it back unchanged.
    #[inline]
    pub const fn saved(self) -> u64 {
        self.0.saved
    }

    /// Whether the integer register `reg` has the same value before, during and after a call.
    #[inline]
    pub(crate) const fn keeps(self, reg: Reg) -> bool {
        self.0.kept.wrapping_shr(reg.index() as u32) & 1 != 0
    }

    /// The registers that a function in this convention never allocates, one bit for each.
    #[inline]
    pub const fn reserved(self) -> u64 {
        self.0.reserved
    }

    /// The alignment of the stack pointer at a call, in bytes.
    #[inline]
    pub const fn stack_alignment(self) -> u32 {
        self.0.stack_alignment as u32
    }

    /// How many bytes of each saved float register are preserved: 0, 4 or 8.
    #[inline]
    pub const fn saved_float_size(self) -> u32 {
        self.0.saved_float_size as u32
    }

    /// The size of a pointer in bytes.
    #[inline]
    pub const fn pointer_size(self) -> u32 {
        self.0.pointer_size as u32
    }

    /// Whether this is for interrupt handlers, which are entered by the hardware and never called.
    #[inline]
    pub const fn is_interrupt(self) -> bool {
        self.0.interrupt
    }

    /// Whether the compiler's own types go unconverted, in whole words or float registers.
    #[inline]
    pub(crate) const fn is_plain(self) -> bool {
        generated::ALL_ARE_PLAIN || self.0.plain
    }

    /// A small number that no other convention has.
    #[inline]
    pub(crate) const fn index(self) -> u8 {
        self.0.index
    }

    /// The size of the tables that place this convention's arguments and results.
    pub fn table_bytes(self) -> usize {
        self.0.bytes() + self.extension().map_or(0, Extension::bytes)
    }

    /// The tables that only C types need. They hang off an index, not off
    /// `Tables`, so that scalar signatures do not link them.
    pub(super) fn extension(self) -> Option<&'static Extension> {
        generated::EXTENSIONS.get(usize::from(self.0.index)).copied()
    }
}

impl PartialEq for Convention {
    fn eq(&self, other: &Self) -> bool {
        self.0.index == other.0.index
    }
}

impl Eq for Convention {}

impl core::fmt::Debug for Convention {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}

impl core::fmt::Display for Convention {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Convention {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{=str}", self.name());
    }
}

// Generated beside these: `Abi::ALL`, `Abi::for_target(&Target) -> Abi`, and on `self`
// `convention()`, `fast()`, `preserve_most()`, `interrupt()` and `trap_frame() -> Reg`.
impl Abi {
    /// The ABI called `name`, such as `ilp32f`, if the Cargo features allow it.
    pub fn from_name(name: &str) -> Option<Abi> {
        Self::ALL.iter().copied().find(|abi| abi.name().eq_ignore_ascii_case(name))
    }

    /// The name that C compilers take in `-mabi`.
    pub fn name(self) -> &'static str {
        self.convention().name()
    }

    /// Whether code for `target` can follow this ABI.
    pub fn supports(self, target: &Target) -> bool {
        self.convention().supports(target)
    }
}

impl core::fmt::Display for Abi {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.name())
    }
}
