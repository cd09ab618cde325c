//! A compiled module and its exports.

use crate::error::Error;
use crate::exports;
use crate::function::{Declarations, Function};
use crate::instantiate::Context;
use crate::module::{Module, Section, SectionAt};
use crate::state::{self, Globals};
use crate::types::{GlobalType, Kind};
use rvjit::{Address, FunctionId, Jit, Unit};

/// A module that is compiled and ready to be called.
///
/// It borrows neither the memory nor the state, since generated code changes them. Methods that
/// take `state` want the bytes that were lent to [`Module::instantiate`].
#[derive(Clone, Debug)]
pub struct Instance<'m> {
    // Only what the methods need of the module: its place is on the stack while it is compiled.
    pub(crate) declarations: Declarations<'m>,
    pub(crate) exports: SectionAt,
    start: SectionAt,
    function_count: u32,
    globals: Globals,
    /// What it has in a `Jit`, which is nothing if its code is in flash.
    unit: Unit,
    pub(crate) state: Address,
    instruction_count: u32,
    nesting: Option<Address>,
    has_fuel: bool,
}

#[cfg(feature = "defmt")]
impl defmt::Format for Instance<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Instance({} functions, state at {})", self.function_count, self.state);
    }
}

impl<'m> Instance<'m> {
    pub(crate) fn new(module: &Module<'m>, context: &Context<'_, '_>) -> Self {
        Self {
            declarations: Declarations::of(module),
            exports: module.section(Section::Export),
            start: module.section(Section::Start),
            function_count: module.counts.functions,
            globals: context.state.layout.globals,
            unit: context.unit,
            state: context.state.region.address,
            instruction_count: context.instruction_count,
            nesting: context.nesting(),
            has_fuel: context.options.fuel.is_some(),
        }
    }

    /// The module's start function, which you must call once before any export.
    pub fn start(&self) -> Option<Function<'m>> {
        self.function_at(self.start.contents(self.declarations.bytes)?.u32().ok()?)
    }

    /// The function exported as `name`.
    pub fn function(&self, name: &str) -> Option<Function<'m>> {
        self.function_at(exports::find(
            self.declarations.bytes,
            self.exports,
            name,
            Kind::Function,
        )?)
    }

    /// The exported functions, with their names.
    pub fn functions(&self) -> impl Iterator<Item = (&'m str, Function<'m>)> {
        let (mut reader, count) = self.exports.entries(self.declarations.bytes);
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
        let index = exports::find(self.declarations.bytes, self.exports, name, Kind::Global)?;
        let entry = self.globals.read(state, index);
        let own = self.state.plus(self.globals.value(index) as usize);
        let address = if entry.external { Address::new(entry.bits) } else { own };
        Some(Global { ty: entry.ty, address })
    }

    /// The id in the [`rvjit::Jit`] of each function, in the order of their indices, imports first.
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        let first = self.unit.first();
        (0..self.function_count).map(move |index| first.plus(index))
    }

    /// The current size of guest memory in bytes, or of the part in its window.
    pub fn memory_bytes(&self, state: &[u8]) -> usize {
        state::read(state, state::MEMORY_SIZE) as usize
    }

    /// The fuel that is left.
    pub fn fuel(&self, state: &[u8]) -> u32 {
        (state::read(state, state::FUEL) as i32).max(0) as u32
    }

    /// Refills the fuel, to at most `i32::MAX`.
    ///
    /// # Errors
    /// [`Error::NoFuel`] if the module was compiled without [`Options::fuel`](crate::Options::fuel).
    pub fn set_fuel(&self, state: &mut [u8], units: u32) -> Result<(), Error> {
        if !self.has_fuel {
            return Err(Error::NoFuel);
        }
        state::write(state, state::FUEL, units.min(i32::MAX as u32));
        Ok(())
    }

    /// How many instructions the module's functions have, each `end` included. It is zero if they
    /// were [attached](crate::Image::attach), and so never read.
    pub fn instruction_count(&self) -> u32 {
        self.instruction_count
    }

    /// Gives up its code and its ids in `jit`, and leaves all other instances. None of its functions
    /// may be running. Its entries must not be called again; [`Jit::free_entry`] frees their thunks.
    pub fn unload(self, jit: &mut Jit<'_>) -> Result<(), rvjit::Error> {
        jit.unload(self.unit)
    }

    pub(crate) fn function_at(&self, index: u32) -> Option<Function<'m>> {
        let (id, declarations) = (self.unit.first().plus(index), self.declarations);
        (index < self.function_count).then_some(Function {
            id,
            index,
            declarations,
            nesting: self.nesting,
        })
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
