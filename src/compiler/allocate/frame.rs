//! The frame, and the prologue and epilogue that are written once its size is known.
//!
//! ```text
//! high  | stack parameters | saved registers | spill slots | the builder's slots |  low, sp
//! ```
//!
//! A call's stack arguments go below, and the stack pointer moves for the time of that call.

use super::Allocator;
use super::roles::FLOATS;
use super::slots::Direction;
use crate::abi::{FLOAT_SCRATCH, RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::compiler::TrapCode;
use crate::compiler::record::Record;
use crate::compiler::sets::RegSet;
use crate::compiler::tables::{addend_fits, primitive};
use crate::compiler::trap::TrapWord;
use crate::isa::{RegisterList, word};
use crate::{Feature, Reg, Type};

/// A frame up to this size is checked after the stack pointer has moved, which is shorter.
const LARGEST_LATE_CHECK: u32 = 256;

/// `cm.push` moves the stack pointer in these units, by up to three more than its registers need.
const PUSH_UNIT: u32 = 16;

/// The stack pointer moves in two steps, so that saved registers are always near it.
pub(super) struct Frame {
    /// The most stack that the function itself takes.
    pub bytes: u32,
    pub is_checked: bool,
    /// What `cm.push` saves, at the very top.
    pushed: Option<Push>,
    /// The registers that are stored one by one, below that.
    saves: RegSet,
    /// The first step, at whose top the saved registers are.
    near: u32,
    far: u32,
}

#[derive(Clone, Copy)]
struct Push {
    list: RegisterList,
    /// The room that the instruction always takes for its registers.
    base: u32,
    /// How much further it moves the stack pointer.
    extra: u32,
}

impl Frame {
    pub(super) fn is_empty(&self) -> bool {
        self.near == 0
    }

    fn pushed_bytes(&self) -> u32 {
        self.pushed.map_or(0, |push| push.base.wrapping_add(push.extra))
    }
}

/// How far below the top a register of `size` bytes goes, after others down to `depth`.
fn next_depth(depth: u32, size: u32) -> u32 {
    depth.wrapping_add(size.wrapping_mul(2)).wrapping_sub(1) & size.wrapping_neg()
}

impl Allocator<'_> {
    /// The registers that the function has written and must give back.
    #[inline(always)]
    fn written_and_saved(&self) -> RegSet {
        let saved = if self.may_use_floats() { self.saved } else { self.saved - FLOATS };
        if self.function.catches_traps {
            return saved;
        }
        // A convention that saves the scratch registers has them saved whether or not they are used.
        let float_scratch =
            if self.config.float_bytes() == 0 { RegSet::EMPTY } else { RegSet::of(FLOAT_SCRATCH) };
        let scratch = RegSet::of(SCRATCH) | RegSet::of(SECOND_SCRATCH) | float_scratch;
        saved & (self.inner.written | scratch)
    }

    /// Whether the function, or something that it calls, may touch a float register.
    pub(super) fn may_use_floats(&self) -> bool {
        let is_float = |record: &Record| record.ty().is_float() || record.value_type().is_float();
        let records = self.records.before(self.function.end);
        self.config.float_bytes() != 0
            && (self.function.calls_float_users || records.iter().any(is_float))
    }

    /// Whether the function needs a prologue, or more of an epilogue than a return.
    #[inline(always)]
    pub(super) fn needs_frame(&self) -> bool {
        let function = self.function;
        !self.written_and_saved().is_empty()
            || (self.slots.end() | function.outgoing_bytes) != 0
            || function.has_stack_params
            || function.convention.is_interrupt()
    }

    pub(super) fn save_type(&self, reg: Reg) -> (Type, u32) {
        match self.config.float_bytes() {
            8 if reg.is_float() => (Type::F64, 8),
            4 if reg.is_float() => (Type::F32, 4),
            _ => (Type::I32, self.config.word_bytes()),
        }
    }

    pub(super) fn uses_zcmp(&self) -> bool {
        self.config.target.has(Feature::Zcmp) && self.config.push_pop
    }

    /// A handler's float operations must not show in the interrupted code's exception flags.
    fn saves_float_status(&self) -> bool {
        self.function.convention.is_interrupt() && self.may_use_floats()
    }

    /// The list that covers the most of `saves`, and is no longer than that takes.
    fn push_list(&self, saves: RegSet) -> Option<RegisterList> {
        let (mut best, mut covered) = (None, RegSet::EMPTY);
        for &list in RegisterList::ALL.iter().filter(|_| self.uses_zcmp()) {
            // Popping a pinned register or a result would undo it.
            let registers = RegSet::from_mask(list.mask());
            if (registers - self.saved).is_empty() && registers & saves != covered {
                (best, covered) = (Some(list), registers & saves);
            }
        }
        best
    }

    #[inline(always)]
    fn lay_out_frame(&self) -> Frame {
        let (word, align) = (self.config.word_bytes(), self.function.convention.stack_alignment());
        let round =
            |bytes: u32, to: u32| bytes.wrapping_add(to.wrapping_sub(1)) & to.wrapping_neg();
        let mut saves = self.written_and_saved();
        let mut pushed = self.push_list(saves).map(|list| {
            let base = round(list.mask().count_ones().wrapping_mul(word), PUSH_UNIT);
            Push { list, base, extra: 0 }
        });
        let pushed_registers = RegSet::from_mask(pushed.map_or(0, |push| push.list.mask()));
        let top = self.top_bytes(pushed);
        let save_bytes = (saves - pushed_registers)
            .fold(top, |depth, reg| next_depth(depth, self.save_type(reg).1));
        let locals = self.slots.end();
        // The first step is final before it is tested: one that does not fit an instruction would
        // need the return address as a scratch register before that is saved.
        let unit = if pushed.is_some() { align.max(PUSH_UNIT) } else { align };
        let (mut near, mut far) = (round(save_bytes.wrapping_add(locals), unit), 0);
        if !addend_fits(near as i32) {
            saves |= RegSet::of(RETURN_ADDRESS);
            near = round(save_bytes.wrapping_add(word.wrapping_mul(2)), unit);
            far = round(locals, align);
        }
        if let Some(push) = &mut pushed {
            push.extra = near.wrapping_sub(push.base).min(3 * PUSH_UNIT);
        }
        let bytes = near.wrapping_add(far).wrapping_add(self.function.outgoing_bytes);
        // An entry has no record to check against until it has run.
        let is_checked = self.function.checks_stack && !self.function.catches_traps && bytes != 0;
        Frame { bytes, is_checked, pushed, saves: saves - pushed_registers, near, far }
    }

    /// The bytes at the top of the frame that come before the registers stored one by one:
    /// those of `cm.push`, then a word for the float status.
    fn top_bytes(&self, pushed: Option<Push>) -> u32 {
        let count = pushed.map_or(0, |push| push.list.mask().count_ones());
        count.wrapping_add(self.saves_float_status().into()).wrapping_mul(self.config.word_bytes())
    }

    /// Stores or loads the saved registers.
    #[inline(never)]
    fn transfer_saves(&mut self, frame: &Frame, direction: Direction) {
        let mut depth = self.top_bytes(frame.pushed);
        for reg in frame.saves {
            let (ty, size) = self.save_type(reg);
            depth = next_depth(depth, size);
            self.access(direction, reg, STACK_POINTER, frame.near.wrapping_sub(depth) as i32, ty);
        }
    }

    fn transfer_float_status(&mut self, frame: &Frame, direction: Direction) {
        let offset = frame.near.wrapping_sub(self.top_bytes(frame.pushed)) as i32;
        self.access(direction, SCRATCH, STACK_POINTER, offset, Type::I32);
    }

    /// Emits one of `cm.push`, `cm.pop` and `cm.popret`.
    fn emit_push_or_pop(&mut self, encode: fn(RegisterList, i32) -> u32, push: Push) {
        let half = encode(push.list, push.extra as i32);
        trace!(Word(half));
        self.code.put([half as u16]);
    }

    #[inline(always)]
    pub(super) fn move_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            self.add_constant(STACK_POINTER, STACK_POINTER, bytes, SCRATCH);
        }
    }

    /// Traps unless the stack pointer is at least `margin` above the limit. A large margin
    /// overwrites the return address, which a large frame has saved by then.
    #[inline(never)]
    fn check_stack(&mut self, margin: u32) {
        let test = primitive::branch_if_below(STACK_POINTER, SCRATCH);
        self.trap_in_line(test, TrapCode::STACK_OVERFLOW.get().into());
        self.add_constant(SCRATCH, SCRATCH, margin as i32, RETURN_ADDRESS);
        self.access_trap_word(Direction::Load, SCRATCH, TrapWord::StackLimit);
    }

    /// Like all code, the prologue is written last instruction first.
    #[inline(always)]
    pub(super) fn write_prologue(&mut self) -> Frame {
        let frame = self.lay_out_frame();
        if self.function.has_stack_params {
            let size = frame.near.wrapping_add(frame.far);
            self.add_constant(SCRATCH, STACK_POINTER, size as i32, SCRATCH);
        }
        if frame.bytes == 0 {
            return frame;
        }
        self.move_stack((frame.far as i32).wrapping_neg());
        if frame.is_checked && frame.bytes != frame.near {
            self.check_stack(frame.bytes.wrapping_sub(frame.near));
        }
        if self.saves_float_status() {
            self.transfer_float_status(&frame, Direction::Store);
            self.code.emit(primitive::read_float_status(SCRATCH));
        }
        self.transfer_saves(&frame, Direction::Store);
        let is_large = frame.near > LARGEST_LATE_CHECK;
        if frame.is_checked && !is_large {
            self.check_stack(0);
        }
        self.move_stack(frame.pushed_bytes().wrapping_sub(frame.near) as i32);
        if let Some(push) = frame.pushed {
            self.emit_push_or_pop(word::cm_push, push);
        }
        if frame.is_checked && is_large {
            self.check_stack(frame.near);
        }
        frame
    }

    /// Writes a piece that takes the frame down and returns, or goes on to the callee of a tail
    /// call, and gives its offset. Late saves are restored in it only for a tail call.
    #[inline(never)]
    pub(super) fn write_epilogue(&mut self, frame: &Frame, is_tail_call: bool) -> u32 {
        let is_interrupt = self.function.convention.is_interrupt();
        match frame.pushed {
            Some(push) if self.config.pop_return && !is_interrupt && !is_tail_call => {
                self.emit_push_or_pop(word::cm_popret, push);
            }
            pushed => {
                self.code.emit(match is_interrupt {
                    true => primitive::return_from_interrupt(),
                    false if is_tail_call => primitive::jump_register(SECOND_SCRATCH),
                    false => primitive::jump_register(RETURN_ADDRESS),
                });
                if let Some(push) = pushed {
                    self.emit_push_or_pop(word::cm_pop, push);
                }
            }
        }
        if !frame.is_empty() {
            self.move_stack(frame.near.wrapping_sub(frame.pushed_bytes()) as i32);
            self.transfer_saves(frame, Direction::Load);
            if self.saves_float_status() {
                self.code.emit(primitive::write_float_status(SCRATCH));
                self.transfer_float_status(frame, Direction::Load);
            }
            self.move_stack(frame.far as i32);
        }
        if is_tail_call {
            self.transfer_late_saves(Direction::Load);
        }
        trace!(EndPiece(Some(super::intent::exit(is_tail_call))));
        self.code.close()
    }
}
