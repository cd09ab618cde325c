//! The code buffer under both the assembler and the compiler.
//!
//! Instructions go straight into the code memory. Anything whose bits depend on where code
//! ends up reserves its shortest form and leaves a [`Fixup`]; `relax` grows the fixups until
//! all reach, and `place` moves the code apart and writes them.
//!
//! Invariant (anchored labels): a bound label is a short distance after the end of a fixup
//! (or of the start), with no fixup between, so it moves exactly as that fixup's end does.
//!
//! Invariant (scratch layout): one word for each label grows up from the start of the
//! scratch, and three for each fixup grow down from its end.
//!
//! Invariant (sticky fault): the first fault is kept, later calls are harmless, and
//! [`Buffer::finish`] returns it.

mod fixup;
mod place;
mod records;
mod relax;

use self::fixup::{Anchor, FIXUP_WORDS, Fixup, Kind};
use super::word::{self, LINK, SCRATCH, ZERO};
use crate::isa::compress;
use crate::{Address, Reg, Target};

/// The most labels, and the most fixups, in one buffer.
pub(crate) const MAX_ENTRIES: usize = (1 << 20) - 2;

/// The most bytes in one buffer. It leaves all distances well within `auipc`'s reach.
pub(crate) const MAX_CODE_BYTES: usize = 1 << 28;

/// A place in the code that instructions can name before it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Label(pub(crate) u32);

impl Label {
    /// Labels are numbered from zero in the order they were made.
    pub const fn index(self) -> u32 {
        self.0
    }
}

/// Why a buffer could not be finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    CodeFull,
    ScratchFull,
    /// More than `MAX_ENTRIES` labels or fixups, or more than `MAX_CODE_BYTES`.
    TooLarge,
    /// See [`Buffer::faulty_label`], for this and the next two.
    UnboundLabel,
    /// The label was bound before, or is not this buffer's.
    BadLabel,
    /// A jump of fixed size cannot reach, or the destination is at an odd address.
    OutOfReach,
}

/// One of the two byte sequences whose contents are known only after the code around them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SpliceId {
    Prologue,
    Epilogue,
}

/// What fills the gap before an aligned address.
#[derive(Clone, Copy)]
pub(super) enum Padding {
    NoOps,
    Byte(u8),
}

/// Where the contents of a splice wait among the label words.
#[derive(Clone, Copy, Default)]
struct Splice {
    first_word: u32,
    bytes: u32,
}

/// A forward branch of fixed size, from [`Buffer::skip_if`].
#[must_use]
pub(crate) struct Skip {
    at: usize,
    branch: u32,
}

pub(crate) struct Buffer<'a> {
    code: &'a mut [u8],
    len: usize,
    start: Address,
    target: Target,
    compressing: bool,
    fault: Option<Fault>,
    faulty_label: Label,
    scratch: &'a mut [u32],
    labels: usize,
    fixups: usize,
    /// Where the latest fixup ends, or where the open splice starts.
    anchor: usize,
    splices: [Splice; 2],
}

