//! Chooses where the builder cuts a function that does not fit the workspace, and tells it what the
//! rest of the function needs. The builder would manage without, but its code would be slower.

use super::stack::{EMPTY_CELL, untagged};
use super::{Mode, Translator};
use crate::calls;
use crate::lookahead::{self, LOCALS, Until};
use crate::reader::Reader;
use core::ops::Range;
use rvjit::{Survivors, Value, Variable};

/// With this little room left, it cuts where control cannot get, and with less, between statements.
const ROOM_FOR_A_GAP: usize = 120;
const ROOM_FOR_A_STATEMENT: usize = 24;
/// The locals may take about half the room.
const ROOM_FOR_A_LOCAL: usize = 7;
/// An instruction seldom takes more room than this.
const HEAVIEST: usize = 10;
/// Looking ahead reads at most this many times the function, and so keeps the time linear: some at
/// once, and the rest as the function is built.
const FIRST_LOOKS: usize = 4;
const LATER_LOOKS: usize = 16;

#[derive(Default)]
pub(super) struct Cuts {
    /// The count of instructions at which to think of a cut again.
    pub next_look: u32,
    /// The same for a place that control cannot get to.
    next_gap: u32,
    /// The most room that the present segment has had.
    capacity: u32,
    /// The offset up to which the code is in a loop that is expected to fit.
    fits_until: u32,
    /// The bytes that looking ahead has read.
    bytes_read: u32,
    has_variables: bool,
    /// The locals from [`LOCALS`] up to this one are not named again. Unoptimised code has thousands,
    /// and uses them in order.
    finished: usize,
}

impl Cuts {
    /// Notes that control cannot get to the next instruction.
    pub(super) fn note_gap(&mut self) {
        self.next_look = self.next_look.min(self.next_gap);
    }

    /// Notes that the present instruction may take the room of `count` others.
    pub(super) fn note_weight(&mut self, count: usize) {
        self.next_look = self.next_look.saturating_sub(count as u32);
    }
}

/// What crosses a cut: the handles on the builder's stack, and two others.
struct Kept<'a> {
    /// The code after the cut, if there is time to look at it.
    rest: Option<&'a [u8]>,
    locals: usize,
    finished: usize,
    /// The words of the stack that are only room for frames.
    spare: Range<usize>,
    others: [u32; 2],
}

impl Kept<'_> {
    fn name(&mut self, survivors: &mut Survivors<'_, '_>) {
        let mut reads = [0; LOCALS];
        let seen = self.rest.and_then(|it| lookahead::count_reads(it, &mut reads, Until::TheEnd));
        let is_known = seen.is_some();
        if let Some(seen) = seen {
            self.finished = self.locals.min(seen.lowest_untracked as usize);
        }
        let tracked = LOCALS.min(self.locals);
        for index in
            (0..tracked).chain(self.finished.max(tracked)..self.spare.start).chain(self.spare.end..)
        {
            match survivors.stack_get(index) {
                None => break,
                Some(word) if index >= self.locals => survivors.keep(untagged(word)),
                Some(EMPTY_CELL..) => {}
                Some(cell) => {
                    let reads = reads.get(index).filter(|_| is_known).map_or(1, |&it| it.into());
                    survivors.keep_variable(Variable::from_bits(untagged(cell)), reads);
                }
            }
        }
        self.others.into_iter().for_each(|bits| survivors.keep(bits));
    }
}

/// About how much room so many bytes of code take.
fn room_for(bytes: usize) -> usize {
    bytes.wrapping_sub(bytes / 8)
}

