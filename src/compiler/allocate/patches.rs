//! Finishes the code once the body is in place: the pieces that follow it, and whatever depends on
//! where things ended up.
//!
//! A record whose code must wait joins a list through its `end`, and keeps the place of that code
//! in `c` and `tag`. By then `a` is an edge's `BIND`, a trap's code, the size of a switch's table, or
//! `NONE` for an early return.

use super::Allocator;
use super::code::{JUMP, Mark, NEAR_CALL, with_offset};
use super::frame::Frame;
use super::slots::Direction;
use crate::abi::{RETURN_ADDRESS, SECOND_SCRATCH};
use crate::asm::word;
use crate::compiler::record::{Op, Record, Ref};
use crate::compiler::tables::primitive;
use crate::link::Positions;

/// How many trap codes share their code among all their traps, if their low bits differ.
const SHARED_EXITS: usize = 8;
/// Stands for the epilogue of tail calls among trap codes, which are bytes.
const TAIL_CALL: u32 = 0x100;

impl<'a> Allocator<'a> {
    /// Has `finish_code` come back to the present record, and to this place.
    #[inline(never)]
    pub(super) fn defer(&mut self, record: &Record) {
        let Mark(here) = self.code.here();
        record.c.set_number(here);
        record.tag.set((here >> 16) as u8);
        record.end.set(core::mem::replace(&mut self.patches, self.position));
    }

    /// The branch, jump or call `word`, to a place that is not known yet.
    #[inline(never)]
    pub(super) fn go_later(&mut self, record: &Record, word: u32, is_near: bool) {
        let end = self.code.here();
        self.code.put_word(if is_near { word } else { JUMP });
        self.defer(record);
        if !is_near {
            self.code.go(word::invert_branch(word), end);
        }
    }

    /// Writes `mark` in each entry of a `CASE` whose `a` and `b` these are.
    #[inline(always)]
    pub(super) fn fill_entries(&mut self, (last, table): (Ref, Ref), mark: Mark) {
        let mut link = last.index();
        while let Some(entry) = link.checked_sub(1).and_then(|index| self.entry(table, index)) {
            link = u32::from_le_bytes(*entry);
            *entry = mark.0.to_le_bytes();
        }
    }

    /// The first four bytes of an entry of the switch table at the constant offset `table`.
    #[inline(never)]
    fn entry(&mut self, table: Ref, index: u32) -> Option<&mut [u8; 4]> {
        let within = index.wrapping_mul(self.config.word_bytes());
        let offset = (self.records.constant(table)? as u32).wrapping_add(within);
        self.tables.get_mut(offset as usize..)?.first_chunk_mut()
    }

    /// Gives how much stack the function takes, and whether it checks that.
    #[inline(always)]
    pub(super) fn finish_code(&mut self, positions: &mut Positions<'_>) -> (u32, bool) {
        if self.patches != Ref::NONE || self.needs_frame() {
            return self.finish_any_code(positions);
        }
        self.code.close();
        trace!(EndPiece(None));
        if self.has_returns {
            self.code.add_piece(primitive::jump_register(RETURN_ADDRESS));
            trace!(EndPiece(Some(crate::trace::Exit::EarlyReturn)));
        }
        (0, false)
    }

    #[inline(never)]
    fn finish_any_code(&mut self, positions: &mut Positions<'_>) -> (u32, bool) {
        let frame = &self.write_prologue();
        let start = self.code.here();
        self.code.close();
        trace!(EndPiece(None));
        let mut early_return = 0;
        if self.has_returns {
            if self.late.are_passed() {
                self.transfer_late_saves(Direction::Load);
                trace!(EndPiece(Some(crate::trace::Exit::Return)));
                self.code.close();
            }
            early_return = self.write_epilogue(frame, false);
        }
        self.apply_patches(start, early_return, frame, positions);
        (frame.bytes, frame.is_checked)
    }

