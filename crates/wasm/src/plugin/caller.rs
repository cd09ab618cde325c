//! A call in progress, as the firmware makes it and as an import sees it.

use super::export::{ExportError, TypedFunction};
use super::host::Host;
use super::index::{FRAME, Loaded};
use super::memory::Memory;
use super::pause::Link;
use super::processor::{Processor, Target};
use super::values::{self, Values};
use crate::state::FUEL;
use crate::trap::Trap;
use core::fmt;
use rvjit::Address;

/// The most fuel that the guest has at once, and so the most between two looks at whether to stop.
const PORTION: u32 = 1024;

/// What a call from the firmware shares with those that its imports make.
pub(super) struct Run<'r, E> {
    pub(super) loaded: &'r Loaded<'r>,
    pub(super) link: Option<&'r Link>,
    pub(super) stack_limit: usize,
    /// What the guest has not been given yet.
    pub(super) fuel: u32,
    /// Why the guest must not go on, whatever an import makes of that.
    pub(super) halt: Option<Trap>,
    /// Where it first trapped.
    pub(super) address: Option<Address>,
    /// From the import that has just failed.
    pub(super) error: Option<E>,
}

/// What generated code hands back to a handler. Each entry makes its own from what it has borrowed.
struct Frame<'r, T: Host> {
    data: *mut T,
    run: *mut Run<'r, T::Error>,
}

/// What an import gets of the call that it is under.
pub struct Caller<'c, T: Host> {
    /// What the firmware passed to the call.
    pub data: &'c mut T,
    /// The guest's memory.
    pub memory: Memory<'c>,
    run: &'c mut Run<'c, T::Error>,
}

impl<'c, T: Host> Caller<'c, T> {
    /// The guest's export `name`, as from [`Plugin::function`](super::Plugin::function).
    pub fn function<'n, P: Values, R: Values>(
        &self,
        name: &'n str,
    ) -> Result<TypedFunction<'c, P, R>, ExportError<'n>> {
        TypedFunction::find(self.run.loaded, &self.memory.processor, name)
    }

    /// Calls back into the guest, within the outer call's fuel and stack. If the guest traps or an
    /// import fails there, the outer call fails too.
    pub fn call<P: Values, R: Values>(
        &mut self,
        function: TypedFunction<'_, P, R>,
        arguments: P,
    ) -> Result<R, T::Error> {
        let target = function.target(self.run.loaded, &self.memory.processor)?;
        self.call_target(target, arguments)
    }

    /// The same for a function pointer of the guest's, which is an index into its first table.
    pub fn call_indirect<P: Values, R: Values>(
        &mut self,
        index: u32,
        arguments: P,
    ) -> Result<R, T::Error> {
        let ty = values::type_of::<P, R>();
        let target = self.run.loaded.callback(&self.memory.processor, index, &ty)?;
        self.call_target(target, arguments)
    }

    fn call_target<P: Values, R: Values>(
        &mut self,
        target: Target,
        arguments: P,
    ) -> Result<R, T::Error> {
        let here = 0u8;
        // An import that the guest calls at its limit must not take the stack further.
        if self.is_native() && (&raw const here).addr() < self.run.stack_limit {
            return Err(self.halt(Trap::StackOverflow));
        }
        // SAFETY: the target was found to have this type.
        values::through_slots(arguments, |slots| unsafe {
            enter(&mut self.memory.processor, self.data, self.run, target, slots)
        })
    }

    fn is_native(&self) -> bool {
        matches!(self.memory.processor, Processor::Native(_))
    }

    pub(super) fn link(&self) -> Option<&'c Link> {
        self.run.link
    }

    pub(super) fn halt(&mut self, trap: Trap) -> T::Error {
        (*self.run.halt.get_or_insert(trap)).into()
    }
}

impl<T: Host> fmt::Debug for Caller<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").field("memory", &self.memory).finish_non_exhaustive()
    }
}

