//! Constant expressions, and the globals, elements and data that they initialise.

use crate::error::{Checked, Error, Problem, Proposal, refuse, require};
use crate::instantiate::Context;
use crate::module::Section;
use crate::opcode;
use crate::reader::Reader;
use crate::state::{GlobalEntry, SEGMENT_LENGTH};
use crate::types::{GlobalType, value_type};
use rvjit::{Address, FunctionId, Type};

/// The operand of `i32.const`, `i64.const`, `f32.const` or `f64.const`, as its type and bits.
pub(crate) fn read_constant(reader: &mut Reader<'_>, opcode: u8) -> Checked<(Type, u64)> {
    Ok(match opcode {
        opcode::I32_CONST => (Type::I32, u64::from(reader.i32()? as u32)),
        opcode::I64_CONST => (Type::I64, reader.i64()? as u64),
        opcode::F32_CONST => (Type::F32, u32::from_le_bytes(reader.array()?).into()),
        _ => (Type::F64, u64::from_le_bytes(reader.array()?)),
    })
}

impl Context<'_, '_> {
    /// Evaluates a constant expression of type `wanted`.
    fn constant_expression(&self, reader: &mut Reader<'_>, wanted: Type) -> Checked<u64> {
        // Nearly all are one `i32.const`, which takes half the time to read this way.
        if let (Type::I32, [opcode::I32_CONST, digits @ ..]) = (wanted, reader.rest()) {
            let mut ahead = Reader::new(digits);
            if let (Ok(constant), [opcode::END, rest @ ..]) = (ahead.i32(), ahead.rest()) {
                *reader = Reader::new(rest);
                return Ok((constant as u32).into());
            }
        }
        self.any_constant_expression(reader, wanted)
    }

    #[inline(never)]
    fn any_constant_expression(&self, reader: &mut Reader<'_>, wanted: Type) -> Checked<u64> {
        let (mut value, mut count) = (Err(Problem::MissingOperand), 0u32);
        loop {
            value = Ok(match reader.byte()? {
                opcode::END => break,
                constant @ opcode::I32_CONST..=opcode::F64_CONST => {
                    read_constant(reader, constant)?
                }
                opcode::GLOBAL_GET => {
                    let index = reader.u32()?;
                    let global = self.state.global(index)?;
                    require(index < self.state.counts.imported_globals, Problem::NotConstant)?;
                    require(!global.ty.mutable, Problem::NotConstant)?;
                    (global.ty.value_type(), global.bits)
                }
                other if opcode::is_extended_constant(other) => {
                    return refuse(Proposal::ExtendedConst);
                }
                other @ 0xd0.. => return Err(opcode::refusal(other)),
                _ => return refuse(Problem::NotConstant),
            });
            count = count.wrapping_add(1);
        }
        let (ty, bits) = value?;
        require(count == 1, Problem::ExtraOperand)?;
        require(ty == wanted, Problem::TypeMismatch)?;
        Ok(bits)
    }

    pub(crate) fn initialise_globals(&mut self) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Global, &mut |reader, index| {
            let ty = GlobalType::read(reader)?;
            let bits = self.constant_expression(reader, value_type(ty.code))?;
            let index = module.counts.imported_globals.wrapping_add(index);
            self.state.set_global(index, &GlobalEntry { ty, external: false, bits });
            Ok(())
        })
    }

    /// `address_of` says where each function is.
    pub(crate) fn initialise_table(
        &mut self,
        address_of: impl Fn(FunctionId) -> Option<Address>,
    ) -> Result<(), Error> {
        let module = self.module;
        module.for_each(Section::Element, &mut |reader, _| {
            let names_table = match reader.u32()? {
                0 => false,
                2 => true,
                1 | 5 => return refuse(Proposal::BulkTables),
                3..=7 => return refuse(Proposal::ReferenceTypes),
                _ => return refuse(Problem::BadFlags),
            };
            let table = if names_table { reader.u32()? } else { 0 };
            require(table == 0 && module.table.is_some(), Problem::UnknownTable)?;
            let start = self.constant_expression(reader, Type::I32)? as u32;
            require(!names_table || reader.byte()? == 0, Problem::BadFlags)?;
            let end = start.checked_add(reader.u32()?).filter(|&end| end <= self.table_elements);
            for element in start..end.ok_or(Problem::ElementsOutOfBounds)? {
                let function = reader.u32()?;
                let ty = self.state.function_type(function)?;
                let address = address_of(self.function_id(function));
                self.state.set_element(element, ty, address.ok_or(Problem::UnknownFunction)?);
            }
            Ok(())
        })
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
            let start = (self.constant_expression(reader, Type::I32)? as u32).wrapping_sub(window);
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
