//! Compiling a plug-in, and setting it up again without compiling.

use super::generate::{self, Hosting};
use super::host::{Handler, Host};
use super::index::{Index, Loaded, SECOND};
use super::values::agree;
use crate::calls::{self, NativeTypes};
use crate::error::{Error, Problem, Refusal};
use crate::imports::{Declared, ImportEntry};
use crate::instantiate::Context;
use crate::link::ImportedSizes;
use crate::module::Section;
use crate::reader::Reader;
use crate::region::{self, Region};
use crate::types::{FunctionType, I32_CODE, TypeId};
use crate::{build, state};
use rvjit::{Address, Entry, Jit, Unit};

type Resolver = fn(&str, &str) -> Option<(Option<FunctionType<'static>>, Handler)>;

/// A [`Host`] without its type, so that firmware with several links one loader.
pub(super) struct Linking {
    resolve: Resolver,
    dispatch: Address,
    refuel: Handler,
}

impl Linking {
    pub(super) fn of<T: Host>(dispatch: Address, refuel: Handler) -> Self {
        Self {
            resolve: |module, name| T::import(module, name).map(|it| (it.ty, it.handler)),
            dispatch,
            refuel,
        }
    }

    fn handler(&self, entry: &ImportEntry<'_>, ty: &FunctionType<'_>) -> Result<Handler, Problem> {
        let (ours, handler) =
            (self.resolve)(entry.module, entry.name).ok_or(Problem::UnknownImport)?;
        let fits = ours.map_or(ty.results == [I32_CODE], |ours| agree(&ours, ty));
        fits.then_some(handler).ok_or(Problem::IncompatibleImport)
    }
}

fn bits(handler: Handler) -> u64 {
    (handler as *const ()).expose_provenance() as u64
}

/// Splits the index off the lent `state`, and lays the instance out in the rest.
fn prepare<'a>(
    loaded: &'a Loaded<'_>,
    memory: &Region<'_>,
    state: Region<'a>,
    unit: Unit,
) -> Result<(&'a mut [u8], Context<'a, 'static>), Error> {
    region::check_alignment(memory, &state)?;
    let (module, needed) = (&loaded.module, loaded.module.plugin_state_bytes());
    let is_enough = state.bytes.len() >= needed;
    let parts = state.bytes.split_at_mut_checked(loaded.index.bytes as usize).filter(|_| is_enough);
    let (index, instance) = parts.ok_or(Error::StateTooSmall { needed: needed as u32 })?;
    let instance = Region::new(instance, loaded.instance);
    let mut context = Context::new(module, &loaded.options, instance, unit, &loaded.config);
    context.index()?;
    for (function, (offset, entry)) in module.import_entries().enumerate() {
        let ty = match entry.declared {
            Declared::Function { type_index } => context.state.type_id(type_index),
            _ => Err(Problem::UnknownImport.into()),
        };
        context.state.set_function_type(function as u32, ty.map_err(|why| why.at(offset))?);
    }
    context.lay_out(&ImportedSizes::default(), memory)?;
    Ok((index, context))
}

/// Compiles the module and a thunk for each type that can be entered, which `note` is told of.
pub(super) fn compile(
    loaded: &Loaded<'_>,
    jit: &mut Jit<'_>,
    memory: Region<'_>,
    state: Region<'_>,
    linking: &Linking,
    note: &mut dyn FnMut(Entry),
) -> Result<(), Error> {
    let module = &loaded.module;
    // A plugin is never unloaded from a `Jit`, and needs only its first id.
    let mut unit = jit.begin_unit();
    jit.end_unit(&mut unit);
    let (index, mut context) = prepare(loaded, &memory, state, unit)?;
    index.fill(0);
    (0..module.id_count()).try_for_each(|function| build::declare(jit, function).map(drop))?;
    let offset = |address: Address| address.offset_from(loaded.code).unwrap_or(0) as u32;
    let mut note_end = |jit: &Jit<'_>, function| {
        let at = Index::function(function).wrapping_add(SECOND);
        state::write(index, at, offset(jit.memory().next_address()));
    };
    let (dispatch, refuel) = (linking.dispatch, bits(linking.refuel));
    let hosting = Hosting { index: loaded.state(0), dispatch, refuel, caller: None };

    for (function, (at, entry)) in module.import_entries().enumerate() {
        let (function, mut types) = (function as u32, NativeTypes::new());
        let ty = context.function_type(context.type_of(function));
        let handler = linking.handler(&entry, &ty).map_err(|why| Refusal::from(why).at(at))?;
        context.define(jit, function, &types.signature(&ty, false), |_, b| {
            hosting.build_import(b, &ty, bits(handler));
            Ok(())
        })?;
        note_end(jit, function);
    }
    context.for_each_body(|context, function, body| {
        let caller = loaded.settings.backtraces.then_some(function);
        context.compile_function_as(&Hosting { caller, ..hosting }, jit, function, body)?;
        note_end(jit, function);
        Ok(())
    })?;
    context.compile_routines(jit)?;

    context
        .declare_functions()
        .map_err(|why| why.at(module.entries(Section::Element).0.offset_in(module.bytes)))?;
    for function in 0..module.counts.functions {
        let start = jit.address(context.function_id(function)).unwrap_or_default();
        state::write(index, Index::function(function), offset(start));
        let id = context.type_of(function);
        let slot = loaded.index.thunk(id, |at| state::read(index, at));
        let is_reached = context.state.is_entered(function) || context.state.is_declared(function);
        if is_reached && state::read(index, slot) == 0 {
            let entry = compile_thunk(&context, jit, function, id)?;
            state::write(index, slot, id.0);
            state::write(index, slot.wrapping_add(SECOND), offset(entry.address()));
            note(entry);
        }
    }
    context.initialise(|id| jit.address(id), memory.bytes)
}

fn compile_thunk(
    context: &Context<'_, '_>,
    jit: &mut Jit<'_>,
    function: u32,
    id: TypeId,
) -> Result<Entry, Error> {
    let ty = context.function_type(id);
    let thunk = build::define(jit, None, function, &calls::ENTRY, &mut |b| {
        generate::build_thunk(b, context.sandbox(), &ty);
        Ok(())
    })?;
    jit.entry_from(thunk, ty.value_count()).map_err(|error| Error::Compile { error, function })
}

/// Gives the memory, the globals and the tables what they had at load.
pub(super) fn reset(
    loaded: &Loaded<'_>,
    memory: Region<'_>,
    state: Region<'_>,
) -> Result<(), Error> {
    let (index, mut context) = prepare(loaded, &memory, state, Unit::default())?;
    let first = context.function_id(0).to_bits();
    let start = |function| loaded.code.plus(state::read(index, Index::function(function)) as usize);
    context.initialise(|id| Some(start(id.to_bits().wrapping_sub(first))), memory.bytes)
}

/// The index of the start function.
pub(super) fn start(loaded: &Loaded<'_>) -> Option<u32> {
    let mut contents: Reader<'_> =
        loaded.module.section(Section::Start).contents(loaded.module.bytes)?;
    contents.u32().ok()
}
