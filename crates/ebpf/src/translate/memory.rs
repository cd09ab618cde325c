//! Loads, stores and atomic operations, and their bounds checks.

use rvjit::{Access, Atomic, Binary, Builder, Condition, Feature, Place, Type, Unary, Value};

use super::{Translator, state_word};
use crate::facts::{Base, Part};
use crate::instruction::{Location, Operand, Register, Update};
use crate::{FRAME_BYTES, Region, TrapKind, state};

/// The real address `start + index + offset`.
#[derive(Clone, Copy)]
struct Resolved {
    start: Value,
    index: Option<Value>,
    offset: u32,
    aligned: bool,
}

impl Resolved {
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

fn access(size: u8, signed: bool) -> Access {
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
    fn resolve(&mut self, at: Location, write: bool) -> Resolved {
        let (pointer, size) = (self.facts.shape(at.base), u32::from(at.size));
        let (start, length, proven) = match pointer.base {
            Base::Zero => return self.look_up(at, write),
            Base::Frame => (self.frame, self.b.i32(FRAME_BYTES as i32), FRAME_BYTES as u32),
            Base::Memory if write => {
                (self.memory, self.read_state(Region::MEMORY.word() + 1, true), 0)
            }
            Base::Memory => (self.memory, self.memory_length, self.facts.proven_length),
        };
        let in_frame = pointer.base == Base::Frame;
        if let Some(offset) = pointer.fixed_start(at.offset) {
            let index = self.part(at.base);
            self.check_range(length, proven, offset + size, index);
            let aligned = in_frame && pointer.part == Part::None && offset & (size - 1) == 0;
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

    fn upper_half(&mut self, value: Value) -> Value {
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

    /// Returns the old contents.
    pub fn atomic(&mut self, update: Update, at: Location, with: Register) -> Value {
        let wide = at.size == 8;
        let pointer = self.atomic_pointer(at);
        let operand = self.value(wide, Operand::Register(with));
        let has_atomics = self.unit.target.has(Feature::A);
        match update {
            Update::Modify { operation, .. } if has_atomics && !wide => {
                self.b.atomic(operation, pointer, operand)
            }
            Update::Modify { operation, .. } if has_atomics && operation != Atomic::Swap => {
                self.modify_halves(operation, pointer, operand)
            }
            Update::CompareExchange if has_atomics && !wide => {
                let expected = self.value(false, Operand::Register(Register::R0));
                self.b.compare_exchange(pointer, expected, operand)
            }
            _ => self.update_plainly(update, pointer, operand),
        }
    }

    fn atomic_pointer(&mut self, at: Location) -> Value {
        let Resolved { start, index, offset, aligned } = self.resolve(at, true);
        let offset = self.b.i32(offset as i32);
        let offset = index.map_or(offset, |index| self.b.add(index, offset));
        let pointer = advance(self.b, start, offset);
        if !aligned {
            let (address, mask) = (self.resize(false, pointer), self.b.i32(3));
            let misaligned = self.b.and(address, mask);
            self.b.trap_if(misaligned, TrapKind::MisalignedAtomic.code());
        }
        pointer
    }

    /// Two 32-bit atomic operations. Each adder passes on its own carry, so no update is lost.
    fn modify_halves(&mut self, operation: Atomic, pointer: Value, operand: Value) -> Value {
        let (lower, mut upper) = (self.resize(false, operand), self.upper_half(operand));
        let old_lower = self.b.atomic(operation, pointer, lower);
        if operation == Atomic::Add {
            let carry = self.b.binary(Binary::AddOverflowsU, old_lower, lower);
            upper = self.b.add(upper, carry);
        }
        let four = self.b.i32(4);
        let upper_pointer = advance(self.b, pointer, four);
        let old_upper = self.b.atomic(operation, upper_pointer, upper);
        let (old_lower, old_upper) = (self.resize(true, old_lower), self.resize(true, old_upper));
        let half = self.b.i64(32);
        let old_upper = self.b.binary(Binary::Shl, old_upper, half);
        self.b.or(old_upper, old_lower)
    }

    /// A load and a store between fences, which only this program sees as one step.
    fn update_plainly(&mut self, update: Update, pointer: Value, operand: Value) -> Value {
        let wide = operand.ty() == Type::I64;
        let place = if wide { Place::new(pointer) } else { Place::new(pointer).aligned() };
        self.b.fence();
        let old = self.b.load(operand.ty(), Access::Whole, place);
        let new = match update {
            Update::Modify { operation: Atomic::Add, .. } => self.b.add(old, operand),
            Update::Modify { operation: Atomic::And, .. } => self.b.and(old, operand),
            Update::Modify { operation: Atomic::Or, .. } => self.b.or(old, operand),
            Update::Modify { operation: Atomic::Xor, .. } => self.b.xor(old, operand),
            Update::Modify { .. } => operand,
            Update::CompareExchange => {
                let expected = self.value(wide, Operand::Register(Register::R0));
                let equal = self.b.compare(Condition::Eq, old, expected);
                self.b.select(equal, operand, old)
            }
        };
        self.b.store(Access::Whole, place, new);
        self.b.fence();
        old
    }
}
