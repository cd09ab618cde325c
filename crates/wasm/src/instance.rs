//! A compiled module and its exports.

use crate::error::Error;
use crate::exports;
use crate::imports::{Declared, ImportEntry};
use crate::instantiate::Context;
use crate::module::{Module, Section, SectionAt};
use crate::state::{self, Globals};
use crate::types::{FunctionType, GlobalType, Kind};
use crate::{build, calls};
use rvjit::{Address, Entry, FunctionId, Jit};

/// Whether any function of an instance can trap. If none can, entries are smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
// An `Option` or `Result` keeps its tag here, and a narrower one would make their copies unaligned.
#[repr(u32)]
pub(crate) enum Traps {
    None,
    Possible,
}

/// A module that is compiled and ready to be called.
///
/// It borrows neither the memory nor the state, since generated code changes them. Methods that
/// take `state` want the bytes that were lent to [`Module::instantiate`].
#[derive(Clone, Debug)]
pub struct Instance<'m> {
    // Only what the methods need of the module: its place is on the stack while it is compiled.
    bytes: &'m [u8],
    types: SectionAt,
    imports: SectionAt,
    functions: SectionAt,
    exports: SectionAt,
    start: SectionAt,
    function_count: u32,
    imported_functions: u32,
    globals: Globals,
    first_function: FunctionId,
    pub(crate) state: Address,
    instruction_count: u32,
    traps: Traps,
}

#[cfg(feature = "defmt")]
impl defmt::Format for Instance<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Instance({} functions, state at {})", self.function_count, self.state);
    }
}

impl<'m> Instance<'m> {
    #[inline(always)]
    pub(crate) fn new(module: &Module<'m>, context: &Context<'_, '_>) -> Self {
        Self {
            bytes: module.bytes,
            types: module.section(Section::Type),
            imports: module.section(Section::Import),
            functions: module.section(Section::Function),
            exports: module.section(Section::Export),
            start: module.section(Section::Start),
            function_count: module.counts.functions,
            imported_functions: module.counts.imported_functions,
            globals: context.state.layout.globals,
            first_function: context.first_function,
            state: context.state.region.address,
            instruction_count: context.instruction_count,
            traps: context.traps,
        }
    }

    /// The module's start function, which you must call once before any export.
    pub fn start(&self) -> Option<Function<'m>> {
        self.function_at(self.start.contents(self.bytes)?.u32().ok()?)
    }

    /// The function exported as `name`.
    pub fn function(&self, name: &str) -> Option<Function<'m>> {
        self.function_at(exports::find(self.bytes, self.exports, name, Kind::Function)?)
    }

    /// The exported functions, with their names.
    pub fn functions(&self) -> impl Iterator<Item = (&'m str, Function<'m>)> {
        let (mut reader, count) = self.exports.entries(self.bytes);
        (0..count).filter_map(move |_| {
            let name = reader.name().ok()?;
            match exports::read_target(&mut reader).ok()? {
                (Kind::Function, index) => Some((name, self.function_at(index)?)),
                _ => None,
            }
        })
    }

    /// The global exported as `name`.
    pub fn global(&self, name: &str, state: &[u8]) -> Option<Global> {
        let index = exports::find(self.bytes, self.exports, name, Kind::Global)?;
        let entry = self.globals.read(state, index);
        let own = self.state.plus(self.globals.value(index) as usize);
        let address = if entry.external { Address::new(entry.bits) } else { own };
        Some(Global { ty: entry.ty, address })
    }

    /// The id in the [`Jit`] of each function, in the order of their indices, imports first.
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        let first = self.first_function.to_bits();
        (first..first.wrapping_add(self.function_count)).map(FunctionId::from_bits)
    }

    /// The current size of guest memory in bytes.
    pub fn memory_bytes(&self, state: &[u8]) -> usize {
        state::read(state, state::MEMORY_SIZE) as usize
    }

    /// The fuel that is left.
    pub fn fuel(&self, state: &[u8]) -> u32 {
        (state::read(state, state::FUEL) as i32).max(0) as u32
    }

    /// Refills the fuel, to at most `i32::MAX`. It counts only with
    /// [`Options::fuel`](crate::Options::fuel).
    pub fn set_fuel(&self, state: &mut [u8], units: u32) {
        state::write(state, state::FUEL, units.min(i32::MAX as u32));
    }

    /// How many instructions the module's functions have, each `end` included.
    pub fn instruction_count(&self) -> u32 {
        self.instruction_count
    }

    /// Reads the function's type from the module again, so that no `state` is needed.
    fn function_at(&self, index: u32) -> Option<Function<'m>> {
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
        let (mut types, _) = self.types.entries(self.bytes);
        let ty = (0..=type_index)
            .try_fold(FunctionType::default(), |_, _| FunctionType::read(&mut types).ok())?;
        let id = FunctionId::from_bits(self.first_function.to_bits().wrapping_add(index));
        Some(Function { id, index, ty, state: self.state, traps: self.traps })
    }
}

/// A function of an [`Instance`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Function<'m> {
    id: FunctionId,
    index: u32,
    ty: FunctionType<'m>,
    state: Address,
    traps: Traps,
}

impl<'m> Function<'m> {
    /// Its parameters and results.
    pub fn ty(&self) -> FunctionType<'m> {
        self.ty
    }

    /// Its id in the [`Jit`].
    pub fn id(&self) -> FunctionId {
        self.id
    }

    /// Compiles a way into this function from firmware, which takes arguments and gives results
    /// as one `u64` each and reports traps. Keep it: each call of this method uses code memory.
    pub fn entry(&self, jit: &mut Jit<'_>) -> Result<Entry, Error> {
        let failed = |error| Error::Compile { error, function: self.index };
        if calls::transfer_slots(self.ty) == 0 && self.traps == Traps::Possible {
            // For most such signatures the library has a thunk that needs no compiling.
            return jit
                .entry_for(self.id, &calls::NativeTypes::new().signature(&self.ty))
                .map_err(failed);
        }
        let thunk = build::declare(jit, self.index)?;
        build::define(jit, thunk, self.index, &calls::ENTRY, &mut |b| {
            calls::build_entry(b, self.state, self.id, &self.ty, self.traps == Traps::Possible);
            Ok(())
        })?;
        let entry = jit.entry_from(thunk, self.ty.params.len().max(self.ty.results.len()));
        entry.map_err(failed)
    }
}

/// An exported global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Global {
    /// Its type. Compiled code has the value of an immutable global built in.
    pub ty: GlobalType,
    /// Where its value is.
    pub address: Address,
}
