//! A function's jump targets, and the facts that hold at each on every path.
//!
//! They take 12 bytes of the workspace each, and 8 more where a loop starts. Nothing is kept for
//! the other instructions.

mod palette;
mod rows;
mod tables;

use core::cell::Cell;
use core::ops::Range;

use rvjit::Builder;

use crate::facts::{Base, Facts};
use crate::instruction::{Code, Instruction};
use crate::{Error, FRAME_BYTES, MAX_INSTRUCTIONS, Problem};
pub(crate) use rows::{Cursor, Target};
use rows::{Gathering, Rows};

/// Each sweep carries facts over one more backward jump. Real loops settle in three or four;
/// past this many, nothing is assumed, which keeps compile time linear.
const MAX_SWEEPS: u32 = 12;

pub(crate) struct Targets<'a> {
    code: Code<'a>,
    pub body: Range<u32>,
    pub section_start: u32,
    pub rows: Rows,
    /// The first byte of its frame that the function reads, if it reads the stack in no other way.
    first_stack_read: Cell<Option<u32>>,
}

impl<'a> Targets<'a> {
    pub fn new(code: Code<'a>, body: Range<u32>) -> Self {
        Targets {
            code,
            section_start: code.section_start(body.start),
            body,
            rows: Rows::none(),
            first_stack_read: Cell::new(Some(FRAME_BYTES as u32)),
        }
    }

    /// Checks the function's jumps and works out the facts. The builder's stack must be empty.
    #[inline(never)]
    pub fn find(&mut self, b: &mut Builder<'_>, entry: &Facts) -> Result<(), Error> {
        self.rows = self.gather(b)?.into_rows(b);
        b.error().map_or(Ok(()), Err)?;
        let mut sweeps = 1;
        while self.sweep(b, entry)? {
            if sweeps == MAX_SWEEPS {
                self.assume_nothing(b)?;
                break;
            }
            sweeps += 1;
        }
        self.rows.settle(b);
        Ok(b.error().map_or(Ok(()), Err)?)
    }

    pub fn first_stack_read(&self) -> Option<u32> {
        self.first_stack_read.get()
    }

    fn note_stack_read(&self, instruction: &Instruction, facts: &Facts) {
        let first = match *instruction {
            Instruction::Load { from: at, .. }
            | Instruction::Acquire { from: at, .. }
            | Instruction::Atomic { at, .. } => {
                let pointer = facts.shape(at.base);
                match pointer.base {
                    Base::Memory | Base::File | Base::Storage => return,
                    Base::Frame => Some(pointer.fixed_start(at.offset).unwrap_or(0)),
                    Base::Zero => None,
                }
            }
            Instruction::Call(_) => None,
            _ => return,
        };
        // `None` is less than any number.
        self.first_stack_read.set(self.first_stack_read.get().min(first));
    }

    fn gather(&self, b: &mut Builder<'_>) -> Result<Gathering, Error> {
        let (mut found, mut index) = (Gathering::new(self.body.start), self.body.start);
        let (mut entries, mut jumps_indirectly) = (0, false);
        while index < self.body.end {
            let instruction = self.code.decode(index)?;
            if let Some(target) = instruction.jump_target() {
                if !self.body.contains(&target) {
                    return Err(Problem::TargetOutOfRange.at(index));
                }
                found.add(b, target, false);
            } else if let (Instruction::Address { .. }, Some(links)) = (instruction, self.code.1) {
                let table = links.table(index).map_or(&[][..], |table| table.entries);
                entries += table.len();
                if entries > MAX_INSTRUCTIONS {
                    return Err(Problem::TooManyCases.at(index));
                }
                let labels = table.iter().filter_map(|&it| self.labelled(u64::from_le_bytes(it)));
                labels.for_each(|label| found.add(b, label, true));
            }
            jumps_indirectly |= matches!(instruction, Instruction::JumpTo(_));
            // clang puts nothing after the call of a function that does not return.
            let may_be_last =
                !instruction.falls_through() || matches!(instruction, Instruction::Call(_));
            if index + instruction.slots() >= self.body.end && !may_be_last {
                return Err(Problem::FallsOffTheEnd.at(index));
            }
            index += instruction.slots();
        }
        if let Some(links) = self.code.1.filter(|_| jumps_indirectly) {
            found.add(b, self.body.end, false);
            links.stored_labels(self.body.start, &mut |offset| {
                self.labelled(offset).inspect(|&label| found.add(b, label, true));
            });
        }
        Ok(found)
    }

    /// Walks the function once, merging facts into each target. Returns whether a backward jump
    /// changed any, so that another sweep is needed.
    fn sweep(&self, b: &mut Builder<'_>, entry: &Facts) -> Result<bool, Error> {
        let (mut index, mut facts, mut reachable) = (self.body.start, *entry, true);
        let (mut cursor, mut changed) = (Cursor::START, false);
        while index < self.body.end {
            if let Some(target) = cursor.at(b, &self.rows, index) {
                if reachable {
                    self.rows.merge(b, target, &facts);
                }
                reachable = self.rows.load(b, target, &mut facts);
            }
            let instruction = self.code.decode(index)?;
            if reachable {
                self.note_stack_read(&instruction, &facts);
                facts.apply(&instruction);
                changed |= self.follow_jumps(b, index, &instruction, &facts);
                reachable = instruction.falls_through();
            }
            index += instruction.slots();
        }
        Ok(self.follow_dispatcher(b, &mut facts) || changed)
    }

    /// Takes any jumps of the instruction at `from`. Returns whether one goes backward and brings news.
    fn follow_jumps(
        &self,
        b: &mut Builder<'_>,
        from: u32,
        instruction: &Instruction,
        facts: &Facts,
    ) -> bool {
        let follow = |b: &mut Builder<'_>, target: Option<Target>| {
            let Some(target) = target else { return false };
            let length = (from + 1).saturating_sub(self.rows.index(b, target));
            target.note_loop(b, length);
            self.rows.merge(b, target, facts) && length != 0
        };
        let Instruction::JumpTo(register) = *instruction else {
            return instruction.jump_target().is_some_and(|to| follow(b, self.rows.at(b, to)));
        };
        let Some(table) = self.table(b, from, register) else {
            return follow(b, self.dispatcher(b));
        };
        let mut has_news = false;
        for &entry in table.entries {
            has_news |= follow(b, self.case(b, entry));
        }
        has_news
    }

    /// The dispatcher pays the fuel for where it leads, so its jumps make no loops.
    fn follow_dispatcher(&self, b: &mut Builder<'_>, facts: &mut Facts) -> bool {
        let mut has_news = false;
        if self.dispatcher(b).is_some_and(|dispatcher| self.rows.load(b, dispatcher, facts)) {
            for target in self.rows.all() {
                has_news |= target.is_indirect(b) && self.rows.merge(b, target, facts);
            }
        }
        has_news
    }

    fn assume_nothing(&self, b: &mut Builder<'_>) -> Result<(), Error> {
        let (mut index, mut facts, mut cursor) = (self.body.start, Facts::UNKNOWN, Cursor::START);
        while index < self.body.end {
            // No jump need lead to a label whose address is taken.
            if let Some(target) = cursor.at(b, &self.rows, index) {
                self.rows.merge(b, target, &facts);
            }
            let instruction = self.code.decode(index)?;
            self.follow_jumps(b, index, &instruction, &facts);
            index += instruction.slots();
        }
        self.follow_dispatcher(b, &mut facts);
        self.first_stack_read.set(None);
        Ok(())
    }
}
