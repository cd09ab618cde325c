//! Code that outlives the compile: sealed into an image, kept in flash, and checked before use.
//!
//! An image is little-endian words:
//!
//! ```text
//! | magic | length | functions | checksum | fingerprint (2) | code ... | a row per function |
//! ```

use core::fmt;
use core::hash::{Hash, Hasher};

use super::nesting::Nesting;
use super::{Entry, ExternFn, Jit, Pointer};
use crate::compiler::Typed;
use crate::link::{Flags, FunctionId, LinkError, Offset, Row, Shape, agrees};
use crate::{Address, CodeMemory, Config, Error};

const MAGIC: u32 = u32::from_le_bytes(*b"rvj1");
const WORD: usize = size_of::<u32>();
pub(super) const HEADER_BYTES: usize = 6 * WORD;
/// A function's number, its offset, then its shape above `MAY_TRAP`. The newest comes first.
const ROW_BYTES: usize = 3 * WORD;
const MAY_TRAP: u32 = 1;
/// Changes whenever an image of the same library version would mean something else.
const FORMAT: u32 = 3;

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

    /// The list that was given to [`storable`](Self::storable). A front end that builds sizes or
    /// options into the code has its users list those too, in the guise of addresses.
    pub fn firmware(&self) -> Option<&'a [Address]> {
        self.firmware
    }

    /// Finishes an image of all the code, to be placed at the code memory's run address and opened
    /// with [`StoredCode::open`]. Function ids stay the same.
    pub fn seal(&mut self) -> Result<&[u8], Error> {
        let firmware = self.firmware.ok_or(LinkError::NotStorable)?;
        self.take_back();
        self.check_complete()?;
        if self.memory.used() != self.memory.mark().bytes() {
            return Err(LinkError::NotStorable.into());
        }
        if let Some(id) = self.oldest(|row| row.has(Flags::LAZY)) {
            return Err(LinkError::OpenStub(id).into());
        }
        self.append_rows()?;
        let (start, image) = (self.memory.start(), self.memory.code());
        let functions = self.table.functions().count() as u32;
        let header = header(image.len(), functions, checksum(image), &self.config, start, firmware);
        let patched = self.memory.patch(start, header.as_flattened());
        // A hook that keeps a copy has not seen the padding between pieces, which the checksum covers.
        self.memory.publish_all();
        patched.then(|| self.memory.code()).ok_or(LinkError::NotStorable.into())
    }

    fn append_rows(&mut self) -> Result<(), Error> {
        let any_traps = self.table.rows().iter().any(|row| row.has(Flags::TRAPS));
        let (mut room, mut bytes) = (self.memory.unused().0.as_chunks_mut().0.iter_mut(), 0usize);
        for (id, _, row) in self.table.functions() {
            for word in stored_row(id, row, any_traps) {
                *room.next().ok_or(Error::CodeMemoryFull)? = word.to_le_bytes();
            }
            bytes = bytes.wrapping_add(ROW_BYTES);
        }
        self.memory.commit(bytes);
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
    image: &'a [u8],
    rows: &'a [[u8; ROW_BYTES]],
    config: Config,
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
        // Another release may make its checksum in another way.
        if u64::from(high) << 32 | u64::from(low) != fingerprint(config, start, firmware) {
            return Err(StoredError::Stale);
        }
        let image = bytes.get(..len as usize).ok_or(StoredError::Damaged)?;
        if checksum(image).finish(len, functions) != sum {
            return Err(StoredError::Damaged);
        }
        let rows_at = image.len().checked_sub((functions as usize).saturating_mul(ROW_BYTES));
        let rows = rows_at.and_then(|at| image.get(at..)).ok_or(StoredError::Damaged)?;
        Ok(StoredCode { start, image, rows: rows.as_chunks().0, config: *config })
    }

    /// The address at which to call a function.
    pub fn address(&self, id: FunctionId) -> Option<Address> {
        self.row(id).ok().map(|(address, _)| address)
    }

    /// A function of type `F` that cannot trap, to call directly.
    pub fn pointer<F: ExternFn>(&self, id: FunctionId) -> Result<Pointer<'a, F>, LinkError> {
        let (address, shape) = self.row(id)?;
        let signature = Typed(&F::SIGNATURE, &self.config);
        if !agrees(Shape::from_bits(shape >> 1), &signature, self.image, 0) {
            return Err(LinkError::SignatureMismatch(id));
        }
        if shape & MAY_TRAP != 0 {
            return Err(LinkError::MayTrap(id));
        }
        Ok(Pointer::new(address))
    }

    /// The entry whose [id](Entry::id) was `thunk`. One from [`Jit::entry`] needs [`Entry::to`].
    pub fn entry(&self, thunk: FunctionId, value_count: usize) -> Result<Entry, LinkError> {
        Ok(Entry::new(thunk, self.row(thunk)?.0, value_count, Nesting::default()))
    }

    fn row(&self, id: FunctionId) -> Result<(Address, u32), LinkError> {
        let words = |row: &[u8; ROW_BYTES]| {
            row.as_chunks().0.first_chunk().map_or([0; 3], |words| words.map(u32::from_le_bytes))
        };
        let found = self.rows.binary_search_by(|row| id.to_bits().cmp(&words(row)[0]));
        let row = found.ok().and_then(|at| self.rows.get(at)).ok_or(LinkError::Unknown(id))?;
        let [_, offset, shape] = words(row);
        Ok((Offset(offset).address(self.start).ok_or(LinkError::Undefined(id))?, shape))
    }
}

