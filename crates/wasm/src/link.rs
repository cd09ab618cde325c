//! Connects a module's imports to what the firmware provides.

use crate::calls::{self, MOST_IMPORT_PARAMS, NativeTypes};
use crate::error::{Checked, Error, Problem, refuse, require};
use crate::fingerprint::Fnv;
use crate::imports::{Declared, Extern, Import, ImportEntry, ImportType};
use crate::instantiate::Context;
use crate::limits;
use crate::module::{Module, Section};
use crate::reader::Reader;
use crate::state::GlobalEntry;
use crate::types::{FUNCREF, Limits, TypeId};
use rvjit::{Address, Jit};

pub(crate) type Resolver<'h> = dyn Fn(&Import<'_>) -> Option<Extern<'h>> + 'h;

/// The firmware's resolver, and the only way to this module: firmware that provides no imports
/// does not link it.
#[derive(Clone, Copy)]
pub(crate) struct Imports<'h> {
    pub(crate) resolve: &'h Resolver<'h>,
    pub(crate) link: fn(&mut Context<'_, '_>, &mut Jit<'_>) -> Result<ImportedSizes, Error>,
    pub(crate) hash: fn(&Module<'_>, &Resolver<'_>, &mut Fnv),
}

impl<'h> Imports<'h> {
    pub(crate) const fn new(resolve: &'h Resolver<'h>) -> Self {
        Self {
            resolve,
            link: |context, jit| {
                let resolve = context.options.imports.map(|imports| imports.resolve);
                context.link_imports(resolve, Pass::First, |context, stub| {
                    context.compile_import(jit, stub)
                })
            },
            hash: |module, resolve, hash| module.hash_imports(resolve, hash),
        }
    }
}

/// The sizes of the table and the memory, when they are imported.
#[derive(Default)]
pub(crate) struct ImportedSizes {
    pub(crate) table: Option<Limits>,
    pub(crate) memory: Option<Limits>,
}

/// Which walk over a module's imports this is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Pass {
    #[default]
    First,
    /// The state has been laid out since the first, and entering the imports again would undo that.
    Later,
}

/// What the imports that have been read add up to.
#[derive(Default)]
struct Linked {
    pass: Pass,
    functions: u32,
    globals: u32,
    tables: u32,
    sizes: ImportedSizes,
}

/// The function that stands for an import, and calls the firmware.
pub(crate) struct Stub {
    index: u32,
    ty: TypeId,
    address: Address,
    context: Option<Address>,
}

impl Context<'_, '_> {
    /// Asks `resolve` for each import, and hands the functions to `define`.
    #[inline(always)]
    pub(crate) fn link_imports(
        &mut self,
        resolve: Option<&Resolver<'_>>,
        pass: Pass,
        mut define: impl FnMut(&mut Self, &Stub) -> Result<(), Error>,
    ) -> Result<ImportedSizes, Error> {
        let (module, mut linked) = (self.module, Linked { pass, ..Linked::default() });
        let (mut reader, count) = module.entries(Section::Import);
        for _ in 0..count {
            let offset = reader.offset_in(module.bytes);
            let stub = self.link_next(resolve, &mut reader, &mut linked);
            let Some(stub) = stub.as_ref().map_err(|why| why.at(offset))? else { continue };
            define(self, stub)?;
        }
        Ok(linked.sizes)
    }

    #[inline(always)]
    pub(crate) fn compile_import(&mut self, jit: &mut Jit<'_>, stub: &Stub) -> Result<(), Error> {
        let mut types = NativeTypes::new();
        let signature = types.signature(&self.function_type(stub.ty), false);
        self.define(jit, stub.index, &signature, |this, b| {
            if this.options.checked {
                b.check_stack();
            }
            let ty = this.function_type(stub.ty);
            calls::build_import(b, this.nesting(), &ty, stub.address, stub.context);
            Ok(())
        })
    }

    /// It leaves the stub to its caller, so that this frame is gone while that is compiled.
    #[inline(never)]
    fn link_next(
        &mut self,
        resolve: Option<&Resolver<'_>>,
        reader: &mut Reader<'_>,
        linked: &mut Linked,
    ) -> Checked<Option<Stub>> {
        match self.resolve(resolve, reader)? {
            (Declared::Function { type_index }, Extern::Function { address, context, .. }) => {
                let (index, ty) = (linked.functions, self.state.type_id(type_index)?);
                if linked.pass == Pass::First {
                    self.state.set_function_type(index, ty);
                }
                linked.functions = index.wrapping_add(1);
                return Ok(Some(Stub { index, ty, address, context }));
            }
            _ if linked.pass == Pass::Later => {}
            (Declared::Global(ty), provided) => {
                let bits = match provided {
                    Extern::Variable { address, .. } => address.get(),
                    Extern::Constant { bits, .. } => bits,
                    _ => 0,
                };
                let entry = GlobalEntry { ty, external: ty.mutable, bits };
                self.state.set_global(linked.globals, &entry);
                linked.globals = linked.globals.wrapping_add(1);
            }
            (Declared::Table(ty), Extern::Table(size)) if self.module.tables.has_directory() => {
                self.list_table(linked.tables, ty.code, size);
                linked.tables = linked.tables.wrapping_add(1);
            }
            (_, Extern::Table(size)) => linked.sizes.table = Some(size),
            (_, Extern::Memory(size)) => linked.sizes.memory = Some(size),
            _ => {}
        }
        Ok(None)
    }

    /// Reads an import and asks the firmware for something that fits it.
    fn resolve<'h>(
        &self,
        resolve: Option<&Resolver<'h>>,
        reader: &mut Reader<'_>,
    ) -> Checked<(Declared, Extern<'h>)> {
        let ImportEntry { module, name, declared } = ImportEntry::read(reader)?;
        let ty = match declared {
            Declared::Function { type_index } => {
                ImportType::Function(self.function_type(self.state.type_id(type_index)?))
            }
            Declared::Table(ty) => ImportType::Table(ty.size),
            Declared::Memory(ty) => ImportType::Memory(ty),
            Declared::Global(ty) => ImportType::Global(ty),
        };
        let provided = resolve.and_then(|resolve| resolve(&Import { module, name, ty }));
        let Some(provided) = provided else { return refuse(Problem::UnknownImport) };
        require(fits(ty, provided), Problem::IncompatibleImport)?;
        Ok((declared, provided))
    }
}

/// A `funcref` looks like an `i64` to the firmware. It may not give one but null, or a guest could have
/// any number of its own back as the address of a function.
fn fits(wanted: ImportType<'_>, provided: Extern<'_>) -> bool {
    match (wanted, provided) {
        (ImportType::Function(ty), Extern::Function { params, result, .. }) => {
            params.len() <= MOST_IMPORT_PARAMS
                && ty.params().eq(params.iter().copied())
                && ty.results().eq(result)
                && !ty.results.contains(&FUNCREF)
        }
        (ImportType::Table(wanted), Extern::Table(size)) => {
            size.satisfies(wanted) && size.initial <= limits::ENTRIES
        }
        (ImportType::Memory(wanted), Extern::Memory(size)) => size.satisfies(wanted.pages),
        (ImportType::Global(wanted), Extern::Constant { ty, bits }) => {
            !wanted.mutable && wanted.value_type() == ty && (wanted.code != FUNCREF || bits == 0)
        }
        (ImportType::Global(wanted), Extern::Variable { ty, .. }) => {
            wanted.mutable && wanted.value_type() == ty && wanted.code != FUNCREF
        }
        _ => false,
    }
}
