//! Looking at finished code: listings, and the way back from an address to the source.

use core::fmt;

use super::Jit;
use crate::isa::{Disassembly, decode};
use crate::link::{Flags, FunctionId, position_at};
use crate::{Address, Target};

/// What the code at an address was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Origin {
    /// The function that the address is in.
    pub function: FunctionId,
    /// The address's distance in bytes from the function's start.
    pub offset: usize,
    /// The front end's [position](crate::Builder::position), if the configuration tracks them.
    pub position: Option<u32>,
}

/// A function's instructions, to print with `Display` or defmt.
#[derive(Clone, Copy, Debug)]
pub struct Listing<'j> {
    bytes: &'j [u8],
    address: Address,
    target: &'j Target,
}

impl<'j> Listing<'j> {
    /// The machine code.
    pub fn bytes(&self) -> &'j [u8] {
        self.bytes
    }

    /// The address of the first instruction.
    pub fn address(&self) -> Address {
        self.address
    }
}

/// One line for each instruction, after its address. A branch is followed by its destination.
impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rest, mut address) = (self.bytes, self.address);
        while let Some(instruction) = decode(rest, self.target) {
            write!(f, "{:08x}  {instruction}", address.get())?;
            if let Some(offset) = instruction.branch_offset() {
                write!(f, "  # {:08x}", address.get().wrapping_add_signed(offset.into()))?;
            }
            f.write_str("\n")?;
            rest = rest.get(instruction.size()..).unwrap_or_default();
            address = address.plus(instruction.size());
        }
        Disassembly::new(rest, self.target).fmt(f)
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Listing<'_> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::Display2Format(self).format(f);
    }
}

impl Jit<'_> {
    /// Every function, defined or not, in the order of declaration.
    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        let next = |&(_, row): &(_, usize)| self.table.function_from(row.wrapping_add(1));
        core::iter::successors(self.table.function_from(0), next).map(|(id, _)| id)
    }

    /// The present definition of a function.
    pub fn listing(&self, id: FunctionId) -> Option<Listing<'_>> {
        let row = self.table.row(id).ok().filter(|row| row.has(Flags::DEFINED))?;
        let address = row.body.start.address(self.totals.origin)?;
        let bytes = self.memory.code_at(address, row.body.len())?;
        Some(Listing { bytes, address, target: self.config.target() })
    }

    /// Finds where a trap came from. A [trap's address](crate::Trap::address), like a return
    /// address, is that of the instruction after it.
    pub fn trap_origin(&self, address: Address) -> Option<Origin> {
        self.origin(Address::new(address.get().wrapping_sub(1)))
    }

    /// Finds the function that holds `address`, such as an exception's, in its present definition
    /// or in one that it replaced.
    pub fn origin(&self, address: Address) -> Option<Origin> {
        self.table.functions().find_map(|(function, _, row)| {
            self.bodies(*row).find_map(|body| {
                let start = body.start.address(self.totals.origin)?;
                let offset = address.offset_from(start).filter(|&at| at < body.len())?;
                Some(Origin { function, offset, position: self.position(start, offset) })
            })
        })
    }

    fn position(&self, function: Address, offset: usize) -> Option<u32> {
        let start = function.offset_from(self.memory.start())?;
        self.config.tracks_positions().then(|| position_at(self.memory.code(), start, offset))?
    }
}
