//! Validating a module at load, and compiling each function on its first call.

use crate::calls::NativeTypes;
use crate::error::{Error, Problem};
use crate::instance::Instance;
use crate::instantiate::{Context, Memory};
use crate::memory_routines::Routine;
use crate::module::{Module, Section};
use crate::options::Options;
use crate::reader::Reader;
use crate::region::Region;
use crate::translate::{self, Validating};
use core::cell::{Cell, RefCell};
use core::fmt;
use rvjit::{Address, FunctionId, Hook, Jit, LinkError, Signature, Unit};

/// How many functions' places are kept. The others are found by skipping on from one of those.
const LANDMARKS: usize = 32;
/// A guess of the code memory that a compile needs. Too little costs another compile, and too much
/// evicts early.
const ROOM_PER_BYTE: usize = 3;
const LEAST_ROOM: usize = 256;
/// The code of a large function is seldom more than so many quarters of its body.
const QUARTERS_PER_BYTE: usize = 9;
/// What a lazy function takes until it is compiled, and the most that they share.
const STUB_BYTES: usize = 8;
const LOADER_BYTES: usize = 512;

/// Compiles one instance's functions as they are called, on the core that runs them. When the code
/// memory is full it evicts lazy functions that are not running, those of other instances too.
///
/// Generated code calls back into it, so while the guest runs it must stay where it is, and the
/// `Jit` must not be borrowed.
///
/// ```no_run
/// # fn example(jit: rvjit::Jit, wasm: &[u8], memory: &mut [u8], state: &mut [u8]) -> Result<(), rvjit_wasm::Error> {
/// use rvjit_wasm::{Lazy, Module, Options, Region};
///
/// let jit = core::cell::RefCell::new(jit);
/// let lazy = Lazy::new(&jit);
/// let (memory, state) = (Region::native(memory), Region::native(state));
/// let instance = lazy.instantiate(&Module::parse(wasm)?, memory, state, &Options::new())?;
/// if let Some(tick) = instance.function("tick") {
///     let entry = tick.entry(&mut jit.borrow_mut())?;
///     // SAFETY: the code is for this core, `tick` has no values, and all that it uses is still here.
///     let _ = unsafe { entry.call(&mut [], 8192) };
/// }
/// # Ok(())
/// # }
/// ```
pub struct Lazy<'a, 'j> {
    jit: &'a RefCell<Jit<'j>>,
    deferred: RefCell<Option<Deferred<'a>>>,
    stack_bytes: u32,
    compiles: Cell<u32>,
    error: Cell<Option<Error>>,
}

impl<'a, 'j> Lazy<'a, 'j> {
    /// The stack that a compile is given unless [`stack_bytes`](Self::stack_bytes) changes it. It
    /// suits firmware that is built with optimisation.
    pub const STACK_BYTES: u32 = 896 * size_of::<usize>() as u32;

    /// One that compiles into `jit`, which must have executable memory.
    pub const fn new(jit: &'a RefCell<Jit<'j>>) -> Self {
        Self {
            jit,
            deferred: RefCell::new(None),
            stack_bytes: Self::STACK_BYTES,
            compiles: Cell::new(0),
            error: Cell::new(None),
        }
    }

    /// A compile runs on the guest's stack. With less than `bytes` left above the entry's limit, the
    /// call that needs it traps with [`Trap::StackOverflow`](crate::Trap::StackOverflow).
    #[must_use]
    pub const fn stack_bytes(mut self, bytes: u32) -> Self {
        self.stack_bytes = bytes;
        self
    }

