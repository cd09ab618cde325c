//! The globals, elements and data that an instance starts with.

use crate::NEWER_PROPOSALS;
use crate::constants::{self, Addresses};
use crate::error::{Checked, Error, Problem, Proposal, refuse, require};
use crate::instantiate::Context;
use crate::module::Section;
use crate::opcode;
use crate::reader::Reader;
use crate::state::{self, GlobalEntry, SEGMENT_LENGTH};
use crate::types::{FUNCREF, GlobalType, TypeId, check_reference_type};
use rvjit::Address;

/// The flags of an element segment.
const IS_INACTIVE: u32 = 1;
const NAMES_TABLE_OR_DECLARES: u32 = 2;
const HAS_EXPRESSIONS: u32 = 4;

/// What becomes of an element segment.
#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Active { table: u32, start: u32 },
    Passive,
    Declared,
}

/// What comes before the items of an element segment.
pub(crate) struct Segment {
    pub(crate) mode: Mode,
    /// The type byte of its elements.
    pub(crate) code: u8,
    pub(crate) count: u32,
    has_expressions: bool,
}

impl Segment {
    fn read(
        reader: &mut Reader<'_>,
        offset: &dyn Fn(&mut Reader<'_>) -> Checked<u32>,
    ) -> Checked<Self> {
        let flags = reader.u32()?;
        match flags {
            8.. => return refuse(Problem::BadFlags),
            0 | 2 => {}
            1 | 5 => require(NEWER_PROPOSALS, Proposal::BulkTables)?,
            _ => require(NEWER_PROPOSALS, Proposal::ReferenceTypes)?,
        }
        let is_long = flags & NAMES_TABLE_OR_DECLARES != 0;
        let mode = match (flags & IS_INACTIVE != 0, is_long) {
            (true, true) => Mode::Declared,
            (true, false) => Mode::Passive,
            (false, _) => {
                let table = if is_long { reader.u32()? } else { 0 };
                Mode::Active { table, start: offset(reader)? }
            }
        };
        let has_expressions = flags & HAS_EXPRESSIONS != 0;
        let code = match (flags & !HAS_EXPRESSIONS, has_expressions) {
            (0, _) => FUNCREF,
            (_, true) => check_reference_type(reader.byte()?)?,
            (_, false) => require(reader.byte()? == 0, Problem::BadFlags).and(Ok(FUNCREF))?,
        };
        Ok(Self { mode, code, count: reader.u32()?, has_expressions })
    }

    /// Passes a whole segment without evaluating it, and tells `named` of its functions.
    pub(crate) fn skip(reader: &mut Reader<'_>, named: &mut dyn FnMut(u32)) -> Checked<Self> {
        let segment = Self::read(reader, &|it| constants::skip(it, &mut |_| ()).and(Ok(0)))?;
        for _ in 0..segment.count {
            match segment.has_expressions {
                true => constants::skip(reader, named)?,
                false => named(reader.u32()?),
            }
        }
        Ok(segment)
    }
}

impl Context<'_, '_> {
    /// One for an import, which is added to its address in a table. A jump ignores that bit, and a
    /// tail call tests it.
    pub(crate) fn import_mark(&self, index: u32) -> usize {
        (NEWER_PROPOSALS && index < self.module.counts.imported_functions).into()
    }

    /// What a table holds for the function `index`.
    pub(crate) fn function_element(
        &self,
        index: u32,
        addresses: &Addresses<'_>,
    ) -> Checked<(TypeId, Address)> {
        let ty = self.state.function_type(index)?;
        let address = addresses(self.function_id(index)).ok_or(Problem::UnknownFunction)?;
        Ok((ty, address.plus(self.import_mark(index))))
    }

    /// Checks the operand of `ref.func`. Only a module that has one pays to find what it may name.
    pub(crate) fn require_declared(&mut self, index: u32) -> Checked {
        if !self.state.is_declared(index) {
            self.declare_functions()?;
        }
        require(self.state.is_declared(index), Problem::UndeclaredFunction)
    }

    /// Marks the functions that globals and element segments name.
    pub(crate) fn declare_functions(&mut self) -> Checked {
        let module = self.module;
        let named = &mut |function| self.state.mark_declared(function);
        let (mut globals, count) = module.entries(Section::Global);
        for _ in 0..count {
            GlobalType::read(&mut globals)?;
            constants::skip(&mut globals, named)?;
        }
        let (mut segments, count) = module.entries(Section::Element);
        (0..count).try_for_each(|_| Segment::skip(&mut segments, named).map(drop))
    }

