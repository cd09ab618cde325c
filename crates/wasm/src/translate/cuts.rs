//! Chooses where the builder cuts a function that does not fit the workspace, and tells it what the
//! rest of the function needs. The builder would manage without, but its code would be slower.

use super::control::{FRAME_WORDS, type_position};
use super::stack::{EMPTY_CELL, untagged};
use super::{Mode, Translator};
use crate::calls;
use crate::lookahead::{self, LOCALS, Until};
use crate::reader::Reader;
use crate::types::TypeId;
use core::ops::Range;
use rvjit::{Survivors, Value, Variable};

/// With this little room left, it cuts where control cannot get, and with less, between statements.
const ROOM_FOR_A_GAP: usize = 120;
const ROOM_FOR_A_STATEMENT: usize = 24;
/// The locals may take about half the room.
const ROOM_FOR_A_LOCAL: usize = 7;
/// The instructions of tables build a loop, and cannot be cut.
const ROOM_FOR_A_TABLE: usize = 128;
/// Nor can a call. The builder's own margin is enough for one with so many parameters and results.
const USUAL_VALUES: usize = 16;
const ROOM_FOR_A_VALUE: usize = 8;
/// What the builder holds seldom takes more room than this, each.
const HEAVIEST: usize = 8;
/// Looking ahead reads at most this many times the function, and so keeps the time linear: some at
/// once, and the rest as the function is built.
const FIRST_LOOKS: usize = 4;
const LATER_LOOKS: usize = 16;

#[derive(Default)]
pub(super) struct Cuts {
    /// How much the builder holds when it is time to think of a cut again.
    next_look: usize,
    /// The same for a place that control cannot get to.
    next_gap: usize,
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
}

/// What crosses a cut: the handles on the builder's stack, and two others.
struct Kept<'a> {
    /// The code after the cut, if there is time to look at it.
    rest: Option<&'a [u8]>,
    finished: usize,
    frames: Range<usize>,
    operand_base: usize,
    others: [u32; 2],
}

impl Kept<'_> {
    fn name(&mut self, survivors: &mut Survivors<'_, '_>) {
        let mut reads = [0; LOCALS];
        let seen = self.rest.and_then(|it| lookahead::count_reads(it, &mut reads, Until::TheEnd));
        let is_known = seen.is_some();
        if let Some(seen) = seen {
            self.finished = self.frames.start.min(seen.lowest_untracked as usize);
        }
        let tracked = LOCALS.min(self.frames.start);
        for index in (0..tracked).chain(self.finished.max(tracked)..self.frames.start) {
            if let Some(cell @ ..EMPTY_CELL) = survivors.stack_get(index) {
                let reads = reads.get(index).filter(|_| is_known).map_or(1, |&it| it.into());
                survivors.keep_variable(Variable::from_bits(untagged(cell)), reads);
            }
        }
        // A frame's header and a block's type are numbers, which may have the bits of a handle.
        let mut next = self.operand_base;
        for frame in self.frames.clone().step_by(FRAME_WORDS) {
            keep_all(survivors, frame.wrapping_add(1)..frame.wrapping_add(FRAME_WORDS));
            let header = survivors.stack_get(frame);
            if let Some(at) = header.and_then(|it| type_position(it, self.operand_base)) {
                keep_all(survivors, core::mem::replace(&mut next, at.wrapping_add(1))..at);
            }
        }
        keep_all(survivors, next..usize::MAX);
        self.others.into_iter().for_each(|bits| survivors.keep(bits));
    }
}

/// Keeps the words of the stack at these positions, as far as it has them.
fn keep_all(survivors: &mut Survivors<'_, '_>, positions: Range<usize>) {
    for position in positions {
        let Some(word) = survivors.stack_get(position) else { return };
        survivors.keep(untagged(word));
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

    /// Cuts if that is due. The code that is left starts with an instruction, and all the values that
    /// are still wanted are on the stack.
    #[inline(always)]
    pub(super) fn mind_room(&mut self) {
        if M::BUILDS && self.b.held() >= self.cuts.next_look {
            self.consider_cut();
        }
    }

    #[inline(never)]
    fn consider_cut(&mut self) {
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
        if room <= least {
            return self.cut(self.own_code().rest());
        }
        let held = self.b.held();
        let calm = |margin| held.wrapping_add(room.saturating_sub(margin) / HEAVIEST);
        (self.cuts.next_look, self.cuts.next_gap) =
            (calm(ROOM_FOR_A_STATEMENT), calm(ROOM_FOR_A_GAP));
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

    /// Cuts if the instruction of a table whose immediates have just been read might not fit.
    pub(super) fn consider_table(&mut self) {
        self.cut_unless_room_for(ROOM_FOR_A_TABLE);
    }

    /// The same for a call of type `id`.
    pub(super) fn consider_call(&mut self, id: TypeId) {
        let ty = self.context.function_type(id);
        let values = ty.params.len().wrapping_add(ty.results.len());
        if values > USUAL_VALUES {
            self.cut_unless_room_for(values.wrapping_mul(ROOM_FOR_A_VALUE));
        }
    }

    fn cut_unless_room_for(&mut self, wanted: usize) {
        if M::BUILDS && self.room() < wanted.min(self.cuts.capacity as usize / 2) {
            self.cut(self.own_code().rest());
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
            frames: self.locals..self.end_of_frames(),
            operand_base: self.operand_base,
            others: [
                self.calls.area_slot(),
                calls::result_area(self.b, &self.ty).map(Value::to_bits),
            ]
            .map(|it| it.unwrap_or(0)),
        };
        self.b.cut(|survivors| kept.name(survivors));
        (self.cuts.capacity, self.cuts.next_look, self.cuts.finished) = (0, 0, kept.finished);
        self.room();
    }
}
