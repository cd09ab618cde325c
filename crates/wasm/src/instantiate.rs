//! Turns a module into an instance: links, validates, compiles and initialises, in that order.

use crate::calls::NativeTypes;
use crate::error::{Error, Located, Problem, require};
use crate::hints::Hints;
use crate::instance::Instance;
use crate::limits::Allowance;
use crate::link::ImportedSizes;
use crate::memory_routines::Routine;
use crate::module::{Module, Section};
use crate::options::Options;
use crate::reader::Reader;
use crate::region::{self, Region};
use crate::sort::sort;
use crate::state::{self, Layout, State};
use crate::translate::{Building, Mode};
use crate::trap::Trap;
use crate::types::{FunctionType, Kind, MemoryType, TypeId};
use crate::window::Window;
use crate::{INLINES, build, exports, limits, translate};
use rvjit::{Address, Builder, Config, FunctionId, Jit, Sandbox, Signature, Unit};

/// Guest memory as generated code sees it. Sizes are in bytes, and at most `limits::BYTES`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Memory {
    pub(crate) address: Address,
    pub(crate) initial: u32,
    /// The most that it can grow to.
    pub(crate) capacity: u32,
    /// What the guest has besides, outside its window.
    pub(crate) unbacked: u32,
    pub(crate) page_shift: u32,
    pub(crate) is_imported: bool,
}

impl Memory {
    pub(crate) fn can_grow(&self) -> bool {
        self.capacity != self.initial
    }
}

/// An instance being made.
pub(crate) struct Context<'a, 'h> {
    pub(crate) module: &'a Module<'a>,
    pub(crate) options: &'a Options<'h>,
    pub(crate) state: State<'a>,
    pub(crate) memory: Memory,
    /// The size of the table, if there is no directory.
    pub(crate) table_elements: u32,
    /// Its first id is function 0's. The other functions follow, and then the memory routines.
    pub(crate) unit: Unit,
    /// Which memory routines are called, by `Routine as usize`.
    pub(crate) routines_used: [bool; Routine::ALL.len()],
    /// Whether the core allows misaligned loads and stores.
    pub(crate) misaligned_access: bool,
    /// How many registers pass arguments.
    pub(crate) argument_registers: u8,
    pub(crate) instruction_count: u32,
    pub(crate) allowance: Allowance,
    pub(crate) hints: Hints<'a>,
}

impl<'m> Module<'m> {
    /// Validates the module, compiles it into `jit`, and initialises `memory` and `state`.
    ///
    /// `memory` needs [`memory_bytes`](Self::memory_bytes) and `state` needs
    /// [`state_bytes`](Self::state_bytes). Call [`Instance::start`] before any export. On an
    /// error `jit` and `memory` are left as they were.
    #[inline(never)]
    pub fn instantiate(
        &self,
        jit: &mut Jit<'_>,
        memory: Region<'_>,
        state: Region<'_>,
        options: &Options<'_>,
    ) -> Result<Instance<'m>, Error> {
        self.instantiate_with(jit, memory, state, options, |context, jit| {
            context.for_each_body(|context, index, body| {
                context.compile_function(jit, index, body)?;
                context.compile_routines(jit)
            })
        })
    }

    /// Leaves the module's own functions and its memory routines to `define`.
    #[inline(always)]
    pub(crate) fn instantiate_with(
        &self,
        jit: &mut Jit<'_>,
        memory: Region<'_>,
        state: Region<'_>,
        options: &Options<'_>,
        define: impl FnOnce(&mut Context<'_, '_>, &mut Jit<'_>) -> Result<(), Error>,
    ) -> Result<Instance<'m>, Error> {
        self.check_regions(jit, &memory, &state, options)?;
        let mut context = Context::new(self, options, state, jit.begin_unit(), jit.config());
        if let Err(error) = context.instantiate(jit, memory, define) {
            // This unit has touched no older function, so nothing can be refused.
            let _ = jit.abandon(context.unit);
            return Err(error);
        }
        jit.end_unit(&mut context.unit);
        Ok(Instance::new(self, &context))
    }

    /// How many functions it has in a `Jit`, the memory routines included.
    pub(crate) fn id_count(&self) -> u32 {
        let routines = if self.memory.is_some() { Routine::ALL.len() as u32 } else { 0 };
        self.counts.functions.wrapping_add(routines)
    }

    fn check_regions(
        &self,
        jit: &Jit<'_>,
        memory: &Region<'_>,
        state: &Region<'_>,
        options: &Options<'_>,
    ) -> Result<(), Error> {
        region::check_alignment(memory, state)?;
        if let Some(listed) = jit.firmware()
            && !self.fingerprint(memory, state, options).iter().all(|half| listed.contains(half))
        {
            return Err(Error::UnlistedFingerprint);
        }
        Ok(())
    }
}

