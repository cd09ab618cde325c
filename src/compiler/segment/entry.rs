//! The ten bytes that stand for a handle once its segment is compiled.

use super::Border;
use crate::compiler::record::{Field, Ref};
use crate::compiler::workspace::Overlay;

/// A handle's brand and its reference. Those that were made later are greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(u32);

/// The bits of a key that an entry uses for other things.
const SORT: u32 = 7;
const KEPT: u32 = 8;

impl Key {
    /// That of no handle.
    pub const NONE: Key = Key(0);

    /// `brand` is in the top twelve bits.
    pub fn new(brand: u32, at: Ref) -> Key {
        Key(brand | at.index() << 4)
    }

    pub fn parts(self) -> (u32, Ref) {
        (self.0 >> 20 << 20, Ref::new(self.0 >> 4 & 0xffff))
    }

    pub fn to_word(self) -> u32 {
        self.0
    }

    pub fn from_word(word: u32) -> Key {
        Key(word & !(SORT | KEPT))
    }

    /// A number that differs for the keys of one segment that lie close together.
    pub fn hash(self) -> usize {
        (self.0 >> 4).wrapping_add((self.0 >> 20).wrapping_mul(37)) as usize
    }

    pub fn is_of(self, brand: u32) -> bool {
        (self.0 ^ brand) >> 20 == 0
    }
}

/// What an entry's word holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sort {
    /// The fields that [`Entry::slot`] and those after it give.
    Variable,
    /// The index of its register.
    Pinned,
    /// The fields that [`Entry::border`] and those after it give.
    Label,
    /// Its offset, above five bits for the logarithm of its alignment.
    Slot,
    /// A word of a value: its bits.
    Constant,
    /// A word of a value: the key of its hidden variable.
    Value,
}

/// What makes a 64-bit product shorter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Knowledge {
    Nothing,
    Zero,
    /// It is a high half, and has the sign of the low half in every bit.
    Sign,
}

/// A `u32` that is aligned to two bytes.
struct Word([Field; 2]);

impl Word {
    fn get(&self) -> u32 {
        self.0[0].number() | self.0[1].number() << 16
    }

    fn set(&self, word: u32) {
        self.0[0].set_number(word);
        self.0[1].set_number(word >> 16);
    }
}

#[repr(C)]
pub(crate) struct Entry {
    key: Word,
    word: Word,
    record: Field,
}

// The manual states this size.
const _: () = assert!(size_of::<Entry>() == 10);

// SAFETY: nothing but `Field`s.
unsafe impl Overlay for Entry {}

/// Some bits of an entry's word: the lowest, and how many.
#[derive(Clone, Copy)]
struct Bits(u32, u32);

const SLOT: Bits = Bits(0, 16);
const RESIDENCE: Bits = Bits(16, 6);
const READS: Bits = Bits(22, 4);
const KNOWLEDGE: Bits = Bits(26, 2);
const HIDDEN: Bits = Bits(28, 1);
const TYPE: Bits = Bits(29, 2);
const LOOPED: Bits = Bits(31, 1);

const BORDER: Bits = Bits(0, 4);
const BOUND: Bits = Bits(4, 1);
const PLACE: Bits = Bits(5, 27);

impl Entry {
    pub const MOST_READS: u32 = (1 << READS.1) - 1;

    pub fn reset(&self, key: Key, sort: Sort, word: u32, record: Ref) {
        self.key.set(key.0 | sort as u32);
        self.word.set(word);
        self.record.set(record);
    }

    /// Becomes `other`, as that is between two cuts.
    pub fn take_over(&self, other: &Entry) {
        self.key.set(other.key.get() & !KEPT);
        self.word.set(other.word());
        self.record.set(Ref::NONE);
    }

    pub fn key(&self) -> Key {
        Key::from_word(self.key.get())
    }

    pub fn sort(&self) -> Sort {
        use Sort::*;
        let sorts = [Variable, Pinned, Label, Slot, Constant, Value];
        sorts.get((self.key.0[0].number() & SORT) as usize).copied().unwrap_or(Value)
    }

    pub fn is(&self, sort: Sort) -> bool {
        self.key.0[0].number() & SORT == sort as u32
    }

    pub fn word(&self) -> u32 {
        self.word.get()
    }

