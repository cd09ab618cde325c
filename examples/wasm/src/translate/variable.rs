//! Locals and globals.

use super::Translator;
use super::stack::empty_cell;
use crate::error::{Checked, Problem, require};
use crate::types::{FunctionType, TypeId, check_value_type};
use crate::{calls, limits, state};
use rvjit::{Access, Address, Variable};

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
        Ok(())
    }

    #[inline(always)]
    fn local(&mut self) -> Checked<Variable> {
        let index = self.code.small_u32()? as usize;
        require(index < self.locals, Problem::UnknownLocal)?;
        Ok(self.variable(index))
    }

    #[inline(always)]
    pub(super) fn local_get(&mut self) -> Checked {
        let variable = self.local()?;
        let value = self.b.get(variable);
        self.push(value);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn local_set(&mut self, keep: bool) -> Checked {
        let variable = self.local()?;
        let value = self.pop_in_line(variable.ty())?;
        self.b.set(variable, value);
        if keep {
            self.push(value);
        }
        Ok(())
    }

    pub(super) fn global(&mut self, set: bool) -> Checked {
        let index = self.code.u32()?;
        let global = self.context.state.global(index)?;
        let ty = global.ty.value_type();
        let value = if global.ty.mutable {
            let place = if global.external {
                state::place(self.b, Address::new(global.bits), 0)
            } else {
                self.state_place(self.context.state.layout.global(index))
            };
            if set {
                let value = self.pop(ty)?;
                self.b.store(Access::Whole, place, value);
                return Ok(());
            }
            self.b.load(ty, Access::Whole, place)
        } else {
            require(!set, Problem::ImmutableGlobal)?;
            self.b.constant(ty, global.bits)
        };
        self.push_word(value.to_bits());
        Ok(())
    }
}
