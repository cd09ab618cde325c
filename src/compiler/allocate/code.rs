//! The machine code of one function, written from its last instruction to its first.
//!
//! A *piece* grows down from the end of the room, and moves to just after the pieces before it when
//! it is closed. Whatever a forward branch goes over is thus written before the branch is.

use crate::asm::word::{self, ZERO};
use crate::isa::compress;
use crate::{Address, Target};

/// The most that a function's code may take. A `jal` reaches all of it, and `NEAR_CALL` beyond.
pub(super) const MOST_BYTES: usize = 768 << 10;
/// How far from the start of a function a call of one instruction may go.
const NEAR_CALL: i32 = word::JUMP_REACH - MOST_BYTES as i32;

/// A jump that has no offset yet.
pub(super) const JUMP: u32 = word::jal(ZERO, 0);

/// A place in the open piece.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark(pub u32);

pub(super) struct Code<'a> {
    /// Where the open piece starts. It is never below `len` nor past the end of `room`.
    at: usize,
    /// The bytes that the closed pieces take.
    len: usize,
    room: &'a mut [u8],
    target: &'a Target,
    pub is_full: bool,
    /// Where the first piece will run.
    pub address: Address,
}

/// The branch or jump `word`, whose offset is zero, with this one if it reaches.
#[inline(never)]
pub(super) fn with_offset(word: u32, offset: i32) -> Option<u32> {
    if word::is_branch(word) {
        word::reaches(offset, word::BRANCH_REACH).then(|| word::with_branch_offset(word, offset))
    } else {
        Some(word | word::jal(ZERO, offset))
    }
}

impl<'a> Code<'a> {
    #[inline(always)]
    pub(super) fn new(room: &'a mut [u8], address: Address, target: &'a Target) -> Self {
        let at = room.len().min(MOST_BYTES) & !1;
        let room = room.get_mut(..at).unwrap_or_default();
        Code { at: room.len(), len: 0, room, target, is_full: false, address }
    }

    pub(super) fn is_at_limit(&self) -> bool {
        self.room.len() == MOST_BYTES
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn here(&self) -> Mark {
        Mark(self.at as u32)
    }

    /// The end of the open piece.
    #[inline(always)]
    pub(super) fn end(&self) -> Mark {
        Mark(self.room.len() as u32)
    }

    pub(super) fn is_near(&self, callee: Address) -> bool {
        let distance = callee.get().wrapping_sub(self.address.get()) as i64;
        (!self.target.is_rv64() || i32::try_from(distance).is_ok())
            && word::reaches(distance as i32, NEAR_CALL)
    }

    /// Puts an instruction before those so far, compressed if the target has a short form for it.
    #[inline(never)]
    pub(super) fn emit(&mut self, word: u32) {
        trace!(Word(word));
        match compress(word, self.target) {
            Some(half) => self.put(half.to_le_bytes()),
            None => self.put(word.to_le_bytes()),
        }
    }

    #[inline(never)]
    pub(super) fn put_word(&mut self, word: u32) {
        self.put(word.to_le_bytes());
    }

    #[inline(always)]
    pub(super) fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        if self.at.wrapping_sub(self.len) < N {
            core::hint::cold_path();
            self.is_full = true;
            return;
        }
        self.at = self.at.wrapping_sub(N);
        // SAFETY: `at` was within `room`, and is now `N` less.
        unsafe { self.room.as_mut_ptr().add(self.at).cast::<[u8; N]>().write(bytes) };
    }

    /// The branch or jump `word` to `to`, in its shortest form. A jump to here takes no bytes.
    #[inline(never)]
    pub(super) fn go(&mut self, mut word: u32, to: Mark) {
        let mut over = to.0.wrapping_sub(self.here().0) as i32;
        if over == 0 {
            return;
        }
        loop {
            if let Some(long) = with_offset(word, over.wrapping_add(4)) {
                let short = with_offset(word, over.wrapping_add(2)).unwrap_or(long);
                let is_short = word::reaches(over, word::COMPRESSED_JUMP_REACH);
                return match compress(short, self.target).filter(|_| is_short) {
                    Some(half) => self.put(half.to_le_bytes()),
                    None => self.put_word(long),
                };
            }
            self.put_word(with_offset(JUMP, over.wrapping_add(4)).unwrap_or(0));
            (word, over) = (word::invert_branch(word), 4);
        }
    }

    /// Closes the open piece, and gives its offset from the start of the function.
    #[inline(never)]
    pub(super) fn close(&mut self) -> u32 {
        let (offset, bytes) = (self.len, self.room.len().wrapping_sub(self.at));
        let (by, span) = (self.at.wrapping_sub(offset), self.room.get_mut(offset..));
        let span = span.unwrap_or_default();
        // SAFETY: any bytes are valid halfwords, and the reverse.
        match unsafe { span.align_to_mut::<u16>() } {
            ([], halves, _) => shift_down(halves, by / 2),
            _ => shift_down(span, by),
        }
        (self.len, self.at) = (offset.wrapping_add(bytes), self.room.len());
        offset as u32
    }

    /// The four bytes at `offset` in the closed pieces.
    #[inline(always)]
    pub(super) fn word_at(&mut self, offset: u32) -> Option<&mut [u8; 4]> {
        self.room.get_mut(offset as usize..)?.first_chunk_mut()
    }
}

/// This is a tenth of `memmove`'s flash.
#[inline(always)]
fn shift_down<T: Copy>(items: &mut [T], by: usize) {
    let items = core::cell::Cell::from_mut(items).as_slice_of_cells();
    for (to, from) in items.iter().zip(items.get(by..).unwrap_or(&[])) {
        to.set(from.get());
    }
}
