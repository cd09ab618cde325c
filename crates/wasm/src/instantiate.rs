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
use crate::trap::Trap;
use crate::types::{FunctionType, Kind, MemoryType, TypeId};
use crate::{build, exports, limits, translate};
use rvjit::{Address, Builder, FunctionId, Jit, Mark, Sandbox, Signature};

/// Guest memory as generated code sees it. Sizes are in bytes, and at most `limits::BYTES`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Memory {
    pub(crate) address: Address,
    pub(crate) initial: u32,
    /// The most that it can grow to.
    pub(crate) capacity: u32,
    pub(crate) page_shift: u32,
    is_imported: bool,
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
    pub(crate) table_elements: u32,
    /// The id of function 0. The other functions follow it, and then the memory routines.
    pub(crate) first_function: FunctionId,
    /// Which memory routines are called, by `Routine as usize`.
    pub(crate) routines_used: [bool; Routine::ALL.len()],
    /// Whether the core allows misaligned loads and stores.
    pub(crate) misaligned_access: bool,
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
        self.check_regions(jit, &memory, &state, options)?;
        let mark = jit.mark();
        let mut context = Context::new(self, options, state, jit);
        if let Err(error) = context.instantiate(jit, memory) {
            release(jit, mark);
            return Err(error);
        }
        Ok(Instance::new(self, &context))
    }

    #[inline(never)]
    fn check_regions(
        &self,
        jit: &Jit<'_>,
        memory: &Region<'_>,
        state: &Region<'_>,
        options: &Options<'_>,
    ) -> Result<(), Error> {
        if !(memory.is_aligned() && state.is_aligned()) {
            return Err(Error::MisalignedRegion);
        }
        if let Some(listed) = jit.firmware()
            && !self.fingerprint(memory, state, options).iter().all(|half| listed.contains(half))
        {
            return Err(Error::UnlistedFingerprint);
        }
        Ok(())
    }
}

#[inline(never)]
fn release(jit: &mut Jit<'_>, mark: Mark) {
    // Only a mark from another code memory can be refused.
    let _ = jit.release(mark);
}

impl<'a, 'h> Context<'a, 'h> {
    #[inline(never)]
    fn new(
        module: &'a Module<'a>,
        options: &'a Options<'h>,
        region: Region<'a>,
        jit: &Jit<'_>,
    ) -> Self {
        Context {
            module,
            options,
            state: State { region, layout: Layout::of(&module.counts), counts: &module.counts },
            memory: Memory::default(),
            table_elements: 0,
            first_function: FunctionId::from_bits(0),
            routines_used: Default::default(),
            misaligned_access: jit.config().allows_misaligned_access(),
            instruction_count: 0,
            allowance: Allowance::for_module(module.bytes),
            hints: Hints::new(module.branch_hints.contents(module.bytes)),
        }
    }

    /// The steps that compile nothing are out of line so that their frames are gone while
    /// compiling, which is when the stack is deepest.
    fn instantiate(&mut self, jit: &mut Jit<'_>, memory: Region<'_>) -> Result<(), Error> {
        self.declare(jit)?;
        let imported = match self.options.imports {
            Some(imports) => (imports.link)(self, jit),
            None => self.require_no_imports(),
        };
        self.lay_out(imported.as_ref().map_err(|error| *error)?, &memory)?;
        self.compile_functions(jit)?;
        self.compile_routines(jit)?;
        self.initialise(jit, memory.bytes)?;
        Ok(())
    }

    #[inline(never)]
    fn declare(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        let module = self.module;
        self.size_table(module.table.unwrap_or_default().initial, 0)?;
        self.declare_functions(jit)?;
        self.index_types()?;
        exports::validate(module, self.state.types_and_room(module.entries(Section::Export).1).1)
    }

    #[inline(never)]
    fn require_no_imports(&self) -> Result<ImportedSizes, Error> {
        let (first, count) = self.module.entries(Section::Import);
        let refusal = require(count == 0, Problem::UnknownImport);
        refusal.map_err(|why| why.at(first.offset_in(self.module.bytes)))?;
        Ok(ImportedSizes::default())
    }

