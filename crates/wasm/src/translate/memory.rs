//! Loads, stores, and the size of memory.

use super::{Mode, Translator};
use crate::error::{Checked, Problem, Proposal, refuse, require};
use crate::memory_routines::Routine;
use crate::window::Window;
use crate::{build, opcode, state};
use rvjit::Access::{S8, S16, S32, U8, U16, U32, Whole};
use rvjit::Type::{F32, F64, I32, I64};
use rvjit::{Access, Binary, Condition, Place, SandboxPlace, Type, Value};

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

fn access_of(opcode: u8) -> Option<&'static (Type, Access, u8)> {
    ACCESSES.get(usize::from(opcode).wrapping_sub(opcode::FIRST_LOAD.into()))
}

/// Eight bytes at a multiple of four, as in many a copy of a struct, are two aligned words.
const WORD_SHIFT: u8 = 2;
/// Set in the alignment when a memory index follows it.
const NAMES_MEMORY: u32 = 1 << 6;

#[derive(Clone, Copy)]
pub(super) struct GuestPlace {
    pub(super) address: Value,
    pub(super) offset: u32,
    /// What the module expects.
    pub(super) is_aligned: bool,
}

impl GuestPlace {
    fn sandboxed(self) -> SandboxPlace {
        let place = SandboxPlace::new(self.address, self.offset);
        if self.is_aligned { place } else { place.unaligned() }
    }

    fn from(self, base: Value) -> Place {
        Place::new(base).index(self.address).offset(self.offset as i32)
    }
}

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    pub(super) fn load_or_store(&mut self, opcode: u8) -> Checked {
        self.mark_position();
        let &(ty, access, width_shift) = access_of(opcode).ok_or(Problem::BadOpcode)?;
        // The alignment is only a hint, and the address may break it.
        let alignment = self.code.small_u32()?;
        if alignment > width_shift.into() {
            require(alignment & NAMES_MEMORY == 0, Proposal::MultiMemory)?;
            return refuse(Problem::AlignmentTooLarge);
        }
        let offset = self.code.small_u32()?;
        require(self.context.module.memory.is_some(), Problem::UnknownMemory)?;
        let stored = if opcode >= opcode::FIRST_STORE { Some(self.pop(ty)?) } else { None };
        let address = self.pop_often(I32)?;
        let is_aligned = alignment >= width_shift.min(WORD_SHIFT).into();
        let place = GuestPlace { address, offset, is_aligned };
        match stored {
            Some(value) if M::BUILDS => self.store_guest(access, place, value),
            Some(_) => {}
            None => self.give(ty, |this| this.load_guest(ty, access, place)),
        }
        Ok(())
    }

    pub(super) fn load_guest(&mut self, ty: Type, access: Access, place: GuestPlace) -> Value {
        let place = self.in_window(place);
        if self.context.options.checked {
            return self.b.load_sandboxed(ty, access, place.sandboxed());
        }
        let place = place.from(self.memory_base());
        self.b.load(ty, access, place)
    }

    pub(super) fn store_guest(&mut self, access: Access, place: GuestPlace, value: Value) {
        let place = self.in_window(place);
        if self.context.options.checked {
            return self.b.store_sandboxed(access, place.sandboxed(), value);
        }
        let place = place.from(self.memory_base());
        self.b.store(access, place, value);
    }

    #[inline(always)]
    fn in_window(&mut self, mut place: GuestPlace) -> GuestPlace {
        if let Some(Window { start, ways }) = self.context.options.window {
            (place.address, place.offset) =
                (ways.place)(start, self.b, place.address, place.offset);
        }
        place
    }

    pub(super) fn memory_base(&mut self) -> Value {
        build::address(self.b, self.context.memory.address)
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

    /// The guest's size in pages, when `size` bytes of it are backed.
    fn pages(&mut self, size: Value) -> Value {
        let unbacked = self.context.memory.unbacked as i32;
        let size = build::with_constant(self.b, Binary::Add, size, unbacked);
        self.shift_by_page(Binary::ShrU, size)
    }

    pub(super) fn memory_size(&mut self) -> Checked {
        self.read_memory_index()?;
        self.give(I32, |this| {
            let size = this.size_in_bytes();
            this.pages(size)
        });
        Ok(())
    }

    #[inline(never)]
    pub(super) fn memory_grow(&mut self) -> Checked {
        self.read_memory_index()?;
        let wanted = self.pop(I32)?;
        self.give(I32, |this| this.grow(wanted));
        Ok(())
    }

    /// Has no branch: a request that fails grows the memory by nothing.
    #[inline(always)]
    fn grow(&mut self, wanted: Value) -> Value {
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
            self.b.refresh_sandbox();
        }
        let pages = self.pages(size);
        let all_ones_on_failure = self.b.sub(zero, fails);
        self.b.or(pages, all_ones_on_failure)
    }
}
