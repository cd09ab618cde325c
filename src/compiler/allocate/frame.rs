//! The frame, and the prologue and epilogue that are written once its size is known.
//!
//! ```text
//! high  | stack parameters | saved registers | spill slots | the builder's slots |  low, sp
//! ```
//!
//! A call's stack arguments go below, and the stack pointer moves for the time of that call.

use super::Allocator;
use crate::abi::{FLOAT_SCRATCH, RETURN_ADDRESS, SCRATCH, SECOND_SCRATCH, STACK_POINTER};
use crate::asm::SpliceId;
use crate::compiler::TrapCode;
use crate::compiler::function::Slot;
use crate::compiler::sets::RegSet;
use crate::compiler::tables::{addend_fits, primitive};
use crate::compiler::trap::TrapWord;
use crate::isa::{RegisterList, word};
use crate::{Feature, Reg, Type};

/// A frame up to this size is checked after the stack pointer has moved, which is shorter.
const LARGEST_LATE_CHECK: u32 = 256;

/// `cm.push` moves the stack pointer in these units, by up to three more than its registers need.
const PUSH_UNIT: u32 = 16;

pub(super) struct FrameSummary {
    /// The most stack that the function itself takes.
    pub bytes: u32,
    pub is_checked: bool,
}

/// The stack pointer moves in two steps, so that saved registers are always near it.
struct Layout {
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

impl Layout {
    fn pushed_bytes(&self) -> u32 {
        self.pushed.map_or(0, |push| push.base.wrapping_add(push.extra))
    }
}

/// How far below the top a register of `size` bytes goes, after others down to `depth`.
fn next_depth(depth: u32, size: u32) -> u32 {
    depth.wrapping_add(size.wrapping_mul(2)).wrapping_sub(1) & size.wrapping_neg()
}

impl Allocator<'_> {
    /// Sets the frame up at once, unless some path may well do without.
    pub(super) fn begin_frame(&mut self) {
        let function = self.function;
        if function.catches_traps {
            self.will_save(self.saved);
        }
        // A convention that saves the scratch registers has them saved first of all.
        let float_scratch =
            if self.config.float_bytes() == 0 { RegSet::EMPTY } else { RegSet::of(FLOAT_SCRATCH) };
        let scratch =
            self.saved & (RegSet::of(SCRATCH) | RegSet::of(SECOND_SCRATCH) | float_scratch);
        self.will_save(scratch);
        let uses_stack =
            function.slot_bytes != 0 || function.has_stack_params || self.variables.in_memory != 0;
        if !function.has_calls || uses_stack || function.catches_traps || !scratch.is_empty() {
            self.ensure_frame();
        }
    }

    #[inline(always)]
    pub(super) fn ensure_frame(&mut self) {
        if !self.is_framed {
            self.mark_prologue();
        }
    }

    #[inline(never)]
    fn mark_prologue(&mut self) {
        self.set_framed(true);
        self.code.splice(SpliceId::Prologue);
    }

    fn save_type(&self, reg: Reg) -> (Type, u32) {
        match self.config.float_bytes() {
            8 if reg.is_float() => (Type::F64, 8),
            4 if reg.is_float() => (Type::F32, 4),
            _ => (Type::I32, self.config.word_bytes()),
        }
    }

    fn uses_zcmp(&self) -> bool {
        self.config.target.has(Feature::Zcmp) && self.config.push_pop
    }

    /// Whether a return with a frame is all in the splice, so that it can be a `cm.popret`.
    pub(super) fn returns_in_epilogue(&self) -> bool {
        self.uses_zcmp() && self.config.pop_return && !self.function.convention.is_interrupt()
    }

