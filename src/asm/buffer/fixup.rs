//! How labels and fixups are packed into scratch words.

use super::Label;

pub(super) const FIXUP_WORDS: usize = 3;

/// A bound label: the number of fixups before it, and its distance from the last one's end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Anchor(pub(super) u32);

impl Anchor {
    pub(super) const UNBOUND: Anchor = Anchor(u32::MAX);
    const DISTANCE_BITS: u32 = 12;
    pub(super) const MAX_DISTANCE: usize = (1 << Self::DISTANCE_BITS) - 1;

    pub(super) const fn new(fixups_before: usize, distance: usize) -> Anchor {
        Anchor((fixups_before << Self::DISTANCE_BITS | distance) as u32)
    }

    pub(super) const fn fixups_before(self) -> usize {
        (self.0 >> Self::DISTANCE_BITS) as usize
    }

    pub(super) const fn distance(self) -> u32 {
        self.0 & Self::MAX_DISTANCE as u32
    }
}

/// What a fixup becomes. Each says what its operand is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub(super) struct Kind(u32);

// Constants rather than an enum, so that reading one back from a word needs no check.
#[allow(non_upper_case_globals)]
impl Kind {
    /// The branch, with a zero offset.
    pub(super) const Branch: Kind = Kind(0);
    /// The link register.
    pub(super) const Jump: Kind = Kind(1);
    /// The destination register.
    pub(super) const LoadAddress: Kind = Kind(2);
    /// The destination's offset from the start of the buffer. From here on there is no label.
    pub(super) const CallAddress: Kind = Kind(3);
    /// As for `CallAddress`.
    pub(super) const JumpAddress: Kind = Kind(4);
    /// The alignment's exponent. In the upper half, by how much the longest padding that is allowed
    /// falls short of the longest that could be needed. From here on there is no destination.
    pub(super) const Align: Kind = Kind(5);
    /// As for `Align`, with the byte to fill with in the second byte.
    pub(super) const AlignData: Kind = Kind(6);

    pub(super) fn has_label(self) -> bool {
        self < Kind::CallAddress
    }

    pub(super) fn is_filler(self) -> bool {
        self >= Kind::Align
    }
}

/// Bytes of code that depend on the final layout.
#[derive(Clone, Copy)]
pub(super) struct Fixup {
    /// The offset just after it, under the sizes chosen so far.
    pub(super) end: u32,
    pub(super) operand: u32,
    /// From the top: the label (20 bits), and four bits each for the size, the reserved size
    /// and the kind. A filler has no label, so its size can run on into those bits.
    packed: u32,
}

impl Fixup {
    #[inline(always)]
    pub(super) fn new(kind: Kind, operand: u32, label: Label, size: u32) -> Fixup {
        // A foreign label must stay foreign in 20 bits.
        let label = label.0.min(u32::MAX >> 12);
        Fixup { end: 0, operand, packed: label << 12 | size << 8 | size << 4 | kind.0 }
    }

    pub(super) const fn from_words([end, operand, packed]: [u32; FIXUP_WORDS]) -> Fixup {
        Fixup { end, operand, packed }
    }

    pub(super) const fn to_words(self) -> [u32; FIXUP_WORDS] {
        [self.end, self.operand, self.packed]
    }

    pub(super) const fn kind(self) -> Kind {
        Kind(self.packed & 0xf)
    }

    /// The bytes it took when it was emitted: those of its shortest form.
    pub(super) const fn reserved(self) -> u32 {
        self.packed >> 4 & 0xf
    }

    #[inline(always)]
    pub(super) fn size(self) -> u32 {
        let size = self.packed >> 8;
        if self.kind().is_filler() { size } else { size & 0xf }
    }

    /// Adds `bytes`, which wraps for a filler that shrinks, to the size and the end.
    pub(super) const fn grow(&mut self, bytes: u32) {
        self.packed = self.packed.wrapping_add(bytes << 8);
        self.end = self.end.wrapping_add(bytes);
    }

    #[inline(always)]
    pub(super) fn is(self, kind: Kind, label: Label) -> bool {
        self.kind() == kind && self.label() == label
    }

    #[inline(always)]
    pub(super) const fn has_form(self, kind: Kind, size: u32) -> bool {
        self.packed & 0xf0f == size << 8 | kind.0
    }

    pub(super) const fn label(self) -> Label {
        Label(self.packed >> 12)
    }
}
