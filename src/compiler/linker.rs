//! One compile's view of the code memory and the other functions.
//!
//! Invariant (nothing until commit): a linker writes only to unused code memory, and the only rows
//! that it changes before `commit` are those that it gives stubs, which dropping it takes back.

use super::{Compiled, Error, Signature};
use crate::link::{
    Flags, FunctionId, LinkError, Offset, Positions, Row, Shape, Table, Totals, point_stub,
};
use crate::memory::Lent;
use crate::{Address, Target};

/// Code and tables start on a word boundary.
const WORD: usize = size_of::<u32>();

impl Totals {
    /// Why no further function could be declared.
    pub(crate) fn why_no_room(&self) -> Error {
        if self.functions >= FunctionId::LIMIT {
            LinkError::TooManyFunctions.into()
        } else {
            Error::WorkspaceFull
        }
    }
}

/// Where a call goes.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    /// To the start of the function being compiled.
    Own,
    At(Address),
}

/// The memory that emitting a function writes to. The parts can be borrowed separately.
pub(crate) struct Output<'a> {
    /// All the room that is left. The function starts at its first byte, on a word boundary.
    pub code: &'a mut [u8],
    pub address: Address,
    /// What [`Linker::reserve`] gave, at the offsets that it returned.
    pub reserved: &'a mut [u8],
    pub positions: Positions<'a>,
}

/// What the compiler says about a finished function.
pub(crate) struct Summary {
    /// The bytes written to [`Output::code`].
    pub len: usize,
    pub workspace_bytes: usize,
    pub frame_bytes: usize,
    /// It has a trap, and doesn't catch traps itself.
    pub traps: bool,
    /// It calls another generated function or a generated pointer, and doesn't catch traps itself.
    pub calls_generated: bool,
}

/// What a linker borrows from its `Jit`.
pub(crate) struct Shared<'a> {
    pub memory: Lent<'a>,
    pub table: Table<'a>,
    pub totals: &'a mut Totals,
    /// For code to be stored, the firmware addresses that its fingerprint covers.
    pub firmware: &'a Option<&'a [Address]>,
}

pub(crate) struct Linker<'a> {
    jit: Shared<'a>,
    id: FunctionId,
    shape: Shape,
    /// Where the unused memory starts.
    start: Address,
    /// The bytes of unused memory that stubs, tables and positions have taken.
    reserved: usize,
    own_convention: bool,
    /// The last row was made for this compile, and goes if it fails.
    has_new_row: bool,
}

impl<'a> Linker<'a> {
    #[inline(always)]
    pub fn new(jit: Shared<'a>, id: FunctionId, has_new_row: bool) -> Self {
        Linker {
            jit,
            id,
            shape: Shape::UNKNOWN,
            start: Address::default(),
            reserved: 0,
            own_convention: false,
            has_new_row,
        }
    }

    /// Does what `new` leaves, so that making a builder calls nothing. It must come first.
    #[inline(always)]
    pub fn start(&mut self, signature: &Signature<'_>, target: &Target) {
        self.shape = signature.shape(target);
        self.own_convention = signature.convention().is_some();
        self.start = self.jit.memory.next_address();
    }

    /// Why the function could not even be declared.
    #[inline]
    pub fn refusal(&self) -> Option<Error> {
        (self.id == FunctionId::NO_ROOM).then(|| self.jit.totals.why_no_room())
    }

    /// Takes room for a table before the function's code, and gives its offset in
    /// [`Output::reserved`] and its address. `align` is a power of two.
    pub fn reserve(&mut self, bytes: usize, align: usize) -> Option<(usize, Address)> {
        let (unused, start) = (self.jit.memory.room(), self.start);
        let padding =
            (start.plus(self.reserved).get() as usize).wrapping_neg() & align.wrapping_sub(1);
        let offset = self.reserved.wrapping_add(padding);
        let end = offset.wrapping_add(WORD - 1).checked_add(bytes)? & !(WORD - 1);
        // Zeros are an illegal instruction, which is what a new stub holds.
        unused.get_mut(self.reserved..end)?.fill(0);
        self.reserved = end;
        Some((offset, start.plus(offset)))
    }

    /// Writes to what [`reserve`](Self::reserve) gave.
    pub fn write_reserved(&mut self, offset: usize, bytes: [u8; 2]) {
        let rest = self.jit.memory.room().get_mut(offset..);
        if let Some(place) = rest.and_then(<[u8]>::first_chunk_mut) {
            *place = bytes;
        }
    }