    pub(crate) fn initialise_globals(&mut self, addresses: &Addresses<'_>) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Global, &mut |reader, index| {
            let ty = GlobalType::read(reader)?;
            let bits = self.constant_expression(reader, ty.code, addresses)?;
            let index = module.counts.imported_globals.wrapping_add(index);
            self.state.set_global(index, &GlobalEntry { ty, external: false, bits });
            Ok(())
        })
    }

    /// Fills in all that has the address of a function.
    pub(crate) fn initialise_tables(&mut self, addresses: &Addresses<'_>) -> Result<(), Error> {
        let module = self.module;
        let holds_function = |index| self.state.global(index).is_ok_and(|it| it.ty.code == FUNCREF);
        if NEWER_PROPOSALS && (0..module.counts.globals).any(holds_function) {
            self.initialise_globals(addresses)?;
        }
        module.for_each(Section::Element, &mut |reader, index| {
            let segment = Segment::read(reader, &|it| self.constant_offset(it))?;
            let place = match segment.mode {
                Mode::Active { table, start } => {
                    let table = self.table(table)?;
                    require(table.code == segment.code, Problem::TypeMismatch)?;
                    let size = table.size(|at| state::read(self.state.region.bytes, at));
                    let fits = start.checked_add(segment.count).is_some_and(|end| end <= size);
                    require(fits, Problem::ElementsOutOfBounds)?;
                    Some((table, start))
                }
                Mode::Passive if NEWER_PROPOSALS => Some((self.element_segment(index)?, 0)),
                _ => None,
            };
            for item in 0..segment.count {
                let (ty, address) = self.read_element(reader, &segment, addresses)?;
                if let Some((table, start)) = &place {
                    self.state.set_element(table.element(start.wrapping_add(item)), ty, address);
                }
            }
            Ok(())
        })
    }

    fn read_element(
        &self,
        reader: &mut Reader<'_>,
        segment: &Segment,
        addresses: &Addresses<'_>,
    ) -> Checked<(TypeId, Address)> {
        if !(NEWER_PROPOSALS && segment.has_expressions) {
            return self.function_element(reader.u32()?, addresses);
        }
        let mut first = *reader;
        let bits = self.constant_expression(reader, segment.code, addresses)?;
        match first.byte()? {
            opcode::REF_FUNC => self.function_element(first.u32()?, addresses),
            // The firmware has no function of this instance to give, so any other is null.
            _ if segment.code == FUNCREF => Ok((TypeId(0), Address::default())),
            _ => Ok((TypeId(bits as u32), Address::default())),
        }
    }

    /// Copies the active data segments into `memory`, and notes where the passive ones are.
    /// With no `memory` it only checks them.
    pub(crate) fn initialise_data(&mut self, mut memory: Option<&mut [u8]>) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Data, &mut |reader, index| {
            let memory_index = match reader.u32()? {
                0 => 0,
                1 => return self.note_passive_data(reader, index),
                2 => reader.u32()?,
                _ => return refuse(Problem::BadFlags),
            };
            require(memory_index == 0 && module.memory.is_some(), Problem::UnknownMemory)?;
            let (window, outside) = match self.options.window_start() {
                Some(start) => (start, Problem::DataOutsideWindow),
                None => (0, Problem::DataOutOfBounds),
            };
            let start = self.constant_offset(reader)?.wrapping_sub(window);
            let data = reader.sized()?;
            let room = self.memory.initial.checked_sub(start);
            require(room.is_some_and(|room| data.len() <= room as usize), outside)?;
            let rest = memory.as_deref_mut().and_then(|memory| memory.get_mut(start as usize..));
            if let Some(destination) = rest.and_then(|rest| rest.get_mut(..data.len())) {
                // SAFETY: both have this length, and one is borrowed exclusively. Unlike
                // `copy_from_slice`, this has no panic to be linked in.
                unsafe {
                    destination.as_mut_ptr().copy_from_nonoverlapping(data.as_ptr(), data.len())
                };
            }
            Ok(())
        })
    }

    fn note_passive_data(&mut self, reader: &mut Reader<'_>, index: u32) -> Checked {
        let data = reader.sized()?;
        if self.state.counts.data_segments.is_some() {
            let at = self.state.layout.segment(index);
            self.state.write(at, Reader::new(data).offset_in(self.module.bytes));
            self.state.write(at.wrapping_add(SEGMENT_LENGTH), data.len() as u32);
        }
        Ok(())
    }
}
