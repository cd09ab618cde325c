//! What the backward pass tells the forward pass about branches and loops.
//!
//! The notes are a stack of words: the forward pass meets places in the opposite order.

use core::cell::Cell;

use crate::compiler::record::Ref;
use crate::compiler::sets::VarSet;

/// How many constants a loop can keep in registers.
const LOOP_CONSTANTS: usize = 16;

const GUESSES: usize = 32;

pub(in crate::compiler) struct Notes<'a> {
    words: &'a [Cell<u32>],
    /// It is past the end of `words` if they were too few.
    len: usize,
    /// Whether sets of variables need their second word.
    is_wide: bool,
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
    pub(super) fn new(words: &'a [Cell<u32>], len: usize, variables: u32) -> Notes<'a> {
        Notes { words, len, is_wide: variables > 32 }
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

    #[inline(never)]
    pub(in crate::compiler) fn pop(&mut self) -> u32 {
        self.len = self.len.wrapping_sub(1);
        self.words.get(self.len).map_or(0, Cell::get)
    }

    pub(in crate::compiler) fn pop_many(&mut self, count: usize) -> &'a [Cell<u32>] {
        let end = self.len;
        self.len = end.wrapping_sub(count);
        self.words.get(self.len..end).unwrap_or(&[])
    }

    #[inline(never)]
    pub(super) fn push_set(&mut self, set: VarSet) {
        if self.is_wide {
            self.push(set.1);
        }
        self.push(set.0);
    }

    #[inline(never)]
    pub(in crate::compiler) fn pop_set(&mut self) -> VarSet {
        VarSet(self.pop(), if self.is_wide { self.pop() } else { 0 })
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
pub(super) struct ConstantUses {
    entries: [ConstantUse; LOOP_CONSTANTS],
    /// Which entry a constant with these low bits had last.
    guesses: [u8; GUESSES],
    len: usize,
}

#[derive(Clone, Copy)]
struct ConstantUse {
    constant: u16,
    /// The earliest use so far.
    position: u16,
    weight: u16,
}

impl ConstantUses {
    pub(super) const EMPTY: ConstantUses = ConstantUses {
        entries: [ConstantUse { constant: 0, position: 0, weight: 0 }; LOOP_CONSTANTS],
        guesses: [0; GUESSES],
        len: 0,
    };

    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    /// Notes a use at `position`, in a loop that ends at `loop_end`.
    #[inline(never)]
    pub(super) fn note(&mut self, constant: Ref, position: Ref, loop_end: Ref) {
        let is_outside = |entry: &ConstantUse| u32::from(entry.position) > loop_end.index();
        let is_it = |entry: &ConstantUse| u32::from(entry.constant) == constant.index();
        let entries = self.entries.get_mut(..self.len).unwrap_or(&mut []);
        let Some(guess) = self.guesses.get_mut(constant.index() as usize % GUESSES) else { return };
        // A large constant takes about twice the instructions.
        let mut weight = if constant.is_small() { 1 } else { 2 };
        let mut index = usize::from(*guess);
        if !entries.get(index).is_some_and(is_it) {
            index = entries.iter().position(is_it).unwrap_or(self.len);
        }
        match entries.get(index) {
            Some(entry) if !is_outside(entry) => weight = entry.weight.saturating_add(weight),
            Some(_) => {}
            None if index < LOOP_CONSTANTS => self.len = index + 1,
            None => index = entries.iter().position(is_outside).unwrap_or(index),
        }
        *guess = index as u8;
        if let Some(entry) = self.entries.get_mut(index) {
            *entry = ConstantUse {
                constant: constant.index() as u16,
                position: position.index() as u16,
                weight,
            };
        }
    }

    /// Pushes the constants used up to `loop_end`, each with its weight in the upper half, and
    /// counts them. The heavy ones go last, so that they are first to get registers.
    pub(super) fn push_used(&self, notes: &mut Notes<'_>, loop_end: Ref) -> u8 {
        let start = notes.len();
        for is_heavy in [false, true] {
            for entry in self.entries.get(..self.len).unwrap_or(&[]) {
                if u32::from(entry.position) <= loop_end.index() && (entry.weight > 2) == is_heavy {
                    notes.push(u32::from(entry.weight) << 16 | u32::from(entry.constant));
                }
            }
        }
        notes.len().wrapping_sub(start) as u8
    }
}