    /// Where a call of `id` goes, or what its address is when `shape` is unknown.
    ///
    /// This may make a stub, so it must come before [`output`](Self::output). Asking again gives
    /// the same answer.
    #[inline(always)]
    pub fn callee(&mut self, id: FunctionId, shape: Shape) -> Result<Link, Error> {
        let (row, origin) = (*self.jit.table.row(id)?, self.jit.totals.origin);
        if !shape.agrees_with(if id == self.id { self.shape } else { row.shape() }) {
            return Err(LinkError::SignatureMismatch(id).into());
        }
        if id == self.id && !row.has(Flags::REPLACEABLE) {
            return Ok(Link::Own);
        }
        if let Some(address) = row.entrance().address(origin) {
            return Ok(Link::At(address));
        }
        let (_, address) =
            self.reserve(self.jit.totals.stub_bytes, WORD).ok_or(Error::CodeMemoryFull)?;
        let row = self.jit.table.row(id)?;
        row.stub = Offset::of(address, origin);
        row.set_shape(shape);
        self.jit.totals.dangling = self.jit.totals.dangling.wrapping_add(1);
        Ok(Link::At(address))
    }

    /// Checks that the fingerprint of stored code covers a firmware function or variable. The
    /// library's routines are always covered.
    #[inline]
    pub fn note_firmware(&self, address: Address) -> Result<(), Error> {
        match self.jit.firmware {
            Some(listed) if !listed.contains(&address) => {
                Err(LinkError::UnlistedFirmware(address).into())
            }
            _ => Ok(()),
        }
    }

    /// Ends reserving, and gives the memory to emit into. `positions` is the most that will be
    /// pushed, and is `Some` exactly when the configuration tracks them. Call it once.
    pub fn output(&mut self, positions: Option<usize>) -> Result<Output<'_>, Error> {
        let tables_end = self.reserved;
        if let Some(count) = positions {
            self.reserve(Positions::bytes_for(count), WORD).ok_or(Error::CodeMemoryFull)?;
        }
        let (unused, start) = (self.jit.memory.room(), self.start);
        let (before, code) =
            unused.split_at_mut_checked(self.reserved).ok_or(Error::CodeMemoryFull)?;
        let (reserved, positions) = before.split_at_mut_checked(tables_end).unwrap_or_default();
        let address = start.plus(self.reserved);
        Ok(Output { code, address, reserved, positions: Positions::new(positions) })
    }

    /// Publishes the function, and leads its stub to it. Only dropping may follow.
    pub fn commit(&mut self, summary: Summary) -> Result<Compiled, Error> {
        let (id, origin) = (self.id, self.jit.totals.origin);
        let table_bytes = size_of_val(self.jit.table.0);
        let row = self.jit.table.row(id)?;
        if row.code != Offset::NONE && !row.has(Flags::REPLACEABLE) {
            return Err(LinkError::AlreadyDefined(id).into());
        }
        if !row.shape().agrees_with(self.shape) {
            return Err(LinkError::SignatureMismatch(id).into());
        }
        let address = self.start.plus(self.reserved);
        let code_bytes = self.reserved.wrapping_add(summary.len);
        self.jit.memory.commit(code_bytes);
        (self.has_new_row, self.reserved) = (false, 0);
        self.jit.totals.dangling = self.jit.totals.dangling.wrapping_sub(row.is_dangling().into());
        row.code = Offset::of(address, origin);
        row.len = summary.len as u32;
        let flags = Flags::TRAPS.when(summary.traps)
            | Flags::CALLS.when(summary.calls_generated)
            | Flags::OWN_CONVENTION.when(self.own_convention);
        row.describe_code(self.shape, flags);
        if let Some(at) = row.stub.address(origin) {
            point_stub(&mut self.jit.memory, self.jit.totals, at, address);
        }
        Ok(Compiled {
            id,
            address,
            code_bytes,
            workspace_bytes: summary.workspace_bytes.wrapping_add(table_bytes),
            frame_bytes: summary.frame_bytes,
            may_trap: summary.traps || summary.calls_generated,
        })
    }

    #[inline(always)]
    fn take_back_stubs(&mut self) {
        let start = Offset::of(self.start, self.jit.totals.origin);
        for row in self.jit.table.0.iter_mut() {
            let is_reserved = (row.stub.0.wrapping_sub(start.0) as usize) < self.reserved;
            if is_reserved && row.stub != Offset::NONE {
                *row = Row::DECLARED;
                self.jit.totals.dangling = self.jit.totals.dangling.wrapping_sub(1);
            }
        }
    }
}

impl Drop for Linker<'_> {
    #[inline(never)]
    fn drop(&mut self) {
        if self.reserved != 0 {
            self.take_back_stubs();
        }
        self.jit.totals.functions = self.jit.totals.functions.wrapping_sub(self.has_new_row.into());
    }
}
