//! What a function has taken of its frame and of the registers that it must give back.
//!
//! A variable keeps its slot throughout. A value has one from its last reload back to its
//! definition, and others can then have it.

use core::num::NonZero;

use crate::abi::{RETURN_ADDRESS, STACK_POINTER};
use crate::compiler::Config;
use crate::compiler::emit::{Direction, Emitter, Target};
use crate::compiler::function::Function;
use crate::compiler::record::{Kind, Record};
use crate::compiler::segment::SlotUse;
use crate::compiler::sets::{RegSet, lowest_bit};
use crate::compiler::tables::{offset_fits, split_offset};
use crate::{Reg, Type};

#[repr(C)]
pub(super) struct Frame {
    /// The registers that the code has written, since the walk began or last set them aside.
    pub written: RegSet,
    /// Those that it wrote after the end of the loop that the walk is in.
    pub written_after_loop: RegSet,
    /// The registers that the function must give back as it found them.
    pub saved: RegSet,
    /// Those of them that it has not used yet.
    pub costly: RegSet,
    pub slots: Slots,
    /// The most that the stack pointer goes below the frame for a call.
    pub outgoing_bytes: u32,
    /// One bit for each `Exit` that is taken.
    pub exits: u8,
    /// The first of the slots that keep the ABI's saved floats during calls that lose them.
    pub float_refuge: Option<u32>,
    /// Where the prologue may go, and the registers that are written after that.
    pub late_prologue: Option<(Target, RegSet)>,
    /// Whether any code before that place needs the frame: it uses a slot, or the stack pointer.
    pub is_touched: bool,
}

impl Frame {
    pub fn new(function: &Function<'_>, config: &Config, saved: RegSet) -> Self {
        let paid_for = function.segments().map_or(RegSet::EMPTY, |it| it.carried.written.get());
        Frame {
            written: RegSet::EMPTY,
            written_after_loop: RegSet::EMPTY,
            saved,
            costly: if function.traits.catches_traps { RegSet::EMPTY } else { saved - paid_for },
            slots: Slots::new(function, config.word_bytes().max(config.float_bytes())),
            outgoing_bytes: function.outgoing_bytes,
            exits: 0,
            float_refuge: None,
            late_prologue: None,
            is_touched: false,
        }
    }

    /// Loads or stores a variable or a value, which gets a slot if it has none.
    pub fn access_slot(
        &mut self,
        out: &mut Emitter<'_>,
        direction: Direction,
        reg: Reg,
        record: &Record,
    ) {
        let offset = self.offset_of(record);
        self.access(out, direction, reg, offset, record.value_type());
    }

    /// Where the slot of a variable or a value is. It gets one if it has none.
    #[inline(always)]
    pub fn offset_of(&mut self, record: &Record) -> u32 {
        let tenant = record.tenant();
        if tenant.slot() == 0 {
            // A loop may bring a variable back to code that has used a spare slot.
            let is_variable = record.kind() == Kind::Variable;
            let slot = if is_variable { self.slots.set_aside(1) } else { self.slots.take() };
            tenant.set_slot(slot.wrapping_add(1));
        }
        self.slots.offset(tenant.slot().wrapping_sub(1))
    }

    pub fn access(
        &mut self,
        out: &mut Emitter<'_>,
        direction: Direction,
        reg: Reg,
        offset: u32,
        ty: Type,
    ) {
        self.is_touched = true;
        if offset_fits(offset as i32) {
            return out.access(direction, reg, STACK_POINTER, offset as i32, ty);
        }
        let (high, low) = split_offset(offset as i32);
        out.access(direction, reg, RETURN_ADDRESS, low, ty);
        out.add_constant(RETURN_ADDRESS, STACK_POINTER, high, RETURN_ADDRESS);
        self.written |= RegSet::of(RETURN_ADDRESS);
    }
}

pub(super) struct Slots {
    pub used: SlotUse,
    pub size: u32,
}

impl Slots {
    /// Slots of `size` bytes, after those of the builder and of any earlier segments.
    fn new(function: &Function<'_>, size: u32) -> Self {
        let taken = round_up(function.slot_bytes, size);
        let mut used = SlotUse { start: taken, ..SlotUse::default() };
        if let Some(segments) = function.segments().filter(|it| !it.carried.is_first()) {
            used = segments.carried.slots.get();
            used.count = taken.wrapping_sub(used.start).wrapping_shr(if size == 8 { 3 } else { 2 });
        }
        Slots { used, size }
    }

    /// Where the last slot ends.
    pub fn end(&self) -> u32 {
        self.offset(self.used.count)
    }

    /// Notes that the stack pointer is `bytes` lower from here back.
    pub fn lower_stack(&mut self, bytes: i32) {
        self.used.start = self.used.start.wrapping_add_signed(bytes);
    }

    /// Gives the first of `count` new slots.
    pub fn set_aside(&mut self, count: u32) -> u32 {
        let first = self.used.count;
        self.used.count = first.wrapping_add(count);
        first
    }

    fn take(&mut self) -> u32 {
        let Some(spare) = NonZero::new(self.used.spare) else { return self.set_aside(1) };
        self.used.spare &= self.used.spare.wrapping_sub(1);
        self.used.spare_from.wrapping_add(lowest_bit(spare))
    }

    pub fn give_back(&mut self, slot: u32) {
        let used = &mut self.used;
        if used.spare == 0 {
            used.spare_from = slot - slot % u32::BITS;
        }
        used.spare |= 1u32.checked_shl(slot.wrapping_sub(used.spare_from)).unwrap_or(0);
    }

    pub fn offset(&self, slot: u32) -> u32 {
        self.used.start.wrapping_add(slot.wrapping_mul(self.size))
    }
}

/// `unit` is a power of two.
pub(super) fn round_up(bytes: u32, unit: u32) -> u32 {
    bytes.wrapping_add(unit.wrapping_sub(1)) & unit.wrapping_neg()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_that_is_given_back_is_taken_before_a_new_one() {
        let mut slots = Slots { used: SlotUse { start: 8, ..SlotUse::default() }, size: 8 };
        let [first, second] = [slots.take(), slots.take()];
        assert_eq!([first, second].map(|slot| slots.offset(slot)), [8, 16]);
        slots.give_back(first);
        assert_eq!(slots.set_aside(1), 2);
        assert_eq!((slots.take(), slots.end()), (first, 32));
        slots.lower_stack(16);
        assert_eq!(slots.offset(first), 24);
    }
}