    /// Does what [`Module::instantiate`] does, and refuses the same modules, but compiles only the
    /// ways to the imports, for which it may evict. An instance that this made earlier can compile nothing from then on.
    pub fn instantiate(
        &self,
        module: &Module<'a>,
        memory: Region<'_>,
        state: Region<'_>,
        options: &Options<'_>,
    ) -> Result<Instance<'_>, Error> {
        let (Ok(mut jit), Ok(mut deferred)) =
            (self.jit.try_borrow_mut(), self.deferred.try_borrow_mut())
        else {
            return Err(Error::JitInUse);
        };
        if !jit.memory().is_executable() {
            return Err(Error::Compile { error: LinkError::NotExecutable.into(), function: 0 });
        }
        let (imports, ids) =
            (module.counts.imported_functions as usize, module.id_count() as usize);
        let room =
            imports.saturating_mul(LEAST_ROOM).saturating_add(ids.saturating_mul(STUB_BYTES));
        // SAFETY: they are read at once.
        if let Some(stack) = unsafe { jit.stack_words() } {
            jit.make_room(room.saturating_add(LOADER_BYTES), stack);
        }
        let hook = Hook::new(Address::of(hook as *const ()), Address::of(self));
        let hook = hook.stack_bytes(self.stack_bytes);
        Deferred::instantiate(&mut deferred, module, &mut jit, memory, state, options, &hook)
    }

    /// How many functions it has compiled, each again after an eviction.
    pub fn compiles(&self) -> u32 {
        self.compiles.get()
    }

    /// The reason for the latest [`Trap::NotCompiled`](crate::Trap::NotCompiled).
    pub fn error(&self) -> Option<Error> {
        self.error.get()
    }

    /// # Safety
    /// The instance's code must be what called, and so its state must be there.
    unsafe fn compile(&self, id: FunctionId) -> Result<(), Error> {
        let (Ok(mut jit), Ok(deferred)) = (self.jit.try_borrow_mut(), self.deferred.try_borrow())
        else {
            return Err(Error::JitInUse);
        };
        let deferred = deferred.as_ref().ok_or(Error::JitInUse)?;
        let (address, bytes) = deferred.state;
        // SAFETY: the state belongs to the guest, which is waiting for this.
        let state = unsafe { core::slice::from_raw_parts_mut(address.as_ptr().cast_mut(), bytes) };
        // SAFETY: they are read before this returns.
        let stack = unsafe { jit.stack_words() };
        deferred.compile(&mut jit, state, id, stack)
    }
}

unsafe extern "C" fn hook(lazy: *const Lazy<'_, '_>, id: u32) -> u32 {
    // SAFETY: whoever called the guest has vouched that the `Lazy` is where it was.
    let lazy = unsafe { &*lazy };
    // SAFETY: only the instance's stubs lead here.
    let compiled = unsafe { lazy.compile(FunctionId::from_bits(id)) };
    match compiled {
        Ok(()) => lazy.compiles.set(lazy.compiles.get().wrapping_add(1)),
        Err(error) => lazy.error.set(Some(error)),
    }
    compiled.is_ok().into()
}

impl fmt::Debug for Lazy<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").field("compiles", &self.compiles()).finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Lazy<'_, '_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Lazy({} compiles)", self.compiles());
    }
}

/// What compiling needs to know of an instance, besides what is in its state.
pub(crate) struct Deferred<'m> {
    module: Module<'m>,
    options: Options<'static>,
    memory: Memory,
    table_elements: u32,
    unit: Unit,
    /// Its address and its size.
    pub(crate) state: (Address, usize),
    /// The offset of every [`stride`](Self::stride)th body.
    landmarks: [u32; LANDMARKS],
    /// The length of the longest body, and its function.
    largest: (usize, u32),
}

