//! Running a call on a stack of its own, which it can leave and come back to.

use crate::trap::Trap;
use core::cell::Cell;
use core::future::poll_fn;
use core::mem::ManuallyDrop;
use core::pin::pin;
use core::ptr::NonNull;
use core::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

const ALIGNMENT: usize = 16;
/// For the frames between the top of the stack and the guest's first check.
const ENTRY_BYTES: usize = 512;
/// A guest may pass its limit by 256 bytes, and the careful path takes 512 more.
const LEAST_RESERVE: usize = 1024;

/// A stack on which a guest can be paused. It serves one call at a time, of any plug-in.
///
/// Its bytes are lent for good because a paused call that is leaked keeps its frames there. Any
/// later call on that stack is [`Trap::StackOverflow`].
pub struct Stack {
    bytes: NonNull<[u8]>,
    reserve: usize,
    is_taken: bool,
}

impl Stack {
    /// A stack in `bytes`, whose last 2 KiB are [reserved](Self::reserve).
    pub fn new(bytes: &'static mut [u8]) -> Self {
        Self { bytes: bytes.into(), reserve: 2 * LEAST_RESERVE, is_taken: false }
    }

    /// Keeps the guest out of so many bytes, and at least 1 KiB. Imports, with their futures, and
    /// interrupt handlers run on this stack too. Nothing checks them, so these must be enough.
    #[must_use]
    pub fn reserve(mut self, bytes: usize) -> Self {
        self.reserve = bytes.max(LEAST_RESERVE);
        self
    }

    /// Runs `body` here, with its link and its stack limit, unless there is no room.
    pub(super) async fn run(&mut self, body: &mut dyn FnMut(&Link, usize)) {
        if self.is_taken || self.bytes.len() < self.reserve.saturating_add(ENTRY_BYTES) {
            return;
        }
        let bottom = self.bytes.cast::<u8>().as_ptr();
        let limit = bottom.addr().wrapping_add(self.reserve);
        let top = bottom.wrapping_add(self.bytes.len()).map_addr(|end| end & !(ALIGNMENT - 1));
        let mut body = |link: &Link| body(link, limit);
        let mut body: Body<'_> = &mut body;
        let link = Link {
            other_side: Cell::new(top),
            body: (&raw mut body).cast(),
            waker: Cell::new(Waker::noop()),
            phase: Cell::new(Phase::Running),
        };
        // SAFETY: nothing else is on the stack, and it is long enough.
        unsafe { switch::prepare(&link) };
        self.is_taken = true;
        // It is dropped before the link and the body, which stay where they are in this future.
        let call = Unfinished { link: &link, is_taken: &mut self.is_taken };
        poll_fn(|context| {
            // SAFETY: the body has not returned, or this would have been ready.
            unsafe { call.link.resume(context.waker()) };
            if call.link.phase.get() == Phase::Done { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

impl core::fmt::Debug for Stack {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Stack").field("bytes", &self.bytes.len()).finish_non_exhaustive()
    }
}

/// Lets a paused call unwind, so that what its imports hold is dropped.
struct Unfinished<'u> {
    link: &'u Link,
    is_taken: &'u mut bool,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if self.link.phase.get() == Phase::Running {
            self.link.phase.set(Phase::Cancelled);
            // SAFETY: the body has not returned. It cannot pause again, so now it does.
            unsafe { self.link.resume(Waker::noop()) };
        }
        *self.is_taken = false;
    }
}

type Body<'b> = &'b mut dyn FnMut(&Link);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    Cancelled,
    Done,
}

/// What a future shares with the call that it runs.
#[repr(C)]
pub(super) struct Link {
    /// The stack pointer of the side that is not running. The switch finds it first.
    other_side: Cell<*mut u8>,
    /// A [`Body`].
    body: *mut (),
    /// That of the present poll.
    waker: Cell<*const Waker>,
    phase: Cell<Phase>,
}

impl Link {
    /// # Safety
    /// It must be called from outside the body, which must not have returned.
    unsafe fn resume(&self, waker: &Waker) {
        self.waker.set(waker);
        // SAFETY: the caller's promise.
        unsafe { switch::resume(self) };
    }