    /// `start` is where the body started before it was closed.
    #[inline(always)]
    fn apply_patches(
        &mut self,
        start: Mark,
        early_return: u32,
        frame: &Frame,
        positions: &mut Positions<'_>,
    ) {
        let offset_of = |mark: u32| mark.wrapping_sub(start.0);
        // The offset of each exit, above its code.
        let mut exits = [0u32; SHARED_EXITS];
        while self.patches != Ref::NONE && !self.code.is_full {
            let record = self.records.at(self.patches);
            self.patches = record.end.get();
            let site = offset_of(record.c.number() | u32::from(record.tag.get()) << 16);
            let destination = match record.op() {
                Op::POSITION => {
                    positions.push(site, record.payload());
                    continue;
                }
                Op::SWITCH => {
                    self.finish_table(record, start);
                    continue;
                }
                Op::CALL => {
                    let callee = self.callee(record).unwrap_or_default();
                    let offset = callee.get().wrapping_sub(self.code.address.get()) as u32;
                    if self.config.target.is_rv64() && !self.code.is_within(callee, NEAR_CALL) {
                        self.point_far_call(site, offset.wrapping_sub(site) as i32);
                        continue;
                    }
                    offset
                }
                Op::TAIL_CALL if frame.is_empty() => {
                    trace!(Word(primitive::jump_register(SECOND_SCRATCH)));
                    trace!(EndPiece(Some(crate::trace::Exit::TailCall)));
                    self.overwrite(site, primitive::jump_register(SECOND_SCRATCH));
                    continue;
                }
                op if record.a.get() == Ref::NONE && (op.is_edge() || op == Op::RETURN) => {
                    early_return
                }
                op if op.is_edge() => offset_of(self.records.at(record.a.get()).payload()),
                op => {
                    let code = if op == Op::TAIL_CALL { TAIL_CALL } else { record.a.number() };
                    let Some(exit) = exits.get_mut(code as usize % SHARED_EXITS) else { return };
                    if *exit == 0 || *exit & 0x1ff != code {
                        *exit = self.write_exit(code, frame) << 9 | code;
                    }
                    *exit >> 9
                }
            };
            self.point(site, destination);
        }
    }

    /// Gives the offset of a new piece that raises the trap `code`, or that ends a tail call.
    #[inline(always)]
    fn write_exit(&mut self, code: u32, frame: &Frame) -> u32 {
        if code == TAIL_CALL {
            return self.write_epilogue(frame, true);
        }
        self.raise(code);
        trace!(EndPiece(None));
        self.code.close()
    }

    /// Makes the instruction at `site` go to `destination`. A branch that turns out not to reach
    /// becomes a jump to a new piece, which branches for it.
    #[inline(always)]
    fn point(&mut self, site: u32, destination: u32) {
        let Some(&mut word) = self.code.word_at(site) else { return };
        let word = u32::from_le_bytes(word);
        let between = |word, from: u32, to: u32| with_offset(word, to.wrapping_sub(from) as i32);
        let word = between(word, site, destination).or_else(|| {
            let detour = self.code.len() as u32;
            self.code.put_word(between(JUMP, detour.wrapping_add(8), destination)?);
            self.code.put_word(between(JUMP, detour, site)?);
            self.code.put_word(with_offset(word, 8)?);
            between(JUMP, site, self.code.close())
        });
        self.overwrite(site, word.unwrap_or(0));
    }

    fn point_far_call(&mut self, site: u32, distance: i32) {
        let link = RETURN_ADDRESS;
        self.overwrite(site, word::auipc(link, word::high_part(distance)));
        self.overwrite(site.wrapping_add(4), word::jalr(link, word::low_part(distance), link));
    }

    #[inline(never)]
    fn overwrite(&mut self, site: u32, word: u32) {
        if let Some(place) = self.code.word_at(site) {
            *place = word.to_le_bytes();
        }
    }

    /// Turns the marks in the table of the `SWITCH` `record` into addresses.
    #[inline(always)]
    fn finish_table(&mut self, record: &Record, start: Mark) {
        let (table, function) = (record.b.get(), self.code.address);
        for index in 0..record.a.number() {
            let Some(entry) = self.entry(table, index) else { return };
            let address = function.plus(u32::from_le_bytes(*entry).wrapping_sub(start.0) as usize);
            *entry = (address.get() as u32).to_le_bytes();
            if self.config.target.is_rv64() {
                let offset = self.records.constant(table).unwrap_or(0) as usize;
                let high = offset.wrapping_add((index as usize).wrapping_mul(8)).wrapping_add(4);
                let place = self.tables.get_mut(high..).and_then(<[u8]>::first_chunk_mut);
                place.into_iter().for_each(|it| *it = ((address.get() >> 32) as u32).to_le_bytes());
            }
        }
    }
}
