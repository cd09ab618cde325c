//! Jumps to an address that a value has.

use super::{Allocator, Extension};
use crate::abi::{SCRATCH, SECOND_SCRATCH};
use crate::compiler::record::Record;
use crate::compiler::roles::{INTEGERS, NO_REGISTER};
use crate::compiler::tables::primitive;

/// They all lead to one switch, and then each takes a copy of that if it is a single instruction.
pub(crate) static COMPUTED_JUMPS: Extension = Extension {
    write: |it, record| it.computed_jump(record),
    finish: |_, _| (),
    thread_jumps: Some(|out, is_closed| out.thread_jumps(is_closed)),
};

impl Allocator<'_> {
    fn computed_jump(&mut self, record: &Record) {
        let address = record.dispatch().entry();
        // What an eviction loads must come before the jump.
        let has_pads = self.job.config.has_landing_pads();
        let scratch = if has_pads { SECOND_SCRATCH } else { SCRATCH };
        let has_room = !has_pads
            && !(self.demand.free & INTEGERS).is_empty()
            && self.demand.constants.is_empty();
        let reg = if has_room { self.read(address, NO_REGISTER) } else { scratch };
        self.out.leave(primitive::jump_register(reg));
        trace!(ComputedJump);
        self.note_guard(address, reg);
        if !has_room {
            self.feed(scratch, address);
        }
    }
}
