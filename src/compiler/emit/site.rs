//! The pieces that a function's code is kept in until it is laid out.

use core::cell::Cell;

use crate::asm::word;
use crate::compiler::record::Field;
use crate::compiler::workspace::Overlay;

/// Ends a list of sites.
pub(super) const NO_SITE: u32 = 0xffff;

/// Code that is the same wherever it goes, and then one item that is not.
#[repr(C)]
pub(super) struct Site {
    /// Where its code starts in its buffer, in halfwords. These three have a byte of something else
    /// below them.
    start_and_marks: Cell<u32>,
    halves_and_item: Cell<u32>,
    offset_and_size: Cell<u32>,
    /// What [`Item`] says.
    pub word: Cell<u32>,
    /// A site, or with [`Marks::TO_LABEL`], a label.
    pub target: Field,
    /// The site that follows it in the code.
    pub next: Field,
}

// SAFETY: integer `Cell`s with no padding.
unsafe impl Overlay for Site {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    None,
    /// The conditional branch `word` to the target, or a jump there that links the code after it.
    Branch,
    /// A jump to the target.
    Jump,
    /// A jump to the label in another segment whose entry has the index `word`.
    Far,
    /// The instruction `word`, which does not come back.
    Leave,
    /// A call of what is `word` bytes from the start of the function.
    Call,
    /// The same in two instructions.
    FarCall,
    /// The code after it is for the front end's position `word`.
    Position,
    /// Has the careful path run the code from the target up to the label in the low half of
    /// `word`, which may name none. The high half is its `Wrapping`.
    Careful,
    /// The short instruction `word`, if that brings the next site to a word boundary.
    Align,
}

impl Item {
    const ALL: [Item; Item::Align as usize + 1] = {
        use Item::*;
        [None, Branch, Jump, Far, Leave, Call, FarCall, Position, Careful, Align]
    };

    pub fn falls_through(self) -> bool {
        !matches!(self, Item::Jump | Item::Far | Item::Leave | Item::Careful)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Marks(u32);

impl Marks {
    pub const NONE: Marks = Marks(0);
    pub const TO_LABEL: Marks = Marks(1);
    /// Its code is in the workspace, not in the code memory.
    pub const SET_ASIDE: Marks = Marks(2);
    /// It is often jumped to, which is quicker if it starts on a word boundary.
    pub const OFTEN_ENTERED: Marks = Marks(4);
    /// It is no part of the code, and its offset is fixed.
    pub const OUTSIDE: Marks = Marks(8);
    /// While jumps are threaded: some site leads to it.
    pub const LED_TO: Marks = Marks(16);
}

const BYTE: u32 = u8::BITS;

impl Site {
    /// Makes it a site with no item, whose code ends at `end`.
    pub fn reset(&self, end: usize, marks: Marks, next: u32) {
        self.start_and_marks.set((end as u32) << BYTE | marks.0);
        self.halves_and_item.set(Item::None as u32);
        self.next.set_number(next);
    }

    pub fn copy(&self, other: &Site) {
        let Site { start_and_marks, halves_and_item, offset_and_size, word, target, next } = other;
        self.start_and_marks.set(start_and_marks.get());
        self.halves_and_item.set(halves_and_item.get());
        self.offset_and_size.set(offset_and_size.get());
        self.word.set(word.get());
        self.target.set(target.get());
        self.next.set(next.get());
    }

    /// Says where its code starts, once nothing more will be put before it.
    pub fn close(&self, start: usize) {
        let more = self.start().wrapping_sub(start) as u32;
        self.start_and_marks.update(|word| word.wrapping_sub(more << BYTE));
        self.halves_and_item.update(|word| word.wrapping_add(more << BYTE));
    }

    pub fn start(&self) -> usize {
        (self.start_and_marks.get() >> BYTE) as usize
    }

    pub fn halves(&self) -> usize {
        (self.halves_and_item.get() >> BYTE) as usize
    }

    pub fn code_bytes(&self) -> u32 {
        self.halves() as u32 * 2
    }

    pub fn has(&self, marks: Marks) -> bool {
        self.start_and_marks.get() & marks.0 != 0
    }

    pub fn mark(&self, marks: Marks) {
        self.start_and_marks.update(|word| word | marks.0);
    }

    pub fn item(&self) -> Item {
        Item::ALL.get(usize::from(self.halves_and_item.get() as u8)).copied().unwrap_or(Item::None)
    }

    /// Whether its item is a jump that links nothing.
    pub fn is_plain_jump(&self) -> bool {
        self.item() == Item::Jump && self.word.get() == super::JUMP
    }

    /// Whether its item is a conditional branch, which has a long form.
    pub fn is_conditional(&self) -> bool {
        self.item() == Item::Branch && word::is_branch(self.word.get())
    }

    /// Whether nothing may come between it and the next site, whose address it aligns or links.
    pub fn holds_next(&self) -> bool {
        match self.item() {
            Item::Jump => !self.is_plain_jump(),
            Item::Branch => !self.is_conditional(),
            item => item == Item::Align,
        }
    }

    pub fn retarget(&self, site: u32) {
        self.start_and_marks.update(|word| word & !Marks::TO_LABEL.0);
        self.target.set_number(site);
    }

    pub fn set_item(&self, item: Item) {
        self.halves_and_item.update(|word| word >> BYTE << BYTE | item as u32);
    }

    /// From the start of the function to that of its code, in bytes. It wraps if it is `OUTSIDE`.
    pub fn offset(&self) -> u32 {
        (self.offset_and_size.get() as i32 >> BYTE) as u32
    }

    /// Before the layout: the same if it is `OUTSIDE`, and otherwise zero.
    pub fn offset_outside(&self) -> u32 {
        if self.has(Marks::OUTSIDE) { self.offset() } else { 0 }
    }

    pub fn item_offset(&self) -> u32 {
        self.offset().wrapping_add(self.code_bytes())
    }

    /// The bytes of its item, and of any padding after that.
    pub fn size(&self) -> u32 {
        self.offset_and_size.get() & u32::from(u8::MAX)
    }

    /// Gives the offset of the next site.
    pub fn place(&self, offset: u32, size: u32) -> u32 {
        self.offset_and_size.set(offset << BYTE | size);
        offset.wrapping_add(self.code_bytes()).wrapping_add(size)
    }
}