impl<'a> Buffer<'a> {
    /// An empty buffer whose first byte will run at `start`.
    pub(crate) fn new(
        code: &'a mut [u8],
        start: Address,
        target: Target,
        scratch: &'a mut [u32],
    ) -> Self {
        let capacity = code.len().min(MAX_CODE_BYTES);
        Buffer {
            code: code.get_mut(..capacity).unwrap_or_default(),
            len: 0,
            start,
            target,
            compressing: true,
            fault: None,
            faulty_label: Label(0),
            scratch,
            labels: 0,
            fixups: 0,
            anchor: 0,
            splices: [Splice::default(); 2],
        }
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    pub(crate) fn start(&self) -> Address {
        self.start
    }

    /// The bytes so far: a lower bound until [`finish`](Self::finish), exact after it.
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn fault(&self) -> Option<Fault> {
        self.fault
    }

    /// The label that the fault is about, if it is about one.
    pub(crate) fn faulty_label(&self) -> Label {
        self.faulty_label
    }

    pub(crate) fn scratch_words_used(&self) -> usize {
        self.labels.wrapping_add(self.fixups.wrapping_mul(FIXUP_WORDS))
    }

    pub(crate) fn set_compressing(&mut self, on: bool) {
        self.compressing = on;
    }

    /// Appends a 32-bit instruction, compressed if the target has a short form for it.
    #[inline(never)]
    pub(crate) fn emit(&mut self, word: u32) {
        match self.compressed(word) {
            Some(half) => self.append(half.to_le_bytes()),
            None => self.append(word.to_le_bytes()),
        }
    }

    /// Appends four bytes as they are.
    #[inline(never)]
    pub(crate) fn emit_uncompressed(&mut self, word: u32) {
        self.append(word.to_le_bytes());
    }

    /// Appends `len` bytes and returns them for the caller to fill; none if they do not fit.
    #[inline(never)]
    pub(crate) fn reserve(&mut self, len: usize) -> &mut [u8] {
        let at = self.len;
        if len > self.code.len().wrapping_sub(at) {
            self.fail_code_full();
            return &mut [];
        }
        self.len = at.wrapping_add(len);
        self.code.get_mut(at..self.len).unwrap_or_default()
    }

    pub(crate) fn emit_bytes(&mut self, bytes: &[u8]) {
        for (to, from) in self.reserve(bytes.len()).iter_mut().zip(bytes) {
            *to = *from;
        }
    }

    /// A new, unbound label. Successive calls give successive indices.
    #[inline(never)]
    pub(crate) fn new_label(&mut self) -> Label {
        let index = self.labels;
        if self.has_room(1, index)
            && let Some(slot) = self.scratch.get_mut(index)
        {
            *slot = Anchor::UNBOUND.0;
            self.labels = index.wrapping_add(1);
        }
        Label(index as u32)
    }

    /// Puts `label` at the present end of the code.
    #[inline(never)]
    pub(crate) fn bind(&mut self, label: Label) {
        if self.len.wrapping_sub(self.anchor) > Anchor::MAX_DISTANCE {
            // Aligning to one byte adds nothing, and restores (anchored labels).
            self.align(0);
        }
        let anchor = Anchor::new(self.fixups, self.len.wrapping_sub(self.anchor));
        let index = label.0 as usize;
        match self.scratch.get_mut(index) {
            Some(slot) if index < self.labels && *slot == Anchor::UNBOUND.0 => *slot = anchor.0,
            _ => self.fail_at(Fault::BadLabel, label),
        }
    }

    /// A new label at the present end of the code.
    pub(crate) fn here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    /// A conditional branch to `label`; `branch` has its registers and a zero offset.
    ///
    /// Beyond the reach of `jal` it clobbers the scratch register when taken.
    #[inline(never)]
    pub(crate) fn branch(&mut self, branch: u32, label: Label) {
        self.push_relaxable(Kind::Branch, branch, branch, label);
    }

    /// The branch with the opposite condition.
    pub(crate) const fn invert_branch(branch: u32) -> u32 {
        word::invert_branch(branch)
    }

    /// A jump to `label`, which takes no bytes if the label is bound right after it.
    ///
    /// Beyond the reach of `jal` it clobbers the scratch register.
    #[inline(never)]
    pub(crate) fn jump(&mut self, label: Label) {
        self.push(Fixup::new(Kind::Jump, ZERO.index().into(), label, 0));
    }

    /// A call of `label`.
    pub(crate) fn call_label(&mut self, label: Label) {
        self.jump_and_link(LINK, label);
    }

    /// `jal link, label` at any distance. The far form builds the address in `link`, or in
    /// the scratch register if `link` is zero.
    #[inline(never)]
    pub(crate) fn jump_and_link(&mut self, link: Reg, label: Label) {
        self.push_relaxable(Kind::Jump, link.index().into(), word::jal(link, 0), label);
    }

    /// A call of any address. It clobbers only the link register.
    pub(crate) fn call(&mut self, destination: Address) {
        self.leave(Kind::CallAddress, destination);
    }

    /// A jump to any address. The far forms clobber the scratch register.
    pub(crate) fn jump_to(&mut self, destination: Address) {
        self.leave(Kind::JumpAddress, destination);
    }

    /// A four-byte jump, for a table of them. `label` must be within the reach of `jal`.
    pub(crate) fn jump_table_entry(&mut self, label: Label) {
        self.push(Fixup::new(Kind::FixedJump, ZERO.index().into(), label, 4));
    }

    /// Four bytes of data: the low 32 bits of the run address of `label`.
    pub(crate) fn address_table_entry(&mut self, label: Label) {
        self.push(Fixup::new(Kind::AddressWord, 0, label, 4));
    }

    /// Loads the run address of `label`, in eight bytes.
    pub(crate) fn load_label_address(&mut self, rd: Reg, label: Label) {
        self.push(Fixup::new(Kind::LoadAddress, rd.index().into(), label, 8));
    }

    /// Pads with no-ops until the run address is a multiple of `1 << log2`, for `log2` up to
    /// [`MAX_ALIGNMENT_LOG2`](Self::MAX_ALIGNMENT_LOG2).
    pub(crate) fn align(&mut self, log2: u32) {
        self.align_with(log2, Padding::NoOps);
    }

    pub(super) fn align_with(&mut self, log2: u32, padding: Padding) {
        let mask = !(u32::MAX << log2.min(Self::MAX_ALIGNMENT_LOG2));
        let (kind, fill) = match padding {
            Padding::NoOps => (Kind::Align, 0),
            Padding::Byte(fill) => (Kind::AlignData, u32::from(fill)),
        };
        self.push(Fixup::new(kind, fill << u16::BITS | mask, Label(0), 0));
    }

    /// The exponent of an alignment that is allowed.
    pub(super) fn alignment_log2(bytes: u32) -> Option<u32> {
        (bytes.is_power_of_two() && bytes <= 1 << Self::MAX_ALIGNMENT_LOG2)
            .then(|| bytes.trailing_zeros())
    }

    pub(crate) const MAX_ALIGNMENT_LOG2: u32 = 16;

    /// Marks a place where the contents of splice `id` go. They are empty until given.
    pub(crate) fn splice(&mut self, id: SpliceId) {
        self.push(Fixup::new(Kind::Splice, id as u32, Label(0), 0));
    }

    /// Starts the contents of a splice. Only `emit`, `load_constant` and skips may follow
    /// until `end_splice`, and only other splices and `finish` after that.
    pub(crate) fn begin_splice(&mut self) {
        self.anchor = self.len;
    }

    /// Takes the code since `begin_splice` out of the buffer, as the contents of `id`.
    #[inline(never)]
    pub(crate) fn end_splice(&mut self, id: SpliceId) {
        let (first_word, bytes) = (self.labels, self.len.wrapping_sub(self.anchor));
        for _ in 0..bytes.div_ceil(4) {
            self.new_label();
        }
        let stash = self.scratch.get_mut(first_word..self.labels).unwrap_or_default();
        let contents = self.code.get(self.anchor..self.len).unwrap_or_default();
        for (to, from) in as_bytes(stash).iter_mut().zip(contents) {
            *to = *from;
        }
        let [prologue, epilogue] = &mut self.splices;
        let splice = if id == SpliceId::Prologue { prologue } else { epilogue };
        *splice = Splice { first_word: first_word as u32, bytes: bytes as u32 };
        self.len = self.anchor;
    }

    /// Starts a short forward branch that needs no scratch. Only `emit`, `load_constant`
    /// and other skips may come before `end_skip`, in under 250 bytes.
    #[inline(never)]
    pub(crate) fn skip_if(&mut self, branch: u32) -> Skip {
        let at = self.len;
        self.emit(branch);
        Skip { at, branch }
    }

    /// Makes `skip` land here.
    #[inline(never)]
    pub(crate) fn end_skip(&mut self, skip: Skip) {
        let end = self.len;
        let distance = end.wrapping_sub(skip.at) as i32;
        if !word::reaches(distance, word::COMPRESSED_BRANCH_REACH) {
            return self.fail(Fault::OutOfReach);
        }
        self.len = skip.at;
        self.emit(skip.branch | word::branch_offset(distance));
        self.len = end;
    }

    /// Lays the code out and writes every fixup. Call it once, last.
    pub(crate) fn finish(&mut self) -> Result<(), Fault> {
        if self.fault.is_none() && self.fixups != 0 {
            let growth = self.relax();
            if self.fault.is_none() {
                self.place(growth);
            }
        }
        self.fault.map_or(Ok(()), Err)
    }

    /// The offset of a bound label from the start. It is final after `finish`.
    #[inline]
    pub(crate) fn label_offset(&self, label: Label) -> Option<u32> {
        self.anchor_offset(self.label_anchor(label)?)
    }

    pub(crate) fn code(&self) -> &[u8] {
        self.code.get(..self.len).unwrap_or_default()
    }

    #[inline(never)]
    fn leave(&mut self, kind: Kind, destination: Address) {
        let (link, base) = if kind == Kind::CallAddress { (LINK, LINK) } else { (ZERO, SCRATCH) };
        let offset = destination.get().wrapping_sub(self.start.get()) as i64;
        let relative = if self.target.is_rv64() {
            // Wherever in the buffer the jump ends up, `auipc` must reach.
            offset.unsigned_abs() < (1 << 31) - 2 * MAX_CODE_BYTES as u64
        } else {
            // An absolute address is as short as a far relative one, and needs no fixup.
            word::reaches((offset as i32).wrapping_sub(self.len as i32), word::JUMP_REACH)
        };
        if destination.get() & 1 != 0 {
            self.fail(Fault::OutOfReach);
        } else if relative {
            self.push_relaxable(kind, offset as u32, word::jal(link, 0), Label(0));
        } else {
            let low = word::low_part(destination.get() as i32);
            self.load_constant(base, (destination.get() as i64).wrapping_sub(low.into()));
            self.emit(word::jalr(link, low, base));
        }
    }

    #[inline]
    fn push_relaxable(&mut self, kind: Kind, operand: u32, near_form: u32, label: Label) {
        let size = if self.compressed(near_form).is_some() { 2 } else { 4 };
        self.push(Fixup::new(kind, operand, label, size));
    }

    #[inline(never)]
    fn push(&mut self, mut fixup: Fixup) {
        self.reserve(fixup.reserved() as usize);
        self.anchor = self.len;
        fixup.end = self.len as u32;
        if self.has_room(FIXUP_WORDS, self.fixups) {
            self.store_fixup(self.fixups, fixup);
            self.fixups = self.fixups.wrapping_add(1);
        }
    }

    #[inline(always)]
    fn compressed(&self, word: u32) -> Option<u16> {
        if self.compressing { compress(word, &self.target) } else { None }
    }

    #[inline(always)]
    fn append<const N: usize>(&mut self, bytes: [u8; N]) {
        let end = self.len.wrapping_add(N);
        match self.code.get_mut(self.len..end).and_then(|slot| slot.first_chunk_mut()) {
            Some(slot) => (*slot, self.len) = (bytes, end),
            None => self.fail_code_full(),
        }
    }

    /// Whether `words` more scratch are free for a table that has `entries` already.
    #[inline]
    fn has_room(&mut self, words: usize, entries: usize) -> bool {
        let fault = if entries >= MAX_ENTRIES {
            Fault::TooLarge
        } else if self.scratch_words_used().wrapping_add(words) > self.scratch.len() {
            Fault::ScratchFull
        } else {
            return true;
        };
        self.fail(fault);
        false
    }

    #[inline(always)]
    fn fixup_range(&self, index: usize) -> core::ops::RangeFrom<usize> {
        self.scratch.len().wrapping_sub(index.wrapping_add(1).wrapping_mul(FIXUP_WORDS))..
    }

    #[inline(always)]
    fn fixup(&self, index: usize) -> Option<Fixup> {
        self.scratch.get(self.fixup_range(index))?.first_chunk().copied().map(Fixup::from_words)
    }

    #[inline(always)]
    fn store_fixup(&mut self, index: usize, fixup: Fixup) {
        let range = self.fixup_range(index);
        if let Some(slot) = self.scratch.get_mut(range).and_then(|slot| slot.first_chunk_mut()) {
            *slot = fixup.to_words();
        }
    }

    #[inline(always)]
    fn label_anchor(&self, label: Label) -> Option<Anchor> {
        let anchor = Anchor(*self.scratch.get(label.0 as usize)?);
        ((label.0 as usize) < self.labels && anchor != Anchor::UNBOUND).then_some(anchor)
    }

    #[inline(always)]
    fn anchor_offset(&self, anchor: Anchor) -> Option<u32> {
        let base = match anchor.fixups_before().checked_sub(1) {
            Some(index) => self.fixup(index)?.end,
            None => 0,
        };
        Some(base.wrapping_add(anchor.distance()))
    }

    #[cold]
    #[inline(never)]
    fn fail_code_full(&mut self) {
        let at_limit = self.code.len() == MAX_CODE_BYTES;
        self.fail(if at_limit { Fault::TooLarge } else { Fault::CodeFull });
    }

    #[cold]
    fn fail(&mut self, fault: Fault) {
        self.fail_at(fault, Label(0));
    }

    #[cold]
    #[inline(never)]
    fn fail_at(&mut self, fault: Fault, label: Label) {
        if self.fault.is_none() {
            (self.fault, self.faulty_label) = (Some(fault), label);
        }
    }
}

fn as_bytes(words: &mut [u32]) -> &mut [u8] {
    // SAFETY: the same memory, borrowed as long; any bytes are a valid `u32` and the reverse.
    unsafe { core::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}
