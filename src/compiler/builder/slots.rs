//! Bytes of the frame that the front end asks for.

use super::handles::Handle;
use super::{Builder, Slot, Value};
use crate::Type;
use crate::compiler::bounds::bit_length;
use crate::compiler::record::{Flags, Kind, Op, Ref};
use crate::compiler::{Error, Limit, Operation};

const MOST_SLOT_BYTES: u32 = 1 << 24;

impl Builder<'_> {
    /// Sets aside `size` bytes of the frame, at a multiple of `align`. They start undefined.
    pub fn slot(&mut self, size: u32, align: u32) -> Slot {
        self.doing = Operation::Slot;
        if !align.is_power_of_two() {
            self.refuse(Error::Unsupported);
        }
        // What the stack's own alignment cannot give is made up by rounding the address.
        let static_align = align.min(self.function.convention.stack_alignment());
        let start = self.function.slot_bytes.wrapping_add(static_align.wrapping_sub(1))
            & static_align.wrapping_neg();
        let end = start.wrapping_add(size.max(1)).wrapping_add(align.wrapping_sub(static_align));
        // The sum can only have wrapped if one of these is far too large.
        if end > MOST_SLOT_BYTES || (size | align) >= 2 * MOST_SLOT_BYTES {
            self.fail(Error::Limit(Limit::FrameSize));
        } else {
            (self.function.slot_bytes, self.function.traits.has_slots) = (end, true);
        }
        let at = self.append(Kind::Slot, Flags::NONE, |record| {
            record.frame_slot().set_offset(start).set_align_log2(bit_length(align >> 1).into());
        });
        Slot(self.handle(Handle::Slot, Type::I32, at))
    }

    /// A pointer to `slot`, which is good until the function returns.
    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.doing = Operation::Slot;
        let ty = self.pointer_type();
        let Some((_, slot)) = self.described(Handle::Slot, slot.0) else {
            return self.value(ty, Ref::ZERO);
        };
        let align = 1u32.wrapping_shl(slot.frame_slot().align_log2());
        let padding = align.saturating_sub(self.function.convention.stack_alignment());
        let offset = self.int(slot.frame_slot().offset().wrapping_add(padding) as i32);
        let mut address = self.stack_address(offset);
        if padding != 0 {
            let mask = self.int(align.wrapping_neg() as i32);
            address = self.apply2(Op::AND, ty, address, mask);
        }
        self.issue(ty, address)
    }

    pub(super) fn stack_address(&mut self, offset: Ref) -> Ref {
        self.apply2(Op::ADD, self.pointer_type(), Ref::STACK_POINTER, offset)
    }
}