    #[inline(never)]
    fn lay_out(&mut self, imported: &ImportedSizes, memory: &Region<'_>) -> Result<(), Error> {
        let module = self.module;
        if let Some(size) = imported.table {
            self.size_table(size.initial, self.state.layout.table)?;
        }
        if let Some(ty) = module.memory {
            let pages = imported.memory.unwrap_or(ty.pages);
            self.size_memory(MemoryType { pages, ..ty }, memory)?;
            self.memory.is_imported = imported.memory.is_some();
        }
        self.index_functions()?;
        self.initialise_globals()?;
        self.mark_exports()?;
        self.validate_start()
    }

    #[inline(never)]
    fn initialise(&mut self, jit: &Jit<'_>, memory: &mut [u8]) -> Result<(), Error> {
        self.initialise_table(jit)?;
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
        self.first_function.plus(index)
    }

    /// The state, if firmware can enter the guest again from an import, under a stack limit.
    pub(crate) fn nesting(&self) -> Option<Address> {
        let has_imports = self.module.counts.imported_functions != 0;
        (has_imports && self.options.checked).then_some(self.state.region.address)
    }

    /// Guest memory, if there is one and its bounds are checked.
    pub(crate) fn sandbox(&self) -> Option<Sandbox> {
        let Memory { address, initial, capacity, .. } = self.memory;
        let fixed = Sandbox::new(address, initial, Trap::MemoryOutOfBounds.code());
        let size_at = self.state.region.address.plus(state::MEMORY_SIZE as usize);
        (self.options.checked && self.module.memory.is_some())
            .then(|| if self.memory.can_grow() { fixed.growing(capacity, size_at) } else { fixed })
    }

    /// Whether only the module's own code, in its sandbox, calls the function `index`.
    pub(crate) fn is_inner(&self, index: u32) -> bool {
        let is_own = index >= self.module.counts.imported_functions;
        is_own && !self.state.is_entered(index) && self.sandbox().is_some()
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
            page_shift: ty.page_shift,
            is_imported: false,
        };
        Ok(())
    }

    fn declare_functions(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        let routines = if self.module.memory.is_some() { Routine::ALL.len() as u32 } else { 0 };
        for function in 0..self.module.counts.functions.wrapping_add(routines) {
            let id = build::declare(jit, function)?;
            if function == 0 {
                self.first_function = id;
            }
        }
        Ok(())
    }

    fn index_types(&mut self) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Type, &mut |reader, index| {
            self.state.set_type_id(index, TypeId(reader.offset_in(module.bytes)));
            FunctionType::read(reader).map(drop)
        })?;
        if module.table.is_some() {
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
                self.state.mark_entered(index);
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

    #[inline(always)]
    fn compile_functions(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        let module = self.module;
        let (mut bodies, _) = module.entries(Section::Code);
        for index in module.counts.imported_functions..module.counts.functions {
            let offset = bodies.offset_in(module.bytes);
            let next = bodies.sized().and_then(|body| Ok((body, self.state.function_type(index)?)));
            let (body, id) = match next {
                Ok(next) => next,
                Err(refusal) => return Err(refusal.at(offset)),
            };
            let mut types = NativeTypes::new();
            let signature =
                types.signature(&FunctionType::of(module.bytes, id), self.is_inner(index));
            self.hints.enter(index);
            self.define(jit, index, &signature, move |this, b| {
                translate::function(this, b, id, Reader::new(body))
            })?;
        }
        let ended = require(bodies.is_empty(), Problem::TrailingBytes);
        ended.map_err(|refusal| refusal.at(bodies.offset_in(module.bytes)))?;
        Ok(())
    }

    #[inline(never)]
    fn compile_routines(&mut self, jit: &mut Jit<'_>) -> Result<(), Error> {
        for &routine in &Routine::ALL {
            if self.routines_used.get(routine as usize) == Some(&true) {
                self.define(
                    jit,
                    self.routine_index(routine),
                    routine.signature(),
                    move |this, b| {
                        if this.options.checked {
                            b.check_stack();
                        }
                        routine.build(b, this.misaligned_access);
                        Ok(())
                    },
                )?;
            }
        }
        Ok(())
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