    /// # Safety
    /// It must be called once, under [`resume`](Self::resume).
    unsafe fn run_body(&self) {
        // SAFETY: the future keeps the body until this has returned, and does not use it.
        unsafe { (*self.body.cast::<Body<'_>>())(self) };
        self.phase.set(Phase::Done);
    }

    /// The waker of the present poll, which is good until the next pause.
    fn present_waker(&self) -> &Waker {
        // SAFETY: only the body has a link, and it runs only while `resume` borrows the waker.
        unsafe { &*self.waker.get() }
    }

    /// Does `work` with a waker that stands for the present one, however often `work` pauses.
    fn with_waker<R>(&self, work: impl FnOnce(&Waker) -> R) -> R {
        static FORWARDING: RawWakerVTable = RawWakerVTable::new(clone, wake, wake, |_| ());
        unsafe fn clone(link: *const ()) -> RawWaker {
            // SAFETY: it is the link, which outlives `work`.
            let own = ManuallyDrop::new(unsafe { &*link.cast::<Link>() }.present_waker().clone());
            RawWaker::new(own.data(), own.vtable())
        }
        unsafe fn wake(link: *const ()) {
            // SAFETY: as above.
            unsafe { &*link.cast::<Link>() }.present_waker().wake_by_ref();
        }
        // SAFETY: only a borrow of it gets out, and its clones are those of a real waker.
        work(&unsafe { Waker::new(core::ptr::from_ref(self).cast(), &FORWARDING) })
    }

    fn pause(&self) -> Result<(), Trap> {
        if self.phase.get() == Phase::Running {
            // SAFETY: only the body has a link, so the other side is in `resume`.
            unsafe { switch::pause(self) };
        }
        if self.phase.get() == Phase::Running { Ok(()) } else { Err(Trap::Stopped) }
    }

    /// Pauses, and asks to be polled again after the other tasks.
    pub(super) fn take_turns(&self) -> Result<(), Trap> {
        self.present_waker().wake_by_ref();
        self.pause()
    }
}

/// Pauses for as long as `future` is pending.
pub(super) fn wait<F: Future>(link: Option<&Link>, future: F) -> Result<F::Output, Trap> {
    let mut future = pin!(future);
    loop {
        let mut poll = |waker: &Waker| future.as_mut().poll(&mut Context::from_waker(waker));
        let polled = match link {
            Some(link) => link.with_waker(poll),
            None => poll(Waker::noop()),
        };
        match polled {
            Poll::Ready(output) => return Ok(output),
            Poll::Pending => link.ok_or(Trap::CannotPause)?.pause()?,
        }
    }
}

#[cfg(all(any(target_arch = "riscv32", target_arch = "riscv64"), not(feature = "emulator")))]
#[path = "switch.rs"]
mod switch;

/// The emulator's frames are the PC's, so the body runs to its end in the first poll.
#[cfg(not(all(any(target_arch = "riscv32", target_arch = "riscv64"), not(feature = "emulator"))))]
mod switch {
    use super::Link;

    pub(super) unsafe fn prepare(_: &Link) {}

    pub(super) unsafe fn resume(link: &Link) {
        // SAFETY: the body returns before there can be another call of this.
        unsafe { link.run_body() }
    }

    pub(super) unsafe fn pause(_: &Link) {}
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::*;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU32, Ordering};

    #[derive(Default)]
    struct Wakes(AtomicU32);

    impl std::task::Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }

    /// An import's future may call the guest, which pauses and comes back in a later poll.
    #[test]
    fn a_future_wakes_the_present_poll_and_not_the_one_that_it_began_in() {
        let counts = [(); 2].map(|()| Arc::new(Wakes::default()));
        let [earlier, later] = counts.clone().map(Waker::from);
        let link = Link {
            other_side: Cell::new(core::ptr::null_mut()),
            body: core::ptr::null_mut(),
            waker: Cell::new(&raw const earlier),
            phase: Cell::new(Phase::Running),
        };
        let future = poll_fn(|context| {
            link.waker.set(&raw const later);
            context.waker().wake_by_ref();
            Poll::Ready(context.waker().clone())
        });
        wait(Some(&link), future).unwrap().wake();
        assert_eq!(counts.map(|it| it.0.load(Ordering::Relaxed)), [0, 2]);
    }
}
