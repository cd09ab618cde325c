//! The code that raises traps, the landing that catches them, and the shared return.
//!
//! A trap puts its code in the second scratch register and calls the landing that the trap
//! record names. The landing takes the entry's stack pointer from the record, and returns from
//! the entry, which saved every register.

use super::Allocator;
use crate::Type;
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::{Buffer, Label, SpliceId};
use crate::compiler::tables::primitive;
use crate::compiler::trap::TrapWord;

/// How many trap codes get code at the end of the function. Further ones are written in line.
const SHARED_TRAPS: usize = 6;

pub(super) struct Exits {
    /// The code of each, and its label. There is no trap code zero.
    traps: [(u8, Label); SHARED_TRAPS],
    landing: Option<Label>,
    /// The epilogue and return that others can jump to.
    shared_return: Option<Label>,
}

impl Exits {
    pub(super) const NONE: Exits =
        Exits { traps: [(0, Label(0)); _], landing: None, shared_return: None };
}

impl Allocator<'_> {
    pub(super) fn trap_word(&self, word: TrapWord) -> i32 {
        word.offset(self.config.word_bytes())
    }

    #[inline(never)]
    pub(super) fn raise(&mut self, code: u8) {
        self.code.load_i32(SECOND_SCRATCH, code.into());
        self.load(
            SCRATCH,
            self.config.abi.trap_frame(),
            self.trap_word(TrapWord::Landing),
            Type::I32,
        );
        self.code.emit(primitive::call_register(SCRATCH));
    }

    /// Traps if the instruction `test` branches.
    #[inline(never)]
    pub(super) fn trap_if(&mut self, test: u32, code: u8) {
        let entry = self.exits.traps.iter_mut().find(|trap| trap.0 == code || trap.0 == 0);
        // With positions, each trap needs an address of its own.
        let Some(entry) = entry.filter(|_| !self.config.tracks_positions) else {
            return self.trap_in_line(test, code);
        };
        if entry.0 == 0 {
            *entry = (code, self.code.new_label());
        }
        self.code.branch(test, entry.1);
    }

    pub(super) fn trap_in_line(&mut self, test: u32, code: u8) {
        let skip = self.code.skip_if(Buffer::invert_branch(test));
        self.raise(code);
        self.code.end_skip(skip);
    }

    pub(super) fn landing(&mut self) -> Label {
        *self.exits.landing.get_or_insert_with(|| self.code.new_label())
    }

    #[inline(never)]
    pub(super) fn write_return(&mut self) {
        if self.is_framed {
            // While the epilogue may yet be empty, a copy of it is shorter than a jump to it.
            let has_frame =
                self.function.has_calls || self.costly != self.saved || self.slots.count() != 0;
            match self.exits.shared_return {
                Some(label) if has_frame => return self.code.jump(label),
                _ => self.exits.shared_return = Some(self.code.here()),
            }
            if self.returns_in_epilogue() {
                return self.code.splice(SpliceId::Return);
            }
            self.code.splice(SpliceId::Epilogue);
        }
        let is_interrupt = self.function.convention.is_interrupt();
        self.code.emit(if is_interrupt {
            primitive::return_from_interrupt()
        } else {
            primitive::jump_register(RETURN_ADDRESS)
        });
    }

    #[inline(never)]
    pub(super) fn write_exits(&mut self) {
        for index in 0..SHARED_TRAPS {
            let Some(&(code @ 1.., label)) = self.exits.traps.get(index) else { break };
            self.code.bind(label);
            self.raise(code);
        }
        if let Some(landing) = self.exits.landing {
            let record = self.config.abi.trap_frame();
            self.code.bind(landing);
            self.load(STACK_POINTER, record, self.trap_word(TrapWord::StackPointer), Type::I32);
            self.store(SECOND_SCRATCH, record, self.trap_word(TrapWord::Code), Type::I32);
            self.store(RETURN_ADDRESS, record, self.trap_word(TrapWord::Address), Type::I32);
            self.set_framed(true);
            self.write_return();
        }
    }
}
