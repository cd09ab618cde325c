//! Addresses as the core that runs the code sees them.

use core::fmt;

#[cfg(not(feature = "rv64"))]
type Bits = u32;
#[cfg(feature = "rv64")]
type Bits = u64;

/// An address on the core that runs the code, which need not be the one that compiles it.
///
/// It holds 32 bits, or 64 with the Cargo feature `rv64`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(Bits);

// One of the two widths makes each cast a no-op.
#[allow(clippy::unnecessary_cast)]
impl Address {
    /// The highest address.
    pub const MAX: Address = Address(Bits::MAX);

    /// The address `value`, wrapped to the width of an address.
    pub const fn new(value: u64) -> Address {
        Address(value as Bits)
    }

    /// The address of `pointer` on this core.
    pub fn of<T>(pointer: *const T) -> Address {
        Address(pointer.expose_provenance() as Bits)
    }

    /// The address as a number.
    pub const fn get(self) -> u64 {
        self.0 as u64
    }

    /// The address as a pointer on this core.
    pub const fn as_ptr(self) -> *const u8 {
        core::ptr::with_exposed_provenance(self.0 as usize)
    }

    /// The address `bytes` further on, wrapping.
    #[must_use]
    pub const fn plus(self, bytes: usize) -> Address {
        Address(self.0.wrapping_add(bytes as Bits))
    }

    /// How many bytes this address lies after `start`, unless it lies before.
    pub fn offset_from(self, start: Address) -> Option<usize> {
        usize::try_from(self.0.checked_sub(start.0)?).ok()
    }
}

impl From<u64> for Address {
    fn from(value: u64) -> Address {
        Address::new(value)
    }
}

impl From<Address> for u64 {
    fn from(address: Address) -> u64 {
        address.get()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Address {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "{:#x}", self.0);
    }
}