impl<'a, 'h> Context<'a, 'h> {
    #[inline(never)]
    pub(crate) fn new(
        module: &'a Module<'a>,
        options: &'a Options<'h>,
        region: Region<'a>,
        unit: Unit,
        config: &Config,
    ) -> Self {
        Context {
            module,
            options,
            state: State { region, layout: Layout::of(&module.counts), counts: &module.counts },
            memory: Memory::default(),
            table_elements: 0,
            unit,
            routines_used: Default::default(),
            misaligned_access: config.allows_misaligned_access(),
            argument_registers: if config.get_abi().name().ends_with('e') { 6 } else { 8 },
            instruction_count: 0,
            allowance: Allowance::for_module(module.bytes),
            hints: Hints::new(module.branch_hints.contents(module.bytes)),
        }
    }

    /// The steps that compile nothing are out of line so that their frames are gone while
    /// compiling, which is when the stack is deepest.
    #[inline(always)]
    fn instantiate(
        &mut self,
        jit: &mut Jit<'_>,
        memory: Region<'_>,
        define: impl FnOnce(&mut Self, &mut Jit<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.declare(jit)?;
        let imported = match self.options.imports {
            Some(imports) => (imports.link)(self, jit),
            None => self.require_no_imports(),
        };
        self.lay_out(imported.as_ref().map_err(|error| *error)?, &memory)?;
        define(self, jit)?;
        self.initialise(|id| jit.address(id), memory.bytes)
    }

    #[inline(never)]
    fn declare(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        self.index()?;
        (0..self.module.id_count()).try_for_each(|function| build::declare(jit, function).map(drop))
    }

    pub(crate) fn index(&mut self) -> Result<(), Error> {
        let module = self.module;
        self.size_table(module.tables.least_room(), 0)?;
        self.index_types()?;
        exports::validate(module, self.state.types_and_room(module.entries(Section::Export).1).1)
    }

    fn require_no_imports(&self) -> Result<ImportedSizes, Error> {
        let (first, count) = self.module.entries(Section::Import);
        let refusal = require(count == 0, Problem::UnknownImport);
        refusal.map_err(|why| why.at(first.offset_in(self.module.bytes)))?;
        Ok(ImportedSizes::default())
    }

    #[inline(never)]
    pub(crate) fn lay_out(
        &mut self,
        imported: &ImportedSizes,
        memory: &Region<'_>,
    ) -> Result<(), Error> {
        let module = self.module;
        if module.tables.has_directory() {
            self.place_tables()?;
        } else if let Some(size) = imported.table {
            self.size_table(size.initial, self.state.layout.table)?;
        }
        if let Some(ty) = module.memory {
            let pages = imported.memory.unwrap_or(ty.pages);
            let ty = MemoryType { pages, ..ty };
            match self.options.window {
                Some(Window { start, ways }) => self.memory = (ways.size)(start, ty, memory)?,
                None => self.size_memory(ty, memory)?,
            }
            self.memory.is_imported = imported.memory.is_some();
        }
        self.index_functions()?;
        if INLINES {
            self.index_leaves();
        }
        self.initialise_globals(&|_| Some(Address::default()))?;
        self.mark_exports()?;
        self.validate_start()
    }

    #[inline(never)]
    pub(crate) fn initialise(
        &mut self,
        address_of: impl Fn(FunctionId) -> Option<Address>,
        memory: &mut [u8],
    ) -> Result<(), Error> {
        self.initialise_tables(&address_of)?;
        self.initialise_data(None)?;

        // Nothing fails from here on.
        let memory = memory.get_mut(..self.memory.initial as usize).unwrap_or_default();
        if !self.memory.is_imported {
            region::clear(memory);
        }
        self.state.write(state::MEMORY_SIZE, self.memory.initial);
        self.state.write(state::FUEL, self.options.fuel.unwrap_or(0).min(i32::MAX as u32));
        self.initialise_data(Some(memory))
    }

    pub(crate) fn function_id(&self, index: u32) -> FunctionId {
        self.unit.first().plus(index)
    }

    /// The state, if firmware can enter the guest again from an import, under a stack limit.
    pub(crate) fn nesting(&self) -> Option<Address> {
        let has_imports = self.module.counts.imported_functions != 0;
        (has_imports && self.options.checked).then_some(self.state.region.address)
    }

    /// Guest memory, if there is one and its bounds are checked.
    pub(crate) fn sandbox(&self) -> Option<Sandbox> {
        let Memory { address, initial, capacity, .. } = self.memory;
        let trap = if self.options.window.is_some() {
            Trap::OutsideWindow
        } else {
            Trap::MemoryOutOfBounds
        };
        let fixed = Sandbox::new(address, initial, trap.code());
        let size_at = self.state.region.address.plus(state::MEMORY_SIZE as usize);
        self.is_sandboxed()
            .then(|| if self.memory.can_grow() { fixed.growing(capacity, size_at) } else { fixed })
    }

    pub(crate) fn is_sandboxed(&self) -> bool {
        self.options.checked && self.module.memory.is_some()
    }

    /// Whether only the module's own code, in its sandbox, calls the function `index`.
    pub(crate) fn is_inner(&self, index: u32) -> bool {
        let is_own = index >= self.module.counts.imported_functions;
        is_own && !self.state.is_entered(index) && self.is_sandboxed()
    }

    /// The function index after the module's own that stands for `routine`.
    pub(crate) fn routine_index(&self, routine: Routine) -> u32 {
        self.module.counts.functions.wrapping_add(routine as u32)
    }

    pub(crate) fn function_type(&self, id: TypeId) -> FunctionType<'a> {
        FunctionType::of(self.module.bytes, id)
    }

