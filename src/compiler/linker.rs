//! One compile's view of the code memory and the other functions.
//!
//! Invariant (nothing until commit): a linker writes only to unused code memory, and what it puts in
//! rows before `commit` is marked so that the next user of the `Jit` can take it back. It thus needs
//! no `Drop`, which a forgotten builder would skip.

use super::segment::Text;
use super::signature::Typed;
use super::{Compiled, Config, Error, Signature};
use crate::Address;
use crate::link::{
    Body, Flags, FunctionId, Index, LinkError, Offset, Positions, Row, Shape, Spelling, Table,
    Totals, agrees, spelled_bytes, undefined_function, write_spelling,
};
use crate::memory::Lent;

/// Code and tables start on a word boundary.
const WORD: usize = size_of::<u32>();

/// Where a call goes.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    /// To the start of the function being compiled.
    Own,
    At {
        address: Address,
        may_use_floats: bool,
    },
}

/// The memory that emitting a function writes to. The parts can be borrowed separately.
pub(crate) struct Output<'a> {
    /// All the room that is left. The function starts at its first byte, on a word boundary.
    pub code: &'a mut [u8],
    pub address: Address,
    /// What [`Linker::reserve`] gave, at the offsets that it returned, and earlier segments.
    pub text: Text<'a>,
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
    /// It, or something that it calls, may touch a float register.
    pub may_use_floats: bool,
}

/// What a linker borrows from its `Jit`.
pub(crate) struct Shared<'a> {
    pub config: &'a Config,
    pub memory: Lent<'a>,
    pub rows: &'a mut [Row],
    pub index: &'a mut Index,
    pub totals: &'a mut Totals,
    /// For code to be stored, the firmware addresses that its fingerprint covers.
    pub firmware: &'a Option<&'a [Address]>,
}

pub(crate) struct Linker<'a> {
    jit: Shared<'a>,
    id: FunctionId,
    /// The index that has the function, which is new if the function is.
    index: Index,
    shape: Shape,
    /// The bytes of unused memory that stubs, tables and positions have taken.
    reserved: usize,
    /// Where in those its code starts, once it has a finished segment.
    first_segment: Option<usize>,
    /// How many of those must outlast the function, since other code may come to use them.
    shared: usize,
    is_replaceable: bool,
    relay: usize,
    /// How many stubs it has made.
    stubs: usize,
    undefined: Offset,
    has_tentative_shapes: bool,
}

impl<'a> Linker<'a> {
    pub fn new(jit: Shared<'a>, id: FunctionId, index: Index) -> Self {
        let (shape, undefined) = (Shape::UNKNOWN, jit.totals.undefined);
        Linker {
            relay: jit.totals.relay,
            jit,
            id,
            index,
            shape,
            reserved: 0,
            first_segment: None,
            shared: 0,
            is_replaceable: false,
            stubs: 0,
            undefined,
            has_tentative_shapes: false,
        }
    }

    /// Checks that the function may be defined with `signature`.
    pub fn start(&mut self, signature: &Signature<'_>) -> Result<(), Error> {
        let row = *self.row(self.id)?;
        self.is_replaceable = row.has(Flags::REPLACEABLE);
        if row.has(Flags::DEFINED) && !self.is_replaceable {
            return Err(LinkError::AlreadyDefined(self.id).into());
        }
        self.shape = self.agree(self.id, row.shape(), signature)?;
        Ok(())
    }

    fn row(&mut self, id: FunctionId) -> Result<&mut Row, LinkError> {
        let at = self.index.find(self.jit.rows, id);
        at.and_then(|at| self.jit.rows.get_mut(at)).ok_or(LinkError::Unknown(id))
    }

    fn offset_of(&self, address: Address) -> Offset {
        Offset::of(address, self.jit.totals.origin)
    }

    /// The shape of `id`, which was `known` and must have `signature`.
    fn agree(
        &mut self,
        id: FunctionId,
        known: Shape,
        signature: &Signature<'_>,
    ) -> Result<Shape, Error> {
        let (signature, memory) = (Typed(signature, self.jit.config), self.jit.memory.get());
        if known != Shape::UNKNOWN {
            let is_right = agrees(known, &signature, memory.all_bytes(), memory.skew());
            return is_right.then_some(known).ok_or(LinkError::SignatureMismatch(id).into());
        } else if let Some(whole) = signature.whole() {
            return Ok(whole);
        }
        let (start, bytes) = (memory.start(), spelled_bytes(&signature));
        let (offset, address) = self.reserve(bytes, WORD).ok_or(Error::CodeMemoryFull)?;
        let room = self.jit.memory.room().get_mut(offset..offset.wrapping_add(bytes));
        write_spelling(&signature, room.unwrap_or_default());
        address.offset_from(start).and_then(Shape::spelled_at).ok_or(Error::CodeMemoryFull)
    }