impl<'m> Deferred<'m> {
    /// Makes an instance whose functions ask `hook` for their code, and fills `place` for that.
    pub(crate) fn instantiate(
        place: &mut Option<Self>,
        module: &Module<'m>,
        jit: &mut Jit<'_>,
        memory: Region<'_>,
        state: Region<'_>,
        options: &Options<'_>,
        hook: &Hook,
    ) -> Result<Instance<'m>, Error> {
        let mut made = None;
        let instance = module.instantiate_with(jit, memory, state, options, |context, jit| {
            validate(context, jit)?;
            defer(context, jit, hook)?;
            made = Some(Self::new(module, context));
            Ok(())
        })?;
        *place = made;
        Ok(instance)
    }

    #[inline(never)]
    fn new(module: &Module<'m>, context: &Context<'_, '_>) -> Self {
        let (mut bodies, _) = module.entries(Section::Code);
        let (mut landmarks, mut largest) = ([0; LANDMARKS], (0, 0));
        let mut index = module.counts.imported_functions;
        for landmark in &mut landmarks {
            *landmark = bodies.offset_in(module.bytes);
            for _ in 0..Self::stride(module) {
                if index < module.counts.functions {
                    largest = largest.max((bodies.sized().map_or(0, <[u8]>::len), index));
                    index = index.wrapping_add(1);
                }
            }
        }
        Self {
            module: module.clone(),
            options: Options {
                window: context.options.window,
                ..context.options.without_compiler()
            },
            memory: context.memory,
            table_elements: context.table_elements,
            unit: context.unit,
            state: (context.state.region.address, context.state.region.bytes.len()),
            landmarks,
            largest,
        }
    }

    fn stride(module: &Module<'_>) -> u32 {
        module.counts.functions.div_ceil(LANDMARKS as u32)
    }

    /// The body of the function `index`, if it is one of the module's own.
    fn body(&self, index: u32) -> Option<&'m [u8]> {
        let (counts, stride) = (&self.module.counts, Self::stride(&self.module));
        let own =
            index.checked_sub(counts.imported_functions).filter(|_| index < counts.functions)?;
        let &landmark = self.landmarks.get(own.checked_div(stride)? as usize)?;
        let mut bodies = Reader::at(self.module.bytes, landmark);
        (0..=own.checked_rem(stride)?).try_fold(&[][..], |_, _| bodies.sized().ok())
    }

    /// What the function `index` should leave for the largest, which it may be about to call. That
    /// costs compiles, so it leaves nothing if the largest would fit before it or after it anyway.
    fn room_to_spare(&self, jit: &Jit<'_>, index: u32) -> usize {
        let (body_bytes, largest) = self.largest;
        let bytes = (body_bytes / 4).saturating_mul(QUARTERS_PER_BYTE);
        let id = FunctionId::from_bits(self.unit.first().to_bits().wrapping_add(largest));
        let is_at_risk = jit.memory().capacity() / 2 < bytes && !jit.is_defined(id);
        if is_at_risk && index != largest { bytes } else { 0 }
    }

    /// Compiles `id`. Given the words of the `stacks`, it evicts other functions if it must.
    pub(crate) fn compile(
        &self,
        jit: &mut Jit<'_>,
        state: &mut [u8],
        id: FunctionId,
        stacks: Option<impl Iterator<Item = Address> + Clone>,
    ) -> Result<(), Error> {
        let index = id.to_bits().wrapping_sub(self.unit.first().to_bits());
        let body = self.body(index);
        let guess = body.map_or(LEAST_ROOM, <[u8]>::len).saturating_mul(ROOM_PER_BYTE);
        let (mut wanted, mut too_little) = (guess.saturating_add(LEAST_ROOM), 0);
        let mut error = rvjit::Error::CodeMemoryFull;
        let spared = self.room_to_spare(jit, index);
        loop {
            let room = match &stacks {
                Some(stacks) => jit.make_room_sparing(wanted, spared, stacks.clone()),
                None => jit.memory().free(),
            };
            if room <= too_little {
                return Err(Error::Compile { error, function: index });
            }
            match self.compile_once(jit, state, index, body) {
                // A compile that is short of workspace borrows code memory.
                Err(Error::Compile {
                    error: lack @ (rvjit::Error::CodeMemoryFull | rvjit::Error::WorkspaceFull),
                    ..
                }) => {
                    (wanted, too_little, error) = (room.saturating_mul(2), room, lack);
                }
                outcome => return outcome,
            }
        }
    }

    #[inline(never)]
    fn compile_once(
        &self,
        jit: &mut Jit<'_>,
        state: &mut [u8],
        index: u32,
        body: Option<&[u8]>,
    ) -> Result<(), Error> {
        let state = Region::new(state, self.state.0);
        let mut context = Context::new(&self.module, &self.options, state, self.unit, jit.config());
        (context.memory, context.table_elements) = (self.memory, self.table_elements);
        let routine = Routine::ALL.get(index.wrapping_sub(self.module.counts.functions) as usize);
        match (body, routine.filter(|_| index < self.module.id_count())) {
            (Some(body), _) => context.compile_function(jit, index, body),
            (None, Some(&routine)) => context.compile_routine(jit, routine),
            (None, None) => Err(Error::Refused { problem: Problem::UnknownFunction, offset: 0 }),
        }
    }
}

/// Validates every function. A builder that is never finished lends its stack.
#[inline(never)]
fn validate(context: &mut Context<'_, '_>, jit: &mut Jit<'_>) -> Result<(), Error> {
    let b = &mut jit.function(&Signature::new(&[], &[]));
    let mode = Validating::new(b);
    context.for_each_body(|context, function, body| {
        b.stack_truncate(0);
        let ty = context.type_of(function);
        let outcome = translate::function(mode, context, b, ty, Reader::new(body));
        // Once the builder has failed its stack is incomplete, and validation means nothing.
        b.error().map_or(Ok(()), |error| Err(Error::Compile { error, function }))?;
        outcome.map_err(|located| located.refusal.at(located.offset))
    })
}

#[inline(never)]
fn defer(context: &Context<'_, '_>, jit: &mut Jit<'_>, hook: &Hook) -> Result<(), Error> {
    let counts = &context.module.counts;
    for function in counts.imported_functions..context.module.id_count() {
        let mut types = NativeTypes::new();
        let signature = match Routine::ALL.get(function.wrapping_sub(counts.functions) as usize) {
            Some(routine) => routine.signature(context.is_sandboxed()),
            None => {
                let ty = context.function_type(context.type_of(function));
                types.signature(&ty, context.is_inner(function))
            }
        };
        let deferred = jit.defer(context.function_id(function), &signature, hook);
        deferred.map_err(|error| Error::Compile { error, function })?;
    }
    Ok(())
}