    /// Its record in the present segment, or `NONE`.
    pub fn record(&self) -> Ref {
        self.record.get()
    }

    pub fn set_record(&self, at: Ref) {
        self.record.set(at);
    }

    /// During a cut: whether its handle may be used after that.
    pub fn is_kept(&self) -> bool {
        self.key.0[0].number() & KEPT != 0
    }

    pub fn keep(&self) {
        self.key.0[0].set_number(self.key.0[0].number() | KEPT);
    }

    fn bits(&self, Bits(lowest, count): Bits) -> u32 {
        self.word().wrapping_shr(lowest) & !u32::MAX.wrapping_shl(count)
    }

    fn set_bits(&self, Bits(lowest, count): Bits, bits: u32) {
        let mask = (!u32::MAX.wrapping_shl(count)).wrapping_shl(lowest);
        self.word.set(self.word() & !mask | bits.wrapping_shl(lowest) & mask);
    }
}

/// A variable's fields.
impl Entry {
    /// The word of one that has only a type so far.
    pub fn variable_word(ty: crate::Type, is_hidden: bool) -> u32 {
        (ty as u32) << TYPE.0 | u32::from(is_hidden) << HIDDEN.0
    }

    pub fn is_hidden(&self) -> bool {
        self.bits(HIDDEN) != 0
    }

    pub fn ty(&self) -> crate::Type {
        crate::compiler::record::type_from_bits(self.bits(TYPE))
    }

    /// One more than the number of its slot, or zero.
    pub fn slot(&self) -> u32 {
        self.bits(SLOT)
    }

    pub fn set_slot(&self, slot: u32) {
        self.set_bits(SLOT, slot);
    }

    /// Which of the residents it is.
    pub fn residence(&self) -> Option<usize> {
        (self.bits(RESIDENCE) as usize).checked_sub(1)
    }

    pub fn set_residence(&self, index: Option<usize>) {
        self.set_bits(RESIDENCE, index.map_or(0, |index| (index as u32).wrapping_add(1)));
    }

    /// During a cut: how often later segments may read the value that it has.
    pub fn reads(&self) -> u32 {
        self.bits(READS)
    }

    pub fn set_reads(&self, reads: u32) {
        self.set_bits(READS, reads);
    }

    /// What is known about its value where the latest cut was made.
    pub fn knowledge(&self) -> Knowledge {
        match self.bits(KNOWLEDGE) {
            bits if bits == Knowledge::Zero as u32 => Knowledge::Zero,
            bits if bits == Knowledge::Sign as u32 => Knowledge::Sign,
            _ => Knowledge::Nothing,
        }
    }

    pub fn set_knowledge(&self, knowledge: Knowledge) {
        self.set_bits(KNOWLEDGE, knowledge as u32);
    }

    /// Whether an edge back to a finished segment may need its value.
    pub fn is_looped(&self) -> bool {
        self.bits(LOOPED) != 0
    }

    pub fn set_looped(&self, is_looped: bool) {
        self.set_bits(LOOPED, is_looped.into());
    }
}

/// A label's fields.
impl Entry {
    /// It has one once any segment's code leads to it, or binds it for others.
    pub fn border(&self) -> Option<Border> {
        self.bits(BORDER).checked_sub(1).map(Border)
    }

    pub fn set_border(&self, border: Border) {
        self.set_bits(BORDER, border.0.wrapping_add(1));
    }

    /// Whether this entry is a front end's label that a finished segment has bound.
    pub fn is_head(&self) -> bool {
        self.is(Sort::Label) && self.is_bound() && self.key() != Key::NONE
    }

    /// Whether a finished segment has bound it.
    pub fn is_bound(&self) -> bool {
        self.bits(BOUND) != 0
    }

    pub(super) fn set_bound(&self, is_bound: bool) {
        self.set_bits(BOUND, is_bound.into());
    }

    /// The offset where it is bound, or else that of the latest word that waits for it.
    pub(super) fn place(&self) -> Option<u32> {
        self.bits(PLACE).checked_sub(1).map(|halves| halves << 1)
    }

    pub(super) fn set_place(&self, offset: Option<u32>) {
        self.set_bits(PLACE, offset.map_or(0, |offset| (offset >> 1).wrapping_add(1)));
    }
}
