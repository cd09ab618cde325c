//! Ties a segment to the others of its function.
//!
//! The function starts with a jump to the prologue, which is in the last segment. That goes back
//! through each segment that has variables to set to zero, and so to the first.

use super::prologue::Layout;
use super::results::source_of_zero;
use super::{Allocator, Exit};
use crate::Address;

use crate::compiler::emit::{LANDING_PAD, Target};
use crate::compiler::record::Ref;
use crate::compiler::segment::{Carried, Common, Mark, Segments, Sort};
use crate::compiler::{Error, Limit};
use crate::link::Positions;

impl<'a> Allocator<'a> {
    /// Where this segment starts in the function's text.
    pub(super) fn offset(&self) -> u32 {
        self.out.address().get().wrapping_sub(self.text.origin.get()) as u32
    }

    /// Where the function starts.
    pub(super) fn own_address(&self) -> Address {
        match self.job.function.segments().filter(|it| !it.carried.is_first()) {
            Some(segments) => self.text.origin.plus(segments.carried.start.get() as usize),
            None => self.out.address(),
        }
    }

    /// Whether the careful path of an earlier segment may come to this one.
    pub(super) fn follows_careful_path(&self) -> bool {
        self.job.function.segments().is_some_and(|it| it.carried.has(Mark::HasRelay))
    }

    pub(super) fn is_made_for_careful_path(&self) -> bool {
        !self.job.function.traits.is_exotic
            && (self.job.guards.is_none() || self.relies_on_guards())
    }

    /// The careful path of an earlier segment runs on into this one, unless it meets an instruction
    /// that it does not know. It must not if this one is not made for it.
    pub(super) fn stop_careful_path(&mut self) {
        if self.follows_careful_path() && !self.is_made_for_careful_path() {
            self.out.emit_exactly(LANDING_PAD);
        }
    }

    /// Adds what the earlier segments need of the frame to what this one does.
    pub(super) fn carry_frame(&mut self, carried: &Carried) {
        let frame = &mut self.frame;
        frame.written |= carried.written.get();
        frame.saved -= carried.results.get();
        frame.outgoing_bytes = frame.outgoing_bytes.max(carried.outgoing_bytes.get());
        // The variables that are only set to zero must have their slots before the frame is laid out.
        for (_, variable) in self.job.function.variables() {
            let is_zeroed = self.job.plan.unset.meets(variable.bit());
            if is_zeroed && variable.tenant().slot() == 0 {
                variable.tenant().set_slot(frame.slots.set_aside(1).wrapping_add(1));
            }
        }
    }

    /// Stands in the place of the prologue.
    pub(super) fn call_for_prologue(&mut self, segments: &Segments<'_>) {
        if segments.carried.is_first() {
            self.out.bind(self.label_of(Exit::Start), false);
            self.out.jump(Target::far(segments.index_of(Common::Prologue)));
        }
    }

    fn adds_to_prologue(&self, segments: &Segments<'_>) -> bool {
        segments.carried.has(Mark::IsLast) || !self.job.plan.unset.is_empty()
    }

    pub(super) fn add_to_prologue(&mut self, segments: &Segments<'a>, frame: &Layout) {
        if !self.adds_to_prologue(segments) {
            return;
        }
        self.out.jump(Target::far(segments.index_of(Common::Body)));
        for (entry, variable) in segments.present(Sort::Variable, self.records) {
            if self.job.plan.unset.meets(variable.bit())
                && entry.key().is_of(segments.carried.brand.get())
            {
                self.zero(variable, source_of_zero(variable.ty()), true);
            }
        }
        if segments.carried.has(Mark::IsLast) {
            self.write_prologue(frame);
            for (exit, common) in
                [(Exit::Return, Common::Return), (Exit::TailCall, Common::TailCall)]
            {
                if segments
                    .entries
                    .get(segments.index_of(common) as usize)
                    .is_some_and(|it| it.is_awaited())
                {
                    self.exit(exit);
                }
            }
        }
        self.out.bind(self.label_of(Exit::Start), false);
    }

    /// Once the code is laid out: binds the labels that other segments share, and hands on the frame.
    pub(super) fn join_segment(&mut self, segments: &Segments<'a>) -> Result<(), Error> {
        let (carried, start) = (segments.carried, self.offset());
        for (entry, label) in segments.present(Sort::Label, self.records) {
            if label.is_way_in() {
                let number = self.records.at(label.label().position()).bind().number();
                self.text
                    .bind(entry, start.wrapping_add(self.out.place_of(Target::label(number))))?;
            }
        }
        let commons: &[_] = match carried.has(Mark::IsLast) {
            true => &[
                (Exit::Start, Common::Prologue),
                (Exit::Return, Common::Return),
                (Exit::TailCall, Common::TailCall),
            ],
            false if carried.is_first() || self.adds_to_prologue(segments) => {
                &[(Exit::Start, Common::Body)]
            }
            false => &[],
        };
        for &(exit, common) in commons {
            let entry = segments.entries.get(segments.index_of(common) as usize);
            if let Some(entry) = entry.filter(|it| exit == Exit::Start || it.is_awaited()) {
                self.text
                    .bind(entry, start.wrapping_add(self.out.place_of(self.label_of(exit))))?;
            }
        }
        for (entry, variable) in segments.present(Sort::Variable, self.records) {
            entry.set_slot(variable.tenant().slot());
        }

        let latest = carried.latest.replace(start);
        if carried.is_first() {
            carried.start.set(start);
        } else if self.job.config.tracks_positions() {
            self.text.set_word(latest.wrapping_sub(Positions::LINK), start.wrapping_sub(latest));
        }
        if self.relies_on_guards() {
            carried.mark(Mark::HasRelay);
        }
        let frame = &self.frame;
        carried.written.set(frame.written);
        carried.results.set(self.job.roles.saved - frame.saved);
        carried.outgoing_bytes.set(frame.outgoing_bytes);
        carried.slots.set(frame.slots.used);
        carried.slot_bytes.set(frame.slots.end());
        // A record has sixteen bits for the number of a slot.
        if frame.slots.used.count >= Ref::NEVER.index() {
            Err(Error::Limit(Limit::FrameSize))
        } else {
            Ok(())
        }
    }
}
