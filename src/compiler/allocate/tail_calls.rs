//! Tail calls. One to a near address is a jump, after any epilogue of its own. The others share an
//! epilogue, and have their callee in the second scratch register.

use super::prologue::{Ending, Layout};
use super::{Allocator, Exit, Extension};
use crate::abi::SECOND_SCRATCH;
use crate::compiler::emit::Target;
use crate::compiler::record::{Flags, Kind, Record, Ref};
use crate::compiler::sets::RegSet;

pub(crate) static TAIL_CALLS: Extension = Extension {
    write: |it, record| it.tail_call(record),
    finish: |it, frame| it.finish_tail_calls(frame),
    thread_jumps: Some(|out, is_closed| out.thread_jumps(is_closed)),
};

impl Allocator<'_> {
    pub(super) fn label_of_tail_call(&self, number: u32) -> Target {
        Target::label(
            self.job.function.counts.labels.wrapping_add(Exit::COUNT as u32).wrapping_add(number),
        )
    }

    fn tail_call(&mut self, record: &Record) {
        let (callee, mut pointer) = (self.callee(record), Ref::NONE);
        if self.job.function.segments().is_none()
            && callee.is_some_and(|it| self.out.is_just_before(it))
        {
            record.mark(Flags::DIRECT);
            self.out.jump(self.label_of_tail_call(record.tail_call().number()));
        } else {
            let exit = self.exit(Exit::TailCall);
            self.out.jump(exit);
            match callee {
                Some(callee) => self.out.load_wide_number(SECOND_SCRATCH, callee.get() as i64),
                None => pointer = record.call().callee(),
            }
            self.frame.written |= RegSet::of(SECOND_SCRATCH);
        }
        self.send(pointer);
    }

    fn finish_tail_calls(&mut self, frame: &Layout) {
        for record in self.job.function.body() {
            let is_direct = record.kind() == Kind::TailCall && record.has(Flags::DIRECT);
            let Some(callee) = is_direct.then(|| self.callee(record)).flatten() else { continue };
            let (label, callee) =
                (self.label_of_tail_call(record.tail_call().number()), self.out.outside(callee));
            trace!(Word(self.last_instruction(true)));
            if frame.is_empty() {
                self.out.bind_as(label, callee);
            } else {
                self.write_epilogue(frame, Ending::Jump(callee));
                self.out.bind(label, false);
            }
        }
        if let Some(label) = self.needed_exit(Exit::TailCall, frame.is_empty()) {
            self.write_epilogue(frame, Ending::TailCall);
            self.out.bind(label, false);
        }
    }
}
