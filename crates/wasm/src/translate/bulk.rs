//! `memory.copy`, `memory.fill`, `memory.init` and `data.drop`.

use super::memory::GuestPlace;
use super::{Mode, Translator};
use crate::build;
use crate::error::{Checked, Problem, require};
use crate::memory_routines::{Routine, repeat_byte, to_pointer_width};
use crate::state::SEGMENT_LENGTH;
use crate::trap::Trap;
use crate::window::Window;
use rvjit::Type::I32;
use rvjit::{Access, Callee, Condition, Value};

/// The longest copy made in line. It loads everything first, in case the ranges overlap, so more
/// than eight words would spill.
const LONGEST_INLINE_COPY: u32 = 32;
/// The longest fill made in line: 32 stores, about the size of the routine and a call of it.
const LONGEST_INLINE_FILL: u32 = 128;
/// The same for either on a core that traps on misaligned access, where they move single bytes.
const LONGEST_INLINE_BYTES: u32 = 8;

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    /// The destination, the source or byte, and the length.
    fn bulk_operands(&mut self) -> Checked<[Value; 3]> {
        self.read_memory_index()?;
        let (length, source, destination) = (self.pop(I32)?, self.pop(I32)?, self.pop(I32)?);
        Ok([destination, source, length])
    }

    /// Checks the `length` bytes at the guest's `address`, and gives their place in the lent memory.
    fn check_range(&mut self, mut address: Value, length: Value) -> Value {
        if let Some(Window { start, ways }) = self.context.options.window {
            address = (ways.range)(start, self.b, &self.context.memory, address, length);
        }
        if self.context.options.checked {
            self.b.check_sandboxed(address, length);
        }
        address
    }

    /// The length, if it is a constant that is short enough to move in line.
    fn inline_length(&self, length: Value, longest: u32) -> Option<u32> {
        let longest = if self.context.misaligned_access { longest } else { LONGEST_INLINE_BYTES };
        let length = self.b.as_constant(length)? as u32;
        (1..=longest).contains(&length).then_some(length)
    }

    /// How to move the piece that ends `end` bytes from `address`, and where it is.
    fn piece(&self, address: Value, end: u32) -> (Access, GuestPlace) {
        let is_word = end.is_multiple_of(4) && self.context.misaligned_access;
        let (access, width) = if is_word { (Access::Whole, 4) } else { (Access::U8, 1) };
        (access, GuestPlace { address, offset: end.wrapping_sub(width), is_aligned: false })
    }

    /// Stores `length` bytes at `to`, which is on the stack: the operands from `first` on, or that one
    /// throughout if it `is_pattern`. The highest goes first, so nothing is written unless all fit.
    fn store_pieces(&mut self, to: Value, length: u32, first: usize, is_pattern: bool) {
        if self.context.options.window.is_some() {
            // It has a lower edge as well.
            let length = build::word(self.b, length);
            self.check_range(to, length);
        }
        let (mut end, mut position) = (length, first);
        while end != 0 {
            self.mind_room();
            let (access, place) = self.piece(to, end);
            self.store_guest(access, place, Value::from_bits(self.word(position)));
            (end, position) = (place.offset, position.wrapping_add((!is_pattern).into()));
        }
    }

    pub(super) fn memory_copy(&mut self) -> Checked {
        self.read_memory_index()?;
        let [destination, source, length] = self.bulk_operands()?;
        if !M::BUILDS {
            return Ok(());
        }
        let Some(length) = self.inline_length(length, LONGEST_INLINE_COPY) else {
            let destination = self.check_range(destination, length);
            let source = self.check_range(source, length);
            let source = to_pointer_width(self.b, source);
            self.call_routine(Routine::Copy, destination, source, length);
            return Ok(());
        };
        let (height, mut end) = (self.b.stack_len(), length);
        // What is on the stack outlasts a cut.
        [destination, source].into_iter().for_each(|it| self.push(it));
        let first = self.b.stack_len();
        while end != 0 {
            self.mind_room();
            let (access, place) = self.piece(source, end);
            let value = self.load_guest(I32, access, place);
            self.push(value);
            end = place.offset;
        }
        self.store_pieces(destination, length, first, false);
        build::truncate(self.b, height);
        Ok(())
    }

    pub(super) fn memory_fill(&mut self) -> Checked {
        let [destination, byte, length] = self.bulk_operands()?;
        if !M::BUILDS {
            return Ok(());
        }
        if let Some(length) = self.inline_length(length, LONGEST_INLINE_FILL) {
            let pattern =
                if self.context.misaligned_access { repeat_byte(self.b, byte) } else { byte };
            let height = self.b.stack_len();
            [destination, pattern].into_iter().for_each(|it| self.push(it));
            self.store_pieces(destination, length, self.top(1), true);
            build::truncate(self.b, height);
        } else {
            let destination = self.check_range(destination, length);
            self.call_routine(Routine::Fill, destination, byte, length);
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
        let module =
            self.context.options.place_of(self.context.module).ok_or(Problem::NoModuleAddress)?;
        if !M::BUILDS {
            return Ok(());
        }
        let destination = self.check_range(destination, length);
        let left = self.load_state(segment.wrapping_add(SEGMENT_LENGTH));
        self.trap_if(Condition::GtU, length, left, Trap::MemoryOutOfBounds);
        let last = self.b.sub(left, length);
        self.trap_if(Condition::GtU, source, last, Trap::MemoryOutOfBounds);

        let start = self.load_state(segment);
        let source = self.b.add(start, source);
        let (module, base) = (build::address(self.b, module), self.memory_base());
        let module = self.b.sub(module, base);
        let source = self.pointer(module, source);
        self.call_routine(Routine::Copy, destination, source, length);
        Ok(())
    }

    pub(super) fn data_drop(&mut self) -> Checked {
        let segment = self.read_segment()?;
        if M::BUILDS {
            let zero = build::word(self.b, 0);
            self.store_state(segment.wrapping_add(SEGMENT_LENGTH), zero);
        }
        Ok(())
    }

    pub(super) fn pointer(&mut self, base: Value, offset: Value) -> Value {
        let offset = to_pointer_width(self.b, offset);
        self.b.add(base, offset)
    }

    /// Calls `routine` to write `length` bytes at `destination` in the lent memory.
    pub(super) fn call_routine(
        &mut self,
        routine: Routine,
        destination: Value,
        source: Value,
        length: Value,
    ) {
        if !self.is_live() {
            return;
        }
        self.use_fuel_for(length);
        if let Some(used) = self.context.routines_used.get_mut(routine as usize) {
            *used = true;
        }
        for argument in [to_pointer_width(self.b, destination), source, length] {
            self.push_word(argument.to_bits());
        }
        let id = self.context.function_id(self.context.routine_index(routine));
        self.b
            .call_with_stack(Callee::Function(id), &routine.signature(self.context.is_sandboxed()));
    }
}
