//! The machine code of one function, written from its last instruction to its first.
//!
//! A *piece* grows down from the end of the room, and moves to just after the pieces before it when
//! it is closed. Whatever a forward branch goes over is thus written before the branch is.

use core::marker::PhantomData;

use crate::asm::word::{self, ZERO};
use crate::isa::{compress_inline, is_wide, shorten};
use crate::{Address, Target};

/// The most that a function's code may take. A `jal` reaches all of it, and `NEAR_CALL` beyond.
pub(super) const MOST_BYTES: usize = 768 << 10;
/// How far from the start of a function a call of one instruction may go.
pub(super) const NEAR_CALL: i32 = word::JUMP_REACH - MOST_BYTES as i32;
/// The same for an `auipc` and a `jalr`.
pub(super) const FAR_CALL: i32 = i32::MAX - word::JUMP_REACH;

/// A jump that has no offset yet.
pub(super) const JUMP: u32 = word::jal(ZERO, 0);

/// A place in the open piece.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Mark(pub u32);

#[repr(C)]
pub(super) struct Code<'a> {
    /// Where the open piece starts. It is an even address from `closed` up to `end`.
    at: *mut u8,
    /// Where the closed pieces end. They begin at `start`.
    closed: *mut u8,
    target: &'a Target,
    start: *mut u8,
    end: *mut u8,
    pub is_full: bool,
    /// Where the first piece will run.
    pub address: Address,
    room: PhantomData<&'a mut [u8]>,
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
        let len = room.len().min(MOST_BYTES);
        let start = room.as_mut_ptr();
        let end = start.wrapping_add(len.saturating_sub(start.addr().wrapping_add(len) & 1));
        let room = PhantomData;
        Code { at: end, closed: start, target, start, end, is_full: false, address, room }
    }

    pub(super) fn is_at_limit(&self) -> bool {
        self.end().0 as usize >= MOST_BYTES - 1
    }

    #[inline(always)]
    fn offset_of(&self, place: *mut u8) -> usize {
        place.addr().wrapping_sub(self.start.addr())
    }

    /// The bytes that the closed pieces take.
    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.offset_of(self.closed)
    }

    #[inline(always)]
    pub(super) fn here(&self) -> Mark {
        Mark(self.offset_of(self.at) as u32)
    }

    /// The end of the open piece.
    #[inline(always)]
    pub(super) fn end(&self) -> Mark {
        Mark(self.offset_of(self.end) as u32)
    }

    #[inline(always)]
    pub(super) fn is_within(&self, callee: Address, reach: i32) -> bool {
        let distance = callee.get().wrapping_sub(self.address.get()) as i64;
        (!self.target.is_rv64() || i32::try_from(distance).is_ok())
            && word::reaches(distance as i32, reach)
    }

    /// Puts an instruction before those so far, compressed if the target has a short form for it.
    #[inline(always)]
    pub(super) fn emit(&mut self, word: u32) {
        trace!(Word(word));
        self.put_shortest(word);
    }

    #[inline(never)]
    fn put_shortest(&mut self, word: u32) {
        let word = shorten(word, self.target);
        if is_wide(word as u8) {
            self.put([word as u16, (word >> 16) as u16])
        } else {
            self.put([word as u16])
        }
    }

    #[inline(never)]
    pub(super) fn put_word(&mut self, word: u32) {
        self.put([word as u16, (word >> 16) as u16]);
    }

    #[inline(always)]
    pub(super) fn put<const N: usize>(&mut self, halves: [u16; N]) {
        if self.at.addr().wrapping_sub(self.closed.addr()) < 2 * N {
            core::hint::cold_path();
            self.is_full = true;
            return;
        }
        self.at = self.at.wrapping_sub(2 * N);
        // SAFETY: the address is even, and the halves fit between `closed` and where `at` was.
        unsafe { self.at.cast::<[u16; N]>().write(halves.map(u16::to_le)) };
    }

    /// The branch or jump `word` to `to`, in its shortest form. A jump to here takes no bytes.
    #[inline(never)]
    pub(super) fn go(&mut self, mut word: u32, to: Mark) {
        let mut over = to.0.wrapping_sub(self.here().0) as i32;
        while over != 0 {
            let (before, long) = (self.at, with_offset(word, over.wrapping_add(4)));
            if word::reaches(over, word::COMPRESSED_JUMP_REACH) {
                self.put_shortest(with_offset(word, over.wrapping_add(2)).unwrap_or(0));
                if self.at.wrapping_add(2) == before {
                    return;
                }
                self.at = before;
            }
            if let Some(long) = long {
                return self.put_word(long);
            }
            self.put_word(with_offset(JUMP, over.wrapping_add(4)).unwrap_or(0));
            (word, over) = (word::invert_branch(word), 4);
        }
    }

    /// Closes the open piece, and gives its offset from the start of the function.
    #[inline(never)]
    pub(super) fn close(&mut self) -> u32 {
        let (offset, mut from, mut to) = (self.len(), self.at, self.closed);
        // SAFETY: `to` is never above `from`, and both stay in the room. Each cast is of an even
        // address. Being volatile keeps the loops from becoming `memmove`, which is ten times larger.
        unsafe {
            while from < self.end && to.addr() & 1 == 0 {
                to.cast::<u16>().write_volatile(from.cast::<u16>().read());
                (from, to) = (from.add(2), to.add(2));
            }
            while from < self.end {
                to.write_volatile(from.read());
                (from, to) = (from.add(1), to.add(1));
            }
        }
        (self.closed, self.at) = (to, self.end);
        offset as u32
    }

    /// Adds a piece of one instruction. This is short and quick if `word` is a constant.
    #[inline(always)]
    pub(super) fn add_piece(&mut self, word: u32) {
        trace!(Word(word));
        match compress_inline(word, self.target) {
            Some(half) => self.add_bytes(half.to_le_bytes()),
            None => self.add_bytes(word.to_le_bytes()),
        }
    }

    #[inline(always)]
    fn add_bytes<const N: usize>(&mut self, bytes: [u8; N]) {
        if self.at.addr().wrapping_sub(self.closed.addr()) < N {
            self.is_full = true;
            return;
        }
        // SAFETY: the bytes fit between `closed` and `at`.
        unsafe { self.closed.cast::<[u8; N]>().write(bytes) };
        self.closed = self.closed.wrapping_add(N);
    }

    /// The four bytes at `offset` in the closed pieces.
    #[inline(always)]
    pub(super) fn word_at(&mut self, offset: u32) -> Option<&mut [u8; 4]> {
        // SAFETY: the closed pieces are in the room, which is borrowed for as long as `self` is.
        let closed = unsafe { core::slice::from_raw_parts_mut(self.start, self.len()) };
        closed.get_mut(offset as usize..)?.first_chunk_mut()
    }
}
