//! `memory.copy`, `memory.fill`, `memory.init` and `data.drop`.

use super::Translator;
use crate::build;
use crate::error::{Checked, Problem, require};
use crate::memory_routines::{Routine, repeat_byte, to_pointer_width};
use crate::state::SEGMENT_LENGTH;
use crate::trap::Trap;
use rvjit::Type::I32;
use rvjit::{Access, Address, Callee, Condition, Value};

/// The longest copy made in line. It loads everything first, in case the ranges overlap, so more
/// than eight words would spill.
const LONGEST_INLINE_COPY: u32 = 32;
/// The longest fill made in line: 32 stores, about the size of the routine and a call of it.
const LONGEST_INLINE_FILL: u32 = 128;
/// The same for either on a core that traps on misaligned access, where they move single bytes.
const LONGEST_INLINE_BYTES: u32 = 8;

impl Translator<'_, '_, '_, '_> {
    /// The destination, the source or byte, and the length. Checks the destination's bounds.
    fn bulk_operands(&mut self) -> Checked<[Value; 3]> {
        self.read_memory_index()?;
        let (length, source, destination) = (self.pop(I32)?, self.pop(I32)?, self.pop(I32)?);
        self.check_range(destination, length);
        Ok([destination, source, length])
    }

    fn check_range(&mut self, address: Value, length: Value) {
        match self.b.as_constant(length) {
            Some(length) => self.check_bounds(address, length as u32),
            None if self.context.options.checked => self.check_against_size(address, length, false),
            None => {}
        }
    }

    /// The length, if it is a constant that is short enough to move in line.
    fn inline_length(&self, length: Value, longest: u32) -> Option<u32> {
        let longest = if self.context.misaligned_access { longest } else { LONGEST_INLINE_BYTES };
        self.b.as_constant(length).map(|length| length as u32).filter(|&length| length <= longest)
    }

    /// How to move the next piece when `left` bytes remain, and its width.
    fn piece(&self, left: u32) -> (Access, u32) {
        if left >= 4 && self.context.misaligned_access {
            (Access::Whole, 4)
        } else {
            (Access::U8, 1)
        }
    }

    /// Stores pieces up to `length`: `pattern`, or else the operands from `position` on.
    fn store_pieces(
        &mut self,
        to: Value,
        length: u32,
        pattern: Option<Value>,
        mut position: usize,
    ) {
        let mut offset = 0;
        while offset < length {
            let (access, width) = self.piece(length.wrapping_sub(offset));
            let value = pattern.unwrap_or_else(|| Value::from_bits(self.word(position)));
            let place = self.guest_place(to, offset);
            self.b.store(access, place, value);
            offset = offset.wrapping_add(width);
            position = position.wrapping_add(1);
        }
    }

    pub(super) fn memory_copy(&mut self) -> Checked {
        self.read_memory_index()?;
        let [destination, source, length] = self.bulk_operands()?;
        self.check_range(source, length);
        let Some(length) = self.inline_length(length, LONGEST_INLINE_COPY) else {
            let base = self.memory_base();
            let source = self.pointer(base, source);
            self.call_routine(Routine::Copy, destination, source, length);
            return Ok(());
        };
        let (first, mut offset) = (self.b.stack_len(), 0);
        while offset < length {
            let (access, width) = self.piece(length.wrapping_sub(offset));
            let place = self.guest_place(source, offset);
            let value = self.b.load(I32, access, place);
            self.push_word(value.to_bits());
            offset = offset.wrapping_add(width);
        }
        self.store_pieces(destination, length, None, first);
        build::truncate(self.b, first);
        Ok(())
    }

    pub(super) fn memory_fill(&mut self) -> Checked {
        let [destination, byte, length] = self.bulk_operands()?;
        match self.inline_length(length, LONGEST_INLINE_FILL) {
            Some(length) => {
                let pattern = repeat_byte(self.b, byte);
                self.store_pieces(destination, length, Some(pattern), 0);
            }
            None => self.call_routine(Routine::Fill, destination, byte, length),
        }
        Ok(())
    }

    /// Reads a segment's index, and gives its offset in the state.
    fn read_segment(&mut self) -> Checked<u32> {
        let index = self.code.u32()?;
        let count = self.context.state.counts.data_segments.ok_or(Problem::DataCountMismatch)?;
        require(index < count, Problem::UnknownData)?;
        Ok(self.context.state.layout.segment(index))
    }

    pub(super) fn memory_init(&mut self) -> Checked {
        let segment = self.read_segment()?;
        let [destination, source, length] = self.bulk_operands()?;
        let left = self.load_state(segment.wrapping_add(SEGMENT_LENGTH));
        self.trap_if(Condition::GtU, length, left, Trap::MemoryOutOfBounds);
        let last = self.b.sub(left, length);
        self.trap_if(Condition::GtU, source, last, Trap::MemoryOutOfBounds);

        let start = self.load_state(segment);
        let source = self.b.add(start, source);
        let module = self.module_address().ok_or(Problem::NoModuleAddress)?;
        let module = build::address(self.b, module);
        let source = self.pointer(module, source);
        self.call_routine(Routine::Copy, destination, source, length);
        Ok(())
    }

    fn module_address(&self) -> Option<Address> {
        let on_device = cfg!(any(target_arch = "riscv32", target_arch = "riscv64"));
        let here = on_device.then(|| Address::of(self.context.module.bytes.as_ptr()));
        self.context.options.module_address.or(here)
    }

    pub(super) fn data_drop(&mut self) -> Checked {
        let segment = self.read_segment()?;
        let zero = build::word(self.b, 0);
        self.store_state(segment.wrapping_add(SEGMENT_LENGTH), zero);
        Ok(())
    }

    pub(super) fn pointer(&mut self, base: Value, offset: Value) -> Value {
        let offset = to_pointer_width(self.b, offset);
        self.b.add(base, offset)
    }

    /// Calls `routine` to write `length` bytes at the guest's address `destination`.
    pub(super) fn call_routine(
        &mut self,
        routine: Routine,
        destination: Value,
        source: Value,
        length: Value,
    ) {
        if !self.reachable {
            return;
        }
        self.use_fuel_for(length);
        if let Some(used) = self.context.routines_used.get_mut(routine as usize) {
            *used = true;
        }
        let base = self.memory_base();
        for argument in [self.pointer(base, destination), source, length] {
            self.push_word(argument.to_bits());
        }
        let id = self.context.function_id(self.context.routine_index(routine));
        self.b.call_with_stack(Callee::Function(id), routine.signature());
    }
}
