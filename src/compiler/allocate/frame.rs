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
use crate::{Reg, Type};

/// A frame up to this size is checked after the stack pointer has moved, which is shorter.
const LARGEST_LATE_CHECK: u32 = 256;

pub(super) struct FrameSummary {
    /// The most stack that the function itself takes.
    pub bytes: u32,
    pub is_checked: bool,
}

/// The stack pointer moves in two steps, so that saved registers are always near it.
struct Layout {
    saves: RegSet,
    /// The first step, at whose top the saved registers are.
    near: u32,
    far: u32,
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
            self.costly = RegSet::EMPTY;
        }
        // A convention that saves the scratch registers has them saved first of all.
        let float_scratch =
            if self.config.float_bytes() == 0 { RegSet::EMPTY } else { RegSet::of(FLOAT_SCRATCH) };
        let scratch =
            self.saved & (RegSet::of(SCRATCH) | RegSet::of(SECOND_SCRATCH) | float_scratch);
        self.costly -= scratch;
        let uses_stack =
            function.slot_bytes != 0 || function.has_stack_params || self.variables.in_memory != 0;
        if !function.has_calls || uses_stack || function.catches_traps || !scratch.is_empty() {
            self.ensure_frame();
        }
    }

    #[inline(always)]
    pub(super) fn ensure_frame(&mut self) {
        if !self.is_framed {
            self.is_framed = true;
            self.code.splice(SpliceId::Prologue);
        }
    }

    fn save_type(&self, reg: Reg) -> (Type, u32) {
        match self.config.float_bytes() {
            8 if reg.is_float() => (Type::F64, 8),
            4 if reg.is_float() => (Type::F32, 4),
            _ => (Type::I32, self.config.word_bytes()),
        }
    }

    fn layout(&self) -> Layout {
        let saves = self.saved - self.costly;
        let align = self.function.convention.stack_alignment();
        let round = |bytes: u32| bytes.wrapping_add(align.wrapping_sub(1)) & align.wrapping_neg();
        let save_bytes = saves.fold(0, |depth, reg| next_depth(depth, self.save_type(reg).1));
        let locals = self.slots.offset(Slot(self.slots.count()));
        let whole = round(save_bytes.wrapping_add(locals));
        if addend_fits(whole as i32) {
            Layout { saves, near: whole, far: 0 }
        } else {
            let saves = saves | RegSet::of(RETURN_ADDRESS);
            let near = round(save_bytes.wrapping_add(self.config.word_bytes().wrapping_mul(2)));
            Layout { saves, near, far: round(locals) }
        }
    }

    /// Stores or loads the saved registers.
    #[inline(never)]
    fn transfer_saves(&mut self, layout: &Layout, transfer: fn(&mut Self, Reg, Reg, i32, Type)) {
        let mut depth = 0u32;
        for reg in layout.saves {
            let (ty, size) = self.save_type(reg);
            depth = next_depth(depth, size);
            transfer(self, reg, STACK_POINTER, layout.near.wrapping_sub(depth) as i32, ty);
        }
    }

    fn move_stack(&mut self, bytes: i32) {
        self.add_constant(STACK_POINTER, STACK_POINTER, bytes, SCRATCH);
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
        let is_large = layout.near > LARGEST_LATE_CHECK;
        self.code.begin_splice();
        if is_checked && is_large {
            self.check_stack(layout.near);
        }
        self.move_stack((layout.near as i32).wrapping_neg());
        if is_checked && !is_large {
            self.check_stack(0);
        }
        self.transfer_saves(&layout, Self::store);
        if is_checked && bytes != layout.near {
            self.check_stack(bytes.wrapping_sub(layout.near));
        }
        self.move_stack((layout.far as i32).wrapping_neg());
        if self.function.has_stack_params {
            self.add_constant(SCRATCH, STACK_POINTER, frame_bytes as i32, SCRATCH);
        }
        self.code.end_splice(SpliceId::Prologue);

        self.code.begin_splice();
        self.move_stack(layout.far as i32);
        self.transfer_saves(&layout, Self::load);
        self.move_stack(layout.near as i32);
        self.code.end_splice(SpliceId::Epilogue);
        FrameSummary { bytes, is_checked }
    }
}
