//! Host memory that guest code reads and writes in place.

use std::ops::DerefMut;

type Bytes = Box<dyn DerefMut<Target = [u8]>>;

/// Each loan with its guest address, in order of address.
#[derive(Default)]
pub(crate) struct Loans(Vec<(u64, Bytes)>);

impl Loans {
    /// `base` is above every other loan.
    pub fn add(&mut self, base: u64, bytes: Bytes) {
        self.0.push((base, bytes));
    }

    /// Ends the loan at `base`, and gives its size.
    pub fn end(&mut self, base: u64) -> Option<u64> {
        let (index, _) = self.nearest(base).filter(|&(_, offset)| offset == 0)?;
        Some(self.0.remove(index).1.len() as u64)
    }

    /// The address and size of each.
    pub fn spans(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().map(|(base, bytes)| (*base, bytes.len() as u64))
    }

    /// The last loan that starts at or below `address`, and the offset from its start.
    fn nearest(&self, address: u64) -> Option<(usize, usize)> {
        let index = self.0.partition_point(|&(base, _)| base <= address).checked_sub(1)?;
        Some((index, usize::try_from(address - self.0[index].0).ok()?))
    }

    #[cold]
    pub fn read(&self, address: u64, size: usize) -> Option<&[u8]> {
        let (index, offset) = self.nearest(address)?;
        self.0[index].1.get(offset..)?.get(..size)
    }

    #[cold]
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        let (index, offset) = self.nearest(address)?;
        self.0[index].1.get_mut(offset..)?.get_mut(..bytes.len())?.copy_from_slice(bytes);
        Some(())
    }
}
