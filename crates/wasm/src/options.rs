//! Choices for one instantiation.

use crate::imports::{Extern, Import};
use crate::link::Imports;
use crate::module::Module;
use crate::window::Window;
use core::fmt;
use rvjit::Address;

/// How to compile a module, and what to link it to.
#[derive(Clone, Copy)]
#[must_use]
pub struct Options<'h> {
    pub(crate) checked: bool,
    pub(crate) fuel: Option<u32>,
    pub(crate) positions: bool,
    pub(crate) imports: Option<Imports<'h>>,
    pub(crate) module_address: Option<Address>,
    pub(crate) window: Option<Window>,
}

impl<'h> Options<'h> {
    /// Checked, with no fuel and no imports.
    pub const fn new() -> Self {
        Self {
            checked: true,
            fuel: None,
            positions: false,
            imports: None,
            module_address: None,
            window: None,
        }
    }

    /// Whether to check memory bounds and the depth of the stack. Without the checks a guest can
    /// overwrite anything, so turn them off only for code that you trust as you do the firmware.
    pub const fn checked(mut self, checked: bool) -> Self {
        self.checked = checked;
        self
    }

    /// Makes each call, each loop iteration and each 32 bytes that are filled, copied or grown use
    /// one unit of fuel, starting with `units` (at most `i32::MAX`).
    /// [`Instance::set_fuel`](crate::Instance::set_fuel) refills it.
    pub const fn fuel(mut self, units: u32) -> Self {
        self.fuel = Some(units);
        self
    }

    /// Gives the compiler the module offset of each instruction that can trap or call, for the
    /// address map that [`rvjit::Config::track_positions`] keeps.
    pub const fn positions(mut self, positions: bool) -> Self {
        self.positions = positions;
        self
    }

    /// Asks `resolve` for each import. `None` refuses the module.
    #[inline(always)]
    pub const fn imports(
        mut self,
        resolve: &'h (dyn Fn(&Import<'_>) -> Option<Extern<'h>> + 'h),
    ) -> Self {
        self.imports = Some(Imports::new(resolve));
        self
    }

    /// Where generated code finds the module's bytes, which `memory.init` reads. On RISC-V the
    /// default is where they are now.
    pub const fn module_address(mut self, address: Address) -> Self {
        self.module_address = Some(address);
        self
    }

    /// Lets the lent memory be only a part of what the module declares: the guest's addresses from
    /// `start` on. An access outside it is [`Trap::OutsideWindow`](crate::Trap::OutsideWindow), and
    /// the memory grows only within it. `start` is a multiple of eight, and best of 1,024;
    /// [`Module::window_start`] suggests one.
    #[inline(always)]
    pub const fn window(mut self, start: u32) -> Self {
        self.window = Some(Window::new(start));
        self
    }

    /// Where generated code finds the bytes of `module`.
    pub(crate) fn place_of(&self, module: &Module<'_>) -> Option<Address> {
        let on_device = cfg!(any(target_arch = "riscv32", target_arch = "riscv64"));
        self.module_address.or(on_device.then(|| Address::of(module.bytes.as_ptr())))
    }

    pub(crate) fn window_start(&self) -> Option<u32> {
        self.window.map(|window| window.start)
    }

    /// The same without the ways to anything that compiles: no imports, and only a window's layout.
    #[inline(always)]
    pub(crate) fn without_compiler(&self) -> Options<'static> {
        let Self { checked, fuel, positions, module_address, window, .. } = *self;
        let window = window.map(Window::without_compiler);
        Options { checked, fuel, positions, imports: None, module_address, window }
    }
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("checked", &self.checked)
            .field("fuel", &self.fuel)
            .field("positions", &self.positions)
            .field("module_address", &self.module_address)
            .field("window", &self.window_start())
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Options<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Options {{ checked: {}, fuel: {}, .. }}", self.checked, self.fuel);
    }
}
