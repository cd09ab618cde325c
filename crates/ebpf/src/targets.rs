//! A function's jump targets, and the facts that hold at each on every path.
//!
//! All of it lives on the builder's stack of words: first a bitmap of the targets, with a running
//! count beside each 32 bits so that a target's row is found in constant time, then the rows.

use core::cell::Cell;
use core::ops::Range;

use rvjit::{Builder, Label};

use crate::facts::{Base, Facts, Shape};
use crate::instruction::{Code, Instruction};
use crate::{Error, FRAME_BYTES, Problem};

/// Each sweep carries facts over one more backward jump. Real loops settle in three or four;
/// past this many, nothing is assumed, which keeps compile time linear.
const MAX_SWEEPS: u32 = 12;

/// The words of a row.
const LABEL: usize = 0;
/// The length of the longest loop that starts here.
const LOOP_LENGTH: usize = 1;
/// One more than `Facts::proven_length`, or zero while no path is known to come here.
const REACHED: usize = 2;
const SHAPES: usize = 3;
const ROW_WORDS: usize = SHAPES + 10;

pub(crate) struct Targets {
    body: Range<u32>,
    first_row: usize,
    rows: usize,
    /// The first byte of its frame that the function reads, if it reads the stack in no other way.
    first_stack_read: Cell<Option<u32>>,
}

/// The stack index of a target's row.
#[derive(Clone, Copy)]
pub(crate) struct Target(usize);

fn word(b: &Builder<'_>, index: usize) -> u32 {
    b.stack_get(index).unwrap_or(0)
}

impl Targets {
    /// Checks the function's jumps and works out the facts. The builder's stack must be empty.
    pub fn find(
        b: &mut Builder<'_>,
        code: Code<'_>,
        body: Range<u32>,
        entry: &Facts,
    ) -> Result<Targets, Error> {
        let first_row = 2 * body.len().div_ceil(32);
        let mut targets = Targets {
            body,
            first_row,
            rows: 0,
            first_stack_read: Cell::new(Some(FRAME_BYTES as u32)),
        };
        (0..first_row).for_each(|_| b.push(0));
        targets.mark(b, code)?;
        targets.add_rows(b);
        if let Some(error) = b.error() {
            return Err(error.into());
        }
        for _ in 0..MAX_SWEEPS {
            if !targets.sweep(b, code, entry)? {
                return Ok(targets);
            }
        }
        targets.assume_nothing(b, code)?;
        targets.first_stack_read.set(None);
        Ok(targets)
    }

    pub fn first_stack_read(&self) -> Option<u32> {
        self.first_stack_read.get()
    }