    /// A handler's float operations must not show in the interrupted code's exception flags.
    fn saves_float_status(&self) -> bool {
        self.config.float_bytes() != 0 && self.function.convention.is_interrupt()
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

    fn layout(&self) -> Layout {
        let (word, align) = (self.config.word_bytes(), self.function.convention.stack_alignment());
        let round =
            |bytes: u32, to: u32| bytes.wrapping_add(to.wrapping_sub(1)) & to.wrapping_neg();
        let mut saves = self.saved - self.costly;
        let mut pushed = self.push_list(saves).map(|list| {
            let base = round(list.mask().count_ones().wrapping_mul(word), PUSH_UNIT);
            Push { list, base, extra: 0 }
        });
        let pushed_registers = RegSet::from_mask(pushed.map_or(0, |push| push.list.mask()));
        let top = self.top_bytes(pushed);
        let save_bytes = (saves - pushed_registers)
            .fold(top, |depth, reg| next_depth(depth, self.save_type(reg).1));
        let locals = self.slots.offset(Slot(self.slots.count()));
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
        Layout { pushed, saves: saves - pushed_registers, near, far }
    }

    /// The bytes at the top of the frame that come before the registers stored one by one:
    /// those of `cm.push`, then a word for the float status.
    fn top_bytes(&self, pushed: Option<Push>) -> u32 {
        let count = pushed.map_or(0, |push| push.list.mask().count_ones());
        count.wrapping_add(self.saves_float_status().into()).wrapping_mul(self.config.word_bytes())
    }

    /// Stores or loads the saved registers.
    #[inline(never)]
    fn transfer_saves(&mut self, layout: &Layout, transfer: fn(&mut Self, Reg, Reg, i32, Type)) {
        let mut depth = self.top_bytes(layout.pushed);
        for reg in layout.saves {
            let (ty, size) = self.save_type(reg);
            depth = next_depth(depth, size);
            transfer(self, reg, STACK_POINTER, layout.near.wrapping_sub(depth) as i32, ty);
        }
    }

    fn float_status_offset(&self, layout: &Layout) -> i32 {
        layout.near.wrapping_sub(self.top_bytes(layout.pushed)) as i32
    }

    /// Emits one of `cm.push`, `cm.pop` and `cm.popret`.
    fn emit_push_or_pop(&mut self, encode: fn(RegisterList, i32) -> u32, push: Push) {
        self.code.emit_bytes(&(encode(push.list, push.extra as i32) as u16).to_le_bytes());
    }

    /// Writes the contents of the `Epilogue` or the `Return` splice.
    fn write_epilogue(&mut self, layout: &Layout, id: SpliceId) {
        self.code.begin_splice();
        self.move_stack(layout.far as i32);
        if self.saves_float_status() {
            self.load(SCRATCH, STACK_POINTER, self.float_status_offset(layout), Type::I32);
            self.code.emit(primitive::write_float_status(SCRATCH));
        }
        self.transfer_saves(layout, Self::load);
        self.move_stack(layout.near.wrapping_sub(layout.pushed_bytes()) as i32);
        match (layout.pushed, self.returns_in_epilogue() && id == SpliceId::Return) {
            (Some(push), true) => self.emit_push_or_pop(word::cm_popret, push),
            (Some(push), false) => self.emit_push_or_pop(word::cm_pop, push),
            (None, true) => self.code.emit(primitive::jump_register(RETURN_ADDRESS)),
            (None, false) => {}
        }
        self.code.end_splice(id);
    }

    #[inline(never)]
    pub(super) fn move_stack(&mut self, bytes: i32) {
        if bytes != 0 {
            self.add_constant(STACK_POINTER, STACK_POINTER, bytes, SCRATCH);
        }
    }

    /// Traps unless the stack pointer is at least `margin` above the limit. A large margin
    /// overwrites the return address, which a large frame has saved by then.
    fn check_stack(&mut self, margin: u32) {
        self.load(
            SCRATCH,
            self.config.abi.trap_frame(),
            self.trap_word(TrapWord::StackLimit),
            Type::I32,
        );
        self.add_constant(SCRATCH, SCRATCH, margin as i32, RETURN_ADDRESS);
        self.trap_in_line(
            primitive::branch_if_below(STACK_POINTER, SCRATCH),
            TrapCode::STACK_OVERFLOW.get(),
        );
    }

    #[inline(never)]
    pub(super) fn write_frame(&mut self) -> FrameSummary {
        let layout = self.layout();
        let frame_bytes = layout.near.wrapping_add(layout.far);
        let bytes = frame_bytes.wrapping_add(self.function.outgoing_bytes);
        // An entry has no record to check against until it has run.
        let is_checked = self.function.checks_stack && !self.function.catches_traps && bytes != 0;
        if bytes == 0 && !self.function.has_stack_params && !self.returns_in_epilogue() {
            return FrameSummary { bytes, is_checked };
        }
        let is_large = layout.near > LARGEST_LATE_CHECK;
        self.code.begin_splice();
        if is_checked && is_large {
            self.check_stack(layout.near);
        }
        if let Some(push) = layout.pushed {
            self.emit_push_or_pop(word::cm_push, push);
        }
        self.move_stack(layout.pushed_bytes().wrapping_sub(layout.near) as i32);
        if is_checked && !is_large {
            self.check_stack(0);
        }
        self.transfer_saves(&layout, Self::store);
        if self.saves_float_status() {
            self.code.emit(primitive::read_float_status(SCRATCH));
            self.store(SCRATCH, STACK_POINTER, self.float_status_offset(&layout), Type::I32);
        }
        if is_checked && bytes != layout.near {
            self.check_stack(bytes.wrapping_sub(layout.near));
        }
        self.move_stack((layout.far as i32).wrapping_neg());
        if self.function.has_stack_params {
            self.add_constant(SCRATCH, STACK_POINTER, frame_bytes as i32, SCRATCH);
        }
        self.code.end_splice(SpliceId::Prologue);

        self.write_epilogue(&layout, SpliceId::Epilogue);
        if self.returns_in_epilogue() {
            self.write_epilogue(&layout, SpliceId::Return);
        }
        FrameSummary { bytes, is_checked }
    }
}
