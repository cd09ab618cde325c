//! The layout of the frame, and the prologue and the epilogue.
//!
//! ```text
//! high  | stack parameters | saved registers | spill slots | the builder's slots |  low, sp
//! ```
//!
//! A call's stack arguments go below, and the stack pointer moves for the time of that call.

use super::Allocator;
use super::frame::round_up;
use crate::Feature;
use crate::abi::{RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::compiler::emit::{Direction, Target};
use crate::compiler::sets::RegSet;
use crate::compiler::tables::{PUSH_UNIT, SPARE_PUSH_UNITS, addend_fits, primitive};
use crate::compiler::trap::TrapWord;
use crate::compiler::{Config, TrapCode};
use crate::isa::{RegisterList, word};

/// A frame up to this size is checked after the stack pointer has moved, which is shorter.
const LARGEST_LATE_CHECK: u32 = 256;

/// The stack pointer moves in two steps, so that saved registers are always near it.
pub(super) struct Layout {
    /// The most stack that the function itself takes.
    pub bytes: u32,
    pub is_checked: bool,
    /// A handler's float operations must not show in the interrupted code's exception flags.
    saves_float_status: bool,
    /// What `cm.push` saves, at the very top.
    pushed: Option<Push>,
    /// The bytes of that, and then of a word for the float status.
    top: u32,
    /// The registers that are stored one by one, below those.
    saves: RegSet,
    /// The first step, at whose top the saved registers are.
    near: u32,
    far: u32,
}

/// How an epilogue ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Return,
    /// With a jump through the second scratch register.
    TailCall,
    Jump(Target),
}

#[derive(Clone, Copy)]
struct Push {
    list: RegisterList,
    /// The room that the instruction always takes for its registers.
    base: u32,
    /// How much further it moves the stack pointer.
    extra: u32,
}

impl Layout {
    pub fn is_empty(&self) -> bool {
        self.near == 0
    }

    fn pushed_bytes(&self) -> u32 {
        self.pushed.map_or(0, |push| push.base.wrapping_add(push.extra))
    }
}

/// How far below the top a register of `size` bytes goes, after others down to `depth`.
fn next_depth(depth: u32, size: u32) -> u32 {
    round_up(depth.wrapping_add(size), size)
}

/// The list that covers the most of `saves`, and is no longer than that takes. It may hold only
/// registers that are `given_back`, since popping a pinned register or a result would undo it.
fn push_list(config: &Config, saves: RegSet, given_back: RegSet) -> Option<RegisterList> {
    let (mut best, mut covered) = (None, RegSet::EMPTY);
    let uses_zcmp = config.target.has(Feature::Zcmp) && config.push_pop;
    for &list in RegisterList::ALL.iter().filter(|_| uses_zcmp) {
        let registers = RegSet::from_mask(list.mask());
        if (registers - given_back).is_empty() && registers & saves != covered {
            (best, covered) = (Some(list), registers & saves);
        }
    }
    best
}