    /// Makes the state end with a table of `elements`, and clears it from `offset` on.
    fn size_table(&mut self, elements: u32, offset: u32) -> Result<(), Error> {
        let needed = self.state.layout.size(elements);
        let state = self.state.region.bytes.get_mut(offset as usize..needed as usize);
        state.ok_or(Error::StateTooSmall { needed })?.fill(0);
        self.table_elements = elements;
        Ok(())
    }

    fn size_memory(&mut self, ty: MemoryType, lent: &Region<'_>) -> Result<(), Error> {
        let lent_pages =
            (lent.bytes.len().min(limits::BYTES as usize) as u32).wrapping_shr(ty.page_shift);
        if lent_pages < ty.pages.initial {
            return Err(match u32::try_from(ty.initial_bytes()) {
                Ok(needed @ ..=limits::BYTES) => Error::MemoryTooSmall { needed },
                _ => Error::MemoryTooLarge,
            });
        }
        let most_pages = ty.pages.maximum.map_or(lent_pages, |maximum| maximum.min(lent_pages));
        self.memory = Memory {
            address: lent.address,
            initial: ty.pages.initial.wrapping_shl(ty.page_shift),
            capacity: most_pages.wrapping_shl(ty.page_shift),
            unbacked: 0,
            page_shift: ty.page_shift,
            is_imported: false,
        };
        Ok(())
    }

