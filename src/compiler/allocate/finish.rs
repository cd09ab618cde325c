//! Adds the prologue and the epilogues, once the walk knows what the function needs.

use super::prologue::{Ending, Layout};
use super::{Allocator, Exit};
use crate::abi::{FLOAT_SCRATCH, SCRATCH, SECOND_SCRATCH};
use crate::compiler::Error;
use crate::compiler::emit::{LANDING_PAD, Lane, Outside, Target};
use crate::compiler::linker::Summary;
use crate::compiler::roles::FLOATS;
use crate::compiler::sets::RegSet;
use crate::link::Positions;

impl Allocator<'_> {
    #[inline(never)]
    pub(super) fn finish(&mut self, positions: &mut Positions<'_>) -> Result<Summary, Error> {
        // No guard covers an access across a prologue or an epilogue.
        #[cfg(all(feature = "trace", not(target_os = "none")))]
        crate::trace::set_careful(false);
        let (function, config) = (self.job.function, self.job.config);
        let may_use_floats = config.has_float_status() && function.may_use_floats();
        function.segments().inspect(|segments| self.carry_frame(segments.carried));
        let frame = self.lay_out_frame(self.written_and_saved(may_use_floats), may_use_floats);
        let late =
            self.frame.late_prologue.filter(|_| frame.bytes != 0 || function.segments().is_some());
        if late.is_some() || self.scope.is_cold {
            self.out.set_lane(if late.is_some() { Lane::Inserted } else { Lane::Hot });
        }
        match function.segments() {
            Some(segments) => self.call_for_prologue(segments),
            None => self.write_prologue(&frame),
        }
        trace!(EndPiece(if late.is_some() { Piece::LatePrologue } else { Piece::Prologue }));
        if config.has_landing_pads() && function.is_first_segment() {
            self.out.set_lane(Lane::Hot);
            self.out.emit_exactly(LANDING_PAD);
            trace!(EndPiece(Piece::Prologue));
        }
        self.out.set_lane(Lane::Epilogue);
        late.inspect(|&(gap, _)| self.out.insert_at(gap));
        function.segments().inspect(|segments| self.add_to_prologue(segments, &frame));
        self.write_exits(&frame, late.is_some());
        // A table or another segment may lead to a jump that nothing here does.
        let is_closed = !function.traits.has_switches && function.segments().is_none();
        // The careful path finds its start by a branch, which must not be led elsewhere.
        let may_thread = function.segments().is_none() && !self.relies_on_guards();
        let tail_calls = function.tail_calls.filter(|_| may_thread);
        let threads = tail_calls.or(function.computed_jumps).and_then(|it| it.thread_jumps);
        threads.inspect(|thread| thread(&mut self.out, is_closed));
        let outside = Outside {
            relay: function.sandbox.and_then(|sandbox| sandbox.relay),
            entries: function.segments().map_or(&[], |segments| segments.entries),
            offset: self.offset(),
        };
        let len = self.out.finish(positions, &outside)?;
        self.finish_tables();
        function.segments().map_or(Ok(()), |segments| self.join_segment(segments))?;
        let passes_traps_on = !function.traits.catches_traps;
        Ok(Summary {
            len,
            workspace_bytes: 0,
            frame_bytes: frame.bytes as usize,
            traps: passes_traps_on && (function.traits.traps || frame.is_checked),
            calls_generated: passes_traps_on && function.traits.calls_generated,
            may_use_floats,
        })
    }

    /// The registers that any code may write. A convention that saves them has them saved always.
    fn scratch_registers(&self) -> RegSet {
        let has_floats = self.job.config.float_bytes() != 0;
        let float = if has_floats { RegSet::of(FLOAT_SCRATCH) } else { RegSet::EMPTY };
        RegSet::of(SCRATCH) | RegSet::of(SECOND_SCRATCH) | float
    }

    /// Gives up the late place for the prologue if the code before it, which the walk has just
    /// been through, needs the frame.
    pub(super) fn confirm_late_prologue(&mut self) {
        let Some((_, written_after)) = self.frame.late_prologue else { return };
        let written = self.frame.written | self.scratch_registers();
        if self.frame.is_touched || !(written & self.job.roles.saved).is_empty() {
            self.frame.late_prologue = None;
        }
        self.frame.written |= written_after;
    }

    /// The registers that the function has written and must give back.
    fn written_and_saved(&self, may_use_floats: bool) -> RegSet {
        let saved = if may_use_floats { self.frame.saved } else { self.frame.saved - FLOATS };
        match self.job.function.traits.catches_traps {
            true => saved,
            false => saved & (self.frame.written | self.scratch_registers()),
        }
    }

    /// The label of `exit`, if any code goes there. Jumps need not, if it `is_bare` of an epilogue.
    pub(super) fn needed_exit(&mut self, exit: Exit, is_bare: bool) -> Option<Target> {
        // Other segments may go there.
        let is_bare =
            is_bare && (exit == Exit::EarlyReturn || self.job.function.segments().is_none());
        let last = self.last_instruction(exit == Exit::TailCall);
        if is_bare {
            trace!(Word(last));
        }
        let label = (self.frame.exits & 1 << exit as u8 != 0).then(|| self.exit(exit))?;
        (!is_bare || self.out.replace_jumps(label, last, exit == Exit::Return)).then_some(label)
    }

    fn write_exits(&mut self, frame: &Layout, is_prologue_late: bool) {
        let function = self.job.function;
        function.side_exits.inspect(|it| (it.finish)(self, frame));
        trace!(EndPiece(Piece::SideExit));
        function.tail_calls.inspect(|it| (it.finish)(self, frame));
        trace!(EndPiece(Piece::TailCall));
        let goes_on = self.job.function.goes_on().is_some();
        let is_bare = is_prologue_late || (frame.is_empty() && !goes_on);
        let mut early = self.needed_exit(Exit::EarlyReturn, is_bare);
        if let Some(label) = early.take_if(|_| is_prologue_late) {
            self.out.leave(self.last_instruction(false));
            self.out.bind(label, false);
        }
        trace!(EndPiece(Piece::EarlyReturn));
        if early.is_some() && goes_on {
            let exit = self.exit(Exit::Return);
            self.out.jump(exit);
        } else if self.needed_exit(Exit::Return, frame.is_empty()).or(early).is_some() {
            self.write_epilogue(frame, Ending::Return);
        }
        trace!(EndPiece(Piece::Return));
        let label = self.label_of(Exit::Return);
        [Some(label), early].into_iter().flatten().for_each(|label| self.out.bind(label, false));
    }
}
