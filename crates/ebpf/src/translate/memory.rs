//! Loads and stores, and their bounds checks.

use rvjit::{Access, Binary, Builder, Condition, Place, Type, Unary, Value};

use super::{Translator, state_word};
use crate::facts::{Base, Part};
use crate::instruction::{Location, Operand};
use crate::{FRAME_BYTES, Region, TrapKind, state};

/// The real address `start + index + offset`.
#[derive(Clone, Copy)]
pub(super) struct Resolved {
    start: Value,
    index: Option<Value>,
    offset: u32,
    pub aligned: bool,
}

impl Resolved {
    pub fn pointer(self, b: &mut Builder<'_>) -> Value {
        let offset = b.i32(self.offset as i32);
        let offset = self.index.map_or(offset, |index| b.add(index, offset));
        advance(b, self.start, offset)
    }

    fn place(self) -> Place {
        let place = Place::new(self.start).offset(self.offset as i32);
        let place = self.index.map_or(place, |index| place.index(index));
        if self.aligned { place.aligned() } else { place }
    }
}

/// `pointer` plus a 32-bit number of bytes.
pub(super) fn advance(b: &mut Builder<'_>, pointer: Value, bytes: Value) -> Value {
    let bytes = if pointer.ty() == Type::I64 { b.unary(Unary::ZextI64, bytes) } else { bytes };
    b.add(pointer, bytes)
}

pub(super) fn access(size: u8, signed: bool) -> Access {
    match (size, signed) {
        (1, false) => Access::U8,
        (1, true) => Access::S8,
        (2, false) => Access::U16,
        (2, true) => Access::S16,
        (4, true) => Access::S32,
        _ => Access::Whole,
    }
}

impl Translator<'_, '_> {
    pub fn load(&mut self, from: Location, signed: bool) -> Value {
        let ty = if signed || from.size == 8 { Type::I64 } else { Type::I32 };
        let place = self.resolve(from, false).place();
        self.b.load(ty, access(from.size, signed), place)
    }

    pub fn store(&mut self, to: Location, from: Operand) {
        let place = self.resolve(to, true).place();
        let value = self.value(to.size == 8, from);
        self.b.store(access(to.size, false), place, value);
    }

    fn check_at_most(&mut self, value: Value, limit: Value) {
        if self.unit.options.bounds_checks {
            self.trap_if(Condition::GtU, value, limit, TrapKind::OutOfBounds);
        }
    }

    /// Checks that `end + part` bytes lie within `length`, of which `proven` are known to be there.
    fn check_range(&mut self, length: Value, proven: u32, end: u32, part: Option<Value>) {
        let fixed = self.b.i32(end as i32);
        if end > proven {
            self.check_at_most(fixed, length);
        }
        if let Some(part) = part {
            let room = self.b.sub(length, fixed);
            let room = self.resize(part.ty() == Type::I64, room);
            self.check_at_most(part, room);
        }
    }

    /// Checks an access and finds its real address.
    #[inline(never)]
    pub(super) fn resolve(&mut self, at: Location, write: bool) -> Resolved {
        let (pointer, size) = (self.facts.shape(at.base), u32::from(at.size));
        let (start, length, proven) = match pointer.base {
            Base::Zero => return self.look_up(at, write),
            Base::Frame => (self.frame, self.b.i32(FRAME_BYTES as i32), FRAME_BYTES as u32),
            Base::Memory if write => {
                (self.memory, self.read_state(Region::MEMORY.word() + 1, true), 0)
            }
            Base::Memory => (self.memory, self.memory_length, self.facts.proven_length),
            Base::File | Base::Storage => {
                let (start, size) = self.global_region(pointer.base, write);
                (start, self.b.i32(size as i32), size)
            }
        };
        let in_frame = pointer.base == Base::Frame;
        if let Some(offset) = pointer.fixed_start(at.offset) {
            let index = self.part(at.base);
            self.check_range(length, proven, offset + size, index);
            let starts_aligned = in_frame || pointer.base == Base::Storage;
            let aligned = starts_aligned && pointer.part == Part::None && offset & (size - 1) == 0;
            return Resolved { start, index, offset, aligned };
        }
        let bias = if in_frame { FRAME_BYTES as i32 } else { 0 };
        let offset = self.offset(true, at.base, i32::from(at.offset) + bias);
        let index = self.resize(false, offset);
        if self.unit.target.is_rv64() {
            self.check_range(length, proven, size, Some(offset));
        } else {
            let (upper, zero) = (self.upper_half(offset), self.b.i32(0));
            self.check_at_most(upper, zero);
            self.check_range(length, proven, size, Some(index));
        }
        Resolved { start, index: Some(index), offset: 0, aligned: false }
    }

    pub fn upper_half(&mut self, value: Value) -> Value {
        let half = self.b.i64(32);
        let shifted = self.b.binary(Binary::ShrU, value, half);
        self.resize(false, shifted)
    }

    /// Resolves a pointer of unknown origin through the state's table of regions.
    fn look_up(&mut self, at: Location, write: bool) -> Resolved {
        let address = self.offset(true, at.base, at.offset.into());
        let (region, index) = (self.upper_half(address), self.resize(false, address));
        let last_region = self.b.i32(state::REGION_COUNT as i32 - 1);
        self.check_at_most(region, last_region);
        let row_bytes = self.b.i32(size_of::<[u64; 2]>() as i32);
        let skipped = self.b.mul(region, row_bytes);
        let row = advance(self.b, self.state, skipped);
        let length =
            self.b.load(Type::I32, Access::Whole, state_word(row, state::REGIONS + 1, write));
        self.check_range(length, 0, at.size.into(), Some(index));
        let start = self.b.load(Type::Ptr, Access::Whole, state_word(row, state::REGIONS, false));
        Resolved { start, index: Some(index), offset: 0, aligned: false }
    }

    /// Clears what the program may read of the stack, from `first` in the frame or else all of it.
    pub fn clear_stack(&mut self, first: Option<u32>, stack: Value, length: Value) {
        let zero = self.b.i64(0);
        if let Some(first) = first {
            for offset in (first & !7..FRAME_BYTES as u32).step_by(size_of::<u64>()) {
                self.mind_room(&[zero.to_bits()]);
                self.b.store(
                    Access::Whole,
                    Place::new(self.frame).offset(offset as i32).aligned(),
                    zero,
                );
            }
            return;
        }
        let (cursor, end) = (self.b.variable(Type::Ptr), advance(self.b, stack, length));
        self.b.set(cursor, stack);
        for (access, width, stores) in [(Access::Whole, 8, 8), (Access::U8, 1, 1)] {
            let step = (width * stores) as u64;
            let (again, done, step_bytes) =
                (self.b.label(), self.b.label(), self.b.constant(Type::Ptr, step));
            let (last, start) = (self.b.sub(end, step_bytes), self.b.get(cursor));
            self.b.branch_compare(Condition::GtU, start, last, done);
            self.b.bind(again);
            let here = self.b.get(cursor);
            for offset in (0..stores).map(|index| index * width) {
                self.b.store(access, Place::new(here).offset(offset).aligned(), zero);
            }
            let next = self.b.add(here, step_bytes);
            self.b.set(cursor, next);
            self.b.branch_compare(Condition::LeU, next, last, again);
            self.b.bind(done);
        }
    }
}
