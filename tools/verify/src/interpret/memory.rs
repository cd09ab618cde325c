//! The interpreter's memory, which refuses whatever the compiler is free to do differently.

use super::Undefined;

/// A value. The compiler chooses where slots and functions go, so their addresses stay symbolic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Bits(u64),
    /// An offset into one of [`Memory::slots`].
    Slot(usize, u64),
    Function(usize),
    Firmware(usize),
    TrapHandle,
    /// A result of a call that trapped.
    Unknown,
    /// A label of the function with this index.
    Label(usize, rvjit_ir::LabelId),
}

impl Cell {
    pub fn bits(self) -> Result<u64, Undefined> {
        match self {
            Self::Bits(bits) => Ok(bits),
            _ => Err(Undefined("the value of an address that the compiler chooses")),
        }
    }
}

/// One slot of one call. Only bytes that were stored are present.
pub struct SlotMemory {
    pub size: u64,
    pub align: u64,
    pub bytes: std::collections::BTreeMap<u64, u8>,
}

pub struct Memory<'a> {
    pub data_addresses: &'a [u64],
    pub data: Vec<Vec<u8>>,
    /// A slot whose function has returned has size zero.
    pub slots: Vec<SlotMemory>,
}

/// A checked access.
#[derive(Clone, Copy)]
pub struct Location {
    pub address: Cell,
    pub size: u64,
    pub aligned: bool,
}

impl Memory<'_> {
    pub fn load(&mut self, location: Location) -> Result<u64, Undefined> {
        let mut bytes = [0; 8];
        let wanted = &mut bytes[..location.size as usize];
        if let Cell::Slot(slot, offset) = location.address {
            let slot = self.slot(slot, offset, location)?;
            for (at, byte) in (offset..).zip(wanted) {
                *byte = *slot
                    .bytes
                    .get(&at)
                    .ok_or(Undefined("a load of slot bytes that were never stored"))?;
            }
        } else {
            wanted.copy_from_slice(self.data(location)?);
        }
        Ok(u64::from_le_bytes(bytes))
    }

    pub fn store(&mut self, location: Location, bits: u64) -> Result<(), Undefined> {
        let bytes = &bits.to_le_bytes()[..location.size as usize];
        if let Cell::Slot(slot, offset) = location.address {
            self.slot(slot, offset, location)?.bytes.extend((offset..).zip(bytes.iter().copied()));
        } else {
            self.data(location)?.copy_from_slice(bytes);
        }
        Ok(())
    }

    fn slot(
        &mut self,
        slot: usize,
        offset: u64,
        at: Location,
    ) -> Result<&mut SlotMemory, Undefined> {
        let slot = &mut self.slots[slot];
        if offset.saturating_add(at.size) > slot.size {
            return Err(Undefined("an access outside its slot"));
        }
        if at.aligned && (slot.align < at.size || !offset.is_multiple_of(at.size)) {
            return Err(Undefined("a false promise of alignment"));
        }
        Ok(slot)
    }

    fn data(&mut self, at: Location) -> Result<&mut [u8], Undefined> {
        let address = at.address.bits()?;
        if at.aligned && !address.is_multiple_of(at.size) {
            return Err(Undefined("a false promise of alignment"));
        }
        let mut pieces = self.data_addresses.iter().zip(&mut self.data);
        let found = pieces.find_map(|(&start, bytes)| {
            bytes.get_mut(address.checked_sub(start)? as usize..)?.get_mut(..at.size as usize)
        });
        found.ok_or(Undefined("an access outside all data"))
    }
}
