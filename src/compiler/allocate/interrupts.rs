//! What the frame of an interrupt handler has that others do not.

use crate::Type;
use crate::abi::{SCRATCH, STACK_POINTER};
use crate::compiler::emit::{Direction, Emitter};
use crate::compiler::tables::{HAS_FLOAT_UNITS, primitive};

/// Only a signature in a convention for interrupts leads here, so other firmware does not link it.
pub(crate) struct InterruptFrame {
    pub(super) last_instruction: fn() -> u32,
    /// Saves or restores the float status, in the word at this offset from the stack pointer.
    pub(super) transfer_status: fn(&mut Emitter<'_>, Direction, i32),
}

pub(crate) static INTERRUPT_FRAME: InterruptFrame = InterruptFrame {
    last_instruction: primitive::return_from_interrupt,
    transfer_status: if HAS_FLOAT_UNITS { transfer_status } else { |_, _, _| () },
};

fn transfer_status(out: &mut Emitter<'_>, direction: Direction, offset: i32) {
    if direction == Direction::Load {
        out.emit(primitive::write_float_status(SCRATCH));
    }
    out.access(direction, SCRATCH, STACK_POINTER, offset, Type::I32);
    if direction == Direction::Store {
        out.emit(primitive::read_float_status(SCRATCH));
    }
}
