//! Memory that the caller lends to an instance.

use crate::error::Error;
use rvjit::Address;

/// Bytes to fill in now, and the address at which generated code will find them.
///
/// The address must be a multiple of eight. The borrow ends with instantiation, but the bytes
/// belong to the guest for as long as you call it.
#[derive(Debug)]
pub struct Region<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) address: Address,
}

impl<'a> Region<'a> {
    /// Bytes that will be at `address` when the code runs, as on an emulator or another core.
    pub fn new(bytes: &'a mut [u8], address: Address) -> Self {
        Self { bytes, address }
    }

    /// Bytes that stay where they are, for code that runs on this core.
    pub fn native(bytes: &'a mut [u8]) -> Self {
        Self { address: Address::of(bytes.as_mut_ptr()), bytes }
    }

    fn is_aligned(&self) -> bool {
        self.bytes.is_empty() || self.address.get().is_multiple_of(8)
    }
}

pub(crate) fn check_alignment(memory: &Region<'_>, state: &Region<'_>) -> Result<(), Error> {
    (memory.is_aligned() && state.is_aligned()).then_some(()).ok_or(Error::MisalignedRegion)
}

#[cfg(feature = "defmt")]
impl defmt::Format for Region<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Region({} bytes at {})", self.bytes.len(), self.address);
    }
}

/// Clears `bytes` with about one instruction a word. Rust's `memset` takes three, which for a
/// 64 KiB page is more than it takes to compile a small module.
pub(crate) fn clear(bytes: &mut [u8]) {
    // SAFETY: any bytes are valid words, and any words are valid bytes.
    let (head, blocks, tail) = unsafe { bytes.align_to_mut::<[u32; 64]>() };
    head.fill(0);
    tail.fill(0);
    // Hiding the zero keeps the stores from turning back into a call of `memset`. It also puts the
    // zero in a register that compressed stores can name.
    let zero = core::hint::black_box(0);
    for block in blocks {
        macro_rules! clear_words {
            ($($index:literal)*) => {$(block[$index] = zero;)*};
        }
        clear_words!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        clear_words!(16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        clear_words!(32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47);
        clear_words!(48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63);
    }
}
