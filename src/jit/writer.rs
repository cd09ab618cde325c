//! An image that leaves RAM one function at a time, for flash that is written once.
//!
//! ```text
//! | header | trap | a stub for each function | code ... | a row for each function |
//! ```
//!
//! A stub cannot be patched once it is in flash. So each function has one at a known place from the
//! start, and those are written after the code. The header is written last of all.

use super::stored::{Checksum, HEADER_BYTES, header, stored_row};
use super::{Jit, undefined_bytes};
use crate::link::{Flags, LinkError, Offset, Row, Shape, Stub, Words, undefined_function};
use crate::{Address, CodeMemory, Config, Error};

const WORD: usize = size_of::<u32>();
/// Suits a stub of any kind.
const STUB_ALIGNMENT: usize = 8;

/// Takes bytes for an offset in the image.
type Write<'w, E> = &'w mut dyn FnMut(usize, &[u8]) -> Result<(), E>;

/// Compiles an image that is larger than RAM, for [`StoredCode`](crate::StoredCode) to open.
///
/// [Define](Jit::define) each function in its [`jit`](Self::jit), [`flush`](Self::flush) after
/// each, and then [`finish`](Self::finish). Every byte of the image is handed over exactly once. The
/// buffer must hold the largest function, and two pages.
///
/// Unlike a [storable](Jit::storable) `Jit`, this checks neither signatures nor firmware addresses.
#[derive(Debug)]
pub struct ImageWriter<'a> {
    jit: Jit<'a>,
    capacity: usize,
    page_bytes: usize,
    functions: usize,
    checksum: Checksum,
}

impl<'a> ImageWriter<'a> {
    /// A writer for an image of up to `capacity` bytes that will run at `start`, a multiple of
    /// eight. The offset and length of each write are multiples of `write_bytes`, a power of two.
    ///
    /// It declares all the `functions`, whose ids count from zero.
    pub fn new(
        config: Config,
        (start, capacity): (Address, usize),
        write_bytes: usize,
        functions: u32,
        buffer: &'a mut [u8],
        workspace: &'a mut [u8],
    ) -> Result<Self, Error> {
        if !write_bytes.is_power_of_two() || !start.get().is_multiple_of(STUB_ALIGNMENT as u64) {
            return Err(LinkError::NotStorable.into());
        }
        let (page_bytes, kind) =
            (write_bytes.max(STUB_ALIGNMENT), Stub::for_memory(capacity, &config));
        let mut jit = Jit::new(config, CodeMemory::staging(buffer, start), workspace);
        let trap = round_up(HEADER_BYTES, page_bytes);
        let mut stub = round_up(trap.wrapping_add(undefined_bytes(&config)), STUB_ALIGNMENT);
        for _ in 0..functions {
            let id = jit.declare()?;
            let row = jit.table.row_mut(id)?;
            row.stub = Offset(stub as u32);
            row.set_shape(Shape::ANY);
            stub = stub.wrapping_add(kind.bytes());
        }
        let functions = functions as usize;
        (jit.totals.stub, jit.totals.dangling) = (kind, functions);
        jit.memory.move_to(start.plus(round_up(stub, page_bytes)));
        Ok(ImageWriter { jit, capacity, page_bytes, functions, checksum: Checksum::default() })
    }

    /// Where to define the functions. No others may be declared.
    pub fn jit(&mut self) -> &mut Jit<'a> {
        &mut self.jit
    }

    /// Hands the whole pages of finished code to `write`, and empties the buffer of them. Code that
    /// passes the capacity is [`LinkError::ImageFull`].
    pub fn flush<E: From<Error>>(&mut self, write: Write<'_, E>) -> Result<(), E> {
        if self.jit.table.index.len() != self.functions {
            return Err(Error::from(LinkError::NotStorable).into());
        }
        self.jit.take_back();
        self.jit.stop_sharing();
        let (offset, code) = (self.offset(), self.jit.memory.code());
        if offset.saturating_add(code.len()) > self.capacity {
            return Err(Error::from(LinkError::ImageFull).into());
        }
        let pages = code.get(..code.len() & self.page_bytes.wrapping_neg()).unwrap_or_default();
        if !pages.is_empty() {
            write(offset, pages)?;
            self.checksum.add(offset, pages);
            self.jit.memory.slide(pages.len());
        }
        Ok(())
    }

    /// Writes the rest, and gives the image's length. `firmware` is the list to open it with. A call
    /// of a function that was never defined traps.
    pub fn finish<E: From<Error>>(
        mut self,
        firmware: &[Address],
        write: Write<'_, E>,
    ) -> Result<usize, E> {
        let (config, start, kind) = (self.jit.config, self.jit.totals.origin, self.jit.totals.stub);
        self.flush(write)?;
        // The rows must end the image, so any padding comes before them.
        let row_bytes = self.functions.wrapping_mul(3 * WORD);
        self.pad(row_bytes, write)?;
        let any_traps = self.jit.table.rows().iter().any(|row| row.has(Flags::TRAPS));
        let mut walk = self.jit.table.walk();
        while let Some((id, _, row)) = walk.next(self.jit.table.rows()) {
            let words = stored_row(id, row, any_traps || self.jit.totals.dangling != 0);
            self.append(write, &|out| out.extend(&words))?;
        }
        let len = self.offset();

        let trap = start.plus(round_up(HEADER_BYTES, self.page_bytes));
        self.jit.memory.move_to(trap);
        self.append(write, &|out| {
            out.extend(&undefined_function(&config));
            out.align(0, STUB_ALIGNMENT);
        })?;
        for at in (0..self.functions).rev() {
            let body = self.jit.table.rows().get(at).unwrap_or(&Row::DECLARED).body;
            self.append(write, &|out| {
                out.push_stub(kind, body.start.address(start).unwrap_or(trap))
            })?;
        }
        self.pad(0, write)?;

        let mut checksum = self.checksum;
        for offset in (HEADER_BYTES / WORD..round_up(HEADER_BYTES, self.page_bytes) / WORD)
            .map(|at| at * WORD)
        {
            checksum.add(offset, &[0; WORD]);
        }
        let header = header(len, self.functions as u32, checksum, &config, start, firmware);
        self.jit.memory.move_to(start);
        self.append(write, &|out| out.extend(&header.map(u32::from_le_bytes)))?;
        self.pad(0, write)?;
        Ok(len)
    }

    /// Where in the image the buffer starts.
    fn offset(&self) -> usize {
        self.jit.memory.start().offset_from(self.jit.totals.origin).unwrap_or(0)
    }

    fn append<E: From<Error>>(
        &mut self,
        write: Write<'_, E>,
        fill: &dyn Fn(&mut Words<'_>),
    ) -> Result<(), E> {
        let (room, start) = self.jit.memory.unused();
        let mut words = Words { room, start, len: 0 };
        fill(&mut words);
        let len = words.len;
        if len > words.room.len() {
            return Err(Error::CodeMemoryFull.into());
        }
        self.jit.memory.commit(len);
        self.flush(write)
    }

    /// Appends zeros until a page ends `ahead` bytes further on.
    fn pad<E: From<Error>>(&mut self, ahead: usize, write: Write<'_, E>) -> Result<(), E> {
        let used = round_up(self.jit.memory.used(), WORD).wrapping_add(ahead);
        let words = round_up(used, self.page_bytes).wrapping_sub(used) / WORD;
        self.append(write, &|out| (0..words).for_each(|_| out.push(0)))
    }
}

fn round_up(bytes: usize, power_of_two: usize) -> usize {
    bytes.wrapping_add(power_of_two.wrapping_sub(1)) & power_of_two.wrapping_neg()
}