impl Allocator<'_> {
    pub(super) fn lay_out_frame(&self, mut saves: RegSet, may_use_floats: bool) -> Layout {
        let (function, config) = (self.job.function, self.job.config);
        let (word, align) = (config.word_bytes(), function.convention.stack_alignment());
        let list = push_list(config, saves, self.frame.saved);
        let listed = RegSet::from_mask(list.map_or(0, RegisterList::mask));
        let listed_bytes = if list.is_some() { listed.size().wrapping_mul(word) } else { 0 };
        let saves_float_status = may_use_floats && function.interrupt_frame.is_some();
        let top = listed_bytes.wrapping_add(if saves_float_status { word } else { 0 });
        let save_bytes =
            (saves - listed).fold(top, |depth, reg| next_depth(depth, config.whole(reg).1));
        let locals = self.frame.slots.end();
        // The first step is final before it is tested: one that does not fit an instruction would
        // need the return address as a scratch register before that is saved.
        let unit = if list.is_some() { align.max(PUSH_UNIT) } else { align };
        let (mut near, mut far) = (round_up(save_bytes.wrapping_add(locals), unit), 0);
        let outgoing = self.frame.outgoing_bytes;
        if !addend_fits(near as i32) || !addend_fits(outgoing as i32) {
            saves |= RegSet::of(RETURN_ADDRESS);
            near = round_up(save_bytes.wrapping_add(word.wrapping_mul(2)), unit);
            far = round_up(locals, align);
        }
        let pushed = list.map(|list| {
            let base = round_up(listed_bytes, PUSH_UNIT);
            Push { list, base, extra: near.wrapping_sub(base).min(SPARE_PUSH_UNITS * PUSH_UNIT) }
        });
        let bytes = near.wrapping_add(far).wrapping_add(outgoing);
        // An entry has no record to check against until it has run.
        let mut is_checked =
            function.traits.checks_stack && !function.traits.catches_traps && bytes != 0;
        // What a leaf only saves and spills stays within the room that any limit must leave.
        is_checked &=
            function.traits.calls_any || function.traits.has_slots || bytes > LARGEST_LATE_CHECK;
        Layout {
            bytes,
            is_checked,
            saves_float_status,
            pushed,
            top,
            saves: saves - listed,
            near,
            far,
        }
    }

    /// Stores or loads the saved registers.
    fn transfer_saves(&mut self, frame: &Layout, direction: Direction) {
        let mut depth = frame.top;
        for reg in frame.saves {
            let (ty, size) = self.job.config.whole(reg);
            depth = next_depth(depth, size);
            self.out.access(
                direction,
                reg,
                STACK_POINTER,
                frame.near.wrapping_sub(depth) as i32,
                ty,
            );
        }
    }

    fn transfer_float_status(&mut self, frame: &Layout, direction: Direction) {
        let offset = frame.near.wrapping_sub(frame.top) as i32;
        let interrupt = self.job.function.interrupt_frame.filter(|_| frame.saves_float_status);
        interrupt.inspect(|it| (it.transfer_status)(&mut self.out, direction, offset));
    }

    fn move_stack(&mut self, bytes: u32) {
        self.out.add_constant(STACK_POINTER, STACK_POINTER, bytes as i32, SCRATCH);
    }

    /// Traps unless the stack pointer is at least `margin` above the limit. A large margin
    /// overwrites the return address, which a large frame has saved by then.
    fn check_stack(&mut self, margin: u32) {
        self.trap_on(primitive::branch_if_below(STACK_POINTER, SCRATCH), TrapCode::STACK_OVERFLOW);
        self.out.add_constant(SCRATCH, SCRATCH, margin as i32, RETURN_ADDRESS);
    }

    fn load_stack_limit(&mut self) {
        self.access_trap_word(Direction::Load, SCRATCH, TrapWord::StackLimit);
    }

    /// Like all code, the prologue is written last instruction first.
    pub(super) fn write_prologue(&mut self, frame: &Layout) {
        if self.job.function.traits.has_stack_params {
            let size = frame.near.wrapping_add(frame.far);
            self.out.add_constant(SCRATCH, STACK_POINTER, size as i32, SCRATCH);
        }
        if frame.bytes == 0 {
            return;
        }
        self.move_stack(frame.far.wrapping_neg());
        if frame.is_checked && frame.bytes != frame.near {
            self.check_stack(frame.bytes.wrapping_sub(frame.near));
            self.load_stack_limit();
        }
        self.transfer_float_status(frame, Direction::Store);
        self.transfer_saves(frame, Direction::Store);
        let (is_checked, is_large) =
            (frame.is_checked && !frame.is_empty(), frame.near > LARGEST_LATE_CHECK);
        if is_checked && !is_large {
            self.check_stack(0);
        }
        self.move_stack(frame.pushed_bytes().wrapping_sub(frame.near));
        if let Some(push) = frame.pushed {
            self.out.emit_exactly(word::cm_push(push.list, push.extra as i32));
        }
        if is_checked && is_large {
            self.check_stack(frame.near);
        }
        if is_checked {
            self.load_stack_limit();
        }
    }

    /// The instruction that ends a return, or a tail call.
    pub(super) fn last_instruction(&self, is_tail_call: bool) -> u32 {
        match self.job.function.interrupt_frame {
            Some(interrupt) => (interrupt.last_instruction)(),
            None if is_tail_call => primitive::jump_register(SECOND_SCRATCH),
            None => primitive::jump_register(RETURN_ADDRESS),
        }
    }

    /// Takes the frame down and returns, or goes on to the callee of a tail call.
    pub(super) fn write_epilogue(&mut self, frame: &Layout, ending: Ending) {
        let is_plain = self.job.function.interrupt_frame.is_none() && ending == Ending::Return;
        match frame.pushed {
            Some(push) if self.job.config.pop_return && is_plain => {
                self.out.leave(word::cm_popret(push.list, push.extra as i32));
            }
            pushed => {
                match ending {
                    Ending::Jump(callee) => self.out.jump(callee),
                    _ => self.out.leave(self.last_instruction(ending == Ending::TailCall)),
                }
                pushed.inspect(|push| {
                    self.out.emit_exactly(word::cm_pop(push.list, push.extra as i32))
                });
            }
        }
        self.move_stack(frame.near.wrapping_sub(frame.pushed_bytes()));
        self.transfer_saves(frame, Direction::Load);
        self.transfer_float_status(frame, Direction::Load);
        self.move_stack(frame.far);
    }
}
