//! What the backward pass tells the forward pass about branches and loops.
//!
//! The notes are a stack of words: the forward pass meets places in the opposite order.

use core::cell::Cell;

use crate::compiler::record::{Field, Record, Ref};
use crate::compiler::sets::VarSet;
use crate::compiler::workspace::Overlay;

/// How many constants a loop can keep in registers.
pub(super) const LOOP_CONSTANTS: usize = 16;

pub(in crate::compiler) struct Notes<'a> {
    words: &'a [Cell<u32>],
    /// It is past the end of `words` if they were too few.
    len: usize,
}

/// About a loop, from its head to the last edge back. The constants that it uses follow it.
pub(in crate::compiler) struct LoopNotes {
    /// Of the variables live at the head: those that it reads or assigns, those that it assigns,
    /// and those that are probably live across a call.
    pub used: VarSet,
    pub assigned: VarSet,
    pub across_calls: VarSet,
    /// The most values that are live at once.
    pub pressure: u8,
    pub constants: u8,
    pub has_call: bool,
}

impl<'a> Notes<'a> {
    pub(super) fn new(words: &'a [Cell<u32>], len: usize) -> Notes<'a> {
        Notes { words, len }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(never)]
    pub(super) fn push(&mut self, word: u32) {
        if let Some(top) = self.words.get(self.len) {
            top.set(word);
        }
        self.len = self.len.wrapping_add(1);
    }

    #[inline(always)]
    pub(in crate::compiler) fn pop(&mut self) -> u32 {
        self.len = self.len.wrapping_sub(1);
        self.words.get(self.len).map_or(0, Cell::get)
    }

    pub(in crate::compiler) fn pop_many(&mut self, count: usize) -> &'a [Cell<u32>] {
        let end = self.len;
        self.len = end.wrapping_sub(count);
        self.words.get(self.len..end).unwrap_or(&[])
    }

    pub(super) fn push_set(&mut self, set: VarSet) {
        self.push(set.0);
    }

    pub(in crate::compiler) fn pop_set(&mut self) -> VarSet {
        VarSet(self.pop())
    }

    pub(super) fn push_loop(&mut self, notes: &LoopNotes) {
        self.push(u32::from_le_bytes([notes.pressure, notes.constants, notes.has_call.into(), 0]));
        self.push_set(notes.across_calls);
        self.push_set(notes.assigned);
        self.push_set(notes.used);
    }

    pub(in crate::compiler) fn pop_loop(&mut self) -> LoopNotes {
        let (used, assigned, across_calls) = (self.pop_set(), self.pop_set(), self.pop_set());
        let [pressure, constants, has_call, _] = self.pop().to_le_bytes();
        LoopNotes { used, assigned, across_calls, pressure, constants, has_call: has_call != 0 }
    }
}

/// The constants that recent records want in registers, with how much they want them.
pub(super) struct ConstantUses<'a> {
    entries: &'a [ConstantUse; LOOP_CONSTANTS],
    len: usize,
}

#[repr(C)]
pub(super) struct ConstantUse {
    constant: Field,
    /// The earliest use so far.
    position: Field,
    weight: Field,
    /// Which entry the latest small constant whose low bits are this entry's index had.
    guess: Field,
}

// SAFETY: four `Field`s.
unsafe impl Overlay for ConstantUse {}

impl<'a> ConstantUses<'a> {
    /// The entries may hold anything.
    pub(super) fn new(entries: &'a [ConstantUse; LOOP_CONSTANTS]) -> Self {
        ConstantUses { entries, len: 0 }
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
        self.entries.iter().for_each(|entry| entry.guess.set_number(0));
    }

    #[inline(always)]
    fn entry(&self, index: usize) -> &'a ConstantUse {
        #[allow(clippy::indexing_slicing, reason = "the remainder is in range")]
        &self.entries[index % LOOP_CONSTANTS]
    }

    /// Notes a use at `position`, in a loop that ends at `loop_end`. A large constant has a `record`,
    /// whose `end` remembers its entry. Small ones that share a guess may get several entries.
    #[inline(never)]
    pub(super) fn note(
        &mut self,
        constant: Ref,
        record: Option<&Record>,
        position: Ref,
        loop_end: Ref,
    ) {
        // A large constant takes about twice the instructions.
        let (guess, mut weight) = match record {
            Some(record) => (&record.end, 2),
            None => (&self.entry(constant.index() as usize).guess, 1),
        };
        let mut index = guess.number() as usize;
        if index < self.len && self.entry(index).constant.get() == constant {
            if self.entry(index).position.get() <= loop_end {
                weight += self.entry(index).weight.number().min(0x7fff);
            }
        } else {
            index = self.len;
            if index < LOOP_CONSTANTS {
                self.len = index + 1;
            } else {
                let is_outside = |entry: &ConstantUse| entry.position.get() > loop_end;
                let Some(outside) = self.entries.iter().position(is_outside) else { return };
                index = outside;
            }
            guess.set_number(index as u32);
        }
        let entry = self.entry(index);
        entry.constant.set(constant);
        entry.position.set(position);
        entry.weight.set_number(weight);
    }

    /// Pushes the constants used up to `loop_end`, each with its weight in the upper half, and
    /// counts them. The heavy ones go last, so that they are first to get registers.
    #[inline(never)]
    pub(super) fn push_used(&self, notes: &mut Notes<'_>, loop_end: Ref) -> u8 {
        let (start, mut heavy) = (notes.len(), 0u32);
        let word = |entry: &ConstantUse| entry.weight.number() << 16 | entry.constant.number();
        for (index, entry) in self.entries.iter().take(self.len).enumerate() {
            if entry.position.get() > loop_end {
            } else if entry.weight.number() > 2 {
                heavy |= 1u32.wrapping_shl(index as u32);
            } else {
                notes.push(word(entry));
            }
        }
        while heavy != 0 {
            notes.push(word(self.entry(heavy.trailing_zeros() as usize)));
            heavy &= heavy.wrapping_sub(1);
        }
        notes.len().wrapping_sub(start) as u8
    }
}
