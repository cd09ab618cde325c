//! Code that outlives the compile: sealed into an image, kept in flash, and checked before use.
//!
//! An image is little-endian words:
//!
//! ```text
//! | magic | length | functions | checksum | fingerprint (2) | code ... | a row per function |
//! ```

use core::fmt;
use core::hash::{Hash, Hasher};

use super::{Entry, ExternFn, Jit, Pointer};
use crate::link::{Flags, FunctionId, LinkError, Offset};
use crate::{Address, CodeMemory, Config, Error};

const MAGIC: u32 = u32::from_le_bytes(*b"rvj1");
const WORD: usize = size_of::<u32>();
const HEADER_BYTES: usize = 6 * WORD;
/// A function's offset, then its shape with `MAY_TRAP` in a bit that shapes leave free.
const ROW_BYTES: usize = 2 * WORD;
const MAY_TRAP: u32 = 1;
/// The shape of a function that Rust cannot call, which no signature has.
const FOREIGN_SHAPE: u32 = 2;

/// Why an image was refused. In each case, compile it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum StoredError {
    /// The bytes don't start with an image, as in erased flash.
    NoImage,
    /// The image is cut short or changed.
    Damaged,
    /// It was made for another configuration, library version, run address or firmware.
    Stale,
}

impl fmt::Display for StoredError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoImage => "there is no stored code here; compile and store it",
            Self::Damaged => "the stored code is cut short or changed; compile it again",
            Self::Stale => {
                "the stored code is for another configuration, library version, address or \
                 firmware; compile it again"
            }
        })
    }
}

impl core::error::Error for StoredError {}

impl<'a> Jit<'a> {
    /// A `Jit` whose code can be [sealed](Self::seal) and stored.
    ///
    /// `firmware` lists every firmware function and variable that the code may use, apart from the
    /// library's routines. A compile that calls another, or passes another to
    /// [`Builder::address`](crate::Builder::address), fails.
    pub fn storable(
        config: Config,
        mut memory: CodeMemory<'a>,
        workspace: &'a mut [u8],
        firmware: &'a [Address],
    ) -> Result<Self, Error> {
        if memory.next_address() != memory.start() {
            return Err(LinkError::NotStorable.into());
        }
        // All ones, as in erased flash, until `seal`.
        memory.unused().0.get_mut(..HEADER_BYTES).ok_or(Error::CodeMemoryFull)?.fill(0xff);
        memory.commit(HEADER_BYTES);
        Ok(Jit { firmware: Some(firmware), ..Jit::new(config, memory, workspace) })
    }

    /// Finishes an image of all the code, to be placed at the code memory's run address and opened
    /// with [`StoredCode::open`]. Function ids stay the same.
    pub fn seal(&mut self) -> Result<&[u8], Error> {
        let firmware = self.firmware.ok_or(LinkError::NotStorable)?;
        self.check_complete()?;
        if let Some((id, _)) = self.rows().find(|(_, row)| row.has(Flags::LAZY)) {
            return Err(LinkError::OpenStub(id).into());
        }
        self.append_rows()?;
        let start = self.memory.start();
        let fingerprint = fingerprint(&self.config, start, firmware);
        let image = self.memory.code();
        let functions = self.totals.functions as u32;
        let header = [
            MAGIC,
            image.len() as u32,
            functions,
            checksum(image, functions),
            fingerprint as u32,
            (fingerprint >> 32) as u32,
        ];
        let patched = self.memory.patch(start, header.map(u32::to_le_bytes).as_flattened());
        patched.then(|| self.memory.code()).ok_or(LinkError::NotStorable.into())
    }

    fn append_rows(&mut self) -> Result<(), Error> {
        let any_traps = self.rows().any(|(_, row)| row.has(Flags::TRAPS));
        for index in 0..self.totals.functions {
            let row = *self.row(FunctionId::from_bits(index as u32))?;
            let may_trap = row.has(Flags::TRAPS) || any_traps && row.has(Flags::CALLS);
            let shape = if row.has(Flags::OWN_CONVENTION) { FOREIGN_SHAPE } else { row.shape().0 };
            let bits = u64::from(shape | u32::from(may_trap)) << 32 | u64::from(row.entrance().0);
            let room = self.memory.unused().0.as_chunks_mut::<ROW_BYTES>().0;
            *room.get_mut(index).ok_or(Error::CodeMemoryFull)? = bits.to_le_bytes();
        }
        self.memory.commit(self.totals.functions.wrapping_mul(ROW_BYTES));
        Ok(())
    }
}

