//! The firmware's side: its data, its errors, and the functions that guests import.

use super::caller::{Caller, serve};
use super::processor::Processor;
use super::values::{self, Value, Values, for_tuples};
use crate::trap::Trap;
use crate::types::FunctionType;
use core::fmt;
use core::marker::PhantomData;

/// The firmware's own data for a plug-in, and what it offers one.
pub trait Host: Sized {
    /// Why a call failed: an error of an import, or a trap. [`Trap`] itself will do.
    type Error: From<Trap>;

    /// The function that a module may import by these two names.
    fn import(module: &str, name: &str) -> Option<HostFunction<Self>>;

    /// Whether the guest must stop, with [`Trap::Stopped`]. An interrupt handler can set a flag that
    /// this reads. It is asked after each import, and at least every 1,024 units of
    /// [fuel](super::Settings::fuel).
    fn should_stop(&self) -> bool {
        false
    }
}

/// What generated code calls, with the running call's `Frame` and a slot for each value. It says
/// whether the guest may go on.
pub(super) type Handler = unsafe fn(*const (), Processor<'_>, &mut [u64]) -> bool;

/// A Rust function that a guest can import.
///
/// It takes a `&mut Caller<T>` and up to twelve [`Value`]s, and returns a `Result` of [`Values`]. A
/// closure must capture nothing: what it needs belongs in [`Caller::data`].
pub struct HostFunction<T> {
    /// `None` stands for any parameters, and one `i32` result.
    pub(super) ty: Option<FunctionType<'static>>,
    pub(super) handler: Handler,
    host: PhantomData<fn(&mut T)>,
}

impl<T: Host> HostFunction<T> {
    /// The import that calls `function`.
    pub fn new<P: Values, R: Values, F: Blocking<T, P, R>>(function: F) -> Self {
        Self::typed::<P, R, F>(function, |frame, processor, slots| {
            let body = |caller: &mut Caller<'_, T>| {
                // SAFETY: `typed` was given one.
                let results = unsafe { conjure::<F>() }.call(caller, values::load(slots))?;
                values::store(results, slots);
                Ok(())
            };
            // SAFETY: only a `Plugin<T>` links this, and its frames are for a `T`.
            unsafe { serve(frame, processor, body) }
        })
    }

    /// The import that awaits `function`. While that is pending the guest is paused, which only
    /// [`Plugin::call_async`](super::Plugin::call_async) can do.
    pub fn asynchronous<P: Values, R: Values, F: Awaiting<T, P, R>>(function: F) -> Self {
        Self::typed::<P, R, F>(function, |frame, processor, slots| {
            let body = |caller: &mut Caller<'_, T>| {
                // SAFETY: `typed` was given one.
                let (function, link) = (unsafe { conjure::<F>() }, caller.link());
                let results = super::pause::wait(link, function.call(caller, values::load(slots)));
                values::store(results.map_err(|trap| caller.halt(trap))??, slots);
                Ok(())
            };
            // SAFETY: as in `new`.
            unsafe { serve(frame, processor, body) }
        })
    }

    /// One that takes anything, and returns the `i32` `RESULT`.
    pub(crate) fn constant<const RESULT: u32>() -> Self {
        let handler: Handler = |frame, processor, slots| {
            values::store(RESULT, slots);
            // SAFETY: as in `new`.
            unsafe { serve(frame, processor, |_: &mut Caller<'_, T>| Ok(())) }
        };
        Self { ty: None, handler, host: PhantomData }
    }

    fn typed<P: Values, R: Values, F: Copy>(_: F, handler: Handler) -> Self {
        const {
            assert!(
                size_of::<F>() == 0,
                "an import is a function, or a closure that captures nothing"
            )
        };
        Self { ty: Some(values::type_of::<P, R>()), handler, host: PhantomData }
    }
}

/// # Safety
/// `F` must have no size, and a value of it must have existed.
unsafe fn conjure<F: Copy>() -> F {
    // SAFETY: a copy of a value that has no bytes.
    unsafe { core::mem::zeroed() }
}

impl<T> fmt::Debug for HostFunction<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostFunction").field("ty", &self.ty).finish_non_exhaustive()
    }
}

/// The functions that [`HostFunction::new`] takes.
pub trait Blocking<T: Host, P, R>: Copy + Send + 'static {
    #[doc(hidden)]
    fn call(self, caller: &mut Caller<'_, T>, arguments: P) -> Result<R, T::Error>;
}

/// The functions that [`HostFunction::asynchronous`] takes.
pub trait Awaiting<T: Host, P, R>: Copy + Send + 'static {
    #[doc(hidden)]
    fn call(
        self,
        caller: &mut Caller<'_, T>,
        arguments: P,
    ) -> impl Future<Output = Result<R, T::Error>>;
}

macro_rules! functions {
    ($count:literal $(, $name:ident $index:tt)*) => {
        impl<T: Host, R, F, $($name: Value),*> Blocking<T, ($($name,)*), R> for F
        where
            F: Fn(&mut Caller<'_, T>, $($name),*) -> Result<R, T::Error> + Copy + Send + 'static,
        {
            #[inline(always)]
            fn call(self, caller: &mut Caller<'_, T>, _all: ($($name,)*)) -> Result<R, T::Error> {
                self(caller, $(_all.$index),*)
            }
        }

        impl<T: Host, R, F, $($name: Value),*> Awaiting<T, ($($name,)*), R> for F
        where
            F: AsyncFn(&mut Caller<'_, T>, $($name),*) -> Result<R, T::Error> + Copy + Send + 'static,
        {
            async fn call(self, caller: &mut Caller<'_, T>, _all: ($($name,)*)) -> Result<R, T::Error> {
                self(caller, $(_all.$index),*).await
            }
        }
    };
}
for_tuples!(functions);
