//! Locals and globals.

use super::stack::{Class, EMPTY_CELL, empty_cell, is_plain_handle};
use super::{Mode, Translator};
use crate::error::{Checked, Problem, require};
use crate::types::{check_value_type, is_reference, value_type};
use crate::{build, calls, limits, opcode};
use rvjit::{Address, Variable};

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    #[inline(never)]
    pub(super) fn declare_locals(&mut self, params: &[u8]) -> Checked {
        self.context.allowance.pass_values(params)?;
        for (index, &code) in params.iter().enumerate() {
            self.add_locals(1, code);
            if M::BUILDS {
                let argument = calls::param(self.b, &self.ty, index, code);
                let variable = self.make_variable(index);
                self.b.set(variable, argument);
            }
        }
        for _ in 0..self.code.u32()? {
            let count = self.code.u32()?;
            let code = check_value_type(self.code.byte()?)?;
            let total = count.saturating_add(self.locals as u32);
            require(total <= limits::LOCALS, Problem::TooManyLocals)?;
            self.context.allowance.spend(count)?;
            self.add_locals(count as usize, code);
        }
        Ok(())
    }

    fn add_locals(&mut self, count: usize, type_code: u8) {
        self.locals = self.locals.wrapping_add(count);
        (0..count).for_each(|_| self.push_word(empty_cell(type_code)));
    }

    /// `local.get`, `local.set` or `local.tee`.
    #[inline(always)]
    pub(super) fn local(&mut self, opcode: u8) -> Checked {
        let index = self.code.small_u32()? as usize;
        if index >= self.named_locals {
            return self.leaf_local(opcode, index);
        }
        let cell = self.b.stack_get(index).unwrap_or(EMPTY_CELL);
        if !(M::BUILDS && is_plain_handle(cell)) && Class::of_cell(cell).is_reference() {
            return self.reference_local(opcode, index);
        }
        let variable = M::BUILDS.then(|| {
            if is_plain_handle(cell) {
                Variable::from_bits(cell)
            } else {
                self.make_variable(index)
            }
        });
        let ty = variable.map_or(value_type(0x7f ^ cell as u8 & 3), Variable::ty);
        let value = if opcode == opcode::LOCAL_GET {
            variable.map_or(self.mode.stand_in(ty), |variable| self.b.get(variable))
        } else {
            let value = self.pop_often(ty)?;
            variable.inspect(|&variable| self.b.set(variable, value));
            value
        };
        if opcode != opcode::LOCAL_SET {
            self.push(value);
        }
        Ok(())
    }

    fn reference_local(&mut self, opcode: u8, index: usize) -> Checked {
        let code = Class::of_cell(self.word(index)).code();
        let stored = if opcode == opcode::LOCAL_GET { None } else { Some(self.pop_as(code)?) };
        let variable = M::BUILDS.then(|| self.make_variable(index));
        variable.zip(stored).inspect(|&(variable, value)| self.b.set(variable, value));
        if opcode != opcode::LOCAL_SET {
            self.give_as(code, |this| {
                let variable = this.make_variable(index);
                this.b.get(variable)
            });
        }
        Ok(())
    }

    pub(super) fn global(&mut self, set: bool) -> Checked {
        let index = self.code.u32()?;
        let global = self.context.state.global(index)?;
        let ty = global.ty.value_type();
        require(global.ty.mutable || !set, Problem::ImmutableGlobal)?;
        // The address of a function is not known yet.
        let is_loaded = global.ty.mutable || is_reference(global.ty.code);
        let place = (M::BUILDS && is_loaded).then(|| match global.external {
            true => (build::address(self.b, Address::new(global.bits)), 0),
            false => (self.state_address(), self.context.state.layout.globals.value(index)),
        });
        if set {
            let value = self.pop_as(global.ty.code)?;
            place.inspect(|&(pointer, offset)| build::store(self.b, pointer, offset, value));
        } else {
            self.give_as(global.ty.code, |this| match place {
                Some((pointer, offset)) => build::load(this.b, pointer, offset, ty),
                None => this.b.constant(ty, global.bits),
            });
        }
        Ok(())
    }
}