pub(super) fn stored_row(id: FunctionId, row: &Row, any_traps: bool) -> [u32; 3] {
    let may_trap =
        row.has(Flags::TRAPS) || !row.has(Flags::DEFINED) || any_traps && row.has(Flags::CALLS);
    [id.to_bits(), row.entrance().0, row.shape().to_bits() << 1 | u32::from(may_trap)]
}

pub(super) fn header(
    len: usize,
    functions: u32,
    checksum: Checksum,
    config: &Config,
    start: Address,
    firmware: &[Address],
) -> [[u8; WORD]; HEADER_BYTES / WORD] {
    let (len, fingerprint) = (len as u32, fingerprint(config, start, firmware));
    let sum = checksum.finish(len, functions);
    [MAGIC, len, functions, sum, fingerprint as u32, (fingerprint >> 32) as u32]
        .map(u32::to_le_bytes)
}

/// A sum over the words after the header, each mixed with its offset. An image can thus be written
/// in any order, and a change of one word always shows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Checksum(u32);

impl Checksum {
    pub fn add(&mut self, offset: usize, bytes: &[u8]) {
        let mut offset = offset as u32;
        for &word in bytes.as_chunks().0 {
            self.add_word(offset, u32::from_le_bytes(word));
            offset = offset.wrapping_add(WORD as u32);
        }
    }

    #[inline(always)]
    fn add_word(&mut self, offset: u32, word: u32) {
        // Odd factors and the shifts lose no bit, and spread each over the whole word.
        let mixed = (word ^ offset.wrapping_mul(0x9e37_79b9)).wrapping_mul(0x85eb_ca6b);
        let mixed = (mixed ^ mixed >> 15).wrapping_mul(0xc2b2_ae35);
        self.0 = self.0.wrapping_add(mixed ^ mixed >> 16);
    }

    fn finish(mut self, len: u32, functions: u32) -> u32 {
        self.add_word(1, len);
        self.add_word(2, functions);
        self.0
    }
}

fn checksum(image: &[u8]) -> Checksum {
    let mut checksum = Checksum::default();
    checksum.add(HEADER_BYTES, image.get(HEADER_BYTES..).unwrap_or_default());
    checksum
}

fn fingerprint(config: &Config, start: Address, firmware: &[Address]) -> u64 {
    let mut hasher = Fnv::default();
    hasher.write(env!("CARGO_PKG_VERSION").as_bytes());
    hasher.write_u32(FORMAT);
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