/// An image from [`Jit::seal`] that is whole, and fits this firmware.
///
/// The checks catch accidents: an update, a move, a write cut short. They are no defence against
/// someone who can write to the flash.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct StoredCode<'a> {
    start: Address,
    rows: &'a [[u8; ROW_BYTES]],
    target: crate::Target,
}

impl<'a> StoredCode<'a> {
    /// Checks the image that `bytes` start with, and that runs at `start`. `config` and `firmware`
    /// are what this firmware would give [`Jit::storable`] today.
    pub fn open(
        bytes: &'a [u8],
        start: Address,
        config: &Config,
        firmware: &[Address],
    ) -> Result<Self, StoredError> {
        let header = bytes.as_chunks().0.first_chunk().ok_or(StoredError::NoImage)?;
        let [magic, len, functions, sum, low, high] = header.map(u32::from_le_bytes);
        if magic != MAGIC {
            return Err(StoredError::NoImage);
        }
        let image = bytes.get(..len as usize).ok_or(StoredError::Damaged)?;
        let rows_at = image.len().checked_sub((functions as usize).saturating_mul(ROW_BYTES));
        let rows = rows_at.and_then(|at| image.get(at..));
        let rows =
            rows.filter(|_| checksum(image, functions) == sum).ok_or(StoredError::Damaged)?;
        if u64::from(high) << 32 | u64::from(low) != fingerprint(config, start, firmware) {
            return Err(StoredError::Stale);
        }
        Ok(StoredCode { start, rows: rows.as_chunks().0, target: *config.target() })
    }

    /// The address at which to call a function.
    pub fn address(&self, id: FunctionId) -> Option<Address> {
        self.row(id).ok().map(|(address, _)| address)
    }

    /// A function of type `F` that cannot trap, to call directly.
    pub fn pointer<F: ExternFn>(&self, id: FunctionId) -> Result<Pointer<'a, F>, LinkError> {
        let (address, shape) = self.row(id)?;
        if shape & !MAY_TRAP != F::SIGNATURE.shape(&self.target).0 {
            return Err(LinkError::SignatureMismatch(id));
        }
        if shape & MAY_TRAP != 0 {
            return Err(LinkError::MayTrap(id));
        }
        Ok(Pointer::new(address))
    }

    /// The entry whose [id](Entry::id) was `thunk`. One from [`Jit::entry`] needs [`Entry::to`].
    pub fn entry(&self, thunk: FunctionId, value_count: usize) -> Result<Entry, LinkError> {
        Ok(Entry::new(thunk, self.row(thunk)?.0, value_count))
    }

    fn row(&self, id: FunctionId) -> Result<(Address, u32), LinkError> {
        let row = self.rows.get(id.to_bits() as usize).ok_or(LinkError::Unknown(id))?;
        let bits = u64::from_le_bytes(*row);
        let address = Offset(bits as u32).address(self.start).ok_or(LinkError::Undefined(id))?;
        Ok((address, (bits >> 32) as u32))
    }
}

fn checksum(image: &[u8], functions: u32) -> u32 {
    let mut hasher = Fnv::default();
    hasher.write_u32(functions);
    hasher.write(image.get(HEADER_BYTES..).unwrap_or_default());
    (hasher.0 ^ hasher.0 >> 32) as u32
}

fn fingerprint(config: &Config, start: Address, firmware: &[Address]) -> u64 {
    let mut hasher = Fnv::default();
    hasher.write(env!("CARGO_PKG_VERSION").as_bytes());
    config.hash(&mut hasher);
    for address in [start].iter().chain(firmware) {
        hasher.write_u64(address.get());
    }
    hasher.finish()
}

/// FNV-1a. Words and sizes are widened first, so that a host and a device agree.
struct Fnv(u64);

impl Default for Fnv {
    fn default() -> Self {
        Fnv(0xcbf2_9ce4_8422_2325)
    }
}

impl Hasher for Fnv {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_usize(&mut self, size: usize) {
        self.write_u64(size as u64);
    }
}