impl<'a, M: Mode> Translator<'_, 'a, '_, '_, M> {
    fn room(&mut self) -> usize {
        let room = self.b.room().min(u32::MAX as usize);
        self.cuts.capacity = self.cuts.capacity.max(room as u32);
        room
    }

    /// What is left of the function itself.
    fn own_code(&self) -> Reader<'a> {
        self.inlined().map_or(self.code, |leaf| leaf.rest)
    }

    fn is_in_fitting_loop(&self) -> bool {
        self.own_code().offset_in(self.context.module.bytes) < self.cuts.fits_until
    }

    /// Cuts before the next instruction if that is due. `done` have been translated.
    #[inline(never)]
    pub(super) fn consider_cut(&mut self, done: u32) {
        let room = self.room();
        if !self.cuts.has_variables && room_for(self.own_code().rest().len()) > room {
            return self.make_variables(room);
        }
        let least = match () {
            _ if self.is_in_fitting_loop() || room_for(self.own_code().rest().len()) < room => 0,
            _ if !self.reachable => ROOM_FOR_A_GAP.min(self.cuts.capacity as usize / 4),
            _ if self.b.stack_len() == self.floor => ROOM_FOR_A_STATEMENT,
            _ => 0,
        };
        let is_due = room <= least;
        if is_due {
            self.cut(self.own_code().rest());
        }
        let calm =
            |margin| if is_due { 0 } else { (room.saturating_sub(margin) / HEAVIEST) as u32 };
        self.cuts.next_look = done.saturating_add(calm(ROOM_FOR_A_STATEMENT));
        self.cuts.next_gap = done.saturating_add(calm(ROOM_FOR_A_GAP));
    }

    /// Makes them before any cut, since one that a later segment made would have to start as zero.
    fn make_variables(&mut self, room: usize) {
        self.cuts.has_variables = true;
        for index in 0..self.locals.min(LOCALS).min(room / ROOM_FOR_A_LOCAL) {
            self.make_variable(index);
        }
    }

    /// Cuts before the loop at the start of `code`, if it would otherwise be cut sooner than it must.
    #[inline(never)]
    pub(super) fn consider_loop(&mut self, code: &[u8]) {
        if self.is_in_fitting_loop() || !self.reachable {
            return;
        }
        let (room, capacity) = (self.room(), self.cuts.capacity as usize);
        if code.len().wrapping_mul(2) < room {
            return;
        }
        let window = code.get(..capacity.wrapping_add(capacity / 8)).unwrap_or(code);
        let seen = lookahead::count_reads(window, &mut [], Until::EndOfBlock);
        let bytes = seen.map(|seen| window.len().wrapping_sub(seen.bytes_left));
        let is_worth_it = match bytes {
            Some(bytes) => room_for(bytes).wrapping_add(ROOM_FOR_A_STATEMENT) > room,
            None => true,
        };
        if is_worth_it && room < capacity.wrapping_sub(capacity / 8) {
            self.cut(code);
        }
        let start = self.own_code().offset_in(self.context.module.bytes);
        self.cuts.fits_until = start.wrapping_add(bytes.unwrap_or(0) as u32);
    }

    /// Cuts between two cases of a table, which `rest` comes after.
    pub(super) fn consider_case(&mut self, rest: &[u8]) {
        if self.room() == 0 {
            self.cut(rest);
        }
    }

    /// Cuts before `rest`.
    fn cut(&mut self, rest: &[u8]) {
        let done =
            self.own_code().offset_in(self.context.module.bytes).wrapping_sub(self.start) as usize;
        let allowed = done
            .saturating_mul(LATER_LOOKS)
            .saturating_add(rest.len().saturating_mul(FIRST_LOOKS - 1));
        let may_look = self.cuts.bytes_read as usize <= allowed;
        if may_look {
            self.cuts.bytes_read = self.cuts.bytes_read.saturating_add(rest.len() as u32 | 1);
        }
        let mut kept = Kept {
            finished: self.cuts.finished,
            rest: may_look.then_some(rest),
            locals: self.locals,
            spare: self.end_of_frames()..self.operand_base,
            others: [
                self.calls.area_slot(),
                calls::result_area(self.b, &self.ty).map(Value::to_bits),
            ]
            .map(|it| it.unwrap_or(0)),
        };
        self.b.cut(|survivors| kept.name(survivors));
        (self.cuts.capacity, self.cuts.finished) = (0, kept.finished);
        self.room();
    }
}
