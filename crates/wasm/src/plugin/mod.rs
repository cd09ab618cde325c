//! Loading and calling a checked module without `unsafe`.
//!
//! Invariant (sole owner): a [`Plugin`] borrows its code, its memory and its state for as long as it
//! lives, and guest code runs only while it is borrowed mutably.

mod caller;
#[cfg(feature = "emulator")]
mod emulated;
mod export;
mod generate;
mod host;
mod index;
mod load;
mod memory;
mod pause;
mod processor;
mod settings;
mod values;

pub use caller::Caller;
pub use export::{ExportError, TypedFunction};
pub use host::{Awaiting, Blocking, Host, HostFunction};
pub use memory::Memory;
pub use pause::Stack;
pub use settings::Settings;
pub use values::{Value, Values};

use crate::{Error, FunctionName, LoadError, Module, Region, Trap};
use caller::Run;
use core::fmt;
use core::marker::PhantomData;
use index::{DEPTH, Index, Loaded};
use pause::Link;
use processor::{Processor, Target};
use rvjit::{Address, CodeMemory, Config, Jit, LinkError};

/// The RAM that a [`Plugin`] keeps.
pub struct Lent<'a> {
    /// For its code. It must be [executable](CodeMemory::executable).
    pub code: CodeMemory<'a>,
    /// The guest's memory: at least [`Module::memory_bytes`], aligned to eight bytes.
    pub memory: &'a mut [u8],
    /// At least [`Module::plugin_state_bytes`], aligned to eight bytes.
    pub state: &'a mut [u8],
}

impl fmt::Debug for Lent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lent").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// The start function has yet to run.
    Fresh,
    Ready,
    /// A call began and did not succeed. It trapped at this address, if at any.
    Broken(Option<Address>),
}

/// A checked instance whose imports come from a [`Host`]. Dropping it gives back all that it was lent.
pub struct Plugin<'a, T> {
    loaded: Loaded<'a>,
    processor: Processor<'a>,
    status: Status,
    host: PhantomData<fn(&mut T)>,
}

impl Module<'_> {
    /// The state to lend a [`Plugin`]: the [instance's](Self::state_bytes), about 88 bytes more, 8
    /// for each function and 16 for each type.
    pub fn plugin_state_bytes(&self) -> usize {
        self.state_bytes().saturating_add(Index::of(self).bytes as usize)
    }
}

