//! What firmware gets when generated code takes a side exit, and the table that it comes from.
//!
//! The table is halfwords: the exit's number, how many words it has, and where each of them is.

use crate::Address;

/// The low bits of a halfword that says where a word is. Above them is its distance in words from
/// the saved registers, or a constant. A longer one of either is in the next two halfwords.
pub(super) const IN_MEMORY: u32 = 0;
pub(super) const SHORT: u32 = 1;
pub(super) const LONG: u32 = 2;
pub(super) const FAR: u32 = 3;
pub(super) const KIND_BITS: u32 = 2;

/// The argument of a [handler of side exits](crate::Builder::handle_side_exits). In C it is two
/// pointers. It is good until the handler returns.
#[derive(Debug)]
#[repr(C)]
pub struct SideExit {
    table: usize,
    registers: usize,
}

impl SideExit {
    /// The number that the front end gave the exit.
    pub fn number(&self) -> u16 {
        self.read().0
    }

    /// The exit's values in their order, in 32-bit words. One of 64 bits has its low word first.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> {
        self.read().1
    }

    fn read(&self) -> (u16, impl ExactSizeIterator<Item = u32>) {
        let load = |address: Address| {
            // SAFETY: only generated code makes a `SideExit`, whose table names words of its own frame.
            unsafe {
                core::ptr::with_exposed_provenance::<u32>(address.get() as usize).read_volatile()
            }
        };
        SideExit::decode(Address::new(self.table as u64), Address::new(self.registers as u64), load)
    }

    /// The number and the words of an exit on another core, such as an emulated one, from the two
    /// arguments of its handler. `load` reads an aligned word of that core's memory.
    pub fn decode(
        mut table: Address,
        registers: Address,
        load: impl Fn(Address) -> u32 + Copy,
    ) -> (u16, impl ExactSizeIterator<Item = u32>) {
        // Some cores read their code only in aligned words.
        let mut next = move || {
            let at = table.get();
            table = table.plus(2);
            (load(Address::new(at & !3)) >> (8 * (at & 2))) as u16
        };
        let (number, count) = (next(), next());
        let words = (0..count).map(move |_| {
            let place = next();
            match u32::from(place) % (1 << KIND_BITS) {
                IN_MEMORY => load(registers.plus(usize::from(place >> KIND_BITS) << 2)),
                SHORT => (place as i16 >> KIND_BITS) as u32,
                kind => {
                    let long = u32::from(next()) | u32::from(next()) << 16;
                    if kind == LONG { long } else { load(registers.plus((long as usize) << 2)) }
                }
            }
        });
        (number, words)
    }
}
