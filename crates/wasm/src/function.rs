//! The functions of an instance, and the ways into them.

use crate::error::Error;
use crate::imports::{Declared, ImportEntry};
use crate::module::{Module, Section, SectionAt};
use crate::types::FunctionType;
use crate::{build, calls};
use rvjit::{Address, Entry, FunctionId, Jit};

/// Where a module says what type each function has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Declarations<'m> {
    pub(crate) bytes: &'m [u8],
    types: SectionAt,
    imports: SectionAt,
    functions: SectionAt,
    imported_functions: u32,
}

impl<'m> Declarations<'m> {
    pub(crate) fn of(module: &Module<'m>) -> Self {
        Self {
            bytes: module.bytes,
            types: module.section(Section::Type),
            imports: module.section(Section::Import),
            functions: module.section(Section::Function),
            imported_functions: module.counts.imported_functions,
        }
    }

    /// Reads a function's type from the module again, so that no state is needed.
    pub(crate) fn type_of(&self, index: u32) -> Option<FunctionType<'m>> {
        let type_index = match index.checked_sub(self.imported_functions) {
            Some(own) => {
                let (mut functions, _) = self.functions.entries(self.bytes);
                (0..=own).try_fold(0, |_, _| functions.u32().ok())?
            }
            None => {
                let (mut imports, count) = self.imports.entries(self.bytes);
                let mut functions = (0..count).filter_map(|_| {
                    match ImportEntry::read(&mut imports).ok()?.declared {
                        Declared::Function { type_index } => Some(type_index),
                        _ => None,
                    }
                });
                functions.nth(index as usize)?
            }
        };
        self.nth_type(type_index)
    }

    pub(crate) fn nth_type(&self, type_index: u32) -> Option<FunctionType<'m>> {
        let (mut types, _) = self.types.entries(self.bytes);
        (0..=type_index)
            .try_fold(FunctionType::default(), |_, _| FunctionType::read(&mut types).ok())
    }
}

/// A function of an [`Instance`](crate::Instance).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'m> {
    pub(crate) id: FunctionId,
    pub(crate) index: u32,
    pub(crate) declarations: Declarations<'m>,
    /// The instance's state, if its imports leave their stack limit there.
    pub(crate) nesting: Option<Address>,
}

#[cfg(feature = "defmt")]
impl defmt::Format for Function<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Function({})", self.index);
    }
}

impl<'m> Function<'m> {
    /// Its parameters and results, which this looks up in the module.
    pub fn ty(&self) -> FunctionType<'m> {
        self.declarations.type_of(self.index).unwrap_or_default()
    }

    /// Its id in the [`Jit`].
    pub fn id(&self) -> FunctionId {
        self.id
    }

    /// Compiles a way into this function from firmware, which takes arguments and gives results
    /// as one `u64` each and reports traps. Keep it: each call of this method uses code memory.
    pub fn entry(&self, jit: &mut Jit<'_>) -> Result<Entry, Error> {
        self.entry_of_type(jit, &self.ty())
    }

    /// The same for an interrupt handler or a task that has a stack of its own. An ordinary entry that
    /// is called while an import runs keeps to the outer call's stack limit, which means nothing there.
    ///
    /// Never call this one from an import: a guest could then recurse through that without a limit.
    pub fn entry_on_own_stack(&self, jit: &mut Jit<'_>) -> Result<Entry, Error> {
        Self { nesting: None, ..*self }.entry(jit)
    }

    pub(crate) fn entry_of_type(
        &self,
        jit: &mut Jit<'_>,
        ty: &FunctionType<'_>,
    ) -> Result<Entry, Error> {
        let failed = |error| Error::Compile { error, function: self.index };
        if self.nesting.is_none() {
            // For the commonest signatures the library has a thunk that needs no compiling.
            let mut types = calls::NativeTypes::new();
            let entry = jit.entry_without_thunk(self.id, &types.signature(ty, false));
            if let Some(entry) = entry.map_err(failed)?.filter(|_| calls::transfer_slots(*ty) == 0)
            {
                return Ok(entry);
            }
        }
        let thunk = self.compile_thunk(jit, None, ty)?;
        jit.entry_from(thunk, ty.value_count()).map_err(failed)
    }

    /// Compiles the thunk of an entry to it, as `id` or as a new function.
    #[inline(always)]
    pub(crate) fn compile_thunk(
        &self,
        jit: &mut Jit<'_>,
        id: Option<FunctionId>,
        ty: &FunctionType<'_>,
    ) -> Result<FunctionId, Error> {
        build::define(jit, id, self.index, &calls::ENTRY, &mut |b| {
            calls::build_entry(b, self.nesting, self.id, ty);
            Ok(())
        })
    }
}
