//! Direct and indirect calls.

use super::{Mode, Translator};
use crate::error::{Checked, Problem, require};
use crate::state::ELEMENT_ADDRESS;
use crate::trap::Trap;
use crate::types::{FUNCREF, FunctionType, TypeId, value_type};
use crate::{NEWER_PROPOSALS, build, calls};
use rvjit::{Binary, Callee, Condition, Type, Value};

impl<M: Mode> Translator<'_, '_, '_, '_, M> {
    pub(super) fn call(&mut self, is_tail: bool) -> Checked {
        self.mark_position();
        let index = self.code.u32()?;
        let ty = self.context.state.function_type(index)?;
        self.consider_call(ty);
        if NEWER_PROPOSALS && is_tail {
            return self.return_call(index, ty);
        }
        if let Some(offset) = self.leaf(index)
            && self.enter_leaf(offset, ty)?
        {
            return Ok(());
        }
        self.call_with(
            Callee::Function(self.context.function_id(index)),
            ty,
            M::BUILDS && self.context.is_inner(index),
        )
    }

    pub(super) fn call_indirect(&mut self, is_tail: bool) -> Checked {
        self.mark_position();
        let ty = self.context.state.type_id(self.code.u32()?)?;
        let function = self.pop_callee(ty)?;
        if NEWER_PROPOSALS && is_tail {
            return self.return_call_indirect(function, ty);
        }
        self.call_pointer(function, ty)
    }

    #[inline(always)]
    fn call_pointer(&mut self, function: Value, ty: TypeId) -> Checked {
        self.call_with(Callee::GeneratedPointer(function), ty, self.context.is_sandboxed())?;
        if M::BUILDS && self.context.module.counts.imported_functions != 0 {
            self.b.refresh_sandbox();
        }
        Ok(())
    }

    /// Reads a table and pops an index, and gives the function there, which must have type `ty`.
    fn pop_callee(&mut self, ty: TypeId) -> Checked<Value> {
        let table = self.read_table()?;
        require(table.code == FUNCREF, Problem::TypeMismatch)?;
        self.consider_call(ty);
        let index = self.pop(Type::I32)?;
        if !M::BUILDS {
            return Ok(index);
        }
        let element = self.checked_element(&table, index, Trap::UndefinedElement);
        let found = build::load(self.b, element, 0, Type::I32);
        let function = build::load(self.b, element, ELEMENT_ADDRESS, Type::Ptr);
        self.trap_if_constant(Condition::Eq, found, 0, Trap::UninitializedElement);
        self.trap_if_constant(Condition::Ne, found, ty.0.into(), Trap::IndirectCallTypeMismatch);
        Ok(function)
    }

    fn call_with(&mut self, callee: Callee, id: TypeId, is_inner: bool) -> Checked {
        let ty = FunctionType::of(self.context.module.bytes, id);
        self.expect(ty.params)?;
        self.context.allowance.pass_values(ty.results)?;
        if M::BUILDS {
            self.untag_top(ty.params);
            self.mode.note_call(self.b, false);
            self.calls.call(self.b, callee, &ty, is_inner);
            self.mode.note_call(self.b, true);
        } else {
            self.b.stack_truncate(self.top(ty.params.len()));
            ty.results.iter().for_each(|&code| self.push(self.mode.stand_in(value_type(code))));
        }
        self.tag_top(ty.results);
        Ok(())
    }

    /// Checks a tail call to a function of type `id`, and says whether to build it as a jump. Any
    /// other is a call and a return.
    fn can_jump(&mut self, id: TypeId) -> Checked<bool> {
        let ty = self.context.function_type(id);
        require(ty.results == self.ty.results, Problem::TypeMismatch)?;
        self.expect(ty.params)?;
        let registers = self.context.argument_registers;
        Ok(self.is_live() && calls::fits_tail_call(self.b, &self.ty, &ty, registers))
    }

    fn jump_to_function(&mut self, callee: Callee, id: TypeId) -> Checked {
        let ty = self.context.function_type(id);
        // Validating alone spends as much of the allowance on a call and a return.
        self.context.allowance.pass_values(ty.params)?;
        (0..2).try_for_each(|_| self.context.allowance.pass_values(ty.results))?;
        self.untag_top(ty.params);
        calls::tail_call(self.b, &self.ty, callee, &ty, self.context.is_sandboxed());
        self.end_path();
        Ok(())
    }

    /// An import does not leave the sandbox's registers as this function's caller expects them, so
    /// it is never jumped to.
    fn return_call(&mut self, index: u32, ty: TypeId) -> Checked {
        let (id, is_inner) = (self.context.function_id(index), self.context.is_inner(index));
        if !self.can_jump(ty)? || self.context.import_mark(index) != 0 {
            self.call_with(Callee::Function(id), ty, is_inner)?;
            return self.ret();
        }
        // Only through a pointer may a function that firmware can enter be called as an inner one.
        let callee = match is_inner == self.context.is_sandboxed() {
            true => Callee::Function(id),
            false => Callee::GeneratedPointer(self.b.function_address(id)),
        };
        self.jump_to_function(callee, ty)
    }

    fn return_call_indirect(&mut self, function: Value, id: TypeId) -> Checked {
        if !self.can_jump(id)? {
            self.call_pointer(function, id)?;
            return self.ret();
        }
        if self.context.is_sandboxed() && self.context.module.counts.imported_functions != 0 {
            let (ty, own) = (self.context.function_type(id), build::label(self.b));
            let is_import = build::with_constant(self.b, Binary::And, function, 1);
            self.b.branch_unless(is_import, own);
            for _ in ty.params {
                self.push_word(self.word(self.top(ty.params.len())));
            }
            self.untag_top(ty.params);
            self.calls.call(self.b, Callee::GeneratedPointer(function), &ty, true);
            self.b.refresh_sandbox();
            calls::ret(self.b, &self.ty);
            self.b.bind(own);
        }
        self.jump_to_function(Callee::GeneratedPointer(function), id)
    }
}
