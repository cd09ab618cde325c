//! What the spec says about the machine: targets, registers and instructions, as constant tables.
//!
//! ```
//! use rvjit::isa::{Instruction, decode};
//! use rvjit::{Reg, Target};
//!
//! let target = Target::parse("rv32i")?;
//! let lw = Instruction::by_mnemonic("lw").next().ok_or("no lw")?;
//! let word = lw.encode(&[Reg::A0.index().into(), 8, Reg::SP.index().into()], &target)?;
//! let decoded = decode(&word.to_le_bytes(), &target).ok_or("invalid")?;
//! assert_eq!(decoded.to_string(), "lw a0, 8(sp)");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// Formats a type through its `Display`, for both `Debug` and defmt.
macro_rules! format_as_display {
    ($ty:ty) => {
        impl core::fmt::Debug for $ty {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                core::fmt::Display::fmt(self, f)
            }
        }

        #[cfg(feature = "defmt")]
        impl defmt::Format for $ty {
            fn format(&self, f: defmt::Formatter<'_>) {
                defmt::write!(f, "{}", defmt::Display2Format(self));
            }
        }
    };
}

mod bounds;
mod compress;
mod csr;
mod decode;
mod disassembly;
mod encode;
mod feature;
mod instruction;
mod isa_string;
pub mod keyword;
mod operand;
mod register;
mod spelling;
mod target;
mod unused;

pub use bounds::Bounds;
pub(crate) use compress::{compress, compress_inline, shorten};
pub use csr::Csr;
pub(crate) use decode::is_wide;
pub use decode::{Decoded, decode};
pub use disassembly::Disassembly;
pub use encode::EncodeError;
pub use feature::Feature;
pub use instruction::{Flags, Instruction};
pub use isa_string::TargetError;
pub use keyword::{FenceSet, RegisterList, RoundingMode};
pub use operand::{Operand, OperandKind, Punctuation};
pub use register::{Reg, RegisterClass};
pub use target::Target;
pub(crate) use target::{CompactTarget, FeatureMasks};

/// An encoder for each instruction, named after its record, with operands in assembly order.
/// They check nothing: bits that have no place in the instruction are dropped.
#[allow(dead_code, unused_parens, unused_variables, clippy::all)]
pub(crate) mod word {
    use super::{Csr, Reg, keyword};

    include!(concat!(env!("OUT_DIR"), "/words.rs"));
}

/// The names that the assembler's generated methods use.
#[allow(unused_imports)]
pub(crate) mod generated_code {
    pub(crate) use super::register::is_member;
    pub(crate) use super::{Bounds, Csr, Reg, keyword};
}

/// `phf`'s own `get` divides by the size of the table, and so can panic unless this is known.
pub(crate) fn look_up<V: Copy>(table: &phf::Map<&str, V>, name: &str) -> Option<V> {
    if table.disps.is_empty() || table.entries.is_empty() {
        return None;
    }
    table.get(name).copied()
}
