//! Slots in the frame, for what loses its register.
//!
//! A variable keeps its slot, its *home*, throughout. A value has one from its last reload back to
//! its definition, and others can then have it.

use core::num::NonZero;

use super::Allocator;
use super::roles::is_float;
use crate::abi::{RETURN_ADDRESS, STACK_POINTER};
use crate::compiler::Config;
use crate::compiler::function::Function;
use crate::compiler::record::{Op, Record, Ref, VariableRecord};
use crate::compiler::sets::{RegSet, VarSet, lowest_bit};
use crate::compiler::tables::{offset_fits, primitive, split_offset};
use crate::{Reg, Type};

pub(super) struct Slots {
    /// One bit for each of the first slots that was a value's and is free again.
    spare: u32,
    count: u32,
    /// The offset of the first from the stack pointer, and the size of each.
    start: u32,
    size: u32,
}

impl Slots {
    #[inline(always)]
    pub(super) fn new(function: &Function<'_>, config: &Config) -> Self {
        let size = config.word_bytes().max(config.float_bytes());
        let start = function.slot_bytes.wrapping_add(size.wrapping_sub(1)) & size.wrapping_neg();
        Slots { spare: 0, count: 0, start, size }
    }

    /// Where the last slot ends.
    pub(super) fn end(&self) -> u32 {
        self.offset(self.count)
    }

    /// Notes that the stack pointer is `bytes` lower from here back.
    pub(super) fn lower_stack(&mut self, bytes: i32) {
        self.start = self.start.wrapping_add_signed(bytes);
    }

    /// Gives the first of `count` new slots.
    pub(super) fn set_aside(&mut self, count: u32) -> u32 {
        let first = self.count;
        self.count = first.wrapping_add(count);
        first
    }

    pub(super) fn offset(&self, slot: u32) -> u32 {
        self.start.wrapping_add(slot.wrapping_mul(self.size))
    }
}

/// The set of `record` alone if it is a variable, and otherwise the empty set.
#[inline(always)]
pub(super) fn bit(record: &Record) -> VarSet {
    let is_variable = record.op() == Op::VARIABLE;
    if is_variable { VariableRecord(record).bit() } else { VarSet::EMPTY }
}

/// Whether an access of the frame loads or stores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

impl Allocator<'_> {
    #[inline(always)]
    pub(super) fn is_wanted_in_slot(&self, record: &Record) -> bool {
        if record.op() == Op::VARIABLE {
            self.at_home.meets(bit(record))
        } else {
            record.end.get() != Ref::NONE
        }
    }

    #[inline(always)]
    pub(super) fn note_assigned(&mut self, record: &Record) {
        self.inner.assigned |= bit(record);
    }

    /// Loads `record` into `reg`, and so demands it in its slot.
    #[inline(always)]
    pub(super) fn reload(&mut self, record: &Record, reg: Reg) {
        self.at_home |= bit(record);
        self.access_slot(record, reg, Direction::Load);
    }

    /// Meets the demand for `record` in its slot with a store of `reg`.
    #[inline(never)]
    pub(super) fn meet_slot(&mut self, record: &Record, reg: Reg) {
        self.access_slot(record, reg, Direction::Store);
        if record.op() == Op::VARIABLE {
            self.at_home -= bit(record) - VarSet::UNTRACKED;
        } else {
            let slot = record.end.number().wrapping_sub(1);
            self.slots.spare |= 1u32.checked_shl(slot).unwrap_or(0);
            record.end.set(Ref::NONE);
        }
    }

    #[inline(never)]
    fn access_slot(&mut self, record: &Record, reg: Reg, direction: Direction) {
        let (slots, number) = (&mut self.slots, &record.end);
        if number.get() == Ref::NONE {
            // A loop may bring a variable back to code that has used a spare slot.
            match NonZero::new(slots.spare).filter(|_| record.op() != Op::VARIABLE) {
                Some(spare) => {
                    number.set_number(lowest_bit(spare).wrapping_add(1));
                    slots.spare &= spare.get().wrapping_sub(1);
                }
                None => {
                    slots.count = slots.count.wrapping_add(1);
                    number.set_number(slots.count);
                }
            }
        }
        let offset = slots.offset(number.number().wrapping_sub(1));
        self.access_frame(direction, reg, offset, record.value_type());
    }

    pub(super) fn access_frame(&mut self, direction: Direction, reg: Reg, offset: u32, ty: Type) {
        let offset = offset as i32;
        if offset_fits(offset) {
            return self.access(direction, reg, STACK_POINTER, offset, ty);
        }
        let (high, low) = split_offset(offset);
        self.access(direction, reg, RETURN_ADDRESS, low, ty);
        self.add_constant(RETURN_ADDRESS, STACK_POINTER, high, RETURN_ADDRESS);
        self.inner.written |= RegSet::of(RETURN_ADDRESS);
    }

    /// Loads or stores a whole integer register, or a float of type `ty`.
    #[inline(never)]
    pub(super) fn access(&mut self, direction: Direction, reg: Reg, base: Reg, at: i32, ty: Type) {
        let is_rv64 = self.config.target.is_rv64();
        self.code.emit(match (direction, ty) {
            (Direction::Load, Type::F32) if is_float(ty) => primitive::load_f32(reg, base, at),
            (Direction::Load, Type::F64) if is_float(ty) => primitive::load_f64(reg, base, at),
            (Direction::Load, _) if is_rv64 => primitive::load_i64(reg, base, at),
            (Direction::Load, _) => primitive::load_i32(reg, base, at),
            (_, Type::F32) if is_float(ty) => primitive::store_f32(reg, base, at),
            (_, Type::F64) if is_float(ty) => primitive::store_f64(reg, base, at),
            _ if is_rv64 => primitive::store_i64(reg, base, at),
            _ => primitive::store_i32(reg, base, at),
        });
    }
}