    /// Takes room for a table before the function's code, and gives its offset in
    /// [`Output::reserved`] and its address. `align` is a power of two.
    pub fn reserve(&mut self, bytes: usize, align: usize) -> Option<(usize, Address)> {
        let start = self.jit.memory.get().next_address();
        let padding =
            (start.plus(self.reserved).get() as usize).wrapping_neg() & align.wrapping_sub(1);
        let offset = self.reserved.wrapping_add(padding);
        let end = offset.wrapping_add(WORD - 1).checked_add(bytes)? & !(WORD - 1);
        self.jit.memory.room().get_mut(self.reserved..end)?.fill(0);
        self.reserved = end;
        Some((offset, start.plus(offset)))
    }

    /// Writes to what [`reserve`](Self::reserve) gave.
    pub fn write_reserved(&mut self, offset: usize, bytes: &[u8]) {
        let room = self.jit.memory.room().iter_mut().skip(offset);
        room.zip(bytes).for_each(|(place, &byte)| *place = byte);
    }

    fn write_words(&mut self, offset: usize, words: &[u32]) {
        for (offset, word) in (offset..).step_by(WORD).zip(words) {
            self.write_reserved(offset, &word.to_le_bytes());
        }
    }

    /// The address of a relay with these words: the latest if that is the same and near enough,
    /// or else a new one. A replaceable function's is its own, so that freeing it leaves nothing.
    pub fn relay(&mut self, words: &[u32]) -> Option<Address> {
        const FURTHEST: usize = 128 << 10;
        let memory = self.jit.memory.get();
        let (start, old) = (memory.start(), self.relay);
        let is_near = memory.mark().bytes().wrapping_add(self.reserved).abs_diff(old) < FURTHEST;
        let there = memory.all_bytes().get(old..).filter(|_| is_near).unwrap_or_default();
        let there =
            there.as_chunks().0.iter().take(words.len()).map(|&word| u32::from_le_bytes(word));
        if there.eq(words.iter().copied()) {
            return Some(start.plus(old));
        }
        let (offset, address) = self.reserve(size_of_val(words), WORD)?;
        self.write_words(offset, words);
        self.relay = address.offset_from(start)?;
        if !self.is_replaceable {
            self.shared = self.reserved;
        }
        Some(address)
    }

    /// A new stub, which traps until its function is defined.
    fn make_stub(&mut self) -> Option<Offset> {
        if self.undefined == Offset::NONE {
            let words = undefined_function(self.jit.config);
            let (offset, address) = self.reserve(size_of_val(&*words), WORD)?;
            self.write_words(offset, &words);
            self.undefined = self.offset_of(address);
        }
        let kind = self.jit.totals.stub;
        let (offset, address) = self.reserve(kind.bytes(), kind.changing_part().1)?;
        let words = kind.words(address, self.undefined.address(self.jit.totals.origin)?);
        self.write_words(offset, words.get(..kind.bytes() / WORD)?);
        self.stubs = self.stubs.wrapping_add(1);
        Some(self.offset_of(address))
    }

    /// Where a call of `id` goes, or what its address is when there is no `signature`.
    ///
    /// This may make a stub, so it must come before [`output`](Self::output). Asking again gives
    /// the same answer.
    pub fn callee(
        &mut self,
        id: FunctionId,
        signature: Option<&Signature<'_>>,
    ) -> Result<Link, Error> {
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::Census::note(|census| census.calls.extend(signature.map(|_| (self.id, id))));
        let mut row = *self.row(id)?;
        let known = if id == self.id { self.shape } else { row.shape() };
        let shape = signature.map_or(Ok(known), |signature| self.agree(id, known, signature))?;
        if id == self.id && !row.has(Flags::REPLACEABLE) {
            return Ok(Link::Own);
        }
        if row.entrance() == Offset::NONE || shape != known {
            if row.entrance() == Offset::NONE {
                row.stub = self.make_stub().ok_or(Error::CodeMemoryFull)?;
            } else {
                row.add(Flags::TENTATIVE_SHAPE);
                self.has_tentative_shapes = true;
            }
            row.set_shape(shape);
            (self.shared, self.jit.totals.is_tentative) = (self.reserved, true);
            *self.row(id)? = row;
        } else if signature.is_some() && row.body.size & Body::IS_CALLED == 0 {
            self.row(id)?.body.size |= Body::IS_CALLED;
        }
        let address = row.entrance().address(self.jit.totals.origin).unwrap_or_default();
        let may_use_floats = row.entrance() == row.stub || row.has(Flags::FLOATS);
        Ok(Link::At { address, may_use_floats })
    }

