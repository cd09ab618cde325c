//! Locals and globals.

use super::Translator;
use super::stack::{EMPTY_CELL, empty_cell};
use crate::error::{Checked, Problem, require};
use crate::reader::CONTINUES;
use crate::types::{FunctionType, TypeId, check_value_type};
use crate::{build, calls, limits, opcode};
use rvjit::{Address, Variable};

impl Translator<'_, '_, '_, '_> {
    #[inline(never)]
    pub(super) fn declare_locals(&mut self, ty: TypeId) -> Checked {
        let params = FunctionType::of(self.context.module.bytes, ty).params;
        for (index, &code) in params.iter().enumerate() {
            self.push_word(empty_cell(code));
            let argument = calls::param(self.b, self.context.state.region.address, index, code);
            let variable = self.make_variable(index);
            self.b.set(variable, argument);
        }
        let mut total = params.len() as u32;
        for _ in 0..self.code.u32()? {
            let count = self.code.u32()?;
            let cell = empty_cell(check_value_type(self.code.byte()?)?);
            total = total.saturating_add(count);
            require(total <= limits::LOCALS, Problem::TooManyLocals)?;
            for _ in 0..count {
                self.push_word(cell);
            }
        }
        self.locals = total as usize;
        self.short_locals = self.locals.min(CONTINUES.into());
        Ok(())
    }

    /// The variable of the local whose index is the one byte `index`, if it has been made.
    #[inline(always)]
    pub(super) fn quick_local(&self, index: u8) -> Option<Variable> {
        let cell =
            self.b.stack_get(index.into()).filter(|_| usize::from(index) < self.short_locals);
        cell.filter(|&cell| cell < EMPTY_CELL).map(Variable::from_bits)
    }

    /// `local.get`, `local.set` or `local.tee`.
    #[inline(never)]
    pub(super) fn local(&mut self, opcode: u8) -> Checked {
        let index = self.code.u32()? as usize;
        require(index < self.locals, Problem::UnknownLocal)?;
        let variable = self.make_variable(index);
        let value = if opcode == opcode::LOCAL_GET {
            self.b.get(variable)
        } else {
            let value = self.pop(variable.ty())?;
            self.b.set(variable, value);
            value
        };
        if opcode != opcode::LOCAL_SET {
            self.push(value);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn global(&mut self, set: bool) -> Checked {
        let index = self.code.u32()?;
        let global = self.context.state.global(index)?;
        let ty = global.ty.value_type();
        let value = if global.ty.mutable {
            let context = &self.context.state;
            let own = context.region.address.plus(context.layout.global(index) as usize);
            let address = if global.external { Address::new(global.bits) } else { own };
            let pointer = build::address(self.b, address);
            if set {
                let value = self.pop(ty)?;
                build::store(self.b, pointer, 0, value);
                return Ok(());
            }
            build::load(self.b, pointer, 0, ty)
        } else {
            require(!set, Problem::ImmutableGlobal)?;
            self.b.constant(ty, global.bits)
        };
        self.push(value);
        Ok(())
    }
}
