//! Loads, stores, and the size of memory.

use super::Translator;
use crate::error::{Checked, Problem, Proposal, refuse, require};
use crate::memory_routines::Routine;
use crate::trap::Trap;
use crate::{build, opcode, state};
use rvjit::Access::{S8, S16, S32, U8, U16, U32, Whole};
use rvjit::Type::{F32, F64, I32, I64};
use rvjit::{Access, Binary, Condition, Place, Type, Value};

/// The value's type, the access, and log2 of its width, by opcode from `FIRST_LOAD`.
#[rustfmt::skip]
const ACCESSES: [(Type, Access, u8); (opcode::LAST_STORE - opcode::FIRST_LOAD + 1) as usize] = [
    // Loads.
    (I32, Whole, 2), (I64, Whole, 3), (F32, Whole, 2), (F64, Whole, 3),
    (I32, S8, 0), (I32, U8, 0), (I32, S16, 1), (I32, U16, 1),
    (I64, S8, 0), (I64, U8, 0), (I64, S16, 1), (I64, U16, 1), (I64, S32, 2), (I64, U32, 2),
    // Stores.
    (I32, Whole, 2), (I64, Whole, 3), (F32, Whole, 2), (F64, Whole, 3),
    (I32, U8, 0), (I32, U16, 1),
    (I64, U8, 0), (I64, U16, 1), (I64, U32, 2),
];

#[inline(always)]
pub(super) fn access_of(opcode: u8) -> Option<&'static (Type, Access, u8)> {
    ACCESSES.get(usize::from(opcode).wrapping_sub(opcode::FIRST_LOAD.into()))
}

/// Set in the alignment when a memory index follows it.
const NAMES_MEMORY: u32 = 1 << 6;

impl Translator<'_, '_, '_, '_> {
    #[inline(never)]
    pub(super) fn load_or_store(&mut self, opcode: u8) -> Checked {
        self.mark_position();
        let &(ty, access, width_shift) = access_of(opcode).ok_or(Problem::BadOpcode)?;
        // The alignment is only a hint, and the address may break it.
        let alignment = self.code.u32()?;
        if alignment > width_shift.into() {
            require(alignment & NAMES_MEMORY == 0, Proposal::MultiMemory)?;
            return refuse(Problem::AlignmentTooLarge);
        }
        let offset = self.code.u32()?;
        require(self.context.module.memory.is_some(), Problem::UnknownMemory)?;
        let stored = if opcode >= opcode::FIRST_STORE { Some(self.pop(ty)?) } else { None };
        let address = self.pop(I32)?;
        let reach = offset.saturating_add(1u32.wrapping_shl(width_shift.into()));
        self.check_bounds(address, reach);
        let place = self.guest_place(address, offset);
        match stored {
            Some(value) => self.b.store(access, place, value),
            None => {
                let value = self.b.load(ty, access, place);
                self.push(value);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn memory_base(&mut self) -> Value {
        *self.memory_base.get_or_insert_with(|| build::address(self.b, self.context.memory.address))
    }

    #[inline(always)]
    pub(super) fn guest_place(&mut self, address: Value, offset: u32) -> Place {
        Place::new(self.memory_base()).index(address).offset(offset as i32)
    }

    /// Traps unless memory goes on for `reach` bytes from `address`.
    #[inline(always)]
    pub(super) fn check_bounds(&mut self, address: Value, reach: u32) {
        if reach.wrapping_sub(1) < self.fixed_size {
            let limit = self.fixed_size.wrapping_sub(reach).wrapping_add(1);
            self.b.trap_unless_below(address, limit, Trap::MemoryOutOfBounds.code());
        } else if self.context.options.checked {
            self.check_any_bounds(address, reach);
        }
    }

    #[inline(never)]
    fn check_any_bounds(&mut self, address: Value, reach: u32) {
        let last = self.context.memory.initial.checked_sub(reach);
        // Memory never shrinks, so such an address is always inside it.
        if self.b.as_constant(address).zip(last).is_none_or(|(at, last)| at > last.into()) {
            let reach = build::word(self.b, reach);
            self.check_against_size(address, reach, last.is_some());
        }
    }

    /// [`Self::check_bounds`] for any length. It `fits` if memory is known to be that long.
    pub(super) fn check_against_size(&mut self, address: Value, length: Value, fits: bool) {
        let size = self.size_in_bytes();
        if !fits {
            self.trap_if(Condition::GtU, length, size, Trap::MemoryOutOfBounds);
        }
        let last = self.b.sub(size, length);
        self.trap_if(Condition::GtU, address, last, Trap::MemoryOutOfBounds);
    }

    fn size_in_bytes(&mut self) -> Value {
        if self.context.memory.can_grow() {
            self.load_state(state::MEMORY_SIZE)
        } else {
            build::word(self.b, self.context.memory.initial)
        }
    }

    pub(super) fn read_memory_index(&mut self) -> Checked {
        require(self.code.byte()? == 0, Proposal::MultiMemory)?;
        require(self.context.module.memory.is_some(), Problem::UnknownMemory)
    }

    /// Converts between bytes and pages.
    fn shift_by_page(&mut self, shift: Binary, value: Value) -> Value {
        build::with_constant(self.b, shift, value, self.context.memory.page_shift as i32)
    }

    #[inline(never)]
    pub(super) fn memory_size(&mut self) -> Checked {
        self.read_memory_index()?;
        let size = self.size_in_bytes();
        let pages = self.shift_by_page(Binary::ShrU, size);
        self.push(pages);
        Ok(())
    }

    /// Has no branch: a request that fails grows the memory by nothing.
    #[inline(never)]
    pub(super) fn memory_grow(&mut self) -> Checked {
        self.read_memory_index()?;
        let wanted = self.pop(I32)?;
        let size = self.size_in_bytes();
        let capacity = build::word(self.b, self.context.memory.capacity);
        let room = self.b.sub(capacity, size);
        let room = self.shift_by_page(Binary::ShrU, room);
        let fails = self.b.compare(Condition::GtU, wanted, room);
        let zero = build::word(self.b, 0);
        if self.context.memory.can_grow() {
            let added = self.b.select(fails, zero, wanted);
            let added = self.shift_by_page(Binary::Shl, added);
            let grown = self.b.add(size, added);
            // A trap or an interrupt must not find the memory larger than what has been cleared.
            self.call_routine(Routine::Fill, size, zero, added);
            self.store_state(state::MEMORY_SIZE, grown);
        }
        let pages = self.shift_by_page(Binary::ShrU, size);
        let all_ones_on_failure = self.b.sub(zero, fails);
        let result = self.b.or(pages, all_ones_on_failure);
        self.push(result);
        Ok(())
    }
}
