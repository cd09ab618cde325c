//! Builds a [leaf](crate::leaves) in the place of its call. With no branch in it, its locals need
//! no variables: they are values on the stack, under its operands.

use super::stack::Class;
use super::{Mode, Translator};
use crate::error::{Checked, Problem, require};
use crate::reader::Reader;
use crate::types::{TypeId, is_reference, value_type};
use crate::{INLINES, build, opcode};

/// What the caller goes on with.
#[derive(Clone, Copy)]
pub(super) struct Inlined<'a> {
    pub(super) rest: Reader<'a>,
    floor: usize,
    /// The position of the leaf's first local.
    first: usize,
    results: &'a [u8],
}

impl<'a, M: Mode> Translator<'_, 'a, '_, '_, M> {
    /// Where the body of the function `index` is, if it is to be built here. A position or a backtrace
    /// must name the function that traps.
    pub(super) fn leaf(&self, index: u32) -> Option<u32> {
        let is_wanted = self.is_live() && !self.marks_positions && !self.mode.notes_calls();
        self.context.state.leaf(index).filter(|_| INLINES && is_wanted)
    }

    /// The leaf whose instructions are being read.
    #[inline(always)]
    pub(super) fn inlined(&self) -> Option<&Inlined<'a>> {
        self.inlined.as_ref().filter(|_| M::BUILDS && INLINES)
    }

    /// Gives whether the next instruction is now the first of the leaf at `offset`.
    #[inline(never)]
    pub(super) fn enter_leaf(&mut self, offset: u32, id: TypeId) -> Checked<bool> {
        let ty = self.context.function_type(id);
        if ty.params.iter().any(|&code| is_reference(code)) {
            return Ok(false);
        }
        self.expect(ty.params)?;
        let (first, mut body) =
            (self.top(ty.params.len()), Reader::at(self.context.module.bytes, offset));
        for _ in 0..body.byte()? {
            let (count, code) = (body.byte()?, body.byte()?);
            let zero = self.b.constant(value_type(code), 0);
            (0..count).for_each(|_| self.push(zero));
        }
        self.use_fuel();
        let (rest, floor) = (core::mem::replace(&mut self.code, body), self.floor);
        self.inlined = Some(Inlined { rest, floor, first, results: ty.results });
        (self.floor, self.named_locals) = (self.b.stack_len(), 0);
        Ok(true)
    }

    /// The same as `local`, for an `index` that the function itself does not have.
    pub(super) fn leaf_local(&mut self, opcode: u8, index: usize) -> Checked {
        let position = self.inlined().ok_or(Problem::UnknownLocal)?.first.saturating_add(index);
        require(position < self.floor, Problem::UnknownLocal)?;
        if opcode != opcode::LOCAL_GET {
            let value = self.pop_as(Class::of(self.word(position)).code())?;
            self.set_word(position, value.to_bits());
        }
        if opcode != opcode::LOCAL_SET {
            self.push_word(self.word(position));
        }
        Ok(())
    }

    pub(super) fn leave_leaf(&mut self, leaf: Inlined<'a>) -> Checked {
        self.expect_results(leaf.results)?;
        self.copy_words(self.floor, leaf.first, leaf.results.len());
        build::truncate(self.b, leaf.first.wrapping_add(leaf.results.len()));
        (self.code, self.floor, self.named_locals) = (leaf.rest, leaf.floor, self.locals);
        self.inlined = None;
        Ok(())
    }
}