impl<E> Run<'_, E> {
    /// Moves a portion of fuel to the guest, which has `present`, and gives what it has then.
    #[inline(always)]
    pub(super) fn pour(&mut self, processor: &mut Processor<'_>, present: i32) -> i32 {
        let portion = self.fuel.min(PORTION);
        self.fuel = self.fuel.wrapping_sub(portion);
        let sum = present.wrapping_add(portion as i32);
        // SAFETY: every instance's state has this word.
        unsafe { processor.set_word(self.loaded.instance.plus(FUEL as usize), sum as u32) };
        sum
    }
}

/// # Safety
/// `target` must be in the plug-in of `run` and `processor`, and `slots` must suit its type.
pub(super) unsafe fn enter<T: Host>(
    processor: &mut Processor<'_>,
    data: &mut T,
    run: &mut Run<'_, T::Error>,
    target: Target,
    slots: &mut [u64],
) -> Result<(), T::Error> {
    if let Some(trap) = run.halt {
        return Err(trap.into());
    }
    let (low, stack_limit) = (run.loaded.state(FRAME), run.stack_limit);
    let frame = Frame { data, run };
    let own = (&raw const frame).expose_provenance() as u64;
    // SAFETY: the index starts with these two words. The rest is the caller's promise.
    let outcome = unsafe {
        let outer = [processor.word(low), processor.word(low.plus(4))];
        processor.set_word(low, own as u32);
        processor.set_word(low.plus(4), (own >> 32) as u32);
        let outcome = processor.enter(target, slots, stack_limit);
        processor.set_word(low, outer[0]);
        processor.set_word(low.plus(4), outer[1]);
        outcome
    };
    outcome.map_err(|(trap, address)| {
        run.address.get_or_insert(address);
        let trap = *run.halt.get_or_insert(trap);
        run.error.take().unwrap_or_else(|| trap.into())
    })
}

/// Runs `body` for a handler, and says whether the guest may go on.
///
/// # Safety
/// `frame` must be the running one, of a `Plugin<T>`.
#[inline(always)]
pub(super) unsafe fn serve<T: Host>(
    frame: *const (),
    processor: Processor<'_>,
    body: impl FnOnce(&mut Caller<'_, T>) -> Result<(), T::Error>,
) -> bool {
    // SAFETY: the entry that made the frame uses neither until the guest returns.
    let (data, run) = unsafe {
        let frame = &*frame.cast::<Frame<'_, T>>();
        (&mut *frame.data, &mut *frame.run)
    };
    let mut caller = Caller { data, memory: Memory::new(processor, run.loaded), run };
    match body(&mut caller) {
        Ok(()) if caller.data.should_stop() => _ = caller.run.halt.get_or_insert(Trap::Stopped),
        Ok(()) => {}
        Err(error) => {
            caller.run.error = Some(error);
            return false;
        }
    }
    caller.run.halt.is_none()
}

/// The handler for a guest whose fuel has gone below zero.
///
/// # Safety
/// As for [`serve`].
pub(super) unsafe fn refuel<T: Host>(
    frame: *const (),
    processor: Processor<'_>,
    _: &mut [u64],
) -> bool {
    let body = |caller: &mut Caller<'_, T>| {
        let (loaded, link) = (caller.run.loaded, caller.link());
        let at = loaded.index.bytes.wrapping_add(FUEL);
        let mut present = loaded.word(&caller.memory.processor, at) as i32;
        while present < 0 && !caller.data.should_stop() {
            if caller.run.fuel == 0 {
                let paused = link.ok_or(Trap::OutOfFuel).and_then(Link::take_turns);
                paused.map_err(|trap| caller.halt(trap))?;
                caller.run.fuel = loaded.settings.fuel.unwrap_or(0).max(1);
            }
            present = caller.run.pour(&mut caller.memory.processor, present);
        }
        if present < 0 { Err(caller.halt(Trap::Stopped)) } else { Ok(()) }
    };
    // SAFETY: the caller's promise.
    unsafe { serve(frame, processor, body) }
}
