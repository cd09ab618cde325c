//! The code buffer under the assembler.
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

mod branch;
mod fixup;
mod place;
mod records;
mod relax;

use self::fixup::{Anchor, FIXUP_WORDS, Fixup, Kind};
use super::word::{self, LINK, ZERO};
use crate::isa::compress_inline;
use crate::{Address, Reg, Target};

/// The most scratch that one buffer uses, which keeps indices within 20 bits.
pub(crate) const MAX_SCRATCH_WORDS: usize = (1 << 20) - 2;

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
    /// More than `MAX_SCRATCH_WORDS` or `MAX_CODE_BYTES`.
    TooLarge,
    /// See [`Buffer::faulty_label`], for this and the next two.
    UnboundLabel,
    /// The label was bound before, or is not this buffer's.
    BadLabel,
    /// A destination is at an odd address.
    OutOfReach,
}

/// What fills the gap before an aligned address.
#[derive(Clone, Copy)]
pub(super) enum Padding {
    NoOps,
    Byte(u8),
}

pub(crate) struct Buffer<'a> {
    code: &'a mut [u8],
    /// The first offset from which `code` has under four bytes; one test that covers most writes.
    first_without_word: usize,
    len: usize,
    start: Address,
    target: Target,
    /// `target`, or one without compressed instructions while compression is off.
    compressing_for: Target,
    fault: Option<Fault>,
    faulty_label: Label,
    scratch: &'a mut [u32],
    labels: usize,
    fixups: usize,
    free_words: usize,
    /// The least that `free_words` was before a fixup was given back.
    least_free_words: usize,
    /// The number of fixups when a label was last bound; later ones anchor no label.
    anchoring_fixups: usize,
    /// Where the latest fixup ends.
    anchor: usize,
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
        let words = scratch.len().min(MAX_SCRATCH_WORDS);
        Buffer {
            code: code.get_mut(..capacity).unwrap_or_default(),
            first_without_word: capacity.saturating_sub(3),
            len: 0,
            start,
            target,
            compressing_for: target,
            fault: None,
            faulty_label: Label(0),
            scratch: scratch.get_mut(..words).unwrap_or_default(),
            labels: 0,
            fixups: 0,
            free_words: words,
            least_free_words: words,
            anchoring_fixups: 0,
            anchor: 0,
        }
    }

    pub(crate) fn target(&self) -> &Target {
        &self.target
    }

    /// Changes the target for what is emitted next, and turns compression on.
    pub(crate) fn set_target(&mut self, target: Target) {
        (self.target, self.compressing_for) = (target, target);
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

    /// The most words that were in use at once.
    pub(crate) fn scratch_words_used(&self) -> usize {
        self.scratch.len().wrapping_sub(self.free_words.min(self.least_free_words))
    }

    pub(crate) fn set_compressing(&mut self, on: bool) {
        self.compressing_for = if on { self.target } else { Target::RV32I };
    }

    /// Appends a 32-bit instruction, compressed if the target has a short form for it.
    #[inline(never)]
    pub(crate) fn emit(&mut self, word: u32) {
        match compress_inline(word, &self.compressing_for) {
            Some(half) => self.append(half.to_le_bytes()),
            None => self.append(word.to_le_bytes()),
        }
    }

    /// [`emit`](Self::emit) for a constant opcode. It links only that opcode's short forms.
    #[inline(always)]
    pub(crate) fn emit_specialised(&mut self, word: u32) {
        match compress_inline(word, &self.compressing_for) {
            Some(half) => self.emit_half(half),
            None => self.emit_uncompressed(word),
        }
    }

    #[inline(never)]
    pub(super) fn emit_half(&mut self, half: u16) {
        self.append(half.to_le_bytes());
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
    #[inline]
    pub(crate) fn new_label(&mut self) -> Label {
        let label = Label(self.labels as u32);
        self.add_label();
        label
    }

    #[inline(never)]
    fn add_label(&mut self) {
        if self.take_words(1)
            && let Some(slot) = self.scratch.get_mut(self.labels)
        {
            *slot = Anchor::UNBOUND.0;
            self.labels = self.labels.wrapping_add(1);
        }
    }

    /// Puts `label` at the present end of the code.
    #[inline]
    pub(crate) fn bind(&mut self, label: Label) {
        self.settle_branch_to(label);
        self.anchor_label(label);
    }

    #[inline(never)]
    fn anchor_label(&mut self, label: Label) {
        if self.len.wrapping_sub(self.anchor) > Anchor::MAX_DISTANCE {
            // Aligning to one byte adds nothing, and restores (anchored labels).
            self.record(Fixup::new(Kind::Align, 0, Label(0), 0));
        }
        self.anchoring_fixups = self.fixups;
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
        self.anchor_label(label);
        label
    }

    /// A call of `label`.
    pub(crate) fn call_label(&mut self, label: Label) {
        self.jump_and_link(LINK, label);
    }

    /// `jal link, label` at any distance. The far form builds the address in `link`, or in
    /// the scratch register if `link` is zero.
    #[inline(never)]
    pub(crate) fn jump_and_link(&mut self, link: Reg, label: Label) {
        self.push(Fixup::new(Kind::Jump, link.index().into(), label, self.near_jump_size(link)));
    }

    /// A call of any address. It clobbers only the link register.
    pub(crate) fn call(&mut self, destination: Address) {
        self.leave(Kind::CallAddress, destination);
    }

    /// A jump to any address. The far forms clobber the scratch register.
    pub(crate) fn jump_to(&mut self, destination: Address) {
        self.leave(Kind::JumpAddress, destination);
    }

    /// Loads the run address of `label`, in eight bytes.
    pub(crate) fn load_label_address(&mut self, rd: Reg, label: Label) {
        self.push(Fixup::new(Kind::LoadAddress, rd.index().into(), label, 8));
    }

    /// Pads until the run address is a multiple of `1 << log2`, for `log2` up to
    /// [`MAX_ALIGNMENT_LOG2`](Self::MAX_ALIGNMENT_LOG2).
    pub(super) fn align(&mut self, log2: u32, padding: Padding) {
        self.align_within(log2, padding, u32::MAX);
    }

    /// The same, but adds nothing if that would take more than `most` bytes.
    #[inline(always)]
    pub(super) fn align_within(&mut self, log2: u32, padding: Padding, most: u32) {
        let log2 = log2.min(Self::MAX_ALIGNMENT_LOG2);
        let spared = (!(u32::MAX << log2)).saturating_sub(most);
        let (kind, fill) = match padding {
            Padding::NoOps => (Kind::Align, 0),
            Padding::Byte(fill) => (Kind::AlignData, u32::from(fill)),
        };
        self.push(Fixup::new(kind, spared << u16::BITS | fill << u8::BITS | log2, Label(0), 0));
    }

    /// The exponent of an alignment that is allowed.
    pub(super) fn alignment_log2(bytes: u32) -> Option<u32> {
        (bytes.is_power_of_two() && bytes <= 1 << Self::MAX_ALIGNMENT_LOG2)
            .then(|| bytes.trailing_zeros())
    }

    pub(crate) const MAX_ALIGNMENT_LOG2: u32 = 16;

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
        let scratch = word::scratch(&self.target);
        let (link, base) = if kind == Kind::CallAddress { (LINK, LINK) } else { (ZERO, scratch) };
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
            self.push(Fixup::new(kind, offset as u32, Label(0), self.near_jump_size(link)));
        } else {
            let low = word::low_part(destination.get() as i32);
            if self.target.is_rv64() {
                self.load_constant(base, (destination.get() as i64).wrapping_sub(low.into()));
            } else {
                self.emit_uncompressed(word::lui(base, word::high_part(destination.get() as i32)));
            }
            self.emit_uncompressed(word::jalr(link, low, base));
        }
    }

    fn near_jump_size(&self, link: Reg) -> u32 {
        if compress_inline(word::jal(link, 0), &self.compressing_for).is_some() { 2 } else { 4 }
    }

    #[inline(never)]
    fn push(&mut self, fixup: Fixup) {
        if self.advance(fixup.reserved()) {
            self.record(fixup);
        }
    }

    /// Notes a fixup whose reserved bytes were the last to be emitted.
    #[inline(always)]
    fn record(&mut self, mut fixup: Fixup) {
        self.anchor = self.len;
        fixup.end = self.len as u32;
        if self.take_words(FIXUP_WORDS) {
            let at = self.labels.wrapping_add(self.free_words);
            if let Some(slot) = self.scratch.get_mut(at..).and_then(|it| it.first_chunk_mut()) {
                *slot = fixup.to_words();
            }
            self.fixups = self.fixups.wrapping_add(1);
        }
    }

    #[inline(always)]
    fn append<const N: usize>(&mut self, bytes: [u8; N]) {
        if self.put(self.len, bytes) {
            self.len = self.len.wrapping_add(N);
        } else {
            self.fail_code_full();
        }
    }

    /// Writes up to four bytes at `at`, if they fit.
    #[inline(always)]
    fn put<const N: usize>(&mut self, at: usize, bytes: [u8; N]) -> bool {
        const { assert!(N <= 4) };
        let fits = at < self.first_without_word
            || self.code.len().checked_sub(at).is_some_and(|room| room >= N);
        if fits {
            // SAFETY: either test shows that `code` has `N` bytes from `at` on.
            unsafe { self.code.as_mut_ptr().add(at).cast::<[u8; N]>().write(bytes) };
        }
        fits
    }

    #[inline(always)]
    fn take_words(&mut self, words: usize) -> bool {
        let Some(left) = self.free_words.checked_sub(words) else {
            let at_limit = self.scratch.len() == MAX_SCRATCH_WORDS;
            self.fail(if at_limit { Fault::TooLarge } else { Fault::ScratchFull });
            return false;
        };
        self.free_words = left;
        true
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

    #[inline(always)]
    fn fail(&mut self, fault: Fault) {
        self.fail_at(fault, Label(0));
    }

    /// Inline, because a call would cost its callers their being leaves.
    #[inline(always)]
    fn fail_at(&mut self, fault: Fault, label: Label) {
        core::hint::cold_path();
        if self.fault.is_none() {
            (self.fault, self.faulty_label) = (Some(fault), label);
        }
    }
}

#[inline(never)]
fn compressed_jump(link: Reg, distance: i32) -> Option<u16> {
    compress_inline(word::jal(link, distance), &Target::COMPRESSING)
}
