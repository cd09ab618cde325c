//! What the firmware offers to a program, and how the program is compiled.

use core::fmt;

use rvjit::{Address, Signature, Type};

use crate::Caller;

/// A helper function. It receives `r1` to `r5` and returns `r0`.
pub type HelperFn = extern "C" fn(&mut Caller, u64, u64, u64, u64, u64) -> u64;

/// A firmware function that programs may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Helper {
    pub(crate) id: u32,
    pub(crate) by_btf_id: bool,
    pub(crate) address: Address,
    pub(crate) name: Option<&'static str>,
    pub(crate) is_standard: bool,
}

impl Helper {
    /// The signature of a [`HelperFn`].
    pub const SIGNATURE: Signature<'static> = Signature::new(
        &[Type::Ptr, Type::I64, Type::I64, Type::I64, Type::I64, Type::I64],
        &[Type::I64],
    );

    /// Helper number `id`, for code that runs on this core.
    pub fn new(id: u32, function: HelperFn) -> Self {
        Self::at(id, Address::of(function as *const ()))
    }

    /// Helper number `id`, which is at `address` on the core that will run the code.
    pub const fn at(id: u32, address: Address) -> Self {
        Helper { id, by_btf_id: false, address, name: None, is_standard: false }
    }

    /// Lets an object file also call it as an `extern` function of this name.
    #[must_use]
    pub const fn named(self, name: &'static str) -> Self {
        Helper { name: Some(name), ..self }
    }

    /// Makes the number a BTF id, which a different form of `call` uses.
    #[must_use]
    pub const fn by_btf_id(self) -> Self {
        Helper { by_btf_id: true, ..self }
    }

    /// What a program gets as the address of the `extern` function, and can give to `callx`. It is
    /// never null, and no real address.
    pub(crate) const fn pointer(position: usize) -> u64 {
        u64::MAX - position as u64
    }
}

/// Something of the platform's whose 64-bit handle or address a program can load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Object {
    /// The map with this file descriptor.
    MapByFd(u32),
    /// The first value of the map with this file descriptor.
    MapValueByFd(u32),
    /// The platform variable with this id.
    Variable(u32),
    /// The instruction with this index, as a helper would take it for a callback.
    Code(u32),
    /// The map with this index.
    MapByIndex(u32),
    /// The first value of the map with this index.
    MapValueByIndex(u32),
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MapByFd(fd) => write!(f, "map with descriptor {fd}"),
            Self::MapValueByFd(fd) => write!(f, "value of the map with descriptor {fd}"),
            Self::Variable(id) => write!(f, "variable {id}"),
            Self::Code(index) => write!(f, "address for instruction {index}"),
            Self::MapByIndex(index) => write!(f, "map with index {index}"),
            Self::MapValueByIndex(index) => write!(f, "value of the map with index {index}"),
        }
    }
}

/// How to compile a program.
#[derive(Clone, Copy)]
#[must_use]
pub struct Options<'a> {
    pub(crate) helpers: &'a [Helper],
    pub(crate) objects: Option<&'a dyn Fn(Object) -> Option<u64>>,
    pub(crate) bounds_checks: bool,
    pub(crate) fuel: bool,
    pub(crate) call_depth: u8,
}

impl<'a> Options<'a> {
    /// Bounds checks and fuel, eight frames, and no helpers or objects.
    pub const fn new() -> Self {
        Options { helpers: &[], objects: None, bounds_checks: true, fuel: true, call_depth: 8 }
    }

    /// The helpers that the program may call. Of two with one number, the first counts, and any of
    /// them counts before a [`StandardHelper`](crate::StandardHelper).
    pub const fn helpers(self, helpers: &'a [Helper]) -> Self {
        Options { helpers, ..self }
    }

    /// Gives the value of each map, variable or code address that the program loads. For one that
    /// it will read or write, give an address in a granted [`Region`](crate::Region).
    pub const fn objects(self, resolve: &'a dyn Fn(Object) -> Option<u64>) -> Self {
        Options { objects: Some(resolve), ..self }
    }

    /// Whether memory accesses are checked. Turn this off only for programs that you trust.
    pub const fn bounds_checks(self, bounds_checks: bool) -> Self {
        Options { bounds_checks, ..self }
    }

    /// Whether loops and local calls use [fuel](crate::Context::set_fuel).
    pub const fn fuel(self, fuel: bool) -> Self {
        Options { fuel, ..self }
    }

    /// How many frames a program with local calls may have at once, the first included.
    pub const fn call_depth(self, frames: u8) -> Self {
        Options { call_depth: if frames == 0 { 1 } else { frames }, ..self }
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
            .field("helpers", &self.helpers)
            .field("bounds_checks", &self.bounds_checks)
            .field("fuel", &self.fuel)
            .field("call_depth", &self.call_depth)
            .finish_non_exhaustive()
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Options<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        let Options { helpers, bounds_checks, fuel, call_depth, .. } = self;
        defmt::write!(
            f,
            "{}, checks {}, fuel {}, {} frames",
            helpers,
            bounds_checks,
            fuel,
            call_depth
        );
    }
}