impl<'a, T: Host> Plugin<'a, T> {
    /// Validates `module` and compiles it for this core. The `workspace` is free again afterwards.
    /// Its start function runs as part of the first call.
    ///
    /// The ABI and the routines of `config` are replaced by its target's defaults.
    #[allow(clippy::result_large_err, reason = "there is no heap, and a plug-in is larger")]
    pub fn load(
        module: &Module<'a>,
        config: Config,
        lent: Lent<'a>,
        workspace: &mut [u8],
        settings: Settings,
    ) -> Result<Self, LoadError<'a>> {
        let is_this_core = cfg!(target_arch = "riscv32") && !config.target().is_rv64()
            || cfg!(target_arch = "riscv64") && config.target().is_rv64();
        if !(is_this_core && lent.code.is_executable()) {
            return Err(
                Error::Compile { error: LinkError::NotExecutable.into(), function: 0 }.into()
            );
        }
        // Safe code can put any address among the routines.
        let plain = Config::new(*config.target());
        let config = config.abi(plain.get_abi()).routines(plain.get_routines());
        let jit = &mut Jit::new(config, lent.code, workspace);
        let regions = [lent.memory, lent.state].map(|it| (Address::of(it.as_mut_ptr()), it.len()));
        let loaded = Loaded::new(module, jit, regions, settings, settings.options());
        let dispatch = Address::of(processor::dispatch as *const ());
        let linking = load::Linking::of::<T>(dispatch, caller::refuel::<T>);
        // SAFETY: they were lent for `'a`, and nothing else reaches them.
        let [memory, state] = regions.map(|region| unsafe { native_region(region) });
        let compiled = load::compile(&loaded, jit, memory, state, &linking, &mut |_| ());
        compiled.map_err(|error| module.explain(error))?;
        Ok(Self::new(loaded, Processor::NATIVE))
    }

    fn new(loaded: Loaded<'a>, processor: Processor<'a>) -> Self {
        Self { loaded, processor, status: Status::Fresh, host: PhantomData }
    }

    /// The function that is exported as `name`, if it takes `P` and returns `R`.
    pub fn function<'n, P: Values, R: Values>(
        &self,
        name: &'n str,
    ) -> Result<TypedFunction<'a, P, R>, ExportError<'n>> {
        TypedFunction::find(&self.loaded, &self.processor, name)
    }

    /// Calls `function` on the present stack, and gives its imports `data`.
    ///
    /// # Errors
    /// An import's error, or a trap. The guest may have been stopped anywhere, so any later call is
    /// [`Trap::NeedsReset`] until it is [reset](Self::reset).
    pub fn call<P: Values, R: Values>(
        &mut self,
        data: &mut T,
        function: TypedFunction<'_, P, R>,
        arguments: P,
    ) -> Result<R, T::Error> {
        let target = function.target(&self.loaded, &self.processor)?;
        // SAFETY: the function was found to have this type.
        values::through_slots(arguments, |slots| unsafe {
            self.run(data, Some(target), slots, None)
        })
    }

    /// The same for a function pointer of the guest's, which is an index into its first table.
    pub fn call_indirect<P: Values, R: Values>(
        &mut self,
        data: &mut T,
        index: u32,
        arguments: P,
    ) -> Result<R, T::Error> {
        if self.status != Status::Ready {
            // SAFETY: only the start function runs, which may change the table.
            unsafe { self.run(data, None, &mut [], None) }?;
        }
        let target = self.loaded.callback(&self.processor, index, &values::type_of::<P, R>())?;
        // SAFETY: as above.
        values::through_slots(arguments, |slots| unsafe {
            self.run(data, Some(target), slots, None)
        })
    }

    /// Like [`call`](Self::call), but on `stack`. The future is pending while an
    /// [asynchronous](HostFunction::asynchronous) import is, and once each time that the guest has
    /// used its [fuel](Settings::fuel), which is then refilled.
    ///
    /// Dropping it stops the guest and drops the futures of its imports. The plug-in then needs a reset.
    pub async fn call_async<P: Values, R: Values>(
        &mut self,
        stack: &mut Stack,
        data: &mut T,
        function: TypedFunction<'_, P, R>,
        arguments: P,
    ) -> Result<R, T::Error> {
        let target = function.target(&self.loaded, &self.processor)?;
        let (mut arguments, mut outcome) = (Some(arguments), None);
        let body = &mut |link: &Link, limit| {
            // SAFETY: as in `call`.
            let run = |slots: &mut [u64]| unsafe {
                self.run(data, Some(target), slots, Some((link, limit)))
            };
            outcome = arguments.take().map(|arguments| values::through_slots(arguments, run));
        };
        stack.run(body).await;
        outcome.unwrap_or_else(|| Err(Trap::StackOverflow.into()))
    }

    /// Runs the start function if that is due, and then any `target`. `lent_stack` is the link and the
    /// limit of a call that can pause.
    ///
    /// # Safety
    /// `target` must be this plug-in's, and `slots` must suit its type.
    unsafe fn run(
        &mut self,
        data: &mut T,
        target: Option<Target>,
        slots: &mut [u64],
        lent_stack: Option<(&Link, usize)>,
    ) -> Result<(), T::Error> {
        if let Status::Broken(_) = self.status {
            return Err(Trap::NeedsReset.into());
        }
        let is_fresh = core::mem::replace(&mut self.status, Status::Broken(None)) == Status::Fresh;
        let (loaded, processor) = (&self.loaded, &mut self.processor);
        let own_limit = (&raw const is_fresh).addr().saturating_sub(loaded.settings.stack_bytes);
        let mut run = Run {
            loaded,
            link: lent_stack.map(|(link, _)| link),
            stack_limit: lent_stack.map_or(own_limit, |(_, limit)| limit),
            fuel: loaded.settings.fuel.unwrap_or(0),
            halt: None,
            address: None,
            error: None,
        };
        run.pour(processor, 0);
        let mut outcome = Ok(());
        if let Some(start) = is_fresh.then(|| load::start(loaded)).flatten() {
            let start = loaded.target(processor, start, loaded.type_of(processor, start).0);
            // SAFETY: validation has found that it has no values.
            outcome = unsafe { caller::enter(processor, data, &mut run, start, &mut []) };
        }
        if let Some(target) = target.filter(|_| outcome.is_ok()) {
            // SAFETY: the caller's promise.
            outcome = unsafe { caller::enter(processor, data, &mut run, target, slots) };
        }
        self.status = if outcome.is_ok() { Status::Ready } else { Status::Broken(run.address) };
        outcome
    }

    /// The guest's memory.
    pub fn memory(&mut self) -> Memory<'_> {
        Memory::new(self.processor.reborrow(), &self.loaded)
    }

    /// After a call has failed, the function where it did and then up to 16 of its callers, which
    /// need [`Settings::backtraces`]. A function that made a tail call may be missing.
    pub fn backtrace(&self) -> impl Iterator<Item = FunctionName<'a>> {
        let address = if let Status::Broken(address) = self.status { address } else { None };
        let indices = address.into_iter().flat_map(|it| self.loaded.backtrace(&self.processor, it));
        indices.map(|index| self.loaded.module.function_name(index))
    }

    /// Makes the memory, the globals and the tables as they were at load, and compiles nothing. The
    /// start function runs again with the next call.
    pub fn reset(&mut self) {
        let loaded = &self.loaded;
        let outcome = match &mut self.processor {
            Processor::Native(_) => {
                // SAFETY: by sole ownership.
                let [memory, state] = loaded.regions.map(|region| unsafe { native_region(region) });
                load::reset(loaded, memory, state)
            }
            #[cfg(feature = "emulator")]
            Processor::Emulated(board) => {
                board.with_regions(loaded.regions, &loaded.module, |memory, state| {
                    load::reset(loaded, memory, state)
                })
            }
        };
        // SAFETY: every index has this word.
        unsafe { self.processor.set_word(loaded.state(DEPTH), 0) };
        // Loading took the same steps, so only a PC that is out of memory can fail them.
        self.status = if outcome.is_ok() { Status::Fresh } else { Status::Broken(None) };
    }
}

/// # Safety
/// The bytes must be there, and nothing else may use them meanwhile.
unsafe fn native_region<'r>((address, length): (Address, usize)) -> Region<'r> {
    // SAFETY: the caller's promise.
    Region::new(
        unsafe { core::slice::from_raw_parts_mut(address.as_ptr().cast_mut(), length) },
        address,
    )
}

impl<T> fmt::Debug for Plugin<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let needs_reset = matches!(self.status, Status::Broken(_));
        f.debug_struct("Plugin").field("needs_reset", &needs_reset).finish_non_exhaustive()
    }
}