    fn note_stack_read(&self, instruction: &Instruction, facts: &Facts) {
        let first = match *instruction {
            Instruction::Load { from: at, .. } | Instruction::Atomic { at, .. } => {
                let pointer = facts.shape(at.base);
                match pointer.base {
                    Base::Memory => return,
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

    /// The bitmap word for the instruction at `index`, and its bit there.
    fn bit(&self, index: u32) -> (usize, u32) {
        let position = index.wrapping_sub(self.body.start);
        (2 * (position / 32) as usize, 1 << (position % 32))
    }

    fn mark(&self, b: &mut Builder<'_>, code: Code<'_>) -> Result<(), Error> {
        let mut index = self.body.start;
        loop {
            let instruction = code.decode(index)?;
            if let Some(target) = instruction.jump_target() {
                if !self.body.contains(&target) {
                    return Err(Problem::TargetOutOfRange.at(index));
                }
                let (at, bit) = self.bit(target);
                b.stack_set(at, word(b, at) | bit);
            }
            if index + instruction.slots() >= self.body.end {
                let falls_off = instruction.falls_through();
                return if falls_off { Err(Problem::FallsOffTheEnd.at(index)) } else { Ok(()) };
            }
            index += instruction.slots();
        }
    }

    fn add_rows(&mut self, b: &mut Builder<'_>) {
        for pair in 0..self.first_row / 2 {
            b.stack_set(2 * pair + 1, self.rows as u32);
            self.rows += word(b, 2 * pair).count_ones() as usize;
        }
        (0..self.rows * ROW_WORDS).for_each(|_| b.push(0));
    }

    /// The row of the instruction at `index`, if something jumps to it.
    pub fn at(&self, b: &Builder<'_>, index: u32) -> Option<Target> {
        let (at, bit) = self.bit(index);
        let bits = word(b, at);
        (bits & bit != 0).then(|| {
            let row = word(b, at + 1) + (bits & (bit - 1)).count_ones();
            Target(self.first_row + row as usize * ROW_WORDS)
        })
    }

    /// Walks the function once, merging facts into each target. Returns whether a backward jump
    /// changed any, so that another sweep is needed.
    fn sweep(&self, b: &mut Builder<'_>, code: Code<'_>, entry: &Facts) -> Result<bool, Error> {
        let (mut index, mut facts, mut reachable) = (self.body.start, *entry, true);
        let mut changed = false;
        while index < self.body.end {
            if let Some(target) = self.at(b, index) {
                if reachable {
                    target.merge(b, &facts);
                }
                reachable = target.load(b, &mut facts);
            }
            let instruction = code.decode(index)?;
            if reachable {
                self.note_stack_read(&instruction, &facts);
                facts.apply(&instruction);
                if let Some(to) = instruction.jump_target() {
                    changed |= self.follow(b, index, to, &facts);
                }
                reachable = instruction.falls_through();
            }
            index += instruction.slots();
        }
        Ok(changed)
    }

    /// Takes the jump at `from`. Returns whether it goes backward and brings news.
    fn follow(&self, b: &mut Builder<'_>, from: u32, to: u32, facts: &Facts) -> bool {
        let Some(target) = self.at(b, to) else { return false };
        let length = (from + 1).saturating_sub(to);
        b.stack_set(target.0 + LOOP_LENGTH, target.loop_length(b).max(length));
        target.merge(b, facts) && length != 0
    }

    fn assume_nothing(&self, b: &mut Builder<'_>, code: Code<'_>) -> Result<(), Error> {
        let mut index = self.body.start;
        while index < self.body.end {
            let instruction = code.decode(index)?;
            if let Some(to) = instruction.jump_target() {
                self.follow(b, index, to, &Facts::UNKNOWN);
            }
            index += instruction.slots();
        }
        Ok(())
    }

    /// Gives each target that can be reached a label.
    pub fn make_labels(&self, b: &mut Builder<'_>) {
        for row in 0..self.rows {
            let at = self.first_row + row * ROW_WORDS;
            if word(b, at + REACHED) != 0 {
                let label = b.label();
                b.stack_set(at + LABEL, label.to_bits());
            }
        }
    }
}

impl Target {
    pub fn label(self, b: &Builder<'_>) -> Label {
        Label::from_bits(word(b, self.0 + LABEL))
    }

    pub fn loop_length(self, b: &Builder<'_>) -> u32 {
        word(b, self.0 + LOOP_LENGTH)
    }

    /// Replaces `facts` by the ones here, and returns `true`, if any path comes here.
    #[inline(never)]
    pub fn load(self, b: &Builder<'_>, facts: &mut Facts) -> bool {
        let Some(proven_length) = word(b, self.0 + REACHED).checked_sub(1) else { return false };
        facts.proven_length = proven_length;
        for (register, shape) in facts.shapes.iter_mut().enumerate() {
            *shape = Shape::from_bits(word(b, self.0 + SHAPES + register));
        }
        true
    }

    /// Weakens the facts here to cover `incoming` too. Returns whether they changed.
    #[inline(never)]
    fn merge(self, b: &mut Builder<'_>, incoming: &Facts) -> bool {
        let mut facts = *incoming;
        if self.load(b, &mut facts) {
            let before = facts;
            facts.join(incoming);
            if facts == before {
                return false;
            }
        }
        b.stack_set(self.0 + REACHED, facts.proven_length + 1);
        for (register, shape) in facts.shapes.iter().enumerate() {
            b.stack_set(self.0 + SHAPES + register, shape.to_bits());
        }
        true
    }
}
