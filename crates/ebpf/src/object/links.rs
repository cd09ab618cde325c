//! Links an instruction as it is decoded, by looking up its relocation.

use core::ops::Range;

use super::elf::{Relocation, Section, Symbol};
use super::layout::Referent;
use super::{Layout, ObjectFile};
use crate::instruction::{Callee, Instruction, Links, Register, SLOT_BYTES, Table};
use crate::{Helper, Problem, StandardHelper, TrapKind};

/// What clang calls for `__builtin_trap`, and where control should never come.
const TRAP_FUNCTION: &str = "__bpf_trap";

/// An object file, and the helpers that its undefined symbols may name.
pub(crate) struct Linked<'a>(pub &'a ObjectFile<'a>, pub &'a [Helper]);

impl<'a> Linked<'a> {
    /// The section of code that has the slot `index`.
    fn section_at(&self, index: u32) -> Option<Section<'a>> {
        self.0.elf.sections().find(|it| it.is_code() && it.slots().contains(&index))
    }

    /// The symbol that the instruction at `index` is to be linked to.
    #[inline(never)]
    fn symbol(&self, index: u32) -> Option<Symbol<'a>> {
        let (elf, code) = (&self.0.elf, self.section_at(index)?);
        let (_, table) = elf.relocated().find(|(it, _)| it.number == code.number)?;
        let offset = (index - code.slots().start) * SLOT_BYTES as u32;
        let at = table.binary_search_by_key(&offset, |it| Relocation(it).offset()).ok()?;
        elf.symbol_of(Relocation(table.get(at)?))
    }

    fn helper_named(&self, symbol: Symbol<'_>) -> Option<(usize, &Helper)> {
        let name = self.0.elf.name(symbol);
        self.1.iter().enumerate().find(|(_, helper)| helper.name.is_some_and(|own| name.is(own)))
    }
}

impl Links for Linked<'_> {
    fn call(&self, index: u32, distance: i32) -> Result<Instruction, Problem> {
        let elf = &self.0.elf;
        let from = match self.symbol(index) {
            None => index,
            Some(symbol) if symbol.section() == 0 => {
                return match self.helper_named(symbol) {
                    Some((_, helper)) => Ok(Instruction::Call(Callee::Named(helper.address))),
                    None if elf.name(symbol).is(TRAP_FUNCTION) => {
                        Ok(Instruction::Trap(TrapKind::Unreachable))
                    }
                    None if symbol.is_weak() => Ok(Instruction::Trap(TrapKind::UnknownHelper)),
                    None => Err(Problem::UnknownExtern(elf.name(symbol).bytes().into())),
                };
            }
            Some(symbol) => elf.slots_of(symbol).ok_or(Problem::TargetOutOfRange)?.start,
        };
        Ok(Instruction::Call(Callee::Local(from.wrapping_add(1).wrapping_add_signed(distance))))
    }

    fn address(
        &self,
        index: u32,
        to: Register,
        addend: i32,
    ) -> Result<Option<Instruction>, Problem> {
        let Some(symbol) = self.symbol(index) else { return Ok(None) };
        let constant = |value| Instruction::Constant { to, value, object: None };
        // This is how a program asks whether a weak function is there.
        if let Some((position, _)) = self.helper_named(symbol).filter(|_| symbol.section() == 0) {
            return Ok(Some(constant(Helper::pointer(position))));
        }
        Ok(Some(match self.0.referent(symbol, addend.into())? {
            Referent::Data(base, offset @ 0..=0xffff_ffff) => {
                Instruction::Address { to, base, offset: offset as u32 }
            }
            other => constant(other.address()),
        }))
    }

    fn table(&self, index: u32) -> Option<Table<'_>> {
        let (elf, symbol) = (&self.0.elf, self.symbol(index)?);
        let section = elf.section(symbol.section())?;
        let is_table = elf.section_name(section).is(".jumptables")
            && self.0.place_in_storage(section.number).is_none();
        let rest = elf.contents(section).filter(|_| is_table)?.get(symbol.offset() as usize..)?;
        let bytes = if symbol.size() == 0 { rest } else { rest.get(..symbol.size() as usize)? };
        Some(Table { offset: section.offset() + symbol.offset(), entries: bytes.as_chunks().0 })
    }

    fn stored_labels(&self, index: u32, visit: &mut dyn FnMut(u64)) {
        let code = self.section_at(index).map(|section| section.number);
        // `parse` has found no problem with any of them.
        _ = self.0.stored_addresses(&mut |_, _, referent| {
            if let Referent::Label(section, offset) = referent
                && Some(section) == code
            {
                visit(offset);
            }
        });
    }

    fn function(&self, start: u32) -> Option<Range<u32>> {
        self.0.elf.functions().map(|(_, slots)| slots).find(|slots| slots.start == start)
    }

    fn section_start(&self, index: u32) -> u32 {
        self.section_at(index).map_or(0, |section| section.slots().start)
    }

    fn layout(&self) -> &Layout {
        &self.0.layout
    }

    fn standard_helper(&self, number: usize) -> Option<Helper> {
        StandardHelper::ALL.get(number)?.on_this_core()
    }
}
