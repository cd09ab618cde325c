//! The code that raises traps, and the landing that catches them.
//!
//! A trap puts its code in the second scratch register and calls the landing that the trap
//! record names. The landing takes the entry's stack pointer from the record, and returns from
//! the entry, which saved every register.
//!
//! Code that can only end in a trap is *doomed*. It may write any register, and goes out of line.

use super::{Allocator, Exit};
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::word;
use crate::compiler::emit::{Direction, Interrupted, LANDING_PAD, Target};
use crate::compiler::record::{Kind, Record};
use crate::compiler::roles::NO_REGISTER;
use crate::compiler::sets::RegSet;
use crate::compiler::tables::{addend_fits, primitive};
use crate::compiler::trap::TrapWord;
use crate::{Reg, TrapCode, Type};

/// How much code may lie between the branches that share the code of a trap.
const SHARED_BYTES: u32 = word::BRANCH_REACH as u32 / 4;
/// How many trap codes share their code at a time, if their low bits differ.
const SHARED_CODES: usize = 4;
/// The most records of doomed code that go out of line.
const MOST_DOOMED: usize = 128;

pub(super) struct Traps {
    shared: [Option<Raiser>; SHARED_CODES],
    doom: Option<Doom>,
}

#[derive(Clone, Copy)]
struct Raiser {
    code: TrapCode,
    start: Target,
    /// How much hot code came after it.
    hot_bytes: u32,
}

struct Doom {
    /// What other code has written.
    written: RegSet,
    aside: Option<Interrupted>,
}

impl Traps {
    pub fn new() -> Traps {
        Traps { shared: [None; _], doom: None }
    }

    pub fn is_doomed(&self) -> bool {
        self.doom.is_some()
    }
}

impl<'a> Allocator<'a> {
    pub(super) fn access_trap_word(&mut self, direction: Direction, reg: Reg, word: TrapWord) {
        let (offset, record) =
            (word.offset(self.job.config.word_bytes()), self.job.config.abi.trap_frame());
        self.out.access(direction, reg, record, offset, Type::I32);
    }

    pub(super) fn raise(&mut self, code: TrapCode) {
        self.out.leave(primitive::call_register(SCRATCH));
        self.access_trap_word(Direction::Load, SCRATCH, TrapWord::Landing);
        self.out.load_constant(SECOND_SCRATCH, code.word());
    }

    /// Traps if the instruction `test` branches.
    pub(super) fn trap_on(&mut self, test: u32, code: TrapCode) {
        if self.job.config.tracks_positions() {
            // Each trap needs an address of its own.
            let end = self.out.here();
            self.raise(code);
            return self.out.branch(word::invert_branch(test), end);
        }
        let (hot_bytes, index) = (self.out.hot_bytes(), usize::from(code.get()) % SHARED_CODES);
        let is_near =
            |it: &Raiser| it.code == code && hot_bytes.wrapping_sub(it.hot_bytes) < SHARED_BYTES;
        let raiser =
            self.traps.shared.get(index).copied().flatten().filter(is_near).unwrap_or_else(|| {
                let aside = self.out.begin_aside();
                self.raise(code);
                Raiser { code, start: self.out.end_aside(aside), hot_bytes }
            });
        self.traps.shared.get_mut(index).into_iter().for_each(|entry| *entry = Some(raiser));
        self.out.branch(test, raiser.start);
    }

    pub(super) fn trap(&mut self, record: &Record) {
        if self.job.config.optimizes() {
            let mut before = self.records.before(self.position).iter().rev().take(MOST_DOOMED);
            let start = before
                .find(|it| matches!(it.kind(), Kind::Branch | Kind::Bind) || it.is_side_exit());
            let goes_aside = start.is_some_and(|it| it.kind() == Kind::Branch)
                && !self.job.config.tracks_positions();
            let aside = goes_aside.then(|| self.out.begin_aside());
            self.traps.doom = Some(Doom { written: self.frame.written, aside });
        }
        self.raise(record.raising().code());
    }

    /// Passes the start of doomed code, if it is here. Gives what its aside interrupted.
    pub(super) fn leave_doom(&mut self) -> Option<Interrupted> {
        let Doom { written, aside } =
            self.traps.doom.take().filter(|_| self.job.config.optimizes())?;
        // A function that calls needs a frame even so, or recursion would never pass the limit.
        self.frame.written = written | (self.frame.written & RegSet::of(RETURN_ADDRESS));
        aside
    }

    /// The same where no branch leads to it.
    pub(super) fn end_doom(&mut self) {
        let _aside = self.leave_doom();
        invariant!(_aside.is_none(), "an aside is left open");
    }

    /// A `TrapIf` or a `CheckRange`.
    pub(super) fn trap_if(&mut self, record: &'a Record) {
        let code = record.raising().code();
        if record.kind() == Kind::TrapIf {
            let test = self.test(record);
            return self.trap_on(test, code);
        }
        let (range, is_rv64) = (record.range(), self.job.config.target.is_rv64());
        let [index, limit] = [range.index(), range.limit()].map(|it| self.operand(it, NO_REGISTER));
        let sum = match self.records.constant(range.addend()).filter(|&it| addend_fits(it)) {
            Some(0) => return self.trap_on(primitive::branch_if_at_least(index, limit), code),
            Some(addend) if is_rv64 => primitive::add_immediate_word(SCRATCH, index, addend),
            Some(addend) => primitive::add_immediate(SCRATCH, index, addend),
            None => {
                let add = if is_rv64 { primitive::add_word } else { primitive::add_register };
                add(SCRATCH, index, self.operand(range.addend(), NO_REGISTER))
            }
        };
        self.trap_on(primitive::branch_if_at_least(SCRATCH, limit), code);
        self.out.emit(sum);
    }

    /// Writes the landing, and before it a jump over it that leaves its address in `reg`.
    pub(super) fn write_landing(&mut self, reg: Reg) {
        let (end, exit) = (self.out.here(), self.exit(Exit::Return));
        self.out.jump(exit);
        self.access_trap_word(Direction::Store, RETURN_ADDRESS, TrapWord::Address);
        self.access_trap_word(Direction::Store, SECOND_SCRATCH, TrapWord::Code);
        self.access_trap_word(Direction::Load, STACK_POINTER, TrapWord::StackPointer);
        let has_pad = self.job.config.has_landing_pads();
        has_pad.then(|| self.out.emit_exactly(LANDING_PAD));
        self.out.link_over(reg, end);
        has_pad.then(|| self.out.align());
    }
}