    fn index_types(&mut self) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Type, &mut |reader, index| {
            let offset = reader.offset_in(module.bytes);
            require(offset < limits::TYPES_END, Problem::ModuleTooLarge)?;
            self.state.set_type_id(index, TypeId(offset));
            FunctionType::read(reader).map(drop)
        })?;
        if module.tables.count != 0 {
            self.unite_equal_types();
        }
        Ok(())
    }

    /// Gives equal types one id, for `call_indirect` to compare.
    fn unite_equal_types(&mut self) {
        let (bytes, count) = (self.module.bytes, self.module.counts.types);
        let key = |id| {
            let ty = FunctionType::of(bytes, TypeId(id));
            (ty.params, ty.results)
        };
        let (types, sorted) = self.state.types_and_room(count);
        sorted.iter_mut().zip(&*types).for_each(|(copy, id)| *copy = *id);
        sort(sorted, &|a, b| key(a).cmp(&key(b)));
        for id in types {
            let own = key(u32::from_le_bytes(*id));
            let first = sorted.partition_point(|&other| key(u32::from_le_bytes(other)) < own);
            *id = sorted.get(first).copied().unwrap_or(*id);
        }
        sorted.fill([0; 4]);
    }

    fn index_functions(&mut self) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Function, &mut |reader, index| {
            let ty = self.state.type_id(reader.u32()?)?;
            self.state.set_function_type(module.counts.imported_functions.wrapping_add(index), ty);
            Ok(())
        })
    }

    fn mark_exports(&mut self) -> Result<(), Error> {
        self.module.for_each(Section::Export, &mut |reader, _| {
            reader.sized()?;
            if let (Kind::Function, index) = exports::read_target(reader)? {
                self.state.mark_exported(index);
            }
            Ok(())
        })
    }

    fn validate_start(&mut self) -> Result<(), Error> {
        let Some(start) = self.module.section(Section::Start).contents(self.module.bytes) else {
            return Ok(());
        };
        start.read_all(self.module.bytes, |reader| {
            let index = reader.u32()?;
            let ty = self.function_type(self.state.function_type(index)?);
            self.state.mark_entered(index);
            require(ty.params.is_empty() && ty.results.is_empty(), Problem::BadStartFunction)
        })
    }

    /// Hands `visit` the index and the body of each of the module's own functions.
    #[inline(always)]
    pub(crate) fn for_each_body(
        &mut self,
        mut visit: impl FnMut(&mut Self, u32, &'a [u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let module = self.module;
        let (mut bodies, _) = module.entries(Section::Code);
        for index in module.counts.imported_functions..module.counts.functions {
            let offset = bodies.offset_in(module.bytes);
            match bodies.sized() {
                Ok(body) => visit(self, index, body)?,
                Err(refusal) => return Err(refusal.at(offset)),
            }
        }
        let ended = require(bodies.is_empty(), Problem::TrailingBytes);
        ended.map_err(|refusal| refusal.at(bodies.offset_in(module.bytes)))
    }

    /// The type of a function that the module has.
    pub(crate) fn type_of(&self, index: u32) -> TypeId {
        self.state.layout.function_type(self.state.region.bytes, index)
    }

    #[inline(always)]
    pub(crate) fn compile_function(
        &mut self,
        jit: &mut Jit<'_>,
        index: u32,
        body: &'a [u8],
    ) -> Result<(), Error> {
        self.compile_function_as(Building, jit, index, body)
    }

    #[inline(always)]
    pub(crate) fn compile_function_as(
        &mut self,
        mode: impl Mode,
        jit: &mut Jit<'_>,
        index: u32,
        body: &'a [u8],
    ) -> Result<(), Error> {
        let (id, mut types) = (self.type_of(index), NativeTypes::new());
        let signature = types.signature(&self.function_type(id), self.is_inner(index));
        self.hints.enter(index);
        self.define(jit, index, &signature, move |this, b| {
            translate::function(mode, this, b, id, Reader::new(body))
        })
    }

    /// The memory routines that the functions compiled so far call.
    pub(crate) fn routines(&self) -> impl Iterator<Item = Routine> + use<> {
        let used = self.routines_used;
        Routine::ALL.iter().copied().filter(move |&it| used.get(it as usize) == Some(&true))
    }

    /// Compiles those that are new, so that later functions call them without a stub.
    #[inline(never)]
    pub(crate) fn compile_routines(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        for routine in self.routines() {
            if !jit.is_defined(self.function_id(self.routine_index(routine))) {
                self.compile_routine(jit, routine)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn compile_routine(
        &mut self,
        jit: &mut Jit<'_>,
        routine: Routine,
    ) -> Result<(), Error> {
        let signature = routine.signature(self.is_sandboxed());
        self.define(jit, self.routine_index(routine), &signature, move |this, b| {
            if this.options.checked {
                b.check_stack();
            }
            routine.build(b, this.memory.address, this.misaligned_access);
            Ok(())
        })
    }

    /// Compiles what `body` builds as the function with index `function`.
    #[inline(always)]
    pub(crate) fn define(
        &mut self,
        jit: &mut Jit<'_>,
        function: u32,
        signature: &Signature<'_>,
        mut body: impl FnMut(&mut Self, &mut Builder<'_>) -> Result<(), Located>,
    ) -> Result<(), Error> {
        let id = self.function_id(function);
        build::define(jit, Some(id), function, signature, &mut |b| body(self, b)).map(drop)
    }
}