    /// Checks that the fingerprint of stored code covers a firmware function or variable. The
    /// library's routines are always covered.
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
        let (origin, word_bytes) =
            (self.jit.memory.get().next_address(), self.jit.config.word_bytes());
        let address = origin.plus(self.reserved);
        let (before, code) = self
            .jit
            .memory
            .room()
            .split_at_mut_checked(self.reserved)
            .ok_or(Error::CodeMemoryFull)?;
        let (bytes, positions) = before.split_at_mut_checked(tables_end).unwrap_or_default();
        let text = Text { bytes, origin, word_bytes };
        let positions = self.jit.config.mapping.map_or(Positions::none(), |it| it.0(positions));
        Ok(Output { code, address, text, positions })
    }

    /// Keeps the `len` bytes that have been written to [`Output::code`] as a segment of the
    /// function, after which reserving starts again.
    pub fn keep_segment(&mut self, len: usize) -> Option<()> {
        self.first_segment.get_or_insert(self.reserved);
        self.reserved = self.reserved.wrapping_add(len);
        self.reserve(0, WORD).map(drop)
    }

    /// Publishes the function, and leads its stub to it.
    #[inline(never)]
    pub fn commit(&mut self, summary: Summary) -> Result<Compiled, Error> {
        let mut row = *self.row(self.id)?;
        let mut code_bytes = self.reserved.wrapping_add(summary.len);
        let first = self.first_segment.unwrap_or(self.reserved);
        let mut size = code_bytes.wrapping_sub(first) as u32;
        if self.jit.totals.is_in_unit {
            size |= Body::IN_UNIT;
        }
        if self.is_replaceable {
            self.keep_trap_free(&row, &summary)?;
            self.write_words(code_bytes, &[row.body.start.0, row.body.size]);
            code_bytes = code_bytes.wrapping_add(size_of::<Body>());
        }
        if first != self.shared {
            self.write_words(code_bytes, &[first.wrapping_sub(self.shared) as u32]);
            (code_bytes, size) = (code_bytes.wrapping_add(WORD), size | Body::HAS_TABLES);
        }
        if code_bytes > self.jit.memory.room().len() {
            return Err(Error::CodeMemoryFull);
        }
        let start = self.jit.memory.get().next_address().plus(first);
        self.stubs = self.stubs.wrapping_sub(row.is_dangling().into());
        row.body = Body { start: self.offset_of(start), size };
        row.remove(Flags::OF_CODE);
        row.add(
            Flags::DEFINED
                | Flags::TRAPS.when(summary.traps)
                | Flags::CALLS.when(summary.calls_generated)
                | Flags::FLOATS.when(summary.may_use_floats),
        );
        self.publish(row, code_bytes)?;
        self.jit.totals.point(&mut self.jit.memory, row.stub, row.body.start);
        let compiled = Compiled {
            id: self.id,
            address: row.entrance().address(self.jit.totals.origin).unwrap_or(start),
            code_bytes,
            workspace_bytes: summary.workspace_bytes.wrapping_add(Table::bytes_for(self.jit.rows)),
            frame_bytes: summary.frame_bytes,
            may_trap: summary.traps || summary.calls_generated,
        };
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::Census::note(|census| census.functions.push(compiled));
        Ok(compiled)
    }

    /// Publishes a stub in place of the function, which becomes replaceable.
    pub fn commit_replaceable(&mut self) -> Result<FunctionId, Error> {
        let mut row = Row::DECLARED;
        row.stub = self.make_stub().ok_or(Error::CodeMemoryFull)?;
        row.add(Flags::REPLACEABLE);
        self.publish(row, self.reserved)?;
        Ok(self.id)
    }

    /// Refuses a replacement that may trap, if a plain function pointer may reach it.
    fn keep_trap_free(&self, own: &Row, summary: &Summary) -> Result<(), LinkError> {
        let trap_free = &self.jit.totals.trap_free;
        if trap_free.has(self.id) {
            // Nothing would hold a callee that is still undefined to this.
            let may_trap = |row: &Row| {
                row.has(Flags::TRAPS_OR_LOADS) || (row.is_dangling() && own.has(Flags::DEFINED))
            };
            let any_traps = || self.jit.rows.iter().any(may_trap);
            if summary.traps || summary.calls_generated && any_traps() {
                return Err(LinkError::MayTrap(self.id));
            }
            trap_free.add(self.id, summary.calls_generated);
        }
        Ok(())
    }

    fn publish(&mut self, mut row: Row, code_bytes: usize) -> Result<(), LinkError> {
        row.set_shape(self.shape);
        *self.row(self.id)? = row;
        self.jit.memory.commit(code_bytes);
        if self.has_tentative_shapes {
            self.jit.rows.iter_mut().for_each(|row| row.remove(Flags::TENTATIVE_SHAPE));
        }
        let totals = &mut *self.jit.totals;
        totals.dangling = totals.dangling.wrapping_add(self.stubs);
        (totals.undefined, totals.is_tentative) = (self.undefined, false);
        if !self.is_replaceable {
            totals.relay = self.relay;
        }
        *self.jit.index = self.index;
        Ok(())
    }
}
