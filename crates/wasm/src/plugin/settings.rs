//! Choices for one plug-in.

use crate::options::Options;
use crate::window::Window;
use core::fmt;

/// How to compile and run a [`Plugin`](super::Plugin).
#[derive(Clone, Copy)]
#[must_use]
pub struct Settings {
    pub(super) fuel: Option<u32>,
    pub(super) stack_bytes: usize,
    pub(super) backtraces: bool,
    window: Option<Window>,
}

impl Settings {
    /// No fuel, 4 KiB of stack, and backtraces.
    pub const fn new() -> Self {
        Self { fuel: None, stack_bytes: 4096, backtraces: true, window: None }
    }

    /// Gives each call so many `units`, counted as for [`Options::fuel`]. When they are used up, a
    /// plain call traps and an asynchronous one pauses.
    pub const fn fuel(mut self, units: u32) -> Self {
        self.fuel = Some(units);
        self
    }

    /// How much of the present stack the guest may take in a plain call. Leave 1 KiB below that,
    /// besides what imports and interrupt handlers need.
    pub const fn stack_bytes(mut self, bytes: usize) -> Self {
        self.stack_bytes = bytes;
        self
    }

    /// Whether the guest notes each call that it makes, so that a backtrace has more than the
    /// function that trapped.
    pub const fn backtraces(mut self, backtraces: bool) -> Self {
        self.backtraces = backtraces;
        self
    }

    /// Backs only a part of the guest's memory, as [`Options::window`] does.
    #[inline(always)]
    pub const fn window(mut self, start: u32) -> Self {
        self.window = Some(Window::new(start));
        self
    }

    pub(super) fn options(&self) -> Options<'static> {
        Options { fuel: self.fuel, window: self.window, ..Options::new() }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("fuel", &self.fuel).finish_non_exhaustive()
    }
}
