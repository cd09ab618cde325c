//! What a module asks of the firmware, and what the firmware can give.

use crate::error::Checked;
use crate::reader::Reader;
use crate::types::{FunctionType, GlobalType, Kind, Limits, MemoryType, TableType};
use rvjit::{Address, Type};

/// Something that a module imports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Import<'m> {
    /// The first of its two names; clang and rustc use `env`.
    pub module: &'m str,
    /// The second of its two names.
    pub name: &'m str,
    /// What the module expects it to be.
    pub ty: ImportType<'m>,
}

/// What a module expects an [`Import`] to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ImportType<'m> {
    /// A function.
    Function(FunctionType<'m>),
    /// A table of functions, or of the firmware's references.
    Table(Limits),
    /// A memory.
    Memory(MemoryType),
    /// A global.
    Global(GlobalType),
}

/// What the firmware provides for an [`Import`]. It is checked against the import's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Extern<'h> {
    /// An `extern "C"` function. Guest pointers arrive as offsets into the guest's memory, and
    /// the function must check them itself.
    Function {
        /// Where it runs.
        address: Address,
        /// Its parameters, without `context`.
        params: &'h [Type],
        /// Its result, if it has one.
        result: Option<Type>,
        /// A pointer to pass before the guest's arguments.
        context: Option<Address>,
    },
    /// A table of this size. It starts empty and lives in the instance state.
    Table(Limits),
    /// The lent memory region, with this size in the module's pages. It is not cleared.
    Memory(Limits),
    /// An immutable global.
    Constant {
        /// The type of its value.
        ty: Type,
        /// The bits of its value.
        bits: u64,
    },
    /// A mutable global that the firmware keeps.
    Variable {
        /// The type of its value.
        ty: Type,
        /// Where the value is, naturally aligned.
        address: Address,
    },
}

/// An entry of the import section.
pub(crate) struct ImportEntry<'m> {
    pub(crate) module: &'m str,
    pub(crate) name: &'m str,
    pub(crate) declared: Declared,
}

#[derive(Clone, Copy)]
pub(crate) enum Declared {
    Function { type_index: u32 },
    Table(TableType),
    Memory(MemoryType),
    Global(GlobalType),
}

impl<'m> ImportEntry<'m> {
    pub(crate) fn read(reader: &mut Reader<'m>) -> Checked<Self> {
        let (module, name) = (reader.name()?, reader.name()?);
        let declared = match Kind::read(reader)? {
            Kind::Function => Declared::Function { type_index: reader.u32()? },
            Kind::Table => Declared::Table(TableType::read(reader)?),
            Kind::Memory => Declared::Memory(MemoryType::read(reader)?),
            Kind::Global => Declared::Global(GlobalType::read(reader)?),
        };
        Ok(Self { module, name, declared })
    }
}
